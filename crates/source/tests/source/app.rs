//! The App's file.

use lockage_source::{Request, read_app, render};

use crate::support::{APP, Folder, config_map, files, names};

#[test]
fn every_fault_of_an_app_is_listed_with_its_position() {
    let spec = "spec:\n  tragetNamespace: a\n  collisionProtection: prevent\n  progressDeadlineMinutes: -1\n  \
                rollbackOnFailure: maybe\n  sources:\n  - pth: a\n  - inline: [{apiVersion: v1, kind: Pod}]\n  \
                phases:\n  - name: a\n  - name: a\n  prune: {max: [1]}\nsepc: {}\n";
    let folder = Folder::with(&[("lockage.yaml", &format!("{APP}{spec}"))]);
    assert_eq!(
        folder.problems(read_app(&folder.path("lockage.yaml"))),
        [
            "lockage.yaml:5:3: unknown field `tragetNamespace`; did you mean `targetNamespace`?",
            "lockage.yaml:6:3: spec.collisionProtection has an unknown value; did you mean `Prevent`?",
            "lockage.yaml:7:3: spec.progressDeadlineMinutes is out of range; give 0 or more",
            "lockage.yaml:8:3: spec.rollbackOnFailure is a string, not true or false; write true or false",
            "lockage.yaml:10:5: unknown field `pth`; did you mean `path`?",
            "lockage.yaml:11:14: the object has no metadata.name; add one",
            "lockage.yaml:14:5: two phases are called a; rename one",
            "lockage.yaml:15:11: spec.prune.max is a list, not a whole number or a string; write a whole number or a string",
            "lockage.yaml:16:1: unknown field `sepc`; did you mean `spec`?",
        ]
    );
}

#[test]
fn a_file_without_an_app_or_a_name_is_refused() {
    let folder = Folder::with(&[("a.yaml", &config_map("a")), ("b.yaml", &APP.replace("name: shop", ""))]);
    assert!(folder.problems(read_app(&folder.path("a.yaml")))[0].starts_with("a.yaml: the file holds no App"));
    assert_eq!(folder.problems(read_app(&folder.path("b.yaml"))), ["b.yaml:3:1: metadata has no `name`; add it"]);
}

#[test]
fn an_app_exported_from_a_cluster_reads() {
    let text = "kind: List\nitems:\n- apiVersion: lockage.dev/v1alpha1\n  kind: App\n  status: {health: Healthy}\n  \
                metadata: {name: shop, namespace: home, uid: x, generation: 3, managedFields: []}\n  spec: {sources: }\n";
    let app = read_app(&Folder::with(&[("a.yaml", text)]).path("a.yaml")).unwrap();
    assert_eq!((&*app.name, app.namespace.as_deref(), app.place.line), ("shop", Some("home"), 3));
}

#[test]
fn an_apps_objects_come_from_its_sources_phases_and_file() {
    let object = |name| format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}}}");
    let text = format!(
        "{APP}spec:\n  sources:\n  - path: .\n  - inline: [{}]\n  phases:\n  - name: seed\n    objects:\n    \
         - {{object: {}, collisionProtection: None}}\n---\n{}",
        object("inline"),
        object("seed"),
        config_map("beside")
    );
    let folder = Folder::with(&[("lockage.yaml", &text), ("a.yaml", &config_map("file"))]);
    let app = read_app(&folder.path("lockage.yaml")).unwrap();
    let rendered = render(&Request::default(), Some(&app), &|_| {});
    let seed = rendered.as_ref().unwrap().manifests[2].clone();
    assert_eq!(names(rendered), ["file", "inline", "seed", "beside"]);
    assert_eq!(seed.object.annotation("lockage.dev/phase"), Some("seed"));
    assert_eq!(seed.object.annotation("lockage.dev/collision-protection"), Some("None"));
    assert_eq!(seed.place.line, 11);
    assert_eq!(names(render(&files(&folder.arg("")), Some(&app), &|_| {})), ["file", "seed", "beside"]);
}
