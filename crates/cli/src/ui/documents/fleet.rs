//! A Fleet as waves of targets, and the list of those in the cluster.

use std::sync::Arc;

use lockage_core::app::seat::seat_of;
use lockage_core::app::{Headline, Standing, Tone};
use lockage_core::fleet::control::{Desired, StoredStatus};
use lockage_core::fleet::{FleetStatus, TargetStatus};
use lockage_core::health::Health;
use lockage_core::{AppId, Object};
use lockage_engine::cluster::Cluster;
use lockage_engine::live::Renew;
use serde::Deserialize;
use serde_json::{Value, json};

use super::app::awaited_plan;
use super::made::{Made, by_tone, own_objects};
use crate::flow::controlled::Controlled;
use crate::flow::exit::Failure;
use crate::flow::fleet::Steered;
use crate::ui::actions;
use crate::ui::context::Context;

fn standing(cluster: &Cluster, desired: &Desired, status: &StoredStatus) -> Standing {
    let delivery = status.view(desired, &[], true, cluster.now()).delivery.unwrap_or_default();
    let suspended = desired.is_suspended(cluster.now()).then(|| "it is suspended, and so is each target".to_owned());
    Standing { suspended, pinned: desired.rollback_of(status.revision).map(|it| it.revision), ..delivery.into() }
}

fn headline(status: &StoredStatus, standing: &Standing) -> Headline {
    let troubles = status.troubles.iter().take(1).map(|it| format!("{}: {}", it.target, it.message));
    // Targets whose wave has not come are missing, which is no fault.
    Headline::new(status.health.filter(|it| *it != Health::Missing || standing.is_delivered()), troubles, standing)
}

fn stored(fleet: &Object) -> (Desired, StoredStatus) {
    (Desired::of(fleet), StoredStatus::deserialize(&fleet["status"]).unwrap_or_default())
}

pub async fn fleets(context: Arc<Context>, cluster: Cluster) -> Result<(Value, Renew), String> {
    let listed = own_objects(&cluster, "Fleet", &context.namespace, |call| call).await;
    let mut rows = Vec::from_iter(listed.iter().flatten().flatten().map(|fleet| {
        let (desired, status) = stored(fleet);
        (headline(&status, &standing(&cluster, &desired, &status)), fleet.app_id(), status, seat_of(fleet))
    }));
    rows.sort_by_key(|(headline, ..)| std::cmp::Reverse(headline.tone));
    let rows = rows.into_iter().map(|(headline, AppId { namespace, name }, StoredStatus { revision, targets, passed, .. }, seat)| {
        json!({"headline": headline, "namespace": namespace, "name": name, "revision": revision, "targets": targets, "passed": passed, "seat": seat})
    });
    Ok((json!({"fleets": Vec::from_iter(rows), "problem": listed.err()}), by_tone(Tone::Wait)))
}

/// `app` is its App.
fn target(target: &TargetStatus, app: Option<&str>) -> (Headline, Value) {
    let suspended = target.suspended.then(|| "it is suspended".to_owned());
    let (status, standing) = (&target.status, Standing { suspended, ..target.delivery.clone() });
    let health = Some(status.health).filter(|health| status.revision > 0 || *health == Health::Unknown);
    let cause = (status.health != Health::Healthy).then(|| status.headline());
    let headline = Headline::new(health, cause, &standing);
    let shown = json!({
        "name": target.name, "wave": target.wave, "headline": headline, "revision": target.fleet_revision,
        "commit": target.commit, "app": app,
    });
    (headline, shown)
}

pub async fn document(context: &Context, cluster: &Cluster, id: AppId) -> Made {
    let fleet = Steered(Controlled::fleet(cluster.clone(), id));
    let ((object, _), children) = (fleet.0.read().await?, fleet.children(&[]).await?);
    let (desired, status) = stored(&object);
    let (view, standing) =
        (status.view(&desired, &children, false, cluster.now()), standing(cluster, &desired, &status));
    let app_of = |name: &str| children.iter().find(|child| child.notes.target == name).map(|child| &*child.name);
    let targets = Vec::from_iter(view.targets.iter().map(|it| target(it, app_of(&it.name)).1));
    status.warnings.iter().for_each(|warning| cluster.warn(warning));
    let document = json!({
        "name": desired.id.to_string(), "headline": headline(&status, &standing), "revision": status.revision,
        "commit": status.commit, "waves": status.waves, "targets": targets, "revisions": status.revisions,
        "awaited": awaited_plan(&object), "isControlled": true, "seats": [seat_of(&object)], "isHearsay": true,
        "actions": context.acting.as_ref().map(|_| actions::for_fleet(&object, &standing, status.revision)).unwrap_or_default(),
    });
    Ok((document, by_tone(Tone::Wait)))
}

pub async fn of_file(context: &Context, cluster: &Cluster) -> Made {
    let fleet =
        context.own_fleet.as_ref().ok_or_else(|| Failure::Other("start `lockage ui` with --fleet FILE".into()))?;
    let (FleetStatus { fleet, namespace, revision, ready, targets, .. }, warnings) = fleet.look().await?;
    warnings.iter().for_each(|warning| cluster.warn(warning));
    let mut waves = Vec::<(&str, usize)>::new();
    for target in &targets {
        match waves.iter_mut().find(|(name, _)| *name == target.wave) {
            Some((_, count)) => *count += 1,
            None => waves.push((&target.wave, 1)),
        }
    }
    let (headlines, shown): (Vec<_>, Vec<_>) = targets.iter().map(|it| target(it, None)).unzip();
    let counted = headlines.into_iter().zip(&targets).filter(|(_, target)| !target.suspended);
    let worst = counted.max_by_key(|(headline, _)| headline.tone).filter(|(it, _)| ready || it.tone != Tone::Good);
    let headline = worst.map_or(Headline::new(None, [], &Standing::default()), |(headline, target)| Headline {
        why: headline.why.iter().map(|why| format!("{}: {why}", target.name)).collect(),
        ..headline
    });
    let document = json!({
        "name": format!("{namespace}/{fleet}"), "headline": headline,
        "revision": revision, "waves": Vec::from_iter(waves.iter().map(|(name, count)| json!({"name": name, "targets": count}))),
        "targets": shown, "revisions": [], "actions": [], "isControlled": false,
    });
    Ok((document, Renew::Constantly))
}
