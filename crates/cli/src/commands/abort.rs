//! `lockage abort`.

use lockage_core::app::{AFTER_ABORT, RECONCILE};
use serde_json::json;

use crate::flow::args::AppArgs;
use crate::flow::controlled::Controlled;
use crate::flow::exit::{Exit, Failure};
use crate::flow::session::{Read, Session};

#[derive(clap::Args)]
pub struct Args {
    /// The app, as with --app
    #[arg(value_name = "APP")]
    name: Option<String>,
    /// Has no effect, since abort never asks
    #[arg(short, long, hide = true)]
    yes: bool,
    #[command(flatten)]
    app: AppArgs,
}

/// It makes the writes itself if no run does, so that it works while the controller is down.
pub async fn run(session: &mut Session, mut args: Args) -> Result<Exit, Failure> {
    args.app = args.app.or_named(args.name.take())?;
    let Read::Apps(files) = session.read(&args.app) else {
        let remedy = "name the target's with -a, -n and --context";
        return Err(Failure::Usage(format!("a canary is aborted in one app, and this is a Fleet; {remedy}")));
    };
    let named = session.named_in(files, &args.app).await?;
    let (cluster, app) = session.open(&named).await?;
    let controlled = Controlled::new(cluster.clone(), app.clone());
    let who = controlled.user(&session.options().who).await;
    let revision = lockage_engine::abort_canary(&cluster, &app, &who).await?;
    if let Ok(Some(_)) = lockage_engine::owner(&cluster, &app).await {
        // The App's status would otherwise lag until its interval.
        let token = format!("{AFTER_ABORT}{}", cluster.now());
        let _ = controlled.patch(json!({"metadata": {"annotations": {RECONCILE: token}}})).await;
    }
    session.progress.clear();
    controlled.report(session, "Aborted", &format!("the canary of revision {revision} is removed"));
    Ok(Exit::Done)
}
