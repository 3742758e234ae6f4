//! What the Apps' tasks share: each App's slot, the queues, and how Apps depend on each other.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use lockage_core::app::{AppStatus, Commits, Delivery, Dependencies, Desired, Destination};
use lockage_core::{AppId, Object};
use lockage_engine::cluster::locked;
use serde::Deserialize;
use tokio::sync::watch;

use super::apis::Apis;
use super::queues::WorkQueues;
use super::slot::Slot;
use crate::runtime::Controller;

/// Apps that are deleted within this time of each other are deleted together.
const TOGETHER: jiff::SignedDuration = jiff::SignedDuration::from_secs(3);

/// Locks are taken in the order of the fields, and then those of a slot.
pub struct Apps {
    /// Held while an App is taken in, so that its task sees a spec together with that spec's dependencies.
    pub intake: Mutex<()>,
    pub controller: Arc<Controller>,
    /// Of every shard, since an App may depend on one of another.
    dependencies: Mutex<Dependencies>,
    pub listed: watch::Sender<bool>,
    pub slots: Mutex<BTreeMap<AppId, Arc<Slot>>>,
    pub queues: WorkQueues,
    pub apis: Apis,
}

impl Apps {
    pub fn new(controller: Arc<Controller>) -> Self {
        Self {
            queues: WorkQueues::new(controller.settings.workers),
            controller,
            apis: Apis::default(),
            intake: Mutex::default(),
            dependencies: Mutex::default(),
            listed: watch::Sender::new(false),
            slots: Mutex::default(),
        }
    }

    /// Passes an App on to its task, or gives what a task for it begins with.
    pub fn put(&self, app: &Object) -> Option<(AppId, Arc<Slot>, Arc<Desired>)> {
        let _intake = locked(&self.intake);
        let id = app.app_id();
        self.introduce(&id, Some(app));

        let slot = locked(&self.slots).get(&id).cloned();
        let known = slot.as_ref().and_then(|slot| slot.desired()).filter(|desired| desired.uid == app.uid());
        if let Some((slot, known)) = slot.zip(known).filter(|_| self.controller.is_mine(app)) {
            let desired = Desired::of(app, Some(&known));
            if desired != *known {
                *locked(&slot.desired) = Some(Arc::new(desired));
                slot.inbox.ring();
            }
            return None;
        }
        self.retire(&id);
        if !self.controller.is_mine(app) {
            return None;
        }
        let desired = Arc::new(Desired::of(app, None));
        let slot = Arc::new(Slot {
            desired: Mutex::new(Some(desired.clone())),
            inbox: Arc::default(),
            forbidden: Mutex::new(None),
            delivered_to: Mutex::new(Destination::of(app)),
            status: Mutex::new(AppStatus::deserialize(&app["status"]).unwrap_or_default()),
            members: Mutex::default(),
            is_denied: false.into(),
        });
        locked(&self.slots).insert(id.clone(), slot.clone());
        Some((id, slot, desired))
    }

    pub fn remove(&self, id: &AppId) {
        let _intake = locked(&self.intake);
        self.retire(id);
        self.introduce(id, None);
    }

    fn retire(&self, id: &AppId) {
        if let Some(slot) = locked(&self.slots).remove(id) {
            *locked(&slot.desired) = None;
            slot.inbox.ring();
            self.controller.metrics.tally.forget(&[("namespace", &id.namespace), ("app", &id.name)]);
        }
    }

    /// Notes how an App stands, and wakes those that may be waiting for it.
    pub fn introduce(&self, id: &AppId, app: Option<&Object>) {
        let waiting = locked(&self.dependencies).note(id, app);
        let slots = locked(&self.slots);
        waiting.iter().filter_map(|other| slots.get(other)).for_each(|slot| slot.inbox.ring());
    }

    /// What keeps an App that was `deleted` then from deleting its members.
    pub fn outlived_by(&self, id: &AppId, deleted: Timestamp) -> Option<Delivery> {
        let is_recent = self.controller.cluster.now().duration_since(deleted) < TOGETHER;
        let may_depend = |other: &AppId| locked(&self.slots).get(other).is_some_and(|it| !it.is_denied.load(Relaxed));
        locked(&self.dependencies).outlived_by(id, is_recent, may_depend)
    }

    pub fn obstacle(&self, id: &AppId) -> Option<Delivery> {
        locked(&self.dependencies).obstacle(id)
    }

    pub fn dependency_revisions(&self, id: &AppId) -> Vec<Option<u64>> {
        locked(&self.dependencies).revisions(id)
    }

    pub fn lag(&self, id: &AppId, commits: &Commits) -> Option<Delivery> {
        locked(&self.dependencies).lagging(id, commits).into_iter().next().map(|(_, why)| why)
    }

    /// Has the dependencies that lack one of `commits` read their sources. One of another shard does at its interval.
    pub fn prompt_dependencies(&self, id: &AppId, commits: &Commits) {
        let lagging = locked(&self.dependencies).lagging(id, commits);
        let slots = locked(&self.slots);
        for slot in lagging.iter().filter_map(|(other, _)| slots.get(other)) {
            slot.inbox.note(|notes| notes.sources = true);
        }
    }
}
