//! Reads the file that holds an App.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use lockage_core::api::Source;
use lockage_core::api::{API_VERSION, AppSpec};
use lockage_core::object::id::{check_name, check_namespace, split_api_version};
use lockage_core::object::{items, keys, text};
use lockage_core::{FieldProblem, Place, Problem};
use lockage_yaml::{self as yaml, AliasBudget, Detail, Marks};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::schema;
use crate::load::{LoadFor, Loaded, check, files};

/// An App, and the file that it was read from.
#[derive(Clone, Debug)]
pub struct AppFile {
    pub name: String,
    pub namespace: Option<String>,
    pub spec: AppSpec,
    pub place: Place,
    /// None for an App that is in no file, whose places are named by their paths.
    marks: Option<Marks>,
    folder: PathBuf,
    canonical_path: Option<PathBuf>,
    /// The file's other documents. Their faults wait for a render, so that they do not stand in the way of `status`.
    others: Loaded,
}

/// Reads the first App in a file, or in standard input for `-`.
pub fn read_app(path: &Path) -> Result<AppFile, Vec<Problem>> {
    let (text, label) = read_text(path).map_err(|problem| vec![problem])?;
    first_app(&text, &label, path)
}

/// The text of a file or of `-`, and what to call it.
pub(super) fn read_text(path: &Path) -> Result<(String, Arc<str>), Problem> {
    let name = path.to_string_lossy();
    let (bytes, label) = if name == "-" { files::read_argument("-")? } else { (files::read(path, &name)?, &*name) };
    Ok((crate::text::decode(bytes, label)?, label.into()))
}

/// All the other documents are its objects, even Apps.
pub(super) fn first_app(text: &str, label: &Arc<str>, path: &Path) -> Result<AppFile, Vec<Problem>> {
    let (found, others) = find(text, label, is_app);
    let Some((value, marks)) = found else {
        let remedy = format!("write `apiVersion: {API_VERSION}` and `kind: App`, or give plain manifests with -f");
        let mut problems = others.problems;
        if problems.is_empty() || !others.manifests.is_empty() && !text.contains(API_VERSION) {
            problems.push(Problem::new(&Place::whole(label), "the file holds no App", remedy));
        }
        return Err(problems);
    };
    assemble(value, Some(marks), Some(path), others)
}

/// Reads an App that the cluster holds.
pub fn app_of_object(app: Value) -> Result<AppFile, Vec<Problem>> {
    assemble(app, None, None, Loaded::default())
}

fn place(marks: Option<&Marks>, pointer: &str) -> Place {
    marks.map_or_else(|| Place::whole(&schema::name(pointer)), |marks| marks.place(pointer))
}

pub(super) fn assemble(
    mut value: Value,
    marks: Option<Marks>,
    path: Option<&Path>,
    others: Loaded,
) -> Result<AppFile, Vec<Problem>> {
    marks.iter().for_each(|marks| spell_versions(&mut value, "/spec", marks));
    static SCHEMA: LazyLock<schemars::Schema> = LazyLock::new(|| schemars::schema_for!(AppSpec));
    let (spec, faults) = check_object(&mut value, &SCHEMA, AppSpec::validate);
    let metadata = &value["metadata"];
    let app = AppFile {
        name: metadata["name"].as_str().unwrap_or_default().to_owned(),
        namespace: metadata["namespace"].as_str().filter(|name| !name.is_empty()).map(str::to_owned),
        spec,
        place: place(marks.as_ref(), ""),
        marks,
        folder: path.and_then(Path::parent).map(Path::to_owned).unwrap_or_default(),
        canonical_path: path.and_then(|path| path.canonicalize().ok()),
        others,
    };
    if faults.is_empty() {
        return Ok(app);
    }
    let locate =
        |fault: FieldProblem| Problem::new(&place(app.marks.as_ref(), &fault.pointer), fault.message, fault.remedy);
    let mut problems: Vec<_> = faults.into_iter().map(locate).collect();
    problems.extend((0..app.spec.sources.len()).flat_map(|index| app.inline(index).problems));
    problems.extend(app.own_objects().problems);
    problems.sort();
    Err(problems)
}

/// Makes text of each chart's version that is written as a number, digit for digit. An App's spec is at `spec`.
pub(super) fn spell_versions(app: &mut Value, spec: &str, marks: &Marks) {
    for index in 0..app.pointer(spec).map_or(0, |spec| items(&spec["sources"]).len()) {
        let pointer = format!("{spec}/sources/{index}/chart/version");
        if let (Some(version @ Value::Number(_)), Some(digits)) =
            (app.pointer_mut(&pointer), &marks.at(&pointer).digits)
        {
            *version = digits.as_str().into();
        }
    }
}

/// The first document that `is_wanted`, and all the others.
pub(super) fn find(text: &str, file: &Arc<str>, is_wanted: fn(&Value) -> bool) -> (Option<(Value, Marks)>, Loaded) {
    let (mut app, mut others, budget) = (None, Loaded::default(), AliasBudget::default());
    for document in yaml::split(text) {
        match document.parse(file, &budget) {
            Ok(mut parsed) => match within(&parsed.value, is_wanted).filter(|_| app.is_none()) {
                Some(pointer) => {
                    let marks = Marks::of(&document, file, Detail::Fields).at(pointer).clone();
                    app = parsed.value.pointer_mut(pointer).map(|value| (value.take(), marks));
                }
                None => others.add_document(&document, parsed, LoadFor::Apply),
            },
            Err(problem) => others.problems.push(problem),
        }
    }
    (app, others)
}

pub(super) fn is_app(value: &Value) -> bool {
    value["kind"] == "App" && matches!(split_api_version(text(&value["apiVersion"])).0, "lockage.dev" | "")
}

/// Where it is: the document itself, or the only item of the list that `kubectl get` prints.
fn within(document: &Value, is_wanted: fn(&Value) -> bool) -> Option<&'static str> {
    match items(&document["items"]) {
        _ if is_wanted(document) => Some(""),
        [only] if is_wanted(only) => Some("/items/0"),
        _ => None,
    }
}

/// As much of the spec as can be read, and every fault of an App or a Fleet.
pub(super) fn check_object<Spec: DeserializeOwned + Default>(
    app: &mut Value,
    of_spec: &schemars::Schema,
    validate: fn(&Spec) -> Vec<FieldProblem>,
) -> (Spec, Vec<FieldProblem>) {
    let mut faults = schema::check(app, &envelope(), "");
    let metadata = &app["metadata"];
    if let Some(Err(rule)) = metadata["name"].as_str().map(check_name) {
        faults.push(FieldProblem::new("/metadata/name", "this is not an app's name", rule));
    }
    if let Some(Err(rule)) = metadata["namespace"].as_str().filter(|name| !name.is_empty()).map(check_namespace) {
        faults.push(FieldProblem::new("/metadata/namespace", "this is not a namespace's name", rule));
    }
    let mut spec = app.get_mut("spec").map_or_else(|| json!({}), Value::take);
    let misfits = schema::check(&mut spec, of_spec.as_value(), "/spec");
    let spec = Spec::deserialize(&spec).unwrap_or_else(|error| {
        if misfits.is_empty() {
            faults.push(FieldProblem::new("/spec", format!("the spec cannot be read: {error}"), "correct it"));
        }
        Spec::default()
    });
    // A rule that fails only for want of a field just removed would be a second report of one slip.
    let echoes = |pointer: &str| {
        misfits.iter().any(|misfit| {
            let parent = misfit.pointer.rsplit_once('/').map_or("", |(parent, _)| parent);
            pointer == misfit.pointer || pointer == parent
        })
    };
    let rules =
        validate(&spec).into_iter().map(|rule| FieldProblem { pointer: format!("/spec{}", rule.pointer), ..rule });
    faults.extend(rules.filter(|rule| !echoes(&rule.pointer)));
    faults.extend(misfits);
    (spec, faults)
}

/// The schema of what surrounds the spec, with all that a cluster adds to an App.
fn envelope() -> Value {
    let mut metadata = json!({"name": {"type": "string"}, "namespace": {"type": "string"}});
    let others = "labels annotations finalizers ownerReferences uid resourceVersion generation creationTimestamp \
                  deletionTimestamp deletionGracePeriodSeconds managedFields selfLink generateName";
    others.split(' ').for_each(|field| metadata[field] = true.into());
    json!({
        "additionalProperties": false,
        "required": ["apiVersion", "metadata"],
        "properties": {
            "apiVersion": {"const": API_VERSION},
            "kind": true,
            "metadata": {"type": "object", "additionalProperties": false, "required": ["name"], "properties": metadata},
            "spec": true,
            "status": true,
        },
    })
}

impl AppFile {
    /// Where the field at a JSON pointer from the spec was written.
    pub fn place_of(&self, pointer: &str) -> Place {
        place(self.marks.as_ref(), &format!("/spec{pointer}"))
    }

    /// What the App's paths are relative to.
    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn canonical_path(&self) -> Option<&Path> {
        self.canonical_path.as_deref()
    }

    /// The objects written in the source at `index`.
    pub(crate) fn inline(&self, index: usize) -> Loaded {
        let objects = self.spec.sources[index].inline.iter().flatten().enumerate();
        objects.map(|(at, object)| self.written(object, &format!("/sources/{index}/inline/{at}"))).collect()
    }

    /// What belongs to the app whatever its sources are: its phases' objects, and the file's other documents.
    pub(crate) fn own_objects(&self) -> Loaded {
        let mut all = Loaded::default();
        for (index, phase) in self.spec.phases.iter().enumerate() {
            for (at, entry) in phase.objects.iter().enumerate() {
                let mut loaded = self.written(&entry.object, &format!("/phases/{index}/objects/{at}/object"));
                for manifest in &mut loaded.manifests {
                    manifest.object.set_annotation(keys::PHASE, &phase.name);
                    if let Some(protection) = entry.collision_protection {
                        manifest.object.set_annotation(keys::COLLISION_PROTECTION, text(&json!(protection)));
                    }
                }
                all.append(loaded);
            }
        }
        all.append(self.others.clone());
        all
    }

    fn written(&self, object: &Value, pointer: &str) -> Loaded {
        let mut loaded = Loaded::default();
        loaded.add(check::objects(object.clone(), pointer, LoadFor::Apply), |pointer| self.place_of(pointer));
        loaded
    }
}

/// What the controller refuses before anything is fetched.
pub fn refusals(app: &AppFile) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut written = app.own_objects().manifests;
    for (index, source) in app.spec.sources.iter().enumerate() {
        written.extend(app.inline(index).manifests);
        if source.path.is_some() {
            let remedy = format!("use {} or inline", Source::ORIGINS.join(", "));
            let place = app.place_of(&format!("/sources/{index}/path"));
            problems.push(Problem::new(&place, "a path is for the command line only", remedy));
        }
        if source.verify.as_ref().is_some_and(|verify| verify.key_file.is_some()) {
            let place = app.place_of(&format!("/sources/{index}/verify/keyFile"));
            problems.push(Problem::new(&place, "a file is for the command line only", "give the keys by secretRef"));
        }
    }
    for secret in written.iter().filter(|manifest| manifest.object.gk() == lockage_core::object::id::kinds::SECRET) {
        if ["data", "stringData"]
            .iter()
            .any(|field| lockage_core::object::entries(&secret.object[field]).next().is_some())
        {
            let message =
                format!("{} is written in the App, where all who may read Apps can see it", secret.object.id());
            problems.push(Problem::new(
                &secret.place,
                message,
                "encrypt it with SOPS in a source, and change its values",
            ));
        }
    }
    problems
}
