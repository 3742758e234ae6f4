//! What a Pod needs in order to run on: its ConfigMaps, its Secrets and its ServiceAccount.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::object::id::kinds;
use crate::object::text;
use crate::{Object, ObjectRef};

/// Whether a Pod can use the object, with nothing in Kubernetes to keep it from being deleted meanwhile.
pub fn is_for_pods(id: &ObjectRef) -> bool {
    matches!(id.gk(), kinds::CONFIG_MAP | kinds::SECRET | kinds::SERVICE_ACCOUNT)
}

/// Whether it starts new Pods by itself when its template changes, as far as its kind says.
pub fn rolls_pods(id: &ObjectRef) -> bool {
    matches!(id.gk(), ("apps", "Deployment" | "StatefulSet" | "DaemonSet") | ("argoproj.io", "Rollout"))
}

/// The ConfigMaps and Secrets that the containers of a workload read.
pub fn configuration_of(workload: &Object) -> BTreeSet<ObjectRef> {
    let spec = &workload["spec"]["template"]["spec"];
    let spec =
        json!({"volumes": spec["volumes"], "containers": spec["containers"], "initContainers": spec["initContainers"]});
    used_by(&Object(json!({"metadata": {"namespace": workload.namespace()}, "spec": spec})))
}

/// Nothing, for a Pod that has ended.
pub fn used_by(pod: &Object) -> BTreeSet<ObjectRef> {
    let mut used = BTreeSet::new();
    if !matches!(text(&pod["status"]["phase"]), "Succeeded" | "Failed") {
        each_use(&mut pod["spec"].clone(), |(group, kind), name| {
            used.insert(ObjectRef::new(group, kind, pod.namespace(), name));
        });
    }
    used
}

/// Has a workload's Pods use, in place of each of these ConfigMaps and Secrets, the one that it maps to.
pub fn rename_configuration(workload: &mut Object, names: &BTreeMap<ObjectRef, String>) {
    let namespace = workload.namespace().to_owned();
    let Some(spec) = workload.pointer_mut("/spec/template/spec") else { return };
    each_use(spec, |(group, kind), name| {
        names.get(&ObjectRef::new(group, kind, &namespace, name)).into_iter().for_each(|new| name.clone_from(new));
    });
}

/// Where a Pod's spec names what it uses. `*` is any item of a list or any field of a map.
const USES: [((&str, &str), &str); 12] = [
    (kinds::SERVICE_ACCOUNT, "serviceAccountName"),
    (kinds::SECRET, "imagePullSecrets.*.name"),
    (kinds::CONFIG_MAP, "volumes.*.configMap.name"),
    (kinds::CONFIG_MAP, "volumes.*.projected.sources.*.configMap.name"),
    (kinds::SECRET, "volumes.*.projected.sources.*.secret.name"),
    // Each kind of storage names its credentials in one of these ways.
    (kinds::SECRET, "volumes.*.*.secretName"),
    (kinds::SECRET, "volumes.*.*.secretRef.name"),
    (kinds::SECRET, "volumes.*.*.nodePublishSecretRef.name"),
    (kinds::CONFIG_MAP, "*.*.envFrom.*.configMapRef.name"),
    (kinds::SECRET, "*.*.envFrom.*.secretRef.name"),
    (kinds::CONFIG_MAP, "*.*.env.*.valueFrom.configMapKeyRef.name"),
    (kinds::SECRET, "*.*.env.*.valueFrom.secretKeyRef.name"),
];

fn each_use(spec: &mut Value, mut visit: impl FnMut((&str, &str), &mut String)) {
    fn walk(value: &mut Value, path: &str, visit: &mut dyn FnMut(&mut String)) {
        match (path.split_once('.').unwrap_or((path, "")), value) {
            (("", _), Value::String(name)) => visit(name),
            (("*", rest), Value::Array(items)) => items.iter_mut().for_each(|item| walk(item, rest, visit)),
            (("*", rest), Value::Object(fields)) => fields.values_mut().for_each(|field| walk(field, rest, visit)),
            ((key, rest), Value::Object(fields)) => {
                fields.get_mut(key).into_iter().for_each(|it| walk(it, rest, visit))
            }
            _ => {}
        }
    }
    USES.into_iter().for_each(|(kind, path)| walk(spec, path, &mut |name| visit(kind, name)));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_use_one_counts_until_the_pod_has_ended() {
        let container = json!({
            "envFrom": [{"configMapRef": {"name": "c1"}}, {"secretRef": {"name": "s1"}}],
            "env": [{"valueFrom": {"configMapKeyRef": {"name": "c2"}}}, {"valueFrom": {"secretKeyRef": {"name": "s2"}}}],
        });
        let volumes = json!([
            {"configMap": {"name": "c3"}}, {"secret": {"secretName": "s3"}}, {"csi": {"nodePublishSecretRef": {"name": "s4"}}},
            {"projected": {"sources": [{"configMap": {"name": "c4"}}, {"secret": {"name": "s5"}}]}},
        ]);
        let spec = json!({"serviceAccountName": "a", "imagePullSecrets": [{"name": "s6"}], "initContainers": [container], "volumes": volumes});
        let mut pod = Object(json!({"spec": spec}));
        let names: Vec<String> = used_by(&pod).into_iter().map(|id| id.name).collect();
        assert_eq!(names, ["c1", "c2", "c3", "c4", "s1", "s2", "s3", "s4", "s5", "s6", "a"]);
        pod.set(&["status", "phase"], "Succeeded");
        assert!(used_by(&pod).is_empty());
    }
}
