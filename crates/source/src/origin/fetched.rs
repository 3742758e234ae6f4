//! The files of one source, on this machine.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::commit::Commit;
use super::remote::Remote;
use super::repository::Repository;
use super::submodule::Submodules;
use super::tree::Tree;
use crate::host::{Failure, Host};
use crate::loan::Lender;
use crate::text::printable;

/// The file or folder that a source names.
pub struct Fetched {
    pub path: PathBuf,
    /// What to call it in messages. It holds no credentials.
    pub label: String,
    pub commit: Option<Commit>,
    /// For a download: the SHA-256 of the file, or of the artifact's manifest.
    pub sum: Option<String>,
    /// Whether a signature vouches for it.
    pub is_verified: bool,
    /// The web server or registry that it came from. A chart's dependencies on that server get the same credentials.
    pub repository: Option<Repository>,
    /// The scratch folder that holds it, unless it is the user's own.
    pub(super) tree: Option<Arc<Tree>>,
    /// Where to note what is read of it, and under which name.
    pub(super) reads: Option<(Arc<Lender>, String)>,
    /// The git repository that it came from, and the submodules that nothing has needed yet.
    pub(super) git: Option<(Remote, Mutex<Submodules>)>,
}

impl Fetched {
    pub fn local(path: PathBuf) -> Self {
        Self {
            label: path.to_string_lossy().into_owned(),
            path,
            commit: None,
            sum: None,
            is_verified: false,
            repository: None,
            tree: None,
            reads: None,
            git: None,
        }
    }

    /// The file or folder at `path` in `tree`, which `label` names.
    pub fn select(tree: impl Into<Arc<Tree>>, path: Option<&str>, label: &str) -> Result<Self, Failure> {
        let tree = tree.into();
        let name = path.unwrap_or_default().trim_matches('/');
        let path = tree.seal(name, label)?;
        let label = if matches!(name, "" | ".") { label.to_owned() } else { format!("{label}/{name}") };
        Ok(Self { label, tree: Some(tree), ..Self::local(path) })
    }

    /// The same in the files of a git repository, with the submodules that `path` needs.
    pub(super) fn select_in_git(
        host: &Host,
        (remote, tree, mut submodules): (Remote, Arc<Tree>, Submodules),
        path: Option<&str>,
        label: &str,
    ) -> Result<Self, Failure> {
        let wanted = tree.root().join(path.unwrap_or_default().trim_matches('/'));
        submodules.fill_under(host, &tree, &wanted).map_err(|failure| failure.during(label))?;
        Ok(Self { git: Some((remote, submodules.into())), ..Self::select(tree, path, label)? })
    }

    /// Fetches any submodule that is on the way to `path`.
    pub fn reach(&self, host: &Host, path: &Path) -> Result<(), Failure> {
        let (Some(tree), Some((_, submodules))) = (&self.tree, &self.git) else { return Ok(()) };
        let filled = submodules.lock().unwrap_or_else(PoisonError::into_inner).fill_towards(host, tree, path);
        if !matches!(filled, Ok(false)) {
            tree.disable_stray_links()?;
        }
        filled.map(drop)
    }

    /// Notes that its files bring in `what` from elsewhere, which no signature covers.
    pub fn reaches_for(&self, host: &Host, what: &str, remedy: &str) {
        if self.is_verified {
            let warning = format!("{} is verified, but brings in {what}, which is not; {remedy}", self.label);
            host.signatures().warnings.insert(printable(&warning));
        }
    }

    /// The folder that holds all that the source may read.
    pub fn root(&self) -> &Path {
        self.tree.as_deref().map_or(Path::new("/"), Tree::root)
    }

    pub fn is_scratch(&self) -> bool {
        self.tree.is_some()
    }

    /// The source's own, or the one that its file is in.
    pub fn folder(&self) -> Option<&Path> {
        if self.path.is_dir() { Some(&self.path) } else { self.path.parent() }
    }

    /// What is at the path `name` from the source's folder, unless that leads out of what was fetched.
    pub fn find(&self, name: &str) -> Option<PathBuf> {
        self.folder()?.join(name).canonicalize().ok().filter(|path| self.holds(path))
    }

    /// Whether the source may read a canonical path. The user's own files may refer to any other.
    ///
    /// Since this is asked before any path is read, it is also how the controller learns what an App depends on.
    pub fn holds(&self, path: &Path) -> bool {
        self.depends_on(path);
        self.tree.as_ref().is_none_or(|tree| path.starts_with(tree.root()))
    }

    /// Notes that a commit which changes anything at `path` may change the render.
    pub fn depends_on(&self, path: &Path) {
        if let (Some((lender, name)), Ok(inside)) = (&self.reads, path.strip_prefix(self.root())) {
            lender.reads().note(name, inside);
        }
    }
}
