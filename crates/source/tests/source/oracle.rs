//! YAML means here what it means to kubectl.

use std::process::Command;

use lockage_sandbox::testing::{shared_data, tool};
use lockage_source::{parse_manifests, parse_value, to_yaml};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::support::{Folder, files, run};

/// The objects that kubectl reads from `text`, or nothing if it refuses.
fn kubectl(text: &str) -> Option<Vec<Value>> {
    let folder = Folder::with(&[("f.yaml", text), ("kubeconfig", "")]);
    let mut command = Command::new(tool("kubectl"));
    command.args(["patch", "--local", "--type=merge", "-p={}", "-o=json", "-f", &folder.arg("f.yaml")]);
    let output = command.env("KUBECONFIG", folder.path("kubeconfig")).output().expect("kubectl runs");
    let objects = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    output.status.success().then(|| objects.map(|object| object.expect("kubectl prints JSON")).collect())
}

fn ours(text: &str) -> Option<Vec<Value>> {
    Some(parse_manifests(text.into(), "f").ok()?.into_iter().map(|manifest| manifest.object.0).collect())
}

fn document(body: &str) -> String {
    format!("---\napiVersion: example.com/v1\nkind: Thing\nmetadata: {{name: a}}\n{body}\n")
}

#[test]
fn awkward_yaml_reads_as_in_kubectl() {
    let scalars = "y Y yes Yes YES yEs n N no NO on On off OFF oN true True TRUE tRue null Null NULL nULL ~ 0644 0o644 089 \
                   00 0_8 1_000 1__0 _1 0x1F 0X1f -0x1F 0x 0b11 -0b11 0B1 0b2 +1 -0 -0.0 1.0 1.10 1. .5 -.5 ._5 .5_0 .5_ +.e1 \
                   1e3 1E+3 1e-7 1e18 1e21 1.5e300 1e999 1e 12e03 9223372036854775807 -9223372036854775808 \
                   9223372036854775808 99999999999999999999 0xFFFFFFFFFFFFFFFFF -inf +nan inf NaN .Nan 1:30 2001-01-01 \
                   2001-01-01T00:00:00Z 1.2.3 500m 1Gi << = --x . -+1 0x+1 a#b 'y' \"1\" ''";
    let structures = [
        "v: [!!str 1, !!int \"1\", !!float 1, !!bool \"yes\", !!null \"\", !foo 1, ! 1, !!binary aGk=, !!str ]",
        "v: [!!timestamp 2001-01-01, !foo {a: 1}, !!set {a}, !!map a, !<tag:yaml.org,2002:int> '1']",
        "v: {1.0: a, 1.5: b, 0x10: c, yes: d, 1e3: e, .inf: f, 1e7: g, 3.14159265358979: h, 0.00001: i, 1e20: j}",
        "v: {a: 1, <<: {a: 2, b: 3}, b: 4}",
        "v: {<<: [{a: 1}, {a: 2, b: 2}], \"<<\": 1}",
        "a: &a {x: 1, m: {y: 2}}\nv:\n  <<: *a\n  m: {z: 3}",
        "&k key: &v 1\nv: {*k : *v}\nw: &v 2\nx: *v",
        "v: 1\nv: 2",
        "v:\nw: []\nx: {}",
        "v: [\n1,\n2,\n]",
        "v:\n  a: \"x\ny\"",
        "v:\t1",
        "v: {a:1, b, c: }",
        "v: |+\n  a\n\nw: >-\n  a\n  b\n\n   c\nx: |2\n    a\n  ---\n  # b",
        "v: \"\\x41\\u00e9\\U0001F600\\e\\0\\_\\\n  b\"",
        "v: a\n  b\n\n  c",
        "? v\n: 1",
        "v: 1\n...",
        "v: 1\n--- # comment\n# nothing",
    ];
    let bodies = scalars.split(' ').map(|scalar| format!("v: {scalar}")).chain(structures.map(str::to_owned));
    let documents: Vec<_> = bodies.map(|body| document(&body)).collect();
    let wanted = kubectl(&documents.concat()).expect("kubectl reads every case");
    assert_eq!(wanted.len(), documents.len());
    for (text, wanted) in documents.iter().zip(wanted) {
        assert_eq!(ours(text), Some(vec![wanted]), "{text}");
    }
}

#[test]
fn what_kubectl_refuses_is_refused() {
    let across = format!("v: &a 1\n{}", document("v: *a"));
    let cases = "v: .inf|v: .nan|~: 1|[a]: 1|v: {<<: 1}|v: !!int a|v: &a [*a]|v: *b|v:\n\t- 1|v: a: b|v: @a|v: \u{1}";
    for text in cases.split('|').chain([&*across]).map(document) {
        assert_eq!((kubectl(&text), ours(&text)), (None, None), "{text}");
    }
}

#[test]
fn real_apps_read_as_in_kubectl() {
    let Some(apps) = shared_data("apps") else { return };
    for name in ["argo-cd.yaml", "ingress-nginx.yaml"] {
        let text = std::fs::read_to_string(apps.join(name)).unwrap();
        assert!(ours(&text).unwrap() == kubectl(&text).unwrap(), "{name}");
    }
    let manifests = run(&files(&apps.join("kube-prometheus").to_string_lossy())).unwrap().manifests;
    let written: Vec<_> = manifests.iter().map(|manifest| to_yaml(&manifest.object)).collect();
    assert!(kubectl(&written.join("---\n")).unwrap().iter().eq(manifests.iter().map(|manifest| &manifest.object.0)));
}

fn text() -> impl Strategy<Value = String> {
    prop_oneof![
        4 => "[-a0 \n\t:#'\"\\\\|>?,.{\\[&*!%<é\u{85}\u{a0}\u{2028}\u{feff}]{0,6}",
        3 => "[ab \n\t#-]{0,10}",
        3 => "[-+0-9_.exob:]{1,5}",
        1 => "y|No|on|null|~|<<|---|\\.\\.\\.|\\.inf|2001-01-01|k{1100}",
        1 => prop::collection::vec(any::<char>(), 0..5).prop_map(String::from_iter),
    ]
}

fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        6 => text().prop_map(Value::from),
        1 => any::<i64>().prop_map(Value::from),
        1 => any::<i32>().prop_map(|whole| json!(f64::from(whole) + 0.5)),
        1 => prop::sample::select(vec![json!(null), json!(true), json!(1e-7), json!(1e30)]),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..4)
                .prop_map(|entries| Value::Object(entries.into_iter().collect())),
        ]
    })
}

#[test]
fn written_yaml_reads_back_the_same_here_and_in_kubectl() {
    let (mut runner, strategy) = (TestRunner::deterministic(), value());
    let values: Vec<_> = (0..1500).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect();
    let object =
        |value| json!({"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "a"}, "v": value});
    let written: Vec<_> = values.iter().map(|value| to_yaml(&object(value))).collect();
    let read = kubectl(&written.join("---\n")).expect("kubectl reads what was written");
    assert_eq!(read.len(), values.len());
    for ((value, text), by_kubectl) in values.iter().zip(&written).zip(read) {
        assert_eq!(by_kubectl, object(value), "{text}");
        assert_eq!(parse_value(text, "f"), Ok(object(value)), "{text}");
        assert_eq!(parse_value(&to_yaml(value), "f").unwrap_or_default(), *value);
    }
}
