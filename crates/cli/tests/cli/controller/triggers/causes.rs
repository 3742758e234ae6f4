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

#[test]
fn each_cause_and_match_fires_for_its_own_changes_alone() {
    let case = Case::tenant("trigger-causes");
    case.create(&[deployment("web"), passing("any"), secret("key", json!({"password": "hunter2-hunter2"}))]);
    let on = |name, event| trigger(name, "deployment", event).with("/spec/testSelector/name", "any");
    let matching = |name, path: &str, operator: &str, value: &str| {
        on(name, "modified").with("/spec/match", json!([{"path": path, "operator": operator, "value": value}]))
    };
    let image = ".spec.template.spec.containers.0.image";
    let expected: [(Value, &[i64]); 9] = [
        (on("env", "deployment-env-update"), &[3]),
        (on("containers", "deployment-containers-modified"), &[3, 4, 5]),
        (on("generation", "deployment-generation-modified"), &[2, 3, 4, 5]),
        (on("scale", "deployment-scale-update"), &[2]),
        (matching("equals", image, "equals", "example.com/app:2"), &[4, 5]),
        (matching("to", image, "changed_to", "example.com/app:2"), &[4]),
        (matching("from", ".spec.replicas", "changed_from", "1"), &[2]),
        (matching("lacks", ".spec.template.spec.containers.0.env", "not_exists", ""), &[2]),
        (on("off", "modified").with("/spec/disabled", true), &[]),
    ];
    case.create(&expected.each_ref().map(|(trigger, _)| trigger.clone()));
    let values = matching("values", ".data.password", "not_exists", "").with("/spec/resource", "secrets");
    case.create(&[values.with("/spec/actionParameters/config/key", "{{ .data.password }}")]);
    let _controller = case.controller("");
    case.are_watching(&["env", "containers", "generation", "scale", "equals", "to", "from", "lacks"]);
    case.trigger_is("off", "Disabled");
    assert_eq!(case.trigger_is("values", "Watching")["unhonoured"], json!(["match[0]", "actionParameters.config.key"]));

    case.patch("secret/key", json!({"stringData": {"other": "x"}}));
    case.kubectl("scale deployment web --replicas 2");
    case.kubectl("set env deployment web MODE=fast");
    case.kubectl("set image deployment web main=example.com/app:2");
    case.kubectl("set resources deployment web --limits cpu=1");
    case.trigger_when("off", |status| items(&status["recent"]).len() == 4);
    case.patch(&format!("{OURS}/off"), json!({"spec": {"disabled": false}}));
    assert_eq!(case.trigger_is("off", "Watching")["recent"][0]["message"], "the trigger is disabled");
    // Once the deletion has been seen, so has every change before it.
    case.kubectl("delete deployment web");
    for (trigger, generations) in &expected {
        let name = text(&trigger["metadata"]["name"]);
        let mut fired = notes(&case.trigger_when(name, |status| status["matched"] == 0 && status["pending"] == 0));
        fired.retain(|note| note.starts_with("Fired"));
        assert_eq!(fired, Vec::from_iter(generations.iter().map(|it| format!("Fired web, generation {it}"))), "{name}");
    }
    case.trigger_when("values", |status| status["fired"] == 1);
    let stored = case.kubectl("get testruns,testtriggerstates -o json");
    assert!(!stored.contains("hunter2") && !stored.contains("aHVudGVyMi"));
}

#[test]
fn a_trigger_edited_before_its_kind_exists_fires_for_what_comes_with_it() {
    let case = Case::tenant("trigger-edited");
    let widgets = "widget.trigger-edited.example.com";
    case.create(&[map("before"), passing("never-listed"), passing("turned"), passing("widened")]);
    case.create(&[trigger("never-listed", widgets, "created"), trigger("turned", "configmap", "created")]);
    case.create(&[trigger("widened", "configmap", "created").with("/spec/resourceSelector/name", "other")]);
    let controller = case.controller("");
    case.are_watching(&["turned", "widened"]);
    case.create(&[map("unselected")]);
    case.runs_are("turned", &["Passed"]);
    let edit = |name: &str, spec: Value, reason: &str| {
        case.patch(&format!("{OURS}/{name}"), json!({"spec": spec}));
        let is_seen =
            |status: &Value| status["observedGeneration"] == 2 && condition(status, "Ready")["reason"] == reason;
        case.trigger_when(name, is_seen)
    };
    edit("never-listed", json!({"resourceSelector": {"nameRegex": "^o"}}), "KindNotFound");
    edit("turned", json!({"resource": widgets}), "KindNotFound");
    // What was there before an edit is not new.
    assert_eq!(edit("widened", json!({"resourceSelector": null}), "Watching")["fired"], 0);
    assert!(controller.terminate());

    case.serve_widgets(false);
    case.create(&[widget(&case.name, "one")]);
    let _controller = case.controller("");
    assert_eq!(notes(&case.trigger_is("never-listed", "Watching")), ["Fired one, generation 1"]);
    assert_eq!(notes(&case.trigger_is("turned", "Watching")), ["Fired unselected", "Fired one, generation 1"]);
}
