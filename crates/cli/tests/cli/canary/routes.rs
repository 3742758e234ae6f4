//! A canary whose weight an HTTPRoute carries.

use super::*;

fn route() -> Value {
    let rules =
        json!([{"backendRefs": [{"name": "web", "port": 80}]}, {"backendRefs": [{"name": "other", "port": 80}]}]);
    // No gateway gives it a status.
    object("gateway.networking.k8s.io/v1", "HTTPRoute", "shop")
        .annotated("lockage.dev/wait", "disabled")
        .with("/spec/rules", rules)
}

fn routed(name: &str, steps: Value) -> (Case<'static>, Value) {
    let case = Case::new(name);
    let definition = crd("", false)
        .with("/metadata/name", "httproutes.gateway.networking.k8s.io")
        .annotated("api-approved.kubernetes.io", "unapproved")
        .with("/spec/group", "gateway.networking.k8s.io")
        .with("/spec/names", json!({"kind": "HTTPRoute", "plural": "httproutes"}));
    case.kubectl_with("apply --server-side -f -", &definition.to_string());
    until("routes are served", || case.kubectl("api-versions").contains("gateway.networking.k8s.io/v1\n"));
    (case, canary(steps).with("/canary/route/name", "shop"))
}

impl Case<'_> {
    /// The route's and the Service's specs, annotations and owners.
    fn borrowable(&self) -> Value {
        let kept = |it: Value| {
            json!([it["spec"], it["metadata"]["annotations"], each(&it["metadata"]["managedFields"], "/fieldsV1")])
        };
        json!([kept(self.get("httproute/shop")), kept(self.get("service/web"))])
    }

    /// The values of the label `lockage.dev/track` among the Pods that a Service selects.
    fn tracks_behind(&self, service: &str) -> Value {
        let selector = self.get(&format!("service/{service}"))["spec"]["selector"].take();
        let labels = lockage_core::object::entries(&selector).map(|(key, value)| format!("{key}={}", text(value)));
        let pods = self.get(&format!("pods -l {}", Vec::from_iter(labels).join(",")));
        each(&pods["items"], "/metadata/labels/lockage.dev~1track")
    }
}

#[test]
fn its_weights_are_exact_and_no_drift_and_all_is_put_back() {
    let (case, spec) = routed("canary-route", json!([manual(0), manual(30)]));
    case.install_shop(&spec, &[route()]);
    let before = case.borrowable();
    case.app(spec, &[shop(2, "first-value"), vec![route()]].concat());
    for (weight, replicas) in [(0, 1), (30, 2)] {
        case.apply("").exits(1).says("do not restart");
        let rules = case.get("httproute/shop")["spec"]["rules"].take();
        assert_eq!(each(&rules[0]["backendRefs"], "/name"), json!(["web", "web-canary"]));
        assert_eq!(each(&rules[0]["backendRefs"], "/weight"), json!([100 - weight, weight]));
        assert_eq!(rules[1], route()["spec"]["rules"][1]);
        assert_eq!(case.tracks_behind("web"), json!([null, null, null, null]));
        assert_eq!(case.tracks_behind("web-canary"), json!(vec!["canary"; replicas]));
        case.run("plan -o json").reports("Planned", &["update Deployment/web"]);
        case.run("approve --yes").exits(0);
    }
    case.apply("").exits(0);
    assert_eq!((case.borrowable(), case.canary_objects().len()), (before, 0));
    case.is_settled("");
}

#[test]
fn another_apps_route_is_given_back_with_what_its_owner_has_changed_meanwhile() {
    let (case, spec) = routed("canary-lent", json!([manual(25)]));
    case.install_shop(&spec, &[]);
    case.app(spec, &shop(2, "second-value"));
    case.run("plan").exits(2).says("there is no HTTPRoute");
    case.write("route.json", route().to_string());
    let edge = "-a edge -n canary-lent -f route.json";
    case.apply(edge).exits(0);
    let before = case.borrowable();

    case.apply("").exits(1).says("waits for approval");
    case.is_settled(edge);
    case.run("abort").exits(0);
    assert_eq!(case.borrowable(), before);

    case.apply("").exits(1).says("waits for approval");
    case.kubectl(r#"patch httproute/shop --type json -p [{"op":"add","path":"/spec/rules/1/name","value":"new"}]"#);
    case.kubectl("rollout restart deployment/web");
    case.kubectl("rollout status deployment/web");
    case.apply("").exits(1).says("someone has changed the Pods behind Service");
    let rules = case.get("httproute/shop")["spec"]["rules"].take();
    assert_eq!((each(&rules[0]["backendRefs"], "/name"), &rules[1]["name"]), (json!(["web"]), &json!("new")));
    assert_eq!(
        (&case.get("service/web")["spec"]["selector"], case.canary_objects().len()),
        (&json!({"app": "web"}), 0)
    );
}

#[test]
fn traffic_that_the_route_does_not_govern_is_named_and_a_broken_step_is_shown_and_not_approved() {
    let (case, spec) = routed("canary-beside", json!([manual(0)]));
    let others = |image: &str| [route(), deployment("worker").with(IMAGE, image)];
    case.install_shop(&spec, &others("example.com/worker:1"));
    case.kubectl("expose deployment/web --name=internal --port=80");
    case.app(spec.clone(), &[&shop(2, "first-value")[..], &others("example.com/worker:2")].concat());
    case.run("plan").exits(2).says("worker cannot have a weight of 0");

    case.app(spec, &[&shop(2, "first-value")[..], &others("example.com/worker:1")].concat());
    case.apply("").exits(1).says("internal is not behind the route");
    assert!(!case.run("status").out.contains("ends the canary"));
    case.kubectl("rollout restart deployment/web");
    until("it is shown", || case.run("status").out.contains("narrowed it to are gone"));
    case.run("approve --yes").exits(1).says("cannot be approved");
    case.run("abort --yes").exits(0);
}
