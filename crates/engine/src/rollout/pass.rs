//! Where a pass got to, and when to make the next.

use std::time::Duration;

use lockage_core::ObjectRef;
use lockage_core::health::{Health, Verdict};
use lockage_core::object::refusal::Refusal;
use lockage_core::rollout::report::Resource;
use tokio::time::Instant;

use crate::observe::Subject;

pub enum Pass {
    Done,
    Waiting(Waiting),
    /// Only a person can let the rollout go on, and the run does not wait for one.
    Held(String),
    Failed {
        why: String,
        resources: Vec<Resource>,
    },
}

impl Pass {
    pub fn failed(why: String) -> Self {
        Self::Failed { why, resources: Vec::new() }
    }
}

#[derive(Clone, Default)]
pub struct Waiting {
    pub resources: Vec<Resource>,
    /// What must be watched for the wait to end.
    pub subjects: Vec<Subject>,
    /// When to pass again, even if no watch has spoken.
    pub until: Option<Instant>,
    /// The App asks for this wait, so only a time-out that someone has given counts it.
    pub is_scheduled: bool,
}

impl Waiting {
    /// Adds an object that is waited for, with no verdict of its own.
    pub fn add(&mut self, id: &ObjectRef, phase: &str, reason: &str, message: &str) {
        self.resources.push(Resource::new(id.clone(), phase, Verdict::plain(Health::Progressing, reason, message)));
    }

    pub fn wake_by(&mut self, time: Instant) {
        self.until = Some(self.until.map_or(time, |until| until.min(time)));
    }
}

/// A write that was refused, and may not be next time.
pub struct Retry {
    pub refusal: Refusal,
    pub tries: u32,
    pub at: Instant,
}

impl Retry {
    pub fn after(earlier: Option<&Self>, refusal: Refusal) -> Self {
        let tries = earlier.map_or(0, |retry| retry.tries) + 1;
        let pause = Duration::from_millis(50 << tries.min(6)).min(Duration::from_secs(2));
        Self { refusal, tries, at: Instant::now() + pause }
    }
}
