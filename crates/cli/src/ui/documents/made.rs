//! What the documents have in common.

use std::time::Duration;

use lockage_core::app::{Standing, Tone};
use lockage_core::{AppId, Object};
use lockage_engine::cluster::{Call, Cluster, Endpoint};
use lockage_engine::live::Renew;
use serde_json::{Value, json};

use crate::flow::exit::Failure;
use crate::flow::remote;

pub type Made<T = Value> = Result<(T, Renew), Failure>;

/// For what changes only with an event. It makes up for a watch that has gone silent.
pub const SELDOM: Renew = Renew::After(Duration::from_secs(300));

/// A deadline or a suspension may run out with no event.
pub fn by_tone(tone: Tone) -> Renew {
    if tone == Tone::Good { SELDOM } else { Renew::After(Duration::from_secs(15)) }
}

/// The cluster that the app is delivered to, and the app there. No other cluster than the dashboard's is watched.
pub async fn located(hub: &Cluster, app: &AppId) -> Result<(Cluster, AppId, Option<Renew>), Failure> {
    let (cluster, app) = remote::locate(hub.clone(), app.clone(), None).await?;
    let renew = cluster.hub_app().map(|_| Renew::Constantly);
    Ok((cluster, app, renew))
}

/// One of our own kinds. None if its CRD is not installed.
pub async fn own_objects(
    cluster: &Cluster,
    kind: &str,
    namespace: &str,
    form: fn(Call) -> Call,
) -> Result<Option<Vec<Object>>, String> {
    let endpoint = Endpoint::own(kind);
    match cluster.list(&endpoint, &form(endpoint.list(namespace))).await {
        Err(refusal) if refusal.code == 404 => Ok(None),
        listed => listed.map(Some).map_err(|refusal| format!("{kind}s cannot be listed: {refusal}")),
    }
}

pub fn in_words(standing: &Standing) -> Value {
    json!({"words": standing.words(), "why": standing.reasons().join("; ")})
}
