//! Ends a rollout, and says where things stand.

use lockage_core::record::Outcome;
use lockage_core::rollout::report::{Action, Change, Conclusion, Report, Resource, State};
use lockage_core::rollout::{Stage, Start};
use lockage_core::words::{count, some_of};

use super::close::close;
use super::crash::log_tail;
use super::state::{Progress, Rollout};
use crate::plan::listed;

/// `outcome` is Succeeded if the last pass was done, and Progressing if it was held. `why` explains any other. `planned` is the plan's report.
pub async fn finish(
    rollout: &mut Rollout<'_>,
    outcome: Outcome,
    mut why: String,
    waiting: Vec<Resource>,
    planned: Report,
) -> Report {
    let (plan, survey) = (rollout.plan, rollout.survey());
    let mut report = Report { changes: changes(rollout), waiting, carried_out: true, ..planned };
    report.tests = std::mem::take(&mut rollout.findings.tests);
    // A canary may take several runs, and each reports all that it has measured.
    if report.tests.is_empty() && report.canary.is_some() {
        let recorded = rollout.ledger.record().active().and_then(|active| active.tests.clone());
        report.tests = recorded.map(|tests| tests.steps).unwrap_or_default();
    }
    report.warnings = plan.notes.warnings.iter().chain(&rollout.findings.warnings).map(|it| survey.scrub(it)).collect();
    let (held, no_wait) = (report.count(Action::Hold), survey.options().no_wait);

    // What befalls the prune says nothing against the revision, which must not be rolled back for it.
    let unpruned = matches!(outcome, Outcome::TimedOut | Outcome::Failed) && rollout.has_passed(&Stage::Accept);
    let refused: Vec<_> = report.changes.iter().filter(|it| it.state == State::Refused).map(|it| &it.id).collect();
    let is_on_trial = rollout.has_begun() && rollout.ledger.record().canary.as_ref().is_some_and(|it| it.is_in_steps());
    let outcome = match outcome {
        _ if unpruned => Outcome::Held,
        // Its canary is removed, so there is nothing to go on from.
        Outcome::TimedOut if is_on_trial => Outcome::Failed,
        Outcome::Succeeded if !refused.is_empty() => {
            why = format!("{} could not be written", some_of(&refused, 3));
            Outcome::Failed
        }
        Outcome::Succeeded if held > 0 => Outcome::Held,
        Outcome::Succeeded if no_wait => Outcome::Applied,
        outcome => outcome,
    };

    let idle = report.changes.is_empty()
        && report.tests.is_empty()
        && !plan.stands_owners_down()
        && matches!(survey.target.start, Start::Settled | Start::Deletion);
    (report.result, report.message) = match outcome {
        _ if unpruned => (Conclusion::Held, survey.scrub(&format!("it is rolled out, but not wholly pruned: {why}"))),
        Outcome::Held => (Conclusion::Held, format!("{} held", count(held, "deletion"))),
        Outcome::Progressing => (Conclusion::Held, why.clone()),
        _ if !outcome.is_good() => (Conclusion::Failed, survey.scrub(&why)),
        _ if rollout.ledger.is_erased && survey.stored.exists() => {
            (Conclusion::Succeeded, "the app is deleted".to_owned())
        }
        _ if idle => (Conclusion::Unchanged, report.message),
        Outcome::Applied => (Conclusion::Succeeded, "written; its health was not waited for".to_owned()),
        _ => (Conclusion::Succeeded, "the app is Healthy".to_owned()),
    };
    if is_on_trial && outcome == Outcome::Interrupted {
        report.message += "; the canary serves until then, or until `lockage abort`";
    } else if !outcome.is_good() && outcome != Outcome::Progressing {
        let done = report.changes.iter().filter(|change| change.state == State::Done).count();
        if done < report.changes.len() {
            report.message += &format!("; {done} of {} made", count(report.changes.len(), "change"));
        }
    }
    // Before hooks are deleted. An App's status is for more eyes than its logs are.
    let is_watched = survey.options().owner.is_none() || survey.options().by_hand;
    if matches!(outcome, Outcome::Failed | Outcome::TimedOut) && !report.waiting.is_empty() && is_watched {
        report.log = Box::pin(log_tail(rollout, &report.waiting)).await;
    }
    if let Err(error) = close(rollout, outcome, &survey.scrub(&why), &report.message).await {
        rollout.findings.failed_for_rights |= report.result != Conclusion::Failed && error.is_forbidden();
        let error = survey.scrub(&error.to_string());
        match report.result {
            Conclusion::Failed => report.warnings.push(error),
            _ => (report.result, report.message) = (Conclusion::Failed, format!("the changes were made, but {error}")),
        }
    }
    if let Some((shown, canary)) = report.canary.as_mut().zip(rollout.ledger.record().canary.as_ref()) {
        shown.follow(canary, survey.app());
    }
    rollout.ledger.release().await;
    report
}

/// The plan's changes, as far as each has come.
fn changes(rollout: &Rollout<'_>) -> Vec<Change> {
    let change = |(index, progress): (usize, &Progress<'_>)| {
        let mut change = Change { state: progress.state?, ..rollout.plan.writes[index].as_ref()?.change.clone() };
        if let Some(failure) = &progress.failure {
            change = Change { message: String::new(), ..change }.refused(failure);
        }
        Some((index, change))
    };
    let writes = rollout.members.iter().enumerate().filter_map(change);
    listed(rollout.survey(), writes, &rollout.removals).into_iter().map(|(change, _)| change).collect()
}
