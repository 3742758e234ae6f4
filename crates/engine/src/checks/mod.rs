//! Runs Tests.

mod callbacks;
mod drive;
mod fetch;
mod logs;
mod made;
mod measure;
mod tester;

pub use self::callbacks::{TestProgress, TestReporter, Web};
pub use self::drive::{Direction, Driven, Supervisor, Wait, drive};
pub use self::fetch::fetch_tests;
pub(crate) use self::made::made;
pub use self::made::remove;
pub use self::tester::{Next, Tester};
