//! What a Fleet object asks of the controller.

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::api::AppSpec;
use crate::api::condition::clip;
use crate::app::{APPROVED, FINALIZER, PINNED, RECONCILE, SHARD};
use crate::fleet::spec::FleetSpec;
use crate::object::digest::{Digest, Hasher};
use crate::object::{items, text};
use crate::{AppId, Object};

#[derive(Clone, Debug, PartialEq)]
pub struct Desired {
    pub id: AppId,
    pub uid: String,
    pub generation: i64,
    /// The error says why it cannot be read, and then nothing is done on its word.
    pub spec: Result<Arc<FleetSpec>, String>,
    /// Of all but the suspension.
    pub digest: Digest,
    pub shard: Option<String>,
    pub is_deleted: bool,
    /// It is deleted with `--cascade=orphan`, and the garbage collector has yet to let its Apps go.
    pub is_orphaning: bool,
    pub has_finalizer: bool,
    pub reconcile: Option<String>,
    pub approved: Option<String>,
    pub rollback: Option<Rollback>,
}

/// The annotation that takes a Fleet back. It holds until there is a revision after `source`, or until `lockage resume`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rollback {
    /// Each target returns to the last revision that it passed, up to this one.
    pub revision: u64,
    /// The latest revision when it was asked for.
    pub source: u64,
    pub by: String,
}

impl fmt::Display for Rollback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "revision {} is taken back to {} or earlier by {}", self.source, self.revision, self.by)
    }
}

impl Desired {
    pub fn of(fleet: &Object) -> Self {
        let has = |wanted: &str| items(&fleet["metadata"]["finalizers"]).iter().any(|it| text(it) == wanted);
        let spec = FleetSpec::deserialize(&fleet["spec"]).map_err(|error| format!("the spec cannot be read: {error}"));
        let lasting = spec.iter().map(|spec| FleetSpec { suspend: false, suspension: None, ..spec.clone() });
        Self {
            id: fleet.app_id(),
            uid: fleet.uid().into(),
            generation: fleet.generation().unwrap_or_default(),
            digest: Hasher::default().value(&json!(Vec::from_iter(lasting))).finish(),
            spec: spec.map(Arc::new),
            shard: fleet.label(SHARD).map(Into::into),
            is_deleted: fleet.is_terminating(),
            is_orphaning: has("orphan"),
            has_finalizer: has(FINALIZER),
            reconcile: fleet.annotation(RECONCILE).map(|token| clip(token, 256)),
            approved: fleet.annotation(APPROVED).map(Into::into),
            rollback: fleet.annotation(PINNED).and_then(|json| serde_json::from_str(json).ok()),
        }
    }

    /// Its suspension, as an App would have it.
    pub fn suspension(&self) -> AppSpec {
        let of = |spec: &FleetSpec| (spec.suspend, spec.suspension.clone());
        let (suspend, suspension) = self.spec.as_deref().map(of).unwrap_or_default();
        AppSpec { suspend, suspension, ..AppSpec::default() }
    }

    pub fn is_suspended(&self, now: Timestamp) -> bool {
        self.suspension().is_suspended(now)
    }

    /// The rollback that holds while `latest` is the latest revision.
    pub fn rollback_of(&self, latest: u64) -> Option<&Rollback> {
        self.rollback.as_ref().filter(|rollback| rollback.source == latest)
    }
}
