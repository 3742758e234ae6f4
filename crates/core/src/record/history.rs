//! The record, and the revisions in it.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{CanaryRecord, Inventory};
use crate::api::is_default;
use crate::checks::{Phase, RunState};
use crate::health::Rules;
use crate::object::digest::Digest;

/// How many revisions are kept, besides the last good one.
pub const HISTORY: usize = 10;

/// An app's whole record. It holds nothing that is secret.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    /// Oldest first. The last is the active one.
    pub revisions: Vec<Revision>,
    /// The active revision's health rules and probes, so that `status` judges as `apply` did.
    pub rules: Rules,
    pub inventory: Inventory,
    /// That of the active revision, if it has one.
    pub canary: Option<CanaryRecord>,
    /// Who signed the sources of each revision that was verified, by its number.
    pub signers: BTreeMap<u64, Vec<String>>,
}

/// One content of the app, and how its rollout went.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    pub number: u64,
    /// Of the whole content.
    pub digest: Digest,
    /// Of the members alone, to tell whether the inventory still describes them.
    pub members_digest: Digest,
    pub objects: usize,
    pub occasion: Occasion,
    /// The revision whose content this one brought back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollback_of: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    pub started: Timestamp,
    /// When the progress deadline began to run: the start, or the latest retry after a failure.
    pub attempted: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finished: Option<Timestamp>,
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// How many phases have passed their gate.
    #[serde(default)]
    pub gates_passed: usize,
    /// How its tests stand, if it has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<RunState>,
    /// Whether deleting the app has hooks to run, and so needs the manifests.
    #[serde(default, skip_serializing_if = "is_default")]
    pub delete_hooks: bool,
    /// The manifests: a full copy, then the changes to it, in order.
    pub manifests: Vec<Blob>,
}

/// Compressed bytes, stored in chunks beside the record's head.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Blob {
    pub id: String,
    pub chunks: usize,
}

/// Why a rollout runs, which decides the hooks that it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Occasion {
    Install,
    Upgrade,
    Rollback,
    Delete,
}

impl fmt::Display for Occasion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// How a revision's rollout ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    /// It is under way, or its process died.
    Progressing,
    /// Written, healthy and pruned.
    Succeeded,
    /// Written and pruned, without the wait for health.
    Applied,
    /// Rolled out, with deletions that a guard holds.
    Held,
    /// The run stopped waiting. The progress deadline goes on.
    TimedOut,
    /// The run was told to stop. The progress deadline goes on.
    Interrupted,
    Failed,
    /// A newer revision took over before this one ended.
    Superseded,
    /// The app is being deleted, or its deletion was held.
    Deleting,
}

impl Outcome {
    /// Whether the content was fully rolled out, so that it is one to return to.
    pub fn is_good(self) -> bool {
        matches!(self, Self::Succeeded | Self::Applied | Self::Held)
    }
}

impl Record {
    pub fn active(&self) -> Option<&Revision> {
        self.revisions.last()
    }

    /// The newest good revision before the active one.
    pub fn previous_good(&self) -> Option<&Revision> {
        self.revisions.iter().rev().skip(1).find(|revision| revision.outcome.is_good())
    }

    /// The newest revision before the active one that was seen to be healthy, and not merely written.
    pub fn previous_healthy(&self) -> Option<&Revision> {
        self.revisions
            .iter()
            .rev()
            .skip(1)
            .find(|revision| matches!(revision.outcome, Outcome::Succeeded | Outcome::Held))
    }

    /// Makes `revision` the active one, and forgets what history no longer keeps.
    pub fn begin(&mut self, revision: Revision) {
        if let Some(stuck) = self.revisions.last_mut().filter(|active| active.outcome == Outcome::Progressing) {
            stuck.outcome = Outcome::Superseded;
            stuck.finished = Some(revision.started);
        }
        // Ten revisions' measurements would not fit.
        let tests = self.revisions.iter_mut().flat_map(|earlier| &mut earlier.tests).flat_map(|tests| &mut tests.steps);
        tests.for_each(|test| test.keep_last_measurements(if test.phase == Phase::Passed { 1 } else { 5 }));
        self.revisions.push(revision);
        let last_good = self.previous_healthy().or(self.previous_good()).map(|revision| revision.number);
        let mut excess = self.revisions.len().saturating_sub(HISTORY);
        self.revisions.retain(|revision| {
            let old = excess > 0;
            excess = excess.saturating_sub(1);
            !old || Some(revision.number) == last_good
        });
        self.signers.retain(|number, _| self.revisions.iter().any(|revision| revision.number == *number));
    }

    /// The revision that still serves because the active one's canary has failed.
    pub fn beside_failed_canary(&self) -> Option<&Revision> {
        let (active, canary) = self.active().zip(self.canary.as_ref())?;
        let has_failed =
            canary.revision == active.number && canary.state == super::CanaryState::Failed && !canary.has_objects();
        self.previous_good().filter(|_| has_failed && active.outcome == Outcome::Failed)
    }

    pub fn signers_of(&self, revision: u64) -> &[String] {
        self.signers.get(&revision).map_or(&[], Vec::as_slice)
    }
}

/// The value of the annotation that says which revision last changed an object.
pub fn revision_mark(number: u64, commit: Option<&str>) -> String {
    commit.map_or_else(|| number.to_string(), |commit| format!("{number}@{commit}"))
}

/// The revision's number in a [`revision_mark`].
pub fn marked_revision(mark: &str) -> Option<u64> {
    mark.split('@').next()?.parse().ok()
}

impl RunState {
    /// How a test stands by its app's record. One that no rollout is seeing through is Aborted.
    pub fn recorded(record: &Record, revision: u64, index: usize, now: Timestamp) -> Self {
        let found = record.revisions.iter().find(|it| it.number == revision);
        let mut state = found.and_then(|it| it.tests.as_ref()?.only(index)).unwrap_or_default();
        let why = match found.map(|it| (it.outcome, &it.message)) {
            _ if state.phase.is_over() => return state,
            Some((Outcome::Failed | Outcome::TimedOut, message)) => format!("revision {revision} failed: {message}"),
            Some((Outcome::Deleting, _)) => "the app is being deleted".to_owned(),
            Some(_) if record.active().is_some_and(|active| active.number == revision) => return state,
            Some(_) => format!("a newer revision took the place of revision {revision}"),
            None => format!("the app's record has no revision {revision}"),
        };
        state.end(Phase::Aborted, &why, now);
        state
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn history(outcomes: &[Outcome]) -> Record {
        let mut record = Record::default();
        for (number, outcome) in (1..).zip(outcomes) {
            let zero = Digest::default();
            let revision = serde_json::json!({
                "number": number, "digest": zero, "membersDigest": zero, "objects": 0, "occasion": "upgrade",
                "started": Timestamp::UNIX_EPOCH, "attempted": Timestamp::UNIX_EPOCH, "outcome": outcome, "manifests": [],
            });
            record.begin(serde_json::from_value(revision).unwrap());
        }
        record
    }

    #[test]
    fn history_keeps_ten_and_the_last_good_one() {
        let mut outcomes = vec![Outcome::Succeeded; 2];
        outcomes.extend([Outcome::Failed; 12]);
        let numbers: Vec<u64> = history(&outcomes).revisions.iter().map(|revision| revision.number).collect();
        assert_eq!(numbers, [2, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14]);
        assert_eq!(history(&[Outcome::Succeeded; 14]).revisions.len(), HISTORY);
    }

    #[test]
    fn a_new_revision_supersedes_an_unfinished_one() {
        assert_eq!(history(&[Outcome::Progressing; 2]).revisions[0].outcome, Outcome::Superseded);
    }
}
