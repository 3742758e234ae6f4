//! Lockage's decisions, as pure functions of objects and a time. No runtime, client, files or clock.
//!
//! Each module uses only those before it: `object`, `api`, `health`, `checks`, `record`, `release`, `plan`, `rollout`,
//! and then `app`, `fleet`, `trigger`, `testrun` and `import`.

pub mod api;
pub mod app;
#[cfg(test)]
mod arbitrary;
pub mod checks;
pub mod fleet;
pub mod health;
pub mod import;
mod now;
pub mod object;
pub mod parallel;
pub mod plan;
pub mod record;
pub mod release;
#[doc(hidden)]
mod released;
pub mod rollout;
pub mod testrun;
pub mod trigger;
pub mod words;

pub use now::Now;
pub use object::Object;
pub use object::id::{AppId, GroupKind, ObjectRef};
pub use object::input::{FieldProblem, Manifest, Place, Problem};
#[doc(hidden)]
pub use released::*;
