//! Writes one member, whatever has happened to it since the plan.

use std::fmt;
use std::sync::Arc;

use lockage_core::assess::Need;
use lockage_core::observed::Observed;
use lockage_core::ownership::{Marks, Owner};
use lockage_core::refusal::{Meaning, Refusal};
use lockage_core::report::{Action, State};
use lockage_core::write::Takeover;
use lockage_core::{Object, words};
use serde_json::{Value, json};

use crate::cluster::{Cluster, Endpoint, PatchType, Served};
use crate::plan::{Plan, Step, validate_as_new};

/// How often a write starts over because the object was not as last seen.
const RACES: usize = 6;

pub(crate) enum Written {
    Done(Arc<Endpoint>, Object),
    /// The server said no, which may pass.
    Refused(Refusal),
    /// Going on would do something that the plan did not show.
    Unplanned(String),
}

impl fmt::Display for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Done(..) => f.write_str("written"),
            Self::Refused(refusal) => refusal.fmt(f),
            Self::Unplanned(why) => f.write_str(why),
        }
    }
}

impl Step {
    pub(crate) fn is_pending(&self) -> bool {
        self.change.as_ref().is_some_and(|change| change.state != State::Done)
    }
}

fn not_yet(message: String) -> Refusal {
    Refusal { code: 503, message, ..Refusal::default() }
}

impl Plan {
    pub(super) async fn write(&self, cluster: &Cluster, index: usize) -> Written {
        self.try_write(cluster, index).await.unwrap_or_else(Written::Refused)
    }

    async fn try_write(&self, cluster: &Cluster, index: usize) -> Result<Written, Refusal> {
        let (member, step, draft) = (&self.members()[index], &self.steps[index], self.draft(index));
        let (id, mark, manager) = (&member.id, self.mark(), draft.manager());
        let action = step.change.as_ref().map_or(Action::Update, |change| change.action);
        let planned_uid = step.observed.seen().map(|seen| seen.marks.uid.as_str());
        let endpoint = self.endpoint_now(index).await?;
        if endpoint.namespaced == id.namespace.is_empty() {
            return Ok(Written::Unplanned(
                "its kind turned out to have another scope than was assumed; run again".into(),
            ));
        }
        let mut live = match &step.observed {
            Observed::Absent => None,
            Observed::Present(seen) if !seen.terminating && step.endpoint.is_some() && seen.object.is_some() => {
                seen.object.clone()
            }
            _ => cluster.get(&endpoint, id).await?,
        };
        for _ in 0..RACES {
            let answer = match &live {
                None if matches!(action, Action::Update | Action::Adopt) && step.need != Need::Unknown => {
                    return Ok(Written::Unplanned(
                        "it was deleted after the plan was made; run again to create it".into(),
                    ));
                }
                None => cluster.json(&endpoint.apply(id, &draft.for_create(&mark), &manager)).await,
                Some(live) if live.is_terminating() => {
                    let finalizers: Vec<&Value> =
                        lockage_core::object::items(&live["metadata"]["finalizers"]).iter().collect();
                    return Err(not_yet(format!(
                        "the old object has yet to go; its finalizers are [{}]",
                        words::some_of(&finalizers, 5)
                    )));
                }
                Some(live) => {
                    let as_planned = Some(live.uid()) == planned_uid;
                    let adopting = as_planned && step.need == Need::Adopt(Owner::of(live));
                    let ours = Marks::on(live).is_member(self.request.app(), self.stored.record.inventory.get(id));
                    // An adoption's first request changes who seems to have written the object.
                    let half_adopted = as_planned
                        && matches!(step.need, Need::Adopt(_))
                        && matches!(Owner::of(live), Owner::Writer(_));
                    if !(ours || adopting || half_adopted || step.shared) {
                        let owner = Owner::of(live);
                        return Ok(Written::Unplanned(format!(
                            "since the plan, it has come to belong to {owner}; {}",
                            owner.remedy(&member.settings)
                        )));
                    }
                    if action == Action::Replace && as_planned {
                        self.delete_for_replacement(cluster, index, &endpoint, live).await.map(|()| None)
                    } else {
                        self.update(cluster, index, &endpoint, live, adopting).await.map(Some)
                    }
                }
            };
            match answer {
                Ok(Some(object)) => return Ok(Written::Done(endpoint, object)),
                Err(mut refusal) if refusal.meaning() != Meaning::Conflict => {
                    if action == Action::Replace && live.is_none() {
                        refusal.message += " (the old object has been deleted)";
                    }
                    return Err(refusal);
                }
                _ => live = cluster.get(&endpoint, id).await?,
            }
        }
        Err(not_yet("it keeps changing while it is being written".into()))
    }

    async fn endpoint_now(&self, index: usize) -> Result<Arc<Endpoint>, Refusal> {
        let member = &self.members()[index];
        let (kind, version) = (member.id.group_kind(), member.object.version());
        let exact = |served: &Served| served.endpoint().filter(|endpoint| endpoint.version == version).cloned();
        if let Some(endpoint) =
            self.steps[index].endpoint.clone().or_else(|| exact(&self.cluster().served(&kind, version)))
        {
            return Ok(endpoint);
        }
        match self.cluster().rediscover(&kind, version).await {
            Served::Unknown(refusal) => Err(refusal),
            served => {
                exact(&served).ok_or_else(|| not_yet(format!("the cluster does not serve {kind} at {version} yet")))
            }
        }
    }

    async fn update(
        &self,
        cluster: &Cluster,
        index: usize,
        endpoint: &Endpoint,
        live: &Object,
        adopting: bool,
    ) -> Result<Object, Refusal> {
        let draft = self.draft(index).over(live);
        let (id, manager) = (&draft.member.id, draft.manager());
        let taken: Option<Object> = match Takeover::of(live, &draft.member.object, adopting) {
            Some(takeover) => {
                Some(cluster.json(&endpoint.patch(id, PatchType::Json, &takeover.patch(), &manager)).await?)
            }
            None => None,
        };
        // What could not be read for the plan may need no change, and then should get no new revision mark.
        let mark = Some(self.mark()).filter(|_| self.steps[index].need != Need::Unknown);
        cluster
            .json(&endpoint.apply(id, &draft.for_update(taken.as_ref().unwrap_or(live), mark.as_deref()), &manager))
            .await
    }

    /// The new object is validated again first, since the plan may not have been able to.
    async fn delete_for_replacement(
        &self,
        cluster: &Cluster,
        index: usize,
        endpoint: &Endpoint,
        live: &Object,
    ) -> Result<(), Refusal> {
        validate_as_new(cluster, endpoint, self.draft(index), live, &self.mark()).await?;
        let preconditions = json!({"uid": live.uid(), "resourceVersion": live.resource_version()});
        cluster.find::<Value>(&endpoint.delete(&live.id(), preconditions, false)).await.map(drop)
    }

    /// Takes in the answer to a member's write.
    pub(super) fn landed(&mut self, index: usize, endpoint: &Arc<Endpoint>, object: Object) {
        let mut seen = self.observer.see(endpoint, object, self.steps[index].shared);
        if !self.members()[index].runs_once() {
            seen.trim();
        }
        let step = &mut self.steps[index];
        (step.endpoint, step.observed) = (Some(endpoint.clone()), Observed::Present(Box::new(seen)));
        if let Some(change) = &mut step.change {
            change.state = State::Done;
        }
    }
}
