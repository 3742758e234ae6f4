//! From an App to its members: hand-over, approval, failure, order and deletion.

use super::*;

#[test]
fn an_app_passes_from_the_command_line_to_the_controller_and_back_with_no_member_rewritten() {
    let (case, name) = (Case::tenant("handed"), "handed");
    let objects = [deployment("web"), service("web")];
    case.app(json!({"interval": "1h"}), &objects);
    case.apply("").exits(0);
    let member_writes = || [case.writes_to("deployments"), case.writes_to("services")];
    let before = member_writes();

    let _controller = case.controller("");
    case.put_app(name, inline(&objects).with("/deletionPolicy", "Keep").with("/approval", "Manual"));
    case.kubectl("wait --for=condition=Ready apps.lockage.dev/handed --timeout=90s");
    let status = case.is_ready(name);
    assert_eq!((&status["revision"], &status["summary"]["healthy"]), (&json!(1), &json!(2)));
    case.run("apply --yes").exits(1).says("the controller owns handed/handed");
    case.run("delete --yes").exits(1).says("the controller owns");
    case.run("plan").exits(0);
    case.run("status").exits(0);

    case.kubectl("delete apps.lockage.dev/handed --timeout=90s");
    case.run("apply --yes -o json").exits(0).reports("Unchanged", &[]);
    assert_eq!(member_writes(), before);
}

#[test]
fn plans_and_held_deletions_wait_for_an_approval_of_exactly_them() {
    let case = Case::tenant("approved");
    let _controller = case.controller("");
    let manual = |objects: &[Value]| inline(objects).with("/approval", "Manual");
    case.put_app("shop", manual(&[map("a")]));
    let first = case.reaches("shop", "AwaitingApproval")["plan"].take();
    assert_eq!((&first["changes"][0]["action"], &first["changes"][0]["name"]), (&json!("create"), &json!("a")));

    let data = claim("data").annotated("lockage.dev/wait", "disabled");
    case.put_app("shop", manual(&[map("a"), data]));
    let second = case.reaches("shop", "AwaitingApproval")["plan"].take();
    case.on_app("shop", &format!("approve {}", text(&first["digest"]))).exits(1).says("review it again");
    case.patch(
        "apps.lockage.dev/shop",
        json!({"metadata": {"annotations": {"lockage.dev/approved": first["digest"]}}}),
    );
    until("the approval lapses", || case.get("apps.lockage.dev/shop")["metadata"]["annotations"].is_null());
    assert!(!case.exists("configmap/a"));
    case.on_app("shop", "approve").exits(2).says("create PersistentVolumeClaim approved/data");
    case.on_app("shop", &format!("approve {}", text(&second["digest"]))).exits(0);
    case.reaches("shop", "Delivered");

    case.put_app("shop", inline(&[map("a")]));
    explains(&case.reaches("shop", "Held"), "the data on its volume would be lost");
    assert!(case.exists("pvc/data"));
    case.on_app("shop", "approve --yes").exits(0);
    case.is_ready("shop");
    assert!(!case.exists("pvc/data"));

    case.put_app("shop", inline(&[map("a"), claim("more").annotated("lockage.dev/wait", "disabled")]));
    case.reaches("shop", "Delivered");
    case.kubectl("delete apps.lockage.dev/shop --wait=false");
    case.reaches("shop", "Held");
    assert!(case.exists("pvc/more") && !case.exists("configmap/a"));
    case.on_app("shop", "approve --yes").exits(0);
    until("the App goes", || !case.exists("apps.lockage.dev/shop"));
    assert!(!case.exists("pvc/more") && !case.exists("configmap/lockage.shop"));
}

#[test]
fn a_bad_revision_is_rolled_back_once_and_a_bad_source_leaves_the_good_one_watched() {
    let case = Case::tenant("failing");
    let served = Arc::new(Mutex::new((200, String::new())));
    let answer = served.clone();
    let web = Web::start(move |path| match path {
        "/slow" => (std::thread::park(), (500, String::new())).1,
        _ => answer.lock().unwrap().clone(),
    });
    let serve = |objects: &[Value]| {
        *served.lock().unwrap() = (200, json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string())
    };
    let password = |value| secret("login", json!({"password": value}));
    let from = |path| json!({"sources": [{"http": {"url": format!("{}/{path}", web.url)}}], "interval": "1h"});
    serve(&[map("a"), password("first-password")]);
    let controller = case.controller("--allow-loopback --workers 1");
    ["slow1", "slow2", "slow3"].iter().for_each(|name| case.put_app(name, from("slow")));
    case.put_app("shop", from("app").with("/rollbackOnFailure", true));
    case.is_ready("shop");

    serve(&[map("a"), password("first-password"), job("migrate").fated("fail")]);
    case.on_app("shop", "reconcile").exits(1).says("revision 2 failed and was rolled back");
    case.on_app("shop", "reconcile").exits(1).says("revision 2 failed and was rolled back");
    let status = case.reaches("shop", "RolledBack");
    assert_eq!((&status["history"][0]["rollbackOf"], &status["revision"]), (&json!(1), &json!(3)));
    assert_eq!(condition(&status, "Stalled")["status"], "True");

    serve(&[map("a"), password("second-password")]);
    case.patch("apps.lockage.dev/shop", json!({"spec": {"approval": "Manual"}}));
    let shown = case.reaches("shop", "AwaitingApproval").to_string() + &controller.log();
    assert!(
        shown.contains("data.password") && !shown.contains("-password") && !shown.contains("cGFzc3dvcmQ"),
        "{shown}"
    );

    *served.lock().unwrap() = (500, String::new());
    case.on_app("shop", "reconcile").exits(1).says("the server answered 500");
    case.kubectl("delete configmap/a");
    until("the member is back", || case.exists("configmap/a"));
    case.status_when("shop", "Healthy", |it| it["health"] == "Healthy" && it["delivery"]["state"] == "SourceFailed");
}

#[test]
fn apps_wait_for_each_other_and_for_their_suspension_to_end() {
    let case = Case::tenant("ordered");
    let _controller = case.controller("");
    let after = |other: &str, member| inline(&[map(member)]).with("/dependsOn", json!([{"name": other}]));
    case.put_app("web", after("base", "web"));
    explains(&case.reaches("web", "DependencyNotReady"), "base, which does not exist");
    case.put_app("base", after("web", "base"));
    explains(&case.reaches("web", "DependencyCycle"), "web -> base -> web");

    let stuck = inline(&[deployment("db").fated("pending")]);
    case.put_app("base", stuck);
    let status = case.status_when("base", "a wait", |status| status["rollout"]["waitingFor"][0]["name"] == "db");
    assert_eq!(
        (&status["rollout"]["phase"], &condition(&status, "Reconciling")["status"]),
        (&json!("default"), &json!("True"))
    );
    assert!(!case.exists("configmap/web"));
    case.put_app("base", inline(&[deployment("db")]).with("/deletionPolicy", "Orphan"));
    case.is_ready("web");

    case.on_app("web", "suspend --reason incident").exits(0);
    let status = case.is_ready("web");
    assert_eq!(condition(&status, "Suspended")["message"], "suspended by ordered: incident");
    case.on_app("web", "reconcile").exits(1).says("lockage resume");
    case.kubectl("delete configmap/web");
    case.status_when("web", "Missing", |status| status["health"] == "Missing");
    assert!(!case.exists("configmap/web"));
    case.on_app("web", "resume").exits(0);
    case.is_ready("web");
    case.on_app("web", "suspend --for 2s").exits(0);
    case.kubectl("delete configmap/web");
    until("the suspension ends", || case.exists("configmap/web"));

    case.kubectl("delete apps.lockage.dev/base --timeout=90s");
    assert!(
        case.get("deployment/db")["metadata"]["labels"]["lockage.dev/app"].is_null() && case.exists("deployment/db")
    );
}
