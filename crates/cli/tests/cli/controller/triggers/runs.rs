//! From a firing to its runs: which tests, in whose turn, and with whose rights.

use super::*;

#[test]
fn concurrency_policies_rights_and_addresses_hold() {
    let case = Case::tenant("trigger-rules");
    let web = Web::start(|_| (200, String::new()));
    let policies = ["allow", "forbid", "replace", "queue"];
    case.create(&account("narrow", &["secrets"]));
    case.create(&[map("watched"), test("local", json!({"http": {"url": web.url}}))]);
    case.create(&[job_test("weak", None).with("/spec/serviceAccountName", "narrow")]);
    case.create(&policies.map(|name| job_test(name, Some("pending"))));
    let on_maps = |name| trigger(name, "configmap", "modified").with("/spec/resourceSelector/name", "watched");
    case.create(&policies.map(|name| on_maps(name).with("/spec/concurrencyPolicy", name)));
    case.create(&[
        on_maps("blind").with("/spec/serviceAccountName", "narrow"),
        on_maps("abroad").with("/spec/testSelector/namespace", "default"),
        on_maps("wrong").with("/spec/event", "git-push"),
    ]);
    let _controller = case.controller("");
    policies.iter().chain(&["abroad"]).for_each(|name| drop(case.trigger_is(name, "Watching")));
    case.trigger_is("blind", "Forbidden");
    case.trigger_is("wrong", "InvalidSpec");

    for change in 1..=3 {
        case.patch("configmap/watched", json!({"data": {"key": change.to_string()}}));
        case.runs_are("allow", &vec!["Running"; change]);
    }
    case.runs_are("replace", &["Aborted", "Aborted", "Running"]);
    case.trigger_when("forbid", |status| status["fired"] == 1 && items(&status["recent"]).len() == 3);
    case.trigger_when("queue", |status| status["pending"] == 1 && items(&status["recent"]).len() == 2);
    let first = case.runs_are("queue", &["Running"]).remove(0);
    case.patch(&format!("testrun/{}", text(&first["metadata"]["name"])), json!({"spec": {"abort": true}}));
    case.runs_are("queue", &["Aborted", "Running"]);
    case.trigger_when("abroad", |status| text(&status["recent"][0]["message"]).contains("cannot create resource"));

    case.run("test run weak -n trigger-rules").exits(1).says("narrow\" cannot");
    case.run("test run local -n trigger-rules").exits(1).says("--allow-loopback");
    assert!(web.bodies().is_empty());
}

#[test]
fn objects_and_tests_are_picked_across_namespaces_as_rbac_allows_and_runs_are_announced() {
    let (case, other) = (Case::tenant("trigger-here"), Case::tenant("trigger-there"));
    let unwatched = Case::new("trigger-unwatched");
    let hook = Web::start(|_| (200, String::new()));
    let marked = |test: Value| test.with("/metadata/labels/after", "edit");
    case.create(&[marked(passing("one")), marked(job_test("two", Some("fail"))), passing("api-a"), passing("not-api")]);
    other.create(&[passing("far")]);
    let subjects = json!([{"kind": "ServiceAccount", "name": "deployer", "namespace": case.name}]);
    let grant = |role| binding("trigger-here", role, "").with("/subjects", subjects.clone());
    // A shard of its own lets this controller see all namespaces, and leave other tests' objects alone.
    let on = |name, tests: Value| {
        let trigger = trigger(name, "configmap", "modified").with("/spec/resourceSelector/name", "watched");
        trigger.with("/spec/testSelector", tests).with("/metadata/labels", json!({"lockage.dev/shard": "roaming"}))
    };
    case.create(&[
        on("labelled", json!({"labelSelector": {"matchLabels": {"after": "edit"}}})),
        on("none", json!({"nameRegex": "^absent"})),
        on("abroad", json!({"name": "far", "namespace": other.name})),
        on("roams", json!({"nameRegex": "^api-"})).with("/spec/resourceSelector/namespaceRegex", "^trigger-t?here$"),
    ]);
    // A cluster-scoped kind, named by Testkube's labels alone, whose change of a label counts since `match` asks.
    let labels = json!({"testkube.io/resource-kind": "NAMESPACE", "testkube.io/resource-version": "v1"});
    let scoped = on("scoped", json!({"name": "not-api"})).with("/spec/resource", "");
    let scoped = scoped.with("/spec/selector/matchLabels", labels).with("/spec/resourceSelector/name", &*other.name);
    case.create(&[scoped.with("/spec/match", json!([{"path": ".metadata.labels.stage", "operator": "changed"}]))]);
    [&case, &other, &unwatched].iter().for_each(|case| case.create(&[map("watched")]));
    other.create(&[role("Role", "starter", &["testruns"], &["create"]), grant(("Role", "starter"))]);
    let flags = "--shard roaming --lease-namespace trigger-here --default-service-account deployer --allow-loopback";
    let command = format!("controller --listen 127.0.0.1:0 {flags} --notify {}", hook.url);
    let _controller = Running::start(&case, &mut case.command(&command));
    case.trigger_is("roams", "Forbidden");
    let everywhere = grant(("ClusterRole", "trigger-here")).with("/kind", "ClusterRoleBinding");
    case.create(&[role("ClusterRole", "trigger-here", &["configmaps", "namespaces"], &["list"]), everywhere]);
    case.are_watching(&["labelled", "none", "abroad", "roams", "scoped"]);

    [&unwatched, &other, &case].iter().for_each(|case| case.patch("configmap/watched", json!({"data": {"key": "2"}})));
    let mut homes = case.runs_are("api-a", &["Passed"; 2]);
    homes.sort_by_key(|run| run["spec"]["context"]["namespace"].to_string());
    assert!(homes.iter().map(|run| &run["spec"]["context"]["namespace"]).eq(["trigger-here", "trigger-there"]));
    case.runs_are("one", &["Passed"]);
    let failed = case.runs_are("two", &["Failed"]).remove(0);
    assert_eq!(items(&case.get("testruns")["items"]).len(), 4);
    case.trigger_when("none", |status| status["recent"][0]["message"] == "testSelector picks no test");
    // It acts as the account of the namespace that it runs in: the trigger's may create nothing else there.
    assert_eq!(other.runs_are("far", &["Passed"])[0]["spec"]["trigger"], "trigger-here/abroad");

    case.kubectl("label namespace trigger-there stage=live");
    assert_eq!(case.runs_are("not-api", &["Passed"])[0]["spec"]["context"]["labels"]["stage"], "live");

    // An App's tests are shown by its own shard.
    let gated = inline(&[map("a")]).with("/tests", json!([{"name": "gate", "spec": passing("gate")["spec"]}]));
    let app = object("lockage.dev/v1alpha1", "App", "shop").with("/spec", gated);
    case.create(&[app.with("/metadata/labels", json!({"lockage.dev/shard": "roaming"}))]);
    case.runs_are("gate", &["Passed"]);

    until("the failure is notified", || notified(&hook, &failed).len() == 2);
    assert_eq!(notified(&hook, &failed), ["info TestRunning", "warning TestFailed"]);
}

#[test]
fn a_test_run_records_a_suites_steps_retries_and_time_out() {
    let case = Case::tenant("run-suite");
    let suite = json!({"suite": [{"name": "made"}, {"name": "stuck"}, {"name": "made"}], "retries": 1});
    let stuck = job_test("stuck", Some("pending")).with("/spec/timeout", "1s");
    case.create(&[test("all", suite), passing("made"), stuck]);
    let controller = case.controller("");
    controller.logs("leading");
    case.run("test run all -n run-suite").exits(1).says("the test stuck failed 2 times: it timed out after 1s");
    let status = &case.runs_are("all", &["Failed"])[0]["status"];
    assert!(items(&status["steps"]).iter().map(|step| &step["phase"]).eq(["Passed", "Failed", "Pending"]));
    assert!(status["started"].is_string() && status["finished"].is_string());
    assert_eq!(case.kubectl("get jobs -o name"), "");
    case.run("test list -n run-suite --junit out.xml").exits(0);
    let xml = std::fs::read_to_string(case.dir().join("out.xml")).unwrap();
    assert!(xml.contains(r#"tests="3" failures="1" errors="0" skipped="1""#), "{xml}");
}
