//! How apps stand now. But for what revisions hold, it needs only the rights of a viewer.

pub(crate) mod canary;
mod health;
mod inspect;
mod logs;
mod overview;
mod remote;
mod resource;
mod revisions;

pub use self::health::{MemberStatus, follow, member_statuses, record, status};
pub use self::inspect::{Descendant, Glance, descendants, glances};
pub use self::logs::{LogQuery, Logs};
pub use self::overview::{Inspection, Overview, follow_overview, inspection, overview, overviews};
pub use self::remote::is_remote;
pub use self::resource::{Detail, detail};
pub use self::revisions::{changes_between, revision_changes, revision_objects, revision_values};
