//! A Job is healthy once it has completed, and fails for good.

use crate::Object;
use crate::health::status::{Condition, tally};
use crate::health::{Health, Verdict};

pub fn judge(job: &Object) -> Verdict {
    let holds = |kind| Condition::of(job, kind).filter(|condition| condition.is_true());
    let count = |field| tally(&job["status"][field]);
    if let Some(failed) = holds("Failed").or_else(|| holds("FailureTarget")) {
        failed.verdict(Health::Degraded).for_good()
    } else if holds("Complete").is_some() {
        Verdict::healthy("Completed", "it ran to completion")
    } else if job["spec"]["suspend"] == true {
        Verdict::suspended("Suspended", "spec.suspend is set")
    } else {
        let (active, succeeded, failed) = (count("active"), count("succeeded"), count("failed"));
        Verdict::progressing("Running", format!("{active} active, {succeeded} succeeded, {failed} failed"))
    }
}
