//! One pass over the waves: whom to give the latest revision, who bakes, and where that revision stands.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use super::child::{Child, Lapse};
use super::resolved::Resolved;
use super::roster::{Roster, Seen};
use super::status::{StoredStatus, WaveState, WaveStatus};
use super::write::{Listed, Maker, Write};
use crate::api::condition::whole_seconds;
use crate::app::{ChangeStatus, Delivery, PlanStatus, State};
use crate::fleet::bake::{Bake, Baking};
use crate::fleet::wave::{TargetState, Wave, WaveStep};
use crate::health::Health;
use crate::object::digest::Hasher;
use crate::object::id::kinds;
use crate::words::{count, some_of};
use crate::{Now, ObjectRef};

/// How long a break in a bake may last.
const PATIENCE: Duration = Duration::from_secs(300);
const MOST_NAMED: usize = 50;

/// The bakes in progress, by App. A wave's are over only when its last one is.
pub(super) type Bakes = HashMap<String, TargetBake>;

pub(super) struct TargetBake {
    /// The Fleet's revision that the App was given.
    revision: u64,
    began: Instant,
    bake: Bake,
    state: Baking,
    /// A status is as silent when its controller has died as when all is well. So a bake ends with this request to the
    /// App, and counts once that is answered.
    token: Option<String>,
}

pub(super) struct Pass<'a> {
    pub seen: &'a Seen<'a>,
    pub resolved: &'a Resolved,
    pub roster: &'a Roster<'a>,
    pub maker: &'a Maker<'a>,
    pub now: Now,
    pub status: &'a mut StoredStatus,
    pub bakes: &'a mut Bakes,
    /// By App. The first for each is made, and the next step sees what is left to do.
    pub writes: &'a mut BTreeMap<String, Write>,
    pub wake: Option<Instant>,
}

/// Where the latest revision stands.
pub(super) struct Front {
    /// Why it has not gone through every wave.
    pub obstacle: Option<Delivery>,
    /// That is a failure in a wave that it has never passed.
    pub has_failed: bool,
    /// By target.
    pub states: Vec<TargetState>,
}

/// A plan that does `action` to each App, for an approval to name.
pub(super) fn plan_of(digest: String, home: &str, action: &str, apps: &[(&str, String)]) -> PlanStatus {
    let change = |(name, message): &(&str, String)| {
        let id = (&ObjectRef::new(kinds::APP.0, kinds::APP.1, home, name)).into();
        ChangeStatus { id, action: action.into(), message: message.clone(), diff: Vec::new() }
    };
    PlanStatus { digest, total: apps.len(), changes: apps.iter().take(MOST_NAMED).map(change).collect() }
}

impl<'a> Pass<'a> {
    fn listed(&self, index: usize) -> Listed<'a> {
        Listed { resolved: self.resolved, index }
    }

    fn write(&mut self, index: usize, write: Write) {
        self.writes.entry(self.roster.apps[index].1.clone()).or_insert(write);
    }

    fn give(&mut self, index: usize, spec: Option<serde_json::Value>) {
        let (child, name) = &self.roster.apps[index];
        spec.into_iter().for_each(|spec| self.write(index, self.maker.give(self.listed(index), (*child, name), spec)));
    }

    /// Gives each target that has no App the last revision that passed its wave, up to `limit`.
    pub fn welcome(&mut self, limit: u64) {
        for listed in (0..self.roster.apps.len()).map(|index| Listed { resolved: self.resolved, index }) {
            let (child, name) = &self.roster.apps[listed.index];
            if child.is_some() || listed.target().is_suspended || self.seen.refusals.contains_key(name) {
                continue;
            }
            let latest = self.status.revision;
            let mut kept = self.status.kept.iter().filter(|kept| kept.revision <= limit && kept.revision < latest);
            let spec = match self.status.waves[listed.target().wave].passed_revision == latest && latest <= limit {
                true => listed.latest(latest),
                false => kept.rfind(|it| it.waves.iter().any(|it| it == listed.wave())).and_then(|it| listed.under(it)),
            };
            self.give(listed.index, spec);
        }
    }

    /// How each target stands, with what that adds to its notes.
    pub fn judge(&mut self) -> Vec<TargetState> {
        let (mut before, all) = (std::mem::take(self.bakes), 0..self.roster.apps.len());
        let judge = |index: usize| {
            let (listed, (child, name)) = (self.listed(index), &self.roster.apps[index]);
            let child = match child {
                _ if listed.target().is_suspended => return TargetState::Skipped,
                _ if self.seen.refusals.contains_key(name) => return TargetState::Failed,
                None if self.writes.contains_key(name) => return TargetState::RollingOut,
                None => return TargetState::Pending,
                Some(child) => child,
            };
            let content = &listed.wanted().content;
            let bake = before.remove(name).filter(|bake| bake.revision == child.given.revision && !child.has_passed());
            let state = child.verdict(content, bake.is_some());
            let fail = |message: &str, in_bake| {
                Write::note(child, |notes| notes.failure = Some(Lapse { message: message.into(), in_bake }))
            };
            match (state, bake) {
                (TargetState::Delivered, Some(mut bake)) => {
                    bake.look(child, self.seen.lapses.get(name), self.now);
                    let failure = if let Baking::Failed(why) = &bake.state { Some(fail(why, true)) } else { None };
                    self.bakes.insert(name.clone(), bake);
                    if let Some(failure) = failure {
                        self.write(index, failure);
                        return TargetState::Failed;
                    }
                }
                (TargetState::Failed, _) if child.notes.failure.is_none() && !child.has_passed() => {
                    self.write(index, fail(&child.message, false));
                }
                // It has joined with a revision that its wave had passed.
                (TargetState::Pending, _) if child.has("") && child.is_ready() && !child.has_passed() => {
                    self.write(index, Write::pass(child));
                }
                _ => {}
            }
            state
        };
        all.map(judge).collect()
    }

    pub fn advance(&mut self, mut states: Vec<TargetState>) -> Front {
        let (latest, mut obstacle, mut has_failed) = (self.status.revision, None, false);
        for (index, wave) in self.resolved.layout.waves.iter().enumerate() {
            // A wave that has passed goes on bringing in its stragglers, whatever has become of those before it.
            let has_passed = self.status.waves[index].passed_revision == latest;
            if obstacle.is_some() && !has_passed {
                continue;
            }
            let (state, message) = self.take_through(index, wave, &mut states, has_passed);
            self.status.waves[index].state = state;
            let delivery = match state {
                WaveState::Passed if has_passed => continue,
                WaveState::Passed => {
                    self.status.pass(index, self.resolved);
                    continue;
                }
                WaveState::AwaitingApproval => State::AwaitingApproval,
                WaveState::Failed => State::Failed,
                _ => State::RollingOut,
            };
            has_failed |= state == WaveState::Failed && !has_passed;
            obstacle.get_or_insert_with(|| delivery.because(format!("revision {latest}: {message}")));
        }
        Front { obstacle, has_failed, states }
    }

    fn take_through(
        &mut self,
        at: usize,
        wave: &Wave,
        states: &mut [TargetState],
        is_open: bool,
    ) -> (WaveState, String) {
        let among = |states: &[TargetState], wanted: &[TargetState]| {
            Vec::from_iter(wave.targets.clone().filter(|index| wanted.contains(&states[*index])))
        };
        let due = among(states, &[TargetState::Pending]);
        if let Some(waiting) = (wave.is_manual && !is_open && !due.is_empty()).then(|| self.ask(at, &due)).flatten() {
            return (WaveState::AwaitingApproval, waiting);
        }
        loop {
            match wave.next(states) {
                WaveStep::Start(index) => {
                    states[index] = TargetState::RollingOut;
                    self.give(index, self.listed(index).latest(self.status.revision));
                }
                WaveStep::Wait | WaveStep::Unapproved => {
                    let awaited = self.describe(&among(states, &[TargetState::RollingOut]));
                    return (WaveState::RollingOut, format!("the wave {} waits for {awaited}", wave.name));
                }
                WaveStep::Bake => return self.bake(at, wave, &among(states, &[TargetState::Delivered])),
                WaveStep::Passed => return (WaveState::Passed, String::new()),
                WaveStep::Failed => {
                    let lost = self.describe(&among(states, &[TargetState::Failed, TargetState::Unreachable]));
                    return (WaveState::Failed, format!("the wave {} failed, in {lost}", wave.name));
                }
            }
        }
    }

    /// The targets, and the cause in the first.
    pub fn describe(&self, targets: &[usize]) -> String {
        let names = some_of(&Vec::from_iter(targets.iter().map(|index| &self.listed(*index).target().name)), 3);
        format!("{names}: {}", targets.first().map_or("", |first| self.cause(*first)))
    }

    pub fn cause(&self, index: usize) -> &str {
        let (child, name) = &self.roster.apps[index];
        match self.bakes.get(name).map(|bake| &bake.state) {
            Some(Baking::Failed(why)) => why,
            _ => self.seen.refusals.get(name).map(String::as_str).or(child.map(Child::cause)).unwrap_or("it is new"),
        }
    }

    /// What the wave waits for, unless the latest revision is approved for it.
    fn ask(&mut self, at: usize, due: &[usize]) -> Option<String> {
        let (desired, latest) = (self.seen.desired, self.status.revision);
        let WaveStatus { name, approved_revision, .. } = &mut self.status.waves[at];
        let digest = Hasher::default().text(&desired.uid).text(name).value(&latest.into()).finish().to_string();
        if *approved_revision == latest || desired.approved.as_ref() == Some(&digest) {
            *approved_revision = latest;
            return None;
        }
        let waiting = format!("the wave {name} waits for `lockage approve` of plan {digest}");
        let commit = self.status.commit.as_ref().map(|commit| format!(", from {commit},")).unwrap_or_default();
        let change = |index: &usize| {
            let target = &self.listed(*index).target().name;
            (&*self.roster.apps[*index].1, format!("revision {latest}{commit} goes to {target}"))
        };
        self.status.plan =
            Some(plan_of(digest, &desired.id.namespace, "update", &Vec::from_iter(due.iter().map(change))));
        Some(waiting)
    }

    fn bake(&mut self, at: usize, wave: &Wave, delivered: &[usize]) -> (WaveState, String) {
        let (now, mut baking) = (self.now, Vec::new());
        for (index, child) in delivered.iter().filter_map(|index| Some((*index, self.roster.apps[*index].0?))) {
            let is_as_it_was = child.notes.passed.last().is_some_and(|passed| passed.revision == child.revision);
            if wave.bake.is_zero() || is_as_it_was {
                self.write(index, Write::pass(child));
                continue;
            }
            self.bakes.entry(child.name.clone()).or_insert_with(|| TargetBake::new(child, wave.bake, now));
            baking.push((index, child));
        }
        let left = |state: &Baking| if let Baking::Left(left) = state { Some(*left) } else { None };
        let states = || baking.iter().filter_map(|(index, child)| Some((*index, &self.bakes.get(&child.name)?.state)));
        let broken = Vec::from_iter(states().filter(|(_, state)| **state == Baking::Broken).map(|(index, _)| index));
        if !broken.is_empty() {
            self.wake = Some(now.instant + Duration::from_secs(5));
            return (WaveState::Baking, format!("the bake of {} waits for {}", wave.name, self.describe(&broken)));
        }
        if let Some(left) = states().filter_map(|(_, state)| left(state)).max() {
            self.wake = self.wake.into_iter().chain([now.instant + left]).min();
            self.status.waves[at].bake_ends = now.time.checked_add(left).ok().map(whole_seconds);
            return (WaveState::Baking, format!("the wave {} bakes for {:#}", wave.name, wave.bake_length()));
        }
        let mut silent = 0;
        for (index, child) in &baking {
            let Some(TargetBake { token, .. }) = self.bakes.get_mut(&child.name) else { continue };
            let token = token.get_or_insert_with(|| format!("bake {}", now.time)).clone();
            silent += usize::from(child.handled.as_ref() != Some(&token));
            if child.asked.as_ref() != Some(&token) && child.handled.as_ref() != Some(&token) {
                self.write(*index, Write::ask(child, &token));
            }
        }
        if silent > 0 {
            let silent = count(silent, "target");
            return (WaveState::Baking, format!("the bake of {} is over, and {silent} must confirm it", wave.name));
        }
        baking.iter().for_each(|(index, child)| self.write(*index, Write::pass(child)));
        (WaveState::RollingOut, format!("the wave {} is about to pass", wave.name))
    }
}

impl TargetBake {
    fn new(child: &Child, length: Duration, now: Now) -> Self {
        let mut bake = Bake::new(length, PATIENCE);
        let state = bake.look(Health::Healthy, Duration::ZERO);
        Self { revision: child.given.revision, began: now.instant, bake, state, token: None }
    }

    fn look(&mut self, child: &Child, lapse: Option<&(Health, String)>, now: Now) {
        let present = (child.health.unwrap_or(Health::Unknown), &child.message);
        for (health, why) in lapse.map(|(health, why)| (*health, why)).into_iter().chain([present]) {
            self.state = match (&self.state, self.bake.look(health, now.instant - self.began)) {
                (Baking::Failed(_), _) => return,
                (_, Baking::Failed(how)) => Baking::Failed(format!("{how}: {why}")),
                (_, state) => state,
            };
            self.token.take_if(|_| self.state != Baking::Done);
        }
    }
}
