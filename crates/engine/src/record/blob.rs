//! Bytes of any size, kept in immutable chunks beside the head.

use std::collections::HashSet;

use base64::prelude::*;
use futures::future::{join_all, try_join_all};
use lockage_core::object::id::kinds;
use lockage_core::object::refusal::Refusal;
use lockage_core::object::{keys, text};
use lockage_core::record::Blob;
use lockage_core::{AppId, Object, ObjectRef};
use serde_json::{Value, json};

use super::parts::{metadata, random_id};
use crate::cluster::{Call, Cluster, Endpoint};
use crate::error::Error;

/// An object holds at most 1 MiB.
const CHUNK: usize = 768 << 10;
/// More than the largest content compresses to. A damaged head could name any number.
const MOST_CHUNKS: usize = 4096;

/// What holds a part of the record, and so who may read it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    ConfigMap,
    Secret,
}

impl Storage {
    pub fn endpoint(self) -> Endpoint {
        Endpoint::built_in(if self == Self::ConfigMap { kinds::CONFIG_MAP } else { kinds::SECRET })
    }

    pub fn id(self, app: &AppId, name: &str) -> ObjectRef {
        ObjectRef::new("", &self.endpoint().kind.kind, &app.namespace, name)
    }

    pub fn get(self, app: &AppId, name: &str) -> Call {
        self.endpoint().get(&self.id(app, name))
    }

    pub fn object(self, app: &AppId, name: &str, part: &str, bytes: &[u8]) -> Value {
        let (metadata, data) = (metadata(app, name, part), json!({"bytes": BASE64_STANDARD.encode(bytes)}));
        match self {
            Self::ConfigMap => {
                json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "immutable": true, "binaryData": data})
            }
            Self::Secret => {
                json!({"apiVersion": "v1", "kind": "Secret", "type": keys::RECORD, "metadata": metadata, "immutable": true, "data": data})
            }
        }
    }

    pub async fn read(self, cluster: &Cluster, app: &AppId, name: &str) -> Result<Option<Vec<u8>>, Refusal> {
        let field = if self == Self::ConfigMap { "binaryData" } else { "data" };
        let object: Option<Object> = cluster.find(&self.get(app, name)).await?;
        Ok(object.map(|object| BASE64_STANDARD.decode(text(&object[field]["bytes"])).unwrap_or_default()))
    }
}

fn chunk_names(app: &AppId, blob: &Blob) -> impl Iterator<Item = String> {
    (0..blob.chunks.min(MOST_CHUNKS)).map(move |index| format!("lockage-{}-{index}.{}", blob.id, app.name))
}

pub async fn put(cluster: &Cluster, app: &AppId, storage: Storage, bytes: &[u8]) -> Result<Blob, Error> {
    let blob = Blob { id: random_id()?, chunks: bytes.len().div_ceil(CHUNK) };
    let writes = chunk_names(app, &blob).zip(bytes.chunks(CHUNK)).map(async |(name, chunk)| {
        match cluster
            .send(&storage.endpoint().post(&app.namespace, &storage.object(app, &name, "chunk", chunk)).metadata())
            .await
        {
            // The name is random, so it was an earlier try of ours.
            Err(refusal) if refusal.reason != "AlreadyExists" => Err(refusal),
            _ => Ok(()),
        }
    });
    try_join_all(writes).await.map_err(Error::doing(format!("write the record of {app}")))?;
    Ok(blob)
}

/// Sends now the reads that [`get`] will make.
pub fn send_ahead(cluster: &Cluster, app: &AppId, storage: Storage, blob: &Blob) {
    chunk_names(app, blob).for_each(|name| cluster.send_ahead(storage.get(app, &name)));
}

/// None if a chunk is missing.
pub async fn get(cluster: &Cluster, app: &AppId, storage: Storage, blob: &Blob) -> Result<Option<Vec<u8>>, Error> {
    let reads = chunk_names(app, blob).map(async |name| storage.read(cluster, app, &name).await);
    let chunks = try_join_all(reads).await.map_err(Error::doing(format!("read the record of {app}")))?;
    Ok(chunks.into_iter().collect::<Option<Vec<_>>>().map(|chunks| chunks.concat()))
}

/// The record's parts, found by label so that a killed run's are among them.
pub async fn parts(cluster: &Cluster, app: &AppId) -> Result<Vec<Object>, Refusal> {
    let selector = format!("{}={},{} in (chunk,key)", keys::RECORD_OF, app.name, keys::RECORD);
    let lists = [Storage::ConfigMap, Storage::Secret].map(async |storage| {
        let endpoint = storage.endpoint();
        cluster.list(&endpoint, &endpoint.list(&app.namespace).with("labelSelector", &selector).metadata_list()).await
    });
    let suffix = format!(".{}", app.name);
    let named_by_us = |part: &Object| part.name().starts_with("lockage-") && part.name().ends_with(&suffix);
    Ok(try_join_all(lists).await?.into_iter().flatten().filter(named_by_us).collect())
}

/// Deletes every part but the chunks of `blobs` and those called `spared`.
pub async fn sweep(cluster: &Cluster, app: &AppId, blobs: &[&Blob], spared: Option<String>) -> Result<(), Refusal> {
    let needed: HashSet<String> = blobs.iter().flat_map(|blob| chunk_names(app, blob)).chain(spared).collect();
    let parts = parts(cluster, app).await?;
    let deletes = parts.iter().filter(|part| !needed.contains(part.name())).map(async |part| {
        cluster
            .find::<Value>(&Endpoint::built_in(part.gk()).delete(&part.id(), json!({"uid": part.uid()}), false))
            .await
    });
    join_all(deletes).await.into_iter().try_for_each(|answer| answer.map(drop))
}
