//! How far a revision's canary has come, and what it must take away or give back.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::api::condition::clip;
use crate::api::is_default;
use crate::checks::Made;
use crate::object::digest::Hasher;
use crate::object::id::kinds;
use crate::{AppId, ObjectRef};

/// One attempt at a revision's canary. Steps are counted through all rounds, from 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CanaryRecord {
    pub revision: u64,
    pub rounds: Vec<Round>,
    /// How many each round has.
    pub steps: usize,
    pub passed: usize,
    pub state: CanaryState,
    pub started: Timestamp,
    /// When a step last began, broke or ended. The progress deadline runs from here.
    pub moved: Timestamp,
    /// Those of the latest step that has begun.
    pub sizes: Vec<Size>,
    /// Since when the step in hand has had its weight, with every Pod ready.
    #[serde(skip_serializing_if = "is_default")]
    pub serving_since: Option<Timestamp>,
    /// How often that has been broken.
    #[serde(skip_serializing_if = "is_default")]
    pub breaks: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub approved_by: Option<String>,
    /// Why it failed.
    #[serde(skip_serializing_if = "is_default")]
    pub message: String,
    /// The App's request to reconcile, as the controller last saw it.
    #[serde(skip_serializing_if = "is_default")]
    pub asked: Option<String>,
    /// Each is listed before it is created, or borrowed from.
    #[serde(skip_serializing_if = "is_default")]
    pub made: Vec<Made>,
    #[serde(skip_serializing_if = "is_default")]
    pub lent: Vec<ObjectRef>,
}

/// The Deployments of one phase, which take the steps together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub phase: String,
    pub pairs: Vec<Pair>,
}

/// A Deployment and its canary.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Pair {
    /// The namespace of both.
    pub namespace: String,
    /// The Deployment's name.
    pub name: String,
    /// The canary's name.
    pub canary: String,
}

/// What a step's weight comes to for one Deployment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Size {
    #[serde(flatten)]
    pub pair: Pair,
    /// The canary's replicas.
    pub replicas: u32,
    /// The Deployment's replicas when the step began.
    pub stable_replicas: u32,
    /// The share of the traffic that the canary really gets, in percent.
    pub weight: u32,
    /// Whether a route carries that weight. If not, it follows from the replicas.
    pub routed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum CanaryState {
    #[default]
    Pending,
    Running,
    AwaitingApproval,
    Promoting,
    Promoted,
    Failed,
}

impl Pair {
    pub fn stable_id(&self) -> ObjectRef {
        ObjectRef::new(kinds::DEPLOYMENT.0, kinds::DEPLOYMENT.1, &self.namespace, &self.name)
    }

    pub fn canary_id(&self) -> ObjectRef {
        ObjectRef { name: self.canary.clone(), ..self.stable_id() }
    }
}

impl CanaryRecord {
    pub fn total(&self) -> usize {
        self.steps.saturating_mul(self.rounds.len())
    }

    /// Whether it is on trial: a step has begun, and its round's last has not passed.
    pub fn is_in_steps(&self) -> bool {
        matches!(self.state, CanaryState::Running | CanaryState::AwaitingApproval)
    }

    pub fn awaits_approval(&self) -> bool {
        self.state == CanaryState::AwaitingApproval && self.approved_by.is_none()
    }

    pub fn has_objects(&self) -> bool {
        !self.made.is_empty() || !self.lent.is_empty()
    }

    /// Names this attempt, so that an abort cannot hit a later one.
    pub fn token(&self, app: &AppId) -> String {
        Hasher::default().value(&json!([app, self.revision, self.started])).finish().to_string()
    }

    /// Names the step in hand, so that an approval cannot pass a later one.
    pub fn approval(&self, app: &AppId) -> String {
        Hasher::default().value(&json!([self.token(app), self.passed])).finish().to_string()
    }

    pub fn begin_step(&mut self, sizes: Vec<Size>, now: Timestamp) {
        (self.state, self.sizes, self.moved) = (CanaryState::Running, sizes, now);
    }

    pub fn break_off(&mut self, now: Timestamp) {
        if self.serving_since.take().is_some() {
            (self.state, self.breaks, self.moved) = (CanaryState::Running, self.breaks.saturating_add(1), now);
        }
    }

    /// The next step of a round has begun once it has its sizes.
    pub fn pass_step(&mut self, now: Timestamp) {
        self.passed += 1;
        (self.serving_since, self.breaks, self.approved_by, self.moved) = (None, 0, None, now);
        match self.passed.is_multiple_of(self.steps) {
            true => self.state = CanaryState::Promoting,
            false => (self.state, self.sizes) = (CanaryState::Running, Vec::new()),
        }
    }

    pub fn fail(&mut self, why: &str) {
        (self.state, self.message) = (CanaryState::Failed, clip(why, 1000));
    }

    /// Its objects are gone, and what it borrowed is given back.
    pub fn taken_down(&mut self) {
        (self.made, self.lent, self.serving_since) = Default::default();
        match self.state {
            CanaryState::Promoting if self.passed >= self.total() => self.state = CanaryState::Promoted,
            CanaryState::Promoting | CanaryState::Running | CanaryState::AwaitingApproval => {
                (self.state, self.sizes) = (CanaryState::Pending, Vec::new());
            }
            _ => {}
        }
    }
}
