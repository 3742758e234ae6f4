//! Jinja templates and their values.

use lockage_source::{Request, read_value};
use serde_json::json;

use crate::support::{Folder, config_map, files, names, refused, run};

#[test]
fn values_and_filters() {
    let template = "tag: \"{{ image.tag }}\"\nreplicas: {{ replicas + 1 }}\nflags: \"{{ flag }} {{ none }}\"\n\
                    json: {{ image | to_json }}\nyaml:\n  {{ image | to_yaml | indent(2) }}\nb64: {{ 'hi' | b64encode }}\n\
                    hosts: {{ hosts }}\n{% include 'part.txt' %}";
    let folder = Folder::with(&[
        ("p.yaml.j2", template),
        ("part.txt", "part: {{ absent | default('<a>') }}\n"),
        ("values.yaml", "image: {name: web, tag: old}\nflag: true\nhosts: [a, b]\n"),
    ]);
    let set = ["image.tag=1.10", "replicas=2", "hosts[1]=c=d"].map(str::to_owned);
    let image = json!({"name": "web", "tag": "1.10"});
    assert_eq!(
        read_value(&folder.arg("p.yaml.j2"), &set, &[folder.path("values.yaml")]).unwrap(),
        json!({"tag": "1.10", "replicas": 3, "flags": "true null", "json": image, "yaml": image, "b64": "aGk=",
               "hosts": ["a", "c=d"], "part": "<a>"})
    );
}

#[test]
fn a_fault_in_a_template_has_its_line() {
    for (expression, words) in [
        ("{{ tga }}", "tga"),
        ("{{ image.tga }}", "image.tga"),
        ("{{ tga | b64encode }}", "tga"),
        ("{{ {'a': tga} | to_yaml }}", "tga"),
        ("{% if tga %}{% endif %}", "tga"),
        ("{{ tga | required('name the tag') }}", "name the tag"),
        ("{{ 1 + }}", "syntax error"),
        ("{% include '../t.j2' %}", "not found"),
    ] {
        let folder = Folder::with(&[("t.j2", &format!("a: 1\nb: {expression}\n"))]);
        let request = Request { set: vec!["image.tag=hunter2".into()], ..files(&folder.arg("t.j2")) };
        let problem = refused(run(&request), words);
        assert!(problem.contains("t.j2:2:") && !problem.contains("hunter2"), "{problem}");
    }
}

#[test]
fn only_j2_files_are_templates() {
    let folder = Folder::with(&[("a.yaml", &format!("{}data: {{a: '{{{{ x }}}}'}}\n", config_map("a")))]);
    let rendered = run(&Request { set: vec!["x=1".into()], ..files(&folder.arg("")) }).unwrap();
    assert_eq!(rendered.manifests[0].object["data"]["a"], "{{ x }}");
    assert!(rendered.warnings[0].contains("no effect"));
}

#[test]
fn a_file_of_values_is_not_read_as_a_manifest() {
    let folder = Folder::with(&[("a.yaml.j2", &config_map("{{ name }}")), ("values.yaml", "name: a")]);
    assert_eq!(names(run(&Request { values: vec![folder.path("values.yaml")], ..files(&folder.arg("")) })), ["a"]);
}

#[test]
fn a_bad_setting_is_refused_without_its_value() {
    let problem = refused(run(&Request { set: vec!["hunter2".into()], ..Request::default() }), "has no `=`");
    assert!(!problem.contains("hunter2"));
}
