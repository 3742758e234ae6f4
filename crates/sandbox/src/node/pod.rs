//! A Pod's life: scheduled, started, meeting its fate, and removed.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::containers::{self, Activity, CREATING, since};
use super::fate::{self, Outcome};
use super::world::{Decision, Key, Kind, World, digest, items, stamp, text};
use super::{NAME, storage};
use crate::api::Write;

/// How long a claim may be unbound before its Pod says so: binding takes a moment.
const GRACE: Duration = Duration::from_millis(500);

/// The moments that a Pod's status, with its whole seconds, cannot hold.
#[derive(Default)]
pub(super) struct Clock {
    blocked: Option<Timestamp>,
    started: Option<Timestamp>,
}

impl Clock {
    fn grace_left(&mut self, now: Timestamp) -> Option<Duration> {
        GRACE.checked_sub(since(*self.blocked.get_or_insert(now), now))
    }
}

pub(super) fn decide(key: &Key, pod: &Value, world: &World, clock: &mut Clock, now: Timestamp) -> Decision {
    let finished = matches!(text(&pod["status"]["phase"]), "Succeeded" | "Failed");
    let deleted = !pod["metadata"]["deletionTimestamp"].is_null();
    match text(&pod["spec"]["nodeName"]) {
        NAME if deleted => Decision::write(remove(key, pod, finished, now)),
        NAME if !finished => run(key, pod, world, clock, now),
        "" if !deleted && !finished && items(&pod["spec"]["schedulingGates"]).is_empty() => {
            schedule(key, pod, world, clock, now)
        }
        _ => Decision::default(),
    }
}

fn remove(key: &Key, pod: &Value, finished: bool, now: Timestamp) -> Option<Write> {
    // A Job keeps its finalizer on a Pod until it sees how the Pod ended.
    if !finished && !items(&pod["metadata"]["finalizers"]).is_empty() {
        return key.set_status(pod, containers::status(pod, &Activity::Exited(143), now));
    }
    (pod["metadata"]["deletionGracePeriodSeconds"] != 0).then(|| key.delete(pod))
}

fn schedule(key: &Key, pod: &Value, world: &World, clock: &mut Clock, now: Timestamp) -> Decision {
    let mut decision = Decision::default();
    let obstacle = if fate::outcome(pod) == Ok(Outcome::Pending) {
        "1 Insufficient cpu".to_owned()
    } else if let Some(obstacle) = await_claims(key, pod, world, &mut decision) {
        decision.again_in = clock.grace_left(now);
        if decision.again_in.is_some() {
            return decision;
        }
        obstacle
    } else {
        clock.blocked = None;
        let binding = json!({
            "metadata": {"name": key.name, "uid": pod["metadata"]["uid"]},
            "target": {"kind": "Node", "name": NAME},
        });
        return Decision::write(Some(Write::post(format!("{}/binding", key.path()), binding)));
    };
    let message = format!("0/1 nodes are available: {obstacle}.");
    decision.events.push(warning(key, pod, "FailedScheduling", &message, now));
    let mut conditions = items(&pod["status"]["conditions"]).to_vec();
    containers::set_condition(&mut conditions, "PodScheduled", Some(("Unschedulable", message)), now);
    decision.own = key.set_status(pod, json!({"conditions": conditions}));
    decision
}

fn claims(key: &Key, pod: &Value) -> Vec<Key> {
    let claim = |volume: &Value| match volume["persistentVolumeClaim"]["claimName"].as_str() {
        Some(name) => Some(name.to_owned()),
        None => volume.get("ephemeral").map(|_| format!("{}-{}", key.name, text(&volume["name"]))),
    };
    items(&pod["spec"]["volumes"]).iter().filter_map(claim).map(|name| Kind::Claim.key(&key.namespace, &name)).collect()
}

/// Waits on every claim that is not bound, and says what is wrong with the first.
fn await_claims(key: &Key, pod: &Value, world: &World, decision: &mut Decision) -> Option<String> {
    let mut obstacle = None;
    for needed in claims(key, pod) {
        let problem = match world.objects.get(&needed) {
            None => format!("persistentvolumeclaim {:?} not found", needed.name),
            Some(claim) if !claim["metadata"]["deletionTimestamp"].is_null() => {
                format!("persistentvolumeclaim {:?} is being deleted", needed.name)
            }
            Some(claim) if claim["status"]["phase"] == "Bound" => continue,
            Some(claim) => {
                decision.others.extend(storage::consume(&needed, claim, world));
                decision.awaits.push(storage::class_of(claim));
                "pod has unbound immediate PersistentVolumeClaims".to_owned()
            }
        };
        obstacle.get_or_insert(problem);
        decision.awaits.push(needed);
    }
    obstacle
}

fn run(key: &Key, pod: &Value, world: &World, clock: &mut Clock, now: Timestamp) -> Decision {
    let mut decision = Decision::default();
    let Some((activity, warnings)) = activity(key, pod, world, clock, now, &mut decision) else { return decision };
    let status = containers::status(pod, &activity, now);
    if activity == Activity::CrashLooping {
        decision.again_in = items(&status["containerStatuses"]).iter().map(|c| containers::until_restart(c, now)).min();
    }
    decision.events = warnings.iter().map(|(reason, message)| warning(key, pod, reason, message, now)).collect();
    decision.own = key.set_status(pod, status);
    decision
}

type Warnings = Vec<(&'static str, String)>;

/// What the containers are doing and why, or `None` if it is too early to say.
fn activity(
    key: &Key,
    pod: &Value,
    world: &World,
    clock: &mut Clock,
    now: Timestamp,
    decision: &mut Decision,
) -> Option<(Activity, Warnings)> {
    let misconfigured = |message: String| {
        let warnings = vec![("Failed", format!("Error: {message}"))];
        (Activity::Waiting { reason: "CreateContainerConfigError", message: Some(message) }, warnings)
    };
    let (outcome, delay) = match (fate::outcome(pod), fate::delay(pod)) {
        (Ok(outcome), Ok(delay)) => (outcome, delay),
        (Err(problem), _) | (_, Err(problem)) => return Some(misconfigured(problem)),
    };
    if !containers::has_started(pod) {
        // A Pod that names its node was never scheduled, so its claims are checked here too.
        let blocked = await_claims(key, pod, world, decision).map(|obstacle| {
            (CREATING, vec![("FailedMount", format!("Unable to attach or mount volumes: {obstacle}"))])
        });
        if blocked.is_some() {
            decision.again_in = clock.grace_left(now);
            return blocked.filter(|_| decision.again_in.is_none());
        }
    }
    decision.again_in = delay.checked_sub(since(*clock.started.get_or_insert(now), now)).filter(|left| !left.is_zero());
    Some(match outcome {
        Outcome::ImagePull | Outcome::Pending if decision.again_in.is_some() => (CREATING, Vec::new()),
        _ if decision.again_in.is_some() => (Activity::Running { ready: false }, Vec::new()),
        _ => meet_fate(key, pod, outcome),
    })
}

fn meet_fate(key: &Key, pod: &Value, outcome: Outcome) -> (Activity, Warnings) {
    let spec = &pod["spec"];
    match (outcome, text(&spec["restartPolicy"])) {
        (Outcome::Succeed, "Always") => (Activity::Running { ready: true }, Vec::new()),
        (Outcome::Succeed, _) => (Activity::Exited(0), Vec::new()),
        (Outcome::Crash, "Never") | (Outcome::Fail, "Never" | "OnFailure") => (Activity::Exited(1), Vec::new()),
        // A ReplicaSet would replace a failed Pod without end, so one that always restarts never fails.
        (Outcome::Crash | Outcome::Fail, _) => {
            let (name, pod) = (text(&spec["containers"][0]["name"]), &key.name);
            let message = format!("Back-off restarting failed container {name} in pod {pod}");
            (Activity::CrashLooping, vec![("BackOff", message)])
        }
        (Outcome::ImagePull, _) => {
            let image = text(&items(&spec["initContainers"]).first().unwrap_or(&spec["containers"][0])["image"]);
            (Activity::PullingInVain, vec![("Failed", format!("Failed to pull image {image:?}: not found"))])
        }
        (Outcome::Unready, _) => {
            let message = "Readiness probe failed: HTTP probe failed with statuscode: 503".to_owned();
            (Activity::Running { ready: false }, vec![("Unhealthy", message)])
        }
        // A Pod cannot leave its node, so this is as near to pending as it gets.
        (Outcome::Pending, _) => (CREATING, Vec::new()),
    }
}

fn warning(key: &Key, pod: &Value, reason: &str, message: &str, now: Timestamp) -> Write {
    let uid = text(&pod["metadata"]["uid"]);
    let component = if reason == "FailedScheduling" { "default-scheduler" } else { "kubelet" };
    let prefix = format!("{:.200}", key.name);
    let name = format!("{}.{:016x}", prefix.trim_end_matches(['.', '-']), digest((uid, reason, message)));
    let event = json!({
        "metadata": {"name": name},
        "involvedObject": {"apiVersion": "v1", "kind": "Pod", "namespace": key.namespace, "name": key.name, "uid": uid},
        "type": "Warning", "reason": reason, "message": message,
        "count": 1, "firstTimestamp": stamp(now), "lastTimestamp": stamp(now),
        "source": {"component": component, "host": NAME}, "reportingComponent": component,
    });
    Write::post(format!("/api/v1/namespaces/{}/events", key.namespace), event)
}
