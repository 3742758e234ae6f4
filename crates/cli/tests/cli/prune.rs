//! What left the source is deleted, and nothing else is.

use serde_json::json;

use crate::case::{Case, until};
use crate::objects::*;

#[test]
fn every_scope_is_pruned_in_reverse_order() {
    let case = Case::new("reverse");
    let role = role("ClusterRole", "reverse", &["pods"], &["get"]);
    case.source(&[map("stays"), crd("reverse", false), role, map("a"), deployment("web"), widget("reverse", "w")]);
    case.apply("").exits(0);
    case.source(&[map("stays")]);
    let order = [
        "Widget/w",
        "Deployment/web",
        "ConfigMap/a",
        "ClusterRole/reverse",
        "CustomResourceDefinition/widgets.reverse.example.com",
    ];
    let changes = order.map(|target| format!("delete {target}"));
    case.apply("").exits(0).reports("Succeeded", &changes.each_ref().map(String::as_str));
    let deletes = case
        .requests()
        .into_iter()
        .filter(|request| request.verb == "delete" && request.is_write() && !request.name.starts_with("lockage"));
    assert_eq!(
        deletes.map(|request| request.name).collect::<Vec<_>>(),
        order.map(|target| target.split('/').nth(1).unwrap())
    );
    case.is_settled("");
}

#[test]
fn an_api_version_is_no_part_of_identity() {
    let case = Case::new("versions");
    let (beta, target) =
        (widget("versions", "w").with("/apiVersion", "versions.example.com/v1beta1"), "widgets.versions.example.com/w");
    case.source(&[crd("versions", false), autoscaler("v1", "web"), beta.clone()]);
    case.apply("").exits(0);
    let uids = || (case.uid("hpa/web"), case.uid(target));
    let before = uids();
    case.is_settled("");
    case.source(&[crd("versions", false), autoscaler("v2", "web"), widget("versions", "w")]);
    case.apply("").exits(0).reports("Succeeded", &["update HorizontalPodAutoscaler/web", "update Widget/w"]);
    case.is_settled("");
    case.source(&[crd("versions", false), autoscaler("v2", "web"), beta]);
    case.apply("").exits(0);
    assert_eq!(uids(), before);

    // The version that it was written at is no longer served by the time it leaves.
    let only_v1 = crd("versions", false).with("/spec/versions/1/served", false);
    case.patch("crd/widgets.versions.example.com", json!({"spec": only_v1["spec"]}));
    until("discovery drops the version", || !case.kubectl("api-versions").contains("versions.example.com/v1beta1"));
    case.source(&[only_v1]);
    case.apply("").exits(0).reports(
        "Succeeded",
        &[
            "update CustomResourceDefinition/widgets.versions.example.com",
            "delete Widget/w",
            "delete HorizontalPodAutoscaler/web",
        ],
    );
    assert!(!case.exists("hpa/web") && !case.exists(target));
}

#[test]
fn a_kind_whose_crd_is_gone_counts_as_deleted_and_one_not_served_does_not() {
    let case = Case::new("vanished");
    let (definition, served) =
        ("crd/widgets.vanished.example.com", || case.kubectl("api-versions").contains("vanished.example.com"));
    case.create(&[crd("vanished", false)]);
    until("the kind is served", served);
    case.source(&[map("a"), widget("vanished", "w")]);
    case.apply("").exits(0);

    let dormant = crd("vanished", false).with("/spec/versions/0/served", false).with("/spec/versions/1/served", false);
    case.patch(definition, json!({"spec": dormant["spec"]}));
    until("the kind is not served", || !served());
    case.source(&[map("a")]);
    case.apply("").exits(1).reports("Held", &["hold Widget/w"]);

    case.patch(definition, json!({"spec": crd("vanished", false)["spec"]}));
    case.kubectl(&format!("delete {definition}"));
    until("the kind is gone", || !served());
    case.apply("").exits(0);
    assert_eq!(case.run("status -o json").exits(0).json()["resources"].as_array().unwrap().len(), 1);
}

#[test]
fn a_stranger_is_never_touched_whatever_it_bears() {
    let case = Case::new("strangers");
    case.source(&[map("stays"), map("remade"), map("leaves")]);
    case.apply("").exits(0);
    let marked = |name| map(name).with("/metadata/labels", case.get("cm/stays")["metadata"]["labels"].clone());
    case.kubectl("delete cm remade");
    case.create(&[marked("copycat"), marked("remade")]);
    case.source(&[map("stays")]);
    case.apply("").exits(0).reports("Succeeded", &["delete ConfigMap/leaves"]);
    case.source(&[map("stays"), map("copycat")]);
    case.apply("").exits(1).says("--adopt");
    case.run("delete --yes").exits(0);
    assert!(case.exists("cm/copycat") && case.exists("cm/remade"));
}

#[test]
fn a_deletion_stuck_on_a_finalizer_names_it_and_stays_in_the_inventory() {
    let case = Case::new("finalizer");
    case.source(&[map("stays"), map("stuck").with("/metadata/finalizers", json!(["example.com/forever"]))]);
    case.apply("").exits(0);
    case.source(&[map("stays")]);
    case.apply("-- --timeout 2s").exits(1).says("example.com/forever");
    case.run("status").says("example.com/forever");
    let waiting = case.spawn("apply --yes");
    until("it waits again", || case.exists("lease/lockage.finalizer"));
    case.patch("cm/stuck", json!({"metadata": {"finalizers": null}}));
    waiting.wait().exits(0);
    case.run("status").exits(0).says("1 of 1 healthy");
}

#[test]
fn a_refused_delete_is_tried_again_by_the_next_run() {
    let case = Case::new("refusing");
    case.source(&[map("stays"), map("protected"), map("free")]);
    case.apply("").exits(0);
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["DELETE"], "resourceNames": ["protected"]});
    let admission = |kind| object("admissionregistration.k8s.io/v1", kind, "refusing");
    case.create(&[
        admission("ValidatingAdmissionPolicy").with("/spec", json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "false", "message": "not today"}]})),
        admission("ValidatingAdmissionPolicyBinding").with("/spec", json!({"policyName": "refusing", "validationActions": ["Deny"]})),
    ]);
    case.source(&[map("stays")]);
    until("the policy is in force", || case.run("plan").out.contains("not today"));
    case.apply("").exits(1).says("not today").reports("Held", &["delete ConfigMap/free", "hold ConfigMap/protected"]);
    case.kubectl("delete validatingadmissionpolicybinding refusing");
    until("the policy is lifted", || !case.run("plan").out.contains("not today"));
    case.apply("").exits(0).reports("Succeeded", &["delete ConfigMap/protected"]);
}

#[test]
fn a_new_target_namespace_prunes_the_old_one_and_keeps_what_is_cluster_scoped() {
    let case = Case::new("retarget");
    let subjects = json!([{"kind": "ServiceAccount", "name": "robot", "namespace": "upstream"}]);
    let binding = binding("retarget", ("ClusterRole", "view"), "")
        .with("/kind", "ClusterRoleBinding")
        .with("/subjects", subjects);
    case.source(&[object("v1", "ServiceAccount", "robot").with("/metadata/namespace", "upstream"), binding]);
    case.apply("--target-namespace retarget-a --create-namespace").exits(0);
    let uid = case.uid("clusterrolebinding/retarget");
    case.apply("--target-namespace retarget-b --create-namespace").exits(0).reports(
        "Succeeded",
        &["create ServiceAccount/robot", "update ClusterRoleBinding/retarget", "delete ServiceAccount/robot"],
    );
    assert_eq!(case.uid("clusterrolebinding/retarget"), uid);
    assert_eq!(case.get("clusterrolebinding/retarget")["subjects"][0]["namespace"], "retarget-b");
    assert!(!case.exists("sa/robot -n retarget-a") && case.exists("sa/robot -n retarget-b"));
}
