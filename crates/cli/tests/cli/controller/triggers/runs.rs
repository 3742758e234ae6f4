//! From a firing to its runs: which tests, in whose turn, and with whose rights.

use super::*;

#[test]
fn concurrency_policies_rights_and_addresses_hold() {
    let case = Case::tenant("trigger-rules");
    let web = Web::start(|_| (200, String::new()));
    let policies = ["allow", "forbid", "replace", "queue"];
    case.create(&account("narrow", &["secrets"]));
    case.create(&[map("watched"), test("local", json!({"http": {"url": web.url}}))]);
    case.create(&[job_test("weak", None).with("/spec/serviceAccountName", "narrow")]);
    case.create(&policies.map(|name| job_test(name, Some("pending"))));
    let on_maps = |name| trigger(name, "configmap", "modified").with("/spec/resourceSelector/name", "watched");
    case.create(&policies.map(|name| on_maps(name).with("/spec/concurrencyPolicy", name)));
    case.create(&[
        on_maps("blind").with("/spec/serviceAccountName", "narrow"),
        on_maps("abroad").with("/spec/testSelector/namespace", "default"),
        on_maps("wrong").with("/spec/event", "git-push"),
    ]);
    let _controller = case.controller("");
    policies.iter().chain(&["abroad"]).for_each(|name| drop(case.trigger_is(name, "Watching")));
    case.trigger_is("blind", "Forbidden");
    case.trigger_is("wrong", "InvalidSpec");

    for change in 1..=3 {
        case.patch("configmap/watched", json!({"data": {"key": change.to_string()}}));
        case.runs_are("allow", &vec!["Running"; change]);
    }
    case.runs_are("replace", &["Aborted", "Aborted", "Running"]);
    case.trigger_when("forbid", |status| status["fired"] == 1 && items(&status["recent"]).len() == 3);
    case.trigger_when("queue", |status| status["pending"] == 1 && items(&status["recent"]).len() == 2);
    let first = case.runs_are("queue", &["Running"]).remove(0);
    case.patch(&format!("testrun/{}", text(&first["metadata"]["name"])), json!({"spec": {"abort": true}}));
    case.runs_are("queue", &["Aborted", "Running"]);
    case.trigger_when("abroad", |status| text(&status["recent"][0]["message"]).contains("cannot create resource"));

    case.run("test run weak -n trigger-rules").exits(1).says("narrow\" cannot");
    case.run("test run local -n trigger-rules").exits(1).says("--allow-loopback");
    assert!(web.bodies().is_empty());
}
