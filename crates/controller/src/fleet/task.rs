//! One Fleet's task. It has the sources read when that is due, steps the [`Reconciler`], and does what that asks.

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lockage_core::api::DataKind;
use lockage_core::app::reconciler::Failure;
use lockage_core::app::{APPROVED, Delivery, PINNED, Turn};
use lockage_core::fleet::FleetSpec;
use lockage_core::fleet::control::{Desired, Reconciler, Resolved, Seen, Step, StoredStatus};
use lockage_core::object::refusal::Refusal;
use lockage_core::{Object, ObjectRef};
use lockage_engine::cluster::locked;
use serde_json::{Value, json};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;
use tracing::warn;

use super::fleets::{Fleets, Slot};
use super::reader::{Memory, Reader};
use super::writes;
use crate::crd::FLEET;
use crate::runtime::{
    CommitStatuses, News, Subject, Subscription, Topic, changed, end_of, failure, spawn, wake_at, with_finalizer,
};
use crate::telemetry::Transition;

/// The least time between two steps, which makes one step of a burst of news.
const GAP: Duration = Duration::from_millis(100);
const FIRST_RETRY: Duration = Duration::from_secs(1);
/// How long a write that was refused is not tried again.
const REFUSED: Duration = Duration::from_secs(30);
/// So many transient failures in a row are not yet put in the status.
const BLIPS: u32 = 3;

type Reading = (Memory, Result<Resolved, Failure>);

pub struct FleetTask {
    fleets: Arc<Fleets>,
    slot: Arc<Slot>,
    desired: Arc<Desired>,
    reconciler: Reconciler,
    watches: Option<Vec<Subscription>>,
    reading: Option<AbortOnDropHandle<Reading>>,
    memory: Memory,
    next_reading: Instant,
    misses: u32,
    resolved: Option<Resolved>,
    fault: Option<Delivery>,
    refusals: BTreeMap<String, String>,
    refused_until: Option<Instant>,
    statuses: CommitStatuses,
}

impl FleetTask {
    pub fn new(fleets: Arc<Fleets>, slot: Arc<Slot>, desired: Arc<Desired>) -> Self {
        let (reconciler, watches, reading, memory, misses, resolved, fault, refusals, refused_until) =
            Default::default();
        let (next_reading, mut statuses) = (Instant::now(), CommitStatuses::default());
        let stored = locked(&slot.status).clone();
        if stored.observed_generation == desired.generation {
            stored.notices(&desired.id, None).into_iter().for_each(|notice| statuses.told.assume(notice));
        }
        Self {
            statuses,
            fleets,
            slot,
            desired,
            reconciler,
            watches,
            reading,
            memory,
            next_reading,
            misses,
            resolved,
            fault,
            refusals,
            refused_until,
        }
    }

    /// Returns when the Fleet is gone or the controller stops.
    pub async fn run(mut self: Box<Self>) {
        let (fleets, slot) = (self.fleets.clone(), self.slot.clone());
        let stop = &fleets.controller.stop;
        stop.run_until_cancelled(async { drop(fleets.listed.subscribe().wait_for(|listed| *listed).await) }).await;
        while let Some(desired) = slot.desired().filter(|_| !stop.is_cancelled()) {
            self.take_in(desired);
            let next_reading = self.read_if_due();
            let started = Instant::now();
            let wake = Box::pin(self.step()).await.unwrap_or_else(|refusal| {
                let ObjectRef { kind, namespace, name, .. } = self.id();
                (refusal.code != 404).then(|| warn!(kind, namespace, name, "cannot update it: {refusal}"));
                Some(started + FIRST_RETRY)
            });
            self.tell_forge();
            sleep(GAP).await;
            tokio::select! {
                reading = end_of(self.reading.as_mut()) => {
                    self.reading_ended(reading.unwrap_or_else(|_| (Memory::default(), Err(failure::fault()))));
                }
                () = slot.family.bell.notified() => {}
                () = wake_at([wake, next_reading, self.refused_until].into_iter().flatten().min()) => {}
                () = stop.cancelled() => {}
            }
        }
    }

    fn id(&self) -> ObjectRef {
        FLEET.endpoint().id(&self.desired.id.namespace, &self.desired.id.name)
    }

    fn tell_forge(&mut self) {
        let Some(spec) = self.desired.spec.as_ref().ok().map(|spec| &spec.app).filter(|it| it.commit_status.is_some())
        else {
            return;
        };
        let Some(repository) = spec.repository().filter(|_| self.reading.is_none()) else { return };
        let subject = Subject { id: self.id(), uid: &self.desired.uid, spec, repository };
        let refused = self.memory.commit.as_deref().zip(self.fault.as_ref());
        let notices = (!self.desired.is_deleted).then(|| locked(&self.slot.status).notices(&self.desired.id, refused));
        self.statuses.tell(&self.fleets.controller, &subject, notices);
    }

    fn take_in(&mut self, desired: Arc<Desired>) {
        let before = std::mem::replace(&mut self.desired, desired);
        if before.digest != self.desired.digest {
            (self.watches, self.resolved) = (None, None);
        }
        if (before.generation, &before.reconcile) != (self.desired.generation, &self.desired.reconcile) {
            (self.reading, self.fault, self.misses, self.next_reading) = (None, None, 0, Instant::now());
            self.refusals.clear();
        }
        if self.refused_until.take_if(|until| *until <= Instant::now()).is_some() {
            self.refusals.clear();
        }
    }

    /// Says when the next is due, unless one is under way.
    fn read_if_due(&mut self) -> Option<Instant> {
        let (fleets, slot, desired) = (self.fleets.clone(), self.slot.clone(), self.desired.clone());
        let is_wanted =
            self.reading.is_none() && !desired.is_deleted && !desired.is_suspended(fleets.controller.now().time);
        if !is_wanted {
            self.memory.following.clear();
        }
        let spec = desired.spec.clone().ok().filter(|_| is_wanted)?;
        if self.watches.is_none() {
            self.watches = Some(self.watch(&spec));
        }
        if !take(&mut locked(&slot.family.news).must_read) && self.next_reading > Instant::now() {
            return Some(self.next_reading);
        }
        let mut memory = take(&mut self.memory);
        self.reading = Some(spawn(async move {
            let _room = fleets.readers.acquire().await;
            let reader = Reader {
                controller: &fleets.controller,
                desired: &desired,
                family: &slot.family,
                since: Instant::now(),
                memory: &mut memory,
            };
            let resolved = Box::pin(reader.read(spec)).await;
            (memory, resolved)
        }));
        None
    }

    fn reading_ended(&mut self, (memory, result): Reading) {
        let interval = self.desired.spec.as_ref().map_or(FIRST_RETRY, |spec| spec.app.interval());
        (self.reading, self.memory) = (None, memory);
        match result {
            Ok(resolved) => {
                (self.resolved, self.fault, self.misses) = (Some(resolved), None, 0);
                self.next_reading = Instant::now() + interval;
            }
            Err(failure) => {
                self.next_reading = Instant::now() + interval.min(FIRST_RETRY * (1 << self.misses.min(8)));
                self.misses += 1;
                if !failure.is_transient() || self.misses > BLIPS {
                    self.fault = Some(failure.delivery);
                }
            }
        }
    }

    /// Hears of the Secrets that name targets, and of the ConfigMaps and Secrets that the sources take.
    fn watch(&self, spec: &Arc<FleetSpec>) -> Vec<Subscription> {
        let (controller, references) = (&self.fleets.controller, spec.app.references());
        let has_remote = spec.targets.iter().any(|target| target.secrets.is_some() || target.secret_ref.is_some());
        let is_needed =
            |kind: &DataKind| references.iter().any(|it| it.0 == *kind) || (*kind == DataKind::Secret && has_remote);
        let subscribe = |kind: DataKind| {
            let (spec, family, home) = (spec.clone(), self.slot.family.clone(), self.desired.id.namespace.clone());
            let topic = Topic::of_data(controller.scope(), kind, &home);
            controller.watches.subscribe(topic, None, move |news| match news {
                News::Change(change) if changed(change).namespace() == home => {
                    let object = changed(change);
                    let mut selectors = spec.targets.iter().flat_map(|target| &target.secrets);
                    let is_selected = selectors.any(|selector| selector.matches(|key| object.label(key)));
                    if is_selected || locked(&family.news).followed.contains(object.name()) {
                        family.note(|news| {
                            news.changed.insert(object.name().into());
                            news.must_read = true;
                        });
                    }
                }
                News::Resync => family.note(|news| news.must_read = true),
                News::Change(_) | News::Broken(_) => {}
            })
        };
        [DataKind::ConfigMap, DataKind::Secret].into_iter().filter(is_needed).map(subscribe).collect()
    }

    /// Says when to come back if nothing happens.
    async fn step(&mut self) -> Result<Option<Instant>, Refusal> {
        let (controller, desired, family) = (&self.fleets.controller, &self.desired, &self.slot.family);
        let Step { status, writes, rollback, is_approval_spent, needs_finalizer, wake } = {
            let (stored, news) = (locked(&self.slot.status).clone(), &mut *locked(&family.news));
            let (children, lapses, refusals) = (&news.children, &take(&mut news.lapses), &self.refusals);
            let (resolved, fault) = (self.resolved.as_ref(), self.fault.as_ref());
            self.reconciler.step(
                &Seen { desired, resolved, fault, children, lapses, refusals },
                &stored,
                controller.now(),
            )
        };
        if needs_finalizer != desired.has_finalizer && needs_finalizer != desired.is_deleted {
            self.edit(|fleet| with_finalizer(fleet, needs_finalizer)).await?;
        }
        if !needs_finalizer {
            return Ok(None);
        }
        self.publish(status).await?;
        if let Some(rollback) = rollback {
            let is_as_seen = |fleet: &Object| Desired::of(fleet).rollback == desired.rollback;
            self.edit(|it| is_as_seen(it).then(|| json!({"annotations": {PINNED: json!(rollback).to_string()}})))
                .await?;
        }
        if is_approval_spent {
            let is_as_seen = |fleet: &Object| fleet.annotation(APPROVED) == desired.approved.as_deref();
            self.edit(|fleet| is_as_seen(fleet).then(|| json!({"annotations": {APPROVED: null}}))).await?;
        }
        if writes.is_empty() {
            return Ok(wake);
        }
        let refused = writes::carry_out(&controller.cluster, &desired.id, family, writes).await;
        self.refused_until = self.refused_until.or(refused.first().map(|_| Instant::now() + REFUSED));
        self.refusals.extend(refused);
        Ok(Some(Instant::now()))
    }

    async fn edit(&self, change: impl Fn(&Object) -> Option<Value>) -> Result<(), Refusal> {
        self.fleets.controller.edit_metadata(&FLEET.endpoint(), &self.id(), &self.desired.uid, change).await
    }

    async fn publish(&self, status: StoredStatus) -> Result<(), Refusal> {
        let (controller, uid) = (&self.fleets.controller, &self.desired.uid);
        if status == *locked(&self.slot.status) {
            return Ok(());
        }
        controller.write_status(&FLEET.endpoint(), &self.id(), uid, &status).await?;
        let turns = status.turns(&locked(&self.slot.status));
        *locked(&self.slot.status) = status;
        for Turn { warning, reason, message } in turns {
            controller.announcer.announce(&Transition { id: self.id(), uid: uid.clone(), warning, reason, message });
        }
        Ok(())
    }
}
