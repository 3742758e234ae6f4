//! An App's status, as it is stored.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::condition::Condition;
use crate::health::{Health, is_assumed};
use crate::record::Outcome;
use crate::rollout::canary::CanaryStatus;

/// What the controller has done with the App, and how its members are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct AppStatus {
    /// The generation that this status speaks of.
    pub observed_generation: i64,
    /// Ready, Reconciling, Stalled, Healthy, Drifted, Suspended, and those of `spec.exposeConditions`.
    pub conditions: Vec<Condition>,
    /// How far the source is delivered, whatever the members' health.
    pub delivery: Delivery,
    /// The worst health among the members that count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health: Option<Health>,
    /// How many members there are of each health. It counts all, also those that `resources` has no room for.
    pub summary: Summary,
    /// The members' health, unhealthy first, up to 250 of them.
    pub resources: Vec<ResourceStatus>,
    /// The active revision's number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u64>,
    /// The commit that the active revision came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The commit that it was last delivered from, changed or not, for each `REPOSITORY@REF` that it follows.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub commits: BTreeMap<String, String>,
    /// What it was last delivered from. While that is unchanged, it is neither rendered nor planned again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub basis: Option<Basis>,
    /// The latest revisions, newest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<RevisionStatus>,
    /// The rollout in progress.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<RolloutStatus>,
    /// The active revision's canary, while it runs or after it has failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub canary: Option<CanaryStatus>,
    /// The plan that waits for `lockage approve`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<PlanStatus>,
    /// What it would take to bring back the members that differ from the active revision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drift: Option<PlanStatus>,
    /// The last value of the annotation `lockage.dev/reconcile` that was acted on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_handled_reconcile: Option<String>,
}

/// All that went into a delivery.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Basis {
    /// Of the spec, its ConfigMaps and Secrets, what is at `paths`, its downloads, and for a chart the cluster's APIs.
    pub digest: String,
    /// For each git origin, the files and folders that were read. An empty one is the whole repository.
    pub paths: Vec<Vec<String>>,
    /// The revision that they made.
    pub revision: u64,
}

/// How far the source is delivered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Delivery {
    /// In one word.
    pub state: State,
    /// For people.
    pub message: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum State {
    #[default]
    Pending,
    DependencyNotReady,
    AwaitingApproval,
    RollingOut,
    Deleting,
    Delivered,
    Held,
    Invalid,
    NoServiceAccount,
    DependencyCycle,
    SourceFailed,
    Failed,
    RolledBack,
}

impl State {
    pub fn delivered(revision: u64) -> Delivery {
        Delivery { state: Self::Delivered, message: format!("revision {revision} is delivered") }
    }
}

/// How the message of an App begins whose cluster does not answer.
pub const UNREACHABLE: &str = "its cluster is unreachable";

/// How many members there are of each health.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Summary {
    /// All members.
    pub total: usize,
    /// Those that are Healthy.
    pub healthy: usize,
    /// Those that are Progressing.
    pub progressing: usize,
    /// Those that are Degraded.
    pub degraded: usize,
    /// Those that are Suspended.
    pub suspended: usize,
    /// Those that are Missing.
    pub missing: usize,
    /// Those whose health is Unknown.
    pub unknown: usize,
}

/// One member's health.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(into = "ShownResource")]
#[schemars(with = "ShownResource")]
pub struct ResourceStatus {
    #[serde(flatten)]
    pub id: Reference,
    pub health: Health,
    pub reason: String,
    pub message: String,
}

/// One member's health.
#[derive(Serialize, JsonSchema)]
struct ShownResource {
    #[serde(flatten)]
    id: Reference,
    /// Its health.
    health: Health,
    /// True if it is Healthy only in that nothing shows trouble.
    #[serde(skip_serializing_if = "Option::is_none")]
    assumed: Option<bool>,
    /// The cause, as one word.
    reason: String,
    /// The cause, for people.
    message: String,
}

impl From<ResourceStatus> for ShownResource {
    fn from(ResourceStatus { id, health, reason, message }: ResourceStatus) -> Self {
        Self { id, health, assumed: is_assumed(health, &reason).then_some(true), reason, message }
    }
}

/// Names a member.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Reference {
    /// Its API group, which is empty for the core group.
    pub group: String,
    /// Its kind.
    pub kind: String,
    /// Its namespace, which is empty if it has none.
    pub namespace: String,
    /// Its name.
    pub name: String,
}

/// One revision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RevisionStatus {
    /// Its number.
    pub number: u64,
    /// How its rollout went, as in `lockage history`.
    pub outcome: String,
    /// When it began.
    #[schemars(with = "String")]
    pub started: Timestamp,
    /// The commit that it came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The revision whose content it brought back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollback_of: Option<u64>,
    /// Why it did not succeed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
}

impl RevisionStatus {
    /// None for one that a newer Lockage has written.
    pub fn outcome(&self) -> Option<Outcome> {
        serde_json::from_value(self.outcome.as_str().into()).ok()
    }
}

/// A rollout in progress.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct RolloutStatus {
    /// The phase that it has reached.
    pub phase: String,
    /// That phase's position, from 1.
    pub number: usize,
    /// How many phases there are.
    pub of: usize,
    /// The first of the members that it waits for.
    pub waiting_for: Vec<ResourceStatus>,
}

/// A plan, with Secret values masked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PlanStatus {
    /// It stays the same for as long as the plan does.
    pub digest: String,
    /// How many changes there are.
    pub total: usize,
    /// As many of them as there is room for, deletions first.
    pub changes: Vec<ChangeStatus>,
}

/// What a plan does to one object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ChangeStatus {
    #[serde(flatten)]
    pub id: Reference,
    /// `create`, `update`, `replace`, `adopt`, `delete`, `orphan` or `hold`.
    pub action: String,
    /// What else there is to know of it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// The fields that change or are created, each as `PATH: OLD -> NEW`. Of a long text, only the part that differs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diff: Vec<String>,
}
