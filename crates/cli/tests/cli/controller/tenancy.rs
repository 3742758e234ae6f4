//! What an App may not be, do or see.

use super::*;
use crate::case::feed;

#[test]
fn the_api_server_itself_refuses_a_broken_app() {
    let case = Case::tenant("broken");
    let holds = json!({"type": "FieldValue", "fieldValue": {"fieldPath": "status.phase", "value": "Up"}});
    let probe = |selector: Value, assertions: Value| json!({"progressionProbes": [{"selector": selector, "assertions": assertions}]});
    let labelled = |label: Value| probe(json!({"type": "Label", "label": label}), json!([holds]));
    let both = json!({"matchLabels": {"a": "b"}, "matchExpressions": [{"key": "a", "operator": "Exists"}]});
    let cases = [
        (probe(of_kind("", "Pod"), json!([holds.clone().with("/type", "CEL")])), "cel is required when type is CEL"),
        (probe(json!({"type": "Label"}), json!([holds])), "label is required"),
        (labelled(both), "exactly one of matchLabels"),
        (labelled(json!({})), "exactly one of matchLabels"),
        (probe(of_kind("", "Pod"), json!([])), "at least 1 items"),
        (probe(of_kind("", ""), json!([holds])), "at least 1 chars"),
        (probe(of_kind("", "Pod"), vec![holds.clone(); 129].into()), "at most 128"),
        (json!({"serviceAccountName": "a".repeat(5000)}), "Too long"),
        (json!({"sources": [{}]}), "exactly one origin"),
        (json!({"interval": "soon"}), "spec.interval"),
        (json!({"driftPolicy": "Ignore"}), "Unsupported value"),
    ];
    for (spec, words) in cases {
        let app = object("lockage.dev/v1alpha1", "App", "broken").with("/spec", spec);
        feed(case.sandbox.kubectl().args(["create", "-n", "broken", "-f", "-"]), &app.to_string()).exits(1).says(words);
    }
    case.put_app("sound", labelled(json!({"matchLabels": {"a": "b"}})).with("/prune/max", "50%"));
    until("it is explained", || {
        let explain = crate::case::finish(case.sandbox.kubectl().args(["explain", "apps.spec.driftPolicy"]));
        explain.out.contains("someone changed or deleted")
    });
}

#[test]
fn an_app_does_and_sees_only_what_its_account_may() {
    let case = Case::tenant("tenant");
    let web = Web::start(|_| (200, map("fetched").to_string()));
    let _controller = case.controller("");
    case.create(&account("narrow", &["configmaps", "secrets", "leases", "services"]));
    let acting = |account: &str, objects: &[Value]| inline(objects).with("/serviceAccountName", account);
    let from = |source: Value| json!({"sources": [source]});
    let refused = [
        ("nobody", acting("nobody", &[map("a")]), "NoServiceAccount", "ServiceAccount tenant/nobody does not exist"),
        ("kind", acting("narrow", &[deployment("web")]), "Failed", "system:serviceaccount:tenant:narrow"),
        ("abroad", inline(&[map("a").with("/metadata/namespace", "default")]), "Failed", "forbidden"),
        ("secret", inline(&[secret("login", json!({"password": "hunter2"}))]), "Invalid", "is written in the App"),
        ("path", from(json!({"path": "."})), "SourceFailed", "spec.sources[0].path: a path is for the command line"),
        ("loopback", from(json!({"http": {"url": web.url}})), "SourceFailed", "--allow-loopback"),
    ];
    refused.iter().for_each(|(name, spec, ..)| case.put_app(name, spec.clone()));
    refused.iter().for_each(|(name, _, state, words)| explains(&case.reaches(name, state), words));
    assert!(web.bodies().is_empty() && !case.exists("deployment/web"));

    case.put_app("shop", acting("narrow", &[map("a"), service("web")]));
    case.is_ready("shop");
    case.patch(
        "role/narrow",
        json!({"rules": role("Role", "", &["configmaps", "secrets", "leases"], &["*"])["rules"]}),
    );
    until("the right is gone", || {
        let asked = ["auth", "can-i", "get", "services", "-n", "tenant", "--as=system:serviceaccount:tenant:narrow"];
        crate::case::finish(case.sandbox.kubectl().args(asked)).out.starts_with("no")
    });
    case.kubectl("delete service/web");
    let status = case.status_when("shop", "blindness", |status| status["health"] != "Healthy");
    assert_eq!((&status["health"], &status["resources"][0]["reason"]), (&json!("Unknown"), &json!("Forbidden")));

    case.kubectl("delete serviceaccount/narrow");
    case.kubectl("delete apps.lockage.dev/shop --timeout=90s");
    case.has_event("Abandoned");
    assert!(case.exists("configmap/a"));
    case.on_app("shop", "delete --yes").exits(0);
    assert!(!case.exists("configmap/a"));
}

#[test]
fn a_controller_that_has_lost_its_default_account_abandons_nothing_at_once() {
    let case = Case::tenant("unflagged");
    let controller = case.controller("");
    case.put_app("shop", inline(&[map("a")]));
    case.is_ready("shop");
    assert!(controller.terminate());
    case.kubectl("delete apps.lockage.dev/shop --wait=false");
    let _without = Running::start(&case, &mut case.command("controller --listen 127.0.0.1:0 -n unflagged"));
    case.reaches("shop", "NoServiceAccount");
    case.patch("apps.lockage.dev/shop", json!({"spec": {"serviceAccountName": "deployer"}}));
    until("the App goes", || !case.exists("apps.lockage.dev/shop"));
    assert!(!case.exists("configmap/a"));
}

#[test]
fn an_object_that_is_too_deep_to_parse_stops_no_other_app() {
    let case = Case::tenant("abyss");
    case.create(&[crd("abyss", false)]);
    case.until_its_kind_is_served();
    let deep = widget("abyss", "a").with("/spec/nest", (0..150).fold(json!(1), |inner, _| json!({"a": inner})));
    case.kubectl_with("create -f -", &deep.to_string());
    let _controller = case.controller("");
    case.put_app("deep", inline(&[map("kept")]));
    case.is_ready("deep");
    case.put_app("deep", inline(&[deep.with("/metadata/name", "b")]));
    until("it is refused", || {
        let said = case.kubectl("get apps.lockage.dev/deep -o jsonpath={.status.delivery.message}");
        said.contains("the spec is nested too deeply to read")
    });
    assert!(case.exists("configmap/kept"));

    case.put_app("shop", inline(&[widget("abyss", "w")]).with("/interval", "1h"));
    case.is_ready("shop");
    case.kubectl("delete widgets.abyss.example.com/w");
    until("the watch on widgets tells of it", || case.exists("widgets.abyss.example.com/w"));
}
