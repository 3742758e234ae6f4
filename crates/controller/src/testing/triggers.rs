//! Keeps one task for each trigger, ours and Testkube's.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use lockage_core::trigger::ACCOUNT_ANNOTATION;
use lockage_core::{GroupKind, Object, ObjectRef};
use lockage_engine::cluster::Endpoint;
use lockage_engine::tester::Web;
use tokio::sync::{Semaphore, watch};
use tokio::task::{JoinHandle, spawn_local};

use super::TESTKUBE;
use super::definitions::TRIGGER;
use super::kinds::Kinds;
use super::trigger::Trigger;
use crate::context::Controller;
use crate::metrics::Metric;
use crate::mirror::Update;

/// How many triggers begin at once, so that a start-up with thousands leaves room for the rest of the controller.
const STARTING: usize = 8;

const READY: Metric = Metric { name: "lockage_trigger_ready", help: "Whether a trigger is watching." };

/// What all triggers work with.
pub struct Shared {
    pub controller: Rc<Controller>,
    pub web: Web,
    pub kinds: Kinds,
    pub starting: Semaphore,
    /// Whether each trigger is Ready.
    pub ready: RefCell<HashMap<ObjectRef, bool>>,
}

struct Task {
    object: watch::Sender<Rc<Object>>,
    handle: JoinHandle<()>,
}

/// A trigger survives being stopped at any instant, so it needs no winding down.
impl Drop for Task {
    fn drop(&mut self) {
        self.handle.abort();
    }
}

pub async fn reconcile(controller: Rc<Controller>, web: Web) {
    let (kinds, starting, ready) = (Kinds::default(), Semaphore::new(STARTING), RefCell::default());
    let shared = Rc::new(Shared { controller: controller.clone(), web, kinds, starting, ready });
    let counted = Rc::downgrade(&shared);
    controller.metrics.collect(move |page| {
        let Some(shared) = counted.upgrade() else { return };
        for (id, ready) in shared.ready.borrow().iter() {
            let labels = [("group", &*id.group), ("namespace", &id.namespace), ("name", &id.name)];
            page.gauge(READY, &labels, u8::from(*ready));
        }
    });
    let testkube =
        Endpoint { kind: GroupKind::new(TESTKUBE, TRIGGER.name), version: "v1".into(), ..TRIGGER.endpoint() };
    let endpoints = [TRIGGER.endpoint()].into_iter().chain(controller.settings.testkube.then_some(testkube));
    futures::future::join_all(endpoints.map(|endpoint| follow(&shared, endpoint))).await;
}

async fn follow(shared: &Rc<Shared>, endpoint: Endpoint) {
    let mut tasks: HashMap<ObjectRef, Task> = HashMap::new();
    let update = |update| {
        let gone = match update {
            Update::Put(object) if shared.controller.is_mine(&object) && !object.is_terminating() => {
                match tasks.get(&object.id()).filter(|task| task.object.borrow().uid() == object.uid()) {
                    Some(task) if is_same_wish(&task.object.borrow(), &object) => {}
                    Some(task) => drop(task.object.send_replace(Rc::new(object))),
                    None => {
                        let (id, (object, receiver)) = (object.id(), watch::channel(Rc::new(object)));
                        tasks.insert(id, Task { object, handle: spawn_local(Trigger::live(shared.clone(), receiver)) });
                    }
                }
                return;
            }
            Update::Put(object) => object.id(),
            Update::Gone(id) => id,
            Update::Complete => return,
        };
        tasks.remove(&gone);
        shared.ready.borrow_mut().remove(&gone);
    };
    shared.controller.mirror(&endpoint, update).await;
}

fn is_same_wish(one: &Object, other: &Object) -> bool {
    one.generation() == other.generation() && one.annotation(ACCOUNT_ANNOTATION) == other.annotation(ACCOUNT_ANNOTATION)
}
