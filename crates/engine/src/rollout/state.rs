//! What a rollout knows, beside its plan.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use lockage_core::checks::StepState;
use lockage_core::plan::observed::Observed;
use lockage_core::rollout::Stage;
use lockage_core::rollout::report::State;
use lockage_core::{Object, ObjectRef};
use tokio::time::Instant;

use super::ledger::Ledger;
use super::pass::{Retry, Waiting};
use crate::cluster::{Cluster, Endpoint};
use crate::error::Error;
use crate::observe::{Evidence, Subject};
use crate::plan::{Plan, Removals, Survey};
use crate::record::Lease;
use crate::stop::Stop;

/// A plan that is being carried out.
pub struct Rollout<'p> {
    pub plan: &'p Plan,
    /// The place in the plan's stages.
    pub stage: usize,
    pub stop: Stop,
    /// For writes, which it holds back while the Lease is in doubt.
    pub cluster: Cluster,
    pub ledger: Ledger,
    /// By member.
    pub members: Vec<Progress<'p>>,
    pub removals: Removals,
    pub retries: HashMap<ObjectRef, Retry>,
    pub gate: Gate,
    pub canary: CanaryWatch,
    pub pods: PodWait,
    pub findings: Findings,
}

/// How one member stands.
pub struct Progress<'p> {
    /// As the plan saw it, until it is written or a watch shows it.
    pub observed: Cow<'p, Observed>,
    pub endpoint: Option<Arc<Endpoint>>,
    /// That of its change, if it has one.
    pub state: Option<State>,
    /// Why its write failed.
    pub failure: Option<String>,
}

impl Progress<'_> {
    pub fn is_pending(&self) -> bool {
        self.state == Some(State::Pending)
    }

    pub fn is_refused(&self) -> bool {
        self.state == Some(State::Refused)
    }

    /// Whether it is there, and not yet healthy.
    pub fn blocks(&self) -> bool {
        self.observed.seen().is_some_and(|seen| seen.verdict.blocks)
    }
}

/// What gates remember from pass to pass.
#[derive(Default)]
pub struct Gate {
    /// The last phase that was announced.
    pub announced: Option<usize>,
    pub degraded_since: HashMap<usize, Instant>,
    /// Since when only broken or suspended Apps have held it.
    pub held_by_apps: Option<Instant>,
    pub evidence: Evidence,
    /// The namespaces whose workloads were listed since the run last wrote or waited.
    pub listed: BTreeSet<String>,
}

/// What a canary's steps remember from pass to pass.
#[derive(Default)]
pub struct CanaryWatch {
    /// The step for which this run has written the canary's objects.
    pub written: Option<usize>,
    /// When the run began to wait for that step's Pods.
    pub since: Option<Instant>,
    pub degraded_since: Option<Instant>,
    /// What the last look found. Watches wake a rollout more often than a canary is worth looking at.
    pub waiting: Option<Waiting>,
}

/// The prune's wait for Pods that use what it is to delete.
#[derive(Default)]
pub struct PodWait {
    pub since: Option<Instant>,
    /// Time is up for it.
    pub hurried: bool,
    pub nothing_is_used: bool,
}

/// What the rollout adds to its plan's report.
#[derive(Default)]
pub struct Findings {
    /// As they were last seen, with their logs.
    pub tests: Vec<StepState>,
    pub warnings: Vec<String>,
    /// It has failed because the server denied it a right.
    pub failed_for_rights: bool,
    /// It holds a deletion for the same reason.
    pub held_for_rights: bool,
}

impl<'p> Rollout<'p> {
    pub fn new(plan: &'p Plan, stop: &Stop) -> Self {
        let members = plan.survey.found.iter().zip(&plan.writes).map(|(found, write)| Progress {
            observed: Cow::Borrowed(&found.observed),
            endpoint: found.endpoint.clone(),
            state: write.as_ref().map(|write| write.change.state),
            failure: None,
        });
        Self {
            plan,
            stage: 0,
            stop: stop.clone(),
            cluster: plan.survey.cluster().clone(),
            ledger: Ledger::new(plan),
            members: members.collect(),
            removals: plan.removals.clone(),
            retries: HashMap::new(),
            gate: Gate::default(),
            canary: CanaryWatch::default(),
            pods: PodWait::default(),
            findings: Findings::default(),
        }
    }

    /// Without a Lease, a rollout has nothing to write, and only waits.
    pub fn holding(mut self, lease: Option<Lease>) -> Self {
        if let Some(lease) = lease {
            self.cluster = lease.guard(&self.cluster);
            self.ledger.lease = Some(lease);
        }
        self
    }

    pub fn survey(&self) -> &'p Survey {
        &self.plan.survey
    }

    pub fn has_passed(&self, stage: &Stage) -> bool {
        self.plan.stages[..self.stage].contains(stage)
    }

    /// Whether the record tells of this run's revision or deletion. Until then, nothing has been written for it.
    pub fn has_begun(&self) -> bool {
        self.has_passed(&Stage::Begin) || self.has_passed(&Stage::BeginDeletion)
    }

    pub async fn commit(&mut self) -> Result<(), Error> {
        self.ledger.commit(&self.cluster).await
    }

    /// Whether the run waits for the member's health.
    pub fn awaits(&self, index: usize) -> bool {
        self.survey().view(index).is_awaited() && !self.members[index].is_refused()
    }

    /// The watch that shows the member. A shared Namespace bears no label, and so is watched by name.
    pub fn subject_of(&self, index: usize) -> Option<Subject> {
        let view = self.survey().view(index);
        let (collection, name) =
            ((self.members[index].endpoint.clone()?, view.member.id.namespace.clone()), &view.member.id.name);
        Some(if view.found.shared { Subject::Named(collection, name.clone()) } else { Subject::Members(collection) })
    }

    /// Takes in the member as it is now. Only a Job's whole object is of further use.
    pub fn see(&mut self, index: usize, endpoint: Arc<Endpoint>, object: Object) {
        let (view, progress) = (self.survey().view(index), &mut self.members[index]);
        let mut seen = view.survey.observer.see(&endpoint, object, view.found.shared);
        if !view.member.runs_once() {
            seen.trim();
        }
        (progress.endpoint, progress.observed) = (Some(endpoint), Cow::Owned(Observed::Present(Box::new(seen))));
    }

    /// Takes in the answer to a member's write.
    pub fn landed(&mut self, index: usize, endpoint: Arc<Endpoint>, object: Object) {
        self.see(index, endpoint, object);
        self.members[index].state = Some(State::Done);
    }
}
