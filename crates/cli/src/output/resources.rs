//! Health as text: an app's status, and trees of what is wrong.

use console::Style;
use lockage_core::app::Standing;
use lockage_core::health::Health;
use lockage_core::rollout::report::{Resource, Status};
use lockage_engine::status::Overview;

use super::Table;
use super::page::{Page, Stream, style_of};

/// One resource, with the chain of its causes beneath it.
pub(super) fn tree(page: &mut Page, resource: &Resource) {
    let health = resource.health.to_string();
    page.plain("  ").styled(&style_of(&health), &format!("{health:<12}")).plain(&resource.id.to_string());
    if resource.health != Health::Healthy {
        page.dim(&format!("  {}: ", resource.reason)).plain(&resource.message);
    } else if resource.is_assumed() || resource.message.starts_with(Resource::LEAVING) {
        page.dim(&format!("  {}", resource.message));
    }
    page.end();
    for (depth, cause) in resource.causes.iter().enumerate() {
        page.plain(&" ".repeat(14 + 2 * depth)).dim("└ ").plain(cause).end();
    }
}

fn status_page(Overview { of_members: status, delivery, canary, .. }: &Overview<Status>, most: usize) -> Page {
    let mut page = Page::new(Stream::Out);
    let (health, healthy) = (
        status.health.to_string(),
        status.resources.iter().filter(|resource| resource.health == Health::Healthy).count(),
    );
    page.styled(&Style::new().bold(), &format!("{}/{}", status.namespace, status.app))
        .plain(&format!(", revision {}: ", status.revision));
    let assumed = match status.resources.iter().filter(|resource| resource.is_assumed()).count() {
        0 => String::new(),
        count => format!(", {count} of them assumed"),
    };
    page.styled(&style_of(&health).bold(), &health)
        .dim(&format!("  {healthy} of {} healthy{assumed}", status.resources.len()))
        .end();
    let (words, reasons) = (delivery.words(), delivery.reasons());
    page.plain("Delivery: ").styled(&style_of(&words).bold(), &words).end();
    for reason in &reasons {
        page.plain("  ").plain(reason).end();
    }
    canary.iter().for_each(|canary| super::canary::standing(&mut page, canary));
    if !status.message.is_empty() {
        page.plain(&status.message).end();
    }
    page.end();
    status.resources.iter().take(most).for_each(|resource| tree(&mut page, resource));
    if status.resources.len() > most {
        page.dim(&format!("  and {} more", status.resources.len() - most)).end();
    }
    page
}

pub fn status(status: &Overview<Status>) {
    status_page(status, usize::MAX).print();
}

/// In a terminal it replaces the last one. In a log it follows it, and leaves out what is healthy.
pub fn status_again(overview: &Overview<Status>) {
    let status = &overview.of_members;
    if Stream::Out.is_terminal() {
        let causes: usize = status.resources.iter().map(|resource| resource.causes.len()).sum();
        let room = usize::from(console::Term::stdout().size().0)
            .saturating_sub(6 + overview.delivery.reasons().len() + causes)
            .max(3);
        Stream::Out.write("\x1b[H\x1b[2J");
        status_page(overview, room).print();
    } else {
        let unhealthy = status.resources.iter().filter(|resource| resource.health != Health::Healthy).count();
        status_page(overview, unhealthy).end().print();
    }
}

/// What there is to say of an app in a row: why it is not delivered, and then of its `health`.
pub fn gist(delivery: &Standing, health: String) -> String {
    let all = delivery.reasons().into_iter().chain([health]).filter(|part| !part.is_empty());
    let mut all: Vec<_> = all.collect();
    all.dedup();
    all.join("; ")
}

/// Each verdict with its reason and its rule, for the authors of rules.
pub fn verdicts(resources: &[Resource]) {
    let mut table = Table::new(["OBJECT", "HEALTH", "RULE", "REASON", "MESSAGE"]);
    for Resource { id, health, rule, reason, message, .. } in resources {
        table.row([id.to_string(), health.to_string(), rule.clone(), reason.clone(), message.clone()]);
    }
    table.print();
}
