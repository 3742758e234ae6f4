//! Shared sources, webhooks, commit statuses and verified sources, against a real Gitea.

use lockage_sandbox::testing::gitea::{Gitea, PASSWORD};
use lockage_sandbox::testing::registry::Registry;

use super::*;
use crate::case::finish;

const SECRET: &str = "of-the-webhook";

struct Forge<'a> {
    case: &'a Case<'a>,
    gitea: Gitea,
}

impl<'a> Forge<'a> {
    /// With the private repository `me/shop`, and its token in the Secret `forge`.
    fn start(case: &'a Case<'a>) -> Self {
        let forge = Self { case, gitea: Gitea::start(&case.dir().join("gitea")) };
        forge.gitea.post("user/repos", json!({"name": "shop", "private": true, "default_branch": "main"}));
        case.create(&[secret("forge", json!({"username": "me", "password": forge.gitea.token()}))]);
        finish(&mut case.program("git", "init --initial-branch=main shop")).exits(0);
        finish(case.program("ssh-keygen", "-q -t ed25519 -C release@example.com -f key -N").arg("")).exits(0);
        forge
    }

    fn git(&self, arguments: &str) -> String {
        let signer = format!("-c gpg.format=ssh -c user.signingkey={}/key", self.case.dir().display());
        let all = format!("-C shop -c user.name=Tester -c user.email=tester@example.com {signer} {arguments}");
        finish(&mut self.case.program("git", &all)).exits(0).out.trim().to_owned()
    }

    fn push_with(&self, flags: &str, files: &[(&str, &str)]) -> String {
        files.iter().for_each(|(name, content)| drop(self.case.write(&format!("shop/{name}"), content)));
        self.git("add --all");
        self.git(&format!("commit --message=change {flags}"));
        self.git(&format!("push {}/me/shop.git main", self.gitea.url.replace("//", &format!("//me:{PASSWORD}@"))));
        self.git("rev-parse HEAD")
    }

    fn push(&self, files: &[(&str, &str)]) -> String {
        self.push_with("--no-gpg-sign", files)
    }

    fn source(&self, path: &str) -> Value {
        json!({"git": {"url": format!("{}/me/shop.git", self.gitea.url), "path": path, "secretRef": {"name": "forge"}}})
    }

    fn spec(&self, source: Value) -> Value {
        let status = json!({"provider": "gitea", "url": self.gitea.url, "secretRef": {"name": "forge"}});
        json!({"sources": [source], "interval": "1h", "commitStatus": status})
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.case.dir().join(name)).expect("the file was made")
    }

    fn controller(&self) -> Running {
        let flags =
            "--listen 127.0.0.1:0 --webhook-listen 127.0.0.1:0 --default-service-account deployer --allow-loopback";
        let mut command = self.case.command(&format!("controller -n {} {flags}", self.case.name));
        Running::start(self.case, command.env("LOCKAGE_WEBHOOK_SECRET", SECRET))
    }

    fn hook(&self, controller: &Running, secret: &str) {
        let url = format!("http://{}/hook", text(&controller.logs("listening for pushes")["address"]));
        let config = json!({"url": url, "content_type": "json", "secret": secret});
        self.gitea.post(
            "repos/me/shop/hooks",
            json!({"type": "gitea", "active": true, "events": ["push"], "config": config}),
        );
    }

    /// Gives its description.
    #[track_caller]
    fn shows(&self, commit: &str, name: &str, state: &str) -> String {
        let (context, mut line) = (format!("lockage/{}/{name}", self.case.name), Value::Null);
        until(&format!("{name} is {state}"), || {
            let all = self.gitea.get(&format!("repos/me/shop/commits/{commit}/status"));
            line = items(&all["statuses"]).iter().find(|it| it["context"] == context).cloned().unwrap_or_default();
            line["status"] == state
        });
        text(&line["description"]).to_owned()
    }
}

fn setting(name: &str, value: &str) -> String {
    map(name).with("/data/key", value).to_string()
}

/// The value of the series that starts so.
fn count(controller: &Running, series: &str) -> usize {
    let metrics = controller.metrics();
    metrics.lines().find_map(|line| line.strip_prefix(series)?.trim().parse().ok()).unwrap_or(0)
}

fn readings(controller: &Running, result: &str) -> usize {
    count(controller, &format!("lockage_source_readings_total{{result=\"{result}\"}}"))
}

impl Case<'_> {
    #[track_caller]
    fn comes_to_have(&self, name: &str, value: &str) {
        until(value, || self.get(&format!("configmap/{name}"))["data"]["key"] == value);
    }
}

#[test]
fn a_push_reaches_only_the_apps_that_it_changes_and_each_sets_its_status() {
    let case = Case::tenant("pushes");
    let forge = Forge::start(&case);
    let first = forge.push(&[("a/map.yaml", &setting("a", "1")), ("b/map.yaml", &setting("b", "1"))]);
    forge.gitea.post("user/keys", json!({"title": "deploy", "key": forge.read("key.pub")}));
    case.create(&[
        secret("ssh", json!({"identity": forge.read("key"), "known_hosts": forge.gitea.known_hosts()})),
        secret("guess", json!({"username": "me", "password": "a-guess"})),
    ]);
    let controller = forge.controller();
    let by_ssh = format!("ssh://git@127.0.0.1:{}/me/shop.git", forge.gitea.ssh_port);
    case.put_app("a", forge.spec(forge.source("a")));
    case.put_app("b", forge.spec(forge.source("b").with("/git/url", by_ssh).with("/git/secretRef/name", "ssh")));
    ["a", "b"].iter().for_each(|app| drop(forge.shows(&first, app, "success")));
    case.put_app("other", json!({"sources": [forge.source("a").with("/git/secretRef/name", "guess")]}));
    explains(&case.reaches("other", "SourceFailed"), "cannot fetch");
    case.kubectl("delete apps.lockage.dev/other");
    ["a", "b"].iter().for_each(|app| drop(case.is_ready(app)));

    forge.hook(&controller, "another secret");
    let requests = forge.gitea.git_requests();
    forge.push(&[("README.md", "Nobody hears of this.")]);
    until("it is refused", || count(&controller, "lockage_webhooks_total{code=\"401\"}") > 0);
    assert_eq!(forge.gitea.git_requests(), requests);

    forge.hook(&controller, SECRET);
    for app in ["a", "b"] {
        let renders = readings(&controller, "rendered");
        let commit = forge.push(&[(&format!("{app}/map.yaml"), &setting(app, "2"))]);
        case.comes_to_have(app, "2");
        ["a", "b"].iter().for_each(|app| drop(forge.shows(&commit, app, "success")));
        assert_eq!(readings(&controller, "rendered"), renders + 1);
        case.status_when(app, "it has a new basis", |it| it["basis"]["revision"] == 2 && it["revision"] == 2);
    }
    let broken = forge.push(&[("a/map.yaml", "kind: [")]);
    assert!(forge.shows(&broken, "a", "failure").contains("map.yaml"));
    forge.shows(&broken, "b", "success");
    forge.shows(&forge.push(&[("a/map.yaml", &setting("a", "2"))]), "a", "success");
}

#[test]
fn an_app_is_rendered_again_only_when_something_that_it_reads_has_changed() {
    let case = Case::tenant("bases").with_tools();
    let forge = Forge::start(&case);
    fs::create_dir_all(case.dir().join("shop/linked")).unwrap();
    std::os::unix::fs::symlink("../far/map.yaml", case.dir().join("shop/linked/map.yaml")).unwrap();
    forge.push(&[
        ("base/kustomization.yaml", "resources: [map.yaml]"),
        ("base/map.yaml", &setting("overlay", "1")),
        ("overlay/kustomization.yaml", "resources: [../base]"),
        ("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}"),
        ("chart/templates/map.yaml", &setting("chart", "{{ .Values.a }}{{ .Values.b }}")),
        ("values.yaml", "a: 1"),
        ("far/map.yaml", &setting("linked", "1")),
        ("template/map.yaml.j2", &setting("template", "{% include 'part.txt' %}")),
        ("template/part.txt", "1"),
    ]);
    case.create(&[map("values").with("/data/values.yaml", "b: 1")]);
    let helm = json!({"valuesFiles": ["../values.yaml"], "valuesFrom": [{"kind": "ConfigMap", "name": "values"}]});
    let put = |name: &str, source: Value| case.put_app(name, json!({"sources": [source], "interval": "1s"}));
    put("overlay", forge.source("overlay").with("/kustomize", json!({})));
    put("chart", forge.source("chart").with("/helm", helm));
    put("linked", forge.source("linked"));
    put("template", forge.source("template/map.yaml.j2"));
    let controller = case.controller("--allow-loopback");
    let paths = |app| case.status_when(app, "it has a basis", |it| it["basis"].is_object())["basis"]["paths"].take();
    assert_eq!([paths("overlay"), paths("chart")], [json!([["base", "overlay"]]), json!([["chart", "values.yaml"]])]);

    forge.push(&[
        ("base/map.yaml", &setting("overlay", "2")),
        ("values.yaml", "a: 2"),
        ("far/map.yaml", &setting("linked", "2")),
    ]);
    [("overlay", "2"), ("chart", "21"), ("linked", "2")]
        .iter()
        .for_each(|(name, value)| case.comes_to_have(name, value));
    assert_eq!(paths("template"), json!([["template"]]));
    case.patch("configmap/values", json!({"data": {"values.yaml": "b: 2"}}));
    case.comes_to_have("chart", "22");

    // Other tests add CRDs to this cluster, for which a chart is rendered again.
    case.kubectl("delete apps.lockage.dev/chart apps.lockage.dev/template");
    for app in ["overlay", "linked"] {
        case.status_when(app, "it has settled", |it| {
            it["basis"]["revision"] == 2 && condition(it, "Ready")["status"] == "True"
        });
    }
    assert!(controller.terminate());
    let (written, requests) = (case.writes_to("apps").len(), forge.gitea.git_requests());
    let controller = case.controller("--allow-loopback");
    until("intervals pass", || readings(&controller, "unchanged") >= 12);
    assert_eq!((readings(&controller, "rendered"), case.writes_to("apps").len()), (0, written));
    assert!(forge.gitea.git_requests() - requests < readings(&controller, "unchanged"));
    case.kubectl("delete configmap/overlay");
    until("drift is still repaired", || case.exists("configmap/overlay"));
    case.on_app("linked", "reconcile").exits(0);
    assert!(readings(&controller, "rendered") > 0);
}

#[test]
fn an_artifact_is_rendered_again_only_when_its_tag_has_moved() {
    let case = Case::tenant("downloads");
    let Some(registry) = Registry::start(case.dir()) else { return };
    let push = |value: &str| {
        case.write("map.json", setting("pulled", value));
        finish(&mut case.program("tar", "czf layer.tgz map.json")).exits(0);
        registry.push("latest", fs::read(case.dir().join("layer.tgz")).unwrap());
    };
    push("1");
    case.create(&[secret("login", json!({"username": "me", "password": "hunter2"}))]);
    let oci = json!({"url": format!("oci://{}/shop", registry.address), "secretRef": {"name": "login"}});
    case.put_app("a", json!({"sources": [{"oci": oci}], "interval": "1s"}));
    let controller = case.controller("--allow-loopback");
    case.status_when("a", "it has settled", |it| it["basis"].is_object() && condition(it, "Ready")["status"] == "True");
    assert!(controller.terminate());

    let controller = case.controller("--allow-loopback");
    until("intervals pass", || readings(&controller, "unchanged") >= 2);
    assert_eq!(readings(&controller, "rendered"), 0);
    push("2");
    case.comes_to_have("pulled", "2");
    case.status_when("a", "it has a new basis", |it| it["basis"]["revision"] == 2);
    drop(registry);
    explains(&case.reaches("a", "SourceFailed"), "cannot fetch");
}

#[test]
fn a_commit_that_is_written_over_the_last_has_exactly_its_own_files() {
    let case = Case::tenant("written-over");
    let forge = Forge::start(&case);
    let template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: text}, data: {key: '$Id$'}}";
    forge.push(&[("a/text.yaml", template), ("a/gone/map.yaml", &setting("gone", "1"))]);
    let controller = forge.controller();
    forge.hook(&controller, SECRET);
    case.put_app("a", forge.spec(forge.source("a")));
    case.is_ready("a");

    forge.git("rm -r a/gone");
    forge.push(&[("a/gone", "A file, where a folder was."), ("a/new.yaml", &setting("new", "1"))]);
    until("it is pruned", || !case.kubectl("get configmap/gone --ignore-not-found").contains("gone"));
    case.comes_to_have("new", "1");
    // The file is the same to git, and is not on disk.
    forge.push(&[(".gitattributes", "*.yaml ident")]);
    case.comes_to_have("text", &format!("$Id: {} $", forge.git("rev-parse HEAD:a/text.yaml")));
}

#[test]
fn an_unsigned_commit_changes_nothing_and_a_replica_that_does_not_lead_passes_a_push_on() {
    let case = Case::tenant("signed");
    let forge = Forge::start(&case);
    let first =
        forge.push_with("--gpg-sign", &[("a/map.yaml", &setting("a", "1")), ("b/map.yaml", &setting("b", "1"))]);
    case.create(&[secret("signers", json!({"release": forge.read("key.pub")}))]);
    let spec = |path| forge.spec(forge.source(path).with("/verify/secretRef/name", "signers"));
    let fleet =
        json!({"app": spec("b"), "targets": [{"name": "one", "namespace": case.name}], "waves": [{"name": "all"}]});
    case.put_app("a", spec("a"));
    case.create(&[object("lockage.dev/v1alpha1", "Fleet", "b").with("/spec", fleet)]);
    let leader = forge.controller();
    leader.logs("leading");
    let standby = forge.controller();
    forge.hook(&standby, SECRET);
    ["a", "b/all"].iter().for_each(|name| drop(forge.shows(&first, name, "success")));
    assert!(
        text(&case.on_app("a", "history -o json").json()[0]["signedBy"][0]).starts_with("release@example.com (SSH")
    );

    let unsigned = forge.push(&[("a/map.yaml", &setting("a", "2")), ("b/map.yaml", &setting("b", "2"))]);
    ["a", "b/all"].iter().for_each(|name| drop(forge.shows(&unsigned, name, "failure")));
    explains(&case.reaches("a", "SourceFailed"), "is not signed");
    assert_eq!(["a", "b"].map(|name| case.get(&format!("configmap/{name}"))["data"]["key"].take()), ["1", "1"]);

    let signed = forge.push_with("--gpg-sign", &[("README.md", "Reviewed.")]);
    ["a", "b/all"].iter().for_each(|name| drop(forge.shows(&signed, name, "success")));
    ["a", "b"].iter().for_each(|name| case.comes_to_have(name, "2"));
}

#[test]
fn a_forge_that_limits_our_rate_is_asked_once_for_all_its_apps() {
    let (case, forge) = (Case::tenant("rate-limit"), Web::start(|_| (429, String::new())));
    let _controller = case.controller("--allow-loopback");
    for (app, repository) in [("a", "shop"), ("b", "shop"), ("c", "blog")] {
        case.put_app(app, json!({"sources": [{"git": {"url": format!("{}/me/{repository}.git", forge.url)}}]}));
        explains(&case.reaches(app, "SourceFailed"), "429");
    }
    assert_eq!(forge.bodies().len(), 1);
}

#[test]
fn no_commit_stays_pending_through_a_restart_or_a_deletion() {
    let case = Case::tenant("pending");
    let forge = Forge::start(&case);
    let first = forge.push(&[("a/map.yaml", &setting("a", "1"))]);
    case.put_app("a", forge.spec(forge.source("a")).with("/approval", "Manual"));
    let controller = forge.controller();
    case.reaches("a", "AwaitingApproval");
    until("it is told", || forge.shows(&first, "a", "pending").contains("approval"));
    assert!(controller.terminate());

    let second = forge.push(&[("a/map.yaml", &setting("a", "2"))]);
    let _controller = forge.controller();
    assert!(forge.shows(&first, "a", "error").contains("later commit"));
    forge.shows(&second, "a", "pending");
    case.kubectl("delete apps.lockage.dev/a");
    assert!(forge.shows(&second, "a", "error").contains("deleted"));
}
