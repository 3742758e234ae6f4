//! Ends a canary's round: its traffic goes back before the real objects are written, and its objects go after.

use lockage_core::object::id::kinds;

use crate::error::Error;
use crate::event::Event;
use crate::rollout::canary::{give_back, take_down};
use crate::rollout::pass::Pass;
use crate::rollout::state::Rollout;

/// A narrowed Service would lose its Pods as their Deployment replaces them. The canary's have passed, and join it.
pub async fn restore_traffic(rollout: &mut Rollout<'_>) -> Result<Pass, Error> {
    if let Some(canary) = &rollout.ledger.record().canary {
        give_back(&rollout.cluster, rollout.survey().app(), canary, kinds::HTTP_ROUTE).await?;
        give_back(&rollout.cluster, rollout.survey().app(), canary, kinds::SERVICE).await?;
    }
    Ok(Pass::Done)
}

pub async fn run(rollout: &mut Rollout<'_>) -> Result<Pass, Error> {
    let (cluster, app) = (rollout.cluster.clone(), rollout.survey().app());
    let is_due = rollout.ledger.record().canary.as_ref().is_some_and(|canary| canary.has_objects());
    if is_due
        && rollout.ledger.is_writable()
        && let Some(canary) = rollout.ledger.canary_mut()
    {
        take_down(&cluster, app, canary).await?;
        cluster.tell(Event::Notice(format!("the canary of revision {} is removed", canary.revision)));
    }
    rollout.commit().await.map(|()| Pass::Done)
}
