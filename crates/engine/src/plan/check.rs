//! Asks the server's dry run what each write would do.

use std::collections::{BTreeSet, HashMap, HashSet};

use futures::future::join_all;
use futures::{StreamExt, stream};
use lockage_core::assess::Need;
use lockage_core::diff;
use lockage_core::id::kinds;
use lockage_core::object::{items, text};
use lockage_core::observed::Observed;
use lockage_core::ownership::Owner;
use lockage_core::refusal::{Meaning, Refusal};
use lockage_core::report::{Action, Change};
use lockage_core::spec::Replace;
use lockage_core::write::{Comparison, Draft, Takeover, autoscaler_target, is_scalable};
use lockage_core::{Object, ObjectRef, fields, keys};

use super::Plan;
use crate::cluster::{Call, Cluster, Endpoint, PatchType, WINDOW};
use crate::{Error, Event};

/// How often a dry run is repeated when the object changes under it.
const RACES: usize = 4;

/// A member's change, if it needs one, and the refusal that the server gave it, if any.
pub(super) type Checked = Option<(Change, Option<Refusal>)>;

impl Plan {
    pub(super) async fn check_members(&mut self) -> Result<(), Error> {
        let due: Vec<usize> = (0..self.steps.len()).filter(|index| self.steps[*index].need != Need::Nothing).collect();
        for live in due.iter().filter_map(|index| self.steps[*index].observed.object()) {
            self.cluster().secrets().learn(live);
        }
        for index in self.autoscaled(&due).await {
            self.steps[index].autoscaled = true;
        }
        let plan = &*self;
        let mut checks =
            stream::iter(&due).map(async |index| (*index, plan.check(*index).await)).buffer_unordered(WINDOW);
        let mut checked = Vec::with_capacity(due.len());
        while let Some(answer) = checks.next().await {
            checked.push(answer);
            plan.cluster().tell(Event::Progress { activity: "checking", done: checked.len(), total: due.len() });
        }
        drop(checks);
        checked.sort_by_key(|(index, _)| *index);
        self.settle(checked).await
    }

    /// The members among `due` whose replicas an autoscaler sets: one of the app's own, or one in their namespace.
    async fn autoscaled(&self, due: &[usize]) -> Vec<usize> {
        let live = |index: usize| self.steps[index].observed.object();
        let doubtful = due
            .iter()
            .copied()
            .filter(|index| live(*index).is_some_and(|live| is_scalable(&self.members()[*index], live)));
        let mut doubtful: Vec<usize> = doubtful.collect();
        let namespaces: BTreeSet<&str> =
            doubtful.iter().map(|index| self.members()[*index].id.namespace.as_str()).collect();
        let endpoint = Endpoint::built_in(kinds::HPA);
        let lists = namespaces
            .into_iter()
            .map(async |namespace| (namespace, self.cluster().list(&endpoint, &endpoint.list(namespace)).await.ok()));
        let lists: HashMap<&str, Option<Vec<Object>>> = join_all(lists).await.into_iter().collect();
        // The source speaks for the app's own autoscalers, those that are about to go included.
        let foreign = lists.values().flatten().flatten().filter(|scaler| {
            let leaves = |at: usize| self.removals[at].is_deleted();
            self.request.release.index_of(&scaler.id()).is_none() && !self.removal_of(&scaler.id()).is_some_and(leaves)
        });
        let targets: HashSet<ObjectRef> =
            self.members().iter().map(|member| &member.object).chain(foreign).filter_map(autoscaler_target).collect();
        doubtful.retain(|index| {
            let id = &self.members()[*index].id;
            // Where autoscalers cannot be listed, a controller's use of the scale subresource is the best sign.
            let scaled = |live| {
                fields::all(live).any(|entry| entry.subresource() == "scale" && !entry.manager().starts_with("kubectl"))
            };
            targets.contains(id) || (lists[id.namespace.as_str()].is_none() && live(*index).is_some_and(scaled))
        });
        doubtful
    }

    async fn check(&self, index: usize) -> Checked {
        let (member, step) = (&self.members()[index], &self.steps[index]);
        let change = |action| Change::new(&member.id, self.schedule.name_of(index), action);
        let action = if matches!(step.need, Need::Adopt(_)) { Action::Adopt } else { Action::Update };
        match (&step.need, &step.observed, &step.endpoint) {
            (Need::Collision(owner), ..) => {
                let why = format!("it exists, and belongs to {owner}; {}", owner.remedy(&member.settings));
                Some((change(Action::Create).refused(why), None))
            }
            (_, Observed::Unreadable(refusal), _) => {
                let recorded =
                    self.stored.record.inventory.get(&member.id).is_some_and(|entry| entry.applied.is_some());
                Some((change(if recorded { Action::Update } else { Action::Create }), Some(refusal.clone())))
            }
            (Need::Recreate, ..) => {
                Some((change(Action::Create).unverified("it is being deleted, and is created once it has gone"), None))
            }
            (_, observed, None) => {
                let mut change = change(if observed.seen().is_some() { action } else { Action::Create });
                change.diff = observed.object().map(|live| self.estimate(index, live)).unwrap_or_default();
                Some((change, Some(Refusal { code: 404, ..Refusal::default() })))
            }
            (_, Observed::Absent, Some(endpoint)) => {
                Some(self.check_create(index, endpoint, change(Action::Create)).await)
            }
            (need, Observed::Present(seen), Some(endpoint)) => {
                let live = seen.object.as_ref()?;
                if *need == Need::Rerun || (action == Action::Adopt && member.hook().is_some() && member.runs_once()) {
                    return Some(
                        self.check_replace(
                            index,
                            endpoint,
                            live,
                            change(Action::Replace).noting("the hook runs again"),
                        )
                        .await,
                    );
                }
                self.check_update(index, endpoint, live, change(action)).await
            }
        }
    }

    async fn check_create(&self, index: usize, endpoint: &Endpoint, change: Change) -> (Change, Option<Refusal>) {
        if self.request.options.no_preflight {
            return (Change { verified: false, ..change }, None);
        }
        let (draft, id) = (self.draft(index), &self.members()[index].id);
        let mut object = draft.for_create(&self.mark());
        let own = self.request.release.index_of(&ObjectRef::of_namespace(&id.namespace));
        if !self.missing_namespaces.contains(&id.namespace)
            && !own.is_some_and(|own| matches!(self.steps[own].need, Need::Create | Need::Recreate))
        {
            let answer =
                self.cluster().send(&endpoint.apply(id, &object, keys::MANAGER).dry_run(true).metadata()).await;
            return (change, answer.err());
        }
        // The 404 for a missing namespace hides every other fault. A rehearsal in `default` shows those that do not
        // depend on where the object is, which a Pod's do, through a LimitRange.
        object.set(&["metadata", "namespace"], "default");
        let rehearsal = endpoint.apply(&object.id(), &object, keys::MANAGER).dry_run(true).metadata().quiet();
        let invalid =
            |refusal: &Refusal| refusal.meaning() == Meaning::Invalid && (id.gk() != kinds::POD || refusal.code == 500);
        match self.cluster().send(&rehearsal).await.err().filter(invalid) {
            Some(refusal) => (change, Some(refusal)),
            None => (
                change.unverified(format!("it cannot be fully checked until the Namespace {} exists", id.namespace)),
                None,
            ),
        }
    }

    async fn check_update(&self, index: usize, endpoint: &Endpoint, seen: &Object, mut change: Change) -> Checked {
        let (member, step) = (&self.members()[index], &self.steps[index]);
        let adopting = change.action == Action::Adopt;
        let draft = self.draft(index).over(seen);
        // Someone who may only read a Namespace can still use it.
        if step.shared && self.estimate(index, seen).is_empty() && fields::applied_by(seen, &draft.manager()).is_none()
        {
            return None;
        }
        let mut newer = None;
        let mut answer = dry_run(self.cluster(), endpoint, draft, seen, adopting).await;
        for _ in 0..RACES {
            if !has_raced(newer.as_ref().unwrap_or(seen), &answer) {
                break;
            }
            let Ok(Some(live)) =
                self.cluster().get(endpoint, &member.id).await.map(|live| live.filter(|live| live.uid() == seen.uid()))
            else {
                break;
            };
            answer = dry_run(self.cluster(), endpoint, draft, &live, adopting).await;
            newer = Some(live);
        }
        let live = newer.as_ref().unwrap_or(seen);

        let entry = self.stored.record.inventory.get(&member.id);
        let new_job = member.runs_once()
            && entry.and_then(|entry| entry.applied).is_none_or(|applied| applied.digest != step.digest);
        if let Need::Adopt(owner) = &step.need {
            change = describe_adoption(change, owner, live, &member.object);
        }
        if step.shared {
            change = change.noting("it was there before the app, which uses it and will never delete it");
        }
        let refusal = match answer.map(|answer| Comparison::of(draft, live, &answer)) {
            Ok(None) if adopting => return Some((change, None)),
            Ok(None) => return None,
            Ok(Some(Comparison { diff, .. })) if new_job && !adopting && !diff.is_empty() => {
                return Some(
                    self.check_replace(
                        index,
                        endpoint,
                        live,
                        Change { diff, ..change }.noting("a changed Job runs again"),
                    )
                    .await,
                );
            }
            Ok(Some(Comparison { diff, notes })) => {
                return Some((notes.into_iter().fold(Change { diff, ..change }, Change::noting), None));
            }
            Err(refusal) => refusal,
        };
        change.diff = self.estimate(index, live);
        let immutable = refusal.immutable_fields();
        if immutable.is_empty() {
            return Some((change, Some(refusal)));
        }
        let fault = format!("{} cannot be changed in place", diff::name_immutable(&immutable, &change.diff));
        if new_job || member.settings.replace == Replace::WhenImmutable {
            return Some(self.check_replace(index, endpoint, live, change.noting(fault)).await);
        }
        let remedy =
            format!("to have the object deleted and created again, annotate it `{}: when-immutable`", keys::REPLACE);
        Some((change.refused(format!("{fault}; {remedy}")), None))
    }

    async fn check_replace(
        &self,
        index: usize,
        endpoint: &Endpoint,
        live: &Object,
        change: Change,
    ) -> (Change, Option<Refusal>) {
        let change = Change { action: Action::Replace, ..change };
        if let Err(refusal) = validate_as_new(self.cluster(), endpoint, self.draft(index), live, &self.mark()).await {
            return (change, Some(refusal));
        }
        if let Some(held) = self.replace_guard(endpoint, live).await {
            return (change.refused(held), None);
        }
        let delete = endpoint.delete(&change.id, serde_json::json!({"uid": live.uid()}), true);
        (change, self.cluster().send(&delete).await.err().filter(|refusal| refusal.code != 404))
    }

    fn estimate(&self, index: usize, live: &Object) -> Vec<diff::FieldChange> {
        diff::estimate(live, &self.draft(index).over(live).for_update(live, None))
    }
}

/// What `live` would become.
async fn dry_run(
    cluster: &Cluster,
    endpoint: &Endpoint,
    draft: Draft<'_>,
    live: &Object,
    adopting: bool,
) -> Result<Object, Refusal> {
    let (id, payload, manager) = (&draft.member.id, draft.for_update(live, None), draft.manager());
    let Some(takeover) = Takeover::of(live, &payload, adopting) else {
        return cluster.json(&endpoint.apply(id, &payload, &manager).dry_run(true)).await;
    };
    let first: Object =
        cluster.json(&endpoint.apply(id, &takeover.first_dry_run(payload.clone()), &manager).dry_run(true)).await?;
    let second = endpoint.patch(id, PatchType::Json, &takeover.second_dry_run(&first, &payload), &manager);
    let mut foretold: Object = cluster.json(&second.dry_run(true)).await?;
    foretold.set(&["metadata", "managedFields"], first["metadata"]["managedFields"].clone());
    Ok(foretold)
}

/// Whether someone wrote the object between our read and our dry run, so that their change would pass for ours.
fn has_raced(live: &Object, answer: &Result<Object, Refusal>) -> bool {
    match answer {
        Ok(answer) => answer.resource_version() != live.resource_version(),
        Err(refusal) => refusal.meaning() == Meaning::Conflict,
    }
}

/// Whether the member could be created if `live` were gone. A POST is validated before its name is looked at.
pub(crate) async fn validate_as_new(
    cluster: &Cluster,
    endpoint: &Endpoint,
    draft: Draft<'_>,
    live: &Object,
    mark: &str,
) -> Result<(), Refusal> {
    let mut object = draft.for_post(mark);
    if live.gk() == kinds::SERVICE {
        // A dry run does not look whether an address is taken.
        let address = text(&object["spec"]["clusterIP"]);
        if address.parse::<std::net::IpAddr>().is_ok() && live["spec"]["clusterIP"] != address {
            let allocation = Call::get(format!("/apis/networking.k8s.io/v1/ipaddresses/{address}"));
            if let Ok(Some(_)) = cluster.find::<Object>(&allocation).await {
                let message = format!("spec.clusterIP: another Service holds {address}");
                return Err(Refusal { code: 422, message, ..Refusal::default() });
            }
        }
        // What the old Service holds is free once it has gone, but would be refused now, and hide other faults.
        let held: Vec<_> = items(&live["spec"]["ports"]).iter().map(|port| &port["nodePort"]).collect();
        for port in lockage_core::object::items_mut(object.pointer_mut("/spec/ports"))
            .iter_mut()
            .filter(|port| held.contains(&&port["nodePort"]))
        {
            lockage_core::pointer::remove(port, "/nodePort");
        }
    }
    match cluster.send(&endpoint.post(&draft.member.id.namespace, &object).dry_run(true).metadata()).await {
        Err(refusal) if refusal.reason != "AlreadyExists" => Err(refusal),
        _ => Ok(()),
    }
}

fn describe_adoption(change: Change, owner: &Owner, live: &Object, wanted: &Object) -> Change {
    let mut change = change.noting(format!("from {owner}"));
    let deployers: Vec<&str> = Takeover::of(live, wanted, true).iter().flat_map(Takeover::deployers).collect();
    if !deployers.is_empty() {
        change = change.noting(format!("takes over the fields of {}, and leaves all others", deployers.join(", ")));
    }
    if !Draft::kapp_labels(live).is_empty() {
        change = change.noting("keeps the labels that kapp put in its selector and template");
    }
    change
}
