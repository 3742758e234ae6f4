//! Starts the reads of a plan while its source is still being parsed. The record says what they will be.

use std::collections::BTreeMap;

use lockage_core::AppId;
use lockage_core::object::id::kinds;

use crate::cluster::{Cluster, first_page};
use crate::error::Error;
use crate::observe::{Collection, member_list};
use crate::record::{AppKey, Stored};

/// Returns once the lists are on their way. The next plan on `cluster` uses them, unless they have grown stale.
///
/// It fails only if the cluster does not answer, which is slow to find out twice. The plan meets any other failure
/// again, and knows what it means.
pub async fn read_ahead(cluster: &Cluster, app: &AppId) -> Result<(), Error> {
    let stored = match Stored::load_ahead(cluster, app).await {
        Ok(stored) => stored,
        Err(Error::Cluster { refusal, .. }) if refusal.code == 0 => {
            return Err(Error::doing("use the cluster")(refusal));
        }
        Err(_) => return Ok(()),
    };
    let record = &stored.record;
    let kinds = record.inventory.iter().map(|(id, entry)| (id.group_kind(), entry.version.clone())).collect();
    if record.inventory.keys().any(|id| id.gk() == kinds::SECRET) {
        cluster.send_ahead(AppKey::call(app));
    }
    if cluster.discover(&kinds).await.is_err() {
        return Ok(());
    }
    let served: BTreeMap<_, _> = kinds.iter().map(|key| (key, cluster.served(&key.0, &key.1))).collect();
    let mut collections: BTreeMap<Collection, Vec<_>> = BTreeMap::new();
    for (id, entry) in record.inventory.iter().filter(|(_, entry)| !entry.shared) {
        if let Some(endpoint) = served[&(id.group_kind(), entry.version.clone())].endpoint() {
            collections.entry((endpoint.clone(), id.namespace.clone())).or_default().push((id, entry));
        }
    }
    for ((endpoint, namespace), entries) in collections {
        let list = first_page(&member_list(&endpoint, &namespace, app));
        cluster.send_ahead(match entries[..] {
            _ if entries.iter().any(|(_, entry)| entry.settled.is_some()) => list.metadata_list(),
            [(id, _)] => endpoint.get(id),
            _ => list,
        });
    }
    stored.leave_for_plan(cluster);
    Ok(())
}
