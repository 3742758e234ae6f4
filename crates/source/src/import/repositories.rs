//! The repository that an import's files are in, and a look into any other.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use lockage_core::api::{GitOrigin, Source};
use lockage_core::import::Surroundings;
use lockage_yaml::parse_optional;
use serde_json::Value;

use crate::Request;
use crate::host::Host;
use crate::origin::{self, Checkout, Fetched};

/// An import does without a repository that takes longer.
const PATIENCE: Duration = Duration::from_secs(60);

/// How far above a folder the root of its repository is looked for, where git does not say.
const FOLDERS_UP: usize = 4;

type UrlAndRef = (String, Option<String>);

#[derive(Default)]
pub struct Repositories {
    /// The folders that were named, each with the checkout that it is in.
    own: Vec<(PathBuf, Option<Checkout>)>,
    fetched: RefCell<HashMap<UrlAndRef, Option<Fetched>>>,
}

impl Repositories {
    pub(super) fn add(&mut self, host: &Host, folder: &Path) {
        self.own.push((folder.to_owned(), Checkout::at(host, folder).ok()));
    }

    /// Where the folder at `path` in the repository at `url` is on this machine. Where there is no URL to compare, a
    /// folder that has the path is taken for it.
    pub(super) fn local(&self, url: Option<&str>, path: &str) -> Option<PathBuf> {
        let within = |root: &Path| root.join(path).canonicalize().ok().filter(|it| it.is_dir());
        self.own.iter().find_map(|(folder, checkout)| match (checkout, url) {
            (Some(checkout), Some(url)) if checkout.is_of(url, folder) || checkout.is_at(url) => {
                within(checkout.root())
            }
            (Some(checkout), Some(_)) if checkout.first_remote().is_some() => None,
            _ if path.is_empty() => None,
            // An artifact may be made of any folder of its repository.
            (Some(checkout), _) => within(checkout.root())
                .or_else(|| folder.ancestors().take_while(|it| it.starts_with(checkout.root())).find_map(within)),
            (None, _) => folder.ancestors().take(FOLDERS_UP).find_map(within),
        })
    }

    /// The URL of the checkout that holds `path`.
    pub(super) fn remote_of(&self, path: &Path) -> Option<&str> {
        self.own.iter().filter_map(|(_, it)| it.as_ref()).find(|it| path.starts_with(it.root()))?.first_remote()
    }
}

impl Surroundings for Repositories {
    fn names_in(&self, folder: &GitOrigin) -> Option<BTreeSet<String>> {
        let path = folder.path.as_deref().unwrap_or_default();
        let names = |folder: PathBuf| {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
        };
        let is_own = |(at, it): &&(PathBuf, Option<Checkout>)| it.as_ref().is_some_and(|it| it.is_of(&folder.url, at));
        let root = self.own.iter().find(is_own).and_then(|(_, checkout)| Some(checkout.as_ref()?.root().join(path)));
        if let Some(local) = self.local(Some(&folder.url), path).or(root) {
            return Some(names(local));
        }
        let mut fetched = self.fetched.borrow_mut();
        let fetched = fetched.entry((folder.url.clone(), folder.reference.clone())).or_insert_with(|| {
            let request = Request { timeout: Some(PATIENCE), ..Request::default() };
            let git = Some(GitOrigin { path: None, secret_ref: None, ..folder.clone() });
            let (source, mut faults) = (Source { git, ..Source::default() }, Vec::new());
            source.validate("", &mut faults);
            faults.is_empty().then(|| origin::fetch(&Host::new(&request, &|_| {}), &source, None).ok())?
        });
        Some(fetched.as_ref()?.find(path).map(names).unwrap_or_default())
    }

    fn parse(&self, text: &str) -> Option<Value> {
        parse_optional(text, "").ok().map(Option::unwrap_or_default)
    }
}
