//! Commits that the controller has unpacked once and lends to its renders, and which parts of them a render has read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use crate::failure::Failure;

/// Past this many, a render counts as having read the whole commit. They are kept in its App's status.
const MOST_PATHS: usize = 32;

/// Takes a repository and a ref, and gives a commit, each as JSON.
pub type Borrow = dyn Fn(serde_json::Value) -> Result<serde_json::Value, Failure> + Send + Sync;

/// A render's way to the controller's commits.
pub struct Lender {
    pub(crate) borrow: Box<Borrow>,
    pub(crate) reads: Mutex<Reads>,
}

/// What a render has read outside the cluster.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reads {
    /// By `REPOSITORY@REF`: the commit, and the files and folders in it.
    pub(crate) commits: BTreeMap<String, (String, BTreeSet<PathBuf>)>,
    /// The sum of each source that was downloaded, in order.
    pub downloads: Vec<String>,
    /// Whether that is not all, so that only another render can tell whether anything has changed.
    pub is_open_ended: bool,
}

impl Lender {
    pub(crate) fn reads(&self) -> MutexGuard<'_, Reads> {
        self.reads.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whatever asks a web server leaves a render open-ended, but for the download of a source, which can be repeated.
    pub(crate) fn note_download(&self, sum: &str, was_open_ended: bool) {
        let mut reads = self.reads();
        reads.downloads.push(sum.to_owned());
        reads.is_open_ended = was_open_ended;
    }
}

impl Reads {
    /// `path` starts at the root of the commit.
    pub(crate) fn note(&mut self, name: &str, path: &Path) {
        let is_plain = path.to_str().is_some() && path.components().all(|step| matches!(step, Component::Normal(_)));
        let path: PathBuf = path.components().filter(|_| is_plain).collect();
        let Some((_, paths)) = self.commits.get_mut(name) else { return };
        if !path.ancestors().any(|above| paths.contains(above)) {
            paths.retain(|other| !other.starts_with(&path));
            paths.insert(path);
        }
        if paths.len() > MOST_PATHS {
            *paths = [PathBuf::new()].into();
        }
    }
}
