//! An app's health now, from its record and its live objects.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{BoxFuture, join_all};
use futures::{FutureExt, TryFutureExt};
use lockage_core::app::drift_digest;
use lockage_core::health::{Health, Rules};
use lockage_core::object::digest::Digest;
use lockage_core::object::id::kinds;
use lockage_core::plan::observed::Observed;
use lockage_core::record::{Entry, Record};
use lockage_core::rollout::report::{Resource, Status};
use lockage_core::{AppId, Object, ObjectRef};

use crate::cluster::{Cluster, Endpoint};
use crate::error::Error;
use crate::observe::{Evidence, needs_owned};
use crate::observe::{Observer, Query};
use crate::observe::{Signal, Subject, Watcher};
use crate::record::{Stored, head_name};

/// A burst of events is looked at once.
const QUIET: Duration = Duration::from_millis(250);

/// The record of an app that exists.
pub async fn record(cluster: &Cluster, app: &AppId) -> Result<Record, Error> {
    Some(Stored::load(cluster, app).await?)
        .filter(Stored::exists)
        .map(|stored| stored.record)
        .ok_or_else(|| Error::NoSuchApp(app.clone()))
}

pub async fn status(cluster: &Cluster, app: &AppId, record: &Record) -> Result<Status, Error> {
    look(cluster, app, record, &|_| {}).await.map(|look| look.status)
}

/// Shows the app's status, and again whenever it changes. It returns only on an error that will not pass.
pub async fn follow(cluster: &Cluster, app: &AppId, show: impl FnMut(&Status)) -> Error {
    let look = || {
        let look = async { look(cluster, app, &record(cluster, app).await?, &|_| {}).await };
        look.map_ok(|look| (look.status, look.subjects)).boxed()
    };
    follow_with(cluster, app, look, |status| status.health == Health::Healthy, show).await
}

fn record_subject(app: &AppId) -> Subject {
    Subject::Named((Endpoint::built_in(kinds::CONFIG_MAP).into(), app.namespace.clone()), head_name(app))
}

/// `look` gives a view, and what would have to be watched to see it change.
pub(super) async fn follow_with<'a, T: PartialEq>(
    cluster: &Cluster,
    app: &AppId,
    look: impl Fn() -> BoxFuture<'a, Result<(T, Vec<Subject>), Error>>,
    is_settled: impl Fn(&T) -> bool,
    mut show: impl FnMut(&T),
) -> Error {
    let mut watcher = Watcher::new(cluster, app);
    watcher.cover([record_subject(app)]);
    let mut shown = None;
    loop {
        match look().await {
            Ok((status, subjects)) => {
                watcher.cover(subjects);
                if shown.as_ref() != Some(&status) {
                    show(shown.insert(status));
                }
            }
            Err(error) if error.is_transient() && shown.is_some() => cluster.warn(&format!("{error}; trying again")),
            Err(error) => return error,
        }
        // A verdict can also change by time alone, as that of a resource which never gets a status does.
        let unsettled = shown.as_ref().is_some_and(|shown| !is_settled(shown));
        let _ = tokio::time::timeout(Duration::from_secs(if unsettled { 15 } else { 3600 }), watcher.next()).await;
        let quiet = tokio::time::Instant::now() + QUIET;
        while tokio::time::timeout_at(quiet, watcher.next()).await.is_ok() {}
    }
}

/// Is shown each live member.
pub type See<'a> = &'a (dyn Fn(&Object) + Sync);

pub(super) struct Look {
    pub status: Status,
    /// The members that are there, and not as they were last written.
    pub changed: Vec<ObjectRef>,
    /// What would have to be watched to see it change.
    pub subjects: Vec<Subject>,
}

pub(super) fn look<'a>(
    cluster: &'a Cluster,
    app: &'a AppId,
    record: &'a Record,
    see: See<'a>,
) -> BoxFuture<'a, Result<Look, Error>> {
    Box::pin(async move {
        let entries: Vec<_> = record.inventory.iter().collect();
        let (statuses, subjects) = survey(cluster, app, &record.rules, &entries, entries.len(), see).await?;
        let changed = statuses.iter().filter(|it| it.departure.is_some() && it.resource.health != Health::Missing);
        let changed = changed.map(|it| it.resource.id.clone()).collect();
        let counted = statuses.into_iter().map(|MemberStatus { resource, counts, .. }| (resource, counts));
        let troubles = super::canary::troubles(cluster, record.canary.as_ref()).await;
        let others = Vec::from_iter(counted.filter(|(resource, _)| troubles.iter().all(|it| it.id != resource.id)));
        let all = others.into_iter().chain(troubles.into_iter().map(|it| (it, true)));
        Ok(Look { status: Status::new(app, record, all.collect()), changed, subjects })
    })
}

/// What one look says of one member.
#[derive(Clone, Debug, PartialEq)]
pub struct MemberStatus {
    pub resource: Resource,
    /// Whether it counts against the app's health.
    pub counts: bool,
    /// Set if it is not as it was last written, and then different for each state. Only a plan can tell if it is drift.
    pub departure: Option<Digest>,
}

/// Looks at these entries of the inventory, and shows each live object to `inspect`. What is gone and is not missed
/// has no status.
pub async fn member_statuses(
    cluster: &Cluster,
    app: &AppId,
    record: &Record,
    entries: &[(&ObjectRef, &Entry)],
    inspect: impl Fn(&Object) + Sync,
) -> Result<Vec<MemberStatus>, Error> {
    // A few members of a large app are asked for by name, and not by listing all of their kind.
    let together = if entries.len() * 10 < record.inventory.len() { 1 } else { entries.len() };
    survey(cluster, app, &record.rules, entries, together, inspect).await.map(|(statuses, _)| statuses)
}

async fn survey(
    cluster: &Cluster,
    app: &AppId,
    rules: &Rules,
    entries: &[(&ObjectRef, &Entry)],
    together: usize,
    inspect: impl Fn(&Object) + Sync,
) -> Result<(Vec<MemberStatus>, Vec<Subject>), Error> {
    cluster.discover(&entries.iter().map(|(id, entry)| (id.group_kind(), entry.version.clone())).collect()).await?;
    let queries: Vec<Query<'_>> = entries
        .iter()
        .map(|(id, entry)| {
            let served = cluster.served(&id.group_kind(), &entry.version);
            Query { id, served, entry: Some(entry), recallable: false }
        })
        .collect();
    let observer =
        Observer::new(cluster, app, rules, queries.iter().filter_map(|query| query.served.endpoint())).await?;
    let learn = |_, seen: &mut lockage_core::plan::observed::Seen| {
        seen.object.iter().for_each(|object| cluster.secrets().learn(object));
        seen.object.iter().for_each(&inspect);
        seen.trim();
    };
    let looks = queries.chunks(together.max(1)).map(|some| observer.all(some, learn));
    let observed: Vec<Observed> = join_all(looks).await.into_iter().flatten().collect();
    if let Some(Observed::Unreadable(refusal)) =
        observed.iter().find(|observed| matches!(observed, Observed::Unreadable(refusal) if refusal.code == 0))
    {
        return Err(Error::doing(format!("read the objects of {app}"))(refusal.clone()));
    }

    let owners = entries.iter().zip(&observed).filter(|((id, _), observed)| needs_owned(id, observed));
    let homes: BTreeSet<&str> = owners.map(|((id, _), _)| id.namespace.as_str()).collect();
    let owned: Vec<Subject> = homes.iter().flat_map(|namespace| Subject::owned(namespace)).collect();
    let mut evidence = Evidence::default();
    evidence.list_owned(cluster, &homes).await?;

    let troubled =
        observed.iter().filter_map(Observed::object).map(Object::namespace).filter(|namespace| !namespace.is_empty());
    let related = troubled.collect::<BTreeSet<_>>().into_iter().flat_map(Subject::related);
    let related: Vec<Subject> = related.filter(|subject| !owned.contains(subject)).collect();
    let lists = related
        .iter()
        .map(async |subject| cluster.listing(subject.endpoint(), &subject.list(app)).await.unwrap_or_default());
    for (subject, objects) in related.iter().zip(join_all(lists).await) {
        evidence.take_in(subject.collection().clone(), Signal::Listed(objects));
    }

    let mut statuses = Vec::new();
    for ((id, entry), observed) in entries.iter().copied().zip(&observed) {
        let gone = observed.seen().is_none_or(|seen| !seen.marks.is_deletable(app, entry))
            && !matches!(observed, Observed::Unreadable(_));
        if gone
            && (entry.left.is_some()
                || (entry.hook
                    && !entry.intent
                    && !matches!(entry.run, Some(lockage_core::record::JobOutcome::Failed { .. }))))
        {
            continue;
        }
        let (verdict, causes) = evidence.with_owned(id, observed, observed.verdict(app, entry));
        // What has left the source, or is a hook of another occasion, is shown without counting against the app.
        let counts = verdict.blocks && entry.left.is_none() && !(entry.hook && entry.phase.is_empty());
        let mut resource = evidence.explain(
            cluster,
            Resource { causes, ..Resource::new(id.clone(), &entry.phase, verdict) },
            observed.object(),
        );
        if entry.left.is_some() {
            resource.message = format!("{}; {}", Resource::LEAVING, resource.message);
        }
        statuses.push(MemberStatus { resource, counts, departure: drift_digest(app, entry, observed) });
    }
    let endpoints =
        queries.iter().filter_map(|query| Some((Arc::clone(query.served.endpoint()?), query.id.namespace.clone())));
    let subjects =
        endpoints.collect::<BTreeSet<_>>().into_iter().map(Subject::Members).chain(related).chain(owned).collect();
    Ok((statuses, subjects))
}
