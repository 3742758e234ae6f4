//! Each kind of source installs, runs again unchanged, upgrades and prunes.

use std::fs;

use lockage_sandbox::testing::registry::{COMMIT, Registry};
use lockage_sandbox::testing::shared_data;
use serde_json::{Value, json};

use crate::case::{Case, finish, items, text};
use crate::objects::*;

fn hook(object: Value, when: &str) -> Value {
    object.annotated("helm.sh/hook", when)
}

/// The names of the objects that the case's user has created or changed since its request number `since`, in order.
fn written(case: &Case<'_>, since: usize) -> Vec<String> {
    let applies = case
        .requests()
        .into_iter()
        .skip(since)
        .filter(|request| request.verb == "patch" && request.is_write() && request.code < 400);
    applies.map(|request| request.name).filter(|name| !name.starts_with("lockage")).collect()
}

#[test]
fn a_chart_with_hooks() {
    let case = Case::new("chart").with_tools();
    finish(&mut case.program("helm", "create web")).exits(0);
    let templates = [
        hook(map("settings"), "pre-install,pre-upgrade").annotated("helm.sh/hook-weight", "-1"),
        hook(job("migrate"), "pre-install,pre-upgrade").annotated("helm.sh/hook-delete-policy", "hook-succeeded"),
        hook(job("welcome"), "post-install"),
        hook(job("announce"), "post-upgrade"),
        hook(job("undo"), "pre-rollback"),
        hook(job("drain"), "pre-delete"),
        hook(job("farewell"), "post-delete"),
        map("kept").annotated("helm.sh/resource-policy", "keep"),
        secret("password", json!({"p": "{{ randAlphaNum 16 }}"})),
    ];
    for template in templates {
        case.write(&format!("web/templates/{}.yaml", text(&template["metadata"]["name"])), template.to_string());
    }
    let flags = "-a chart -n chart --chart web";
    case.apply(flags).exits(0).says("Get the application URL").says("password");
    let installed = written(&case, 0);
    assert_eq!(
        (&installed[..2], installed.last().unwrap().as_str()),
        (&["settings", "migrate"].map(String::from)[..], "welcome")
    );
    assert!(!case.exists("job/migrate") && !case.exists("pod/chart-web-test-connection"));
    let password = case.get("secret/password")["data"].clone();
    case.is_settled(flags);
    case.run("status -a chart -n chart").exits(0);

    // A repair is no new revision, and so runs no hook.
    case.kubectl("delete svc chart-web");
    case.apply(flags).exits(0).reports("Succeeded", &["create Service/chart-web"]);

    let upgrade = format!("{flags} --set serviceAccount.create=false");
    let changes =
        ["create Job/migrate", "update Deployment/chart-web", "create Job/announce", "delete ServiceAccount/chart-web"];
    case.apply(&upgrade).exits(0).reports("Succeeded", &changes);
    case.is_settled(&upgrade);
    assert_eq!(case.get("secret/password")["data"], password);
    case.apply(&format!("{upgrade} --set replicaCount=2")).exits(0).says("the hook runs again");
    case.run("rollback -a chart -n chart --yes -o json")
        .exits(0)
        .reports("Succeeded", &["create Job/undo", "update Deployment/chart-web"]);

    let before = case.requests().len();
    case.run("delete -a chart -n chart --yes").exits(0);
    assert_eq!(written(&case, before), ["drain", "kept", "farewell"]);
    assert_eq!(case.kubectl("get cm,secret,job,deploy,svc -o name"), "configmap/kept\nconfigmap/kube-root-ca.crt\n");
}

#[test]
fn a_hook_that_failed_runs_again_when_the_revision_is_retried() {
    let case = Case::new("failed-hook");
    case.source(&[hook(job("check").fated("fail"), "pre-install"), map("later")]);
    case.apply("").exits(1).reports("Failed", &["create Job/check", "create ConfigMap/later"]);
    case.apply("").exits(1).reports("Failed", &["replace Job/check", "create ConfigMap/later"]);
}

#[test]
fn a_kustomization() {
    let Some(podinfo) = shared_data("apps/podinfo-kustomize") else { return };
    let case = Case::new("podinfo").with_tools();
    let flags = format!("-a podinfo -n podinfo -k {}", podinfo.display());
    case.apply(&flags).exits(0);
    case.is_settled(&flags);

    std::os::unix::fs::symlink(&podinfo, case.dir().join("base")).unwrap();
    let no_autoscaler = autoscaler("v2", "podinfo").with("/$patch", "delete").to_string();
    let overlay = json!({"resources": ["../base"], "patches": [{"patch": no_autoscaler}], "commonAnnotations": {"release": "two"}});
    case.write("overlay/kustomization.yaml", overlay.to_string());
    let changes = ["update Service/podinfo", "update Deployment/podinfo", "delete HorizontalPodAutoscaler/podinfo"];
    case.apply("-a podinfo -n podinfo -k overlay").exits(0).reports("Succeeded", &changes);
}

#[test]
fn a_git_repository() {
    let case = Case::new("git");
    let git = |arguments: &str| {
        let mut command = case
            .program("git", &format!("-C repository -c user.name=tester -c user.email=tester@example.com {arguments}"));
        finish(&mut command).exits(0).out.trim().to_owned()
    };
    let commit = |objects: &[Value]| {
        for object in objects {
            case.write(&format!("repository/deploy/{}.json", text(&object["metadata"]["name"])), object.to_string());
        }
        [git("init -b main"), git("add -A"), git("commit --allow-empty -m change"), git("rev-parse HEAD")]
            .last()
            .unwrap()
            .clone()
    };
    let first = commit(&[map("same"), map("changed"), map("deleted")]);
    case.app_file(json!({"sources": [{"git": {"url": format!("file://{}/repository", case.dir().display()), "ref": "main", "path": "deploy"}}]}));
    case.apply("").exits(0);
    commit(&[]);
    case.is_settled("");

    git("rm deploy/deleted.json");
    let second = commit(&[map("changed").with("/data/key", "new")]);
    case.apply("").exits(0).reports("Succeeded", &["update ConfigMap/changed", "delete ConfigMap/deleted"]);
    let mark = |target| text(&case.get(target)["metadata"]["annotations"]["lockage.dev/revision"]).to_owned();
    assert_eq!((mark("cm/same"), mark("cm/changed")), (format!("1@{first}"), format!("2@{second}")));
    assert_eq!(case.run("history -o json").json()[1]["commit"], second);

    // A source that cannot be fetched is an error, and never a smaller app.
    fs::remove_dir_all(case.dir().join("repository")).unwrap();
    assert_ne!(case.run("apply --yes --allow-empty").code, 0);
    assert!(case.exists("cm/same"));
}

#[test]
fn an_oci_artifact_with_credentials_from_a_secret() {
    let case = Case::new("oci");
    let Some(registry) = Registry::start(case.dir()) else { return };
    let push = |tag: &str, objects: &[Value]| {
        case.source(objects);
        finish(&mut case.program("tar", "czf layer.tgz objects.json")).exits(0);
        registry.push(tag, fs::read(case.dir().join("layer.tgz")).unwrap());
        case.app_file(json!({"sources": [{"oci": {"url": format!("oci://{}/shop", registry.address), "ref": "1.x", "secretRef": {"name": "login"}}}]}));
    };
    case.kubectl(&format!(
        "create secret docker-registry login --docker-server {} --docker-username me --docker-password hunter2",
        registry.address
    ));
    push("1.0.0", &[map("a"), map("b")]);
    case.apply("").exits(0);
    case.is_settled("");
    push("1.1.0", &[map("a").with("/data/key", "new")]);
    case.apply("").exits(0).reports("Succeeded", &["update ConfigMap/a", "delete ConfigMap/b"]);
    assert_eq!(case.run("history -o json").json()[1]["commit"], COMMIT);
}

#[test]
fn a_config_map_renders_and_applies() {
    let case = Case::new("from-map");
    case.create(&[map("manifests").with("/data", json!({"a.yaml": map("a").to_string()}))]);
    case.app_file(json!({"sources": [{"configMap": {"name": "manifests"}}]}));
    assert_eq!(case.run("render -o json").exits(0).json()[0]["metadata"]["name"], "a");
    case.apply("").exits(0).reports("Succeeded", &["create ConfigMap/a"]);
}

#[test]
fn other_tools_annotations_order_a_rollout() {
    let case = Case::new("annotated");
    let argo = |object: Value, key: &str, value: &str| object.annotated(&format!("argocd.argoproj.io/{key}"), value);
    let objects = [
        argo(map("after"), "hook", "PostSync"),
        map("b-second").annotated("kapp.k14s.io/change-rule", "upsert after upserting first"),
        map("c-first").annotated("kapp.k14s.io/change-group", "first").annotated("kapp.k14s.io/versioned", ""),
        argo(deployment("early"), "sync-wave", "-1"),
        argo(job("before"), "hook", "PreSync"),
    ];
    case.source(&objects);
    let report = case.apply("").exits(0).says("kapp.k14s.io/versioned is not honoured").json();
    assert_eq!(written(&case, 0), ["before", "early", "c-first", "b-second", "after"]);
    let phases: Vec<&str> = items(&report["changes"]).iter().map(|change| text(&change["phase"])).collect();
    assert_eq!(phases, ["pre-install", "default/wave -1", "default", "default/step 2", "post-install"]);
    case.is_settled("");
}

#[test]
fn what_sops_decrypts_is_applied_and_never_shown() {
    const RECIPIENT: &str = "age1q85p6v9pl3ffpd08wsd7g8vrm4jxw3ga7g4un6n5sh0thvdzt95quwpy03";
    const IDENTITY: &str = "AGE-SECRET-KEY-105T5CR06FGGM7XAY2D8QH0MLGSURA5AX5YHXW0TKCFETL63WT88SGYRPMA";
    let case = Case::new("sops").with_tools();
    let run = |command: &str| {
        finish(case.command(&format!("{command} -v -a sops -n sops -f a.json")).env("SOPS_AGE_KEY", IDENTITY)).exits(0)
    };
    for value in ["pin1", "pin2"] {
        case.write("a.json", map("a").with("/data/key", value).to_string());
        finish(
            &mut case.program("sops", &format!("encrypt --age {RECIPIENT} --encrypted-regex ^data$ --in-place a.json")),
        )
        .exits(0);
        case.run("plan -a sops -n sops -f a.json").exits(2);
        for ran in ["render", "plan", "apply --yes"].map(run) {
            assert!(!(ran.out + &ran.err).contains("pin"));
        }
        assert_eq!(case.get("cm/a")["data"]["key"], value);
    }
    run("apply --yes").says("Unchanged");
}
