//! What a plan says of a canary before anything starts.

use super::*;

#[test]
fn it_warns_of_what_cannot_run_twice() {
    let (case, spec) = (Case::new("canary-hazards"), canary(json!([{"weight": 10}])));
    let term = json!([{"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "web"}}}]);
    let web = deployment("web")
        .with("/spec/strategy/type", "Recreate")
        .with("/spec/template/spec/volumes", json!([{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]))
        .with("/spec/template/spec/containers/0/ports", json!([{"containerPort": 80, "hostPort": 8080}]))
        .with("/spec/template/spec/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution", term);
    case.app(spec.clone(), &[web.clone(), claim("data"), role("Role", "web", &["pods"], &["get"])]);
    case.apply("-- --no-wait").exits(0);
    let changed = [web.with(IMAGE, "new"), claim("data"), role("Role", "web", &["pods"], &["list"])];
    case.app(spec.clone(), &changed);
    let warnings = case.run("plan -o json").exits(0).json()["warnings"].to_string();
    for warning in
        ["Recreate", "ReadWriteOnce claim data", "host port 8080", "anti-affinity", "50% by", "change to Role"]
    {
        assert!(warnings.contains(warning), "no {warning} in {warnings}");
    }
    case.app(spec.with("/canary/selector", of_kind("apps", "Deployment").with("/name", "other")), &changed);
    assert_eq!(case.run("plan -o json").exits(0).says("selects no Deployment").json()["canary"], Value::Null);
}

#[test]
fn a_name_that_is_taken_or_too_long_gives_way_and_an_autoscaler_keeps_its_say() {
    let (case, spec) = (Case::new("canary-names"), canary(json!([manual(50)])));
    let long = |image: &str| deployment("long").with("/metadata/name", "a".repeat(240)).with(IMAGE, image);
    case.install_shop(&spec, &[autoscaler("v2", "web"), long("1")]);
    case.create(&[deployment("web-canary")]);
    case.kubectl("scale deployment/web --replicas 6");
    case.app(spec, &[shop(2, "first-value"), vec![autoscaler("v2", "web"), long("2")]].concat());

    let sizes = case.apply("").exits(1).json()["canary"]["steps"][0]["deployments"].take();
    assert_eq!(each(&sizes, "/replicas"), json!([1, 6]));
    assert!(text(&sizes[1]["canary"]).starts_with("web-canary-"), "{sizes}");
    assert_eq!(items(&case.get("hpa")["items"]).len(), 1);
    case.run("approve --yes").exits(0);
    case.apply("").exits(0);
    assert_eq!(case.get("deployment/web")["spec"]["replicas"], 6);
    assert_eq!(case.get("deployment/web-canary")["metadata"]["generation"], 1);
}

#[test]
fn steps_and_metrics_that_make_no_sense_are_refused_by_their_place() {
    let case = Case::new("canary-input");
    let metric = |fields: Value| {
        let metric = fields.with("/prometheus", json!({"url": "http://127.0.0.1:1", "query": "up"}));
        json!([{"weight": 1, "tests": [{"name": "m", "spec": {"metric": metric}}]}])
    };
    for (steps, why) in [
        (json!([]), "1 to 20 steps"),
        (json!([{"weight": 101}]), "give 100 or less"),
        (json!([{"weight": 0}]), "name a route"),
        (json!([{"weight": 50}, {"weight": 10}]), "let the weights rise"),
        (json!([{"weight": 5, "for": "soon"}]), "no length of time"),
        (json!([{"weight": 5, "tests": [{"name": "absent"}]}]), "the Test absent"),
        (metric(json!({})), "every value would pass"),
        (metric(json!({"max": 1, "count": 2, "failureLimit": 2})), "could not fail"),
    ] {
        case.app(canary(steps), &shop(1, "x"));
        case.run("plan").exits(2).says(why);
    }
}
