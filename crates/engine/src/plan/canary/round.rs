//! Makes the objects of one round of a canary, dry-runs them, and warns of what stands in their way.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use lockage_core::api::Canary;
use lockage_core::object::id::kinds;
use lockage_core::object::keys;
use lockage_core::object::refusal::{Meaning, Refusal};
use lockage_core::plan::write::{Draft, Takeover};
use lockage_core::record::{Pair, Round, Size};
use lockage_core::rollout::CanaryCourse;
use lockage_core::rollout::canary::{self, Changes};
use lockage_core::rollout::report::Action;
use lockage_core::{Object, ObjectRef, Place, Problem, words};

use super::live::{free_name, read};
use super::traffic::{Split, Traffic};
use crate::cluster::{Call, Endpoint};
use crate::error::Error;
use crate::plan::notes::Notes;
use crate::plan::survey::{Survey, Use};

/// A real weight that is further than this from the one asked for draws a warning.
const TOLERANCE: u32 = 10;

#[derive(Default)]
pub struct RoundPlan {
    pub course: CanaryCourse,
    pub deployments: Vec<DeploymentPlan>,
    /// Of the configuration that changes.
    pub copies: Vec<Object>,
    pub split: Option<Split>,
}

pub struct DeploymentPlan {
    pub pair: Pair,
    /// Without replicas.
    pub canary: Object,
    pub stable_replicas: u32,
    pub routed: bool,
}

impl RoundPlan {
    /// All that it creates.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        let services = self.split.iter().flat_map(|split| split.services.values());
        self.copies.iter().chain(services).chain(self.deployments.iter().map(|it| &it.canary))
    }
}

pub struct Planner<'a> {
    survey: &'a Survey,
    spec: &'a Canary,
    changes: &'a Changes<'a>,
    pub notes: &'a mut Notes,
}

pub fn replicas_of(deployment: &Object) -> u32 {
    deployment["spec"]["replicas"].as_u64().and_then(|replicas| replicas.try_into().ok()).unwrap_or(1)
}

impl<'a> Planner<'a> {
    pub fn new(survey: &'a Survey, spec: &'a Canary, changes: &'a Changes<'a>, notes: &'a mut Notes) -> Self {
        Self { survey, spec, changes, notes }
    }

    /// One for each phase in which a Deployment that has Pods gets new ones.
    pub async fn choose_rounds(&mut self) -> Result<Vec<Round>, Error> {
        let (survey, mut rounds) = (self.survey, BTreeMap::<usize, Round>::new());
        let selects = |object| self.spec.selector.as_ref().is_none_or(|selector| selector.matches(object));
        if !survey.members().iter().any(|it| it.id.gk() == kinds::DEPLOYMENT && selects(&it.object)) {
            self.notes.warnings.push("spec.canary selects no Deployment, so no change takes its steps".into());
        }
        // An install that has never served has nothing to compare with, or to protect.
        let is_installed = survey.stored.record.revisions.iter().any(|revision| revision.outcome.is_good());
        let serves = |live: &Object| is_installed || live["status"]["availableReplicas"].as_u64() > Some(0);
        for view in self.changes.candidates().into_iter().map(|index| survey.view(index)) {
            let ObjectRef { namespace, name, .. } = view.member.id.clone();
            if read(survey, &view.member.id).await?.is_some_and(|live| replicas_of(&live) > 0 && serves(&live)) {
                let pair = Pair { namespace, name, canary: free_name(survey, &view.member.id).await? };
                let round = || Round { phase: view.phase_name().into(), pairs: Vec::new() };
                rounds.entry(view.phase().unwrap_or_default()).or_insert_with(round).pairs.push(pair);
            }
        }
        Ok(rounds.into_values().collect())
    }

    /// Adds the members that wait for it to `held`.
    pub async fn round(
        &mut self,
        round: &Round,
        steps: Range<usize>,
        held: &mut HashMap<usize, usize>,
    ) -> Result<RoundPlan, Error> {
        let (survey, app) = (self.survey, self.survey.app());
        let fault = || format!("its canary names what revision {} does not have", survey.target.number);
        let damaged = || Error::Damaged { app: app.clone(), fault: fault() };
        let phase = survey.schedule.phases.iter().position(|name| *name == round.phase).ok_or_else(damaged)?;
        let mut plan = RoundPlan { course: CanaryCourse { phase, steps, ahead: Vec::new() }, ..RoundPlan::default() };
        if plan.course.steps.is_empty() {
            return Ok(plan);
        }
        let members = round.pairs.iter().map(|pair| survey.request.release.index_of(&pair.stable_id()));
        let members: Vec<usize> = members.collect::<Option<_>>().ok_or_else(damaged)?;

        let configuration: BTreeSet<_> =
            members.iter().flat_map(|it| self.changes.changed_configuration(*it)).collect();
        let mut names = BTreeMap::new();
        for view in configuration.iter().map(|index| survey.view(*index)) {
            let id = &view.member.id;
            match self.changes.earlier_user(view.index, phase) {
                _ if held.get(&view.index).is_some_and(|written_in| *written_in < phase) => self.notes.warnings.push(format!(
                    "{id} is written before the canary of phase {}, for an earlier one; the stable Pods may read it, and a failure leaves it",
                    round.phase
                )),
                Some(user) if held.get(&view.index).is_none() => self.notes.warnings.push(format!(
                    "{id} is written before the canary, for {user}; the stable Pods may read it, and a failure leaves it"
                )),
                _ => drop(held.entry(view.index).or_insert(phase.max(view.phase().unwrap_or_default()))),
            }
            let name = names.entry(id.clone()).or_insert(free_name(survey, id).await?);
            plan.copies.push(canary::copy_of(app, &self.foretell(view.index).await?.1, name));
        }
        plan.course.ahead = self.changes.ahead(phase, &configuration);

        let mut stable = Vec::new();
        for (pair, index) in round.pairs.iter().zip(members) {
            let (live, wanted) = self.foretell(index).await?;
            self.warn_of_hazards(&wanted).await;
            held.extend(self.changes.changes[index].map(|_| (index, phase)));
            let canary = canary::deployment_for(app, &wanted, &pair.canary, &names);
            let live = live.unwrap_or(wanted);
            plan.deployments.push(DeploymentPlan {
                pair: pair.clone(),
                canary,
                stable_replicas: replicas_of(&live),
                routed: false,
            });
            stable.push(live);
        }
        let mut traffic = Traffic { survey, changes: self.changes, notes: self.notes };
        let canaries: Vec<_> = plan.deployments.iter().map(|it| &it.canary).collect();
        let routed;
        (plan.split, routed) = traffic.plan(self.spec.route.as_ref(), &stable, &canaries).await?;
        plan.deployments.iter_mut().zip(routed).for_each(|(deployment, routed)| deployment.routed = routed);
        self.warn_of_weights(&plan);
        self.warn_of_what_comes_later(phase);
        self.rehearse(&plan).await;
        Ok(plan)
    }

    /// The member as it is, and as its write will leave it: with others' fields, and the values that it keeps.
    async fn foretell(&self, index: usize) -> Result<(Option<Object>, Object), Error> {
        let view = self.survey.view(index);
        let Some(live) = read(self.survey, &view.member.id).await? else {
            return Ok((None, view.member.object.clone()));
        };
        let payload = view.draft().for_update(&live, None);
        let wanted = match self.changes.changes[index].map(|change| change.action) {
            Some(Action::Replace) => payload,
            action => Takeover::new(&live, &payload, action == Some(Action::Adopt)).foretell(&live, &payload),
        };
        Ok((Some(live), wanted))
    }

    async fn warn_of_hazards(&mut self, wanted: &Object) {
        let (release, mut claims) = (&self.survey.request.release, Vec::new());
        for id in canary::claims_of(wanted) {
            let member = release.index_of(&id).map(|index| release.members[index].object.clone());
            claims.extend(read(self.survey, &id).await.ok().flatten().or(member));
        }
        let warning = |hazard| format!("{} {hazard}; spec.canary.selector can leave it out", wanted.id());
        self.notes.warnings.extend(canary::hazards(wanted, &claims).into_iter().map(warning));
    }

    fn warn_of_weights(&mut self, plan: &RoundPlan) {
        for it in &plan.deployments {
            let (id, has_route) = (it.pair.stable_id(), self.spec.route.is_some());
            if !it.routed && self.spec.steps.iter().any(|step| step.weight == 0) {
                let message = format!("{id} cannot have a weight of 0, since the route does not lead to it");
                let remedy = "give the step a weight, or leave that Deployment out with spec.canary.selector";
                self.notes.problems.push(Problem::new(&Place::whole("spec.canary"), message, remedy));
            }
            let sizes = self
                .spec
                .steps
                .iter()
                .map(|step| (step.weight, Size::new(&it.pair, step.weight, it.stable_replicas, it.routed)));
            if let Some((asked, size)) = sizes.into_iter().find(|(asked, size)| asked.abs_diff(size.weight) > TOLERANCE)
            {
                self.notes.warnings.push(format!(
                    "a weight of {asked} comes to {size}; {}",
                    if has_route { "the route does not lead to it" } else { "a route would make it exact" }
                ));
            }
        }
    }

    fn warn_of_what_comes_later(&mut self, phase: usize) {
        let late = self.changes.late_rights(phase);
        if !late.is_empty() {
            let (late, remedy) = (words::some_of(&late, 3), "put in an earlier phase what its Pods need");
            self.notes.warnings.push(format!("the canary runs without the change to {late}; {remedy}"));
        }
        if self.survey.ungated == Some(phase) {
            let warning = "the post-upgrade hooks run only after the canary, so Pods that wait for one will fail it";
            self.notes.warnings.push(warning.into());
        }
    }

    async fn rehearse(&mut self, plan: &RoundPlan) {
        if self.survey.options().no_preflight {
            return;
        }
        let create = |object: &Object| {
            let endpoint = Endpoint::built_in(object.gk());
            (object.id(), endpoint.apply(&object.id(), &Draft::if_absent(object.clone()), keys::MANAGER))
        };
        let loans = plan.split.iter().flat_map(|split| split.rehearsals.iter().cloned());
        let calls: Vec<(ObjectRef, Call)> = plan.objects().map(create).chain(loans).collect();
        for (id, call) in calls {
            match self.survey.cluster().send(&call.dry_run(true).quiet()).await {
                // An earlier canary's object, or one that has changed just now.
                Err(refusal) if refusal.meaning() != Meaning::Conflict => self.refused(&id, &refusal),
                _ => {}
            }
        }
    }

    fn refused(&mut self, id: &ObjectRef, refusal: &Refusal) {
        let said = self.survey.cluster().secrets().scrub_closely(&refusal.to_string());
        let is_excused = refusal.is_forbidden() && self.survey.intended == Use::Preview;
        if is_excused || matches!(refusal.meaning(), Meaning::Unavailable | Meaning::NotFound) {
            return self.notes.warnings.push(format!("the canary's write of {id} is not verified: {said}"));
        }
        self.notes.lacks_rights |= refusal.is_forbidden();
        let (message, remedy) = (format!("the canary cannot write {id}: {said}"), "allow it, or do without the canary");
        self.notes.problems.push(Problem::new(&Place::whole("spec.canary"), message, remedy));
    }
}
