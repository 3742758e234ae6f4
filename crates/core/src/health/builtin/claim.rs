//! A PersistentVolumeClaim is healthy once it is bound.

use crate::Object;
use crate::health::Verdict;
use crate::object::text;

pub fn judge(claim: &Object) -> Verdict {
    match text(&claim["status"]["phase"]) {
        "Bound" => Verdict::healthy("Bound", "it is bound to a volume"),
        "Lost" => Verdict::degraded("Lost", "its volume no longer exists"),
        _ => Verdict::progressing("Pending", "it is not bound yet; some storage classes wait for a Pod that uses it"),
    }
}
