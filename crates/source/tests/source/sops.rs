//! The real sops, with an age key that guards nothing else.

use lockage_source::Request;
use serde_json::json;

use crate::helm::CHART;
use crate::server::{Server, reply};
use crate::support::{APP, Folder, config_map, refused, run, with_object};

const RECIPIENT: &str = "age1q85p6v9pl3ffpd08wsd7g8vrm4jxw3ga7g4un6n5sh0thvdzt95quwpy03";
const IDENTITY: &str = "AGE-SECRET-KEY-105T5CR06FGGM7XAY2D8QH0MLGSURA5AX5YHXW0TKCFETL63WT88SGYRPMA";

const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata:\n    name: s\ndata:\n    password: aHVudGVyMg==\n";

/// Encrypts the file in place, and gives its new text.
fn encrypt(folder: &Folder, name: &str, fields: &str) -> String {
    let text = folder.exec("sops", &["--encrypt", "--age", RECIPIENT, "--encrypted-regex", fields, name]) + "\n";
    folder.write(name, &text);
    text
}

fn with_key(mut request: Request) -> Request {
    request.env.insert("SOPS_AGE_KEY".into(), IDENTITY.into());
    request
}

#[test]
fn an_encrypted_file_needs_its_key_and_its_mac() {
    let folder = Folder::with(&[("s.yaml", SECRET)]);
    let encrypted = encrypt(&folder, "s.yaml", "^data$");
    let request = Request { files: vec![folder.arg("s.yaml")], ..folder.request(&["sops"]) };
    refused(run(&request), "no key at hand opens it");
    let wanted =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "data": {"password": "aHVudGVyMg=="}});
    assert_eq!(run(&with_key(request.clone())).unwrap().manifests[0].object.0, wanted);

    let from_secret = with_object(folder.request(&["sops"]), &[("age.agekey", &format!("# a comment\n{IDENTITY}\n"))]);
    let rendered = folder.render_sources("{path: s.yaml, sops: {secretRef: {name: it}}}", &from_secret);
    assert_eq!(rendered.unwrap().manifests[0].object.0, wanted);

    folder.write("app.yaml", format!("{APP}---\n{encrypted}"));
    let app = lockage_source::read_app(&folder.path("app.yaml")).unwrap();
    refused(lockage_source::render(&Request::default(), Some(&app), &|_| {}), "cannot be decrypted where it is");

    folder.write("s.yaml", encrypted.replace("name: s", "name: t"));
    refused(run(&with_key(request)), "its MAC does not match");
}

#[test]
fn whatever_is_decrypted_is_confidential_but_for_the_objects_name() {
    let thing =
        "apiVersion: x/v1\nkind: Thing\nmetadata: {name: t}\nspec:\n  list:\n  # a comment\n  - hunter2\n  pin: 4321\n";
    let folder = Folder::with(&[
        ("a.yaml", &format!("{thing}---\n{SECRET}")),
        ("b.json", r#"{"apiVersion": "x/v1", "kind": "J", "metadata": {"name": "j"}, "v": "hush"}"#),
    ]);
    encrypt(&folder, "a.yaml", ".*");
    encrypt(&folder, "b.json", "^v$");
    let manifests =
        run(&with_key(Request { files: vec![folder.arg("")], ..folder.request(&["sops"]) })).unwrap().manifests;
    assert_eq!(manifests[0].object["spec"], json!({"list": ["hunter2"], "pin": 4321}));
    let confidential: Vec<_> = manifests.iter().map(|manifest| manifest.confidential.join(" ")).collect();
    assert_eq!(confidential, ["hunter2 4321", "aHVudGVyMg==", "hush"]);
}

#[test]
fn encrypted_values_and_resources_pass_through_renderers() {
    let folder = Folder::with(&[
        ("base/s.yaml", SECRET),
        ("base/kustomization.yaml", "resources: [s.yaml]"),
        ("k/kustomization.yaml", "namePrefix: prod-\nresources: [../base]"),
        ("g/kustomization.yaml", "secretGenerator: [{name: g, envs: [a.env]}]"),
        ("g/a.env", "password=hunter2\n"),
        ("c/Chart.yaml", CHART),
        ("c/templates/a.yaml", &(config_map("a") + "data: {url: 'db://{{ .Values.password }}@db'}")),
        ("values.yaml", "password: hunter2\nunused: hush\n"),
    ]);
    for name in ["base/s.yaml", "g/a.env", "values.yaml"] {
        encrypt(&folder, name, "^password|unused$");
    }
    let request = with_key(folder.request(&["sops", "kustomize", "helm"]));
    let secret = &folder.render_sources("{path: k, kustomize: {}}", &request).unwrap().manifests[0].object;
    assert_eq!(
        (secret.name(), &secret["data"], secret.get("sops")),
        ("prod-s", &json!({"password": "aHVudGVyMg=="}), None)
    );
    refused(folder.render_sources("{path: k, kustomize: {}}", &folder.request(&[])), "no key at hand");
    refused(folder.render_sources("{path: g, kustomize: {}}", &request), "generated from a file encrypted");
    let rendered = folder.render_sources("{path: c, helm: {valuesFiles: [values.yaml]}}", &request).unwrap();
    assert_eq!(rendered.manifests[0].object["data"]["url"], "db://hunter2@db");
    assert_eq!(rendered.manifests[0].confidential, ["hunter2"]);
}

#[test]
fn a_confined_source_is_decrypted_only_with_its_own_secret() {
    let folder = Folder::with(&[("s.yaml", SECRET)]);
    let encrypted = encrypt(&folder, "s.yaml", "^data$");
    let request = Request { confined: Some(Default::default()), ..with_key(folder.request(&["sops"])) };
    let request = with_object(request, &[("s.yaml", &encrypted), ("age.agekey", IDENTITY)]);
    refused(folder.render_sources("{configMap: {name: it}}", &request), "sops.secretRef");
    let rendered = folder.render_sources("{configMap: {name: it}, sops: {secretRef: {name: it}}}", &request);
    assert_eq!(rendered.unwrap().manifests[0].object["data"]["password"], "aHVudGVyMg==");
}

#[test]
fn a_confined_source_has_no_key_service_asked() {
    let (folder, vault) = (Folder::with(&[("s.yaml", SECRET)]), Server::start(|_| reply("403 Forbidden", "")));
    let encrypted = lockage_source::parse_value(&encrypt(&folder, "s.yaml", "^data$"), "s.yaml").unwrap();
    let key = json!([{"vault_address": vault.url(""), "engine_path": "sops", "key_name": "shop", "enc": "vault:v1:x"}]);
    for (field, value) in [("hc_vault", key.clone()), ("key_groups", json!([{"hc_vault": key}]))] {
        let mut file = encrypted.clone();
        file["sops"][field] = value;
        let request = Request { confined: Some(Default::default()), ..folder.request(&["sops"]) };
        let request = with_object(request, &[("s.json", &file.to_string()), ("age.agekey", IDENTITY)]);
        let rendered = folder.render_sources("{configMap: {name: it}, sops: {secretRef: {name: it}}}", &request);
        refused(rendered, "the controller asks no key service");
    }
    assert_eq!(vault.take_targets(), Vec::<String>::new());
}
