//! Health and delivery together, as every view shows them.

use std::collections::BTreeMap;

use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt, join};
use lockage_core::app::Standing;
use lockage_core::health::Health;
use lockage_core::object::refusal::Refusal;
use lockage_core::record::Record;
use lockage_core::rollout::canary::CanaryStatus;
use lockage_core::rollout::report::Status;
use lockage_core::{AppId, Object};
use serde::Serialize;

use super::health::{Look, See, follow_with, look};
use super::inspect::{Glance, glances_with};
use super::remote::{self, is_remote};
use crate::cluster::{Cluster, Endpoint};
use crate::error::Error;
use crate::observe::Subject;
use crate::record::Stored;

/// A [`Status`] or a [`Glance`], with how far the app is delivered.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Overview<T> {
    #[serde(flatten)]
    pub of_members: T,
    pub delivery: Standing,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub canary: Option<CanaryStatus>,
    /// Whether it is both healthy and delivered.
    pub ready: bool,
}

impl<T> Overview<T> {
    pub fn new(of_members: T, health: Health, delivery: Standing) -> Self {
        Self { of_members, ready: health == Health::Healthy && delivery.is_delivered(), delivery, canary: None }
    }
}

/// `app` is what asking for the App gave, which matters only if a controller owns the record or there is none.
fn standing(cluster: &Cluster, record: &Record, is_owned: bool, app: Result<Option<&Object>, &Refusal>) -> Standing {
    match app {
        Ok(Some(app)) => Standing::of_app(app, record, cluster.now()),
        Err(refusal) if is_owned => Standing::unknown(format!("its App cannot be read: {refusal}")),
        _ => Standing::of_record(record),
    }
}

pub async fn overview(cluster: &Cluster, app: &AppId) -> Result<Overview<Status>, Error> {
    look_at_both(cluster, app, &|_| {}).await.map(|(found, _)| found.overview)
}

/// An overview, with what it was made from.
pub struct Inspection {
    pub overview: Overview<Status>,
    pub record: Record,
    /// Its App, if there is one that may be read.
    pub app: Option<Object>,
    /// Whether a controller delivers it.
    pub is_controlled: bool,
    /// The App that does, if that is not beside it.
    pub hub_app: Option<AppId>,
    /// The members that are not as they were last written. Only a plan can tell if that is drift.
    pub changed: Vec<lockage_core::ObjectRef>,
}

pub async fn inspection(cluster: &Cluster, app: &AppId, see: See<'_>) -> Result<Inspection, Error> {
    look_at_both(cluster, app, see).await.map(|(found, _)| found)
}

/// Shows the overview, and again whenever it changes. It returns only on an error that will not pass.
pub async fn follow_overview(cluster: &Cluster, app: &AppId, show: impl FnMut(&Overview<Status>)) -> Error {
    let look = || look_at_both(cluster, app, &|_| {}).map_ok(|(found, subjects)| (found.overview, subjects)).boxed();
    follow_with(cluster, app, look, |it| it.ready, show).await
}

/// With what would have to be watched to see it change.
type Watched = (Inspection, Vec<Subject>);

fn look_at_both<'a>(cluster: &'a Cluster, app: &'a AppId, see: See<'a>) -> BoxFuture<'a, Result<Watched, Error>> {
    Box::pin(async move {
        let (stored, endpoint) = (Stored::load(cluster, app).await?, Endpoint::own("App"));
        let (hub, id) = (cluster.at_hub(), cluster.id_at_hub(app));
        let get = endpoint.get(&endpoint.id(&id.namespace, &id.name)).quiet();
        let (object, looked) = join!(hub.find::<Object>(&get), look(cluster, app, &stored.record, see));
        let Look { mut status, changed, mut subjects } = looked?;
        let is_there = matches!(object, Ok(Some(_)));
        if !stored.exists() {
            if !is_there {
                return Err(Error::NoSuchApp(app.clone()));
            }
            (status.health, status.message) = (Health::Missing, "nothing has been delivered".into());
        }
        let is_beside = cluster.hub_namespace().is_none();
        let elsewhere = object.iter().flatten().find(|app| is_beside && !stored.exists() && is_remote(app));
        if let Some(Glance { health, revision, message, .. }) = elsewhere.map(remote::glance) {
            (status.health, status.revision, status.message) = (health, revision, message);
        }
        subjects.extend(
            (is_there && is_beside).then(|| Subject::Named((endpoint.into(), app.namespace.clone()), app.name.clone())),
        );
        let delivery = standing(cluster, &stored.record, stored.owner.is_some(), object.as_ref().map(Option::as_ref));
        let health = status.health;
        let canary = CanaryStatus::of(&stored.record, app);
        let overview = Overview { canary, ..Overview::new(status, health, delivery) };
        let (is_controlled, hub_app) = (is_there || stored.owner.is_some(), stored.hub_app.filter(|_| is_beside));
        Ok((
            Inspection { overview, record: stored.record, app: object.ok().flatten(), is_controlled, hub_app, changed },
            subjects,
        ))
    })
}

/// The apps in `namespace`, or in all if it is empty: the unhealthy first, and then those that are not delivered.
pub fn overviews<'a>(cluster: &'a Cluster, namespace: &'a str) -> BoxFuture<'a, Result<Vec<Overview<Glance>>, Error>> {
    Box::pin(async move {
        let endpoint = Endpoint::own("App");
        let listed = match cluster.list(&endpoint, &endpoint.list(namespace).quiet()).await {
            Err(refusal) if refusal.code == 404 => Ok(Vec::new()),
            listed => listed,
        };
        // A record here that has the name of a remote App is another app.
        let (remote, local): (Vec<_>, Vec<_>) = listed.iter().flatten().partition(|app| is_remote(app));
        let mut apps: BTreeMap<_, _> = local.into_iter().map(|app| (app.app_id(), app)).collect();
        let of_stored = |stored: &Stored| {
            let app = listed.as_ref().map(|_| apps.get(&stored.app).copied());
            standing(cluster, &stored.record, stored.owner.is_some(), app)
        };
        let mut all = Vec::new();
        for (glance, delivery) in glances_with(cluster, namespace, of_stored).await? {
            apps.remove(&AppId { namespace: glance.namespace.clone(), name: glance.app.clone() });
            let health = glance.health;
            all.push(Overview::new(glance, health, delivery.unwrap_or_default()));
        }
        let undelivered = |(id, app)| (Glance { health: Health::Missing, ..Glance::unknown(id, String::new()) }, app);
        for (glance, app) in
            apps.into_iter().map(undelivered).chain(remote.into_iter().map(|it| (remote::glance(it), it)))
        {
            let health = glance.health;
            all.push(Overview::new(glance, health, Standing::of_app(app, &Record::default(), cluster.now())));
        }
        all.sort_by_key(|it| (std::cmp::Reverse(it.of_members.health), it.ready));
        Ok(all)
    })
}
