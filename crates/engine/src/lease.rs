//! The Lease that keeps a second writer out of an app.
//!
//! It is a courtesy and not the last defence: the record is switched by compare-and-swap, and writes carry UIDs.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use lockage_core::object::text;
use lockage_core::refusal::{Meaning, Refusal};
use lockage_core::{AppId, Object, ObjectRef, keys};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};

use crate::cluster::{Cluster, Endpoint, PatchType};
use crate::{Error, Event, store};

pub(crate) const LEASE: (&str, &str) = ("coordination.k8s.io", "Lease");

/// After this long without a renewal, another run may take it.
const DURATION: Duration = Duration::from_secs(12);
/// After this long without a renewal, the holder starts no write. The rest is for writes in flight to land.
const SAFE: Duration = Duration::from_secs(8);
const RENEW_EVERY: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_millis(250);

/// Until when the holder may write. None once someone else has the Lease.
#[derive(Clone)]
pub(crate) struct Tenure(watch::Receiver<Option<Instant>>);

impl Tenure {
    /// Returns when it is safe to write, which may be after a renewal that is overdue.
    pub async fn secure(&self) -> Result<(), Refusal> {
        let mut tenure = self.0.clone();
        let settled = tenure.wait_for(|until| until.is_none_or(|until| until > Instant::now()));
        match timeout(RENEW_EVERY, settled).await {
            Ok(Ok(until)) if until.is_some() => Ok(()),
            _ => Err(Refusal::no_answer("the app's Lease could not be renewed, so nothing is written")),
        }
    }
}

/// Held until it is released, or lapses after it is dropped.
pub(crate) struct Lease {
    claim: Claim,
    tenure: Tenure,
    renewing: JoinHandle<()>,
}

#[derive(Clone)]
struct Claim {
    cluster: Cluster,
    id: ObjectRef,
    metadata: Value,
    holder: String,
    look_every: Duration,
}

/// The lead among a controller's replicas.
pub struct Leadership(Lease);

impl Leadership {
    /// Waits for as long as another replica leads.
    pub async fn acquire(cluster: &Cluster, namespace: &str, name: &str, who: &str) -> Result<Self, Error> {
        let claim = Claim::new(cluster, json!({"name": name, "namespace": namespace}), who)?;
        let claim = Claim { look_every: RENEW_EVERY / 2, ..claim };
        Lease::take(claim, &AppId { namespace: namespace.into(), name: name.into() }, Duration::MAX).await.map(Self)
    }

    /// `cluster`, writing only while this replica surely leads.
    pub fn guard(&self, cluster: &Cluster) -> Cluster {
        self.0.guard(cluster)
    }

    /// Returns when another replica has taken the lead. A server that is away takes nothing: writes wait for it.
    pub async fn lost(&self) {
        let _ = self.0.tenure.0.clone().wait_for(Option::is_none).await;
    }

    pub async fn release(self) {
        self.0.release().await;
    }
}

impl Lease {
    /// Waits up to `patience` for another holder to finish, and always long enough for a dead one's Lease to lapse.
    pub async fn acquire(cluster: &Cluster, app: &AppId, who: &str, patience: Duration) -> Result<Self, Error> {
        let claim = Claim::new(cluster, store::metadata(app, &store::head_name(app), "lease"), who)?;
        Self::take(claim, app, patience).await
    }

    async fn take(claim: Claim, app: &AppId, patience: Duration) -> Result<Self, Error> {
        let cluster = claim.cluster.clone();
        let failed = |refusal| Error::doing(format!("take the Lease of {app}"))(refusal);
        let started = Instant::now();
        let mut other: Option<(Object, Instant)> = None;
        loop {
            let asked = Instant::now();
            let attempt = match &other {
                None => Some(claim.write(None).await),
                Some((lease, since)) if claim.may_take(lease, *since) => Some(claim.write(Some(lease)).await),
                Some((lease, _)) if started.elapsed() > patience.max(DURATION + RENEW_EVERY) => {
                    return Err(Error::Busy { app: app.clone(), holder: holder_of(lease).to_owned() });
                }
                Some(_) => None,
            };
            match attempt {
                Some(Ok(lease)) => return Ok(claim.hold(lease, asked)),
                Some(Err(refusal)) if refusal.code == 409 || (refusal.code == 404 && other.is_some()) => {}
                Some(Err(refusal)) => return Err(failed(refusal)),
                None => sleep(claim.look_every).await,
            }
            other = match (claim.read().await.map_err(failed)?, other) {
                (Some(now), Some((before, since))) if now.resource_version() == before.resource_version() => {
                    Some((now, since))
                }
                (Some(now), before) => {
                    if before.is_none() && !claim.may_take(&now, Instant::now()) {
                        cluster.tell(Event::Notice(format!("waiting for the run by {} to end", holder_of(&now))));
                    }
                    Some((now, Instant::now()))
                }
                (None, _) => None,
            };
        }
    }

    /// `cluster`, writing only while the Lease is held.
    pub fn guard(&self, cluster: &Cluster) -> Cluster {
        cluster.under(self.tenure.clone())
    }

    pub fn is_lost(&self) -> bool {
        self.tenure.0.borrow().is_none()
    }

    /// A failure here costs the next run a short wait and nothing more, so it is not reported.
    pub async fn release(self) {
        self.renewing.abort();
        let claim = &self.claim;
        // A renewal may still be in flight, and land between the read and the delete.
        for _ in 0..2 {
            let Ok(Some(lease)) = claim.read().await else { return };
            let delete = Endpoint::built_in(LEASE).delete(
                &claim.id,
                json!({"resourceVersion": lease.resource_version()}),
                false,
            );
            if holder_of(&lease) != claim.holder || claim.cluster.send(&delete).await.is_ok() {
                return;
            }
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.renewing.abort();
    }
}

fn holder_of(lease: &Object) -> &str {
    text(&lease["spec"]["holderIdentity"])
}

impl Claim {
    fn new(cluster: &Cluster, metadata: Value, who: &str) -> Result<Self, Error> {
        let id = ObjectRef::new(LEASE.0, LEASE.1, text(&metadata["namespace"]), text(&metadata["name"]));
        let holder = format!("{who} ({})", store::random_id()?);
        Ok(Self { cluster: cluster.with_own_window(), id, metadata, holder, look_every: LOOK_EVERY })
    }

    async fn read(&self) -> Result<Option<Object>, Refusal> {
        self.cluster.get(&Endpoint::built_in(LEASE), &self.id).await
    }

    /// Creates the Lease, or replaces exactly this state of it.
    async fn write(&self, over: Option<&Object>) -> Result<Object, Refusal> {
        let now = format!("{:.6}", self.cluster.now());
        let spec = json!({"holderIdentity": self.holder, "leaseDurationSeconds": DURATION.as_secs(), "renewTime": now});
        let (endpoint, id) = (Endpoint::built_in(LEASE), &self.id);
        let call = match over {
            Some(lease) => {
                let patch = json!({"metadata": {"resourceVersion": lease.resource_version()}, "spec": spec});
                endpoint.patch(id, PatchType::Merge, &patch, keys::MANAGER)
            }
            None => {
                let metadata = &self.metadata;
                endpoint.post(
                    &id.namespace,
                    &json!({"apiVersion": endpoint.api_version(), "kind": LEASE.1, "metadata": metadata, "spec": spec}),
                )
            }
        };
        self.cluster.json(&call).await
    }

    /// It is ours already if the answer to an earlier try was lost. It has lapsed if it has not changed while we
    /// looked on, or if it is plainly old by the server's clock, by which every holder writes.
    fn may_take(&self, lease: &Object, unchanged_since: Instant) -> bool {
        let renewed = text(&lease["spec"]["renewTime"]).parse::<Timestamp>();
        let age = renewed.map_or(SignedDuration::ZERO, |renewed| self.cluster.now().duration_since(renewed));
        ["", self.holder.as_str()].contains(&holder_of(lease))
            || unchanged_since.elapsed() >= DURATION
            || age.as_secs_f64() > (DURATION + RENEW_EVERY).as_secs_f64()
    }

    fn hold(self, lease: Object, asked: Instant) -> Lease {
        let (until, tenure) = watch::channel(Some(asked + SAFE));
        let renewing = tokio::spawn(self.clone().renew(lease, until));
        Lease { claim: self, tenure: Tenure(tenure), renewing }
    }

    async fn renew(self, mut lease: Object, until: watch::Sender<Option<Instant>>) {
        let mut pause = RENEW_EVERY;
        loop {
            sleep(pause).await;
            let asked = Instant::now();
            pause = LOOK_EVERY;
            match timeout(SAFE / 2, self.write(Some(&lease))).await {
                Ok(Ok(renewed)) => {
                    (lease, pause) = (renewed, RENEW_EVERY);
                    until.send_replace(Some(asked + SAFE));
                }
                Ok(Err(refusal)) if matches!(refusal.meaning(), Meaning::Conflict | Meaning::NotFound) => {
                    match self.read().await {
                        Ok(Some(now)) if holder_of(&now) == self.holder => lease = now,
                        Ok(_) => return until.send_modify(|until| *until = None),
                        Err(_) => {}
                    }
                }
                _ => {}
            }
        }
    }
}
