//! The scratch folder in which kustomize runs, and what it takes to read its words back.

use std::fs;
use std::path::{Component, Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use lockage_core::Manifest;
use lockage_yaml::to_yaml;
use serde_json::Value;

use super::pipes::Pipes;
use crate::host::{Failure, Host};
use crate::load::files::KUSTOMIZATIONS;
use crate::load::values::holds;
use crate::origin::{Tally, Tree};

/// Starts the name of each file that could not keep its own.
const ALIAS: &str = ".lockage-";

/// It holds no link, and no kustomization but those of [`Self::put_kustomization`].
pub struct Stage {
    tree: Tree,
    tally: Tally,
    pipes: Pipes,
    /// What is called otherwise here, and the name that the user knows.
    aliases: Vec<(String, String)>,
    /// The values of each decrypted file.
    decrypted: Vec<Vec<String>>,
    /// Each file that may hold objects or patches, and what to call it.
    pub objects: Vec<(PathBuf, String)>,
}

impl Stage {
    pub fn new() -> Result<Self, Failure> {
        let (tree, tally, pipes) = (Tree::new()?, Tally::default(), Pipes::default());
        Ok(Self { tree, tally, pipes, aliases: Vec::new(), decrypted: Vec::new(), objects: Vec::new() })
    }

    /// A folder that is apart from all others, and that messages call `label`.
    pub fn new_root(&mut self, label: &str) -> PathBuf {
        let root = self.tree.root().join(self.aliases.len().to_string()).join("tree");
        self.aliases.push((root.to_string_lossy().into_owned(), label.to_owned()));
        root
    }

    pub fn put_kustomization(&mut self, folder: &Path, content: &Value) -> Result<(), Failure> {
        self.write(&folder.join(KUSTOMIZATIONS[0]), to_yaml(content).as_bytes())
    }

    /// Puts the file that a kustomization calls `name` inside its `folder`, and gives its path from there.
    pub fn put_copy(&mut self, folder: &Path, name: &str, label: &str, bytes: &[u8]) -> Result<String, Failure> {
        let keeps_name = Path::new(name).components().all(|step| match step {
            Component::Normal(step) => step.to_str().is_some_and(is_ordinary),
            other => other == Component::CurDir,
        });
        // Through a link, or where letter case is ignored, two files can have one name.
        let is_free = || fs::read(folder.join(name)).map_or(!folder.join(name).exists(), |found| found == bytes);
        let name =
            if keeps_name && is_free() { format!("./{}", name.trim_end_matches('/')) } else { self.alias(label) };
        let path = folder.join(&name);
        if !path.exists() {
            self.write(&path, bytes)?;
        }
        Ok(name)
    }

    /// The same for a file of objects or patches, whose encrypted values are looked for in the output.
    pub fn put_objects(&mut self, folder: &Path, name: &str, label: &str, bytes: &[u8]) -> Result<String, Failure> {
        let name = self.put_copy(folder, name, label, bytes)?;
        self.objects.push((folder.join(&name), label.to_owned()));
        Ok(name)
    }

    /// The same for what has no file of its own.
    pub fn put_text(&mut self, folder: &Path, label: &str, bytes: &[u8]) -> Result<String, Failure> {
        let name = self.alias(label);
        self.write(&folder.join(&name), bytes).map(|()| name)
    }

    /// The same for a decrypted file, whose `values` must not be shown.
    pub fn put_plaintext(
        &mut self,
        folder: &Path,
        label: &str,
        bytes: Vec<u8>,
        values: Vec<String>,
    ) -> Result<String, Failure> {
        let name = self.alias(label);
        self.tally.count(bytes.len() as u64)?;
        fs::create_dir_all(folder)?;
        self.pipes.add(folder.join(&name), bytes)?;
        self.decrypted.push(values);
        Ok(name)
    }

    fn alias(&mut self, label: &str) -> String {
        let name = format!("./{ALIAS}{}.in", self.aliases.len());
        self.aliases.push((name[2..].to_owned(), label.to_owned()));
        name
    }

    fn write(&mut self, path: &Path, bytes: &[u8]) -> Result<(), Failure> {
        self.tally.count(bytes.len() as u64)?;
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        Ok(fs::write(path, bytes)?)
    }

    /// Runs kustomize, with its own rule that a kustomization reads no file outside its folder.
    pub fn build(&self, host: &Host, folder: &Path) -> Result<String, Failure> {
        let mut command = host.kustomize()?;
        command.arg(folder).env("GIT_ALLOW_PROTOCOL", "none");
        let output = self.pipes.serve(|| host.run(&mut command, &[], "correct the kustomization"))?;
        Ok(String::from_utf8_lossy(&output.map_err(|failure| self.reworded(failure))?).into_owned())
    }

    fn reworded(&self, failure: Failure) -> Failure {
        let values = self.decrypted.iter().flatten();
        // kustomize indents the lines of a long value's base64.
        let forms = values.flat_map(|value| [value.clone()].into_iter().chain(encodings(value)));
        let forms = forms.flat_map(|form| Vec::from_iter(form.lines().map(str::to_owned)));
        let mut failure = failure.hiding(&forms.collect::<Vec<_>>());
        for (alias, label) in &self.aliases {
            failure.message = failure.message.replace(&format!("./{alias}"), label).replace(alias, label);
        }
        failure
    }

    /// Notes which decrypted values are in `manifest`. Only a Secret takes them in, so they are all in base64.
    pub fn mark(&self, Manifest { object, confidential, .. }: &mut Manifest) {
        for values in &self.decrypted {
            let found: Vec<_> = values.iter().flat_map(|it| encodings(it)).filter(|it| holds(object, it)).collect();
            if !found.is_empty() {
                confidential.extend(values.iter().cloned().chain(found));
            }
        }
    }
}

/// Whether kustomize can take a step of a path for nothing else, such as a kustomization or a key.
fn is_ordinary(step: &str) -> bool {
    step.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
        && !step.to_lowercase().starts_with(ALIAS)
        && !KUSTOMIZATIONS.iter().any(|name| step.eq_ignore_ascii_case(name))
}

/// In base64: on one line, and in the lines that kustomize breaks it into.
fn encodings(value: &str) -> [String; 2] {
    let whole = STANDARD.encode(value);
    let lines: Vec<_> = whole.as_bytes().chunks(70).map(String::from_utf8_lossy).collect();
    [lines.join("\n"), whole]
}
