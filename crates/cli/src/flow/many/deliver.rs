//! Applies or deletes many apps: shows all plans, asks once, gives each its turn, and reports.

use std::slice::from_ref;

use lockage_core::object::digest::Key;
use lockage_core::rollout::many::Summary;
use lockage_core::rollout::report::{Conclusion, Report};
use lockage_core::words::{count, some_of};
use lockage_engine::{Error, Event, Options, Plan, Request, Review, Stop};
use tokio::sync::Mutex;

use super::apps::Apps;
use super::job::{Job, Jobs, Work, report_of};
use super::plans::Plans;
use super::turns::in_turn;
use crate::flow::args::RunArgs;
use crate::flow::deliver::{ask, require_consent, stop_on_signal};
use crate::flow::exit::{Exit, Failure};
use crate::flow::given::ManyApps;
use crate::flow::session::Session;
use crate::output::{self, Stream};

/// Nothing is written unless every plan can be carried out.
pub async fn deliver(
    session: &mut Session,
    given: ManyApps,
    work: Work<'_>,
    options: Options,
    args: &RunArgs,
) -> Result<Exit, Failure> {
    require_consent(args, false)?;
    let (cluster, apps) = Apps::open(session, given).await?;
    let (stop, verbose) = (stop_on_signal(&cluster), session.global.verbose > 0);
    let jobs = tokio::select! {
        jobs = Jobs::make(cluster, apps, work, options) => jobs?,
        () = stop.requested() => return Err(Error::Interrupted.into()),
    };
    let plans = Plans::make(&jobs, &stop).await;
    if stop.is_requested() {
        return Err(Error::Interrupted.into());
    }
    session.progress.clear();
    let (shown, run) =
        (plans.summary(), Run { session, args, jobs: &jobs, plans: &plans, stop, asking: Mutex::new(()) });
    output::many::warnings(&shown.apps, &[]);
    let changing = shown.apps.iter().filter(|report| writes(report)).count();
    run.stream(changing > 0).into_iter().for_each(|stream| output::many::plans(stream, &shown, verbose));

    let mut refusal = run.refusal(&shown);
    if refusal.is_none() && changing > 0 && !args.yes {
        let question = format!("Make these changes to {} on {}?", count(changing, "app"), jobs.cluster.server());
        let is_approved = tokio::select! { yes = ask(question) => yes, () = run.stop.requested() => false };
        refusal = (!is_approved).then(|| "declined, so nothing was written".to_owned());
    }
    let (turns, message) = match refusal {
        None => {
            (in_turn(&jobs.apps.order, |app, earlier| run.turn(app, run.standing(app, earlier))).await, String::new())
        }
        Some(why) => (shown.apps.iter().map(|report| Turn::refused(report, &why)).collect(), why),
    };
    session.progress.clear();
    Ok(conclude(session, turns, Summary { message, ..shown }))
}

fn conclude(session: &Session, turns: Vec<Turn>, planned: Summary) -> Exit {
    let (mut reports, mut shown, mut notes) = (Vec::new(), Vec::new(), Vec::new());
    for turn in turns {
        notes.extend(turn.notes.into_iter().filter(|_| turn.report.result == Conclusion::Succeeded));
        reports.push(turn.report);
        shown.push(turn.shown);
    }
    output::many::warnings(&reports, &shown);
    let has_written = reports.iter().any(|report| report.carried_out && report.result != Conclusion::Unchanged);
    let exit = match Exit::worst(reports.iter().map(Exit::of).chain([Exit::healthy(planned.message.is_empty())])) {
        // That status says that nothing was written.
        Exit::Invalid if has_written => Exit::Failed,
        exit => exit,
    };
    notes.iter().for_each(|note| output::passage(note));
    output::many::conclude(session.json(), &Summary { apps: reports, ..planned }, &shown, session.global.verbose > 0);
    exit
}

fn writes(report: &Report) -> bool {
    report.needs_consent()
}

/// What became of one app.
struct Turn {
    report: Report,
    /// The last plan of it that was shown.
    shown: Report,
    notes: Vec<String>,
}

impl Turn {
    fn not_started(shown: &Report, why: &str) -> Self {
        let report = Report { result: Conclusion::Failed, message: why.to_owned(), ..shown.clone() };
        Self { report, shown: shown.clone(), notes: Vec::new() }
    }

    /// In a run that writes nothing.
    fn refused(shown: &Report, why: &str) -> Self {
        match shown.result {
            Conclusion::Planned => Self::not_started(shown, why),
            _ => Self { report: shown.clone(), shown: shown.clone(), notes: Vec::new() },
        }
    }
}

/// How it has gone with those that an app needs.
enum Standing {
    Unchanged,
    Changed,
    /// It holds why the app is not started.
    Unmet(String),
}

struct Run<'a> {
    session: &'a Session,
    args: &'a RunArgs,
    jobs: &'a Jobs<'a>,
    plans: &'a Plans,
    stop: Stop,
    /// Held by whoever has the terminal.
    asking: Mutex<()>,
}

impl Run<'_> {
    /// Where plans are shown. Beside JSON, only those that are asked about are.
    fn stream(&self, writes: bool) -> Option<Stream> {
        match self.session.json() {
            true => (writes && !self.args.yes).then_some(Stream::Err),
            false => Some(Stream::Out),
        }
    }

    /// Why nothing may be written.
    fn refusal(&self, planned: &Summary) -> Option<String> {
        let apps = || self.jobs.apps.all.iter().zip(&self.plans.0);
        let failed: Vec<_> =
            apps().filter(|(_, it)| it.report.result == Conclusion::Failed).map(|(app, _)| &app.id).collect();
        let put_off: Vec<_> = apps().filter(|(_, it)| it.is_put_off()).map(|(app, _)| &app.id).collect();
        match &self.args.expect {
            _ if !failed.is_empty() => Some(format!("{} cannot go ahead, so nothing was written", some_of(&failed, 3))),
            Some(_) if !put_off.is_empty() => Some(format!(
                "{} cannot be planned yet, so nothing was written; apply the dependencies first, or leave out --expect",
                some_of(&put_off, 3)
            )),
            Some(expected) if *expected != planned.digest && *expected != self.plans.reviewers_digest() => Some(
                format!("the plan is now {}, not {expected}, so nothing was written; review it again", planned.digest),
            ),
            _ => None,
        }
    }

    fn standing(&self, app: usize, earlier: &[Option<Turn>]) -> Standing {
        let (order, is_deletion) = (&self.jobs.apps.order, matches!(self.jobs.work, Work::Delete { .. }));
        let result = |other: usize| earlier[other].as_ref().map(|turn| turn.report.result);
        let is_unapproved =
            |other: usize| earlier[other].as_ref().is_some_and(|it| it.report.awaited_approval().is_some());
        // Any other apply that is held has rolled out, and only keeps something that has left its source.
        let is_unmet = |other: &usize| match result(*other) {
            Some(Conclusion::Held) => is_deletion || is_unapproved(*other),
            result => result == Some(Conclusion::Failed),
        };
        let unmet = order.needs(app).find(is_unmet);
        match unmet.map(|other| &self.jobs.apps.all[other].id) {
            _ if self.stop.is_requested() => Standing::Unmet("not started, since the run was interrupted".into()),
            Some(other) if is_deletion => {
                Standing::Unmet(format!("not started, since its dependant {other} is not deleted"))
            }
            Some(other) if unmet.is_some_and(is_unapproved) => {
                Standing::Unmet(format!("not started, since the canary of its dependency {other} waits for approval"))
            }
            Some(other) => Standing::Unmet(format!("not started, since its dependency {other} failed")),
            None if order.all_needs(app).into_iter().all(|it| result(it) == Some(Conclusion::Unchanged)) => {
                Standing::Unchanged
            }
            None => Standing::Changed,
        }
    }

    async fn turn(&self, app: usize, standing: Standing) -> Turn {
        let mut shown = self.plans.0[app].report.clone();
        let mut job = match (standing, &self.jobs.all[app]) {
            (Standing::Unmet(why), _) => return Turn::not_started(&shown, &why),
            (Standing::Unchanged, Ok(job)) => Ok(job.clone()),
            _ => self.jobs.again(app).await,
        };
        let id = &self.jobs.apps.all[app].id;
        let (report, notes) = loop {
            let current = match job {
                Ok(job) => job,
                Err(report) => break (*report, Vec::new()),
            };
            match self.carry_out(app, &current, &mut shown).await {
                // Nothing was written, and its request must be made again.
                Err(Error::Overtaken(_)) if !self.stop.is_requested() => job = self.jobs.again(app).await,
                Err(error) => break (*report_of(error, &current.cluster, id), Vec::new()),
                Ok(report) => {
                    let note = |note: &String| format!("Notes of {id}:\n{}", current.cluster.secrets().scrub(note));
                    break (report, current.notes.iter().map(note).collect());
                }
            }
        };
        let tell = &self.jobs.apps.all[app].listener;
        tell(Event::Waiting(Vec::new()));
        if report.result != Conclusion::Unchanged {
            tell(Event::Notice(format!("{:?}", report.result)));
        }
        Turn { report, shown, notes }
    }

    /// Plans it again, since time has passed. A plan that differs from the one that was `shown` is shown in its turn.
    async fn carry_out(
        &self,
        app: usize,
        Job { cluster, request, .. }: &Job,
        shown: &mut Report,
    ) -> Result<Report, Error> {
        let mut is_unexpected = false;
        let review = async |_: &Plan, report: &Report| {
            let has_same_source = || {
                let digest = |request: &Request| request.release.digest(&Key::default());
                self.jobs.all[app].as_ref().is_ok_and(|first| digest(&first.request) == digest(request))
            };
            if report.digest == shown.digest
                || (request.options.claims.explain(&shown.changes, &report.changes) && has_same_source())
            {
                return Review::Waived;
            }
            if self.args.expect.is_some() {
                is_unexpected = true;
                return Review::Declined;
            }
            let (_asking, _hush) = (self.asking.lock().await, self.session.progress.hush());
            output::note(&match shown.digest.is_empty() {
                true => format!("{} can now be planned", request.app()),
                false => format!("the cluster has changed meanwhile, and with it the plan for {}", request.app()),
            });
            output::many::warnings(from_ref(report), from_ref(shown));
            *shown = report.clone();
            let verbose = self.session.global.verbose > 0;
            self.stream(writes(report)).into_iter().for_each(|stream| output::plan(stream, report, verbose));
            if self.args.yes || !writes(report) {
                return Review::Waived;
            }
            match ask(format!("Make these changes to {} on {}?", request.app(), cluster.server())).await {
                true => Review::Approved { retire_helm: false },
                false => Review::Declined,
            }
        };
        let mut report = lockage_engine::deliver(cluster, request, &self.stop, review).await?;
        if is_unexpected {
            report.message =
                "its plan is no longer the one that was expected, so it was not started; review it again".into();
        }
        Ok(report)
    }
}
