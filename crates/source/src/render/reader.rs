//! Reads the manifests in files and folders.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use lockage_core::api::Directory;
use lockage_core::parallel;
use lockage_core::{Place, Problem};
use lockage_yaml::AliasBudget;

use crate::load::files::{
    ARGO_SKIP, KUSTOMIZATIONS, is_hidden_clutter, is_manifest, join, read, read_argument, unreadable,
};
use crate::load::sops::{Decryptor, Plaintexts};
use crate::load::values::Values;
use crate::load::{LoadFor, Loaded, load};
use crate::render::jsonnet::{Evaluator, is_jsonnet};
use crate::render::template;
use crate::text;

pub struct Reader<'a> {
    load_for: LoadFor,
    values: &'a Values,
    decryptor: &'a Decryptor<'a>,
    budget: AliasBudget,
    /// The canonical path of the App's own file, which is not read a second time.
    pub skip: Option<&'a Path>,
    /// Whether an App named the source, so that remedies speak of its fields instead of flags.
    pub from_app: bool,
    pub jsonnet: Option<Evaluator<'a>>,
    pub directory: Option<&'a Directory>,
}

/// The files of jsonnet-bundler.
const BUNDLER: [&str; 2] = ["jsonnetfile.json", "jsonnetfile.lock.json"];

/// A path, and what to call it in messages.
type Named = (PathBuf, String);

impl<'a> Reader<'a> {
    pub fn new(load_for: LoadFor, values: &'a Values, decryptor: &'a Decryptor<'a>) -> Self {
        Self {
            load_for,
            values,
            decryptor,
            budget: AliasBudget::default(),
            skip: None,
            from_app: false,
            jsonnet: None,
            directory: None,
        }
    }

    /// Reads what `-f` names on this machine.
    pub fn argument(&self, argument: &str) -> Loaded {
        if argument != "-" {
            return self.path(Path::new(argument), argument);
        }
        read_argument(argument).map_or_else(Loaded::from, |(bytes, label)| self.bytes(bytes, label, None))
    }

    pub fn path(&self, path: &Path, label: &str) -> Loaded {
        if !path.is_dir() {
            return self.file(path, label);
        }
        let (mut files, problems) = self.list(path, label);
        let mut loaded = Loaded::from(problems);
        if !self.is_jsonnet_source() {
            let unread: Vec<_> = files.extract_if(.., |(path, _)| is_jsonnet(path)).collect();
            let remedy = if self.from_app { "give the source `jsonnet: {}`" } else { "name it with its own -f" };
            loaded
                .warnings
                .extend(unread.first().map(|(_, label)| format!("{label} is not read; to read it, {remedy}")));
        }
        if files.is_empty() {
            loaded.warnings.push(format!("{label} holds no .yaml, .yml, .json or .j2 file"));
        }
        parallel::map(&files, |(path, label)| self.file(path, label)).into_iter().for_each(|part| loaded.append(part));
        loaded
    }

    fn file(&self, path: &Path, label: &str) -> Loaded {
        if path.canonicalize().is_ok_and(|path| self.skip == Some(&path) || self.values.files.contains(&path)) {
            return Loaded::default();
        }
        if let Some(jsonnet) = self.jsonnet.as_ref().filter(|_| is_jsonnet(path) && path.is_file()) {
            return match jsonnet.evaluate(path, label) {
                Ok(list) if list == "[]" => {
                    Loaded { warnings: vec![format!("{label} gives no object")], ..Loaded::default() }
                }
                Ok(list) => self.text(&list, &format!("{label} (rendered)")),
                Err(failure) => failure.at(&Place::whole(label)).into(),
            };
        }
        read(path, label).map_or_else(Loaded::from, |bytes| self.bytes(bytes, label, path.parent()))
    }

    /// Reads one stream. It is a template if `label` says so, and may then include what is in `folder`.
    pub fn bytes(&self, bytes: Vec<u8>, label: &str, folder: Option<&Path>) -> Loaded {
        let text = match text::decode(bytes, label) {
            Ok(text) => text,
            Err(problem) => return problem.into(),
        };
        if text.trim_start().is_empty() {
            // It may be what a failed command left, and its objects would be pruned.
            return Loaded { warnings: vec![format!("{label} is empty")], ..Loaded::default() };
        }
        if self.directory.is_some() && text.contains(ARGO_SKIP) {
            return Loaded::default();
        }
        if self.directory.is_some() && !text.contains("apiVersion") && !text.contains("kind") {
            return Loaded { warnings: vec![format!("{label} is no manifest, and is left out")], ..Loaded::default() };
        }
        if !template::is_template(label) {
            return self.text(&text, label);
        }
        template::render(&text, label, folder, self.values).map_or_else(Loaded::from, |rendered| {
            let lines_moved = rendered.lines().count() != text.lines().count();
            let label = if lines_moved { &format!("{label} (rendered)") } else { label };
            let mut loaded = self.text(&rendered, label);
            self.values.mark(&mut loaded);
            loaded
        })
    }

    fn text(&self, text: &str, label: &str) -> Loaded {
        let plaintexts = match self.load_for {
            LoadFor::Apply => self.decryptor.decrypt(text, label),
            LoadFor::Inspect => Ok(Plaintexts::default()),
        };
        plaintexts.map_or_else(Loaded::from, |plaintexts| load(text, label, self.load_for, &self.budget, &plaintexts))
    }

    /// The manifest files under `root`, depth first and in order of name.
    fn list(&self, root: &Path, label: &str) -> (Vec<Named>, Vec<Problem>) {
        let (mut files, mut problems) = (Vec::new(), Vec::new());
        let mut visited = HashSet::new();
        let mut pending = vec![(root.to_owned(), label.to_owned())];
        let (is_read, is_flat) = (self.directory.map(Directory::filter), self.directory.is_some_and(|it| !it.recurse));
        while let Some((path, label)) = pending.pop() {
            let name = path.strip_prefix(root).unwrap_or(&path).to_string_lossy();
            match fs::metadata(&path) {
                _ if is_hidden_clutter(root, &path) => {}
                Ok(metadata) if metadata.is_dir() && path != root && is_flat => {}
                Ok(metadata) if !metadata.is_dir() && is_read.as_ref().is_some_and(|is_read| !is_read(&name)) => {}
                Ok(metadata) if metadata.is_dir() && path != root && self.is_library(&path) => {}
                Ok(_)
                    if self.is_jsonnet_source()
                        && path.file_name().is_some_and(|name| BUNDLER.iter().any(|it| name == *it)) => {}
                Ok(metadata) if metadata.is_dir() => match self.enter(&path, &label, path == root, &mut visited) {
                    Ok(entries) => pending.extend(entries.into_iter().rev()),
                    Err(problem) => problems.push(problem),
                },
                Ok(metadata) if metadata.is_file() && is_jsonnet(&path) => files.push((path, label)),
                Ok(_) if !is_manifest(&path) => {}
                Ok(metadata) if metadata.is_file() => files.push((path, label)),
                // Opening a pipe that nobody writes to would never return.
                Ok(_) => {
                    let remedy = "remove it from the folder, or name it with its own -f";
                    problems.push(Problem::new(&Place::whole(&label), "this is not a regular file", remedy));
                }
                // A dead link such as a build tool's holds no manifests; anything else unseen may.
                Err(error) if !is_manifest(&path) && error.kind() != io::ErrorKind::PermissionDenied => {}
                Err(error) => problems.push(unreadable(&label, &error)),
            }
        }
        (files, problems)
    }

    fn is_jsonnet_source(&self) -> bool {
        self.jsonnet.as_ref().is_some_and(|jsonnet| jsonnet.options.is_some())
    }

    /// A library's examples and data are no manifests.
    fn is_library(&self, folder: &Path) -> bool {
        let Some(Evaluator { fetched, options: Some(options), .. }) = &self.jsonnet else { return false };
        options
            .libs
            .iter()
            .filter_map(|name| fetched.find(name))
            .any(|lib| folder.canonicalize().is_ok_and(|it| it == lib))
    }

    fn enter(
        &self,
        folder: &Path,
        label: &str,
        is_root: bool,
        visited: &mut HashSet<PathBuf>,
    ) -> Result<Vec<Named>, Problem> {
        if !visited.insert(folder.canonicalize().map_err(|error| unreadable(label, &error))?) {
            return Ok(Vec::new());
        }
        // A pattern may be what leaves a chart or a kustomization out.
        if is_root || self.directory.is_none_or(|it| it.include.is_none() && it.exclude.is_none()) {
            self.refuse_unrendered(folder, label)?;
        }
        let names = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
        let mut names: Vec<_> = names.map_err(|error| unreadable(label, &error))?;
        names.retain(|name| self.directory.is_some() || !name.as_encoded_bytes().starts_with(b"."));
        names.sort();
        Ok(names.iter().map(|name| (folder.join(name), join(label, &name.to_string_lossy()))).collect())
    }

    fn refuse_unrendered(&self, folder: &Path, label: &str) -> Result<(), Problem> {
        // A file of either name may instead hold an ordinary object, such as Flux's Kustomization.
        let holds = |name: &str| {
            let path = folder.join(name);
            path.is_file() && self.file(&path, name).finish().ok().is_none_or(|objects| objects.is_empty())
        };
        let (what, flag, field) = if holds("Chart.yaml") {
            ("a Helm chart", "--chart", "helm")
        } else if KUSTOMIZATIONS.into_iter().any(holds) {
            ("a kustomization", "-k", "kustomize")
        } else {
            return Ok(());
        };
        let remedy = match self.from_app {
            true if self.directory.is_some() => format!("make it a source with `{field}: {{}}` and no `directory`"),
            true => format!("make it a source with `{field}: {{}}`"),
            false if folder == Path::new(label) => format!("use {flag} {label} instead of -f"),
            false => format!("use {flag} instead of -f"),
        };
        Err(Problem::new(&Place::whole(label), format!("this folder is {what}, not plain manifests"), remedy))
    }
}
