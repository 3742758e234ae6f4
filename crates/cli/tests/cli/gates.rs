//! Phases, probes, and rollouts that end early.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::case::{Case, items, text, until};
use crate::objects::*;

/// An app whose Widget must pass `assertions` before its ConfigMap is written.
fn gated(case: &Case<'_>, assertions: Value) -> Value {
    let widgets = of_kind(&format!("{}.example.com", case.name), "Widget");
    json!({"phases": [{"name": "first", "select": [widgets]}], "progressionProbes": [{"selector": widgets, "assertions": assertions}]})
}

fn set_status(case: &Case<'_>, status: Value) {
    case.patch(&format!("widgets.{}.example.com/w --subresource status", case.name), json!({"status": status}));
}

#[test]
fn each_kind_of_assertion_holds_a_gate_and_then_opens_it() {
    let assertions = [
        (
            "condition",
            json!({"type": "ConditionEqual", "conditionEqual": {"type": "Seeded", "status": "True"}}),
            json!({"conditions": [{"type": "Seeded", "status": "True"}]}),
            "Seeded",
        ),
        (
            "fields",
            json!({"type": "FieldsEqual", "fieldsEqual": {"fieldA": "spec.size", "fieldB": "status.size"}}),
            json!({"size": 1}),
            "status.size",
        ),
        (
            "value",
            json!({"type": "FieldValue", "fieldValue": {"fieldPath": "{.status.members[?(@.name==\"a\")].role}", "value": "primary"}}),
            json!({"members": [{"name": "a", "role": "primary"}]}),
            "primary",
        ),
        (
            "cel",
            json!({"type": "CEL", "cel": {"expression": "self.status.lag < 5", "message": "the replica is behind"}}),
            json!({"lag": 1}),
            "the replica is behind",
        ),
    ];
    for (name, assertion, passing, named) in assertions {
        let case = Case::new(&format!("probe-{name}"));
        case.app(gated(&case, json!([assertion])), &[crd(&case.name, true), widget(&case.name, "w"), map("later")]);
        let running = case.spawn("apply --yes");
        until("the Widget is written", || case.run("status").out.contains("Progressing Widget"));
        set_status(&case, json!({"size": 0, "lag": 9}));
        case.run("status").exits(1).says("ProbeFailed").says(named);
        assert!(!case.exists("cm/later"), "{name} did not hold the gate");
        set_status(&case, passing);
        running.wait().exits(0);
        assert!(case.exists("cm/later"));
    }
}

#[test]
fn a_gate_wants_the_new_generation_and_stays_passed_once_it_has() {
    let case = Case::new("generation");
    let mut spec =
        gated(&case, json!([{"type": "ConditionEqual", "conditionEqual": {"type": "Ready", "status": "True"}}]));
    spec["phases"].as_array_mut().unwrap().push(json!({"name": "second", "select": [of_kind("apps", "Deployment")]}));
    let ready = |generation: u32, status: &str| {
        set_status(
            &case,
            json!({"conditions": [{"type": "Ready", "status": status, "observedGeneration": generation}]}),
        )
    };
    let source = |size: u32| {
        case.app(
            spec.clone(),
            &[
                crd("generation", true),
                widget("generation", "w").with("/spec/size", size),
                deployment("web").fated("unready"),
                map("last"),
            ],
        )
    };
    source(1);
    // Even without the last wait, a gate holds.
    case.apply("-- --no-wait --timeout 2s").exits(1).says("Widget generation/w");
    ready(1, "True");
    source(2);
    case.apply("-- --timeout 2s").exits(1);
    assert!(!case.exists("deploy/web"), "the status of the generation before opened the gate");

    ready(2, "True");
    case.apply("-- --timeout 3s").exits(1).says("Deployment generation/web");
    ready(2, "False");
    case.let_pods_run();
    assert_eq!(
        case.apply("-- --no-wait").exits(0).reports("Succeeded", &["create ConfigMap/last"]).json()["revision"],
        2
    );
}

#[test]
fn a_crash_loop_ends_a_rollout_early_with_its_cause_and_spares_the_old_objects() {
    let case = Case::new("crashing");
    case.source(&[deployment("web"), map("old")]);
    case.apply("").exits(0);
    case.app(json!({"degradedGraceSeconds": 1}), &[deployment("web").fated("crash")]);
    let report = case.apply("").exits(1).says("is Degraded").json();
    let causes = report["waiting"][0]["causes"].to_string();
    assert!(["ReplicaSet web-", "Pod web-", "main"].iter().all(|level| causes.contains(level)), "{causes}");
    assert!(case.exists("cm/old"));
    assert_eq!(case.run("status -o json").exits(1).json()["health"], "Degraded");

    // The Pods that crash belong to the revision before, and do not count against the one that mends them.
    case.app(json!({"degradedGraceSeconds": 0}), &[deployment("web").with(IMAGE, "example.com/app:2")]);
    case.apply("").exits(0);
}

#[test]
fn a_failed_job_ends_a_rollout_at_once() {
    let case = Case::new("failing-job");
    let first = json!({"name": "migrate", "objects": [{"object": job("migrate").fated("fail")}]});
    case.app(json!({"phases": [first], "degradedGraceSeconds": 3600}), &[map("later")]);
    let report = case.apply("").exits(1).says("BackoffLimitExceeded").json();
    assert!(report["waiting"][0]["causes"].to_string().contains("Pod migrate-"), "{report:#}");
    assert!(!case.exists("cm/later"));
}

#[test]
fn what_is_not_waited_for_is_still_reported() {
    let case = Case::new("unwaited");
    let probe = json!({"selector": of_kind("", "Nothing"), "assertions": [{"type": "FieldValue", "fieldValue": {"fieldPath": "a", "value": "b"}}]});
    let objects = [
        deployment("web").fated("unready").annotated("lockage.dev/wait", "disabled"),
        job("paused").with("/spec/suspend", true),
    ];
    case.app(json!({"progressionProbes": [probe]}), &objects);
    case.apply("").exits(0).says("Nothing");
    case.run("status").exits(1).says("Progressing Deployment").says("Suspended   Job");
}

#[test]
fn a_resource_that_never_gets_a_status_stops_blocking() {
    let case = Case::new("statusless");
    case.source(&[crd("statusless", true), widget("statusless", "w")]);
    case.apply("").exits(0).says("Widget statusless/w is not waited for");
}

#[test]
fn a_rule_on_a_crd_in_the_cluster_is_used() {
    let case = Case::new("ruled");
    case.create(&[crd("ruled", true).annotated(
        lockage_core::health::CRD_ANNOTATION,
        r#"{"current": "status.mood == 'fine'", "failed": "status.mood == 'sour'"}"#,
    )]);
    case.until_its_kind_is_served();
    case.source(&[widget("ruled", "w")]);
    case.apply("-- --no-wait").exits(0);
    set_status(&case, json!({"mood": "sour"}));
    assert_eq!(case.run("status -o json").exits(1).json()["health"], "Degraded");
}

#[test]
fn status_watch_follows_a_workload_down_to_its_cause() {
    let case = Case::new("followed");
    case.source(&[deployment("web")]);
    case.apply("").exits(0);
    let mut watching = case.spawn("status --watch -o json");
    let mut statuses =
        BufReader::new(watching.stdout()).lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    assert_eq!(statuses.next().unwrap()["health"], "Healthy");
    case.kubectl(&format!("annotate pods --all {OUTCOME}=crash"));
    let degraded = statuses.find(|status| status["health"] == "Degraded").unwrap();
    assert!(
        items(&degraded["resources"][0]["causes"]).iter().any(|cause| text(cause).contains("Pod web-")),
        "{degraded:#}"
    );
}

#[test]
fn the_last_gate_sees_what_happened_to_later_members_during_an_earlier_wait() {
    let case = Case::new("meanwhile");
    let spec = json!({"phases": [{"name": "first", "select": [of_kind("apps", "Deployment")]}]});
    case.app(spec.clone(), &[map("member"), map("old")]);
    case.apply("").exits(0);
    case.app(spec, &[deployment("web").fated("unready"), map("member")]);
    let running = case.spawn("apply --yes --timeout 15s");
    case.until_a_pod_exists();
    case.kubectl("delete cm member");
    case.let_pods_run();
    running.wait().exits(1).says("Missing     ConfigMap meanwhile/member");
    assert!(case.exists("cm/old"));
}

#[test]
fn a_probe_on_a_shared_namespace_opens() {
    let case = Case::new("labelled");
    let assertion = json!({"type": "FieldValue", "fieldValue": {"fieldPath": "metadata.labels.ready", "value": "yes"}});
    case.app(
        json!({"progressionProbes": [{"selector": of_kind("", "Namespace"), "assertions": [assertion]}]}),
        &[namespace("labelled"), map("a")],
    );
    let running = case.spawn("apply --yes");
    until("it is under way", || case.exists("cm/a"));
    case.kubectl("label namespace labelled ready=yes");
    running.wait().exits(0);
}

#[test]
fn watches_that_go_unread_during_a_large_phase_do_not_starve_its_writes() {
    let case = Case::new("flood");
    let mut objects = vec![deployment("web")];
    for space in (0..5).map(|index| format!("flood{index}")) {
        objects.extend(
            maps(100)
                .into_iter()
                .map(|map| map.with("/metadata/namespace", &*space).with("/data/key", "x".repeat(40_000))),
        );
        objects.push(namespace(&space));
    }
    case.app(json!({"phases": [{"name": "first", "select": [of_kind("apps", "Deployment")]}]}), &objects);
    case.run("apply --yes --no-preflight").exits(0);
    let writes = case.requests().into_iter().filter(|request| request.name.starts_with("map") && request.is_write());
    assert_eq!(writes.count(), 500, "a write had to be sent again");
}
