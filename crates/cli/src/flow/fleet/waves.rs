//! Takes a revision through the waves, and notes in each target's record how far it has come.

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use lockage_core::fleet::{FleetReport, TargetRecord, TargetState, Wave, WaveStep, keeps_list};
use lockage_core::record::{FleetRecord, Location};
use lockage_core::rollout::report::{Conclusion, Report};
use lockage_core::words::some_of;

use super::bake::{Baker, bake};
use super::clusters::{SIDE_BY_SIDE, side_by_side};
use super::plans::{Job, Made};
use super::run::Run;

pub struct Waves<'a> {
    run: &'a Run<'a>,
    jobs: &'a [Option<Made>],
    planned: &'a FleetReport,
    /// The targets that the records are to know of.
    pub list: Vec<Location>,
    /// By target.
    pub states: Vec<TargetState>,
    records: Vec<TargetRecord>,
    pub report: FleetReport,
}

/// Why the revision went no further.
pub enum Halt {
    Unapproved(String),
    /// The canaries of these targets wait for approval.
    Canaries(String),
    Failed(String),
    Interrupted,
}

impl<'a> Waves<'a> {
    pub fn new(run: &'a Run<'a>, jobs: &'a [Option<Made>], planned: &'a FleetReport, list: Vec<Location>) -> Self {
        let state = |site: &super::open::Site| match (site.is_chosen, &site.cluster) {
            (false, _) => TargetState::Skipped,
            (true, Err(_)) => TargetState::Unreachable,
            (true, Ok(_)) => TargetState::Pending,
        };
        let states: Vec<_> = run.fleet.sites.iter().map(state).collect();
        let records = run.fleet.sites.iter().map(|site| site.record.clone()).collect();
        let mut report = planned.clone();
        report.targets.iter_mut().for_each(|target| target.is_started = false);
        Self { run, jobs, planned, list, states, records, report }
    }

    /// `is_approved` says that `--through` names this wave or a later one.
    pub async fn pass(&mut self, wave: &Wave, is_approved: bool) -> Result<(), Halt> {
        let run = self.run;
        let is_due = |index: &usize| {
            let plan = &self.planned.targets[*index].report;
            self.states[*index] == TargetState::Pending
                && (plan.result == Conclusion::Planned || plan.revision > self.records[*index].active())
        };
        let mut is_closed = wave.is_manual && !is_approved;
        if is_closed && wave.targets.clone().any(|index| is_due(&index)) {
            if run.args.yes
                || !run.ask(format!("Let revision {} into the wave {}?", self.report.revision, wave.name)).await
            {
                return Err(Halt::Unapproved(wave.name.clone()));
            }
            is_closed = false;
        }
        for index in wave.targets.clone().filter(|index| self.states[*index] == TargetState::Unreachable) {
            self.report.targets[index].is_started = true;
            run.board.set(index, "Failed", self.report.targets[index].report.message.clone());
        }
        // Before any new target is written, so that it is missed if it should leave the list.
        self.store_list(wave.targets.clone(), 0).await;
        let mut running = FuturesUnordered::new();
        loop {
            match wave.next(&self.states) {
                WaveStep::Start(index) if running.len() < SIDE_BY_SIDE && !run.stop.is_requested() => {
                    self.states[index] = TargetState::RollingOut;
                    running.push(Box::pin(self.turn(index, is_closed)));
                }
                WaveStep::Passed => return Ok(()),
                _ if running.is_empty() && run.stop.is_requested() => return Err(Halt::Interrupted),
                WaveStep::Start(_) | WaveStep::Wait => {
                    running.next().await.into_iter().for_each(|ended| self.end_turn(wave, ended));
                }
                WaveStep::Unapproved => {
                    let held = wave.targets.clone().filter(|index| self.states[*index] == TargetState::Unapproved);
                    let held = Vec::from_iter(held.map(|index| &self.report.targets[index].name));
                    return Err(Halt::Canaries(some_of(&held, 3)));
                }
                WaveStep::Bake => self.bake(wave).await,
                WaveStep::Failed => {
                    let failed = Vec::from_iter(self.lost(wave).map(|index| &self.report.targets[index].name));
                    return Err(Halt::Failed(format!("the wave {} failed, in {}", wave.name, some_of(&failed, 3))));
                }
            }
        }
    }

    fn lost(&self, wave: &Wave) -> impl Iterator<Item = usize> {
        wave.targets
            .clone()
            .filter(|index| matches!(self.states[*index], TargetState::Failed | TargetState::Unreachable))
    }

    fn job(&self, index: usize) -> Option<&'a Job> {
        self.jobs[index].as_ref()?.as_ref().ok()
    }

    fn turn(&self, index: usize, must_match: bool) -> impl Future<Output = (usize, Report, TargetRecord)> + use<'a> {
        let (run, shown, job, number) = (self.run, &self.planned.targets[index], self.job(index), self.report.revision);
        let mut record = self.records[index].clone();
        let list = keeps_list(index, self.states.len()).then(|| self.list.clone());
        async move {
            let Some(job) = job else { return (index, shown.report.clone(), record) };
            if shown.report.result == Conclusion::Planned {
                run.board.set(index, "RollingOut", String::new());
            }
            let mut report = run.carry_out(job, shown, must_match).await;
            let is_delivered = report.result != Conclusion::Failed && report.awaited_approval().is_none();
            let revision = report.revision;
            let note = |fleet: &mut FleetRecord| {
                if is_delivered {
                    fleet.confirm(number, revision, 0);
                }
                list.iter().for_each(|list| fleet.targets.clone_from(list));
            };
            if let Err(why) = amend(run, index, &mut record, note).await {
                fail(&mut report, why);
            }
            (index, report, record)
        }
    }

    fn end_turn(&mut self, wave: &Wave, (index, report, record): (usize, Report, TargetRecord)) {
        self.states[index] = match report.result {
            Conclusion::Failed => TargetState::Failed,
            _ if report.awaited_approval().is_some() => TargetState::Unapproved,
            _ if record.has_baked(report.revision, wave.bake_seconds()) => TargetState::Passed,
            _ => TargetState::Delivered,
        };
        self.run.board.end(index, &report);
        self.records[index] = record;
        (self.report.targets[index].is_started, self.report.targets[index].report) = (true, report);
    }

    async fn bake(&mut self, wave: &Wave) {
        let (run, number) = (self.run, self.report.revision);
        let baker = |index: usize| {
            let Job { cluster, request } = self.job(index).filter(|_| self.states[index] == TargetState::Delivered)?;
            Some(Baker { index, cluster, app: request.app(), revision: self.report.targets[index].report.revision })
        };
        let targets: Vec<_> = wave.targets.clone().filter_map(baker).collect();
        let mut ended = bake(run, wave, &targets, wave.max_failures.saturating_sub(self.lost(wave).count())).await;
        let store = async |(&Baker { index, revision, .. }, ended): (&Baker<'_>, Option<Result<(), String>>)| {
            let mut record = self.records[index].clone();
            let note = |fleet: &mut FleetRecord| fleet.confirm(number, revision, wave.bake_seconds());
            let ended = match ended {
                Some(Ok(())) => Some(amend(run, index, &mut record, note).await),
                other => other,
            };
            (index, record, ended)
        };
        for (index, record, ended) in
            side_by_side(targets.iter().map(|it| (it, ended.remove(&it.index))).map(store)).await
        {
            let report = &mut self.report.targets[index].report;
            self.records[index] = record;
            match ended {
                Some(Ok(())) => {
                    self.states[index] = TargetState::Passed;
                    report.message += &format!("; baked for {:#}", wave.bake_length());
                    report.result =
                        if report.result == Conclusion::Held { report.result } else { Conclusion::Succeeded };
                }
                Some(Err(why)) => {
                    self.states[index] = TargetState::Failed;
                    fail(report, why);
                }
                None => {}
            }
        }
    }

    /// Brings the list up to date in these targets' records, and notes there that the revision `completed` went through.
    pub async fn store_list(&mut self, targets: impl Iterator<Item = usize>, completed: u64) {
        let (run, list, total) = (self.run, &self.list, self.states.len());
        let is_kept =
            self.records.iter().enumerate().any(|(at, it)| keeps_list(at, total) && it.fleet.targets == *list);
        let store = async |index: usize| {
            let mut record = self.records[index].clone();
            let note = |fleet: &mut FleetRecord| {
                if keeps_list(index, total) || (!is_kept && !fleet.targets.is_empty()) {
                    (fleet.targets, fleet.completed) = (list.clone(), fleet.completed.max(completed));
                } else {
                    fleet.targets.clear();
                }
            };
            let stored =
                if record.fleet.revisions.is_empty() { Ok(()) } else { amend(run, index, &mut record, note).await };
            (index, record, stored)
        };
        for (index, record, stored) in side_by_side(targets.map(store)).await {
            self.records[index] = record;
            self.report.warnings.extend(stored.err().map(|why| format!("{}: {why}", self.report.targets[index].name)));
        }
    }
}

fn fail(report: &mut Report, why: String) {
    if report.result != Conclusion::Failed {
        (report.result, report.message) = (Conclusion::Failed, why);
    }
}

/// It sends nothing if `record`, as it was last read, already says so.
async fn amend(
    run: &Run<'_>,
    index: usize,
    record: &mut TargetRecord,
    note: impl Fn(&mut FleetRecord) + Send + Sync,
) -> Result<(), String> {
    let (site, mut noted, home) = (&run.fleet.sites[index], record.fleet.clone(), &run.fleet.id.namespace);
    let note = |fleet: &mut FleetRecord| {
        note(fleet);
        if *fleet != FleetRecord::default() {
            fleet.home.clone_from(home);
        }
    };
    note(&mut noted);
    let Some(cluster) = site.cluster.as_ref().ok().filter(|_| noted != record.fleet) else { return Ok(()) };
    let amended = lockage_engine::amend_target_record(cluster, &site.app, &run.session.options().who, note).await;
    *record = amended.map_err(|error| {
        format!("its progress could not be stored: {}", cluster.secrets().scrub(&error.to_string()))
    })?;
    Ok(())
}
