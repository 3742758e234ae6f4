//! `lockage plan`.

use lockage_core::rollout::report::{Conclusion, Report};
use lockage_engine::{Plan, Stop, Use};

use crate::flow::args::{AppArgs, Format, Permissions, SourceArgs};
use crate::flow::controlled::Controlled;
use crate::flow::exit::{Exit, Failure};
use crate::flow::fleet::{self, DepartureArgs, Fleet, Inputs, TargetArgs, refuse_fleet_flags};
use crate::flow::given::ManyApps;
use crate::flow::many::{Apps, Jobs, Plans, Work};
use crate::flow::session::{Read, Selected, Session};
use crate::flow::sources;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// Exit with status 3 if there are changes
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    app: AppArgs,
    #[command(flatten)]
    sources: SourceArgs,
    #[command(flatten)]
    permissions: Permissions,
    #[command(flatten)]
    targets: TargetArgs,
    /// Show the changes as far as this wave
    #[arg(long, value_name = "WAVE")]
    through: Option<String>,
    #[command(flatten)]
    departures: DepartureArgs,
}

pub async fn run(session: &mut Session, mut args: Args) -> Result<Exit, Failure> {
    let files = match session.read(&args.app) {
        Read::Apps(files) => files,
        Read::Fleet(file) => {
            let steered = Controlled::find_fleet(session, &args.app, &Read::Fleet(file.clone())).await?;
            let mut fleet = Fleet::open(session, file, &args.targets).await?;
            if let Some(steered) = steered.map(fleet::Steered) {
                fleet.with_apps = Some(steered.locations().await?);
            }
            let options = args.permissions.grant(session.options());
            let inputs = Inputs {
                sources: &args.sources,
                departures: &args.departures,
                options: &options,
                through: args.through.as_deref(),
            };
            return fleet::plan(session, &fleet, inputs, args.exit_code).await;
        }
    };
    refuse_fleet_flags(&[args.targets.flag(), args.departures.flag(), ("--through", args.through.is_some())])?;
    args.sources.warns_of_controller = true;
    let named = match session.select_in(files, &args.app).await? {
        Selected::One(named) => named,
        Selected::Many(given) => return plan_many(session, given, &args).await,
    };
    let options = args.permissions.grant(session.options());
    let (cluster, mut request, _) = sources::to_apply(session, &named, &args.sources, options).await?;
    request.warnings.extend(sources::unread_checkout(&named, &args.sources, None));
    let report = Plan::make(&cluster, &request, Use::Preview).await?.report();
    session.progress.clear();
    output::warnings(&report.warnings);
    let verbose = session.global.verbose > 0;
    match session.global.output {
        Format::Markdown => output::markdown(&report, verbose),
        _ if session.json() => output::conclude(true, &report, None, verbose),
        _ => output::preview(&report, verbose),
    }
    Ok(exit(&report, &args))
}

async fn plan_many(session: &mut Session, given: ManyApps, args: &Args) -> Result<Exit, Failure> {
    Apps::check_flags(&args.sources)?;
    let (cluster, apps) = Apps::open(session, given.without_suspended()?).await?;
    let jobs = Jobs::make(cluster, apps, Work::Plan(&args.sources), args.permissions.grant(session.options())).await?;
    let summary = Plans::make(&jobs, &Stop::default()).await.summary();
    session.progress.clear();
    output::many::warnings(&summary.apps, &[]);
    let verbose = session.global.verbose > 0;
    match session.global.output {
        Format::Markdown => output::markdown_of_many(&summary, verbose),
        Format::Json => output::many::conclude(true, &summary, &[], verbose),
        Format::Text => {
            output::many::plans(output::Stream::Out, &summary, verbose);
            output::many::conclude(false, &summary, &[], verbose);
        }
    }
    Ok(Exit::worst(summary.apps.iter().map(|report| exit(report, args))))
}

fn exit(report: &Report, args: &Args) -> Exit {
    if args.exit_code && report.result == Conclusion::Planned { Exit::Pending } else { Exit::of(report) }
}
