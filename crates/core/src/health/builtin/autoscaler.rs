//! A HorizontalPodAutoscaler is reported, but never blocks: its metrics come long after its Pods.

use serde_json::Value;

use crate::Object;
use crate::health::status::Condition;
use crate::health::{Health, Verdict};
use crate::object::items;

/// Where autoscaling/v1 keeps the conditions.
const V1_CONDITIONS: &str = "autoscaling.alpha.kubernetes.io/conditions";

pub fn judge(autoscaler: &Object) -> Verdict {
    let annotated: Option<Value> =
        autoscaler.annotation(V1_CONDITIONS).and_then(|json| serde_json::from_str(json).ok());
    let mut conditions = items(annotated.as_ref().unwrap_or(&autoscaler["status"]["conditions"])).iter().map(Condition);
    let failure = conditions.clone().find(|c| c.reason().starts_with("Failed") || c.reason().starts_with("Invalid"));
    let verdict = match (failure, conditions.find(|condition| condition.kind() == "AbleToScale")) {
        (Some(failure), _) => failure.verdict(Health::Degraded),
        (None, Some(able)) if able.is_true() => able.verdict(Health::Healthy),
        (None, Some(able)) => able.verdict(Health::Progressing),
        (None, None) => Verdict::progressing("NotObserved", "it has not looked at its target yet"),
    };
    verdict.never_blocking()
}
