//! Finds a chart: in a Helm repository, in a registry, or on this machine.

mod index;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs;
use std::path::{Path, PathBuf};

use lockage_core::api::{ChartOrigin, OciOrigin, Source};

use self::index::{Index, Release};
use super::cache::verify;
use super::credentials::label;
use super::flag::{Argument, Flag};
use super::http::{Web, store};
use super::kind::{Job, Kind};
use super::repository::Repository;
use super::signature::Keys;
use super::{Fetched, cache, oci};
use crate::host::{Failure, Host};
use crate::text::sha256;
use crate::{limits, shared};

pub const KIND: Kind = Kind { parse, fetch: |job| Some(fetch(job, job.source.chart.as_ref()?)) };

fn parse(argument: &Argument) -> Option<Result<Source, Failure>> {
    let (repository, chart) = argument.unsplit.rsplit_once('/').unwrap_or_default();
    let (name, version) = chart.split_once('@').map_or((chart, None), |(name, it)| (name, Some(it.to_owned())));
    let chart =
        ChartOrigin { repository: argument.with_query(repository), name: name.into(), version, secret_ref: None };
    (argument.flag == Flag::Chart && !argument.is_package())
        .then(|| Ok(Source { chart: Some(chart), ..Source::default() }))
}

fn fetch(job: &Job, origin: &ChartOrigin) -> Result<Fetched, Failure> {
    let repository = Repository::new(&origin.repository, job.secret.clone(), false)?;
    Charts { keys: job.keys.as_deref(), ..Charts::new(job.host) }.fetch(
        &repository,
        &origin.name,
        origin.version.as_deref(),
    )
}

/// Fetches charts, and asks each repository for its index only once.
pub struct Charts<'a> {
    host: &'a Host<'a>,
    indexes: HashMap<String, (Web, Index)>,
    /// For charts in a registry.
    keys: Option<&'a Keys>,
}

impl<'a> Charts<'a> {
    pub fn new(host: &'a Host<'a>) -> Self {
        Self { host, indexes: HashMap::new(), keys: None }
    }

    pub fn fetch(&mut self, repository: &Repository, name: &str, version: Option<&str>) -> Result<Fetched, Failure> {
        let version = version.map(str::trim).filter(|version| !version.is_empty());
        let label = format!("{}/{name}", label(&repository.url));
        let fetched = if repository.url.scheme() == "oci" {
            let (url, reference) = (format!("{}{name}", repository.url), version.map(str::to_owned));
            let origin = OciOrigin { url, reference, insecure: repository.is_plain_http, ..OciOrigin::default() };
            oci::fetch(self.host, &origin, Some(repository.credentials.clone()), true, self.keys)?
        } else {
            (self.host.progress)(&format!("Fetching {label}"));
            let fetched = match repository.url.scheme() {
                "http" | "https" => self.through_index(repository, name, version, &label),
                _ => through_plugin(self.host, repository, name, version).and_then(|bytes| store(&bytes, None, &label)),
            };
            fetched.map_err(|failure| failure.during(&format!("cannot fetch {label}")))?
        };
        Ok(Fetched { repository: Some(repository.clone()), ..fetched })
    }

    fn through_index(
        &mut self,
        repository: &Repository,
        name: &str,
        version: Option<&str>,
        label: &str,
    ) -> Result<Fetched, Failure> {
        let (host, credentials, url) = (self.host, &repository.credentials, repository.resolve("index.yaml")?);
        let (web, index) = match self.indexes.entry(cache::key(host, &url, credentials, "")) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let web = Web::new(host, credentials)?;
                let index = Index::fetch(host, &web, &url, credentials)?;
                entry.insert((web, index))
            }
        };
        let wanted = cache::key(host, &url, credentials, &format!("{name} {version:?}"));
        let pin = format!("{label}@{}", version.unwrap_or("*"));
        let pick = || index.pick(name, host.pinned(&pin)?.as_deref().or(version));
        let Release { version, url, digest } = shared::once(host.request.fetches.as_deref(), &wanted, pick)?;
        host.pin(&pin, &version);
        // A version can be published again.
        let store = |bytes: &[u8]| {
            host.check_pin(&format!("{label}@{version}#sha256"), || sha256(bytes))?;
            store(bytes, None, label)
        };
        let url = repository.resolve(&url)?;
        // An index may point anywhere; the password is for the repository alone.
        let elsewhere = credentials.authorities_only();
        if url.scheme() == "oci" {
            return oci::fetch(
                host,
                &OciOrigin { url: url.into(), ..OciOrigin::default() },
                Some(elsewhere),
                true,
                None,
            );
        }
        let download = || match url.origin() == repository.url.origin() || repository.passes_credentials {
            true => web.download(&url, Some(credentials)),
            false => Web::new(host, &elsewhere)?.download(&url, None),
        };
        if digest.is_empty() {
            return store(&download()?);
        }
        let verified = || {
            let bytes = download()?;
            let remedy = "find out whether the package was replaced, and have the repository's owner index it again";
            verify(&bytes, &digest).map_err(|Failure { message, .. }| {
                Failure::new(format!("the index has the wrong digest for the package of {version}: {message}"), remedy)
            })?;
            Ok(bytes)
        };
        // A new index is held to the package that is served with it.
        let key = cache::key(host, &url, credentials, &digest);
        store(&cache::content(host, &key, &digest, !index.is_new, verified)?)
    }
}

/// Only Helm, with one of its plugins, can read a repository such as `s3://`.
fn through_plugin(host: &Host, repository: &Repository, name: &str, version: Option<&str>) -> Result<Vec<u8>, Failure> {
    let Some(known_as) = &repository.name else {
        let remedy = "use an https:// or oci:// one; the command line also takes one from `helm repo add`";
        return Err(Failure::new("only a plugin of Helm's can read such a repository", remedy));
    };
    let folder = tempfile::tempdir()?;
    let mut command = host.command("helm")?;
    command.arg("pull").arg("--destination").arg(folder.path());
    command.args([&format!("--version={}", version.unwrap_or_default()), "--", &format!("{known_as}/{name}")]);
    host.run(&mut command, &[], "check the chart's name, and run `helm repo update`")?;
    let package = fs::read_dir(folder.path())?.next().transpose()?.map(|entry| entry.path()).unwrap_or_default();
    Ok(limits::read_all(fs::File::open(package)?, 0)?)
}

/// The chart's folder: `path`, or the one folder that a package unpacks to.
pub fn find_chart(path: &Path) -> Result<PathBuf, Failure> {
    let inside: Vec<_> = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    let only = inside.first().filter(|_| inside.len() == 1).map(PathBuf::as_path);
    match [Some(path), only].into_iter().flatten().find(|folder| folder.join("Chart.yaml").is_file()) {
        Some(folder) => Ok(folder.canonicalize()?),
        None => Err(Failure::new("it is not a Helm chart", "name the folder that holds Chart.yaml, or a package")),
    }
}

/// A chart's folder or package; or, for a flag, `REPO/NAME[@VERSION]` in a repository that Helm was told of.
pub fn local(host: &Host, path: &Path, is_flag: bool) -> Result<Fetched, Failure> {
    let label = path.to_string_lossy();
    if path.is_dir() {
        return Ok(Fetched::local(path.to_owned()));
    }
    let unreadable = |failure: Failure| failure.during(&format!("cannot read the chart {label}"));
    let reference = label.split_once('/').filter(|(name, chart)| is_flag && !name.is_empty() && !chart.contains('/'));
    let (error, (repository, chart)) = match (fs::File::open(path), reference) {
        (Ok(file), _) => {
            let bytes = limits::read_all(file, 0).map_err(Failure::from);
            return bytes.and_then(|bytes| store(&bytes, None, &label)).map_err(unreadable);
        }
        (Err(error), Some(reference)) => (error, reference),
        (Err(error), None) => {
            return Err(unreadable(Failure::new(error.to_string(), "give a chart's folder, package or URL")));
        }
    };
    let unknown = || Failure::new(error.to_string(), "check the path, or add the repository with `helm repo add`");
    let repository = Repository::named(host, repository).and_then(|it| it.ok_or_else(unknown)).map_err(unreadable)?;
    let (name, version) = chart.split_once('@').unwrap_or((chart, ""));
    Charts::new(host).fetch(&repository, name, Some(version))
}
