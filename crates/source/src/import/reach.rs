//! The files that a folder's objects are made of, found without building it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use lockage_core::import::Layout;
use lockage_core::object::{items, text};
use lockage_yaml::parse_value;
use serde_json::Value;

use crate::load::files::{ARGO_SKIP, KUSTOMIZATIONS, is_hidden_clutter, is_left_out_by_flux};

/// The lists of a kustomization that name objects.
pub const RESOURCES: [&str; 3] = ["resources", "bases", "components"];

#[derive(Default)]
pub struct Reach {
    /// The plain files, and the kustomizations' folders, that are read directly.
    pub entries: Vec<PathBuf>,
    pub manifests: BTreeSet<PathBuf>,
    pub patches: BTreeSet<PathBuf>,
    /// By folder.
    pub kustomizations: BTreeMap<PathBuf, Value>,
}

impl Reach {
    /// `components` are paths from the folder.
    pub fn of(folder: &Path, layout: &Layout, components: &Value) -> Self {
        let entries = match layout {
            Layout::Argo(directory) if kustomization(folder).is_none() => {
                let is_read = directory.filter();
                let files = as_argo_lists(folder, folder, directory.recurse).into_iter();
                let is_listed =
                    |path: &PathBuf| path.strip_prefix(folder).is_ok_and(|it| is_read(&it.to_string_lossy()));
                files.filter(is_listed).collect()
            }
            _ => as_flux_lists(folder, folder),
        };
        let mut reach = Self::default();
        entries.iter().for_each(|entry| reach.add(entry));
        items(components).iter().for_each(|component| reach.add(&folder.join(text(component))));
        Self { entries, ..reach }
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.manifests.iter().chain(&self.patches)
    }

    /// Whether a kustomization names objects that are in no file here: on a server, or in a chart.
    pub fn has_more(&self) -> bool {
        self.kustomizations.iter().any(|(folder, own)| {
            let mut entries = RESOURCES.iter().chain(&["generators"]).flat_map(|list| items(&own[list]));
            !own["helmCharts"].is_null() || entries.any(|entry| !folder.join(text(entry)).exists())
        })
    }

    fn add(&mut self, path: &Path) {
        let Ok(path) = path.canonicalize() else { return };
        if path.is_file() {
            self.manifests.insert(path);
            return;
        }
        let Some(own) = kustomization(&path).filter(|_| !self.kustomizations.contains_key(&path)) else { return };
        self.kustomizations.insert(path.clone(), own.clone());
        RESOURCES.iter().flat_map(|list| items(&own[list])).for_each(|entry| self.add(&path.join(text(entry))));
        let named =
            ["patches", "patchesJson6902"].iter().flat_map(|list| items(&own[list])).map(|patch| &patch["path"]);
        let named = named
            .chain(items(&own["patchesStrategicMerge"]))
            .filter_map(|it| path.join(it.as_str()?).canonicalize().ok());
        self.patches.extend(named);
    }
}

fn has_suffix(path: &Path, suffixes: &[&str]) -> bool {
    path.is_file() && path.extension().is_some_and(|it| suffixes.iter().any(|known| it == *known))
}

fn children(root: &Path, folder: &Path) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths = Vec::from_iter(all.filter(|it| !(is_hidden_clutter(root, it) || it.is_dir() && it.is_symlink())));
    paths.sort();
    paths
}

fn as_argo_lists(root: &Path, path: &Path, recurse: bool) -> Vec<PathBuf> {
    if path.is_dir() && (recurse || path == root) {
        return children(root, path).iter().flat_map(|child| as_argo_lists(root, child, recurse)).collect();
    }
    let is_skipped = || fs::read_to_string(path).is_ok_and(|text| text.contains(ARGO_SKIP));
    Vec::from_iter((has_suffix(path, &["yaml", "yml", "json"]) && !is_skipped()).then(|| path.to_owned()))
}

fn as_flux_lists(root: &Path, path: &Path) -> Vec<PathBuf> {
    match path.is_dir() && kustomization(path).is_none() {
        true => children(root, path)
            .iter()
            .filter(|it| !is_left_out_by_flux(it))
            .flat_map(|it| as_flux_lists(root, it))
            .collect(),
        false => Vec::from_iter((path.is_dir() || has_suffix(path, &["yaml", "yml"])).then(|| path.to_owned())),
    }
}

/// A folder's kustomization, which is null if it cannot be read. A file of that name may hold Flux's kind instead.
pub fn kustomization(folder: &Path) -> Option<Value> {
    let text = KUSTOMIZATIONS.iter().find_map(|name| fs::read_to_string(folder.join(name)).ok())?;
    let is_fluxs = text.lines().any(|line| line.starts_with("apiVersion:") && line.contains(".toolkit.fluxcd.io/"));
    (!is_fluxs).then(|| parse_value(&text, "").unwrap_or_default())
}
