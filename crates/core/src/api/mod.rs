//! Lockage's own kinds as people write them, and the checks of what they write.

mod app;
mod assignment;
mod canary;
mod cluster;
mod commit_status;
pub mod condition;
mod control;
mod defaults;
mod directory;
mod edits;
pub(crate) mod expression;
mod health_rule;
mod limit;
mod origin;
mod probe;
mod references;
mod source;
mod test;
mod validate;

pub use self::app::*;
pub use self::assignment::*;
pub use self::canary::*;
pub use self::cluster::*;
pub use self::commit_status::*;
pub use self::control::*;
pub(crate) use self::defaults::is_default;
pub use self::directory::Directory;
pub use self::edits::*;
pub use self::health_rule::HealthRule;
pub use self::limit::Limit;
pub use self::origin::*;
pub use self::probe::*;
pub use self::references::*;
pub use self::source::*;
pub use self::test::*;
