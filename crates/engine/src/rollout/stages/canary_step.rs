//! One step of a canary: its weight, then its time, its tests and its approval. Each pass looks at its health again.

use std::time::Duration;

use lockage_core::api::CanaryStep;
use lockage_core::api::condition::whole_seconds;
use lockage_core::health::Health;
use lockage_core::record::{CanaryRecord, CanaryState, Size};
use lockage_core::rollout::report::Resource;
use lockage_core::words;
use tokio::time::Instant;

use super::test;
use crate::checks::made;
use crate::cluster::Endpoint;
use crate::error::Error;
use crate::event::Event;
use crate::plan::RoundPlan;
use crate::record::abort_of;
use crate::rollout::canary::{Serving, serve};
use crate::rollout::pass::{Pass, Waiting};
use crate::rollout::state::Rollout;

/// A canary is no member, so no watch of the app shows it. It is looked at again after a tenth of the step's age.
const LOOK_AGAIN: std::ops::RangeInclusive<Duration> = Duration::from_millis(100)..=Duration::from_secs(2);
/// A canary that loses a Pod this often in one step has failed.
const MOST_BREAKS: u32 = 3;

pub async fn run(rollout: &mut Rollout<'_>, step: usize, tests: Option<usize>) -> Result<Pass, Error> {
    if let Some(waiting) = rollout.canary.waiting.take().filter(|it| it.until > Some(Instant::now())) {
        return Ok(Pass::Waiting(rollout.canary.waiting.insert(waiting).clone()));
    }
    let (plan, canary) = (rollout.plan, record(rollout));
    let steps = plan.survey.request.release.spec.canary.as_ref().map_or(&[][..], |canary| &canary.steps);
    let round = plan.canary.rounds.values().find(|round| round.course.steps.contains(&step));
    let Some((round, spec)) = round.zip(steps.iter().cycle().nth(step)).filter(|_| canary.passed <= step) else {
        return rollout.commit().await.map(|()| Pass::Done);
    };
    // The run that failed it was cut short.
    if canary.state == CanaryState::Failed {
        return Ok(Pass::failed(canary.message));
    }
    let name = format!("canary step {} of {}", step + 1, canary.total());
    if let Some(who) = abort_of(&rollout.cluster, plan.survey.app(), &canary).await? {
        return Ok(Pass::failed(format!("{name} was aborted by {who}")));
    }
    if rollout.canary.since.is_none() {
        begin(rollout, round, spec, &name).await?;
    }
    Ok(match advance(rollout, round, (step, spec), tests, &name).await? {
        Pass::Done => {
            let now = rollout.cluster.now();
            rollout.ledger.canary_mut().into_iter().for_each(|canary| canary.pass_step(now));
            rollout.canary = Default::default();
            rollout.commit().await.map(|()| Pass::Done)?
        }
        Pass::Waiting(mut waiting) => {
            let age = rollout.canary.since.map(|since| since.elapsed()).unwrap_or_default();
            waiting.wake_by(Instant::now() + (age / 10).clamp(*LOOK_AGAIN.start(), *LOOK_AGAIN.end()));
            Pass::Waiting(rollout.canary.waiting.insert(waiting).clone())
        }
        Pass::Failed { why, resources } => Pass::Failed { why: format!("{name} failed: {why}"), resources },
        held => held,
    })
}

fn record(rollout: &Rollout<'_>) -> CanaryRecord {
    rollout.ledger.record().canary.clone().unwrap_or_default()
}

/// Sizes the step by the replicas that an autoscaler may have set by now, and records what it is about to make.
async fn begin(rollout: &mut Rollout<'_>, round: &RoundPlan, spec: &CanaryStep, name: &str) -> Result<(), Error> {
    let (mut canary, now) = (record(rollout), rollout.cluster.now());
    if canary.sizes.is_empty() || !canary.is_in_steps() {
        let mut sizes = Vec::new();
        for it in &round.deployments {
            let id = it.pair.stable_id();
            let live = rollout.cluster.get(&Endpoint::built_in(id.gk()), &id).await;
            let live = live.map_err(Error::doing(format!("read {id}")))?;
            let replicas = live.and_then(|live| live["spec"]["replicas"].as_u64()?.try_into().ok());
            sizes.push(Size::new(&it.pair, spec.weight, replicas.unwrap_or(it.stable_replicas), it.routed));
        }
        canary.begin_step(sizes, now);
    }
    let unlisted = Vec::from_iter(round.objects().map(made).filter(|new| canary.made.iter().all(|it| it.id != new.id)));
    canary.made.extend(unlisted);
    let borrowed = round.split.iter().flat_map(|split| split.services.keys().chain([&split.route]));
    let unlisted = Vec::from_iter(borrowed.filter(|id| !canary.lent.contains(id)).cloned());
    canary.lent.extend(unlisted);
    let notice = format!("{name}: {}", words::some_of(&canary.sizes, 3));
    rollout.ledger.canary_mut().into_iter().for_each(|stored| stored.clone_from(&canary));
    rollout.commit().await?;
    let (phases, phase) = (&rollout.survey().schedule.phases, round.course.phase);
    if rollout.gate.announced.replace(phase) != Some(phase) && phases.len() > 1 {
        rollout.cluster.tell(Event::Phase { name: phases[phase].clone(), number: phase + 1, of: phases.len() });
    }
    rollout.cluster.tell(Event::Notice(notice));
    rollout.canary.since = Some(Instant::now());
    Ok(())
}

async fn advance(
    rollout: &mut Rollout<'_>,
    round: &RoundPlan,
    (step, spec): (usize, &CanaryStep),
    tests: Option<usize>,
    name: &str,
) -> Result<Pass, Error> {
    let (canary, now) = (record(rollout), rollout.cluster.now());
    let has_served = canary.serving_since.is_some() || canary.breaks > 0;
    let since = match serve(rollout, round, (step, spec.weight), &canary.sizes, has_served).await? {
        Serving::Yes => canary.serving_since.unwrap_or(now),
        Serving::NotYet(resources) => return Ok(unready(rollout, resources)),
        Serving::Never(why, resources) => return Ok(Pass::Failed { why, resources }),
    };
    rollout.canary.degraded_since = None;
    if canary.serving_since.is_none() {
        rollout.ledger.canary_mut().into_iter().for_each(|canary| canary.serving_since = Some(since));
    }
    let id = canary.sizes.first().map(|size| size.pair.canary_id()).unwrap_or_default();
    let (phase, mut waiting) = (&rollout.survey().schedule.phases[round.course.phase], Waiting::default());
    waiting.is_scheduled = true;
    if let Some(until) = since.checked_add(spec.duration()).ok().filter(|until| now < *until) {
        waiting.add(&id, phase, "Serving", &format!("{name} lasts until {}", whole_seconds(until)));
        waiting.wake_by(Instant::now() + until.duration_since(now).unsigned_abs());
        return Ok(Pass::Waiting(waiting));
    }
    match if let Some(through) = tests { test::run(rollout, through).await? } else { Pass::Done } {
        Pass::Done => {}
        Pass::Waiting(waiting) => return Ok(Pass::Waiting(Waiting { is_scheduled: true, ..waiting })),
        failed => return Ok(failed),
    }
    let (survey, approval) = (rollout.survey(), canary.approval(rollout.survey().app()));
    if !spec.is_manual() || canary.approved_by.is_some() || survey.options().approved.as_ref() == Some(&approval) {
        return Ok(Pass::Done);
    }
    if canary.state != CanaryState::AwaitingApproval {
        rollout.ledger.canary_mut().into_iter().for_each(|canary| canary.state = CanaryState::AwaitingApproval);
    }
    if survey.is_controlled() {
        waiting.add(&id, phase, "AwaitingApproval", &format!("{name} waits for `lockage approve`"));
        return Ok(Pass::Waiting(waiting));
    }
    if let Some(service) = round.split.iter().flat_map(|split| split.services.keys()).next() {
        let remedy = "do not restart their Deployment before the canary has ended";
        rollout.findings.warnings.push(format!("{service} sends only to the Pods of the present template; {remedy}"));
    }
    let flags = format!("-n {} -a {}", survey.app().namespace, survey.app().name);
    Ok(Pass::Held(format!(
        "{name} waits for approval; run `lockage approve {flags}` and apply again, or `lockage abort {flags}`"
    )))
}

/// A step's time starts again after a break.
fn unready(rollout: &mut Rollout<'_>, resources: Vec<Resource>) -> Pass {
    let now = rollout.cluster.now();
    if record(rollout).serving_since.is_some() {
        rollout.ledger.canary_mut().into_iter().for_each(|canary| canary.break_off(now));
    }
    let degraded = resources.iter().find(|resource| resource.health == Health::Degraded);
    let since = &mut rollout.canary.degraded_since;
    *since = degraded.map(|_| since.unwrap_or_else(Instant::now));
    let is_late = since.is_some_and(|since| since.elapsed() >= rollout.plan.survey.request.degraded_grace());
    match (degraded, resources.first()) {
        (Some(it), _) if is_late => Pass::Failed { why: format!("{} is Degraded: {}", it.id, it.message), resources },
        (_, Some(it)) if record(rollout).breaks >= MOST_BREAKS => {
            Pass::Failed { why: format!("{} has lost a Pod {MOST_BREAKS} times: {}", it.id, it.message), resources }
        }
        _ => Pass::Waiting(Waiting { resources, ..Waiting::default() }),
    }
}
