//! Makes a survey: reads the record, observes with one list for each kind and namespace, and assesses each member.

use std::collections::HashMap;

use futures::try_join;
use lockage_core::api::CollisionProtection;
use lockage_core::object::digest::Digest;
use lockage_core::object::id::kinds;
use lockage_core::object::keys;
use lockage_core::plan::assess::{Need, Situation, assess, is_as_applied};
use lockage_core::plan::observed::{Observed, Seen};
use lockage_core::plan::ownership::Owner;
use lockage_core::record::{Entry, JobOutcome, Occasion, Outcome, Record};
use lockage_core::release::{Member, Schedule};
use lockage_core::rollout::{Start, Target};
use lockage_core::{Object, ObjectRef, words};

use super::notes::Notes;
use super::survey::{Found, Survey, Use};
use crate::cluster::{Cluster, Served};
use crate::error::Error;
use crate::observe::{Observer, Query};
use crate::record::{AppKey, Stored};
use crate::request::{Operation, Request};

/// How the kind of an object is served, and what was seen of the object.
pub type Looked = (Served, Observed);

/// Also gives each inventory entry that is no longer wanted, in order, as it was seen.
pub async fn survey(
    cluster: &Cluster,
    request: &Request,
    intended: Use,
    notes: &mut Notes,
) -> Result<(Survey, Vec<(ObjectRef, Looked)>), Error> {
    let (release, app) = (&*request.release, request.app());
    cluster.forget_stale_reads_ahead();
    let key = async {
        match release.members.iter().any(Member::is_confidential) {
            true => AppKey::load(cluster, app).await.map(Some),
            false => Ok(None),
        }
    };
    let (stored, key) = try_join!(Stored::load(cluster, app), key)?;
    check_premise(request, &stored.record)?;
    let (record, sealing) = (&stored.record, key.as_ref().map(|key| key.key.clone()).unwrap_or_default());
    // Without the key, confidential values are taken to be as they were.
    let blind = intended == Use::Preview && key.as_ref().is_some_and(|key| key.forbidden);
    let assumed = |member: &Member| {
        let entry = record.inventory.get(&member.id).filter(|_| blind && member.is_confidential());
        entry.filter(|entry| entry.has_outline(member.outline())).map(|entry| entry.wanted)
    };
    let digests: Vec<Digest> =
        release.members.iter().map(|member| assumed(member).unwrap_or_else(|| member.digest(&sealing))).collect();
    let leaving: Vec<_> = record.inventory.iter().filter(|(id, _)| release.index_of(id).is_none()).collect();
    let (observer, mut looked) = observe(cluster, request, record, &digests, &leaving).await?;
    let leaving: Vec<(_, Looked)> =
        leaving.iter().map(|(id, _)| (*id).clone()).zip(looked.split_off(digests.len())).collect();

    let content = release.digest_with(digests.iter().copied());
    let target = match request.purpose {
        Operation::Delete { .. } => Target::deletion(record, content),
        _ => match request.mends {
            Some(number) => Target { number, content, start: Start::Settled },
            None => Target::delivery(record, content),
        },
    };
    // Charts were told which revision they are rendered for.
    if target.is_new() && request.charts.basis.is_some_and(|basis| basis + 1 != target.number) {
        return Err(Error::Overtaken(app.clone()));
    }
    let mut found: Vec<Found> = (release.members.iter().zip(digests).zip(looked))
        .map(|((member, digest), looked)| {
            find(request, &observer, target, member, digest, record.inventory.get(&member.id), looked)
        })
        .collect();
    let occasion = occasion(request, record, target, &found);
    let is_installed = record.revisions.iter().any(|it| it.outcome.is_good() && it.number < target.number);
    let mut schedule =
        Schedule::installing(release, occasion, |it| is_installed && request.charts.installs(&it.id, target.number));
    if target.start == Start::Deletion && is_partly_deleted(record, &leaving) {
        // What such a Job needs may be gone. Its entry is removed once the deletion is past all hooks.
        let has_run = |member: &Member| {
            record.inventory.get(&member.id).is_none_or(|entry| entry.run == Some(JobOutcome::Succeeded))
        };
        for (member, phase) in release.members.iter().zip(&mut schedule.phase_of) {
            phase.take_if(|phase| *phase < schedule.after && member.runs_once() && has_run(member));
        }
    }

    let mut uncompared = Vec::new();
    for ((member, found), phase) in release.members.iter().zip(&mut found).zip(&schedule.phase_of) {
        let is_forbidden = matches!(&found.observed, Observed::Unreadable(refusal) if refusal.code == 403);
        let applied = || record.inventory.get(&member.id).filter(|entry| !entry.intent)?.applied;
        let is_due = target.is_new() && member.hook().is_some();
        let is_trusted = intended == Use::Preview
            && is_forbidden
            && !is_due
            && applied().is_some_and(|it| it.digest == found.digest);
        if is_trusted || phase.is_none() {
            found.need = Need::Nothing;
        }
        uncompared.extend((is_trusted || assumed(member).is_some()).then_some(&member.id));
    }
    notes.lacks_rights |= blind || !uncompared.is_empty();
    if !uncompared.is_empty() {
        notes.warnings.push(format!(
            "with your rights, {} cannot be compared with the cluster; if a Secret's value has changed, or one of \
             them has drifted, `apply --expect` refuses this plan, and someone who may read them must make it",
            words::some_of(&uncompared, 5)
        ));
    }
    let (ungated, mut request) = (schedule.ungated(release), request.clone());
    if let Some((sealed, marks)) = release.sealed((!blind).then_some(&sealing)) {
        marks.iter().for_each(|mark| cluster.secrets().add(mark));
        request.release = sealed.into();
    }
    Ok((Survey { request, intended, observer, stored, key, target, occasion, schedule, ungated, found }, leaving))
}

/// Whether an earlier run has begun to delete the app's objects.
fn is_partly_deleted(record: &Record, leaving: &[(ObjectRef, Looked)]) -> bool {
    let is_gone =
        |observed: &Observed| matches!(observed, Observed::Absent) || observed.seen().is_some_and(|it| it.terminating);
    let mut lasting = leaving.iter().filter(|(id, _)| !record.inventory[id].hook);
    record.active().is_some_and(|active| {
        active.outcome == Outcome::Deleting
            && (record.inventory.len() < active.objects || lasting.any(|(_, (_, observed))| is_gone(observed)))
    })
}

/// A rollback and a delete are made from the record, which another run may have changed since.
fn check_premise(request: &Request, record: &Record) -> Result<(), Error> {
    match (request.purpose, record.active()) {
        _ if request.mends.is_some() && request.mends != record.beside_failed_canary().map(|it| it.number) => {
            Err(Error::Overtaken(request.app().clone()))
        }
        (Operation::Rollback { .. }, None) => Err(Error::NoSuchApp(request.app().clone())),
        (Operation::Delete { orphan: false }, Some(active))
            if request.hooks_of != active.delete_hooks.then_some(active.number) =>
        {
            Err(Error::Overtaken(request.app().clone()))
        }
        _ => Ok(()),
    }
}

/// Each member, and then each of `leaving`.
async fn observe(
    cluster: &Cluster,
    request: &Request,
    record: &Record,
    digests: &[Digest],
    leaving: &[(&ObjectRef, &Entry)],
) -> Result<(Observer, Vec<Looked>), Error> {
    let (release, app) = (&*request.release, request.app());
    cluster.discover(&leaving.iter().map(|(id, entry)| (id.group_kind(), entry.version.clone())).collect()).await?;
    let members = release.members.iter().map(|member| (&member.id, member.object.version()));
    let mut served: HashMap<_, Served> = HashMap::new();
    let queries: Vec<Query<'_>> = members
        .chain(leaving.iter().map(|(id, entry)| (*id, entry.version.as_str())))
        .enumerate()
        .map(|(index, (id, version))| {
            let served = served.entry((id.gk(), version)).or_insert_with(|| cluster.served(&id.group_kind(), version));
            let entry = record.inventory.get(id);
            let recallable = entry.zip(digests.get(index)).is_some_and(|(entry, digest)| entry.is_settled(*digest));
            Query { id, served: served.clone(), entry, recallable }
        })
        .collect();
    let undefined =
        served.values().filter_map(Served::endpoint).filter(|endpoint| release.definition(&endpoint.kind).is_none());
    let mut observer = Observer::new(cluster, app, &release.rules, undefined).await?;
    release.members.iter().for_each(|member| observer.judge.learn_outline(&member.object));
    let keep = |index: usize, seen: &Seen| match release.members.get(index) {
        Some(member) => {
            let entry = queries[index].entry;
            member.runs_once() || !seen.marks.is_member(app, entry) || !is_as_applied(entry, digests[index], seen)
        }
        None => matches!(queries[index].id.gk(), kinds::SERVICE | kinds::STATEFUL_SET | kinds::CRD),
    };
    let trim = |index: usize, seen: &mut Seen| {
        if !keep(index, seen) {
            seen.trim_for_plan();
        }
    };
    let observed = observer.all(&queries, trim).await;
    cluster.forget_reads_ahead();
    // One dropped connection may be one object's bad luck, but a plan made with no answers would be no plan.
    let silence = observed.iter().find_map(|observed| match observed {
        Observed::Unreadable(refusal) if matches!(refusal.code, 0 | 401) => Some(refusal.clone()),
        _ => None,
    });
    match silence {
        Some(refusal) => Err(Error::doing(format!("read the objects of {app}"))(refusal)),
        None => Ok((observer, queries.into_iter().map(|query| query.served).zip(observed).collect())),
    }
}

fn find(
    request: &Request,
    observer: &Observer,
    target: Target,
    member: &Member,
    digest: Digest,
    entry: Option<&Entry>,
    (served, mut observed): Looked,
) -> Found {
    let situation = Situation {
        app: request.app(),
        revision: target.number,
        fresh: matches!(target.start, Start::New | Start::Deletion),
        retry: target.start == Start::Retried,
        protection: match request.release.spec.collision_protection.unwrap_or_default() {
            CollisionProtection::Prevent if request.options.adopt => CollisionProtection::IfNoController,
            protection => protection,
        },
    };
    let need = assess(situation, member, digest, entry, &observed);
    let instead = match (&need, observed.object()) {
        (Need::Collision(owner), Some(live)) => despite_collision(request, member, entry, live, owner),
        _ => None,
    };
    let is_used_as_found = instead == Some(Need::Nothing);
    let need = instead.unwrap_or(need);
    if let Some((live, endpoint)) = observed.object().zip(served.endpoint()).filter(|_| is_used_as_found) {
        observed = Observed::Present(Box::new(observer.see(endpoint, live.clone(), true)));
    }
    let shared = need == Need::Share
        || is_used_as_found
        || (matches!(need, Need::Nothing | Need::Unknown) && entry.is_some_and(|entry| entry.shared));
    let endpoint = served.endpoint().filter(|endpoint| endpoint.version == member.object.version()).cloned();
    Found { endpoint, observed, digest, need, shared, autoscaled: false, earlier: None }
}

/// What a member needs whose name is taken by `live`, which belongs to `owner`. None leaves it a collision.
fn despite_collision(
    request: &Request,
    member: &Member,
    entry: Option<&Entry>,
    live: &Object,
    owner: &Owner,
) -> Option<Need> {
    let is_definition = request.uses_as_found(&member.id);
    let is_kept = |object: &Object| object.annotation("helm.sh/resource-policy") == Some("keep");
    let is_rendered = || request.charts.renders.iter().flat_map(|it| &it.objects).any(|it| it.answers_to(&member.id));
    match owner {
        _ if is_definition && entry.is_some_and(|entry| entry.shared) => Some(Need::Nothing),
        // Helm takes back what it has kept, when the release is installed again or the object returns to the chart.
        Owner::Writer(Some(manager))
            if manager == keys::RELEASED_MANAGER
                && (is_definition || is_kept(live) && is_kept(&member.object) && is_rendered()) =>
        {
            Some(Need::Adopt(owner.clone()))
        }
        // It uses what a chart has in `crds/` as it finds it.
        _ => is_definition.then_some(Need::Nothing),
    }
}

/// What Helm installed is installed, so adopting it is an upgrade.
fn occasion(request: &Request, record: &Record, target: Target, found: &[Found]) -> Occasion {
    let installed = record.revisions.iter().any(|revision| revision.outcome.is_good())
        || request.charts.renders.iter().any(|render| render.state.is_upgrade)
        || found.iter().any(|it| matches!(it.need, Need::Adopt(Owner::Helm { .. })));
    match (request.purpose, record.active().filter(|_| !target.is_new())) {
        (Operation::Delete { .. }, _) => Occasion::Delete,
        (_, Some(begun)) => begun.occasion,
        (Operation::Rollback { .. }, _) => Occasion::Rollback,
        _ if installed => Occasion::Upgrade,
        _ => Occasion::Install,
    }
}
