//! The list of apps: which there are, and a row for each.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::FutureExt;
use lockage_core::AppId;
use lockage_core::app::seat::seat_of;
use lockage_core::app::{Headline, Standing, Tone};
use lockage_core::object::{items, text};
use lockage_engine::cluster::{Call, Cluster};
use lockage_engine::live::Renew;
use lockage_engine::status::{Glance, is_remote};
use serde::Serialize;
use serde_json::{Value, json};

use super::app::{headline, inspect};
use super::made::{by_tone, in_words, own_objects};
use crate::ui::context::{Context, in_own_run};

#[derive(PartialEq)]
pub struct Index {
    pub apps: BTreeSet<AppId>,
    /// Why some may be missing.
    problem: Option<String>,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub glance: Glance,
    pub headline: Headline,
    /// Why it may not be current.
    pub doubt: Option<String>,
    pub by: Option<&'static str>,
    pub delivery: Value,
    pub standing: Value,
    /// That of its controller, if the row has nothing but what that one wrote.
    #[serde(rename = "toldBy")]
    pub told_by: Option<String>,
    #[serde(skip)]
    pub seat: Option<String>,
    /// The App elsewhere in this cluster that it is the record of.
    #[serde(skip)]
    pub hub_app: Option<AppId>,
}

impl Row {
    pub fn unknown(app: &AppId, why: String) -> Self {
        Self {
            glance: Glance::unknown(app.clone(), why.clone()),
            headline: Headline::new(None, [why], &Standing::default()),
            doubt: None,
            by: None,
            delivery: Value::Null,
            standing: in_words(&Standing::default()),
            told_by: None,
            seat: None,
            hub_app: None,
        }
    }

    pub fn unread(app: &AppId) -> Self {
        let row = Self::unknown(app, String::new());
        Self { headline: Headline { word: "Reading".into(), ..row.headline }, ..row }
    }
}

pub async fn index(context: Arc<Context>, cluster: Cluster) -> Result<(Index, Renew), String> {
    let namespace = &context.namespace;
    let (recorded, controlled) = futures::join!(
        lockage_engine::apps(&cluster, namespace),
        own_objects(&cluster, "App", namespace, Call::metadata_list)
    );
    let problem = controlled.as_ref().err().map(|why| format!("{why}; those that have delivered nothing are left out"));
    let controlled = controlled.iter().flatten().flatten().map(|app| app.app_id());
    let apps = recorded.map_err(|error| error.to_string())?.into_iter().chain(controlled).collect();
    Ok((Index { apps, problem }, by_tone(Tone::Wait)))
}

pub async fn row(context: Arc<Context>, cluster: Cluster, app: AppId) -> Result<(Row, Renew), String> {
    let _turn = context.rows.acquire().await;
    let id = &app;
    let (found, _) =
        in_own_run(&cluster, |cluster| async move { inspect(&cluster, id, &|_| {}).await }.boxed()).await?;
    let is_told = found.app.as_ref().is_some_and(is_remote);
    let (status, standing, active) = (&found.overview.of_members, &found.overview.delivery, found.record.active());
    let headline = headline(&found);
    let (renew, seat) = (by_tone(headline.tone), found.app.as_ref().map(seat_of));
    let glance = Glance {
        revision: status.revision,
        health: status.health,
        outcome: active.map(|active| active.outcome),
        objects: active.map_or(0, |active| active.objects),
        updated: active.map(|active| active.finished.unwrap_or(active.started)),
        ..Glance::unknown(id.clone(), status.headline())
    };
    let row = Row {
        glance,
        headline,
        doubt: None,
        by: Some(if found.is_controlled { "controller" } else { "command line" }),
        delivery: found.app.as_ref().map_or(Value::Null, |app| app["status"]["delivery"].clone()),
        standing: in_words(standing),
        told_by: seat.clone().filter(|_| is_told),
        seat,
        hub_app: found.hub_app.clone(),
    };
    Ok((row, renew))
}

/// `fleets` is None until they have been read.
pub fn list(context: &Context, index: &Index, fleets: Option<&Value>, rows: Vec<Row>) -> Value {
    let id = |row: &Row| AppId { namespace: row.glance.namespace.clone(), name: row.glance.app.clone() };
    // An App that delivers to another namespace of this cluster is listed once, with the health that is seen there.
    let (seen, mut rows): (Vec<_>, Vec<_>) = rows
        .into_iter()
        .partition(|row| row.hub_app.as_ref().is_some_and(|it| index.apps.contains(it) && *it != id(row)));
    let mut seen = BTreeMap::from_iter(seen.into_iter().filter_map(|row| Some((row.hub_app.clone()?, row))));
    for row in rows.iter_mut().filter(|row| row.told_by.is_some()) {
        if let Some(Row { headline, glance, doubt, .. }) = seen.remove(&id(row)) {
            (row.headline, row.glance.health) = (headline, glance.health);
            (row.doubt, row.told_by) = (row.doubt.take().or(doubt), None);
        }
    }
    rows.extend(seen.into_values());
    rows.sort_by_key(|row| std::cmp::Reverse((row.headline.tone, row.by.is_some(), row.headline.health)));
    let (server, own_fleet) = (context.cluster.server(), context.own_fleet.as_ref().map(|fleet| &fleet.name));
    let warnings =
        Vec::from_iter(index.problem.as_deref().into_iter().chain(fleets.and_then(|it| it["problem"].as_str())));
    let (namespace, fleets) = (&context.namespace, fleets.map(|it| &it["fleets"]));
    let of_fleets = fleets.into_iter().flat_map(items).map(|fleet| text(&fleet["seat"]));
    let seats = BTreeSet::from_iter(rows.iter().filter_map(|row| row.seat.as_deref()).chain(of_fleets));
    json!({
        "server": server, "namespace": namespace, "apps": rows, "fleets": fleets, "ownFleet": own_fleet,
        "warnings": warnings, "seats": seats,
    })
}
