//! Reads what `helm template` prints.

use std::collections::{HashMap, HashSet};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use lockage_core::Manifest;
use lockage_core::object::mask::{redact, secret_values};
use lockage_core::release::is_helm_test;
use lockage_yaml::AliasBudget;

use super::command::NOTES_MARK;
use super::contents::within_own_chart;
use crate::load::sops::Plaintexts;
use crate::load::{LoadFor, Loaded, load};
use crate::text::printable;

const RENDERED: &str = " (rendered)";

/// The objects in Helm's output, each placed in the template that made it.
pub fn objects(output: &str, with_tests: bool) -> Loaded {
    let (output, budget) = (format!("\n{output}\n"), AliasBudget::default());
    let read = |(index, part): (usize, &str)| {
        let (template, body) = if index == 0 { ("helm", part) } else { part.split_once('\n').unwrap_or_default() };
        let label = format!("{}{RENDERED}", printable(template));
        // The line end that the split took is part of a block scalar that ends the document.
        load(&format!("{body}\n"), &label, LoadFor::Apply, &budget, &Plaintexts::default())
    };
    let mut loaded: Loaded = output.split("\n---\n# Source: ").enumerate().map(read).collect();
    loaded.manifests.retain(|manifest| with_tests || !is_helm_test(&manifest.object));
    drop_copies(&mut loaded.manifests);
    loaded
}

/// Whether it comes from a chart's `crds/` folder.
pub fn is_definition(manifest: &Manifest) -> bool {
    let path = manifest.place.file.strip_suffix(RENDERED).and_then(|path| path.split_once('/'));
    path.is_some_and(|(_, path)| within_own_chart(path).starts_with("crds/"))
}

/// Makes one object of those that charts rendered alike, as an aliased subchart does. As under Helm, the first of two
/// in `crds/` counts whatever the other says, and gives way to a template's.
pub fn drop_copies(manifests: &mut Vec<Manifest>) {
    let (mut first, mut dropped) = (HashMap::new(), vec![false; manifests.len()]);
    for (index, manifest) in manifests.iter().enumerate().filter(|(_, it)| it.place.file.ends_with(RENDERED)) {
        let earlier = first.entry(manifest.object.id()).or_insert(index);
        if *earlier != index && (is_definition(manifest) || manifests[*earlier].object == manifest.object) {
            dropped[index] = true;
        } else if *earlier != index && is_definition(&manifests[*earlier]) {
            dropped[std::mem::replace(earlier, index)] = true;
        }
    }
    let mut dropped = dropped.into_iter();
    manifests.retain(|_| dropped.next() != Some(true));
}

/// Of an install hook and an upgrade hook that share a name, leaves the one of `event`.
pub fn choose_hooks(manifests: &mut Vec<Manifest>, event: &str) {
    let events = |manifest: &Manifest| -> Vec<String> {
        let hooks = manifest.object.annotation("helm.sh/hook").into_iter().flat_map(|hooks| hooks.split(','));
        hooks.filter_map(|hook| Some(hook.trim().split_once('-')?.1.to_owned())).collect()
    };
    let due: HashSet<_> =
        manifests.iter().filter(|it| events(it).iter().any(|it| it == event)).map(|it| it.object.id()).collect();
    let other = if event == "install" { "upgrade" } else { "install" };
    manifests.retain(|it| {
        let events = events(it);
        events.is_empty() || events.iter().any(|it| it != other) || !due.contains(&it.object.id())
    });
}

fn decode(encoded: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&STANDARD.decode(encoded.trim()).ok()?).into_owned())
}

/// The chart's notes, without the passwords that charts like to print there.
pub fn notes(output: &str, manifests: &[Manifest], mut secrets: Vec<String>) -> Option<String> {
    let notes = decode(output.lines().find_map(|line| line.strip_prefix(NOTES_MARK))?)?;
    secrets.extend(manifests.iter().flat_map(|manifest| secret_values(&manifest.object)));
    // Hiding every `1` or `on` would garble the text, and give the value away by doing so.
    secrets.retain(|secret| secret.len() >= 4);
    let lines: Vec<_> =
        redact(notes.trim(), &secrets).lines().map(|line| printable(&line.replace('\t', "    "))).collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}
