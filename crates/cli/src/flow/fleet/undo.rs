//! Rolls back or deletes a Fleet's targets, from the last wave to the first. One that fails stops no other.

use futures::{StreamExt, stream};
use lockage_core::fleet::{FleetReport, TargetRecord, departures};
use lockage_core::rollout::report::{Conclusion, Report};
use lockage_core::words::{count, some_of};
use lockage_engine::cluster::Cluster;
use lockage_engine::{Error, Options, Request};

use super::clusters::{SIDE_BY_SIDE, promptly, side_by_side};
use super::open::{Fleet, Site};
use super::plans::{self, Job, Made};
use super::run::Run;
use crate::flow::args::RunArgs;
use crate::flow::exit::{Exit, Failure};
use crate::flow::many::report_of;
use crate::flow::session::Session;

/// `to` is a revision of the Fleet.
pub async fn rollback(
    session: &Session,
    fleet: &Fleet,
    to: Option<u64>,
    options: Options,
    args: &RunArgs,
) -> Result<Exit, Failure> {
    let (run, latest) = (Run::new(session, fleet, args), fleet.latest());
    if to.is_some_and(|to| !(1..=latest).contains(&to))
        || (latest == 0 && fleet.sites.iter().all(|it| it.cluster.is_ok()))
    {
        let lacks = to.map_or("no revision".into(), |number| format!("no revision {number}"));
        return Err(Failure::Other(format!(
            "the Fleet {} has {lacks}; `lockage history` shows those that it has",
            fleet.id
        )));
    }
    let make = async |(index, site): (usize, &Site)| {
        // Named alone, a target takes back the last revision that it got, whatever has since reached others.
        let number =
            if fleet.is_partial { site.record.fleet.revisions.last().map_or(latest, |it| it.first) } else { latest };
        let wanted = match to {
            Some(to) => site.record.as_of(to),
            None => site.record.undo(number, fleet.wave_of(index).bake_seconds()),
        };
        let idle = to
            .map_or(format!("it has nothing of revision {number} to take back"), |to| format!("it runs revision {to}"));
        to_roll_back(site, site.view(&run.board, index)?, wanted, &idle, &options).await
    };
    let jobs = side_by_side(fleet.chosen().map(make)).await;
    Ok(review_and_run(&run, &jobs, to.unwrap_or(latest), None).await)
}

pub async fn delete(session: &Session, fleet: &Fleet, orphan: bool, options: Options, args: &RunArgs) -> Exit {
    let run = Run::new(session, fleet, args);
    let make = async |(index, site): (usize, &Site)| {
        let cluster = site.view(&run.board, index)?;
        let request = Request::delete(&cluster, &site.app, orphan, Options { expect: None, ..options.clone() }).await;
        job(site, cluster, request)
    };
    let jobs = side_by_side(fleet.chosen().map(make)).await;
    let left = departures(fleet.known(), &fleet.listed());
    let suspended =
        fleet.sites.iter().filter(|site| !site.is_chosen && site.record.active() > 0).map(|it| &it.location);
    let names = Vec::from_iter(left.iter().chain(suspended).map(|location| &location.name));
    let remedy = "list it again, and name a suspended one with --target";
    let omission =
        format!("this does not delete what is suspended or has left the list: {}; {remedy}", some_of(&names, 10));
    review_and_run(&run, &jobs, fleet.latest(), Some(omission).filter(|_| !names.is_empty() && !fleet.is_partial)).await
}

/// Takes the failed revision of `report` from every target that it has changed, in this run or an earlier one.
pub async fn after_failure(run: &Run<'_>, options: &Options, report: &mut FleetReport) -> String {
    let (fleet, number) = (run.fleet, report.revision);
    let options = Options { adopt: false, retire_helm: false, take_over: false, no_wait: false, ..options.clone() };
    let make = async |(index, site): (usize, &Site)| {
        let cluster = site.view(&run.board, index)?;
        let record: Result<TargetRecord, _> =
            promptly(&cluster, lockage_engine::target_record(&cluster, &site.app)).await;
        let record = record.map_err(|why| report_of(Failure::Other(why), &cluster, &site.app))?;
        to_roll_back(site, cluster, record.undo(number, fleet.wave_of(index).bake_seconds()), "", &options).await
    };
    let jobs = side_by_side(fleet.chosen().map(make)).await;
    let carry_out = async |_, Job { cluster, request }: &Job| {
        let ended =
            lockage_engine::deliver(cluster, request, &run.stop, async |_, _| lockage_engine::Review::Waived).await;
        ended.unwrap_or_else(|error| *report_of(error, cluster, request.app()))
    };
    let (mut undone, mut staying) = (0, Vec::new());
    for (index, ended) in backwards(run, &jobs, carry_out).await.into_iter().filter(|(_, it)| !it.message.is_empty()) {
        match ended.carried_out && ended.result != Conclusion::Failed {
            true => undone += 1,
            false => staying.push(&fleet.sites[index].location.name),
        }
        report.targets[index].report.rollback = Some(ended.into());
    }
    let but = if staying.is_empty() { String::new() } else { format!(", but not {}", some_of(&staying, 3)) };
    format!("; rolled back {}{but}", count(undone, "target"))
}

fn job(site: &Site, cluster: Cluster, request: Result<Request, Error>) -> Made {
    request.map_err(|error| report_of(error, &cluster, &site.app)).map(|request| Job { cluster, request })
}

/// `idle` is the message of a target that wants nothing.
async fn to_roll_back(
    site: &Site,
    cluster: Cluster,
    wanted: Option<Result<u64, &str>>,
    idle: &str,
    options: &Options,
) -> Made {
    let (result, message) = match wanted {
        Some(Ok(to)) => {
            let request =
                Request::rollback(&cluster, &site.app, Some(to), Options { expect: None, ..options.clone() }).await;
            return job(site, cluster, request);
        }
        Some(Err(why)) => (Conclusion::Held, why),
        None => (Conclusion::Unchanged, idle),
    };
    Err(Report { result, message: message.into(), revision: site.record.active(), ..Report::of(&site.app) }.into())
}

/// `jobs` are those of the chosen targets. With an `omission`, they are not all that was asked for.
async fn review_and_run(run: &Run<'_>, jobs: &[Made], revision: u64, omission: Option<String>) -> Exit {
    let fleet = run.fleet;
    let plans = plans::plan(
        run.session,
        Vec::from_iter(fleet.chosen().map(|(_, site)| site)).into_iter().zip(jobs),
        Some(&run.stop),
    )
    .await;
    let mut planned = FleetReport { revision, ..fleet.planned(fleet.chosen().map(|(index, _)| index).zip(plans)) };
    planned.warnings.extend(omission.clone());
    planned.digest = planned.digest_of_plans();
    if let Err(why) = run.consent(&planned, &[], None).await {
        return run.refuse(planned, why);
    }
    run.session.progress.show(&run.board);
    let mut report = planned.clone();
    for (index, ended) in
        backwards(run, jobs, async |index, job| run.carry_out(job, &planned.targets[index], false).await).await
    {
        report.targets[index].report = ended;
    }
    (report.result, report.message) = (report.worst(), report.tally());
    if let Some(omission) = omission.filter(|_| report.result != Conclusion::Failed) {
        (report.result, report.message) = (Conclusion::Held, format!("{}; {omission}", report.message));
    }
    run.conclude(&report, &planned);
    Exit::healthy(matches!(report.result, Conclusion::Succeeded | Conclusion::Unchanged))
}

/// How it ended for each of the chosen targets, whose `jobs` these are.
async fn backwards(
    run: &Run<'_>,
    jobs: &[Made],
    carry_out: impl AsyncFn(usize, &Job) -> Report,
) -> Vec<(usize, Report)> {
    let turn = async |&(index, made): &(usize, &Made)| match made {
        Ok(job) => {
            run.board.set(index, "Undoing", String::new());
            let report = Box::pin(carry_out(index, job)).await;
            run.board.end(index, &report);
            (index, report)
        }
        Err(report) => (index, Report::clone(report)),
    };
    let (jobs, mut ended) = (Vec::from_iter(run.fleet.chosen().map(|(index, _)| index).zip(jobs)), Vec::new());
    for wave in run.fleet.layout.waves.iter().rev() {
        let turns = jobs.iter().filter(|(index, _)| wave.targets.contains(index)).map(&turn);
        ended.extend(
            stream::iter(turns).buffer_unordered(wave.max_concurrency.min(SIDE_BY_SIDE)).collect::<Vec<_>>().await,
        );
    }
    ended.sort_by_key(|(index, _)| *index);
    ended
}
