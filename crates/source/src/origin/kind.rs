//! What a kind of origin provides.

use std::path::Path;
use std::sync::Arc;

use lockage_core::api::Source;

use super::Fetched;
use super::credentials::Credentials;
use super::flag::Argument;
use super::signature::Keys;
use crate::host::{Failure, Host};

/// Each function gives None for what is of another kind.
pub struct Kind {
    /// Reads a flag's argument as the source that an App would spell out.
    pub parse: fn(&Argument) -> Option<Result<Source, Failure>>,
    pub fetch: fn(&Job) -> Option<Result<Fetched, Failure>>,
}

/// One source to fetch.
pub struct Job<'a> {
    pub host: &'a Host<'a>,
    pub source: &'a Source,
    /// What its `secretRef` holds.
    pub secret: Option<Credentials>,
    /// Those of its `verify`.
    pub keys: Option<Arc<Keys>>,
    /// None if a flag gave it.
    pub app_folder: Option<&'a Path>,
}

impl Job<'_> {
    /// Where local paths start.
    pub fn base(&self) -> &Path {
        self.app_folder.unwrap_or(Path::new(""))
    }
}
