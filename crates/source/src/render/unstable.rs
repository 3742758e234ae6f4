//! Finds what differs between two renders of the same input: random passwords, fresh certificates.

use std::collections::{BTreeSet, HashMap};

use lockage_core::Manifest;
use lockage_core::object::id::kinds;
use lockage_core::release::is_helm_test;
use lockage_yaml::child;
use serde_json::Value;

use crate::load::Loaded;
use crate::text::printable;

/// Notes in `loaded` each field that `again` has otherwise.
pub fn mark(loaded: &mut Loaded, again: &[Manifest], chart: &str) {
    let again: HashMap<_, _> = again.iter().map(|manifest| (manifest.object.id(), &manifest.object)).collect();
    for Manifest { object, unstable, .. } in &mut loaded.manifests {
        let id = object.id();
        let Some(other) = again.get(&id) else {
            let warning = format!("{chart} gives {id} a new name on each render, so an apply gives it another");
            // A test hook is given a name of its own at each run.
            loaded.warnings.extend((!is_helm_test(object)).then(|| printable(&warning)));
            continue;
        };
        let mut pointers = Vec::new();
        differences(object, other, "", &mut pointers);
        if !pointers.is_empty() {
            let paths = pointers.join(", ");
            let warning = format!(
                "{chart} renders {id} differently each time, at {paths}; an apply keeps what it generated before"
            );
            loaded.warnings.push(printable(&warning));
            // A Secret's `stringData` is sent, and stored, as `data`.
            let stored = |pointer: String| match pointer.strip_prefix("/stringData") {
                Some(key) if id.gk() == kinds::SECRET => format!("/data{key}"),
                _ => pointer,
            };
            *unstable = pointers.into_iter().map(stored).collect();
        }
    }
}

fn differences(one: &Value, other: &Value, pointer: &str, found: &mut Vec<String>) {
    match (one, other) {
        _ if one == other => {}
        (Value::Object(ones), Value::Object(others)) => {
            for key in ones.keys().chain(others.keys()).collect::<BTreeSet<_>>() {
                differences(&one[key], &other[key], &child(pointer, key), found);
            }
        }
        (Value::Array(ones), Value::Array(others)) if ones.len() == others.len() => {
            for (index, (one, other)) in ones.iter().zip(others).enumerate() {
                differences(one, other, &child(pointer, index), found);
            }
        }
        _ => found.push(pointer.to_owned()),
    }
}
