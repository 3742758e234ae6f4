//! A request to abort a canary. It is an annotation on the head, which can be set while a run holds the Lease.

use lockage_core::object::keys;
use lockage_core::record::CanaryRecord;
use lockage_core::words::one_line;
use lockage_core::{AppId, Object};
use serde_json::json;

use super::blob::Storage;
use super::parts::head_name;
use crate::cluster::{Cluster, PatchType};
use crate::error::Error;

pub async fn ask_to_abort(cluster: &Cluster, app: &AppId, canary: &CanaryRecord, who: &str) -> Result<(), Error> {
    let patch = json!({"metadata": {"annotations": {keys::ABORT: format!("{} {who}", canary.token(app))}}});
    let (endpoint, head) = (Storage::ConfigMap.endpoint(), Storage::ConfigMap.id(app, &head_name(app)));
    let call = endpoint.patch(&head, PatchType::Merge, &patch, keys::OPERATOR).metadata();
    cluster.send(&call).await.map(drop).map_err(Error::doing(format!("write the record of {app}")))
}

/// Who has asked that this attempt end, if anyone has.
pub async fn abort_of(cluster: &Cluster, app: &AppId, canary: &CanaryRecord) -> Result<Option<String>, Error> {
    let head = cluster.find::<Object>(&Storage::ConfigMap.get(app, &head_name(app)).metadata()).await;
    let head = head.map_err(Error::doing(format!("read the record of {app}")))?.unwrap_or_default();
    Ok(head.annotation(keys::ABORT).and_then(|asked| asked.strip_prefix(&canary.token(app))).map(one_line))
}
