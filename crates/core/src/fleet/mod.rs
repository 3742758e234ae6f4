//! The Fleet: one revision of an app through many targets, in waves.

mod bake;
pub mod control;
mod departures;
mod progress;
mod report;
mod spec;
mod status;
mod target;
mod template;
#[cfg(test)]
mod tests;
mod wave;

pub use self::bake::{Bake, Baking};
pub use self::departures::{departures, established, keeps_list, may_delete};
pub use self::progress::{TargetRecord, revision_number};
pub use self::report::{FleetReport, SameChanges, TargetReport, TargetResult};
pub use self::spec::{FleetSpec, MOST_TARGETS, MOST_WAVES, NOT_IN_APP, OnFailure, TargetSpec, WaveSpec};
pub use self::status::{FleetStatus, PastRevision, TargetStatus, history};
pub use self::target::{Available, Layout, Target};
pub use self::wave::{TargetState, Wave, WaveStep};
