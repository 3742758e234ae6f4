//! A canary with a route, killed at each write in turn. The next run must go on from the same step, and end
//! with nothing of the canary left.

use futures::future::join_all;
use lockage_core::object::id::kinds;
use lockage_core::object::{keys, text};
use lockage_core::release::Content;
use lockage_core::rollout::report::{Conclusion, Report};
use lockage_core::{Manifest, Object, Place};
use lockage_engine::cluster::{Cluster, Endpoint};
use lockage_engine::{Error, Options, Request, Review, Stop};
use serde_json::{Value, json};

use crate::network::{Fault, Network};
use crate::world::{World, connect};

const APPS: usize = 12;

fn content(version: usize, outcome: &str) -> Content {
    let object = |api_version: &str, kind: &str, field: &str, value: Value| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web", "annotations": {keys::WAIT: if kind == "HTTPRoute" { "disabled" } else { "enabled" }}}, field: value});
    let container =
        json!({"name": "c", "image": format!("app:{version}"), "envFrom": [{"configMapRef": {"name": "web"}}]});
    let (labels, pod) = (json!({"app": "web"}), json!({"containers": [container]}));
    let web = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    let objects = [
        object("apps/v1", "Deployment", "spec", web),
        object("v1", "ConfigMap", "data", json!({"version": version.to_string()})),
        object("v1", "Service", "spec", json!({"selector": labels, "ports": [{"port": 80}]})),
        object("gateway.networking.k8s.io/v1", "HTTPRoute", "spec", rules()),
    ];
    let fate =
        if outcome == "fail" { json!({"annotations": {"sandbox.lockage.dev/outcome": outcome}}) } else { json!({}) };
    let job = json!({"template": {"metadata": fate, "spec": {"containers": [{"name": "c", "image": "test"}]}}});
    let steps = json!([{"weight": 10}, {"weight": 50, "tests": [{"name": "smoke", "spec": {"job": job}}]}]);
    let spec = serde_json::from_value(json!({"canary": {"steps": steps, "route": {"name": "web"}}})).expect("a spec");
    Content { spec, manifests: objects.map(|it| Manifest::new(Object(it), Place::whole("test"))).into(), rules: None }
}

fn rules() -> Value {
    json!({"rules": [{"backendRefs": [{"name": "web", "port": 80}]}]})
}

async fn run(world: &World, cluster: &Cluster, content: Content) -> Result<Report, Error> {
    let request = Request::apply(cluster, &world.app, content, Options::default()).await?;
    lockage_engine::deliver(cluster, &request, &Stop::default(), async |_, _| Review::Waived).await
}

/// The one object of a kind, besides the record and what was there before the app.
async fn only(world: &World, kind: (&str, &str), context: &str) -> Object {
    let endpoint = Endpoint::built_in(kind);
    let mut all = world.admin.list(&endpoint, &endpoint.list(&world.app.namespace)).await.expect("a list");
    all.retain(|it| it.name().starts_with("web"));
    assert!(all.len() == 1 && all[0].annotation(keys::LENT).is_none(), "{context}: {all:#?}");
    all.remove(0)
}

/// Takes every [`APPS`]th position from `first` on, and returns the first that no run reached.
async fn sweep(outcome: &str, first: usize) -> usize {
    let world = World::new(&format!("canary-{outcome}-{first}")).await;
    assert_eq!(run(&world, &world.admin, content(0, outcome)).await.expect("an install").result, Conclusion::Succeeded);
    let canary = async || lockage_engine::status::record(&world.admin, &world.app).await.expect("a record").canary;
    for (version, position) in (1..).zip((first..).step_by(APPS)) {
        let (context, network) = (format!("{outcome} at {position}"), Network::without_repeats(Fault::Death, position));
        let cluster = connect().await.layered(|transport| network.clone().under(transport));
        let has_ended = tokio::select! {
            _ = run(&world, &cluster, content(version, outcome)) => true,
            () = network.death() => false,
        };
        world.let_lease_lapse().await;
        let left = canary().await.filter(|canary| canary.has_objects());
        if !has_ended {
            let report = run(&world, &world.admin, content(version, outcome)).await.expect(&context);
            assert_eq!(report.result == Conclusion::Failed, outcome == "fail", "{context}: {report:#?}");
        }
        let ended = canary().await.expect(&context);
        assert!(left.is_none_or(|left| left.started == ended.started), "{context}: it began again");

        let live = if outcome == "fail" { 0 } else { version };
        let web = only(&world, kinds::DEPLOYMENT, &context).await;
        assert_eq!(web.generation(), i64::try_from(live + 1).ok(), "{context}");
        assert_eq!(text(&only(&world, kinds::CONFIG_MAP, &context).await["data"]["version"]), live.to_string());
        assert_eq!(only(&world, kinds::SERVICE, &context).await["spec"]["selector"], json!({"app": "web"}));
        assert_eq!(only(&world, kinds::HTTP_ROUTE, &context).await["spec"], rules(), "{context}");
        if !network.has_failed() {
            return position;
        }
    }
    unreachable!("a run has an end")
}

async fn sweep_all(outcome: &str) {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let definition = Object(json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "httproutes.gateway.networking.k8s.io", "annotations": {"api-approved.kubernetes.io": "unapproved"}},
        "spec": {
            "group": "gateway.networking.k8s.io", "scope": "Namespaced", "names": {"kind": "HTTPRoute", "plural": "httproutes"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    }));
    let (admin, routes) = (connect().await, Endpoint::built_in(kinds::HTTP_ROUTE));
    admin.send(&Endpoint::built_in(kinds::CRD).apply(&definition.id(), &definition, "test")).await.expect("a CRD");
    while admin.rediscover(&routes.kind, "v1").await.endpoint().is_none() {
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    let ends = join_all((0..APPS).map(|first| sweep(outcome, first))).await;
    assert!(ends.iter().all(|end| *end > 25), "the runs ended at {ends:?}");
}

#[tokio::test]
async fn a_good_canary_is_promoted_whenever_its_run_dies() {
    sweep_all("succeed").await;
}

#[tokio::test]
async fn a_bad_canary_is_removed_whenever_its_run_dies() {
    sweep_all("fail").await;
}
