//! A report as text: the plan before a run, and the outcome after it.

use std::collections::HashMap;

use console::Style;
use lockage_core::rollout::report::{Action, Change, Conclusion, LogTail, Report, State};

use super::diff;
use super::page::{Page, Stream, style_of};
use super::resources::tree;

/// Without `-v`, at most this many fields of one object, and objects that a run was left waiting for.
const MOST: usize = 30;

const ACTIONS: [(Action, &str, &str); 7] = [
    (Action::Create, "+", "create"),
    (Action::Update, "~", "update"),
    (Action::Replace, "±", "replace"),
    (Action::Adopt, "<", "adopt"),
    (Action::Delete, "-", "delete"),
    (Action::Orphan, ">", "orphan"),
    (Action::Hold, "!", "hold"),
];

fn headline(page: &mut Page, change: &Change) {
    let (sign, verb) =
        ACTIONS.iter().find(|(action, ..)| *action == change.action).map_or(("", ""), |(_, sign, verb)| (*sign, *verb));
    let (sign, verb, style) = match change.action {
        _ if change.state == State::Refused => ("✗", "refused", Style::new().red().bold()),
        Action::Create => (sign, verb, Style::new().green()),
        Action::Update | Action::Hold => (sign, verb, Style::new().yellow()),
        Action::Delete | Action::Replace => (sign, verb, Style::new().red()),
        Action::Adopt | Action::Orphan => (sign, verb, Style::new().cyan()),
    };
    page.plain("  ").styled(&style, &format!("{sign} {verb:<8}")).plain(&change.id.to_string());
}

/// A message that several changes share is given once, as a footnote.
pub(super) fn changes(page: &mut Page, changes: &[&Change], verbose: bool) {
    let mut uses: HashMap<&str, usize> = HashMap::new();
    changes.iter().for_each(|change| *uses.entry(&change.message).or_default() += 1);
    let phased = changes.iter().any(|change| !matches!(change.phase.as_str(), "" | "default"));
    let (mut footnotes, mut numbers, mut heading) = (Vec::new(), HashMap::new(), None);
    for change in changes {
        let leaves = matches!(change.action, Action::Delete | Action::Orphan | Action::Hold);
        let title = if leaves { "prune".to_owned() } else { format!("phase {}", change.phase) };
        if phased && heading.as_ref() != Some(&title) {
            page.styled(&Style::new().bold(), heading.insert(title)).end();
        }
        headline(page, change);
        let message = change.message.as_str();
        if !message.is_empty() && uses[message] > 2 {
            let number = *numbers.entry(message).or_insert_with(|| {
                footnotes.push(message);
                footnotes.len()
            });
            page.dim(&format!("  [{number}]"));
        } else if change.state == State::Refused || change.action == Action::Hold {
            page.plain(&format!(": {message}"));
        } else if !message.is_empty() {
            page.dim(&format!("  ({message})"));
        }
        page.end();
        let most = if verbose { change.diff.len() } else { MOST };
        change.diff.iter().take(most).for_each(|field| diff::field(page, field, verbose));
        if change.diff.len() > most {
            page.dim(&format!("      and {} more fields; -v shows them", change.diff.len() - most)).end();
        }
        change.object.iter().for_each(|object| diff::object(page, object));
    }
    if !footnotes.is_empty() {
        page.end();
    }
    for (number, message) in (1..).zip(footnotes) {
        page.dim(&format!("  [{number}] ")).plain(message).end();
    }
}

pub(super) fn totals(report: &Report) -> String {
    let counted = ACTIONS.iter().map(|(action, _, verb)| (report.count(*action), verb)).filter(|(count, _)| *count > 0);
    let totals: String = counted.map(|(count, verb)| format!("{count} to {verb}, ")).collect();
    match report.changes.iter().filter(|change| !change.verified && change.state != State::Refused).count() {
        0 => format!("{totals}{} unchanged", report.unchanged),
        unverified => format!("{totals}{} unchanged; {unverified} not verified", report.unchanged),
    }
}

/// The changes, and then the canary and the tests.
pub(super) fn steps(page: &mut Page, report: &Report, verbose: bool) {
    changes(page, &report.changes.iter().collect::<Vec<_>>(), verbose);
    report.canary.iter().for_each(|canary| super::canary::planned(page, canary));
    super::runs::steps(page, &report.tests);
}

/// The changes and their totals. It prints nothing for a plan with none.
pub fn plan(stream: Stream, report: &Report, verbose: bool) {
    if report.changes.is_empty() && report.tests.is_empty() {
        return;
    }
    let mut page = Page::new(stream);
    steps(&mut page, report, verbose);
    page.end().styled(
        &Style::new().bold(),
        &format!("Plan for {}/{}, revision {}: ", report.namespace, report.app, report.revision),
    );
    page.plain(&totals(report));
    page.end().dim(&format!("digest {}", report.digest)).end().print();
}

/// What `plan` prints. A plan with no changes has a digest too, for a pipeline that always passes `--expect`.
pub fn preview(report: &Report, verbose: bool) {
    if report.result == Conclusion::Unchanged && report.changes.is_empty() && report.tests.is_empty() {
        Page::new(Stream::Out).dim(&format!("digest {}", report.digest)).end().print();
    }
    conclude(false, report, None, verbose);
}

/// How a command ends. `shown` is the plan that the user has seen already, if any.
pub fn conclude(json: bool, report: &Report, shown: Option<&Report>, verbose: bool) {
    super::problems(&report.problems);
    if json {
        if matches!(report.result, Conclusion::Failed | Conclusion::Held) {
            super::error(&report.message);
        }
        let problems = report.problems.iter().take(super::MOST_PROBLEMS).cloned().collect();
        return super::json(&Report { problems, ..report.clone() });
    }
    let mut page = Page::new(Stream::Out);
    match shown {
        None => plan(Stream::Out, report, verbose),
        // Only what did not go as it was shown.
        Some(shown) => {
            let planned: HashMap<_, _> = shown.changes.iter().map(|change| (&change.id, change.action)).collect();
            let surprising =
                |change: &&Change| change.state == State::Refused || planned.get(&change.id) != Some(&change.action);
            let surprises: Vec<Change> = report
                .changes
                .iter()
                .filter(surprising)
                .map(|change| Change { diff: Vec::new(), object: None, ..change.clone() })
                .collect();
            changes(&mut page, &surprises.iter().collect::<Vec<_>>(), verbose);
            super::runs::steps(&mut page, &report.tests);
        }
    }
    let most = if verbose { report.waiting.len() } else { MOST };
    report.waiting.iter().take(most).for_each(|resource| tree(&mut page, resource));
    if report.waiting.len() > most {
        page.dim(&format!("  and {} more; -v shows them", report.waiting.len() - most)).end();
    }
    if report.result != Conclusion::Planned {
        result(&mut page, report, &format!("{}/{}, revision {}: ", report.namespace, report.app, report.revision));
    }
    if let Some(LogTail { container, lines }) = &report.log {
        let heading = format!("The last lines of {}, container {}:", container.pod(), container.name);
        page.end().styled(&Style::new().bold(), &heading).end();
        for line in lines {
            page.dim("  │ ").plain(line).end();
        }
    }
    page.print();
    if let Some(rollback) = &report.rollback {
        Page::new(Stream::Out).end().styled(&Style::new().bold(), "Rollback").end().print();
        conclude(json, rollback, None, verbose);
    }
}

fn result(page: &mut Page, report: &Report, subject: &str) {
    let word = format!("{:?}", report.result);
    page.styled(&style_of(&word).bold(), &format!("{word}: ")).plain(subject).plain(&report.message).end();
}

/// What `diff` prints.
pub fn differences(subject: &str, all: &[Change], verbose: bool) {
    let mut page = Page::new(Stream::Out);
    changes(&mut page, &all.iter().collect::<Vec<_>>(), verbose);
    page.styled(&Style::new().bold(), &format!("{subject}: ")).plain(&lockage_core::words::count(all.len(), "change"));
    page.end().print();
}

/// What `patch` or `absent` did.
pub fn single(report: &Report, verbose: bool) {
    let mut page = Page::new(Stream::Out);
    changes(&mut page, &report.changes.iter().collect::<Vec<_>>(), verbose);
    result(&mut page, report, "");
    page.print();
}
