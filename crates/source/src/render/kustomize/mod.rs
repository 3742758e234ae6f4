//! Renders a kustomization through the `kustomize` program, or the copy of it inside kubectl.

mod additions;
mod fields;
mod layout;
mod pipes;
mod remote;
mod stage;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use lockage_core::api::Kustomize;
use lockage_core::object::id::kinds;
use lockage_core::object::{entries, text};
use lockage_core::{Object, Problem};
use lockage_yaml::AliasBudget;

use self::additions::Additions;
use crate::AppFile;
use crate::host::{Failure, Host};
use crate::load::files::{self, KUSTOMIZATIONS};
use crate::load::sops::{CIPHERTEXT, Decryptor, Plaintexts};
use crate::load::values::Values;
use crate::load::{LoadFor, Loaded, load};
use crate::origin::Fetched;
use crate::render::reader::Reader;
use crate::text::{decode, printable};

/// A folder with no kustomization is read as Flux reads it: its YAML files, and those of its subfolders, but for the
/// subfolders that have one, which are built. Unless an `app` names it, it must hold such a subfolder.
pub fn render(
    host: &Host,
    fetched: &Fetched,
    decryptor: &Decryptor,
    app: Option<&AppFile>,
    options: &Kustomize,
) -> Result<Loaded, Failure> {
    let (mut parts, mut pending, mut seen) =
        (Vec::new(), vec![(fetched.path.clone(), fetched.label.clone())], HashSet::new());
    while let Some((path, label)) = pending.pop() {
        if kustomization(&path).is_some() || (!seen.is_empty() && is_yaml(&path) && !path.is_dir()) {
            parts.push((path, label));
        } else if path.is_dir() && seen.insert(path.canonicalize()?) {
            let mut names: Vec<_> =
                fs::read_dir(&path)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<_>>()?;
            let is_read = |it: &Path| !files::is_left_out_by_flux(it) && !files::is_hidden_clutter(&fetched.path, it);
            names.retain(|name| is_read(&path.join(name)));
            names.sort();
            pending
                .extend(names.iter().rev().map(|name| (path.join(name), files::join(&label, &name.to_string_lossy()))));
        } else if path.is_symlink() && !path.exists() && !seen.is_empty() {
            return Err(Failure::new(format!("{label} is a link that leads nowhere"), "mend it or remove it"));
        }
    }
    if !parts.iter().any(|(path, _)| app.is_some() || path.is_dir()) {
        let remedy = "name the folder that holds kustomization.yaml; plain manifests need no renderer";
        return Err(Failure::new(format!("{} is not a kustomization", fetched.label), remedy));
    }
    let own_file = app.and_then(AppFile::canonical_path);
    if *options != Kustomize::default() {
        // They act on all the parts together.
        parts.retain(|(path, _)| path.canonicalize().ok().as_deref() != own_file);
        let names = parts.iter().filter_map(|(path, _)| path.strip_prefix(&fetched.path).ok());
        let names: Vec<_> = names.map(|name| format!("./{}", name.display())).collect();
        let resources = kustomization(&fetched.path).is_none().then_some(&names[..]);
        return build(host, fetched, &fetched.path, &fetched.label, decryptor, Some(Additions { options, resources }));
    }
    let values = Values::default();
    let mut reader = Reader::new(LoadFor::Apply, &values, decryptor);
    reader.skip = own_file;
    let part = |(path, label): &(PathBuf, String)| match path.is_dir() {
        true => build(host, fetched, path, label, decryptor, None),
        false => Ok(reader.path(path, label)),
    };
    parts.iter().map(part).collect()
}

fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "yaml" || extension == "yml")
}

fn build(
    host: &Host,
    fetched: &Fetched,
    path: &Path,
    label: &str,
    decryptor: &Decryptor,
    additions: Option<Additions>,
) -> Result<Loaded, Failure> {
    let built = layout::lay_out(host, decryptor, fetched, path, label, additions).and_then(|(stage, folder)| {
        (host.progress)(&format!("Rendering {}", printable(label)));
        Ok((stage.build(host, &folder).map_err(|it| it.during(&format!("cannot render {label}")))?, stage))
    });
    let (output, stage) = built?;
    let mut plaintexts = Plaintexts::default();
    for (input, label) in stage.objects.iter().filter(|_| output.contains(CIPHERTEXT)) {
        match files::read(input, label).and_then(|bytes| decryptor.decrypt(&decode(bytes, label)?, label)) {
            Ok(found) => plaintexts.extend(found),
            Err(problem) => return Ok(problem.into()),
        }
    }
    let mut loaded =
        load(&output, &format!("{label} (rendered)"), LoadFor::Apply, &AliasBudget::default(), &plaintexts);
    additions.iter().for_each(|additions| additions.check(&mut loaded, label));
    loaded.manifests.iter_mut().for_each(|manifest| stage.mark(manifest));
    for manifest in loaded.manifests.iter().filter(|manifest| is_generated_from_ciphertext(&manifest.object)) {
        let message = format!("{} is generated from a SOPS file that cannot be decrypted", manifest.object.id());
        loaded.problems.push(Problem::new(&manifest.place, message, "encrypt it as dotenv, YAML, JSON or binary"));
    }
    Ok(loaded)
}

fn kustomization(folder: &Path) -> Option<PathBuf> {
    KUSTOMIZATIONS.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

/// A `secretGenerator` encodes whatever it is given, so ciphertext would pass for a password.
fn is_generated_from_ciphertext(object: &Object) -> bool {
    let decoded = |value| STANDARD.decode(text(value).replace('\n', "")).unwrap_or_default();
    object.gk() == kinds::SECRET
        && entries(&object["data"]).any(|(_, value)| String::from_utf8_lossy(&decoded(value)).contains(CIPHERTEXT))
}
