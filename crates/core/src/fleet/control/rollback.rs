//! Takes a revision back from the targets that were given it.

use std::collections::BTreeMap;

use super::desired::Rollback;
use super::roster::Seen;
use super::status::{StoredStatus, WaveState};
use super::write::Write;
use crate::app::{Delivery, State};
use crate::words::{count, some_of};

/// All at once, since someone waits. Each App brings back what its own record holds.
pub(super) fn roll_back(
    seen: &Seen,
    rollback: &Rollback,
    status: &mut StoredStatus,
    writes: &mut BTreeMap<String, Write>,
) -> Delivery {
    let to = &rollback.revision;
    let (mut going, mut failed, mut stuck) = (0, Vec::new(), Vec::new());
    for child in seen.children.values().filter(|child| !child.is_deleting) {
        let way_back = child.way_back_to(*to);
        match (way_back, child.state()) {
            _ if way_back != child.given.roll_back_to => {
                writes.insert(child.name.clone(), Write::roll_back(child, way_back));
                going += 1;
            }
            (None, _) => stuck.extend((child.given.revision > *to).then_some(&child.notes.target)),
            (Some(_), Some(State::RolledBack)) => {}
            _ if child.is_suspended() => failed.push(child),
            (Some(_), Some(state)) if state.is_stalled() => failed.push(child),
            (Some(_), _) => going += 1,
        }
    }
    for wave in &mut status.waves {
        let is_reached = seen.children.values().any(|it| it.notes.wave == wave.name && it.given.revision > *to);
        wave.state = if is_reached { WaveState::RolledBack } else { WaveState::Pending };
        (wave.approved_revision, wave.passed_revision) = (0, wave.passed_revision.min(*to));
    }
    let mut message = rollback.to_string();
    if !stuck.is_empty() {
        message += &format!("; no earlier revision has passed in {}, so it stays there", some_of(&stuck, 3));
    }
    match failed.first() {
        _ if going > 0 => State::RollingOut.because(format!("{message}; {} to go", count(going, "target"))),
        Some(first) => {
            let names = some_of(&Vec::from_iter(failed.iter().map(|child| &child.notes.target)), 3);
            State::Failed.because(format!("{message}, but not yet in {names}: {}", first.cause()))
        }
        None if !stuck.is_empty() && seen.children.values().all(|child| child.given.roll_back_to.is_none()) => {
            State::Failed.because(message)
        }
        None => {
            State::RolledBack.because(format!("{message}; that holds until the source changes or `lockage resume`"))
        }
    }
}
