//! An App's conditions, which follow from the rest of its status, and the transitions between two statuses.

use jiff::Timestamp;

use super::{AppStatus, Delivery, State};
use crate::ObjectRef;
use crate::api::AppSpec;
use crate::api::condition::{Condition, clip, find};
use crate::health::Health;

impl State {
    /// Whether it takes a person, or a change elsewhere, to get on from here.
    pub fn is_stalled(self) -> bool {
        use State::*;
        !matches!(self, Pending | DependencyNotReady | AwaitingApproval | RollingOut | Deleting | Delivered)
    }

    pub fn because(self, message: impl AsRef<str>) -> Delivery {
        Delivery { state: self, message: clip(message.as_ref(), 2000) }
    }
}

/// A change that is worth telling.
#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    pub warning: bool,
    pub reason: String,
    pub message: String,
}

impl AppStatus {
    /// The controller's own conditions, yet to be stamped. `unseen` says why the members' health is not known.
    pub fn conclude(&self, spec: &AppSpec, unseen: Option<&str>, now: Timestamp) -> Vec<Condition> {
        let health = self.health.unwrap_or(Health::Unknown);
        let worst = self.resources.first().filter(|worst| health != Health::Healthy && worst.health != Health::Healthy);
        let of_health = match (unseen, worst, self.health) {
            (Some(why), ..) => why.to_owned(),
            (_, Some(worst), _) => format!("{}: {}", ObjectRef::from(&worst.id), worst.message),
            (_, _, None) => "nothing has been delivered".to_owned(),
            (_, _, Some(Health::Healthy)) => {
                format!("{} of {} members are Healthy", self.summary.healthy, self.summary.total)
            }
            _ => "the active revision is not wholly written".to_owned(),
        };
        let (state, delivered) = (self.delivery.state, self.delivery.state == State::Delivered);
        let waiting = self.rollout.as_ref().and_then(|rollout| Some((&rollout.phase, rollout.waiting_for.first()?)));
        let (reason, message) = match (state, waiting) {
            (State::Delivered, _) if health != Health::Healthy => (health.to_string(), of_health.clone()),
            (State::RollingOut, Some((phase, first))) => {
                let id = ObjectRef::from(&first.id);
                (format!("{state:?}"), format!("phase {phase} waits for {id}: {}", first.message))
            }
            _ => (format!("{state:?}"), self.delivery.message.clone()),
        };
        let ready = delivered && health == Health::Healthy;
        let stalled = state.is_stalled() || (delivered && health == Health::Degraded);
        let suspended = spec.is_suspended(now);
        let flag = |kind, holds| Condition::new(kind, holds, &reason, if holds { &message } else { "" });
        let drift = self.drift.as_ref().map(|drift| {
            let cause = drift.changes.iter().find(|change| !change.message.is_empty());
            let cause = cause.map(|change| format!("; {}: {}", ObjectRef::from(&change.id), change.message));
            format!("not as the active revision has it: {}{}", drift.objects(), cause.unwrap_or_default())
        });
        let note = |kind, text: Option<String>, otherwise| {
            Condition::new(
                kind,
                text.is_some(),
                if text.is_some() { kind } else { otherwise },
                &text.unwrap_or_default(),
            )
        };
        vec![
            Condition::new("Ready", ready, &reason, &message),
            flag("Reconciling", !ready && !stalled && !suspended),
            flag("Stalled", stalled),
            Condition::new(
                "Healthy",
                (health != Health::Unknown).then_some(health == Health::Healthy),
                &health.to_string(),
                &of_health,
            ),
            match self.canary.as_ref().is_some_and(|it| it.state != crate::record::CanaryState::Failed) {
                true => Condition::new("Drifted", None, "CanaryRuns", "drift is repaired when the canary has ended"),
                false => note("Drifted", drift, "NoDrift"),
            },
            note("Suspended", suspended.then(|| suspension(spec)), "Active"),
        ]
    }

    /// What has changed since `before`. A rollout's own ups and downs are left out.
    pub fn turns(&self, before: &Self) -> Vec<Turn> {
        let mut turns = Vec::new();
        let mut turn = |warning, reason: &str, message: &str| {
            turns.push(Turn { warning, reason: reason.to_owned(), message: message.to_owned() })
        };
        let Delivery { state, message } = &self.delivery;
        let digest = |status: &Self| status.plan.as_ref().map(|plan| plan.digest.clone());
        let news = *state != before.delivery.state
            || (*state == State::Delivered && self.revision != before.revision)
            || (self.plan.is_some() && digest(self) != digest(before));
        if news && *state != State::Pending {
            turn(state.is_stalled(), &format!("{state:?}"), message);
        }
        let moving = |status: &Self| {
            matches!(status.delivery.state, State::RollingOut | State::Deleting)
                || status.canary.as_ref().is_some_and(|canary| canary.approval.is_some())
        };
        let was = before.health.filter(|_| !moving(before)).unwrap_or(Health::Healthy);
        let change = |kind| {
            let held = find(&before.conditions, kind).is_some_and(Condition::holds);
            find(&self.conditions, kind).map(|now| (now.holds() != held, now))
        };
        if let Some((health, (_, healthy))) =
            self.health.filter(|now| *now != was && !moving(self)).zip(change("Healthy"))
        {
            turn(health != Health::Healthy, &health.to_string(), &healthy.message);
        }
        for (kind, warning, over) in [("Drifted", true, "DriftEnded"), ("Suspended", false, "Resumed")] {
            match change(kind) {
                Some((true, now)) if now.holds() => turn(warning, kind, &now.message),
                Some((true, _))
                    if crate::api::condition::find(&before.conditions, kind).is_some_and(Condition::holds) =>
                {
                    turn(false, over, &format!("it is no longer {}", kind.to_lowercase()))
                }
                _ => {}
            }
        }
        turns
    }
}

pub(super) fn suspension(spec: &AppSpec) -> String {
    let note = spec.suspension.clone().unwrap_or_default();
    let parts = [
        note.by.map(|by| format!(" by {by}")),
        note.until.map(|until| format!(" until {until}")),
        note.reason.map(|reason| format!(": {reason}")),
    ];
    format!("suspended{}", parts.into_iter().flatten().collect::<String>())
}
