//! How far a Fleet has come, as its targets' records tell.

use crate::record::{FleetRecord, FleetRevision, Outcome, Revision};

/// The part of a target's record that matters to its Fleet. Empty if it has none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TargetRecord {
    /// Oldest first.
    pub revisions: Vec<Revision>,
    pub fleet: FleetRecord,
}

impl TargetRecord {
    /// The number of its active revision, or 0.
    pub fn active(&self) -> u64 {
        self.revisions.last().map_or(0, |active| active.number)
    }

    /// The last of the Fleet's revisions that has come this far, or 0.
    pub fn reached(&self) -> u64 {
        self.fleet.revisions.last().map_or(0, |known| known.last)
    }

    fn revision(&self, number: u64) -> Option<&Revision> {
        self.revisions.iter().find(|revision| revision.number == number)
    }

    /// What is known of `revision`, and of those that it brought back.
    fn lineage(&self, revision: u64) -> impl Iterator<Item = &FleetRevision> {
        let origin = |number: &u64| self.revision(*number)?.rollback_of.filter(|origin| origin < number);
        let numbers = std::iter::successors(Some(revision), origin);
        numbers.filter_map(|number| self.fleet.revisions.iter().find(|known| known.revision == number))
    }

    /// The Fleet's revision that it runs. None if it runs nothing, or what no Fleet has delivered.
    pub fn runs(&self) -> Option<u64> {
        self.lineage(self.active()).next().map(|known| known.last)
    }

    pub fn has_baked(&self, revision: u64, seconds: u64) -> bool {
        seconds == 0 || self.lineage(revision).any(|known| known.baked_seconds >= seconds)
    }

    /// The revision to return to in order to undo the Fleet's revision `number`: the last one before it that was healthy
    /// and baked for `bake_seconds`, or else the last good one. None if `number` is not what it runs, or changed nothing.
    pub fn undo(&self, number: u64, bake_seconds: u64) -> Option<Result<u64, &'static str>> {
        let undone = self.fleet.revisions.last().filter(|known| known.begun && known.first == number)?;
        let active = self.revisions.last()?;
        if active.number != undone.revision {
            return active.rollback_of.filter(|_| !active.outcome.is_good()).map(Ok);
        }
        let earlier = || self.revisions.iter().rev().skip(1).filter(|revision| revision.outcome.is_good());
        let has_passed = |it: &&Revision| it.outcome != Outcome::Applied && self.has_baked(it.number, bake_seconds);
        let found = earlier().find(has_passed).or_else(|| earlier().next());
        Some(found.map(|revision| revision.number).ok_or("it has no earlier good revision, and stays as it is"))
    }

    /// The revision that it ran under the Fleet's revision `number`. None if it runs that now.
    pub fn as_of(&self, number: u64) -> Option<Result<u64, &'static str>> {
        let Some(then) = self.fleet.revisions.iter().rfind(|known| known.first <= number) else {
            return Some(Err("its history does not go back to that revision, so it stays as it is"));
        };
        let (active, wanted) = (self.revisions.last()?, self.revision(then.revision));
        let is_there = active.outcome.is_good() && wanted.is_some_and(|wanted| wanted.digest == active.digest);
        match is_there {
            true if then.last < number => Some(Err("that revision has never reached it, so it stays as it is")),
            _ => (!is_there).then_some(Ok(then.revision)),
        }
    }
}

/// The number of the revision that a run delivers. It is given each record that could be read, with the revision that the
/// target's plan is for, if it has one.
///
/// The last revision goes on for as long as it is what every target that it has reached still runs and wants. A run
/// that is `partial` cannot know what the others want, so whatever it begins is a revision of its own.
pub fn revision_number<'a>(
    targets: impl Iterator<Item = (&'a TargetRecord, Option<u64>)> + Clone,
    partial: bool,
) -> u64 {
    let last = targets.clone().map(|(record, _)| record.reached()).max().unwrap_or(0);
    let differs = |(record, planned): (&TargetRecord, Option<u64>)| match record.fleet.revisions.last() {
        Some(known) if known.last == last => planned.is_some_and(|planned| planned != known.revision),
        _ => partial && planned.is_some_and(|planned| planned != record.active()),
    };
    last.saturating_add(u64::from(last == 0 || { targets }.any(differs)))
}
