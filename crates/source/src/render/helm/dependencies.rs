//! Gives a fetched chart the dependencies that it lacks, as `helm dependency build` would.
//!
//! The downloads are our own, so they need no `helm repo add`, keep to the rule on addresses and use the cache. Each
//! dependency becomes a package in `charts/`, whose bytes depend on its files alone.

use std::fs;
use std::path::{Path, PathBuf};

use lockage_core::object::{items, text};
use lockage_yaml as yaml;
use serde_json::Value;

use crate::host::{Failure, Host};
use crate::limits;
use crate::origin::ignore::Ignore;
use crate::origin::package::{self, Package};
use crate::origin::version::{self, Range, satisfies};
use crate::origin::{Charts, Fetched, Repository, find_chart};

const UPDATE: &str = "run `helm dependency update`, and commit the lock";
/// Charts that need each other by `file://` paths.
const MOST_LEVELS: usize = 16;

/// Completes the chart in `folder`, a canonical path. The user's own folder is never written to.
pub fn fetch(host: &Host, fetched: &Fetched, folder: &Path) -> Result<(), Failure> {
    if !fetched.is_scratch() {
        return Ok(());
    }
    Vendor { host, fetched, charts: Charts::new(host), chain: Vec::new(), bytes: 0 }.complete(folder)
}

/// An entry of `dependencies`, in a chart or in its lock.
#[derive(Clone, PartialEq)]
struct Dependency {
    name: String,
    version: String,
    repository: String,
}

impl Dependency {
    fn list(document: &Value) -> Vec<Self> {
        let read = |entry: &Value| Self {
            name: text(&entry["name"]).to_owned(),
            version: version::written(&entry["version"]),
            repository: match text(&entry["repository"]) {
                path if path.starts_with("file://") => path.to_owned(),
                url => url.trim_end_matches('/').to_owned(),
            },
        };
        items(&document["dependencies"]).iter().map(read).collect()
    }

    fn path(&self) -> Option<&str> {
        self.repository.strip_prefix("file://")
    }

    /// The name that `helm repo add` gave its repository.
    fn repository_name(&self) -> Option<&str> {
        self.repository.strip_prefix('@').or(self.repository.strip_prefix("alias:"))
    }

    fn is_met_by(&self, subchart: &Subchart) -> bool {
        subchart.name == self.name && satisfies(&subchart.version, &self.version)
    }
}

/// A chart in `charts/`.
struct Subchart {
    name: String,
    version: String,
    path: PathBuf,
}

impl Subchart {
    /// Those that cannot be read are left for Helm to report.
    fn list(charts: &Path) -> Vec<Self> {
        let entries = fs::read_dir(charts).into_iter().flatten().flatten();
        let identify = |entry: fs::DirEntry| {
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            let chart = match path.is_dir() {
                _ if name.starts_with(['.', '_']) => None,
                true => document(&path.join("Chart.yaml")).ok()?,
                false if name.ends_with(".tgz") => parse(Package::unpack(&read(&path)?).ok()?.0.remove("Chart.yaml")?),
                false => None,
            };
            Some(Self::of(&chart?, path))
        };
        entries.filter_map(identify).collect()
    }

    fn of(chart: &Value, path: PathBuf) -> Self {
        Self { name: text(&chart["name"]).to_owned(), version: version::written(&chart["version"]), path }
    }
}

struct Lock {
    file: &'static str,
    entries: Vec<Dependency>,
}

impl Lock {
    fn read(folder: &Path) -> Result<Option<Self>, Failure> {
        for file in ["Chart.lock", "requirements.lock"] {
            if let Some(lock) = document(&folder.join(file))? {
                return Ok(Some(Self { file, entries: Dependency::list(&lock) }));
            }
        }
        Ok(None)
    }

    /// What the chart's dependency at `index` is locked to. A lock holds no aliases, but it keeps their order, and it
    /// has the URL of a repository that the chart only names.
    fn pin(&self, index: usize, declared: &Dependency) -> Result<Dependency, Failure> {
        let Dependency { name, version, repository } = declared;
        let named = || self.entries.get(index).into_iter().chain(&self.entries).filter(|entry| entry.name == *name);
        let is_beside = |entry: &&Dependency| {
            declared.repository_name().is_some()
                || entry.repository.trim_end_matches('/') == repository.trim_end_matches('/')
        };
        if let Some(entry) = named().filter(is_beside).find(|entry| satisfies(&entry.version, version)) {
            return Ok(entry.clone());
        }
        let fault = match (named().find(is_beside), named().next()) {
            (Some(entry), _) => format!("has {name} {}, but the chart asks for {version}", entry.version),
            (None, Some(_)) => format!("has {name} from another repository than the chart does"),
            (None, None) => format!("lacks the dependency {name}"),
        };
        Err(Failure::new(format!("{} is out of date: it {fault}", self.file), UPDATE))
    }
}

struct Vendor<'a> {
    host: &'a Host<'a>,
    fetched: &'a Fetched,
    charts: Charts<'a>,
    /// The charts that are waiting for a dependency, outermost first.
    chain: Vec<PathBuf>,
    /// How much has been packed.
    bytes: usize,
}

impl Vendor<'_> {
    fn complete(&mut self, folder: &Path) -> Result<(), Failure> {
        if self.chain.iter().any(|outer| outer == folder) || self.chain.len() > MOST_LEVELS {
            return Err(Failure::new("its dependencies form a circle, or are too deep", "remove one of them"));
        }
        self.chain.push(folder.to_owned());
        let outcome = self.fill(folder);
        self.chain.pop();
        outcome
    }

    fn fill(&mut self, folder: &Path) -> Result<(), Failure> {
        // Helm says best what is wrong with these.
        let lists = ["requirements.yaml", "Chart.yaml"].map(|file| document(&folder.join(file)).ok().flatten());
        let Some(declared) = lists.iter().flatten().map(Dependency::list).find(|list| !list.is_empty()) else {
            return Ok(());
        };
        let about =
            |dependency: &Dependency, failure: Failure| failure.during(&format!("its dependency {}", dependency.name));
        let present = Subchart::list(&folder.join("charts"));
        for dependency in &declared {
            let path = dependency.path().and_then(|path| folder.join(path).canonicalize().ok());
            let is_present =
                |path: &PathBuf| present.iter().any(|it| it.path.canonicalize().is_ok_and(|it| it == *path));
            if let Some(path) = path.filter(|path| self.fetched.holds(path) && is_present(path)) {
                self.complete(&path).map_err(|failure| about(dependency, failure))?;
            }
        }
        if is_whole(&declared, &present) {
            return Ok(());
        }
        let lock = Lock::read(folder)?;
        let mut wanted = Vec::new();
        // One with no repository can only be vendored.
        for (index, dependency) in declared.iter().enumerate().filter(|(_, it)| !it.repository.is_empty()) {
            let pinned = lock.as_ref().map_or(Ok(dependency.clone()), |lock| lock.pin(index, dependency))?;
            // A folder may have been edited, and Helm never removes one.
            let is_kept = |it: &Subchart| pinned.is_met_by(it) || it.path.is_dir() && dependency.is_met_by(it);
            let is_present = present.iter().any(is_kept);
            wanted.push((pinned, is_present));
        }
        for subchart in present.iter().filter(|subchart| !subchart.path.is_dir()) {
            let is_replaced = wanted.iter().any(|(it, is_present)| !is_present && it.name == subchart.name);
            if is_replaced && !wanted.iter().any(|(it, _)| it.is_met_by(subchart)) {
                fs::remove_file(&subchart.path)?;
            }
        }
        for (at, entry @ (dependency, is_present)) in wanted.iter().enumerate() {
            if !is_present && !wanted[..at].contains(entry) {
                let package = self.package(folder, dependency);
                package.and_then(|it| self.add(folder, dependency, &it)).map_err(|it| about(dependency, it))?;
            }
        }
        Ok(())
    }

    fn package(&mut self, folder: &Path, dependency: &Dependency) -> Result<Package, Failure> {
        let Dependency { name, version, repository } = dependency;
        if Range::of_chart(version).is_none() {
            return Err(Failure::new(format!("`{version}` is neither a version nor a range"), "correct it"));
        }
        let unreadable = |error| Failure::new(format!("cannot read it: {error}"), "check it with `helm package`");
        if let Some(path) = dependency.path() {
            let chart = folder.join(path).canonicalize().ok().filter(|path| self.fetched.holds(path));
            let Some(chart) = chart.filter(|chart| chart.join("Chart.yaml").is_file()) else {
                let message = format!("the chart at {path} is not in what was fetched");
                return Err(Failure::new(message, "keep it in the same repository or archive"));
            };
            self.complete(&chart)?;
            return Package::read(&chart, &Ignore::read(&chart)?).map_err(unreadable);
        }
        let repository = match dependency.repository_name() {
            Some(known_as) => Repository::named(self.host, known_as)?.ok_or_else(|| {
                let remedy = "commit the chart's Chart.lock, which holds the URL, or give the URL in Chart.yaml";
                Failure::new(format!("no URL is known for the repository {known_as}"), remedy)
            })?,
            None => Repository::of_dependency(self.host, repository, self.fetched.repository.as_ref())?,
        };
        let fetched = self.charts.fetch(&repository, name, Some(version))?;
        self.fetched.reaches_for(self.host, &fetched.label, "keep the dependency in the chart's charts/ folder");
        Package::read(&find_chart(&fetched.path)?, &Ignore::default()).map_err(unreadable)
    }

    fn add(&mut self, folder: &Path, dependency: &Dependency, package: &Package) -> Result<(), Failure> {
        let chart = package.0.get("Chart.yaml").cloned().and_then(parse).unwrap_or_default();
        let found = Subchart::of(&chart, folder.join("charts"));
        // Helm would leave it out without a word.
        if !dependency.is_met_by(&found) {
            let message =
                format!("it is `{} {}`, not `{} {}`", found.name, found.version, dependency.name, dependency.version);
            return Err(Failure::new(message, format!("correct the chart's dependencies, or {UPDATE}")));
        }
        self.bytes += package.size();
        if self.bytes > package::MOST_BYTES {
            let limit = package::MOST_BYTES / limits::MIB;
            return Err(Failure::new(format!("with it, they pass the limit of {limit} MiB"), "use fewer"));
        }
        let _ = fs::create_dir(&found.path);
        if !found.path.canonicalize().is_ok_and(|charts| charts.is_dir() && self.fetched.holds(&charts)) {
            return Err(Failure::new("the chart's `charts` is not a folder", "remove it"));
        }
        // Named as Helm names it, since it takes the first that fits an alias.
        let path = found.path.join(format!("{}-{}.tgz", found.name, found.version).replace('/', "-"));
        let _ = fs::remove_file(&path);
        Ok(fs::write(path, package.pack()?)?)
    }
}

/// Whether Helm would install the chart as it is. It looks at versions only to tell subcharts of one name apart.
fn is_whole(declared: &[Dependency], present: &[Subchart]) -> bool {
    let is_spare = |subchart: &Subchart| !declared.iter().any(|dependency| dependency.is_met_by(subchart));
    let has =
        |wanted: &Dependency| present.iter().any(|it| wanted.is_met_by(it) || it.name == wanted.name && is_spare(it));
    declared.iter().all(has)
}

fn read(path: &Path) -> Option<Vec<u8>> {
    limits::read_all(fs::File::open(path).ok()?, 0).ok()
}

fn parse(bytes: Vec<u8>) -> Option<Value> {
    yaml::parse_optional(&crate::text::decode(bytes, "").ok()?, "").ok().map(Option::unwrap_or_default)
}

/// The content of a YAML file, if there is such a file.
fn document(path: &Path) -> Result<Option<Value>, Failure> {
    let broken = || Failure::new(format!("{} is not YAML", path.file_name().unwrap_or_default().display()), UPDATE);
    read(path).map(|bytes| parse(bytes).ok_or_else(broken)).transpose()
}
