//! `lockage history`.

use serde_json::json;

use crate::flow::args::AppArgs;
use crate::flow::controlled::Controlled;
use crate::flow::exit::{Exit, Failure};
use crate::flow::fleet::{self, Fleet, TargetArgs, refuse_fleet_flags};
use crate::flow::session::{Read, Session};
use crate::output::{self, Table};

#[derive(clap::Args)]
pub struct Args {
    /// The app, as with --app
    #[arg(value_name = "APP")]
    name: Option<String>,
    #[command(flatten)]
    app: AppArgs,
    #[command(flatten)]
    targets: TargetArgs,
}

pub async fn run(session: &mut Session, mut args: Args) -> Result<Exit, Failure> {
    args.app = args.app.or_named(args.name.take())?;
    let read = session.read(&args.app);
    if let Some(fleet) = Controlled::find_fleet(session, &args.app, &read).await?.map(fleet::Steered) {
        return fleet.history(session, &args.targets).await;
    }
    let files = match read {
        Read::Apps(files) => files,
        Read::Fleet(file) => {
            let fleet = Fleet::open(session, file, &args.targets).await?;
            return Ok(fleet::history(session, &fleet));
        }
    };
    refuse_fleet_flags(&[args.targets.flag()])?;
    let named = session.named_in(files, &args.app).await?;
    let (cluster, app) = session.open(&named).await?;
    let record = lockage_engine::status::record(&cluster, &app).await?;
    let revisions = &record.revisions;
    let states = (1..=revisions.len()).map(|place| if place == revisions.len() { "Active" } else { "Archived" });
    if session.json() {
        let rows = revisions.iter().zip(states).map(|(revision, state)| {
            json!({
                "revision": revision.number, "state": state, "outcome": revision.outcome, "message": revision.message,
                "digest": revision.digest, "objects": revision.objects, "commit": revision.commit, "author": revision.author,
                "started": revision.started, "finished": revision.finished, "rollbackOf": revision.rollback_of,
                "signedBy": record.signers_of(revision.number),
            })
        });
        output::json(&rows.collect::<Vec<_>>());
        return Ok(Exit::Done);
    }
    let mut table =
        Table::new(["REVISION", "STATE", "OUTCOME", "STARTED", "TOOK", "OBJECTS", "COMMIT", "AUTHOR", "MESSAGE"]);
    for (revision, state) in revisions.iter().zip(states) {
        let took =
            revision.finished.map(|finished| format!("{}s", finished.duration_since(revision.started).as_secs()));
        let rollback = revision.rollback_of.map(|number| format!("rollback to {number}"));
        let signed = record.signers.get(&revision.number).map(|signers| format!("signed by {}", signers.join(", ")));
        let message: Vec<&str> = rollback
            .iter()
            .chain([&revision.message])
            .chain(&signed)
            .map(String::as_str)
            .filter(|part| !part.is_empty())
            .collect();
        table.row([
            revision.number.to_string(),
            state.to_owned(),
            format!("{:?}", revision.outcome),
            output::time(revision.started),
            took.unwrap_or_default(),
            revision.objects.to_string(),
            revision.commit.iter().flat_map(|commit| commit.chars().take(12)).collect(),
            revision.author.clone().unwrap_or_default(),
            message.join("; "),
        ]);
    }
    table.print();
    Ok(Exit::Done)
}
