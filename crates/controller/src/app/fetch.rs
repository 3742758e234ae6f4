//! Reads an App's sources, as its account and confined.

use std::collections::HashSet;

use lockage_core::AppId;
use lockage_core::api::Assignment;
use lockage_core::app::reconciler::{Cause, Failure};
use lockage_core::app::{Basis, Desired, State};
use lockage_core::object::digest::{Digest, Hasher};
use lockage_core::object::salvage::TOO_DEEP;
use lockage_core::release::Content;
use lockage_engine::Error;
use lockage_engine::charts::Avoid;
use lockage_engine::cluster::Cluster;
use lockage_source::{AppFile, Pinning, Rendered, Request, UNPINNED, Unrendered};

use tokio::sync::OwnedSemaphorePermit;

use super::apis::Look;
use crate::runtime::failure;
use crate::runtime::{Controller, Inputs, NoAccount, Site};
use crate::sources;

/// What the sources hold.
pub struct Fetched {
    pub content: Content,
    /// Without its manifests, which are in `content`.
    pub rendered: Rendered,
    /// None where only another render can tell whether anything has changed.
    pub basis: Option<Basis>,
}

impl Fetched {
    /// The same for two fetches that would make the same revision.
    pub fn digest(&self) -> Digest {
        let mut hasher = Hasher::default();
        for render in &self.rendered.charts.renders {
            hasher.digest(render.cluster).value(&serde_json::json!(render.lookups));
        }
        self.hash_sources(&mut hasher).finish()
    }

    /// The same for two fetches of the same sources and spec, whatever the cluster has become.
    pub fn mark(&self) -> Digest {
        let mut spec = self.content.spec.clone();
        spec.take_control();
        self.hash_sources(Hasher::default().value(&serde_json::json!(spec))).finish()
    }

    fn hash_sources<'a>(&self, hasher: &'a mut Hasher) -> &'a mut Hasher {
        // What a chart generates differs between fetches, until a revision has it.
        let renders = &self.rendered.charts.renders;
        let of_charts: HashSet<_> =
            renders.iter().flat_map(|render| &render.objects).map(|it| it.object.id()).collect();
        let plain = self.content.manifests.iter().filter(|manifest| !of_charts.contains(&manifest.object.id()));
        let hasher = renders.iter().fold(hasher, |hasher, render| hasher.digest(render.source));
        plain.fold(hasher, |hasher, manifest| hasher.value(&manifest.object))
    }
}

pub async fn account(controller: &Controller, id: &AppId, desired: &Desired) -> Result<Cluster, NoAccount> {
    controller.account(&id.namespace, desired.control().service_account_name.as_deref()).await
}

pub async fn site(controller: &Controller, id: &AppId, desired: &Desired) -> Result<Site, Failure> {
    site_as(controller, &account(controller, id, desired).await?, id, desired).await
}

pub async fn site_as(
    controller: &Controller,
    account: &Cluster,
    id: &AppId,
    desired: &Desired,
) -> Result<Site, Failure> {
    Box::pin(controller.site(account, id, desired.control().cluster.as_ref())).await.map_err(|error| match error {
        Error::Kubeconfig(why) => Failure::new(State::Invalid, why),
        error => failure::of_error(account, &error),
    })
}

/// An App that is valid, and how it is to be rendered.
pub struct Fetch {
    pub app: AppFile,
    pub request: Request,
    /// Those that have been read so far.
    pub inputs: Inputs,
    /// Without it, the render asks the cluster.
    pub apis: Option<Look>,
}

impl Fetch {
    pub async fn prepare(
        controller: &Controller,
        Site { cluster, app: id, .. }: &Site,
        desired: &Desired,
    ) -> Result<Self, Failure> {
        let app = desired.object(id);
        if app["spec"] == TOO_DEEP {
            let remedy = "keep its inline objects and values within 120 levels";
            return Err(Failure::new(State::Invalid, format!("the spec is {TOO_DEEP}; {remedy}")));
        }
        let app = lockage_source::app_of_object(app);
        let app = app.map_err(|problems| failure::of_problems(State::Invalid, cluster, &problems))?;
        let (mut request, at_hub) = (controller.render_request(cluster, id, &app.spec), cluster.id_at_hub(id));
        let mut read = Inputs::default();
        if let Some(Assignment { pins, .. }) = &app.spec.fleet {
            let inputs = read.of(&app.spec, &cluster.at_hub(), &at_hub.namespace).await;
            let inputs = inputs.map_err(|error| failure::of_error(cluster, &error))?;
            if let Some((name, _)) = inputs.pins().iter().find(|(name, pin)| pins.get(*name) != Some(pin)) {
                return Err(unpinned(Failure::new(State::Pending, format!("{name} has changed; {UNPINNED}"))));
            }
            inputs.supply(&mut request);
            request.pinning = Some(Pinning::Follow(pins.clone()));
        }
        Ok(Self { app, request, inputs: read, apis: None })
    }

    /// `place` is kept until the render ends, which it does in its own time even if this future is dropped.
    pub async fn render(
        self,
        controller: &Controller,
        Site { cluster, app: id, .. }: &Site,
        desired: &Desired,
        place: Option<OwnedSemaphorePermit>,
    ) -> Result<Fetched, Failure> {
        let (Self { app, mut request, apis, .. }, at_hub) = (self, cluster.id_at_hub(id));
        if app.spec.sources.iter().any(|source| source.is_chart()) {
            let avoid = desired.pin.as_ref().map_or(Avoid::Failed, |pin| Avoid::Revision(pin.source));
            let knowing = apis.map(|look| cluster.clone().knowing(look.0.clone()));
            let link = sources::link(knowing.as_ref().unwrap_or(cluster), id, avoid).await;
            request.link = Some(link.map_err(|error| failure::of_error(cluster, &error))?);
        }
        // What is inline blocks on nothing, and is bounded by the size of an object.
        let isolated =
            controller.isolation.clone().filter(|_| !desired.spec.is_inline).map(|it| (it, desired.object(&at_hub)));
        let render = move || {
            let _place = place;
            let mut rendered = match isolated {
                Some((isolation, object)) => isolation.render(&request, object)?,
                None => lockage_source::render(&request, Some(&app), &|_| {})?,
            };
            let content = sources::content(app.spec, &mut rendered);
            Ok::<_, Unrendered>(Fetched { content, rendered, basis: None })
        };
        let (state, fetched) = match desired.spec.is_inline {
            true => (State::Invalid, Ok(render())),
            false => (State::SourceFailed, tokio::task::spawn_blocking(render).await),
        };
        let fetched = fetched.map_err(|_| Failure::new(state, "a fault in Lockage itself ended the fetch"))?;
        fetched.map_err(|it| failure_of(it, state, cluster))
    }
}

pub fn failure_of(Unrendered { problems, crowded_out }: Unrendered, state: State, cluster: &Cluster) -> Failure {
    match problems.iter().any(|problem| problem.remedy == UNPINNED) {
        true => unpinned(failure::of_problems(State::Pending, cluster, &problems)),
        false => failure::of_problems(state, cluster, &problems).transient_if(crowded_out),
    }
}

fn unpinned(failure: Failure) -> Failure {
    Failure { cause: Cause::Unpinned, ..failure }
}
