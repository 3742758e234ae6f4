//! Reads text: manifests, values and the App's own file.

pub mod app;
mod check;
pub mod files;
mod lfs;
mod manifests;
pub mod sops;
pub mod taint;
pub mod values;

pub use self::check::{LoadFor, is_deferred};
pub use self::manifests::{Loaded, load, parse_manifests};
