//! Plans a revision's canary: its rounds, the objects of each, and the writes that wait for it.

mod live;
mod round;
mod traffic;

use std::collections::{BTreeMap, HashMap};

use lockage_core::api::Canary;
use lockage_core::checks::steps_of;
use lockage_core::record::{CanaryRecord, CanaryState, Occasion, Round, Size};
use lockage_core::rollout::Start;
use lockage_core::rollout::canary::{CanaryReport, Changes, StepReport};
use lockage_core::words;

use self::round::Planner;
pub use self::round::RoundPlan;
pub use self::traffic::Split;
use super::notes::Notes;
use super::survey::Survey;
use super::write::Write;
use crate::error::Error;
use crate::request::Operation;

#[derive(Default)]
pub struct CanaryPlan {
    /// What the rollout begins with.
    pub record: Option<CanaryRecord>,
    /// That is the one which an earlier run has left.
    pub is_resumed: bool,
    /// The revision was begun with another canary than this, or with none, so its list of tests changes.
    pub replaces_own: bool,
    /// Those that have yet to end, by their number.
    pub rounds: BTreeMap<usize, RoundPlan>,
    /// The members whose write is put off, each with the phase that makes it.
    held: HashMap<usize, usize>,
    pub report: Option<CanaryReport>,
}

impl CanaryPlan {
    pub fn held_until(&self, member: usize) -> Option<usize> {
        self.held.get(&member).copied()
    }
}

pub async fn plan(survey: &Survey, writes: &mut [Option<Box<Write>>], notes: &mut Notes) -> Result<CanaryPlan, Error> {
    let Survey { request, stored, target, schedule, .. } = survey;
    let Some(spec) = &request.release.spec.canary else { return Ok(CanaryPlan::default()) };
    let own = stored.record.canary.as_ref().filter(|canary| canary.revision == target.number);
    let takes_steps =
        request.purpose == Operation::Apply && survey.occasion != Occasion::Rollback && target.start != Start::Settled;
    let changes = Changes {
        release: &request.release,
        schedule,
        changes: writes.iter().map(|write| Some(&write.as_ref()?.change)).collect(),
    };
    let mut planner = Planner::new(survey, spec, &changes, notes);
    let goes_on = |canary: &&CanaryRecord| {
        let is_wanted = takes_steps && !request.options.skip_canary && canary.steps == spec.steps.len();
        target.start != Start::Retried && (is_wanted || canary.state == CanaryState::Promoted)
    };
    let resumed = own.filter(goes_on);
    let record = match resumed {
        Some(canary) => Some(canary.clone()),
        None if takes_steps && request.options.skip_canary => {
            let skipped = Vec::from_iter(changes.candidates().into_iter().map(|index| &survey.members()[index].id));
            let warning = || format!("--skip-canary: {} changed with no canary", words::some_of(&skipped, 3));
            planner.notes.warnings.extend((!skipped.is_empty()).then(warning));
            None
        }
        None if takes_steps => begin(survey, spec, planner.choose_rounds().await?),
        None => None,
    };
    let replaces_own = resumed.is_none() && survey.begun().is_some() && (own.is_some() || record.is_some());
    let mut plan = CanaryPlan { is_resumed: resumed.is_some(), replaces_own, ..CanaryPlan::default() };
    let Some(record) = record else { return Ok(plan) };
    if record.state != CanaryState::Promoted {
        // A round whose steps have passed has yet to be promoted and removed.
        let first =
            record.passed.saturating_sub(usize::from(record.state == CanaryState::Promoting)) / spec.steps.len().max(1);
        for (number, round) in record.rounds.iter().enumerate().skip(first) {
            let steps = (number * record.steps).max(record.passed)..(number + 1) * record.steps;
            plan.rounds.insert(number, planner.round(round, steps, &mut plan.held).await?);
        }
        plan.report = Some(report(survey, spec, &changes, &record, &plan));
        warn_of_time(survey, spec, &record, notes);
    }
    for (_, write) in writes.iter_mut().enumerate().filter(|(index, _)| plan.held.contains_key(index)) {
        write.iter_mut().for_each(|write| write.change = write.change.clone().noting("written after the canary"));
    }
    Ok(CanaryPlan { record: Some(record), ..plan })
}

fn begin(survey: &Survey, spec: &Canary, rounds: Vec<Round>) -> Option<CanaryRecord> {
    let (revision, steps, now) = (survey.target.number, spec.steps.len(), survey.cluster().now());
    (!rounds.is_empty()).then(|| CanaryRecord {
        revision,
        rounds,
        steps,
        started: now,
        moved: now,
        ..CanaryRecord::default()
    })
}

fn report(survey: &Survey, spec: &Canary, changes: &Changes, record: &CanaryRecord, plan: &CanaryPlan) -> CanaryReport {
    let mut report = CanaryReport::default();
    for (number, round) in record.rounds.iter().enumerate() {
        let planned = plan.rounds.get(&number);
        for step in &spec.steps {
            let pairs = planned.into_iter().flat_map(|it| &it.deployments);
            report.steps.push(StepReport {
                step: report.steps.len() + 1,
                phase: round.phase.clone(),
                weight: step.weight,
                deployments: pairs.map(|it| Size::new(&it.pair, step.weight, it.stable_replicas, it.routed)).collect(),
                length: step.length.clone(),
                tests: steps_of(&step.tests).into_iter().map(|test| test.name).collect(),
                manual: step.is_manual(),
                ..StepReport::default()
            });
        }
    }
    report.route = plan.rounds.values().find_map(|round| Some(round.split.as_ref()?.route.clone()));
    if let Some(first) = plan.rounds.values().map(|round| &round.course).find(|course| !course.steps.is_empty()) {
        let is_before = |index: &usize| {
            let phase = plan.held_until(*index).or(survey.schedule.phase_of[*index]);
            changes.changes[*index].is_some() && (phase < Some(first.phase) || first.ahead.contains(index))
        };
        let before = (0..changes.changes.len()).filter(is_before);
        report.written_before = before.map(|index| survey.members()[index].id.clone()).collect();
    }
    report.follow(record, survey.app());
    report
}

fn warn_of_time(survey: &Survey, spec: &Canary, record: &CanaryRecord, notes: &mut Notes) {
    let to_come =
        spec.steps.iter().cycle().take(record.total()).skip(record.passed + usize::from(record.is_in_steps()));
    let needed: jiff::SignedDuration = to_come.map(|step| step.duration()).sum();
    if survey.options().timeout.is_some_and(|timeout| timeout < needed.unsigned_abs()) {
        let remedy = "leave it out, since the usual time-out does not count that time";
        notes.warnings.push(format!("the canary's steps take {needed:#}, so --timeout will fail it; {remedy}"));
    }
}
