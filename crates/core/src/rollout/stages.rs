//! A rollout as a list of stages. An apply, a rollback and a delete differ in their lists.

use std::ops::Range;

use super::agenda::{Agenda, Point};
use super::order::{Tier, tier};
use crate::ObjectRef;
use crate::object::id::kinds;
use crate::record::Occasion;
use crate::release::Schedule;

/// One thing that a rollout does, and sees to its end before the next. Removals are named by their index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Records the revision, and the intent to write each member.
    Begin,
    /// Records that the app is being deleted.
    BeginDeletion,
    /// Writes the members of `phase`, and waits until those of the phases in `gate` are healthy.
    Phase {
        phase: usize,
        gate: Range<usize>,
    },
    /// As `Phase`, but where only broken Apps hold the gate, it deletes these Apps, which have left the source. They do
    /// not serve together, so one's trouble is no reason to keep another.
    PhaseOfApps {
        phase: usize,
        gate: Range<usize>,
        removals: Vec<usize>,
    },
    /// Records how many gates are passed. That is the place in the list from which the next run goes on.
    Checkpoint(usize),
    DeleteTestObjects(TestObjects),
    /// Runs the agenda's tests until so many have passed.
    Test(usize),
    /// Writes these members ahead of the rest of their phase.
    Write(Vec<usize>),
    /// Gives the canary this step's weight, and sees it through the step's time, its approval and its `tests`, if it
    /// has any: as `Test`.
    CanaryStep {
        step: usize,
        tests: Option<usize>,
    },
    /// Gives back the route and the Services that the canary has borrowed.
    RestoreTraffic,
    RemoveCanary,
    /// The revision has passed. What befalls a later stage says nothing against it.
    Accept,
    /// Takes the objects that were handed over out of their givers' inventories.
    HandOver,
    /// Deletes, or lets go, these at once.
    Prune(Vec<usize>),
    /// Tries again those that could not be removed and, if it `waits`, waits for them to go.
    Drain {
        removals: Vec<usize>,
        waits: bool,
    },
    DeleteHooks(Hooks),
    /// Deletes the record, unless a deletion is held.
    Erase,
}

/// Whose tests' objects are deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestObjects {
    OfEarlierRevisions,
    /// The same, but for those of a failure, which stay to be looked into.
    OfEarlierSuccesses,
    All,
}

/// Which hooks are deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hooks {
    /// Those whose policy asks for it once the rollout has succeeded.
    AfterSuccess,
    /// Those whose policy asks for it although the rollout has failed.
    AfterFailure,
    All,
}

/// An inventory entry that is no longer wanted.
pub struct Leaving<'a> {
    pub id: &'a ObjectRef,
    /// The position of the phase that it was in.
    pub rank: usize,
    pub is_deleted: bool,
}

impl Leaving<'_> {
    /// Sorts removals as they are done: the reverse of the order of writing, with what holds other objects after all
    /// else, and the app's `home`, which holds the record, at the very end.
    pub fn order(&self, home: &str) -> (usize, usize, usize) {
        match self.id.gk() {
            kinds::NAMESPACE if self.id.name == home => (3, 0, 0),
            kinds::NAMESPACE => (2, 0, 0),
            kinds::CRD => (1, 0, 0),
            _ => (0, usize::MAX - self.rank, usize::MAX - tier(self.id) as usize),
        }
    }

    /// Whether other objects live in it, or are instances of it.
    pub fn is_container(&self) -> bool {
        matches!(self.id.gk(), kinds::NAMESPACE | kinds::CRD)
    }
}

/// What a list of stages is made from.
pub struct Course<'a> {
    pub schedule: &'a Schedule,
    /// As [`Schedule::ungated`].
    pub ungated: Option<usize>,
    /// Whether the run waits after its last phase, and for what it deletes to go.
    pub waits: bool,
    pub home: &'a str,
    pub leaving: Vec<Leaving<'a>>,
    pub agenda: &'a Agenda,
    /// The canary's rounds that have yet to end.
    pub rounds: Vec<CanaryCourse>,
    /// An earlier canary has left objects, which no step of this run takes up.
    pub has_old_canary: bool,
}

/// One round of a canary.
#[derive(Clone, Debug, Default)]
pub struct CanaryCourse {
    pub phase: usize,
    /// The members of that phase that are written before it.
    pub ahead: Vec<usize>,
    /// Those that have yet to pass.
    pub steps: Range<usize>,
}

impl Course<'_> {
    /// For an apply or a rollback, of a revision that has passed so many gates in earlier runs.
    pub fn delivery(&self, occasion: Occasion, gates_passed: usize) -> Vec<Stage> {
        let (phases, mut stages) = (self.schedule.phases.len(), self.opening(Stage::Begin));
        let tests = |passed| self.agenda.through(Point::AfterPhases(passed)).map(Stage::Test);
        // A gate that was passed holds no later phase again. But the last one stands before the prune and the word
        // Succeeded, so it answers for the whole app.
        for phase in 0..phases.saturating_sub(1) {
            let is_gated = phase >= gates_passed && Some(phase) != self.ungated;
            stages.extend(tests(phase).into_iter().chain(self.canary_before(phase)));
            stages.push(Stage::Phase { phase, gate: phase..phase + usize::from(is_gated) });
            let has_canary = self.rounds.iter().any(|round| round.phase == phase);
            stages.extend((has_canary && Some(phase) != self.ungated).then_some(Stage::RemoveCanary));
            stages.push(Stage::Checkpoint(phase + 1));
        }
        let gate = 0..if self.waits { phases } else { 0 };
        let is_app = |at: &usize| self.leaving[*at].is_deleted && self.leaving[*at].id.gk() == kinds::APP;
        let removals = Vec::from_iter((0..self.leaving.len()).filter(is_app));
        if let Some(phase) = phases.checked_sub(1) {
            let has_apps = self.waits && !removals.is_empty();
            stages.extend(tests(phase).into_iter().chain(self.canary_before(phase)));
            stages.extend(has_apps.then(|| Stage::PhaseOfApps { phase, gate: gate.clone(), removals }));
            stages.push(Stage::Phase { phase, gate });
            let is_left = |round: &CanaryCourse| round.phase == phase || Some(round.phase) == self.ungated;
            stages.extend(self.rounds.iter().any(is_left).then_some(Stage::RemoveCanary));
        }
        let tested = match occasion {
            Occasion::Rollback => TestObjects::OfEarlierSuccesses,
            _ => TestObjects::OfEarlierRevisions,
        };
        stages.push(Stage::DeleteTestObjects(tested));
        stages.extend(tests(phases).into_iter().chain([Stage::Accept, Stage::HandOver]));
        let (contents, containers) = self.prune();
        [stages, contents, vec![Stage::DeleteHooks(Hooks::AfterSuccess)], containers].concat()
    }

    /// The record tells of one canary, so an old one goes before anything else is recorded.
    fn opening(&self, begin: Stage) -> Vec<Stage> {
        self.has_old_canary.then_some(Stage::RemoveCanary).into_iter().chain([begin]).collect()
    }

    fn canary_before(&self, phase: usize) -> Vec<Stage> {
        let Some(round) = self.rounds.iter().find(|round| round.phase == phase) else { return Vec::new() };
        let step = |step| Stage::CanaryStep { step, tests: self.agenda.through(Point::CanaryStep(step)) };
        let steps = round.steps.clone().map(step);
        [Stage::Write(round.ahead.clone())].into_iter().chain(steps).chain([Stage::RestoreTraffic]).collect()
    }

    /// The hooks that follow a delete run when the app's objects are gone, and their own namespace is not.
    pub fn deletion(&self) -> Vec<Stage> {
        let hooks = |phases: Range<usize>| phases.map(|phase| Stage::Phase { phase, gate: phase..phase + 1 }).collect();
        let (contents, containers) = self.prune();
        let stages = [
            self.opening(Stage::BeginDeletion),
            hooks(0..self.schedule.after),
            vec![Stage::DeleteTestObjects(TestObjects::All)],
            contents,
            hooks(self.schedule.after..self.schedule.phases.len()),
            vec![Stage::DeleteHooks(Hooks::All)],
            containers,
            vec![Stage::Erase],
        ];
        stages.concat()
    }

    /// The stages that remove ordinary objects, and those that remove CRDs and Namespaces.
    fn prune(&self) -> (Vec<Stage>, Vec<Stage>) {
        let (leaving, order) = (&self.leaving, |at: &usize| self.leaving[*at].order(self.home));
        let mut sorted = Vec::from_iter(0..leaving.len());
        sorted.sort_by_key(order);
        let last_workload =
            sorted.iter().rposition(|at| leaving[*at].is_deleted && tier(leaving[*at].id) == Tier::Workload);
        let (mut contents, mut containers, mut done) = (Vec::new(), Vec::new(), 0);
        for batch in sorted.chunk_by(|a, b| order(a) == order(b)) {
            let first = &leaving[batch[0]];
            let stages = if first.is_container() { &mut containers } else { &mut contents };
            // A custom resource's finalizer needs its operator, and its deletion a webhook, so it must be gone before
            // workloads go. So must what a later phase made, such as an Ingress, but for a claim, which waits for its
            // Pods. A webhook that is down goes without waiting, which frees what it blocks.
            let goes_before = |at: &usize| match tier(leaving[*at].id) {
                _ if first.is_container() => true,
                _ if tier(first.id) >= Tier::Extension => false,
                tier => tier == Tier::Custom || (tier == Tier::Workload && leaving[*at].rank > first.rank),
            };
            let removals: Vec<usize> = sorted[..done].iter().copied().filter(goes_before).collect();
            if !removals.is_empty() {
                stages.push(Stage::Drain { removals, waits: self.waits || last_workload >= Some(done) });
            }
            stages.push(Stage::Prune(batch.to_vec()));
            done += batch.len();
            if sorted.get(done).is_none_or(|next| leaving[*next].is_container() != first.is_container()) {
                stages.push(Stage::Drain { removals: sorted[..done].to_vec(), waits: self.waits });
            }
        }
        (contents, containers)
    }
}

#[cfg(test)]
mod tests {
    use super::Stage::*;
    use super::*;

    static NO_TESTS: std::sync::LazyLock<Agenda> = std::sync::LazyLock::new(Agenda::default);

    fn schedule(phases: usize, after: usize) -> Schedule {
        Schedule { phases: vec![String::new(); phases], after, ..Schedule::default() }
    }

    fn course<'a>(schedule: &'a Schedule, waits: bool, leaving: &'a [ObjectRef]) -> Course<'a> {
        let leaving = leaving.iter().map(|id| Leaving { id, rank: 0, is_deleted: true }).collect();
        Course {
            schedule,
            ungated: None,
            waits,
            home: "shop",
            leaving,
            agenda: &NO_TESTS,
            rounds: Vec::new(),
            has_old_canary: false,
        }
    }

    fn gates(stages: &[Stage]) -> Vec<Vec<usize>> {
        let gate = |stage: &Stage| if let Phase { gate, .. } = stage { Some(gate.clone().collect()) } else { None };
        stages.iter().filter_map(gate).collect()
    }

    #[test]
    fn a_passed_gate_is_not_waited_at_again_but_the_last_answers_for_all() {
        let three = schedule(3, 3);
        let delivery = |waits, passed| gates(&course(&three, waits, &[]).delivery(Occasion::Upgrade, passed));
        assert_eq!(delivery(true, 0), [vec![0], vec![1], vec![0, 1, 2]]);
        assert_eq!(delivery(true, 1), [vec![], vec![1], vec![0, 1, 2]]);
        assert_eq!(delivery(false, 0), [vec![0], vec![1], vec![]]);
    }

    #[test]
    fn nothing_is_pruned_before_the_revision_has_passed() {
        let (one, leaving) = (schedule(1, 1), [ObjectRef::new("", "ConfigMap", "shop", "old")]);
        let spec = serde_json::json!({"tests": [{"name": "smoke", "namespace": "shop", "spec": {}}]});
        let agenda = &Agenda::new(&serde_json::from_value(spec).unwrap(), &one, None, &[]);
        let stages = Course { agenda, ..course(&one, true, &leaving) }.delivery(Occasion::Rollback, 0);
        let expected = [
            Begin,
            Phase { phase: 0, gate: 0..1 },
            DeleteTestObjects(TestObjects::OfEarlierSuccesses),
            Test(1),
            Accept,
            HandOver,
            Prune(vec![0]),
            Drain { removals: vec![0], waits: true },
            DeleteHooks(Hooks::AfterSuccess),
        ];
        assert_eq!(stages, expected);
    }

    #[test]
    fn a_deletion_waits_for_custom_resources_even_without_a_wait_and_takes_the_home_last() {
        let leaving = [
            ObjectRef::of_namespace("shop"),
            ObjectRef::new("apps", "Deployment", "shop", "operator"),
            ObjectRef::new("example.com", "Database", "shop", "orders"),
        ];
        let expected = [
            BeginDeletion,
            Phase { phase: 0, gate: 0..1 },
            DeleteTestObjects(TestObjects::All),
            Prune(vec![2]),
            Drain { removals: vec![2], waits: true },
            Prune(vec![1]),
            Drain { removals: vec![2, 1], waits: false },
            Phase { phase: 1, gate: 1..2 },
            DeleteHooks(Hooks::All),
            Drain { removals: vec![2, 1], waits: false },
            Prune(vec![0]),
            Drain { removals: vec![2, 1, 0], waits: false },
            Erase,
        ];
        assert_eq!(course(&schedule(2, 1), false, &leaving).deletion(), expected);
    }
}
