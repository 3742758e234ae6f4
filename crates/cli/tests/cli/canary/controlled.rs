//! Canaries and metric tests under the controller.

use super::metrics::Monitor;
use super::*;
use crate::app_tests::test;
use crate::controller::{explains, inline};

#[test]
fn the_status_follows_the_steps_and_a_failed_canary_is_not_tried_again_unasked() {
    let case = Case::tenant("canary-app");
    let (monitor, controller) = (Monitor::start(&case), case.controller("--allow-loopback"));
    let put = |image| {
        let steps = json!([{"weight": 20, "tests": [{"name": "error-rate"}], "approval": "Manual"}]);
        let spec = inline(&[&shop(image, "first-value")[..3], &[monitor.error_rate()]].concat());
        case.put_app("canary-app", spec.with("/canary/steps", steps).with("/interval", "1s"));
    };
    let canaries_made = || case.writes_to("deployments").iter().filter(|name| *name == "web-canary").count();
    case.create(&shop(1, "first-value")[3..]);
    put(1);
    case.is_ready("canary-app");

    monitor.fail(25);
    put(2);
    let status =
        case.status_when("canary-app", "it rests", |it| text(&it["delivery"]["message"]).contains("tried again"));
    assert_eq!((&status["canary"]["state"], &status["canary"]["weight"]), (&json!("Failed"), &json!(0)));
    // One write made it, and one deleted it.
    assert_eq!(canaries_made(), 2);
    case.is_untouched();

    monitor.fail(0);
    case.on_app("canary-app", "reconcile --no-wait").exits(0);
    let status = case.reaches("canary-app", "AwaitingApproval");
    assert_eq!((&status["canary"]["step"], &status["canary"]["weight"]), (&json!(1), &json!(20)));
    assert_eq!(each(&status["canary"]["tests"][0]["measurements"], "/value"), json!([0, 0, 0]));
    until("the TestRun has them too", || {
        let runs = each(&case.get("testruns")["items"], "/status/steps/0/measurements/2/passed");
        runs == json!([true])
    });
    case.on_app("canary-app", "abort").exits(0);
    explains(&case.reaches("canary-app", "Failed"), "was aborted by");
    case.is_untouched();
    case.kubectl("delete service/web deployment/web");
    until("the revision that serves is still repaired", || case.exists("service/web") && case.exists("deployment/web"));
    assert_eq!(case.image_of("web"), "example.com/app:1");
    let status = case.status_when("canary-app", "all is back", |it| it["summary"]["healthy"] == it["summary"]["total"]);
    assert_eq!((&status["revision"], &status["history"][0]["outcome"]), (&json!(2), &json!("Failed")));

    put(3);
    case.reaches("canary-app", "AwaitingApproval");
    let uid = case.uid("deployment/web-canary");
    assert!(controller.terminate());
    let _controller = case.controller("--allow-loopback");
    case.until_the_canary("waits for `lockage approve`");
    assert_eq!(case.uid("deployment/web-canary"), uid);
    until("it can be approved", || case.on_app("canary-app", "approve --yes").code == 0);
    assert_eq!(case.is_ready("canary-app")["canary"], Value::Null);
    assert_eq!((&*case.image_of("web"), case.canary_objects().len()), ("example.com/app:3", 0));
}

#[test]
fn a_trigger_measures_with_its_objects_text_escaped_and_within_the_address_rules() {
    let case = Case::tenant("metric-trigger");
    let monitor = Monitor::start(&case);
    let query = r#"count(requests_total{pod="{{ trigger.annotations.pod }}"}) * 0"#;
    let selector = json!({"labelSelector": {"matchLabels": {"measured": "yes"}}});
    let spec = json!({"resource": "configmap", "resourceSelector": selector, "event": "created", "testSelector": {"name": "seen"}});
    let trigger = object("lockage.dev/v1alpha1", "TestTrigger", "seen").with("/spec", spec);
    case.create(&[test("seen", json!({"metric": monitor.metric(query)})), trigger]);
    let verdict_on = |name: &str, pod: &str| {
        case.create(&[map(name).with("/metadata/labels/measured", "yes").annotated("pod", pod)]);
        let mut found = Value::Null;
        until("its run ends", || {
            let runs = case.get("testruns");
            found = items(&runs["items"])
                .iter()
                .find(|it| it["spec"]["context"]["name"] == name)
                .cloned()
                .unwrap_or_default();
            found["status"]["finished"].is_string()
        });
        found["status"]["steps"][0]["measurements"][0].take()
    };
    let controller = case.controller("--allow-loopback");
    case.kubectl("wait --for=condition=Ready --timeout=90s testtrigger/seen");
    assert_eq!(verdict_on("plain", "web-canary-a")["passed"], true);
    assert_eq!(verdict_on("quoted", "x\"} or up{job!=\"")["message"], "the query found no data");
    assert!(controller.terminate());

    let _controller = case.controller("");
    let refused = verdict_on("local", "web-canary-a");
    assert!(text(&refused["message"]).contains("loopback"), "{refused}");
}
