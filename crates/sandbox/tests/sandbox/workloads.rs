//! The real controllers roll out on the simulated node.

use lockage_sandbox::testing::{Options, Sandbox};
use serde_json::{Value, json};

use crate::cluster::{Namespace, condition, pod};

fn workload(kind: &str, name: &str) -> Value {
    let labels = json!({"app": name});
    let mut spec = pod(name, "Always", "")["spec"].take();
    spec["nodeSelector"] = json!({"kubernetes.io/os": "linux"});
    spec["initContainers"] = json!([{"name": "setup", "image": "setup:1"}]);
    json!({
        "apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}},
    })
}

#[test]
fn each_kind_of_workload_rolls_out_rolls_over_and_goes() {
    let ns = Namespace::new("workloads");
    let (mut web, mut db) = (workload("Deployment", "web"), workload("StatefulSet", "db"));
    web["spec"]["replicas"] = 3.into();
    db["spec"]["replicas"] = 2.into();
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    db["spec"]["volumeClaimTemplates"] = json!([{"metadata": {"name": "data"}, "spec": claim}]);
    ns.apply(&[web, db, workload("DaemonSet", "agent")]);
    ns.until_at("deployment/web", "/status/availableReplicas", 3);
    ns.until_at("statefulset/db", "/status/readyReplicas", 2);
    ns.until_at("daemonset/agent", "/status/numberReady", 1);
    assert_eq!(ns.get("pod/db-0")["status"]["initContainerStatuses"][0]["state"]["terminated"]["exitCode"], 0);

    ns.run("set image deployment/web statefulset/db daemonset/agent app=shop:2");
    ns.run("rollout status --timeout=60s deployment/web statefulset/db daemonset/agent");
    assert_eq!(ns.get("pod/db-0")["status"]["containerStatuses"][0]["image"], "shop:2");
    ns.run("delete deployment/web statefulset/db daemonset/agent");
    ns.until("pods", |pods| pods["items"][0].is_null());
}

#[test]
fn jobs_complete_or_fail() {
    let ns = Namespace::new("jobs");
    let job = |name, restart, outcome| {
        let pod = pod(name, restart, outcome);
        let template = json!({"metadata": {"annotations": pod["metadata"]["annotations"]}, "spec": pod["spec"]});
        let spec = json!({"backoffLimit": 0, "template": template});
        json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec})
    };
    ns.apply(&[job("good", "OnFailure", ""), job("bad", "Never", "fail"), job("looping", "OnFailure", "crash")]);
    for (name, end) in [("good", "Complete"), ("bad", "Failed"), ("looping", "Failed")] {
        ns.until(&format!("job/{name}"), |job| condition(job, end)["status"] == "True");
    }
}

#[test]
fn load_balancers_and_ingresses_get_an_address() {
    let ns = Namespace::new("addresses");
    ns.run("create service loadbalancer web --tcp=80");
    ns.run("create ingress web --rule=/=web:80");
    ns.until_at("service/web", "/status/loadBalancer/ingress/0/ip", "127.0.0.1");
    ns.until_at("ingress/web", "/status/loadBalancer/ingress/0/ip", "127.0.0.1");
}

#[tokio::test]
async fn a_private_sandbox_survives_a_restart_and_goes_on_drop() {
    let sandbox = Sandbox::start(Options::default());
    let ns = Namespace::within(&sandbox, "restart");
    ns.apply(&[pod("before", "Always", "")]);
    let before = ns.until_ready("before");
    sandbox.restart_api_server();
    ns.apply(&[pod("after", "Always", "")]);
    ns.until_ready("after");
    assert_eq!(ns.get("pod/before"), before);

    let dir = sandbox.dir().to_owned();
    drop(sandbox);
    assert!(!dir.exists());
}
