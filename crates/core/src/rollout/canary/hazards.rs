//! Signs that a Deployment's Pods cannot run twice, side by side.

use crate::object::id::kinds;
use crate::object::selector::LabelSelector;
use crate::object::{items, text};
use crate::{Object, ObjectRef};

/// The claims that a Deployment's Pods mount.
pub fn claims_of(deployment: &Object) -> Vec<ObjectRef> {
    let volumes = items(&deployment["spec"]["template"]["spec"]["volumes"]).iter();
    let names = volumes.filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str());
    names.map(|name| ObjectRef::new(kinds::CLAIM.0, kinds::CLAIM.1, deployment.namespace(), name)).collect()
}

/// Each is the end of a sentence about the Deployment. `claims` are those that it mounts.
pub fn hazards(deployment: &Object, claims: &[Object]) -> Vec<String> {
    let (template, mut found) = (&deployment["spec"]["template"], Vec::new());
    let pod = &template["spec"];
    if deployment["spec"]["strategy"]["type"] == "Recreate" {
        found.push("has the strategy Recreate, so its old and new Pods are not meant to run together".to_owned());
    }
    for claim in claims {
        let modes: Vec<_> = items(&claim["spec"]["accessModes"]).iter().map(text).collect();
        if modes.iter().all(|mode| mode.starts_with("ReadWriteOnce")) {
            let (name, modes) = (claim.name(), modes.join(", "));
            found.push(format!("mounts the {modes} claim {name}, which the canary cannot mount or would write to too"));
        }
    }
    let containers = items(&pod["containers"]).iter().chain(items(&pod["initContainers"]));
    let port = if pod["hostNetwork"] == true { "containerPort" } else { "hostPort" };
    let mut ports = containers.flat_map(|container| items(&container["ports"])).filter_map(|it| it[port].as_u64());
    if let Some(port) = ports.find(|port| *port != 0) {
        found.push(format!("takes the host port {port}, so each Pod of the canary needs a node without one"));
    }
    let terms = items(&pod["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]);
    let repels_itself = |term: &&serde_json::Value| {
        let selector = serde_json::from_value::<LabelSelector>(term["labelSelector"].clone());
        selector.is_ok_and(|selector| selector.matches(|key| template["metadata"]["labels"][key].as_str()))
    };
    if let Some(term) = terms.iter().find(repels_itself) {
        let key = text(&term["topologyKey"]);
        found.push(format!("has required anti-affinity, so each Pod of the canary needs a {key} without one"));
    }
    found
}
