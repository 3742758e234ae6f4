//! What a target's record says of its Fleet. A Fleet has no record of its own.

use serde::{Deserialize, Serialize};

use super::Revision;
use crate::api::is_default;

/// Empty for an app that is no Fleet's target.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FleetRecord {
    /// The Fleet's namespace, which tells it from others of its name.
    #[serde(skip_serializing_if = "is_default")]
    pub home: String,
    /// Oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub revisions: Vec<FleetRevision>,
    /// The Fleet's targets, so that one that leaves the list is missed. Only some of a large Fleet's records hold them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<Location>,
    /// The last of the Fleet's revisions that went through every wave. Only those same records hold it.
    #[serde(skip_serializing_if = "is_default")]
    pub completed: u64,
}

/// The revisions of the Fleet that one revision of the target stands for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FleetRevision {
    /// The target's.
    pub revision: u64,
    pub first: u64,
    /// Later than `first` where the Fleet's revisions have changed nothing here.
    pub last: u64,
    /// Whether `first` began it, and did not find it running.
    pub begun: bool,
    /// The longest bake that it has passed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub baked_seconds: u64,
}

/// Where a target is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Location {
    pub name: String,
    pub access: Access,
    pub namespace: String,
    /// The UID of the cluster's `kube-system`, or nothing if that could not be read.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub cluster: String,
    /// It has joined while others were leaving, and so does not count in the guard on their deletion.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_newcomer: bool,
}

/// The way to a target's cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Access {
    Current,
    Context(String),
    /// A kubeconfig in this Secret of the Fleet's namespace.
    Secret(String),
}

impl Location {
    /// Whether both surely name one namespace of one cluster.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let are_known = !self.cluster.is_empty() && !other.cluster.is_empty();
        self.namespace == other.namespace
            && if are_known { self.cluster == other.cluster } else { self.access == other.access }
    }
}

impl FleetRecord {
    pub fn is_of_another(&self, home: &str) -> bool {
        !self.home.is_empty() && self.home != home
    }

    /// Notes that the Fleet's revision `number` has begun the target's `revision`.
    pub fn begin(&mut self, number: u64, revision: u64) {
        self.revisions.push(FleetRevision { revision, first: number, last: number, begun: true, baked_seconds: 0 });
    }

    /// Notes that the target's `revision` is what the Fleet's revision `number` wants, and how long it has baked.
    pub fn confirm(&mut self, number: u64, revision: u64, baked_seconds: u64) {
        match self.revisions.last_mut().filter(|known| known.revision == revision) {
            Some(known) => {
                (known.last, known.baked_seconds) = (known.last.max(number), known.baked_seconds.max(baked_seconds));
            }
            None => self.revisions.push(FleetRevision {
                revision,
                first: number,
                last: number,
                begun: false,
                baked_seconds,
            }),
        }
    }

    /// Forgets the revisions that `history` no longer has, but for the last, from which the Fleet counts on.
    pub fn trim(&mut self, history: &[Revision]) {
        let last = self.revisions.pop();
        self.revisions.retain(|known| history.iter().any(|revision| revision.number == known.revision));
        self.revisions.extend(last);
    }
}
