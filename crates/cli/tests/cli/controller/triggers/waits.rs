//! What a firing waits for before it becomes a run.

use jiff::{SignedDuration, Timestamp};

use super::*;

#[test]
fn conditions_assertions_and_health_count_for_the_present_generation_and_time_out() {
    let case = Case::tenant("trigger-waits");
    case.serve_widgets(true);
    case.create(&[widget(&case.name, "db"), passing("any")]);
    let target = "widgets.trigger-waits.example.com/db";
    let report = |generation: i64, ready: &str, phase: &str, age: i64| {
        let changed = (Timestamp::now() - SignedDuration::from_hours(age)).strftime("%FT%TZ").to_string();
        let ready = json!([{"type": "Ready", "status": ready, "lastTransitionTime": changed}]);
        case.set_status(target, json!({"observedGeneration": generation, "phase": phase, "conditions": ready}));
    };
    report(1, "True", "Up", 0);
    let waiting = |name, wanted: Value| {
        let trigger = trigger(name, "widget.trigger-waits.example.com", "modified");
        trigger.with("/spec/testSelector/name", "any").with("/spec/conditionSpec", wanted.with("/timeout", 600))
    };
    let is_up = json!([{"type": "FieldValue", "fieldValue": {"fieldPath": "status.phase", "value": "Up"}}]);
    let ready = json!({"conditions": [{"type": "Ready", "status": "True"}]});
    case.create(&[
        waiting("asserts", json!({"assertions": is_up})),
        waiting("healthy", json!({"healthy": true})),
        waiting("fresh", json!({"conditions": [{"type": "Ready", "status": "True", "ttl": 3600}]})),
        waiting("hasty", ready).with("/spec/conditionSpec/timeout", 1),
    ]);
    let _controller = case.controller("");
    case.are_watching(&["asserts", "healthy", "fresh", "hasty"]);
    let stand = |fired: [u64; 3]| {
        for (name, fired) in ["asserts", "healthy", "fresh"].into_iter().zip(fired) {
            case.trigger_when(name, |status| status["fired"] == fired && status["pending"] == 1 - fired);
        }
    };

    case.patch(target, json!({"spec": {"size": 2}}));
    let late = case.trigger_when("hasty", |status| notes(status) == ["TimedOut db, generation 2"]);
    assert_eq!(late["recent"][0]["message"], "Ready was written for the older generation 1");
    case.has_event("TimedOut");
    stand([0, 0, 0]);
    report(2, "False", "Up", 0);
    stand([1, 0, 0]);
    report(2, "True", "Up", 2);
    stand([1, 1, 0]);
    report(2, "True", "Up", 0);
    stand([1, 1, 1]);
    case.runs_are("any", &["Passed"; 3]);
}

#[test]
fn a_kind_without_a_status_is_healthy_and_a_context_outlasts_a_restart() {
    let case = Case::tenant("trigger-told");
    case.serve_widgets(false);
    let on = |name, event| {
        let trigger = trigger(name, "widget.trigger-told.example.com", event);
        trigger.with("/spec/actionParameters/config/size", "{{ .spec.size }}")
    };
    case.create(&["healthy", "ends", "edits"].map(passing));
    case.create(&[on("healthy", "created").with("/spec/conditionSpec/healthy", true)]);
    case.create(&[on("ends", "deleted"), on("edits", "modified")].map(|it| it.with("/spec/delay", "1h")));
    let controller = case.controller("");
    case.are_watching(&["healthy", "ends", "edits"]);
    case.create(&[widget(&case.name, "db").with("/metadata/labels/tier", "db").annotated("note", "kept")]);
    case.runs_are("healthy", &["Passed"]);

    case.patch("widgets.trigger-told.example.com/db", json!({"spec": {"size": 2}}));
    case.kubectl("delete widgets.trigger-told.example.com/db");
    for name in ["ends", "edits"] {
        case.trigger_when(name, |status| status["pending"] == 1 && status["matched"] == 0);
    }
    assert!(controller.terminate());
    let _controller = case.controller("");
    for name in ["ends", "edits"] {
        case.patch(&format!("{OURS}/{name}"), json!({"spec": {"delay": null}}));
        let told = &case.runs_are(name, &["Passed"])[0]["spec"]["context"];
        let found = json!([told["labels"], told["annotations"], told["config"], told["generation"]]);
        assert_eq!(found, json!([{"tier": "db"}, {"note": "kept"}, {"size": "2"}, 2]), "{name}");
    }
}
