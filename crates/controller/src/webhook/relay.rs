//! Passes pushes between replicas and shards, since a Service gives each request to just one of them.
//!
//! They go through the annotations of one Lease, which nobody holds.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use lockage_core::object::{entries, keys, text};
use lockage_core::{Object, ObjectRef};
use lockage_engine::cluster::{Cluster, Endpoint, PatchType, locked};
use serde_json::{Map, Value, json};
use tokio::sync::Notify;
use tokio::time::sleep;
use tracing::warn;

use super::push::Push;
use crate::install::PUSHES;

const PREFIX: &str = "lockage.dev/push-";
/// Each push takes the place of an older one, which has long been read.
const PLACES: usize = 256;
/// Between two writes, and between two reads.
const ROUND: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Relay {
    cluster: Cluster,
    id: ObjectRef,
    /// Tells this process's pushes from those of others.
    own: String,
    unsent: Arc<(Mutex<BTreeSet<Push>>, Notify)>,
}

fn leases() -> Endpoint {
    Endpoint::built_in(("coordination.k8s.io", "Lease"))
}

impl Relay {
    pub fn new(cluster: Cluster, namespace: &str) -> Self {
        let own = format!("{:x}.{}", Timestamp::now().as_nanosecond(), std::process::id());
        Self { cluster, id: leases().id(namespace, PUSHES), own, unsent: Arc::default() }
    }

    pub fn pass_on(&self, push: Push) {
        let mut unsent = locked(&self.unsent.0);
        let is_full = unsent.len() >= PLACES / 4;
        unsent.insert(if is_full { Push::default() } else { push });
        self.unsent.1.notify_one();
    }

    /// Writes for ever.
    pub async fn send(self) {
        let mut count = Timestamp::now().subsec_microsecond() as usize;
        loop {
            self.unsent.1.notified().await;
            let pushes = std::mem::take(&mut *locked(&self.unsent.0));
            let annotation = |Push(repository)| {
                count += 1;
                (format!("{PREFIX}{}", count % PLACES), format!("{} {count} {repository}", self.own).into())
            };
            let annotations: Map<String, Value> = pushes.into_iter().map(annotation).collect();
            let metadata = json!({"name": PUSHES, "annotations": annotations});
            let lease = json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata});
            let patch = leases().patch(&self.id, PatchType::Merge, &lease, keys::MANAGER);
            let sent = match self.cluster.send(&patch).await {
                Err(refusal) if refusal.code == 404 => {
                    self.cluster.send(&leases().post(&self.id.namespace, &lease)).await
                }
                sent => sent,
            };
            if let Err(refusal) = sent {
                warn!("other replicas and shards do not hear of a push, and wait for their interval: {refusal}");
            }
            sleep(ROUND).await;
        }
    }

    /// Gives `take` the pushes that others have heard of, for ever.
    pub async fn listen(self, take: impl Fn(Push)) {
        let mut known = None::<BTreeSet<String>>;
        loop {
            if let Ok(lease) = self.cluster.find::<Object>(&leases().get(&self.id).metadata()).await {
                let all = lease.iter().flat_map(|lease| entries(&lease["metadata"]["annotations"]));
                let now = BTreeSet::from_iter(
                    all.filter(|(key, _)| key.starts_with(PREFIX)).map(|(_, it)| text(it).to_owned()),
                );
                let news = known.iter().flat_map(|known| now.difference(known)).filter(|it| !it.starts_with(&self.own));
                news.filter_map(|it| it.rsplit(' ').next()).for_each(|repository| take(Push(repository.to_owned())));
                known = Some(now);
            }
            sleep(ROUND).await;
        }
    }
}
