//! What can be told of a chart from its files, without Helm.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use lockage_core::object::digest::{Digest, Hasher};
use lockage_core::object::{entries, items, text};
use lockage_yaml as yaml;
use serde_json::Value;
use sha2::{Digest as _, Sha256};

use crate::host::Failure;
use crate::limits;
use crate::origin::package::{MOST_BYTES, Package};

/// The template functions whose results differ from one render to the next, or the starts of their names.
const GENERATORS: &str = "rand shuffle uuidv4 genPrivateKey genCA genS htpasswd bcrypt encryptAES now ago keys values";
const FOLDERS: [&str; 3] = ["templates/", "crds/", "charts/"];
/// Packages inside packages.
const MOST_LEVELS: usize = 16;

pub struct Contents {
    pub name: String,
    /// Of every file that a render can depend on.
    pub digest: Digest,
    /// The text of all that can hold a template, subcharts' too.
    pub templates: String,
    /// The files in `crds/` folders.
    pub definitions: Vec<Vec<u8>>,
    /// No template is in more folders than this, as Helm counts them.
    pub depth: usize,
    /// Of all the files.
    pub bytes: usize,
    /// Each `values.yaml`.
    defaults: Vec<String>,
}

/// The path of a file from the folder of the chart or subchart that holds it.
pub fn within_own_chart(mut path: &str) -> &str {
    while let Some((_, inside)) = path.strip_prefix("charts/").and_then(|rest| rest.split_once('/')) {
        path = inside;
    }
    path
}

/// A package that is still packed is one that could not be looked into.
fn depth(path: &str) -> usize {
    path.matches('/').count() + if path.ends_with(".tgz") { 4 * MOST_LEVELS } else { 0 }
}

impl Contents {
    pub fn read(folder: &Path) -> Result<Self, Failure> {
        let is_loaded = |path: &str| {
            let own = within_own_chart(path);
            let names = ["Chart.yaml", "values.yaml", "values.schema.json", "requirements.yaml", ".helmignore"];
            names.contains(&own) || FOLDERS.iter().any(|folder| own.starts_with(folder))
        };
        let mut files = Files::default();
        let unreadable = |error: io::Error| Failure::new(error.to_string(), "check the chart's files");
        let may_be_loaded = |path: &str| is_loaded(path) || FOLDERS.iter().any(|folder| path.starts_with(folder));
        files.walk(folder, "", &mut Vec::new(), &may_be_loaded).map_err(unreadable)?;
        // Any other file matters only to a template that reads files. A chart's folder often holds much else.
        if files.all.values().any(|bytes| String::from_utf8_lossy(bytes).contains(".Files")) {
            files = Files::default();
            files.walk(folder, "", &mut Vec::new(), &|_| true).map_err(unreadable)?;
        } else {
            files.all.retain(|path, _| is_loaded(path));
        }
        let mut contents = Self {
            name: String::new(),
            digest: Digest::default(),
            templates: String::new(),
            definitions: Vec::new(),
            depth: files.all.keys().map(|path| depth(path)).max().unwrap_or(0),
            bytes: files.bytes,
            defaults: Vec::new(),
        };
        let mut hasher = Hasher::default();
        for (path, bytes) in files.all {
            hasher.text(&path).text(&format!("{:x?}", Sha256::digest(&bytes).as_slice()));
            let (own, written) = (within_own_chart(&path), String::from_utf8_lossy(&bytes));
            if path == "Chart.yaml" {
                contents.name = text(&yaml::parse_value(&written, &path).unwrap_or_default()["name"]).to_owned();
            }
            if own == "values.yaml" {
                contents.defaults.push(written.to_string());
            }
            if own.starts_with("crds/") {
                contents.definitions.push(bytes);
            } else if own == "values.yaml" || written.contains("{{") {
                contents.templates.push_str(&written);
            }
        }
        Ok(Self { digest: hasher.finish(), ..contents })
    }

    /// The chart's own values that may be passwords.
    pub fn passwords(&self) -> Vec<String> {
        self.defaults.iter().flat_map(|text| passwords(&yaml::parse_value(text, "").unwrap_or_default())).collect()
    }
}

/// The short texts in `values`, those under a key that names a password first.
pub fn passwords(values: &Value) -> Vec<String> {
    fn gather(value: &Value, is_named: bool, found: &mut Vec<(bool, String)>) {
        let names_one = |key: &str| ["pass", "pwd", "secret", "token"].iter().any(|it| key.to_lowercase().contains(it));
        match value {
            Value::String(text) if (1..=72).contains(&text.len()) => found.push((!is_named, text.clone())),
            Value::Array(_) => items(value).iter().for_each(|item| gather(item, is_named, found)),
            _ => entries(value).for_each(|(key, value)| gather(value, names_one(key), found)),
        }
    }
    let mut found = Vec::new();
    gather(values, false, &mut found);
    found.sort();
    found.into_iter().map(|(_, text)| text).collect()
}

/// The words inside the actions of `templates`, but for fields and variables.
fn calls(templates: &str) -> impl Iterator<Item = &str> {
    let actions = templates.split("{{").skip(1).map(|rest| rest.rsplit_once("}}").map_or(rest, |(action, _)| action));
    actions.flat_map(|action| action.split(|letter: char| !(letter.is_alphanumeric() || ".$_".contains(letter))))
}

pub fn looks_up(templates: &str) -> bool {
    templates.split("lookup").skip(1).any(|after| {
        after.starts_with(char::is_whitespace) && after.trim_start().starts_with(['"', '`', '$', '.', '('])
    })
}

/// The quoted capabilities that stand for the scale of a custom resource.
pub fn custom_scales(templates: &str) -> impl Iterator<Item = &str> {
    templates.split(['"', '`']).filter(|it| it.ends_with("/Scale") && it.contains('.') && !it.contains(' '))
}

pub fn uses(templates: &str, function: &str) -> bool {
    calls(templates).any(|word| word == function)
}

/// False only if two renders cannot differ.
pub fn may_generate(templates: &str) -> bool {
    calls(templates).any(|word| GENERATORS.split(' ').any(|name| word.starts_with(name)))
}

#[derive(Default)]
struct Files {
    all: BTreeMap<String, Vec<u8>>,
    bytes: usize,
}

impl Files {
    /// Links are followed, as Helm does. `above` are the folders that lead here.
    fn walk(
        &mut self,
        folder: &Path,
        prefix: &str,
        above: &mut Vec<PathBuf>,
        wanted: &dyn Fn(&str) -> bool,
    ) -> io::Result<()> {
        let real = folder.canonicalize()?;
        if above.contains(&real) {
            return Ok(());
        }
        above.push(real);
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let (path, name) = (entry.path(), format!("{prefix}{}", entry.file_name().to_string_lossy()));
            self.bytes += name.len();
            if path.is_dir() && entry.file_name() != ".git" && wanted(&format!("{name}/")) {
                self.walk(&path, &format!("{name}/"), above, wanted)?;
            } else if path.is_file() && wanted(&name) {
                // Helm refuses so large a file, unless it ignores it.
                let is_huge = path.metadata()?.len() > MOST_BYTES as u64;
                self.add(name, if is_huge { Vec::new() } else { limits::read_all(fs::File::open(path)?, 0)? }, 0)?;
            }
        }
        above.pop();
        if self.bytes > limits::TREE_BYTES { Err(limits::too_large(limits::TREE_BYTES)) } else { Ok(()) }
    }

    fn add(&mut self, path: String, bytes: Vec<u8>, level: usize) -> io::Result<()> {
        self.bytes += bytes.len();
        if self.bytes > limits::TREE_BYTES {
            return Err(limits::too_large(limits::TREE_BYTES));
        }
        let is_package =
            path.ends_with(".tgz") && within_own_chart(&path).starts_with("charts/") && level < MOST_LEVELS;
        match is_package.then(|| Package::unpack(&bytes)) {
            Some(Ok(Package(files))) => {
                files.into_iter().try_for_each(|(name, bytes)| self.add(format!("{path}/{name}"), bytes, level + 1))
            }
            _ => {
                self.all.insert(path, bytes);
                Ok(())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::custom_scales;

    #[test]
    fn only_a_custom_resources_scale_is_a_difference() {
        let templates =
            r#"{{ .Has "apps/v1/Scale" }} {{ .Has `example.com/v1/Scale` }} {{ .Has "example.com/v1/Web" }}"#;
        assert_eq!(Vec::from_iter(custom_scales(templates)), ["example.com/v1/Scale"]);
    }
}
