//! Passes through a rollout's stages, and waits between passes, until its end.

use std::collections::BTreeSet;
use std::time::Duration;

use lockage_core::record::Outcome;
use lockage_core::rollout::Stage;
use lockage_core::rollout::report::{Report, Resource};
use lockage_core::words;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::finish::finish;
use super::pass::{Pass, Waiting};
use super::signals::take_in;
use super::stages;
use super::state::Rollout;
use crate::error::Error;
use crate::event::Event;
use crate::observe::{Subject, Watcher};
use crate::record::Lease;

/// Most waits are over sooner than this, and need no watch on Pods and Events to explain them.
const EXPLAIN_AFTER: Duration = Duration::from_millis(500);
/// How long a run that is about to fail looks for the cause.
const LAST_LOOK: Duration = Duration::from_millis(300);
/// A pass looks at every member, so in a large app events are gathered for a while before the next.
const REST_PER_MEMBER: Duration = Duration::from_micros(20);
const AFTER_ERROR: Duration = Duration::from_millis(500);

/// `planned` is the plan's report.
pub async fn drive(rollout: &mut Rollout<'_>, mut planned: Report) -> Report {
    // The changes are listed afresh at the end.
    planned.changes = Vec::new();
    let (cluster, request, stop) = (rollout.survey().cluster(), &rollout.survey().request, rollout.stop.clone());
    let mut watcher = Watcher::new(cluster, request.app());
    let started = Instant::now();
    // A run that only repairs or waits has no revision to measure from, and takes the deadline as its time-out.
    let deadline =
        request.release.spec.progress_deadline_minutes.map(|minutes| Duration::from_secs(60 * u64::from(minutes)));
    let timeout_from = |start: Instant| request.timeout().or(deadline).and_then(|timeout| start.checked_add(timeout));
    let mut timeout = timeout_from(started);
    let rest = REST_PER_MEMBER.saturating_mul(request.release.members.len().try_into().unwrap_or(u32::MAX));
    let mut waiting_since = None;
    let (outcome, why, resources) = loop {
        let (mut waiting, trouble) = match pass(rollout).await {
            Ok(Pass::Done) => break (Outcome::Succeeded, String::new(), Vec::new()),
            Ok(Pass::Failed { why, resources }) if resources.is_empty() => break (Outcome::Failed, why, resources),
            Ok(Pass::Failed { why, resources }) => {
                let (why, resources) = last_look(rollout, &mut watcher, &resources).await.unwrap_or((why, resources));
                break (Outcome::Failed, why, resources);
            }
            Ok(Pass::Held(why)) => break (Outcome::Progressing, why, Vec::new()),
            Ok(Pass::Waiting(waiting)) => (waiting, None),
            Err(error) if error.is_transient() => {
                (Waiting { until: Some(Instant::now() + AFTER_ERROR), ..Waiting::default() }, Some(error.to_string()))
            }
            Err(error) => {
                rollout.findings.failed_for_rights |= error.is_forbidden();
                break (Outcome::Failed, error.to_string(), Vec::new());
            }
        };
        let now = Instant::now();
        if waiting.is_scheduled && request.options.timeout.is_none() {
            timeout = timeout_from(now);
        }
        let deadline = time_to_deadline(rollout).map(|left| now + left);
        let ending = match () {
            () if stop.is_requested() => Some((Outcome::Interrupted, "interrupted; run it again to go on")),
            () if deadline.is_some_and(|deadline| deadline <= now) => {
                Some((Outcome::Failed, "the progress deadline has passed"))
            }
            () if timeout.is_some_and(|timeout| timeout <= now) => Some((Outcome::TimedOut, "timed out")),
            () => None,
        };
        if let Some((outcome, why)) = ending {
            // A prune that waits for Pods gives that up, and goes on.
            let pods = &mut rollout.pods;
            if outcome != Outcome::Interrupted && pods.since.is_some() && !std::mem::replace(&mut pods.hurried, true) {
                continue;
            }
            break (outcome, format!("{why}{}", still(&waiting.resources, trouble)), waiting.resources);
        }

        watcher.cover(std::mem::take(&mut waiting.subjects));
        let explain_at = *waiting_since.get_or_insert(now) + EXPLAIN_AFTER;
        if explain_at <= now && !waiting.is_scheduled {
            watcher.cover(related(&waiting.resources));
        }
        match &trouble {
            Some(trouble) => cluster.warn(&format!("{trouble}; trying again")),
            None => cluster.tell(Event::Waiting(waiting.resources)),
        }
        let wake =
            [waiting.until, deadline, timeout, Some(explain_at).filter(|at| *at > now)].into_iter().flatten().min();
        tokio::select! {
            signals = watcher.next() => {
                take_in(rollout, signals).await;
                while now.elapsed() < rest
                    && let Ok(signals) = timeout_at(now + rest, watcher.next()).await
                {
                    take_in(rollout, signals).await;
                }
            }
            () = sleep_until(wake.unwrap_or(now)), if wake.is_some() => {}
            () = stop.requested() => {}
        }
    };
    drop(watcher);
    finish(rollout, outcome, why, resources, planned).await
}

/// Does all that can be done now. One that fails halfway can be repeated.
async fn pass(rollout: &mut Rollout<'_>) -> Result<Pass, Error> {
    if rollout.ledger.lease.as_ref().is_some_and(Lease::is_lost) {
        return Err(Error::Overtaken(rollout.survey().app().clone()));
    }
    while let Some(stage) = rollout.plan.stages.get(rollout.stage) {
        if rollout.stop.is_requested() {
            return Ok(Pass::Waiting(Waiting::default()));
        }
        match stages::run(rollout, stage).await? {
            Pass::Done => rollout.stage += 1,
            // A wait may be long, and others should see meanwhile how far the rollout has come.
            Pass::Waiting(waiting) => return rollout.commit().await.map(|()| Pass::Waiting(waiting)),
            failed => return Ok(failed),
        }
    }
    Ok(Pass::Done)
}

/// How long is left until the App's progress deadline. Only a revision that is being rolled out has one.
fn time_to_deadline(rollout: &Rollout<'_>) -> Option<Duration> {
    let allowed = Duration::from_secs(60 * u64::from(rollout.survey().request.release.spec.progress_deadline_minutes?));
    let active = rollout.ledger.stored.record.active().filter(|active| active.outcome == Outcome::Progressing)?;
    // A canary's steps take the time that the App gives them, so the deadline starts again after each.
    let since = match &rollout.ledger.record().canary {
        Some(canary) if canary.serving_since.is_some() => return None,
        canary => canary.as_ref().map_or(active.attempted, |canary| canary.moved.max(active.attempted)),
    };
    let spent = rollout.cluster.now().duration_since(since);
    Some(allowed.saturating_sub(spent.try_into().unwrap_or_default()))
}

/// The watches that explain `resources`.
fn related(resources: &[Resource]) -> Vec<Subject> {
    let namespaces: BTreeSet<&str> = resources.iter().map(|resource| resource.id.namespace.as_str()).collect();
    namespaces.into_iter().filter(|namespace| !namespace.is_empty()).flat_map(Subject::related).collect()
}

/// A failure can come before anything was watched that explains it. This is the same failure, with its causes.
async fn last_look(
    rollout: &mut Rollout<'_>,
    watcher: &mut Watcher,
    resources: &[Resource],
) -> Option<(String, Vec<Resource>)> {
    watcher.cover(related(resources));
    let until = Instant::now() + LAST_LOOK;
    while let Ok(mut signals) = timeout_at(until, watcher.next()).await {
        signals.retain(|(subject, _)| matches!(subject, Subject::Related(_)));
        take_in(rollout, signals).await;
    }
    let (Stage::Phase { gate, .. } | Stage::PhaseOfApps { gate, .. }) = &rollout.plan.stages[rollout.stage] else {
        return None;
    };
    match stages::judge(rollout, gate, Waiting::default()) {
        Pass::Failed { why, resources } => Some((why, resources)),
        _ => None,
    }
}

fn still(resources: &[Resource], trouble: Option<String>) -> String {
    match (resources.first(), trouble) {
        (_, Some(trouble)) => format!(": {trouble}"),
        (Some(first), None) if resources.len() == 1 => format!("; waiting for {}: {}", first.id, first.message),
        (Some(first), None) => {
            format!("; waiting for {}, first {}: {}", words::count(resources.len(), "object"), first.id, first.message)
        }
        (None, None) => String::new(),
    }
}
