//! What differs between two objects, field by field.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Object;
use crate::object::{entries, items, keys};

/// One field that changes. A side where the field is absent is null.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldChange {
    /// Such as `spec.template.spec.containers[name=web].image`.
    pub path: String,
    pub old: Value,
    pub new: Value,
}

/// Fields that tell one list item from another, in the order they are tried.
const ITEM_KEYS: [&str; 7] = ["name", "mountPath", "containerPort", "port", "host", "key", "type"];

/// The object without what is no part of a diff: status, the server's bookkeeping and our own.
pub fn comparable(object: &Object) -> Object {
    let keep = |value: &Value, dropped: &[&str]| -> Value {
        let kept = entries(value).filter(|(key, _)| !dropped.contains(&key.as_str()));
        Value::Object(kept.map(|(key, value)| (key.clone(), value.clone())).collect())
    };
    let mut copy = Object(keep(object, &["status", "metadata"]));
    let bookkeeping = ["managedFields", "resourceVersion", "generation", "uid", "creationTimestamp", "selfLink"];
    copy.set(&["metadata"], keep(&object["metadata"], &bookkeeping));
    copy.take(&["metadata", "annotations", keys::REVISION]);
    copy.take(&["metadata", "annotations", keys::LENT]);
    if entries(&copy["metadata"]["annotations"]).next().is_none() {
        copy.take(&["metadata", "annotations"]);
    }
    copy
}

/// Every field that differs. The result is empty exactly when the two are equal.
pub fn between(old: &Value, new: &Value) -> Vec<FieldChange> {
    let mut changes = Vec::new();
    compare("", Some(old), Some(new), &mut changes);
    changes
}

/// Like [`between`], for when the server could not be asked what `wanted` becomes: only the fields that it names.
pub fn estimate(live: &Object, wanted: &Object) -> Vec<FieldChange> {
    let mut changes = between(&comparable(live), &comparable(wanted));
    changes.retain(|change| !change.new.is_null() && change.path != "apiVersion");
    changes
}

/// The fields that the server calls immutable. Where it names only their parent, the changes say which they are.
pub fn name_immutable(fields: &[&str], changes: &[FieldChange]) -> String {
    let mutable = [
        "replicas",
        "template",
        "updateStrategy",
        "persistentVolumeClaimRetentionPolicy",
        "minReadySeconds",
        "ordinals",
        "resources",
    ];
    let under_spec = changes.iter().filter_map(|change| change.path.strip_prefix("spec.")?.split(['.', '[']).next());
    let culprits: BTreeSet<String> =
        under_spec.filter(|field| !mutable.contains(field)).map(|field| format!("spec.{field}")).collect();
    let named = fields.iter().flat_map(|field| match *field {
        "spec" if !culprits.is_empty() => culprits.iter().cloned().collect(),
        field => vec![field.to_owned()],
    });
    named.collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>().join(", ")
}

/// The path of the field `key` of the map at `path`.
pub fn child_path(path: &str, key: &str) -> String {
    let plain = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    match (plain, path.is_empty()) {
        (true, true) => key.to_owned(),
        (true, false) => format!("{path}.{key}"),
        (false, _) => format!("{path}[{}]", Value::from(key)),
    }
}

fn compare(path: &str, old: Option<&Value>, new: Option<&Value>, changes: &mut Vec<FieldChange>) {
    if old == new {
        return;
    }
    let before = changes.len();
    let (old, new) = (old.unwrap_or(&Value::Null), new.unwrap_or(&Value::Null));
    match (old, new) {
        // A map that comes or goes is shown by its fields, which is what people search a plan for.
        (Value::Object(_), Value::Object(_) | Value::Null) | (Value::Null, Value::Object(_)) => {
            let keys: BTreeSet<&String> = entries(old).chain(entries(new)).map(|(key, _)| key).collect();
            for key in keys {
                compare(&child_path(path, key), old.get(key), new.get(key), changes);
            }
        }
        (Value::Array(_), Value::Array(_) | Value::Null) | (Value::Null, Value::Array(_)) => {
            compare_lists(path, items(old), items(new), changes);
        }
        _ => {}
    }
    if changes.len() == before {
        changes.push(FieldChange { path: path.to_owned(), old: old.clone(), new: new.clone() });
    }
}

/// Adds nothing for lists that are best shown whole.
fn compare_lists(path: &str, old: &[Value], new: &[Value], changes: &mut Vec<FieldChange>) {
    let keyed = ITEM_KEYS.iter().find_map(|key| Some((key, names(old, key)?, names(new, key)?)));
    let Some((key, old_names, new_names)) = keyed else {
        if old.len() == new.len() && old.iter().chain(new).all(Value::is_object) {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                compare(&format!("{path}[{index}]"), Some(old), Some(new), changes);
            }
        }
        return;
    };
    let old_items: HashMap<&String, &Value> = old_names.iter().zip(old).collect();
    let kept: HashSet<&String> = new_names.iter().filter(|name| old_items.contains_key(name)).collect();
    let item_path = |name: &str| format!("{path}[{key}={name}]");
    for (name, item) in old_names.iter().zip(old).filter(|(name, _)| !kept.contains(name)) {
        changes.push(FieldChange { path: item_path(name), old: item.clone(), new: Value::Null });
    }
    for (name, item) in new_names.iter().zip(new) {
        match old_items.get(name) {
            Some(old) => compare(&item_path(name), Some(old), Some(item), changes),
            None => changes.push(FieldChange { path: item_path(name), old: Value::Null, new: item.clone() }),
        }
    }
    // Order has meaning in lists such as `env` and `initContainers`.
    let order = |names: &[String]| -> Value { names.iter().filter(|name| kept.contains(name)).cloned().collect() };
    let (old, new) = (order(&old_names), order(&new_names));
    if old != new {
        changes.push(FieldChange { path: format!("{path}[*].{key}"), old, new });
    }
}

/// Each item's value for `key`, if all have one and no two share it.
fn names(list: &[Value], key: &str) -> Option<Vec<String>> {
    let name = |item: &Value| match &item[key] {
        Value::String(name) => Some(name.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    };
    let names: Vec<String> = list.iter().map(name).collect::<Option<_>>()?;
    (names.iter().collect::<HashSet<_>>().len() == names.len()).then_some(names)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::arbitrary;

    fn paths(old: Value, new: Value) -> Vec<String> {
        between(&old, &new).into_iter().map(|change| change.path).collect()
    }

    #[test]
    fn lists_are_keyed_by_name() {
        let old = json!({"env": [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]});
        let new = json!({"env": [{"name": "Z"}, {"name": "A", "value": "1"}, {"name": "B", "value": "3"}]});
        assert_eq!(paths(old, new), ["env[name=Z]", "env[name=B].value"]);
    }

    #[test]
    fn a_new_order_is_a_change() {
        let changes =
            between(&json!({"l": [{"name": "a"}, {"name": "b"}]}), &json!({"l": [{"name": "b"}, {"name": "a"}]}));
        assert_eq!(changes, [FieldChange { path: "l[*].name".into(), old: json!(["a", "b"]), new: json!(["b", "a"]) }]);
    }

    #[test]
    fn awkward_keys_are_quoted() {
        assert_eq!(paths(json!({}), json!({"data": {"a.b/c": "1"}})), [r#"data["a.b/c"]"#]);
    }

    proptest! {
        #![proptest_config(arbitrary::config())]

        #[test]
        fn it_is_empty_exactly_when_nothing_differs(old in arbitrary::json(), new in arbitrary::json()) {
            prop_assert_eq!(between(&old, &new).is_empty(), old == new);
            prop_assert!(between(&old, &old).is_empty());
        }

        #[test]
        fn the_way_back_is_its_mirror(old in arbitrary::json(), new in arbitrary::json()) {
            let sorted = |mut all: Vec<String>| { all.sort(); all };
            let there = between(&old, &new).iter().map(|c| format!("{} {} {}", c.path, c.old, c.new)).collect();
            let back = between(&new, &old).iter().map(|c| format!("{} {} {}", c.path, c.new, c.old)).collect();
            prop_assert_eq!(sorted(there), sorted(back));
        }
    }
}
