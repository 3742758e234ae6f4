//! A Namespace is healthy unless it is being deleted.

use crate::Object;
use crate::health::Verdict;

pub fn judge(namespace: &Object) -> Verdict {
    match namespace["status"]["phase"] == "Terminating" {
        true => Verdict::progressing("Terminating", "it is being deleted"),
        false => Verdict::healthy("Active", "it is active"),
    }
}
