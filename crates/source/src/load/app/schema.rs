//! Checks a value against the JSON Schema of its Rust type, to list every fault where serde would stop at the first.

use lockage_core::FieldProblem;
use lockage_core::object::{entries, items, text};
use lockage_yaml::{child, type_name};
use serde_json::{Map, Value};

use crate::load::check::string_remedy;
use crate::text::printable;

/// Lists the faults of `value`, and removes the fields that have them so that the rest can still be read.
pub fn check(value: &mut Value, schema: &Value, pointer: &str) -> Vec<FieldProblem> {
    let mut walk = Walk { root: schema, faults: Vec::new() };
    if !walk.value(value, schema, pointer) && !value.is_object() {
        *value = Map::new().into();
    }
    walk.faults
}

struct Walk<'a> {
    root: &'a Value,
    faults: Vec<FieldProblem>,
}

impl<'a> Walk<'a> {
    /// The plain schemas of which a value must meet one.
    fn choices(&self, schema: &'a Value) -> Vec<&'a Value> {
        if let Some(target) = text(&schema["$ref"]).strip_prefix('#').and_then(|at| self.root.pointer(at)) {
            return self.choices(target);
        }
        let members = ["anyOf", "oneOf"].into_iter().flat_map(|key| items(&schema[key]));
        let choices: Vec<_> = members.flat_map(|member| self.choices(member)).collect();
        if choices.is_empty() || schema.get("properties").is_some() { vec![schema] } else { choices }
    }

    /// Whether the value is fit to keep.
    fn value(&mut self, value: &mut Value, schema: &'a Value, pointer: &str) -> bool {
        let choices = self.choices(schema);
        let fitting: Vec<_> = choices.iter().copied().filter(|choice| fits(value, choice)).collect();
        let schema = match fitting.as_slice() {
            [] => {
                self.faults.push(mismatch(value, &choices, pointer));
                return false;
            }
            [only] => only,
            several => several.iter().min_by_key(|choice| self.trial(value, choice)).unwrap_or(&several[0]),
        };
        match value {
            Value::Object(map) => self.map(map, schema, pointer),
            Value::Array(list) => {
                let each = list.iter_mut().enumerate();
                // No item is removed, since that would move the pointers of those after it.
                each.map(|(at, item)| self.value(item, &schema["items"], &child(pointer, at)))
                    .filter(|fit| !fit)
                    .count()
                    == 0
            }
            _ => true,
        }
    }

    /// How many faults the value would have under one of several schemas.
    fn trial(&self, value: &Value, schema: &'a Value) -> usize {
        let mut walk = Walk { root: self.root, faults: Vec::new() };
        walk.value(&mut value.clone(), schema, "");
        walk.faults.len()
    }

    fn map(&mut self, map: &mut Map<String, Value>, schema: &'a Value, pointer: &str) -> bool {
        let (known, others) = (&schema["properties"], &schema["additionalProperties"]);
        let required = || items(&schema["required"]).iter().map(text);
        // As in Kubernetes, a field left empty is a field left out.
        map.retain(|key, value| !value.is_null() || known.get(key).is_none());
        let mut missing: Vec<_> = required().filter(|key| !map.contains_key(*key)).collect();
        map.retain(|key, value| match known.get(key) {
            Some(schema) => self.value(value, schema, &child(pointer, key)),
            None if *others == false => {
                let names: Vec<_> = entries(known).map(|(name, _)| name.as_str()).collect();
                missing.retain(|name| Some(*name) != nearest(key, &names));
                let message = format!("unknown field `{}`", printable(key));
                self.faults.push(FieldProblem::new(child(pointer, key), message, suggest(key, &names)));
                false
            }
            None => self.value(value, others, &child(pointer, key)),
        });
        for key in missing {
            self.faults.push(FieldProblem::new(pointer, format!("{} has no `{key}`", name(pointer)), "add it"));
        }
        required().all(|key| map.contains_key(key))
    }
}

fn types(schema: &Value) -> impl Iterator<Item = &str> {
    schema["type"].as_str().into_iter().chain(items(&schema["type"]).iter().map(text))
}

fn constants(schema: &Value) -> impl Iterator<Item = &Value> {
    schema.get("const").into_iter().chain(items(&schema["enum"]))
}

fn has_type(value: &Value, name: &str) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => name == "number" || name == "integer" && !number.is_f64(),
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}

fn range(schema: &Value) -> (f64, f64) {
    let widest = match text(&schema["format"]) {
        "uint32" => u32::MAX.into(),
        "int32" => i32::MAX.into(),
        _ => f64::INFINITY,
    };
    (schema["minimum"].as_f64().unwrap_or(f64::NEG_INFINITY), schema["maximum"].as_f64().unwrap_or(widest))
}

fn fits(value: &Value, schema: &Value) -> bool {
    let (least, most) = range(schema);
    (types(schema).next().is_none() || types(schema).any(|name| has_type(value, name)))
        && (constants(schema).next().is_none() || constants(schema).any(|constant| constant == value))
        && value.as_f64().is_none_or(|number| (least..=most).contains(&number))
}

fn mismatch(value: &Value, choices: &[&Value], pointer: &str) -> FieldProblem {
    let name = name(pointer);
    let words: Vec<_> = choices.iter().flat_map(|choice| constants(choice)).filter_map(Value::as_str).collect();
    if !words.is_empty() {
        return FieldProblem::new(pointer, format!("{name} has an unknown value"), suggest(text(value), &words));
    }
    if let Some(choice) = choices.iter().find(|choice| types(choice).any(|name| has_type(value, name))) {
        let remedy = match range(choice) {
            (least, _) if value.as_f64().is_some_and(|number| number < least) => format!("give {least} or more"),
            (_, most) => format!("give {most} or less"),
        };
        return FieldProblem::new(pointer, format!("{name} is out of range"), remedy);
    }
    let wanted = choices.iter().flat_map(|choice| types(choice)).filter_map(|name| match name {
        "boolean" => Some("true or false"),
        "integer" => Some("a whole number"),
        "number" => Some("a number"),
        "string" => Some("a string"),
        "array" => Some("a list"),
        "object" => Some("a map"),
        _ => None,
    });
    let wanted = wanted.collect::<Vec<_>>().join(" or ");
    let remedy = match wanted.as_str() {
        "a string" => string_remedy(value).to_owned(),
        "a list" => "start each entry with `- `".to_owned(),
        _ => format!("write {wanted}"),
    };
    FieldProblem::new(pointer, format!("{name} is {}, not {wanted}", type_name(value)), remedy)
}

/// `/spec/phases/0/name` as `spec.phases[0].name`.
pub fn name(pointer: &str) -> String {
    let steps = pointer.split('/').skip(1).map(|step| match step.parse::<usize>() {
        Ok(index) => format!("[{index}]"),
        Err(_) => format!(".{}", step.replace("~1", "/").replace("~0", "~")),
    });
    match steps.collect::<String>().strip_prefix('.') {
        Some(path) => printable(path),
        None => "the App".to_owned(),
    }
}

fn nearest<'a>(word: &str, known: &[&'a str]) -> Option<&'a str> {
    let word = word.chars().take(64).collect::<String>().to_lowercase();
    let distance = |name: &str| strsim::damerau_levenshtein(&word, &name.to_lowercase());
    let near = |name: &&str| {
        distance(name) <= (name.len() / 3).max(1) || word.len() > 3 && name.to_lowercase().starts_with(&word)
    };
    known.iter().copied().filter(near).min_by_key(|name| distance(name))
}

fn suggest(word: &str, known: &[&str]) -> String {
    match nearest(word, known) {
        Some(near) => format!("did you mean `{near}`?"),
        None if known.is_empty() => "remove it".to_owned(),
        None => format!("use one of {}", known.join(", ")),
    }
}
