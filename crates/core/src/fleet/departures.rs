//! The targets that have left a Fleet's list, and the guard on deleting them.

use std::collections::{BTreeSet, HashMap};

use crate::record::Location;

/// This many records hold the list, so that a change to it costs the same in a Fleet of any size.
const KEEPERS: usize = 16;

/// Whether the record of the target at `index`, of `total`, holds the list. Those that do are spread over all waves.
pub fn keeps_list(index: usize, total: usize) -> bool {
    index.is_multiple_of(total.div_ceil(KEEPERS).max(1))
}

/// Those of the `known` targets that are not `listed`. One that only has another name, or another way to it, has not left.
pub fn departures<'a>(known: impl Iterator<Item = &'a Location>, listed: &[Location]) -> Vec<Location> {
    let by_place: BTreeSet<_> = listed.iter().map(|it| (&it.namespace, &it.cluster)).collect();
    let by_access: HashMap<_, _> = listed.iter().map(|it| ((&it.namespace, &it.access), it)).collect();
    let mut gone: Vec<Location> = Vec::new();
    for old in known.collect::<BTreeSet<_>>() {
        let stays = (!old.cluster.is_empty() && by_place.contains(&(&old.namespace, &old.cluster)))
            || by_access.get(&(&old.namespace, &old.access)).is_some_and(|new| new.is_same_as(old));
        if !stays && !gone.iter().any(|other| other.is_same_as(old)) {
            gone.push(old.clone());
        }
    }
    gone
}

/// Whether each of the `listed` targets was on the list before any that is leaving had left it.
pub fn established<'a>(known: impl Iterator<Item = &'a Location>, listed: &[Location]) -> Vec<bool> {
    let old: BTreeSet<_> = known.filter(|it| !it.is_newcomer).collect();
    let by_place: BTreeSet<_> =
        old.iter().filter(|it| !it.cluster.is_empty()).map(|it| (&it.namespace, &it.cluster)).collect();
    let by_access: HashMap<_, _> = old.iter().map(|it| ((&it.namespace, &it.access), it)).collect();
    let is_old = |new: &Location| {
        by_place.contains(&(&new.namespace, &new.cluster))
            || by_access.get(&(&new.namespace, &new.access)).is_some_and(|old| old.is_same_as(new))
    };
    listed.iter().map(is_old).collect()
}

/// Whether targets may go without being named: not if they are more than half of those that there were.
pub fn may_delete(leaving: usize, known: usize) -> bool {
    leaving * 2 <= known
}
