//! Tests, as a plan foretells them and as a run leaves them.

use console::Style;
use lockage_core::checks::{Measurement, Phase, RunState, StepState};

use super::page::{Page, Stream};

fn style(phase: Phase) -> Style {
    match phase {
        Phase::Passed => Style::new().green(),
        Phase::Failed | Phase::Aborted => Style::new().red(),
        Phase::Pending | Phase::Running => Style::new().cyan(),
    }
}

pub(super) fn steps(page: &mut Page, steps: &[StepState]) {
    let planned = steps.iter().all(|step| step.phase == Phase::Pending);
    for step in steps {
        let word = match step.phase {
            Phase::Pending if planned => "? run",
            Phase::Pending => "  not run",
            Phase::Running => "… running",
            Phase::Passed => "✓ passed",
            Phase::Failed => "✗ failed",
            Phase::Aborted => "✗ aborted",
        };
        page.plain("  ").styled(&style(step.phase), &format!("{word:<10}")).plain(&format!("Test {}", step.name));
        if !step.at.is_empty() {
            page.dim(&format!("  ({})", step.at));
        }
        if step.attempt > 1 {
            page.dim(&format!("  (attempt {})", step.attempt));
        }
        page.end();
        measurements(page, &step.measurements);
        for line in step.log.lines().filter(|_| step.phase != Phase::Passed) {
            page.dim("      | ").plain(line).end();
        }
    }
}

/// The values in a row, and beneath them why each of the last few failed.
fn measurements(page: &mut Page, all: &[Measurement]) {
    if all.is_empty() {
        return;
    }
    page.dim("      measured:");
    for Measurement { value, passed, .. } in all {
        let style = style(if *passed { Phase::Passed } else { Phase::Failed });
        page.plain(" ").styled(&style, &value.map_or("-".into(), |value| format!("{:?}", value as f32)));
    }
    page.end();
    let mut faults: Vec<_> = all.iter().filter(|it| !it.passed).map(|it| &it.message).collect();
    faults.dedup();
    for fault in faults.iter().skip(faults.len().saturating_sub(3)) {
        page.dim("      | ").plain(fault).end();
    }
}

/// How a run has ended.
pub fn test_run(name: &str, run: &RunState) {
    let mut page = Page::new(Stream::Out);
    steps(&mut page, &run.steps);
    let colon = if run.message.is_empty() { "" } else { ": " };
    page.styled(&style(run.phase).bold(), &format!("{:?}: ", run.phase));
    page.plain(&format!("{name}{colon}{}", run.message)).end().print();
}
