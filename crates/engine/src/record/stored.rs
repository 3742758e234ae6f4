//! Reads and writes the head of a record.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::prelude::*;
use futures::future::{BoxFuture, try_join_all};
use lockage_client::LEASE;
use lockage_core::health::Rules;
use lockage_core::object::refusal::{Meaning, Refusal};
use lockage_core::object::{keys, text};
use lockage_core::record::{Blob, CanaryRecord, FleetRecord, Inventory, Record, Revision};
use lockage_core::release::chart::Render;
use lockage_core::{AppId, Object};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::blob::{self, Storage};
use super::codec::{self, Changes};
use super::collections::StoredCollection;
use super::parts::{head_name, key_name, metadata, random_id, unencodable};
use super::renders;
use crate::cluster::{Call, Cluster, Endpoint, PatchType};
use crate::error::Error;

const FORMAT: u32 = 1;

/// The head holds this many changed entries, or up to an eighth of the inventory, before the base is written anew.
const RECENT_ENTRIES: std::ops::RangeInclusive<usize> = 256..=4000;
/// More than this would swell a head, which is written several times in a run.
const MOST_COLLECTIONS: usize = 64;

#[derive(Serialize, Deserialize)]
struct Head {
    /// Random for each run, which can then recognise a write of its own whose answer was lost.
    writer: String,
    revisions: Vec<Revision>,
    #[serde(default)]
    rules: Rules,
    /// The inventory, less the head's own changes to it.
    base: Option<Blob>,
    /// Those of the inventory, so that a plan can ask for them while it still reads `base`. Only ever a hint.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    collections: Vec<StoredCollection>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    owner: Option<String>,
    #[serde(default, rename = "ownerId", skip_serializing_if = "Option::is_none")]
    hub_app: Option<AppId>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    inherited: bool,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    renders: BTreeMap<u64, renders::Index>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    fleet: Option<FleetRecord>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    canary: Option<CanaryRecord>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    signers: BTreeMap<u64, Vec<String>>,
}

/// A record as it was read, and as a rollout has changed its copy.
#[derive(Clone)]
pub struct Stored {
    pub app: AppId,
    pub record: Record,
    /// The UID of the App, of the same name, through which a controller owns it.
    pub owner: Option<String>,
    /// That App, if it is not beside the app.
    pub hub_app: Option<AppId>,
    /// The owner found the app running, and has begun no revision of it.
    pub inherited: bool,
    /// By revision, for those that have charts.
    pub renders: BTreeMap<u64, renders::Index>,
    pub fleet: FleetRecord,
    /// The head's resource version, if there is a head.
    version: Option<String>,
    base: Option<Base>,
    writer: String,
}

/// With its bytes, which take a small part of the memory of what they hold.
type Base = (Blob, Arc<[u8]>);

async fn read_head(cluster: &Cluster, app: &AppId) -> Result<Option<Object>, Error> {
    let found = cluster.find(&Storage::ConfigMap.get(app, &head_name(app))).await;
    found.map_err(Error::doing(format!("read the record of {app}")))
}

/// That of `head`, whose base is `blob`. None if a chunk is missing.
async fn read_inventory(
    cluster: &Cluster,
    app: &AppId,
    head: &Object,
    blob: Option<Blob>,
) -> Result<Option<(Inventory, Option<Base>)>, Error> {
    let (mut inventory, mut base) = (Inventory::new(), None);
    if let Some(blob) = blob {
        let Some(bytes) = blob::get(cluster, app, Storage::ConfigMap, &blob).await? else { return Ok(None) };
        change(app, &mut inventory, &bytes)?;
        base = Some((blob, bytes.into()));
    }
    change(app, &mut inventory, &BASE64_STANDARD.decode(text(&head["binaryData"]["recent"])).unwrap_or_default())?;
    Ok(Some((inventory, base)))
}

/// The apps that have a record in `namespace`, or in any if it is empty.
pub async fn apps(cluster: &Cluster, namespace: &str) -> Result<Vec<AppId>, Error> {
    let heads = cluster.list(&Storage::ConfigMap.endpoint(), &heads(namespace).metadata_list()).await;
    Ok(heads.map_err(Error::doing("list apps"))?.iter().filter_map(app_of_head).collect())
}

/// The same, each with its revisions. One whose record cannot be read is warned of.
pub async fn histories(cluster: &Cluster, namespace: &str) -> Result<Vec<(AppId, Vec<Revision>)>, Error> {
    let mut all = Vec::new();
    let take = |object: Object| {
        let Some(app) = app_of_head(&object) else { return };
        match parse_head(&app, &object) {
            Ok(head) => all.push((app, head.revisions)),
            Err(error) => cluster.warn(&error.to_string()),
        }
    };
    cluster.each(&Storage::ConfigMap.endpoint(), &heads(namespace), take).await.map_err(Error::doing("list apps"))?;
    Ok(all)
}

fn heads(namespace: &str) -> Call {
    Storage::ConfigMap.endpoint().list(namespace).with("labelSelector", &format!("{}=head", keys::RECORD))
}

fn app_of_head(head: &Object) -> Option<AppId> {
    AppId::parse(&format!("{}/{}", head.namespace(), head.name().strip_prefix("lockage.")?))
}

impl Stored {
    /// An app with no record has an empty one.
    pub fn load<'a>(cluster: &'a Cluster, app: &'a AppId) -> BoxFuture<'a, Result<Self, Error>> {
        Box::pin(async move {
            let damaged = |fault: String| Error::Damaged { app: app.clone(), fault };
            let mut stored = Self {
                app: app.clone(),
                record: Record::default(),
                owner: None,
                hub_app: None,
                inherited: false,
                renders: BTreeMap::new(),
                fleet: FleetRecord::default(),
                version: None,
                base: None,
                writer: random_id()?,
            };
            while let Some(object) = read_head(cluster, app).await? {
                // A missing chunk is damage, unless a writer has replaced it since the head was read.
                if stored.version.as_deref() == Some(object.resource_version()) {
                    return Err(damaged("a ConfigMap of its inventory is gone".into()));
                }
                stored.version = Some(object.resource_version().to_owned());
                let head = parse_head(app, &object)?;
                let Some((inventory, base)) = read_inventory(cluster, app, &object, head.base).await? else { continue };
                stored.record = Record {
                    revisions: head.revisions,
                    rules: head.rules,
                    inventory,
                    canary: head.canary,
                    signers: head.signers,
                };
                (stored.owner, stored.inherited, stored.renders) = (head.owner, head.inherited, head.renders);
                (stored.hub_app, stored.base) = (head.hub_app, base);
                stored.fleet = head.fleet.unwrap_or_default();
                return Ok(stored);
            }
            Ok(Self { version: None, ..stored })
        })
    }

    /// The same, for a run that has yet to plan: its plan is given the same answers, if it follows soon.
    pub async fn load_ahead(cluster: &Cluster, app: &AppId) -> Result<Self, Error> {
        Self::load(&cluster.scouting(), app).await
    }

    /// Where the app's members are, as soon as that is known. Its plan is given the same answers, if it follows soon.
    pub async fn collections_ahead(cluster: &Cluster, app: &AppId) -> Result<Vec<StoredCollection>, Error> {
        let scout = cluster.scouting();
        let Some(object) = read_head(&scout, app).await? else { return Ok(Vec::new()) };
        let Head { base, collections, .. } = parse_head(app, &object)?;
        if let Some(base) = base.as_ref().filter(|_| !collections.is_empty()) {
            blob::send_ahead(cluster, app, Storage::ConfigMap, base);
            return Ok(collections);
        }
        let read = read_inventory(&scout, app, &object, base).await?;
        Ok(read.map(|(inventory, _)| StoredCollection::all_in(&inventory)).unwrap_or_default())
    }

    /// What the charts of revision `number` were rendered from, and to.
    pub async fn load_renders(&self, cluster: &Cluster, number: u64) -> Result<Vec<Render>, Error> {
        renders::load(cluster, &self.app, self.renders.get(&number), number).await
    }

    /// Marks it as owned by the App with this UID, for which a run in `cluster` is made, or by none.
    pub fn set_owner(&mut self, owner: Option<&str>, cluster: &Cluster) {
        self.owner = owner.map(str::to_owned);
        self.hub_app = owner.and(cluster.hub_app()).cloned();
    }

    pub fn exists(&self) -> bool {
        self.version.is_some()
    }

    /// Whether nobody has written the record since it was read.
    pub async fn is_current(&self, cluster: &Cluster) -> Result<bool, Error> {
        Ok(read_head(cluster, &self.app).await?.as_ref().map(Object::resource_version) == self.version.as_deref())
    }

    /// Writes the record as it stands now.
    pub async fn commit(&mut self, cluster: &Cluster) -> Result<(), Error> {
        self.renders.retain(|number, _| self.record.revisions.iter().any(|revision| revision.number == *number));
        self.fleet.trim(&self.record.revisions);
        let Self { app, record, .. } = &*self;
        let mut base = Inventory::new();
        self.base.iter().try_for_each(|(_, bytes)| change(app, &mut base, bytes))?;
        let (mut recent, in_base) = (Changes::between(&base, &record.inventory), base.len());
        drop(base);
        if recent.count() > (in_base / 8).clamp(*RECENT_ENTRIES.start(), *RECENT_ENTRIES.end()) {
            let whole = codec::encode(&Changes::between(&Inventory::new(), &record.inventory)).map_err(unencodable)?;
            self.base = Some((blob::put(cluster, app, Storage::ConfigMap, &whole).await?, whole.into()));
            recent = Changes::default();
        }
        let collections = self.base.as_ref().map(|_| StoredCollection::all_in(&self.record.inventory));
        let head = Head {
            writer: self.writer.clone(),
            owner: self.owner.clone(),
            hub_app: self.hub_app.clone(),
            inherited: self.inherited,
            renders: self.renders.clone(),
            fleet: Some(self.fleet.clone()).filter(|fleet| *fleet != FleetRecord::default()),
            canary: self.record.canary.clone(),
            signers: self.record.signers.clone(),
            revisions: self.record.revisions.clone(),
            rules: self.record.rules.clone(),
            base: self.base.as_ref().map(|(blob, _)| blob.clone()),
            collections: collections.filter(|all| all.len() <= MOST_COLLECTIONS).unwrap_or_default(),
        };
        let (app, endpoint) = (&self.app, Storage::ConfigMap.endpoint());
        let mut object = Object(json!({
            "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata(app, &head_name(app), "head"),
            "data": {"format": FORMAT.to_string(), "record": json!(head).to_string()},
            "binaryData": {"recent": BASE64_STANDARD.encode(codec::encode(&recent).map_err(unencodable)?)},
        }));
        loop {
            let call = match &self.version {
                None => endpoint.post(&app.namespace, &object),
                Some(version) => {
                    object.set(&["metadata", "resourceVersion"], version.as_str());
                    endpoint.patch(&object.id(), PatchType::Merge, &object, keys::MANAGER)
                }
            };
            match cluster.json::<Object>(&call.metadata()).await {
                Ok(written) => {
                    self.version = Some(written.resource_version().to_owned());
                    return Ok(());
                }
                Err(refusal) if refusal.code == 409 => match read_head(cluster, app).await? {
                    Some(now)
                        if parse_head(app, &now)?.writer == self.writer
                            && self.version.as_deref() != Some(now.resource_version()) =>
                    {
                        self.version = Some(now.resource_version().to_owned());
                    }
                    _ => return Err(Error::Overtaken(app.clone())),
                },
                Err(refusal) => return Err(Error::doing(format!("write the record of {app}"))(refusal)),
            }
        }
    }

    /// Deletes the chunks that the record, which must be committed, no longer names.
    pub async fn sweep(&self, cluster: &Cluster) -> Result<(), Refusal> {
        let manifests = self.record.revisions.iter().flat_map(|revision| &revision.manifests);
        let renders = self.renders.values().map(|index| &index.blob);
        let needed: Vec<&Blob> = manifests.chain(renders).chain(self.base.as_ref().map(|(blob, _)| blob)).collect();
        blob::sweep(cluster, &self.app, &needed, Some(key_name(&self.app))).await
    }

    /// Whether a run that died has left parts of a record with no head.
    pub async fn has_remains(&self, cluster: &Cluster) -> bool {
        !self.exists() && blob::parts(cluster, &self.app).await.is_ok_and(|parts| !parts.is_empty())
    }

    /// Deletes the whole record, the head first: chunks without a head are litter, but a head without them is damage.
    pub async fn erase(&mut self, cluster: &Cluster) -> Result<(), Error> {
        let failed = |refusal| Error::doing(format!("delete the record of {}", self.app))(refusal);
        if let Some(version) = &self.version {
            let id = Storage::ConfigMap.id(&self.app, &head_name(&self.app));
            cluster
                .find::<Value>(&Storage::ConfigMap.endpoint().delete(&id, json!({"resourceVersion": version}), false))
                .await
                .map_err(failed)?;
            self.version = None;
        }
        blob::sweep(cluster, &self.app, &[], None).await.map_err(failed)
    }
}

fn change(app: &AppId, inventory: &mut Inventory, bytes: &[u8]) -> Result<(), Error> {
    let changed = codec::decode::<Changes>(bytes, codec::LARGEST_INVENTORY).and_then(|it| it.apply(inventory));
    changed.map_err(|fault| Error::Damaged { app: app.clone(), fault })
}

fn parse_head(app: &AppId, object: &Object) -> Result<Head, Error> {
    let damaged = |fault: String| Error::Damaged { app: app.clone(), fault };
    match text(&object["data"]["format"]).parse() {
        Ok(FORMAT) => {}
        Ok(format) if format > FORMAT => return Err(Error::NewerFormat { app: app.clone(), format }),
        _ => return Err(damaged("it names no format".into())),
    }
    let head: Head =
        serde_json::from_str(text(&object["data"]["record"])).map_err(|error| damaged(error.to_string()))?;
    match head.revisions.last() {
        Some(active) if active.number < u64::from(u32::MAX) => Ok(head),
        _ => Err(damaged("it has no sound active revision".into())),
    }
}

/// Dry-runs each kind of write that keeping `app`'s record takes, so that a missing right shows before a real one.
pub async fn check_access(cluster: &Cluster, app: &AppId) -> Result<(), Error> {
    let name = format!("lockage-{}.{}", random_id()?, app.name);
    let checks = [Storage::ConfigMap.endpoint(), Storage::Secret.endpoint(), Endpoint::built_in(LEASE)].map(|endpoint| {
        let object = Object(json!({"apiVersion": endpoint.api_version(), "kind": endpoint.kind.kind, "metadata": metadata(app, &name, "chunk")}));
        // Rights are checked before existence, so an object that is not there will do.
        let patch = endpoint.patch(&object.id(), PatchType::Merge, &json!({}), keys::MANAGER).dry_run(true);
        let changed_in_place = endpoint.kind.kind != "Secret";
        [Some(endpoint.post(&app.namespace, &object).dry_run(true)), changed_in_place.then_some(patch)]
    });
    let checks = checks.into_iter().flatten().flatten().map(async |call| match cluster.send(&call.quiet()).await {
        Err(refusal) if refusal.meaning() == Meaning::NoAccess || refusal.is_of_terminating_namespace() => Err(refusal),
        _ => Ok(()),
    });
    try_join_all(checks).await.map(drop).map_err(Error::doing(format!("keep the record of {app}")))
}
