//! Looks at many objects with few requests: a list by label for each kind and namespace, and a GET for what it omits.

use std::collections::{BTreeMap, HashMap, HashSet, hash_map};
use std::sync::Arc;

use futures::future::join_all;
use futures::{StreamExt, stream};
use lockage_core::health::{CRD_ANNOTATION, Context, Judge, Rules, Verdict};
use lockage_core::object::id::kinds;
use lockage_core::object::refusal::{Meaning, Refusal};
use lockage_core::object::{keys, scope};
use lockage_core::plan::observed::{Observed, Seen};
use lockage_core::plan::write::manager_for;
use lockage_core::record::Entry;
use lockage_core::{AppId, GroupKind, Object, ObjectRef};

use super::binding::Classes;
use crate::cluster::{Call, Cluster, Endpoint, Served, WINDOW};
use crate::error::Error;

/// For more newcomers of one kind than this, a list of names is cheaper than a GET of each.
const FEW: usize = 16;

/// One object to look at.
pub struct Query<'a> {
    pub id: &'a ObjectRef,
    pub served: Served,
    pub entry: Option<&'a Entry>,
    /// Whether its metadata will do, if that shows it to be as its entry says that it settled.
    pub recallable: bool,
}

/// One kind in one namespace: the unit of listing and watching.
pub type Collection = (Arc<Endpoint>, String);

/// The list of an app's members of one kind in one namespace.
pub fn member_list(endpoint: &Endpoint, namespace: &str, app: &AppId) -> Call {
    let selector = format!("{}={},{}={}", keys::APP, app.name, keys::APP_NAMESPACE, app.namespace);
    endpoint.list(namespace).with("labelSelector", &selector)
}

/// Reads and judges one app's objects.
#[derive(Clone)]
pub struct Observer {
    pub cluster: Cluster,
    pub app: AppId,
    pub judge: Judge,
    classes: Classes,
}

impl Observer {
    /// It also reads the CRDs of `custom` kinds, where the user may: for their health rules, and whole if no rule is known.
    pub async fn new(
        cluster: &Cluster,
        app: &AppId,
        rules: &Rules,
        custom: impl Iterator<Item = &Arc<Endpoint>>,
    ) -> Result<Self, Error> {
        let mut judge = Judge::new(rules).map_err(|fault| Error::Damaged { app: app.clone(), fault })?;
        let custom: HashSet<&Endpoint> =
            custom.map(|endpoint| &**endpoint).filter(|endpoint| !scope::is_built_in(&endpoint.kind.group)).collect();
        let definitions = custom.into_iter().map(async |Endpoint { kind, plural, .. }| {
            let is_whole = judge.wants_outline(kind);
            let get = definition_of(kind, plural);
            (kind, is_whole, cluster.find::<Object>(&if is_whole { get } else { get.metadata() }).await)
        });
        for (kind, is_whole, found) in join_all(definitions).await {
            let found = match found {
                Err(refusal) if refusal.meaning() == Meaning::NoAccess => {
                    if is_whole {
                        judge.miss_outline(kind.clone());
                        cluster.warn(&format!("the CRD of {kind} may not be read, so health is judged without it"));
                    }
                    None
                }
                found => found.map_err(Error::doing(format!("read the CRD of {kind}")))?,
            };
            found.iter().filter(|_| is_whole).for_each(|crd| judge.learn_outline(crd));
            if let Some(Err(fault)) = found
                .as_ref()
                .and_then(|crd| crd.annotation(CRD_ANNOTATION))
                .map(|rule| judge.learn_crd(kind.clone(), rule))
            {
                cluster.warn(&format!("the health rule on the CRD of {kind} is ignored: {fault}"));
            }
        }
        Ok(Self { cluster: cluster.clone(), app: app.clone(), judge, classes: Classes::default() })
    }

    /// Judges and reduces one live object. `shared` is as in its entry.
    pub fn see(&self, endpoint: &Endpoint, object: Object, shared: bool) -> Seen {
        let verdict = self.verdict(&object, endpoint.has_status);
        Seen::of(object, &manager_for(&self.app, shared), verdict)
    }

    fn verdict(&self, object: &Object, has_status: bool) -> Verdict {
        let context = Context { has_status: Some(has_status), now: Some(self.cluster.now()) };
        match self.classes.binds_late(object) {
            true => self.judge.clone().binding_late().judge_member(object, keys::MANAGER, context),
            false => self.judge.judge_member(object, keys::MANAGER, context),
        }
    }

    /// Judges an unbound claim again, with what can be learnt of its class. False if that may take another try.
    pub async fn explain_claim(&self, observed: &mut Observed) -> bool {
        let Observed::Present(seen) = observed else { return true };
        let Some(claim) = seen.object.as_ref().filter(|object| object.gk() == kinds::CLAIM) else { return true };
        self.classes.learn(&self.cluster, claim).await;
        seen.verdict = self.verdict(claim, true);
        !self.classes.is_unknown(claim)
    }

    pub async fn one(&self, endpoint: &Endpoint, id: &ObjectRef, shared: bool) -> Observed {
        match self.cluster.get(endpoint, id).await {
            Ok(Some(object)) => Observed::Present(Box::new(self.see(endpoint, object, shared))),
            Ok(None) => Observed::Absent,
            Err(refusal) => Observed::Unreadable(refusal),
        }
    }

    /// What each query is, in their order. `trim` is given each whole object, and lets go of what is not needed.
    pub async fn all(&self, queries: &[Query<'_>], trim: impl Fn(usize, &mut Seen) + Sync) -> Vec<Observed> {
        let reduce = |index: usize, mut observed: Observed| {
            if let Observed::Present(seen) = &mut observed {
                trim(index, seen);
            }
            observed
        };
        let mut collections: BTreeMap<Collection, Vec<usize>> = BTreeMap::new();
        let mut found = vec![Observed::Absent; queries.len()];
        let mut unserved: HashMap<GroupKind, Observed> = HashMap::new();
        for (index, Query { id, served, entry, .. }) in queries.iter().enumerate() {
            match (served, entry) {
                (Served::At(endpoint), _) => {
                    collections.entry((endpoint.clone(), id.namespace.clone())).or_default().push(index)
                }
                (Served::Unknown(refusal), _) => found[index] = Observed::Unreadable(refusal.clone()),
                (Served::No, None) => {}
                (Served::No, Some(entry)) => {
                    found[index] = match unserved.entry(id.group_kind()) {
                        hash_map::Entry::Occupied(known) => known.get().clone(),
                        hash_map::Entry::Vacant(slot) => slot.insert(self.unserved(id, entry).await).clone(),
                    };
                }
            }
        }
        let looks: Vec<_> = collections
            .iter()
            .map(|(collection, indexes)| self.collection(collection, queries, indexes, &reduce))
            .collect();
        for (index, observed) in stream::iter(looks).buffer_unordered(WINDOW).concat().await {
            found[index] = observed;
        }
        for observed in &mut found {
            self.explain_claim(observed).await;
        }
        found
    }

    async fn collection(
        &self,
        (endpoint, namespace): &Collection,
        queries: &[Query<'_>],
        indexes: &[usize],
        reduce: &(dyn Fn(usize, Observed) -> Observed + Sync),
    ) -> Vec<(usize, Observed)> {
        let shared = |index: usize| queries[index].entry.is_some_and(|entry| entry.shared);
        let mut unseen: HashMap<&str, usize> =
            indexes.iter().map(|index| (queries[*index].id.name.as_str(), *index)).collect();
        let mut found = Vec::with_capacity(indexes.len());

        if indexes.iter().any(|index| queries[*index].recallable) {
            let recall = |index: usize, metadata: Object| {
                let entry = queries[index].entry.filter(|_| queries[index].recallable)?;
                let seen = Seen::recall(metadata, entry, &self.judge)
                    .filter(|seen| seen.marks.is_member(&self.app, Some(entry)))?;
                Some(Observed::Present(Box::new(seen)))
            };
            // If it fails, they are read whole.
            let _ = self.list(endpoint, namespace, true, &recall, &mut unseen, &mut found).await;
        }
        // One object costs one request either way, and a GET needs no right to list.
        let most = unseen.len() > FEW.min(indexes.len() / 2).max(1);
        if most && unseen.values().any(|index| queries[*index].entry.is_some() && !shared(*index)) {
            let see = |index: usize, object: Object| {
                Some(reduce(index, Observed::Present(Box::new(self.see(endpoint, object, shared(index))))))
            };
            let listed = self.list(endpoint, namespace, false, &see, &mut unseen, &mut found);
            if let Some(refusal) =
                listed.await.err().filter(|refusal| refusal.meaning() == Meaning::Unavailable && unseen.len() > FEW)
            {
                found.extend(unseen.drain().map(|(_, index)| (index, Observed::Unreadable(refusal.clone()))));
            }
        }
        // A list settles that a newcomer's name is free. It never settles that a recorded object is gone.
        if unseen.values().filter(|index| queries[**index].entry.is_none()).count() > FEW {
            let mut taken = HashSet::new();
            let names = endpoint.list(namespace).metadata_list();
            let listed = self.cluster.each(endpoint, &names, |object| taken.extend(unseen.get(object.name()).copied()));
            if listed.await.is_ok() {
                unseen.retain(|_, index| queries[*index].entry.is_some() || taken.contains(index));
            }
        }
        let gets: Vec<_> = unseen
            .into_values()
            .map(async |index| (index, reduce(index, self.one(endpoint, queries[index].id, shared(index)).await)))
            .collect();
        found.extend(stream::iter(gets).buffer_unordered(WINDOW).collect::<Vec<_>>().await);
        found
    }

    /// Lists the app's members, and moves each that `look` makes something of from `unseen` to `found`.
    async fn list(
        &self,
        endpoint: &Endpoint,
        namespace: &str,
        is_metadata: bool,
        look: &(dyn Fn(usize, Object) -> Option<Observed> + Sync),
        unseen: &mut HashMap<&str, usize>,
        found: &mut Vec<(usize, Observed)>,
    ) -> Result<(), Refusal> {
        let look = |object: Object| {
            let index = *unseen.get(object.name())?;
            Some((index, look(index, object)?))
        };
        let listed = match self.cluster.shared_list((endpoint, namespace), &self.app, is_metadata).await {
            Some(members) => {
                found.extend(members.into_iter().filter_map(look));
                Ok(())
            }
            None => {
                let list = member_list(endpoint, namespace, &self.app);
                let list = if is_metadata { list.metadata_list() } else { list };
                self.cluster.client().pages(endpoint, &list, |page| found.extend(page.filter_map(look))).await.map(drop)
            }
        };
        let seen: HashSet<usize> = found.iter().map(|(index, _)| *index).collect();
        unseen.retain(|_, index| !seen.contains(index));
        listed
    }

    /// Objects of a kind that discovery does not list are gone only if their CRD is, and the server answers 404.
    async fn unserved(&self, id: &ObjectRef, entry: &Entry) -> Observed {
        let (kind, namespaced) = (id.group_kind(), !id.namespace.is_empty());
        let dormant = || Refusal {
            code: 503,
            message: format!("the CRD of {kind} exists, but serves no version"),
            ..Refusal::default()
        };
        if entry.plural.is_empty() {
            return Observed::Absent;
        }
        match definition(&self.cluster, &kind, &entry.plural).await {
            Ok(Some(_)) => return Observed::Unreadable(dormant()),
            Err(refusal) => return Observed::Unreadable(refusal),
            Ok(None) => {}
        }
        let endpoint = Endpoint {
            kind: kind.clone(),
            version: entry.version.clone(),
            plural: entry.plural.clone(),
            namespaced,
            has_status: false,
        };
        match self.cluster.find::<Object>(&endpoint.list(&id.namespace).with("limit", "1").metadata_list()).await {
            Ok(None) => Observed::Absent,
            Ok(Some(_)) => Observed::Unreadable(Refusal::no_answer(format!(
                "discovery does not list {kind}, although it is served"
            ))),
            // Discovery, which anyone may read, is then all there is to go by.
            Err(refusal) if refusal.meaning() == Meaning::NoAccess => Observed::Absent,
            Err(refusal) => Observed::Unreadable(refusal),
        }
    }
}

/// The metadata of a kind's CRD. None if there is none, or the user may not read it.
async fn definition(cluster: &Cluster, kind: &GroupKind, plural: &str) -> Result<Option<Object>, Refusal> {
    match cluster.find(&definition_of(kind, plural).metadata()).await {
        Err(refusal) if refusal.meaning() == Meaning::NoAccess => Ok(None),
        found => found,
    }
}

fn definition_of(kind: &GroupKind, plural: &str) -> Call {
    Endpoint::built_in(kinds::CRD).get(&ObjectRef::new(
        kinds::CRD.0,
        kinds::CRD.1,
        "",
        &format!("{plural}.{}", kind.group),
    ))
}
