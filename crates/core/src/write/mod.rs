//! What to send for one member, and what the server's dry run of it means.

mod compare;
mod excuse;
mod payload;
mod takeover;

pub use self::compare::Comparison;
pub use self::excuse::excuse;
pub use self::payload::{Draft, autoscaler_target, is_scalable, manager_for, release_patch};
pub use self::takeover::Takeover;
