//! A PodDisruptionBudget is reported, but never blocks: its Pods may belong to a later phase.

use crate::Object;
use crate::health::status::{Condition, tally, unobserved};
use crate::health::{Health, Verdict};

pub fn judge(budget: &Object) -> Verdict {
    let (healthy, needed) = (tally(&budget["status"]["currentHealthy"]), tally(&budget["status"]["desiredHealthy"]));
    let message = format!("{healthy} of its Pods healthy, {needed} needed");
    let broken = Condition::of(budget, "DisruptionAllowed").filter(|condition| condition.reason() == "SyncFailed");
    let verdict = match (broken, unobserved(budget)) {
        (Some(broken), _) => broken.verdict(Health::Degraded),
        (None, Some(waiting)) => waiting,
        (None, None) if healthy < needed => Verdict::progressing("InsufficientPods", message),
        (None, None) => Verdict::healthy("SufficientPods", message),
    };
    verdict.never_blocking()
}
