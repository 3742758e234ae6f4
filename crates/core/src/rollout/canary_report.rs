//! A canary as a plan, a report and a status show it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::is_default;
use crate::checks::{Phase, StepState};
use crate::record::{CanaryRecord, CanaryState, Record, Size};
use crate::rollout::agenda::place_of_step;
use crate::{AppId, ObjectRef};

const MOST_MEASUREMENTS: usize = 10;
const MOST_TESTS: usize = 20;

/// The steps that a run is to take, or has taken.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CanaryReport {
    pub state: CanaryState,
    pub steps: Vec<StepReport>,
    #[serde(skip_serializing_if = "is_default")]
    pub route: Option<ObjectRef>,
    /// What is written before the first step, and stays if the canary fails.
    pub written_before: Vec<ObjectRef>,
    /// For a run that has ended at a step's approval: what `lockage approve` takes.
    #[serde(skip_serializing_if = "is_default")]
    pub approval: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StepReport {
    /// Counted from 1.
    pub step: usize,
    pub phase: String,
    /// As the App asks for it.
    pub weight: u32,
    pub deployments: Vec<Size>,
    #[serde(rename = "for", skip_serializing_if = "is_default")]
    pub length: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub tests: Vec<String>,
    pub manual: bool,
    pub state: Phase,
}

impl CanaryReport {
    /// Takes in how far the canary has come.
    pub fn follow(&mut self, canary: &CanaryRecord, app: &AppId) {
        self.state = canary.state;
        self.approval = canary.awaits_approval().then(|| canary.approval(app));
        for (index, step) in self.steps.iter_mut().enumerate() {
            step.state = match canary.state {
                _ if index < canary.passed => Phase::Passed,
                CanaryState::Running | CanaryState::AwaitingApproval if index == canary.passed => Phase::Running,
                CanaryState::Failed if index == canary.passed => Phase::Failed,
                _ => Phase::Pending,
            };
            if index == canary.passed && step.state != Phase::Pending && !canary.sizes.is_empty() {
                step.deployments.clone_from(&canary.sizes);
            }
        }
    }
}

/// The active revision's canary, while it runs or after it has failed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct CanaryStatus {
    /// In one word.
    pub state: CanaryState,
    /// The step that it has reached, from 1.
    pub step: usize,
    /// How many steps there are.
    pub of: usize,
    /// The greatest share of the traffic that any of its Deployments has now, in percent.
    pub weight: u32,
    /// Each Deployment's replicas and weight in this step.
    pub deployments: Vec<Size>,
    /// The tests of the latest step that has run any, with their last measurements.
    #[serde(skip_serializing_if = "is_default")]
    pub tests: Vec<StepState>,
    /// While the step waits for approval: the value of `lockage.dev/approved` that gives it.
    #[serde(skip_serializing_if = "is_default")]
    pub approval: Option<String>,
    /// For people.
    pub message: String,
}

impl CanaryStatus {
    pub fn of(record: &Record, app: &AppId) -> Option<Self> {
        let (canary, active) = record.canary.as_ref().zip(record.active())?;
        if canary.revision != active.number || matches!(canary.state, CanaryState::Pending | CanaryState::Promoted) {
            return None;
        }
        let step = if canary.state == CanaryState::Promoting { canary.passed } else { canary.passed.saturating_add(1) };
        let is_awaited = canary.awaits_approval();
        let doing = match (canary.state, &canary.approved_by) {
            (CanaryState::Failed, _) => "has failed".to_owned(),
            (CanaryState::Promoting, _) => "has passed, and the real objects are being written".into(),
            (_, Some(who)) => format!("is approved by {who}; the next apply goes on"),
            _ if is_awaited => "waits for `lockage approve` or `lockage abort`".into(),
            _ if canary.serving_since.is_none() => "waits for its Pods".into(),
            _ => "is serving".into(),
        };
        let weight = canary.sizes.iter().map(|size| size.weight).max().filter(|_| canary.has_objects());
        Some(Self {
            state: canary.state,
            step,
            of: canary.total(),
            weight: weight.unwrap_or_default(),
            deployments: canary.sizes.clone(),
            tests: latest_tests(active.tests.as_ref().map_or(&[], |tests| &tests.steps)),
            approval: is_awaited.then(|| canary.approval(app)),
            message: format!("{} of {} {doing}", place_of_step(step.saturating_sub(1)), canary.total()),
        })
    }
}

fn latest_tests(tests: &[StepState]) -> Vec<StepState> {
    let step_of = |test: &StepState| test.at.split(',').next().filter(|at| at.starts_with("canary ")).map(String::from);
    let begun = || tests.iter().filter(|test| test.phase != Phase::Pending);
    let latest = begun().filter_map(step_of).next_back();
    let of_latest = begun().filter(|test| latest.is_some() && step_of(test) == latest);
    let mut shown: Vec<_> = of_latest.rev().take(MOST_TESTS).cloned().collect();
    shown.reverse();
    shown.iter_mut().for_each(|test| test.keep_last_measurements(MOST_MEASUREMENTS));
    shown
}
