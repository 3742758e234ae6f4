//! What becomes of a Pod, by its annotations and by what it needs.

use serde_json::json;

use crate::cluster::{Namespace, condition, pod};

const WAITING: &str = "/status/containerStatuses/0/state/waiting/reason";

#[test]
fn each_outcome_shows_as_on_a_real_node_until_it_is_lifted() {
    let ns = Namespace::new("outcomes");
    let outcomes = ["crash", "image-pull", "unready", "pending", "misspelt"];
    ns.apply(&outcomes.map(|outcome| pod(outcome, "Always", outcome)));

    let crash = ns.until("pod/crash", |pod| pod["status"]["containerStatuses"][0]["restartCount"].as_u64() > Some(1));
    assert_eq!(crash.pointer(WAITING).unwrap(), "CrashLoopBackOff");
    assert_eq!(crash["status"]["containerStatuses"][0]["lastState"]["terminated"]["exitCode"], 1);
    assert!(ns.warning("crash", "BackOff").contains("failed container app"));

    assert_eq!(ns.until_at("pod/image-pull", WAITING, "ImagePullBackOff")["status"]["phase"], "Pending");
    assert!(ns.warning("image-pull", "Failed").contains("shop:1"));

    assert_eq!(condition(&ns.until_at("pod/unready", "/status/phase", "Running"), "Ready")["status"], "False");
    assert!(ns.warning("unready", "Unhealthy").contains("Readiness probe failed"));

    ns.until("pod/pending", |pod| condition(pod, "PodScheduled")["reason"] == "Unschedulable");
    assert!(ns.warning("pending", "FailedScheduling").contains("0/1 nodes"));

    ns.until_at("pod/misspelt", WAITING, "CreateContainerConfigError");
    assert!(ns.warning("misspelt", "Failed").contains("use crash, image-pull"));

    ns.run("annotate pods --all sandbox.lockage.dev/outcome-");
    for name in outcomes {
        ns.until_ready(name);
    }
    ns.run("annotate pod/unready sandbox.lockage.dev/outcome=crash");
    assert_eq!(condition(&ns.until_at("pod/unready", WAITING, "CrashLoopBackOff"), "Ready")["status"], "False");
}

#[test]
fn pods_that_do_not_always_restart_finish() {
    let ns = Namespace::new("finishing");
    let cases = [
        ("a", "Never", "", "Succeeded", 0),
        ("b", "Never", "crash", "Failed", 1),
        ("c", "OnFailure", "fail", "Failed", 1),
    ];
    ns.apply(&cases.map(|(name, restart, outcome, ..)| pod(name, restart, outcome)));
    for (name, _, _, phase, code) in cases {
        let pod = ns.until_at(&format!("pod/{name}"), "/status/phase", phase);
        assert_eq!(pod["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"], code);
    }
}

#[test]
fn a_delay_holds_a_pod_back() {
    let ns = Namespace::new("delays");
    ns.apply(&[("slow", "1h"), ("brief", "300ms")].map(|(name, delay)| {
        let mut pod = pod(name, "Always", "");
        pod["metadata"]["annotations"]["sandbox.lockage.dev/delay"] = delay.into();
        pod
    }));
    ns.until_ready("brief");
    assert_eq!(condition(&ns.until_at("pod/slow", "/status/phase", "Running"), "Ready")["status"], "False");
    ns.run("annotate pod/slow sandbox.lockage.dev/delay-");
    ns.until_ready("slow");
}

#[test]
fn a_pod_starts_without_the_configuration_that_a_container_would_have_made() {
    let ns = Namespace::new("needs");
    let mut web = pod("web", "Always", "");
    web["spec"]["volumes"] = json!([
        {"name": "extra", "configMap": {"name": "never", "optional": true}},
        {"name": "tls", "secret": {"secretName": "certificate"}},
    ]);
    web["spec"]["containers"][0]["envFrom"] = json!([{"configMapRef": {"name": "settings"}}]);
    ns.apply(&[web]);
    ns.until_ready("web");
}
