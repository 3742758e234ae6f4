//! The values that templates and charts are given: files merged in order, then `--set` and its kin.

mod setting;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use lockage_core::object::value_key::Key;
use lockage_core::object::{entries, items, merge_values};
use lockage_core::{Manifest, Place, Problem};
use lockage_yaml as yaml;
use serde_json::{Map, Value};

use self::setting::Setting;
use crate::load::sops::Decryptor;
use crate::load::{Loaded, files, lfs, taint};
use crate::{Request, text};

#[derive(Clone, Default)]
pub struct Values {
    pub map: Map<String, Value>,
    /// What was decrypted to make them, as it is and in base64.
    pub confidential: Vec<String>,
    /// The canonical paths of the files that gave them, which are not manifests even in a folder of manifests.
    pub files: Vec<PathBuf>,
    /// The integers that `--set` gave.
    integers: Vec<(Key, i64)>,
}

/// All that Helm is given of the values. The same values always give the same text and arguments.
pub struct HelmValues {
    /// For standard input, where it shows in no process list and touches no disk.
    pub input: String,
    pub arguments: Vec<String>,
}

/// `--values` and the settings. Those are kept apart, since one may reach into a list that the App gives.
#[derive(Default)]
pub struct Flags {
    files: Values,
    settings: Vec<Setting>,
    /// Where Helm would read a setting otherwise.
    pub warnings: Vec<String>,
}

impl Flags {
    /// Whatever their order on the command line, the kinds of flag override each other as in Helm.
    pub fn read(request: &Request, decryptor: &Decryptor) -> Result<Self, Vec<Problem>> {
        let (mut flags, mut problems) = (Self::default(), Vec::new());
        for file in &request.values {
            problems.extend(flags.files.add_file(file, &file.to_string_lossy(), decryptor).err().into_iter().flatten());
        }
        let json = request.set_json.iter().map(|argument| setting::json(argument));
        let plain = request.set.iter().map(|argument| {
            let (setting, warning) = setting::plain(argument)?;
            flags.warnings.extend(warning);
            Ok(vec![setting])
        });
        let strings = request.set_string.iter().map(|argument| setting::strings(argument));
        let contents = request.set_file.iter().map(|argument| setting::contents(argument, &mut flags.files.files));
        for outcome in json.chain(plain).chain(strings).chain(contents) {
            match outcome {
                Ok(settings) => flags.settings.extend(settings),
                Err(problem) => problems.push(problem),
            }
        }
        if problems.is_empty() { Ok(flags) } else { Err(problems) }
    }
}

impl Values {
    pub fn add_file(&mut self, path: &Path, label: &str, decryptor: &Decryptor) -> Result<(), Vec<Problem>> {
        let text = files::read(path, label).and_then(|bytes| text::decode(bytes, label)).map_err(|one| vec![one])?;
        self.files.extend(path.canonicalize());
        self.add_text(&text, label, decryptor)
    }

    pub fn add_text(&mut self, text: &str, label: &str, decryptor: &Decryptor) -> Result<(), Vec<Problem>> {
        if lfs::is_pointer(text) {
            return Err(vec![lfs::refusal(&Place::whole(label), "this")]);
        }
        let Some(mut value) = yaml::parse_optional(text, label)? else { return Ok(()) };
        let decrypted = decryptor.decrypt(text, label).map_err(|one| vec![one])?.restore(&mut value);
        self.conceal(decrypted);
        let Value::Object(map) = value else {
            let message = format!("the values are {}, not a map", yaml::type_name(&value));
            return Err(vec![Problem::new(&Place::whole(label), message, "write `key: value` lines")]);
        };
        self.add(map);
        Ok(())
    }

    pub fn add(&mut self, map: Map<String, Value>) {
        merge_values(&mut self.map, map);
    }

    /// Has these texts masked wherever they land.
    pub fn conceal(&mut self, plain: Vec<String>) {
        self.confidential.extend(plain.into_iter().flat_map(|plain| [STANDARD.encode(&plain), plain]));
    }

    /// Overrides these values by `other`.
    pub fn overlay(&mut self, other: Self) {
        self.add(other.map);
        self.confidential.extend(other.confidential);
        self.files.extend(other.files);
        self.integers.extend(other.integers);
    }

    /// Sets one value, typed as `--set` would. None if `path` is no key.
    pub fn set_at(&mut self, path: &str, text: &str, is_secret: bool) -> Option<()> {
        let quoted = ['\'', '"'].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
        let key = Key::parse(path)?;
        self.set(&match quoted {
            Some(text) => Setting::Value(key, text.into()),
            None => match setting::typed(key, text) {
                // As an integer it would be on Helm's command line. A float prints the same below a million.
                Setting::Integer(key, number) if is_secret => {
                    Setting::Value(key, if number.unsigned_abs() < 1_000_000 { number.into() } else { text.into() })
                }
                typed => typed,
            },
        });
        Some(())
    }

    fn set(&mut self, setting: &Setting) {
        match setting {
            Setting::Map(map) => self.add(map.clone()),
            Setting::Value(key, value) => key.set(&mut self.map, value.clone()),
            Setting::Integer(key, number) => {
                key.set(&mut self.map, (*number).into());
                self.integers.push((key.clone(), *number));
            }
        }
    }

    /// These values, overridden by those of the flags.
    pub fn under(mut self, flags: &Flags) -> Self {
        self.overlay(flags.files.clone());
        flags.settings.iter().for_each(|setting| self.set(setting));
        self
    }

    /// Helm makes a float of every number in a file, which a template prints as `2.0261226e+07`. So the integers of
    /// `--set` that nothing has overridden are given again, through Helm's own `--set`.
    pub fn for_helm(&self) -> HelmValues {
        let all = Value::Object(self.map.clone());
        let standing = self.integers.iter().filter(|(key, number)| key.get(&all).is_some_and(|it| it == number));
        let settings: BTreeSet<_> =
            standing.filter_map(|(key, number)| Some(format!("--set={}={number}", key.for_helm()?))).collect();
        HelmValues {
            input: yaml::to_yaml(&all),
            arguments: ["--values=-".into()].into_iter().chain(settings).collect(),
        }
    }

    /// Notes that `loaded` was rendered with these values, and which decrypted ones ended up in each manifest.
    pub fn mark(&self, loaded: &mut Loaded) {
        loaded.used_values = true;
        let long = self.confidential.iter().filter(|plain| plain.len() >= taint::SHORTEST).cloned().collect();
        for Manifest { object, confidential, .. } in &mut loaded.manifests {
            confidential.extend(self.confidential.iter().filter(|plain| holds(object, plain)).cloned());
            let encoded =
                Vec::from_iter(taint::held_by(object, &long).into_iter().filter(|it| !confidential.contains(it)));
            confidential.extend(encoded);
        }
    }
}

pub fn holds(value: &Value, wanted: &str) -> bool {
    match value {
        Value::String(text) => text.contains(wanted),
        Value::Array(items) => items.iter().any(|item| holds(item, wanted)),
        Value::Object(map) => map.values().any(|member| holds(member, wanted)),
        _ => wanted.parse::<Value>().is_ok_and(|wanted| wanted == *value),
    }
}

/// Adds the strings and numbers of `value`. A boolean is no secret, and masking one would hide most of an app.
pub fn leaves(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::String(text) => found.push(text.clone()),
        Value::Number(number) => found.push(number.to_string()),
        _ => items(value).iter().chain(entries(value).map(|(_, member)| member)).for_each(|inner| leaves(inner, found)),
    }
}
