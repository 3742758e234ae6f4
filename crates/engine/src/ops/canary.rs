//! Approves or aborts a canary, from outside the run that began it.

use std::time::Duration;

use lockage_core::AppId;
use lockage_core::record::{CanaryRecord, CanaryState, Outcome};

use crate::cluster::Cluster;
use crate::error::Error;
use crate::record::{Lease, Stored, ask_to_abort};
use crate::rollout::canary::take_down;

/// A run hears of an abort between two of its requests, and may then have a rollback to make.
const PATIENCE: Duration = Duration::from_secs(300);

/// Notes in the record that `who` approves the step which `approval` names. The next run goes on from there.
pub async fn approve_canary(cluster: &Cluster, app: &AppId, approval: &str, who: &str) -> Result<(), Error> {
    under_lease(cluster, app, who, async |cluster, stored| {
        if let Some(broken) = crate::status::canary::troubles(cluster, stored.record.canary.as_ref()).await.first() {
            return Err(Error::Impossible(format!("the step cannot be approved: {}: {}", broken.id, broken.message)));
        }
        let canary = stored.record.canary.as_mut().filter(|it| it.awaits_approval() && it.approval(app) == approval);
        let gone = || Error::Impossible("that step no longer waits for approval; see `lockage status`".into());
        canary.ok_or_else(gone)?.approved_by = Some(who.to_owned());
        stored.commit(cluster).await
    })
    .await
}

/// Removes the canary and fails its revision, whose number it gives. A run that is under way does that itself.
pub async fn abort_canary(cluster: &Cluster, app: &AppId, who: &str) -> Result<u64, Error> {
    let is_abortable = |it: &CanaryRecord| it.is_in_steps() || (it.state == CanaryState::Failed && it.has_objects());
    let asked = match crate::status::record(cluster, app).await?.canary {
        Some(canary) if is_abortable(&canary) => canary,
        Some(CanaryRecord { state: CanaryState::Promoting, .. }) => {
            return Err(Error::Impossible(format!("the canary of {app} has passed; `lockage rollback` goes back")));
        }
        _ => return Err(Error::Impossible(format!("{app} has no canary that runs"))),
    };
    ask_to_abort(cluster, app, &asked, who).await?;
    under_lease(cluster, app, who, async |cluster, stored| {
        let Some(mut canary) = stored.record.canary.clone().filter(|it| it.token(app) == asked.token(app)) else {
            return Ok(());
        };
        if !is_abortable(&canary) && canary.state != CanaryState::Failed {
            return Err(Error::Impossible("its last step had just passed; `lockage rollback` goes back".into()));
        }
        if canary.is_in_steps() {
            canary.fail(&format!("canary step {} of {} was aborted by {who}", canary.passed + 1, canary.total()));
            stored.record.canary = Some(canary.clone());
            stored.commit(cluster).await?;
        }
        take_down(cluster, app, &mut canary).await?;
        if let Some(active) = stored.record.revisions.last_mut().filter(|it| it.outcome != Outcome::Failed) {
            (active.outcome, active.finished) = (Outcome::Failed, Some(cluster.now()));
            active.message.clone_from(&canary.message);
        }
        stored.record.canary = Some(canary);
        stored.commit(cluster).await
    })
    .await?;
    Ok(asked.revision)
}

async fn under_lease(
    cluster: &Cluster,
    app: &AppId,
    who: &str,
    work: impl AsyncFnOnce(&Cluster, &mut Stored) -> Result<(), Error>,
) -> Result<(), Error> {
    let lease = Lease::acquire(cluster, app, who, PATIENCE).await?;
    let done = async { work(&lease.guard(cluster), &mut Stored::load(cluster, app).await?).await }.await;
    lease.release().await;
    done
}
