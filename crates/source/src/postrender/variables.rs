//! Puts an App's variables into its objects.
//!
//! Flux replaces text in an object's YAML and reads that again. The same comes of reading again only the values that
//! YAML would have left unquoted, and no value can then reach beyond its own field.

use std::collections::HashSet;

use lockage_core::api::{DataKind, VARIABLE_NAMES, is_variable_name};
use lockage_core::release::variables::{Unexpanded, Variables};
use lockage_core::{Manifest, Object, ObjectRef, Place, Problem};
use lockage_yaml as yaml;
use serde_json::Value;

use crate::AppFile;
use crate::host::Host;
use crate::load::Loaded;
use crate::load::values::{Values, leaves};
use crate::text::printable;

/// As a label or an annotation with the value `disabled`, either exempts an object.
const EXEMPTIONS: [&str; 2] = ["lockage.dev/substitute", "kustomize.toolkit.fluxcd.io/substitute"];

/// None if nothing asks for substitution.
pub fn read(host: &Host, app: Option<&AppFile>) -> Result<Option<Variables>, Vec<Problem>> {
    let written = app.and_then(|app| Some((app, app.spec.post_build.as_ref()?)));
    let (mut variables, mut problems) = (Variables::default(), Vec::new());
    if let Some((app, post_build)) = written {
        for (index, from) in post_build.substitute_from.iter().enumerate() {
            let place = app.place_of(&format!("/postBuild/substituteFrom/{index}"));
            match host.read_optional(from.kind.name(), &from.name, from.optional) {
                Ok(data) => {
                    for (name, value) in data.into_iter().flatten() {
                        variables.set(&name, &String::from_utf8_lossy(&value), from.kind == DataKind::Secret);
                    }
                }
                Err(failure) => problems.push(failure.at(&place)),
            }
        }
        post_build.substitute.iter().for_each(|(name, value)| variables.set(name, value, false));
    }
    for argument in &host.request.variables {
        match argument.split_once('=').filter(|(name, _)| is_variable_name(name)) {
            Some((name, value)) => variables.set(name, value, false),
            None => problems.push(Problem::new(&Place::whole("--var"), "this is not NAME=VALUE", VARIABLE_NAMES)),
        }
    }
    let is_asked = written.is_some() || !host.request.variables.is_empty();
    if problems.is_empty() { Ok(is_asked.then_some(variables)) } else { Err(problems) }
}

/// An object that changes is checked again, since a name or a label may have become a number.
pub fn substitute_all(variables: &Variables, loaded: &mut Loaded, of_charts: &HashSet<ObjectRef>) {
    for mut manifest in std::mem::take(&mut loaded.manifests) {
        if of_charts.contains(&manifest.object.id()) {
            loaded.manifests.push(manifest);
            continue;
        }
        let written = manifest.object.id();
        let mut substitution = Substitution::new(variables, &manifest.confidential);
        substitution.object(&mut manifest.object);
        let Substitution { confidential, faults, has_changed, .. } = substitution;
        let Manifest { place, object, .. } = &manifest;
        let problem = |(message, remedy)| Problem::new(place, format!("{}: {message}", object.kind()), remedy);
        loaded.problems.extend(faults.into_iter().map(problem));
        let id = object.id();
        let is_secret = |(now, was): (&String, &String)| now != was && confidential.iter().any(|it| now.contains(it));
        if [(&id.name, &written.name), (&id.namespace, &written.namespace)].into_iter().any(is_secret) {
            let name = printable(&written.to_string());
            loaded
                .warnings
                .push(format!("{place}: {name} is named after a Secret's value, and names are shown to all"));
        }
        manifest.confidential.extend(confidential);
        if has_changed { loaded.add_again(manifest) } else { loaded.manifests.push(manifest) }
    }
}

/// A chart gets them in its values, as under Flux, and what its templates write is left alone.
pub fn substitute_values(variables: &Variables, values: &mut Values, place: &Place) -> Result<(), Vec<Problem>> {
    let (mut substitution, mut all) =
        (Substitution::new(variables, &values.confidential), Value::Object(std::mem::take(&mut values.map)));
    substitution.value(&mut all);
    values.map = all.as_object_mut().map(std::mem::take).unwrap_or_default();
    let Substitution { confidential, faults, .. } = substitution;
    values.conceal(confidential);
    let problem = |(message, remedy)| Problem::new(place, format!("the value {message}"), remedy);
    if faults.is_empty() { Ok(()) } else { Err(faults.into_iter().map(problem).collect()) }
}

struct Substitution<'a> {
    variables: &'a Variables,
    /// What was confidential before.
    known: &'a [String],
    /// The keys that lead to the value in hand.
    path: Vec<String>,
    confidential: Vec<String>,
    /// Each with its remedy.
    faults: Vec<(String, String)>,
    has_changed: bool,
}

impl<'a> Substitution<'a> {
    fn new(variables: &'a Variables, known: &'a [String]) -> Self {
        Self { variables, known, path: Vec::new(), confidential: Vec::new(), faults: Vec::new(), has_changed: false }
    }

    fn object(&mut self, object: &mut Object) {
        let is_exempt = |key: &&str| [object.label(key), object.annotation(key)].contains(&Some("disabled"));
        if !EXEMPTIONS.iter().any(is_exempt) {
            self.value(object);
        }
    }

    fn value(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => {
                let (is_plain, before) = (is_plain(text), self.confidential.len());
                let Some(new) = self.text(text) else { return };
                match if is_plain { read_again(&new) } else { Some(new.as_str().into()) } {
                    Some(read) => *value = read,
                    None => self
                        .fault("is no longer YAML with its variables put in", "put quotes into the variable's value"),
                }
                // Without its quotes, or taken apart, it is no longer the text that is masked.
                if self.confidential.len() > before && *value != *new {
                    leaves(value, &mut self.confidential);
                    self.confidential.retain(|text| !text.is_empty());
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.within(index.to_string(), |this| this.value(item));
                }
            }
            Value::Object(map) => {
                for (mut key, mut member) in std::mem::take(map) {
                    self.within(key.clone(), |this| {
                        this.value(&mut member);
                        let before = this.confidential.len();
                        match this.text(&key) {
                            Some(_) if this.confidential.len() > before => {
                                this.fault("would have a secret value as its key", "take it from a ConfigMap")
                            }
                            Some(new) => key = new,
                            None => {}
                        }
                    });
                    if map.insert(key, member).is_some() {
                        self.fault("has a key twice with its variables put in", "give each its own value");
                    }
                }
            }
            _ => {}
        }
    }

    fn within(&mut self, step: String, work: impl FnOnce(&mut Self)) {
        self.path.push(step);
        work(self);
        self.path.pop();
    }

    /// None if it stays as it is.
    fn text(&mut self, text: &str) -> Option<String> {
        const LITERAL: &str =
            "write $${…} for the text itself, or annotate an object `lockage.dev/substitute: disabled`";
        let expanded = self.variables.expand(Some(text).filter(|text| text.contains('$'))?);
        let is_secret = self.known.iter().any(|known| known.contains('$') && text.contains(known));
        match expanded {
            Ok(expanded) if expanded.text != text => {
                self.has_changed = true;
                self.confidential.extend(expanded.confidential);
                self.confidential.extend(is_secret.then(|| expanded.text.clone()));
                return Some(expanded.text);
            }
            Ok(_) => {}
            Err(Unexpanded::Unset(name)) => {
                let name = if is_secret { "in its decrypted value".to_owned() } else { name };
                self.fault(
                    &format!("names the variable {name}, which is not set"),
                    &format!("set it in postBuild; or {LITERAL}"),
                );
            }
            Err(Unexpanded::Malformed) => self.fault("has a `${` that starts no variable", LITERAL),
        }
        None
    }

    fn fault(&mut self, what: &str, remedy: &str) {
        self.faults.push((printable(&format!("{} {what}", self.path.join("."))), remedy.to_owned()));
    }
}

/// Whether YAML writes it with no quotes.
fn is_plain(text: &str) -> bool {
    let opens_a_structure = ["- ", "? ", "---", "..."].iter().any(|mark| text.starts_with(mark));
    !(opens_a_structure
        || text.starts_with([' ', '#', ',', '[', ']', '{', '}', '&', '*', '!', '|', '>', '\'', '"', '%', '@', '`'])
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #")
        || text.contains(char::is_control))
}

/// What YAML makes of it as a field's value.
fn read_again(text: &str) -> Option<Value> {
    let mut field = yaml::parse_value(&format!("field: {text}\n"), "").ok()?;
    Some(field.as_object_mut().filter(|map| map.len() == 1)?.get_mut("field")?.take())
}
