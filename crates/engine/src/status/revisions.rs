//! What stored revisions hold, and how they differ, with Secrets masked. Reading them takes the right to read Secrets.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::{BoxFuture, try_join_all};
use futures::try_join;
use lockage_core::object::diff;
use lockage_core::object::id::kinds;
use lockage_core::record::Record;
use lockage_core::rollout::report::{Action, Change};
use lockage_core::{AppId, Manifest, Object, ObjectRef};
use serde_json::Value;

use crate::cluster::{Cluster, Endpoint};
use crate::error::Error;
use crate::record::Stored;
use crate::record::manifests::manifests_of;

/// Has `cluster` hide what is confidential in the app. Old Pods hold the values of the revision before, and a Secret may
/// have been edited since.
pub(super) async fn learn_confidential(cluster: &Cluster, app: &AppId, record: &Record) -> Result<(), Error> {
    for revision in record.revisions.iter().rev().take(2) {
        manifests_of(cluster, app, record, revision.number).await?;
    }
    let endpoint = Endpoint::built_in(kinds::SECRET);
    let members = record.inventory.keys().filter(|id| id.gk() == kinds::SECRET);
    let live = try_join_all(members.map(|id| cluster.get(&endpoint, id))).await;
    live.map_err(Error::doing("read its Secrets"))?.iter().flatten().for_each(|it| cluster.secrets().learn(it));
    Ok(())
}

pub async fn revision_objects(
    cluster: &Cluster,
    app: &AppId,
    record: &Record,
    number: u64,
) -> Result<Vec<Object>, Error> {
    let manifests = manifests_of(cluster, app, record, number).await?;
    let secrets = cluster.secrets();
    let masked = |Manifest { mut object, confidential, .. }| {
        secrets.mask_object(&mut object, !confidential.is_empty());
        object
    };
    Ok(manifests.into_values().map(masked).collect())
}

/// What each chart was given, by `NAMESPACE/RELEASE/CHART`.
pub async fn revision_values(cluster: &Cluster, app: &AppId, number: u64) -> Result<Vec<(String, Value)>, Error> {
    let stored = Stored::load(cluster, app).await?;
    let (_, renders) =
        try_join!(manifests_of(cluster, app, &stored.record, number), stored.load_renders(cluster, number))?;
    let mut secrets = cluster.secrets();
    renders.iter().flat_map(|render| &render.confidential).for_each(|value| secrets.add(value));
    let all = renders.into_iter().map(|render| {
        let mut values = Value::Object(render.values?);
        secrets.mask_values("", &mut values);
        Some((render.name, values))
    });
    all.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty()).ok_or_else(|| {
        let why = "it has no chart, or was made by a version that kept no values";
        Error::Impossible(format!(
            "revision {number} of {app} has no values: {why}; `lockage get manifests` shows what it holds"
        ))
    })
}

/// How revision `number`'s manifests differ from those of the one before it in the history.
pub fn revision_changes<'a>(
    cluster: &'a Cluster,
    app: &'a AppId,
    record: &'a Record,
    number: u64,
) -> BoxFuture<'a, Result<Vec<Change>, Error>> {
    let before = record.revisions.iter().map(|revision| revision.number).filter(|other| *other < number).max();
    Box::pin(changes_between(cluster, app, record, before, number))
}

pub async fn changes_between(
    cluster: &Cluster,
    app: &AppId,
    record: &Record,
    from: Option<u64>,
    to: u64,
) -> Result<Vec<Change>, Error> {
    let old = async {
        match from {
            Some(from) => manifests_of(cluster, app, record, from).await,
            None => Ok(BTreeMap::new()),
        }
    };
    let (old, new) = try_join!(old, manifests_of(cluster, app, record, to))?;
    let secrets = cluster.secrets();
    let change = |id: &ObjectRef| match (old.get(id), new.get(id)) {
        (Some(old), Some(new)) => {
            let mut diff = diff::between(&old.object, &new.object);
            secrets.mask_changes(id, !(old.confidential.is_empty() && new.confidential.is_empty()), &mut diff);
            (!diff.is_empty()).then(|| Change { diff, ..Change::new(id, "", Action::Update) })
        }
        (old, _) => Some(Change::new(id, "", if old.is_some() { Action::Delete } else { Action::Create })),
    };
    Ok(old.keys().chain(new.keys()).collect::<BTreeSet<_>>().into_iter().filter_map(change).collect())
}
