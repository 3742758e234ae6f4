//! Pulls an artifact from an OCI registry: a Flux artifact, a Helm chart, or files pushed with ORAS.

mod login;
mod registry;

use std::fs;
use std::path::Path;

use lockage_core::api::{OciOrigin, Source};
use lockage_core::object::{items, text};
use serde_json::Value;

use self::registry::Registry;
use super::archive::{Unpacker, is_archive};
use super::cache::verify;
use super::credentials::{Credentials, label};
use super::flag::Argument;
use super::kind::{Job, Kind};
use super::repository::Repository;
use super::signature::{Keys, signer_of_artifact};
use super::tree::Tree;
use super::version::{self, Range};
use super::{Commit, Fetched, cache};
use crate::host::{Failure, Host};
use crate::shared;
use crate::text::sha256;

const PROVENANCE: &str = "application/vnd.cncf.helm.chart.provenance.v1.prov";

pub const KIND: Kind = Kind { parse, fetch: |job| Some(fetch_source(job, job.source.oci.as_ref()?)) };

fn parse(argument: &Argument) -> Option<Result<Source, Failure>> {
    let (url, reference, path) = (argument.url.to_owned(), argument.reference(), argument.path.clone());
    let oci = Some(OciOrigin { url, reference, path, ..OciOrigin::default() });
    (argument.scheme == "oci").then(|| argument.check_ending().map(|()| Source { oci, ..Source::default() }))
}

fn fetch_source(job: &Job, origin: &OciOrigin) -> Result<Fetched, Failure> {
    let repository = Repository::new(&origin.url, job.secret.clone(), origin.insecure).ok();
    Ok(Fetched {
        repository,
        ..fetch(job.host, origin, job.secret.clone(), job.source.is_chart(), job.keys.as_deref())?
    })
}

/// With `keys`, one of them must have signed it.
pub fn fetch(
    host: &Host,
    origin: &OciOrigin,
    secret: Option<Credentials>,
    is_chart: bool,
    keys: Option<&Keys>,
) -> Result<Fetched, Failure> {
    let (mut url, login) = Credentials::split(&origin.url)?;
    let path = url.path().trim_matches('/').to_owned();
    let (tagged, digest) = path.split_once('@').map_or((&*path, None), |(name, digest)| (name, Some(digest)));
    let (name, tag) = tagged.split_once(':').map_or((tagged, None), |(name, tag)| (name, Some(tag)));
    if name.is_empty() || origin.reference.is_some() && digest.or(tag).is_some() {
        return Err(Failure::new("the URL needs one repository and one ref", "write oci://HOST/REPOSITORY:TAG"));
    }
    url.set_path(name);
    let label = label(&url);
    (host.progress)(&format!("Fetching {label}"));
    let pull = || {
        let credentials = Credentials::merge(secret, login);
        let mut registry = Registry::new(host, &url, origin.insecure, credentials.clone())?;
        let wanted = digest.or(tag).or(origin.reference.as_deref());
        let name = cache::key(host, &url, &credentials, &format!("{wanted:?} {is_chart}"));
        let pin = format!("{label}@{}", wanted.unwrap_or(if is_chart { "*" } else { "latest" }));
        let (reference, (manifest, digest)) = shared::once(host.request.fetches.as_deref(), &name, || {
            let reference = resolve(&mut registry, host.pinned(&pin)?.as_deref().or(wanted), is_chart)?;
            manifest(&mut registry, &reference).map(|manifest| (reference, manifest))
        })?;
        host.pin(&pin, &digest);
        if let Some(keys) = keys {
            let signer =
                signer_of_artifact(keys, digest.trim_start_matches("sha256:"), &mut |path| registry.find(path))?;
            host.signatures().signers.insert(signer);
        }
        let tree = unpack(&manifest, |digest| {
            let sum = digest.trim_start_matches("sha256:");
            let mut download = || {
                let (bytes, _) = registry.get(&format!("blobs/{digest}"))?;
                verify(&bytes, sum).map(|()| bytes)
            };
            match is_chart {
                true => cache::content(host, &cache::key(host, &url, &credentials, sum), sum, true, download),
                false => download(),
            }
        })?;
        let label = format!("{label}{}{reference}", if reference.contains(':') { '@' } else { ':' });
        Ok(Fetched {
            commit: commit(&manifest),
            sum: Some(digest.trim_start_matches("sha256:").to_owned()),
            is_verified: keys.is_some(),
            ..Fetched::select(tree, origin.path.as_deref(), &label)?
        })
    };
    pull().map_err(|failure: Failure| failure.during(&format!("cannot fetch {label}")))
}

/// The tag or digest to pull.
fn resolve(registry: &mut Registry, reference: Option<&str>, is_chart: bool) -> Result<String, Failure> {
    let read = |reference| match is_chart && !version::is_whole(reference) {
        true => Range::of_chart(reference),
        false => Range::parse(reference),
    };
    let range = match reference.map(|reference| (reference, read(reference))) {
        None if is_chart => Range::any(),
        None => return Ok("latest".to_owned()),
        // To Helm, `1.2` is `1.2.x` unless there is such a tag.
        Some((tag, Some(_)))
            if checked(tag).is_ok() && Range::parse(tag).is_none() && manifest(registry, tag).is_ok() =>
        {
            return checked(tag);
        }
        Some((_, Some(range))) => range,
        // A tag cannot hold the `+` of a chart's version.
        Some((exact, None)) => return checked(&exact.replace('+', "_")),
    };
    let tags = registry.tags()?;
    let highest = range.highest(tags.iter().map(String::as_str));
    checked(highest.ok_or_else(|| Failure::new("no tag is a version that matches", "check the range, or give a tag"))?)
}

/// A tag or digest that is safe as one step of a URL's path.
fn checked(reference: &str) -> Result<String, Failure> {
    let allowed = |character: char| character.is_ascii_alphanumeric() || "._-".contains(character);
    let name = reference.strip_prefix("sha256:").unwrap_or(reference);
    match name.chars().all(allowed) && name.starts_with(|first| first != '.') {
        true => Ok(reference.to_owned()),
        false => Err(Failure::new(format!("{reference} is not a tag or a SHA-256 digest"), "check the ref")),
    }
}

/// With its digest.
fn manifest(registry: &mut Registry, reference: &str) -> Result<(Value, String), Failure> {
    let (bytes, headers) = registry.get(&format!("manifests/{reference}"))?;
    let claimed = headers.get("docker-content-digest").and_then(|digest| digest.to_str().ok());
    if let Some(digest) = [Some(reference), claimed].into_iter().find_map(|digest| digest?.strip_prefix("sha256:")) {
        verify(&bytes, digest)?;
    }
    let manifest: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    if items(&manifest["layers"]).is_empty() {
        let remedy = "name an artifact of manifests or a chart, not an image's index";
        return Err(Failure::new(format!("{reference} has no layers"), remedy));
    }
    Ok((manifest, format!("sha256:{}", sha256(&bytes))))
}

/// `blob` gives the verified content that has a digest.
fn unpack(manifest: &Value, mut blob: impl FnMut(&str) -> Result<Vec<u8>, Failure>) -> Result<Tree, Failure> {
    let tree = Tree::new()?;
    let mut unpacker = Unpacker::new(&tree);
    for layer in items(&manifest["layers"]).iter().filter(|layer| layer["mediaType"] != PROVENANCE) {
        let bytes = blob(&checked(text(&layer["digest"]))?)?;
        match text(&layer["annotations"]["org.opencontainers.image.title"]) {
            _ if is_archive(&bytes) => unpacker.unpack(&bytes)?,
            "" => {
                return Err(Failure::new(
                    "a layer is neither a tar archive nor a named file",
                    "push it with flux or oras",
                ));
            }
            title => {
                unpacker.count(bytes.len() as u64)?;
                fs::write(tree.new_file(Path::new(title))?, bytes)?;
            }
        }
    }
    Ok(tree)
}

/// The commit that the artifact says it was made from. Flux writes `main@sha1:COMMIT`.
fn commit(manifest: &Value) -> Option<Commit> {
    let id = manifest["annotations"]["org.opencontainers.image.revision"].as_str()?.rsplit([':', '/']).next()?;
    let is_commit = (7..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_commit.then(|| Commit { id: id.to_owned(), author: None, branch: None, hides_branch: false, signed: None })
}
