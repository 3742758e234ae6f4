//! A canary as text: its steps in a plan, and how it stands.

use console::Style;
use lockage_core::checks::Phase;
use lockage_core::rollout::canary::{CanaryReport, CanaryStatus};
use lockage_core::words;

use super::page::{Page, Stream};

pub(super) fn planned(page: &mut Page, canary: &CanaryReport) {
    let mut phase = None;
    for step in &canary.steps {
        if phase.replace(&step.phase) != Some(&step.phase) {
            let route = canary.route.as_ref().map(|route| format!(", through {route}")).unwrap_or_default();
            page.styled(&Style::new().bold(), &format!("canary, in phase {}{route}", step.phase)).end();
        }
        let mut parts = vec![format!("weight {}", step.weight)];
        parts.extend(step.length.iter().map(|length| format!("for {length}")));
        parts.extend(step.tests.iter().map(|test| format!("Test {test}")));
        parts.extend(step.manual.then(|| "approval".into()));
        page.plain("  ").styled(&Style::new().cyan(), &format!("{:<10}", format!("? step {}", step.step)));
        page.plain(&parts.join(", then "));
        match step.state {
            Phase::Passed => page.dim("  (passed)").end(),
            Phase::Running => page.dim("  (the run goes on from here)").end(),
            _ => page.end(),
        };
        for size in step.deployments.iter().filter(|_| step.state != Phase::Passed) {
            page.dim(&format!("      {size}")).end();
        }
    }
    if !canary.written_before.is_empty() {
        let before = words::some_of(&canary.written_before, 5);
        page.plain(&format!("  written before the canary, and left if it fails: {before}")).end();
    }
}

pub(super) fn standing(page: &mut Page, canary: &CanaryStatus) {
    let state = format!("step {} of {}, weight {}%", canary.step, canary.of, canary.weight);
    page.plain("Canary: ").styled(&Style::new().bold(), &state).end().plain("  ").plain(&canary.message).end();
    for size in canary.deployments.iter().filter(|_| canary.weight > 0 || canary.approval.is_some()) {
        page.plain(&format!("  {size}")).end();
    }
    super::runs::steps(page, &canary.tests);
}

/// What someone is about to approve.
pub fn to_approve(canary: &CanaryStatus) {
    let mut page = Page::new(Stream::Err);
    standing(&mut page, canary);
    page.print();
}
