//! An app's record in its home namespace.
//!
//! One ConfigMap, the head, holds the history and the latest changes to the inventory, and names immutable chunks that
//! hold the rest. Chunks are written first and the head is switched by compare-and-swap, so a run that dies at any
//! point leaves the old record or the new one.

mod abort;
mod blob;
mod codec;
mod collections;
mod fleet;
mod key;
mod lease;
pub mod manifests;
mod owner;
mod parts;
pub mod renders;
mod stored;

pub use self::abort::{abort_of, ask_to_abort};
pub use self::collections::{Extent, StoredCollection};
pub use self::fleet::{amend_target_record, target_record};
pub use self::key::AppKey;
pub use self::lease::{Leadership, Lease};
pub use self::owner::{Ownership, claim, owner};
pub use self::parts::{head_name, random_id};
pub use self::stored::{Stored, apps, check_access, histories};
