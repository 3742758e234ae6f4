//! Scratch folders, and short ways to render and to read the result.

use std::fs;
use std::path::{Path, PathBuf};

use lockage_core::Problem;
use lockage_source::{Rendered, Request, read_app, render};

pub type Outcome = Result<Rendered, Vec<Problem>>;

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().expect("a scratch folder"));
        for (name, content) in files {
            folder.write(name, content);
        }
        folder
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub fn arg(&self, name: &str) -> String {
        self.path(name).to_string_lossy().trim_end_matches('/').to_owned()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        fs::create_dir_all(path.parent().expect("a file has a folder")).expect("a writable folder");
        fs::write(path, content).expect("a writable file");
        self.arg(name)
    }

    /// Renders an App with these sources, written as a YAML flow list's content.
    pub fn render_sources(&self, sources: &str, request: &Request) -> Outcome {
        self.write("lockage.yaml", format!("{APP}spec:\n  sources: [{sources}]\n"));
        render(request, Some(&read_app(&self.path("lockage.yaml"))?), &|_| {})
    }

    /// Each problem as a line, with paths relative to this folder.
    pub fn problems<T>(&self, outcome: Result<T, Vec<Problem>>) -> Vec<String> {
        let problems = outcome.err().expect("the input is refused");
        problems.iter().map(|problem| problem.to_string().replace(&format!("{}/", self.arg("")), "")).collect()
    }
}

pub const APP: &str = "apiVersion: lockage.dev/v1alpha1\nkind: App\nmetadata: {name: shop}\n";

pub fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n")
}

pub fn files(argument: &str) -> Request {
    Request { files: vec![argument.to_owned()], ..Request::default() }
}

pub fn run(request: &Request) -> Outcome {
    render(request, None, &|_| {})
}

#[track_caller]
pub fn names(outcome: Outcome) -> Vec<String> {
    outcome.expect("the source renders").manifests.iter().map(|manifest| manifest.object.name().to_owned()).collect()
}

/// Asserts that there is one problem and that it says `words`, and returns it.
#[track_caller]
pub fn refused(outcome: Outcome, words: &str) -> String {
    let problems = outcome.expect_err("the source is refused");
    assert!(problems.len() == 1 && problems[0].to_string().contains(words), "wanted {words:?} in {problems:#?}");
    problems[0].to_string()
}
