//! A scratch folder of someone else's files, which nothing in it can lead out of.

use std::fs;
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use tempfile::TempDir;

use super::Fetched;
use crate::host::Failure;

pub struct Tree {
    /// Canonical, so that a resolved link can be compared with it.
    root: PathBuf,
    scratch: TempDir,
}

impl Tree {
    pub fn new() -> io::Result<Self> {
        let private = fs::Permissions::from_mode(0o700);
        let scratch = tempfile::Builder::new().prefix("lockage-").permissions(private).tempdir()?;
        let root = scratch.path().canonicalize()?.join("tree");
        fs::create_dir(&root)?;
        Ok(Self { root, scratch })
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

    /// Finishes a fetch with the file or folder at `path`. `label` names the whole tree.
    pub fn select(self, path: Option<&str>, label: &str) -> Result<Fetched, Failure> {
        let name = path.unwrap_or_default().trim_matches('/');
        let Some(path) = self.root.join(name).canonicalize().ok().filter(|path| path.starts_with(&self.root)) else {
            return Err(Failure::new(format!("{label} does not hold {name}"), "check the path"));
        };
        for link in self.links_out()? {
            if link.starts_with(&path) {
                let shown = link.strip_prefix(&self.root).unwrap_or(&link).display();
                let message = format!("the symbolic link {shown} leads out of {label}");
                return Err(Failure::new(message, "replace it with the file that it stands for"));
            }
            // Elsewhere it may never be used. As a link to itself it fails whoever tries.
            fs::remove_file(&link)?;
            symlink(&link, &link)?;
        }
        let label = if matches!(name, "" | ".") { label.to_owned() } else { format!("{label}/{name}") };
        Ok(Fetched { path, label, commit: None, tree: Some(self) })
    }

    fn links_out(&self) -> io::Result<Vec<PathBuf>> {
        let (mut links, mut folders) = (Vec::new(), vec![self.root.clone()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder)? {
                let entry = entry?;
                let (path, kind) = (entry.path(), entry.file_type()?);
                if kind.is_dir() {
                    folders.push(path);
                } else if kind.is_symlink() && path.canonicalize().is_ok_and(|target| !target.starts_with(&self.root)) {
                    links.push(path);
                }
            }
        }
        Ok(links)
    }
}
