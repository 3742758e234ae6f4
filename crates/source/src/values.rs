//! The values that templates and charts are given: files merged in order, then `--set`.

use std::path::{Path, PathBuf};

use lockage_core::{Place, Problem};
use serde_json::{Map, Value};

use crate::{files, limits, text, yaml};

#[derive(Clone, Default)]
pub struct Values {
    pub map: Map<String, Value>,
}

impl Values {
    pub fn from_flags(set: &[String], files: &[PathBuf]) -> Result<Self, Vec<Problem>> {
        let mut values = Self::default();
        let mut problems = Vec::new();
        for file in files {
            problems.extend(values.add_file(file, &file.to_string_lossy()).err().into_iter().flatten());
        }
        problems.extend(set.iter().filter_map(|setting| values.set(setting).err()));
        if problems.is_empty() { Ok(values) } else { Err(problems) }
    }

    pub fn add_file(&mut self, path: &Path, label: &str) -> Result<(), Vec<Problem>> {
        let text = files::read(path, label).and_then(|bytes| text::decode(bytes, label)).map_err(|one| vec![one])?;
        match yaml::parse_optional(&text, label)? {
            None => {}
            Some(Value::Object(map)) => merge(&mut self.map, map),
            Some(other) => {
                let message = format!("the values are {}, not a map", yaml::type_name(&other));
                return Err(vec![Problem::new(&Place::whole(label), message, "write `key: value` lines")]);
            }
        }
        Ok(())
    }

    fn set(&mut self, setting: &str) -> Result<(), Problem> {
        let problem = |message: &str| {
            Problem::new(&Place::whole("--set"), message, "write KEY=VALUE, with a key such as image.tag or hosts[0]")
        };
        let (key, value) = setting.split_once('=').ok_or_else(|| problem("a setting has no `=`"))?;
        let steps = steps(key).ok_or_else(|| problem(&format!("`{}` is not a key", text::printable(key))))?;
        let mut root = Value::Object(std::mem::take(&mut self.map));
        *steps.iter().fold(&mut root, |at, step| step.enter(at)) = typed(value);
        if let Value::Object(map) = root {
            self.map = map;
        }
        Ok(())
    }
}

/// Maps merge key by key; anything else replaces what was there.
fn merge(into: &mut Map<String, Value>, from: Map<String, Value>) {
    for (key, value) in from {
        match (into.entry(key).or_insert(Value::Null), value) {
            (Value::Object(old), Value::Object(new)) => merge(old, new),
            (old, new) => *old = new,
        }
    }
}

/// Only what prints back as it was typed gets a type, so `1.10` and `007` stay text.
fn typed(text: &str) -> Value {
    match text {
        "true" => true.into(),
        "false" => false.into(),
        "null" => Value::Null,
        _ => text.parse::<i64>().ok().filter(|number| number.to_string() == text).map_or(text.into(), Value::from),
    }
}

enum Step {
    Key(String),
    Index(u16),
}

impl Step {
    fn enter<'a>(&self, at: &'a mut Value) -> &'a mut Value {
        match self {
            Self::Key(key) => {
                if !at.is_object() {
                    *at = Map::new().into();
                }
                &mut at[key]
            }
            Self::Index(index) => {
                let index = usize::from(*index);
                let mut items = if let Value::Array(items) = at.take() { items } else { Vec::new() };
                items.resize(items.len().max(index + 1), Value::Null);
                *at = items.into();
                &mut at[index]
            }
        }
    }
}

/// Reads `a.b[0].c\.d`.
fn steps(key: &str) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    for part in key.replace("\\.", "\0").split('.') {
        let mut pieces = part.split('[');
        steps.push(Step::Key(pieces.next().filter(|name| !name.is_empty())?.replace('\0', ".")));
        for index in pieces {
            steps.push(Step::Index(index.strip_suffix(']')?.parse().ok()?));
        }
    }
    (steps.len() <= limits::DEPTH).then_some(steps)
}
