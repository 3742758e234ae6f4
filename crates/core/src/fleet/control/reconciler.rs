//! One step of a Fleet: its status, and the writes that follow once that is stored.

use std::collections::BTreeMap;
use std::time::Instant;

use super::child::Child;
use super::desired::Rollback;
use super::leaving::{deleting, let_go, part};
use super::resolved::Resolved;
use super::revision::number;
use super::rollback::roll_back;
use super::roster::{Roster, Seen};
use super::status::{StoredStatus, WaveStatus};
use super::summary::{MOST_TROUBLES, conclude, tally};
use super::waves::{Bakes, Front, Pass};
use super::write::{Listed, Maker, Write};
use crate::Now;
use crate::api::condition::clip;
use crate::app::{Delivery, State};
use crate::fleet::spec::OnFailure;
use crate::fleet::wave::TargetState;

#[derive(Default)]
pub struct Reconciler {
    bakes: Bakes,
}

/// The status is stored first, so that no App is ever ahead of it.
#[derive(Debug, Default)]
pub struct Step {
    pub status: StoredStatus,
    /// By App.
    pub writes: BTreeMap<String, Write>,
    /// To be set on the Fleet.
    pub rollback: Option<Rollback>,
    /// Whether the Fleet's approval has been used, or is of nothing that waits.
    pub is_approval_spent: bool,
    pub needs_finalizer: bool,
    pub wake: Option<Instant>,
}

impl Reconciler {
    pub fn step(&mut self, seen: &Seen, stored: &StoredStatus, now: Now) -> Step {
        let Seen { desired, children, .. } = seen;
        let status = StoredStatus { plan: None, troubles: Vec::new(), ..stored.clone() };
        let mut step = Step { status, needs_finalizer: true, ..Step::default() };
        // A Fleet that was restored from a backup has lost its status.
        step.status.revision = children.values().map(|child| child.given.revision).fold(stored.revision, u64::max);
        let resolved = seen.resolved.filter(|resolved| resolved.of.0 == desired.digest && !desired.is_deleted);
        let delivery = match (&desired.spec, resolved) {
            (Ok(spec), Some(resolved)) => self.deliver(seen, resolved, &Maker::new(desired, spec, now), &mut step, now),
            (Ok(spec), None) => {
                self.bakes.clear();
                without_sources(seen, &Maker::new(desired, spec, now), &mut step, now)
            }
            (Err(why), _) => State::Invalid.because(why),
        };
        let (latest, resumes) = (step.status.revision, desired.suspension().resumes().filter(|at| *at > now.time));
        step.wake = step.wake.into_iter().chain(resumes.map(|at| now.instant + now.until(at))).min();
        if let Some(last) = step.status.revisions.last_mut().filter(|last| last.number == latest && resolved.is_some())
        {
            last.delivery = Delivery { message: clip(&delivery.message, 512), ..delivery.clone() };
        }
        if seen.fault.is_some() {
            step.status.last_handled_reconcile.clone_from(&desired.reconcile);
        }
        step.status.delivery = match seen.fault.filter(|_| !desired.is_deleted) {
            Some(fault) if resolved.is_some() && delivery.state != State::Delivered => {
                fault.state.because(format!("{}; meanwhile, {}", fault.message, delivery.message))
            }
            Some(fault) if delivery.state != State::RolledBack => fault.clone(),
            _ => delivery,
        };
        step.writes.retain(|name, _| !seen.refusals.contains_key(name));
        conclude(seen, stored, &mut step.status, now);
        step
    }

    fn deliver(&mut self, seen: &Seen, resolved: &Resolved, maker: &Maker, step: &mut Step, now: Now) -> Delivery {
        let (desired, roster) = (seen.desired, &Roster::new(seen, resolved));
        let Step { status, writes, .. } = step;
        let listed =
            roster.apps.iter().enumerate().filter_map(|(index, it)| Some((it.0?, Some(Listed { resolved, index }))));
        for (child, listed) in listed.chain(roster.departed.iter().map(|child| (*child, None))) {
            writes.extend(maker.keep(child, listed).map(|write| (child.name.clone(), write)));
        }
        if resolved.of.1 != status.last_handled_reconcile {
            let failed = Vec::from_iter(seen.children.values().filter(|child| child.notes.failure.is_some()));
            for child in &failed {
                self.bakes.remove(&child.name);
                writes.insert(child.name.clone(), Write::note(child, |notes| notes.failure = None));
            }
            if failed.is_empty() {
                status.last_handled_reconcile.clone_from(&resolved.of.1);
            }
        }
        if roster.departed.is_empty() {
            status.established = seen.children.len();
        }
        let before = std::mem::take(&mut status.waves);
        let wave = |name: &String| {
            let WaveStatus { approved_revision, passed_revision, .. } =
                before.iter().find(|it| it.name == *name).cloned().unwrap_or_default();
            WaveStatus { name: name.clone(), approved_revision, passed_revision, ..WaveStatus::default() }
        };
        status.waves = resolved.layout.waves.iter().map(|it| wave(&it.name)).collect();
        status.warnings = resolved.layout.warnings.iter().take(MOST_TROUBLES).map(|it| clip(it, 512)).collect();
        let bakes = &mut self.bakes;
        let mut pass = Pass { seen, resolved, roster, maker, now, status, bakes, writes, wake: None };
        let is_suspended = desired.is_suspended(now.time);
        if !is_suspended && !roster.apps.is_empty() {
            number(&mut pass);
        }
        let rollback = desired.rollback_of(pass.status.revision);
        if !is_suspended {
            let_go(&mut pass);
            pass.welcome(rollback.map_or(u64::MAX, |rollback| rollback.revision));
        }
        let mut states = pass.judge();
        let delivery = match rollback {
            _ if is_suspended => paused(&mut pass, &states, before.clone()),
            Some(rollback) => {
                pass.bakes.clear();
                roll_back(seen, rollback, pass.status, pass.writes)
            }
            None if roster.apps.is_empty() => {
                let held = State::Held.because("the Fleet has no target, so nothing is written and nothing is deleted");
                part(&mut pass).filter(|_| !roster.departed.is_empty()).unwrap_or(held)
            }
            None => {
                let front = pass.advance(states);
                let latest = pass.status.revision;
                if front.has_failed
                    && maker.spec.on_failure == Some(OnFailure::RollBack)
                    && pass.status.completed < latest
                {
                    let why = front.obstacle.as_ref().and_then(|it| it.message.split_once(": ")).map_or("", |it| it.1);
                    let by = format!("onFailure, since {}", clip(why, 512));
                    step.rollback = Some(Rollback { revision: latest.saturating_sub(1), source: latest, by });
                }
                states = front.states.clone();
                finish(&mut pass, front)
            }
        };
        tally(&mut pass, &states, &before);
        let waits_for = |digest: &String| pass.status.plan.as_ref().is_some_and(|plan| plan.digest == *digest);
        let is_deleting = pass.writes.values().any(|write| matches!(write, Write::Delete(_)));
        step.is_approval_spent = desired.approved.as_ref().is_some_and(|it| !waits_for(it)) && !is_deleting;
        step.wake = pass.wake;
        delivery
    }
}

/// Time in which nothing is repaired does not count towards a bake.
fn paused(pass: &mut Pass, states: &[TargetState], before: Vec<WaveStatus>) -> Delivery {
    pass.bakes.clear();
    for wave in &mut pass.status.waves {
        wave.state = before.iter().find(|it| it.name == wave.name).map(|it| it.state).unwrap_or_default();
    }
    let is_whole = states.iter().all(|state| matches!(state, TargetState::Passed | TargetState::Skipped));
    match is_whole && pass.status.completed == pass.status.revision {
        true => State::Delivered.because(format!("revision {} is delivered", pass.status.revision)),
        false => State::Pending.because("it is suspended"),
    }
}

/// Only a revision that every target has passed lets any go.
fn finish(pass: &mut Pass, Front { obstacle, states, .. }: Front) -> Delivery {
    let latest = pass.status.revision;
    let is_lost = |index: &usize| matches!(states[*index], TargetState::Failed | TargetState::Unreachable);
    let lost = Vec::from_iter((0..states.len()).filter(is_lost));
    if obstacle.is_none() {
        pass.status.completed = latest;
    }
    let is_whole = states.iter().all(|state| matches!(state, TargetState::Passed | TargetState::Skipped));
    let delivered = State::Delivered.because(format!("revision {latest} is delivered"));
    let has_had_it = |index: usize| {
        let content = &pass.resolved.wanted[index].content;
        content.is_empty() || pass.roster.apps[index].0.is_some_and(|child| child.has(content) && child.has_passed())
    };
    let is_by_hand = |(child, _): &(Option<&Child>, String)| child.and_then(Child::state) == Some(State::RolledBack);
    // What ails a target after that is a matter of health.
    let is_done = (0..states.len()).all(has_had_it) && !pass.roster.apps.iter().any(is_by_hand);
    match obstacle {
        _ if is_whole && pass.status.completed == latest => part(pass).unwrap_or(delivered),
        _ if is_done && pass.status.completed == latest => delivered,
        Some(obstacle) => obstacle,
        None => State::Failed.because(format!("revision {latest} went through, but not in {}", pass.describe(&lost))),
    }
}

/// For a Fleet that is deleted, or whose present spec has not been read through.
fn without_sources(seen: &Seen, maker: &Maker, step: &mut Step, now: Now) -> Delivery {
    let Seen { desired, children, .. } = seen;
    let is_ours = |child: &&Child| !desired.is_deleted || child.owner.as_ref() == Some(&desired.uid);
    let (own, is_suspended) = (Vec::from_iter(children.values().filter(is_ours)), desired.is_suspended(now.time));
    step.needs_finalizer = !desired.is_deleted || !own.is_empty();
    if desired.is_orphaning {
        return State::Deleting.because("its Apps are being let go");
    }
    for child in &own {
        let delete = || (desired.is_deleted && !is_suspended && !child.is_deleting).then(|| Write::delete(child));
        step.writes.extend(maker.keep(child, None).or_else(delete).map(|write| (child.name.clone(), write)));
    }
    let status = &mut step.status;
    match desired.rollback_of(status.revision) {
        _ if desired.is_deleted && is_suspended => {
            State::Deleting.because("it is suspended, and is deleted once it resumes")
        }
        _ if desired.is_deleted => deleting(&own),
        Some(rollback) if !is_suspended => roll_back(seen, rollback, status, &mut step.writes),
        // A restart alone changes nothing in the status.
        _ if status.observed_generation == desired.generation => status.delivery.clone(),
        _ if is_suspended => State::Pending.because("it is suspended"),
        _ => State::Pending.because("its sources are yet to be read"),
    }
}
