//! The reconciler on a clock that moves only when it is told to.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::*;
use crate::app::{AppStatus, Desired, State};
use crate::object::digest::{Digest, Hasher};
use crate::{Now, Object, ObjectRef};

/// A reconciler whose fetches give names, with every look and write of the status answered at once.
struct Bench {
    reconciler: Reconciler<&'static str>,
    seen: Seen,
    start: Instant,
    elapsed: Duration,
    wake: Option<Instant>,
    published: Vec<State>,
}

fn desired(generation: i64, mut spec: Value) -> Arc<Desired> {
    spec["sources"] = json!([{"git": {"url": "https://example.com/shop.git"}}]);
    spec["interval"] = "10m".into();
    Arc::new(Desired::of(&Object(json!({"metadata": {"generation": generation}, "spec": spec})), None))
}

fn fetched(name: &'static str) -> Ended<&'static str> {
    Ended::Fetch(Ok((name, Hasher::default().text(name).finish())))
}

fn ran(finding: impl Into<Finding>) -> Ended<&'static str> {
    Ended::Run { result: Ok(finding.into()), wrote: true }
}

impl Bench {
    fn new() -> Self {
        let (start, desired) = (Instant::now(), desired(1, json!({})));
        let now = Now { instant: start, time: Timestamp::UNIX_EPOCH };
        let reconciler = Reconciler::new(desired.clone(), &AppStatus::default(), now);
        let (obstacle, drifted, progress) = Default::default();
        let seen = Seen {
            desired,
            obstacle,
            lag: None,
            sources_changed: false,
            is_pushed: false,
            kubeconfig_changed: false,
            drifted,
            progress,
            is_stale: false,
            pods_changed: false,
            members_changed: false,
        };
        Self { reconciler, seen, start, elapsed: Duration::ZERO, wake: None, published: Vec::new() }
    }

    fn delivered() -> Self {
        let mut bench = Self::new();
        assert_eq!(bench.step(Ended::Nothing), ["fetch"]);
        assert_eq!(bench.step(fetched("a")), ["deliver a"]);
        bench.seen.drifted = Some(Drifted::new());
        bench.step(ran(State::Delivered.because("")));
        bench.pass(1);
        assert_eq!(bench.published.last(), Some(&State::Delivered));
        bench
    }

    /// The fetches and runs that it starts or stops.
    fn step(&mut self, ended: Ended<&'static str>) -> Vec<String> {
        let now = Now { instant: self.start + self.elapsed, time: Timestamp::UNIX_EPOCH + self.elapsed };
        let (mut next, mut done) = (Some(ended), Vec::new());
        while let Some(ended) = next.take() {
            let (actions, wake) = self.reconciler.step(ended, &self.seen, now);
            self.wake = wake;
            for action in actions {
                match action {
                    Action::Look(_) => {
                        next = Some(Ended::Look {
                            result: Ok(Looked { changed: Vec::new(), has_unwell: false }),
                            took: Duration::ZERO,
                        });
                    }
                    Action::Publish => {
                        self.published.push(self.reconciler.status().0.delivery.state);
                        next = Some(Ended::Publish { wrote: Ok(true) });
                    }
                    Action::Fetch { .. } => done.push("fetch".into()),
                    Action::Run { job: Job::Deliver(Some(name)), .. } => done.push(format!("deliver {name}")),
                    Action::Run { job, .. } => done.push(format!("{job:?}")),
                    Action::CancelFetch | Action::StopRun | Action::PromptDependencies => {
                        done.push(format!("{action:?}"))
                    }
                    Action::FollowPods | Action::Forget => {}
                }
            }
        }
        done
    }

    /// Sleeps from wake to wake until it starts something, for `most` seconds. Gives the seconds, and what it started.
    fn pass(&mut self, most: u64) -> (u64, Vec<String>) {
        let (from, until) = (self.elapsed, self.elapsed + Duration::from_secs(most));
        while let Some(wake) = self.wake.map(|wake| wake - self.start).filter(|wake| *wake <= until) {
            self.elapsed = wake.max(self.elapsed);
            let started = self.step(Ended::Nothing);
            if !started.is_empty() {
                return ((self.elapsed - from).as_secs(), started);
            }
        }
        self.elapsed = until;
        (most, Vec::new())
    }
}

#[test]
fn a_new_kubeconfig_stops_the_run_that_has_the_old_one_and_delivers_again() {
    let mut bench = Bench::new();
    bench.step(Ended::Nothing);
    assert_eq!(bench.step(fetched("a")), ["deliver a"]);
    bench.seen.kubeconfig_changed = true;
    assert_eq!(bench.step(Ended::Nothing), ["StopRun", "fetch"]);
    bench.seen.kubeconfig_changed = false;
    assert_eq!(bench.step(fetched("a")), [""; 0]);
    assert_eq!(bench.step(ran(State::Failed.because("interrupted"))), ["deliver a"]);
    assert!(!bench.published.contains(&State::Failed));
}

#[test]
fn a_commit_waits_quietly_for_a_dependency_and_is_fetched_again_when_that_has_it() {
    let mut bench = Bench::delivered();
    bench.pass(3600);
    bench.seen.lag = Some(State::DependencyNotReady.because("db lags"));
    for (wait, state) in [(1, State::Delivered), (2, State::Delivered), (4, State::Delivered)] {
        assert_eq!(bench.step(fetched("b")), ["PromptDependencies"]);
        assert_eq!((bench.pass(60).0, bench.published.last()), (wait, Some(&state)));
    }
    bench.step(fetched("b"));
    bench.pass(2);
    assert_eq!(bench.published.last(), Some(&State::DependencyNotReady));
    bench.seen.lag = None;
    assert_eq!(bench.step(Ended::Nothing), ["fetch"]);
    assert_eq!(bench.step(fetched("b")), ["deliver b"]);
}

#[test]
fn a_delivered_app_sleeps_until_its_interval() {
    assert_eq!(Bench::delivered().pass(3600), (599, vec!["fetch".into()]));
}

#[test]
fn a_request_to_reconcile_does_not_wait_behind_a_routine_fetch() {
    let mut bench = Bench::delivered();
    assert_eq!(bench.pass(3600).1, ["fetch"]);
    let mut ask = |token: &str| {
        bench.seen.desired =
            Arc::new(Desired { reconcile: Some(token.into()), ..Arc::into_inner(desired(1, json!({}))).unwrap() });
        bench.step(Ended::Nothing)
    };
    assert_eq!(ask("now"), ["CancelFetch", "fetch"]);
    assert!(ask("again").is_empty());
}

#[test]
fn a_failing_source_is_tried_ever_more_slowly_and_a_blip_is_not_told() {
    let mut bench = Bench::new();
    bench.step(Ended::Nothing);
    let mut fail = |_| {
        bench.step(Ended::Fetch(Err(Failure::new(State::SourceFailed, "away").transient_if(true))));
        (bench.pass(3600).0, bench.published.contains(&State::SourceFailed))
    };
    let (pauses, told): (Vec<_>, Vec<_>) = (0..11).map(&mut fail).unzip();
    assert_eq!(pauses, [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
    assert_eq!(told.iter().position(|told| *told), Some(3));
}

#[test]
fn a_new_revision_stops_a_stuck_one_and_the_same_one_does_not() {
    let mut bench = Bench::new();
    bench.step(Ended::Nothing);
    bench.step(fetched("a"));
    assert_eq!(bench.pass(3600), (600, vec!["fetch".into()]));
    assert!(bench.step(fetched("a")).is_empty());
    bench.pass(3600);
    assert_eq!(bench.step(fetched("b")), ["StopRun"]);
    assert_eq!(
        bench.step(Ended::Run { result: Err(Failure::new(State::Failed, "stopped")), wrote: true }),
        ["deliver b"]
    );
    bench.pass(10);
    assert!(!bench.published.contains(&State::Failed));
}

#[test]
fn what_was_fetched_for_an_earlier_generation_is_never_delivered() {
    let mut bench = Bench::new();
    bench.step(Ended::Nothing);
    bench.seen.desired = desired(2, json!({}));
    assert_eq!(bench.step(fetched("old")), ["CancelFetch", "fetch"]);
    assert_eq!(bench.step(fetched("new")), ["deliver new"]);
}

#[test]
fn a_suspended_app_stops_its_run_and_then_does_nothing() {
    let mut bench = Bench::delivered();
    bench.pass(3600);
    bench.step(fetched("b"));
    bench.seen.desired = desired(2, json!({"suspend": true}));
    bench.seen.drifted = Some([(ObjectRef::of_namespace("a"), Digest::default())].into());
    assert_eq!(bench.step(Ended::Nothing), ["StopRun"]);
    assert!(bench.step(ran(Finding::default())).is_empty() && bench.pass(86_400).1.is_empty());
}

#[test]
fn an_app_waits_for_another_without_polling() {
    let mut bench = Bench::new();
    bench.seen.obstacle = Some(State::DependencyNotReady.because("db"));
    assert!(bench.step(Ended::Nothing).is_empty() && bench.pass(60).1.is_empty());
    assert_eq!((bench.published.last(), bench.wake), (Some(&State::DependencyNotReady), None));
    bench.seen.obstacle = None;
    assert_eq!(bench.step(Ended::Nothing), ["fetch"]);
}

#[test]
fn drift_is_repaired_at_once_until_it_becomes_a_fight() {
    let (mut bench, id) = (Bench::delivered(), ObjectRef::of_namespace("a"));
    let mut drift = |edit: usize| {
        bench.seen.drifted = Some([(id.clone(), Hasher::default().text(&edit.to_string()).finish())].into());
        assert!(bench.step(Ended::Nothing).is_empty());
        let (seconds, started) = bench.pass(100);
        assert_eq!(started, ["Repair"]);
        bench.seen.drifted = Some(Drifted::new());
        bench.step(ran(Finding { repaired: vec![id.clone()], ..Finding::default() }));
        bench.pass(1);
        seconds
    };
    assert_eq!(Vec::from_iter((0..6).map(&mut drift)), [0, 0, 0, 1, 3, 7]);
}

#[test]
fn a_basis_holds_through_an_outage_and_not_past_a_request_or_another_revision() {
    let mut bench = Bench::new();
    bench.step(Ended::Nothing);
    bench.step(fetched("a"));
    let basis = crate::app::Basis { revision: 1, ..Default::default() };
    bench.step(ran(Finding { basis: Some(basis.into()), ..State::delivered(1).into() }));
    let holds =
        |bench: &Bench, revision| bench.reconciler.basis(&AppStatus { revision, ..AppStatus::default() }).is_some();
    assert_eq!([holds(&bench, Some(1)), holds(&bench, Some(2)), holds(&bench, None)], [true, false, false]);

    assert_eq!(bench.pass(600), (600, vec!["fetch".to_owned()]));
    bench.step(Ended::Fetch(Err(Failure::new(State::SourceFailed, "the forge is down"))));
    assert_eq!(bench.pass(600).1, ["fetch"]);
    assert!(holds(&bench, Some(1)) && bench.step(Ended::Unchanged(Default::default())).is_empty());
    assert_eq!(bench.pass(600), (600, vec!["fetch".to_owned()]));
    assert_eq!(bench.published.last(), Some(&State::Delivered));

    let asked = Desired { reconcile: Some("now".into()), ..Arc::into_inner(desired(1, json!({}))).unwrap() };
    bench.seen.desired = asked.into();
    assert_eq!(bench.step(Ended::Nothing), ["CancelFetch", "fetch"]);
    assert!(!holds(&bench, Some(1)));
}
