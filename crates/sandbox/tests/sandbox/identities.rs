//! Users, RBAC and the audit log.

use lockage_sandbox::testing::Sandbox;
use serde_json::{Value, json};

use crate::cluster::Namespace;

#[test]
fn a_user_has_its_groups_and_no_rights() {
    let sandbox = Sandbox::shared();
    let kubeconfig = sandbox.user("visitor", &["a", "b", "c"]);
    let run = |line: &str| sandbox.kubectl().env("KUBECONFIG", &kubeconfig).args(line.split(' ')).output().unwrap();
    let identity: Value = serde_json::from_slice(&run("auth whoami -o json").stdout).unwrap();
    assert_eq!(identity["status"]["userInfo"]["groups"], json!(["a", "b", "c", "system:authenticated"]));
    assert!(!run("get secrets").status.success());
    let last = sandbox.requests("visitor").pop().unwrap();
    assert_eq!((last.verb.as_str(), last.resource.as_str(), last.code), ("list", "secrets", 403));
}

#[test]
fn writes_are_told_from_dry_runs_and_reviews() {
    let sandbox = Sandbox::shared();
    Namespace::new("audit");
    let kubeconfig = sandbox.user("writer", &["system:masters"]);
    for line in ["create configmap real", "create configmap dry --dry-run=server", "auth can-i get pods"] {
        let mut kubectl = sandbox.kubectl();
        kubectl.env("KUBECONFIG", &kubeconfig).args(["-n", "audit"]).args(line.split(' '));
        assert!(kubectl.output().unwrap().status.success());
    }
    let requests = sandbox.requests("writer");
    let writes = requests.iter().filter(|request| request.is_write());
    let writes: Vec<_> = writes.map(|write| (write.namespace.as_str(), write.name.as_str(), write.code)).collect();
    assert_eq!(writes, [("audit", "real", 201)]);
    assert_eq!(requests.iter().filter(|request| request.dry_run).count(), 1);
    assert_eq!(sandbox.requests("system:sandbox"), []);
}
