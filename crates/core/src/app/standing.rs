//! How far an app is delivered, which is a fact apart from its members' health.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::conclude::suspension;
use super::{AppStatus, Delivery, Desired, Pin, State};
use crate::Object;
use crate::record::{CanaryRecord, Outcome, Record};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Standing {
    /// None where the App that has the say may not be read.
    pub state: Option<State>,
    pub message: String,
    /// By whom and why.
    pub suspended: Option<String>,
    /// The revision that a rollback holds it at.
    pub pinned: Option<u64>,
    /// Which members differ from the active revision, as far as a controller has found.
    pub drifted: Option<String>,
}

impl Standing {
    /// Of an app that the command line delivers.
    pub fn of_record(record: &Record) -> Self {
        let Some(active) = record.active() else { return State::Pending.because("it has not been applied").into() };
        let (state, how) = match active.outcome {
            Outcome::Succeeded | Outcome::Applied => match (&record.revisions[..], active.rollback_of) {
                ([.., failed, _], Some(to)) if !failed.outcome.is_good() => {
                    let why = format!("revision {} did not succeed, and revision {to} was brought back", failed.number);
                    return State::RolledBack.because(why).into();
                }
                _ => (State::Delivered, "is delivered"),
            },
            Outcome::Held => (State::Held, "has deletions that are held"),
            Outcome::Progressing if record.canary.as_ref().is_some_and(CanaryRecord::awaits_approval) => {
                (State::AwaitingApproval, "is held at a step of its canary")
            }
            Outcome::Progressing | Outcome::Superseded => {
                (State::RollingOut, "is being rolled out, or its run has died")
            }
            Outcome::TimedOut => (State::Failed, "has timed out"),
            Outcome::Interrupted => (State::Failed, "was interrupted"),
            Outcome::Failed => (State::Failed, "has failed"),
            Outcome::Deleting => (State::Deleting, "is being deleted"),
        };
        state.because(format!("revision {} {how}", active.number)).into()
    }

    /// Of one that has an App in the cluster. What a person has asked for counts before any controller has seen it.
    pub fn of_app(app: &Object, record: &Record, now: Timestamp) -> Self {
        let (status, desired) = (AppStatus::deserialize(&app["status"]).unwrap_or_default(), Desired::of(app, None));
        let spec = desired.control();
        // Where the record is in a cluster that was not asked, the status tells of it.
        let told = status.history.first().filter(|_| spec.cluster.is_some());
        let active = record.active().map(|it| (it.rollback_of, it.outcome));
        let active = active.or_else(|| told.and_then(|it| Some((it.rollback_of, it.outcome()?))));
        let is_suspended = spec.is_suspended(now);
        let delivery = match &desired.pin {
            _ if desired.deleted.is_some() && status.delivery.state == State::Delivered => {
                State::Deleting.because("its deletionPolicy is yet to be carried out")
            }
            Some(pin) if !active.is_some_and(|(of, outcome)| of == Some(pin.revision) && outcome.is_good()) => {
                let revision = pin.revision;
                State::RollingOut
                    .because(format!("`lockage rollback --to {revision}` has begun, and has not succeeded"))
            }
            Some(pin) if desired.deleted.is_none() && (is_suspended || !status.delivery.state.is_stalled()) => {
                pin.delivery()
            }
            // A fault is taken to last until a controller says otherwise.
            _ if status.observed_generation != desired.generation && !status.delivery.state.is_stalled() => {
                State::Pending.because("no controller has seen the App's present spec")
            }
            _ => status.delivery,
        };
        Self {
            suspended: is_suspended.then(|| suspension(spec)),
            pinned: Pin::of(app).map(|pin| pin.revision),
            drifted: status.drift.map(|drift| drift.objects()),
            ..delivery.into()
        }
    }

    pub fn unknown(why: String) -> Self {
        Self { message: why, ..Self::default() }
    }

    /// Whether the cluster has what the source says, and will go on having it.
    pub fn is_delivered(&self) -> bool {
        self.state == Some(State::Delivered)
            && self.suspended.is_none()
            && self.pinned.is_none()
            && self.drifted.is_none()
    }

    /// Such as `SourceFailed, Suspended`.
    pub fn words(&self) -> String {
        let state = self.state.map_or("Unknown".to_owned(), |state| format!("{state:?}"));
        let flags = [
            (self.pinned.is_some(), "Pinned"),
            (self.suspended.is_some(), "Suspended"),
            (self.drifted.is_some(), "Drifted"),
        ];
        flags.iter().filter(|(holds, _)| *holds).fold(state, |words, (_, word)| format!("{words}, {word}"))
    }

    /// All that keeps it from being plainly delivered.
    pub fn reasons(&self) -> Vec<String> {
        let own = (self.state != Some(State::Delivered)).then(|| self.message.clone());
        let drifted = self.drifted.as_ref().map(|objects| format!("not as the active revision has it: {objects}"));
        [own, self.suspended.clone(), drifted].into_iter().flatten().collect()
    }
}

impl From<Delivery> for Standing {
    fn from(Delivery { state, message }: Delivery) -> Self {
        Self { state: Some(state), message, ..Self::default() }
    }
}
