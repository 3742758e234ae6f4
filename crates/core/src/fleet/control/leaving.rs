//! The targets that have left the list.

use super::child::Child;
use super::waves::{Pass, plan_of};
use super::write::Write;
use crate::app::{Delivery, State};
use crate::fleet::departures::may_delete;
use crate::object::digest::Hasher;
use crate::words::{count, some_of};

/// Nothing is deleted with these, so they wait for no revision and no guard.
pub(super) fn let_go(pass: &mut Pass) {
    for child in pass.roster.departed.iter().filter(|child| child.is_forgotten && !child.is_deleting) {
        pass.writes.entry(child.name.clone()).or_insert_with(|| Write::delete(child));
    }
}

/// Deletes the Apps of targets that have left the list, under the guards. Gives what there is to wait for.
pub(super) fn part(pass: &mut Pass) -> Option<Delivery> {
    let (desired, departed) = (pass.seen.desired, &pass.roster.departed);
    let due = Vec::from_iter(departed.iter().filter(|child| !child.is_deleting && !child.is_forgotten));
    let digest = departed.iter().fold(Hasher::default().text("departures"), |it, child| it.text(&child.uid)).finish();
    let (digest, known) = (digest.to_string(), pass.status.established.clamp(departed.len(), pass.seen.children.len()));
    let leaving = departed.iter().filter(|child| !child.is_forgotten).count();
    let is_allowed = !pass.roster.apps.is_empty() && may_delete(leaving, known);
    if due.is_empty() || is_allowed || desired.approved.as_ref() == Some(&digest) {
        for child in due {
            pass.writes.entry(child.name.clone()).or_insert_with(|| Write::delete(child));
        }
        return departed.first().map(|_| deleting(departed));
    }
    let apps = Vec::from_iter(due.iter().map(|it| (&*it.name, format!("{} has left the list", it.notes.target))));
    let message = format!(
        "{leaving} of {} left the list; `lockage approve` of plan {digest} deletes them",
        count(known, "target")
    );
    pass.status.plan = Some(plan_of(digest, &desired.id.namespace, "delete", &apps));
    Some(State::Held.because(message))
}

pub(super) fn deleting(children: &[&Child]) -> Delivery {
    let names = some_of(&Vec::from_iter(children.iter().map(|child| &child.notes.target)), 3);
    match children.iter().find(|child| child.is_deleting && child.state().is_some_and(State::is_stalled)) {
        Some(Child { notes, message, .. }) => State::Held.because(format!(
            "{} cannot be deleted, and `lockage approve --forget-target {0}` leaves it as it is: {message}",
            notes.target
        )),
        None => State::Deleting.because(format!("deleting {names}")),
    }
}
