//! What makes a value an object that can be sent to a cluster. No message shows a value.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use lockage_core::object::id::kinds;
use lockage_core::object::{items, text};
use lockage_core::release::name_hook;
use lockage_core::{FieldProblem, Object};
use lockage_yaml::{child, type_name};
use serde_json::Value;

use crate::load::sops;
use crate::text::printable;

/// Why objects are being read.
#[derive(Clone, Copy, PartialEq)]
pub enum LoadFor {
    Apply,
    /// To be judged as they are, which takes no more than a kind.
    Inspect,
}

/// The objects in a value and their faults, each with its JSON pointer.
#[derive(Default)]
pub struct Found {
    pub objects: Vec<(String, Object)>,
    pub faults: Vec<FieldProblem>,
}

/// Unpacks lists and checks each object. A faulty one is kept too, if it has an identity, so that its twin is noticed.
pub fn objects(value: Value, pointer: &str, load_for: LoadFor) -> Found {
    let mut found = Found::default();
    match value {
        Value::Array(list) if list.iter().any(Value::is_object) => {
            for (index, item) in list.into_iter().enumerate() {
                found.take(item, child(pointer, index), load_for);
            }
        }
        _ => found.take(value, pointer.to_owned(), load_for),
    }
    found
}

impl Found {
    fn fault(&mut self, pointer: impl Into<String>, message: impl Into<String>, remedy: impl Into<String>) {
        self.faults.push(FieldProblem::new(pointer, message, remedy));
    }

    fn take(&mut self, value: Value, pointer: String, load_for: LoadFor) {
        if !value.is_object() {
            let message = format!("this is {}, not a Kubernetes object", type_name(&value));
            return self.fault(pointer, message, "write a map with apiVersion, kind and metadata");
        }
        if load_for == LoadFor::Apply && sops::is_encrypted(&value) {
            let remedy = "keep it in a file of its own, read as a plain manifest or a kustomization's resource";
            return self.fault(pointer, "this is encrypted with SOPS, and cannot be decrypted where it is", remedy);
        }
        let mut object = Object(value);
        if object.kind() == "List" || object.kind().ends_with("List") && object.get("items").is_some() {
            return self.take_list(object, &pointer, load_for);
        }
        if object.group() == "kustomize.config.k8s.io" {
            let remedy = "give its folder with -k, or add `kustomize: {}` to the App's source";
            return self.fault(pointer, "this is a kustomization, not an object", remedy);
        }
        let mut named = self.required(&object, &pointer, "/kind", "add one, such as `kind: ConfigMap`");
        named &= self.required(&object, &pointer, "/apiVersion", "add one, such as `apiVersion: apps/v1`");
        if load_for == LoadFor::Apply {
            name_hook(&mut object);
            named &= self.check_identity(&object, &pointer);
            self.check_maps(&mut object, &pointer);
        }
        if named {
            self.objects.push((pointer, object));
        }
    }

    fn take_list(&mut self, mut list: Object, pointer: &str, load_for: LoadFor) {
        let pointer = child(pointer, "items");
        let members = match list.take(&["items"]) {
            Some(Value::Array(members)) => members,
            Some(Value::Null) => Vec::new(),
            // More likely a slip than an empty app, which would be pruned.
            None => return self.fault(pointer, "the List has no items", "add `items`, or `items: []` for none"),
            Some(other) => return self.fault(pointer, format!("items is {}", type_name(&other)), "make it a list"),
        };
        let kind = list.kind().strip_suffix("List").unwrap_or_default();
        for (index, mut member) in members.into_iter().enumerate() {
            // The API server leaves the type off the items of a typed list.
            if let Some(map) = member.as_object_mut().filter(|_| !kind.is_empty()) {
                map.entry("kind").or_insert_with(|| kind.into());
                map.entry("apiVersion").or_insert_with(|| list.api_version().into());
            }
            self.take(member, child(&pointer, index), load_for);
        }
    }

    fn required(&mut self, object: &Object, pointer: &str, field: &str, remedy: &str) -> bool {
        let name = || field[1..].replace('/', ".");
        let (message, remedy) = match object.pointer(field) {
            Some(Value::String(text)) if !text.is_empty() => return true,
            None | Some(Value::Null | Value::String(_)) => (format!("the object has no {}", name()), remedy),
            Some(other) => (format!("{} is {}, not a string", name(), type_name(other)), string_remedy(other)),
        };
        self.fault(format!("{pointer}{field}"), message, remedy);
        false
    }

    fn check_identity(&mut self, object: &Object, pointer: &str) -> bool {
        let metadata = &object["metadata"];
        if !metadata["namespace"].is_null() && !metadata["namespace"].is_string() {
            self.required(object, pointer, "/metadata/namespace", "");
        }
        if metadata["name"].is_null() && !text(&metadata["generateName"]).is_empty() {
            let remedy = "give it a metadata.name, by which later runs can find it";
            self.fault(format!("{pointer}/metadata/generateName"), "the object has only a generateName", remedy);
            return false;
        }
        self.required(object, pointer, "/metadata/name", "add one")
    }

    fn check_maps(&mut self, object: &mut Object, pointer: &str) {
        let mut holders = vec![String::new()];
        // What a custom resource calls a template is its own affair.
        if matches!(object.group(), "" | "apps" | "batch") {
            let templates = ["/template", "/spec/template", "/spec/jobTemplate", "/spec/jobTemplate/spec/template"];
            holders.extend(templates.into_iter().filter(|at| object.pointer(at).is_some()).map(str::to_owned));
            let claims = items(&object["spec"]["volumeClaimTemplates"]).len();
            holders.extend((0..claims).map(|index| child("/spec/volumeClaimTemplates", index)));
        }
        for holder in holders {
            self.check_strings(object, pointer, &format!("{holder}/metadata/labels"), "label");
            self.check_strings(object, pointer, &format!("{holder}/metadata/annotations"), "annotation");
        }
        if object.gk() == kinds::SECRET {
            self.check_strings(object, pointer, "/stringData", "stringData entry");
            self.check_strings(object, pointer, "/data", "data entry");
            for (key, _) in lockage_core::object::entries(&object["data"])
                .filter(|(_, value)| !is_base64(text(value)) && !is_deferred(value))
            {
                let message = format!("the Secret's data entry `{}` is not base64", printable(key));
                self.fault(child(&format!("{pointer}/data"), key), message, "encode it, or move it to stringData");
            }
        }
    }

    fn check_strings(&mut self, object: &mut Object, pointer: &str, field: &str, noun: &str) {
        match object.pointer_mut(field) {
            None | Some(Value::Null) => {}
            Some(Value::Object(map)) => {
                for (key, value) in map.iter_mut().filter(|(_, value)| !value.is_string()) {
                    if value.is_null() {
                        // As the API server reads it.
                        *value = "".into();
                    } else {
                        let message = format!("the {noun} `{}` is {}, not a string", printable(key), type_name(value));
                        self.fault(child(&format!("{pointer}{field}"), key), message, string_remedy(value));
                    }
                }
            }
            Some(other) => {
                let message = format!("{} is {}, not a map", field[1..].replace('/', "."), type_name(other));
                self.fault(format!("{pointer}{field}"), message, "write it as `key: value` lines");
            }
        }
    }
}

/// Whether a Secret's data entry may yet be made base64 by a variable. It is checked once those are in.
pub fn is_deferred(value: &Value) -> bool {
    text(value).contains("${")
}

pub fn string_remedy(value: &Value) -> &'static str {
    if value.is_array() || value.is_object() { "write it as one string" } else { "put it in quotes" }
}

/// Whether Go's decoder takes it: padded, with any line breaks.
fn is_base64(text: &str) -> bool {
    const GO: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    GO.decode(text.replace(['\n', '\r'], "")).is_ok()
}
