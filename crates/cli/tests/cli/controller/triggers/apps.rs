//! An App's tests under the controller.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

#[test]
fn an_app_in_the_cluster_is_gated_by_a_test_in_the_cluster() {
    let case = Case::tenant("trigger-app");
    let web = Web::start(|_| (200, String::new()));
    case.create(&[test("up", json!({"http": {"url": web.url}})), job_test("after", None)]);
    let on_apps = trigger("after", "app.lockage.dev", "created");
    case.create(&[on_apps.with("/spec/conditionSpec/conditions", json!([{"type": "Ready", "status": "True"}]))]);
    let _controller = case.controller("--allow-loopback");
    case.trigger_is("after", "Watching");
    case.put_app("shop", inline(&[map("a")]).with("/tests", json!([{"name": "up"}])));
    case.runs_are("after", &["Passed"]);
    assert_eq!(web.bodies().len(), 1);
}

#[test]
fn each_test_of_a_revision_is_one_test_run_across_a_kill() {
    let case = Case::tenant("gate-runs");
    let (web, hook) = (Web::start(|_| (200, String::new())), Web::start(|_| (200, String::new())));
    let deliver = |version: &str, outcome| {
        let up = json!({"http": {"url": web.url}, "historyLimit": 2});
        let tests = json!([{"name": "up", "spec": up}, {"name": "smoke", "spec": job_test("smoke", outcome)["spec"]}]);
        case.put_app("shop", inline(&[map("a").with("/data/key", version)]).with("/tests", tests));
    };
    let start = || case.controller(&format!("--allow-loopback --notify {}", hook.url));
    let controller = start();
    deliver("1", Some("pending"));
    let (up, smoke) = (case.runs_are("up", &["Passed"]).remove(0), case.runs_are("smoke", &["Running"]).remove(0));
    let told = json!({"event": "install", "kind": "App", "name": "shop", "namespace": case.name, "generation": 1});
    assert_eq!(smoke["spec"]["context"], told);
    until("the start is notified", || notified(&hook, &smoke).len() == 1);
    case.until_a_pod_exists();
    drop(controller);
    case.kubectl("delete leases --all");
    let controller = start();
    case.let_pods_run();
    case.is_ready("shop");
    assert_eq!(case.runs_are("smoke", &["Passed"])[0]["metadata"]["uid"], smoke["metadata"]["uid"]);
    until("the end is notified", || notified(&hook, &smoke).len() == 2);
    for run in [&up, &smoke] {
        assert_eq!(notified(&hook, run), ["info TestRunning", "info TestPassed"]);
    }
    assert_eq!((web.bodies().len(), case.writes_to("jobs").len()), (1, 1));
    assert!(controller.metrics().contains(r#"test="smoke",phase="Passed"} 1"#));
    case.has_event("TestPassed");
    case.run("test list smoke -n gate-runs").exits(0).says("install App shop");

    // As a kill leaves it between the verdict's entry in the record and in the TestRun.
    assert!(controller.terminate());
    case.set_status(&format!("testrun/{}", text(&smoke["metadata"]["name"])), smoke["status"].clone());
    let _controller = start();
    case.runs_are("smoke", &["Passed"]);
    assert_eq!(case.writes_to("jobs").len(), 1);

    deliver("2", Some("pending"));
    case.runs_are("smoke", &["Passed", "Running"]);
    deliver("3", None);
    let runs = case.runs_are("smoke", &["Aborted", "Passed", "Passed"]);
    assert_eq!(runs[0]["status"]["message"], "a newer revision took the place of revision 2");
    case.runs_are("up", &["Passed"; 2]);
    assert_eq!(web.bodies().len(), 3);
}

#[test]
fn a_revision_that_is_tried_again_keeps_its_test_run_and_a_rollback_has_its_own() {
    let case = Case::tenant("gate-again");
    let is_up = Arc::new(AtomicBool::new(false));
    let answers = is_up.clone();
    let web =
        Web::start(move |path| (if path == "/1" && answers.load(Ordering::SeqCst) { 200 } else { 503 }, "".into()));
    let spec = |version: u32| {
        let tests = json!([{"name": "up", "spec": {"http": {"url": format!("{}/{version}", web.url)}}}]);
        inline(&[map("a")]).with("/tests", tests).with("/interval", "1s")
    };
    let controller = case.controller("--allow-loopback");
    case.put_app("shop", spec(1));
    let failed = case.runs_are("up", &["Failed"]).remove(0);
    assert_eq!(failed["status"]["message"], "the test up failed: the answer was 503");
    until("it has failed again", || web.bodies().len() >= 2);
    is_up.store(true, Ordering::SeqCst);
    assert_eq!(case.runs_are("up", &["Passed"])[0]["metadata"]["uid"], failed["metadata"]["uid"]);
    assert!(controller.metrics().contains(r#"test="up",phase="Failed"} 1"#));

    case.is_ready("shop");
    case.put_app("shop", spec(2).with("/rollbackOnFailure", true));
    let runs = case.runs_are("up", &["Failed", "Passed", "Passed"]);
    assert!(runs.iter().any(|run| run["spec"]["context"]["event"] == "rollback"));
    assert_eq!(runs[0]["spec"]["context"]["generation"], 2);
}
