//! A Deployment is healthy once only Pods of its current template remain, and all are available.

use super::{all_available, short_of, surplus, wanted};
use crate::Object;
use crate::health::status::{Condition, tally, unobserved};
use crate::health::{Health, Verdict};

pub fn judge(deployment: &Object) -> Verdict {
    if deployment["spec"]["paused"] == true {
        return Verdict::suspended("Paused", "spec.paused is set");
    }
    let (wanted, count) = (wanted(deployment), |field| tally(&deployment["status"][field]));
    let overdue = Condition::of(deployment, "Progressing").filter(|c| c.reason() == "ProgressDeadlineExceeded");
    // A refused Pod is often a matter of a webhook or ServiceAccount that is still on its way.
    let refused = Condition::of(deployment, "ReplicaFailure").filter(|c| c.is_true());
    unobserved(deployment)
        .or_else(|| overdue.map(|condition| condition.verdict(Health::Degraded).for_good()))
        .or_else(|| refused.map(|condition| condition.verdict(Health::Progressing)))
        .or_else(|| short_of(count("updatedReplicas"), wanted, "Updating", "updated"))
        .or_else(|| short_of(count("availableReplicas"), wanted, "Unavailable", "available"))
        .or_else(|| surplus(count("replicas"), wanted))
        .unwrap_or_else(|| all_available(wanted))
}
