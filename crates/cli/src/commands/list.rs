//! `lockage list`.

use futures::{StreamExt, stream};
use jiff::Timestamp;
use lockage_core::AppId;
use lockage_core::health::Health;
use lockage_core::record::Outcome;
use lockage_engine::cluster::Cluster;
use serde::Serialize;

use crate::exit::{Exit, Failure};
use crate::output::{self, Table};
use crate::session::Session;

/// How many apps are looked at together.
const AT_ONCE: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// In every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
}

#[derive(Serialize)]
struct Row {
    app: String,
    namespace: String,
    revision: u64,
    health: Health,
    outcome: Option<Outcome>,
    objects: usize,
    updated: Option<Timestamp>,
    message: String,
}

pub async fn run(session: &mut Session, args: Args) -> Result<Exit, Failure> {
    let cluster = session.cluster().await?;
    let namespace = if args.all_namespaces {
        ""
    } else {
        session.global.namespace.as_deref().unwrap_or(cluster.default_namespace())
    };
    let apps = lockage_engine::apps(&cluster, namespace).await?;
    let mut rows: Vec<Row> = stream::iter(apps).map(|app| row(&cluster, app)).buffered(AT_ONCE).collect().await;
    rows.sort_by_key(|row| std::cmp::Reverse(row.health));
    if session.json() {
        output::json(&rows);
    } else if rows.is_empty() {
        output::note(&if args.all_namespaces {
            "there are no apps".into()
        } else {
            format!("there are no apps in {namespace}; -A looks everywhere")
        });
    } else {
        let mut table =
            Table::new(["NAMESPACE", "APP", "REVISION", "HEALTH", "OUTCOME", "OBJECTS", "UPDATED", "MESSAGE"]);
        for Row { app, namespace, revision, health, outcome, objects, updated, message } in rows {
            let (outcome, updated) = (outcome.map(|outcome| format!("{outcome:?}")), updated.map(output::time));
            let health = health.to_string();
            table.row([
                namespace,
                app,
                revision.to_string(),
                health,
                outcome.unwrap_or_default(),
                objects.to_string(),
                updated.unwrap_or_default(),
                message,
            ]);
        }
        table.print();
    }
    Ok(Exit::Done)
}

/// One app that cannot be read is a row, and not the failure of the list.
async fn row(cluster: &Cluster, app: AppId) -> Row {
    let record = lockage_engine::record(cluster, &app).await;
    let status = match &record {
        Ok(record) => lockage_engine::status(cluster, &app, record).await.map_err(|error| error.to_string()),
        Err(error) => Err(error.to_string()),
    };
    let active = record.as_ref().ok().and_then(|record| record.active());
    let (health, message) = match status {
        Ok(status) => (status.health, status.headline()),
        Err(error) => (Health::Unknown, error),
    };
    Row {
        app: app.name,
        namespace: app.namespace,
        revision: active.map_or(0, |active| active.number),
        health,
        outcome: active.map(|active| active.outcome),
        objects: active.map_or(0, |active| active.objects),
        updated: active.map(|active| active.finished.unwrap_or(active.started)),
        message,
    }
}
