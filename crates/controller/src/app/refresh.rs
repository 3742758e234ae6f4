//! Reads an App's sources, unless all that went into its last delivery is as it was.

use std::collections::HashMap;
use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use lockage_core::AppId;
use lockage_core::api::AppSpec;
use lockage_core::app::reconciler::Failure;
use lockage_core::app::{Basis, Commits, Desired};
use lockage_core::object::digest::{Digest, Hasher};
use lockage_engine::cluster::{Cluster, locked};
use lockage_source::{Following, Heads, Wake};
use serde_json::json;
use tokio::sync::{OnceCell, OwnedSemaphorePermit};

use super::fetch::{Fetch, Fetched};
use super::queues::Queue;
use crate::runtime::{Controller, Inputs, Site, failure};

/// The Apps that are looked at within this time share one look at the cluster's APIs.
const APIS_KEPT: Duration = Duration::from_secs(2);

pub struct Refresh {
    pub id: AppId,
    pub desired: Arc<Desired>,
    /// A listing of refs that was made before this will not do.
    pub since: Instant,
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

/// A digest of the version and the APIs of each server, which charts are rendered for.
#[derive(Default)]
pub struct Apis(Mutex<HashMap<String, Asked>>);

type Asked = (Instant, Arc<OnceCell<Digest>>);

impl Apis {
    async fn of(&self, cluster: &Cluster) -> Option<Digest> {
        let cell = {
            let mut all = locked(&self.0);
            all.retain(|_, (asked, _)| asked.elapsed() < APIS_KEPT);
            all.entry(cluster.server().to_owned()).or_insert_with(|| (Instant::now(), Arc::default())).1.clone()
        };
        let ask = async || cluster.capabilities().await.map(|all| Hasher::default().value(&json!(all)).finish());
        cell.get_or_try_init(ask).await.ok().copied()
    }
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
        let surroundings = Box::pin(self.surroundings(&mut fetch, apis, &site.cluster)).await;
        let (before, wake) = (self.following.clone(), self.wake.clone());
        let follow = move || {
            before.retire();
            (isolation.follow(&fetch.request, &fetch.app.spec, &wake), fetch, place)
        };
        let (heads, fetch, place) = tokio::task::spawn_blocking(follow).await.map_err(|_| failure::fault())?;
        (self.following, self.commit) = (heads.following.clone(), heads.commit.clone());
        if let Some(basis) =
            self.basis.as_ref().filter(|it| digest(surroundings, &heads, &it.paths).as_ref() == Some(&it.digest))
        {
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
            let digest = digest(surroundings, &heads, &paths)
                .filter(|_| is_closed && !looks_up && !rendered.reads.is_open_ended);
            fetched.basis = digest.map(|digest| Basis { digest, paths, revision: 0 });
        }
        Ok(Refreshed::Fetched(fetched.into()))
    }

    /// Of all that goes into a render but git. The render is held to the same ConfigMaps and Secrets.
    async fn surroundings(&self, fetch: &mut Fetch, apis: &Apis, cluster: &Cluster) -> Option<Digest> {
        let named = self.desired.spec.references.iter().map(|(kind, name)| (*kind, name.as_str()));
        let inputs = Inputs::default().named(named.collect(), &cluster.at_hub(), &self.id.namespace).await.ok()?;
        let mut hasher = Hasher::default();
        hasher.digest(self.desired.spec.digest).value(&json!([
            env!("CARGO_PKG_VERSION"),
            cluster.server(),
            inputs.versions()
        ]));
        // A Fleet's App has been held to its pins by an earlier read, which this must not outdate.
        if fetch.request.pinning.is_none() {
            inputs.supply(&mut fetch.request);
        }
        if fetch.app.spec.sources.iter().any(|source| source.is_chart()) {
            hasher.digest(apis.of(cluster).await?);
        }
        Some(hasher.finish())
    }
}

/// A Test that is named may be one in the cluster, which only a plan reads.
fn names_tests(spec: &AppSpec) -> bool {
    !spec.named_tests().is_empty()
}

fn digest(surroundings: Option<Digest>, heads: &Heads, paths: &[Vec<String>]) -> Option<String> {
    Some(Hasher::default().digest(surroundings?).digest(heads.mark(paths)?).finish().to_string())
}
