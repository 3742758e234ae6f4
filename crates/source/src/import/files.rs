//! The objects in a repository's files, most of which are of no concern and many of which are no manifests.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use lockage_core::object::mask::Secrets;
use lockage_core::object::owners::is_imported;
use lockage_core::object::{entries, id::kinds, items};
use lockage_core::{Object, Place, Problem};
use lockage_yaml::{self as yaml, AliasBudget, Detail, Marks, child};
use serde_json::Value;

use crate::load::files::{read, read_argument};
use crate::text::{decode, printable};

/// Fields deeper than this are given the place of what holds them.
const DEEPEST: usize = 10;

/// An object, as a file has it.
#[derive(Default)]
pub struct Written {
    pub object: Object,
    /// By JSON pointer. Empty for a kind that is of no concern.
    pub places: BTreeMap<String, Place>,
}

#[derive(Default)]
pub struct File {
    pub objects: Vec<Written>,
    /// Why objects of Flux or Argo CD that it seems to hold cannot be read.
    pub fault: Option<Problem>,
}

impl File {
    /// Whether it holds anything of Flux's or Argo CD's.
    pub fn concerns(&self) -> bool {
        self.fault.is_some() || self.objects.iter().any(|it| is_of_a_tool(&it.object))
    }
}

pub fn is_of_a_tool(object: &Object) -> bool {
    is_imported(object.gk()) && object.gk() != kinds::CONFIG_MAP
}

/// Reads each file once.
#[derive(Default)]
pub struct Files {
    read: HashMap<PathBuf, Rc<File>>,
    /// The values of the Secrets among them.
    pub secrets: Secrets,
}

impl Files {
    pub fn get(&mut self, path: &Path) -> Rc<File> {
        if !self.read.contains_key(path) {
            let label = label(path);
            let is_template =
                path.ancestors().any(|it| it.ends_with("templates") && it.with_file_name("Chart.yaml").is_file());
            let file = match read(path, &label) {
                Ok(bytes) => {
                    decode(bytes, &label).map(|text| self.parse(&text, &label, is_template)).unwrap_or_default()
                }
                Err(problem) => File { fault: Some(problem).filter(|_| path.exists()), ..File::default() },
            };
            self.read.insert(path.to_owned(), file.into());
        }
        self.read[path].clone()
    }

    pub fn standard_input(&mut self) -> Result<File, Problem> {
        let (bytes, label) = read_argument("-")?;
        Ok(self.parse(&decode(bytes, label)?, label, false))
    }

    pub fn parse(&mut self, text: &str, label: &str, is_template: bool) -> File {
        let (mut file, name, budget) = (File::default(), label.into(), AliasBudget::default());
        for document in yaml::split(text) {
            let parsed = document.parse(&name, &budget);
            let is_named = |value: &Value| {
                !value["items"].is_null() || value["metadata"]["name"].as_str().is_some_and(|it| !it.contains("{{"))
            };
            let is_readable = !is_template && parsed.as_ref().is_ok_and(|it| is_named(&it.value));
            match parsed {
                Ok(parsed) if is_readable => {
                    let marks = std::cell::LazyCell::new(|| Marks::of(&document, &name, Detail::Fields));
                    self.add(parsed.value, "", &|pointer| marks.place(pointer), &mut file);
                }
                _ if !seems_an_owner(document.text) || file.fault.is_some() => {}
                Err(problem) if !document.text.contains("{{") => file.fault = Some(problem),
                parsed => {
                    let place = parsed.map_or_else(|problem| problem.place, |parsed| parsed.place);
                    let remedy = "pipe the rendered objects to `lockage import -f -`, or use --from-cluster";
                    file.fault =
                        Some(Problem::new(&place, "this is a template, or has no name, and is not imported", remedy));
                }
            }
        }
        file
    }

    fn add(&mut self, mut value: Value, pointer: &str, place: &dyn Fn(&str) -> Place, file: &mut File) {
        if value["kind"].as_str().is_some_and(|kind| kind.ends_with("List")) && value["items"].is_array() {
            for (index, item) in items(&value["items"].take()).iter().enumerate() {
                self.add(item.clone(), &format!("{pointer}/items/{index}"), place, file);
            }
            return;
        }
        let (object, mut places) = (Object(value), BTreeMap::new());
        self.secrets.learn(&object);
        if is_imported(object.gk()) {
            each_pointer(&object, "", DEEPEST, &mut |at| {
                drop(places.insert(at.to_owned(), place(&format!("{pointer}{at}"))))
            });
        }
        file.objects.push(Written { object, places });
    }
}

pub fn each_pointer(value: &Value, pointer: &str, depth: usize, visit: &mut dyn FnMut(&str)) {
    visit(pointer);
    let Some(depth) = depth.checked_sub(1).filter(|_| pointer != "/spec/values") else { return };
    entries(value).for_each(|(key, member)| each_pointer(member, &child(pointer, key), depth, visit));
    items(value).iter().enumerate().for_each(|(at, item)| each_pointer(item, &child(pointer, at), depth, visit));
}

/// By its top-level lines alone.
fn seems_an_owner(text: &str) -> bool {
    let field = |name| {
        text.lines().filter_map(|line| line.strip_prefix(name)).map(|it| it.trim().trim_matches(['"', '\''])).next()
    };
    let is_of = |group| field("apiVersion:").is_some_and(|it| it.contains(group));
    match field("kind:").unwrap_or_default() {
        "Kustomization" | "HelmRelease" => is_of(".toolkit.fluxcd.io/"),
        "Application" | "ApplicationSet" => is_of("argoproj.io/"),
        _ => false,
    }
}

/// A path as the user would write it.
pub fn label(path: &Path) -> String {
    let here = std::env::current_dir().and_then(fs::canonicalize).unwrap_or_default();
    let from_here = path.strip_prefix(here).ok().map(|it| if it.as_os_str().is_empty() { Path::new(".") } else { it });
    printable(&from_here.unwrap_or(path).to_string_lossy())
}

/// What is in a folder and is not hidden, in order of name. Links to folders are not followed.
fn children(folder: &Path) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    let all = all.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")).map(|entry| entry.path());
    let mut paths = Vec::from_iter(all.filter(|path| path.is_file() || path.is_dir() && !path.is_symlink()));
    paths.sort();
    paths
}

/// Every YAML and JSON file under a folder.
pub fn under(folder: &Path) -> Vec<PathBuf> {
    let is_data =
        |path: &Path| path.extension().is_some_and(|it| ["yaml", "yml", "json"].iter().any(|known| it == *known));
    let files =
        |path: PathBuf| if path.is_dir() { under(&path) } else { Vec::from_iter(is_data(&path).then_some(path)) };
    children(folder).into_iter().flat_map(files).collect()
}
