//! Finds how traffic reaches a canary: through the Services that select its Pods, or through a route.

use std::collections::BTreeMap;

use lockage_core::api::RouteRef;
use lockage_core::object::id::kinds;
use lockage_core::object::keys;
use lockage_core::object::loan::{self, Loan};
use lockage_core::rollout::canary::{self, Changes, selects};
use lockage_core::rollout::report::Action;
use lockage_core::{Object, ObjectRef, Place, Problem};

use super::live::{free_name, read};
use crate::cluster::{Call, Endpoint, PatchType};
use crate::error::Error;
use crate::plan::notes::Notes;
use crate::plan::survey::Survey;

/// A route that carries a canary's weight.
pub struct Split {
    pub route: ObjectRef,
    /// Each stable Service that it leads to, with the canary's own.
    pub services: BTreeMap<ObjectRef, Object>,
    /// The writes to the route and to those Services, for a dry run.
    pub(super) rehearsals: Vec<(ObjectRef, Call)>,
}

impl Split {
    /// The patch that gives the canary `weight`, unless the `live` route has it.
    pub fn weigh(&self, live: &Object, app: &lockage_core::AppId, weight: u32) -> Option<Call> {
        let mut plain = live.clone();
        loan::undo(&mut plain);
        let names: BTreeMap<_, _> = self.services.iter().map(|(id, own)| (id.clone(), own.name().to_owned())).collect();
        let rules = canary::split(&plain, &names, weight);
        let backends = names.into_iter().map(|(stable, own)| (own, stable.name)).collect();
        (rules != live["spec"]["rules"]).then(|| Self::borrow(live, &Loan::take(live, app, rules, backends)))
    }

    pub fn borrow(live: &Object, patch: &serde_json::Value) -> Call {
        Endpoint::built_in(live.gk()).patch(&live.id(), PatchType::Json, patch, keys::CANARY_MANAGER)
    }
}

pub struct Traffic<'a> {
    pub survey: &'a Survey,
    pub changes: &'a Changes<'a>,
    pub notes: &'a mut Notes,
}

impl Traffic<'_> {
    /// Also says of each of the `stable` Deployments whether the route leads to it.
    pub async fn plan(
        &mut self,
        route: Option<&RouteRef>,
        stable: &[Object],
        canaries: &[&Object],
    ) -> Result<(Option<Split>, Vec<bool>), Error> {
        let route = match route {
            Some(route) => self.find_route(route, stable).await?,
            None => None,
        };
        let mut plain = route.clone().unwrap_or_default();
        loan::undo(&mut plain);
        let (backends, mut services, mut rehearsals) = (canary::backends_of(&plain), BTreeMap::new(), Vec::new());
        let (mut routed, mut listed) = (Vec::new(), BTreeMap::new());
        for (live, own) in stable.iter().zip(canaries) {
            if !listed.contains_key(live.namespace()) {
                listed.insert(live.namespace(), self.services_in(live.namespace()).await?);
            }
            let serving = listed[live.namespace()].iter().filter(|service| selects(service, live));
            let (behind_route, others): (Vec<_>, Vec<_>) = serving.partition(|it| backends.contains(&it.id()));
            routed.push(!behind_route.is_empty());
            for service in others {
                self.warn_of_change(service, own);
                if !behind_route.is_empty() && selects(service, own) {
                    let (id, name) = (service.id(), own.name());
                    let warning = format!(
                        "{id} is not behind the route, so it sends {name} its share by replicas, whatever the weight"
                    );
                    self.notes.warnings.push(warning);
                }
            }
            for service in behind_route {
                let (id, release) = (service.id(), &self.survey.request.release);
                let wanted = release.index_of(&id).map(|index| &release.members[index].object);
                let own = canary::service_for(self.survey.app(), service, wanted, &free_name(self.survey, &id).await?);
                let is_other =
                    |it: &Object| it.id() != live.id() && it["spec"]["template"].is_object() && selects(service, it);
                if let Some(other) = release.members.iter().find(|it| it.id.group == "apps" && is_other(&it.object)) {
                    let message = format!("{id} selects the Pods of both {} and {}", live.id(), other.id);
                    self.refuse(message, "give each a Service of its own, or name no route");
                }
                rehearsals.push((id.clone(), Split::borrow(service, &serde_json::json!([]))));
                services.insert(id, own);
            }
        }
        let Some(route) = route else { return Ok((None, routed)) };
        if services.is_empty() {
            let (id, first) = (route.id(), stable.first().map(Object::id).unwrap_or_default());
            self.notes
                .warnings
                .push(format!("{id} leads to no Service of {first}, so its traffic is split by replicas"));
            return Ok((None, routed));
        }
        let mut split = Split { route: route.id(), services, rehearsals };
        split.rehearsals.extend(split.weigh(&route, self.survey.app(), 1).map(|call| (route.id(), call)));
        Ok((Some(split), routed))
    }

    async fn find_route(&mut self, route: &RouteRef, stable: &[Object]) -> Result<Option<Object>, Error> {
        let is_named = |id: &&ObjectRef| id.gk() == kinds::HTTP_ROUTE && id.name == route.name;
        let member = self.survey.members().iter().map(|member| &member.id).find(is_named);
        let namespace = route.namespace.as_deref().or(member.map(|id| &*id.namespace));
        let namespace = namespace.or(stable.first().map(Object::namespace)).unwrap_or_default();
        let id = Endpoint::built_in(kinds::HTTP_ROUTE).id(namespace, &route.name);
        let change = self.survey.request.release.index_of(&id).and_then(|index| self.changes.changes[index]);
        match read(self.survey, &id).await? {
            Some(live) => match Loan::on(&live).filter(|loan| loan.to != *self.survey.app()) {
                Some(Loan { to, .. }) => self.refuse(format!("the canary of {to} is using {id}"), "wait for it to end"),
                None => return Ok(Some(live)),
            },
            None if change.is_some_and(|change| change.action == Action::Create) => {
                self.notes.warnings.push(format!("{id} is yet to be created, so traffic is split by replicas"));
            }
            None => self.refuse(format!("there is no {id} at v1 to be read"), "correct spec.canary.route"),
        }
        Ok(None)
    }

    /// As they are when no canary has borrowed from them.
    async fn services_in(&mut self, namespace: &str) -> Result<Vec<Object>, Error> {
        let endpoint = Endpoint::built_in(kinds::SERVICE);
        let mut services = match self.survey.cluster().list(&endpoint, &endpoint.list(namespace)).await {
            Err(refusal) if refusal.is_forbidden() => {
                self.notes.warnings.push(format!("it is not known what traffic the canary gets: {refusal}"));
                Vec::new()
            }
            listed => listed.map_err(Error::doing("list the canary's Services"))?,
        };
        services.iter_mut().for_each(loan::undo);
        Ok(services)
    }

    /// A Service stays as it is while the canary runs behind it.
    fn warn_of_change(&mut self, service: &Object, canary: &Object) {
        let (id, name) = (service.id(), canary.name());
        let change = self.survey.request.release.index_of(&id).and_then(|index| self.changes.changes[index]);
        let moves_port = change.is_some_and(|change| change.diff.iter().any(|it| it.path.ends_with(".targetPort")));
        if !selects(service, canary) {
            self.notes.warnings.push(format!("{id} does not select the new Pods, so it sends nothing to {name}"));
        } else if moves_port {
            self.notes.warnings.push(format!("{id} sends to {name} on its old targetPort until the canary has passed"));
        }
    }

    fn refuse(&mut self, message: String, remedy: &str) {
        self.notes.problems.push(Problem::new(&Place::whole("spec.canary.route"), message, remedy));
    }
}
