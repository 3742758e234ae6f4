//! Looks at an App's members when they may have changed, and writes its status when that has.

use std::future::pending;
use std::time::Duration;

use lockage_core::app::{State, Turn};
use lockage_core::condition::stamp;
use serde_json::json;
use tokio::time::Instant;

use super::{Keeper, Purpose, Timer};
use crate::announce::Transition;
use crate::app::APP;
use crate::app::run::object_of;

/// The least time between two looks, which makes one look of a burst of events.
const LOOK_GAP: Duration = Duration::from_millis(100);
/// The least time between two writes that tell only of a new message, or of a member that flaps.
const CALM: Duration = Duration::from_secs(5);
/// A rollout that is over sooner than this costs one write of the status.
const BRIEF: Duration = Duration::from_millis(500);
/// How long a look waits after a Pod has changed, which makes one look of the changes to many.
const POD_GAP: Duration = Duration::from_millis(500);
const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);

impl Keeper {
    /// Looks at what is due to be looked at, and says when to come back.
    pub(super) async fn look(&mut self) -> Option<Instant> {
        if self.follow_rollout() {
            return None;
        }
        let inbox = self.slot.inbox.clone();
        if inbox.read(|notes| std::mem::take(&mut notes.stale)) {
            self.reload.within(Duration::ZERO);
        }
        if inbox.read(|notes| std::mem::take(&mut notes.pods)) {
            self.recheck.within(POD_GAP);
        }
        let is_due = self.reload.is_due() || self.recheck.is_due() || inbox.read(|notes| !notes.touched.is_empty());
        if is_due && self.next_look > Instant::now() {
            return Some(self.next_look);
        }
        if is_due {
            self.look_now().await;
        }
        self.reload.due.into_iter().chain(self.recheck.due).min()
    }

    /// Copies the progress of the run into the status. True while the run is writing.
    fn follow_rollout(&mut self) -> bool {
        let Some((progress, running)) = self.slot.inbox.read(|notes| notes.progress.clone()).zip(self.running.as_ref())
        else {
            return false;
        };
        let is_current = running.wish.generation == self.wish.generation && !running.stop.is_requested();
        if is_current
            && !matches!(running.purpose, Purpose::Repair(_))
            && self.standing.rollout.as_ref() != Some(&progress.rollout)
        {
            if running.purpose != Purpose::Delete {
                self.standing.delivery =
                    State::RollingOut.because(format!("rolling out revision {}", progress.revision));
            }
            (self.standing.rollout, self.standing.plan) = (Some(progress.rollout), None);
            self.publish.within(BRIEF.max((2 * BRIEF).saturating_sub(self.published.elapsed())));
        }
        !progress.is_waiting
    }

    async fn look_now(&mut self) {
        let (apps, wish, whole) = (self.apps.clone(), self.wish.clone(), self.reload.fire());
        let rechecks = self.recheck.fire();
        let mut touched = self.slot.inbox.read(|notes| std::mem::take(&mut notes.touched));
        if !touched.is_empty() {
            self.recheck = Timer::default();
        }
        let mut started = Instant::now();
        let looked = if whole {
            let routine = !std::mem::take(&mut self.awaited) && self.standing.delivery.state == State::Delivered;
            let queue = if routine { &apps.turns.survey } else { &apps.turns.look };
            let reload = async || {
                started = Instant::now();
                self.members.reload(&apps.controller, &wish).await
            };
            queue.run(reload, pending()).await
        } else {
            touched.extend(if rechecks { self.members.unwell() } else { Vec::new() });
            self.members.look(Some(touched), &wish.control().expose_conditions).await
        };
        // A large app that never rests takes at most half of the time.
        self.next_look = Instant::now() + started.elapsed().clamp(LOOK_GAP, CALM);
        match looked {
            Ok(changed) => {
                self.flaps.add(&changed, apps.controller.cluster.now());
                let is_news = self.unseen.take().is_some() || changed.iter().any(|id| !self.flaps.is_habit(id));
                let soonest = if self.running.is_some() && self.standing.delivery.state != State::Delivered {
                    BRIEF
                } else {
                    Duration::ZERO
                };
                self.publish.within(soonest.max(if is_news {
                    Duration::ZERO
                } else {
                    CALM.saturating_sub(self.published.elapsed())
                }));
                self.reload.misses = 0;
                let unwell = self.members.unwell();
                // Most workloads are well again by the first recheck, and never need their Pods watched.
                if rechecks || unwell.is_empty() {
                    self.pods.follow(&apps.controller, &self.slot.inbox, &unwell);
                }
                if unwell.is_empty() {
                    self.recheck = Timer::default();
                } else if self.recheck.due.is_none() {
                    self.recheck.back_off(SECOND, MINUTE / 2);
                }
            }
            Err(setback) => {
                if !setback.transient || self.reload.misses >= 4 {
                    self.members.forget();
                    self.pods = Default::default();
                    self.unseen = Some(setback.delivery.message);
                    self.publish.within(Duration::ZERO);
                }
                self.reload.back_off(SECOND, MINUTE / 2);
            }
        }
    }

    /// Not while the record is known to have moved on, or Ready could be said of members as they were before it did.
    pub(super) fn may_publish(&self) -> bool {
        let is_final = self.standing.delivery.state == State::Delivered;
        (self.reload.due.is_none() || self.unseen.is_some() || !is_final)
            && (self.wish.deleted.is_none() || self.wish.has_finalizer)
    }

    pub(super) async fn publish(&mut self) {
        if !self.may_publish() || !self.publish.fire() {
            return;
        }
        let (controller, spec, mut status) = (&self.apps.controller, self.wish.control(), self.standing.clone());
        let (exposed, now) = (self.members.describe(&mut status, &spec.expose_conditions), controller.cluster.now());
        status.conditions = [status.conclude(spec, self.unseen.as_deref(), now), exposed].concat();
        stamp(&mut status.conditions, &self.slot.status.borrow().conditions, self.wish.generation, now);
        if status == *self.slot.status.borrow() {
            return;
        }
        let id = object_of(&self.id);
        if let Err(refusal) = controller.write_status(&APP.endpoint(), &id, &self.wish.uid, &status).await {
            if refusal.code != 404 {
                let fields = json!({"kind": id.kind, "namespace": id.namespace, "name": id.name});
                controller.log.warn(&format!("cannot write the status: {refusal}"), fields);
            }
            return self.publish.back_off(SECOND, MINUTE / 4);
        }
        (self.publish.misses, self.published) = (0, Instant::now());
        let before = self.slot.status.replace(status);
        for Turn { warning, reason, message } in self.slot.status.borrow().turns(&before) {
            controller.announcer.announce(&Transition {
                id: id.clone(),
                uid: self.wish.uid.clone(),
                warning,
                reason,
                message,
            });
        }
    }
}
