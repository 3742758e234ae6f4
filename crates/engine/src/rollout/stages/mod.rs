//! Carries out each kind of [`Stage`]. A stage does all that can be done now, never sleeps, and can be repeated.

mod begin;
mod canary_step;
mod checkpoint;
mod delete_hooks;
mod delete_test_objects;
mod drain;
mod erase;
mod hand_over;
mod phase;
mod phase_of_apps;
mod prune;
mod remove_canary;
mod test;

use lockage_core::rollout::Stage;

pub use self::phase::judge;
use super::pass::Pass;
use super::state::Rollout;
use crate::error::Error;

pub async fn run(rollout: &mut Rollout<'_>, stage: &Stage) -> Result<Pass, Error> {
    match stage {
        Stage::Begin => begin::delivery(rollout).await,
        Stage::BeginDeletion => begin::deletion(rollout).await,
        Stage::Phase { phase, gate } => phase::run(rollout, *phase, gate).await,
        Stage::PhaseOfApps { phase, gate, removals } => phase_of_apps::run(rollout, *phase, gate, removals).await,
        Stage::Checkpoint(gates_passed) => checkpoint::run(rollout, *gates_passed).await,
        Stage::DeleteTestObjects(which) => delete_test_objects::run(rollout, *which).await,
        Stage::Test(through) => test::run(rollout, *through).await,
        Stage::Write(members) => phase::ahead(rollout, members).await,
        Stage::CanaryStep { step, tests } => Box::pin(canary_step::run(rollout, *step, *tests)).await,
        Stage::RestoreTraffic => Box::pin(remove_canary::restore_traffic(rollout)).await,
        Stage::RemoveCanary => Box::pin(remove_canary::run(rollout)).await,
        Stage::Accept => Ok(Pass::Done),
        Stage::HandOver => hand_over::run(rollout).await,
        Stage::Prune(batch) => prune::run(rollout, batch).await,
        Stage::Drain { removals, waits } => Ok(drain::run(rollout, removals, *waits).await),
        Stage::DeleteHooks(which) => delete_hooks::run(rollout, *which).await,
        Stage::Erase => erase::run(rollout).await,
    }
}
