//! Files, folders, encodings, faults and limits.

use std::os::unix::fs::symlink;
use std::process::Command;

use lockage_source::{parse_manifests, parse_value, read_objects};
use serde_json::json;

use crate::support::{Folder, config_map, files, names, refused, run};

#[test]
fn every_encoding_and_line_end_reads_the_same() {
    let clean = format!("{}data:\n  a: |\n    é😀\n    two\n---\n{}", config_map("one"), config_map("two"));
    let marked = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let variants: [Vec<u8>; 8] = [
        marked.clone().into(),
        clean.replace('\n', "\r").into(),
        clean.replace("---\n", "\u{feff}---\n").into(),
        clean.replace("---\n", "---\n\u{feff}").into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        clean.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.chars().flat_map(|character| u32::from(character).to_le_bytes()).collect(),
    ];
    let wanted = parse_manifests(clean.into(), "f").unwrap();
    assert_eq!(wanted[0].object["data"]["a"], "é😀\ntwo\n");
    for variant in variants {
        assert_eq!(parse_manifests(variant, "f").unwrap(), wanted);
    }
    assert_eq!(parse_manifests(b"a: 1\nb: caf\xe9\n".to_vec(), "f").unwrap_err()[0].place.to_string(), "f:2:7");
}

#[test]
fn a_folder_is_read_in_order_without_hidden_entries_or_loops() {
    let folder = Folder::with(&[
        ("b.YAML", &config_map("b")),
        ("a/z.yml", &config_map("a")),
        ("c.json", r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}}"#),
        ("d.yaml", "# nothing\n---\n---\n"),
        (".git/x.yaml", "{"),
        ("README.md", "{"),
    ]);
    symlink("..", folder.path("a/loop")).unwrap();
    symlink("self", folder.path("self")).unwrap();
    assert_eq!(names(run(&files(&folder.arg("")))), ["a", "b", "c"]);
    symlink("gone", folder.path("e.yaml")).unwrap();
    refused(run(&files(&folder.arg(""))), "e.yaml: there is no such file");
}

#[test]
fn a_named_pipe_is_read_when_named_and_refused_in_a_folder() {
    let folder = Folder::with(&[]);
    assert!(Command::new("mkfifo").arg(folder.path("pipe.yaml")).status().unwrap().success());
    refused(run(&files(&folder.arg(""))), "not a regular file");
    std::thread::scope(|scope| {
        scope.spawn(|| folder.write("pipe.yaml", config_map("piped")));
        assert_eq!(names(run(&files(&folder.arg("pipe.yaml")))), ["piped"]);
    });
}

#[test]
fn lists_are_unpacked_with_each_items_position() {
    let text = "kind: List\nitems:\n- apiVersion: v1\n  kind: SecretList\n  items:\n  - metadata: {name: a}\n\
                - {apiVersion: x/v1, kind: AllowList, metadata: {name: b}}\n---\n\
                {\"kind\": \"PodList\", \"apiVersion\": \"v1\", \"items\": [\n\t{\"metadata\": {\"name\": \"c\"}}]}";
    let read = parse_manifests(text.into(), "f").unwrap();
    let read: Vec<_> = read.iter().map(|manifest| format!("{} {}", manifest.place, manifest.object.id())).collect();
    assert_eq!(read, ["f:6:5 Secret a", "f:7:3 AllowList b", "f:10:2 Pod c"]);
}

#[test]
fn every_fault_is_listed_at_once_without_its_value() {
    let text = "a: [hunter2\n---\nmetadata: {generateName: x}\n---\napiVersion: apps/v1\nkind: Deployment\nmetadata:\n  \
                name: web\n  namespace: 12\n  labels: {a/b: 1.5}\nspec:\n  template:\n    metadata:\n      annotations:\n        \
                scrape: yes\n---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata: {a: hunter2!, b: \"aG\\nk=\"}\n\
                stringData: {pin: 4321}\n---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\n---\nhunter2\n---\na: {{ b }}";
    let folder = Folder::with(&[("f.yaml", text)]);
    assert_eq!(
        folder.problems(run(&files(&folder.arg("f.yaml")))),
        [
            "f.yaml:1:4: broken YAML: unclosed bracket '['; check the indentation, quotes and brackets here and just above",
            "f.yaml:3:1: the object has no apiVersion; add one, such as `apiVersion: apps/v1`",
            "f.yaml:3:1: the object has no kind; add one, such as `kind: ConfigMap`",
            "f.yaml:3:12: the object has only a generateName; give it a metadata.name, by which later runs can find it",
            "f.yaml:9:3: metadata.namespace is a number, not a string; put it in quotes",
            "f.yaml:10:12: the label `a/b` is a number, not a string; put it in quotes",
            "f.yaml:15:9: the annotation `scrape` is a boolean, not a string; put it in quotes",
            "f.yaml:20:8: the Secret's data entry `a` is not base64; encode it, or move it to stringData",
            "f.yaml:21:14: the stringData entry `pin` is a number, not a string; put it in quotes",
            "f.yaml:27:1: this is a string, not a Kubernetes object; write a map with apiVersion, kind and metadata",
            "f.yaml:29:5: a map or a list is used as a key; quote a value that starts with {{, or name the file *.j2 if it is a Jinja template",
            "f.yaml:23:1: Secret s is also at f.yaml:17:1; remove or rename one of them",
        ]
    );
}

#[test]
fn a_missing_separator_draws_a_warning() {
    let folder = Folder::with(&[("f.yaml", &(config_map("a") + &config_map("b")))]);
    let rendered = run(&files(&folder.arg("f.yaml"))).unwrap();
    assert!(rendered.warnings[0].contains("f.yaml:6:1: `kind` is given twice"), "{:?}", rendered.warnings);
}

#[test]
fn a_kustomization_or_chart_names_its_flag() {
    let flux = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: flux}\n";
    let folder = Folder::with(&[
        ("k/kustomization.yaml", "resources: [a.yaml]\n"),
        ("c/Chart.yaml", "apiVersion: v2\nname: c\n"),
        ("c/templates/a.yaml", "{{ x }}"),
        ("flux/kustomization.yaml", flux),
    ]);
    refused(run(&files(&folder.arg("k"))), "use -k ");
    refused(run(&files(&folder.arg("c"))), "use --chart ");
    assert_eq!(names(run(&files(&folder.arg("flux")))), ["flux"]);
}

#[test]
fn objects_to_judge_come_as_written() {
    let pod = r#"{"apiVersion": "v1", "kind": "Pod", "metadata": {"labels": {"a": null}}, "status": {"n": 1.0}}"#;
    let folder = Folder::with(&[
        ("good.jsonl", &format!("{pod}\n{pod}\u{feff}{pod}\n")),
        ("bad.jsonl", &format!("{pod}\n{{\"kind\": oops}}\n{{\"kind\": \"Pod\"}}\n")),
    ]);
    let read = read_objects(&[folder.arg("good.jsonl")]).unwrap();
    assert_eq!(read.iter().map(|manifest| manifest.place.line).collect::<Vec<_>>(), [1, 2, 2]);
    assert_eq!(read[2].object["status"], json!({"n": 1}));
    assert_eq!(read[2].object["metadata"], json!({"labels": {"a": null}}));
    let problems = folder.problems(read_objects(&[folder.arg("bad.jsonl")]));
    assert!(problems[0].starts_with("bad.jsonl:2:10: broken JSON"), "{problems:?}");
    assert!(problems[1].starts_with("bad.jsonl:3:1: the object has no apiVersion"), "{problems:?}");
}

#[test]
fn a_long_stream_keeps_its_order_and_lines() {
    let text: String = (0..5000).map(|index| format!("---\n{}", config_map(&format!("n{index}")))).collect();
    let read = parse_manifests(text.into(), "f").unwrap();
    assert_eq!(read.len(), 5000);
    for (index, manifest) in read.iter().enumerate() {
        assert_eq!((manifest.object.name(), manifest.place.line), (&*format!("n{index}"), index * 5 + 2));
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let message = |text: &str| parse_value(text, "f").unwrap_err()[0].message.clone();
    let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    assert!(parse_value(&nested(120), "f").is_ok());
    assert!(parse_value(&"- ".repeat(120), "f").is_ok());
    let chain: String = (1..200).map(|at| format!("a{at}: &a{at} [*a{}]\n", at - 1)).collect();
    for deep in
        [nested(121), nested(100_000), "- ".repeat(100_000), "{a: ".repeat(100_000), format!("a: &a0 1\n{chain}")]
    {
        assert_eq!(message(&deep), "maps and lists are nested more than 120 deep");
    }
    let laughs: String =
        (1..12).map(|at| format!("a{at}: &a{at} [{}]\n", format!("*a{},", at - 1).repeat(9))).collect();
    assert!(message(&format!("a: &a0 {}\n{laughs}", "x".repeat(1000))).contains("aliases expand past the limit"));

    let folder = Folder::with(&[]);
    std::fs::File::create(folder.path("big.yaml")).unwrap().set_len(257 << 20).unwrap();
    refused(run(&files(&folder.arg("big.yaml"))), "larger than the limit of 256 MiB");
}

#[test]
fn a_value_is_one_document_of_any_shape() {
    assert_eq!(parse_value("---\n- op: add\n", "-p").unwrap(), json!([{"op": "add"}]));
    assert_eq!(parse_value("a: 1\n---\nb: 2", "-p").unwrap_err()[0].place.to_string(), "-p:3:1");
    assert_eq!(parse_value("# no\n", "-p").unwrap_err()[0].message, "it is empty");
    assert!(parse_value("a: 1\0\nb: 2", "-p").unwrap_err()[0].message.contains("control character"));
}

#[test]
fn a_slip_of_pasting_is_named() {
    for (text, remedy) in [
        ("```yaml\na: 1\n```", "Markdown fence"),
        ("a:\u{a0}1\nb: 2", "no-break spaces"),
        ("// note\n{\n\"a\": 1}", "// comment"),
        ("a:\n\tb: 1", "not tabs"),
    ] {
        let problems = parse_value(text, "f").unwrap_err();
        assert!(problems[0].remedy.contains(remedy), "{problems:?}");
    }
}

#[test]
fn json_that_never_closes_is_scanned_once() {
    let problems = parse_value(&format!("{{}}\n{}", "{\"a\": [\n".repeat(100_000)), "f").unwrap_err();
    assert!(problems.len() <= 3, "{} problems", problems.len());
}

#[test]
fn an_empty_file_draws_a_warning() {
    let folder = Folder::with(&[("f.yaml", "\n")]);
    assert!(run(&files(&folder.arg(""))).unwrap().warnings[0].ends_with("f.yaml is empty"));
}

#[test]
fn a_float_keeps_its_last_digit_in_json_as_in_yaml() {
    for text in ["[51.248178375505404]", "- 51.248178375505404"] {
        assert_eq!(parse_value(text, "f").unwrap().to_string(), "[51.248178375505404]");
    }
}
