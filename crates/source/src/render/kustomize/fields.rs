//! Finds each field of a kustomization, or of a built-in's configuration, that makes kustomize load something.

use lockage_core::object::{entries, items, text};
use lockage_yaml::child;
use serde_json::{Map, Value};

use crate::host::Failure;
use crate::text::printable;

/// What a field names.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// A file of objects, or a folder with a kustomization.
    Resource,
    /// A file of settings.
    File,
    PatchFile,
    /// A patch's file, or the patch itself.
    Patch,
    /// A generator's `[KEY=]FILE`.
    Keyed {
        is_secret: bool,
    },
    /// A generator's file of `KEY=VALUE` lines.
    Env {
        is_secret: bool,
    },
    /// A whole list of generators, transformers or validators.
    Configurations,
}

pub struct Reference {
    pub pointer: String,
    pub role: Role,
}

/// A failure, and the JSON pointer to what it is about.
pub type Fault = (String, Failure);

/// Each with the keys that lead to it. `*` is every item of a list.
type Fields = &'static [(&'static str, Role)];

const KUSTOMIZATION: Fields = &[
    ("resources.*", Role::Resource),
    ("bases.*", Role::Resource),
    ("components.*", Role::Resource),
    ("crds.*", Role::File),
    ("configurations.*", Role::File),
    ("openapi.path", Role::File),
    ("patches.*.path", Role::PatchFile),
    ("patchesJson6902.*.path", Role::PatchFile),
    ("patchesStrategicMerge.*", Role::Patch),
    ("replacements.*.path", Role::File),
    ("configMapGenerator.*.files.*", Role::Keyed { is_secret: false }),
    ("configMapGenerator.*.envs.*", Role::Env { is_secret: false }),
    ("configMapGenerator.*.env", Role::Env { is_secret: false }),
    ("secretGenerator.*.files.*", Role::Keyed { is_secret: true }),
    ("secretGenerator.*.envs.*", Role::Env { is_secret: true }),
    ("secretGenerator.*.env", Role::Env { is_secret: true }),
    ("generators", Role::Configurations),
    ("transformers", Role::Configurations),
    ("validators", Role::Configurations),
];

/// The rest of a kustomization's keys. One that is in neither list may load anything, and is refused.
const INERT: &str = "apiVersion kind metadata namePrefix nameSuffix namespace commonLabels labels commonAnnotations \
    images imageTags replicas vars sortOptions generatorOptions buildMetadata helmGlobals";
const CHARTS: &str = "helmCharts helmChartInflationGenerator";

/// None for a kind that is not known to keep to these fields.
fn fields_of_builtin(kind: &str) -> Option<Fields> {
    const fn generator(is_secret: bool) -> [(&'static str, Role); 3] {
        [("files.*", Role::Keyed { is_secret }), ("envs.*", Role::Env { is_secret }), ("env", Role::Env { is_secret })]
    }
    Some(match kind {
        "ConfigMapGenerator" => &const { generator(false) },
        "SecretGenerator" => &const { generator(true) },
        "PatchTransformer" | "PatchJson6902Transformer" => &[("path", Role::PatchFile)],
        "PatchStrategicMergeTransformer" => &[("paths.*", Role::Patch)],
        "ReplacementTransformer" => &[("replacements.*.path", Role::File)],
        "ValueAddTransformer" => &[("targetFilePath", Role::File)],
        "AnnotationsTransformer"
        | "HashTransformer"
        | "IAMPolicyGenerator"
        | "ImageTagTransformer"
        | "LabelTransformer"
        | "NamespaceTransformer"
        | "PrefixSuffixTransformer"
        | "PrefixTransformer"
        | "ReplicaCountTransformer"
        | "SuffixTransformer" => &[],
        _ => return None,
    })
}

pub fn of_kustomization(content: &Value) -> Result<Vec<Reference>, Fault> {
    for (key, value) in entries(content) {
        let is = |name: &str| key.eq_ignore_ascii_case(name);
        let loading = KUSTOMIZATION.iter().filter_map(|(keys, _)| keys.split('.').next());
        let failure = match CHARTS.split(' ').any(is) {
            true if items(value).is_empty() => continue,
            true => Failure::new(format!("`{key}` is not enabled"), "make each chart a source of its own, with `helm`"),
            false if INERT.split(' ').chain(loading).any(is) => continue,
            false => Failure::new(format!("a kustomization has no field `{key}`"), "correct it or remove it"),
        };
        return Err((child("", key), failure));
    }
    find(content, KUSTOMIZATION)
}

/// The field of a kustomization, in whatever letter case it is written. It is null if it was absent.
pub fn field<'a>(content: &'a mut Map<String, Value>, name: &str) -> &'a mut Value {
    let key = content.keys().find(|key| key.eq_ignore_ascii_case(name)).cloned();
    content.entry(key.unwrap_or_else(|| name.into())).or_insert(Value::Null)
}

pub fn of_configuration(content: &Value) -> Result<Vec<Reference>, Failure> {
    let (kind, name) = (text(&content["kind"]), text(&content["metadata"]["name"]));
    let Some(fields) = fields_of_builtin(kind).filter(|_| content["apiVersion"] == "builtin") else {
        let message = format!("{kind} {name} is a plugin, a function or a chart, and those are not run");
        return Err(Failure::new(message, "use one with `apiVersion: builtin`, patches, or a source with `helm`"));
    };
    find(content, fields).map_err(|(_, failure)| failure.during(&format!("{kind} {name}")))
}

fn find(content: &Value, fields: Fields) -> Result<Vec<Reference>, Fault> {
    let mut references = Vec::new();
    for (keys, role) in fields {
        let mut found = vec![(String::new(), content)];
        for wanted in keys.split('.') {
            let below: Result<Vec<_>, _> = found.iter().map(|(pointer, value)| step(pointer, value, wanted)).collect();
            found = below?.concat();
        }
        references.extend(found.into_iter().map(|(pointer, _)| Reference { pointer, role: *role }));
    }
    Ok(references)
}

/// kustomize takes a key in any letter case, so there may be several that match.
fn step<'a>(pointer: &str, value: &'a Value, wanted: &str) -> Result<Vec<(String, &'a Value)>, Fault> {
    if wanted == "*" {
        return Ok(items(value).iter().enumerate().map(|(index, item)| (child(pointer, index), item)).collect());
    }
    // Go takes some other letters for `k` and `s`, and a quoted `<<` becomes a merge as kustomize passes it on.
    if let Some((key, _)) = entries(value).find(|(key, _)| !key.is_ascii() || *key == "<<") {
        let failure = Failure::new(format!("`{}` is no field", printable(key)), "correct it or remove it");
        return Err((child(pointer, key), failure));
    }
    let matching = entries(value).filter(|(key, _)| key.eq_ignore_ascii_case(wanted));
    Ok(matching.map(|(key, member)| (child(pointer, key), member)).collect())
}
