//! Keeps Helm, when it checks a tenant's values against `values.schema.json`, from reading any file or URL.
//!
//! Helm's versions use different validators, and a pointer can make a schema of any part of a document. So every
//! object in it is held to the rules, wherever it stands.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use lockage_yaml::child;
use serde_json::Value;

use crate::host::{Failure, Host};
use crate::limits;
use crate::origin::package::{self, Package};

const FILE: &str = "values.schema.json";
const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
/// The paths at json-schema.org that Helm knows without asking.
const DRAFTS: [&str; 6] =
    ["schema", "draft-04/schema", "draft-06/schema", "draft-07/schema", "draft/2019-09/schema", "draft/2020-12/schema"];
/// Packages inside packages.
const MOST_LEVELS: usize = 16;

/// Refuses a confined chart if its schema, or a subchart's, refers to anything outside itself.
///
/// Packed subcharts are packed anew, since an archive can be made to show Helm other files than it showed us.
pub fn check(host: &Host, folder: &Path) -> Result<(), Failure> {
    host.in_controller(|| Search { seen: HashSet::new(), unpacked: 0, repacks: host.is_confined() }.chart(folder, ""))
}

struct Search {
    seen: HashSet<PathBuf>,
    unpacked: usize,
    repacks: bool,
}

impl Search {
    /// `prefix` is the folder's path from the top chart, for messages.
    fn chart(&mut self, folder: &Path, prefix: &str) -> Result<(), Failure> {
        if !self.seen.insert(folder.canonicalize()?) {
            return Ok(());
        }
        if folder.join(FILE).is_file() {
            document(&read(&folder.join(FILE))?, &format!("{prefix}{FILE}"))?;
        }
        let mut subcharts: Vec<_> = fs::read_dir(folder.join("charts")).into_iter().flatten().flatten().collect();
        subcharts.sort_by_key(fs::DirEntry::file_name);
        for entry in subcharts {
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            let label = format!("{prefix}charts/{name}");
            if path.is_dir() {
                self.chart(&path, &format!("{label}/"))?;
            } else if is_package(&name) {
                let packed = self.package(&read(&path)?, &label, 0)?;
                if self.repacks {
                    fs::remove_file(&path)?;
                    fs::write(&path, packed)?;
                }
            }
        }
        Ok(())
    }

    fn package(&mut self, bytes: &[u8], label: &str, level: usize) -> Result<Vec<u8>, Failure> {
        let broken = |error| Failure::new(format!("cannot unpack {label}: {error}"), "make it with `helm package`");
        let mut package = Package::unpack(bytes).map_err(broken)?;
        self.unpacked += package.size();
        if level > MOST_LEVELS || self.unpacked > package::MOST_BYTES {
            return Err(Failure::new(format!("with {label}, the subcharts are too large or too deep"), "use fewer"));
        }
        for (name, content) in &mut package.0 {
            let steps: Vec<_> = name.split('/').collect();
            let mut own = steps.as_slice();
            while let ["charts", _, inside @ ..] = own
                && !inside.is_empty()
            {
                own = inside;
            }
            match own {
                [FILE] => document(content, &format!("{label}/{name}"))?,
                ["charts", file] if is_package(file) => {
                    *content = self.package(content, &format!("{label}/{name}"), level + 1)?;
                }
                _ => {}
            }
        }
        package.pack().map_err(broken)
    }
}

fn is_package(name: &str) -> bool {
    name.ends_with(".tgz") && !name.starts_with(['.', '_'])
}

fn read(path: &Path) -> Result<Vec<u8>, Failure> {
    Ok(limits::read_all(fs::File::open(path)?, 0)?)
}

fn document(bytes: &[u8], label: &str) -> Result<(), Failure> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    if bytes.is_empty() {
        return Ok(());
    }
    let schema = serde_json::from_slice(bytes)
        .map_err(|error| Failure::new(format!("{label} is not JSON: {error}"), "correct it"))?;
    let Some((pointer, remedy)) = way_out(&schema, "", false) else { return Ok(()) };
    Err(Failure::new(format!("the controller refuses {label}, which refers outside the chart at {pointer}"), remedy))
}

/// The first place that may lead out of the document, and its remedy. Under `rebased`, `#` stands for another URL.
fn way_out(value: &Value, pointer: &str, rebased: bool) -> Option<(String, &'static str)> {
    let members = match value {
        Value::Object(members) => members,
        Value::Array(items) => {
            return items.iter().enumerate().find_map(|(at, item)| way_out(item, &child(pointer, at), rebased));
        }
        _ => return None,
    };
    // The document's own URL leads back to it.
    let rebases = |id: &str| match id.split_once('#').unwrap_or((id, "")) {
        ("", _) => false,
        (_, fragment) => !pointer.is_empty() || !fragment.is_empty(),
    };
    let rebased = rebased || ["$id", "id"].iter().filter_map(|key| value[key].as_str()).any(rebases);
    members.iter().find_map(|(key, member)| {
        let (pointer, is_reference) = (child(pointer, key), REFERENCES.contains(&key.as_str()));
        let remedy = match member.as_str() {
            None => return way_out(member, &pointer, rebased),
            Some(url) if key == "$schema" && !is_draft(url) => "name one of the standard drafts, or remove it",
            Some(url) if is_reference && !url.starts_with('#') => {
                "copy what it refers to into the same file, and refer to it as `#/$defs/NAME`"
            }
            Some(_) if is_reference && rebased => "remove the `$id` that gives it another base",
            Some(_) => return None,
        };
        Some((pointer, remedy))
    })
}

fn is_draft(url: &str) -> bool {
    let path = ["http://json-schema.org/", "https://json-schema.org/"].iter().find_map(|site| url.strip_prefix(site));
    path.is_some_and(|path| DRAFTS.contains(&path.strip_suffix('#').unwrap_or(path)))
}
