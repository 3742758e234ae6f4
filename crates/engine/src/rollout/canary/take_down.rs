//! Takes a canary away, so that no request goes to Pods that are gone, or to failed ones that got none before.
//!
//! The record may have been edited, so an object is touched only if it says itself that it is the app's canary's.

use std::time::Duration;

use lockage_core::object::id::kinds;
use lockage_core::object::keys;
use lockage_core::object::loan::Loan;
use lockage_core::object::refusal::{Meaning, Refusal};
use lockage_core::record::CanaryRecord;
use lockage_core::rollout::canary::belongs_to;
use lockage_core::{AppId, Object, ObjectRef};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::cluster::{Cluster, Endpoint};
use crate::error::Error;
use crate::plan::Split;
use crate::rollout::conditional::{RACES, not_yet};

/// A gateway says nothing of when it has taken in a route.
const GATEWAY_LAG: Duration = Duration::from_secs(1);
const PODS_PATIENCE: Duration = Duration::from_secs(10);

/// It can be repeated. The caller stores the record.
pub async fn take_down(cluster: &Cluster, app: &AppId, canary: &mut CanaryRecord) -> Result<(), Error> {
    if give_back(cluster, app, canary, kinds::HTTP_ROUTE).await? {
        sleep(GATEWAY_LAG).await;
    }
    delete(cluster, app, canary, kinds::DEPLOYMENT).await?;
    if !canary.lent.is_empty() {
        await_pods(cluster, canary).await;
    }
    give_back(cluster, app, canary, kinds::SERVICE).await?;
    for kind in [kinds::SERVICE, kinds::CONFIG_MAP, kinds::SECRET] {
        delete(cluster, app, canary, kind).await?;
    }
    canary.taken_down();
    Ok(())
}

/// Gives back what was borrowed from objects of a kind, and says whether there was any.
pub async fn give_back(
    cluster: &Cluster,
    app: &AppId,
    canary: &CanaryRecord,
    kind: (&str, &str),
) -> Result<bool, Error> {
    let mut has_written = false;
    for id in canary.lent.iter().filter(|id| id.gk() == kind && id.is_addressable()) {
        has_written |= give_one_back(cluster, app, id).await.map_err(Error::doing(format!("put {id} back")))?;
    }
    Ok(has_written)
}

async fn give_one_back(cluster: &Cluster, app: &AppId, id: &ObjectRef) -> Result<bool, Refusal> {
    let is_borrowed = |live: &Object| Loan::on(live).is_some_and(|loan| loan.to == *app);
    for turn in 0..RACES + 2 {
        let Some(live) = cluster.get(&Endpoint::built_in(id.gk()), id).await?.filter(is_borrowed) else {
            return Ok(turn > 0);
        };
        match cluster.send(&Split::borrow(&live, &Loan::give_back(&live))).await {
            Err(refusal) if refusal.meaning() != Meaning::Conflict => return Err(refusal),
            _ => {}
        }
    }
    Err(not_yet("it keeps changing while it is being written".into()))
}

async fn delete(cluster: &Cluster, app: &AppId, canary: &CanaryRecord, kind: (&str, &str)) -> Result<(), Error> {
    let endpoint = Endpoint::built_in(kind);
    for id in canary.made.iter().map(|made| &made.id).filter(|id| id.gk() == kind && id.is_addressable()) {
        let delete = async {
            match cluster.get(&endpoint, id).await?.filter(|live| belongs_to(live, app)) {
                Some(live) => cluster.find::<Value>(&endpoint.delete(id, json!({"uid": live.uid()}), false)).await,
                None => Ok(None),
            }
        };
        delete.await.map_err(Error::doing(format!("delete the canary's {id}")))?;
    }
    Ok(())
}

/// Until its Pods are terminating, the stable Service would take them in.
async fn await_pods(cluster: &Cluster, canary: &CanaryRecord) {
    let (until, pods) = (Instant::now() + PODS_PATIENCE, Endpoint::built_in(kinds::POD));
    for id in canary.made.iter().map(|made| &made.id).filter(|id| id.gk() == kinds::DEPLOYMENT) {
        let (list, stem) =
            (pods.list(&id.namespace).with("labelSelector", keys::TRACK).metadata_list(), format!("{}-", id.name));
        let is_left = |pod: &Object| pod.name().starts_with(&stem) && !pod.is_terminating();
        while Instant::now() < until && cluster.list(&pods, &list).await.is_ok_and(|pods| pods.iter().any(is_left)) {
            sleep(Duration::from_millis(100)).await;
        }
    }
}
