//! Runs that are killed, interrupted, doubled, or cut off from their server.

use lockage_sandbox::testing::{Options, Sandbox};
use rustix::process::Signal;
use serde_json::json;

use crate::case::{Case, until};
use crate::objects::*;

#[test]
fn after_a_kill_the_next_run_waits_out_the_lease_and_leaves_no_orphan() {
    let case = Case::new("killed");
    case.source(&maps(400));
    let running = case.spawn("apply --yes --no-preflight");
    until("it is writing", || {
        case.requests().iter().any(|request| request.name.starts_with("map") && request.is_write())
    });
    running.signal(Signal::KILL);
    running.wait();
    case.source(&[map("other")]);
    case.run("apply --yes --max-prune 100%").exits(0).says("waiting for the run by");
    assert_eq!(case.kubectl("get cm,lease -o name -l !lockage.dev/record,lockage.dev/app"), "configmap/other\n");
    assert!(!case.exists("lease/lockage.killed"));
}

#[test]
fn a_job_that_fails_while_its_run_is_dead_still_holds_the_gate() {
    let case = Case::new("dead-gate");
    let migrate = job("migrate").with("/spec/ttlSecondsAfterFinished", 0).fated("pending");
    case.app(json!({"phases": [{"name": "migrate", "objects": [{"object": migrate}]}]}), &[map("later")]);
    let running = case.spawn("apply --yes");
    case.until_a_pod_exists();
    running.signal(Signal::KILL);
    case.kubectl(&format!("annotate pods --all --overwrite {OUTCOME}=fail"));
    case.kubectl("wait job/migrate --for condition=Failed --timeout 120s");
    case.apply("").exits(1).reports("Failed", &["create ConfigMap/later"]);
    assert!(!case.exists("cm/later"));
}

#[test]
fn an_interrupt_releases_the_lease_and_says_where_things_stand() {
    let case = Case::new("interrupted");
    case.app(
        json!({"phases": [{"name": "slow", "select": [of_kind("apps", "Deployment")]}]}),
        &[deployment("web").fated("unready"), map("later")],
    );
    let running = case.spawn("apply --yes");
    case.until_a_pod_exists();
    running.signal(Signal::INT);
    running.wait().exits(1).says("interrupted").says("Deployment interrupted/web").says("1 of 2 changes made");
    assert!(!case.exists("lease/lockage.interrupted"));
    case.run("history").says("Interrupted");
}

#[test]
fn of_two_applies_at_once_one_waits() {
    let case = Case::new("twice");
    case.source(&[deployment("web").fated("unready"), map("first")]);
    let first = case.spawn("apply --yes");
    until("the first is under way", || case.exists("deploy/web"));
    case.write("second.json", map("second").to_string());
    let second = case.spawn("apply --yes -a twice -n twice -f second.json");
    until("the second has met the Lease", || {
        case.requests().iter().any(|request| request.resource == "leases" && request.code == 409)
    });
    assert!(!case.exists("cm/second"));
    case.let_pods_run();
    first.wait().exits(0);
    second.wait().exits(0).says("waiting for the run by tester@").says("revision 2");
    assert_eq!(case.kubectl("get cm,deploy -o name -l lockage.dev/app"), "configmap/second\n");
}

#[test]
fn a_run_that_loses_its_lease_stops() {
    let case = Case::new("usurped");
    case.app(
        json!({"phases": [{"name": "slow", "select": [of_kind("apps", "Deployment")]}]}),
        &[deployment("web").fated("unready"), map("later")],
    );
    let running = case.spawn("apply --yes");
    until("it is under way", || case.exists("deploy/web"));
    case.patch("lease/lockage.usurped", json!({"spec": {"holderIdentity": "another"}}));
    until("it has tried to renew", || {
        case.requests().iter().any(|request| request.resource == "leases" && request.code == 409)
    });
    case.let_pods_run();
    running.wait().exits(1).says("another run");
    assert!(!case.exists("cm/later") && case.exists("lease/lockage.usurped"));
}

#[test]
fn a_wait_outlives_a_restart_of_the_api_server() {
    let sandbox = Sandbox::start(Options::default());
    let case = Case::on(&sandbox, "restart");
    case.app(
        json!({"phases": [{"name": "slow", "select": [of_kind("apps", "Deployment")]}]}),
        &[deployment("web").fated("unready"), map("later")],
    );
    let running = case.spawn("apply --yes");
    case.until_a_pod_exists();
    sandbox.restart_api_server();
    case.let_pods_run();
    running.wait().exits(0);
    assert!(case.exists("cm/later"));
}

#[test]
fn a_damaged_or_newer_record_gives_a_clear_error_and_no_write() {
    let case = Case::new("damaged");
    case.source(&maps(2));
    case.apply("").exits(0);
    case.source(&maps(1));
    let (sound, before) = (case.get("cm/lockage.damaged"), case.writes());
    let faults = [
        (json!({"data": {"format": "2"}}), "upgrade Lockage"),
        (json!({"data": {"record": "{"}}), "is damaged"),
        (json!({"binaryData": {"recent": "AAAA"}}), "is damaged"),
        (json!({"data": null}), "is damaged"),
    ];
    for (fault, message) in faults {
        case.patch("cm/lockage.damaged", fault);
        for command in ["apply --yes", "delete --yes", "status"] {
            case.run(command).exits(1).says(message);
        }
        case.patch("cm/lockage.damaged", json!({"data": sound["data"], "binaryData": sound["binaryData"]}));
    }
    assert_eq!(case.writes(), before);
    // The remedy that the error gives works.
    case.kubectl("delete cm lockage.damaged");
    case.apply("").exits(0);
    case.run("status").exits(0).says("1 of 1 healthy");
}

#[test]
fn an_app_can_be_deleted_while_its_home_is() {
    let case = Case::new("sinking");
    case.source(&[role("ClusterRole", "sinking", &["pods"], &["get"])]);
    case.apply("").exits(0);
    // The namespace's controller would otherwise take the record within seconds.
    case.patch("cm/lockage.sinking", json!({"metadata": {"finalizers": ["example.com/slow"]}}));
    case.kubectl("delete namespace sinking --wait=false");
    case.run("delete --yes").exits(0);
    assert!(!case.exists("clusterrole/sinking"));
}
