//! Which changes fire a trigger.

use super::*;

#[test]
fn images_events_deletions_and_late_kinds_fire() {
    let case = Case::tenant("trigger-kinds");
    let web = Web::start(|path| (if path == "/down" { 503 } else { 200 }, String::new()));
    let says = json!({"http": {"url": web.url, "method": "POST", "body": "{{ trigger.event }} {{ trigger.name }}"}});
    let port: u16 = web.url.rsplit(':').next().unwrap().parse().unwrap();
    let probes = |path| json!({"timeout": 1, "probes": [{"host": "127.0.0.1", "port": port, "path": path}]});
    let about = json!({"reason": "Promoted", "involvedObject": {"kind": "widget", "name": "one"}});
    case.create(&[deployment("web"), map("doomed"), map("spared")]);
    case.create(&["image", "event", "gone", "late"].map(|name| test(name, says.clone())));
    case.create(&[
        trigger("image", "Deployments", "deployment-image-update")
            .with("/spec/conditionSpec/healthy", true)
            .with("/spec/probeSpec", probes("up")),
        trigger("never", "deployment", "deployment-scale-update").with("/spec/probeSpec", probes("down")),
        trigger("event", "event", "created").with("/spec/eventSelector", about),
        trigger("gone", "configmap", "deleted")
            .with("/spec/selector/matchLabels", json!({"testkube.io/resource-name": "doomed"})),
        trigger("late", "widget.trigger-kinds.example.com", "created").with("/spec/delay", "1s"),
    ]);
    let controller = case.controller("--allow-loopback");
    ["image", "never", "event", "gone"].iter().for_each(|name| drop(case.trigger_is(name, "Watching")));
    case.trigger_is("late", "KindNotFound");

    case.kubectl("scale deployment web --replicas 2");
    case.kubectl("set image deployment web main=example.com/app:2");
    let event = |name: &str, reason: &str| {
        let about = json!({"kind": "Widget", "name": "one", "namespace": case.name});
        object("v1", "Event", name).with("/reason", reason).with("/involvedObject", about)
    };
    case.create(&[event("promoted", "Promoted"), event("other", "Other")]);
    case.kubectl("delete configmap doomed spared");
    for (name, runs) in [("one", &["Passed"][..]), ("two", &["Passed", "Passed"])] {
        case.create(&[crd(&case.name, false)]);
        case.kubectl("wait --for condition=Established crd/widgets.trigger-kinds.example.com");
        case.create(&[widget(&case.name, name)]);
        case.runs_are("late", runs);
        case.kubectl("delete crd widgets.trigger-kinds.example.com");
        case.trigger_is("late", "KindNotFound");
    }
    ["image", "event", "gone"].iter().for_each(|name| drop(case.runs_are(name, &["Passed"])));
    let mut told = web.bodies();
    told.retain(|body| !body.is_empty());
    told.sort();
    assert_eq!(
        told,
        ["created one", "created promoted", "created two", "deleted doomed", "deployment-image-update web"]
    );
    let late = case.trigger_when("never", |status| status["recent"][0]["outcome"] == "TimedOut");
    assert_eq!(late["recent"][0]["message"], "a probe failed: the answer was 503");

    let watch = r#"lockage_watches{kind="Deployment.apps",state="up"} 1"#;
    assert!(controller.metrics().contains(watch));
    case.kubectl(&format!("delete {OURS} image never"));
    until("the watch stops", || !controller.metrics().contains(watch));
}
