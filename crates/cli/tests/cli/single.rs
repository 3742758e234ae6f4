//! `patch` and `absent`.

use serde_json::json;

use crate::case::Case;
use crate::objects::*;

#[test]
fn each_kind_of_patch_works_in_place_and_writes_once() {
    let case = Case::new("patching");
    case.create(&[deployment("web"), map("a").with("/data/gone", "x"), crd("patching", false)]);
    case.until_its_kind_is_served();
    case.create(&[widget("patching", "w").with("/spec/list", json!([1]))]);
    case.write(
        "image.yaml.j2",
        "spec: {template: {spec: {containers: [{name: main, image: 'example.com/app:{{ tag }}'}]}}}\n",
    );
    let uid = case.uid("deploy/web");
    let patches = [
        (
            "deploy/web -f image.yaml.j2 --set tag=1.10",
            json!({"path": "spec.template.spec.containers[name=main].image", "old": "example.com/app:1", "new": "example.com/app:1.10"}),
        ),
        (r#"Widget.patching.example.com/w -p {"spec":{"size":2}}"#, json!({"path": "spec.size", "old": 1, "new": 2})),
        (
            r#"widgets.patching.example.com/w -p [{"op":"add","path":"/spec/list/-","value":2}]"#,
            json!({"path": "spec.list", "old": [1], "new": [1, 2]}),
        ),
        (
            r#"cm/a --type json -p [{"op":"remove","path":"/data/gone"}]"#,
            json!({"path": "data.gone", "old": "x", "new": null}),
        ),
    ];
    for (patch, difference) in patches {
        let before = case.writes();
        for (flag, result, writes) in [("--dry-run", "Planned", 0), ("", "Succeeded", 1)] {
            let report = case.run(&format!("patch -n patching -o json {patch} {flag}")).exits(0).json();
            assert_eq!((&report["result"], &report["changes"][0]["diff"]), (&json!(result), &json!([difference])));
            assert_eq!(
                case.requests().iter().filter(|request| request.is_write() && request.code < 400).count() - before,
                writes,
                "{patch}"
            );
        }
        let before = case.writes();
        case.run(&format!("patch -n patching {patch}")).exits(0).says("nothing was written");
        assert_eq!(case.writes(), before);
    }
    assert_eq!(case.uid("deploy/web"), uid);
    case.run(r#"patch -n patching deploy/web -p {"spec":{"replicsa":2}}"#).exits(2).says("replicsa");
    case.run("patch -n patching cm/absent -p {}").exits(1).says("does not exist");
    case.run("patch -n patching gizmo/a -p {}").exits(2).says("no kind called gizmo");
}

#[test]
fn absent_deletes_once() {
    let case = Case::new("absent");
    case.create(&[map("a")]);
    case.run("absent -n absent configmap/a --dry-run").exits(0).says(r#"- data.key: "value""#);
    assert_eq!(case.writes(), 0);
    case.run("absent -n absent configmap/a -o json").exits(0).reports("Succeeded", &["delete ConfigMap/a"]);
    case.run("absent -n absent configmap/a -o json").exits(0).reports("Unchanged", &[]);
    case.run("absent -n absent configmap/").exits(2);
    assert_eq!(case.writes(), 1);
}
