//! What the reconciler keeps between steps.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Drifted;
use super::timer::Timer;
use super::work::Work;
use crate::Now;
use crate::app::{AppStatus, Delivery, Desired, Strikes};

pub struct Reconciler<F> {
    pub(super) desired: Arc<Desired>,
    pub(super) is_suspended: bool,
    /// What the status says of delivery. What it says of members is added as it is written.
    pub(super) status: AppStatus,
    pub(super) work: Work<F>,
    pub(super) deliveries: Deliveries,
    pub(super) repairs: Repairs,
    pub(super) looks: Looks,
}

pub struct Deliveries {
    /// To read the sources, or for a deleted App to delete.
    pub timer: Timer,
    /// What the fetch in progress is for.
    pub fetching: Option<Arc<Desired>>,
    /// What the last attempt had to wait for.
    pub obstacle: Option<Delivery>,
    /// Why what was fetched last was dropped.
    pub lag: Option<Delivery>,
    /// Whether a commit waits to be delivered.
    pub is_pushed: bool,
    /// Whether anything but the interval has asked for the sources to be read, since they were last found unchanged.
    pub is_prompted: bool,
}

impl Deliveries {
    pub fn new(now: Now) -> Self {
        Self {
            timer: Timer::due_at(now),
            fetching: None,
            obstacle: None,
            lag: None,
            is_pushed: false,
            is_prompted: false,
        }
    }
}

pub struct Repairs {
    pub timer: Timer,
    /// What a plan has been made for.
    pub judged: Drifted,
    pub judged_at: Instant,
    pub fights: Strikes,
}

impl Repairs {
    pub fn new(now: Now) -> Self {
        let fights = Strikes::forgotten_after(Duration::from_secs(600));
        Self { timer: Timer::default(), judged: Drifted::new(), judged_at: now.instant, fights }
    }
}

pub struct Looks {
    /// To read the record again and look at every member.
    pub reload: Timer,
    /// To look again at those that are not well.
    pub recheck: Timer,
    /// Whether the look in progress is such a one.
    pub is_rechecking: bool,
    pub not_before: Instant,
    /// Whether the outcome of a run waits for the next reload.
    pub is_awaited: bool,
    /// Why the members could not be seen.
    pub unseen: Option<String>,
    pub flaps: Strikes,
    pub publish: Timer,
    pub published: Instant,
}

impl Looks {
    pub fn new(now: Now) -> Self {
        Self {
            reload: Timer::due_at(now),
            recheck: Timer::default(),
            is_rechecking: false,
            not_before: now.instant,
            is_awaited: false,
            unseen: None,
            flaps: Strikes::forgotten_after(Duration::from_secs(20)),
            publish: Timer::default(),
            published: now.instant,
        }
    }
}
