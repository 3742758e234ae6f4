//! One chart's life under Helm, the command line and the controller, whose objects must agree after each step.

use std::collections::BTreeMap;

use lockage_core::object::entries;
use lockage_sandbox::testing::tool;

use super::*;

const FACTS: &str = r#"apiVersion: v1
kind: ConfigMap
metadata: {name: facts}
data:
  tag: "{{ .Values.tag }}"
  host: {{ (lookup "v1" "ConfigMap" .Release.Namespace "outside").data.host }}
  accounts: "{{ len (lookup "v1" "ServiceAccount" .Release.Namespace "").items }}"
  absent: "{{ empty (lookup "v1" "ConfigMap" .Release.Namespace "absent") }}"
  release: {{ .Release.Name }} by {{ .Release.Service }} on {{ .Capabilities.KubeVersion.Version }}
  apis: "{{ range list "policy/v1beta1" "policy/v1" "apps/v1/Deployment" "apps/v1/Nothing" "apps/v1/Scale" "v1/Eviction" "v1/PodExecOptions" "v1/NodeProxyOptions" }}{{ $.Capabilities.APIVersions.Has . }} {{ end }}"
  file: {{ .Files.Get "files/motto" }}
{{- if eq (toString .Values.v) "1" }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: first-only}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kept, annotations: {helm.sh/resource-policy: keep}}
"#;

const STATE: &str = "state: '{{ .Release.IsInstall }} {{ .Release.IsUpgrade }} {{ .Release.Revision }}'";

/// Charts whose objects a `helm upgrade` with the same values leaves as they are, but for generated values.
fn stateless() -> Vec<(&'static str, String)> {
    let files = [("db.yaml", MIXED), ("web.yaml", WEB), ("facts.yaml", FACTS), ("files/motto", "steady")];
    files.into_iter().map(|(name, text)| (name, text.to_owned())).collect()
}

fn stateful() -> Vec<(&'static str, String)> {
    let guarded = |guard: &str, body: String| format!("{{{{- if .Release.{guard} }}}}\n{body}{{{{- end }}}}\n");
    let made_once = "apiVersion: v1\nkind: Secret\nmetadata: {name: once, annotations: {helm.sh/hook: pre-install}}\nstringData: {a: b}\n";
    vec![
        ("db.yaml", LOOKED_UP.into()),
        ("web.yaml", WEB.into()),
        ("state.yaml", config("state", STATE)),
        ("migrate.yaml", guarded("IsUpgrade", hook("migrate", "pre-upgrade", ""))),
        ("seed.yaml", guarded("IsInstall", config("seed", "") + &hook("seed", "post-install", ""))),
        ("once.yaml", guarded("IsInstall", made_once.into())),
        ("undo.yaml", hook("undo", "post-rollback", "")),
        ("./.helmignore", "[0-9]*\n".into()),
        ("charts/sub/Chart.yaml", "apiVersion: v2\nname: sub\nversion: 1.0.0\n".into()),
        ("charts/sub/templates/a/b/state.yaml", config("sub", STATE)),
    ]
}

/// What the chart has in the case's namespace, with its password and its checksum as mere tokens.
fn objects(case: &Case) -> BTreeMap<String, Value> {
    let password = if case.exists("secret/db") { case.secret("db", "password") } else { "none".into() };
    let all = case.get("configmaps,secrets,deployments,jobs");
    let is_record = |it: &&Value| {
        ["lockage", "sh.helm", "kube-root"].iter().any(|name| text(&it["metadata"]["name"]).starts_with(name))
    };
    let describe = |object: &Value| {
        let plain = |value: &Value| if object["kind"] == "Secret" { decode(value) } else { text(value).to_owned() };
        let data = entries(&object["data"]).map(|(key, value)| (key, plain(value).replace(&password, "PASSWORD")));
        let content =
            json!([BTreeMap::from_iter(data), object["spec"]["template"]["spec"], object["spec"]["replicas"]]);
        (format!("{}/{}", text(&object["kind"]), text(&object["metadata"]["name"])), content)
    };
    items(&all["items"]).iter().filter(|it| !is_record(it)).map(describe).collect()
}

fn live(name: &str, helm: &str, files: &[(&str, String)], is_stateless: bool) {
    let [theirs, ours, tenant] = ["helm", "cli", "app"].map(|side| {
        let case =
            Case::tenant(&format!("{name}-{side}")).with_path([tool(helm).parent().expect("a folder").to_owned()]);
        case.chart(&Vec::from_iter(files.iter().map(|(name, text)| (*name, text.as_str()))));
        case.kubectl("create configmap outside --from-literal host=far");
        until("the default account exists", || case.exists("serviceaccount/default"));
        case
    });
    let (published, _controller) = (tenant.publish(), tenant.controller("--allow-loopback"));
    // Helm forgets a hook as soon as it has run, where Lockage prunes it when it leaves the source.
    let agree = |step: &str, forgotten: &[&str]| {
        let mut expected = objects(&theirs);
        forgotten.iter().for_each(|name| assert!(expected.remove(*name).is_some(), "{step}: Helm has no {name}"));
        assert_eq!(objects(&ours), expected, "{step}, on the command line");
        assert_eq!(objects(&tenant), expected, "{step}, in the controller");
    };
    let flags =
        |v: u8| format!("--set v={v} --set host=db{v} --set token=t{v} --set tag=20261226 --set copy={}", v > 1);
    let hand_over = |v: u8, policy: &str| {
        let mut spec = published.spec(
            json!({"v": v, "host": format!("db{v}"), "token": format!("t{v}"), "tag": "20261226", "copy": v > 1}),
        );
        spec["deletionPolicy"] = policy.into();
        tenant.put_app("shop", spec);
        tenant.is_ready("shop")["revision"].take()
    };
    let if_stateful = |names: &'static [&'static str]| if is_stateless { &[][..] } else { names };

    theirs.helm(&format!("install shop chart {}", flags(1)));
    ours.apply(&flags(1)).exits(0);
    hand_over(1, "Keep");
    agree("install", &[]);
    let passwords = || [&ours, &tenant].map(|case| case.secret("db", "password"));
    let first = passwords();

    if is_stateless {
        theirs.helm(&format!("upgrade shop chart {}", flags(1)));
    }
    ours.stands(&flags(1));
    tenant.on_app("shop", "reconcile").exits(0);
    agree("no change", &[]);
    assert_eq!([ours.generation(), tenant.generation()], [1, 1]);

    theirs.helm(&format!("upgrade shop chart {}", flags(2)));
    ours.apply(&flags(2)).exits(0);
    hand_over(2, "Keep");
    agree("upgrade", if_stateful(&["Job/seed"]));
    assert_eq!([ours.generation(), tenant.generation()], [2, 2]);

    theirs.helm("rollback shop");
    ours.run("rollback --yes").exits(0);
    tenant.kubectl("delete apps.lockage.dev/shop");
    tenant.on_app("shop", "rollback --yes").exits(0);
    assert_eq!(hand_over(1, "Delete"), 3);
    ours.stands(&flags(1));
    agree("rollback", if_stateful(&["Job/seed", "Job/migrate"]));
    assert_eq!(passwords(), first);

    theirs.helm("uninstall shop");
    ours.run("delete --yes").exits(0);
    tenant.kubectl("delete apps.lockage.dev/shop");
    agree("uninstall", if_stateful(&["Job/seed", "Job/migrate", "Job/undo", "Secret/once"]));
}

#[test]
fn generated_values_lookups_and_capabilities_agree_with_helm_3() {
    live("stateless-3", "helm@3", &stateless(), true);
}

#[test]
fn generated_values_lookups_and_capabilities_agree_with_helm_4() {
    live("stateless-4", "helm", &stateless(), true);
}

#[test]
fn hooks_and_the_state_of_the_release_agree_with_helm_3() {
    live("stateful-3", "helm@3", &stateful(), false);
}

#[test]
fn hooks_and_the_state_of_the_release_agree_with_helm_4() {
    live("stateful-4", "helm", &stateful(), false);
}
