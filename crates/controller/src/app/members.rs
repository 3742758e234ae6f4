//! Keeps a verdict on each of an App's members.
//!
//! The shared watches only say which member to look at. The look is made as the App's account, so the App learns
//! nothing that its account may not read, and the watches need carry no more than metadata.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use lockage_core::api::ExposedCondition;
use lockage_core::api::condition::Condition;
use lockage_core::app::reconciler::{Drifted, Failure};
use lockage_core::app::{AppStatus, Desired, Reading, expose, read};
use lockage_core::health::Health;
use lockage_core::object::keys;
use lockage_core::object::mask::Secrets;
use lockage_core::object::refusal::Meaning;
use lockage_core::record::Record;
use lockage_core::rollout::report::Status;
use lockage_core::{AppId, GroupKind, Object, ObjectRef};
use lockage_engine::Error;
use lockage_engine::cluster::{Cluster, Endpoint, locked};
use lockage_engine::status::member_statuses;
use serde_json::json;

use super::owned::Owned;
use super::slot::{Member, Slot};
use super::whereabouts::require_in_place;
use crate::runtime::failure;
use crate::runtime::{Lookout, News, Site, Subscription, Topic, changed};

/// The members themselves are in the slot, in order of identity, where a scrape can read them.
pub struct Members {
    /// The app as its own cluster knows it.
    id: AppId,
    slot: Arc<Slot>,
    /// The account, and the record as it read it. None while there is no record, or it cannot be read.
    known: Option<(Cluster, Record)>,
    /// What must not be shown, from the last two runs that knew any: Pods may still speak of the values before.
    secrets: [Secrets; 2],
    lookout: Option<Lookout>,
    watches: HashMap<Topic, Subscription>,
    owned: Owned,
}

/// The shared watch that covers members of a kind in `namespace`, for a controller whose scope is `scope`.
pub fn topic(scope: &str, kind: &GroupKind, version: &str, plural: &str, namespace: &str) -> Topic {
    let (kind, version, plural) = (kind.clone(), version.to_owned(), plural.to_owned());
    let endpoint = Arc::new(Endpoint { kind, version, plural, namespaced: !namespace.is_empty(), has_status: false });
    let (namespace, labels) = match scope {
        "" => (String::new(), keys::APP.to_owned()),
        scope => (namespace.to_owned(), format!("{}={scope}", keys::APP_NAMESPACE)),
    };
    Topic { endpoint, namespace, labels, brief: true }
}

impl Members {
    pub fn new(id: AppId, slot: Arc<Slot>) -> Self {
        Self {
            id,
            slot,
            known: None,
            secrets: Default::default(),
            lookout: None,
            watches: HashMap::new(),
            owned: Owned::default(),
        }
    }

    /// Keeps the values that a run has learnt out of what later looks show.
    pub fn hide(&mut self, secrets: Secrets) {
        // An old Pod may quote a value for long after it was rotated, so only other values push it out.
        if self.secrets[1].covers(&secrets) {
            return;
        }
        if let Some((cluster, _)) = &self.known {
            cluster.secrets().extend(secrets.clone());
        }
        self.secrets.swap(0, 1);
        self.secrets[1] = secrets;
    }

    /// Whether the revision that serves has been rolled out, so that a member which differs from it has drifted.
    pub fn is_settled(&self) -> bool {
        let record = self.known.as_ref().map(|(_, record)| record);
        record.and_then(|it| it.beside_failed_canary().or(it.active())).is_some_and(|serving| serving.outcome.is_good())
    }

    /// The members that are not as they were written, each with a mark of the state that it is in.
    pub fn drifted(&self) -> Drifted {
        let members = locked(&self.slot.members);
        members.iter().filter_map(|member| Some((member.id().clone(), member.status.departure?))).collect()
    }

    /// Those whose verdict can change with no event of their own: by time, by their Pods, or by a right granted.
    pub fn unwell(&self) -> Vec<ObjectRef> {
        let members = locked(&self.slot.members);
        let unwell = members.iter().filter(|member| member.status.resource.health > Health::Suspended);
        unwell.map(|member| member.id().clone()).collect()
    }

    /// Listens for changes to what members own, where that has a say in their health.
    pub fn follow_owned(&mut self) {
        let Some(lookout) = &self.lookout else { return };
        let members = locked(&self.slot.members);
        let owners =
            members.iter().filter(|it| it.status.resource.rests_on_owned()).map(|it| it.id().clone()).collect();
        drop(members);
        self.owned.follow(lookout, &self.slot.inbox, owners);
    }

    /// The watches of the cluster in which they were last seen.
    pub fn lookout(&self) -> Option<&Lookout> {
        self.lookout.as_ref()
    }

    /// Drops all that was seen, for an App whose account can no longer see it.
    pub fn forget(&mut self) {
        (self.known, self.lookout) = (None, None);
        self.watches.clear();
        self.owned = Owned::default();
        *locked(&self.slot.members) = Vec::new();
    }

    /// Reads the record afresh, and looks at every member. Gives those whose health has changed.
    pub async fn reload(&mut self, site: Site, desired: &Desired) -> Result<Vec<ObjectRef>, Failure> {
        require_in_place(&site, &self.slot, desired).await?;
        let Site { cluster, app, lookout, .. } = site;
        let record = match lockage_engine::status::record(&cluster, &app).await {
            Err(Error::NoSuchApp(_)) => {
                self.forget();
                return Ok(Vec::new());
            }
            record => record.map_err(|error| failure::of_error(&cluster, &error))?,
        };
        self.secrets.iter().for_each(|secrets| cluster.secrets().extend(secrets.clone()));
        let record_moved = self.slot.inbox.read(|notes| notes.stale);
        if self.lookout.as_ref() != Some(&lookout) {
            (self.watches, self.owned) = Default::default();
        }
        self.id = app;
        self.cover(&lookout, &record);
        self.lookout = Some(lookout);
        // The watches are up, or will say so, and the look that follows covers all that they have said so far.
        self.slot.inbox.read(|notes| (notes.stale, notes.touched) = (record_moved, HashSet::new()));
        self.known = Some((cluster, record));
        self.look(None, &desired.control().expose_conditions).await
    }

    fn cover(&mut self, lookout: &Lookout, record: &Record) {
        let mut earlier = std::mem::take(&mut self.watches);
        let entries = record.inventory.iter().filter(|(_, entry)| !entry.plural.is_empty());
        let kinds: HashSet<_> =
            entries.map(|(id, entry)| (id.gk(), &id.namespace, &entry.version, &entry.plural)).collect();
        for ((group, kind), namespace, version, plural) in kinds {
            let topic = topic(&lookout.scope, &GroupKind::new(group, kind), version, plural, namespace);
            let inbox = self.slot.inbox.clone();
            let listener = move |news: &News<'_>| match news {
                News::Change(change) => inbox.note(|notes| notes.touch(changed(change).id())),
                News::Broken(refusal) if refusal.code == 0 || refusal.meaning() == Meaning::Unavailable => {}
                // A kind that cannot be watched is thereby polled.
                News::Resync | News::Broken(_) => inbox.note(|notes| notes.stale = true),
            };
            self.watches.entry(topic).or_insert_with_key(|topic| {
                let subscribe = || lookout.watches.subscribe(topic.clone(), Some(self.id.to_string()), listener);
                earlier.remove(topic).unwrap_or_else(subscribe)
            });
        }
    }

    /// Looks at `some` members, or else at all. Gives those whose health has changed.
    pub async fn look(
        &mut self,
        some: Option<HashSet<ObjectRef>>,
        exposed: &[ExposedCondition],
    ) -> Result<Vec<ObjectRef>, Failure> {
        let Some((cluster, record)) = &self.known else { return Ok(Vec::new()) };
        let entries: Vec<_> = match &some {
            Some(some) => some.iter().filter_map(|id| record.inventory.get_key_value(id)).collect(),
            None => record.inventory.iter().collect(),
        };
        let readings = Mutex::new(HashMap::new());
        let inspect = |object: &Object| {
            locked(&readings).extend((!exposed.is_empty()).then(|| (object.id(), read(exposed, object))));
        };
        let statuses = Box::pin(member_statuses(cluster, &self.id, record, &entries, inspect)).await;
        let statuses = statuses.map_err(|error| failure::of_error(cluster, &error))?;

        let (mut readings, mut changed) = (std::mem::take(&mut *locked(&readings)), Vec::new());
        // Held to the end, so that no scrape finds members missing.
        let mut kept = locked(&self.slot.members);
        let (looked_at, mut members): (Vec<_>, Vec<_>) = std::mem::take(&mut *kept)
            .into_iter()
            .partition(|it| some.as_ref().is_none_or(|some| some.contains(it.id())));
        for status in statuses {
            let id = &status.resource.id;
            let before = looked_at.binary_search_by(|member| member.id().cmp(id)).ok().map(|at| &looked_at[at]);
            if before.is_none_or(|before| before.status.resource.health != status.resource.health) {
                changed.push(id.clone());
            }
            let mut readings = readings.remove(id).unwrap_or_else(|| readings_of_unseen(id, before, exposed));
            for condition in readings.iter_mut().filter_map(|reading| reading.condition.as_mut()) {
                condition.message = cluster.secrets().scrub(&condition.message);
                condition.reason = cluster.secrets().scrub(&condition.reason);
            }
            members.push(Member { status, readings });
        }
        members.sort_by(|a, b| a.id().cmp(b.id()));
        members.shrink_to_fit();
        *kept = members;
        Ok(changed)
    }

    /// Puts the members and the history in `status`, and gives the exposed conditions.
    pub fn describe(&self, status: &mut AppStatus, exposed: &[ExposedCondition]) -> Vec<Condition> {
        let members = locked(&self.slot.members);
        if let Some((_, record)) = &self.known {
            let counted = members.iter().map(|member| (member.status.resource.clone(), member.status.counts));
            status.describe(record, &Status::new(&self.id, record, counted.collect()));
        }
        let condition = |(entry, exposed)| {
            let selected = members.iter().filter_map(|member| {
                Some((&member.status.resource, member.readings.iter().find(|reading| reading.entry == entry)?))
            });
            expose(exposed, selected)
        };
        exposed.iter().enumerate().map(condition).collect()
    }
}

/// A member that is missing is still selected by its identity, and by the labels that it had when it was last seen.
fn readings_of_unseen(id: &ObjectRef, before: Option<&Member>, exposed: &[ExposedCondition]) -> Vec<Reading> {
    let metadata = json!({"namespace": id.namespace, "name": id.name});
    let outline = || Object(json!({"apiVersion": format!("{}/v1", id.group), "kind": id.kind, "metadata": metadata}));
    let readings = before.map_or_else(|| read(exposed, &outline()), |before| before.readings.clone());
    readings.into_iter().map(|reading| Reading { condition: None, ..reading }).collect()
}
