//! Progression probes.

use lockage_core::health::{Context, Judge};

use crate::support::{brief, gather, judge_of, object, offline, spec, widget};

const READY: &str = "{type: ConditionEqual, conditionEqual: {type: Seeded, status: 'True'}}";
const EQUAL: &str = "{type: FieldsEqual, fieldsEqual: {fieldA: status.a, fieldB: status.b}}";
const CEL: &str = "{type: CEL, cel: {expression: 'self.status.lag < 5', message: replica is behind}}";

fn value(path: &str, value: &str) -> String {
    format!("{{type: FieldValue, fieldValue: {{fieldPath: '{path}', value: '{value}'}}}}")
}

fn app(assertion: &str) -> String {
    format!(
        "progressionProbes: [{{selector: {{type: Label, label: {{matchLabels: {{tier: db}}}}}}, assertions: [{assertion}]}}]"
    )
}

fn judge(assertion: &str) -> Judge {
    judge_of(&app(assertion), &[])
}

#[test]
fn an_assertion_says_what_it_expected_and_what_it_saw() {
    let seeded = |rest: &str| format!("conditions: [{{type: Seeded, {rest}}}]");
    let filtered = value(r#"status.conditions[?(@.type=="Seeded")].status"#, "True");
    let by_cel = r#"{type: CEL, cel: {expression: "status.conditions.exists(c, c.status == 'True')"}}"#;
    let (stale, fresh) =
        (seeded("status: 'True', observedGeneration: 1"), seeded("status: 'True', observedGeneration: 2"));
    for (assertion, passing, failing, message) in [
        (
            READY,
            &*fresh,
            &*seeded("status: 'False', message: no rows"),
            "expected condition Seeded to be True, saw that Seeded is False: no rows",
        ),
        (READY, &fresh, "x: 1", "saw no such condition"),
        (READY, &fresh, &stale, "it was written for generation 1"),
        (&filtered, &fresh, &stale, r#"to be "True", saw "Unknown""#),
        (by_cel, &fresh, &stale, "saw that Seeded is Unknown"),
        (EQUAL, "a: 3, b: '3'", "a: 3, b: 2", "expected status.a to equal status.b, saw 3 and 2"),
        (EQUAL, "a: {x: [1]}, b: {x: [1]}", "x: 1", "saw nothing and nothing"),
        (EQUAL, "a: 1, b: 1, observedGeneration: 2", "a: 1, b: 1, observedGeneration: 1", "the older generation 1"),
        (&value("status.size", "3"), "size: 3.0", "size: 30", r#"expected status.size to be "3", saw 30"#),
        (&value("status.up", "true"), "up: true", "up: null", "saw nothing"),
        (&value("status.m[*].role", "up"), "m: [{role: up}, {role: up}]", "m: [{role: up}, {role: x}]", r#"saw "x""#),
        (
            CEL,
            "lag: 4",
            "lag: 12",
            "replica is behind: expected `self.status.lag < 5` to be true, saw that status.lag is 12",
        ),
        (CEL, "lag: 0.5", "x: 1", "`lag` is not there yet"),
    ] {
        let judge = judge(assertion);
        let verdict = |status: &str| offline(&judge, &widget(&format!("status: {{z: 0, {status}}}")));
        assert!(!verdict(passing).blocks, "{assertion}: {:?}", verdict(passing));
        let held = verdict(failing);
        assert!(held.blocks && held.message.contains(message), "{assertion}: {held:?}");
        assert!(held.message.contains("progressionProbes[0].assertions[0]"));
    }
}

#[test]
fn probes_come_on_top_of_health() {
    let judge = judge(CEL);
    let late = Context { has_status: Some(true), now: "2026-01-02T00:00:00Z".parse().ok() };
    let labelled = |kind: &str| object(&format!("{{{kind}, metadata: {{labels: {{tier: db}}}}}}"));
    for (object, expected) in [
        (widget("status: {lag: 9}"), "Progressing ProbeFailed blocks"),
        (widget("status: {lag: 1, phase: Pending}"), "Progressing Pending blocks"),
        (widget("status: {lag: 9, phase: Failed}"), "Degraded Failed blocks"),
        (widget("spec: {}"), "Progressing ProbeFailed blocks"),
        (labelled("apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler"), "Progressing ProbeFailed blocks"),
        (labelled("apiVersion: v1, kind: ConfigMap"), "Progressing ProbeFailed blocks"),
        (object("{apiVersion: v1, kind: ConfigMap}"), "Healthy Exists"),
    ] {
        let verdict = judge.judge(&object, late);
        assert_eq!((&*brief(&verdict), verdict.expires), (expected, None), "{object:?}");
    }
}

#[test]
fn a_secrets_values_are_never_shown() {
    let secret =
        object("{apiVersion: v1, kind: Secret, metadata: {labels: {tier: db}}, data: {a: c2Vlbg==, b: b3RoZXI=}}");
    let cel = |expression: &str| format!(r#"{{type: CEL, cel: {{expression: "{expression}"}}}}"#);
    for assertion in [
        value("data.a", "d2FudGVk"),
        EQUAL.replace("status.", "data."),
        cel("data.a == 'd2FudGVk'"),
        cel("data[data.a] == ''"),
        cel("int(data.a) + data.b == 1"),
    ] {
        let verdict = offline(&judge(&assertion), &secret);
        assert_eq!(verdict.reason, "ProbeFailed");
        assert!(!["c2Vlbg", "b3RoZXI", "d2FudGVk"].iter().any(|value| verdict.message.contains(value)), "{verdict:?}");
    }
}

#[test]
fn a_fault_is_pointed_at() {
    for (assertion, pointer, message) in [
        ("", "", "asserts nothing"),
        ("{type: FieldValue}", "/0", "needs `fieldValue`"),
        (&READY.replace("}}", "}, cel: {expression: 'true'}}"), "/0/cel", "not allowed"),
        (&value("status[", "x"), "/0/fieldValue/fieldPath", "path"),
        (&value("status.a", ""), "/0/fieldValue/value", "empty"),
        (&CEL.replace("< 5", "< < 5"), "/0/cel/expression", "line 1, column 19"),
    ] {
        let problems = spec(&app(assertion)).validate();
        assert_eq!(problems.len(), 1, "{problems:?}");
        assert_eq!(problems[0].pointer, format!("/progressionProbes/0/assertions{pointer}"));
        assert!(problems[0].message.contains(message), "{problems:?}");
    }
}

#[test]
fn twenty_probes_of_twenty_long_assertions_are_accepted() {
    let assertions = vec![value(&"a".repeat(200), &"é".repeat(200)); 20].join(", ");
    let probe = format!(
        "{{selector: {{type: GroupKind, groupKind: {{group: example.com, kind: Widget}}}}, assertions: [{assertions}]}}"
    );
    let judge = judge_of(&format!("progressionProbes: [{}]", vec![probe; 20].join(", ")), &[]);
    assert!(offline(&judge, &widget("spec: {}")).message.ends_with("and 397 more"));
}

#[test]
fn a_probe_that_selects_nothing_draws_a_warning() {
    let (rules, _) = gather(&app(READY), &[]).unwrap();
    let (other, selected) = (object("{apiVersion: v1, kind: ConfigMap}"), widget("spec: {}"));
    let warning = "progressionProbes[0] selects nothing in this app (label tier=db)";
    assert_eq!(rules.unused_probes([&other].into_iter()), [warning]);
    assert!(rules.unused_probes([&other, &selected].into_iter()).is_empty());
}
