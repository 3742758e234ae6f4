//! A scratch folder of someone else's files, which nothing in it can lead out of.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::host::Failure;
use crate::limits::{MIB, TREE_BYTES, TREE_FILES};

/// Counts what goes into a tree against the limits.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Tally {
    bytes: u64,
    files: usize,
}

impl Tally {
    pub fn count(&mut self, size: u64) -> Result<(), Failure> {
        self.add(Self { bytes: size, files: 1 })
    }

    /// A file takes at least a block.
    pub fn on_disk(self) -> u64 {
        self.bytes + 4096 * self.files as u64
    }

    pub fn add(&mut self, other: Self) -> Result<(), Failure> {
        (self.bytes, self.files) = (self.bytes.saturating_add(other.bytes), self.files + other.files);
        let limit = match (self.bytes > TREE_BYTES as u64, self.files > TREE_FILES) {
            (true, _) => format!("{} MiB", TREE_BYTES / MIB),
            (_, true) => format!("{TREE_FILES} files"),
            _ => return Ok(()),
        };
        let message = format!("it unpacks to more than the limit of {limit}");
        Err(Failure::new(message, "keep the manifests apart from the rest"))
    }
}

pub struct Tree {
    /// Canonical, so that a resolved link can be compared with it.
    root: PathBuf,
    scratch: TempDir,
    /// Several sources read it at once, so nothing in it may change.
    is_shared: bool,
}

impl Tree {
    pub fn new() -> io::Result<Self> {
        let private = fs::Permissions::from_mode(0o700);
        let scratch = tempfile::Builder::new().prefix("lockage-").permissions(private).tempdir()?;
        let root = scratch.path().canonicalize()?.join("tree");
        fs::create_dir(&root)?;
        Ok(Self { root, scratch, is_shared: false })
    }

    /// The files at `root`, which another process owns and has readied.
    pub fn borrowed(root: PathBuf) -> io::Result<Self> {
        Ok(Self { root, is_shared: true, ..Self::new()? })
    }

    /// Readies it for any number of sources that only read.
    pub fn shared(self) -> io::Result<Self> {
        self.disable_stray_links().map(|()| Self { is_shared: true, ..self })
    }

    /// Another with the same files, for a source that adds, removes or replaces some. None may be written in place.
    pub fn linked_copy(&self) -> io::Result<Self> {
        let copy = Self::new()?;
        let mut pending = vec![(self.root.clone(), copy.root.clone())];
        while let Some((from, to)) = pending.pop() {
            for entry in fs::read_dir(from)? {
                let entry = entry?;
                let (kind, from, to) = (entry.file_type()?, entry.path(), to.join(entry.file_name()));
                if kind.is_dir() {
                    fs::create_dir(&to)?;
                    pending.push((from, to));
                } else if kind.is_symlink() {
                    symlink(fs::read_link(from)?, to)?;
                } else if fs::hard_link(&from, &to).is_err() {
                    fs::copy(from, to)?;
                }
            }
        }
        Ok(copy)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A path for a working file, which is removed with the tree but is no part of it.
    pub fn aside(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// Where `name` is in the tree, if it gets there without `..` or a link.
    pub fn path_of(&self, name: &Path) -> Result<PathBuf, Failure> {
        let mut path = self.root.clone();
        for component in name.components().filter(|component| *component != Component::CurDir) {
            path.push(component);
            if !matches!(component, Component::Normal(_)) || path.is_symlink() {
                let message = format!("the entry {} may lead out of its folder", name.display());
                return Err(Failure::new(message, "pack it with relative paths that pass through no `..` or link"));
            }
        }
        Ok(path)
    }

    /// As [`Self::path_of`], making the folders on the way.
    pub fn new_file(&self, name: &Path) -> Result<PathBuf, Failure> {
        let path = self.path_of(name)?;
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        Ok(path)
    }

    /// Finishes a fetch: finds the file or folder `name`, and leaves no link that leads out. `label` names the tree.
    pub fn seal(&self, name: &str, label: &str) -> Result<PathBuf, Failure> {
        let Some(path) = self.root.join(name).canonicalize().ok().filter(|path| path.starts_with(&self.root)) else {
            return Err(Failure::new(format!("{label} does not hold {name}"), "check the path"));
        };
        // A link that leads nowhere is no safer than one that leads out: what it passes through may be made later.
        if let Some(link) = self.stray_links(&path)?.first() {
            let shown = link.strip_prefix(&self.root).unwrap_or(link).display();
            let message = format!("the symbolic link {shown} leads out of {label}, or nowhere");
            return Err(Failure::new(message, "replace it with the file that it stands for"));
        }
        // Elsewhere it may never be used.
        self.disable_stray_links()?;
        Ok(path)
    }

    /// Makes each a link to itself, which fails whoever tries it.
    pub fn disable_stray_links(&self) -> io::Result<()> {
        if self.is_shared {
            return Ok(());
        }
        self.stray_links(&self.root)?
            .iter()
            .try_for_each(|link| fs::remove_file(link).and_then(|()| symlink(link, link)))
    }

    /// The links that can be reached from `start`, also through other links, and that lead to nothing in the tree.
    pub fn stray_links(&self, start: &Path) -> io::Result<Vec<PathBuf>> {
        let (mut links, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![start.to_owned()]);
        while let Some(path) = pending.pop() {
            if path.is_symlink() {
                match path.canonicalize().ok().filter(|target| target.starts_with(&self.root)) {
                    Some(target) => pending.push(target),
                    None => links.push(path),
                }
            } else if path.is_dir() && seen.insert(path.clone()) {
                for entry in fs::read_dir(path)? {
                    pending.push(entry?.path());
                }
            }
        }
        Ok(links)
    }
}
