//! `lockage resume`.

use serde_json::json;

use super::controlled::Controlled;
use crate::args::AppArgs;
use crate::exit::{Exit, Failure};
use crate::session::Session;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    app: AppArgs,
}

pub async fn run(session: &mut Session, args: Args) -> Result<Exit, Failure> {
    let app = Controlled::open(session, &args.app).await?;
    app.patch(json!({"spec": {"suspend": null, "suspension": null}})).await?;
    app.report(session, "Resumed", "resumed");
    Ok(Exit::Done)
}
