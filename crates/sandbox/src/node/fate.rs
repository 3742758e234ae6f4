//! The annotations that choose what becomes of a Pod.

use std::time::Duration;

use jiff::SignedDuration;
use serde_json::Value;

const OUTCOME: &str = "sandbox.lockage.dev/outcome";
const DELAY: &str = "sandbox.lockage.dev/delay";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Outcome {
    Succeed,
    Crash,
    ImagePull,
    Unready,
    Fail,
    Pending,
}

pub(super) fn outcome(pod: &Value) -> Result<Outcome, String> {
    match pod["metadata"]["annotations"][OUTCOME].as_str().unwrap_or_default() {
        "" => Ok(Outcome::Succeed),
        "crash" => Ok(Outcome::Crash),
        "image-pull" => Ok(Outcome::ImagePull),
        "unready" => Ok(Outcome::Unready),
        "fail" => Ok(Outcome::Fail),
        "pending" => Ok(Outcome::Pending),
        other => Err(format!("{OUTCOME} is {other:?}: use crash, image-pull, unready, fail or pending")),
    }
}

pub(super) fn delay(pod: &Value) -> Result<Duration, String> {
    let Some(written) = pod["metadata"]["annotations"][DELAY].as_str() else { return Ok(Duration::ZERO) };
    let seconds = written.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds
        .or_else(|| written.parse::<SignedDuration>().ok()?.try_into().ok())
        .ok_or_else(|| format!("{DELAY} is {written:?}: use a duration such as 500ms, 5s or 2m"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_are_durations_or_seconds() {
        let cases = [
            ("500ms", Some(500)),
            ("1m30s", Some(90_000)),
            ("2", Some(2000)),
            ("0", Some(0)),
            ("-1s", None),
            ("1e99", None),
            ("soon", None),
        ];
        for (written, millis) in cases {
            let pod = serde_json::json!({"metadata": {"annotations": {DELAY: written}}});
            assert_eq!(delay(&pod).ok(), millis.map(Duration::from_millis), "{written}");
        }
    }
}
