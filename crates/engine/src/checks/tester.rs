//! Takes a run of tests one step on, and never sleeps.
//!
//! An attempt's object has a name that follows from the run's, and stays until its verdict is stored. So a pass that
//! is repeated, by this process or the next, finds the attempt instead of making another. An HTTP check leaves nothing
//! to find, and is sent again if its verdict was lost.

use std::sync::Arc;

use futures::future::BoxFuture;
use jiff::Timestamp;
use lockage_core::api::{self, Context, Step};
use lockage_core::checks::{Finding, Made, Measurement, Phase, RUN_LABEL, RunState, Series};
use lockage_core::health::{self, Related, explain};
use lockage_core::object::refusal::{Meaning, Refusal};
use lockage_core::{Object, ObjectRef};
use serde_json::{Value, json};

use super::callbacks::{LONGEST_REQUEST, Web};
use super::logs;
use super::made::{endpoint, made, remove};
use super::measure::measure;
use crate::cluster::{Cluster, Endpoint};
use crate::error::Error;

/// One run of some tests.
pub struct Tester {
    pub cluster: Cluster,
    /// The same for every pass of this run, and for no other run. As from `derived_name`.
    pub name: String,
    pub steps: Vec<Step>,
    pub context: Context,
    /// An owner reference, for what the run makes in its namespace.
    pub owner: Option<Value>,
    pub web: Option<Web>,
}

/// What follows a pass. The state is stored first.
pub enum Next {
    Over,
    Again,
    /// Until that time, or until the object changes. It comes with what is waited for.
    Wait(Timestamp, Option<(Arc<Endpoint>, ObjectRef)>, String),
}

enum Attempt {
    Ended(Result<(), String>, Option<Object>),
    Open(Arc<Endpoint>, Object, String),
}

impl Tester {
    /// Takes the run one step on. An error is one that may pass, and the pass can then be repeated.
    pub fn pass<'a>(&'a self, state: &'a mut RunState) -> BoxFuture<'a, Result<Next, Error>> {
        Box::pin(async move {
            let now = self.cluster.now();
            if !state.phase.is_over() && !state.is_of(&self.steps) {
                self.abort(state, "the test was changed while it ran").await?;
            }
            let Some(index) = state.current().filter(|_| !state.phase.is_over()) else { return Ok(Next::Over) };
            let (step, progress) = (&self.steps[index], &state.steps[index]);
            let Some(started) = progress.started else {
                state.begin(index, now);
                return Ok(Next::Again);
            };
            if progress.attempt > 1 && now < started {
                return Ok(Next::Wait(started, None, format!("trying again after: {}", progress.message)));
            }
            let deadline = started.checked_add(step.spec.timeout()).unwrap_or(started);
            let name = self.attempt_name(index, progress.attempt);
            let made_before = state.objects.len();
            let attempt = match (step.object(&self.name, &name, &self.context), &step.spec.metric) {
                (_, Some(check)) => match Series::of(check, &progress.measurements, progress.attempt, now) {
                    Series::Ended(verdict) => Attempt::Ended(verdict, None),
                    Series::Waiting(until, so_far) => return Ok(Next::Wait(until, None, so_far)),
                    Series::Due => {
                        let found = measure(&self.cluster, self.web.as_ref(), step, check, &self.context).await?;
                        let measurement = Measurement::new(check, found, progress.attempt, now);
                        state.steps[index].measurements.push(measurement);
                        return Ok(Next::Again);
                    }
                },
                (None, _) => Attempt::Ended(self.request(step).await, None),
                (Some(object), _) => match self.look(step, object, state).await {
                    Ok(attempt) => attempt,
                    Err(refusal)
                        if refusal.meaning() == Meaning::Unavailable && (now < deadline || refusal.code == 0) =>
                    {
                        return Err(Error::doing(format!("run the test {}", step.name))(refusal));
                    }
                    Err(refusal) => Attempt::Ended(Err(refusal.to_string()), None),
                },
            };
            let (mut verdict, object, late) = match attempt {
                Attempt::Ended(verdict, object) => (verdict, object, false),
                Attempt::Open(endpoint, object, awaited) if now < deadline => {
                    return Ok(Next::Wait(deadline, Some((endpoint, object.id())), self.scrub(&awaited)));
                }
                // Nothing ran the attempt between its start and now, so its time begins with its object.
                Attempt::Open(..) if state.objects.len() > made_before => {
                    state.steps[index].started = Some(now);
                    return Ok(Next::Again);
                }
                Attempt::Open(_, object, awaited) => {
                    (Err(format!("it timed out after {:#}: {awaited}", step.spec.timeout())), Some(object), true)
                }
            };
            if let Some(object) = object {
                let pods = logs::pods(&self.cluster, &object).await;
                state.steps[index].log = logs::log(&self.cluster, &pods).await.unwrap_or_default();
                let mut related = Related::default();
                pods.into_iter().for_each(|pod| related.put(pod));
                let causes = explain(&object, &related).causes;
                verdict = verdict.map_err(|why| [&[why], &causes[..]].concat().join("; "));
                if late {
                    remove(&self.cluster, &made(&object)).await?;
                }
            }
            let retries = step.spec.retries.unwrap_or_default();
            state.conclude(index, verdict.map_err(|why| self.scrub(&why)), retries, self.cluster.now());
            Ok(if state.phase.is_over() { Next::Over } else { Next::Again })
        })
    }

    /// Whether a run that stands so has created anything under this tester's name, even if that was never stored.
    pub async fn has_made_any(&self, state: &RunState) -> Result<bool, Refusal> {
        if !state.objects.is_empty() || state.started.is_none() {
            return Ok(state.objects.iter().any(|made| made.id.name.starts_with(&self.name)));
        }
        let first =
            self.steps.first().and_then(|step| step.object(&self.name, &self.attempt_name(0, 1), &self.context));
        let Some(first) = first else { return Ok(false) };
        let Some(endpoint) = endpoint(&self.cluster, &first.id(), first.version()).await? else { return Ok(false) };
        Ok(self.cluster.get(&endpoint, &first.id()).await?.is_some())
    }

    /// What the attempt that has begun is about to create, with no UID.
    pub(crate) fn next_object(&self, state: &RunState) -> Option<Made> {
        let index = state.current().filter(|_| !state.phase.is_over())?;
        let name = self.attempt_name(index, Some(state.steps[index].attempt).filter(|attempt| *attempt > 0)?);
        let object = self.steps.get(index)?.object(&self.name, &name, &self.context)?;
        state.objects.iter().all(|made| made.id.name != name).then(|| made(&object))
    }

    fn attempt_name(&self, index: usize, attempt: u32) -> String {
        format!("{}-{}-{attempt}", self.name, index + 1)
    }

    /// Ends the run, and deletes what it has made.
    pub async fn abort(&self, state: &mut RunState, why: &str) -> Result<(), Error> {
        for made in &state.objects {
            remove(&self.cluster, made).await?;
        }
        state.end(Phase::Aborted, why, self.cluster.now());
        Ok(())
    }

    fn scrub(&self, text: &str) -> String {
        self.cluster.secrets().scrub(text)
    }

    async fn request(&self, step: &Step) -> Result<(), String> {
        let Some((api::Attempt::Send { mut request, judge }, web)) =
            step.spec.attempt(&self.context).zip(self.web.as_ref())
        else {
            return Err("no HTTP check can be sent from here".into());
        };
        request.patience = step.spec.timeout().unsigned_abs().min(LONGEST_REQUEST);
        judge(&web.0(request).await?)
    }

    /// Finds or creates the attempt's object, and judges it.
    async fn look(&self, step: &Step, mut wanted: Object, state: &mut RunState) -> Result<Attempt, Refusal> {
        let failed = |why: String| Ok(Attempt::Ended(Err(why), None));
        let Some(endpoint) = endpoint(&self.cluster, &wanted.id(), wanted.version()).await? else {
            return failed(format!("the cluster does not serve {} {}", wanted.api_version(), wanted.kind()));
        };
        match &self.owner {
            _ if !endpoint.namespaced => drop(wanted.take(&["metadata", "namespace"])),
            Some(owner) => wanted.set(&["metadata", "ownerReferences"], json!([owner])),
            None => {}
        }
        let id = wanted.id();
        let known = state.objects.iter().find(|made| made.id == id).map(|made| made.uid.clone());
        let live = match (self.cluster.get(&endpoint, &id).await?, &known) {
            (Some(live), Some(uid)) if live.uid() == uid => live,
            (_, Some(_)) => return failed(format!("{id} was deleted before it gave a verdict")),
            (Some(live), None) if live.label(RUN_LABEL) == Some(&self.name) => live,
            (Some(_), None) => return failed(format!("{id} exists, and is not this run's")),
            // A conflict is the echo of a create whose answer was lost.
            (None, None) => match self.cluster.json(&endpoint.post(&id.namespace, &wanted)).await {
                Err(refusal) if refusal.code == 409 => return Err(Refusal::no_answer(refusal.message)),
                created => created?,
            },
        };
        state.objects.extend(known.is_none().then(|| made(&live)));
        let context = health::Context { has_status: Some(endpoint.has_status), now: Some(self.cluster.now()) };
        Ok(match step.judge(&live, context) {
            Finding::Passed => Attempt::Ended(Ok(()), Some(live)),
            Finding::Failed(why) => Attempt::Ended(Err(why), Some(live)),
            Finding::Waiting(awaited) => Attempt::Open(endpoint, live, awaited),
        })
    }
}
