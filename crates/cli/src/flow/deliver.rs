//! What apply, rollback and delete share: show the plan, ask, run, and report.

use std::fs::File;
use std::io::{BufRead, BufReader, IsTerminal, stderr, stdin};
use std::sync::Arc;
use std::time::Duration;

use lockage_core::rollout::canary::CanaryStatus;
use lockage_core::rollout::report::{Change, Report, State};
use lockage_engine::cluster::Cluster;
use lockage_engine::{Error, Event, Listener, Plan, Request, Review, Stop};
use tokio::signal::unix::{SignalKind, signal};

use crate::flow::args::RunArgs;
use crate::flow::exit::{Exit, Failure};
use crate::flow::session::Session;
use crate::output::{self, Stream};

const ANSWER_PATIENCE: Duration = Duration::from_secs(300);

/// Refuses at once, before any slow work, a run that would have to ask and cannot.
pub fn require_consent(run: &RunArgs, stdin_is_a_source: bool) -> Result<(), Failure> {
    let terminal =
        stdin().is_terminal() || (stdin_is_a_source && stderr().is_terminal() && File::open("/dev/tty").is_ok());
    match run.yes || terminal {
        true => Ok(()),
        false => {
            Err(Failure::Usage("there is no terminal to ask on; pass --yes to go ahead without being asked".into()))
        }
    }
}

pub async fn deliver(session: &Session, cluster: &Cluster, request: &Request, run: &RunArgs) -> Result<Exit, Error> {
    deliver_once_prepared(session, cluster, request, run, async || true).await
}

/// `prepare` comes between the user's consent and the first write, and says whether to go on.
pub async fn deliver_once_prepared(
    session: &Session,
    cluster: &Cluster,
    request: &Request,
    run: &RunArgs,
    prepare: impl AsyncFn() -> bool,
) -> Result<Exit, Error> {
    let stop = stop_on_signal(cluster);
    let verbose = session.global.verbose > 0;
    let mut shown: Option<Report> = None;
    // The offer to retire is made once. Taking it may add deletions to the plan.
    let (mut has_offered, mut has_just_accepted) = (request.options.retire_helm || request.options.take_over, false);
    let review = async |plan: &Plan, report: &Report| {
        session.progress.clear();
        if shown.replace(report.clone()).is_some() {
            output::note(match std::mem::take(&mut has_just_accepted) {
                true => "with the release retired, this is the plan",
                false => "the cluster has changed meanwhile, and with it the plan",
            });
        }
        let asks = !run.yes && report.needs_consent();
        output::warnings(&report.warnings);
        match (session.json(), asks) {
            (false, _) => output::plan(Stream::Out, report, verbose),
            (true, true) => output::plan(Stream::Err, report, verbose),
            (true, false) => {}
        }
        if (asks && !ask(format!("Make these changes on {}?", cluster.server())).await) || !prepare().await {
            return Review::Declined;
        }
        if !asks {
            return Review::Waived;
        }
        let offers = !plan.helm_releases().is_empty() && !std::mem::replace(&mut has_offered, true);
        let question =
            "Delete Helm's record of the release afterwards, and prune any of its objects that the source lacks?";
        has_just_accepted = offers && ask(question.into()).await;
        Review::Approved { retire_helm: has_just_accepted }
    };
    let mut report = lockage_engine::deliver(cluster, request, &stop, review).await?;
    session.progress.clear();
    while let Some(approval) = report.awaited_approval()
        && is_approved(cluster, request, &stop).await?
    {
        let mut request = request.clone();
        (request.options.approved, request.options.expect) = (Some(approval.to_owned()), None);
        // Consent was given to what the first plan showed, and to no more.
        let is_shown = |it: &Change| report.changes.iter().any(|old| (&old.id, old.action) == (&it.id, it.action));
        let mut is_outdated = false;
        let review = async |_: &Plan, next: &Report| {
            // While the question stood, someone may have aborted the canary, or delivered another revision.
            let record = lockage_engine::status::record(cluster, request.app()).await;
            let canary = record.ok().and_then(|record| record.canary).filter(|canary| canary.is_in_steps());
            is_outdated = canary.is_none_or(|canary| canary.approval(request.app()) != approval);
            if is_outdated {
                return Review::Declined;
            }
            let is_same = next.revision == report.revision && next.changes.iter().all(is_shown);
            if is_same || run.yes {
                return Review::Waived;
            }
            output::note("the cluster has changed meanwhile, and with it the plan");
            output::plan(Stream::Err, next, verbose);
            match ask(format!("Make these changes on {}?", cluster.server())).await {
                true => Review::Approved { retire_helm: false },
                false => Review::Declined,
            }
        };
        let mut next = lockage_engine::deliver(cluster, &request, &stop, review).await?;
        session.progress.clear();
        if is_outdated {
            return Err(Error::Impossible("that step no longer waits for approval; see `lockage status`".into()));
        }
        next.changes.splice(..0, report.changes.into_iter().filter(|change| change.state == State::Done));
        report = next;
    }
    let fresh_warnings =
        report.warnings.iter().filter(|warning| shown.as_ref().is_none_or(|shown| !shown.warnings.contains(warning)));
    output::warnings(&fresh_warnings.cloned().collect::<Vec<_>>());
    output::conclude(session.json(), &report, shown.as_ref(), verbose);
    Ok(Exit::of(&report))
}

/// Asks at a canary's step, where there is a terminal. A pipeline may have one too, so the question does not stand for ever.
async fn is_approved(cluster: &Cluster, request: &Request, stop: &Stop) -> Result<bool, Error> {
    if !stdin().is_terminal() || !stderr().is_terminal() {
        return Ok(false);
    }
    let record = lockage_engine::status::record(cluster, request.app()).await?;
    CanaryStatus::of(&record, request.app()).iter().for_each(output::canary::to_approve);
    Ok(tokio::select! {
        answer = ask("Go on from this step?".into()) => answer,
        () = tokio::time::sleep(request.options.timeout.unwrap_or(ANSWER_PATIENCE)) => false,
        () = stop.requested() => false,
    })
}

/// The first signal stops the run in good order. The second does not wait for that.
pub fn stop_on_signal(cluster: &Cluster) -> Stop {
    let cluster = cluster.clone();
    stop_on_signal_telling(Arc::new(move |event| cluster.tell(event)))
}

pub fn stop_on_signal_telling(tell: Listener) -> Stop {
    let stop = Stop::default();
    if let (Ok(mut interrupt), Ok(mut terminate)) = (signal(SignalKind::interrupt()), signal(SignalKind::terminate())) {
        let stop = stop.clone();
        tokio::spawn(async move {
            let mut next = async || tokio::select! { _ = interrupt.recv() => (), _ = terminate.recv() => () };
            next().await;
            tell(Event::Notice("stopping; interrupt again to quit at once".into()));
            stop.request();
            next().await;
            std::process::exit(Exit::Failed as i32);
        });
    }
    stop
}

pub async fn ask(question: String) -> bool {
    output::prompt(&question);
    let answer = tokio::task::spawn_blocking(|| {
        let mut line = String::new();
        match stdin().is_terminal() {
            true => stdin().read_line(&mut line),
            false => File::open("/dev/tty").and_then(|terminal| BufReader::new(terminal).read_line(&mut line)),
        }
        .map(|_| line)
    });
    matches!(answer.await, Ok(Ok(line)) if matches!(line.trim().to_lowercase().as_str(), "y" | "yes"))
}
