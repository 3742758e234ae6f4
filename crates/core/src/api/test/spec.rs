//! The Test, and an App's reference to one.

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::context::Context;
use super::duration::parse_duration;
use super::http::HttpCheck;
use super::kind::{Attempt, TestKind};
use super::metric::MetricCheck;
use super::resource::ResourceCheck;
use super::suite::TestName;
use crate::FieldProblem;
use crate::api::is_default;
use crate::object::id::check_namespace;

const DEFAULT_TIMEOUT: SignedDuration = SignedDuration::from_mins(5);
const MOST_RETRIES: u32 = 10;

/// Exactly one of `job`, `http`, `resource`, `metric` and `suite`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct TestSpec {
    /// A JobSpec. The test passes when the Job completes.
    #[serde(skip_serializing_if = "is_default")]
    pub job: Option<Value>,
    /// One request, and the answer that passes.
    #[serde(skip_serializing_if = "is_default")]
    pub http: Option<HttpCheck>,
    /// An object to create, and what judges it.
    #[serde(skip_serializing_if = "is_default")]
    pub resource: Option<ResourceCheck>,
    /// A Prometheus query, and the values that pass.
    #[serde(skip_serializing_if = "is_default")]
    pub metric: Option<MetricCheck>,
    /// Other Tests, run in order until one fails.
    #[serde(skip_serializing_if = "is_default")]
    pub suite: Option<Vec<TestName>>,
    /// How long one attempt, or one of a metric's queries, may take, such as `90s`. `5m` unless set. A suite's is the default for its Tests.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout: Option<String>,
    /// How often a failed attempt is repeated, at most 10 times. A suite's is the default for its Tests.
    #[serde(skip_serializing_if = "is_default")]
    pub retries: Option<u32>,
    /// How many finished TestRuns are kept. 20 unless set.
    #[serde(skip_serializing_if = "is_default")]
    pub history_limit: Option<u32>,
    /// The ServiceAccount, of the Test's namespace, that the controller runs its TestRuns as.
    #[serde(skip_serializing_if = "is_default")]
    pub service_account_name: Option<String>,
}

/// A test that a revision must pass: a `name`, or `helmHooks`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct AppTest {
    /// A Test among the manifests, or else in the app's home namespace.
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    /// The test itself, written in place.
    #[serde(skip_serializing_if = "is_default")]
    pub spec: Option<TestSpec>,
    /// Where it runs. That of the Test unless set.
    #[serde(skip_serializing_if = "is_default")]
    pub namespace: Option<String>,
    /// Stands for the Pods and Jobs that are Helm test hooks.
    #[serde(skip_serializing_if = "is_default")]
    pub helm_hooks: bool,
}

/// A test that is no suite, with the namespace that it runs in.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub name: String,
    pub namespace: String,
    pub spec: TestSpec,
    /// Its object was made of the context, and so is no template to fill in with it.
    pub verbatim: bool,
}

impl Step {
    /// A test as its author wrote it.
    pub fn new(name: &str, namespace: &str, spec: TestSpec) -> Self {
        Self { name: name.to_owned(), namespace: namespace.to_owned(), spec, verbatim: false }
    }
}

impl TestSpec {
    /// Every kind of Test, by the name of its field.
    fn kinds(&self) -> Vec<(&'static str, Option<&dyn TestKind>)> {
        fn set(field: &Option<impl TestKind>) -> Option<&dyn TestKind> {
            field.as_ref().map(|kind| kind as _)
        }
        vec![
            ("job", set(&self.job)),
            ("http", set(&self.http)),
            ("resource", set(&self.resource)),
            ("metric", set(&self.metric)),
            ("suite", set(&self.suite)),
        ]
    }

    /// The fields of which a Test has exactly one, and the same in words.
    pub fn kind_names() -> (Vec<&'static str>, String) {
        let names: Vec<_> = Self::default().kinds().into_iter().map(|(name, _)| name).collect();
        let (others, last) = names.split_at(names.len() - 1);
        let words = format!("{} and {}", others.join(", "), last.concat());
        (names, words)
    }

    /// None for a suite.
    pub fn attempt(&self, context: &Context) -> Option<Attempt<'_>> {
        self.kinds().into_iter().find_map(|(_, kind)| kind)?.attempt(context)
    }

    pub fn timeout(&self) -> SignedDuration {
        self.timeout.as_deref().and_then(parse_duration).unwrap_or(DEFAULT_TIMEOUT)
    }

    /// Adds what is wrong with the test at `pointer` to `problems`.
    pub fn validate(&self, pointer: &str, problems: &mut Vec<FieldProblem>) {
        let mut refuse = |wrong: bool, field: &str, message: &str, remedy: &str| {
            problems.extend(wrong.then(|| FieldProblem::new(format!("{pointer}{field}"), message, remedy)));
        };
        let kinds: Vec<_> = self.kinds().into_iter().filter_map(|(name, kind)| Some((name, kind?))).collect();
        refuse(
            kinds.len() != 1,
            "",
            &format!("a Test needs exactly one of {}", Self::kind_names().1),
            "give one of them",
        );
        let is_timeout = |text: &str| parse_duration(text).is_some_and(|duration| duration.is_positive());
        let timeout = self.timeout.as_deref().is_none_or(is_timeout);
        refuse(!timeout, "/timeout", "this is no time-out", "give a duration up to 168h, such as 90s");
        refuse(self.retries > Some(MOST_RETRIES), "/retries", "there are too many retries", "give 10 or fewer");
        refuse(self.history_limit == Some(0), "/historyLimit", "no run would be kept", "give 1 or more");
        problems.extend(kinds.iter().flat_map(|(name, kind)| kind.problems(&format!("{pointer}/{name}"))));
    }

    /// Reads the spec of a Test, and says what is first wrong with it.
    pub fn read(spec: &Value) -> Result<Self, String> {
        let spec = Self::deserialize(spec).map_err(|error| error.to_string())?;
        let mut problems = Vec::new();
        spec.validate("spec", &mut problems);
        match problems.first() {
            Some(FieldProblem { pointer, message, remedy }) => {
                Err(format!("{}: {message} ({remedy})", pointer.replace('/', ".")))
            }
            None => Ok(spec),
        }
    }
}

impl AppTest {
    /// Adds what is wrong with the entry at `pointer` to `problems`.
    pub fn validate(&self, pointer: &str, problems: &mut Vec<FieldProblem>) {
        if self.name.is_empty() != self.helm_hooks || (self.helm_hooks && self.spec.is_some()) {
            let remedy = "give either a name, with or without a spec, or helmHooks: true";
            problems.push(FieldProblem::new(pointer, "this names no single test", remedy));
        }
        if let Some(Err(rule)) = self.namespace.as_deref().map(check_namespace) {
            problems.push(FieldProblem::new(format!("{pointer}/namespace"), "this is not a namespace's name", rule));
        }
        self.spec.iter().for_each(|spec| spec.validate(&format!("{pointer}/spec"), problems));
    }
}
