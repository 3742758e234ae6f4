//! A Pod's status as a kubelet would write it, given what its containers are doing.
//!
//! Times and counts carry over from the status before, so that deciding twice gives the same status.

use std::net::Ipv4Addr;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::world::{digest, items, stamp, text};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Activity {
    Waiting { reason: &'static str, message: Option<String> },
    PullingInVain,
    Running { ready: bool },
    CrashLooping,
    Exited(i32),
}

pub(super) const CREATING: Activity = Activity::Waiting { reason: "ContainerCreating", message: None };

pub(super) fn has_started(pod: &Value) -> bool {
    items(&pod["status"]["containerStatuses"]).iter().any(|status| !status["containerID"].is_null())
}

pub(super) fn status(pod: &Value, activity: &Activity, now: Timestamp) -> Value {
    let (spec, before) = (&pod["spec"], &pod["status"]);
    let held_up = matches!(activity, Activity::Waiting { .. } | Activity::PullingInVain) && !has_started(pod);
    let initialised = !held_up || items(&spec["initContainers"]).is_empty();
    let queued = Activity::Waiting { reason: "PodInitializing", message: None };

    let init = items(&spec["initContainers"]).iter().enumerate().map(|(position, container)| {
        let activity = match (initialised, container["restartPolicy"] == "Always", activity) {
            (false, _, _) if position == 0 && *activity != CREATING => activity,
            (false, _, _) => &queued,
            (true, false, _) | (true, true, Activity::Exited(_)) => &Activity::Exited(0),
            (true, true, _) => &Activity::Running { ready: true },
        };
        let mut status = container_status(pod, container, &before["initContainerStatuses"], activity, now);
        if *activity == Activity::Exited(0) && container["restartPolicy"] != "Always" {
            status["ready"] = true.into();
        }
        status
    });
    let init: Vec<_> = init.collect();
    let main: Vec<_> = items(&spec["containers"])
        .iter()
        .map(|container| {
            let activity = if initialised { activity } else { &queued };
            container_status(pod, container, &before["containerStatuses"], activity, now)
        })
        .collect();

    let phase = match activity {
        Activity::Exited(0) => "Succeeded",
        Activity::Exited(_) => "Failed",
        _ if held_up => "Pending",
        _ => "Running",
    };
    let mut status = json!({
        "phase": phase,
        "conditions": conditions(pod, activity, initialised, now),
        "containerStatuses": main,
        "hostIP": "127.0.0.1",
        "hostIPs": [{"ip": "127.0.0.1"}],
        "startTime": or_now(&before["startTime"], now),
    });
    if !init.is_empty() {
        status["initContainerStatuses"] = init.into();
    }
    if *activity != CREATING {
        // Endpoints may not be loopback, so this comes from 198.18.0.0/15, which is reserved for benchmarks.
        let offset = 1 + (digest(text(&pod["metadata"]["uid"])) % 0x1_fffe) as u32;
        let address = Ipv4Addr::from_bits(Ipv4Addr::new(198, 18, 0, 0).to_bits() + offset).to_string();
        status["podIPs"] = json!([{"ip": address}]);
        status["podIP"] = address.into();
    }
    status
}

fn container_status(pod: &Value, container: &Value, earlier: &Value, activity: &Activity, now: Timestamp) -> Value {
    let (name, image) = (text(&container["name"]), text(&container["image"]));
    let before = items(earlier).iter().find(|status| status["name"] == name).unwrap_or(&Value::Null);
    let id = format!("simulated://{:016x}", digest((text(&pod["metadata"]["uid"]), name)));
    let started_at = or_now(&before["state"]["running"]["startedAt"], now);
    let exit = |code: i32| {
        json!({"terminated": {
            "exitCode": code, "reason": if code == 0 { "Completed" } else { "Error" },
            "startedAt": started_at, "finishedAt": stamp(now), "containerID": id,
        }})
    };
    let mut restarts = before["restartCount"].as_u64().unwrap_or(0);
    let mut last = before.get("lastState").cloned().unwrap_or_else(|| json!({}));
    let state = match activity {
        Activity::Waiting { reason, message: None } => json!({"waiting": {"reason": reason}}),
        Activity::Waiting { reason, message } => json!({"waiting": {"reason": reason, "message": message}}),
        Activity::PullingInVain => {
            json!({"waiting": {"reason": "ImagePullBackOff", "message": format!("Back-off pulling image {image:?}")}})
        }
        Activity::Running { .. } => {
            restarts += u64::from(is_crash_looping(before));
            json!({"running": {"startedAt": started_at}})
        }
        Activity::CrashLooping => {
            if !is_crash_looping(before) || until_restart(before, now).is_zero() {
                restarts += 1;
                last = exit(1);
            }
            let (wait, pod) = (back_off(restarts).as_secs(), text(&pod["metadata"]["name"]));
            let message = format!("back-off {wait}s restarting failed container={name} pod={pod}");
            json!({"waiting": {"reason": "CrashLoopBackOff", "message": message}})
        }
        Activity::Exited(_) if !before["state"]["terminated"].is_null() => before["state"].clone(),
        Activity::Exited(code) => exit(*code),
    };
    let mut status = json!({
        "name": name, "image": image, "imageID": "", "state": state, "lastState": last, "restartCount": restarts,
        "ready": *activity == Activity::Running { ready: true },
        "started": matches!(activity, Activity::Running { .. }),
    });
    if !before["containerID"].is_null() || !matches!(activity, Activity::Waiting { .. } | Activity::PullingInVain) {
        status["containerID"] = id.into();
        status["imageID"] = format!("simulated://{:016x}", digest(image)).into();
    }
    status
}

fn is_crash_looping(container: &Value) -> bool {
    container["state"]["waiting"]["reason"] == "CrashLoopBackOff"
}

/// A kubelet starts at ten seconds; starting at two lets a restart count grow while someone is watching.
fn back_off(restarts: u64) -> Duration {
    Duration::from_secs((1 << restarts.min(9)).min(300))
}

pub(super) fn until_restart(container: &Value, now: Timestamp) -> Duration {
    let crashed = text(&container["lastState"]["terminated"]["finishedAt"]).parse().unwrap_or(Timestamp::UNIX_EPOCH);
    back_off(container["restartCount"].as_u64().unwrap_or(0)).saturating_sub(since(crashed, now))
}

pub(super) fn since(earlier: Timestamp, now: Timestamp) -> Duration {
    now.duration_since(earlier).try_into().unwrap_or_default()
}

fn or_now(time: &Value, now: Timestamp) -> Value {
    if time.is_null() { stamp(now) } else { time.clone() }
}

fn conditions(pod: &Value, activity: &Activity, initialised: bool, now: Timestamp) -> Vec<Value> {
    let mut conditions = items(&pod["status"]["conditions"]).to_vec();
    let names = |field: &str| items(&pod["spec"][field]).iter().map(|c| text(&c["name"])).collect::<Vec<_>>().join(" ");
    let unready = match activity {
        Activity::Running { ready: true } => None,
        Activity::Exited(0) => Some(("PodCompleted", String::new())),
        Activity::Exited(_) => Some(("PodFailed", String::new())),
        _ => Some(("ContainersNotReady", format!("containers with unready status: [{}]", names("containers")))),
    };
    let closed_gate = items(&pod["spec"]["readinessGates"])
        .iter()
        .map(|gate| text(&gate["conditionType"]))
        .find(|gate| !conditions.iter().any(|held| held["type"] == *gate && held["status"] == "True"))
        .map(|gate| ("ReadinessGatesNotReady", format!("the condition of readiness gate {gate:?} is not \"True\"")));
    let incomplete = (!initialised).then(|| {
        ("ContainersNotInitialized", format!("containers with incomplete status: [{}]", names("initContainers")))
    });
    let no_network = (*activity == CREATING || matches!(activity, Activity::Exited(_))).then(|| ("", String::new()));
    for (kind, problem) in [
        ("PodScheduled", None),
        ("PodReadyToStartContainers", no_network),
        ("Initialized", incomplete),
        ("ContainersReady", unready.clone()),
        ("Ready", unready.or(closed_gate)),
    ] {
        set_condition(&mut conditions, kind, problem, now);
    }
    conditions
}

/// Sets a condition to true, or to false with a reason and a message.
pub(super) fn set_condition(conditions: &mut Vec<Value>, kind: &str, problem: Option<(&str, String)>, now: Timestamp) {
    let status = if problem.is_none() { "True" } else { "False" };
    let mut new = json!({"type": kind, "status": status, "lastProbeTime": null, "lastTransitionTime": stamp(now)});
    let (reason, message) = problem.unwrap_or_default();
    for (field, value) in [("reason", reason), ("message", &message)] {
        if !value.is_empty() {
            new[field] = value.into();
        }
    }
    match conditions.iter_mut().find(|old| old["type"] == kind) {
        Some(old) => {
            if old["status"] == status {
                new["lastTransitionTime"] = old["lastTransitionTime"].take();
            }
            *old = new;
        }
        None => conditions.push(new),
    }
}
