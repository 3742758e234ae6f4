//! A Kubernetes object of any kind, read without trusting its shape.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::object::id::{AppId, GroupKind, ObjectRef, split_api_version};

/// Any object, as JSON. Reading a field that is absent or of the wrong type gives an empty value, never a panic.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Object(pub Value);

impl Object {
    pub fn api_version(&self) -> &str {
        text(&self["apiVersion"])
    }

    pub fn group(&self) -> &str {
        split_api_version(self.api_version()).0
    }

    pub fn version(&self) -> &str {
        split_api_version(self.api_version()).1
    }

    pub fn kind(&self) -> &str {
        text(&self["kind"])
    }

    /// Group and kind, in a form to `match` on.
    pub fn gk(&self) -> (&str, &str) {
        (self.group(), self.kind())
    }

    pub fn group_kind(&self) -> GroupKind {
        GroupKind::new(self.group(), self.kind())
    }

    pub fn id(&self) -> ObjectRef {
        ObjectRef::new(self.group(), self.kind(), self.namespace(), self.name())
    }

    /// For an App or a Fleet: the app that it stands for.
    pub fn app_id(&self) -> AppId {
        AppId { namespace: self.namespace().to_owned(), name: self.name().to_owned() }
    }

    pub fn name(&self) -> &str {
        text(&self["metadata"]["name"])
    }

    pub fn namespace(&self) -> &str {
        text(&self["metadata"]["namespace"])
    }

    pub fn uid(&self) -> &str {
        text(&self["metadata"]["uid"])
    }

    pub fn resource_version(&self) -> &str {
        text(&self["metadata"]["resourceVersion"])
    }

    pub fn generation(&self) -> Option<i64> {
        self["metadata"]["generation"].as_i64()
    }

    pub fn is_terminating(&self) -> bool {
        !self["metadata"]["deletionTimestamp"].is_null()
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self["metadata"]["labels"][key].as_str()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self["metadata"]["annotations"][key].as_str()
    }

    /// The entry of `status.conditions` with this type.
    pub fn condition(&self, kind: &str) -> Option<&Value> {
        items(&self["status"]["conditions"]).iter().find(|condition| condition["type"] == kind)
    }

    /// Sets the field at `path`, making maps on the way in place of whatever is not one.
    pub fn set(&mut self, path: &[&str], value: impl Into<Value>) {
        let mut at = &mut self.0;
        for key in path {
            if !at.is_object() {
                *at = Value::Object(Map::new());
            }
            at = &mut at[*key];
        }
        *at = value.into();
    }

    /// Removes and returns the field at `path`.
    pub fn take(&mut self, path: &[&str]) -> Option<Value> {
        let (last, parents) = path.split_last()?;
        let parent = parents.iter().try_fold(&mut self.0, |at, key| at.get_mut(*key))?;
        parent.as_object_mut()?.remove(*last)
    }

    pub fn set_label(&mut self, key: &str, value: &str) {
        self.set(&["metadata", "labels", key], value);
    }

    pub fn set_annotation(&mut self, key: &str, value: &str) {
        self.set(&["metadata", "annotations", key], value);
    }
}

impl Deref for Object {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl DerefMut for Object {
    fn deref_mut(&mut self) -> &mut Value {
        &mut self.0
    }
}

/// A string's content, or nothing for any other value.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A list's items, or none for any other value.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A list's items to change, or none for anything else.
pub fn items_mut(value: Option<&mut Value>) -> &mut [Value] {
    value.and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}

/// A map's entries, or none for any other value.
pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Puts values over others, as Helm does: maps are merged, and anything else is replaced.
pub fn merge_values(into: &mut Map<String, Value>, from: Map<String, Value>) {
    for (key, value) in from {
        match (into.entry(key).or_insert(Value::Null), value) {
            (Value::Object(old), Value::Object(new)) => merge_values(old, new),
            (old, new) => *old = new,
        }
    }
}
