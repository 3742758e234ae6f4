//! Changes that a plain apply gets wrong.

use serde_json::{Value, json};

use crate::case::{Case, text, until};
use crate::objects::*;

const REPLACE: (&str, &str) = ("lockage.dev/replace", "when-immutable");

#[test]
fn a_key_removed_from_string_data_goes() {
    let case = Case::new("stringdata");
    case.source(&[secret("s", json!({"a": "1", "b": "2"}))]);
    case.apply("").exits(0);
    case.source(&[secret("s", json!({"a": "1"}))]);
    case.apply("").exits(0);
    assert_eq!(case.get("secret/s")["data"], json!({"a": "MQ=="}));
}

#[test]
fn replicas_stay_as_an_autoscaler_set_them() {
    for (name, own) in [("own-scaler", true), ("foreign-scaler", false)] {
        let case = Case::new(name);
        let source =
            |web: Value| case.source(&[vec![web], own.then(|| autoscaler("v2", "web")).into_iter().collect()].concat());
        let replicas = || case.get("deploy/web")["spec"]["replicas"].clone();
        source(deployment("web").with("/spec/replicas", 2));
        case.apply("").exits(0);
        if !own {
            case.create(&[autoscaler("v2", "web")]);
        }
        case.kubectl("scale deploy web --replicas 5");
        case.is_settled("");
        source(deployment("web").with("/spec/replicas", 2).with(IMAGE, "example.com/app:2"));
        case.apply("-- --no-wait").exits(0);
        assert_eq!(replicas(), 5);
        source(deployment("web").with(IMAGE, "example.com/app:3"));
        case.apply("-- --no-wait").exits(0);
        assert_eq!(replicas(), 5);
    }
}

#[test]
fn an_ignored_path_is_written_on_create_and_then_left_alone() {
    let case = Case::new("ignored");
    let spec = json!({"ignoreFields": [{"selector": of_kind("apps", "Deployment"), "paths": ["spec.template.spec.containers[?(@.name==\"main\")].image"]}]});
    case.app(spec.clone(), &[deployment("web")]);
    case.apply("").exits(0);
    case.kubectl("set image deploy/web main=example.com/app:theirs");
    case.is_settled("");
    case.app(spec, &[deployment("web").with("/spec/minReadySeconds", 1)]);
    case.apply("-- --no-wait").exits(0);
    assert_eq!(case.get("deploy/web").pointer(IMAGE).unwrap(), "example.com/app:theirs");
}

#[test]
fn a_strategy_switches_in_place_and_back() {
    let case = Case::new("recreate");
    let stateful = || deployment("db").with("/kind", "StatefulSet");
    case.source(&[deployment("web"), stateful()]);
    case.apply("").exits(0);
    let uid = case.uid("deploy/web");
    case.source(&[
        deployment("web").with("/spec/strategy/type", "Recreate"),
        stateful().with("/spec/updateStrategy/type", "OnDelete"),
    ]);
    case.apply("")
        .exits(0)
        .says("spec.strategy.rollingUpdate")
        .reports("Succeeded", &["update Deployment/web", "update StatefulSet/db"]);
    assert_eq!(case.get("deploy/web")["spec"]["strategy"], json!({"type": "Recreate"}));
    case.is_settled("");
    case.source(&[deployment("web"), stateful()]);
    case.apply("").exits(0);
    assert_eq!(
        (case.uid("deploy/web"), text(&case.get("deploy/web")["spec"]["strategy"]["type"])),
        (uid, "RollingUpdate")
    );
}

#[test]
fn an_immutable_change_is_named_and_replaces_only_when_asked() {
    let case = Case::new("immutable");
    let versions = |v: &str, role: &str, address: &str| {
        let labels = json!({"app": v});
        vec![
            deployment("web")
                .with("/spec/selector/matchLabels", labels.clone())
                .with("/spec/template/metadata/labels", labels),
            deployment("db").with("/kind", "StatefulSet").with("/spec/serviceName", v),
            service("svc").with("/spec/clusterIP", address),
            binding("b", ("ClusterRole", role), "someone"),
            map("frozen").with("/immutable", true).with("/data/key", v),
        ]
    };
    case.source(&versions("one", "view", "127.96.0.21"));
    case.apply("").exits(0);
    let changed = versions("two", "edit", "127.96.0.22");
    case.source(&changed);
    let mut plan = case.run("plan").exits(1);
    for field in ["spec.selector", "spec.serviceName", "spec.clusterIPs[0]", "roleRef", "data"] {
        plan = plan.says(&format!("{field} cannot be changed in place"));
    }

    let replaced: Vec<Value> = changed.into_iter().map(|object| object.annotated(REPLACE.0, REPLACE.1)).collect();
    let uid = case.uid("deploy/web");
    case.source(&[&[replaced[0].clone().with("/spec/replicas", -1)], &replaced[1..]].concat());
    case.apply("").exits(2);
    assert_eq!(case.uid("deploy/web"), uid, "an invalid object caused a delete");
    case.source(&replaced);
    let changes = [
        "replace ConfigMap/frozen",
        "replace Service/svc",
        "replace RoleBinding/b",
        "replace Deployment/web",
        "replace StatefulSet/db",
    ];
    case.apply("").exits(0).reports("Succeeded", &changes);
    case.is_settled("");
}

#[test]
fn replacing_a_claim_is_guarded_like_deleting_it() {
    let case = Case::new("reclaim");
    let data = |mode: &str| claim("data").with("/spec/accessModes", json!([mode])).annotated(REPLACE.0, REPLACE.1);
    case.source(&[data("ReadWriteOnce")]);
    case.apply("").exits(0);
    case.source(&[data("ReadWriteMany")]);
    case.apply("").exits(1).says("--allow-delete reclaim/PersistentVolumeClaim/data");
    case.apply("--allow-delete pvc/data").exits(0).reports("Succeeded", &["replace PersistentVolumeClaim/data"]);
}

#[test]
fn a_renamed_service_can_keep_its_node_port() {
    let case = Case::new("nodeport");
    let exposed = |name| service(name).with("/spec/type", "NodePort").with("/spec/ports/0/nodePort", 30017);
    case.source(&[exposed("old")]);
    case.apply("").exits(0);
    case.source(&[exposed("new")]);
    case.apply("").exits(1).says("--allow-delete nodeport/Service/old");
    case.apply("--allow-delete nodeport/Service/old")
        .exits(0)
        .reports("Succeeded", &["create Service/new", "delete Service/old"]);
}

#[test]
fn a_crd_and_its_resources_gain_a_field_in_one_run() {
    let case = Case::new("newfield");
    let strict = |fields: Value| {
        let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
        crd("newfield", false).with("/spec/versions/0/schema/openAPIV3Schema", schema)
    };
    case.source(&[strict(json!({"size": {"type": "integer"}})), widget("newfield", "w")]);
    case.apply("").exits(0);
    case.source(&[
        strict(json!({"size": {"type": "integer"}, "colour": {"type": "string"}})),
        widget("newfield", "w").with("/spec/colour", "red"),
    ]);
    assert_eq!(case.apply("").exits(0).json()["changes"][1]["verified"], false);
    case.is_settled("");
}

#[test]
fn expect_writes_only_the_plan_that_was_reviewed() {
    let case = Case::new("expect");
    let digest = || text(&case.run("plan -o json").exits(0).json()["digest"]).to_owned();
    let source = |value: &str, password: &str| {
        case.source(&[map("a").with("/data/key", value), secret("s", json!({"p": password}))])
    };
    source("one", "first");
    case.run(&format!("apply --yes --expect {}", digest())).exits(0);

    source("two", "second");
    let (reviewed, before) = (digest(), case.writes());
    source("two", "third");
    case.run(&format!("apply --yes --expect {reviewed}")).exits(1).says("review it again");
    source("two", "second");
    case.patch("cm/a", json!({"data": {"key": "hotfix"}}));
    case.run(&format!("apply --yes --expect {reviewed}")).exits(1);
    assert_eq!(case.writes(), before);
}

#[test]
fn a_service_is_not_deleted_for_an_address_that_it_cannot_have() {
    let case = Case::new("address");
    let at = |name: &str, address: &str| service(name).with("/spec/clusterIP", address).annotated(REPLACE.0, REPLACE.1);
    case.create(&[at("theirs", "127.96.0.24")]);
    case.source(&[at("ours", "127.96.0.23")]);
    case.apply("").exits(0);
    for address in ["127.96.0.24", "127.200.0.1"] {
        case.source(&[at("ours", address)]);
        case.apply("").exits(2);
    }
}

#[test]
fn replicas_that_an_autoscaler_sets_during_a_gate_stay() {
    let case = Case::new("scaled-late");
    let spec = json!({"phases": [{"name": "first", "select": [of_kind("batch", "Job")]}]});
    let web = deployment("web").with("/spec/replicas", 1);
    case.app(spec.clone(), &[web.clone(), autoscaler("v2", "web")]);
    case.apply("").exits(0);
    case.app(spec, &[job("gate").fated("pending"), web.with(IMAGE, "example.com/app:2"), autoscaler("v2", "web")]);
    let running = case.spawn("apply --yes");
    until("the Job's Pod exists", || case.kubectl("get pods -o name").contains("gate"));
    case.kubectl("scale deploy web --replicas 3");
    case.let_pods_run();
    running.wait().exits(0);
    assert_eq!(case.get("deploy/web")["spec"]["replicas"], 3);
}
