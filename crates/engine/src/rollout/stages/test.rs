//! The tests of a gate, of a canary's step, or of the whole App.

use std::time::Duration;

use jiff::Timestamp;
use lockage_core::api::Context;
use lockage_core::checks::{Phase, RunState, derived_name};
use lockage_core::words;
use serde_json::json;
use tokio::time::Instant;

use crate::checks::{Direction, Driven, Supervisor, TestProgress, Tester, Wait, drive, remove};
use crate::cluster::Endpoint;
use crate::error::Error;
use crate::event::Event;
use crate::rollout::pass::{Pass, Waiting};
use crate::rollout::state::Rollout;

/// What a test makes is no member, so no watch of the app shows it. It is looked at again after a tenth of its age.
const LOOK_AGAIN: std::ops::RangeInclusive<Duration> = Duration::from_millis(100)..=Duration::from_secs(2);

/// Runs the agenda's tests until so many have passed.
pub async fn run(rollout: &mut Rollout<'_>, through: usize) -> Result<Pass, Error> {
    let (survey, cluster) = (rollout.survey(), rollout.cluster.clone());
    let Some((active, recorded)) = rollout.ledger.record().active().and_then(|it| Some((it, it.tests.as_ref()?)))
    else {
        return Ok(Pass::Done);
    };
    let first = recorded.current().unwrap_or(through);
    let is_other_list = recorded.current().is_some() && !recorded.is_of(&rollout.plan.agenda.steps);
    if first >= through && !(is_other_list && rollout.ledger.is_writable() && rollout.plan.tests.len() >= through) {
        return Ok(Pass::Done);
    }
    if rollout.plan.tests.len() < through || !rollout.ledger.is_writable() {
        return Ok(untested(rollout, recorded, first));
    }
    let (app, steps) = (survey.app().clone(), rollout.plan.agenda.steps.clone());
    if !recorded.is_of(&steps) {
        return Err(Error::Damaged { app, fault: format!("it lists other tests than revision {} has", active.number) });
    }
    let name = derived_name(&format!("{}-test", app.name), &json!([app.namespace, active.number, active.attempted]));
    // A failure's objects stay, to be looked into, until the revision is tried again.
    for made in recorded.objects.iter().filter(|made| !made.id.name.starts_with(&name)) {
        remove(&cluster, made).await?;
    }
    let (mut state, since) = (recorded.clone(), active.started);
    state.objects.retain(|made| !made.uid.is_empty() && made.id.name.starts_with(&name));
    let context = Context {
        event: active.occasion.to_string(),
        kind: "App".into(),
        name: app.name,
        namespace: app.namespace,
        generation: active.number.try_into().ok(),
        ..Context::default()
    };
    let tester = Tester { cluster, name, steps, context, owner: None, web: survey.options().web.clone() };
    let driven =
        drive(&tester, &mut state, &mut Recorder { rollout, tester: &tester, since, through, current: None }).await?;
    let mut waiting = Waiting::default();
    match (driven, state.current()) {
        (Driven::Paused, Some(index)) if index < through => {}
        (Driven::Waiting(wait), Some(index)) => {
            let age =
                state.steps[index].started.map(|started| tester.cluster.now().duration_since(started).unsigned_abs());
            waiting
                .wake_by(Instant::now() + (age.unwrap_or_default() / 10).clamp(*LOOK_AGAIN.start(), *LOOK_AGAIN.end()));
            let step = &tester.steps[index];
            if step.spec.metric.is_some() {
                waiting.wake_by(
                    Instant::now() + wait.until.duration_since(tester.cluster.now()).try_into().unwrap_or_default(),
                );
                waiting.is_scheduled = true;
            }
            waiting.add(&Endpoint::own("Test").id(&step.namespace, &step.name), "", "Testing", &wait.awaited);
        }
        (_, next) if next.is_none_or(|next| next >= through) => {
            let here = state.steps[..through].iter().rev().take_while(|it| it.at == state.steps[through - 1].at);
            tester.cluster.tell(Event::Notice(format!("{} passed", words::count(here.count(), "test"))));
            return Ok(Pass::Done);
        }
        _ => return Ok(Pass::failed(state.message)),
    }
    Ok(Pass::Waiting(waiting))
}

/// A run that does not wait cannot test. But it is no way round a test that has begun.
fn untested(rollout: &Rollout<'_>, tests: &RunState, next: usize) -> Pass {
    match tests.steps[next].phase {
        Phase::Failed => Pass::failed(tests.message.clone()),
        Phase::Running => {
            Pass::failed("its tests have begun and not passed; apply without --no-wait to see them through".into())
        }
        _ => {
            rollout.cluster.warn("the tests need the wait for health, so the next apply that waits runs them");
            Pass::Done
        }
    }
}

/// Keeps the tests' state in the record, and tells whoever asked to hear of each.
struct Recorder<'a, 'p> {
    rollout: &'a mut Rollout<'p>,
    tester: &'a Tester,
    /// When the revision began.
    since: Timestamp,
    through: usize,
    /// The test that the step in hand is of.
    current: Option<usize>,
}

impl Supervisor for Recorder<'_, '_> {
    async fn direct(&mut self, state: &RunState) -> Result<Direction, Error> {
        if self.rollout.stop.is_requested() || state.current() >= Some(self.through) {
            return Ok(Direction::Pause);
        }
        self.current = state.current();
        self.tell(state).await.map(|()| Direction::Proceed)
    }

    /// A log may hold anything, so it goes into the report and not into the record. What is about to be created is
    /// recorded first, so that it is deleted even if this run is killed.
    async fn store(&mut self, state: &RunState, _: Option<&Wait>) -> Result<(), Error> {
        self.rollout.findings.tests.clone_from(&state.steps);
        let (ledger, mut stored) = (&mut self.rollout.ledger, state.clone());
        stored.objects.extend(self.tester.next_object(state));
        stored.steps.iter_mut().for_each(|step| step.log.clear());
        ledger.dirty |= ledger.active_mut().is_some_and(|it| it.tests.replace(stored.clone()) != Some(stored));
        self.rollout.commit().await?;
        match self.current.is_some_and(|index| state.steps[index].phase.is_over()) {
            true => self.tell(state).await,
            false => Ok(()),
        }
    }
}

impl Recorder<'_, '_> {
    async fn tell(&self, state: &RunState) -> Result<(), Error> {
        let reporter = self.rollout.survey().options().witness.as_ref();
        let Some((reporter, index)) = reporter.zip(self.current) else { return Ok(()) };
        let Some((test, state)) = self.tester.steps.get(index).cloned().zip(state.only(index)) else { return Ok(()) };
        let (doing, context) = (Error::doing(format!("report the test {}", test.name)), self.tester.context.clone());
        reporter.0(TestProgress { index, test, context, since: self.since, state }).await.map_err(doing)
    }
}
