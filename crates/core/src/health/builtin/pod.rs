//! A Pod is healthy while it is ready, or, if it is meant to run to an end, once it has succeeded.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::Object;
use crate::health::Verdict;
use crate::health::status::{Condition, outdated, tally, with_detail};
use crate::object::{items, text};

/// A run this long makes the kubelet forget a container's earlier crashes.
const STEADY_RUN: SignedDuration = SignedDuration::from_mins(10);

pub fn judge(pod: &Object) -> Verdict {
    let status = &pod["status"];
    let runs_to_an_end = matches!(text(&pod["spec"]["restartPolicy"]), "Never" | "OnFailure");
    let containers = || items(&status["initContainerStatuses"]).iter().chain(items(&status["containerStatuses"]));
    let unready = || containers().filter(|container| container["ready"] != true && !has_succeeded(container));
    match text(&status["phase"]) {
        "Succeeded" => return Verdict::healthy("Completed", "it ran to completion"),
        "Failed" => {
            let reason = status["reason"].as_str().unwrap_or("Failed");
            let exited = unready().find(|container| container["state"]["terminated"].is_object());
            let detail = exited.map_or_else(|| text(&status["message"]).to_owned(), describe);
            return Verdict::degraded(reason, with_detail("it failed", &detail)).for_good();
        }
        _ => {}
    }
    if let Some(outdated) = outdated(pod) {
        return outdated;
    }
    if let Some(stuck) = containers().find(|container| cannot_start(container)) {
        return Verdict::degraded(text(&stuck["state"]["waiting"]["reason"]), describe(stuck));
    }
    if let Some(crashing) = containers().find(|container| is_crash_looping(container)) {
        return match runs_to_an_end {
            true => Verdict::progressing("Retrying", describe(crashing)),
            false => Verdict::degraded("CrashLoopBackOff", describe(crashing)),
        };
    }
    if let Some(unscheduled) = Condition::of(pod, "PodScheduled").filter(|condition| condition.is_false()) {
        return Verdict::progressing("Unschedulable", with_detail("it has no node", unscheduled.message()));
    }
    match (Condition::of(pod, "Ready"), unready().next()) {
        (Some(ready), _) if ready.is_true() && runs_to_an_end => {
            Verdict::progressing("Running", "it has not ended yet")
        }
        (Some(ready), _) if ready.is_true() => Verdict::healthy("Ready", "it is running and ready"),
        (_, Some(container)) => Verdict::progressing("NotReady", describe(container)),
        (Some(ready), None) => Verdict::progressing("NotReady", ready.describe()),
        (None, None) => Verdict::progressing("Pending", "it has not started yet"),
    }
}

fn has_succeeded(container: &Value) -> bool {
    container["state"]["terminated"]["exitCode"] == 0
}

fn cannot_start(container: &Value) -> bool {
    let waiting = &container["state"]["waiting"];
    let (reason, message) = (text(&waiting["reason"]), text(&waiting["message"]));
    // A Secret or ConfigMap is often made by a Job or an operator of the same rollout, and the kubelet then goes on.
    if reason == "CreateContainerConfigError" && message.ends_with("not found") {
        return false;
    }
    matches!(
        reason,
        "ErrImagePull"
            | "ImagePullBackOff"
            | "ErrImageNeverPull"
            | "ImageInspectError"
            | "InvalidImageName"
            | "CreateContainerConfigError"
            | "CreateContainerError"
            | "RunContainerError"
    )
}

/// The kubelet says `CrashLoopBackOff` only while it holds a restart back. In between, the loop shows as a container
/// that has exited again, or is running unready after several short runs.
fn is_crash_looping(container: &Value) -> bool {
    let (state, last) = (&container["state"], &container["lastState"]["terminated"]);
    let time = |field| text(&last[field]).parse::<Timestamp>().ok();
    let was_steady = time("startedAt").zip(time("finishedAt")).is_some_and(|(a, b)| b.duration_since(a) >= STEADY_RUN);
    let restarts_needed = if state["terminated"].is_object() { 1 } else { 2 };
    let repeats = last.is_object() && !was_steady && tally(&container["restartCount"]) >= restarts_needed;
    state["waiting"]["reason"] == "CrashLoopBackOff"
        || (repeats && container["ready"] != true && !has_succeeded(container))
}

/// `container web is waiting (CrashLoopBackOff); it last exited with code 1 (Error), restart count 3`.
fn describe(container: &Value) -> String {
    let exit = |end: &Value| {
        let code = format!("exited with code {}", tally(&end["exitCode"]));
        let summary = end["reason"].as_str().map_or_else(|| code.clone(), |reason| format!("{code} ({reason})"));
        with_detail(&summary, text(&end["message"]))
    };
    let (waiting, ended) = (&container["state"]["waiting"], &container["state"]["terminated"]);
    let state = match waiting["reason"].as_str() {
        Some(reason @ "CrashLoopBackOff") => format!("is waiting ({reason})"),
        Some(reason) => with_detail(&format!("is waiting ({reason})"), text(&waiting["message"])),
        None if ended.is_object() => exit(ended),
        None if container["state"]["running"].is_object() => "is running but not ready".to_owned(),
        None => "has not started".to_owned(),
    };
    let mut line = format!("container {} {state}", text(&container["name"]));
    let last = &container["lastState"]["terminated"];
    if last.is_object() && !ended.is_object() {
        line.push_str(&format!("; it last {}", exit(last)));
    }
    match tally(&container["restartCount"]) {
        0 => line,
        restarts => format!("{line}, restart count {restarts}"),
    }
}
