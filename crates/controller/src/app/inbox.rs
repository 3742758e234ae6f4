//! What has happened to an App since its task last looked. News of one thing replaces earlier news of it.

use std::collections::HashSet;
use std::sync::Mutex;

use lockage_core::ObjectRef;
use lockage_core::app::reconciler::Progress;
use lockage_engine::cluster::locked;
use tokio::sync::Notify;

/// Past this many touched objects, looking at everything is as cheap.
const MOST_TOUCHED: usize = 1000;

#[derive(Default)]
pub struct Inbox {
    notes: Mutex<Notes>,
    bell: Notify,
}

#[derive(Default)]
pub struct Notes {
    pub touched: HashSet<ObjectRef>,
    /// The record, or any member, may have changed unseen.
    pub stale: bool,
    /// The run has written the record. Unlike `stale`, a look that is under way does not cover it.
    pub recorded: bool,
    /// A Pod has changed that may explain a member that is not well.
    pub pods: bool,
    /// The sources may give something new.
    pub sources: bool,
    /// A ref that it follows has moved, and whether that changes what it reads.
    pub moved: Option<bool>,
    /// The Secret of `spec.cluster` may have changed.
    pub kubeconfig: bool,
    /// The run in progress, once it has begun to write.
    pub progress: Option<Progress>,
}

impl Inbox {
    pub fn ring(&self) {
        self.bell.notify_one();
    }

    pub async fn rung(&self) {
        self.bell.notified().await;
    }

    pub fn note(&self, write: impl FnOnce(&mut Notes)) {
        self.read(write);
        self.ring();
    }

    /// For the task itself, which needs no waking.
    pub fn read<T>(&self, read: impl FnOnce(&mut Notes) -> T) -> T {
        read(&mut locked(&self.notes))
    }
}

impl Notes {
    pub fn touch(&mut self, id: ObjectRef) {
        self.stale |= self.touched.len() >= MOST_TOUCHED;
        if !self.stale {
            self.touched.insert(id);
        }
    }
}
