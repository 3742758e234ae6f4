//! The other objects without which a Pod cannot be scheduled or started.

use serde_json::Value;

use super::world::{Key, Kind, World, items, text};

pub(super) struct Missing {
    pub key: Key,
    /// The volume that needs it, or `None` if a container's environment does.
    pub volume: Option<String>,
}

impl Missing {
    pub fn message(&self) -> String {
        let kind = if self.key.kind == Kind::Secret { "secret" } else { "configmap" };
        let absent = format!("{kind} {:?} not found", self.key.name);
        match &self.volume {
            Some(volume) => format!("MountVolume.SetUp failed for volume {volume:?} : {absent}"),
            None => absent,
        }
    }
}

pub(super) fn claims(key: &Key, pod: &Value) -> Vec<Key> {
    let claim = |volume: &Value| match volume["persistentVolumeClaim"]["claimName"].as_str() {
        Some(name) => Some(name.to_owned()),
        None => volume.get("ephemeral").map(|_| format!("{}-{}", key.name, text(&volume["name"]))),
    };
    items(&pod["spec"]["volumes"]).iter().filter_map(claim).map(|name| Kind::Claim.key(&key.namespace, &name)).collect()
}

/// The first required ConfigMap or Secret that does not exist. Volumes come first, as they are mounted first.
pub(super) fn missing_config(key: &Key, pod: &Value, world: &World) -> Option<Missing> {
    let absent = |kind: Kind, reference: &Value| {
        let name = reference["name"].as_str().or(reference["secretName"].as_str())?;
        let needed = kind.key(&key.namespace, name);
        (reference["optional"] != true && !world.objects.contains_key(&needed)).then_some(needed)
    };
    let either = |source: &Value, config_map: &str, secret: &str| {
        absent(Kind::ConfigMap, &source[config_map]).or_else(|| absent(Kind::Secret, &source[secret]))
    };
    let spec = &pod["spec"];
    // The token volume's ConfigMap is certain to come, moments after its namespace.
    let mut volumes = items(&spec["volumes"]).iter().filter(|v| !text(&v["name"]).starts_with("kube-api-access-"));
    let for_volume = volumes.find_map(|volume| {
        let mut sources = [volume].into_iter().chain(items(&volume["projected"]["sources"]));
        let key = sources.find_map(|source| either(source, "configMap", "secret"))?;
        Some(Missing { key, volume: Some(text(&volume["name"]).to_owned()) })
    });
    for_volume.or_else(|| {
        items(&spec["initContainers"]).iter().chain(items(&spec["containers"])).find_map(|container| {
            let whole = items(&container["envFrom"]).iter().map(|from| either(from, "configMapRef", "secretRef"));
            let single =
                items(&container["env"]).iter().map(|env| either(&env["valueFrom"], "configMapKeyRef", "secretKeyRef"));
            whole.chain(single).flatten().next().map(|key| Missing { key, volume: None })
        })
    })
}
