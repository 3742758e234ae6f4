//! Targets in several clusters, some of which are away.

use std::net::TcpListener;

use lockage_sandbox::testing::{Options, Sandbox};
use serde_json::{Value, json};

use super::wave;
use crate::case::{Case, text};
use crate::objects::*;

/// A context, with its cluster and its user, of the case's own credentials.
fn context(name: &str, of: &Case) -> Value {
    let own = lockage_source::parse_value(&std::fs::read_to_string(&of.kubeconfig).expect("a file"), "kubeconfig")
        .expect("YAML");
    let context = json!({"cluster": name, "user": name});
    json!({"name": name, "context": context, "cluster": own["clusters"][0]["cluster"], "user": own["users"][0]["user"]})
}

fn kubeconfig(contexts: &[Value]) -> String {
    let part = |key: &str| Vec::from_iter(contexts.iter().map(|it| json!({"name": it["name"], key: it[key]})));
    let (clusters, users, current) = (part("cluster"), part("user"), &contexts[0]["name"]);
    json!({"current-context": current, "contexts": part("context"), "clusters": clusters, "users": users}).to_string()
}

#[test]
fn targets_share_a_charts_render_unless_it_generates_a_value() {
    let others = [(); 2].map(|()| Sandbox::start(Options { controllers: false, audit: false }));
    let [mut east, west] = others.each_ref().map(|it| Case::on(it, "fleet-chart"));
    east.kubeconfig = east.write("kubeconfig", kubeconfig(&[context("east", &east), context("west", &west)]));
    let helm = lockage_sandbox::testing::tool("helm");
    let counter =
        east.write("bin/helm", format!("#!/bin/sh\necho $1 >> \"$HOME/runs\"\nexec {} \"$@\"\n", helm.display()));
    std::fs::set_permissions(&counter, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let east = east.with_path(counter.parent().map(Into::into));
    east.fleet(&json!({"app": {"sources": [{"path": "chart", "helm": {}}]}, "targets": [{"contexts": "*"}]}));
    east.write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
    let apply = |name: &str, value: &str| {
        east.write("chart/templates/all.yaml", map(name).with("/data/key", value).to_string());
        east.run("apply --yes").exits(0);
        [&east, &west].map(|it| it.get(&format!("configmap/{name}"))["data"]["key"].take())
    };
    assert_eq!(apply("plain", "{{ .Release.Name }}"), ["fleet-chart", "fleet-chart"]);
    assert_eq!(std::fs::read_to_string(east.dir().join("runs")).unwrap(), "version\ntemplate\n");
    let [one, other] = apply("generated", "{{ randAlphaNum 20 }}");
    assert_ne!(one, other);
}

#[test]
fn a_revision_crosses_clusters_and_one_that_is_away_stops_only_later_waves() {
    let others = [(); 2].map(|()| Sandbox::start(Options { controllers: false, ..Options::default() }));
    let (mut hub, [east, edge]) = (Case::new("fleet-far"), others.each_ref().map(|it| Case::on(it, "fleet-far")));
    let contexts = [context("hub", &hub), context("prod-east", &east)];
    hub.kubeconfig = hub.write("kubeconfig", kubeconfig(&contexts));
    let stored = secret("edge-1", json!({"value": kubeconfig(&[context("any", &edge)])}));
    hub.create(&[stored.with("/metadata/labels", json!({"fleet": "edge"}))]);
    let targets = json!([
        {"secrets": {"matchLabels": {"fleet": "edge"}}},
        {"contexts": "prod-*", "labels": {"stage": "prod"}},
        {"name": "dev", "labels": {"stage": "dev"}},
    ]);
    let waves = json!([wave("dev"), wave("prod").with("/maxConcurrency", 1)]);
    let spec = hub.staged().with("/targets", targets).with("/waves", waves);
    let versions = || [&hub, &east, &edge].map(|it| text(&it.get("configmap/settings")["data"]["version"]).to_owned());
    hub.fleet(&spec);
    hub.version("1", &[]);
    hub.apply("").exits(0).ends("Succeeded", &["dev Succeeded", "prod-east Succeeded", "edge-1 Succeeded"]);
    east.run("status -a fleet-far -n fleet-far").exits(0);

    let with = |other: Value| hub.write("kubeconfig", kubeconfig(&[&contexts[..], &[other]].concat()));
    let by_name = east.sandbox.server().replace("127.0.0.1", "localhost");
    with(context("prod-again", &east).with("/cluster/server", by_name));
    hub.run("apply --yes").exits(2).says("prod-again and prod-east are both the namespace fleet-far of one cluster");

    let hanging = TcpListener::bind("127.0.0.1:0").unwrap();
    with(context("prod-away", &east).with("/cluster/server", format!("https://{}", hanging.local_addr().unwrap())));
    hub.version("2", &[]);
    let results = ["dev Succeeded", "prod-away Failed", "prod-east Succeeded", "edge-1 NotStarted"];
    hub.run("apply --yes -o json").exits(1).ends("Failed", &results).says("no answer from");
    assert_eq!(versions(), ["2", "2", "1"]);

    // A list that cannot be read is no empty one.
    let viewer = context("hub", &hub).with("/user/as", "nobody");
    hub.write("kubeconfig", kubeconfig(&[viewer, contexts[1].clone()]));
    hub.run("apply --yes").exits(1).says("cannot list the Secrets in fleet-far");

    hub.write("kubeconfig", kubeconfig(&contexts));
    hub.kubectl("delete secret edge-1");
    hub.apply("")
        .exits(1)
        .ends("Held", &["dev Unchanged", "prod-east Unchanged", "edge-1 Held"])
        .says("--forget-target");
    hub.apply("--forget-target edge-1").exits(0);
    hub.run("delete --yes -o json").exits(0).ends("Succeeded", &["dev Succeeded", "prod-east Succeeded"]);
    assert_eq!(versions(), ["", "", "1"]);
}
