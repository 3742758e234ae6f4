//! Which of a plan's changes get a canary, which wait for it, and which go before it.

use std::collections::BTreeSet;

use crate::ObjectRef;
use crate::object::id::kinds;
use crate::object::references::configuration_of;
use crate::release::{Release, Schedule};
use crate::rollout::order::{Tier, tier};
use crate::rollout::report::{Action, Change};
use crate::rollout::restarts::{changes_data, changes_pods};

pub struct Changes<'a> {
    pub release: &'a Release,
    pub schedule: &'a Schedule,
    /// By member.
    pub changes: Vec<Option<&'a Change>>,
}

impl Changes<'_> {
    fn is_lasting(&self, index: usize) -> bool {
        self.release.members[index].hook().is_none() && self.schedule.phase_of[index].is_some()
    }

    fn is_created(&self, index: usize) -> bool {
        self.changes[index].is_some_and(|change| change.action == Action::Create)
    }

    /// The ConfigMaps and Secrets that a member's Pods use, and whose data changes.
    pub fn changed_configuration(&self, index: usize) -> Vec<usize> {
        let used = configuration_of(&self.release.members[index].object);
        let members = used.iter().filter_map(|id| self.release.index_of(id));
        members.filter(|at| self.changes[*at].is_some_and(changes_data)).collect()
    }

    /// The Deployments that the App selects, and whose Pods or configuration change.
    pub fn candidates(&self) -> Vec<usize> {
        let Some(canary) = &self.release.spec.canary else { return Vec::new() };
        let is_candidate = |index: &usize| {
            let object = &self.release.members[*index].object;
            object.gk() == kinds::DEPLOYMENT
                && canary.selector.as_ref().is_none_or(|selector| selector.matches(object))
                && self.is_lasting(*index)
                && !self.is_created(*index)
                && object["spec"]["replicas"] != 0
                && object["spec"]["paused"] != true
                && (self.changes[*index].is_some_and(changes_pods) || !self.changed_configuration(*index).is_empty())
        };
        (0..self.changes.len()).filter(is_candidate).collect()
    }

    /// What is written before `phase`, and needs the new data of `configuration` for that.
    pub fn earlier_user(&self, configuration: usize, phase: usize) -> Option<&ObjectRef> {
        let is_user = |index: &usize| {
            self.schedule.phase_of[*index].is_some_and(|own| own < phase)
                && self.changes[*index].is_some_and(|it| it.action != Action::Update || changes_pods(it))
                && self.changed_configuration(*index).contains(&configuration)
        };
        match self.is_lasting(configuration) {
            true => (0..self.changes.len()).find(is_user).map(|index| &self.release.members[index].id),
            false => Some(&self.release.members[configuration].id),
        }
    }

    /// What the canary's own phase writes before it: new objects that its Pods may need, and that change nothing for
    /// those that serve. `held` is the configuration that waits for it.
    pub fn ahead(&self, phase: usize, held: &BTreeSet<usize>) -> Vec<usize> {
        let is_ahead = |index: &usize| {
            self.schedule.phase_of[*index] == Some(phase)
                && self.is_created(*index)
                && !acts_on_others(&self.release.members[*index].id)
                && self.changed_configuration(*index).iter().all(|used| !held.contains(used))
        };
        (0..self.changes.len()).filter(is_ahead).collect()
    }

    /// The rights and accounts that change only after a canary of `phase`, which so runs without the change.
    pub fn late_rights(&self, phase: usize) -> Vec<&ObjectRef> {
        let is_late = |(change, own): &(&Change, &Option<usize>)| {
            (change.id.group == kinds::RBAC || change.id.gk() == kinds::SERVICE_ACCOUNT)
                && **own == Some(phase)
                && change.action != Action::Create
                && change.diff.iter().any(|field| !field.path.starts_with("metadata.labels"))
        };
        let changes = self.changes.iter().zip(&self.schedule.phase_of).filter_map(|(it, own)| Some(((*it)?, own)));
        changes.filter(is_late).map(|(change, _)| &change.id).collect()
    }
}

/// Whether creating it steers, scales or restricts what is there already.
fn acts_on_others(id: &ObjectRef) -> bool {
    let is_known = matches!(
        id.gk(),
        ("autoscaling" | "autoscaling.k8s.io" | "keda.sh" | "policy" | "cilium.io" | "kyverno.io", _)
            | ("", "ResourceQuota" | "LimitRange")
            | (_, "Ingress" | "NetworkPolicy")
    );
    is_known || tier(id) == Tier::Extension || id.kind.ends_with("Route") || id.group.ends_with(".istio.io")
}
