//! kapp's `waitRules`.

use lockage_core::health::{Context, Rules};
use serde_json::json;

use crate::support::{brief, gather, judge_of, manifests, offline, spec, widget};

const CONFIG: &str = "
apiVersion: kapp.k14s.io/v1alpha1
kind: Config
waitRules:
- supportsObservedGeneration: true
  resourceMatchers: [{apiGroupKindMatcher: {apiGroup: example.com, kind: Widget}}]
  conditionMatchers:
  - {type: Lost, status: 'True', failure: true}
  - {type: Flaky, status: 'True', failure: true, timeout: 30s}
  - {type: Up, status: True, success: true}
  - {type: Fresh, status: 'True', success: true, supportsObservedGeneration: true}
";

fn config_map(content: &str) -> String {
    let metadata = json!({"labels": {"kapp.k14s.io/config": ""}});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"config.yml": content}}).to_string()
}

#[test]
fn failures_come_before_successes() {
    let context = Context { has_status: Some(true), now: "2026-01-01T00:01:00Z".parse().ok() };
    for judge in [judge_of("{}", &[CONFIG]), judge_of("{}", &[&config_map(CONFIG)])] {
        for (generation, conditions, expected) in [
            (2, "{type: Up, status: 'True'}", "Healthy Up"),
            (1, "{type: Up, status: 'True'}", "Progressing NotObserved blocks"),
            (2, "{type: Ready, status: 'True'}", "Progressing NotReady blocks"),
            (2, "{type: Up, status: 'True'}, {type: Lost, status: 'True'}", "Degraded Lost blocks"),
            (2, "{type: Fresh, status: 'True'}", "Progressing NotReady blocks"),
            (2, "{type: Fresh, status: 'True', observedGeneration: 2}", "Healthy Fresh"),
            (
                2,
                "{type: Flaky, status: 'True', lastTransitionTime: '2026-01-01T00:00:31Z'}",
                "Progressing Flaky blocks",
            ),
            (2, "{type: Flaky, status: 'True', lastTransitionTime: '2026-01-01T00:00:30Z'}", "Degraded Flaky blocks"),
        ] {
            let widget = widget(&format!("status: {{observedGeneration: {generation}, conditions: [{conditions}]}}"));
            let verdict = judge.judge(&widget, context);
            assert_eq!((&*brief(&verdict), &*verdict.rule), (expected, "kapp waitRules[0]"), "{conditions}");
        }
    }
}

#[test]
fn a_config_is_taken_out_and_a_config_map_stays() {
    let mut manifests = manifests(&[CONFIG, &config_map(CONFIG)]);
    let (_, warnings) = Rules::gather(&spec("{}"), &mut manifests).unwrap();
    assert_eq!(manifests.iter().map(|manifest| manifest.object.kind()).collect::<Vec<_>>(), ["ConfigMap"]);
    assert_eq!(warnings, [""; 0]);
}

#[test]
fn every_matcher_selects() {
    for (matcher, selects) in [
        ("allMatcher: {}", true),
        ("customResourceMatcher: {}", true),
        ("notMatcher: {matcher: {allMatcher: {}}}", false),
        ("anyMatcher: {matchers: [{hasNamespaceMatcher: {}}, {allMatcher: {}}]}", true),
        ("andMatcher: {matchers: [{hasNamespaceMatcher: {}}, {allMatcher: {}}]}", false),
        ("apiVersionKindMatcher: {apiVersion: example.com/v1, kind: Widget}", true),
        ("apiVersionKindMatcher: {apiVersion: example.com/v2, kind: Widget}", false),
        ("kindNamespaceNameMatcher: {kind: Widget, name: w}", true),
        ("hasAnnotationMatcher: {keys: [a]}", false),
        ("emptyFieldMatcher: {path: [spec, list, {index: 1}]}", true),
        ("emptyFieldMatcher: {path: [spec, list, {allIndexes: true}]}", false),
    ] {
        let config = CONFIG.replace("apiGroupKindMatcher: {apiGroup: example.com, kind: Widget}", matcher);
        let verdict = offline(&judge_of("{}", &[&config]), &widget("spec: {list: [a]}"));
        assert_eq!(verdict.rule.starts_with("kapp"), selects, "{matcher}");
    }
}

#[test]
fn what_is_not_honoured_is_named() {
    let config = "
apiVersion: kapp.k14s.io/v1alpha1
kind: Config
rebaseRules: []
waitRules:
- resourceMatchers: [{newMatcher: {}}]
- resourceMatchers: [{allMatcher: {}}]
  ytt: {funcContractV1: {}}
  conditionMatchers: [{type: Started, status: 'True', unblockChanges: true}]";
    let (_, warnings) = gather("{}", &[config]).unwrap();
    for part in ["rebaseRules", "newMatcher", "waitRules[1].ytt", "waitRules[1].conditionMatchers[0].unblockChanges"] {
        assert!(warnings[0].contains(part), "{warnings:?}");
    }
    assert_eq!(offline(&judge_of("{}", &[config]), &widget("status: {phase: Ready}")).rule, "general reading");
    assert!(gather("{}", &[&CONFIG.replace("type: Lost, ", "")]).is_err());
    assert!(gather("{}", &[&config_map("[")]).is_err());
}
