//! A reading of the standard conditions, for kinds that nobody described.

use super::status::{Condition, outdated};
use super::{Health, Verdict};
use crate::Object;

pub fn judge(object: &Object) -> Verdict {
    let holds = |kind| Condition::of(object, kind).filter(|condition| condition.is_true());
    let ready = Condition::of(object, "Ready").map(|ready| match ready.is_true() && !ready.is_stale(object) {
        true => ready.verdict(Health::Healthy),
        false => ready.verdict(Health::Progressing),
    });
    outdated(object)
        .or_else(|| holds("Stalled").map(|stalled| stalled.verdict(Health::Degraded)))
        .or_else(|| holds("Reconciling").map(|reconciling| reconciling.verdict(Health::Progressing)))
        .or(ready)
        .unwrap_or_else(|| Verdict::healthy("NoKnownSignal", "its status shows no trouble, and no known signal"))
}
