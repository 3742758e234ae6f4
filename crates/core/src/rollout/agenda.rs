//! All the tests of a rollout as one list: those of phases' gates, of a canary's steps, and the App's own.

use serde_json::json;

use crate::api::{AppSpec, AppTest, DEFAULT_PHASE, Step, substitute};
use crate::checks::{RunState, StepState, steps_of};
use crate::record::{Pair, Round};
use crate::release::Schedule;

/// Where in a rollout a test runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Point {
    /// When so many of the schedule's phases have passed their gates.
    AfterPhases(usize),
    CanaryStep(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Agenda {
    /// In the order in which they run.
    pub steps: Vec<Step>,
    /// For each, where it runs, and the same in words.
    places: Vec<(Point, String)>,
}

impl Agenda {
    /// `ungated` is as [`Schedule::ungated`].
    pub fn new(spec: &AppSpec, schedule: &Schedule, ungated: Option<usize>, rounds: &[Round]) -> Self {
        let (mut agenda, last) = (Self::default(), schedule.phases.len());
        let steps = spec.canary.as_ref().map_or(&[][..], |canary| &canary.steps);
        let gates = gates(spec, schedule, ungated);
        for passed in 0..=last {
            for (_, name, tests) in gates.iter().filter(|(at, ..)| *at == passed) {
                agenda.add(steps_of(tests), Point::AfterPhases(passed), &format!("phase {name}"));
            }
            let is_next = |(_, round): &(usize, &Round)| schedule.phases.get(passed) == Some(&round.phase);
            let Some((number, round)) = rounds.iter().enumerate().find(is_next) else { continue };
            for (index, step) in (number * steps.len()..).zip(steps) {
                steps_of(&step.tests).into_iter().for_each(|test| agenda.add_for_each(test, index, &round.pairs));
            }
        }
        agenda.add(spec.test_steps(), Point::AfterPhases(last), "");
        agenda
    }

    fn add(&mut self, steps: Vec<Step>, point: Point, words: &str) {
        self.places.extend(steps.iter().map(|_| (point, words.to_owned())));
        self.steps.extend(steps);
    }

    /// A test that names the canary runs once for each. Names need no escaping, wherever they stand.
    fn add_for_each(&mut self, test: Step, step: usize, pairs: &[Pair]) {
        let (written, place) = (json!(test.spec).to_string(), place_of_step(step));
        for pair in pairs {
            let filled = substitute(&written, |name| match name {
                "canary.name" => Some(pair.canary.clone()),
                "canary.namespace" => Some(pair.namespace.clone()),
                _ => None,
            });
            let Some(spec) = serde_json::from_str(&filled).ok().filter(|_| filled != written) else {
                return self.add(vec![test], Point::CanaryStep(step), &place);
            };
            let place = if pairs.len() > 1 { format!("{place}, {}", pair.canary) } else { place.clone() };
            self.add(vec![Step { spec, ..test.clone() }], Point::CanaryStep(step), &place);
        }
    }

    /// How many tests have passed when those at `point` have, if it has any.
    pub fn through(&self, point: Point) -> Option<usize> {
        self.places.iter().rposition(|(at, _)| *at == point).map(|last| last + 1)
    }

    /// How many tests come before the last of so many phases is written.
    pub fn before_last_write(&self, phases: usize) -> usize {
        self.places.iter().take_while(|(at, _)| *at != Point::AfterPhases(phases)).count()
    }

    /// The most measurements that its tests can make.
    pub fn measurements(&self) -> u64 {
        let most = |Step { spec, .. }: &Step| {
            Some(u64::from(spec.metric.as_ref()?.count()) * (u64::from(spec.retries.unwrap_or_default()) + 1))
        };
        self.steps.iter().filter_map(most).sum()
    }

    /// Before any has run.
    pub fn state(&self) -> RunState {
        let placed = |(step, (_, at)): (StepState, &(Point, String))| StepState { at: at.clone(), ..step };
        let steps = RunState::of(&self.steps).steps.into_iter().zip(&self.places).map(placed);
        RunState { steps: steps.collect(), ..RunState::default() }
    }
}

/// As a test's state says that it belongs to a canary's step.
pub(super) fn place_of_step(step: usize) -> String {
    format!("canary step {}", step.saturating_add(1))
}

/// Each declared phase's tests, with how many of the schedule's phases come before them. A phase with no object still
/// has its tests.
fn gates<'a>(spec: &'a AppSpec, schedule: &Schedule, ungated: Option<usize>) -> Vec<(usize, &'a str, &'a [AppTest])> {
    let lasting = &schedule.phases[..schedule.after];
    let is_of = |name: &str, declared: &str| {
        name.strip_prefix(declared)
            .is_some_and(|it| it.is_empty() || it.starts_with("/wave ") || it.starts_with("/step "))
    };
    let is_hook = |name: &&String| !is_of(name, DEFAULT_PHASE) && spec.phases.iter().all(|it| !is_of(name, &it.name));
    let mut passed = lasting.iter().take_while(is_hook).count();
    let mut gates = Vec::new();
    for phase in &spec.phases {
        passed = lasting.iter().rposition(|name| is_of(name, &phase.name)).map_or(passed, |last| passed.max(last + 1));
        // A phase without a gate is first known to be healthy at the last one.
        let at = if ungated.is_some_and(|ungated| passed > ungated) { schedule.phases.len() } else { passed };
        gates.push((at, &*phase.name, &*phase.tests));
    }
    gates
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_run_in_the_order_of_their_gates_and_steps() {
        let test = |name: &str, url: &str| json!([{"name": name, "namespace": "n", "spec": {"http": {"url": url}}}]);
        let spec: AppSpec = serde_json::from_value(json!({
            "phases": [{"name": "empty", "tests": test("e", "")}, {"name": "db", "tests": test("d", "")}],
            "canary": {"steps": [
                {"weight": 1, "tests": test("once", "")},
                {"weight": 2, "tests": test("each", "{{ canary.name }}.{{canary.namespace}}")},
            ]},
            "tests": test("last", ""),
        }))
        .unwrap();
        let phases = ["pre-upgrade", "db", "db/wave 1", "default"].map(String::from).into();
        let pair = |name: &str| Pair { namespace: "n".into(), name: String::new(), canary: name.into() };
        let rounds = [Round { phase: "default".into(), pairs: vec![pair("a"), pair("b")] }];
        let agenda = Agenda::new(&spec, &Schedule { phases, after: 4, ..Schedule::default() }, None, &rounds);
        let listed: Vec<_> = agenda.state().steps.iter().map(|it| format!("{}: {}", it.name, it.at)).collect();
        let expected = [
            "e: phase empty",
            "d: phase db",
            "once: canary step 1",
            "each: canary step 2, a",
            "each: canary step 2, b",
            "last: ",
        ];
        assert_eq!(listed, expected);
        assert_eq!(agenda.steps[4].spec.http.as_ref().unwrap().url, "b.n");
        let ends = [0, 1, 2, 3, 4].map(|phases| agenda.through(Point::AfterPhases(phases)));
        assert_eq!((ends, agenda.before_last_write(4)), ([None, Some(1), None, Some(2), Some(6)], 5));
    }
}
