//! What a wave does next.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use jiff::SignedDuration;

use super::spec::WaveSpec;
use crate::api::{Approval, CountOrText, Limit, parse_duration};

#[derive(Clone, Debug, PartialEq)]
pub struct Wave {
    pub name: String,
    /// Their indexes in the layout.
    pub targets: Range<usize>,
    pub bake: Duration,
    pub is_manual: bool,
    pub max_concurrency: usize,
    pub max_failures: usize,
}

/// How far a revision has come in one target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetState {
    /// It is suspended, or the run is for others.
    Skipped,
    Pending,
    /// Its cluster does not answer. It counts as failed once the others have had their turn, so that it starves none.
    Unreachable,
    RollingOut,
    /// Its canary waits for approval. It is still under way, so it counts against `maxConcurrency`.
    Unapproved,
    /// It is healthy, and has yet to bake.
    Delivered,
    Passed,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaveStep {
    /// Roll out the target with this index.
    Start(usize),
    /// For a target that is rolling out.
    Wait,
    /// Only an approval in a target lets the wave go on.
    Unapproved,
    Bake,
    Passed,
    Failed,
}

impl Wave {
    /// `active` of its `targets` are not suspended.
    pub(super) fn new(spec: &WaveSpec, targets: Range<usize>, active: usize) -> Self {
        let limit = |written: &Option<CountOrText>, round_up: usize| match Limit::try_from(written.as_ref()?).ok()? {
            Limit::Count(count) => Some(count),
            Limit::Percent(share) => Some((active * share + round_up) / 100),
        };
        Self {
            name: spec.name.clone(),
            targets,
            bake: spec.bake.as_deref().and_then(parse_duration).unwrap_or_default().unsigned_abs(),
            is_manual: spec.approval == Some(Approval::Manual),
            max_concurrency: limit(&spec.max_concurrency, 99).unwrap_or(active).max(1),
            max_failures: limit(&spec.max_failures, 0).unwrap_or(0),
        }
    }

    /// The bake in a form that `{:#}` writes as `1m 30s`.
    pub fn bake_length(&self) -> SignedDuration {
        self.bake.try_into().unwrap_or(SignedDuration::MAX)
    }

    /// The bake as a record states it.
    pub fn bake_seconds(&self) -> u64 {
        self.bake.as_secs() + u64::from(self.bake.subsec_nanos() > 0)
    }

    /// `states` are those of all the Fleet's targets. A wave that has failed still waits for its targets in flight.
    pub fn next(&self, states: &[TargetState]) -> WaveStep {
        let own = &states[self.targets.clone()];
        let count = |state| own.iter().filter(|it| **it == state).count();
        let (failed, running) = (count(TargetState::Failed), count(TargetState::RollingOut));
        let pending = own.iter().position(|state| *state == TargetState::Pending);
        let unapproved = count(TargetState::Unapproved);
        let lost = failed + count(TargetState::Unreachable);
        match pending.filter(|_| failed <= self.max_failures && running + unapproved < self.max_concurrency) {
            Some(index) => WaveStep::Start(self.targets.start + index),
            None if running > 0 => WaveStep::Wait,
            None if lost > self.max_failures => WaveStep::Failed,
            None if unapproved > 0 => WaveStep::Unapproved,
            None if count(TargetState::Delivered) > 0 => WaveStep::Bake,
            // However many may fail, a revision that has worked nowhere has not passed.
            None if lost > 0 && count(TargetState::Passed) == 0 => WaveStep::Failed,
            None => WaveStep::Passed,
        }
    }
}

/// Its name, and what it waits for.
impl fmt::Display for Wave {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let approval = if self.is_manual { ", after approval" } else { "" };
        match self.bake.is_zero() {
            true => write!(f, "{}{approval}", self.name),
            false => write!(f, "{}{approval}, with a bake of {:#}", self.name, self.bake_length()),
        }
    }
}
