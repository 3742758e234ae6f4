//! A canary's steps on the command line: approvals, failures, aborts and whatever takes its place.

use std::path::Path;

use rustix::process::Signal;

use super::*;
use crate::app_tests::job_test;

#[test]
fn it_runs_on_copies_of_the_configuration_and_the_real_objects_are_written_last() {
    let (case, spec) = (Case::new("canary-steps"), canary(json!([manual(20), manual(50)])));
    case.install_shop(&spec, &[]);
    case.app(spec, &shop(2, "second-value"));
    case.run("plan").exits(0).says("weight 20, then approval").says("1 of web-canary beside 4 of web: 20% by replicas");

    for replicas in [1, 4] {
        let held = case.apply("").exits(1).says("lockage approve");
        assert!(held.json()["result"] == "Held" && !held.out.contains("second-value"), "{}", held.out);
        let running = case.get("deployment/web-canary");
        assert_eq!(running["status"]["availableReplicas"], replicas);
        assert_eq!(
            running["spec"]["template"]["metadata"]["labels"],
            json!({"app": "web", "lockage.dev/track": "canary"})
        );
        let from = json!([{"configMapRef": {"name": "settings-canary"}}, {"secretRef": {"name": "key-canary"}}]);
        assert_eq!(running["spec"]["template"]["spec"]["containers"][0]["envFrom"], from);
        assert_eq!(case.get("configmap/settings-canary")["data"]["key"], "second-value");
        assert_eq!(case.get("secret/key-canary")["data"]["key"], "c2Vjb25kLXZhbHVl");
        assert_eq!(case.get("deployment/web")["metadata"]["generation"], 1);
        assert_eq!(case.get("configmap/settings")["data"]["key"], "first-value");
        // Neither flag is an approval.
        assert_eq!(case.apply("-- --no-wait").exits(1).json()["result"], "Held");
        case.run("status").exits(1).says("AwaitingApproval").says(&format!("{replicas} of web-canary beside 4"));
        case.run("approve 0123").exits(1).says("review it again");
        case.run("approve --yes").exits(0);
    }
    let report = case.apply("").exits(0).json();
    assert_eq!(each(&report["canary"]["steps"], "/state"), json!(["Passed", "Passed"]));
    assert_eq!((&*case.image_of("web"), case.canary_objects().len()), ("example.com/app:2", 0));
    case.is_settled("");
    case.run("approve --yes").exits(1).says("no canary step");

    // Neither a repair nor a rollback takes a step.
    case.kubectl("set image deployment/web main=other");
    case.apply("").exits(0);
    case.run("rollback --yes").exits(0);
    assert_eq!(case.image_of("web"), "example.com/app:1");
}

#[test]
fn a_failure_of_any_kind_removes_it_and_touches_nothing_that_serves() {
    let (case, spec) = (Case::new("canary-fails"), canary(json!([{"weight": 20, "tests": [{"name": "smoke"}]}])));
    case.install_shop(&spec, &[job_test("smoke", None)]);
    let version = |outcome: Option<&str>, test: Option<&str>| {
        let mut objects = shop(2, "second-value");
        objects[0] = outcome.into_iter().fold(objects[0].clone(), Edit::fated);
        objects[1] = objects[1].clone().with("/spec/ports/0/port", 81);
        case.app(spec.clone(), &[objects, vec![job_test("smoke", test)]].concat());
    };
    for (outcome, test, flags, why) in [
        (None, Some("fail"), "", "canary step 1 of 1 failed: the test smoke failed"),
        (Some("crash"), None, "-- --degraded-grace 1s", "web-canary is Degraded"),
        (Some("pending"), None, "-- --timeout 2s", "timed out"),
    ] {
        version(outcome, test);
        let report = case.apply(flags).exits(1).says(why).json();
        assert_eq!((&report["result"], &report["canary"]["state"]), (&json!("Failed"), &json!("Failed")));
        assert_eq!(case.get("service/web")["spec"]["ports"][0]["port"], 80);
        case.is_untouched();
    }
    case.run("status").says("canary step 1 of 1 has failed");
    version(None, Some("fail"));
    case.apply("--skip-canary").exits(0).says("changed with no canary");
    assert_eq!(case.image_of("web"), "example.com/app:2");
}

#[test]
fn an_abort_a_newer_revision_and_a_delete_each_leave_nothing_of_it() {
    let (case, spec) = (Case::new("canary-ends"), canary(json!([{"weight": 20, "for": "1h"}])));
    case.install_shop(&spec, &[]);
    case.run("abort").exits(1).says("no canary that runs");
    let start = |image, setting| {
        case.app(spec.clone(), &shop(image, setting));
        let running = case.spawn("apply --yes");
        until("it runs", || case.image_of("web-canary").ends_with(&image.to_string()));
        case.until_the_canary("is serving");
        running
    };
    let interrupt = |running: crate::case::Background| {
        running.signal(Signal::INT);
        running.wait().exits(1).says("the canary serves until then");
    };

    let running = start(2, "second-value");
    case.run("abort").exits(0);
    running.wait().exits(1).says("was aborted by canary-ends");
    case.is_untouched();

    // The abort was of that attempt alone. With no run, the next one does the work itself.
    interrupt(start(2, "second-value"));
    case.run("abort").exits(0);
    case.is_untouched();
    case.run("history").says("was aborted by");

    interrupt(start(3, "third-value"));
    interrupt(start(4, "first-value"));
    assert_eq!(case.canary_objects(), ["deployment.apps/web-canary"]);
    case.run("delete --yes").exits(0);
    assert_eq!(case.canary_objects(), [""; 0]);
}

#[test]
fn each_phase_has_its_own_round_and_its_own_tests() {
    let case = Case::new("canary-phases");
    let phases = json!([
        {"name": "database", "select": [of_kind("batch", "Job"), of_kind("", "ConfigMap")], "tests": [{"name": "migrated"}]},
        {"name": "back", "select": [of_kind("apps", "Deployment").with("/name", "api")]},
    ]);
    let spec = canary(json!([manual(50)])).with("/phases", phases);
    let others = |version: u32, outcome| {
        let api = deployment("api").with(IMAGE, format!("example.com/app:{version}"));
        vec![api, job(&format!("migrate-{version}")), job_test("migrated", outcome)]
    };
    case.install_shop(&spec, &others(1, None));

    case.app(spec.clone(), &[shop(2, "second-value"), others(2, Some("fail"))].concat());
    case.run("plan").says("written before the canary, and left if it fails: Job canary-phases/migrate-2");
    case.apply("-- --no-wait").exits(1).says("the test migrated failed");
    case.is_untouched();

    case.app(spec, &[shop(2, "second-value"), others(2, None)].concat());
    case.apply("").exits(1).says("canary step 1 of 2 waits");
    assert_eq!(case.canary_objects(), ["deployment.apps/api-canary"]);
    case.run("approve --yes").exits(0);
    case.apply("").exits(1).says("canary step 2 of 2 waits");
    assert_eq!((&*case.image_of("api"), case.exists("deployment/api-canary")), ("example.com/app:2", false));
    // Its own phase has passed, but only the second round's Pods use it.
    assert_eq!(case.get("configmap/settings")["data"]["key"], "first-value");
    case.run("approve --yes").exits(0);
    let report = case.apply("").exits(0).json();
    assert_eq!(each(&report["tests"], "/at"), json!(["phase database"]));
    assert_eq!(case.get("configmap/settings")["data"]["key"], "second-value");
    case.is_settled("");
}

#[test]
fn the_example_is_promoted_once_and_stopped_once() {
    let case = Case::homeless(lockage_sandbox::testing::Sandbox::shared(), "canary-example");
    let app = format!("-c {}", Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/canary").display());
    case.apply(&app).exits(0);
    case.apply(&format!("{app} --set version=2")).exits(1).says("waits for approval");
    case.run(&format!("approve --yes {app}")).exits(0);
    case.apply(&format!("{app} --set version=2")).exits(0);
    case.apply(&format!("{app} --set version=3")).exits(1).says("the test answers failed");
    assert_eq!(case.get("deployment/web")["metadata"]["generation"], 2);
    case.run(&format!("plan {app} --set version=3 --set prometheus=http://127.0.0.1:9090")).exits(0);
}

#[test]
fn what_follows_an_unapproved_canary_does_not_start() {
    let case = Case::new("canary-follows");
    let write = |image| {
        case.write("objects.json", json!({"apiVersion": "v1", "kind": "List", "items": shop(image, "x")}).to_string());
    };
    let app = canary(json!([manual(50)])).with("/sources", json!([{"path": "objects.json"}]));
    let target =
        |name: &str| json!({"name": name, "namespace": format!("canary-follows-{name}"), "labels": {"wave": name}});
    let waves = json!([{"name": "first", "select": {"matchLabels": {"wave": "a"}}}]);
    let spec = json!({"app": app.clone().with("/createNamespace", true), "targets": [target("a"), target("b")], "waves": waves, "onFailure": "RollBack"});
    let own =
        |kind: &str, name: &str| object("lockage.dev/v1alpha1", kind, name).with("/metadata/namespace", &*case.name);
    case.write("fleet.yaml", own("Fleet", "shop").with("/spec", spec).to_string());
    let after = |image: u32| json!({"dependsOn": [{"name": "shop"}], "sources": [{"inline": [map(&format!("after-{image}"))]}]});
    let results = |file: &str, list: &str, image: u32, code| {
        write(image);
        let apps = [own("App", "shop").with("/spec", app.clone()), own("App", "after").with("/spec", after(image))];
        case.write("apps.yaml", format!("{}\n---\n{}", apps[0], apps[1]));
        each(&case.run(&format!("apply --yes -o json -c {file}")).exits(code).json()[list], "/result")
    };
    results("fleet.yaml", "targets", 1, 0);
    assert_eq!(results("fleet.yaml", "targets", 2, 1), json!(["Held", "NotStarted"]));
    assert_eq!(results("fleet.yaml", "targets", 2, 1), json!(["Held", "NotStarted"]));
    case.run("approve --yes -a shop -n canary-follows-a").exits(0);
    assert_eq!(results("fleet.yaml", "targets", 2, 1), json!(["Succeeded", "Held"]));

    results("apps.yaml", "apps", 1, 0);
    results("apps.yaml", "apps", 2, 1);
    assert!(case.exists("deployment/web-canary") && !case.exists("configmap/after-2"));
}

#[test]
fn pods_that_serve_get_a_canary_although_no_revision_has_succeeded() {
    let case = Case::new("canary-adopted");
    case.create(&shop(1, "first-value"));
    case.kubectl("rollout status deployment/web");
    case.app(canary(json!([manual(20)])), &shop(2, "first-value"));
    case.apply("--adopt").exits(1);
    assert_eq!([case.image_of("web"), case.image_of("web-canary")], ["example.com/app:1", "example.com/app:2"]);
    case.run("approve --yes").exits(0);
    case.apply("--adopt").exits(0);
    assert_eq!((&*case.image_of("web"), case.canary_objects().len()), ("example.com/app:2", 0));
}
