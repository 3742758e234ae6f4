//! Evaluates Jsonnet through the `jsonnet` program.

mod imports;

use std::path::{Path, PathBuf};

use lockage_core::api::Jsonnet;
use lockage_core::object::entries;
use serde_json::Value;

use crate::host::{Failure, Host};
use crate::origin::Fetched;
use crate::text::printable;

pub fn is_jsonnet(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jsonnet"))
}

/// Evaluates the files of one source.
pub struct Evaluator<'a> {
    pub host: &'a Host<'a>,
    pub fetched: &'a Fetched,
    /// Without them, only a file that is named by itself is evaluated.
    pub options: Option<&'a Jsonnet>,
}

impl Evaluator<'_> {
    /// The objects that `file` gives, as a JSON list.
    pub fn evaluate(&self, file: &Path, label: &str) -> Result<String, Failure> {
        let (host, options) = (self.host, &self.options.cloned().unwrap_or_default());
        let (file, source) = (std::path::absolute(file)?, std::path::absolute(&self.fetched.path)?);
        let folder = if source.is_dir() { &source } else { source.parent().unwrap_or(&source) };
        let libs = options.libs.iter().map(|name| self.library(folder, name)).collect::<Result<Vec<_>, _>>()?;
        if self.fetched.is_scratch() {
            // An import is looked for in several places, so a file that is new anywhere may be the one.
            self.fetched.depends_on(self.fetched.root());
            let code = options.ext_code.values().chain(options.top_level_code.values());
            imports::check(host, self.fetched, &libs, &file, code.map(|code| (folder, code.as_str())))?;
        }
        let mut command = host.command("jsonnet")?;
        command.current_dir(folder);
        for lib in &libs {
            command.arg("--jpath").arg(lib);
        }
        let given = [
            ("--ext-str", &options.ext_vars),
            ("--ext-code", &options.ext_code),
            ("--tla-str", &options.top_level_args),
            ("--tla-code", &options.top_level_code),
        ];
        for (flag, (name, value)) in given.iter().flat_map(|(flag, all)| all.iter().map(move |it| (flag, it))) {
            if name.is_empty() || name.contains('=') || name.starts_with('-') {
                return Err(Failure::new(format!("`{name}` is not a variable's name"), "rename it under `jsonnet`"));
            }
            command.arg(flag).arg(format!("{name}={value}"));
        }
        // As `std.thisFile` gives it, and so the same in every run.
        let named = Path::new(".").join(file.strip_prefix(folder).unwrap_or(&file));
        (host.progress)(&format!("Rendering {}", printable(label)));
        let output = host.run(command.arg(named), &[], "correct the file, or the source's `jsonnet`");
        let output = output.map_err(|failure| self.reworded(failure))?;
        let value = serde_json::from_slice(&output)
            .map_err(|error| Failure::new(format!("its output cannot be read: {error}"), "nest its objects less"))?;
        let mut objects = Vec::new();
        gather(value, "its output", &mut objects)?;
        Ok(serde_json::to_string_pretty(&objects).unwrap_or_default())
    }

    fn library(&self, folder: &Path, name: &str) -> Result<PathBuf, Failure> {
        let path = imports::follow(self.fetched, folder, name).filter(|_| self.fetched.is_scratch());
        path.iter().try_for_each(|path| self.fetched.reach(self.host, path))?;
        self.fetched.find(name).filter(|path| path.is_dir()).ok_or_else(|| {
            let remedy = "give its path from the source's folder, inside the same repository or archive";
            Failure::new(format!("there is no folder {name} to import from"), remedy)
        })
    }

    /// The scratch folder's path means nothing to the user.
    fn reworded(&self, failure: Failure) -> Failure {
        let root = format!("{}/", self.fetched.root().display());
        match self.fetched.is_scratch() {
            true => Failure { message: failure.message.replace(&root, ""), ..failure },
            false => failure,
        }
    }
}

/// A file gives an object, or lists and maps of them to any depth.
fn gather(value: Value, place: &str, objects: &mut Vec<Value>) -> Result<(), Failure> {
    let is_object = entries(&value).any(|(key, value)| (key == "kind" || key == "apiVersion") && value.is_string());
    match value {
        _ if is_object => objects.push(value),
        Value::Null => {}
        Value::Array(items) => {
            for (index, item) in items.into_iter().enumerate() {
                gather(item, &format!("{place}[{index}]"), objects)?;
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                gather(field, &format!("{place}.{key}"), objects)?;
            }
        }
        _ => {
            let remedy =
                "give objects with apiVersion and kind, hide the field with `::`, or name a library *.libsonnet";
            return Err(Failure::new(format!("{place} is not a Kubernetes object"), remedy));
        }
    }
    Ok(())
}
