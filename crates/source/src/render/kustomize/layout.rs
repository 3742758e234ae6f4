//! Lays out a checked copy of a kustomization, with all that it names, for kustomize to build.
//!
//! A kustomization may name any file of its source, as under Flux. kustomize can allow that only by allowing every file
//! of the machine. So Lockage finds or fetches each one, copies it into the kustomization's folder, and leaves
//! kustomize's restriction on. Each kustomization and configuration is written afresh from the value that was checked:
//! YAML that the two would read differently never reaches kustomize.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use lockage_core::Problem;
use lockage_core::api::GitOrigin;
use lockage_core::object::items;
use lockage_yaml::{self as yaml, AliasBudget, Detail, Marks, to_yaml};
use serde_json::{Value, json};

use super::additions::Additions;
use super::fields::{self, Reference, Role};
use super::remote;
use super::stage::Stage;
use crate::host::{Failure, Host};
use crate::limits::{BASE_DEPTH, REPOSITORIES};
use crate::load::files::{self, KUSTOMIZATIONS};
use crate::load::sops::Decryptor;
use crate::origin::{self, Fetched, Tally};
use crate::text::decode;

/// Gives the stage, and the folder in it that stands for the kustomization at `path`.
pub fn lay_out(
    host: &Host,
    decryptor: &Decryptor,
    fetched: &Fetched,
    path: &Path,
    label: &str,
    additions: Option<Additions>,
) -> Result<(Stage, PathBuf), Failure> {
    let mut stage = Stage::new()?;
    let root = stage.new_root(root_label(fetched));
    let (open, done, bases) = Default::default();
    let mut layout = Layout { host, decryptor, stage, open, done, bases, fetched_in_all: Tally::default(), fetches: 0 };
    let folder = layout.kustomization(fetched, &root, path.canonicalize()?, label, additions)?;
    Ok((layout.stage, folder))
}

struct Layout<'a> {
    host: &'a Host<'a>,
    decryptor: &'a Decryptor<'a>,
    stage: Stage,
    /// The kustomizations that are being laid out, each a base of the last.
    open: Vec<PathBuf>,
    done: HashSet<PathBuf>,
    /// Each remote base, and where its repository's root is on the stage.
    bases: HashMap<String, Rc<(Fetched, PathBuf)>>,
    fetched_in_all: Tally,
    fetches: usize,
}

/// A kustomization's folder.
#[derive(Clone, Copy)]
struct Folder<'a> {
    fetched: &'a Fetched,
    /// Where the root of `fetched` is on the stage.
    root: &'a Path,
    /// Canonical.
    path: &'a Path,
    label: &'a str,
    /// Where its files go.
    staged: &'a Path,
}

impl Layout<'_> {
    fn kustomization(
        &mut self,
        fetched: &Fetched,
        root: &Path,
        path: PathBuf,
        label: &str,
        additions: Option<Additions>,
    ) -> Result<PathBuf, Failure> {
        let staged: PathBuf =
            root.join(path.strip_prefix(fetched.root()).map_err(|_| outside(label))?).components().collect();
        if self.open.contains(&path) {
            return Err(Failure::new(format!("{label} is a base of itself"), "remove one of these references"));
        } else if self.open.len() >= BASE_DEPTH {
            return Err(Failure::new(format!("bases are nested more than {BASE_DEPTH} deep"), "nest them less"));
        } else if !self.done.insert(path.clone()) {
            return Ok(staged);
        }
        let folder = Folder { fetched, root, path: &path, label, staged: &staged };
        self.open.push(path.clone());
        let mut content = match additions.and_then(|it| it.resources) {
            Some(names) => {
                let resources = names.iter().map(|name| self.resource(folder, name));
                json!({"resources": resources.collect::<Result<Vec<_>, _>>()?})
            }
            None => self.written(folder)?,
        };
        if let Some(additions) = additions {
            let place =
                |name: &String| self.resource(folder, name).map_err(|it| it.during(&format!("the component {name}")));
            additions.add_to(&mut content, additions.options.components.iter().map(place).collect::<Result<_, _>>()?);
        }
        self.open.pop();
        self.stage.put_kustomization(&staged, &content).map(|()| staged)
    }

    /// The folder's own kustomization, with all that it names put on the stage.
    fn written(&mut self, folder: Folder) -> Result<Value, Failure> {
        let names: Vec<_> = KUSTOMIZATIONS.iter().filter(|name| folder.path.join(name).is_file()).collect();
        let [name] = names[..] else {
            let count = if names.is_empty() { "no" } else { "more than one" };
            let message = format!("{} has {count} kustomization", folder.label);
            return Err(Failure::new(message, "give it one kustomization.yaml"));
        };
        let (bytes, file) = self.read(folder, name)?;
        let (text, file) = (decode(bytes, &file).map_err(failure)?, file.into());
        // kustomize reads the first document alone.
        let mut documents =
            yaml::split(&text).into_iter().map(|it| Ok((it.parse(&file, &AliasBudget::default())?.value, it)));
        let first = documents.find(|it| !matches!(it, Ok((Value::Null, _)))).transpose().map_err(failure)?;
        let (mut content, document) = first
            .ok_or_else(|| Failure::new(format!("{file} is empty"), "list its resources, or write `resources: []`"))?;
        let at = |(pointer, failure): fields::Fault| {
            failure.during(&Marks::of(&document, &file, Detail::Fields).place(&pointer).to_string())
        };
        for reference in fields::of_kustomization(&content).map_err(at)? {
            self.rewrite(folder, &mut content, &reference).map_err(|failure| at((reference.pointer, failure)))?;
        }
        Ok(content)
    }

    /// Puts what a field names on the stage, and has the field name that.
    fn rewrite(&mut self, folder: Folder, content: &mut Value, reference: &Reference) -> Result<(), Failure> {
        let Some(field) = content.pointer_mut(&reference.pointer) else { return Ok(()) };
        let name = match (&*field, reference.role) {
            (Value::Null, _) => return Ok(()),
            (Value::Array(list), Role::Configurations) if list.is_empty() => return Ok(()),
            (Value::Array(_), Role::Configurations) => return self.configurations(folder, field),
            (_, Role::Configurations) => {
                return Err(Failure::new("this is not a list", "write each as an item of one"));
            }
            (field, _) => name_in(field)?,
        };
        *field = Value::from(match reference.role {
            _ if name.is_empty() => name,
            Role::Resource => self.resource(folder, &name)?,
            Role::Patch if is_inline(&name) => {
                self.stage.put_text(folder.staged, "an inline patch", name.as_bytes())?
            }
            Role::Keyed { .. } => {
                let (key, name) = name.split_once('=').unwrap_or((name.rsplit('/').next().unwrap_or(&name), &name));
                format!("{key}={}", self.file(folder, name, reference.role)?)
            }
            role => self.file(folder, &name, role)?,
        });
        Ok(())
    }

    fn file(&mut self, folder: Folder, name: &str, role: Role) -> Result<String, Failure> {
        let (bytes, label) = self.read(folder, name)?;
        let decrypted = match role {
            Role::Resource | Role::Patch | Role::PatchFile => {
                return self.stage.put_objects(folder.staged, name, &label, &bytes);
            }
            Role::Keyed { is_secret: true } | Role::Env { is_secret: true } => {
                self.decryptor.decrypt_file(&bytes, name).map_err(|it| it.during(&format!("cannot decrypt {label}")))?
            }
            _ => None,
        };
        let Some((plain, mut values)) = decrypted else {
            return self.stage.put_copy(folder.staged, name, &label, &bytes);
        };
        if matches!(role, Role::Env { .. }) {
            // kustomize's own complaint would spell out the bytes.
            let lines = str::from_utf8(&plain)
                .map_err(|_| Failure::new(format!("{label} is not text"), "list it in `files`"))?;
            values.extend(lines.lines().filter_map(|line| Some(line.split_once('=')?.1.to_owned())));
        }
        values.retain(|value| !value.is_empty());
        values.sort();
        values.dedup();
        self.stage.put_plaintext(folder.staged, &label, plain, values)
    }

    fn resource(&mut self, folder: Folder, name: &str) -> Result<String, Failure> {
        let base = remote::base(name);
        if remote::is_web(name) {
            // As for kustomize, a web address is a file's unless that fails, and then a repository's.
            let is_marked = |base: &GitOrigin| base.url.ends_with(".git") || name.contains(&format!("{}//", base.url));
            if !base.as_ref().is_some_and(is_marked) {
                return match (self.web_resource(folder, name), base) {
                    (Err(first), Some(base)) if !first.timed_out => self
                        .base(folder, &base)
                        .map_err(|second| second.during(&format!("{}. As a repository", first.message))),
                    (outcome, _) => outcome,
                };
            }
        }
        if let Some(base) = base.filter(|_| name.contains("://") || self.find(folder, name).is_err()) {
            return self.base(folder, &base);
        }
        let path = self.find(folder, name)?;
        if !path.is_dir() {
            return self.file(folder, name, Role::Resource);
        }
        let staged = self.kustomization(folder.fetched, folder.root, path, &label_of(folder, name), None)?;
        Ok(route(folder.staged, &staged))
    }

    fn web_resource(&mut self, folder: Folder, url: &str) -> Result<String, Failure> {
        let (bytes, label) = self.read(folder, url)?;
        if bytes.trim_ascii().is_empty() || origin::is_web_page(&bytes) {
            return Err(Failure::new(format!("{label} is empty or a web page"), "give the URL of the raw file"));
        }
        self.stage.put_objects(folder.staged, url, &label, &bytes)
    }

    fn base(&mut self, folder: Folder, origin: &GitOrigin) -> Result<String, Failure> {
        let key = format!("{origin:?}");
        let base = match self.bases.get(&key) {
            Some(base) => base.clone(),
            None => {
                self.count_fetch()?;
                let fetched = origin::fetch_base(self.host, folder.fetched, origin, &mut self.fetched_in_all)?;
                let root = self.stage.new_root(root_label(&fetched));
                self.bases.entry(key).or_insert(Rc::new((fetched, root))).clone()
            }
        };
        let (fetched, root) = &*base;
        let staged = self.kustomization(fetched, root, fetched.path.clone(), &fetched.label, None)?;
        Ok(route(folder.staged, &staged))
    }

    /// Makes one checked file of a list of generators, transformers or validators. An entry may be a kustomization whose
    /// output is the configuration, so kustomize first builds them all as plain resources, which runs none of them.
    fn configurations(&mut self, folder: Folder, list: &mut Value) -> Result<(), Failure> {
        let staged = self.stage.new_root(folder.label);
        let mut names = items(list).iter().map(name_in).collect::<Result<Vec<_>, _>>()?;
        // In kustomize's own order.
        names.sort_by_key(|name| !is_inline(name));
        let resources = names.iter().map(|name| match is_inline(name) {
            true => self.stage.put_text(&staged, "an inline configuration", name.as_bytes()),
            false => self.resource(Folder { staged: &staged, ..folder }, name),
        });
        let resources = resources.collect::<Result<Vec<_>, _>>()?;
        // A resource with this annotation is left out of the output, but a configuration with it is run.
        let keep_all = json!({
            "target": {"annotationSelector": "config.kubernetes.io/local-config"},
            "patch": "- {op: remove, path: /metadata/annotations/config.kubernetes.io~1local-config}",
        });
        let all = json!({"resources": resources, "patches": [keep_all], "sortOptions": {"order": "fifo"}});
        self.stage.put_kustomization(&staged, &all)?;
        let (built, mut checked) = (self.stage.build(self.host, &staged)?, Vec::new());
        for document in yaml::split(&built) {
            let mut content = document.parse(&folder.label.into(), &AliasBudget::default()).map_err(failure)?.value;
            if !content.is_null() {
                for reference in fields::of_configuration(&content)? {
                    self.rewrite(folder, &mut content, &reference)?;
                }
                checked.push(to_yaml(&content));
            }
        }
        *list = json!([self.stage.put_text(folder.staged, "its configurations", checked.join("---\n").as_bytes())?]);
        Ok(())
    }

    /// The bytes of a file or a web address, and what to call it.
    fn read(&mut self, folder: Folder, name: &str) -> Result<(Vec<u8>, String), Failure> {
        if remote::is_web(name) {
            let (bytes, label) = self.count_fetch().and_then(|()| origin::download_named(self.host, name))?;
            folder.fetched.reaches_for(self.host, &label, "keep a copy of the file in the source");
            return Ok((bytes, label));
        }
        let label = label_of(folder, name);
        Ok((files::read(&self.find(folder, name)?, &label).map_err(failure)?, label))
    }

    /// The canonical path of what `name` is from `folder`, if the source may read it.
    fn find(&self, folder: Folder, name: &str) -> Result<PathBuf, Failure> {
        // As in kustomize, `..` undoes the step before it, even if that is a link.
        let mut path = PathBuf::new();
        for step in folder.path.join(name).components() {
            if step == Component::ParentDir {
                path.pop();
            } else {
                path.push(step);
            }
        }
        // Before the disk is asked, so that the answer does not tell what exists out there.
        if !folder.fetched.holds(&path) || folder.fetched.is_scratch() && name.starts_with('/') {
            return Err(outside(name));
        }
        folder.fetched.reach(self.host, &path)?;
        path.canonicalize().ok().filter(|found| folder.fetched.holds(found)).ok_or_else(|| {
            let remedy = "check its path from the kustomization's folder, and that no link on the way leads out";
            Failure::new(format!("there is no file or folder {name}"), remedy)
        })
    }

    fn count_fetch(&mut self) -> Result<(), Failure> {
        self.fetches += 1;
        if self.fetches > REPOSITORIES {
            let message = format!("it names more than the limit of {REPOSITORIES} remote bases and files");
            return Err(Failure::new(message, "split it into several sources"));
        }
        Ok(())
    }
}

fn outside(name: &str) -> Failure {
    Failure::new(
        format!("{name} is outside what was fetched"),
        "keep it in the same repository or archive, by a relative path",
    )
}

fn failure(problem: Problem) -> Failure {
    Failure::new(format!("{}: {}", problem.place, problem.message), problem.remedy)
}

fn name_in(field: &Value) -> Result<String, Failure> {
    match field {
        Value::String(name) => Ok(name.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(field.to_string()),
        _ => Err(Failure::new(format!("this is {}, not a path", yaml::type_name(field)), "give a path")),
    }
}

fn is_inline(entry: &str) -> bool {
    entry.trim().contains('\n') || entry.trim_start().starts_with('{')
}

fn label_of(folder: Folder, name: &str) -> String {
    if name.starts_with('/') { crate::text::printable(name) } else { files::join(folder.label, name) }
}

/// What to call the root of all that a source may read.
fn root_label(fetched: &Fetched) -> &str {
    let path = fetched.path.strip_prefix(fetched.root()).ok().and_then(Path::to_str).unwrap_or_default();
    let label = fetched.label.strip_suffix(path).unwrap_or(&fetched.label);
    if fetched.is_scratch() { label.trim_end_matches('/') } else { "" }
}

/// The way from one folder to another. It starts with `./`, so that kustomize cannot take it for a URL.
fn route(from: &Path, to: &Path) -> String {
    let shared = from.iter().zip(to).take_while(|(ours, theirs)| ours == theirs).count();
    let up = from.iter().skip(shared).map(|_| "..".as_ref());
    format!("./{}", up.chain(to.iter().skip(shared)).collect::<PathBuf>().display())
}
