//! What set a run off. It is other people's text, so it is bounded, and is put only where it stays text.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Object;
use crate::api::condition::clip;
use crate::api::is_default;
use crate::object::mask::COPIES;
use crate::object::{entries, text};

const LONGEST_VALUE: usize = 2048;
/// Of each map, as JSON. Linux refuses an environment variable above 128 KiB.
const LARGEST_MAP: usize = 16 * 1024;

/// What set a run off.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Context {
    /// The trigger's event; for an App's test `install`, `upgrade` or `rollback`; or `manual`.
    pub event: String,
    /// The object's kind.
    pub kind: String,
    /// The object's name.
    pub name: String,
    /// The object's namespace.
    pub namespace: String,
    /// The object's UID.
    #[serde(skip_serializing_if = "is_default")]
    pub uid: String,
    /// The object's generation, or an App's revision.
    #[serde(skip_serializing_if = "is_default")]
    pub generation: Option<i64>,
    /// The object's labels.
    #[serde(skip_serializing_if = "is_default")]
    pub labels: BTreeMap<String, String>,
    /// The object's annotations, without those that hold a copy of it.
    #[serde(skip_serializing_if = "is_default")]
    pub annotations: BTreeMap<String, String>,
    /// The trigger's `actionParameters.config`, filled in.
    #[serde(skip_serializing_if = "is_default")]
    pub config: BTreeMap<String, String>,
    /// The trigger's `actionParameters.tags`, filled in.
    #[serde(skip_serializing_if = "is_default")]
    pub tags: BTreeMap<String, String>,
}

impl Context {
    pub fn of(event: &str, object: &Object) -> Self {
        let map = |field: &str| {
            let pairs = entries(&object["metadata"][field]).filter(|(key, _)| !COPIES.contains(&key.as_str()));
            Self::bounded(pairs.map(|(key, value)| (key.clone(), text(value).to_owned())))
        };
        Self {
            event: event.to_owned(),
            kind: object.kind().to_owned(),
            name: object.name().to_owned(),
            namespace: object.namespace().to_owned(),
            uid: object.uid().to_owned(),
            generation: object.generation(),
            labels: map("labels"),
            annotations: map("annotations"),
            ..Self::default()
        }
    }

    /// Cuts long values, and leaves out the entries for which there is no room.
    pub fn bounded(pairs: impl Iterator<Item = (String, String)>) -> BTreeMap<String, String> {
        let mut room = LARGEST_MAP;
        let mut fits =
            |pair: &(String, String)| room.checked_sub(json!(pair).to_string().len()).map(|left| room = left);
        pairs.map(|(key, value)| (key, clip(&value, LONGEST_VALUE))).filter(|pair| fits(pair).is_some()).collect()
    }

    /// The entries for a container's `env`.
    pub(crate) fn environment(&self) -> Vec<Value> {
        let variables = [
            ("LOCKAGE_TRIGGER_EVENT", self.event.clone()),
            ("LOCKAGE_TRIGGER_KIND", self.kind.clone()),
            ("LOCKAGE_TRIGGER_NAME", self.name.clone()),
            ("LOCKAGE_TRIGGER_NAMESPACE", self.namespace.clone()),
            ("LOCKAGE_TRIGGER_LABELS", json!(self.labels).to_string()),
            ("LOCKAGE_TRIGGER_ANNOTATIONS", json!(self.annotations).to_string()),
            ("LOCKAGE_TRIGGER_CONFIG", json!(self.config).to_string()),
            ("WATCHER_EVENT_RESOURCE", self.kind.to_lowercase()),
            ("WATCHER_EVENT_NAME", self.name.clone()),
            ("WATCHER_EVENT_NAMESPACE", self.namespace.clone()),
            ("WATCHER_EVENT_EVENT_TYPE", self.event.clone()),
        ];
        variables.iter().map(|(name, value)| json!({"name": name, "value": for_kubelet(value)})).collect()
    }

    pub(super) fn value(&self, name: &str) -> Option<String> {
        let entry = |map: &BTreeMap<String, String>, key| map.get(key).cloned().unwrap_or_default();
        let name = name.strip_prefix("trigger.")?;
        Some(match name.split_once('.').unwrap_or((name, "")) {
            ("event", "") => self.event.clone(),
            ("kind", "") => self.kind.clone(),
            ("name", "") => self.name.clone(),
            ("namespace", "") => self.namespace.clone(),
            ("generation", "") => self.generation.map(|number| number.to_string()).unwrap_or_default(),
            ("labels", key) => entry(&self.labels, key),
            ("annotations", key) => entry(&self.annotations, key),
            ("config", key) => entry(&self.config, key),
            _ => return None,
        })
    }

    /// Replaces each `{{ trigger.… }}` with its value, as `quote` spells it. Other braces stay as they are.
    pub(crate) fn fill(&self, template: &str, quote: fn(&str) -> String) -> String {
        substitute(template, |name| Some(quote(&self.value(name)?)))
    }

    /// Fills in every string of an object. Keys stay as they are, so its structure cannot change.
    pub(crate) fn fill_object(&self, value: &mut Value, quote: fn(&str) -> String) {
        match value {
            Value::String(template) => *template = self.fill(template, quote),
            Value::Array(items) => items.iter_mut().for_each(|item| self.fill_object(item, quote)),
            Value::Object(fields) => {
                for (key, inner) in fields {
                    // Under any parent, since an operator copies these from a step or a runner into a container.
                    let expanded = matches!(key.as_str(), "command" | "args" | "env");
                    self.fill_object(inner, if expanded { for_kubelet } else { quote });
                }
            }
            _ => {}
        }
    }
}

/// The kubelet expands `$(NAME)` in a container's command, arguments and variables, and reads `$$` as `$`.
fn for_kubelet(text: &str) -> String {
    text.replace('$', "$$").replace('\0', "")
}

/// Replaces each `{{ name }}` that `value` knows. What is put in is not read again.
pub(crate) fn substitute(template: &str, mut value: impl FnMut(&str) -> Option<String>) -> String {
    let mut parts = template.split("{{");
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.split_once("}}").and_then(|(name, rest)| Some((value(name.trim())?, rest))) {
            Some((value, rest)) => filled.extend([&*value, rest]),
            None => filled.extend(["{{", part]),
        }
    }
    filled
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_peoples_text_stays_text() {
        let note = "$(TOKEN) {{ trigger.name }}\"\n- x: y";
        let mut annotations = json!({"a.b/note": note, crate::object::keys::LAST_APPLIED: "{}"});
        (0..100).for_each(|index| annotations[format!("z{index}")] = "é".repeat(9000).into());
        let context = Context::of("created", &Object(json!({"metadata": {"name": "web", "annotations": annotations}})));
        assert!(json!(context.annotations).to_string().len() <= LARGEST_MAP);
        assert!(!context.annotations.contains_key(crate::object::keys::LAST_APPLIED));

        let template = "{{trigger.annotations.a.b/note}}";
        let mut object = json!({template: template, "other": "{{ .Other }}", "containers": [{"args": [template]}]});
        context.fill_object(&mut object, str::to_owned);
        let arguments = [format!("${note}")];
        assert_eq!(object, json!({template: note, "other": "{{ .Other }}", "containers": [{"args": arguments}]}));
    }
}
