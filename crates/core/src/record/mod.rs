//! What Lockage remembers of an app: its revisions, and an inventory of its objects.
//!
//! These types are the stored format. A field may be added with a default; anything else needs a new format version.

mod canary;
mod fleet;
mod history;
mod inventory;

pub use self::canary::*;
pub use self::fleet::*;
pub use self::history::*;
pub use self::inventory::*;

#[doc(hidden)]
pub use self::inventory::JobOutcome as Run;
