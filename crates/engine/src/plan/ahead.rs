//! Starts the reads of a plan while its source is still being parsed. The record says what they will be.

use lockage_core::AppId;
use lockage_core::object::id::kinds;

use crate::cluster::{Cluster, first_page};
use crate::error::Error;
use crate::observe::member_list;
use crate::record::{AppKey, Extent, Stored, StoredCollection};

/// Returns once the lists are on their way. The next plan on `cluster` uses them, unless they have grown stale.
///
/// It fails only if the cluster does not answer, which is slow to find out twice. The plan meets any other failure
/// again, and knows what it means.
pub async fn read_ahead(cluster: &Cluster, app: &AppId) -> Result<(), Error> {
    let collections = match Stored::collections_ahead(cluster, app).await {
        Ok(collections) => collections,
        Err(Error::Cluster { refusal, .. }) if refusal.code == 0 => {
            return Err(Error::doing("use the cluster")(refusal));
        }
        Err(_) => return Ok(()),
    };
    for collection @ StoredCollection { namespace, extent, .. } in &collections {
        let Some(endpoint) = collection.endpoint() else { continue };
        let list = first_page(&member_list(&endpoint, namespace, app));
        cluster.send_ahead(match extent {
            Extent::One(name) => endpoint.get(&endpoint.id(namespace, name)),
            Extent::Metadata => list.metadata_list(),
            Extent::Whole => list,
        });
    }
    if collections.iter().any(|StoredCollection { kind, .. }| (&*kind.group, &*kind.kind) == kinds::SECRET) {
        cluster.send_ahead(AppKey::call(app));
    }
    let _ = cluster.discover(&collections.into_iter().map(|it| (it.kind, it.version)).collect()).await;
    Ok(())
}
