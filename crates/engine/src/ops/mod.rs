//! Whole operations: an apply, a rollback or a delete of an app, the approval or abort of its canary, and a patch of one object.

mod canary;
mod deliver;
mod patch;
mod proposal;

pub use self::canary::{abort_canary, approve_canary};
pub use self::deliver::{Review, deliver};
pub use self::patch::Single;
pub use self::proposal::{Ending, Proposal};
