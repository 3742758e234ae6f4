//! Splits traffic by an HTTPRoute's weights, and keeps the stable Service to the stable Pods.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::objects::TRACK;
use crate::object::id::kinds;
use crate::object::loan::{TEMPLATE_HASH, weight_of};
use crate::object::{items, items_mut, keys, text};
use crate::{Object, ObjectRef};

fn service_of(backend: &Value, route: &Object) -> Option<ObjectRef> {
    let is_service = text(&backend["group"]).is_empty() && matches!(text(&backend["kind"]), "" | "Service");
    let namespace = backend["namespace"].as_str().unwrap_or(route.namespace());
    is_service.then(|| ObjectRef::new(kinds::SERVICE.0, kinds::SERVICE.1, namespace, text(&backend["name"])))
}

/// The Services that a route sends any traffic to.
pub fn backends_of(route: &Object) -> BTreeSet<ObjectRef> {
    let backends = items(&route["spec"]["rules"]).iter().flat_map(|rule| items(&rule["backendRefs"]));
    backends.filter(|backend| weight_of(backend) > 0).filter_map(|backend| service_of(backend, route)).collect()
}

/// The route's rules, with `weight` percent of each of these Services' traffic going to its canary. Every other
/// backend keeps its share.
pub fn split(route: &Object, canaries: &BTreeMap<ObjectRef, String>, weight: u32) -> Value {
    let (mut rules, weight) = (route["spec"]["rules"].clone(), u64::from(weight.min(100)));
    let canary_of = |backend: &Value| canaries.get(&service_of(backend, route)?);
    for backends in items_mut(Some(&mut rules)).iter_mut().filter_map(|rule| rule.get_mut("backendRefs")) {
        if items(backends).iter().all(|backend| canary_of(backend).is_none()) {
            continue;
        }
        let unit = items(backends).iter().map(weight_of).fold(0, common_divisor).max(1);
        let mut weighted = Vec::new();
        for backend in items(backends) {
            let mut add = |name: &str, percent: u64| {
                let mut part = Object(backend.clone());
                part.set(&["name"], name);
                part.set(&["weight"], weight_of(backend) / unit * percent);
                weighted.push(part.0);
            };
            add(text(&backend["name"]), canary_of(backend).map_or(100, |_| 100 - weight));
            canary_of(backend).into_iter().for_each(|canary| add(canary, weight));
        }
        *backends = weighted.into();
    }
    rules
}

fn common_divisor(one: u64, other: u64) -> u64 {
    if other == 0 { one } else { common_divisor(other, one % other) }
}

/// Why a gateway does not serve the route as it is now.
pub fn rejection(route: &Object) -> Option<String> {
    let mut conditions = items(&route["status"]["parents"]).iter().flat_map(|parent| items(&parent["conditions"]));
    let refuses = |it: &&Value| {
        matches!(text(&it["type"]), "Accepted" | "ResolvedRefs")
            && it["status"] == "False"
            && it["observedGeneration"].as_i64() == route.generation()
    };
    conditions.find(refuses).map(|it| format!("{}: {}", text(&it["reason"]), text(&it["message"])))
}

/// The one value of `pod-template-hash` that keeps a Service to those of its `pods` that are no canary's.
pub fn stable_hash(pods: &[Object]) -> Result<&str, &'static str> {
    let stable = || pods.iter().filter(|pod| !pod.is_terminating() && pod.label(keys::TRACK) != Some(TRACK));
    let is_ready = |pod: &&Object| pod.condition("Ready").is_some_and(|ready| ready["status"] == "True");
    let serves = stable().any(|pod| is_ready(&pod));
    let hashes: BTreeSet<_> =
        stable().filter(|pod| is_ready(pod) || !serves).map(|it| it.label(TEMPLATE_HASH)).collect();
    match Vec::from_iter(hashes)[..] {
        [Some(hash)] => Ok(hash),
        [] => Err("it has no Pod"),
        _ => Err("its Pods are not all of one template of one Deployment"),
    }
}

/// A Service's selector, as a list of Pods takes it.
pub fn pod_selector(service: &Object) -> String {
    let labels = crate::object::entries(&service["spec"]["selector"]);
    Vec::from_iter(labels.map(|(key, value)| format!("{key}={}", text(value)))).join(",")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_stable_backends_share_is_split() {
        let rules = json!([
            {"backendRefs": [{"name": "web", "port": 80, "weight": 500}]},
            {"backendRefs": [{"name": "web", "weight": 30}, {"name": "old", "weight": 10}]},
            {"backendRefs": [{"name": "web", "namespace": "other"}, {"name": "web", "kind": "Backend"}]},
            {"filters": []},
        ]);
        let route = Object(json!({"metadata": {"namespace": "n"}, "spec": {"rules": rules}}));
        let canaries = BTreeMap::from([(ObjectRef::new("", "Service", "n", "web"), "new".to_owned())]);
        let expected = json!([
            {"backendRefs": [{"name": "web", "port": 80, "weight": 90}, {"name": "new", "port": 80, "weight": 10}]},
            {"backendRefs": [{"name": "web", "weight": 270}, {"name": "new", "weight": 30}, {"name": "old", "weight": 100}]},
            rules[2],
            rules[3],
        ]);
        assert_eq!(split(&route, &canaries, 10), expected);
    }
}
