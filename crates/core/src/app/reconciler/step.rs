//! One step: take in what has changed, start what is due, and say when to wake.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::state::{Deliveries, Looks, Repairs};
use super::work::Work;
use super::{Action, Ended, Reconciler, Seen};
use crate::Now;
use crate::app::{AppStatus, Desired, State};

/// Changes to several objects that an App reads come together, and one that changes all the time costs a fetch this often.
const SETTLING: Duration = Duration::from_millis(250);

impl<F> Reconciler<F> {
    /// It goes on from the `stored` status, so that a restart alone changes nothing in it.
    pub fn new(desired: Arc<Desired>, stored: &AppStatus, now: Now) -> Self {
        let AppStatus { observed_generation, delivery, plan, drift, last_handled_reconcile, commits, basis, .. } =
            stored.clone();
        let mut this = Self {
            is_suspended: desired.control().is_suspended(now.time),
            desired,
            status: AppStatus {
                observed_generation,
                delivery,
                plan,
                drift,
                last_handled_reconcile,
                commits,
                basis,
                ..AppStatus::default()
            },
            work: Work::Idle,
            deliveries: Deliveries::new(now),
            repairs: Repairs::new(now),
            looks: Looks::new(now),
        };
        if observed_generation != this.desired.generation {
            this.start_over();
        }
        this
    }

    /// What to do now, and when to ask again if nothing else happens.
    pub fn step(&mut self, ended: Ended<F>, seen: &Seen, now: Now) -> (Vec<Action<F>>, Option<Instant>) {
        let mut actions = Vec::new();
        self.take_in(seen, now, &mut actions);
        match ended {
            Ended::Nothing => {}
            Ended::Fetch(result) => self.fetch_ended(result, seen, now, &mut actions),
            Ended::Unchanged(commits) => self.found_unchanged(commits, seen, now, &mut actions),
            Ended::Run { result, wrote } => self.run_ended(result, wrote, now),
            Ended::Look { result, took } => self.look_ended(result, took, now, &mut actions),
            Ended::Publish { wrote } => self.looks.published(wrote, now),
        }
        self.start_delivery(seen, now, &mut actions);
        self.start_repair(seen, now, &mut actions);
        let next_look = match self.look(seen, now) {
            Ok(look) => {
                actions.push(Action::Look(look));
                return (actions, None);
            }
            Err(next_look) => next_look,
        };
        self.watch_for_drift(seen, now);
        if self.may_publish() && self.looks.publish.fire(now) {
            actions.push(Action::Publish);
        }
        let resumes = self.desired.control().resumes().filter(|_| self.is_suspended);
        let wakes = [
            next_look,
            resumes.map(|at| now.instant + now.until(at).min(Duration::from_secs(3600))),
            self.deliveries.timer.due().filter(|_| self.may_deliver()),
            self.repairs.timer.due().filter(|_| self.may_repair(seen)),
            self.looks.publish.due().filter(|_| self.may_publish()),
        ];
        (actions, wakes.into_iter().flatten().min())
    }

    /// What the status is to say of delivery, and why the members cannot be seen if they cannot.
    pub fn status(&self) -> (&AppStatus, Option<&str>) {
        (&self.status, self.looks.unseen.as_deref())
    }

    fn take_in(&mut self, seen: &Seen, now: Now, actions: &mut Vec<Action<F>>) {
        let (desired, before) = (&seen.desired, std::mem::replace(&mut self.desired, seen.desired.clone()));
        let is_suspended = desired.control().is_suspended(now.time);
        let was_suspended = std::mem::replace(&mut self.is_suspended, is_suspended);
        if desired.generation != before.generation || is_suspended != was_suspended {
            // Suspending an App takes nothing from what was delivered. Whatever else has changed is yet to be.
            let only_suspended = is_suspended && desired.spec.digest == before.spec.digest && desired.deleted.is_none();
            if !only_suspended || self.status.delivery.state == State::RollingOut {
                self.start_over();
            }
            self.outdate_work(is_suspended || desired.deleted != before.deleted, actions);
            self.repairs.judged.clear();
            self.status.observed_generation = desired.generation;
            self.looks.reload.at_once(now);
            self.looks.publish.at_once(now);
            self.deliveries.timer.at_once(now);
        }
        // Work in progress has the old credentials, which may already have been revoked.
        if seen.kubeconfig_changed {
            self.outdate_work(true, actions);
            self.looks.reload.at_once(now);
            self.deliveries.timer.at_once(now);
        }
        if desired.pin != before.pin {
            // A rollback waits for the Lease.
            self.outdate_work(desired.pin.is_some() && desired.deleted.is_none(), actions);
            self.deliveries.timer.at_once(now);
        }
        let is_asked = |token: &Option<String>, before: &Option<String>| token.is_some() && token != before;
        let is_unblocked = self.deliveries.obstacle.as_ref().is_some_and(|it| Some(it) != seen.obstacle.as_ref());
        let is_asked = is_asked(&desired.reconcile, &before.reconcile) || is_asked(&desired.approved, &before.approved);
        let has_caught_up = self.deliveries.lag.take_if(|it| Some(&*it) != seen.lag.as_ref()).is_some();
        if is_asked || seen.is_pushed || is_unblocked || has_caught_up {
            self.deliveries.timer.at_once(now);
        }
        // A rollback asks when it has written the record, which no watch tells of, and the App may be suspended.
        if is_asked && desired.pin.is_some() {
            self.looks.reload.at_once(now);
        }
        if seen.sources_changed {
            self.deliveries.timer.within(SETTLING, now);
            self.deliveries.is_prompted = true;
        }
        // A routine fetch may wait long for room, and someone now waits for the next.
        if (is_asked || seen.is_pushed) && self.deliveries.fetching.as_ref().is_some_and(|it| self.is_routine(it)) {
            self.deliveries.fetching = None;
            actions.push(Action::CancelFetch);
        }
        self.deliveries.is_pushed |= seen.is_pushed;
        if is_asked || seen.kubeconfig_changed || desired.pin != before.pin {
            self.forget_basis(actions);
        }
    }

    /// Nothing is known yet of the App's present generation.
    fn start_over(&mut self) {
        self.status.observed_generation = self.desired.generation;
        (self.status.plan, self.status.basis) = (None, None);
        self.status.delivery = match (self.desired.deleted, self.is_suspended) {
            (Some(_), _) => State::Deleting.because("its deletionPolicy is being carried out"),
            (_, true) => State::Pending.because("it is suspended"),
            _ => State::Pending.because("its sources are yet to be read"),
        };
    }
}
