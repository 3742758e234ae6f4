//! A revision's manifests, kept for rollback as a full copy and the changes to it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use futures::future::try_join_all;
use lockage_core::api::AppSpec;
use lockage_core::health::Rules;
use lockage_core::object::digest::Key;
use lockage_core::record::{Blob, Record, Revision};
use lockage_core::release::{Content, Member, Release};
use lockage_core::{AppId, Manifest, Object, ObjectRef, Place};
use serde::{Deserialize, Serialize};

use super::blob::{self, Storage};
use super::codec;
use super::parts::unencodable;
use crate::cluster::Cluster;
use crate::error::Error;

/// After so many packs the next is a full copy, which lets the old ones go.
const LONGEST_CHAIN: usize = 16;

#[derive(Serialize, Deserialize)]
struct Pack<'a> {
    spec: Cow<'a, AppSpec>,
    rules: Cow<'a, Rules>,
    put: Vec<Packed<'a>>,
    drop: Vec<ObjectRef>,
}

#[derive(Serialize, Deserialize)]
struct Packed<'a> {
    object: Cow<'a, Object>,
    #[serde(default, skip_serializing_if = "<[String]>::is_empty")]
    confidential: Cow<'a, [String]>,
    #[serde(default, skip_serializing_if = "<[String]>::is_empty")]
    unstable: Cow<'a, [String]>,
}

/// Stores `release` as the successor of the record's active revision, and returns the packs that make it up.
pub async fn save(cluster: &Cluster, record: &Record, release: &Release, key: &Key) -> Result<Vec<Blob>, Error> {
    let current = || record.inventory.iter().filter(|(_, entry)| entry.left.is_none());
    let differs = |member: &&Member| {
        // No digest covers an unstable value.
        !member.unstable.is_empty()
            || record
                .inventory
                .get(&member.id)
                .is_none_or(|entry| entry.left.is_some() || entry.wanted != member.digest(key))
    };
    let changed: Vec<&Member> = release.members.iter().filter(differs).collect();
    // The inventory stands in for the parent's manifests, which saves reading them, as long as it still describes them.
    let parent = record.active().filter(|parent| {
        parent.manifests.len() < LONGEST_CHAIN
            && changed.len() * 2 < release.members.len()
            && parent.members_digest == Release::digest_of_members(current().map(|(_, entry)| entry.wanted))
    });
    let (put, drop) = match parent {
        Some(_) => {
            (changed, current().map(|(id, _)| id).filter(|id| release.index_of(id).is_none()).cloned().collect())
        }
        None => (release.members.iter().collect(), Vec::new()),
    };
    let put = put.into_iter().map(|member| Packed {
        object: Cow::Borrowed(&member.object),
        confidential: Cow::Borrowed(&member.confidential),
        unstable: Cow::Borrowed(&member.unstable),
    });
    let pack =
        Pack { spec: Cow::Borrowed(&release.spec), rules: Cow::Borrowed(&release.rules), put: put.collect(), drop };
    let mut packs = parent.map(|parent| parent.manifests.clone()).unwrap_or_default();
    packs.push(blob::put(cluster, &release.app, Storage::Secret, &codec::encode(&pack).map_err(unencodable)?).await?);
    Ok(packs)
}

/// What `revision` held.
pub async fn load(cluster: &Cluster, app: &AppId, revision: &Revision) -> Result<Content, Error> {
    let unusable = |fault: String| {
        let number = revision.number;
        Error::Impossible(format!(
            "the stored manifests of revision {number} are damaged: {fault}; apply that version from its source"
        ))
    };
    let packs =
        try_join_all(revision.manifests.iter().map(|blob| blob::get(cluster, app, Storage::Secret, blob))).await?;
    let (place, mut manifests) = (Place::whole(&format!("revision {}", revision.number)), BTreeMap::new());
    let mut content = Content::default();
    for bytes in packs {
        let bytes = bytes.ok_or_else(|| unusable("one of their Secrets is gone".into()))?;
        let pack: Pack<'_> = codec::decode(&bytes, codec::LARGEST_MANIFESTS).map_err(unusable)?;
        for id in &pack.drop {
            manifests.remove(id);
        }
        for Packed { object, confidential, unstable } in pack.put {
            let (confidential, unstable) = (confidential.into_owned(), unstable.into_owned());
            manifests.insert(
                object.id(),
                Manifest { object: object.into_owned(), place: place.clone(), confidential, unstable },
            );
        }
        (content.spec, content.rules) = (pack.spec.into_owned(), Some(pack.rules.into_owned()));
    }
    if manifests.len() != revision.objects {
        return Err(unusable(format!("they hold {} objects of {}", manifests.len(), revision.objects)));
    }
    content.manifests = manifests.into_values().collect();
    Ok(content)
}

/// Unmasked. `cluster` learns what must not be shown of them.
pub async fn manifests_of(
    cluster: &Cluster,
    app: &AppId,
    record: &Record,
    number: u64,
) -> Result<BTreeMap<ObjectRef, Manifest>, Error> {
    let revision = record.revisions.iter().find(|revision| revision.number == number).ok_or_else(|| {
        Error::Impossible(format!("{app} has no revision {number}; `lockage history` lists those that are kept"))
    })?;
    let content = load(cluster, app, revision).await?;
    let mut secrets = cluster.secrets();
    for manifest in &content.manifests {
        secrets.learn(&manifest.object);
        manifest.confidential.iter().for_each(|value| secrets.add(value));
    }
    Ok(content.manifests.into_iter().map(|manifest| (manifest.object.id(), manifest)).collect())
}
