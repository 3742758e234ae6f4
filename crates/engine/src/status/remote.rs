//! An App of a remote cluster as its own status has it, for views that do not go to that cluster.

use lockage_core::Object;
use lockage_core::app::{AppStatus, Destination};
use lockage_core::health::Health;
use lockage_core::object::text;
use serde::Deserialize;

use super::inspect::Glance;

pub fn is_remote(app: &Object) -> bool {
    app["spec"]["cluster"].is_object()
}

pub fn glance(app: &Object) -> Glance {
    let status = AppStatus::deserialize(&app["status"]).unwrap_or_default();
    let secret = text(&app["spec"]["cluster"]["secretRef"]["name"]);
    let named = if secret.is_empty() { "this cluster".into() } else { format!("the cluster of the Secret {secret}") };
    let place = Destination::of(app).map_or(named, |it| it.to_string());
    let health = status.health.unwrap_or(Health::Unknown);
    let trouble = status.conditions.iter().find(|condition| condition.kind == "Healthy" && !condition.holds());
    let trouble = trouble.map(|condition| format!(": {}", condition.message)).unwrap_or_default();
    let (id, active) = (app.app_id(), status.history.first());
    Glance {
        revision: status.revision.unwrap_or_default(),
        health,
        outcome: active.and_then(|active| active.outcome()),
        objects: status.summary.total,
        updated: active.map(|active| active.started),
        ..Glance::unknown(id, format!("in {place}, as the controller last saw it{trouble}"))
    }
}
