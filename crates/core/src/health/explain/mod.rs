//! Follows an unhealthy workload down to its cause.

mod related;

pub use self::related::Related;
use self::related::{Child, DEPLOYMENT_REVISION};
use super::Health;
use super::builtin::{CRON_JOB, DAEMON_SET, REPLICA_SET, REPLICATION_CONTROLLER};
use super::status::{one_line, tally, unobserved};
use crate::id::kinds;
use crate::object::text;
use crate::{GroupKind, Object};

const DAEMON_SET_TEMPLATE: &str = "deprecated.daemonset.template.generation";

/// Why an object is not healthy.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Explanation {
    /// One line a level: ReplicaSet, Pod, container state, latest Warning event.
    pub causes: Vec<String>,
    /// A reason and a message, when a Pod of the current template is in trouble that no retry of the workload's mends.
    pub degraded: Option<(String, String)>,
}

/// Whether [`explain`] looks at Pods for this kind.
pub fn is_explained_by_pods(kind: &GroupKind) -> bool {
    matches!(
        (&*kind.group, &*kind.kind),
        kinds::DEPLOYMENT
            | kinds::STATEFUL_SET
            | kinds::JOB
            | DAEMON_SET
            | REPLICA_SET
            | REPLICATION_CONTROLLER
            | CRON_JOB
    )
}

/// For an object that is no workload, this gives just its latest Warning event.
pub fn explain(workload: &Object, related: &Related) -> Explanation {
    let mut explanation = Explanation::default();
    let mut chain = vec![workload.uid()];
    // Until the controller has seen this generation, what it calls current is the previous template.
    let is_observed = matches!(workload.gk(), kinds::JOB | CRON_JOB) || unobserved(workload).is_none();
    if is_explained_by_pods(&workload.group_kind()) && is_observed {
        let owner = match workload.gk() {
            kinds::DEPLOYMENT | CRON_JOB => current_child(workload, related).map(|child| {
                explanation.causes.push(format!("{}: {}", child.title, child.verdict.message));
                chain.push(&child.uid);
                &*child.uid
            }),
            _ => Some(workload.uid()),
        };
        let unwell = owner.into_iter().flat_map(|uid| related.children(uid)).filter(|pod| pod.verdict.blocks);
        // A Pod that has failed for good explains a Job; anything else has replaced it.
        let is_telling = |pod: &Child| !pod.verdict.is_final || matches!(workload.gk(), kinds::JOB | CRON_JOB);
        let rank =
            |pod: &&Child| (is_current(pod, workload), is_stuck(pod), is_telling(pod), pod.verdict.health, pod.created);
        if let Some(pod) = unwell.max_by_key(rank) {
            let (reason, message) = (&pod.verdict.reason, &pod.verdict.message);
            let age = if is_current(pod, workload) { "" } else { " (of an earlier template)" };
            explanation.causes.extend([format!("{}{age}: {reason}", pod.title), message.clone()]);
            chain.push(&pod.uid);
            if is_current(pod, workload) && is_stuck(pod) && workload.gk() != CRON_JOB {
                explanation.degraded = Some((reason.clone(), one_line(&format!("{}: {message}", pod.title))));
            }
        }
    }
    let warning = chain.iter().rev().find_map(|uid| related.latest_warning(uid));
    explanation.causes.extend(warning.map(|warning| warning.line.clone()));
    explanation.causes.iter_mut().for_each(|cause| *cause = one_line(cause));
    explanation
}

/// A Deployment's newest ReplicaSet, or a CronJob's latest Job.
fn current_child<'a>(workload: &Object, related: &'a Related) -> Option<&'a Child> {
    let is_current =
        |child: &&Child| workload.gk() == CRON_JOB || workload.annotation(DEPLOYMENT_REVISION) == Some(&child.template);
    related.children(workload.uid()).filter(is_current).max_by_key(|child| child.created)
}

fn is_current(pod: &Child, workload: &Object) -> bool {
    match workload.gk() {
        // While Recreate drains the old Pods, or a pause holds the new ones back, the revision is still the old one.
        kinds::DEPLOYMENT => tally(&workload["status"]["updatedReplicas"]) > 0,
        kinds::STATEFUL_SET => pod.template == text(&workload["status"]["updateRevision"]),
        DAEMON_SET => workload.annotation(DAEMON_SET_TEMPLATE) == Some(&pod.template),
        _ => true,
    }
}

/// A Pod that has failed for good is replaced by its owner, so only one that lingers is stuck.
fn is_stuck(pod: &Child) -> bool {
    pod.verdict.health == Health::Degraded && !pod.verdict.is_final
}
