//! Starts an App's fetches and runs when they are due, and takes in how they ended.

use std::time::Duration;

use super::work::{Aim, Queued, Running, Work};
use super::{Action, Cause, Drifted, Failure, Finding, Job, Reconciler, Seen};
use crate::Now;
use crate::app::{AppStatus, Basis, Commits, Desired, State};
use crate::object::digest::Digest;

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LAST_RETRY: Duration = Duration::from_secs(300);
/// A rollout that failed wrote things, and told people, so it is tried again less eagerly.
const FIRST_ROLLOUT_RETRY: Duration = Duration::from_secs(30);
/// A deletion that is held or has failed is looked at again at least this often: its namespace may be going.
const DELETION_RETRY: Duration = Duration::from_secs(15);
/// So many transient failures in a row are not yet put in the status.
const BLIPS: u32 = 3;

impl<F> Reconciler<F> {
    pub(super) fn may_deliver(&self) -> bool {
        match self.desired.deleted {
            Some(_) => self.work.run().is_none() && self.desired.has_finalizer,
            None => self.deliveries.fetching.is_none() && !self.is_suspended,
        }
    }

    /// For when the App has changed. The run goes on until there is something else to deliver, unless it `must_stop`.
    pub(super) fn outdate_work(&mut self, must_stop: bool, actions: &mut Vec<Action<F>>) {
        actions.extend(self.deliveries.fetching.take().map(|_| Action::CancelFetch));
        self.work.queue(None);
        if must_stop {
            self.work.stop(actions);
        }
    }

    pub(super) fn start_delivery(&mut self, seen: &Seen, now: Now, actions: &mut Vec<Action<F>>) {
        if self.may_deliver() && self.deliveries.timer.fire(now) {
            let desired = self.desired.clone();
            self.deliveries.obstacle.clone_from(&seen.obstacle);
            match (&seen.obstacle, desired.deleted) {
                (Some(obstacle), deleted) => {
                    // Which Apps are deleted together also depends on the time.
                    deleted.inspect(|_| self.deliveries.timer.within(FIRST_RETRY, now));
                    self.conclude(&desired, obstacle.clone().into(), now);
                }
                (None, Some(_)) => self.work.start(desired, Job::Delete, Aim::Delete, false, actions),
                (None, None) if desired.spec.is_inline || desired.rolls_back_to().is_some() => {
                    self.offer(Queued { desired, fetched: None, digest: Digest::default() }, now, actions);
                }
                (None, None) => {
                    actions.push(Action::Fetch { is_routine: self.is_routine(&desired) });
                    self.deliveries.fetching = Some(desired);
                }
            }
        }
        match std::mem::replace(&mut self.work, Work::Idle) {
            Work::Ready(Queued { desired, fetched, digest }) => {
                let is_routine = self.is_routine(&desired);
                self.deliveries.is_pushed = false;
                self.work.start(desired, Job::Deliver(fetched), Aim::Deliver(digest), is_routine, actions);
            }
            other => self.work = other,
        }
    }

    pub(super) fn is_routine(&self, desired: &Desired) -> bool {
        self.status.delivery.state == State::Delivered
            && desired.reconcile == self.status.last_handled_reconcile
            && !self.deliveries.is_pushed
    }

    /// What a fetch may compare with. There is none where anything but the sources calls for a plan.
    pub fn basis(&self, published: &AppStatus) -> Option<&Basis> {
        let Desired { reconcile, approved, pin, .. } = &*self.desired;
        let is_asked = *reconcile != self.status.last_handled_reconcile || approved.is_some() || pin.is_some();
        let is_whole = self.status.drift.is_none() && published.summary.missing == 0;
        self.status.basis.as_ref().filter(|basis| published.revision == Some(basis.revision) && is_whole && !is_asked)
    }

    /// Whether what was fetched last has yet to be delivered, or to fail.
    pub fn is_delivering(&self) -> bool {
        match &self.work {
            Work::Idle => false,
            Work::Running { run, next } | Work::Stopping { run, next } => {
                next.is_some() || matches!(run.aim, Aim::Deliver(_))
            }
            Work::Ready(_) => true,
        }
    }

    /// A fetch that has been given the basis is of no use any more.
    pub(super) fn forget_basis(&mut self, actions: &mut Vec<Action<F>>) {
        if self.status.basis.take().is_some() {
            actions.extend(self.deliveries.fetching.take().map(|_| Action::CancelFetch));
        }
    }

    pub(super) fn found_unchanged(&mut self, commits: Commits, seen: &Seen, now: Now, actions: &mut Vec<Action<F>>) {
        let Some(desired) = self.deliveries.fetching.take() else { return };
        self.deliveries.is_pushed = false;
        if self.lags(&desired, seen, now, actions) {
            return;
        }
        let Some(Basis { revision, .. }) = self.status.basis.as_ref().filter(|_| seen.obstacle.is_none()) else {
            return self.deliveries.timer.soon(now);
        };
        let delivered = State::delivered(*revision);
        (self.status.commits, self.deliveries.timer.misses) = (commits, 0);
        self.deliveries.timer.within(desired.control().interval(), now);
        if std::mem::take(&mut self.deliveries.is_prompted) || self.status.delivery != delivered {
            return self.conclude(&desired, delivered.into(), now);
        }
        // One commit is news to every App of its repository, and their writes would crowd out the one that it changes.
        let turn = desired.uid.bytes().fold(0u8, |turn, byte| turn.wrapping_mul(31).wrapping_add(byte));
        self.looks.publish.within(desired.control().interval().min(LAST_RETRY) * turn.into() / 512, now);
    }

    /// A dependency mostly catches up within seconds, and that is not worth an App's being unready.
    fn lags(&mut self, desired: &Desired, seen: &Seen, now: Now, actions: &mut Vec<Action<F>>) -> bool {
        self.deliveries.lag.clone_from(&seen.lag);
        let Some(delivery) = seen.lag.clone() else { return false };
        actions.push(Action::PromptDependencies);
        self.fail(desired, Failure { delivery, cause: Cause::Transient }, FIRST_RETRY, now);
        true
    }

    pub(super) fn fetch_ended(
        &mut self,
        result: Result<(F, Digest), Failure>,
        seen: &Seen,
        now: Now,
        actions: &mut Vec<Action<F>>,
    ) {
        let Some(desired) = self.deliveries.fetching.take() else { return };
        self.deliveries.lag = None;
        if result.is_ok() && self.lags(&desired, seen, now, actions) {
            return;
        }
        match result {
            // It arose during the fetch, and the next attempt says so.
            Ok(_) if seen.obstacle.is_some() => self.deliveries.timer.soon(now),
            Ok((fetched, digest)) => self.offer(Queued { desired, fetched: Some(fetched), digest }, now, actions),
            Err(failure) => self.fail(&desired, failure, FIRST_RETRY, now),
        }
    }

    /// Queues what was fetched. It stops a rollout of anything else, and is dropped if the same is being rolled out.
    fn offer(&mut self, queued: Queued<F>, now: Now, actions: &mut Vec<Action<F>>) {
        let desired = &queued.desired;
        self.status.basis = None;
        // However long the rollout takes, the sources are read again meanwhile.
        self.deliveries.timer.within(desired.control().interval(), now);
        if let Work::Running { run: Running { desired: theirs, aim: Aim::Deliver(digest) }, .. } = &self.work {
            // A run that waits at a canary's step knows only of the approval that it began with.
            let is_approved = desired.approved.is_some() && desired.approved != theirs.approved;
            if *digest != queued.digest || theirs.generation != desired.generation || is_approved {
                self.work.stop(actions);
            } else if (&theirs.reconcile, &theirs.approved) == (&desired.reconcile, &desired.approved) {
                return;
            }
        }
        self.work.queue(Some(queued));
    }

    pub(super) fn run_ended(&mut self, result: Result<Finding, Failure>, wrote: bool, now: Now) {
        let (run, next, was_stopped) = match std::mem::replace(&mut self.work, Work::Idle) {
            Work::Running { run, next } => (run, next, false),
            Work::Stopping { run, next } => (run, next, true),
            other => return self.work = other,
        };
        self.work.queue(next);
        self.status.rollout = None;
        self.looks.is_awaited |= wrote || self.status.delivery.state != State::Delivered;
        if wrote || !matches!(run.aim, Aim::Repair(_)) {
            self.looks.reload.soon(now);
        }
        if was_stopped || run.desired.generation != self.desired.generation {
            return;
        }
        match (run.aim, result) {
            (Aim::Repair(drifted), result) => self.repair_ended(drifted, result, now),
            (Aim::Delete, result) => {
                self.deliveries.timer.within(DELETION_RETRY, now);
                match result {
                    Ok(finding) => self.conclude(&run.desired, finding, now),
                    Err(failure) => self.fail(&run.desired, failure, FIRST_RETRY, now),
                }
            }
            (Aim::Deliver(_), Ok(mut finding)) => {
                self.status.commits = std::mem::take(&mut finding.commits);
                self.status.basis = finding.basis.take().filter(|_| matches!(self.work, Work::Idle)).map(|it| *it);
                self.deliveries.timer.misses = 0;
                // A plan also sees drift that no watch could, so have the repair look for itself.
                if finding.drift.is_some() != self.status.drift.is_some() {
                    self.repairs.timer.soon(now);
                }
                if wrote {
                    (self.status.drift, self.repairs.judged) = (None, Drifted::new());
                }
                self.conclude(&run.desired, finding, now);
            }
            (Aim::Deliver(_), Err(failure)) => {
                self.fail(&run.desired, failure, if wrote { FIRST_ROLLOUT_RETRY } else { FIRST_RETRY }, now);
            }
        }
    }

    fn conclude(&mut self, desired: &Desired, Finding { delivery, plan, .. }: Finding, now: Now) {
        if let Some(delivery) = delivery {
            (self.status.delivery, self.status.plan) = (delivery, plan);
            self.status.last_handled_reconcile.clone_from(&desired.reconcile);
            self.looks.publish.soon(now);
        }
    }

    fn fail(&mut self, desired: &Desired, Failure { delivery, cause }: Failure, first: Duration, now: Now) {
        if cause == Cause::Unpinned {
            let stands = Some(self.status.delivery.clone()).filter(|it| it.state == State::Delivered);
            self.deliveries.timer.within(desired.control().interval(), now);
            return self.conclude(desired, stands.unwrap_or(delivery).into(), now);
        }
        if cause != Cause::Transient || self.deliveries.timer.misses >= BLIPS {
            self.conclude(desired, delivery.into(), now);
        }
        self.deliveries.timer.back_off(first, LAST_RETRY.min(desired.control().interval()), now);
    }
}
