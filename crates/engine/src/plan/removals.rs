//! The objects that are no longer wanted, and what becomes of each.

use std::collections::HashSet;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use lockage_core::ObjectRef;
use lockage_core::object::references::is_for_pods;
use lockage_core::plan::observed::Observed;
use lockage_core::plan::prune::{Fate, fate};
use lockage_core::record::{Entry, Occasion};
use lockage_core::rollout::Leaving;
use lockage_core::rollout::report::{Action, Change, State};

use super::survey::{Survey, Use};
use crate::cluster::{Cluster, Endpoint, Served};
use crate::error::Error;
use crate::observe::{Users, users};

pub const COPIED: &str = "has the app's labels and another UID, as after a backup is restored";

/// On what terms a run removes objects.
#[derive(Clone, Copy)]
pub struct Terms {
    /// Everything is let go, and nothing deleted.
    pub orphans: bool,
    /// Whether the release's members, and the app's home, outlast the run.
    pub members_stay: bool,
    pub blocked: Blocked,
    /// As [`Survey::is_controlled`].
    pub is_controlled: bool,
}

/// What releases a deletion that is held under the controller.
pub const APPROVE: &str = "if that is meant, run `lockage approve`";

impl Terms {
    /// How to have an object deleted that a guard holds.
    pub fn lift(self, id: &ObjectRef) -> String {
        match self.is_controlled {
            true => APPROVE.to_owned(),
            false => format!("to delete it anyway, pass --allow-delete {}", id.as_argument()),
        }
    }
}

/// What becomes of an object that Pods use, or that is only a copy of the app's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Blocked {
    /// It is left for a later run, with a warning.
    Spared,
    /// There will be no later run, so it is held.
    Held,
}

/// An inventory entry that is no longer wanted.
#[derive(Clone)]
pub struct Removal {
    pub id: ObjectRef,
    pub entry: Entry,
    pub endpoint: Option<Arc<Endpoint>>,
    pub observed: Observed,
    pub fate: Fate,
    pub change: Option<Change>,
    /// The members that cannot be written until this is gone.
    pub in_the_way_of: Vec<usize>,
    /// A Helm release's leftover, which is not marked as the app's yet.
    pub is_unclaimed: bool,
    /// The user has allowed its deletion by name.
    pub is_allowed: bool,
    /// This run leaves it for a later one.
    pub is_spared: bool,
}

impl Removal {
    pub fn new(
        survey: &Survey,
        terms: &Terms,
        id: &ObjectRef,
        entry: &Entry,
        (served, observed): (Served, Observed),
    ) -> Self {
        let (app, options, keeps_all, mut entry) = (survey.app(), survey.options(), terms.orphans, entry.clone());
        let is_home = terms.members_stay && *id == ObjectRef::of_namespace(&app.namespace);
        let is_allowed = survey.allows(id, &entry.plural);
        let is_given_back = entry.adopted && survey.occasion == Occasion::Rollback;
        // What an operator makes has an owner, and may bear labels that were copied from a member.
        let copy = observed.seen().filter(|seen| seen.marks.is_copy(app, &entry) && !seen.terminating);
        let copy = copy.filter(|seen| seen.owners.is_empty() || seen.marks.claimant() == Some(app));
        let is_taken_back = options.adopt || keeps_all || is_allowed;
        if let Some(copy) = copy.filter(|_| is_taken_back) {
            entry.uid = Some(copy.marks.uid.clone());
        }
        let fate = match copy {
            Some(_) if !is_taken_back => Fate::Unknown,
            _ => fate(app, &entry, &observed, keeps_all || is_home || is_given_back),
        };
        let change = |action| Change::new(id, &entry.phase, action);
        let change = match (&fate, &observed) {
            (Fate::Delete, _) => Some(change(Action::Delete)),
            (Fate::Orphan, _) if keeps_all => Some(change(Action::Orphan)),
            (Fate::Orphan, _) if is_home => Some(change(Action::Orphan).noting("the app's home is never pruned")),
            (Fate::Orphan, _) if is_given_back => {
                Some(change(Action::Orphan).noting("it was running before the revision that failed adopted it"))
            }
            (Fate::Orphan, _) => Some(change(Action::Orphan).noting("pruning is disabled for it")),
            (Fate::Unknown, Observed::Present(_)) if terms.blocked == Blocked::Held && !entry.spared => {
                let remedy = match options.owner {
                    Some(_) => "delete it by hand, or remove those labels to leave it",
                    None => "to take it back and delete it, pass --adopt",
                };
                Some(change(Action::Hold).noting(format!("it {COPIED}; {remedy}")))
            }
            (Fate::Unknown, Observed::Unreadable(refusal))
                if survey.intended == Use::Preview && refusal.code == 403 =>
            {
                let action =
                    if keeps_all || is_home || is_given_back || entry.keep { Action::Orphan } else { Action::Delete };
                Some(change(action).unverified("it cannot be read with your rights"))
            }
            (Fate::Unknown, Observed::Unreadable(refusal)) => Some(
                change(Action::Hold)
                    .unverified(format!("it could not be read, so it stays for the next run: {refusal}")),
            ),
            _ => None,
        };
        Self {
            id: id.clone(),
            entry,
            endpoint: served.endpoint().cloned(),
            observed,
            fate,
            change,
            in_the_way_of: Vec::new(),
            is_unclaimed: false,
            is_allowed,
            is_spared: false,
        }
    }

    /// Whether the run deletes it.
    pub fn is_deleted(&self) -> bool {
        self.change.as_ref().is_some_and(|change| change.action == Action::Delete)
    }

    pub fn is_due(&self) -> bool {
        self.change.as_ref().is_some_and(|change| change.state == State::Pending && change.action != Action::Hold)
    }

    pub fn is_held(&self) -> bool {
        self.change.as_ref().is_some_and(|change| change.action == Action::Hold)
    }

    /// Whether it has been deleted, by this run or an earlier one, and may not have gone yet.
    pub fn is_going(&self) -> bool {
        self.fate == Fate::Await
    }

    pub fn leaving(&self) -> Leaving<'_> {
        Leaving { id: &self.id, rank: self.entry.rank, is_deleted: self.is_deleted() }
    }

    pub fn uid(&self) -> &str {
        self.observed.seen().map_or("", |seen| &seen.marks.uid)
    }

    pub fn hold(&mut self, why: impl Into<String>) {
        self.change = Some(Change::new(&self.id, &self.entry.phase, Action::Hold).noting(why));
    }
}

/// In order of identity.
#[derive(Clone)]
pub struct Removals {
    pub terms: Terms,
    all: Vec<Removal>,
    /// The UIDs of what a canary has made, which goes before any of them.
    canary: Vec<String>,
}

impl Deref for Removals {
    type Target = [Removal];

    fn deref(&self) -> &[Removal] {
        &self.all
    }
}

impl DerefMut for Removals {
    fn deref_mut(&mut self) -> &mut [Removal] {
        &mut self.all
    }
}

impl Removals {
    pub fn new(survey: &Survey, terms: Terms, leaving: Vec<(ObjectRef, (Served, Observed))>) -> Self {
        let inventory = &survey.stored.record.inventory;
        let all = leaving.into_iter().map(|(id, looked)| Removal::new(survey, &terms, &id, &inventory[&id], looked));
        let made = survey.stored.record.canary.iter().flat_map(|canary| &canary.made);
        Self { all: all.collect(), terms, canary: made.map(|made| made.uid.clone()).collect() }
    }

    pub fn find(&self, id: &ObjectRef) -> Option<usize> {
        self.binary_search_by(|removal| removal.id.cmp(id)).ok()
    }

    pub fn put(&mut self, removal: Removal) {
        match self.binary_search_by(|other| other.id.cmp(&removal.id)) {
            Ok(at) => self.all[at] = removal,
            Err(at) => self.all.insert(at, removal),
        }
    }

    /// The indexes of those that are `such`.
    pub fn which(&self, such: impl Fn(&Removal) -> bool) -> Vec<usize> {
        (0..self.len()).filter(|at| such(&self[*at])).collect()
    }

    /// Those that are still to be deleted, and that the user has not allowed by name.
    pub fn guarded(&self) -> Vec<usize> {
        self.which(|removal| removal.is_deleted() && !removal.is_allowed)
    }

    /// Which of those that are yet to be deleted Pods use. One that the user has allowed by name is deleted all the same.
    pub async fn in_use(&self, cluster: &Cluster) -> Result<Vec<(usize, Users)>, Error> {
        let is_done = |it: &Removal| it.change.as_ref().is_some_and(|change| change.state == State::Done);
        let is_asked = |it: &&Removal| it.is_deleted() && !is_done(it) && !it.is_allowed && is_for_pods(&it.id);
        let asked: HashSet<&ObjectRef> = self.iter().filter(is_asked).map(|removal| &removal.id).collect();
        let going = self.iter().filter(|it| (it.is_deleted() || it.is_going()) && !is_for_pods(&it.id));
        let used =
            users(cluster, &asked, &going.map(Removal::uid).chain(self.canary.iter().map(String::as_str)).collect())
                .await;
        let used = used.map_err(Error::doing("see which Pods use what is pruned"))?;
        let mut used: Vec<_> = used.into_iter().filter_map(|(id, users)| Some((self.find(&id)?, users))).collect();
        used.sort_by_key(|(at, _)| *at);
        Ok(used)
    }

    /// Keeps what is in use. Gives a warning, unless that is a hold.
    pub fn keep(&mut self, at: usize, users: &Users) -> Option<String> {
        let removal = &mut self.all[at];
        if self.terms.blocked == Blocked::Held {
            removal.hold(format!("{}; {}", users.describe(), self.terms.lift(&removal.id)));
            return None;
        }
        (removal.change, removal.is_spared) = (None, true);
        Some(format!("{} has left the source, and is kept while {}", removal.id, users.describe()))
    }
}
