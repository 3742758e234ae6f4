//! Follows every object of one of the controller's own kinds.

use std::collections::HashSet;

use lockage_core::refusal::Refusal;
use lockage_core::{Object, ObjectRef};
use lockage_engine::cluster::{Change, Endpoint};
use serde_json::json;
use tokio::time::sleep;

use crate::context::Controller;
use crate::watches::PAUSES;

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
        let mut version = self.cluster.each(endpoint, &list, put).await?;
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
}
