//! Reads the plain fields of a status: its phase, flags, errors and counts.

use serde_json::Value;

use super::vocabulary::{Tone, is_among, tone, words};
use crate::Object;
use crate::health::status::{as_reason, is_blank, number, with_detail};
use crate::health::{Health, Verdict};
use crate::object::{entries, text};

const STATE_KEYS: &str = "phase state status health";
/// A state's name is short. Longer text is prose, in which one word proves nothing.
const MOST_WORDS: usize = 6;

/// What `phase`, `state`, `status` and `health` say; failing those, what fields such as `clusterState` say.
pub fn states(status: &Value) -> Vec<Verdict> {
    let read = |is_wanted: &dyn Fn(&str) -> bool| -> Vec<Verdict> {
        let fields = entries(status).filter(|(key, _)| is_wanted(key));
        let verdicts = fields.flat_map(|(key, value)| {
            let inner = entries(value).filter(|(inner, _)| is_among(inner, STATE_KEYS));
            let inner = inner.filter_map(move |(inner, state)| named_state(&format!("{key}.{inner}"), state, value));
            inner.chain(named_state(key, value, status))
        });
        verdicts.collect()
    };
    let plain = read(&|key| is_among(key, STATE_KEYS));
    if !plain.is_empty() {
        return plain;
    }
    read(&|key| match &words(key)[..] {
        [_, what, last] if what == "operation" => is_among(last, STATE_KEYS),
        [first, .., last] => is_among(last, STATE_KEYS) && !is_among(first, "desired target last previous next"),
        _ => false,
    })
}

fn named_state(path: &str, state: &Value, holder: &Value) -> Option<Verdict> {
    let state = state.as_str().filter(|state| words(state).len() <= MOST_WORDS)?;
    let health = match tone(state)? {
        Tone::Good => Health::Healthy,
        Tone::Busy => Health::Progressing,
        Tone::Paused => Health::Suspended,
        Tone::Bad => Health::Degraded,
    };
    let detail = ["message", "reason", "description"].iter().find_map(|key| holder[key].as_str()).unwrap_or_default();
    let reason = as_reason(state).unwrap_or_else(|| health.to_string());
    Some(Verdict::plain(health, &reason, &with_detail(&format!("status.{path} is {state}"), detail)))
}

/// What `ready: false` and its like say.
pub fn flags(status: &Value) -> impl Iterator<Item = Verdict> {
    entries(status).filter_map(|(key, value)| {
        let truth = value.as_bool().or_else(|| text(value).to_ascii_lowercase().parse().ok())?;
        let (health, reason) = match (key.as_str(), truth) {
            ("ready" | "isReady" | "readyToUse" | "available" | "healthy" | "synced", true) => {
                (Health::Healthy, "Ready")
            }
            ("ready" | "isReady" | "readyToUse" | "available" | "synced" | "succeeded" | "success", false) => {
                (Health::Progressing, "NotReady")
            }
            ("healthy" | "valid", false) | ("failed" | "degraded", true) => (Health::Degraded, "Unhealthy"),
            _ => return None,
        };
        Some(Verdict::plain(health, reason, &format!("status.{key} is {truth}")))
    })
}

/// An error that the status reports in a field of its own.
pub fn error(status: &Value) -> Option<Verdict> {
    ["failureMessage", "failureReason", "errorMessage", "errorReason", "errMsg", "error", "errors"].iter().find_map(
        |key| {
            let value =
                Some(&status[key]).filter(|value| !is_blank(value) && !value.is_number() && **value != false)?;
            let first = value.get(0).unwrap_or(value);
            let detail = first.as_str().unwrap_or(text(&first["message"]));
            Some(Verdict::degraded("Error", with_detail(&format!("status.{key} is set"), detail)))
        },
    )
}

/// What counts such as `readyReplicas`, `availableNodes` and `numberReady` say, against the number wanted.
pub fn counts(object: &Object) -> impl Iterator<Item = Verdict> {
    let status = &object["status"];
    entries(status).filter_map(move |(key, value)| {
        let (have, words) = (number(value)?, words(key));
        let (state, noun) = match &words[..] {
            [state] => (state.as_str(), "replicas"),
            [state, noun] if is_among(state, "ready available updated healthy unavailable") => (&**state, &**noun),
            [noun, state] => (&**state, &**noun),
            _ => return None,
        };
        if state == "unavailable" && have > 0 {
            return Some(Verdict::progressing("Unavailable", format!("status.{key} is {have}")));
        }
        let wanted = wanted(object, noun).filter(|_| is_among(state, "ready available updated healthy"))?;
        let message = format!("status.{key} is {have} of {wanted}");
        match have < wanted {
            true => Some(Verdict::progressing(if state == "updated" { "Updating" } else { "Unavailable" }, message)),
            false => (state != "updated").then(|| Verdict::healthy("Available", message)),
        }
    })
}

fn wanted(object: &Object, noun: &str) -> Option<i64> {
    let status = &object["status"];
    let in_status = |prefix: &str| {
        let key = format!("{prefix}{noun}");
        entries(status).find(|(name, _)| name.eq_ignore_ascii_case(&key)).and_then(|(_, value)| number(value))
    };
    let by_another_name = || match noun {
        "number" => number(&status["desiredNumberScheduled"]),
        "replicas" | "members" | "nodes" | "instances" | "pods" => {
            [&object["spec"]["replicas"], &object["spec"]["size"], &status["desired"]]
                .into_iter()
                .find_map(Value::as_i64)
        }
        _ => None,
    };
    (in_status("desired").or_else(|| in_status("expected")).or_else(|| object["spec"][noun].as_i64()))
        .or_else(by_another_name)
        .or_else(|| in_status("total").or_else(|| in_status("")))
}

/// Progressing, when the status expects some number of a thing and, leaving zeros out, counts none.
pub fn none_of_expected(status: &Value) -> Option<Verdict> {
    let is_count_of = |key: &str, noun: &str| key.to_lowercase().contains(&noun.to_lowercase());
    let mut expected = entries(status).filter_map(|(key, value)| {
        let noun = key.strip_prefix("expected").or(key.strip_prefix("desired"))?;
        Some((
            key,
            noun,
            value.as_i64().filter(|number| *number > 0 && is_among(noun, "Replicas Nodes Pods Members Instances"))?,
        ))
    });
    let (key, _, number) =
        expected.find(|(key, noun, _)| entries(status).all(|(other, _)| other == *key || !is_count_of(other, noun)))?;
    Some(Verdict::progressing("Unavailable", format!("status.{key} is {number}, and none is counted")))
}

/// Progressing, when fewer replicas exist than the spec asks for.
pub fn missing_replicas(object: &Object) -> Option<Verdict> {
    let (have, wanted) = (number(&object["status"]["replicas"])?, object["spec"]["replicas"].as_i64()?);
    (have < wanted).then(|| Verdict::progressing("Scaling", format!("status.replicas is {have} of {wanted}")))
}
