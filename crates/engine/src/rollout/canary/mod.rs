//! What a canary does in the cluster: it is set up for each step, and taken down in the reverse order.

mod set_up;
mod take_down;

pub use self::set_up::{Serving, serve};
pub use self::take_down::{give_back, take_down};
