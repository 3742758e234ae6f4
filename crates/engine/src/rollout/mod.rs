//! Carries a plan out, stage by stage, in passes that never sleep.
//!
//! A pass does all that can be done now, and says what it is waiting for. [`drive`] feeds the rollout what watches see,
//! and passes again.

pub mod canary;
mod close;
mod conditional;
mod crash;
mod drive;
mod finish;
mod ledger;
mod open;
mod pass;
mod remove;
mod signals;
mod stages;
mod stand_down;
mod state;
mod write;

pub use self::drive::drive;
pub use self::open::open;
pub use self::state::Rollout;
