//! Holds deletions that would lose data, or take someone else's objects along.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};

use futures::future::join_all;
use lockage_core::api::Limit;
use lockage_core::object::id::kinds;
use lockage_core::object::scope::Defined;
use lockage_core::plan::observed::Observed;
use lockage_core::plan::prune::{is_claim_holder, strangers};
use lockage_core::record::Record;
use lockage_core::{Object, ObjectRef, words};

use super::removals::{APPROVE, Removals};
use super::survey::Survey;
use crate::cluster::Endpoint;
use crate::observe::scan;

/// How many objects a message names.
const NAMED: usize = 10;

/// Why deleting an object would lose stored data. `owned` are the claims that it owns, directly or not.
fn data_at_stake(id: &ObjectRef, live: Option<&Object>, owned: Option<&Vec<ObjectRef>>) -> Option<String> {
    let policy = live.map(|live| &live["spec"]["persistentVolumeClaimRetentionPolicy"]["whenDeleted"]);
    match (id.gk(), owned) {
        (kinds::CLAIM | ("", "PersistentVolume"), _) => Some("the data on its volume would be lost".into()),
        (_, Some(claims)) => Some(format!("it would take {} with it", words::some_of(claims, NAMED))),
        (kinds::STATEFUL_SET, None) if policy.is_some_and(|policy| policy == "Delete") => {
            Some("it would take its volume claims with it".into())
        }
        _ => None,
    }
}

pub fn hold_too_many(survey: &Survey, removals: &mut Removals) {
    let mut guards = survey.options().guards.clone();
    let written = survey.request.release.spec.prune.as_ref().and_then(|prune| prune.max.as_ref());
    guards.max = guards.max.or(written.and_then(|max| Limit::try_from(max).ok()));
    let guarded = removals.guarded();
    let deletions: Vec<&ObjectRef> = guarded.iter().map(|at| &removals[*at].id).collect();
    let wanted: Vec<&ObjectRef> = survey.members().iter().map(|member| &member.id).collect();
    let mut inventory = Cow::Borrowed(&survey.stored.record.inventory);
    for leftover in removals.iter().filter(|removal| removal.is_unclaimed) {
        inventory.to_mut().insert(leftover.id.clone(), leftover.entry.clone());
    }
    if let Some(why) = guards.too_many(&deletions, &wanted, &inventory, survey.target.number) {
        // The remedy comes last, and names a flag.
        let for_app =
            why.rsplit_once("; ").filter(|_| survey.is_controlled()).map(|(why, _)| format!("{why}; {APPROVE}"));
        guarded.into_iter().for_each(|at| removals[at].hold(for_app.as_ref().unwrap_or(&why)));
    }
}

pub async fn hold_claims(survey: &Survey, removals: &mut Removals) {
    let terms = removals.terms;
    let guarded = removals.guarded();
    let holders = guarded.iter().map(|at| &removals[*at].id).filter(|id| is_claim_holder(id));
    let namespaces: BTreeSet<&str> = holders.map(|id| id.namespace.as_str()).collect();
    let found =
        join_all(namespaces.into_iter().map(|namespace| scan::claims_by_owner(survey.cluster(), namespace))).await;
    let (mut owned, mut unknown) = (HashMap::new(), None);
    for claims in found {
        match claims {
            Ok(claims) => owned.extend(claims),
            Err(refusal) => unknown = Some(format!("whether it owns volume claims is not known ({refusal})")),
        }
    }
    for at in guarded {
        let removal = &mut removals[at];
        let doubt = || unknown.clone().filter(|_| is_claim_holder(&removal.id));
        if let Some(stake) =
            data_at_stake(&removal.id, removal.observed.object(), owned.get(removal.uid())).or_else(doubt)
        {
            removal.hold(format!("{stake}; {}", terms.lift(&removal.id)));
        }
    }
}

/// Holds what owns an object that is meant to stay, which the garbage collector would delete after it.
pub fn hold_owners(survey: &Survey, removals: &mut Removals) {
    let terms = removals.terms;
    loop {
        let members =
            survey.views().filter(|_| removals.terms.members_stay).map(|it| (&it.member.id, &it.found.observed));
        let kept = removals.iter().filter(|removal| removal.change.is_some() && !removal.is_deleted());
        let mut dependents: HashMap<String, Vec<ObjectRef>> = HashMap::new();
        for (id, observed) in members.chain(kept.map(|removal| (&removal.id, &removal.observed))) {
            for owner in observed.seen().iter().flat_map(|seen| &seen.owners) {
                dependents.entry(owner.clone()).or_default().push(id.clone());
            }
        }
        let owners: Vec<usize> =
            removals.guarded().into_iter().filter(|at| dependents.contains_key(removals[*at].uid())).collect();
        if owners.is_empty() {
            return;
        }
        // Each of these now stays too, and may have an owner of its own.
        for at in owners {
            let removal = &mut removals[at];
            let taken = words::some_of(&dependents[removal.uid()], NAMED);
            removal.hold(format!("it owns {taken}, which would go with it; {}", terms.lift(&removal.id)));
        }
    }
}

/// Why `live` may not be deleted in order to be replaced. The same things are at stake as in a prune.
pub async fn replace_guard(survey: &Survey, endpoint: &Endpoint, live: &Object) -> Option<String> {
    let id = live.id();
    if survey.allows(&id, &endpoint.plural) {
        return None;
    }
    let owned = match is_claim_holder(&id) {
        true => scan::claims_by_owner(survey.cluster(), &id.namespace).await,
        false => Ok(HashMap::new()),
    };
    let stake = match owned {
        _ if matches!(id.gk(), kinds::NAMESPACE | kinds::CRD) => "it would take all that it holds with it".to_owned(),
        Ok(owned) => data_at_stake(&id, Some(live), owned.get(live.uid()))?,
        Err(refusal) => format!("whether it owns volume claims is not known ({refusal})"),
    };
    let remedy = match survey.is_controlled() {
        true => "to replace it anyway, delete it by hand".to_owned(),
        false => format!("to delete it anyway, pass --allow-delete {}", id.as_argument()),
    };
    Some(format!("replacing it means deleting it, and {stake}; {remedy}"))
}

/// The UIDs of the `members`, and of what tests and a canary have made, all of which go when the app does.
pub fn own_objects<'a>(members: impl Iterator<Item = &'a Observed>, record: &Record) -> HashSet<String> {
    let made =
        record.revisions.iter().flat_map(|it| &it.tests).flat_map(|tests| &tests.objects).map(|made| made.uid.clone());
    let canary = record.canary.iter().flat_map(|canary| &canary.made).map(|made| made.uid.clone());
    made.chain(canary).chain(members.filter_map(Observed::seen).map(|seen| seen.marks.uid.clone())).collect()
}

/// Holds each of these Namespaces and CRDs that has strangers in it, and says what the others take along.
///
/// A rollout asks again just before it deletes, since minutes may have passed. `own` is as from [`own_objects`].
pub async fn guard_containers(survey: &Survey, removals: &mut Removals, containers: &[usize], own: HashSet<String>) {
    let terms = removals.terms;
    let going = || removals.iter().filter(|removal| removal.is_deleted());
    let mut doomed = if removals.terms.members_stay { HashSet::new() } else { own };
    doomed.extend(going().map(|removal| removal.uid().to_owned()));
    let dying_apis: HashSet<&str> = going()
        .filter(|removal| removal.id.gk() == kinds::API_SERVICE)
        .map(|removal| removal.id.name.as_str())
        .collect();
    let catalogue = survey.cluster().catalogue().await;

    let scans = containers.iter().map(async |at| {
        let removal = &removals[*at];
        let defined = removal.observed.object().and_then(Defined::by);
        let contents = match (&defined, &catalogue) {
            (Some(defined), _) => scan::instances(survey.cluster(), defined).await?,
            (None, Ok(catalogue)) => {
                scan::namespace(survey.cluster(), catalogue, &dying_apis, &removal.id.name).await?
            }
            (None, Err(error)) => return Err(error.to_string()),
        };
        let inside = |id: &&ObjectRef| {
            defined.as_ref().map_or(id.namespace == removal.id.name, |defined| id.group_kind() == defined.kind)
        };
        let is_gone_by_then = |object: &&Object| survey.options().preceding.iter().any(|app| app.deletes(object));
        let gone = contents.objects.iter().filter(is_gone_by_then).map(|object| object.uid().to_owned());
        let mut found = strangers(survey.app(), &contents, &doomed.iter().cloned().chain(gone).collect());
        // Members that this run has yet to create are in no list.
        let listed: HashSet<ObjectRef> = found.iter().cloned().collect();
        let staying = survey.members().iter().filter(|_| removals.terms.members_stay).map(|member| &member.id);
        found.extend(staying.filter(inside).filter(|id| !listed.contains(id)).cloned());
        Ok(found)
    });
    for (at, found) in containers.iter().zip(join_all(scans).await) {
        let stake = match found {
            Ok(strangers) if strangers.is_empty() => continue,
            Ok(strangers) => format!("it would take {} with it", words::some_of(&strangers, NAMED)),
            Err(why) => format!("what is in it cannot be listed ({why})"),
        };

        let removal = &mut removals[*at];
        match &mut removal.change {
            Some(change) if removal.is_allowed => change.message = stake,
            _ => removal.hold(format!("{stake}; {}", terms.lift(&removal.id))),
        }
    }
}
