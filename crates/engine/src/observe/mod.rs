//! Reads and watches live objects. It writes nothing.

mod binding;
mod evidence;
pub mod logs;
mod observer;
pub mod scan;
mod users;
mod watch;

pub use self::evidence::{Evidence, needs_owned};
pub use self::observer::{Observer, Query, member_list};
pub use self::users::{Users, users};
pub use self::watch::{Signal, Subject, Watcher};
