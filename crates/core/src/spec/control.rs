//! The parts of an App that only the controller reads. None of them is part of a revision.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AppSpec, check_name};
use crate::FieldProblem;
use crate::selector::Selector;

const DEFAULT_INTERVAL: Duration = Duration::from_secs(300);
const INTERVALS: std::ops::RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_secs(365 * 24 * 3600);

/// The conditions that the controller sets itself.
pub const OWN_CONDITIONS: [&str; 6] = ["Ready", "Reconciling", "Stalled", "Healthy", "Drifted", "Suspended"];

/// Who suspended the App, why, and until when.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Suspension {
    /// Who asked for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    /// Why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// When the App resumes by itself, such as `2030-01-31T08:00:00Z`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub until: Option<Timestamp>,
}

/// Another App in the same namespace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Dependency {
    /// The App's name.
    #[schemars(length(max = 63))]
    pub name: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum DriftPolicy {
    #[default]
    Repair,
    Report,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Approval {
    #[default]
    Automatic,
    Manual,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum DeletionPolicy {
    #[default]
    Delete,
    Orphan,
    Keep,
}

/// Shows the selected members' health, or one of their conditions, as a condition of the App.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExposedCondition {
    /// The type of the App's condition, such as `DatabaseReady`.
    #[serde(rename = "type")]
    #[schemars(length(max = 63))]
    pub kind: String,
    /// The members, of which all must be well for it to be True.
    pub selector: Selector,
    /// The type of the members' condition to show. Their health unless set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub condition: Option<String>,
}

fn parse_interval(text: &str) -> Option<Duration> {
    text.parse::<SignedDuration>().ok()?.try_into().ok().filter(|interval| INTERVALS.contains(interval))
}

impl AppSpec {
    pub fn interval(&self) -> Duration {
        self.interval.as_deref().and_then(parse_interval).unwrap_or(DEFAULT_INTERVAL)
    }

    /// When a suspension ends by itself.
    pub fn resumes(&self) -> Option<Timestamp> {
        self.suspension.as_ref().filter(|_| self.suspend)?.until
    }

    pub fn is_suspended(&self, now: Timestamp) -> bool {
        self.suspend && self.resumes().is_none_or(|until| now < until)
    }

    /// Moves what only the controller reads into a spec of its own.
    pub fn take_control(&mut self) -> Self {
        Self {
            interval: self.interval.take(),
            service_account_name: self.service_account_name.take(),
            suspend: std::mem::take(&mut self.suspend),
            suspension: self.suspension.take(),
            depends_on: std::mem::take(&mut self.depends_on),
            drift_policy: self.drift_policy.take(),
            approval: self.approval.take(),
            deletion_policy: self.deletion_policy.take(),
            expose_conditions: std::mem::take(&mut self.expose_conditions),
            ..Self::default()
        }
    }

    pub(super) fn validate_control(&self, problems: &mut Vec<FieldProblem>) {
        if self.interval.as_deref().is_some_and(|text| parse_interval(text).is_none()) {
            problems.push(FieldProblem::new("/interval", "this is no interval", "give 1s to 8760h, such as 5m"));
        }
        for (index, dependency) in self.depends_on.iter().enumerate() {
            if let Err(rule) = check_name(&dependency.name) {
                problems.push(FieldProblem::new(format!("/dependsOn/{index}/name"), "this is not an app's name", rule));
            }
        }
        let mut taken = std::collections::BTreeSet::from(OWN_CONDITIONS);
        for (index, exposed) in self.expose_conditions.iter().enumerate() {
            exposed.selector.validate(&format!("/exposeConditions/{index}/selector"), problems);
            if exposed.kind.is_empty() || !taken.insert(&exposed.kind) {
                let (pointer, remedy) = (format!("/exposeConditions/{index}/type"), "give it a type of its own");
                problems.push(FieldProblem::new(pointer, "the condition's type is empty or taken", remedy));
            }
        }
    }
}
