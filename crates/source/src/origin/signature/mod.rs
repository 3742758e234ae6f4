//! Checks who has signed a source, before any of it is unpacked.

mod cosign;
mod git;
mod keys;

pub use self::cosign::signer_of_artifact;
pub use self::git::{Signed, signer_of_commit};
pub use self::keys::Keys;
