//! The TestRun, and the progress of any run, which an App's record keeps too.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Measurement;
use crate::ObjectRef;
use crate::api::condition::{Condition, clip};
use crate::api::{Context, Step, is_default};
use crate::object::digest::Hasher;

const BETWEEN_ATTEMPTS: SignedDuration = SignedDuration::from_secs(1);

/// What to run, and why.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunSpec {
    /// The name of a Test, or of a Testkube TestWorkflow, in the run's namespace.
    pub test: String,
    /// What `test` names: a Test unless this is `testworkflow`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub execution: Execution,
    /// What set the run off.
    #[serde(default)]
    pub context: Context,
    /// The trigger that made the run, as `NAMESPACE/NAME`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub trigger: String,
    /// The ServiceAccount to run as, if the Test names none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub service_account_name: Option<String>,
    /// Stops the run, and deletes what it has running.
    #[serde(default, skip_serializing_if = "is_default")]
    pub abort: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Execution {
    #[default]
    Test,
    TestSuite,
    TestWorkflow,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Phase {
    #[default]
    Pending,
    Running,
    Passed,
    Failed,
    Aborted,
}

impl Phase {
    pub fn is_over(self) -> bool {
        !matches!(self, Self::Pending | Self::Running)
    }
}

/// How a TestRun stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RunStatus {
    #[serde(flatten)]
    pub state: RunState,
    /// `Ready`, which is True once the run has passed, and `Stalled` once it has ended otherwise.
    pub conditions: Vec<Condition>,
}

/// How a run stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct RunState {
    /// The verdict, or that there is none yet.
    pub phase: Phase,
    /// Why it failed, or what it waits for.
    #[serde(skip_serializing_if = "is_default")]
    pub message: String,
    /// When it began.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>")]
    pub started: Option<Timestamp>,
    /// When it ended.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>")]
    pub finished: Option<Timestamp>,
    /// The test, or each test of the suite.
    #[serde(skip_serializing_if = "is_default")]
    pub steps: Vec<StepState>,
    /// What it has created.
    #[serde(skip_serializing_if = "is_default")]
    pub objects: Vec<Made>,
}

/// How one test of a run stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct StepState {
    /// The Test's name.
    pub name: String,
    /// In a rollout: the phase or the canary's step that waits for it.
    #[serde(skip_serializing_if = "is_default")]
    pub at: String,
    /// One that follows a failure stays Pending.
    pub phase: Phase,
    /// Counted from 1.
    #[serde(skip_serializing_if = "is_default")]
    pub attempt: u32,
    /// When the latest attempt began.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>")]
    pub started: Option<Timestamp>,
    /// When the verdict came.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>")]
    pub finished: Option<Timestamp>,
    /// Why the latest finished attempt failed.
    #[serde(skip_serializing_if = "is_default")]
    pub message: String,
    /// The tail of its Pod's log, where there is one.
    #[serde(skip_serializing_if = "is_default")]
    pub log: String,
    /// A metric test's, oldest first.
    #[serde(skip_serializing_if = "is_default")]
    pub measurements: Vec<Measurement>,
}

impl StepState {
    pub fn keep_last_measurements(&mut self, most: usize) {
        self.measurements.drain(..self.measurements.len().saturating_sub(most));
    }
}

/// An object that a run has created.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Made {
    #[serde(flatten)]
    pub id: ObjectRef,
    pub version: String,
    pub uid: String,
}

/// A name that starts like `stem`, and is the same for the same `cause`. It leaves room in a label for a suffix.
pub fn derived_name(stem: &str, cause: &Value) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    let short: String = stem.chars().map(plain).take(30).collect();
    let short = Some(short.trim_matches('-')).filter(|short| !short.is_empty()).unwrap_or("test");
    format!("{short}-{:.16}", Hasher::default().value(&json!([stem, cause])).finish().to_string())
}

impl RunState {
    pub fn of(steps: &[Step]) -> Self {
        let pending = |step: &Step| StepState { name: step.name.clone(), ..StepState::default() };
        Self { steps: steps.iter().map(pending).collect(), ..Self::default() }
    }

    /// Whether it is the state of a run of these steps.
    pub fn is_of(&self, steps: &[Step]) -> bool {
        self.steps.iter().map(|it| &it.name).eq(steps.iter().map(|it| &it.name))
    }

    /// The step that runs now or next.
    pub fn current(&self) -> Option<usize> {
        self.steps.iter().position(|step| step.phase != Phase::Passed)
    }

    pub fn begin(&mut self, index: usize, now: Timestamp) {
        let step = &mut self.steps[index];
        (step.phase, step.attempt, step.started) = (Phase::Running, 1, Some(now));
        (self.phase, self.message) = (Phase::Running, String::new());
        self.started.get_or_insert(now);
    }

    /// Ends an attempt. What follows is another attempt, the next step, or the run's end.
    pub fn conclude(&mut self, index: usize, verdict: Result<(), String>, retries: u32, now: Timestamp) {
        let step = &mut self.steps[index];
        match verdict.map_err(|why| clip(&why, 1000)) {
            Ok(()) => {
                (step.phase, step.finished, step.message) = (Phase::Passed, Some(now), String::new());
                if self.current().is_none() {
                    self.end(Phase::Passed, "", now);
                }
            }
            Err(why) if step.attempt <= retries => {
                let next = now.checked_add(BETWEEN_ATTEMPTS).unwrap_or(now);
                (step.attempt, step.started, step.message) = (step.attempt.saturating_add(1), Some(next), why);
            }
            Err(why) => {
                let tries = if step.attempt > 1 { format!(" {} times", step.attempt) } else { String::new() };
                let message = format!("the test {} failed{tries}: {why}", step.name);
                (step.phase, step.finished, step.message) = (Phase::Failed, Some(now), why);
                self.end(Phase::Failed, &message, now);
            }
        }
    }

    pub fn end(&mut self, phase: Phase, message: &str, now: Timestamp) {
        (self.phase, self.message, self.finished) = (phase, clip(message, 2000), Some(now));
        for step in self.steps.iter_mut().filter(|step| step.phase == Phase::Running) {
            (step.phase, step.finished, step.message) = (phase, Some(now), self.message.clone());
        }
    }
}
