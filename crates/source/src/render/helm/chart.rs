//! A chart, fetched and given its values.

use std::path::PathBuf;

use lockage_core::api::Helm;

use super::contents::Contents;
use super::{dependencies, schema};
use crate::host::{Failure, Host};
use crate::load::values::Values;
use crate::origin::{Fetched, find_chart};

/// A chart that is ready to be rendered.
pub struct Chart {
    /// Holds the scratch folder, if the chart is in one.
    pub(super) fetched: Fetched,
    pub(super) folder: PathBuf,
    pub(super) contents: Contents,
    pub(super) release: String,
    pub(super) namespace: String,
    pub(super) with_crds: bool,
    pub(super) values: Values,
    /// What tells it from the app's other charts, from one revision to the next.
    pub name: String,
}

impl Chart {
    pub fn prepare(
        host: &Host,
        fetched: Fetched,
        options: &Helm,
        namespace: &str,
        values: Values,
    ) -> Result<Self, Failure> {
        let or = |name: &str, fallback: &str| if name.is_empty() { fallback } else { name }.to_owned();
        let release = or(options.release_name.as_deref().unwrap_or(&host.request.app_name), "release-name");
        let read = || {
            if release.starts_with('-') {
                return Err(Failure::new(format!("{release} is not a release's name"), "start it with a letter"));
            }
            let folder = find_chart(&fetched.path)?;
            dependencies::fetch(host, &fetched, &folder)?;
            schema::check(host, &folder)?;
            Ok((Contents::read(&folder)?, folder))
        };
        let (contents, folder) =
            read().map_err(|failure| failure.during(&format!("cannot render {}", fetched.label)))?;
        let (namespace, with_crds) = (or(namespace, "default"), !options.skip_crds && !host.request.skip_crds);
        let name = format!("{namespace}/{release}/{}", contents.name);
        Ok(Self { fetched, folder, contents, release, namespace, with_crds, values, name })
    }

    /// Whether it came as an archive of one folder, to which Helm applies no `.helmignore`. Any other download is a tree
    /// that a chart lies in, as a repository is.
    pub(super) fn is_package(&self) -> bool {
        let Self { fetched, folder, .. } = self;
        fetched.sum.is_some() && fetched.path == fetched.root() && *folder != fetched.path
    }

    pub(super) fn explain(&self, failure: Failure) -> Failure {
        failure.hiding(&self.values.confidential).during(&format!("cannot render {}", self.fetched.label))
    }
}
