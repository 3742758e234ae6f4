//! Follows every object of one of the controller's own kinds.

use std::collections::{HashMap, HashSet};

use lockage_core::object::text;
use lockage_core::refusal::Refusal;
use lockage_core::{Object, ObjectRef};
use lockage_engine::cluster::{Call, Change, Endpoint};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::context::Controller;
use crate::watches::PAUSES;

/// Stands in for a top-level field that the API server took, and that is nested past what the parser follows.
pub const TOO_DEEP: &str = "nested too deeply to read";

#[derive(Deserialize)]
struct Page<'a> {
    metadata: Value,
    #[serde(borrow)]
    items: Vec<&'a RawValue>,
}

pub enum Update {
    /// The object as it is now, which may be as it was, or another of the same name.
    Put(Object),
    Gone(ObjectRef),
    /// All that there is has been put. It comes again after each break.
    Complete,
}

impl Controller {
    /// Hands over each object in scope, of every shard, and then each change, until the controller stops. It outlasts
    /// a server that is away and a CRD that is not there yet.
    pub async fn mirror(&self, endpoint: &Endpoint, mut update: impl FnMut(Update)) {
        let (mut known, mut pause, mut complaint) = (HashSet::new(), *PAUSES.start(), 0);
        let follow = async {
            loop {
                let refusal = match self.follow_all(endpoint, &mut known, &mut update).await {
                    Ok(broke) => {
                        (pause, complaint) = (*PAUSES.start(), 0);
                        broke
                    }
                    Err(refusal) => refusal,
                };
                if refusal.code != 410 && std::mem::replace(&mut complaint, refusal.code + 1) != refusal.code + 1 {
                    let why = match refusal.code {
                        404 if endpoint.kind.group == crate::testing::TESTKUBE => {
                            "its CRD is missing; install Testkube, or leave out --testkube".to_owned()
                        }
                        404 => {
                            "its CRD is missing; run `lockage install` as before, or with --crds-only if you never have"
                                .to_owned()
                        }
                        _ => refusal.to_string(),
                    };
                    self.log.warn(&format!("cannot watch {}: {why}", endpoint.kind), json!({}));
                }
                sleep(pause).await;
                pause = (pause * 2).min(*PAUSES.end());
            }
        };
        tokio::select! { () = follow => {}, () = self.stop.requested() => {} }
    }

    /// Lists and watches. A refusal of the list or of the watch's start is an error; a later one is how it ended.
    async fn follow_all(
        &self,
        endpoint: &Endpoint,
        known: &mut HashSet<ObjectRef>,
        update: &mut impl FnMut(Update),
    ) -> Result<Refusal, Refusal> {
        let (list, mut unseen) = (endpoint.list(self.scope()), known.clone());
        let put = |object: Object| {
            unseen.remove(&object.id());
            known.insert(object.id());
            update(Update::Put(object));
        };
        let mut version = self.list_all(&list, put).await?;
        for id in unseen {
            known.remove(&id);
            update(Update::Gone(id));
        }
        update(Update::Complete);
        loop {
            let mut stream = self.cluster.watch(endpoint, &list, &mut version).await?;
            loop {
                match stream.next().await {
                    Ok(Some(Change::Added(object) | Change::Modified(object))) => {
                        known.insert(object.id());
                        update(Update::Put(object));
                    }
                    Ok(Some(Change::Deleted(object))) => {
                        known.remove(&object.id());
                        update(Update::Gone(object.id()));
                    }
                    Ok(None) => break,
                    Err(refusal) => return Ok(refusal),
                }
                // A backlog of events must not starve the reconcilers, which share this thread.
                tokio::task::yield_now().await;
            }
            sleep(*PAUSES.start()).await;
        }
    }

    /// Hands over every item, and gives the list's version. Unlike the engine's lists, it outlasts an item that cannot
    /// be parsed, which would otherwise keep every tenant's objects from the controller. Each change to such an item
    /// still breaks the watch, and is seen in the next list.
    async fn list_all(&self, list: &Call, mut put: impl FnMut(Object)) -> Result<String, Refusal> {
        let first = list.clone().with("limit", "1000");
        let mut call = first.clone();
        loop {
            let body = self.cluster.send(&call).await?;
            let Page { metadata, items } =
                serde_json::from_slice(&body).map_err(|_| Refusal::no_answer("the answer is not a list"))?;
            items.into_iter().for_each(|item| put(Object(salvage(item))));
            match text(&metadata["continue"]) {
                "" => return Ok(text(&metadata["resourceVersion"]).to_owned()),
                rest => call = first.clone().with("continue", rest),
            }
        }
    }
}

/// A field is kept whole or not at all, since part of a spec could pass for a smaller app. `managedFields` can be as
/// deep as the spec, and must not take the rest of the metadata with it.
fn salvage(object: &RawValue) -> Value {
    let field = |(name, value): (String, &RawValue)| {
        let value = match name.as_str() {
            "metadata" => salvage(value),
            _ => serde_json::from_str(value.get()).unwrap_or_else(|_| TOO_DEEP.into()),
        };
        (name, value)
    };
    serde_json::from_str(object.get()).unwrap_or_else(|_| {
        serde_json::from_str::<HashMap<_, _>>(object.get()).unwrap_or_default().into_iter().map(field).collect()
    })
}
