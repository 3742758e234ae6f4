//! An APIService is healthy once its backend answers.

use crate::Object;
use crate::health::status::Condition;
use crate::health::{Health, Verdict};

pub fn judge(service: &Object) -> Verdict {
    match Condition::of(service, "Available") {
        Some(available) if available.is_true() => Verdict::healthy("Available", "its backend answers"),
        Some(available) => available.verdict(Health::Progressing),
        None => Verdict::progressing("NotChecked", "the server has not tried its backend yet"),
    }
}
