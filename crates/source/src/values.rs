//! The values that templates and charts are given: files merged in order, then `--set`.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use lockage_core::{Manifest, Place, Problem};
use serde_json::{Map, Value};

use crate::load::Loaded;
use crate::sops::Decryptor;
use crate::{files, limits, text, yaml};

#[derive(Clone, Default)]
pub struct Values {
    pub map: Map<String, Value>,
    /// What was decrypted to make them, as it is and in base64.
    pub confidential: Vec<String>,
    /// The canonical paths of the files that gave them, which are not manifests even in a folder of manifests.
    pub files: Vec<PathBuf>,
}

/// `--values` and `--set`. The settings are kept apart, since one may reach into a list that the App gives.
#[derive(Default)]
pub struct Flags {
    files: Values,
    settings: Vec<(Vec<Step>, Value)>,
}

impl Flags {
    pub fn read(set: &[String], files: &[PathBuf], decryptor: &Decryptor) -> Result<Self, Vec<Problem>> {
        let (mut flags, mut problems) = (Self::default(), Vec::new());
        for file in files {
            problems.extend(flags.files.add_file(file, &file.to_string_lossy(), decryptor).err().into_iter().flatten());
        }
        let remedy = "write KEY=VALUE, with a key such as image.tag or hosts[0]";
        let problem = |message: &str| Problem::new(&Place::whole("--set"), message, remedy);
        for setting in set {
            match setting.split_once('=').map(|(key, value)| (key, steps(key), value)) {
                Some((_, Some(steps), value)) => flags.settings.push((steps, typed(value))),
                Some((key, None, _)) => problems.push(problem(&format!("`{}` is not a key", text::printable(key)))),
                None => problems.push(problem("a setting has no `=`")),
            }
        }
        if problems.is_empty() { Ok(flags) } else { Err(problems) }
    }
}

impl Values {
    pub fn add_file(&mut self, path: &Path, label: &str, decryptor: &Decryptor) -> Result<(), Vec<Problem>> {
        let text = files::read(path, label).and_then(|bytes| text::decode(bytes, label)).map_err(|one| vec![one])?;
        self.files.extend(path.canonicalize());
        let Some(mut value) = yaml::parse_optional(&text, label)? else { return Ok(()) };
        let decrypted = decryptor.decrypt(&text, label).map_err(|one| vec![one])?.restore(&mut value);
        self.confidential.extend(decrypted.into_iter().flat_map(|plain| [STANDARD.encode(&plain), plain]));
        let Value::Object(map) = value else {
            let message = format!("the values are {}, not a map", yaml::type_name(&value));
            return Err(vec![Problem::new(&Place::whole(label), message, "write `key: value` lines")]);
        };
        self.add(map);
        Ok(())
    }

    pub fn add(&mut self, map: Map<String, Value>) {
        merge(&mut self.map, map);
    }

    /// These values, overridden by those of the flags.
    pub fn under(mut self, flags: &Flags) -> Self {
        self.add(flags.files.map.clone());
        self.confidential.extend_from_slice(&flags.files.confidential);
        self.files.extend_from_slice(&flags.files.files);
        flags.settings.iter().for_each(|(steps, value)| self.set(steps, value.clone()));
        self
    }

    /// Notes that `loaded` was rendered with these values, and which decrypted ones ended up in each manifest.
    pub fn mark(&self, loaded: &mut Loaded) {
        loaded.used_values = true;
        for Manifest { object, confidential, .. } in &mut loaded.manifests {
            confidential.extend(self.confidential.iter().filter(|plain| holds(object, plain)).cloned());
        }
    }

    fn set(&mut self, steps: &[Step], value: Value) {
        let mut root = Value::Object(std::mem::take(&mut self.map));
        *steps.iter().fold(&mut root, |at, step| step.enter(at)) = value;
        if let Value::Object(map) = root {
            self.map = map;
        }
    }
}

fn holds(value: &Value, wanted: &str) -> bool {
    match value {
        Value::String(text) => text.contains(wanted),
        Value::Array(items) => items.iter().any(|item| holds(item, wanted)),
        Value::Object(map) => map.values().any(|member| holds(member, wanted)),
        _ => wanted.parse::<Value>().is_ok_and(|wanted| wanted == *value),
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
