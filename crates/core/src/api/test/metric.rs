//! A Test that measures a Prometheus query against limits.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::prelude::*;
use jiff::SignedDuration;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::context::Context;
use super::duration::parse_duration;
use super::kind::{Attempt, HttpAnswer, HttpRequest, TestKind};
use super::promql;
use crate::FieldProblem;
use crate::api::{SecretRef, is_default};
use crate::object::{items, text};
use crate::words::one_line;

const MOST_MEASUREMENTS: u32 = 100;

/// A query that is measured `count` times, and whose value must keep within `min` and `max`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct MetricCheck {
    /// Whom to ask, and what.
    pub prometheus: Prometheus,
    /// The least value that passes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub min: Option<f64>,
    /// The greatest value that passes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub max: Option<f64>,
    /// The time between measurements. `30s` unless set.
    #[serde(default, skip_serializing_if = "is_default")]
    pub interval: Option<String>,
    /// How many measurements are made, at most 100. 1 unless set.
    #[serde(default, skip_serializing_if = "is_default")]
    pub count: Option<u32>,
    /// How many of them may fail, or find no value. 0 unless set.
    #[serde(default, skip_serializing_if = "is_default")]
    pub failure_limit: u32,
}

/// A server with Prometheus's query API.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Prometheus {
    /// Its address, up to but without `/api/v1`.
    pub url: String,
    /// PromQL that gives one number.
    pub query: String,
    /// A Secret of the Test's namespace, with a `token`, or a `username` and a `password`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub secret_ref: Option<SecretRef>,
    /// Headers to send, such as `X-Scope-OrgID`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub headers: BTreeMap<String, String>,
}

impl TestKind for MetricCheck {
    fn problems(&self, pointer: &str) -> Vec<FieldProblem> {
        let mut problems = Vec::new();
        let mut refuse = |wrong: bool, field: &str, message: &str, remedy: &str| {
            problems.extend(wrong.then(|| FieldProblem::new(format!("{pointer}{field}"), message, remedy)));
        };
        let Prometheus { url, query, .. } = &self.prometheus;
        let rest = url.strip_prefix("http://").or(url.strip_prefix("https://"));
        let is_base = rest.is_some_and(|rest| !rest.is_empty() && !rest.contains(['?', '#', '{', ' ']));
        refuse(!is_base, "/prometheus/url", "this is no server's address", "write it as http://prometheus:9090");
        let has_user = rest.and_then(|rest| rest.split('/').next()).is_some_and(|host| host.contains('@'));
        refuse(has_user, "/prometheus/url", "the address holds credentials", "put them in the Secret of secretRef");
        refuse(query.trim().is_empty(), "/prometheus/query", "the query is empty", "write PromQL that gives a number");
        refuse(self.min.is_none() && self.max.is_none(), "", "every value would pass", "give min, max or both");
        let is_empty = self.min.zip(self.max).is_some_and(|(min, max)| min > max);
        refuse(is_empty, "/min", "no value would pass", "give a min that is not above max");
        let is_interval = |text: &str| parse_duration(text).is_some_and(|it| it >= SignedDuration::from_millis(100));
        let interval = self.interval.as_deref().is_none_or(is_interval);
        refuse(!interval, "/interval", "this is no interval", "give 100ms to 168h, such as 30s");
        let is_count = (1..=MOST_MEASUREMENTS).contains(&self.count());
        refuse(!is_count, "/count", "a test makes 1 to 100 measurements", "give that many");
        let cannot_fail = is_count && self.failure_limit >= self.count();
        refuse(cannot_fail, "/failureLimit", "the test could not fail", "give less than count");
        problems
    }

    fn attempt(&self, _: &Context) -> Option<Attempt<'_>> {
        Some(Attempt::Measure)
    }
}

impl MetricCheck {
    pub fn count(&self) -> u32 {
        self.count.unwrap_or(1)
    }

    pub fn interval(&self) -> SignedDuration {
        self.interval.as_deref().and_then(parse_duration).unwrap_or(SignedDuration::from_secs(30))
    }

    /// `secret` is the data of the Secret that it names.
    pub fn request(
        &self,
        context: &Context,
        secret: Option<&BTreeMap<String, Vec<u8>>>,
        patience: Duration,
    ) -> Result<HttpRequest, String> {
        let Prometheus { url, query, headers, .. } = &self.prometheus;
        let query = promql::fill(query, context)?;
        let query = utf8_percent_encode(&query, NON_ALPHANUMERIC);
        let mut headers = headers.clone();
        if let Some(secret) = secret {
            headers.retain(|name, _| !name.eq_ignore_ascii_case("authorization"));
            headers.insert("Authorization".into(), authorization(secret)?);
        }
        let url = format!("{}/api/v1/query?query={query}", url.trim_end_matches('/'));
        Ok(HttpRequest { method: "GET".into(), url, headers, body: String::new(), patience })
    }

    /// Says why a value fails.
    pub fn judge(&self, value: f64) -> Result<(), String> {
        match (self.min, self.max) {
            (_, Some(max)) if value > max => Err(format!("{value} is above the max of {max}")),
            (Some(min), _) if value < min => Err(format!("{value} is below the min of {min}")),
            _ => Ok(()),
        }
    }

    /// The one finite number in an answer. Only Prometheus's own words are quoted: whoever reads the verdict may have
    /// no right to what else the controller can reach.
    pub fn value_in(HttpAnswer { status, body }: &HttpAnswer) -> Result<f64, String> {
        let answer: Value = serde_json::from_str(body).unwrap_or_default();
        if answer["status"] == "error" && answer["errorType"].is_string() {
            return Err(format!("the server answered {status}: {}", one_line(text(&answer["error"]))));
        }
        if *status != 200 {
            return Err(format!("the server answered {status}"));
        }
        if answer["status"] != "success" {
            return Err("the answer is not that of a query, or is over 1 MiB; check the url and the query".into());
        }
        // Those of PromQL itself are advice. Any other says that a store has failed, so that data is missing.
        if let Some(warning) = items(&answer["warnings"]).iter().find(|it| !text(it).starts_with("PromQL ")) {
            return Err(format!("the answer is partial: {}", one_line(text(warning))));
        }
        let result = &answer["data"]["result"];
        let sample = match (text(&answer["data"]["resultType"]), items(result)) {
            ("scalar", _) => &result[1],
            ("vector", []) => return Err("the query found no data".into()),
            ("vector", [series]) => &series["value"][1],
            ("vector", several) => {
                return Err(format!("the query gives {} series; make one of them, as with sum()", several.len()));
            }
            _ => &Value::Null,
        };
        match text(sample).parse::<f64>() {
            Ok(value) if value.is_finite() => Ok(value),
            Ok(value) => Err(format!("the query gives {value}, as it does when it divides by no traffic")),
            Err(_) => Err("the query gives a range, a histogram or text, and not a number".into()),
        }
    }
}

fn authorization(secret: &BTreeMap<String, Vec<u8>>) -> Result<String, String> {
    let value = |key: &str| Some(String::from_utf8_lossy(secret.get(key)?).trim_end_matches(['\r', '\n']).to_owned());
    match (value("token").or(value("bearerToken")), value("username").zip(value("password"))) {
        (Some(token), _) => Ok(format!("Bearer {token}")),
        (_, Some((user, password))) => Ok(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))),
        _ => Err("its Secret has neither a token, nor a username and a password".into()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_one_finite_number_in_a_whole_answer_is_a_value() {
        let vector = |series: Value| json!({"status": "success", "data": {"resultType": "vector", "result": series}});
        let warned = |warning: &str| {
            let mut answer = vector(json!([{"value": [1, "2"]}]));
            answer["warnings"] = json!([warning]);
            answer
        };
        for (status, body, value) in [
            (200, vector(json!([{"value": [1, "1e-3"]}])), Some(0.001)),
            (200, warned("PromQL info: metric might not be a counter"), Some(2.0)),
            (200, warned("receive series from store: context deadline exceeded"), None),
            (200, vector(json!([{"value": [1, "-Inf"]}])), None),
            (200, vector(json!([{"histogram": [1, {"count": "0"}]}])), None),
            (502, vector(json!([{"value": [1, "0"]}])), None),
            (200, json!("<html>"), None),
        ] {
            assert_eq!(MetricCheck::value_in(&HttpAnswer { status, body: body.to_string() }).ok(), value, "{body}");
        }
    }
}
