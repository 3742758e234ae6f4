//! Applies an App's patches, through kustomize. The objects reach it by a pipe, and touch no disk.

use std::collections::HashMap;

use lockage_core::api::Patch;
use lockage_core::object::entries;
use lockage_core::object::mask::Secrets;
use lockage_core::{Manifest, Object, ObjectRef, Problem};
use lockage_yaml::{AliasBudget, parse_value, to_yaml};
use serde_json::{Value, json};

use crate::AppFile;
use crate::host::{Failure, Host};
use crate::load::sops::Plaintexts;
use crate::load::{LoadFor, Loaded, load};

/// kustomize is silent about a target that selects nothing, so each is also given this field to add, with its number.
const MARK: &str = "lockagePatched";
/// The field by which an object is known again, whatever a patch does to its name.
const NUMBER: &str = "lockageObject";

/// Gives each object that a patch has renamed: its identity before, and after.
pub fn apply(host: &Host, app: &AppFile, loaded: &mut Loaded) -> Vec<(ObjectRef, ObjectRef)> {
    let (patches, place) = (&app.spec.patches, app.place_of("/patches"));
    let output = match build(host, patches, &loaded.manifests) {
        Ok(output) => output,
        Err(failure) => {
            loaded.problems.push(hiding(failure, &loaded.manifests).at(&place));
            return Vec::new();
        }
    };
    let Loaded { manifests, problems, .. } =
        load(&output, "", LoadFor::Apply, &AliasBudget::default(), &Plaintexts::default());
    let problem = |it: Problem| Problem::new(&place, format!("once patched, {}", it.message), it.remedy);
    loaded.problems.extend(problems.into_iter().map(problem));

    let ids: HashMap<_, _> = loaded.manifests.iter().map(|it| it.object.id()).zip(0..).collect();
    let mut before: Vec<_> = loaded.manifests.drain(..).map(Some).collect();
    let (mut matched, mut renamed) = (vec![false; patches.len()], Vec::new());
    for Manifest { mut object, .. } in manifests {
        unmark(&mut object, &mut matched);
        // A patch that replaces a whole object takes its number too.
        let number = object.take(&[NUMBER]).and_then(|it| usize::try_from(it.as_u64()?).ok());
        let Some(old) = number.or_else(|| ids.get(&object.id()).copied()).and_then(|at| before.get_mut(at)?.take())
        else {
            loaded.problems.push(Problem::new(&place, "a patch has made a new object", "put it in a source"));
            continue;
        };
        kustomizes_own(&old.object)
            .for_each(|(key, value)| object.set(&["metadata", "annotations", key], value.clone()));
        renamed.extend(Some((old.object.id(), object.id())).filter(|(old, new)| old != new));
        loaded.manifests.push(Manifest { object, ..old });
    }
    let lost = before.iter().flatten().next();
    if let Some(lost) = lost.filter(|_| loaded.problems.is_empty() && !patches.iter().any(deletes)) {
        loaded.problems.push(Problem::new(
            &lost.place,
            "kustomize leaves this out once it is patched",
            "delete it with `$patch: delete`",
        ));
    }
    for (index, patch) in patches.iter().enumerate() {
        if patch.target.is_some() && !matched[index] && !(lost.is_some() && deletes(patch)) {
            loaded
                .warnings
                .push(format!("{}: the patch matches no object", app.place_of(&format!("/patches/{index}"))));
        }
    }
    renamed
}

/// The annotations that kustomize would strip, or drop the object for.
fn kustomizes_own(object: &Object) -> impl Iterator<Item = (&String, &Value)> {
    entries(&object["metadata"]["annotations"])
        .filter(|(key, _)| key.contains("config.kubernetes.io/") || key.contains("config.k8s.io/"))
}

/// `patches` as kustomize is to get them.
pub fn marked(patches: &[Patch]) -> Vec<Patch> {
    let marked = patches.iter().enumerate().flat_map(|(index, patch)| {
        let mark = json!([{"op": "add", "path": format!("/{MARK}{index}"), "value": true}]).to_string();
        let mark = patch.target.clone().map(|target| Patch { patch: mark, target: Some(target) });
        // kustomize reads whatever starts with a bracket as JSON, where YAML allows more.
        let list = patch.patch.trim_start().starts_with('[').then(|| parse_value(&patch.patch, "").ok()).flatten();
        mark.into_iter()
            .chain([Patch { patch: list.map_or_else(|| patch.patch.clone(), |it| it.to_string()), ..patch.clone() }])
    });
    marked.collect()
}

/// Takes the marks off `object`, and notes in `matched` whose they were.
pub fn unmark(object: &mut Object, matched: &mut [bool]) {
    for (index, matched) in matched.iter_mut().enumerate() {
        *matched |= object.take(&[&format!("{MARK}{index}")]).is_some();
    }
}

/// Whether it may delete what it matches, with the mark.
pub fn deletes(patch: &Patch) -> bool {
    patch.patch.contains("$patch")
}

fn build(host: &Host, patches: &[Patch], manifests: &[Manifest]) -> Result<String, Failure> {
    // It names no file but the pipe, and a patch's text is never taken for one.
    let kustomization =
        json!({"resources": ["/dev/stdin"], "patches": marked(patches), "sortOptions": {"order": "fifo"}});
    let folder = tempfile::Builder::new().prefix("lockage-").tempdir()?;
    std::fs::write(folder.path().join("kustomization.yaml"), to_yaml(&kustomization))?;
    let numbered = |(number, manifest): (usize, &Manifest)| {
        let mut object = manifest.object.clone();
        kustomizes_own(&manifest.object).for_each(|(key, _)| drop(object.take(&["metadata", "annotations", key])));
        object.set(&[NUMBER], number);
        format!("---\n{}", to_yaml(&object))
    };
    let input: String = manifests.iter().enumerate().map(numbered).collect();
    let mut command = host.kustomize()?;
    command.arg("--load-restrictor=LoadRestrictionsNone").arg(folder.path());
    Ok(String::from_utf8_lossy(&host.run(&mut command, input.as_bytes(), "correct the patch")?).into_owned())
}

/// kustomize may quote an object.
fn hiding(failure: Failure, manifests: &[Manifest]) -> Failure {
    let mut secrets = Secrets::default();
    manifests.iter().for_each(|manifest| secrets.learn(&manifest.object));
    let confidential: Vec<String> = manifests.iter().flat_map(|manifest| manifest.confidential.clone()).collect();
    Failure { message: secrets.scrub_closely(&failure.message), ..failure }.hiding(&confidential)
}
