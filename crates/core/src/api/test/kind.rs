//! What a kind of Test has to say for itself.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use super::context::Context;
use crate::FieldProblem;
use crate::api::Assertion;

/// The field of a Test that says what it does.
pub trait TestKind {
    /// What is wrong with the field, which is at `pointer`.
    fn problems(&self, pointer: &str) -> Vec<FieldProblem>;

    /// None for a kind that only leads to other Tests.
    fn attempt(&self, context: &Context) -> Option<Attempt<'_>>;
}

/// What one attempt of a test does, and what judges it.
pub enum Attempt<'a> {
    /// The object passes when all `probes` hold, or without any when it is Healthy.
    Create {
        object: Value,
        probes: &'a [Assertion],
        failure_probes: &'a [Assertion],
    },
    Send {
        request: HttpRequest,
        judge: AnswerJudge<'a>,
    },
    /// Several requests over time, by the Test's `metric`.
    Measure,
}

/// Says why an answer fails.
pub type AnswerJudge<'a> = Box<dyn Fn(&HttpAnswer) -> Result<(), String> + Send + Sync + 'a>;

#[derive(Clone, Debug, Default)]
pub struct HttpRequest {
    pub method: String,
    pub url: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
    pub patience: Duration,
}

pub struct HttpAnswer {
    pub status: u16,
    pub body: String,
}
