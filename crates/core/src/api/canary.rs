//! The steps by which an App's new Pods are tried beside those that serve.

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AppTest, Approval, is_default, parse_duration};
use crate::FieldProblem;
use crate::object::id::check_namespace;
use crate::object::selector::Selector;

const MOST_STEPS: usize = 20;

/// Tries a Deployment's new Pods on a share of the traffic before the Deployment is changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Canary {
    /// Taken in order. The real objects are written after the last.
    #[schemars(length(min = 1, max = 20))]
    pub steps: Vec<CanaryStep>,
    /// The Deployments that get a canary. All unless set.
    #[serde(default, skip_serializing_if = "is_default")]
    pub selector: Option<Selector>,
    /// An HTTPRoute that is to carry the exact weight. Without one, traffic is split by replicas.
    #[serde(default, skip_serializing_if = "is_default")]
    pub route: Option<RouteRef>,
}

/// A share of the traffic, and then its time, its tests and its approval, in that order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CanaryStep {
    /// The canary's share of the traffic, in percent.
    #[schemars(range(max = 100))]
    pub weight: u32,
    /// How long the canary must serve without a break before its tests begin, such as `5m`.
    #[serde(default, rename = "for", skip_serializing_if = "is_default")]
    pub length: Option<String>,
    /// Tests that it must pass. They may use `{{ canary.name }}` and `{{ canary.namespace }}`.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 16))]
    pub tests: Vec<AppTest>,
    /// With `Manual`, the step ends only when someone approves it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub approval: Option<Approval>,
}

/// An HTTPRoute, which need not be a member.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RouteRef {
    /// Its name.
    pub name: String,
    /// That of the member of this name, or else of the first Deployment, unless set.
    #[serde(default, skip_serializing_if = "is_default")]
    pub namespace: Option<String>,
}

impl CanaryStep {
    pub fn duration(&self) -> SignedDuration {
        self.length.as_deref().and_then(parse_duration).unwrap_or_default()
    }

    pub fn is_manual(&self) -> bool {
        self.approval == Some(Approval::Manual)
    }
}

impl Canary {
    pub(super) fn validate(&self, problems: &mut Vec<FieldProblem>) {
        let mut refuse = |wrong: bool, field: String, message: &str, remedy: &str| {
            problems.extend(wrong.then(|| FieldProblem::new(format!("/canary/{field}"), message, remedy)));
        };
        let count = self.steps.len();
        refuse(!(1..=MOST_STEPS).contains(&count), "steps".into(), "a canary has 1 to 20 steps", "give that many");
        let mut before = 0;
        for (index, step) in self.steps.iter().enumerate() {
            let weight = || format!("steps/{index}/weight");
            refuse(step.weight > 100, weight(), "a weight is in percent", "give 100 or less");
            refuse(step.weight < before, weight(), "this is less than the step before", "let the weights rise");
            let is_idle = step.weight == 0 && self.route.is_none();
            refuse(is_idle, weight(), "a Service sends traffic to every Pod", "give 1 or more, or name a route");
            let is_no_time = step.length.as_deref().is_some_and(|text| parse_duration(text).is_none());
            refuse(
                is_no_time,
                format!("steps/{index}/for"),
                "this is no length of time",
                "give up to 168h, such as 5m",
            );
            before = step.weight.min(100);
        }
        if let Some(RouteRef { name, namespace }) = &self.route {
            let is_name = !name.is_empty() && !name.contains(['/', '%']) && !name.starts_with('.');
            refuse(!is_name, "route/name".into(), "this is not an HTTPRoute's name", "give the name alone");
            if let Some(Err(rule)) = namespace.as_deref().map(check_namespace) {
                refuse(true, "route/namespace".into(), "this is not a namespace's name", rule);
            }
        }
        self.selector.iter().for_each(|selector| selector.validate("/canary/selector", problems));
    }
}
