//! What a forge is told of a commit's way through a Fleet: one line for each wave.

use super::status::{StoredStatus, WaveState, WaveStatus};
use crate::AppId;
use crate::app::Delivery;
use crate::app::forge::{Notice, Verdict};

impl StoredStatus {
    /// `refused` is a commit that no revision could be made of, and why.
    pub fn notices(&self, fleet: &AppId, refused: Option<(&str, &Delivery)>) -> Vec<Notice> {
        let Some(commit) = refused.map(|(commit, _)| commit).or(self.commit.as_deref()) else { return Vec::new() };
        let has_stopped = self.waves.iter().any(|wave| matches!(wave.state, WaveState::Failed | WaveState::RolledBack));
        let verdict = |wave: &WaveStatus| match (refused, wave.state) {
            (Some((_, why)), _) => Verdict::Failure(why.message.clone()),
            (_, WaveState::Passed) => Verdict::Success,
            (_, WaveState::Failed | WaveState::RolledBack) => Verdict::Failure(self.delivery.message.clone()),
            (_, WaveState::Pending) if has_stopped => Verdict::Failure("An earlier wave has failed".into()),
            (_, WaveState::Pending) => Verdict::Pending("Waiting for an earlier wave"),
            (_, WaveState::AwaitingApproval) => Verdict::Pending("Waiting for approval"),
            (_, WaveState::RollingOut) => Verdict::Pending("Rolling out"),
            (_, WaveState::Baking) => Verdict::Pending("Baking"),
        };
        let notice = |wave: &WaveStatus| Notice {
            context: format!("lockage/{fleet}/{}", wave.name),
            commit: commit.into(),
            verdict: verdict(wave),
        };
        self.waves.iter().map(notice).collect()
    }
}
