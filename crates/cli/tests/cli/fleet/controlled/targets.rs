//! Targets that come, go, hang or are doubled.

use lockage_sandbox::testing::{Options, Sandbox};

use super::*;
use crate::controller::relay::Wire;

impl Case<'_> {
    fn kubeconfig_json(&self) -> Value {
        serde_json::from_slice(&std::fs::read(&self.kubeconfig).expect("a file")).expect("JSON")
    }

    fn enrol(&self, name: &str, kubeconfig: &Value, stage: &str) {
        let secret = secret(name, json!({"value": kubeconfig.to_string()}));
        self.create(&[secret.with("/metadata/labels", json!({"fleet": "edge", "stage": stage}))]);
    }
}

#[test]
fn a_fleet_from_the_command_line_can_be_rolled_back_and_a_swap_of_its_targets_is_planned_and_held() {
    let case = Case::hub("steer-swap");
    let spec = case.stages().with("/onFailure", "RollBack").with("/app/degradedGraceSeconds", 1);
    let write = |spec: &Value| {
        let fleet = object("lockage.dev/v1alpha1", "Fleet", "shop").with("/metadata/namespace", &*case.name);
        case.write("lockage.yaml", fleet.with("/spec", spec.clone()).to_string());
    };
    write(&spec);
    case.release("1", &[]);
    case.apply("").exits(0);
    case.release("2", &[job("broken").fated("fail")]);
    let _controller = case.controller("");
    case.put_fleet(&spec);
    case.is_at(1, "RolledBack");
    assert_eq!(case.versions(STAGES), ["1", "1", "1"]);
    case.release("3", &[]);
    case.is_at(2, "Delivered");

    write(&spec.clone().with("/targets", json!([case.target("dev", "dev"), case.target("staging", "staging")])));
    case.run("plan --exit-code").exits(3).says("delete  ConfigMap steer-swap-prod/settings");
    let swapped = spec.with("/targets", STAGES.map(|stage| case.target(&format!("typo-{stage}"), stage)).to_vec());
    write(&swapped);
    case.run("plan").exits(1).says("3 of 3 targets");
    case.put_fleet(&swapped);
    case.says("3 of 3 targets left the list");
    assert_eq!(case.versions(STAGES), ["3", "3", "3"]);
}

#[test]
fn clusters_join_hang_and_leave() {
    let others = [(); 2].map(|()| Sandbox::start(Options { controllers: false, ..Options::default() }));
    let (hub, [east, west]) = (Case::tenant("steer-far"), others.each_ref().map(|it| Case::on(it, "steer-far")));
    let versions = || [&hub, &east, &west].map(|it| text(&it.get("configmap/settings")["data"]["version"]).to_owned());
    let _controller = hub.controller("--allow-loopback");
    let mut far = east.kubeconfig_json();
    let wire = Wire::lay(&mut far);
    hub.enrol("east", &far, "prod");
    let targets = json!([{"name": "dev", "labels": {"stage": "dev"}}, {"secrets": {"matchLabels": {"fleet": "edge"}}}]);
    let waves = json!([wave("dev"), wave("prod").with("/approval", "Manual").with("/maxConcurrency", 1)]);
    let spec = hub.stages().with("/targets", targets).with("/waves", waves).with("/app/createNamespace", false);
    let app = |version: &str| json!([{"inline": [map("settings").with("/data/version", version)]}]);
    hub.put_fleet(&spec.clone().with("/app/sources", app("1")));
    hub.is_at(1, "AwaitingApproval");
    hub.on_app("shop", "approve --yes").exits(0);
    hub.is_at(1, "Delivered");

    // One that joins gets the last revision that passed its wave, and begins no other.
    hub.put_fleet(&spec.clone().with("/app/sources", app("2")));
    hub.is_at(2, "AwaitingApproval");
    hub.enrol("west", &west.kubeconfig_json(), "prod");
    hub.is_ready_soon("shop-west");
    assert_eq!(versions(), ["2", "1", "1"]);

    hub.enrol("twin", &west.kubeconfig_json(), "prod");
    explains(&hub.is_at(2, "Invalid"), "twin and west are both the namespace steer-far of one cluster");
    hub.kubectl("delete secret twin");
    hub.is_at(2, "AwaitingApproval");

    // The first of the wave hangs, and has its only place.
    wire.cut_or_mend();
    hub.on_app("shop", "approve --yes").exits(0);
    explains(&hub.is_at(2, "Failed"), "in east: its cluster is unreachable");
    until("the other has it", || versions()[2] == "2");

    hub.kubectl("delete secret east");
    hub.says("--forget-target east");
    hub.on_app("shop", "approve --forget-target east").exits(0);
    hub.is_at(2, "Delivered");
    assert!(!hub.exists("apps.lockage.dev/shop-east") && east.exists("configmap/settings"));

    // A list that cannot be read is no empty one.
    hub.kubectl("delete rolebinding deployer");
    hub.on_app("shop", "reconcile").exits(1).says("cannot list the Secrets");
    assert!(hub.get("apps.lockage.dev/shop-west")["metadata"]["deletionTimestamp"].is_null());
}

impl Case<'_> {
    #[track_caller]
    fn is_ready_soon(&self, app: &str) {
        until(app, || self.exists(&format!("apps.lockage.dev/{app}")));
        self.is_ready(app);
    }
}

#[test]
fn a_target_that_leaves_is_deleted_under_the_guards_and_one_that_is_renamed_stays() {
    let case = Case::hub("steer-leave");
    let _controller = case.controller("");
    let with = |names: &[&str]| {
        case.stages().with("/targets", Value::from_iter(names.iter().map(|it| case.target(it, "dev"))))
    };
    case.release("1", &[]);
    case.put_fleet(&with(&["a", "b", "c", "d"]));
    case.is_at(1, "Delivered");
    let uid = case.uid("configmap/settings -n steer-leave-a");
    case.put_fleet(&with(&["a", "b", "c"]).with("/targets/0/name", "first"));
    case.is_at(1, "Delivered");
    assert_eq!(case.versions(["a", "b", "c", "d"]), ["1", "1", "1", ""]);
    assert_eq!(case.uid("configmap/settings -n steer-leave-a"), uid);

    case.put_fleet(&with(&[]));
    explains(&case.is_at(1, "Held"), "3 of 3 targets left the list");
    case.put_fleet(&with(&["a"]));
    explains(&case.is_at(1, "Held"), "2 of 3 targets left the list");
    assert_eq!(case.versions(["a", "b", "c"]), ["1", "1", "1"]);
    case.on_app("shop", "approve --yes").exits(0).says("b has left the list");
    case.is_at(1, "Delivered");
    assert_eq!(case.versions(["a", "b", "c"]), ["1", "", ""]);

    case.put_app("shop-b", crate::controller::inline(&[map("own")]));
    case.put_fleet(&with(&["a", "b"]));
    explains(&case.is_at(1, "Failed"), "is not this Fleet's");
}

#[test]
fn shards_divide_the_targets_and_a_bake_needs_its_shard_alive() {
    let case = Case::hub("steer-shards");
    let names = ["a", "b", "c", "d", "e", "f"];
    let spec = case
        .stages()
        .with("/targets", json!(names.map(|it| case.target(it, "dev"))))
        .with("/shards", json!(["blue", "green"]));
    let (_own, _blue, green) = (case.controller(""), case.controller("--shard blue"), case.controller("--shard green"));
    case.release("1", &[]);
    case.put_fleet(&spec.with("/waves/0/bake", "5s"));
    case.bakes(1, 0);
    let of = |shard: &str| items(&case.get(&format!("apps.lockage.dev -l lockage.dev/shard={shard}"))["items"]).len();
    assert!(of("blue") > 0 && of("green") > 0 && of("blue") + of("green") == names.len());
    assert!(green.terminate());
    case.says(&format!("is over, and {} must confirm it", lockage_core::words::count(of("green"), "target")));
    let _green = case.controller("--shard green");
    case.is_at(1, "Delivered");
}

#[test]
fn the_server_refuses_a_fleet_that_no_controller_could_run() {
    let case = Case::tenant("steer-rules");
    let cases = [
        ("/targets/0/context", json!("prod"), "a context is for the command line"),
        ("/targets/0", json!({}), "needs a name"),
        ("/waves/1/name", json!("dev"), "a name of its own"),
        ("/app/suspend", json!(true), "a Fleet's app has none of"),
        ("/app/sources/0/path", json!("."), "exactly one origin"),
    ];
    for (pointer, value, words) in cases {
        let fleet = object("lockage.dev/v1alpha1", "Fleet", "shop").with("/spec", case.stages().with(pointer, value));
        let file = case.write("fleet.json", fleet.to_string());
        case.run(&format!("plan -a rules -n steer-rules -f {}", file.display())).exits(2).says(words);
    }
}
