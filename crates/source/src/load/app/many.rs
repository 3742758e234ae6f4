//! Finds the Apps in files and folders.
//!
//! A file's first App may deliver the Apps that follow it, as it does the file's other documents. So they stand side by
//! side only in a file that is not `lockage.yaml`, that holds nothing else, and whose first App has objects without them.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lockage_core::api::API_VERSION;
use lockage_core::object::{items, text};
use lockage_core::{Place, Problem};
use lockage_yaml::{self as yaml, AliasBudget, Detail, Marks};
use serde_json::Value;

use super::file::{AppFile, assemble, first_app, is_app, read_text};
use super::fleet::{self, FleetFile};
use crate::load::{Loaded, files};

/// The name of the file that holds a folder's one App.
pub const APP_FILE: &str = "lockage.yaml";

/// What one file holds.
#[derive(Debug, Default)]
pub struct AppsOfFile {
    /// Those without faults.
    pub apps: Vec<AppFile>,
    pub problems: Vec<Problem>,
    /// For several Apps: the first, were the others its members.
    pub as_one: Option<AppFile>,
    /// False for one App that was named by its file or its folder.
    pub is_of_many: bool,
    /// What it holds in place of an App.
    pub fleet: Option<FleetFile>,
}

/// The Apps in each of `paths`: a file, `-`, or a folder, which is searched unless it holds [`APP_FILE`].
pub fn read_apps(paths: &[PathBuf]) -> Vec<AppsOfFile> {
    let read = |path: &PathBuf| {
        let is_searched = path.is_dir() && !holds(path, APP_FILE);
        let file = if path.is_dir() { path.join(APP_FILE) } else { path.clone() };
        match is_searched {
            true => search(path),
            false => vec![
                read_text(&file).map_or_else(faulty, |(text, label)| of_file(&text, &label, &file, paths.len() == 1)),
            ],
        }
    };
    paths.iter().flat_map(read).collect()
}

/// A link that leads nowhere counts, so that it is reported.
fn holds(folder: &Path, name: &str) -> bool {
    folder.join(name).symlink_metadata().is_ok()
}

fn faulty(problem: Problem) -> AppsOfFile {
    AppsOfFile { problems: vec![problem], ..AppsOfFile::default() }
}

/// In order of name. Files without an App are passed over, since Apps often lie among their sources.
fn search(root: &Path) -> Vec<AppsOfFile> {
    let (mut found, mut visited, mut pending) = (Vec::new(), HashSet::new(), vec![root.to_owned()]);
    while let Some(path) = pending.pop() {
        let unreadable = |error| faulty(files::unreadable(&path.to_string_lossy(), &error));
        if !path.is_dir() {
            let is_data = files::is_manifest(&path) && path.extension().is_some_and(|it| it != "j2");
            // Opening a pipe that nobody writes to would never return.
            if is_data && (path.is_file() || !path.exists()) {
                found.extend(of_found_file(&path));
            }
        } else if !visited.insert(path.canonicalize().unwrap_or_else(|_| path.clone())) {
            continue;
        } else if holds(&path, APP_FILE) {
            pending.push(path.join(APP_FILE));
        } else if !(holds(&path, "Chart.yaml") && holds(&path, "templates")) {
            match fs::read_dir(&path)
                .and_then(|all| all.map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>, _>>())
            {
                Ok(mut names) => {
                    names.retain(|name| !name.as_encoded_bytes().starts_with(b"."));
                    names.sort();
                    pending.extend(names.iter().rev().map(|name| path.join(name)));
                }
                Err(error) => found.push(unreadable(error)),
            }
        }
    }
    if found.is_empty() {
        let remedy = format!("give a folder with {APP_FILE} or with files of Apps, or give plain manifests with -f");
        found.push(faulty(Problem::new(&Place::whole(&root.to_string_lossy()), "the folder holds no App", remedy)));
    }
    found.into_iter().map(|file| AppsOfFile { is_of_many: true, ..file }).collect()
}

/// None if it is no App's file. One that seems meant to be is read, so that a slip does not drop its App.
fn of_found_file(path: &Path) -> Option<AppsOfFile> {
    let (text, label) = match read_text(path) {
        Ok(read) => read,
        Err(problem) => return Some(faulty(problem)),
    };
    let is_meant = path.ends_with(APP_FILE) || {
        let scan = (text.contains("App") || text.contains(API_VERSION)).then(|| Scan::of(&text, &label))?;
        !scan.apps.is_empty() || scan.has_misspelt_app || (!scan.problems.is_empty() && text.contains(API_VERSION))
    };
    is_meant.then(|| of_file(&text, &label, path, false))
}

/// `is_alone` says that it is all that was given.
fn of_file(text: &str, label: &Arc<str>, path: &Path, is_alone: bool) -> AppsOfFile {
    match fleet::of_file(text, label, path) {
        Some(Ok(fleet)) => return AppsOfFile { fleet: Some(fleet), ..AppsOfFile::default() },
        Some(Err(problems)) => return AppsOfFile { problems, ..AppsOfFile::default() },
        None => {}
    }
    let one = || match first_app(text, label, path) {
        Ok(app) => AppsOfFile { apps: vec![app], ..AppsOfFile::default() },
        Err(problems) => AppsOfFile { problems, ..AppsOfFile::default() },
    };
    if path.ends_with(APP_FILE) {
        return one();
    }
    let Scan { apps, other, mut problems, is_listed, .. } = Scan::of(text, label);
    let is_several = apps.len() > 1 && (is_listed || has_objects(&apps[0].0));
    if !is_several || (is_alone && !is_listed && other.is_some()) {
        return one();
    }
    if let Some(place) = other {
        let message = "this is in a file of several Apps, so it is not clear whose it is";
        let remedy = "give its App a file of its own, or put it among that App's sources";
        problems.push(Problem::new(&place, message, remedy));
    }
    let mut file = AppsOfFile { problems, is_of_many: true, ..AppsOfFile::default() };
    for (value, marks) in apps {
        match assemble(value, Some(marks), Some(path), Loaded::default()) {
            Ok(app) => file.apps.push(app),
            Err(problems) => file.problems.extend(problems),
        }
    }
    AppsOfFile { as_one: first_app(text, label, path).ok().filter(|_| !is_listed), ..file }
}

fn has_objects(app: &Value) -> bool {
    let spec = &app["spec"];
    !items(&spec["sources"]).is_empty() || items(&spec["phases"]).iter().any(|it| !items(&it["objects"]).is_empty())
}

/// A file's documents, sorted into Apps and the rest.
#[derive(Default)]
struct Scan {
    apps: Vec<(Value, Marks)>,
    /// Whether it opens with the list that `kubectl get apps` prints, of several. A later list holds members.
    is_listed: bool,
    /// The first document that is no App.
    other: Option<Place>,
    has_misspelt_app: bool,
    problems: Vec<Problem>,
}

impl Scan {
    fn of(all: &str, label: &Arc<str>) -> Self {
        let (mut scan, budget) = (Self::default(), AliasBudget::default());
        for document in yaml::split(all) {
            let value = match document.parse(label, &budget) {
                Ok(parsed) => parsed.value,
                Err(problem) => {
                    scan.problems.push(problem);
                    continue;
                }
            };
            let (marks, listed) = (|| Marks::of(&document, label, Detail::Fields), items(&value["items"]));
            if is_app(&value) {
                scan.apps.push((value, marks()));
            } else if scan.apps.is_empty() && !listed.is_empty() && listed.iter().all(is_app) {
                let marks = marks();
                scan.is_listed = listed.len() > 1;
                scan.apps.extend(
                    listed.iter().zip(0..).map(|(app, at)| (app.clone(), marks.at(&format!("/items/{at}")).clone())),
                );
            } else if !value.is_null() {
                let kind = text(&value["kind"]).to_lowercase();
                scan.has_misspelt_app |=
                    value["apiVersion"] == API_VERSION && (kind.is_empty() || kind.starts_with("ap"));
                scan.has_misspelt_app |= kind == "app" && text(&value["apiVersion"]).to_lowercase().starts_with("lock");
                scan.other.get_or_insert_with(|| marks().place(""));
            }
        }
        scan
    }
}
