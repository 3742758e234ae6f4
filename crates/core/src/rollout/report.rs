//! What a run has to say. The text, the JSON and the exit status all come from here.

use serde::Serialize;

use super::canary_report::CanaryReport;
use super::containers::Container;
use crate::health::{self, Health, Verdict};
use crate::object::diff::FieldChange;
use crate::object::digest::{Digest, Hasher};
use crate::record::{Outcome, Record};
use crate::{AppId, Object, ObjectRef, Problem, words};

/// The account of a `plan`, `apply`, `rollback` or `delete`. It holds no Secret's value.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub app: String,
    pub namespace: String,
    pub revision: u64,
    pub result: Conclusion,
    pub message: String,
    /// Of the plan. It stays the same for as long as the same run would do the same things.
    pub digest: String,
    pub changes: Vec<Change>,
    pub unchanged: usize,
    /// The tests that the run is to make, or has made.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<crate::checks::StepState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub canary: Option<CanaryReport>,
    /// What the run was still waiting for when it ended.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waiting: Vec<Resource>,
    /// What a container printed before the crash that failed the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<LogTail>,
    /// Faults in the input. When there are any, nothing was written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The run that followed this failed one, to bring back the last good revision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollback: Option<Box<Report>>,
    /// Whether a rollout began. False for a plan, and for a run that was refused or declined.
    #[serde(skip)]
    pub carried_out: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct LogTail {
    #[serde(flatten)]
    pub container: Container,
    pub lines: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub enum Conclusion {
    Planned,
    Unchanged,
    Succeeded,
    Held,
    #[default]
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Replace,
    Adopt,
    Delete,
    Orphan,
    Hold,
}

/// How far a change has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Pending,
    Done,
    /// The server refused it, or surely would.
    Refused,
}

/// What a run does to one object.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    #[serde(flatten)]
    pub id: ObjectRef,
    pub phase: String,
    pub action: Action,
    /// Whether the server's dry run accepted it.
    pub verified: bool,
    pub message: String,
    pub diff: Vec<FieldChange>,
    pub state: State,
    /// The whole of an object to be created, where the run was asked for detail.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<Object>,
}

impl Change {
    pub fn new(id: &ObjectRef, phase: &str, action: Action) -> Self {
        let (id, phase) = (id.clone(), phase.to_owned());
        Self {
            id,
            phase,
            action,
            verified: true,
            message: String::new(),
            diff: Vec::new(),
            state: State::Pending,
            object: None,
        }
    }

    pub fn unverified(self, hint: impl Into<String>) -> Self {
        Self { verified: false, ..self }.noting(hint)
    }

    pub fn refused(self, why: impl Into<String>) -> Self {
        Self { state: State::Refused, ..self.unverified(why) }
    }

    pub fn noting(mut self, note: impl Into<String>) -> Self {
        let note = note.into();
        self.message = if self.message.is_empty() { note } else { format!("{}; {note}", self.message) };
        self
    }
}

impl Report {
    /// Whether a plan has anything to ask consent for. One with neither changes nor tests stands an old owner down.
    pub fn needs_consent(&self) -> bool {
        let is_take_over = self.result == Conclusion::Planned && self.changes.is_empty() && self.tests.is_empty();
        is_take_over || self.changes.iter().any(|change| change.action != Action::Hold)
    }

    /// What `lockage approve` takes, if the run has ended at a canary's approval. Nothing that follows may then go on.
    pub fn awaited_approval(&self) -> Option<&str> {
        self.canary.as_ref()?.approval.as_deref().filter(|_| self.carried_out && self.result == Conclusion::Held)
    }

    pub fn of(app: &AppId) -> Self {
        Self { app: app.name.clone(), namespace: app.namespace.clone(), ..Self::default() }
    }

    pub fn count(&self, action: Action) -> usize {
        self.changes.iter().filter(|change| change.action == action).count()
    }
}

/// The digest of a plan to bring `app` to `content`, by `changes` to the objects with these UIDs.
///
/// Whether a change was verified is left out, so that a plan made by a reviewer with fewer rights can still be applied.
pub fn plan_digest<'a>(app: &AppId, content: Digest, changes: impl Iterator<Item = (&'a Change, &'a str)>) -> Digest {
    let mut hasher = Hasher::default();
    hasher.text(&app.to_string()).digest(content);
    for (change, uid) in changes {
        hasher.value(&serde_json::json!([change.id, change.action, change.diff, uid]));
    }
    hasher.finish()
}

/// One object's health.
#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    pub id: ObjectRef,
    pub health: Health,
    pub reason: String,
    pub message: String,
    /// The rule that gave the verdict.
    pub rule: String,
    /// From the object down to the root of its trouble.
    pub causes: Vec<String>,
    pub phase: String,
}

impl Serialize for Resource {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Shown<'a> {
            #[serde(flatten)]
            id: &'a ObjectRef,
            health: &'a Health,
            #[serde(skip_serializing_if = "std::ops::Not::not")]
            assumed: bool,
            reason: &'a str,
            message: &'a str,
            rule: &'a str,
            #[serde(skip_serializing_if = "<[_]>::is_empty")]
            causes: &'a [String],
            #[serde(skip_serializing_if = "str::is_empty")]
            phase: &'a str,
        }
        let Self { id, health, reason, message, rule, causes, phase } = self;
        Shown { id, health, assumed: self.is_assumed(), reason, message, rule, causes, phase }.serialize(serializer)
    }
}

impl Resource {
    /// How the message starts of one that is yet to be pruned.
    pub const LEAVING: &str = "it has left the source, and is yet to be pruned";

    pub fn new(id: ObjectRef, phase: &str, Verdict { health, reason, message, rule, .. }: Verdict) -> Self {
        Self { id, health, reason, message, rule, causes: Vec::new(), phase: phase.to_owned() }
    }

    /// Whether its verdict rests on nothing but the absence of trouble.
    pub fn is_assumed(&self) -> bool {
        health::is_assumed(self.health, &self.reason)
    }

    /// Whether its verdict can change with the Pods and workloads that it owns.
    pub fn rests_on_owned(&self) -> bool {
        health::rests_on_owned(&self.id, self.health, &self.reason, &self.rule)
    }
}

/// An app's health, as `status` reports it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Status {
    pub app: String,
    pub namespace: String,
    pub revision: u64,
    pub health: Health,
    /// What the resources alone do not show, such as a rollout that has not finished.
    pub message: String,
    /// Unhealthy first.
    pub resources: Vec<Resource>,
}

impl Status {
    /// The one thing most worth saying: the worst resource's trouble, or else the app's own message.
    pub fn headline(&self) -> String {
        let worst = self
            .resources
            .first()
            .filter(|resource| self.health != Health::Healthy && resource.health != Health::Healthy);
        worst.map_or_else(|| self.message.clone(), |resource| format!("{}: {}", resource.id, resource.message))
    }

    /// Each resource comes with whether it counts against the app's health, as one that would hold a rollout does.
    pub fn new(app: &AppId, record: &Record, resources: Vec<(Resource, bool)>) -> Self {
        let worst = resources.iter().filter(|(_, counts)| *counts).map(|(resource, _)| resource.health).max();
        let active = record.active();
        let (revision, outcome) = active.map_or((0, Outcome::Succeeded), |active| (active.number, active.outcome));
        // Old objects may all be healthy while the revision that should have changed them has not.
        let unwritten = record.inventory.values().any(|entry| entry.intent && entry.left.is_none());
        let (floor, message) = match outcome {
            Outcome::Deleting => {
                (Health::Progressing, "the app is being deleted; run delete again to finish".to_owned())
            }
            Outcome::Succeeded | Outcome::Applied => (Health::Healthy, String::new()),
            _ => {
                let floor = if unwritten && !outcome.is_good() { Health::Progressing } else { Health::Healthy };
                let why = active.map_or("", |active| &active.message);
                (floor, format!("revision {revision} is {outcome:?}{}{why}", if why.is_empty() { "" } else { ": " }))
            }
        };
        let unknown =
            resources.iter().filter(|(resource, counts)| resource.health == Health::Unknown && !counts).count();
        let message = match message.is_empty() && unknown > 0 {
            true => format!("this leaves out {} whose health cannot be known", words::count(unknown, "resource")),
            false => message,
        };
        let mut resources: Vec<Resource> = resources.into_iter().map(|(resource, _)| resource).collect();
        resources.sort_by_key(|resource| std::cmp::Reverse(resource.health));
        let health = worst.unwrap_or(Health::Healthy).max(floor);
        Self { app: app.name.clone(), namespace: app.namespace.clone(), revision, health, message, resources }
    }
}
