//! What has gone wrong with a canary that serves while no run watches it.

use lockage_core::health::{Health, Verdict};
use lockage_core::object::id::kinds;
use lockage_core::object::loan::Loan;
use lockage_core::record::{CanaryRecord, Size};
use lockage_core::rollout::canary::pod_selector;
use lockage_core::rollout::report::Resource;
use lockage_core::{Object, ObjectRef};

use crate::cluster::{Cluster, Endpoint};

/// What cannot be read is passed over, since a viewer may lack the right.
pub async fn troubles(cluster: &Cluster, canary: Option<&CanaryRecord>) -> Vec<Resource> {
    let Some(canary) = canary.filter(|it| it.is_in_steps() && it.serving_since.is_some()) else { return Vec::new() };
    let mut found = Vec::new();
    for size in &canary.sizes {
        found.push((size.pair.canary_id(), of_deployment(cluster, size).await));
    }
    for id in canary.lent.iter().filter(|_| canary.sizes.iter().any(|size| size.routed)) {
        found.push((id.clone(), of_borrowed(cluster, id).await));
    }
    let resource = |(id, why): (_, Option<String>)| {
        let message = format!("{}; `lockage abort` ends the canary", why?);
        Some(Resource::new(id, "", Verdict::plain(Health::Degraded, "CanaryBroken", &message)))
    };
    found.into_iter().filter_map(resource).collect()
}

async fn get(cluster: &Cluster, id: &ObjectRef) -> Option<Object> {
    cluster.get(&Endpoint::built_in(id.gk()), id).await.ok().map(Option::unwrap_or_default)
}

async fn of_deployment(cluster: &Cluster, size: &Size) -> Option<String> {
    let available = get(cluster, &size.pair.canary_id()).await?["status"]["availableReplicas"].as_u64().unwrap_or(0);
    (available < size.replicas.into()).then(|| format!("{available} of its {} Pods are available", size.replicas))
}

async fn of_borrowed(cluster: &Cluster, id: &ObjectRef) -> Option<String> {
    let live = get(cluster, id).await?;
    if Loan::on(&live).is_none_or(|loan| !loan.is_intact(&live)) {
        return Some("someone has changed it, so the canary may not have its step's weight".into());
    }
    live["spec"].get("selector").filter(|_| id.gk() == kinds::SERVICE)?;
    let endpoint = Endpoint::built_in(kinds::POD);
    let list = endpoint.list(&id.namespace).with("labelSelector", &pod_selector(&live)).metadata_list();
    let pods = cluster.list(&endpoint, &list).await.ok()?;
    pods.iter().all(Object::is_terminating).then(|| "the Pods that the canary has narrowed it to are gone".into())
}
