//! The plan itself, and what can be asked of it.

use std::collections::BTreeSet;

use lockage_core::app::{AFTER_ABORT, Situation};
use lockage_core::checks::StepState;
use lockage_core::object::digest::{Digest, Key};
use lockage_core::plan::observed::Observed;
use lockage_core::record::CanaryState;
use lockage_core::rollout::many::Preceding;
use lockage_core::rollout::report::{Change, Conclusion, Report, State, plan_digest};
use lockage_core::rollout::{Agenda, Stage, Start};
use lockage_core::words::count;

use super::canary::CanaryPlan;
use super::notes::Notes;
use super::old_owners::OldOwners;
use super::removals::{Removal, Removals};
use super::survey::{Survey, Use};
use super::write::Write;
use super::{changes, reviewer};

/// What a run would do. It is made once and never changed: a rollout borrows it, and keeps its own state.
pub struct Plan {
    pub(crate) survey: Survey,
    /// By member.
    pub(crate) writes: Vec<Option<Box<Write>>>,
    pub(crate) removals: Removals,
    /// The home and target namespaces, where they are neither in the cluster nor in the source.
    pub(crate) missing_namespaces: Vec<String>,
    /// The tests that the run has to pass.
    pub(crate) tests: Vec<StepState>,
    /// All of the revision's tests.
    pub(crate) agenda: Agenda,
    pub(crate) canary: CanaryPlan,
    pub(crate) stages: Vec<Stage>,
    /// Whether carrying it out writes anything, to a member or to the record.
    pub(crate) has_work: bool,
    pub(crate) old_owners: OldOwners,
    pub(crate) notes: Notes,
}

impl Plan {
    pub fn report(&self) -> Report {
        let survey = &self.survey;
        let writes =
            self.writes.iter().enumerate().filter_map(|(index, it)| Some((index, it.as_ref()?.change.clone())));
        let changes = changes::listed(survey, writes, &self.removals);
        let leaving = self.removals.iter().filter(|removal| removal.is_going()).count();
        let (result, message) = match (self.faults(), changes.len()) {
            (0, 0) if survey.target.start == Start::Deletion && !survey.stored.exists() => {
                (Conclusion::Unchanged, "there is no such app".to_owned())
            }
            (0, 0) if self.stands_owners_down() => {
                (Conclusion::Planned, "no changes, and an old owner to stand down".to_owned())
            }
            (0, 0) if leaving > 0 => {
                (Conclusion::Unchanged, format!("no changes, and {} still being deleted", count(leaving, "object")))
            }
            (0, 0) if !self.tests.is_empty() => (Conclusion::Planned, "no changes, and tests to run".to_owned()),
            (0, 0) => (Conclusion::Unchanged, "no changes".to_owned()),
            (0, changes) => (Conclusion::Planned, count(changes, "change")),
            (faults, _) => (Conclusion::Failed, format!("{}, so nothing was written", count(faults, "problem"))),
        };
        Report {
            revision: survey.target.number,
            result,
            message,
            digest: self.digest(&changes).to_string(),
            changes: changes.into_iter().map(|(change, _)| change).collect(),
            unchanged: self.writes.iter().filter(|write| write.is_none()).count(),
            tests: self.tests.clone(),
            canary: self.canary.report.clone(),
            problems: self.notes.problems.clone(),
            warnings: self.notes.warnings.iter().map(|warning| survey.scrub(warning)).collect(),
            ..Report::of(survey.app())
        }
    }

    /// What the plans of the apps that follow it in the same run may count on.
    pub fn as_preceding(&self) -> Preceding {
        let Survey { request, target, .. } = &self.survey;
        let namespaces = if self.survey.creates_namespaces() { self.missing_namespaces.clone() } else { Vec::new() };
        let changes: Vec<_> = self.changes().collect();
        Preceding::new(request.release.clone(), &changes, namespaces, target.start == Start::Deletion)
    }

    /// How the plan stands to the app's history.
    pub fn situation(&self) -> Situation {
        let Survey { stored, target, .. } = &self.survey;
        let overdue = self.removals.iter().filter(|removal| removal.is_deleted() && removal.entry.spared).count();
        let situation = Situation::new(&stored.record, target.content, target.is_new(), self.has_work);
        let unowned = self.survey.is_unowned();
        // Any other rollback was by hand under this App, and holds only for as long as its pin.
        let holds = self.survey.request.release.spec.rollback_on_failure || stored.inherited || unowned;
        let settled = situation.settled || self.survey.request.mends.is_some();
        Situation { unowned, overdue, settled, rolled_back: situation.rolled_back && holds, ..situation }
    }

    /// Why its revision's canary has failed, unless someone has asked since that it be tried again.
    pub fn failed_canary(&self) -> Option<&str> {
        let (survey, asked) = (&self.survey, &self.survey.options().asked);
        let canary = survey.stored.record.canary.as_ref().filter(|it| it.state == CanaryState::Failed)?;
        let is_asked = asked.as_ref().is_some_and(|it| !it.starts_with(AFTER_ABORT)) && *asked != canary.asked;
        // Also where the Deployment is gone, so that a retry would have no canary and write the failed version.
        (survey.target.start == Start::Retried && canary.revision == survey.target.number && !is_asked)
            .then_some(&canary.message)
    }

    /// `digest` under the app's key, so that it may be shown though it covers confidential values.
    pub fn seal(&self, digest: Digest) -> Digest {
        self.survey.key.as_ref().filter(|key| key.stored).map_or(digest, |key| key.key.seal(digest))
    }

    /// Whether it delivers what `revision` did. None if the history no longer has that.
    pub fn has_content_of(&self, revision: u64) -> Option<bool> {
        let found = self.survey.stored.record.revisions.iter().find(|it| it.number == revision);
        found.map(|it| it.digest == self.survey.target.content)
    }

    /// The namespace and name of each Helm release that this run adopts from, or that an unfinished one has.
    pub fn helm_releases(&self) -> BTreeSet<(String, String)> {
        self.survey.helm_releases()
    }

    /// Whether it changes a Flux or Argo CD object that has delivered the members so far.
    pub fn stands_owners_down(&self) -> bool {
        !self.old_owners.steps.is_empty()
    }

    /// Whether a change is refused, or else a deletion held, because the server has denied whoever plans a right.
    pub fn lacks_rights(&self) -> bool {
        let is_hidden = |it: &Removal| matches!(&it.observed, Observed::Unreadable(refusal) if refusal.is_forbidden());
        self.notes.lacks_rights || (self.faults() == 0 && self.removals.iter().any(is_hidden))
    }

    pub(crate) fn changes(&self) -> impl Iterator<Item = &Change> {
        let removals = self.removals.iter().filter_map(|removal| removal.change.as_ref());
        self.writes.iter().flatten().map(|write| &write.change).chain(removals)
    }

    /// How many things stand in the way of carrying it out.
    pub(crate) fn faults(&self) -> usize {
        let refused = self.changes().filter(|change| change.state == State::Refused && !self.survey.keeps_going());
        refused.count().max(self.notes.problems.len())
    }

    /// What its digest would be, had someone with fewer rights made it.
    pub fn reviewers_digest(&self) -> Digest {
        reviewer::digest(&self.survey, &self.writes, &self.removals)
    }

    fn digest(&self, changes: &[(Change, &str)]) -> Digest {
        let Survey { request, key, target, intended, .. } = &self.survey;
        if self.notes.lacks_rights && *intended == Use::Preview {
            return self.reviewers_digest();
        }
        // Before the first apply there is no key, and a plan cannot store one.
        let content = match (&request.blanked, key) {
            (Some(blanked), Some(key)) if key.stored => blanked.digest(&key.key),
            (Some(blanked), _) => blanked.digest(&Key::default()),
            (None, Some(key)) if !key.stored => request.release.digest(&Key::default()),
            (None, _) => target.content,
        };
        let steady = changes.iter().filter(|(change, _)| !request.holds_new_value(&change.id));
        plan_digest(request.app(), content, steady.map(|(change, uid)| (change, *uid)))
    }
}
