//! The App of one target, reduced to what its Fleet needs to know.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Object;
use crate::api::condition::clip;
use crate::api::{Assignment, RemoteCluster};
use crate::app::{Delivery, RECONCILE, RevisionStatus, SHARD, State, UNREACHABLE};
use crate::health::Health;
use crate::object::{items, text};
use crate::record::{Access, Location};

/// Annotation on a target's App: its Fleet's [`Notes`], as JSON.
pub(super) const NOTES: &str = "lockage.dev/target";
/// Annotation on a target's App: once it is off the list, it is let go with no contact, and nothing is deleted.
pub const FORGET: &str = "lockage.dev/forget";

/// The fields of an App that reach every target at once, since they change no object.
pub(super) const SETTINGS: [&str; 8] =
    ["approval", "cluster", "deletionPolicy", "driftPolicy", "interval", "serviceAccountName", "suspend", "suspension"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Child {
    pub name: String,
    pub uid: String,
    pub version: String,
    /// The UID of the Fleet that owns it.
    pub(super) owner: Option<String>,
    pub is_deleting: bool,
    pub is_forgotten: bool,
    pub(super) shard: Option<String>,
    pub(super) settings: Map<String, Value>,
    pub(super) cluster: RemoteCluster,
    /// Without its pins.
    pub given: Assignment,
    pub notes: Notes,
    /// None until its status speaks of its present spec.
    pub delivery: Option<Delivery>,
    pub health: Option<Health>,
    /// What its condition Ready says.
    pub message: String,
    pub commit: Option<String>,
    /// Its own, not the Fleet's.
    pub revision: u64,
    /// The last good one of its own revisions that is older than the App, and so came from the command line.
    pub(super) inherited: Option<u64>,
    /// The reconcile that was last asked for, and the last that it has made.
    pub(super) asked: Option<String>,
    pub(super) handled: Option<String>,
}

/// What a Fleet remembers of a target.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Notes {
    pub target: String,
    pub wave: String,
    /// The UID of its cluster's `kube-system`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cluster: String,
    /// Oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub passed: Vec<Passed>,
    /// An App tries again by itself. Without this, its wave would take each try for a new start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Lapse>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Passed {
    pub fleet_revision: u64,
    /// The App's own.
    pub revision: u64,
}

/// How the revision that an App was given has failed there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Lapse {
    pub message: String,
    /// Then it stands, however healthy the App becomes.
    pub in_bake: bool,
}

impl Child {
    pub fn of(app: &Object) -> Self {
        let (spec, status) = (&app["spec"], &app["status"]);
        let owner = items(&app["metadata"]["ownerReferences"]).iter().find(|owner| owner["kind"] == "Fleet");
        let settings = SETTINGS.iter().filter_map(|field| Some((field.to_string(), spec.get(field)?.clone())));
        let is_current = status["observedGeneration"].as_i64() == app.generation();
        let history = Vec::<RevisionStatus>::deserialize(&status["history"]).unwrap_or_default();
        let created = text(&app["metadata"]["creationTimestamp"]).parse().ok();
        let is_inherited =
            |it: &&RevisionStatus| Some(it.started) < created && it.outcome().is_some_and(|it| it.is_good());
        Self {
            name: app.name().into(),
            uid: app.uid().into(),
            version: app.resource_version().into(),
            owner: owner.map(|owner| text(&owner["uid"]).into()),
            is_deleting: app.is_terminating(),
            is_forgotten: app.annotation(FORGET).is_some(),
            shard: app.label(SHARD).map(Into::into),
            settings: settings.collect(),
            cluster: RemoteCluster::deserialize(&spec["cluster"]).unwrap_or_default(),
            given: Assignment {
                pins: Default::default(),
                ..Assignment::deserialize(&spec["fleet"]).unwrap_or_default()
            },
            notes: app.annotation(NOTES).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default(),
            delivery: Delivery::deserialize(&status["delivery"]).ok().filter(|_| is_current),
            health: Health::deserialize(&status["health"]).ok(),
            message: clip(
                app.condition("Ready").map_or("no controller has seen its App", |it| text(&it["message"])),
                512,
            ),
            commit: status["commit"].as_str().map(Into::into),
            revision: status["revision"].as_u64().unwrap_or_default(),
            inherited: history.iter().find(is_inherited).map(|revision| revision.number),
            asked: app.annotation(RECONCILE).map(Into::into),
            handled: status["lastHandledReconcile"].as_str().map(Into::into),
        }
    }

    pub fn state(&self) -> Option<State> {
        self.delivery.as_ref().map(|delivery| delivery.state)
    }

    /// Missing until something has been delivered.
    pub(super) fn present_health(&self) -> Health {
        self.health.unwrap_or(if self.is_unreachable() { Health::Unknown } else { Health::Missing })
    }

    pub(super) fn is_suspended(&self) -> bool {
        self.settings.get("suspend").is_some_and(|it| *it == true)
    }

    pub fn is_ready(&self) -> bool {
        self.state() == Some(State::Delivered) && self.health == Some(Health::Healthy)
    }

    pub fn is_unreachable(&self) -> bool {
        self.message.starts_with(UNREACHABLE)
    }

    /// Whether it has passed the revision that it was given.
    pub fn has_passed(&self) -> bool {
        self.notes.passed.last().is_some_and(|passed| passed.fleet_revision == self.given.revision)
    }

    /// The Fleet's revision that its cluster has, or is getting.
    pub fn runs(&self) -> u64 {
        let back = self.given.roll_back_to.filter(|_| self.state() == Some(State::RolledBack));
        let passed = back.and_then(|to| self.notes.passed.iter().rfind(|passed| passed.revision == to));
        passed.map_or(if back.is_some() { 0 } else { self.given.revision }, |passed| passed.fleet_revision)
    }

    /// Its own revision to bring back, if it was given one of the Fleet's after `number` and has passed or inherited an earlier one.
    pub fn way_back_to(&self, number: u64) -> Option<u64> {
        let passed = self.notes.passed.iter().rfind(|passed| passed.fleet_revision <= number);
        // Its status has room for only a few revisions, so a way back that it has taken is kept.
        let inherited = || self.inherited.or(self.given.roll_back_to);
        passed.map(|passed| passed.revision).or_else(inherited).filter(|_| self.given.revision > number)
    }

    pub fn location(&self) -> Location {
        let Notes { target: name, cluster, .. } = self.notes.clone();
        Location { name, access: self.access(), namespace: self.namespace().into(), cluster, is_newcomer: false }
    }

    pub(super) fn access(&self) -> Access {
        self.cluster.secret_ref.as_ref().map_or(Access::Current, |secret| Access::Secret(secret.name.clone()))
    }

    pub fn namespace(&self) -> &str {
        self.cluster.namespace.as_deref().unwrap_or_default()
    }
}
