//! Triggers and TestRuns: what their tests share.

mod apps;
mod causes;
mod durability;
mod runs;
mod stored;
mod testkube;
mod waits;

use std::sync::Once;
use std::time::Instant;

use lockage_sandbox::testing::shared_data;
use serde_json::{Value, json};

use super::{Running, Web, account, condition, explains, inline};
use crate::app_tests::{job_test, test};
use crate::case::{Case, items, text, until};
use crate::objects::*;

const OURS: &str = "testtriggers.lockage.dev";

/// A trigger that runs the Test of its own name.
fn trigger(name: &str, resource: &str, event: &str) -> Value {
    let spec = json!({"resource": resource, "event": event, "testSelector": {"name": name}});
    object("lockage.dev/v1alpha1", "TestTrigger", name).with("/spec", spec)
}

/// A Test that passes at once.
fn passing(name: &str) -> Value {
    test(name, json!({"resource": {"object": object("v1", "ServiceAccount", "any")}}))
}

/// What became of a trigger's firings, oldest first, as `OUTCOME OBJECT`, without the namespace.
fn notes(status: &Value) -> Vec<String> {
    let object = |note: &Value| text(&note["object"]).rsplit('/').next().unwrap_or_default().to_owned();
    items(&status["recent"]).iter().rev().map(|note| format!("{} {}", text(&note["outcome"]), object(note))).collect()
}

/// The notifications about a run, in order, as `SEVERITY REASON`.
fn notified(hook: &Web, run: &Value) -> Vec<String> {
    let posts = hook.bodies().into_iter().filter_map(|body| serde_json::from_str::<Value>(&body).ok());
    let own = posts.filter(|post| post["kind"] == "TestRun" && post["name"] == run["metadata"]["name"]);
    own.map(|post| format!("{} {}", text(&post["severity"]), text(&post["reason"]))).collect()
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

    /// Waits until each of these triggers watches.
    #[track_caller]
    fn are_watching(&self, names: &[&str]) {
        names.iter().for_each(|name| drop(self.trigger_is(name, "Watching")));
    }

    /// The case's own kind Widget.
    fn serve_widgets(&self, with_status: bool) {
        self.create(&[crd(&self.name, with_status)]);
        self.kubectl(&format!("wait --for condition=Established crd/widgets.{}.example.com", self.name));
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
