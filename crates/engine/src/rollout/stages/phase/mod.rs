//! Writes one phase: tier by tier, each tier at once, and each member as soon as what it needs is there.

mod gate;
mod jobs;

use std::collections::BTreeMap;
use std::ops::Range;

use futures::{StreamExt, stream};
use lockage_core::object::id::kinds;
use lockage_core::object::refusal::Meaning;
use lockage_core::release::{Member, is_helm_hook};
use lockage_core::rollout::order::{Tier, awaited_backends, tier};
use lockage_core::rollout::report::State;
use lockage_core::words;
use tokio::time::Instant;

pub use self::gate::judge;
use crate::cluster::WINDOW;
use crate::error::Error;
use crate::event::Event;
use crate::rollout::pass::{Pass, Retry, Waiting};
use crate::rollout::remove::remove_all;
use crate::rollout::state::Rollout;
use crate::rollout::write::{Writer, Written};

/// A write that the plan could not verify is tried this often, since a CRD or a policy that the run has just changed
/// takes a moment to reach every part of the server.
const TRIES_UNVERIFIED: u32 = 6;
/// Answers are taken in after so many writes, which bounds how many are in memory.
const BATCH: usize = 512;

pub async fn run(rollout: &mut Rollout<'_>, phase: usize, gate: &Range<usize>) -> Result<Pass, Error> {
    let survey = rollout.survey();
    let names = &survey.schedule.phases;
    if rollout.gate.announced.replace(phase) != Some(phase) && names.len() > 1 && rollout.ledger.is_writable() {
        rollout.cluster.tell(Event::Phase { name: names[phase].clone(), number: phase + 1, of: names.len() });
    }
    // Configuration that waits for a canary is written with that canary's phase.
    let own = survey.views().filter(|view| rollout.plan.canary.held_until(view.index).or(view.phase()) == Some(phase));
    let own: Vec<usize> = own.map(|view| view.index).collect();
    let mut waiting = match write(rollout, &own, &|_| true).await {
        Ok(waiting) => waiting,
        Err(why) => return Ok(Pass::failed(why)),
    };
    jobs::record_runs(rollout, phase).await?;
    gate::explain_claims(rollout, &mut waiting).await;
    gate::open(rollout, gate, waiting).await
}

/// Writes `members` with no gate. They wait only for each other, since the rest of their phase comes later.
pub async fn ahead(rollout: &mut Rollout<'_>, members: &[usize]) -> Result<Pass, Error> {
    Ok(match write(rollout, members, &|other| members.contains(&other)).await {
        Ok(waiting) if waiting.resources.is_empty() => Pass::Done,
        Ok(waiting) => Pass::Waiting(waiting),
        Err(why) => Pass::failed(why),
    })
}

/// Says of a member whether others can wait for it.
type Awaitable<'a> = &'a (dyn Fn(usize) -> bool + Sync);

/// Writes those of `members` that can be, and gives what the others wait for.
async fn write(rollout: &mut Rollout<'_>, members: &[usize], awaitable: Awaitable<'_>) -> Result<Waiting, String> {
    let (survey, mut tiers) = (rollout.survey(), BTreeMap::<Tier, Vec<usize>>::new());
    for index in pending(rollout, members) {
        tiers.entry(tier(&survey.members()[index].id)).or_default().push(index);
    }
    for members in tiers.into_values() {
        let now = Instant::now();
        let due = |index: &usize| rollout.retries.get(&survey.members()[*index].id).is_none_or(|retry| retry.at <= now);
        let ready: Vec<usize> = members
            .into_iter()
            .filter(due)
            .filter(|index| held_back_by(rollout, *index, awaitable).is_empty())
            .collect();
        let in_the_way = rollout.removals.which(|it| it.in_the_way_of.iter().any(|index| ready.contains(index)));
        remove_all(rollout, &in_the_way).await;
        for batch in ready.chunks(BATCH) {
            write_all(rollout, batch).await;
        }
        let refused = |index: &&usize| rollout.members[**index].is_refused() && !survey.keeps_going();
        let refused: Vec<_> = ready.iter().filter(refused).map(|index| &survey.members()[*index].id).collect();
        if !refused.is_empty() {
            return Err(format!("{} could not be written", words::some_of(&refused, 3)));
        }
    }
    Ok(unwritten(rollout, members, awaitable))
}

fn pending(rollout: &Rollout<'_>, members: &[usize]) -> Vec<usize> {
    members.iter().copied().filter(|index| rollout.members[*index].is_pending()).collect()
}

/// The members that must be written, or become healthy, before this one is written.
fn held_back_by(rollout: &Rollout<'_>, index: usize, awaitable: Awaitable<'_>) -> Vec<usize> {
    let (survey, members) = (rollout.survey(), &rollout.members);
    let (release, member, phase_of) = (&survey.request.release, &survey.members()[index], &survey.schedule.phase_of);
    let blocks = |other: usize| members[other].observed.seen().is_none_or(|seen| seen.verdict.blocks);
    let needed = release.prerequisites(member).filter(|other| {
        members[*other].is_pending() || (release.members[*other].id.gk() == kinds::CRD && blocks(*other))
    });
    let backends =
        awaited_backends(release, member).into_iter().filter(|other| members[*other].is_pending() || blocks(*other));
    // Helm runs the hooks of one weight one after another, by name.
    let is_job = |it: &Member| it.runs_once() && is_helm_hook(&it.object);
    let is_running = |other: usize| members[other].is_pending() || members[other].blocks();
    let earlier = (0..if is_job(member) { members.len() } else { 0 }).filter(|other| {
        let it = &release.members[*other];
        phase_of[*other] == phase_of[index] && is_job(it) && it.id.name < member.id.name && is_running(*other)
    });
    // What is declared for a later phase cannot be waited for.
    needed
        .chain(backends)
        .chain(earlier)
        .filter(|other| phase_of[*other].is_some_and(|phase| Some(phase) <= phase_of[index]) && awaitable(*other))
        .collect()
}

async fn write_all(rollout: &mut Rollout<'_>, batch: &[usize]) {
    let survey = rollout.survey();
    let this @ Rollout { cluster, stop, members, .. } = &*rollout;
    let total = members.iter().filter(|member| member.state.is_some()).count();
    let mut done = total - members.iter().filter(|member| member.is_pending()).count();
    let writers: Vec<_> = batch.iter().filter_map(|index| Some((*index, Writer::of(this, *index)?))).collect();
    let writes = stream::iter(writers).take_while(|_| std::future::ready(!stop.is_requested()));
    let writes = writes.map(|(index, writer)| async move { (index, writer.write().await) }).buffer_unordered(WINDOW);
    let answers = writes.inspect(|(_, written)| {
        done += usize::from(matches!(written, Written::Done(..)));
        cluster.tell(Event::Progress { activity: "writing", done, total });
    });
    for (index, written) in answers.boxed().collect::<Vec<_>>().await {
        let id = survey.members()[index].id.clone();
        let earlier = rollout.retries.remove(&id);
        let verified = rollout.plan.writes[index].as_ref().is_some_and(|write| write.change.verified);
        let hope = !verified
            && !survey.options().no_preflight
            && earlier.as_ref().is_none_or(|retry| retry.tries < TRIES_UNVERIFIED);
        // What it replaces has gone already, and a webhook may take a while to see that.
        let has_made_way = || rollout.removals.iter().any(|it| it.in_the_way_of.contains(&index));
        let is_patient = !survey.keeps_going() || earlier.as_ref().is_none_or(|it| it.tries < TRIES_UNVERIFIED);
        match written {
            Written::Done(endpoint, object) => {
                rollout.landed(index, endpoint, object);
                rollout.ledger.note_applied(survey.view(index), &rollout.members[index].observed);
            }
            // A new kind's path answers a plain 404 for a moment after discovery lists it.
            Written::Refused(refusal)
                if hope
                    || has_made_way()
                    || (is_patient && refusal.meaning() == Meaning::Unavailable)
                    || (is_patient && refusal.code == 404 && refusal.reason.is_empty()) =>
            {
                rollout.retries.insert(id, Retry::after(earlier.as_ref(), refusal));
            }
            failure => {
                rollout.findings.failed_for_rights |=
                    matches!(&failure, Written::Refused(refusal) if refusal.is_forbidden());
                let member = &mut rollout.members[index];
                (member.state, member.failure) = (Some(State::Refused), Some(failure.to_string()));
            }
        }
    }
}

/// What the unwritten ones of `members` wait for.
fn unwritten(rollout: &Rollout<'_>, members: &[usize], awaitable: Awaitable<'_>) -> Waiting {
    let mut waiting = Waiting::default();
    for index in pending(rollout, members) {
        let (view, others) = (rollout.survey().view(index), held_back_by(rollout, index, awaitable));
        let message = match rollout.retries.get(&view.member.id).filter(|_| others.is_empty()) {
            Some(retry) => {
                waiting.wake_by(retry.at);
                view.scrub(&retry.refusal.to_string())
            }
            None if others.is_empty() => {
                waiting.wake_by(Instant::now());
                "it is written next".to_owned()
            }
            None => {
                waiting.subjects.extend(others.iter().filter_map(|other| rollout.subject_of(*other)));
                let ids: Vec<_> = others.iter().map(|other| &rollout.survey().members()[*other].id).collect();
                format!("it is written once {} is ready", words::some_of(&ids, 3))
            }
        };
        waiting.add(&view.member.id, view.phase_name(), "NotWritten", &message);
    }
    waiting
}
