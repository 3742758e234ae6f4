//! `lockage test run`, `list` and `logs`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use lockage_controller::run_endpoint;
use lockage_core::object::text;
use lockage_core::refusal::Refusal;
use lockage_core::spec::{API_VERSION, AppSpec};
use lockage_core::testing::{AppTest, Context, Phase, RunSpec, RunState, derived_name, junit};
use lockage_core::{Object, ObjectRef};
use lockage_engine::cluster::Cluster;
use lockage_engine::tester::{Next, Tester, remove};
use lockage_engine::{Event, Request};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::deliver::stop_on_signal;
use super::sources;
use crate::args::{AppArgs, SourceArgs};
use crate::exit::{Exit, Failure};
use crate::output::{self, Table};
use crate::session::{Named, Session};

const LOOK_EVERY: Duration = Duration::from_millis(250);
/// A TestRun that is still Pending after this long has no controller.
const UNCLAIMED: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Run tests and wait for the verdict: here, if there are sources or an App's file, or else as TestRuns
    Run(Box<Run>),
    /// List the TestRuns of a namespace, or the tests of an app's revisions
    List {
        /// Only the runs of this test
        test: Option<String>,
        /// List the TestRuns of every namespace
        #[arg(short = 'A', long)]
        all_namespaces: bool,
        /// List the tests of this app's revisions instead
        #[arg(short, long, value_name = "NAME", conflicts_with_all = ["test", "all_namespaces"])]
        app: Option<String>,
        /// Also write the runs to this file, as JUnit XML
        #[arg(long, value_name = "FILE")]
        junit: Option<PathBuf>,
    },
    /// Print the log tails that a TestRun has recorded
    Logs {
        /// A TestRun, or a test for its latest run
        name: String,
    },
}

#[derive(clap::Args)]
struct Run {
    /// The Tests to run [default: the App's spec.tests]
    names: Vec<String>,
    /// Also write the result to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    app: AppArgs,
    #[command(flatten)]
    sources: SourceArgs,
}

/// One run, wherever it is recorded.
#[derive(Serialize)]
struct Row {
    namespace: String,
    name: String,
    test: String,
    context: Context,
    #[serde(flatten)]
    state: RunState,
}

impl From<Object> for Row {
    fn from(run: Object) -> Self {
        let RunSpec { test, context, .. } = RunSpec::deserialize(&run["spec"]).unwrap_or_default();
        let state = RunState::deserialize(&run["status"]).unwrap_or_default();
        Self { namespace: run.namespace().into(), name: run.name().into(), test, context, state }
    }
}

pub async fn run(session: &mut Session, args: Args) -> Result<Exit, Failure> {
    match args.action {
        Action::Run(args) => run_tests(session, *args).await,
        Action::List { test, all_namespaces, app, junit } => {
            let mut rows = match app {
                Some(app) => of_revisions(session, app).await?,
                None => test_runs(session, all_namespaces).await?,
            };
            rows.retain(|row| test.as_ref().is_none_or(|test| *test == row.test));
            list(session, &rows, all_namespaces);
            write_junit(junit.as_deref(), &rows).map(|()| Exit::Done)
        }
        Action::Logs { name } => {
            let rows = test_runs(session, false).await?;
            let row = rows.iter().find(|row| row.name == name).or_else(|| rows.iter().rfind(|row| row.test == name));
            let absent = || Failure::Other(format!("there is no run of {name}; `lockage test list` shows the runs"));
            logs(session, row.ok_or_else(absent)?);
            Ok(Exit::Done)
        }
    }
}

async fn run_tests(session: &mut Session, args: Run) -> Result<Exit, Failure> {
    let (file, given) = (session.app_file(&args.app)?, &args.sources);
    let here = file.is_some() || !(given.files.is_empty() && given.kustomize.is_empty() && given.chart.is_empty());
    if args.names.is_empty() && file.as_ref().is_none_or(|file| file.spec.tests.is_empty()) {
        return Err(Failure::Usage("which test? Name one, or give an App that has spec.tests".into()));
    }
    let mut rows = Vec::new();
    if here {
        let name = args.app.app.clone().or_else(|| Some(file.as_ref()?.name.clone())).unwrap_or_else(|| "test".into());
        let namespace = session.global.namespace.clone().or_else(|| file.as_ref()?.namespace.clone());
        rows.push(run_here(session, &Named { name, namespace, file }, &args).await?);
    }
    for name in args.names.iter().filter(|_| !here) {
        rows.push(run_in_cluster(session, name).await?);
    }
    session.progress.clear();
    match session.json() {
        true => output::json(&rows),
        false => rows.iter().for_each(|row| output::test_run(&row.name, &row.state)),
    }
    write_junit(args.junit.as_deref(), &rows)?;
    Ok(Exit::healthy(rows.iter().all(|row| row.state.phase == Phase::Passed)))
}

fn by_hand() -> Context {
    Context { event: "manual".into(), ..Context::default() }
}

/// Nothing records such a run, so it deletes what it has made.
async fn run_here(session: &mut Session, named: &Named, args: &Run) -> Result<Row, Failure> {
    let (cluster, app) = session.open(named).await?;
    let named = Named { name: app.name.clone(), namespace: Some(app.namespace.clone()), file: named.file.clone() };
    let (mut content, _) = sources::offline(session, &named, &args.sources).await?;
    let AppSpec { tests, .. } = &mut content.spec;
    if !args.names.is_empty() {
        let own = |name: &String| tests.iter().find(|test| test.name == *name).cloned();
        let test = |name: &String| own(name).unwrap_or_else(|| AppTest { name: name.clone(), ..AppTest::default() });
        *tests = args.names.iter().map(test).collect();
    }
    let request = Request::apply(&cluster, &app, content, session.options()).await?;
    let (steps, web) = (request.release.spec.test_steps(), request.options.web);
    if steps.is_empty() {
        return Err(Failure::Usage("the source holds no test to run".into()));
    }
    let name = derived_name(&app.name, &json!([request.options.who, cluster.now()]));
    let (mut state, stop) = (RunState::of(&steps), stop_on_signal(&cluster));
    let tester = Tester { cluster, name, steps, context: by_hand(), owner: None, web };
    let mut said = String::new();
    while !state.phase.is_over() {
        if stop.is_requested() {
            tester.abort(&mut state, "interrupted").await?;
        } else if let Next::Wait(_, _, awaited) = tester.pass(&mut state).await? {
            say(&tester.cluster, &mut said, &awaited).await;
        }
    }
    for made in std::mem::take(&mut state.objects) {
        remove(&tester.cluster, &made).await?;
    }
    let test = if args.names.is_empty() { app.name } else { args.names.join(", ") };
    Ok(Row { namespace: app.namespace, name: test.clone(), test, context: tester.context, state })
}

/// Tells what is waited for, if that is news, and pauses.
async fn say(cluster: &Cluster, said: &mut String, awaited: &str) {
    if said != awaited && !awaited.is_empty() {
        awaited.clone_into(said);
        cluster.tell(Event::Notice(format!("waiting: {awaited}")));
    }
    sleep(LOOK_EVERY).await;
}

async fn run_in_cluster(session: &mut Session, test: &str) -> Result<Row, Failure> {
    let (cluster, namespace) = home(session).await?;
    let name = derived_name(test, &json!([session.options().who, cluster.now()]));
    let spec = RunSpec { test: test.to_owned(), context: by_hand(), ..RunSpec::default() };
    let run = json!({"apiVersion": API_VERSION, "kind": "TestRun", "metadata": {"name": name}, "spec": spec});
    let id = cluster.json::<Object>(&run_endpoint().post(&namespace, &run)).await.map_err(refused)?.id();
    let (started, mut said) = (Instant::now(), String::new());
    loop {
        let row = read(&cluster, &id).await?;
        match row.state.phase {
            phase if phase.is_over() => return Ok(row),
            Phase::Pending if started.elapsed() > UNCLAIMED => {
                return Err(Failure::Other(format!(
                    "no controller has taken up {id}; start one, or pass the Test with -f"
                )));
            }
            _ => say(&cluster, &mut said, &row.state.message).await,
        }
    }
}

async fn read(cluster: &Cluster, id: &ObjectRef) -> Result<Row, Failure> {
    let run = cluster.get(&run_endpoint(), id).await.map_err(refused)?;
    run.map(Row::from).ok_or_else(|| Failure::Other(format!("{id} was deleted before its verdict was read")))
}

fn refused(refusal: Refusal) -> Failure {
    Failure::Other(match refusal.code {
        404 if refusal.reason.is_empty() => {
            "the cluster has no TestRuns; run `lockage install`, or use -f or -a".into()
        }
        _ => refusal.to_string(),
    })
}

async fn home(session: &mut Session) -> Result<(Cluster, String), Failure> {
    let cluster = session.cluster().await?;
    let namespace = session.global.namespace.clone().unwrap_or_else(|| cluster.default_namespace().to_owned());
    Ok((cluster, namespace))
}

/// Oldest first.
async fn test_runs(session: &mut Session, everywhere: bool) -> Result<Vec<Row>, Failure> {
    let (cluster, namespace) = home(session).await?;
    let list = run_endpoint().list(if everywhere { "" } else { &namespace });
    let mut runs = cluster.list(&run_endpoint(), &list).await.map_err(refused)?;
    runs.sort_by_cached_key(|run| {
        [&run["metadata"]["creationTimestamp"], &run["status"]["started"]].map(|at| text(at).to_owned())
    });
    Ok(runs.into_iter().map(Row::from).collect())
}

async fn of_revisions(session: &mut Session, app: String) -> Result<Vec<Row>, Failure> {
    let named = Named { name: app, namespace: session.global.namespace.clone(), file: None };
    let (cluster, app) = session.open(&named).await?;
    let row = |revision: lockage_core::record::Revision| {
        let (state, event) = (revision.tests?, revision.occasion.to_string());
        let test = state.steps.iter().map(|step| &*step.name).collect::<Vec<_>>().join(", ");
        let context = Context { event, kind: "App".into(), name: app.name.clone(), ..Context::default() };
        Some(Row {
            namespace: app.namespace.clone(),
            name: format!("revision {}", revision.number),
            test,
            context,
            state,
        })
    };
    Ok(lockage_engine::record(&cluster, &app).await?.revisions.into_iter().filter_map(row).collect())
}

fn list(session: &Session, rows: &[Row], everywhere: bool) {
    if session.json() {
        return output::json(&rows);
    }
    if rows.is_empty() {
        return output::note("there are no runs");
    }
    let mut table = Table::new(["NAMESPACE", "RUN", "TEST", "PHASE", "STARTED", "TOOK", "CAUSE", "MESSAGE"]);
    for Row { namespace, name, test, context, state } in rows {
        let took =
            state.started.zip(state.finished).map(|(from, to)| format!("{}s", to.duration_since(from).as_secs()));
        table.row([
            if everywhere { namespace.clone() } else { String::new() },
            name.clone(),
            test.clone(),
            format!("{:?}", state.phase),
            state.started.map(output::time).unwrap_or_default(),
            took.unwrap_or_default(),
            format!("{} {} {}", context.event, context.kind, context.name),
            state.message.clone(),
        ]);
    }
    table.print();
}

fn logs(session: &Session, row: &Row) {
    if session.json() {
        return output::json(&row.state.steps);
    }
    for step in &row.state.steps {
        output::note(&format!("{}: {:?}{}", step.name, step.phase, if step.log.is_empty() { ", no log" } else { "" }));
        output::lines(&step.log);
    }
    if !row.state.message.is_empty() {
        output::note(&row.state.message);
    }
}

fn write_junit(path: Option<&Path>, rows: &[Row]) -> Result<(), Failure> {
    let Some(path) = path else { return Ok(()) };
    let xml = junit(rows.iter().map(|row| (&*row.name, &row.state)));
    std::fs::write(path, xml).map_err(|error| Failure::Other(format!("cannot write {}: {error}", path.display())))
}
