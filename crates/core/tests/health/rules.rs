//! Health rules in the App, on a CRD and in the library.

use lockage_core::GroupKind;
use lockage_core::health::{CRD_ANNOTATION, Context, Judge, Rules};
use serde_json::json;

use crate::support::{brief, gather, judge_of, object, offline, spec, widget};

fn app(rule: &str) -> String {
    format!("healthRules: [{{group: example.com, kind: Widget, {rule}}}]")
}

fn crd(annotation: &str) -> String {
    let metadata = json!({"annotations": {CRD_ANNOTATION: annotation}});
    let spec = json!({"group": "example.com", "names": {"kind": "Widget"}});
    json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": metadata, "spec": spec})
        .to_string()
}

#[test]
fn the_expressions_are_tried_in_order() {
    let rule = "suspended: spec.asleep, held: status.asks, inProgress: status.busy, failed: status.lost, current: status.level > 1";
    let judge = judge_of(&app(rule), &[]);
    for (fields, expected) in [
        ("status: {level: 2}", "Healthy Ready"),
        ("status: {level: 1}", "Progressing NotReady blocks"),
        ("spec: {}", "Progressing NotReady blocks"),
        ("status: {level: 2, lost: true}", "Degraded Failed blocks"),
        ("status: {level: 2, lost: true, busy: true}", "Progressing InProgress blocks"),
        ("status: {level: 2, asks: true}", "Suspended Held blocks"),
        ("status: {level: 2, lost: true, observedGeneration: 1}", "Progressing NotObserved blocks"),
        ("spec: {asleep: true}, status: {observedGeneration: 1}", "Suspended Suspended"),
        ("status: {level: high}", "Unknown RuleError blocks"),
    ] {
        let verdict = offline(&judge, &widget(fields));
        assert_eq!((&*brief(&verdict), &*verdict.rule), (expected, "healthRules[0]"), "{fields}");
    }
}

#[test]
fn a_message_is_text_or_an_expression() {
    for (message, expected) in [
        ("", "`status.level > 1` is false: status.level is 1"),
        (", message: the level is low", "the level is low"),
        (", message: low", "low"),
        (r#", message: "'at ' + string(status.level)""#, "at 1"),
        (", message: status.absent", "`status.level > 1` is false: status.level is 1"),
    ] {
        let judge = judge_of(&app(&format!("current: status.level > 1{message}")), &[]);
        assert_eq!(offline(&judge, &widget("status: {level: 1}")).message, expected);
    }
}

#[test]
fn a_flux_entry_works_and_its_empty_filter_draws_a_warning() {
    let app = "
healthRules:
- apiVersion: example.com/v1beta1
  kind: Widget
  failed: status.conditions.filter(e, e.type == 'Synced').all(e, e.status == 'False')
  current: status.conditions.filter(e, e.type == 'Synced').all(e, e.status == 'True')";
    let judge = judge_of(app, &[]);
    for (rest, expected) in
        [("'True'", "Healthy"), ("'False'", "Degraded"), ("'True', observedGeneration: 1", "Progressing")]
    {
        let widget = widget(&format!("status: {{conditions: [{{type: Synced, status: {rest}}}]}}"));
        assert_eq!(offline(&judge, &widget).health.to_string(), expected);
    }
    let (_, warnings) = gather(app, &[]).unwrap();
    assert!(warnings.len() == 2 && warnings[1].starts_with("`current` of healthRules[0]: filter"), "{warnings:?}");
}

#[test]
fn a_misspelt_variable_draws_a_warning() {
    let (_, warnings) = gather(&app("current: stauts.up"), &[]).unwrap();
    assert_eq!(warnings, ["`current` of healthRules[0] reads `stauts`; did you mean `status`?"]);
}

#[test]
fn the_app_beats_its_crd_which_beats_the_clusters() {
    let own_crd = crd(r#"{"current": "true"}"#);
    let rule_of = |mut judge: Judge| {
        judge.learn_crd(GroupKind::new("example.com", "Widget"), r#"{"current": "false"}"#).unwrap();
        let verdict = offline(&judge, &widget("spec: {}"));
        format!("{} by {}", verdict.health, verdict.rule)
    };
    assert_eq!(rule_of(judge_of(&app("current: 'true'"), &[&own_crd])), "Healthy by healthRules[0]");
    assert_eq!(rule_of(judge_of("{}", &[&own_crd])), "Healthy by the rule on the CRD of Widget.example.com");
    assert_eq!(rule_of(Judge::default()), "Progressing by the rule on the CRD of Widget.example.com");
}

#[test]
fn a_faulty_rule_is_refused() {
    for (rule, pointer) in [
        ("{group: example.com, kind: A, current: 'a ='}", "/current"),
        ("{group: example.com, kind: A, current: a, failed: 'nope(a)'}", "/failed"),
        ("{group: example.com/v1, kind: A, current: a}", "/group"),
        ("{apiVersion: example.com, kind: A, current: a}", "/apiVersion"),
        ("{current: a}", ""),
    ] {
        let problems = spec(&format!("healthRules: [{rule}]")).validate();
        assert_eq!(problems.iter().map(|p| &p.pointer).collect::<Vec<_>>(), [&format!("/healthRules/0{pointer}")]);
    }
    for (annotation, fault) in
        [("{", "line 1"), (r#"{"curent": "a"}"#, "curent"), (r#"{"current": "a ="}"#, "column 3")]
    {
        let problems = gather("{}", &[&crd(annotation)]).unwrap_err();
        assert!(problems[0].message.contains(fault), "{problems:?}");
        assert!(Judge::default().learn_crd(GroupKind::new("example.com", "Widget"), annotation).is_err());
    }
}

#[test]
fn a_library_rule_waits_for_a_status_unless_none_can_come() {
    let late = |has_status| Context { has_status: Some(has_status), now: "2026-01-02T00:00:00Z".parse().ok() };
    let of = |api_version: &str, kind: &str| {
        object(&format!(
            "{{apiVersion: {api_version}, kind: {kind}, metadata: {{creationTimestamp: '2026-01-01T00:00:00Z'}}}}"
        ))
    };
    for (object, has_status, expected) in [
        (of("s3.aws.upbound.io/v1", "Bucket"), true, "Progressing by library crossplane"),
        (of("s3.aws.upbound.io/v1", "Bucket"), false, "Healthy by general reading"),
        (of("monitoring.coreos.com/v1", "ServiceMonitor"), true, "Healthy by library prometheus-operator"),
        (of("notupbound.io/v1", "Bucket"), true, "Unknown by general reading"),
    ] {
        let verdict = Judge::default().judge(&object, late(has_status));
        assert_eq!(format!("{} by {}", verdict.health, verdict.rule), expected);
    }
}

#[test]
fn an_app_without_rules_stores_none() {
    assert_eq!(serde_json::to_string(&Rules::default()).unwrap(), "{}");
}
