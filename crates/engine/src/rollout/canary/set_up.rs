//! Gives a canary a step's weight, and finds whether it has it.
//!
//! The stable Service is narrowed before the first Pod exists, and the route is changed only when every Pod is ready.

use std::collections::BTreeMap;

use lockage_core::health::{Health, Verdict};
use lockage_core::object::id::kinds;
use lockage_core::object::keys;
use lockage_core::object::loan::{self, Loan, TEMPLATE_HASH};
use lockage_core::object::refusal::{Meaning, Refusal};
use lockage_core::plan::write::Draft;
use lockage_core::record::Size;
use lockage_core::rollout::canary::{belongs_to, pod_selector, rejection, stable_hash};
use lockage_core::rollout::report::Resource;
use lockage_core::{Object, ObjectRef};

use crate::checks::made;
use crate::cluster::{Call, Endpoint};
use crate::error::Error;
use crate::plan::{RoundPlan, Split};
use crate::rollout::conditional::not_yet;
use crate::rollout::state::Rollout;

pub enum Serving {
    Yes,
    NotYet(Vec<Resource>),
    /// No wait would mend it.
    Never(String, Vec<Resource>),
}

impl Serving {
    fn never(why: String) -> Result<Self, Error> {
        Ok(Self::Never(why, Vec::new()))
    }
}

/// With `has_served`, the step has had its weight before, so that whatever differs now is someone else's doing.
pub async fn serve(
    rollout: &mut Rollout<'_>,
    round: &RoundPlan,
    (step, weight): (usize, u32),
    sizes: &[Size],
    has_served: bool,
) -> Result<Serving, Error> {
    // A route that has only now come to lead to the Deployment is used from the next step.
    let split = round.split.as_ref().filter(|_| sizes.iter().any(|size| size.routed));
    for service in split.iter().flat_map(|split| split.services.keys()) {
        match narrow(rollout, service, has_served).await? {
            Serving::Yes => {}
            other => return Ok(other),
        }
    }
    if rollout.canary.written != Some(step) {
        for object in round.objects() {
            let mut object = object.clone();
            if let Some(size) = sizes.iter().find(|size| size.pair.canary_id() == object.id()) {
                object.set(&["spec", "replicas"], size.replicas);
            }
            put(rollout, object).await?;
        }
        rollout.canary.written = Some(step);
    }
    let mut unready = Vec::new();
    for size in sizes {
        let (id, endpoint) =
            (size.pair.canary_id(), Endpoint { has_status: true, ..Endpoint::built_in(kinds::DEPLOYMENT) });
        let Some(live) = get(rollout, &id).await?.filter(|live| !live.is_terminating()) else {
            return Serving::never(format!("someone has deleted {id}"));
        };
        if live["spec"]["replicas"] != size.replicas {
            return Serving::never(format!("someone has scaled {id}"));
        }
        // The route would go on sending its share to nothing.
        let is_dark = has_served && size.routed && live["status"]["availableReplicas"].as_u64().unwrap_or(0) == 0;
        let verdict = rollout.survey().observer.see(&endpoint, live.clone(), false).verdict;
        if verdict.health == Health::Healthy {
            continue;
        }
        let is_final = verdict.is_final;
        let resource = Resource::new(id, &rollout.survey().schedule.phases[round.course.phase], verdict);
        let resource = rollout.gate.evidence.explain(&rollout.cluster, resource, Some(&live));
        if is_final || is_dark || (has_served && resource.health == Health::Degraded) {
            return Ok(Serving::Never(
                format!("{} is {}: {}", resource.id, resource.health, resource.message),
                vec![resource],
            ));
        }
        unready.push(resource);
    }
    match split {
        _ if !unready.is_empty() => Ok(Serving::NotYet(unready)),
        Some(split) => weigh(rollout, split, weight, has_served).await,
        None => Ok(Serving::Yes),
    }
}

async fn get(rollout: &Rollout<'_>, id: &ObjectRef) -> Result<Option<Object>, Error> {
    rollout.cluster.get(&Endpoint::built_in(id.gk()), id).await.map_err(Error::doing(format!("read {id}")))
}

/// A conflict passes: the next pass reads the object again.
async fn write(rollout: &Rollout<'_>, id: &ObjectRef, call: &Call) -> Result<Object, Error> {
    let refused = |refusal: Refusal| match refusal.meaning() {
        Meaning::Conflict => not_yet("it has changed since it was read".into()),
        _ => Refusal { message: rollout.cluster.secrets().scrub_closely(&refusal.message), ..refusal },
    };
    rollout.cluster.json(call).await.map_err(refused).map_err(Error::doing(format!("write {id} for the canary")))
}

async fn put(rollout: &mut Rollout<'_>, mut object: Object) -> Result<(), Error> {
    let id = object.id();
    match get(rollout, &id).await? {
        None => object = Draft::if_absent(object),
        Some(live) if !belongs_to(&live, rollout.survey().app()) => {
            return Err(Error::Impossible(format!("since the plan, someone has created {id}; run again")));
        }
        Some(live) if live.is_terminating() => {
            return Err(Error::doing(format!("create {id}"))(not_yet("the last one has yet to go".into())));
        }
        Some(live) => object.set(&["metadata", "uid"], live.uid()),
    }
    let written = made(&write(rollout, &id, &Endpoint::built_in(id.gk()).apply(&id, &object, keys::MANAGER)).await?);
    let listed = rollout.ledger.canary_mut().into_iter().flat_map(|canary| &mut canary.made);
    listed.filter(|it| it.id == id).for_each(|it| it.clone_from(&written));
    Ok(())
}

/// Keeps a stable Service to the one template that its Pods have.
async fn narrow(rollout: &Rollout<'_>, id: &ObjectRef, has_served: bool) -> Result<Serving, Error> {
    let Some(live) = get(rollout, id).await? else { return Serving::never(format!("someone has deleted {id}")) };
    let (app, loan, mut plain) = (rollout.survey().app(), Loan::on(&live), live.clone());
    if let Some(Loan { to, .. }) = loan.as_ref().filter(|loan| loan.to != *app) {
        return Serving::never(format!("the canary of {to} is using {id}"));
    }
    loan::undo(&mut plain);
    let endpoint = Endpoint::built_in(kinds::POD);
    let list = endpoint.list(&id.namespace).with("labelSelector", &pod_selector(&plain));
    let pods = rollout.cluster.list(&endpoint, &list).await.map_err(Error::doing(format!("list the Pods of {id}")))?;
    match (stable_hash(&pods), loan) {
        (Ok(hash), Some(_)) if live["spec"]["selector"][TEMPLATE_HASH] == hash => Ok(Serving::Yes),
        // Once their Deployment has replaced them, the Service would have no Pod left.
        (_, Some(loan)) if loan.is_intact(&live) => Serving::never(format!("someone has changed the Pods behind {id}")),
        (Ok(_), _) if has_served => Serving::never(taken_back(id)),
        (Ok(hash), _) => {
            plain.set(&["spec", "selector", TEMPLATE_HASH], hash);
            let patch = Loan::take(&live, app, plain["spec"]["selector"].clone(), BTreeMap::new());
            write(rollout, id, &Split::borrow(&live, &patch)).await.map(|_| Serving::Yes)
        }
        (Err(why), _) => {
            let verdict = Verdict::plain(Health::Progressing, "NotSteady", &format!("it cannot be split: {why}"));
            Ok(Serving::NotYet(vec![Resource::new(id.clone(), "", verdict)]))
        }
    }
}

async fn weigh(rollout: &Rollout<'_>, split: &Split, weight: u32, has_served: bool) -> Result<Serving, Error> {
    let (id, app) = (&split.route, rollout.survey().app());
    let Some(live) = get(rollout, id).await? else { return Serving::never(format!("someone has deleted {id}")) };
    if let Some(Loan { to, .. }) = Loan::on(&live).filter(|loan| loan.to != *app) {
        return Serving::never(format!("the canary of {to} is using {id}"));
    }
    match (split.weigh(&live, app, weight), rejection(&live)) {
        (Some(_), _) if has_served => Serving::never(taken_back(id)),
        (Some(call), _) => write(rollout, id, &call).await.map(|_| Serving::Yes),
        (None, _) if Loan::on(&live).is_none() => Serving::never(format!("{id} no longer leads to the stable Service")),
        (None, Some(why)) => Serving::never(format!("a gateway refuses {id}: {why}")),
        (None, None) => Ok(Serving::Yes),
    }
}

fn taken_back(id: &ObjectRef) -> String {
    format!("someone has changed {id} while the canary used it; if a tool delivers it, have that leave it alone")
}
