//! Triggers and TestRuns: what their tests share.

mod apps;
mod causes;
mod durability;
mod runs;
mod stored;
mod testkube;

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
