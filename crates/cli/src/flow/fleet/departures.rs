//! The targets that have left a Fleet's list, and what is to become of each.

use lockage_core::fleet::{TargetReport, departures, established, may_delete};
use lockage_core::record::Location;
use lockage_core::rollout::report::{Conclusion, Report};
use lockage_core::words::count;
use lockage_engine::{Options, Request, Stop};

use super::clusters::side_by_side;
use super::flags::DepartureArgs;
use super::open::{Fleet, Site, visit};
use super::plans::{self, Job, Made};
use crate::flow::exit::Failure;
use crate::flow::many::report_of;
use crate::flow::session::Session;

pub struct Departure {
    /// As the records know it.
    pub location: Location,
    /// To delete its app. None if that is held.
    pub job: Option<Job>,
    pub planned: TargetReport,
}

/// Those that still have the app, or may have.
pub async fn find(
    session: &Session,
    fleet: &Fleet,
    args: &DepartureArgs,
    options: &Options,
    stop: Option<&Stop>,
) -> Result<Vec<Departure>, Failure> {
    let listed = fleet.listed();
    let known: Vec<_> = fleet.with_apps.as_ref().map_or_else(|| fleet.known().collect(), |apps| apps.iter().collect());
    let mut left = departures(known.iter().copied(), &listed);
    if let Some(name) =
        args.delete_target.iter().chain(&args.forget_target).find(|it| !left.iter().any(|old| old.name == **it))
    {
        return Err(Failure::Usage(format!(
            "no target {name} has left the Fleet's list; `lockage plan` shows those that have"
        )));
    }
    left.retain(|old| !args.forget_target.contains(&old.name));
    let mut left: Vec<_> = visit(&fleet.clusters, &fleet.id.name, &left).await.into_iter().zip(left).collect();
    for (site, _) in left.iter_mut().filter(|(site, old)| !site.location.is_same_as(old)) {
        site.cluster = Err("the way to it now leads to another cluster".into());
    }
    let is_listed = |site: &Site| fleet.sites.iter().any(|listed| listed.record.revisions == site.record.revisions);
    let is_own = |Site { record, .. }: &Site| match fleet.with_apps {
        Some(_) => record.active() > 0,
        None => !record.fleet.revisions.is_empty() && !record.fleet.is_of_another(&fleet.id.namespace),
    };
    left.retain(|(site, _)| site.cluster.is_err() || (is_own(site) && !is_listed(site)));

    let staying = fleet.sites.iter().zip(established(known.into_iter(), &listed));
    let known =
        left.len() + staying.filter(|(site, is_established)| *is_established && site.record.active() > 0).count();
    let make = async |(site, old): &(Site, Location)| -> Made {
        let (name, app) = (&old.name, &site.app);
        let held = |why: String| Report {
            result: Conclusion::Held,
            message: format!("it has left the list, {why}"),
            ..Report::of(app)
        };
        let cluster = match &site.cluster {
            Err(why) => return Err(held(format!("and {why}; --forget-target {name} lets it go")).into()),
            Ok(_) if fleet.is_partial => return Err(held("and stays until a run without --target".into()).into()),
            Ok(_) if !may_delete(left.len(), known) && !args.delete_target.contains(name) => {
                let share = format!("{} of {}", left.len(), count(known, "target"));
                let remedy = match fleet.with_apps {
                    Some(_) => "the controller deletes it after `lockage approve`".to_owned(),
                    None => format!("pass --delete-target {name}, or --forget-target"),
                };
                return Err(held(format!("as have {share}; {remedy}")).into());
            }
            Ok(cluster) => cluster.fork(session.progress.warner()),
        };
        let options = Options {
            who: options.who.clone(),
            guards: options.guards.clone(),
            timeout: options.timeout,
            ..session.options()
        };
        match Request::delete(&cluster, app, false, options).await {
            Ok(request) => Ok(Job { cluster, request }),
            Err(error) => Err(report_of(error, &cluster, app)),
        }
    };
    let jobs = side_by_side(left.iter().map(make)).await;
    let plans = plans::plan(session, left.iter().map(|(site, _)| site).zip(&jobs), stop).await;
    let departure = |(((_, location), job), report): (((Site, Location), Made), Report)| {
        let planned = TargetReport { name: location.name.clone(), wave: String::new(), is_started: true, report };
        Departure { location, job: job.ok(), planned }
    };
    Ok(left.into_iter().zip(jobs).zip(plans).map(departure).collect())
}
