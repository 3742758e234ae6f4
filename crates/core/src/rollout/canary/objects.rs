//! The temporary objects that a canary is made of. None is a member, so none is pruned, repaired or counted as one.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::object::digest::Hasher;
use crate::object::id::kinds;
use crate::object::loan::TEMPLATE_HASH;
use crate::object::references::rename_configuration;
use crate::object::{entries, items, keys};
use crate::{AppId, Object, ObjectRef};

pub(super) const TRACK: &str = "canary";
/// A Pod's name keeps 58 characters of its owner's, so `NAME-.*` matches the Pods of a name up to this long.
const LONGEST_NAME: usize = 57;

/// The names that the canary of `name` may have, best first.
pub fn names_for(name: &str) -> impl Iterator<Item = String> {
    let stem: String = name.chars().take(LONGEST_NAME - "-canary-12345".len()).collect();
    let hashed = move |turn: u32| {
        let hash = Hasher::default().value(&json!([name, turn])).finish().to_string();
        format!("{}-canary-{hash:.5}", stem.trim_end_matches(['-', '.']))
    };
    Some(format!("{name}-canary")).filter(|plain| plain.len() <= LONGEST_NAME).into_iter().chain((0..4).map(hashed))
}

/// Whether a canary of `app` has made the object.
pub fn belongs_to(live: &Object, app: &AppId) -> bool {
    live.annotation(keys::CANARY_OF) == Some(&app.to_string()) && live.label(keys::APP).is_none()
}

fn metadata(app: &AppId, of: &Object, name: &str, keeps_labels: bool) -> Value {
    let kept = entries(&of["metadata"]["labels"]).filter(|(key, _)| keeps_labels && !key.starts_with("lockage.dev/"));
    let mut labels = Value::Object(kept.map(|(key, value)| (key.clone(), value.clone())).collect());
    labels[keys::TRACK] = TRACK.into();
    json!({"name": name, "namespace": of.namespace(), "labels": labels, "annotations": {keys::CANARY_OF: app.to_string()}})
}

/// The canary of a Deployment as it is to be, without replicas. `copies` names the copy of each changed configuration.
pub fn deployment_for(app: &AppId, wanted: &Object, name: &str, copies: &BTreeMap<ObjectRef, String>) -> Object {
    let metadata = metadata(app, wanted, name, true);
    let mut canary =
        Object(json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": wanted["spec"]}));
    canary.take(&["spec", "paused"]);
    canary.take(&["spec", "replicas"]);
    canary.set(&["spec", "selector", "matchLabels", keys::TRACK], TRACK);
    canary.set(&["spec", "template", "metadata", "labels", keys::TRACK], TRACK);
    rename_configuration(&mut canary, copies);
    canary
}

/// It has none of the original's labels or annotations, by which sidecars and operators find what to load.
pub fn copy_of(app: &AppId, wanted: &Object, name: &str) -> Object {
    let metadata = metadata(app, wanted, name, false);
    let mut copy = Object(json!({"apiVersion": "v1", "kind": wanted.kind(), "metadata": metadata}));
    for field in ["data", "binaryData", "stringData", "type"].into_iter().filter(|field| !wanted[field].is_null()) {
        copy.set(&[field], wanted[field].clone());
    }
    copy
}

/// A Service for the canary's Pods alone. It has the ports that the route knows, leading to where the `wanted` Service
/// has them lead.
pub fn service_for(app: &AppId, live: &Object, wanted: Option<&Object>, name: &str) -> Object {
    let port = |port: &Value| {
        let mut port = Object(port.clone());
        port.take(&["nodePort"]);
        let mut later = wanted.into_iter().flat_map(|it| items(&it["spec"]["ports"]));
        if let Some(later) =
            later.find(|it| it["port"] == port["port"] || (it["name"].is_string() && it["name"] == port["name"]))
        {
            port.set(&["targetPort"], later.get("targetPort").unwrap_or(&later["port"]).clone());
        }
        port.0
    };
    let selector = wanted.map(|it| &it["spec"]["selector"]).filter(|it| it.is_object());
    let spec = json!({
        "selector": selector.unwrap_or(&live["spec"]["selector"]),
        "ports": Value::from_iter(items(&live["spec"]["ports"]).iter().map(port)),
    });
    let metadata = metadata(app, live, name, true);
    let mut service = Object(json!({"apiVersion": "v1", "kind": kinds::SERVICE.1, "metadata": metadata, "spec": spec}));
    service.take(&["spec", "selector", TEMPLATE_HASH]);
    service.set(&["spec", "selector", keys::TRACK], TRACK);
    service
}

/// Whether a Service sends traffic to the Pods of a Deployment.
pub fn selects(service: &Object, deployment: &Object) -> bool {
    let (selector, labels) = (&service["spec"]["selector"], &deployment["spec"]["template"]["metadata"]["labels"]);
    service.namespace() == deployment.namespace()
        && entries(selector).next().is_some()
        && entries(selector).all(|(key, value)| labels[key] == *value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_names_stay_short_and_apart() {
        let first = |name: &str| names_for(name).next().unwrap();
        assert_eq!(first("web"), "web-canary");
        let (one, other) = (first(&format!("{}.b", "a".repeat(250))), first(&format!("{}.c", "a".repeat(250))));
        assert!(one != other && one.len() == LONGEST_NAME, "{one} {other}");
        assert!(!first(&format!("{}.{}", "a".repeat(43), "b".repeat(20))).contains(".-"));
    }
}
