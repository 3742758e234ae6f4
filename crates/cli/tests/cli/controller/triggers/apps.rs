//! An App's tests under the controller.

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
