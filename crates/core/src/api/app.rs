//! The App: what to deliver, and how.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::control::{DEFAULT_INTERVAL, parse_interval};
use super::{
    AppTest, Approval, Assignment, Canary, DataKind, DeletionPolicy, Dependency, DriftPolicy, ExposedCondition,
    HealthRule, Image, Patch, PostBuild, Probe, RemoteCluster, Source, Suspension,
};
use crate::object::selector::Selector;

pub const API_VERSION: &str = "lockage.dev/v1alpha1";

/// The phase of objects that nothing assigns to another.
pub const DEFAULT_PHASE: &str = "default";

/// What to deliver, and how.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct AppSpec {
    /// Where the app's objects come from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Source>,
    /// Delivers the app to another cluster or namespace. What its sources and tests name is still read in the App's own namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<RemoteCluster>,
    /// Moves every namespaced object here, with the subjects and service references that point at them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_namespace: Option<String>,
    /// The namespace of objects that name none, and that of a chart's release. The App's own unless set. Unlike
    /// `targetNamespace`, it moves nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_namespace: Option<String>,
    /// Creates the App's own namespace, and the target or default one, if they are missing. The app does not own them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub create_namespace: bool,
    /// Changes to the objects of every source, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub patches: Vec<Patch>,
    /// Changes to containers' images, made after the patches.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// Variables to put into the objects of every source, as Flux does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub post_build: Option<PostBuild>,
    /// Rolls a workload's Pods when the data changes of a member ConfigMap or Secret that they use.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub restart_on_config_change: bool,
    /// What to do about an object that exists and is not the app's. `Prevent` unless set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub collision_protection: Option<CollisionProtection>,
    /// Groups of objects, rolled out one after another. Each must be healthy before the next is written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub phases: Vec<Phase>,
    /// What must be true of objects, beyond their health, before the rollout moves on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub progression_probes: Vec<Probe>,
    /// When objects of a kind are healthy. The first rule for a kind decides, ahead of all that is built in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub health_rules: Vec<HealthRule>,
    /// How long a revision may take from its start before it fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress_deadline_minutes: Option<u32>,
    /// How long a member may stay Degraded before the rollout fails. 180 unless set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub degraded_grace_seconds: Option<u32>,
    /// Fields that are written on create and left alone afterwards.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignore_fields: Vec<IgnoreFields>,
    /// The `lockage.dev/` annotations, by selector, for objects whose YAML cannot be edited.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub object_settings: Vec<ObjectSettings>,
    /// How objects that left the source are deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prune: Option<PruneSpec>,
    /// Tests that a revision must pass, in order, after its last gate and before anything is pruned.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<AppTest>,
    /// Tries the new Pods of Deployments on a share of the traffic, before the Deployments are changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub canary: Option<Canary>,
    /// Returns to the last good revision when a new one fails.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub rollback_on_failure: bool,
    /// How often the controller reads the sources again, such as `90s` or `1h`. `5m` unless set.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(r"^([0-9]+(h|m|s))+$"), length(max = 16))]
    pub interval: Option<String>,
    /// The ServiceAccount, of the App's namespace, that the controller acts as.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_account_name: Option<String>,
    /// Stops the controller from fetching and writing. Health is still reported.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub suspend: bool,
    /// Who set `suspend`, why, and until when it holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspension: Option<Suspension>,
    /// Apps that must be Ready before this one is delivered, and have its commit if they follow the same branch.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<Dependency>,
    /// What the controller does about a member that someone changed or deleted: `Repair`, unless set, or `Report`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drift_policy: Option<DriftPolicy>,
    /// With `Manual`, the controller publishes the plan of each new revision and waits for `lockage approve`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<Approval>,
    /// What deleting the App does. `Delete`, unless set, deletes its members; `Orphan` lets them go; `Keep` leaves
    /// them and the record to the command line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletion_policy: Option<DeletionPolicy>,
    /// Members' health or conditions, to be shown as conditions of the App.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub expose_conditions: Vec<ExposedCondition>,
    /// The forge that is told how the delivery of each commit goes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit_status: Option<super::CommitStatus>,
    /// Set by the Fleet that has made this App, and by nobody else.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fleet: Option<Assignment>,
}

/// What to do about an object that exists and is not the app's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum CollisionProtection {
    /// Refuse it.
    #[default]
    Prevent,
    /// Take it, unless a controller or another app owns it.
    IfNoController,
    /// Take it.
    None,
}

/// A group of objects that is rolled out, and must be healthy, before the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Phase {
    /// Unique in the app. List a phase called `default` to place the objects that are in no other.
    pub name: String,
    /// Takes the objects that any of these selects. The first phase to select an object gets it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub select: Vec<Selector>,
    /// Objects written in place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub objects: Vec<PhaseObject>,
    /// Overrides the app's setting for this phase's objects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub collision_protection: Option<CollisionProtection>,
    /// Tests that must pass, in order, once the phase is healthy and before the next is written.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub tests: Vec<AppTest>,
}

/// An object written in its phase.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PhaseObject {
    /// The whole object.
    pub object: Value,
    /// Overrides the phase's setting for this object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub collision_protection: Option<CollisionProtection>,
}

/// Fields that something else manages once the object exists.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IgnoreFields {
    /// The objects that this is about.
    pub selector: Selector,
    /// Field paths, such as `spec.replicas`.
    pub paths: Vec<String>,
}

/// Stands in for annotations on the selected objects. An object's own annotation wins, then the first entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ObjectSettings {
    /// The objects that this is about.
    pub selector: Selector,
    /// As `lockage.dev/phase`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub phase: Option<String>,
    /// As `lockage.dev/prune`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prune: Option<Switch>,
    /// As `lockage.dev/replace`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replace: Option<Replace>,
    /// As `lockage.dev/wait`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wait: Option<Switch>,
    /// As `lockage.dev/moved-from`: `NAMESPACE/APP`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<String>,
    /// As `lockage.dev/collision-protection`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub collision_protection: Option<CollisionProtection>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Switch {
    Enabled,
    Disabled,
}

/// When an object may be deleted and created again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Replace {
    #[default]
    Never,
    WhenImmutable,
}

/// How objects that left the source are deleted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct PruneSpec {
    /// When false, objects that left the source are let go instead of deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    /// The most that one run may delete: a count, or a share of the app such as `50%`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<CountOrText>,
}

/// A whole number, or text such as `50%`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum CountOrText {
    Count(u64),
    Text(String),
}

impl AppSpec {
    pub fn interval(&self) -> Duration {
        self.interval.as_deref().and_then(parse_interval).unwrap_or(DEFAULT_INTERVAL)
    }

    /// Each of its lists of tests, with where it stands in the spec.
    pub fn test_lists(&self) -> Vec<(String, &Vec<AppTest>)> {
        let phases = (0..).zip(&self.phases).map(|(at, phase)| (format!("/phases/{at}/tests"), &phase.tests));
        let steps = (0..).zip(self.canary.iter().flat_map(|canary| &canary.steps));
        let steps = steps.map(|(at, step)| (format!("/canary/steps/{at}/tests"), &step.tests));
        phases.chain(steps).chain([("/tests".to_owned(), &self.tests)]).collect()
    }

    pub(crate) fn test_lists_mut(&mut self) -> impl Iterator<Item = &mut Vec<AppTest>> {
        let steps = self.canary.iter_mut().flat_map(|canary| &mut canary.steps).map(|step| &mut step.tests);
        self.phases.iter_mut().map(|phase| &mut phase.tests).chain(steps).chain([&mut self.tests])
    }

    /// When a suspension ends by itself.
    pub fn resumes(&self) -> Option<Timestamp> {
        self.suspension.as_ref().filter(|_| self.suspend)?.until
    }

    pub fn is_suspended(&self, now: Timestamp) -> bool {
        self.suspend && self.resumes().is_none_or(|until| now < until)
    }

    /// The ConfigMaps and Secrets of its namespace that reading its sources takes.
    pub fn references(&self) -> BTreeSet<(DataKind, String)> {
        let credentials = self.sources.iter().flat_map(Source::credentials).map(|name| (DataKind::Secret, name));
        credentials.chain(self.inputs()).map(|(kind, name)| (kind, name.to_owned())).collect()
    }

    /// Those of them that go into its objects, where the others only give access.
    pub fn inputs(&self) -> BTreeSet<(DataKind, &str)> {
        let variables = self.post_build.iter().flat_map(|it| &it.substitute_from).map(|from| (from.kind, &*from.name));
        self.sources.iter().flat_map(Source::inputs).chain(variables).collect()
    }

    /// The URL of the repository whose commits get a status.
    pub fn repository(&self) -> Option<&str> {
        self.sources.iter().flat_map(Source::git_origins).map(|git| &*git.url).next()
    }

    /// Moves what is no part of a revision into a spec of its own.
    pub fn take_control(&mut self) -> Self {
        Self {
            cluster: self.cluster.take(),
            commit_status: self.commit_status.take(),
            fleet: self.fleet.take(),
            interval: self.interval.take(),
            service_account_name: self.service_account_name.take(),
            suspend: std::mem::take(&mut self.suspend),
            suspension: self.suspension.take(),
            depends_on: std::mem::take(&mut self.depends_on),
            drift_policy: self.drift_policy.take(),
            approval: self.approval.take(),
            deletion_policy: self.deletion_policy.take(),
            expose_conditions: std::mem::take(&mut self.expose_conditions),
            ..Self::default()
        }
    }
}
