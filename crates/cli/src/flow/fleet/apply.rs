//! `plan` and `apply` of a Fleet.

use std::collections::BTreeSet;

use lockage_core::fleet::{FleetReport, OnFailure, TargetState, Wave, established, revision_number};
use lockage_core::record::Location;
use lockage_core::rollout::report::Conclusion;
use lockage_core::words::{count, some_of};
use lockage_engine::{Options, Stop};

use super::clusters::side_by_side;
use super::departures::{self, Departure};
use super::flags::DepartureArgs;
use super::open::Fleet;
use super::plans::{self, Made};
use super::run::{Run, exit};
use super::undo;
use super::waves::{Halt, Waves};
use crate::flow::args::{Format, RunArgs, SourceArgs};
use crate::flow::exit::{Exit, Failure};
use crate::flow::session::Session;
use crate::output::{self, Board, Stream};

struct Planned {
    jobs: Vec<Option<Made>>,
    departures: Vec<Departure>,
    report: FleetReport,
}

/// What a plan is made of.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub sources: &'a SourceArgs,
    pub departures: &'a DepartureArgs,
    pub options: &'a Options,
    pub through: Option<&'a str>,
}

impl Inputs<'_> {
    /// The waves that the run is for.
    fn waves<'f>(&self, fleet: &'f Fleet) -> Result<&'f [Wave], Failure> {
        let (all, Some(name)) = (&fleet.layout.waves, self.through) else { return Ok(&fleet.layout.waves) };
        let names = Vec::from_iter(all.iter().map(|wave| &wave.name));
        let unknown = || Failure::Usage(format!("there is no wave {name} among {}", some_of(&names, 20)));
        all.iter().position(|wave| wave.name == name).map(|last| &all[..=last]).ok_or_else(unknown)
    }
}

impl Planned {
    async fn make(
        session: &Session,
        fleet: &Fleet,
        board: &Board,
        inputs: Inputs<'_>,
        stop: Option<&Stop>,
    ) -> Result<Self, Failure> {
        let Inputs { sources, departures, options, .. } = inputs;
        sources.check_for_fleet().map_err(Failure::Usage)?;
        let mut jobs =
            plans::jobs(session, fleet, board, sources, &Options { expect: None, ..options.clone() }).await?;
        for (index, job) in
            jobs.iter_mut().enumerate().filter_map(|(index, job)| Some((index, job.as_mut()?.as_mut().ok()?)))
        {
            // As with the gates between phases, what others wait for is waited for.
            let wave = fleet.wave_of(index);
            job.request.options.no_wait &= wave.bake.is_zero() && wave.targets.end == fleet.sites.len();
        }
        let made = fleet.sites.iter().zip(&jobs).filter_map(|(site, job)| Some((site, job.as_ref()?)));
        let mut report =
            fleet.planned(fleet.chosen().map(|(index, _)| index).zip(plans::plan(session, made, stop).await));
        let wanted = report.targets.iter().map(|target| Some(target.report.revision).filter(|number| *number > 0));
        report.revision = revision_number(fleet.sites.iter().map(|site| &site.record).zip(wanted), fleet.is_partial);
        jobs.iter_mut().flatten().flatten().for_each(|job| job.request.options.fleet_revision = Some(report.revision));

        let departures = departures::find(session, fleet, departures, options, stop).await?;
        report.targets.extend(departures.iter().map(|departure| departure.planned.clone()));
        if let Some(with_apps) = &fleet.with_apps {
            let left = lockage_core::fleet::departures(fleet.known(), &[&fleet.listed()[..], with_apps].concat());
            let warning = |it: &Location| format!("{} was never the controller's, and is left as it is", it.name);
            report.warnings.extend(left.iter().map(warning));
        }
        if fleet.chosen().any(|(index, _)| fleet.layout.targets[index].wave > 0) && fleet.is_partial {
            report.warnings.push("with --target, the targets of earlier waves need not have passed".into());
        }
        (report.result, report.message) = match fleet.sites.len() {
            0 => (Conclusion::Held, "the Fleet has no target, so nothing is written and nothing is deleted".into()),
            _ => (report.worst(), report.tally()),
        };
        report.digest = report.digest_of_plans();
        Ok(Self { jobs, departures, report })
    }

    /// A revision that is known to fail a wave does not begin. A cluster that is away says nothing of the revision.
    fn refusal(&self, fleet: &Fleet, waves: usize) -> Option<String> {
        let has_failed = |index: &usize| {
            fleet.sites[*index].cluster.is_ok() && self.report.targets[*index].report.result == Conclusion::Failed
        };
        fleet.layout.waves[..waves].iter().find_map(|wave| {
            let failed: Vec<_> =
                wave.targets.clone().filter(has_failed).map(|it| &self.report.targets[it].name).collect();
            let chosen = fleet.sites[wave.targets.clone()].iter().filter(|site| site.is_chosen).count();
            let is_too_many = failed.len() > wave.max_failures.min(chosen.saturating_sub(1));
            is_too_many.then(|| format!("{} cannot go ahead", some_of(&failed, 3)))
        })
    }
}

pub async fn plan(session: &Session, fleet: &Fleet, inputs: Inputs<'_>, exit_code: bool) -> Result<Exit, Failure> {
    let waves = inputs.waves(fleet)?;
    let Planned { mut report, .. } = Planned::make(session, fleet, &fleet.board(session), inputs, None).await?;
    if waves.len() < fleet.layout.waves.len() {
        let later = report.targets.iter_mut().skip(waves.last().map_or(0, |wave| wave.targets.end));
        later.for_each(|target| target.is_started = false);
        (report.result, report.message) = (report.worst(), report.tally());
    }
    output::fleet::warnings(&report, None);
    let verbose = session.global.verbose > 0;
    match session.global.output {
        Format::Markdown => output::markdown_of_fleet(&report, &fleet.layout, verbose),
        Format::Json => output::fleet::conclude(true, &report, None, verbose),
        Format::Text => {
            output::fleet::plans(Stream::Out, &report, waves, verbose);
            output::fleet::conclude(false, &report, None, verbose);
        }
    }
    Ok(if exit_code && report.result == Conclusion::Planned { Exit::Pending } else { exit(&report) })
}

pub async fn apply(session: &Session, fleet: &Fleet, inputs: Inputs<'_>, args: &RunArgs) -> Result<Exit, Failure> {
    let (all, reach) = (&fleet.layout.waves, inputs.waves(fleet)?.len());
    let run = Run::new(session, fleet, args);
    let planned = tokio::select! {
        planned = Planned::make(session, fleet, &run.board, inputs, Some(&run.stop)) => planned?,
        () = run.stop.requested() => return Err(lockage_engine::Error::Interrupted.into()),
    };
    if let Err(why) = run.consent(&planned.report, &all[..reach], planned.refusal(fleet, reach)).await {
        return Ok(run.refuse(planned.report, why));
    }
    if fleet.sites.is_empty() {
        run.conclude(&planned.report, &planned.report);
        return Ok(Exit::Failed);
    }
    run.board.clear_details();
    session.progress.show(&run.board);
    // One that has never been reached has nothing that could be missed.
    let known = BTreeSet::from_iter(fleet.known().map(|location| &location.name));
    let listed = fleet.sites.iter().zip(established(fleet.known(), &fleet.listed()));
    let listed = listed.filter(|(site, _)| site.cluster.is_ok() || known.contains(&site.location.name));
    let are_leaving = !planned.departures.is_empty();
    let listed = listed.map(|(site, is_old)| Location { is_newcomer: are_leaving && !is_old, ..site.location.clone() });
    let list = listed.chain(planned.departures.iter().map(|departure| departure.location.clone())).collect();
    let mut waves = Waves::new(&run, &planned.jobs, &planned.report, list);
    let mut halt = None;
    for wave in &all[..reach] {
        halt = waves.pass(wave, inputs.through.is_some()).await.err();
        if halt.is_some() {
            break;
        }
    }
    if halt.is_none() && reach == all.len() && !fleet.is_partial {
        finish(&run, &planned, &mut waves).await;
    }
    let Waves { mut report, states, .. } = waves;
    for (target, _) in report.targets.iter_mut().zip(states).filter(|(_, state)| *state == TargetState::Delivered) {
        (target.report.result, target.report.message) =
            (Conclusion::Held, "it is rolled out, and has not baked".into());
    }
    (report.result, report.message) = match halt {
        None if reach < all.len() => {
            (report.worst(), format!("{}; --through leaves out {}", report.tally(), count(all.len() - reach, "wave")))
        }
        None => (report.worst(), report.tally()),
        Some(Halt::Unapproved(wave)) => {
            let result = if report.worst() == Conclusion::Failed { Conclusion::Failed } else { Conclusion::Held };
            (result, format!("the wave {wave} waits for approval; pass it with --through {wave}"))
        }
        Some(Halt::Canaries(targets)) => {
            (report.worst(), format!("the canary waits for approval in {targets}; approve it there, and apply again"))
        }
        Some(Halt::Interrupted) => (Conclusion::Failed, "interrupted; the next run goes on from here".into()),
        Some(Halt::Failed(why)) => (Conclusion::Failed, why + &on_failure(&run, inputs.options, &mut report).await),
    };
    run.conclude(&report, &planned.report);
    Ok(Exit::healthy(matches!(report.result, Conclusion::Succeeded | Conclusion::Unchanged)))
}

/// Deletes the targets that have left the list, if every other has the revision, and notes that it went through.
async fn finish(run: &Run<'_>, planned: &Planned, waves: &mut Waves<'_>) {
    let (listed, is_whole) = (run.fleet.sites.len(), waves.report.worst() != Conclusion::Failed);
    let delete = async |departure: &Departure| match &departure.job {
        Some(job) if is_whole => Some(run.carry_out(job, &departure.planned, false).await),
        Some(_) => None,
        None => Some(departure.planned.report.clone()),
    };
    let ended = side_by_side(planned.departures.iter().map(delete)).await;
    for ((departure, target), report) in planned.departures.iter().zip(&mut waves.report.targets[listed..]).zip(ended) {
        let Some(report) = report else { continue };
        if matches!(report.result, Conclusion::Succeeded | Conclusion::Unchanged) {
            waves.list.retain(|location| *location != departure.location);
        }
        (target.is_started, target.report) = (true, report);
    }
    if !planned.departures.iter().any(|departure| waves.list.contains(&departure.location)) {
        waves.list.iter_mut().for_each(|location| location.is_newcomer = false);
    }
    waves.store_list(0..listed, waves.report.revision).await;
}

/// What there is to add to the cause.
async fn on_failure(run: &Run<'_>, options: &Options, report: &mut FleetReport) -> String {
    let number = report.revision;
    match run.fleet.file.spec.on_failure.unwrap_or_default() {
        OnFailure::Halt => String::new(),
        // Trouble in one target, long after, is no reason to take a revision from all the others.
        OnFailure::RollBack if run.fleet.sites.iter().any(|site| site.record.fleet.completed >= number) => {
            format!("; revision {number} had gone through every wave, so it is not rolled back")
        }
        OnFailure::RollBack => undo::after_failure(run, options, report).await,
    }
}
