//! Reads the file that holds a Fleet, and makes each target's App of it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use lockage_core::api::API_VERSION;
use lockage_core::fleet::FleetSpec;
use lockage_core::object::id::split_api_version;
use lockage_core::object::text;
use lockage_core::{FieldProblem, Place, Problem};
use lockage_yaml::Marks;
use serde_json::{Value, json};

use super::file::{AppFile, assemble, check_object, find, is_app, spell_versions};
use crate::load::Loaded;

/// A Fleet, and the file that it was read from.
#[derive(Clone, Debug)]
pub struct FleetFile {
    pub name: String,
    pub namespace: Option<String>,
    pub spec: FleetSpec,
    marks: Marks,
    path: PathBuf,
    /// The file's other documents, which every target gets.
    others: Loaded,
}

fn is_fleet(value: &Value) -> bool {
    value["kind"] == "Fleet" && split_api_version(text(&value["apiVersion"])).0 == "lockage.dev"
}

/// None unless the file holds a Fleet and no App, which would deliver the Fleet as one of its objects.
pub(super) fn of_file(all: &str, label: &Arc<str>, path: &Path) -> Option<Result<FleetFile, Vec<Problem>>> {
    let (found, others) = all.contains("Fleet").then(|| find(all, label, is_fleet))?;
    let (mut value, marks) = found.filter(|_| !others.manifests.iter().any(|other| is_app(&other.object)))?;
    spell_versions(&mut value, "/spec/app", &marks);
    static SCHEMA: LazyLock<schemars::Schema> = LazyLock::new(|| schemars::schema_for!(FleetSpec));
    let (spec, faults) = check_object(&mut value, &SCHEMA, FleetSpec::validate);
    let locate = |fault: FieldProblem| Problem::new(&marks.place(&fault.pointer), fault.message, fault.remedy);
    let mut problems: Vec<_> = faults.into_iter().map(locate).collect();
    let second = others.manifests.iter().filter(|other| is_fleet(&other.object));
    problems.extend(second.map(|it| Problem::new(&it.place, "this is a second Fleet", "give it a file of its own")));
    problems.sort();
    let (name, namespace) = (text(&value["metadata"]["name"]).to_owned(), text(&value["metadata"]["namespace"]));
    let namespace = Some(namespace.to_owned()).filter(|name| !name.is_empty());
    let fleet = FleetFile { name, namespace, spec, marks, path: path.to_owned(), others };
    Some(if problems.is_empty() { Ok(fleet) } else { Err(problems) })
}

impl FleetFile {
    /// Where the field at a JSON pointer from the spec was written.
    pub fn place_of(&self, pointer: &str) -> Place {
        self.marks.place(&format!("/spec{pointer}"))
    }

    pub fn locate(&self, faults: Vec<FieldProblem>) -> Vec<Problem> {
        faults.into_iter().map(|it| Problem::new(&self.place_of(&it.pointer), it.message, it.remedy)).collect()
    }

    /// The App with a target's `spec`, whose faults are reported at the Fleet's `app`.
    pub fn app(&self, spec: Value) -> Result<AppFile, Vec<Problem>> {
        let app = json!({"apiVersion": API_VERSION, "kind": "App", "metadata": {"name": self.name}, "spec": spec});
        let marks = self.marks.with_only("spec", self.marks.at("/spec/app").clone());
        assemble(app, Some(marks), Some(&self.path), self.others.clone())
    }
}
