//! Every public item of 0.1.0. `_` is a type that a caller could not name with these crates alone.

#![allow(dead_code, unused_imports, clippy::all)]

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt::{Debug, Display};
use std::future::Ready;
use std::hash::Hash;
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;
use std::vec::IntoIter;

use jiff::{SignedDuration, Timestamp};
use lockage_controller as controller;
use lockage_controller::Log;
use lockage_controller::http::Response;
use lockage_controller::install::Installation;
use lockage_core::address::Addresses;
use lockage_core::app::{
    AppStatus, ChangeStatus, Delivery, Errand, PlanStatus, Reading, Reference, ResourceStatus, RevisionStatus,
    RolloutStatus, Ruling, Strikes, Summary,
};
use lockage_core::assess::Need;
use lockage_core::condition::Condition;
use lockage_core::diff::FieldChange;
use lockage_core::digest::{Digest, Hasher, Key};
use lockage_core::fields::Managed;
use lockage_core::health::{Assertions, Explanation, Health, Judge, Related, Rules, Verdict};
use lockage_core::id::{AppId as _, GroupKind as _, ObjectRef as _};
use lockage_core::input::{FieldProblem as _, Manifest as _, Place as _, Problem as _};
use lockage_core::mask::Secrets;
use lockage_core::object::Object as _;
use lockage_core::observed::{Observed, Seen};
use lockage_core::order::Tier;
use lockage_core::ownership::{Marks, Owner};
use lockage_core::path::FieldPath;
use lockage_core::prune::{Allowance, Contents, Fate, Guards, Limit};
use lockage_core::record::{Applied, Blob, Entry, Inventory, Occasion, Record, Revision, Run};
use lockage_core::refusal::{Cause, Meaning, Refusal};
use lockage_core::release::{Content, Hook, Member, Release, Resolved, Schedule};
use lockage_core::report::{Action, Conclusion, Report, Resource, Status};
use lockage_core::scope::{Defined, Scope};
use lockage_core::selector::{LabelSelector, Operator, Requirement, SelectBy, Selector};
use lockage_core::spec::{
    AppSpec, Approval, AssertBy, Assertion, CelAssertion, ChartOrigin, CollisionProtection, ConditionEqual,
    ConfigMapOrigin, CountOrText, DeletionPolicy, Dependency, DriftPolicy, ExposedCondition, FieldValue, FieldsEqual,
    GitOrigin, HealthRule, Helm, HttpOrigin, IgnoreFields, Kustomize, ObjectSettings, OciOrigin, PhaseObject, Probe,
    PruneSpec, Replace, SecretRef, Sops, Source, Suspension, Switch, Template, Truth,
};
use lockage_core::testing::{
    AppTest, Execution, Finding, HttpAnswer, HttpCheck, HttpRequest, Made, ResourceCheck, RunSpec, RunState, RunStatus,
    Step, StepState, TestName, TestSpec,
};
use lockage_core::trigger::{
    ActionParameters, Concurrency, ConditionSpec, EventSelector, FieldMatch, Firing, HttpProbe, Involved, Memory, Note,
    ObjectSelector, Origin, Picker, ProbeSpec, ResourceRef, Rule, Stage, Target, TriggerSpec, TriggerStatus,
    WantedCondition,
};
use lockage_core::write::{Draft, Takeover};
use lockage_core::{
    AppId, FieldProblem, GroupKind, Manifest, Object, ObjectRef, Place, Problem, app, assess, condition, diff, fields,
    health, id, keys, mask, object, order, patch, pointer, prune, record, release, report, salvage, scope, selector,
    spec, testing, trigger, words, write,
};
use lockage_engine as engine;
use lockage_engine::cluster::{
    Body, Call, Catalogue, Cluster, Connection, Endpoint, PatchType, Served, Stream, Transport,
};
use lockage_engine::inspect::{Descendant, Glance};
use lockage_engine::tester::{Next, Tester, Web, Witness};
use lockage_engine::{Event, Leadership, Listener, Plan, Purpose, Relay, Review, Single, Stop, Use};
use lockage_sandbox as sandbox;
use lockage_sandbox::Running;
use lockage_sandbox::programs::Sources;
use lockage_sandbox::testing::Sandbox;
use lockage_sandbox::testing::registry::Registry;
use lockage_source as source;
use lockage_source::{AppFile, ClusterFacts, Guarded, Isolation, ReadObject, Rendered, Unrendered};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::any;

trait Data: Clone + Debug + Send + Sync {}
impl<T: Clone + Debug + Send + Sync> Data for T {}
trait Serde: Serialize + DeserializeOwned {}
impl<T: Serialize + DeserializeOwned> Serde for T {}

fn core_crate() {
    calls! {
        app::APPROVED -> &str; app::FINALIZER -> &str; app::MOST_RESOURCES -> usize; app::RECONCILE -> &str;
        app::SHARD -> &str; app::backoff(Duration, u32, Duration) -> Duration;
        app::departure(&AppId, &Entry, &Observed) -> Option<Digest>; app::explain_failure(&Report) -> String;
        app::expose(&ExposedCondition, IntoIter<(&Resource, &Reading)>) -> Condition;
        app::find_cycle(&str, fn(&str) -> &'static [String]) -> Option<Vec<&str>>;
        app::read(&[ExposedCondition], &Object) -> Vec<Reading>; app::restores(Action) -> bool;
        app::rule(Errand, app::Situation, &Report, bool, Option<&str>) -> Ruling;
        assess::assess(assess::Situation, &Member, Digest, Option<&Entry>, &Observed) -> Need;
        assess::is_as_applied(Option<&Entry>, Digest, &Seen) -> bool; assess::ttl(&Member) -> Option<i64>;
        condition::clip(&str, usize) -> String; condition::find(&[Condition], &str) -> Option<&Condition>;
        condition::stamp(&mut [Condition], &[Condition], i64, Timestamp);
        condition::whole_seconds(Timestamp) -> Timestamp; diff::between(&Value, &Value) -> Vec<FieldChange>;
        diff::child_path(&str, &str) -> String; diff::comparable(&Object) -> Object;
        diff::estimate(&Object, &Object) -> Vec<FieldChange>;
        diff::name_immutable(&[&str], &[FieldChange]) -> String; fields::all(&Object);
        fields::applied_by(&Object, &str) -> Option<Managed>; fields::fingerprint(&Object, &str) -> Digest;
        fields::overridden(&Object, &Object, &str) -> BTreeSet<String>; fields::union(&mut Value, &Value);
        fields::walk(&Value, &Value, &mut String, &mut fn(&str, Option<&Value>)); health::CRD_ANNOTATION -> &str;
        health::explain(&Object, &Related) -> Explanation; health::is_explained_by_pods(&GroupKind) -> bool;
        id::kinds::ADMISSION -> &str; id::kinds::API_SERVICE -> (&str, &str); id::kinds::CLAIM -> (&str, &str);
        id::kinds::CLUSTER_ROLE -> (&str, &str); id::kinds::CLUSTER_ROLE_BINDING -> (&str, &str);
        id::kinds::CONFIG_MAP -> (&str, &str); id::kinds::CRD -> (&str, &str);
        id::kinds::DEPLOYMENT -> (&str, &str); id::kinds::HPA -> (&str, &str); id::kinds::JOB -> (&str, &str);
        id::kinds::MUTATING_WEBHOOK -> (&str, &str); id::kinds::NAMESPACE -> (&str, &str);
        id::kinds::POD -> (&str, &str); id::kinds::RBAC -> &str; id::kinds::ROLE -> (&str, &str);
        id::kinds::ROLE_BINDING -> (&str, &str); id::kinds::SECRET -> (&str, &str);
        id::kinds::SERVICE -> (&str, &str); id::kinds::SERVICE_ACCOUNT -> (&str, &str);
        id::kinds::STATEFUL_SET -> (&str, &str); id::kinds::VALIDATING_WEBHOOK -> (&str, &str);
        id::split_api_version(&str) -> (&str, &str); keys::APP -> &str; keys::APP_NAMESPACE -> &str;
        keys::COLLISION_PROTECTION -> &str; keys::LAST_APPLIED -> &str; keys::MANAGER -> &str;
        keys::MOVED_FROM -> &str; keys::PHASE -> &str; keys::PRUNE -> &str; keys::RECORD -> &str;
        keys::RECORD_OF -> &str; keys::RELEASED_MANAGER -> &str; keys::REPLACE -> &str; keys::REVISION -> &str;
        keys::WAIT -> &str; mask::COPIES -> [&str; 3]; mask::MASK -> &str; object::entries(&Value);
        object::items(&Value) -> &[Value]; object::items_mut(Option<&mut Value>) -> &mut [Value];
        object::text(&Value) -> &str; order::awaited_backends(&Release, &Member) -> Vec<usize>;
        order::tier(&ObjectRef) -> Tier; patch::conditional(&Object, &Value) -> Result<Value, String>;
        pointer::is_within(&str, &str) -> bool; pointer::push(&mut String, &str);
        pointer::remove(&mut Value, &str) -> Option<Value>; pointer::remove_all(&mut Value, Vec<String>);
        pointer::set(&mut Value, &str, Value); pointer::steps(&str);
        pointer::translate(&str, &Value, &Value) -> Option<String>;
        prune::fate(&AppId, &Entry, &Observed, bool) -> Fate; prune::is_claim_holder(&ObjectRef) -> bool;
        prune::strangers(&AppId, &Contents, &HashSet<String>) -> Vec<ObjectRef>; record::HISTORY -> usize;
        any() -> Inventory; record::marked_revision(&str) -> Option<u64>;
        record::revision_mark(u64, Option<&str>) -> String; release::asks_to_be_kept(&Object) -> bool;
        release::is_helm_test(&Object) -> bool; release::secrets_of(&[Member]) -> Secrets;
        report::plan_digest(&AppId, Digest, IntoIter<(&report::Change, &str)>) -> Digest; salvage::TOO_DEEP -> &str;
        salvage::lost_field(&Object) -> Option<&str>; salvage::parse(&_) -> Object;
        scope::built_in(&GroupKind) -> Option<Scope>; scope::is_built_in(&str) -> bool;
        selector::validate_union(&str, Value, &[(&str, Value, bool)], &mut Vec<FieldProblem>);
        spec::API_VERSION -> &str; spec::DEFAULT_PHASE -> &str; spec::OWN_CONDITIONS -> [&str; 6];
        spec::check_name(&str) -> Result<(), &'static str>; spec::check_namespace(&str) -> Result<(), &'static str>;
        testing::APP_TEST_LABEL -> &str; testing::RUN_LABEL -> &str; testing::derived_name(&str, &Value) -> String;
        testing::flatten(Step, &mut fn(&str) -> Result<Step, String>) -> Result<Vec<Step>, String>;
        testing::is_test(&Object) -> bool; testing::junit(IntoIter<(&str, &RunState)>) -> String;
        testing::lacking(&[String], IntoIter<&Object>) -> Vec<String>;
        testing::parse_duration(&str) -> Option<SignedDuration>; trigger::ACCOUNT_ANNOTATION -> &str;
        trigger::FIRING_LABEL -> &str; trigger::MOST_OBJECTS -> usize; trigger::TRIGGER_LABEL -> &str;
        words::count(usize, &str) -> String; words::some_of(&[String], usize) -> String;
        write::autoscaler_target(&Object) -> Option<ObjectRef>;
        write::excuse(&Release, &Member, &Refusal, &[ObjectRef], bool) -> Option<String>;
        write::is_scalable(&Member, &Object) -> bool; write::manager_for(&AppId, bool) -> String;
        write::release_patch(&Object) -> Value;
    }
    methods! {
        Addresses: [Data + Copy + Default + Eq] { check(This, IpAddr) -> Result<(), String>; }
        AppStatus: [Data + Default + PartialEq + Serde] {
            conclude(&This, &AppSpec, Option<&str>, Timestamp) -> Vec<Condition>; turns(&This, &This) -> Vec<app::Turn>;
            describe(&mut This, &Record, &Status);
        }
        ChangeStatus: [Data + Default + PartialEq + Serde]
        Delivery: [Data + Default + PartialEq + Serde]
        Errand: [Data + Copy + Eq]
        PlanStatus: [Data + Default + PartialEq + Serde] {
            new(&str, IntoIter<&report::Change>) -> This; objects(&This) -> String;
        }
        Reading: [Data + PartialEq]
        Reference: [Data + Default + PartialEq + Serde]
        ResourceStatus: [Data + PartialEq + Serde]
        RevisionStatus: [Data + PartialEq + Serde]
        RolloutStatus: [Data + Default + PartialEq + Serde]
        Ruling: [Data + Copy + Eq]
        app::Situation: [Data + Copy + Default + Eq] { new(&Record, Digest, bool, bool) -> This; }
        app::State: [Data + Copy + Default + Eq + Serde] { is_stalled(This) -> bool; because(This, &str) -> Delivery; }
        Strikes: [Data] {
            forgotten_after(Duration) -> This; add(&mut This, IntoIter<&ObjectRef>, Timestamp);
            is_habit(&This, &ObjectRef) -> bool; pause(&This, &ObjectRef, Timestamp) -> Duration;
        }
        Summary: [Data + Default + PartialEq + Serde]
        app::Turn: [Data + PartialEq]
        Need: [Data + PartialEq]
        assess::Situation<'static>: [Copy + Send + Sync]
        Condition: [Data + PartialEq + Serde] { new(&str, Option<bool>, &str, &str) -> This; holds(&This) -> bool; }
        FieldChange: [Data + PartialEq + Serde]
        Digest: [Data + Copy + Default + Display + Eq + Hash + Serde]
        Hasher: [Default + Send + Sync] {
            text(&mut This, &str) -> &mut This; digest(&mut This, Digest) -> &mut This;
            value(&mut This, &Value) -> &mut This; finish(&mut This) -> Digest;
        }
        Key: [Clone + Default + Eq + Send + Sync] { seal(&This, Digest) -> Digest; }
        Managed<'static>: [Copy + Send + Sync] {
            manager(This) -> &str; api_version(This) -> &str; is_apply(This) -> bool; subresource(This) -> &str;
            set(This) -> &Value; pointers(This, &Object) -> BTreeSet<String>;
        }
        Assertions: [Debug + Send + Sync] {
            new(&str, &[Assertion]) -> Result<This, String>; first_miss(&This, &Object) -> Option<String>;
            first_held(&This, &Object) -> Option<usize>;
        }
        health::Context: [Data + Copy + Default]
        Explanation: [Data + Default + Eq]
        Health: [Data + Copy + Display + Ord + Hash + Serde]
        Judge: [Data + Default] {
            new(&Rules) -> Result<This, String>; without_library(This) -> This;
            learn_crd(&mut This, GroupKind, &str) -> Result<(), String>;
            judge(&This, &Object, health::Context) -> Verdict;
        }
        Related: [Data + Default] { put(&mut This, Object); remove(&mut This, &ObjectRef); }
        Rules: [Data + Default + PartialEq + Serde] {
            gather(&AppSpec, &mut Vec<Manifest>) -> Result<(This, Vec<String>), Vec<Problem>>;
            unused_probes(&This, IntoIter<&Object>) -> Vec<String>;
        }
        Verdict: [Data + PartialEq] { plain(Health, &str, &str) -> This; }
        AppId: [Data + Default + Display + Ord + Hash] { parse(&str) -> Option<This>; }
        GroupKind: [Data + Default + Display + Ord + Hash + Serde] { new(&str, &str) -> This; }
        ObjectRef: [Data + Default + Display + Ord + Hash + Serde] {
            new(&str, &str, &str, &str) -> This; of_namespace(&str) -> This; group_kind(&This) -> GroupKind;
            gk(&This) -> (&str, &str); is_addressable(&This) -> bool; as_argument(&This) -> String;
        }
        FieldProblem: [Data + Eq] { new(String, String, String) -> This; }
        Manifest: [Data + PartialEq] { new(Object, Place) -> This; }
        Place: [Data + Default + Display + Ord + Serialize] { whole(&str) -> This; }
        Problem: [Data + Display + Ord + Serialize] { new(&Place, String, String) -> This; }
        Secrets: [Clone + Default + Send + Sync] {
            learn(&mut This, &Object); learn_patch(&mut This, &ObjectRef, &Value); extend(&mut This, This);
            add(&mut This, &str); scrub(&This, &str) -> String; scrub_closely(&This, &str) -> String;
            mask_changes(&This, &ObjectRef, bool, &mut [FieldChange]); mask_object(&This, &mut Object, bool);
        }
        Object: [Data + Default + PartialEq + Serde] {
            api_version(&This) -> &str; group(&This) -> &str; version(&This) -> &str; kind(&This) -> &str;
            gk(&This) -> (&str, &str); group_kind(&This) -> GroupKind; id(&This) -> ObjectRef; name(&This) -> &str;
            namespace(&This) -> &str; uid(&This) -> &str; resource_version(&This) -> &str;
            generation(&This) -> Option<i64>; is_terminating(&This) -> bool; label(&This, &str) -> Option<&str>;
            annotation(&This, &str) -> Option<&str>; condition(&This, &str) -> Option<&Value>;
            set(&mut This, &[&str], Value); take(&mut This, &[&str]) -> Option<Value>; set_label(&mut This, &str, &str);
            set_annotation(&mut This, &str, &str);
        }
        Observed: [Data] {
            seen(&This) -> Option<&Seen>; object(&This) -> Option<&Object>; verdict(&This, &AppId, &Entry) -> Verdict;
        }
        Seen: [Data] {
            of(Object, &str, Verdict) -> This; recall(Object, &Entry, &Judge) -> Option<This>; trim(&mut This);
            is_after(&This, &str) -> bool;
        }
        Tier: [Data + Copy + Ord]
        Marks: [Data + Default + PartialEq] {
            on(&Object) -> This; claimant(&This) -> Option<&AppId>; is_member(&This, &AppId, Option<&Entry>) -> bool;
            is_deletable(&This, &AppId, &Entry) -> bool;
        }
        Owner: [Data + Display + PartialEq] {
            of(&Object) -> This; yields_to(&This, &release::Settings, CollisionProtection) -> bool;
            remedy(&This, &release::Settings) -> String;
        }
        FieldPath: [Data + Display + PartialEq] {
            parse(&str) -> Result<This, String>; values(&This, &Value) -> Vec<&Value>;
            pointers(&This, &Value) -> Vec<String>;
        }
        Allowance: [Data + Eq + FromStr]
        Contents: [Data + Default]
        Fate: [Data + Eq]
        Guards: [Data + Default] {
            allows(&This, &ObjectRef, &str, &str) -> bool;
            too_many(&This, &[&ObjectRef], &[&ObjectRef], &Inventory, u64) -> Option<String>;
        }
        Limit: [Data + Copy + Display + Eq + FromStr]
        Applied: [Data + Copy + PartialEq + Serde]
        Blob: [Data + Eq + Hash + Serde]
        Entry: [Data + Default + PartialEq + Serde] { is_settled(&This, Digest) -> bool; }
        Occasion: [Data + Copy + Display + Eq + Serde]
        record::Outcome: [Data + Copy + Eq + Serde] { is_good(This) -> bool; }
        Record: [Data + Default + PartialEq] {
            active(&This) -> Option<&Revision>; previous_good(&This) -> Option<&Revision>;
            previous_healthy(&This) -> Option<&Revision>; begin(&mut This, Revision);
        }
        Revision: [Data + PartialEq + Serde]
        Run: [Data + PartialEq + Serde]
        Cause: [Data + PartialEq]
        Meaning: [Data + Copy + Eq]
        Refusal: [Data + Default + Display + PartialEq] {
            no_answer(String) -> This; from_response(u16, &[u8]) -> This; meaning(&This) -> Meaning;
            immutable_fields(&This) -> Vec<&str>; is_only_allocation(&This) -> bool;
        }
        Content: [Data + Default] {
            resolve(This, Option<&str>, fn(&GroupKind) -> Option<Scope>) -> Result<Resolved, Vec<Problem>>;
        }
        Hook: [Data + Default + PartialEq] { moment(&This, Occasion) -> Option<_>; }
        Member: [Data] {
            is_confidential(&This) -> bool; digest(&This, &Key) -> Digest; hook(&This) -> Option<&Hook>;
            runs_once(&This) -> bool;
        }
        Release: [Data] {
            new(AppId, Content, fn(&GroupKind) -> Option<Scope>) -> Result<This, Vec<Problem>>;
            delete_hooks(This) -> This; index_of(&This, &ObjectRef) -> Option<usize>;
            definition(&This, &GroupKind) -> Option<usize>; prerequisites(&This, &Member);
            digest(&This, &Key) -> Digest; digest_of_members(IntoIter<Digest>) -> Digest;
        }
        Resolved: [Send + Sync]
        Schedule: [Data + Default + PartialEq] { of(&Release, Occasion) -> This; name_of(&This, usize) -> &str; }
        release::Settings: [Data + Default + PartialEq]
        Action: [Data + Copy + Ord + Serialize]
        report::Change: [Data + Serialize] {
            new(&ObjectRef, &str, Action) -> This; unverified(This, String) -> This; refused(This, String) -> This;
            noting(This, String) -> This;
        }
        Conclusion: [Data + Copy + Default + Eq + Serialize]
        Report: [Data + Default + Serialize] { of(&AppId) -> This; count(&This, Action) -> usize; }
        Resource: [Data + PartialEq + Serialize] { new(ObjectRef, &str, Verdict) -> This; }
        report::State: [Data + Copy + Eq + Serialize]
        Status: [Data + PartialEq + Serialize] {
            headline(&This) -> String; new(&AppId, &Record, Vec<(Resource, bool)>) -> This;
        }
        Defined: [Data + Eq] { by(&Object) -> Option<This>; }
        Scope: [Data + Copy + Eq]
        LabelSelector: [Data + Default + PartialEq + Serde] { matches(&This, fn(&str) -> Option<&'static str>) -> bool; }
        Operator: [Data + Copy + Eq + Serde]
        Requirement: [Data + PartialEq + Serde]
        SelectBy: [Data + Copy + Eq + Serde]
        Selector: [Data + Display + PartialEq + Serde] {
            of_kind(GroupKind) -> This; matches(&This, &Object) -> bool; validate(&This, &str, &mut Vec<FieldProblem>);
        }
        AppSpec: [Data + Default + PartialEq + Serde] {
            interval(&This) -> Duration; resumes(&This) -> Option<Timestamp>; is_suspended(&This, Timestamp) -> bool;
            take_control(&mut This) -> This; validate(&This) -> Vec<FieldProblem>; named_tests(&This) -> Vec<String>;
            runs_helm_tests(&This) -> bool; test_steps(&This) -> Vec<Step>;
        }
        Approval: [Data + Copy + Default + Eq + Serde]
        AssertBy: [Data + Copy + Eq + Serde]
        Assertion: [Data + PartialEq + Serde]
        CelAssertion: [Data + PartialEq + Serde]
        ChartOrigin: [Data + Default + PartialEq + Serde]
        CollisionProtection: [Data + Copy + Default + Eq + Serde]
        ConditionEqual: [Data + PartialEq + Serde]
        ConfigMapOrigin: [Data + Default + PartialEq + Serde]
        CountOrText: [Data + PartialEq + Serde]
        DeletionPolicy: [Data + Copy + Default + Eq + Serde]
        Dependency: [Data + PartialEq + Serde]
        DriftPolicy: [Data + Copy + Default + Eq + Serde]
        ExposedCondition: [Data + PartialEq + Serde]
        FieldValue: [Data + PartialEq + Serde]
        FieldsEqual: [Data + PartialEq + Serde]
        GitOrigin: [Data + Default + PartialEq + Serde]
        HealthRule: [Data + Default + PartialEq + Serde] {
            group(&This) -> &str; named_kinds(&This); covers(&This, (&str, &str)) -> bool; expressions(&This);
            validate(&This, &str, &mut Vec<FieldProblem>);
        }
        Helm: [Data + Default + PartialEq + Serde]
        HttpOrigin: [Data + Default + PartialEq + Serde]
        IgnoreFields: [Data + PartialEq + Serde]
        Kustomize: [Data + Default + PartialEq + Serde]
        ObjectSettings: [Data + PartialEq + Serde]
        OciOrigin: [Data + Default + PartialEq + Serde]
        spec::Phase: [Data + Default + PartialEq + Serde]
        PhaseObject: [Data + PartialEq + Serde]
        Probe: [Data + PartialEq + Serde] { validate(&This, &str, &mut Vec<FieldProblem>); }
        PruneSpec: [Data + Default + PartialEq + Serde]
        Replace: [Data + Copy + Default + Eq + Serde]
        SecretRef: [Data + Default + PartialEq + Serde]
        Sops: [Data + Default + PartialEq + Serde]
        Source: [Data + Default + PartialEq + Serde] {
            is_chart(&This) -> bool; secret_ref(&This) -> Option<&SecretRef>;
            validate(&This, &str, &mut Vec<FieldProblem>);
        }
        Suspension: [Data + Default + PartialEq + Serde]
        Switch: [Data + Copy + Eq + Serde]
        Template: [Data + Default + PartialEq + Serde]
        Truth: [Data + Copy + Eq + Serde]
        AppTest: [Data + Default + PartialEq + Serde] { validate(&This, &str, &mut Vec<FieldProblem>); }
        testing::Context: [Data + Default + PartialEq + Serde] {
            of(&str, &Object) -> This; bounded(IntoIter<(String, String)>) -> BTreeMap<String, String>;
        }
        Execution: [Data + Copy + Default + Eq + Serde]
        Finding: [Debug + PartialEq + Send + Sync]
        HttpAnswer: [Send + Sync]
        HttpCheck: [Data + Default + PartialEq + Serde] {
            request(&This, &testing::Context, Duration) -> HttpRequest; judge(&This, &HttpAnswer) -> Result<(), String>;
        }
        HttpRequest: [Data + Default]
        Made: [Data + Default + PartialEq + Serde]
        testing::Phase: [Data + Copy + Default + Eq + Serde] { is_over(This) -> bool; }
        ResourceCheck: [Data + Default + PartialEq + Serde]
        RunSpec: [Data + Default + PartialEq + Serde]
        RunState: [Data + Default + PartialEq + Serde] {
            only(&This, usize) -> Option<This>; followed_by(&This, This) -> Option<This>;
            recorded(&Record, u64, usize, Timestamp) -> This; of(&[Step]) -> This; current(&This) -> Option<usize>;
            begin(&mut This, usize, Timestamp); conclude(&mut This, usize, Result<(), String>, u32, Timestamp);
            end(&mut This, testing::Phase, &str, Timestamp);
        }
        RunStatus: [Data + Default + PartialEq + Serde]
        Step: [Data + PartialEq] {
            read(&Object) -> Result<This, String>; new(&str, &str, TestSpec) -> This;
            workflow(&str, &str, &testing::Context) -> This;
            object(&This, &str, &str, &testing::Context) -> Option<Object>;
            judge(&This, &Object, health::Context) -> Finding;
        }
        StepState: [Data + Default + PartialEq + Serde]
        TestName: [Data + PartialEq + Serde]
        TestSpec: [Data + Default + PartialEq + Serde] {
            timeout(&This) -> SignedDuration; validate(&This, &str, &mut Vec<FieldProblem>);
            read(&Value) -> Result<This, String>;
        }
        ActionParameters: [Data + Default + DeserializeOwned]
        trigger::Comparison: [Data + Copy + Eq + DeserializeOwned]
        Concurrency: [Data + Copy + Default + Eq + DeserializeOwned] { turn(This, bool, bool) -> trigger::Turn; }
        ConditionSpec: [Data + Default + DeserializeOwned]
        EventSelector: [Data + Default + PartialEq + Serde]
        FieldMatch: [Data + DeserializeOwned]
        Firing: [Data + PartialEq + Serde] {
            object_or_name(&This, &str) -> Arc<Object>; probed(&mut This, Result<(), String>, Timestamp);
            deadline(&This, &Rule) -> Timestamp;
        }
        HttpProbe: [Data + Default + DeserializeOwned]
        Involved: [Data + Default + PartialEq + Serde]
        Memory: [Data + Default + PartialEq + Serde] {
            context(&This, &Rule, &Firing, &str) -> testing::Context; tracked(&This) -> usize; matched(&This) -> usize;
            kind_is_absent(&mut This, &Rule, Option<Origin>, Timestamp); begin_anew(&mut This, Timestamp, Timestamp);
            listed(&mut This, &Rule, &[Arc<Object>], Option<Origin>, Timestamp);
            changed(&mut This, &Rule, &Arc<Object>, Timestamp);
            deleted(&mut This, &Rule, &str, Option<&Arc<Object>>, Timestamp);
            close(&mut This, Digest, trigger::Outcome, &str, Timestamp); expire(&mut This, &Rule, Timestamp);
            due(&This, &Rule, Timestamp) -> Vec<Firing>; holds(&This, &str) -> bool;
        }
        Note: [Data + PartialEq + Serde]
        ObjectSelector: [Data + Default + DeserializeOwned]
        Origin: [Data + Copy] { of(&Object) -> Option<This>; }
        trigger::Outcome: [Data + Copy + Eq + Serde]
        Picker: [Data] { covers(&This, &Object) -> bool; picks(&This, &Object) -> bool; is_exact(&This) -> bool; }
        ProbeSpec: [Data + Default + DeserializeOwned]
        ResourceRef: [Data + Default + Serde]
        Rule: [Debug + Send + Sync] {
            read(&Object) -> Result<This, String>; resolve(&mut This, &GroupKind, bool);
            context(&This, &Object) -> testing::Context; probes(&This, &Object) -> Result<Vec<HttpRequest>, String>;
        }
        Stage: [Data + Copy + Ord + Serde]
        Target: [Data + PartialEq]
        TriggerSpec: [Data + Default + DeserializeOwned]
        TriggerStatus: [Data + Default + PartialEq + Serde]
        trigger::Turn: [Data + Copy + Eq]
        WantedCondition: [Data + DeserializeOwned]
        write::Comparison: [Data + Default + PartialEq] { of(Draft, &Object, &Object) -> Option<This>; }
        Draft<'static>: [Copy + Send + Sync] {
            manager(&This) -> String; over(This, &Object) -> This; for_post(&This, &str) -> Object;
            for_create(&This, &str) -> Object; for_update(&This, &Object, Option<&str>) -> Object;
            kept(&This, &Object) -> Vec<String>; kapp_labels(&Object) -> Vec<String>;
        }
        Takeover<'static>: [Clone + Send + Sync] {
            of(&Object, &Object, bool) -> Option<This>; deployers(&This) -> BTreeSet<&str>; patch(&This) -> Value;
            first_dry_run(&This, Object) -> Object; second_dry_run(&This, &Object, &Object) -> Value;
        }
    }
    literals! {
        Addresses { loopback: bool, link_local: bool, }
        AppStatus {
            observed_generation: i64, conditions: Vec<Condition>, delivery: Delivery, health: Option<Health>,
            summary: Summary, resources: Vec<ResourceStatus>, revision: Option<u64>, commit: Option<String>,
            history: Vec<RevisionStatus>, rollout: Option<RolloutStatus>, plan: Option<PlanStatus>,
            drift: Option<PlanStatus>, last_handled_reconcile: Option<String>, ..
        }
        ChangeStatus { id: Reference, action: String, message: String, diff: Vec<String>, }
        Delivery { state: app::State, message: String, }
        PlanStatus { digest: String, total: usize, changes: Vec<ChangeStatus>, }
        Reading { entry: usize, condition: Option<Condition>, }
        Reference { group: String, kind: String, namespace: String, name: String, }
        ResourceStatus { id: Reference, health: Health, reason: String, message: String, }
        RevisionStatus {
            number: u64, outcome: String, started: Timestamp, commit: Option<String>, rollback_of: Option<u64>,
            message: String,
        }
        RolloutStatus { phase: String, number: usize, of: usize, waiting_for: Vec<ResourceStatus>, }
        app::Situation { fresh: bool, writes: bool, settled: bool, rolled_back: bool, .. }
        Summary {
            total: usize, healthy: usize, progressing: usize, degraded: usize, suspended: usize, missing: usize,
            unknown: usize,
        }
        app::Turn { warning: bool, reason: String, message: String, }
        assess::Situation { app: &AppId, revision: u64, fresh: bool, retry: bool, protection: CollisionProtection, }
        Condition {
            kind: String, status: String, reason: String, message: String, observed_generation: i64,
            last_transition_time: Timestamp,
        }
        FieldChange { path: String, old: Value, new: Value, }
        health::Context { has_status: Option<bool>, now: Option<Timestamp>, }
        Explanation { causes: Vec<String>, degraded: Option<(String, String)>, }
        Verdict {
            health: Health, reason: String, message: String, rule: String, blocks: bool, is_final: bool,
            expires: Option<Timestamp>,
        }
        AppId { namespace: String, name: String, }
        GroupKind { group: String, kind: String, }
        ObjectRef { group: String, kind: String, namespace: String, name: String, }
        FieldProblem { pointer: String, message: String, remedy: String, }
        Manifest { object: Object, place: Place, confidential: Vec<String>, unstable: Vec<String>, }
        Place { file: Arc<str>, line: usize, column: usize, }
        Problem { place: Place, message: String, remedy: String, }
        Seen {
            marks: Marks, resource_version: String, fingerprint: Digest, terminating: bool, asks_to_be_kept: bool,
            owners: Vec<String>, revision: Option<u64>, verdict: Verdict, stamp: Option<Digest>, object: Option<Object>,
        }
        Marks { uid: String, labelled: Option<AppId>, applied: bool, labels_applied: bool, }
        Contents { objects: Vec<Object>, kinds: HashSet<GroupKind>, }
        Guards { max: Option<Limit>, allow_empty: bool, allowed: Vec<Allowance>, }
        Applied { digest: Digest, fingerprint: Digest, }
        Blob { id: String, chunks: usize, }
        Entry {
            version: String, plural: String, phase: String, rank: usize, since: u64, left: Option<u64>, wanted: Digest,
            uid: Option<String>, intent: bool, applied: Option<Applied>, settled: Option<Digest>, run: Option<Run>,
            shared: bool, keep: bool, hook: bool, helm_release: Option<String>, ..
        }
        Record { revisions: Vec<Revision>, rules: Rules, inventory: Inventory, .. }
        Revision {
            number: u64, digest: Digest, members_digest: Digest, objects: usize, occasion: Occasion,
            rollback_of: Option<u64>, commit: Option<String>, author: Option<String>, started: Timestamp,
            attempted: Timestamp, finished: Option<Timestamp>, outcome: record::Outcome, message: String,
            gates_passed: usize, tests: Option<RunState>, delete_hooks: bool, manifests: Vec<Blob>,
        }
        Cause { field: String, message: String, }
        Refusal { code: u16, reason: String, message: String, causes: Vec<Cause>, }
        Content { spec: AppSpec, manifests: Vec<Manifest>, rules: Option<Rules>, }
        Hook { runs: Vec<(Occasion, _)>, delete_when_succeeded: bool, delete_when_failed: bool, }
        Resolved { spec: AppSpec, rules: Rules, members: Vec<Member>, warnings: Vec<String>, }
        Schedule { phases: Vec<String>, phase_of: Vec<Option<usize>>, after: usize, }
        release::Settings {
            phase: String, keep: bool, replace: Replace, unwaited: bool, moved_from: Option<AppId>,
            collision_protection: Option<CollisionProtection>, foreign: _,
        }
        report::Change {
            id: ObjectRef, phase: String, action: Action, verified: bool, message: String, diff: Vec<FieldChange>,
            state: report::State, object: Option<Object>,
        }
        Report {
            app: String, namespace: String, revision: u64, result: Conclusion, message: String, digest: String,
            changes: Vec<report::Change>, unchanged: usize, tests: Vec<StepState>, waiting: Vec<Resource>,
            problems: Vec<Problem>, warnings: Vec<String>, rollback: Option<Box<Report>>, carried_out: bool, ..
        }
        Resource {
            id: ObjectRef, health: Health, reason: String, message: String, rule: String, causes: Vec<String>,
            phase: String,
        }
        Status {
            app: String, namespace: String, revision: u64, health: Health, message: String, resources: Vec<Resource>,
        }
        Defined { kind: GroupKind, plural: String, scope: Scope, versions: Vec<(String, bool)>, }
        LabelSelector { match_labels: Option<BTreeMap<String, String>>, match_expressions: Option<Vec<Requirement>>, }
        Requirement { key: String, operator: Operator, values: Vec<String>, }
        Selector {
            by: SelectBy, group_kind: Option<GroupKind>, label: Option<LabelSelector>, name: Option<String>,
            namespace: Option<String>,
        }
        AppSpec {
            sources: Vec<Source>, target_namespace: Option<String>, collision_protection: Option<CollisionProtection>,
            phases: Vec<spec::Phase>, progression_probes: Vec<Probe>, health_rules: Vec<HealthRule>,
            progress_deadline_minutes: Option<u32>, degraded_grace_seconds: Option<u32>,
            ignore_fields: Vec<IgnoreFields>, object_settings: Vec<ObjectSettings>, prune: Option<PruneSpec>,
            tests: Vec<AppTest>, rollback_on_failure: bool, interval: Option<String>,
            service_account_name: Option<String>, suspend: bool, suspension: Option<Suspension>,
            depends_on: Vec<Dependency>, drift_policy: Option<DriftPolicy>, approval: Option<Approval>,
            deletion_policy: Option<DeletionPolicy>, expose_conditions: Vec<ExposedCondition>, ..
        }
        Assertion {
            by: AssertBy, condition_equal: Option<ConditionEqual>, fields_equal: Option<FieldsEqual>,
            field_value: Option<FieldValue>, cel: Option<CelAssertion>,
        }
        CelAssertion { expression: String, message: Option<String>, }
        ChartOrigin { repository: String, name: String, version: Option<String>, secret_ref: Option<SecretRef>, }
        ConditionEqual { kind: String, status: Truth, }
        ConfigMapOrigin { name: String, key: Option<String>, }
        Dependency { name: String, .. }
        ExposedCondition { kind: String, selector: Selector, condition: Option<String>, }
        FieldValue { field_path: String, value: String, }
        FieldsEqual { field_a: String, field_b: String, }
        GitOrigin { url: String, reference: Option<String>, path: Option<String>, secret_ref: Option<SecretRef>, }
        HealthRule {
            group: Option<String>, api_version: Option<String>, kind: Option<String>, kinds: Vec<String>,
            suspended: Option<String>, held: Option<String>, in_progress: Option<String>, failed: Option<String>,
            current: String, message: Option<String>,
        }
        Helm {
            release_name: Option<String>, values: Map<String, Value>, values_files: Vec<String>, skip_crds: bool, ..
        }
        HttpOrigin { url: String, sha256: Option<String>, path: Option<String>, secret_ref: Option<SecretRef>, }
        IgnoreFields { selector: Selector, paths: Vec<String>, }
        Kustomize { .. }
        ObjectSettings {
            selector: Selector, phase: Option<String>, prune: Option<Switch>, replace: Option<Replace>,
            wait: Option<Switch>, moved_from: Option<String>, collision_protection: Option<CollisionProtection>,
        }
        OciOrigin {
            url: String, reference: Option<String>, path: Option<String>, secret_ref: Option<SecretRef>, insecure: bool,
        }
        spec::Phase {
            name: String, select: Vec<Selector>, objects: Vec<PhaseObject>,
            collision_protection: Option<CollisionProtection>, ..
        }
        PhaseObject { object: Value, collision_protection: Option<CollisionProtection>, }
        Probe { selector: Selector, assertions: Vec<Assertion>, }
        PruneSpec { enabled: Option<bool>, max: Option<CountOrText>, }
        SecretRef { name: String, }
        Sops { secret_ref: SecretRef, }
        Source {
            path: Option<String>, inline: Option<Vec<Value>>, git: Option<GitOrigin>, oci: Option<OciOrigin>,
            http: Option<HttpOrigin>, chart: Option<ChartOrigin>, config_map: Option<ConfigMapOrigin>,
            kustomize: Option<Kustomize>, helm: Option<Helm>, template: Option<Template>, sops: Option<Sops>, ..
        }
        Suspension { by: Option<String>, reason: Option<String>, until: Option<Timestamp>, }
        Template { values: Map<String, Value>, values_files: Vec<String>, }
        AppTest { name: String, spec: Option<TestSpec>, namespace: Option<String>, helm_hooks: bool, }
        testing::Context {
            event: String, kind: String, name: String, namespace: String, uid: String, generation: Option<i64>,
            labels: BTreeMap<String, String>, annotations: BTreeMap<String, String>, config: BTreeMap<String, String>,
            tags: BTreeMap<String, String>,
        }
        HttpAnswer { status: u16, body: String, }
        HttpCheck {
            url: String, method: Option<String>, headers: BTreeMap<String, String>, body: String, status: Option<u32>,
            body_contains: String,
        }
        HttpRequest {
            method: String, url: String, headers: BTreeMap<String, String>, body: String, patience: Duration,
        }
        Made { id: ObjectRef, version: String, uid: String, }
        ResourceCheck { object: Value, probes: Vec<Assertion>, failure_probes: Vec<Assertion>, }
        RunSpec {
            test: String, execution: Execution, context: testing::Context, trigger: String,
            service_account_name: Option<String>, abort: bool,
        }
        RunState {
            phase: testing::Phase, message: String, started: Option<Timestamp>, finished: Option<Timestamp>,
            steps: Vec<StepState>, objects: Vec<Made>,
        }
        RunStatus { state: RunState, conditions: Vec<Condition>, }
        Step { name: String, namespace: String, spec: TestSpec, verbatim: bool, }
        StepState {
            name: String, phase: testing::Phase, attempt: u32, started: Option<Timestamp>, finished: Option<Timestamp>,
            message: String, log: String, ..
        }
        TestName { name: String, }
        TestSpec {
            job: Option<Value>, http: Option<HttpCheck>, resource: Option<ResourceCheck>, suite: Option<Vec<TestName>>,
            timeout: Option<String>, retries: Option<u32>, history_limit: Option<u32>,
            service_account_name: Option<String>, ..
        }
        ActionParameters {
            config: BTreeMap<String, String>, tags: BTreeMap<String, String>, others: BTreeMap<String, Value>,
        }
        ConditionSpec {
            conditions: Vec<WantedCondition>, assertions: Vec<Assertion>, healthy: bool, timeout: u32, delay: u32,
        }
        EventSelector { reason: String, involved_object: Involved, }
        FieldMatch { path: String, operator: trigger::Comparison, value: String, }
        Firing {
            id: Digest, uid: String, namespace: String, name: String, generation: Option<i64>, stage: Stage,
            since: Timestamp, awaited: String, object: Option<Arc<Object>>,
        }
        HttpProbe { scheme: String, host: String, port: u32, path: String, headers: BTreeMap<String, String>, }
        Involved { kind: String, name: String, }
        Note { time: Timestamp, outcome: trigger::Outcome, object: String, message: String, }
        ObjectSelector {
            name: String, name_regex: String, namespace: String, namespace_regex: String,
            label_selector: Option<LabelSelector>,
        }
        ProbeSpec { probes: Vec<HttpProbe>, timeout: u32, delay: u32, }
        ResourceRef { group: String, version: String, kind: String, }
        Target { name: String, version: String, }
        TriggerSpec {
            resource: String, resource_ref: Option<ResourceRef>, resource_selector: ObjectSelector,
            selector: Option<LabelSelector>, event_selector: EventSelector, event: String, matches: Vec<FieldMatch>,
            condition_spec: ConditionSpec, probe_spec: ProbeSpec, delay: Option<String>, action: Option<String>,
            action_parameters: ActionParameters, execution: Execution, test_selector: ObjectSelector,
            concurrency_policy: Concurrency, disabled: bool, service_account_name: Option<String>,
            others: BTreeMap<String, Value>,
        }
        TriggerStatus {
            observed_generation: i64, conditions: Vec<Condition>, watching: String, matched: usize, pending: usize,
            fired: u64, unhonoured: Vec<String>, recent: Vec<Note>,
        }
        WantedCondition { kind: String, status: String, reason: String, ttl: u32, }
        write::Comparison { diff: Vec<FieldChange>, notes: Vec<String>, }
        Draft { app: &AppId, member: &Member, shared: bool, autoscaled: bool, withhold_ttl: bool, }
    }
    fields! {
        Key { 0: [u8; 32], }
        Managed { 0: &Value, }
        Object { 0: Value, }
        Member {
            id: ObjectRef, object: Object, place: Place, settings: release::Settings, ignored: Vec<FieldPath>,
            unstable: Vec<String>, confidential: Vec<String>,
        }
        Release { app: AppId, spec: AppSpec, rules: Rules, members: Vec<Member>, warnings: Vec<String>, }
        Memory { firings: Vec<Firing>, fired: u64, recent: Vec<Note>, news: Vec<Note>, }
        Picker { name: String, namespace: String, }
        Rule { spec: TriggerSpec, target: Target, objects: Picker, tests: Picker, unhonoured: Vec<String>, }
    }
    variants! {
        Errand { Deliver, Repair, Inspect, Finish, Release, }
        Ruling { Proceed, Idle, AwaitApproval, Drift, RolledBack, }
        app::State {
            Pending, DependencyNotReady, AwaitingApproval, RollingOut, Deleting, Delivered, Held, Invalid,
            NoServiceAccount, DependencyCycle, SourceFailed, Failed, RolledBack,
        }
        Need { Nothing, Create, Recreate, Compare, Share, Rerun, Adopt(Owner), Collision(Owner), Unknown, }
        Health { Healthy, Suspended, Unknown, Progressing, Missing, Degraded, }
        Observed { Present(Box<Seen>), Absent, Unreadable(Refusal), }
        Tier { Container, Policy, Support, Workload, Extension, Custom, }
        Owner {
            App(AppId), Controller { kind: String, name: String }, Helm { namespace: String, release: String },
            Writer(Option<String>),
        }
        Fate { Forget, Orphan, Delete, Await, Unknown, }
        Limit { Count(usize), Percent(usize), }
        Occasion { Install, Upgrade, Rollback, Delete, }
        record::Outcome { Progressing, Succeeded, Applied, Held, TimedOut, Interrupted, Failed, Superseded, Deleting, }
        Run { Unwatched, Succeeded, Failed { message: String }, }
        Meaning { Unavailable, NoAccess, Invalid, Denied, NotFound, Conflict, }
        Action { Create, Update, Replace, Adopt, Delete, Orphan, Hold, }
        Conclusion { Planned, Unchanged, Succeeded, Held, Failed, }
        report::State { Pending, Done, Refused, }
        Scope { Namespaced, Cluster, }
        Operator { In, NotIn, Exists, DoesNotExist, }
        SelectBy { GroupKind, Label, }
        Approval { Automatic, Manual, }
        AssertBy { ConditionEqual, FieldsEqual, FieldValue, CEL, }
        CollisionProtection { Prevent, IfNoController, None, }
        CountOrText { Count(u64), Text(String), }
        DeletionPolicy { Delete, Orphan, Keep, }
        DriftPolicy { Repair, Report, }
        Replace { Never, WhenImmutable, }
        Switch { Enabled, Disabled, }
        Truth { True, False, }
        Execution { Test, TestSuite, TestWorkflow, }
        Finding { Passed, Failed(String), Waiting(String), }
        testing::Phase { Pending, Running, Passed, Failed, Aborted, }
        trigger::Comparison { Equals, NotEquals, Exists, NotExists, Changed, ChangedTo, ChangedFrom, }
        Concurrency { Allow, Forbid, Replace, Queue, }
        trigger::Outcome { Fired, Skipped, TimedOut, }
        Stage { Conditions, Probes, Ready, }
        trigger::Turn { Run, AbortOthersAndRun, Wait, Skip(&'static str), }
    }
}

fn source_crate() {
    calls! {
        any() -> ReadObject; source::app_of_object(Value) -> Result<AppFile, Vec<Problem>>;
        source::needs_cluster(&source::Request, Option<&AppFile>) -> bool;
        source::parse_manifests(Vec<u8>, &str) -> Result<Vec<Manifest>, Vec<Problem>>;
        source::parse_value(&str, &str) -> Result<Value, Vec<Problem>>;
        source::read_app(&Path) -> Result<AppFile, Vec<Problem>>;
        source::read_objects(&[String]) -> Result<Vec<Manifest>, Vec<Problem>>;
        source::read_value(&str, &[String], &[PathBuf]) -> Result<Value, Vec<Problem>>;
        source::render(&source::Request, Option<&AppFile>, &(dyn Fn(&str) + Sync)) -> Result<Rendered, Vec<Problem>>;
        source::serve_render(std::fs::File, std::fs::File) -> std::io::Result<()>;
        source::to_yaml(&Value) -> String;
    }
    methods! {
        AppFile: [Data] { place_of(&This, &str) -> Place; }
        ClusterFacts: [Data + Default]
        Guarded: [Clone + Send + Sync] {
            new(Addresses) -> Result<This, String>; request(&This, _, &str) -> Result<_, String>; describe(_) -> String;
        }
        Isolation: [Clone + Send + Sync] {
            new(fn() -> Command, u64) -> std::io::Result<This>;
            render(&This, &source::Request, Value) -> Result<Rendered, Unrendered>;
        }
        Rendered: [Data + Default]
        source::Request: [Clone + Default + Send + Sync] { has_sources(&This) -> bool; }
        Unrendered: [Debug + Send + Sync]
    }
    literals! {
        ClusterFacts {
            version: String, api_versions: Vec<String>, upgrade: bool, kubeconfig: Option<PathBuf>,
            context: Option<String>,
        }
        Rendered {
            manifests: Vec<Manifest>, warnings: Vec<String>, notes: Vec<String>, commit: Option<String>,
            author: Option<String>, unstable: Vec<(usize, Vec<String>)>, ..
        }
        source::Request {
            files: Vec<String>, kustomize: Vec<String>, charts: Vec<String>, set: Vec<String>, values: Vec<PathBuf>,
            app_name: String, namespace: String, cluster: Option<ClusterFacts>, read_object: Option<ReadObject>,
            timeout: Option<Duration>, env: BTreeMap<String, String>, confined: Option<Addresses>, ..
        }
        Unrendered { problems: Vec<Problem>, crowded_out: bool, }
    }
    fields! {
        AppFile { name: String, namespace: Option<String>, spec: AppSpec, place: Place, }
    }
}

fn engine_crate() {
    calls! {
        any() -> Listener; any() -> Relay; engine::app_endpoint() -> Endpoint;
        engine::apps(&Cluster, &str).await -> Result<Vec<AppId>, engine::Error>;
        engine::claim(&Cluster, &AppId, Option<&str>, &str).await -> Result<(), engine::Error>; any() -> Body;
        any() -> Transport; engine::cluster::WINDOW -> usize; engine::cluster::locked(&std::sync::Mutex<u8>);
        engine::deliver(&Cluster, &engine::Request, &Stop, fn(&Plan, &Report) -> Ready<Review>).await -> Result<Report, engine::Error>;
        engine::follow(&Cluster, &AppId, fn(&Status)).await -> engine::Error;
        engine::inspect::descendants(&Cluster, &Record).await -> BTreeMap<ObjectRef, Vec<Descendant>>;
        engine::inspect::glances(&Cluster, &str).await -> Result<Vec<Glance>, engine::Error>;
        engine::inspect::revision_changes(&Cluster, &AppId, &Record, u64).await -> Result<Vec<report::Change>, engine::Error>;
        engine::read_ahead(&Cluster, &AppId).await -> Result<(), engine::Error>;
        engine::record(&Cluster, &AppId).await -> Result<Record, engine::Error>;
        engine::sight(&Cluster, &AppId, &Record, &[(&ObjectRef, &Entry)], fn(&Object)).await -> Result<Vec<engine::Sighting>, engine::Error>;
        engine::status(&Cluster, &AppId, &Record).await -> Result<Status, engine::Error>;
        engine::tester::fetch_tests(&Cluster, &str, &[String], &[&Object]).await -> Result<Vec<Object>, engine::Error>;
        engine::tester::remove(&Cluster, &Made).await -> Result<(), engine::Error>;
    }
    methods! {
        engine::Error: [Debug + Display + Send + Sync] { is_transient(&This) -> bool; }
        Event: [Data]
        Leadership: [Send + Sync] {
            acquire(&Cluster, &str, &str, &str).await -> Result<This, engine::Error>; guard(&This, &Cluster) -> Cluster;
            lost(&This).await; release(This).await;
        }
        engine::Options: [Data + Default]
        Plan: [Send + Sync] {
            situation(&This) -> app::Situation; report(&This) -> Report;
            helm_releases(&This) -> BTreeSet<(String, String)>;
            make(&Cluster, &engine::Request, Use).await -> Result<This, engine::Error>;
        }
        Purpose: [Data + Copy + Eq]
        engine::Request: [Clone + Send + Sync] {
            apply(&Cluster, &AppId, Content, engine::Options).await -> Result<This, engine::Error>;
            rollback(&Cluster, &AppId, Option<u64>, engine::Options).await -> Result<This, engine::Error>;
            repair(&Cluster, &AppId, engine::Options).await -> Result<This, engine::Error>;
            delete(&Cluster, &AppId, bool, engine::Options).await -> Result<This, engine::Error>; app(&This) -> &AppId;
        }
        Review: [Data + Copy + Eq]
        engine::Sighting: [Data + PartialEq]
        Single: [Send + Sync] {
            find(&Cluster, &str, &str, bool).await -> Result<This, engine::Error>;
            patch(&This, &Value, Option<PatchType>).await -> Result<Report, engine::Error>;
            absent(&This).await -> Result<Report, engine::Error>;
        }
        Stop: [Clone + Default + Send + Sync] { request(&This); is_requested(&This) -> bool; requested(&This).await; }
        Use: [Copy + Eq + Send + Sync]
        Call: [Data + Eq + Hash] {
            get(String) -> This; subresource(This, &str) -> This; with(This, &str, &str) -> This;
            dry_run(This, bool) -> This; metadata_list(This) -> This; metadata(This) -> This; quiet(This) -> This;
        }
        Catalogue: [Send + Sync] { all(&This); stored(&This); named(&This, &str) -> Vec<Arc<Endpoint>>; }
        engine::cluster::Change: [Data]
        Cluster: [Clone + Send + Sync] {
            send(&This, &Call).await -> Result<_, Refusal>;
            discover(&This, &BTreeSet<(GroupKind, String)>).await -> Result<(), engine::Error>;
            rediscover(&This, &GroupKind, &str).await -> Served; served(&This, &GroupKind, &str) -> Served;
            catalogue(&This).await -> Result<Catalogue, engine::Error>;
            capabilities(&This).await -> Result<(String, Vec<String>), engine::Error>;
            data(&This, &str, &str, &str).await -> Result<BTreeMap<String, Vec<u8>>, engine::Error>;
            json(&This, &Call).await -> Result<Value, Refusal>;
            find(&This, &Call).await -> Result<Option<Value>, Refusal>;
            get(&This, &Endpoint, &ObjectRef).await -> Result<Option<Object>, Refusal>;
            each(&This, &Endpoint, &Call, fn(Object)).await -> Result<String, Refusal>;
            list(&This, &Endpoint, &Call).await -> Result<Vec<Object>, Refusal>;
            watch(&This, &Endpoint, &Call, &mut String).await -> Result<Stream, Refusal>;
            connect(&Connection, Listener).await -> Result<This, engine::Error>; fork(&This, Listener) -> This;
            acting_as(This, &str) -> This; relayed(This, Relay) -> This;
            layered(This, fn(Transport) -> Transport) -> This; server(&This) -> &str; default_namespace(&This) -> &str;
            now(&This) -> Timestamp; secrets(&This); tell(&This, Event); warn(&This, &str);
        }
        Connection: [Data + Default] { contexts(&This) -> Result<Vec<String>, engine::Error>; }
        Endpoint: [Data + Ord + Hash] {
            built_in((&str, &str)) -> This; api_version(&This) -> String; get(&This, &ObjectRef) -> Call;
            list(&This, &str) -> Call; post(&This, &str, &Value) -> Call;
            apply(&This, &ObjectRef, &Value, &str) -> Call; patch(&This, &ObjectRef, PatchType, &Value, &str) -> Call;
            delete(&This, &ObjectRef, Value, bool) -> Call;
        }
        PatchType: [Data + Copy + Eq]
        Served: [Data] { endpoint(&This) -> Option<&Arc<Endpoint>>; }
        Stream<'static>: [Send] { next(&mut This).await -> Result<Option<engine::cluster::Change>, Refusal>; }
        Descendant: [Data + Serialize]
        Glance: [Data + Serialize] { unknown(AppId, String) -> This; }
        Next: [Send + Sync]
        engine::tester::Sighting: [Send + Sync]
        Tester: [Send + Sync] {
            pass(&This, &mut RunState).await -> Result<Next, engine::Error>;
            has_made_any(&This, &RunState).await -> Result<bool, Refusal>;
            abort(&This, &mut RunState, &str).await -> Result<(), engine::Error>;
        }
        Web: [Data]
        Witness: [Data]
    }
    literals! {
        engine::Options {
            no_wait: bool, no_preflight: bool, timeout: Option<Duration>, create_namespace: bool, adopt: bool,
            retire_helm: bool, guards: Guards, expect: Option<String>, detail: bool, who: String, owner: Option<String>,
            web: Option<Web>, witness: Option<Witness>, ..
        }
        engine::Sighting { resource: Resource, counts: bool, departure: Option<Digest>, }
        Connection {
            kubeconfig: Option<PathBuf>, context: Option<String>, as_user: Option<String>, as_groups: Vec<String>,
        }
        Endpoint { kind: GroupKind, version: String, plural: String, namespaced: bool, has_status: bool, }
        Descendant { resource: Resource, children: Vec<Descendant>, }
        Glance {
            app: String, namespace: String, revision: u64, health: Health, outcome: Option<record::Outcome>,
            objects: usize, updated: Option<Timestamp>, message: String,
        }
        engine::tester::Sighting {
            index: usize, test: Step, context: testing::Context, since: Timestamp, state: RunState,
        }
        Tester {
            cluster: Cluster, name: String, steps: Vec<Step>, context: testing::Context, owner: Option<Value>,
            web: Option<Web>,
        }
    }
    fields! {
        engine::Request {
            release: Arc<Release>, purpose: Purpose, commit: Option<String>, author: Option<String>,
            options: engine::Options, warnings: Vec<String>,
        }
        Catalogue { dead: Vec<(String, Refusal)>, }
        Web { 0: Arc<dyn Fn(HttpRequest) -> _ + Send + Sync>, }
        Witness { 0: Arc<dyn Fn(engine::tester::Sighting) -> _ + Send + Sync>, }
    }
    variants! {
        engine::Error {
            Input(Vec<Problem>), Kubeconfig(String), Cluster { doing: String, refusal: Refusal },
            Damaged { app: AppId, fault: String }, NewerFormat { app: AppId, format: u32 }, NoSuchApp(AppId),
            Busy { app: AppId, holder: String }, Owned(AppId), Overtaken(AppId), Interrupted, Impossible(String),
        }
        Event {
            Warning(String), Notice(String), Progress { activity: &'static str, done: usize, total: usize },
            Phase { name: String, number: usize, of: usize }, Waiting(Vec<Resource>),
        }
        Purpose { Apply, Rollback { to: u64 }, Delete { orphan: bool }, }
        Review { Waived, Approved { retire_helm: bool }, Declined, }
        Use { Preview, Rollout, }
        engine::cluster::Change { Added(Object), Modified(Object), Deleted(Object), }
        PatchType { Strategic, Merge, Json, }
        Served { At(Arc<Endpoint>), No, Unknown(Refusal), }
        Next { Over, Again, Wait(Timestamp, Option<(Arc<Endpoint>, ObjectRef)>, String), }
    }
}

fn controller_crate() {
    calls! {
        controller::http::serve(_, fn(controller::http::Request) -> Ready<Response>).await;
        controller::install::APP -> &str; controller::install::NAMESPACE -> &str;
        controller::install::definitions() -> Vec<Object>;
        controller::run(&Connection, controller::Settings, Log, Stop).await -> Result<(), String>;
        controller::run_endpoint() -> Endpoint;
        controller::run_isolated(&Connection, controller::Settings, Isolation, Log, Stop).await -> Result<(), String>;
        controller::web(Addresses) -> Web;
    }
    methods! {
        Log: [Clone + Send + Sync] { new(fn(&Value)) -> This; info(&This, &str, Value); warn(&This, &str, Value); }
        controller::Settings: [Data]
        controller::http::Request: [Send + Sync] { header(&This, &str) -> Option<&str>; }
        Response: [Send + Sync] { new(u16, &str, String) -> This; text(u16, String) -> This; }
        Installation: [Send + Sync] { objects(&This) -> Vec<Object>; }
    }
    literals! {
        controller::Settings {
            listen: SocketAddr, namespace: Option<String>, shard: Option<String>, lease_namespace: String,
            default_service_account: Option<String>, addresses: Addresses, workers: usize, max_resource_series: usize,
            notify: Vec<String>, notify_slack: Vec<String>, testkube: bool, who: String,
        }
        Installation {
            namespace: String, image: String, replicas: u32, shards: Vec<String>, confined_to: Option<String>,
            arguments: Vec<String>,
        }
    }
    fields! {
        controller::http::Request { path: String, query: String, }
        Response { headers: Vec<(&'static str, String)>, }
    }
}

fn sandbox_crate() {
    calls! {
        sandbox::default_dir() -> Result<PathBuf, sandbox::Error>;
        sandbox::down(&Path) -> Result<bool, sandbox::Error>;
        sandbox::status(&Path) -> Result<Option<Running>, sandbox::Error>;
        sandbox::supervise(&Path) -> Result<(), sandbox::Error>; sandbox::testing::ADMIN -> &str;
        sandbox::testing::registry::COMMIT -> &str; sandbox::testing::registry::manifest(&[u8]) -> String;
        sandbox::testing::shared_data(&Path) -> Option<PathBuf>; sandbox::testing::tool(&str) -> PathBuf;
        sandbox::up(&Path, Command, &dyn Fn(&str)) -> Result<Running, sandbox::Error>;
    }
    methods! {
        sandbox::Error: [Debug + Display + Send + Sync]
        Running: [Data + Eq + Serialize]
        Sources: [Data] {
            from_environment() -> Result<This, sandbox::Error>;
            provide(&This, &str, &dyn Fn(&str)) -> Result<PathBuf, sandbox::Error>;
        }
        sandbox::testing::Options: [Data + Copy + Default]
        sandbox::testing::Request: [Data + Default + Eq] { is_write(&This) -> bool; }
        Sandbox: [Send + Sync] {
            shared() -> &'static This; start(sandbox::testing::Options) -> This; dir(&This) -> &Path;
            server(&This) -> String; kubeconfig(&This) -> &Path; user(&This, &str, &[&str]) -> PathBuf;
            requests(&This, &str) -> Vec<sandbox::testing::Request>; restart_api_server(&This);
            kubectl(&This) -> Command;
        }
        Registry: [Send + Sync] { start(&Path) -> Option<This>; push(&This, &str, Vec<u8>) -> String; }
    }
    literals! {
        Running { kubeconfig: PathBuf, server: String, version: String, audit_log: PathBuf, }
        Sources { folders: Vec<PathBuf>, cache: PathBuf, conda: Option<PathBuf>, mirror: Option<String>, }
        sandbox::testing::Options { controllers: bool, audit: bool, }
        sandbox::testing::Request {
            verb: String, uri: String, group: String, resource: String, subresource: String, namespace: String,
            name: String, user_agent: String, code: u16, dry_run: bool,
        }
    }
    fields! {
        Registry { address: String, }
    }
    variants! {
        sandbox::Error {
            Io { action: &'static str, path: PathBuf, cause: std::io::Error }, NoHome(&'static str),
            ForeignFolder(PathBuf), NoAssets(PathBuf), Unavailable { program: String, reasons: String }, Certificate(_),
            TooManyGroups(usize), Exited { program: &'static str, status: _, log: String },
            TimedOut { what: String, seconds: u64 }, Api(String), AlreadyRunning(PathBuf), Supervisor(String), ..
        }
    }
}
