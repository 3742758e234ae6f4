//! What the controller's own account may do. It writes no member: each App's account does.

use serde_json::{Value, json};

use super::installation::{Installation, NAME, PUSHES};
use crate::crd::GROUP;

const RBAC: &str = "rbac.authorization.k8s.io";

fn rule(group: &str, resources: &[&str], verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": resources, "verbs": verbs})
}

fn to_reconcile() -> Vec<Value> {
    vec![
        // It creates and deletes only the Apps of Fleets.
        rule(GROUP, &["apps"], &["get", "create", "patch", "delete"]),
        rule(GROUP, &["fleets"], &["get", "patch"]),
        rule(GROUP, &["apps/status", "fleets/status"], &["patch"]),
        rule(GROUP, &["tests"], &["get"]),
        rule(GROUP, &["testruns", "testtriggerstates"], &["get", "create", "patch", "delete"]),
        rule(GROUP, &["testruns/status", "testtriggers/status", "testtriggerstates/status"], &["patch"]),
        rule("", &["serviceaccounts"], &["get", "impersonate"]),
        // To see that a deleted App's namespace is going too.
        rule("", &["namespaces"], &["get"]),
        rule("", &["events"], &["create"]),
        // The shared watches. Members may be of any kind, and RBAC cannot grant metadata alone.
        rule("*", &["*"], &["list", "watch"]),
    ]
}

pub fn objects(installation: &Installation) -> Vec<Value> {
    let home = &installation.namespace;
    let shards = installation.shards.iter().map(|shard| format!("{NAME}-{shard}"));
    let mut own_leases = rule("coordination.k8s.io", &["leases"], &["get", "patch", "delete"]);
    own_leases["resourceNames"] =
        [NAME.to_owned()].into_iter().chain(shards).chain(installation.webhook_port().map(|_| PUSHES.into())).collect();
    let to_lead = vec![rule("coordination.k8s.io", &["leases"], &["create"]), own_leases];
    let grant = |name: &str, namespace: Option<&String>, rules: Vec<Value>| {
        let (kind, metadata) = match namespace {
            Some(namespace) => ("Role", json!({"name": name, "namespace": namespace})),
            None => ("ClusterRole", json!({"name": name})),
        };
        [
            json!({"apiVersion": format!("{RBAC}/v1"), "kind": kind, "metadata": metadata, "rules": rules}),
            json!({
                "apiVersion": format!("{RBAC}/v1"), "kind": format!("{kind}Binding"), "metadata": metadata,
                "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
                "subjects": [{"kind": "ServiceAccount", "name": NAME, "namespace": home}],
            }),
        ]
    };
    [grant(NAME, installation.confined_to.as_ref(), to_reconcile()), grant("lockage-leader", Some(home), to_lead)]
        .concat()
}
