//! Builds a folder only to see its objects: nothing is decrypted, substituted or fetched.
//!
//! kustomize runs in a mirror of links, in which each kustomization lacks what it names on a server.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{fs, io};

use lockage_core::object::id::kinds;
use lockage_core::object::owners::is_imported;
use lockage_core::object::{entries, items, text};
use lockage_core::{Object, Place};
use lockage_yaml::{parse_value, to_yaml};
use serde_json::{Value, json};

use super::files::{File, Files, Written, each_pointer, label};
use super::reach::{RESOURCES, Reach};
use crate::host::{Failure, Host};
use crate::load::files::KUSTOMIZATIONS;

/// `additions` are a kustomization's fields, with any path given from `folder`.
pub fn build(
    host: &Host,
    files: &mut Files,
    folder: &Path,
    reach: &Reach,
    additions: &Value,
) -> Result<Vec<Written>, Failure> {
    let is_given = |value: &Value| !text(value).is_empty() || !items(value).is_empty();
    let mut wrapper =
        Value::from_iter(entries(additions).filter(|(_, it)| is_given(it)).map(|(key, it)| (key, it.clone())));
    if reach.kustomizations.is_empty() && entries(&wrapper).all(|(key, _)| key == "namespace") {
        let read = Vec::from_iter(reach.entries.iter().map(|path| files.get(path)));
        let place = |Written { object, places }: &Written| {
            let mut object = object.clone();
            let field = if object.gk() == kinds::NAMESPACE { "name" } else { "namespace" };
            wrapper["namespace"].as_str().into_iter().for_each(|it| object.set(&["metadata", field], it));
            Written { object, places: places.clone() }
        };
        return Ok(read.iter().flat_map(|file| &file.objects).map(place).collect());
    }

    let scratch = tempfile::Builder::new().prefix("lockage-").tempdir()?;
    let top = scratch.path().canonicalize()?;
    mirror(Path::new("/"), &top.join("root"), reach)?;
    let mirrored = |path: &Path| format!("root{}", path.canonicalize().as_deref().unwrap_or(path).display());
    let mut holds_objects =
        |path: &&PathBuf| path.is_dir() || files.get(path).objects.iter().any(|it| !it.object.kind().is_empty());
    wrapper["resources"] = reach.entries.iter().filter(&mut holds_objects).map(|it| mirrored(it)).collect();
    let components = items(&wrapper["components"]).iter().map(|it| folder.join(text(it)));
    wrapper["components"] = components.filter(|it| it.exists()).map(|it| mirrored(&it)).collect();
    for patch in wrapper.get_mut("patches").and_then(Value::as_array_mut).into_iter().flatten() {
        // kustomize reads whatever starts with a bracket as JSON, where YAML allows more.
        let list = Some(text(&patch["patch"]))
            .filter(|it| it.trim_start().starts_with('['))
            .and_then(|it| parse_value(it, "").ok());
        list.into_iter().for_each(|list| patch["patch"] = list.to_string().into());
    }
    fs::write(top.join(KUSTOMIZATIONS[0]), to_yaml(&wrapper))?;

    let read = Vec::from_iter(reach.files().map(|path| files.get(path)));
    let mut command = host.kustomize()?;
    command.arg("--load-restrictor=LoadRestrictionsNone").arg(&top);
    let output = host.run(&mut command, &[], "correct the kustomization").map_err(|failure| {
        let message = failure.message.replace(&format!("{}/root", top.display()), "");
        Failure { message: files.secrets.scrub_closely(&message), ..failure }
    })?;
    let built = files.parse(&String::from_utf8_lossy(&output), &format!("{} (rendered)", label(folder)), false);
    let locate = |Written { object, places }| {
        let written = is_imported(object.gk()).then(|| places_of(&object, &read)).flatten();
        Written { places: written.unwrap_or(places), object }
    };
    Ok(built.objects.into_iter().map(locate).collect())
}

/// Makes a real folder at `to` wherever a kustomization is in or under `from`, and a link for all else.
fn mirror(from: &Path, to: &Path, reach: &Reach) -> io::Result<()> {
    let mut below = reach.kustomizations.keys().filter_map(|it| it.strip_prefix(from).ok()).peekable();
    if below.peek().is_none() {
        return symlink(from, to);
    }
    fs::create_dir(to)?;
    let own = reach.kustomizations.get(from).filter(|it| it.is_object());
    // A folder on the way may be one that can be entered and not listed.
    let mut names = Vec::from_iter(below.filter_map(|it| Some(it.iter().next()?.to_owned())));
    names.extend(fs::read_dir(from).into_iter().flatten().flatten().map(|entry| entry.file_name()));
    names.sort();
    names.dedup();
    for name in names.iter().filter(|name| own.is_none() || !KUSTOMIZATIONS.iter().any(|it| name == it)) {
        mirror(&from.join(name), &to.join(name), reach)?;
    }
    own.map_or(Ok(()), |own| fs::write(to.join(KUSTOMIZATIONS[0]), to_yaml(&local_part(own.clone(), from))))
}

fn local_part(mut kustomization: Value, folder: &Path) -> Value {
    let is_remote = |name: &str| {
        let is_url = name.contains("://") || name.starts_with("git@") || name.starts_with("github.com");
        is_url && !name.contains('\n') && !folder.join(name).exists()
    };
    let others = ["crds", "transformers", "generators", "configurations", "patches", "patchesStrategicMerge"];
    for list in RESOURCES.iter().chain(&others) {
        let entries = kustomization.get_mut(list).and_then(Value::as_array_mut);
        entries
            .into_iter()
            .for_each(|it| it.retain(|entry| !is_remote(entry.as_str().unwrap_or(text(&entry["path"])))));
    }
    // Charts and plugins would be fetched or run, and kustomize refuses a kustomization that is left empty.
    kustomization.as_object_mut().into_iter().for_each(|it| it.retain(|key, _| !key.starts_with("helm")));
    kustomization["sortOptions"] = json!({"order": "fifo"});
    kustomization
}

/// For each field of a built object, the place in a manifest or a patch that has the same value there.
fn places_of(built: &Object, read: &[Rc<File>]) -> Option<BTreeMap<String, Place>> {
    let of_kind = || read.iter().flat_map(|file| &file.objects).filter(|it| it.object.gk() == built.gk());
    let mut named = Vec::from_iter(of_kind().filter(|it| it.object.name() == built.name()));
    if named.is_empty() {
        named.extend(of_kind().filter(|it| built.name().contains(it.object.name())));
    }
    let shared = |it: &&Written| it.places.keys().filter(|at| it.object.pointer(at) == built.pointer(at)).count();
    named.sort_by_cached_key(|it| std::cmp::Reverse(shared(it)));
    let (first, mut places) = (named.first()?, BTreeMap::new());
    each_pointer(built, "", usize::MAX, &mut |at| {
        let is_same = |it: &&&Written| it.places.contains_key(at) && it.object.pointer(at) == built.pointer(at);
        let place = named.iter().find(is_same).unwrap_or(first).places.get(at);
        places.extend(place.map(|place| (at.to_owned(), place.clone())));
    });
    Some(places)
}
