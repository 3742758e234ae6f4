//! Triggers and TestRuns.

use std::collections::BTreeSet;
use std::fs;
use std::sync::Once;
use std::time::{Duration, Instant};

use lockage_sandbox::testing::{shared_data, tool};
use serde_json::{Value, json};

use super::{Web, account, condition};
use crate::app_tests::{job_test, test};
use crate::case::{Case, items, text, until};
use crate::objects::*;

const OURS: &str = "testtriggers.lockage.dev";

/// A trigger that runs the Test of its own name.
fn trigger(name: &str, resource: &str, event: &str) -> Value {
    let spec = json!({"resource": resource, "event": event, "testSelector": {"name": name}});
    object("lockage.dev/v1alpha1", "TestTrigger", name).with("/spec", spec)
}

fn list(objects: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()
}

impl Case<'_> {
    #[track_caller]
    fn when(&self, target: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let (mut object, started) = (Value::Null, Instant::now());
        until(target, || {
            assert!(started.elapsed().as_secs() < 60, "{target} stays as {object:#}");
            object = self.get(target);
            holds(&object)
        });
        object
    }

    #[track_caller]
    fn trigger_when(&self, name: &str, holds: impl Fn(&Value) -> bool) -> Value {
        self.when(&format!("{OURS}/{name}"), |trigger| holds(&trigger["status"]))["status"].take()
    }

    #[track_caller]
    fn trigger_is(&self, name: &str, reason: &str) -> Value {
        self.trigger_when(name, |status| condition(status, "Ready")["reason"] == reason)
    }

    /// The runs of a test, once their phases are these, in alphabetical order.
    #[track_caller]
    fn runs_are(&self, test: &str, phases: &[&str]) -> Vec<Value> {
        let runs = |all: &Value| {
            let mut runs: Vec<Value> =
                items(&all["items"]).iter().filter(|run| run["spec"]["test"] == test).cloned().collect();
            runs.sort_by_key(|run| run["status"]["phase"].to_string());
            runs
        };
        runs(&self.when("testruns", |all| runs(all).iter().map(|run| &run["status"]["phase"]).eq(phases)))
    }

    fn set_status(&self, target: &str, status: Value) {
        self.patch(&format!("{target} --subresource status"), json!({"status": status}));
    }

    /// False if the real CRDs are not at hand.
    fn has_real_crds(&self) -> bool {
        static APPLIED: Once = Once::new();
        let Some(crds) = shared_data("crds") else { return false };
        APPLIED.call_once(|| {
            self.kubectl(&format!("apply --server-side -f {}", crds.display()));
            self.kubectl(&format!("wait --for condition=Established -f {}", crds.display()));
        });
        true
    }
}

/// For a controller that has only the rights that `install` gives it.
pub fn fires_as_installed(case: &Case) {
    let check = test("check", json!({"resource": {"object": service("any")}, "historyLimit": 1}));
    case.create(&[check, trigger("check", "Secret", "created").with("/spec/serviceAccountName", "deployer")]);
    case.patch(&format!("{OURS}/check"), json!({"spec": {"resourceSelector": {"nameRegex": "^new"}}}));
    case.trigger_when("check", |status| status["observedGeneration"] == 2 && status["watching"] == "Secret v1");
    case.create(&[secret("new-1", json!({}))]);
    case.runs_are("check", &["Passed"]);
    case.trigger_when("check", |status| status["fired"] == 1);
    case.create(&[secret("new-2", json!({}))]);
    case.when("testruns", |all| {
        all["items"].as_array().is_some_and(|runs| runs.len() == 1 && runs[0]["spec"]["context"]["name"] == "new-2")
    });
    case.kubectl(&format!("delete {OURS},tests,testruns,testtriggerstates --all"));
}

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
    super::explains(&case.trigger_is("vague", "AmbiguousKind"), "Gadget.away-two.example.com");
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
fn a_helm_release_that_settles_fires_ours_and_testkubes_trigger_once() {
    let case = Case::tenant("trigger-flux");
    if !case.has_real_crds() {
        return;
    }
    let chart = json!({"spec": {"chart": "shop", "sourceRef": {"kind": "HelmRepository", "name": "shop"}}});
    let release = object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop")
        .with("/spec", json!({"interval": "1m", "chart": chart}));
    case.create(&[release.annotated("note", "$(TOKEN)"), job_test("smoke", None)]);
    let wanted = [("Ready", "ReconciliationSucceeded"), ("Released", "UpgradeSucceeded")];
    let wanted = wanted.map(|(kind, reason)| json!({"type": kind, "status": "True", "reason": reason}));
    let settled = |generation: i64| {
        let dated = |it: Value| {
            it.with("/observedGeneration", generation)
                .with("/message", "")
                .with("/lastTransitionTime", "2026-01-01T00:00:00Z")
        };
        json!({"observedGeneration": generation, "conditions": wanted.clone().map(dated)})
    };
    case.set_status("helmrelease/shop", settled(1));
    let spec = json!({
        "resourceSelector": {"namespace": case.name, "name": "shop"}, "event": "modified", "action": "run",
        "conditionSpec": {"timeout": 100, "conditions": wanted},
        "execution": "test", "testSelector": {"name": "smoke", "namespace": case.name},
    });
    let ours = object("lockage.dev/v1alpha1", "TestTrigger", "after")
        .with("/spec", spec.clone().with("/resource", "HelmRelease"));
    let theirs = spec
        .with("/resourceRef", json!({"group": "helm.toolkit.fluxcd.io", "version": "v2", "kind": "HelmRelease"}))
        .with("/execution", "testworkflow")
        .with("/testSelector/name", "flow")
        .with("/listener", json!({}))
        .with("/actionParameters/config/chart", "jsonpath={.spec.chart.spec.chart}");
    case.create(&[ours, object("tests.testkube.io/v1", "TestTrigger", "after").with("/spec", theirs)]);
    let states_are = |holds: fn(&Value) -> bool| {
        case.when("testtriggerstates", |all| items(&all["items"]).iter().any(|state| holds(&state["status"])))
    };
    let controller = case.controller("--testkube");
    assert_eq!(case.trigger_is("after", "Watching")["matched"], 1);
    states_are(|status| status["unhonoured"] == json!(["listener"]));

    // The conditions are those of generation 1, so the wait begins, and outlasts a restart.
    case.patch("helmrelease/shop", json!({"spec": {"interval": "2m"}}));
    case.trigger_when("after", |status| status["pending"] == 1);
    states_are(|status| status["pending"] == 1);
    assert!(controller.terminate());
    case.runs_are("smoke", &[]);
    let controller = case.controller("--testkube");
    case.set_status("helmrelease/shop", settled(2));
    let run = case.runs_are("smoke", &["Passed"]).remove(0);
    let job = case.get(&format!("job/{}", text(&run["status"]["objects"][0]["name"])));
    let variables = items(&job["spec"]["template"]["spec"]["containers"][0]["env"]);
    let values: Vec<&Value> = variables.iter().take(6).map(|variable| &variable["value"]).collect();
    assert_eq!(values, ["modified", "HelmRelease", "shop", &case.name, "{}", r#"{"note":"$$(TOKEN)"}"#]);

    let execution = case.when("testworkflowexecutions", |all| items(&all["items"]).len() == 1)["items"][0].take();
    assert_eq!(execution["spec"]["executionRequest"]["config"], json!({"chart": "shop"}));
    let result = json!({"status": "failed", "predictedStatus": "failed"});
    let result = json!({"latestExecution": {"id": "1", "name": "flow-1", "result": result, "workflow": {}}});
    case.set_status(&format!("testworkflowexecution/{}", text(&execution["metadata"]["name"])), result);
    case.runs_are("flow", &["Failed"]);
    assert_eq!(case.writes_to("testworkflowexecutions").len(), 1);

    for batch in 0..4 {
        let write =
            |at| object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop").with("/status/failures", batch * 25 + at);
        let writes: Vec<Value> = (1..=25).map(write).collect();
        case.kubectl_with("apply --server-side --subresource status --validate=false -f -", &list(&writes));
    }
    // A deletion comes after the status writes, so all of them have been seen once it has.
    case.kubectl("delete helmrelease shop");
    let status = case.trigger_when("after", |status| status["matched"] == 0);
    assert_eq!((&status["fired"], items(&status["recent"]).len()), (&json!(1), 1));
    case.has_event("TestFailed");
    assert!(controller.metrics().contains(r#"test="smoke",phase="Passed"} 1"#));
    case.run("test logs smoke -n trigger-flux").exits(0).says("no log");
    case.run("test list -n trigger-flux").exits(0).says("modified HelmRelease shop");
}

#[test]
fn images_events_deletions_and_late_kinds_fire() {
    let case = Case::tenant("trigger-kinds");
    let web = Web::start(|path| (if path == "/down" { 503 } else { 200 }, String::new()));
    let says = json!({"http": {"url": web.url, "method": "POST", "body": "{{ trigger.event }} {{ trigger.name }}"}});
    let port: u16 = web.url.rsplit(':').next().unwrap().parse().unwrap();
    let probes = |path| json!({"timeout": 1, "probes": [{"host": "127.0.0.1", "port": port, "path": path}]});
    let about = json!({"reason": "Promoted", "involvedObject": {"kind": "widget", "name": "one"}});
    case.create(&[deployment("web"), map("doomed"), map("spared")]);
    case.create(&["image", "event", "gone", "late"].map(|name| test(name, says.clone())));
    case.create(&[
        trigger("image", "Deployments", "deployment-image-update")
            .with("/spec/conditionSpec/healthy", true)
            .with("/spec/probeSpec", probes("up")),
        trigger("never", "deployment", "deployment-scale-update").with("/spec/probeSpec", probes("down")),
        trigger("event", "event", "created").with("/spec/eventSelector", about),
        trigger("gone", "configmap", "deleted")
            .with("/spec/selector/matchLabels", json!({"testkube.io/resource-name": "doomed"})),
        trigger("late", "widget.trigger-kinds.example.com", "created").with("/spec/delay", "1s"),
    ]);
    let controller = case.controller("--allow-loopback");
    ["image", "never", "event", "gone"].iter().for_each(|name| drop(case.trigger_is(name, "Watching")));
    case.trigger_is("late", "KindNotFound");

    case.kubectl("scale deployment web --replicas 2");
    case.kubectl("set image deployment web main=example.com/app:2");
    let event = |name: &str, reason: &str| {
        let about = json!({"kind": "Widget", "name": "one", "namespace": case.name});
        object("v1", "Event", name).with("/reason", reason).with("/involvedObject", about)
    };
    case.create(&[event("promoted", "Promoted"), event("other", "Other")]);
    case.kubectl("delete configmap doomed spared");
    for (name, runs) in [("one", &["Passed"][..]), ("two", &["Passed", "Passed"])] {
        case.create(&[crd(&case.name, false)]);
        case.kubectl("wait --for condition=Established crd/widgets.trigger-kinds.example.com");
        case.create(&[widget(&case.name, name)]);
        case.runs_are("late", runs);
        case.kubectl("delete crd widgets.trigger-kinds.example.com");
        case.trigger_is("late", "KindNotFound");
    }
    ["image", "event", "gone"].iter().for_each(|name| drop(case.runs_are(name, &["Passed"])));
    let mut told = web.bodies();
    told.retain(|body| !body.is_empty());
    told.sort();
    assert_eq!(
        told,
        ["created one", "created promoted", "created two", "deleted doomed", "deployment-image-update web"]
    );
    let late = case.trigger_when("never", |status| status["recent"][0]["outcome"] == "TimedOut");
    assert_eq!(late["recent"][0]["message"], "a probe failed: the answer was 503");

    let watch = r#"lockage_watches{kind="Deployment.apps",state="up"} 1"#;
    assert!(controller.metrics().contains(watch));
    case.kubectl(&format!("delete {OURS} image never"));
    until("the watch stops", || !controller.metrics().contains(watch));
}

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

#[test]
fn an_app_in_the_cluster_is_gated_by_a_test_in_the_cluster() {
    let case = Case::tenant("trigger-app");
    let web = Web::start(|_| (200, String::new()));
    case.create(&[test("up", json!({"http": {"url": web.url}})), job_test("after", None)]);
    let on_apps = trigger("after", "app.lockage.dev", "created");
    case.create(&[on_apps.with("/spec/conditionSpec/conditions", json!([{"type": "Ready", "status": "True"}]))]);
    let _controller = case.controller("--allow-loopback");
    case.trigger_is("after", "Watching");
    case.put_app("shop", super::inline(&[map("a")]).with("/tests", json!([{"name": "up"}])));
    case.runs_are("after", &["Passed"]);
    assert_eq!(web.bodies().len(), 1);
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
    let _watch = super::Running::start(&case, &mut watch);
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
