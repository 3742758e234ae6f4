//! The documents in which a server says what it serves, made for Helm from what is known already.

use lockage_core::release::chart::{Api, Capabilities};
use serde_json::{Value, json};

/// The type of the form that has every group's kinds in one answer. Without it, Helm makes a request for each group.
pub const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

/// Helm counts the kinds of subresources among the capabilities: by group, resource and subresource.
const SUBRESOURCES: [(&str, &str, &str, &str); 10] = [
    ("", "nodes", "proxy", "NodeProxyOptions"),
    ("", "pods", "attach", "PodAttachOptions"),
    ("", "pods", "eviction", "Eviction"),
    ("", "pods", "exec", "PodExecOptions"),
    ("", "pods", "portforward", "PodPortForwardOptions"),
    ("", "pods", "proxy", "PodProxyOptions"),
    ("", "replicationcontrollers", "scale", "Scale"),
    ("", "serviceaccounts", "token", "TokenRequest"),
    ("", "services", "proxy", "ServiceProxyOptions"),
    ("apps", "deployments", "scale", "Scale"),
];

/// The name and the kind of each.
fn subresources(api: &Api) -> impl Iterator<Item = (&'static str, &'static str)> {
    let own = SUBRESOURCES.iter().filter(|(group, plural, ..)| api.group == *group && api.plural == *plural);
    own.map(|(_, _, name, kind)| (*name, *kind))
}

/// Each group with its versions, the preferred one first.
fn versions(cluster: &Capabilities) -> Vec<(&str, Vec<&str>)> {
    let served = cluster.apis.iter().map(|api| (&*api.group, &*api.version));
    let mut groups: Vec<(&str, Vec<&str>)> = Vec::new();
    for (group, version) in served.chain(cluster.silent.iter().filter_map(|it| it.split_once('/'))) {
        match groups.iter_mut().find(|(name, _)| *name == group) {
            Some((_, versions)) if versions.contains(&version) => {}
            Some((_, versions)) => versions.push(version),
            None => groups.push((group, vec![version])),
        }
    }
    groups
}

pub fn is_silent(cluster: &Capabilities, group: &str, version: &str) -> bool {
    cluster.silent.iter().any(|it| it.split_once('/') == Some((group, version)))
}

pub fn apis<'a>(cluster: &'a Capabilities, group: &str, version: &str) -> impl Iterator<Item = &'a Api> {
    cluster.apis.iter().filter(move |api| api.group == group && api.version == version)
}

/// In this form Helm takes a group that does not answer for one that is absent, and a chart would leave objects out.
pub fn may_aggregate(cluster: &Capabilities, accepted: &str) -> bool {
    cluster.silent.is_empty() && accepted.split(',').any(|it| it == AGGREGATED)
}

/// The answer to `/api`, which has the core group, or to `/apis`, in the form [`AGGREGATED`].
pub fn aggregated(cluster: &Capabilities, is_core: bool) -> Value {
    let part = |(name, kind)| json!({"subresource": name, "responseKind": {"kind": kind}, "verbs": ["get"]});
    let resource = |api: &Api| {
        json!({
            "resource": api.plural, "singularResource": api.kind.to_lowercase(), "responseKind": {"kind": api.kind},
            "scope": if api.namespaced { "Namespaced" } else { "Cluster" }, "verbs": ["get", "list"],
            "subresources": Vec::from_iter(subresources(api).map(part)),
        })
    };
    let item = |(group, versions): (&str, Vec<&str>)| {
        let version = |version| {
            let resources = Vec::from_iter(apis(cluster, group, version).map(resource));
            json!({"version": version, "freshness": "Current", "resources": resources})
        };
        json!({"metadata": {"name": group}, "versions": Vec::from_iter(versions.into_iter().map(version))})
    };
    let items = versions(cluster).into_iter().filter(|(group, _)| group.is_empty() == is_core).map(item);
    json!({"apiVersion": "apidiscovery.k8s.io/v2", "kind": "APIGroupDiscoveryList", "items": Vec::from_iter(items)})
}

/// The answer to `/apis`, in the older form.
pub fn groups(cluster: &Capabilities) -> Value {
    let group = |(name, versions): (&str, Vec<&str>)| {
        let version = |version| json!({"groupVersion": format!("{name}/{version}"), "version": version});
        let versions = Vec::from_iter(versions.into_iter().map(version));
        json!({"name": name, "versions": versions, "preferredVersion": versions[0]})
    };
    let groups = versions(cluster).into_iter().filter(|(name, _)| !name.is_empty()).map(group);
    json!({"apiVersion": "v1", "kind": "APIGroupList", "groups": Vec::from_iter(groups)})
}

/// The answer for one version of one group, if it is served.
pub fn resources(cluster: &Capabilities, group: &str, version: &str) -> Option<Value> {
    let mut resources = Vec::new();
    for api @ Api { plural, kind, namespaced, .. } in apis(cluster, group, version) {
        resources.push(json!({"name": plural, "singularName": kind.to_lowercase(), "kind": kind, "namespaced": namespaced, "verbs": ["get", "list"]}));
        resources.extend(subresources(api).map(|(name, kind)| json!({"name": format!("{plural}/{name}"), "kind": kind, "namespaced": namespaced, "verbs": ["get"]})));
    }
    let served = apis(cluster, group, version).next()?.api_version();
    Some(json!({"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": served, "resources": resources}))
}
