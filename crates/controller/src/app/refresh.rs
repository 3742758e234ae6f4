//! Reads an App's sources, unless all that went into its last delivery is as it was.

use std::future::pending;
use std::sync::Arc;
use std::time::Instant;

use lockage_core::AppId;
use lockage_core::api::{AppSpec, Source};
use lockage_core::app::reconciler::Failure;
use lockage_core::app::{Basis, Commits, Desired, State};
use lockage_core::object::digest::{Digest, Hasher};
use lockage_source::{Following, Heads, Wake};
use serde_json::json;
use tokio::sync::OwnedSemaphorePermit;

use super::apis::Apis;
use super::fetch::{Fetch, Fetched, failure_of};
use super::queues::Queue;
use crate::runtime::{Controller, Site, failure};

pub struct Refresh {
    pub id: AppId,
    pub desired: Arc<Desired>,
    /// A listing of refs that was made before this will not do.
    pub since: Instant,
    /// The same for a look at the cluster's APIs.
    pub apis_since: Instant,
    /// Of the last delivery, if nothing else calls for a plan.
    pub basis: Option<Basis>,
    pub following: Following,
    pub wake: Wake,
    /// That of the first git origin, once it is known.
    pub commit: Option<String>,
}

pub enum Refreshed {
    Unchanged(Commits),
    Fetched(Box<Fetched>),
}

impl Refresh {
    pub async fn run(
        &mut self,
        controller: &Controller,
        (apis, charts): (&Apis, &Queue),
        site: &Site,
        place: Option<OwnedSemaphorePermit>,
    ) -> Result<Refreshed, Failure> {
        let mut fetch = Fetch::prepare(controller, site, &self.desired).await?;
        fetch.request.fresh_since = Some(self.since);
        let Some(isolation) = controller.isolation.clone() else {
            return Ok(Refreshed::Fetched(fetch.render(controller, site, &self.desired, place).await?.into()));
        };
        let surroundings = Box::pin(self.surroundings(&mut fetch, apis, site)).await;
        let (before, wake) = (self.following.clone(), self.wake.clone());
        let has_downloads = self.basis.is_some() && fetch.app.spec.sources.iter().any(Source::is_download);
        let app = has_downloads.then(|| self.desired.object(&self.id));
        let look = move || {
            before.retire();
            let heads = isolation.follow(&fetch.request, &fetch.app.spec, &wake);
            (heads, app.map_or(Ok(Vec::new()), |app| isolation.downloads(&fetch.request, app)), fetch, place)
        };
        let (heads, downloads, fetch, place) = tokio::task::spawn_blocking(look).await.map_err(|_| failure::fault())?;
        (self.following, self.commit) = (heads.following.clone(), heads.commit.clone());
        let downloads = downloads.map_err(|it| failure_of(it, State::SourceFailed, &site.cluster))?;
        let holds = |it: &&Basis| digest(surroundings, &heads, &it.paths, &downloads).as_ref() == Some(&it.digest);
        if let Some(basis) = self.basis.as_ref().filter(holds) {
            heads.narrow(&basis.paths);
            return Ok(Refreshed::Unchanged(heads.commits));
        }
        let is_closed = !names_tests(&fetch.app.spec);
        let runs_helm = fetch.app.spec.sources.iter().any(|source| source.is_chart() && source.git.is_some());
        let render = Box::pin(fetch.render(controller, site, &self.desired, place));
        let mut fetched = if runs_helm { charts.enter().await.run(render, pending()).await } else { render.await }?;
        let rendered = &fetched.rendered;
        if let Some(paths) = heads.paths_in(&rendered.reads) {
            heads.narrow(&paths);
            let looks_up = rendered.charts.renders.iter().any(|render| !render.lookups.is_empty());
            let digest = digest(surroundings, &heads, &paths, &rendered.reads.downloads)
                .filter(|_| is_closed && !looks_up && !rendered.reads.is_open_ended);
            fetched.basis = digest.map(|digest| Basis { digest, paths, revision: 0 });
        }
        Ok(Refreshed::Fetched(fetched.into()))
    }

    /// Of all that goes into a render but git and downloads. The render is held to the same ConfigMaps and Secrets.
    async fn surroundings(&self, fetch: &mut Fetch, apis: &Apis, site: &Site) -> Option<Digest> {
        let named = self.desired.spec.references.iter().map(|(kind, name)| (*kind, name.as_str()));
        let inputs = fetch.inputs.named(named.collect(), &site.cluster.at_hub(), &self.id.namespace).await.ok()?;
        let mut hasher = Hasher::default();
        let own = json!([env!("CARGO_PKG_VERSION"), site.cluster.server(), inputs.versions()]);
        hasher.digest(self.desired.spec.digest).value(&own);
        inputs.supply(&mut fetch.request);
        if fetch.app.spec.sources.iter().any(|source| source.is_chart()) {
            hasher.digest(fetch.apis.insert(apis.of(site, self.apis_since).await?).1);
        }
        Some(hasher.finish())
    }
}

/// A Test that is named may be one in the cluster, which only a plan reads.
fn names_tests(spec: &AppSpec) -> bool {
    !spec.named_tests().is_empty()
}

fn digest(surroundings: Option<Digest>, heads: &Heads, paths: &[Vec<String>], downloads: &[String]) -> Option<String> {
    let mut hasher = Hasher::default();
    hasher.digest(surroundings?).digest(heads.mark(paths)?);
    Some(downloads.iter().fold(&mut hasher, |hasher, sum| hasher.text(sum)).finish().to_string())
}
