//! Hears from forges of pushes, so that repositories are looked at now rather than at an interval.

mod push;
mod receive;
mod relay;

pub use self::receive::{Webhook, routes};
pub use self::relay::Relay;
