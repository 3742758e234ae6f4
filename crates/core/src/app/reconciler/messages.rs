//! What the reconciler is told, and what it asks for.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::ObjectRef;
use crate::app::{Basis, Commits, Delivery, Desired, PlanStatus, RolloutStatus, State};
use crate::object::digest::Digest;

/// The members that are not as they were written, each with a mark of the state that it is in.
pub type Drifted = BTreeMap<ObjectRef, Digest>;

/// How things stand when the reconciler is asked.
pub struct Seen {
    pub desired: Arc<Desired>,
    /// Another App that this one must wait for.
    pub obstacle: Option<Delivery>,
    /// A dependency that lacks a commit that this App fetched last.
    pub lag: Option<Delivery>,
    /// Something that the sources read has changed, or a dependant has seen a commit that this App lacks.
    pub sources_changed: bool,
    /// A commit has changed what it reads.
    pub is_pushed: bool,
    /// Its cluster is reached with another kubeconfig than before.
    pub kubeconfig_changed: bool,
    /// None until the active revision has been rolled out.
    pub drifted: Option<Drifted>,
    /// The run in progress, once it has begun to write.
    pub progress: Option<Progress>,
    /// The record, or any member, may have changed unseen.
    pub is_stale: bool,
    /// A Pod has changed that may explain a member that is not well.
    pub pods_changed: bool,
    pub members_changed: bool,
}

#[derive(Clone, Default)]
pub struct Progress {
    pub revision: u64,
    pub rollout: RolloutStatus,
    /// While it writes, the record lags behind the members, and a look would only mislead.
    pub is_waiting: bool,
}

/// What has ended since the reconciler was last asked. `F` is what a fetch gives.
pub enum Ended<F> {
    Nothing,
    /// With a digest that is the same for two fetches that would make the same revision.
    Fetch(Result<(F, Digest), Failure>),
    /// A fetch has found the status's basis as it was, at these commits.
    Unchanged(Commits),
    Run {
        result: Result<Finding, Failure>,
        wrote: bool,
    },
    Look {
        result: Result<Looked, Failure>,
        took: Duration,
    },
    /// The status has been written, or was as it should be.
    Publish {
        wrote: Result<bool, ()>,
    },
}

/// What the task is to do. It answers a `Look` or a `Publish`, which comes last, before anything else.
#[derive(Debug, PartialEq)]
pub enum Action<F> {
    /// Nobody waits for work that `is_routine`.
    Fetch {
        is_routine: bool,
    },
    CancelFetch,
    /// Have the dependencies that lack a commit read their sources.
    PromptDependencies,
    Run {
        desired: Arc<Desired>,
        job: Job<F>,
        is_routine: bool,
    },
    /// The run's writes land first, and it still ends with [`Ended::Run`].
    StopRun,
    /// Hear of the Pods of the members that are not well, and of no others.
    FollowPods,
    /// Drop all that was seen, since the App's account can no longer see it.
    Forget,
    Look(Look),
    Publish,
}

#[derive(Debug, PartialEq)]
pub enum Job<F> {
    /// With nothing fetched, the sources are inline, and are read when the run's turn comes.
    Deliver(Option<F>),
    Repair,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Look {
    /// At the record and every member.
    Whole { is_routine: bool },
    /// At the members that have changed.
    Changed { and_unwell: bool },
}

pub struct Looked {
    /// The members whose health has changed.
    pub changed: Vec<ObjectRef>,
    pub has_unwell: bool,
}

/// What a run that did not fail found.
#[derive(Default)]
pub struct Finding {
    /// None where the run says nothing of it.
    pub delivery: Option<Delivery>,
    /// What waits for approval.
    pub plan: Option<PlanStatus>,
    /// What differs from the active revision, and was left so.
    pub drift: Option<PlanStatus>,
    pub repaired: Vec<ObjectRef>,
    /// Whether a repair left members that it could not write, and is to be tried again.
    pub incomplete: bool,
    /// What a delivery was made from.
    pub commits: Commits,
    pub basis: Option<Box<Basis>>,
}

/// Why a fetch, a run or a look came to nothing.
pub struct Failure {
    pub delivery: Delivery,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// It may pass by itself, as when the API server was away, and so is not worth telling unless it lasts.
    Transient,
    /// The App's account lacks a right.
    Forbidden,
    /// The sources no longer give what its Fleet has pinned. That takes nothing from what was delivered.
    Unpinned,
    Other,
}

impl Failure {
    pub fn new(state: State, message: impl AsRef<str>) -> Self {
        Self { delivery: state.because(message), cause: Cause::Other }
    }

    pub fn is_transient(&self) -> bool {
        self.cause == Cause::Transient
    }

    pub fn forbidden_if(self, is_forbidden: bool) -> Self {
        Self { cause: if is_forbidden { Cause::Forbidden } else { self.cause }, ..self }
    }

    pub fn transient_if(self, is_transient: bool) -> Self {
        Self { cause: if is_transient { Cause::Transient } else { self.cause }, ..self }
    }
}

impl From<Delivery> for Finding {
    fn from(delivery: Delivery) -> Self {
        Self { delivery: Some(delivery), ..Self::default() }
    }
}
