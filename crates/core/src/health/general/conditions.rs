//! Reads conditions of either polarity.

use std::collections::HashSet;

use serde_json::Value;

use super::vocabulary::{Tone, is_among, is_good, is_negation, is_ongoing, tone, words};
use crate::health::status::{Condition, OUTDATED};
use crate::health::{Health, Verdict};
use crate::object::{entries, items};

/// Types that speak for the whole object, the most telling first.
const SUMMARIES: [&str; 6] = ["ready", "available", "healthy", "succeeded", "complete", "completed"];
/// Types that count even beside `Ready`, which often goes on describing the last state that worked.
const BESIDE_READY: &str = "stalled degraded failed failure error invalid reconciling progressing updating upgrading \
    installed synced reconciled paused suspended";

/// What each condition of the status says. Those of its parts are read where the whole has none.
pub fn read(status: &Value, phase_is_good: bool) -> Vec<Verdict> {
    if !items(&status["conditions"]).is_empty() {
        return read_list(status, phase_is_good);
    }
    let parts = entries(status).filter(|(key, _)| !key.to_lowercase().contains("history"));
    let parts = parts.flat_map(|(_, part)| items(part).iter().chain([part]));
    parts.flat_map(|part| read_list(part, phase_is_good)).collect()
}

fn read_list(holder: &Value, phase_is_good: bool) -> Vec<Verdict> {
    // Some controllers append to the list as to a log, where the last of a type is the one that holds.
    let mut seen = HashSet::new();
    let listed = items(&holder["conditions"]).iter().map(Condition).rev();
    let mut all: Vec<(String, Condition)> = listed.filter(|c| seen.insert(c.kind())).map(|c| (name(c), c)).collect();
    all.reverse();
    if let Some((_, old)) = all.first().filter(|_| all.iter().all(|(_, c)| c.reason() == OUTDATED)) {
        return vec![old.verdict(Health::Progressing)];
    }
    let summary = SUMMARIES.iter().find_map(|wanted| all.iter().find(|(name, _)| name == wanted));
    let has_ready = summary.is_some_and(|(name, _)| name == "ready");
    let is_settled = summary.map_or(phase_is_good, |(_, condition)| condition.is_true());
    let mut verdicts: Vec<Verdict> = summary.iter().map(|(_, condition)| wanted_true(*condition)).collect();
    for (name, condition) in &all {
        let is_weighty = is_among(name, BESIDE_READY) || name.ends_with(" updating") || name.ends_with(" upgrading");
        if (has_ready && is_settled && !is_weighty) || (condition.0["severity"] == "Info" && !is_weighty) {
            continue;
        }
        // Beside a good summary, a lesser step that is merely not done is often one that does not apply.
        let counts = |verdict: &Verdict| {
            !is_settled
                || is_weighty
                || condition.is_true()
                || verdict.health == Health::Degraded
                || name.ends_with("ready")
                || (summary.is_none() && condition.is_false() && is_awaited(*condition))
        };
        verdicts.extend(one(name, *condition).filter(counts));
    }
    verdicts
}

/// The type's words, without a domain before them.
fn name(condition: Condition) -> String {
    words(condition.kind().rsplit('/').next().unwrap_or_default()).join(" ")
}

fn one(name: &str, condition: Condition) -> Option<Verdict> {
    let (first, last) = (name.split(' ').next()?, name.split(' ').next_back()?);
    let holds = |health| condition.is_true().then(|| condition.verdict(health));
    match tone(name) {
        // `UpdateAvailable` is news, not health; `Active` and `Running` are false in whatever is idle or done.
        _ if last == "available" && is_among(first, "update upgrade new") => None,
        _ if is_among(name, "active running") => holds(Health::Healthy),
        Some(Tone::Bad) => holds(Health::Degraded),
        Some(Tone::Paused) => holds(Health::Suspended),
        // As on a Deployment, `Progressing` may stay true once all is done, and turn false on giving up.
        Some(Tone::Busy) if name == "progressing" => match (condition.truth()?, tone(condition.reason())) {
            (true, Some(Tone::Good)) if !condition.reason().ends_with("Created") => None,
            (true, _) => holds(Health::Progressing),
            (false, reason) => (reason == Some(Tone::Bad)).then(|| condition.verdict(Health::Degraded)),
        },
        Some(Tone::Busy) if is_negation(first) || is_among(name, "unavailable unready") => holds(shortfall(condition)),
        Some(Tone::Busy) if is_ongoing(last) || first == "partially" || first == "waiting" => {
            holds(Health::Progressing)
        }
        Some(Tone::Good) if is_good(last) || is_good(first) || last == "date" => Some(wanted_true(condition)),
        _ => (condition.is_false() && condition.0["severity"] == "Error").then(|| condition.verdict(Health::Degraded)),
    }
}

fn wanted_true(condition: Condition) -> Verdict {
    condition.verdict(match condition.truth() {
        Some(true) => Health::Healthy,
        Some(false) => shortfall(condition),
        None => Health::Progressing,
    })
}

/// Not ready is Progressing, unless the controller itself calls it a failure.
fn shortfall(condition: Condition) -> Health {
    match tone(condition.reason()) {
        _ if condition.0["severity"] == "Error" => Health::Degraded,
        Some(Tone::Bad) if !is_awaited(condition) => Health::Degraded,
        Some(Tone::Paused) => Health::Suspended,
        _ => Health::Progressing,
    }
}

fn is_awaited(condition: Condition) -> bool {
    words(condition.reason()).iter().any(|word| is_among(word, "waiting pending awaiting"))
}
