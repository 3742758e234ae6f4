//! One App's task. It decides what is due, and sleeps until something is or the App's inbox rings.
//!
//! A fetch and a run go on beside it, at most one of each: so a slow source holds up neither health nor repairs, and a
//! new revision can stop one that is stuck.

mod report;
mod work;

use std::collections::BTreeMap;
use std::future::pending;
use std::rc::Rc;
use std::time::Duration;

use lockage_core::app::{AppStatus, State, Strikes};
use lockage_core::digest::Digest;
use lockage_core::{AppId, ObjectRef};
use lockage_engine::Stop;
use tokio::task::{JoinError, JoinHandle};
use tokio::time::{Instant, sleep_until};

use super::fetch::{Fetched, Setback};
use super::members::Members;
use super::pods::Pods;
use super::run::Ended;
use super::wish::Wish;
use super::{Apps, Slot};

pub struct Keeper {
    apps: Rc<Apps>,
    id: AppId,
    slot: Rc<Slot>,
    wish: Rc<Wish>,
    suspended: bool,
    /// What the status says of delivery. What it says of members is added as it is written.
    standing: AppStatus,
    members: Members,

    /// To read the sources, or for a deleted App to delete.
    sync: Timer,
    fetching: Option<Fetching>,
    /// What waits for the run in progress to stop.
    fetched: Option<(Rc<Wish>, Option<Box<Fetched>>, Digest)>,
    running: Option<Running>,

    repair: Timer,
    /// The departures that a plan has been made for.
    judged: BTreeMap<ObjectRef, Digest>,
    judged_at: Instant,
    fights: Strikes,

    /// To read the record again and look at every member.
    reload: Timer,
    /// To look again at those that are not well.
    recheck: Timer,
    pods: Pods,
    next_look: Instant,
    /// Whether the outcome of a run waits for the next reload.
    awaited: bool,
    /// Why the members could not be seen.
    unseen: Option<String>,
    flaps: Strikes,

    publish: Timer,
    published: Instant,
}

/// When something is next to be done, and how many times in a row it has come to nothing.
#[derive(Default)]
struct Timer {
    due: Option<Instant>,
    misses: u32,
}

struct Fetching {
    wish: Rc<Wish>,
    task: JoinHandle<Result<Box<Fetched>, Setback>>,
}

struct Running {
    wish: Rc<Wish>,
    purpose: Purpose,
    stop: Stop,
    task: JoinHandle<Ended>,
}

#[derive(PartialEq)]
enum Purpose {
    /// The content with this digest.
    Deliver(Digest),
    /// These departures.
    Repair(BTreeMap<ObjectRef, Digest>),
    Delete,
}

impl Timer {
    /// Brings it forward, and never puts it off.
    fn within(&mut self, wait: Duration) {
        self.due = self.due.into_iter().chain([Instant::now() + wait]).min();
    }

    fn at_once(&mut self) {
        *self = Self { due: Some(Instant::now()), misses: 0 };
    }

    fn back_off(&mut self, first: Duration, most: Duration) {
        self.within(lockage_core::app::backoff(first, self.misses, most));
        self.misses += 1;
    }

    fn is_due(&self) -> bool {
        self.due.is_some_and(|due| due <= Instant::now())
    }

    /// Whether it is due, after which it no longer is.
    fn fire(&mut self) -> bool {
        self.due.take_if(|due| *due <= Instant::now()).is_some()
    }
}

/// The end of a task, if there is one.
async fn end_of<T>(task: Option<&mut JoinHandle<T>>) -> Result<T, JoinError> {
    match task {
        Some(task) => task.await,
        None => pending().await,
    }
}

impl Keeper {
    /// It goes on from the status that the App has, so that a restart alone changes nothing in it.
    pub fn new(apps: Rc<Apps>, id: AppId, slot: Rc<Slot>, wish: Rc<Wish>) -> Self {
        let AppStatus { observed_generation, delivery, plan, drift, last_handled_reconcile, .. } =
            slot.status.borrow().clone();
        let standing =
            AppStatus { observed_generation, delivery, plan, drift, last_handled_reconcile, ..AppStatus::default() };
        let now = || Timer { due: Some(Instant::now()), misses: 0 };
        let mut keeper = Self {
            members: Members::new(id.clone(), slot.clone()),
            suspended: wish.control().is_suspended(apps.controller.cluster.now()),
            apps,
            id,
            slot,
            wish,
            standing,
            sync: now(),
            fetching: None,
            fetched: None,
            running: None,
            repair: Timer::default(),
            judged: BTreeMap::new(),
            judged_at: Instant::now(),
            fights: Strikes::forgotten_after(Duration::from_secs(600)),
            reload: now(),
            recheck: Timer::default(),
            pods: Pods::default(),
            next_look: Instant::now(),
            awaited: false,
            unseen: None,
            flaps: Strikes::forgotten_after(Duration::from_secs(20)),
            publish: Timer::default(),
            published: Instant::now(),
        };
        if observed_generation != keeper.wish.generation {
            keeper.start_over();
        }
        keeper
    }

    pub async fn keep(mut self: Box<Self>) {
        let (apps, slot) = (self.apps.clone(), self.slot.clone());
        let stop = &apps.controller.stop;
        let _ = apps.listed.subscribe().wait_for(|listed| *listed).await;
        while let Some(wish) = slot.wish.clone().into_inner().filter(|_| !stop.is_requested()) {
            self.take_in(wish);
            self.start_work();
            let look = Box::pin(self.look()).await;
            self.watch_for_drift();
            Box::pin(self.publish()).await;
            let wake = self.next_wake().into_iter().chain(look).min();
            tokio::select! {
                ended = end_of(self.running.as_mut().map(|running| &mut running.task)) => self.ran(ended),
                ended = end_of(self.fetching.as_mut().map(|fetching| &mut fetching.task)) => self.fetch_ended(ended),
                () = slot.inbox.rung() => {}
                () = sleep_until(wake.unwrap_or_else(Instant::now)), if wake.is_some() => {}
                () = stop.requested() => {}
            }
        }
        self.halt();
        if let Some(running) = self.running.take() {
            let _ = running.task.await;
        }
    }

    /// The earliest of the timers that could be acted on.
    fn next_wake(&self) -> Option<Instant> {
        let now = self.apps.controller.cluster.now();
        let resumes = self.wish.control().resumes().filter(|_| self.suspended);
        let resumes = resumes.map(|at| Duration::try_from(at.duration_since(now)).unwrap_or_default());
        let resumes = resumes.map(|wait| Instant::now() + wait.min(Duration::from_secs(3600)));
        let sync = self.sync.due.filter(|_| self.may_sync());
        let repair = self.repair.due.filter(|_| self.may_repair());
        [resumes, sync, repair, self.publish.due.filter(|_| self.may_publish())].into_iter().flatten().min()
    }

    fn take_in(&mut self, wish: Rc<Wish>) {
        let before = std::mem::replace(&mut self.wish, wish.clone());
        let suspended = wish.control().is_suspended(self.apps.controller.cluster.now());
        let was_suspended = std::mem::replace(&mut self.suspended, suspended);
        if wish.generation != before.generation || suspended != was_suspended {
            // Suspending an App takes nothing from what was delivered. Whatever else has changed is yet to be.
            let only_suspended = suspended && wish.spec.digest == before.spec.digest && wish.deleted.is_none();
            if !only_suspended || self.standing.delivery.state == State::RollingOut {
                self.start_over();
            }
            if suspended || wish.deleted != before.deleted {
                self.halt();
            }
            self.fetching.take().inspect(|fetching| fetching.task.abort());
            (self.fetched, self.judged) = (None, BTreeMap::new());
            self.standing.observed_generation = wish.generation;
            self.reload.at_once();
            self.publish.at_once();
            self.sync.at_once();
        }
        let asked = |now: &Option<String>, before: &Option<String>| now.is_some() && now != before;
        if asked(&wish.reconcile, &before.reconcile)
            || asked(&wish.approved, &before.approved)
            || self.slot.blocked.get()
        {
            self.sync.at_once();
        }
    }

    /// Nothing is known yet of the App's present generation.
    fn start_over(&mut self) {
        self.standing.observed_generation = self.wish.generation;
        self.standing.plan = None;
        self.standing.delivery = match (self.wish.deleted, self.suspended) {
            (Some(_), _) => State::Deleting.because("its deletionPolicy is being carried out"),
            (_, true) => State::Pending.because("it is suspended"),
            _ => State::Pending.because("its sources are yet to be read"),
        };
    }

    /// Ends the fetch and the run in progress. The run's writes land first.
    fn halt(&mut self) {
        self.fetching.take().inspect(|fetching| fetching.task.abort());
        self.running.iter().for_each(|running| running.stop.request());
        self.fetched = None;
    }
}
