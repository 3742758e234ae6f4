//! Says which Pods a plan restarts, and which it leaves running on configuration that it changes.

use std::collections::HashMap;

use super::report::{Action, Change, State};
use crate::object::references::{configuration_of, is_for_pods, rolls_pods};
use crate::release::{Member, Release};
use crate::{ObjectRef, words};

const RESTARTS: &str = "its Pods restart";

/// Whether the change gives running Pods a new template.
pub(super) fn changes_pods(change: &Change) -> bool {
    change.action != Action::Create && change.diff.iter().any(|field| field.path.starts_with("spec.template."))
}

pub fn changes_data(change: &Change) -> bool {
    let is_data = |path: &str| matches!(path.split(['.', '[']).next(), Some("data" | "binaryData"));
    is_for_pods(&change.id) && change.action != Action::Create && change.diff.iter().any(|it| is_data(&it.path))
}

/// Why a new template leaves the Pods of a workload as they are.
fn keeps_pods(Member { object, .. }: &Member) -> Option<&'static str> {
    match &object["spec"] {
        spec if spec["paused"] == true => Some("its Pods restart once it is no longer paused"),
        spec if spec["updateStrategy"]["type"] == "OnDelete" => Some("its Pods change only when they are deleted"),
        _ => None,
    }
}

/// A note for each of the `changes` that has one. `recreates_pods` knows the replacements that take their Pods with them.
pub fn notes(
    release: &Release,
    changes: &[&Change],
    recreates_pods: impl Fn(&ObjectRef) -> bool,
) -> Vec<(ObjectRef, String)> {
    let changes: HashMap<_, _> =
        changes.iter().filter(|it| it.state != State::Refused).map(|it| (&it.id, *it)).collect();
    let (mut notes, mut stale) = (Vec::new(), HashMap::<_, Vec<_>>::new());
    let is_any_data_changed = changes.values().any(|change| changes_data(change));
    for workload in release.members.iter().filter(|it| rolls_pods(&it.id) && it.object["spec"]["replicas"] != 0) {
        match changes.get(&workload.id) {
            Some(change) if change.action == Action::Create => {}
            Some(_) if recreates_pods(&workload.id) => notes.push((workload.id.clone(), RESTARTS.to_owned())),
            Some(change) if changes_pods(change) => {
                notes.push((workload.id.clone(), keeps_pods(workload).unwrap_or(RESTARTS).to_owned()));
            }
            _ if is_any_data_changed => {
                let used = configuration_of(&workload.object).into_iter();
                for id in used.filter(|id| changes.get(id).is_some_and(|change| changes_data(change))) {
                    stale.entry(id).or_default().push(&workload.id);
                }
            }
            _ => {}
        }
    }
    let remedy =
        if release.spec.restart_on_config_change { "" } else { ", without `restartOnConfigChange: true` in an App" };
    notes.extend(stale.into_iter().map(|(id, users)| {
        (id, format!("the Pods of {} use it and do not restart{remedy}", words::some_of(&users, 3)))
    }));
    notes
}
