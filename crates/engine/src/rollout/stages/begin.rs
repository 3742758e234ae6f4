//! Records what the run is about to do, and the intent to write each object, before any is written.

use jiff::Timestamp;
use lockage_core::checks::{Phase, RunState};
use lockage_core::object::text;
use lockage_core::plan::assess::Need;
use lockage_core::plan::ownership::Owner;
use lockage_core::record::{CanaryRecord, Entry, Occasion, Outcome, Revision};
use lockage_core::release::{Member, Release};
use lockage_core::rollout::Start;
use lockage_core::rollout::report::State;

use crate::error::Error;
use crate::plan::{MemberView, Plan, Survey};
use crate::record::{manifests, renders};
use crate::request::Operation;
use crate::rollout::pass::Pass;
use crate::rollout::state::Rollout;

pub async fn delivery(rollout: &mut Rollout<'_>) -> Result<Pass, Error> {
    let (plan, survey, now) = (rollout.plan, rollout.survey(), rollout.cluster.now());
    if survey.request.mends.is_some() {
        for view in survey.views().filter(|view| plan.writes[view.index].is_some()) {
            rollout.ledger.entry_mut(&view.member.id).into_iter().for_each(|entry| entry.intent = true);
        }
        return rollout.commit().await.map(|()| Pass::Done);
    }
    // An earlier pass may have got this far.
    if rollout.ledger.record().active().is_none_or(|active| active.number != survey.target.number) {
        begin_revision(rollout).await?;
    }
    record_renders(rollout).await?;
    let asked = survey.options().asked.clone();
    rollout.ledger.stored.record.canary = plan.canary.record.clone().map(|canary| CanaryRecord { asked, ..canary });
    if let Some(active) = rollout.ledger.active_mut() {
        // What a test creates is named after the attempt, and another list of tests must not find it.
        if plan.canary.replaces_own {
            active.attempted = now;
        }
        let is_retry = active.outcome == Outcome::Failed && !plan.tests.is_empty();
        if active.tests.is_none() || is_retry || plan.canary.replaces_own {
            let objects = active.tests.take().map(|tests| tests.objects).unwrap_or_default();
            let tests = RunState { objects, ..plan.agenda.state() };
            active.tests = (tests != RunState::default()).then_some(tests);
        }
        if survey.target.start != Start::Settled || !plan.tests.is_empty() {
            reopen(active, Outcome::Progressing, now);
        }
    }
    for removal in plan.removals.iter() {
        rollout.ledger.entry_mut(&removal.id).map(|entry| entry.left.get_or_insert(survey.target.number));
    }
    enter_members(rollout).await
}

pub async fn deletion(rollout: &mut Rollout<'_>) -> Result<Pass, Error> {
    if let Some(active) = rollout.ledger.active_mut() {
        reopen(active, Outcome::Deleting, rollout.cluster.now());
    }
    enter_members(rollout).await
}

fn reopen(revision: &mut Revision, outcome: Outcome, now: Timestamp) {
    if revision.outcome == Outcome::Failed {
        revision.attempted = now;
    }
    (revision.outcome, revision.finished, revision.message) = (outcome, None, String::new());
}

async fn begin_revision(rollout: &mut Rollout<'_>) -> Result<(), Error> {
    let (survey @ Survey { request, target, .. }, now) = (rollout.survey(), rollout.cluster.now());
    let (release, record) = (&request.release, &mut rollout.ledger.stored.record);
    let runs_on_delete = |member: &Member| member.hook().is_some_and(|hook| hook.moment(Occasion::Delete).is_some());
    let revision = Revision {
        number: target.number,
        digest: target.content,
        members_digest: Release::digest_of_members(survey.found.iter().map(|found| found.digest)),
        objects: release.members.len(),
        occasion: survey.occasion,
        rollback_of: if let Operation::Rollback { to } = request.purpose { Some(to) } else { None },
        commit: request.commit.clone(),
        author: request.author.clone().or_else(|| Some(request.options.who.clone())),
        started: now,
        attempted: now,
        finished: None,
        outcome: Outcome::Progressing,
        message: String::new(),
        gates_passed: 0,
        tests: None,
        delete_hooks: release.members.iter().any(runs_on_delete),
        manifests: manifests::save(&rollout.cluster, record, release, &survey.sealing_key()).await?,
    };
    // One that was not waited for has succeeded, if the plan of its successor saw all of it healthy.
    if let Some(active) =
        record.revisions.last_mut().filter(|it| it.outcome == Outcome::Applied && is_well(rollout.plan, it))
    {
        active.outcome = Outcome::Succeeded;
    }
    record.rules = release.rules.clone();
    record.signers.extend((!request.signers.is_empty()).then(|| (revision.number, request.signers.clone())));
    record.begin(revision);
    if let (Some(number), Operation::Apply) = (request.options.fleet_revision, request.purpose) {
        rollout.ledger.stored.fleet.begin(number, target.number);
    }
    Ok(())
}

fn is_well(Plan { survey, removals, .. }: &Plan, active: &Revision) -> bool {
    let staying = survey.views().filter_map(|view| Some((view.entry()?, &view.found.observed)));
    let all = staying.chain(removals.iter().map(|removal| (&removal.entry, &removal.observed)));
    let mut lasting = all.filter(|(entry, _)| entry.left.is_none() && !entry.hook);
    lasting.all(|(entry, observed)| !observed.verdict(survey.app(), entry).blocks)
        && active.tests.as_ref().is_none_or(|tests| tests.phase == Phase::Passed)
}

/// Other inputs may give the same content, and are then recorded with the revision that has it.
async fn record_renders(Rollout { plan, cluster, ledger, .. }: &mut Rollout<'_>) -> Result<(), Error> {
    let Survey { request, target, .. } = &plan.survey;
    let is_due = request.charts.are_new || (target.is_new() && !request.charts.renders.is_empty());
    if !is_due || !ledger.is_writable() {
        return Ok(());
    }
    // Manifests with unstable values may hold some that were never live.
    if !target.is_new() && request.release.members.iter().any(|member| !member.unstable.is_empty()) {
        let packs = manifests::save(cluster, ledger.record(), &request.release, &plan.survey.sealing_key()).await?;
        ledger.active_mut().into_iter().for_each(|active| active.manifests.clone_from(&packs));
    }
    ledger.stored.renders.insert(target.number, renders::save(cluster, request.app(), &request.charts.renders).await?);
    Ok(())
}

async fn enter_members(rollout: &mut Rollout<'_>) -> Result<Pass, Error> {
    rollout.survey().views().for_each(|view| enter(rollout, view));
    rollout.ledger.dirty = true;
    rollout.commit().await.map(|()| Pass::Done)
}

fn enter(Rollout { plan, members, ledger, .. }: &mut Rollout<'_>, view: MemberView<'_>) {
    let MemberView { survey: Survey { request, target, .. }, index, member, found } = view;
    let (progress, inventory) = (&members[index], &mut ledger.stored.record.inventory);
    let entry =
        inventory.entry(member.id.clone()).or_insert_with(|| Entry { since: target.number, ..Entry::default() });
    member.object.version().clone_into(&mut entry.version);
    if let Some(endpoint) = &progress.endpoint {
        entry.plural.clone_from(&endpoint.plural);
    } else if let Some(defined) = request.release.definition(&member.id.group_kind()) {
        entry.plural = text(&request.release.members[defined].object["spec"]["names"]["plural"]).to_owned();
    }
    (entry.phase, entry.rank) = (view.phase_name().to_owned(), view.phase().unwrap_or_default());
    (entry.wanted, entry.left, entry.intent) = (found.digest, None, entry.intent || progress.is_pending());
    (entry.keep, entry.shared, entry.hook) = (member.settings.keep, found.shared, member.hook().is_some());
    entry.confidential = !member.confidential.is_empty() || (progress.is_pending() && view.may_hold_secrets());
    (entry.outline, entry.spared) = (member.is_confidential().then(|| member.outline()), false);
    if let Some(write) = plan.writes[index].as_ref().filter(|write| write.is_replacement()) {
        entry.carries =
            write.succession.carry.carried.iter().map(|it| it.for_record(member.is_confidential())).collect();
        entry.carried.clear();
    }
    entry.adopted |= matches!(found.need, Need::Adopt(_)) && entry.since == target.number && !entry.hook;
    if let Need::Adopt(Owner::Helm { namespace, release }) = &found.need {
        entry.helm_release = Some(format!("{namespace}/{release}"));
    }
    if entry.hook && view.phase().is_some() && (target.is_new() || progress.is_pending()) {
        entry.run = None;
    }
    if view.phase().is_some() && progress.state.is_none_or(|state| state == State::Done) {
        ledger.note_applied(view, &progress.observed);
    }
}
