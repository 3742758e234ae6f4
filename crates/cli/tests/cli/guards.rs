//! Deletions that are held until someone says otherwise.

use lockage_sandbox::testing::{Options, Sandbox};
use serde_json::json;

use crate::case::{Case, items, until};
use crate::objects::*;

fn actions(report: &serde_json::Value, action: &str) -> usize {
    items(&report["changes"]).iter().filter(|change| change["action"] == action).count()
}

#[test]
fn an_empty_source_deletes_nothing() {
    let case = Case::new("empty");
    case.source(&maps(2));
    case.apply("").exits(0);
    case.source(&[]);
    case.apply("").exits(1).says("--allow-empty").reports("Held", &["hold ConfigMap/map00", "hold ConfigMap/map01"]);
    let before = case.writes();
    case.apply("").exits(1);
    assert_eq!(case.writes(), before, "holding again wrote");
    case.apply("--allow-empty").exits(0);
    assert!(!case.exists("cm/map00"));
}

#[test]
fn most_of_an_app_is_held_while_the_rest_of_the_run_goes_ahead() {
    let case = Case::new("mass");
    case.source(&maps(14));
    case.apply("").exits(0);
    let newcomers: Vec<_> = (0..14).map(|index| map(&format!("new{index}"))).collect();
    case.source(&[&maps(2)[..], &newcomers].concat());
    for created in [14, 0] {
        let report = case.apply("").exits(1).says("--max-prune 12").json();
        assert_eq!((actions(&report, "create"), actions(&report, "hold")), (created, 12));
    }
    assert_eq!(actions(&case.apply("--max-prune 50%").exits(1).json(), "hold"), 12);
    assert_eq!(actions(&case.apply("--max-prune 12").exits(0).json(), "delete"), 12);
    // A rollback is guarded like any apply.
    assert_eq!(actions(&case.run("rollback --yes -o json").exits(1).json(), "hold"), 14);
}

#[test]
fn claims_and_what_would_take_them_are_held() {
    let case = Case::new("claims");
    let stateful =
        deployment("db").with("/kind", "StatefulSet").with("/spec/volumeClaimTemplates", json!([claim("data")]));
    let stateful = stateful.with("/spec/persistentVolumeClaimRetentionPolicy/whenDeleted", "Delete");
    case.source(&[crd("claims", false), claim("own"), stateful, widget("claims", "owner"), widget("claims", "plain")]);
    case.apply("").exits(0);
    let owner = json!([{"apiVersion": "claims.example.com/v1", "kind": "Widget", "name": "owner", "uid": case.uid("widgets.claims.example.com/owner")}]);
    case.create(&[claim("operators").with("/metadata/ownerReferences", owner)]);

    case.source(&[crd("claims", false)]);
    let held = ["hold Widget/owner", "delete Widget/plain", "hold StatefulSet/db", "hold PersistentVolumeClaim/own"];
    case.apply("")
        .exits(1)
        .says("PersistentVolumeClaim claims/operators")
        .says("--allow-delete claims/PersistentVolumeClaim/own")
        .reports("Held", &held);
    case.run("delete --yes --allow-delete pvc/own").exits(1);
    assert!(!case.exists("pvc/own") && case.exists("sts/db") && case.exists("crd/widgets.claims.example.com"));
    case.run("delete --yes --allow-delete claims/StatefulSet/db --allow-delete widget/owner").exits(0);
}

#[test]
fn a_namespace_or_crd_with_strangers_in_it_is_held() {
    let case = Case::new("inside");
    let there = |object: serde_json::Value, namespace: &str| object.with("/metadata/namespace", namespace);
    let own = [namespace("inside-own"), there(deployment("web"), "inside-own"), there(service("web"), "inside-own")];
    case.source(&[&own[..], &[map("stays"), namespace("inside-mixed"), crd("inside", false)]].concat());
    case.apply("").exits(0);
    case.kubectl("create cm theirs -n inside-mixed");
    case.create(&[widget("inside", "theirs")]);

    case.source(&[map("stays")]);
    let changes = [
        "delete Deployment/web",
        "delete Service/web",
        "hold CustomResourceDefinition/widgets.inside.example.com",
        "hold Namespace/inside-mixed",
        "delete Namespace/inside-own",
    ];
    case.apply("")
        .exits(1)
        .says("ConfigMap inside-mixed/theirs")
        .says("Widget inside/theirs")
        .reports("Held", &changes);
    assert!(!case.exists("ns/inside-own"));
    case.apply("--allow-delete Namespace/inside-mixed --allow-delete crd/widgets.inside.example.com -- --no-wait")
        .exits(0)
        .says("it would take ConfigMap");
}

#[test]
fn a_stranger_who_arrives_during_the_wait_still_holds_the_namespace() {
    let case = Case::new("latecomer");
    case.source(&[namespace("latecomer-old"), map("a")]);
    case.apply("").exits(0);
    case.source(&[deployment("web").fated("unready"), map("a")]);
    let running = case.spawn("apply --yes -o json");
    case.until_a_pod_exists();
    case.kubectl("create cm theirs -n latecomer-old");
    case.let_pods_run();
    running.wait().exits(1).reports("Held", &["create Deployment/web", "hold Namespace/latecomer-old"]);
}

#[test]
fn a_namespace_that_was_there_before_is_used_and_not_owned() {
    let (case, other) = (Case::new("lodger"), Case::new("cotenant"));
    case.kubectl("create namespace tenants");
    case.source(&[namespace("tenants").with("/metadata/labels/first", "yes"), namespace("lodger"), map("a")]);
    other.source(&[namespace("tenants").with("/metadata/labels/second", "yes")]);
    case.apply("").exits(0).reports("Succeeded", &["update Namespace/tenants", "create ConfigMap/a"]);
    other.apply("").exits(0);
    case.is_settled("");
    case.run("delete --yes -o json").exits(0).reports("Succeeded", &["delete ConfigMap/a"]);
    assert_eq!(
        case.get("ns/tenants")["metadata"]["labels"],
        json!({"first": "yes", "second": "yes", "kubernetes.io/metadata.name": "tenants"})
    );
}

#[test]
fn what_is_not_to_be_pruned_is_let_go() {
    let case = Case::homeless(Sandbox::shared(), "letgo");
    let settings = json!({"objectSettings": [{"selector": of_kind("", "Secret"), "prune": "disabled"}]});
    case.app(
        settings,
        &[
            namespace("letgo"),
            map("stays"),
            map("annotated").annotated("lockage.dev/prune", "disabled"),
            map("by-hand"),
            secret("selected", json!({})),
        ],
    );
    case.apply("").exits(0);
    case.kubectl("annotate cm by-hand lockage.dev/prune=disabled");
    case.source(&[map("stays")]);
    let changes =
        ["orphan ConfigMap/annotated", "orphan ConfigMap/by-hand", "orphan Secret/selected", "orphan Namespace/letgo"];
    case.apply("").exits(0).reports("Succeeded", &changes);
    assert_eq!(case.get("cm/annotated")["metadata"]["labels"], json!(null));
    case.is_settled("");
}

#[test]
fn a_dead_api_or_conversion_webhook_affects_only_its_own_kinds() {
    let sandbox = Sandbox::start(Options::default());
    let case = Case::on(&sandbox, "dead").with_tools();
    let beta = widget("convert", "converted").with("/apiVersion", "convert.example.com/v1beta1");
    case.create(&[crd("dead", false), crd("convert", false)]);
    until("the kinds are served", || case.kubectl("api-versions").matches(".example.com/v1\n").count() == 2);
    case.source(&[map("a"), map("leaves"), widget("dead", "w"), beta, namespace("dead-old")]);
    case.apply("").exits(0);

    let nowhere = json!({"namespace": "dead", "name": "nothing"});
    for version in ["v1", "v1beta1"] {
        let patch = json!({"metadata": {"labels": {"kube-aggregator.kubernetes.io/automanaged": null}}, "spec": {"service": nowhere, "insecureSkipTLSVerify": true}});
        case.patch(&format!("apiservice/{version}.dead.example.com"), patch);
    }
    let conversion = json!({"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": {"service": nowhere}}});
    case.patch("crd/widgets.convert.example.com", json!({"spec": {"conversion": conversion}}));
    until("both are down", || case.run("status").out.matches("Unreadable").count() == 2);

    // A chart that took the group for absent would leave its objects out, and they would be pruned.
    let asks = map("asks").with("/metadata/name", "has-{{ .Capabilities.APIVersions.Has `dead.example.com/v1` }}");
    case.write("chart/Chart.yaml", "{apiVersion: v2, name: asks, version: 1.0.0}");
    case.write("chart/templates/asks.yaml", asks.to_string());
    assert!(case.run("plan -a asks --chart chart").exits(0).out.contains("has-true"));

    case.source(&[map("a").with("/data/key", "new")]);
    let changes = [
        "update ConfigMap/a",
        "hold Widget/converted",
        "hold Widget/w",
        "delete ConfigMap/leaves",
        "hold Namespace/dead-old",
    ];
    case.apply("").exits(1).reports("Held", &changes);

    case.kubectl("delete apiservice v1.dead.example.com v1beta1.dead.example.com");
    case.kubectl("annotate crd widgets.dead.example.com registered=again");
    case.patch(
        "crd/widgets.convert.example.com",
        json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}}),
    );
    until("both are back", || actions(&case.run("plan -o json").json(), "delete") == 3);
    case.apply("-- --no-wait").exits(0);
    assert!(!case.exists("widgets.dead.example.com/w"));
}

#[test]
fn the_owner_of_a_claim_or_of_a_staying_member_is_held_whatever_its_kind() {
    let case = Case::new("owners");
    case.source(&[map("of-claim"), map("of-member"), map("member")]);
    case.apply("").exits(0);
    let owned_by = |name: &str| json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": case.uid(&format!("cm/{name}"))}]);
    case.create(&[claim("data").with("/metadata/ownerReferences", owned_by("of-claim"))]);
    case.patch("cm/member", json!({"metadata": {"ownerReferences": owned_by("of-member")}}));
    case.source(&[map("member")]);
    case.apply("").exits(1).reports("Held", &["hold ConfigMap/of-claim", "hold ConfigMap/of-member"]);
}
