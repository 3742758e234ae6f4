//! One run for each change, whatever befalls the controller.

use std::collections::BTreeSet;
use std::fs;
use std::time::Duration;

use lockage_sandbox::testing::tool;

use super::*;

#[test]
fn what_happens_unwatched_fires_once_and_only_with_the_right_to_see_it() {
    let case = Case::tenant("trigger-away");
    let gadgets = |name: &str| {
        let names = json!({"kind": "Gadget", "plural": "gadgets"});
        crd(name, false).with("/spec/names", names).with("/metadata/name", format!("gadgets.{name}.example.com"))
    };
    case.create(&[gadgets("away-one"), gadgets("away-two"), map("changed"), map("doomed")]);
    case.create(&account("viewer", &["configmaps"]));
    let as_viewer = |name, event| trigger(name, "configmap", event).with("/spec/serviceAccountName", "viewer");
    case.create(&[as_viewer("edits", "modified"), as_viewer("ends", "deleted"), trigger("vague", "GADGET", "created")]);
    let controller = case.controller("");
    ["edits", "ends"].iter().for_each(|name| drop(case.trigger_is(name, "Watching")));
    explains(&case.trigger_is("vague", "AmbiguousKind"), "Gadget.away-two.example.com");
    assert!(controller.terminate());

    ["1", "2", "3"].iter().for_each(|value| case.patch("configmap/changed", json!({"data": {"key": value}})));
    case.kubectl("delete configmap doomed");
    let _controller = case.controller("");
    assert_eq!(case.runs_are("ends", &["Failed"])[0]["spec"]["context"]["name"], "doomed");
    assert!(text(&case.runs_are("edits", &["Failed"])[0]["status"]["message"]).contains("there is no Test edits"));

    case.kubectl("delete rolebinding viewer");
    case.patch("configmap/changed", json!({"data": {"key": "4"}}));
    assert_eq!(case.trigger_is("edits", "Forbidden")["fired"], 1);
}

#[test]
fn five_hundred_changes_with_kills_give_five_hundred_runs() {
    const OBJECTS: usize = 50;
    let case = Case::tenant("trigger-kills");
    let web = Web::start(|_| (200, String::new()));
    let at = |round: usize| {
        maps(OBJECTS).into_iter().map(|map| map.with("/data/key", round.to_string())).collect::<Vec<_>>()
    };
    case.kubectl_with("apply --server-side -f -", &list(&at(0)));
    let every = trigger("every", "configmap", "modified").with("/spec/resourceSelector/nameRegex", "^map");
    let every = every.with("/spec/actionParameters/config/round", "{{ .data.key }}");
    // Old runs are cleaned up all the while, so only a watch sees every one.
    case.create(&[test("every", json!({"http": {"url": web.url}, "historyLimit": 2})), every]);
    let seen = case.write("seen", "");
    let format = r#"jsonpath={.metadata.uid} {.spec.context.name}@{.spec.context.config.round}{"\n"}"#;
    let mut watch = case.program("sh", "-c");
    watch
        .arg(r#"exec "$0" get testruns -n trigger-kills -w -o "$1" >"$2""#)
        .arg(tool("kubectl"))
        .arg(format)
        .arg(&seen);
    let _watch = Running::start(&case, &mut watch);
    let runs = || fs::read_to_string(&seen).unwrap().lines().map(str::to_owned).collect::<BTreeSet<_>>();
    let causes = || runs().iter().filter_map(|run| Some(run.split_once(' ')?.1.to_owned())).collect::<BTreeSet<_>>();

    let (mut controller, mut random) = (Some(case.controller("--allow-loopback")), 7_u64);
    case.trigger_is("every", "Watching");
    for round in 1..=10 {
        std::thread::scope(|scope| {
            scope.spawn(|| case.kubectl_with("apply --server-side --validate=false -f -", &list(&at(round))));
            for _ in 0..2 {
                random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
                std::thread::sleep(Duration::from_millis((random >> 33) % 700));
                drop(controller.take());
                // Only so as not to wait for the Lease to lapse.
                case.kubectl("delete leases --all");
                controller = Some(case.controller("--allow-loopback"));
            }
        });
        until("every change has its run", || causes().len() == round * OBJECTS);
    }
    case.trigger_when("every", |status| status["fired"] == 500 && status["pending"] == 0);
    case.run("test run every -n trigger-kills").exits(0);
    until("the run by hand is seen", || causes().len() == 501);
    assert_eq!(runs().len(), 501);
    case.runs_are("every", &["Passed", "Passed"]);
}

#[test]
fn a_trigger_whose_state_is_deleted_does_not_fire_again() {
    let case = Case::tenant("trigger-lost");
    case.create(&[passing("once"), trigger("once", "secret", "created")]);
    let controller = case.controller("");
    case.are_watching(&["once"]);
    case.create(&[secret("first", json!({}))]);
    case.runs_are("once", &["Passed"]);
    case.trigger_when("once", |status| status["fired"] == 1);
    assert!(controller.terminate());
    case.kubectl("delete testtriggerstates,testruns --all");

    // Nor if it cannot watch at first, which leaves its status with no trace of the firing.
    case.kubectl("delete serviceaccount deployer");
    let controller = case.controller("");
    assert_eq!(case.trigger_is("once", "NoServiceAccount")["fired"], 0);
    assert!(controller.terminate());
    case.kubectl("create serviceaccount deployer");

    let _controller = case.controller("");
    assert_eq!(case.trigger_when("once", |status| status["matched"] == 1)["fired"], 0);
    case.create(&[secret("second", json!({}))]);
    assert_eq!(notes(&case.trigger_when("once", |status| status["fired"] != 0)), ["Fired second"]);
}
