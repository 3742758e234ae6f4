//! Records how a rollout has ended, and tidies up after it.

use std::time::Duration;

use futures::future::{join_all, try_join_all};
use lockage_core::object::id::kinds;
use lockage_core::object::refusal::Refusal;
use lockage_core::plan::observed::Seen;
use lockage_core::record::{Outcome, Revision};
use lockage_core::rollout::{Hooks, Stage};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::stages;
use super::state::Rollout;
use crate::cluster::{Cluster, Endpoint};
use crate::error::Error;
use crate::record::Lease;

/// The pauses before each look at a CRD that is not established yet.
const ESTABLISHING: [Duration; 4] =
    [Duration::ZERO, Duration::from_millis(200), Duration::from_millis(400), Duration::from_millis(800)];

/// `message` is `why`, with how many changes were made.
pub async fn close(rollout: &mut Rollout<'_>, outcome: Outcome, why: &str, message: &str) -> Result<(), Error> {
    if rollout.ledger.is_erased || rollout.ledger.lease.as_ref().is_none_or(Lease::is_lost) {
        return Ok(());
    }
    // A revision that fails with its canary still there stays open, so that the next run finishes this.
    if matches!(outcome, Outcome::Failed | Outcome::TimedOut) && rollout.has_begun() {
        if rollout.ledger.record().canary.as_ref().is_some_and(|canary| canary.is_in_steps()) {
            rollout.ledger.canary_mut().into_iter().for_each(|canary| canary.fail(why));
            rollout.commit().await?;
        }
        stages::run(rollout, &Stage::RemoveCanary).await?;
    }
    if outcome == Outcome::Failed {
        stages::run(rollout, &Stage::DeleteHooks(Hooks::AfterFailure)).await?;
    }

    if outcome.is_good() {
        let options = rollout.survey().options();
        for (namespace, release) in
            rollout.plan.helm_releases().iter().filter(|_| options.retire_helm || options.take_over)
        {
            retire(&rollout.cluster, rollout.plan.old_owners.storage_of(namespace, release), release)
                .await
                .map_err(Error::doing(format!("retire the Helm release {release}")))?;
        }
        for entry in rollout.ledger.stored.record.inventory.values_mut() {
            rollout.ledger.dirty |= entry.helm_release.take().is_some() | std::mem::take(&mut entry.adopted);
        }
        settle_definitions(rollout).await;
    }
    let now = rollout.cluster.now();
    // A repair that fails says nothing of the content, which was rolled out well before.
    let open = |active: &&mut Revision| {
        active.outcome == Outcome::Progressing || (active.outcome.is_good() && outcome.is_good())
    };
    if let Some(active) = rollout.ledger.active_mut().filter(open)
        && (active.outcome, outcome) != (Outcome::Succeeded, Outcome::Applied)
        && outcome != Outcome::Progressing
    {
        active.outcome = outcome;
        active.finished.get_or_insert(now);
        active.message = if matches!(outcome, Outcome::Succeeded | Outcome::Applied) {
            String::new()
        } else {
            message.chars().take(1000).collect()
        };
        rollout.ledger.dirty = true;
    }
    // Until the record has been written once, nothing else has been either.
    if !rollout.has_begun() {
        return Ok(());
    }
    rollout.commit().await?;
    if let Err(refusal) = rollout.ledger.stored.sweep(&rollout.cluster).await {
        rollout.cluster.warn(&format!("old parts of the record are left for the next run to delete: {refusal}"));
    }
    Ok(())
}

/// Deletes Helm's own record of a release, and none of its objects.
async fn retire(cluster: &Cluster, namespace: &str, release: &str) -> Result<(), Refusal> {
    let endpoint = Endpoint::built_in(kinds::SECRET);
    let list = endpoint.list(namespace).with("labelSelector", &format!("owner=helm,name={release}"));
    let records =
        cluster.list(&endpoint, &list.with("fieldSelector", "type=helm.sh/release.v1").metadata_list()).await?;
    let deletes = records.iter().map(async |record| {
        cluster.find::<Value>(&endpoint.delete(&record.id(), json!({"uid": record.uid()}), false)).await
    });
    try_join_all(deletes).await.map(drop)
}

/// Records the stamps of established CRDs, so that later runs need not read them whole. One that a run without a
/// wait has just created is given a moment for that, which the server seldom needs all of.
async fn settle_definitions(rollout: &mut Rollout<'_>) {
    let observer = &rollout.survey().observer;
    let written = rollout.survey().members().iter().zip(&rollout.members);
    let looks = written.filter(|(member, _)| member.id.gk() == kinds::CRD).map(async |(member, progress)| {
        let stamped = |seen: &Seen| Some((&member.id, seen.fingerprint, seen.stamp?));
        let (mut known, endpoint) = (stamped(progress.observed.seen()?), progress.endpoint.as_ref()?);
        for pause in ESTABLISHING.into_iter().filter(|_| progress.state.is_some()) {
            if known.is_none() {
                sleep(pause).await;
                known = stamped(observer.one(endpoint, &member.id, false).await.seen()?);
            }
        }
        known
    });
    for (id, fingerprint, stamp) in join_all(looks).await.into_iter().flatten() {
        let entry = rollout.ledger.stored.record.inventory.get_mut(id);
        if let Some(entry) = entry.filter(|entry| entry.applied.is_some_and(|it| it.fingerprint == fingerprint)) {
            rollout.ledger.dirty |= entry.settled.replace(stamp) != Some(stamp);
        }
    }
}
