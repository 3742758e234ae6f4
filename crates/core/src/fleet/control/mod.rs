//! A Fleet under the controller: one App for each target, and the rules by which each is given a revision.
//!
//! All progress is in the Fleet's status and on those Apps, so another leader goes on from them. Only bakes are kept
//! in memory, and start again.

mod child;
mod desired;
mod leaving;
mod notices;
mod reconciler;
mod resolved;
mod revision;
mod rollback;
mod roster;
mod status;
mod summary;
#[cfg(test)]
mod tests;
mod verdict;
mod view;
mod waves;
mod write;

pub use self::child::{Child, FORGET};
pub use self::desired::{Desired, Rollback};
pub use self::reconciler::{Reconciler, Step};
pub use self::resolved::{Resolved, Wanted, check_places};
pub use self::roster::Seen;
pub use self::status::{RevisionSummary, StoredStatus, WaveStatus};
pub use self::write::Write;
