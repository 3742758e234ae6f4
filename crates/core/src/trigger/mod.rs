//! Triggers: which objects one looks at, which of their changes fire it, and when a firing becomes a run.

mod change;
mod contexts;
mod memory;
mod origin;
mod parameters;
mod rule;
mod select;
mod spec;
mod status;
mod unhonoured;
mod wait;

pub use self::memory::{Firing, MOST_OBJECTS, Memory, Stage};
pub use self::origin::Origin;
pub use self::rule::{Rule, Target};
pub use self::select::Picker;
pub use self::spec::*;
pub use self::status::{Note, Outcome, TriggerStatus};
pub use self::wait::Turn;

/// Label on a TestRun: the UID of the trigger that made it.
pub const TRIGGER_LABEL: &str = "lockage.dev/trigger-uid";
/// Label on a TestRun: the firing that it belongs to.
pub const FIRING_LABEL: &str = "lockage.dev/firing";
/// Annotation on a trigger whose CRD has no `serviceAccountName`.
pub const ACCOUNT_ANNOTATION: &str = "lockage.dev/service-account";
