//! The controller, as its reconcilers see it.

use std::time::Instant;

use lockage_core::app::{FINALIZER, SHARD};
use lockage_core::object::refusal::Refusal;
use lockage_core::object::{items, keys};
use lockage_core::{Now, Object, ObjectRef};
use lockage_engine::checks::Web;
use lockage_engine::cluster::{Cluster, Endpoint, PatchType};
use lockage_source::Isolation;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::remotes::Remotes;
use super::run_inboxes::RunInboxes;
use super::watches::Watches;
use crate::settings::Settings;
use crate::telemetry::{Announcer, Liveness, Metrics};

/// It exists only in the replica that leads.
pub struct Controller {
    pub settings: Settings,
    /// Without it, sources are rendered in this process.
    pub isolation: Option<Isolation>,
    /// As the controller itself, for its own kinds alone. A tenant's objects go through [`Self::account`].
    pub cluster: Cluster,
    /// With a limiter of its own, so that tenants' requests never queue ahead of the Lease, watches or status.
    pub(crate) tenants: Cluster,
    pub watches: Watches,
    pub(crate) remotes: Remotes,
    pub announcer: Announcer,
    pub(crate) run_inboxes: RunInboxes,
    /// For checks, and for forges.
    pub web: Web,
    /// Bounds how many commit statuses are sent at once.
    pub(crate) forge_posts: Semaphore,
    pub metrics: Metrics,
    pub liveness: Liveness,
    /// Once cancelled, a reconciler starts nothing new, lets its writes land, and returns.
    pub stop: CancellationToken,
}

impl Controller {
    /// The namespace to list and watch in, which is empty for all of them.
    pub fn scope(&self) -> &str {
        self.settings.namespace.as_deref().unwrap_or_default()
    }

    pub fn now(&self) -> Now {
        Now { instant: Instant::now(), time: self.cluster.now() }
    }

    /// Whether an object of one of our kinds is this shard's to reconcile.
    pub fn is_mine(&self, object: &Object) -> bool {
        object.label(SHARD) == self.settings.shard.as_deref()
    }

    /// Replaces the whole status of the object with this UID. The caller has seen that it differs.
    pub async fn write_status(
        &self,
        endpoint: &Endpoint,
        id: &ObjectRef,
        uid: &str,
        status: &impl Serialize,
    ) -> Result<(), Refusal> {
        let patch = json!([
            {"op": "test", "path": "/metadata/uid", "value": uid},
            {"op": "add", "path": "/status", "value": status},
        ]);
        let call = endpoint.patch(id, PatchType::Json, &patch, keys::MANAGER).subresource("status");
        self.cluster.send(&call.metadata()).await.map(drop)
    }

    /// Patches the metadata of the object with this UID with what `change` makes of its present state.
    pub async fn edit_metadata(
        &self,
        endpoint: &Endpoint,
        id: &ObjectRef,
        uid: &str,
        change: impl Fn(&Object) -> Option<Value>,
    ) -> Result<(), Refusal> {
        let mut conflicts = 0;
        loop {
            let object: Object = self.cluster.json(&endpoint.get(id).metadata()).await?;
            if object.uid() != uid {
                return Err(Refusal::from_response(404, b""));
            }
            let Some(mut metadata) = change(&object) else { return Ok(()) };
            metadata["resourceVersion"] = object.resource_version().into();
            let patch = endpoint.patch(id, PatchType::Merge, &json!({"metadata": metadata}), keys::MANAGER);
            match self.cluster.send(&patch.metadata()).await {
                Err(refusal) if refusal.code == 409 && conflicts < 5 => conflicts += 1,
                sent => return sent.map(drop),
            }
        }
    }
}

/// The change to its metadata that adds or removes our finalizer, if any is needed.
pub fn with_finalizer(object: &Object, wanted: bool) -> Option<Value> {
    let present = items(&object["metadata"]["finalizers"]);
    let others = present.iter().filter(|finalizer| *finalizer != FINALIZER).cloned();
    let finalizers: Vec<Value> = others.chain(wanted.then(|| FINALIZER.into())).collect();
    (finalizers.len() != present.len()).then(|| json!({"finalizers": finalizers}))
}
