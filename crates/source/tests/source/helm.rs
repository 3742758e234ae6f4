//! The real Helm.

use std::fs;

use lockage_sandbox::testing::Sandbox;
use lockage_source::{ClusterFacts, Request};
use serde_json::json;

use crate::git::Repository;
use crate::server::{Server, ok, reply, unauthorized};
use crate::support::{Folder, LOGIN, Outcome, config_map, names, refused, run, with_object};

pub const CHART: &str = "apiVersion: v2\nname: c\nversion: 1.0.0\n";

fn chart(folder: &Folder, reference: &str) -> Outcome {
    run(&Request { charts: vec![reference.to_owned()], ..folder.request(&["helm"]) })
}

/// Packages the chart `c`, whose one object is named for its version, into `repo/`.
pub fn package(folder: &Folder, version: &str) -> String {
    folder.write("c/Chart.yaml", CHART);
    folder.write("c/templates/a.yaml", config_map("v{{ .Chart.Version }}"));
    folder.exec("helm", &["package", "c", "--version", version, "--destination", "repo"]);
    folder.arg(&format!("repo/c-{version}.tgz"))
}

#[test]
fn a_helmignore_counts_in_a_folder_and_not_in_a_package() {
    let folder = Folder::with(&[]);
    let files = [
        ("c/Chart.yaml", CHART.to_owned()),
        ("c/.helmignore", "*.sql\nci/\n".to_owned()),
        ("c/init.sql", "read".to_owned()),
        ("c/templates/a.yaml", config_map("file-{{ .Files.Get `init.sql` | default `ignored` }}")),
        ("c/templates/ci/b.yaml", config_map("runner")),
    ];
    files.iter().for_each(|(name, text)| drop(folder.write(name, text)));
    folder.exec("tar", &["czf", "c.tgz", "c"]);
    let render = |chart| names(run(&Request { charts: vec![folder.arg(chart)], ..folder.request(&["helm"]) }));
    assert_eq!(render("c"), ["file-ignored"]);
    assert_eq!(render("c.tgz"), ["file-read", "runner"]);
}

#[test]
fn a_created_chart_renders_with_hooks_crds_and_notes_but_no_tests() {
    let folder = Folder::with(&[]);
    folder.exec("helm", &["create", "web"]);
    folder.write("web/templates/hook.yaml", config_map("hook") + "  annotations: {helm.sh/hook: pre-install}\n");
    folder.write(
        "web/crds/a.yaml",
        "---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: crd}",
    );
    let set = vec!["image.tag=1.10".into(), "replicaCount=3".into()];
    let outcome = run(&Request { charts: vec![folder.arg("web")], set, ..folder.request(&["helm"]) });
    let rendered = outcome.clone().unwrap();
    assert_eq!(names(outcome), ["crd", "shop-web", "shop-web", "shop-web", "hook"]);
    let deployment = &rendered.manifests[3];
    assert_eq!(deployment.object["spec"]["replicas"], 3);
    assert_eq!(deployment.object["spec"]["template"]["spec"]["containers"][0]["image"], "nginx:1.10");
    assert_eq!(&*deployment.place.file, "web/templates/deployment.yaml (rendered)");
    assert_eq!(rendered.manifests[4].object.annotation("helm.sh/hook"), Some("pre-install"));
    assert!(rendered.notes[0].contains("--namespace home"), "{:?}", rendered.notes);
    assert_eq!((rendered.warnings, rendered.unstable), (vec![], vec![]));
}

#[test]
fn a_chart_gets_its_values_in_order_and_the_clusters_facts() {
    let data = "data:\n  facts: {{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions.Has \"x.io/v1/X\" }} \
                {{ .Release.IsUpgrade }} {{ .Release.Namespace }}\n  values: |\n    {{ .Values | toJson }}\n";
    let folder = Folder::with(&[
        ("c/Chart.yaml", CHART),
        ("c/values.yaml", "{a: chart, b: chart, c: chart, d: chart, e: chart}"),
        ("c/prod.yaml", "{b: file, c: file, d: file, e: file}"),
        ("c/templates/a.yaml", &(config_map("{{ .Release.Name }}") + data)),
        ("c/templates/b.yaml", &config_map("{{ required \"give a\" .Values.a }}")),
        ("flag.yaml", "{d: flag, e: flag}"),
    ]);
    let facts = ClusterFacts {
        version: "v1.31.2".into(),
        api_versions: vec!["x.io/v1/X".into()],
        upgrade: true,
        ..Default::default()
    };
    let request = Request {
        cluster: Some(facts),
        set: vec!["e=a,b".into()],
        values: vec![folder.path("flag.yaml")],
        ..folder.request(&["helm"])
    };
    let source = "{path: c, helm: {releaseName: old, valuesFiles: [prod.yaml], values: {c: app, d: app}}}";
    let object = &folder.render_sources(source, &request).unwrap().manifests[0].object;
    assert_eq!(object.name(), "old");
    let values = "{\"a\":\"chart\",\"b\":\"file\",\"c\":\"app\",\"d\":\"flag\",\"e\":\"a,b\"}\n";
    assert_eq!(object["data"], json!({"facts": "31 true true home", "values": values}));
    refused(folder.render_sources("{path: c, helm: {values: {a: null}}}", &request), "give a");
    refused(folder.render_sources("{path: c, helm: {valuesFiles: [gone]}}", &request), "no values file gone");
}

#[test]
fn a_random_value_is_named_and_kept_out_of_the_notes() {
    let secret =
        "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {a/b: x{{ randAlphaNum 16 }}, fixed: hunter2}";
    let folder = Folder::with(&[
        ("c/Chart.yaml", CHART),
        ("c/templates/s.yaml", secret),
        ("c/templates/NOTES.txt", "Use hunter2\n"),
    ]);
    let rendered = chart(&folder, &folder.arg("c")).unwrap();
    assert_eq!(rendered.unstable, [(0, vec!["/data/a~1b".to_owned()])]);
    assert_eq!(rendered.manifests[0].unstable, ["/data/a~1b"]);
    assert!(rendered.warnings[0].contains("Secret s differently each time, at /stringData/a~1b"));
    assert_eq!(rendered.notes, ["Use ***"]);
}

#[test]
fn lookup_reads_the_cluster() {
    let sandbox = Sandbox::shared();
    // It exists, and is not Helm's.
    let template = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: default\n  labels:\n    \
                    found: \"{{ not (empty (lookup \"v1\" \"Namespace\" \"\" \"default\")) }}\"\n";
    let folder = Folder::with(&[("c/Chart.yaml", CHART), ("c/templates/a.yaml", template)]);
    let facts = ClusterFacts { kubeconfig: Some(sandbox.user("helm", &["system:masters"])), ..Default::default() };
    let found = |cluster| {
        let rendered = run(&Request { charts: vec![folder.arg("c")], cluster, ..folder.request(&["helm"]) }).unwrap();
        (rendered.manifests[0].object.label("found") == Some("true"), rendered.warnings.len())
    };
    assert_eq!(found(Some(facts.clone())), (true, 0));
    assert_eq!(found(None), (false, 1));
    folder.write("c/templates/b.yaml", "apiVersion: example.com/v1\nkind: NotYet\nmetadata: {name: a}\n");
    assert!(matches!(found(Some(facts)), (true, 0) | (false, 1)), "Helm 3 looks it up; with Helm 4 there is a warning");
    let requests = sandbox.requests("helm");
    assert!(!requests.is_empty() && !requests.iter().any(|request| request.is_write()));
}

#[test]
fn a_chart_comes_from_a_package_or_a_repository() {
    let folder = Folder::with(&[]);
    let packages = ["1.2.0", "1.10.0", "2.0.0-rc.1"].map(|version| package(&folder, version));
    folder.exec("helm", &["repo", "index", "repo"]);
    let root = folder.arg("");
    let server = Server::start(move |call| match fs::read(format!("{root}{}", call.target)) {
        _ if call.header("authorization") != LOGIN => unauthorized(),
        Ok(bytes) => ok(bytes),
        Err(_) => reply("404 Not Found", ""),
    });
    let url = format!("http://me:hunter2@{}/repo", server.address);
    assert_eq!(names(chart(&folder, &packages[0])), ["v1.2.0"]);
    assert_eq!(names(chart(&folder, &format!("{url}/c"))), ["v1.10.0"]);
    assert_eq!(names(chart(&folder, &format!("{url}/c@1.2.0"))), ["v1.2.0"]);
    refused(chart(&folder, &format!("{url}/c@1.3.0")), "such as 1.10.0");
    refused(chart(&folder, &format!("{url}/d")), "no such chart");
    folder.exec("helm", &["repo", "add", "mine", &server.url("repo"), "--username=me", "--password=hunter2"]);
    assert_eq!(names(chart(&folder, "mine/c@1.2.0")), ["v1.2.0"]);

    let source =
        format!("{{chart: {{repository: '{}', name: c, version: ~1.2, secretRef: {{name: it}}}}}}", server.url("repo"));
    let request = with_object(folder.request(&["helm"]), &[("username", "me"), ("password", "hunter2")]);
    assert_eq!(names(folder.render_sources(&source, &request)), ["v1.2.0"]);
    fs::copy(&packages[1], &packages[0]).unwrap();
    refused(folder.render_sources(&source, &request), "its SHA-256 is");
}

#[test]
fn a_chart_in_git_gets_its_dependencies() {
    let repository = Repository::new();
    repository.commit(&[
        ("c/Chart.yaml", &format!("{CHART}dependencies: [{{name: d, version: 1.0.0, repository: 'file://../d'}}]")),
        ("c/templates/NOTES.txt", "Done"),
        ("d/Chart.yaml", &CHART.replace("name: c", "name: d")),
        ("d/templates/a.yaml", &config_map("dependency")),
    ]);
    assert_eq!(names(chart(&repository.0, &format!("file://{}//c", repository.0.arg("shop.git")))), ["dependency"]);
    refused(chart(&repository.0, &repository.0.arg("shop.git/c")), "missing in charts/");
}
