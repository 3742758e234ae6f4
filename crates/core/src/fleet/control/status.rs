//! A Fleet's status, as it is stored. Its size does not follow the number of targets.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::resolved::Resolved;
use crate::api::condition::{Condition, whole_seconds};
use crate::api::{Pins, is_default};
use crate::app::{AppStatus, Delivery, PlanStatus, Turn};
use crate::health::Health;

const MOST_REVISIONS: usize = 10;
/// The bytes that `kept` may take.
const KEPT_BYTES: usize = 256 << 10;

/// How far the latest revision has come, and how the targets are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct StoredStatus {
    /// The generation that this status speaks of.
    pub observed_generation: i64,
    /// Ready, Reconciling, Stalled, Healthy and Suspended.
    pub conditions: Vec<Condition>,
    /// How far the latest revision is delivered.
    pub delivery: Delivery,
    /// The worst health among the targets that are not suspended.
    #[serde(skip_serializing_if = "is_default")]
    pub health: Option<Health>,
    /// The latest revision's number.
    pub revision: u64,
    /// The last revision that went through every wave.
    pub completed: u64,
    /// The commit that the sources were last read at.
    #[serde(skip_serializing_if = "is_default")]
    pub commit: Option<String>,
    /// How many targets there are.
    pub targets: usize,
    /// How many of them have passed the latest revision.
    pub passed: usize,
    /// How many had an App when none had left the list. Those that join later do not water down the guard on deletions.
    #[serde(skip_serializing_if = "is_default")]
    pub established: usize,
    /// In order.
    pub waves: Vec<WaveStatus>,
    /// Up to 20 of the targets that have failed, are not healthy or are leaving. Each target's App has more.
    #[serde(skip_serializing_if = "is_default")]
    pub troubles: Vec<Trouble>,
    /// What waits for `lockage approve`.
    #[serde(skip_serializing_if = "is_default")]
    pub plan: Option<PlanStatus>,
    /// What is odd about the list of targets.
    #[serde(skip_serializing_if = "is_default")]
    pub warnings: Vec<String>,
    /// The latest revisions, oldest first.
    #[serde(skip_serializing_if = "is_default")]
    pub revisions: Vec<RevisionSummary>,
    /// The last revisions that each wave passed, for targets that join it.
    #[serde(skip_serializing_if = "is_default")]
    pub kept: Vec<Kept>,
    /// A digest of what the targets should have.
    #[serde(skip_serializing_if = "is_default")]
    pub content: String,
    /// A digest of the app and its pins.
    #[serde(skip_serializing_if = "is_default")]
    pub inputs: String,
    /// The last value of the annotation `lockage.dev/reconcile` that was acted on.
    #[serde(skip_serializing_if = "is_default")]
    pub last_handled_reconcile: Option<String>,
}

/// How far the latest revision has come in one wave.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct WaveStatus {
    /// Its name.
    pub name: String,
    /// In one word.
    pub state: WaveState,
    /// How many targets it has.
    pub targets: usize,
    /// How many of them have passed.
    pub passed: usize,
    /// How many of them have failed, or cannot be reached.
    pub failed: usize,
    /// When its bake ends, if nothing breaks it.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>")]
    pub bake_ends: Option<Timestamp>,
    /// The last revision that was approved for it.
    #[serde(skip_serializing_if = "is_default")]
    pub approved_revision: u64,
    /// The last revision that it has passed.
    #[serde(skip_serializing_if = "is_default")]
    pub passed_revision: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum WaveState {
    #[default]
    Pending,
    AwaitingApproval,
    RollingOut,
    Baking,
    Passed,
    Failed,
    RolledBack,
}

/// A target that needs a look.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Trouble {
    /// The target's name.
    pub target: String,
    /// The name of its App.
    pub app: String,
    /// What is wrong.
    pub message: String,
}

/// One revision of the Fleet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RevisionSummary {
    /// Its number.
    pub number: u64,
    /// When it began.
    #[schemars(with = "String")]
    pub started: Timestamp,
    /// The commit that it came from.
    #[serde(default, skip_serializing_if = "is_default")]
    pub commit: Option<String>,
    /// How it stands, or stood when the next one began.
    #[serde(flatten)]
    pub delivery: Delivery,
}

/// A revision that has passed some waves.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Kept {
    /// Its number.
    pub revision: u64,
    /// Those waves.
    pub waves: Vec<String>,
    /// The Fleet's `app` and the waves' tests, as JSON.
    pub template: String,
    /// What its sources stood for.
    pub pins: Pins,
}

impl StoredStatus {
    pub(super) fn begin_revision(&mut self, now: Timestamp) {
        self.revision = self.revision.saturating_add(1);
        let (number, started, commit) = (self.revision, whole_seconds(now), self.commit.clone());
        self.revisions.push(RevisionSummary { number, started, commit, delivery: Delivery::default() });
        self.revisions.drain(..self.revisions.len().saturating_sub(MOST_REVISIONS));
    }

    /// Notes that the latest revision has passed the wave at `index`. The one before stays too, for a rollback.
    pub(super) fn pass(&mut self, index: usize, resolved: &Resolved) {
        let (revision, wave) = (self.revision, &mut self.waves[index]);
        wave.passed_revision = revision;
        if self.kept.last().is_none_or(|kept| kept.revision != revision) {
            let (template, pins) = (resolved.template(), resolved.pins.clone());
            self.kept.push(Kept { revision, waves: Vec::new(), template, pins });
        }
        self.kept.last_mut().into_iter().for_each(|kept| kept.waves.push(wave.name.clone()));
        let older = self.kept.iter_mut().rev().filter(|kept| kept.waves.contains(&wave.name)).skip(2);
        older.for_each(|kept| kept.waves.retain(|name| *name != wave.name));
        self.kept.retain(|kept| self.waves.iter().any(|wave| kept.waves.contains(&wave.name)));
        while serde_json::to_vec(&self.kept).is_ok_and(|bytes| bytes.len() > KEPT_BYTES) {
            self.kept.remove(0);
        }
    }

    /// What an App's status has too.
    pub(super) fn as_of_app(&self) -> AppStatus {
        let Self { conditions, delivery, health, plan, revision, .. } = self.clone();
        AppStatus { conditions, delivery, health, plan, revision: Some(revision), ..AppStatus::default() }
    }

    /// What has changed since `before`, and is worth telling.
    pub fn turns(&self, before: &Self) -> Vec<Turn> {
        let told = |reason: &str, message| Turn { warning: false, reason: reason.into(), message };
        let commit = self.commit.as_ref().map(|commit| format!(", from {commit}")).unwrap_or_default();
        let begun = (self.revision > before.revision)
            .then(|| told("NewRevision", format!("revision {} has begun{commit}", self.revision)));
        let had_passed = |wave: &WaveStatus| {
            before.waves.iter().any(|it| it.name == wave.name && it.passed_revision >= wave.passed_revision)
        };
        let passed = self.waves.iter().filter(|wave| wave.passed_revision > 0 && !had_passed(wave)).map(|wave| {
            told("WavePassed", format!("revision {} has passed the wave {}", wave.passed_revision, wave.name))
        });
        begun.into_iter().chain(passed).chain(self.as_of_app().turns(&before.as_of_app())).collect()
    }
}
