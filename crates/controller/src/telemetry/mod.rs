//! How the controller tells of itself: logs, metrics, probes, Events and notifications.

mod announce;
mod http;
mod liveness;
mod log;
mod metrics;
mod notify;
pub mod readiness;
pub mod server;
#[cfg(test)]
pub mod testing;
mod transition;

pub use self::announce::Announcer;
pub use self::http::{serve_http, serve_posts};
pub use self::liveness::Liveness;
pub use self::log::Log;
pub use self::metrics::{Metric, Metrics, Page, Tally};
pub use self::notify::Notifier;
pub use self::transition::Transition;
