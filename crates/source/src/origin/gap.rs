//! What a commit or a working tree names, and does not hold.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::remote::Remote;

/// A place in a tree whose files are not there yet.
#[derive(Clone, Serialize, Deserialize)]
pub struct Gap {
    /// From the root of the tree.
    pub name: PathBuf,
    pub content: Content,
    /// The repository that it is in.
    pub parent: Remote,
    /// As `.gitmodules` has it.
    pub url: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Content {
    Commit(String),
    /// A submodule that is checked out in this folder.
    WorkingTree(PathBuf),
    /// What a sparse checkout lacks, or a repository inside it that is no submodule.
    LeftOut,
}

/// The URL of the submodule at `name`, from what `git config --null --list` prints of `.gitmodules`.
pub fn url_of(name: &str, settings: &str) -> Option<String> {
    let settings = || settings.rsplit('\0').filter_map(|setting| setting.split_once('\n'));
    let mut paths =
        settings().filter(|(key, path)| key.starts_with("submodule.") && path.trim_end_matches('/') == name);
    let section = paths.find_map(|(key, _)| key.strip_suffix(".path"))?;
    settings().find(|(key, _)| key.strip_suffix(".url") == Some(section)).map(|(_, url)| url.to_owned())
}
