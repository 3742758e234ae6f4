//! What was seen of an object in the cluster, reduced to what decisions need.

use crate::health::{Health, Judge, Verdict, is_established};
use crate::object::digest::{Digest, Hasher};
use crate::object::refusal::Refusal;
use crate::object::{fields, items, keys, loan, text};
use crate::plan::ownership::Marks;
use crate::record::{Entry, JobOutcome, marked_revision};
use crate::release::asks_to_be_kept;
use crate::{AppId, Object};

#[derive(Clone, Debug)]
pub enum Observed {
    Present(Box<Seen>),
    /// The server said so. An object that could not be read is never absent.
    Absent,
    Unreadable(Refusal),
}

/// A live object, in brief.
#[derive(Clone, Debug)]
pub struct Seen {
    pub marks: Marks,
    pub resource_version: String,
    pub fingerprint: Digest,
    pub terminating: bool,
    pub asks_to_be_kept: bool,
    /// The UIDs of its owners, with which the garbage collector would delete it.
    pub owners: Vec<String>,
    /// The revision that last changed it.
    pub revision: Option<u64>,
    pub verdict: Verdict,
    /// Only for an established CRD: a hash of its metadata, which every write to it changes.
    pub stamp: Option<Digest>,
    /// The object itself, where a decision will need more than this.
    pub object: Option<Object>,
}

impl Seen {
    /// `manager` is the one that the app writes this object as. One that a canary has borrowed from is seen as it will be again.
    pub fn of(mut object: Object, manager: &str, verdict: Verdict) -> Self {
        loan::undo(&mut object);
        Self {
            marks: Marks::on(&object),
            resource_version: object.resource_version().to_owned(),
            fingerprint: fields::fingerprint(&object, manager),
            terminating: object.is_terminating(),
            asks_to_be_kept: asks_to_be_kept(&object),
            owners: items(&object["metadata"]["ownerReferences"])
                .iter()
                .map(|owner| text(&owner["uid"]).to_owned())
                .collect(),
            revision: object.annotation(keys::REVISION).and_then(marked_revision),
            verdict,
            stamp: is_established(&object).then(|| stamp(&object)),
            object: Some(object),
        }
    }

    /// A CRD from its `metadata` alone, if that shows it to be the very state that `entry` recorded as settled.
    ///
    /// A CRD's schema can run to megabytes, which the server is slow to send. Custom resources cannot be known this
    /// way: a new default in their CRD changes them and leaves their metadata as it was.
    pub fn recall(metadata: Object, entry: &Entry, judge: &Judge) -> Option<Self> {
        let stamp = entry.settled.filter(|settled| *settled == stamp(&metadata));
        let (fingerprint, verdict) = (stamp.and(entry.applied)?.fingerprint, judge.established(&metadata)?);
        Some(Self { fingerprint, stamp, object: None, ..Self::of(metadata, keys::MANAGER, verdict) })
    }

    /// Lets go of the object, but for what explains a verdict that blocks, or renews one that expires.
    pub fn trim(&mut self) {
        self.trim_unless(self.verdict.blocks);
    }

    /// The same for a plan. A workload is explained by its Pods, and a rollout that watches those sees it again.
    pub fn trim_for_plan(&mut self) {
        self.trim_unless(self.verdict.blocks && self.object.as_ref().is_some_and(|object| object.group() != "apps"));
    }

    fn trim_unless(&mut self, explains: bool) {
        match &mut self.object {
            _ if self.verdict.expires.is_some() || crate::health::is_overdue(&self.verdict) => {}
            Some(object) if explains => drop(object.take(&["metadata", "managedFields"])),
            object => *object = None,
        }
    }

    /// Whether this is a later state than `resource_version`. Versions that are not numbers have no order.
    pub fn is_after(&self, resource_version: &str) -> bool {
        let number = |version: &str| version.parse::<u128>().ok();
        number(&self.resource_version).zip(number(resource_version)).is_some_and(|(this, that)| this > that)
    }
}

fn stamp(object: &Object) -> Digest {
    Hasher::default().value(&object["metadata"]).finish()
}

impl Observed {
    pub fn seen(&self) -> Option<&Seen> {
        match self {
            Self::Present(seen) => Some(seen),
            _ => None,
        }
    }

    pub fn object(&self) -> Option<&Object> {
        self.seen()?.object.as_ref()
    }

    /// The health of the member of `app` that `entry` records.
    pub fn verdict(&self, app: &AppId, entry: &Entry) -> Verdict {
        let plain = |health, reason: &str, message: &str| Verdict::plain(health, reason, message);
        match (self, &entry.run) {
            (Self::Present(seen), _) if entry.shared || seen.marks.is_member(app, Some(entry)) => seen.verdict.clone(),
            (Self::Present(_), _) => {
                plain(Health::Missing, "NotOurs", "the object that has this name is not the app's")
            }
            (Self::Absent, Some(JobOutcome::Succeeded)) => {
                plain(Health::Healthy, "Completed", "it succeeded, and has been removed")
            }
            (Self::Absent, Some(JobOutcome::Failed { message })) => Verdict {
                is_final: true,
                ..plain(Health::Degraded, "Failed", &format!("it failed, and has been removed: {message}"))
            },
            (Self::Absent, Some(JobOutcome::Unwatched)) => Verdict {
                blocks: false,
                ..plain(
                    Health::Unknown,
                    "OutcomeNotSeen",
                    "it ended and its TTL removed it while nothing waited for it",
                )
            },
            (Self::Absent, None) => plain(Health::Missing, "NotFound", "it is not in the cluster"),
            (Self::Unreadable(refusal), _) if refusal.code == 403 => {
                Verdict { blocks: false, ..plain(Health::Unknown, "Forbidden", "you may not read this kind") }
            }
            (Self::Unreadable(refusal), _) => plain(Health::Unknown, "Unreadable", &refusal.message),
        }
    }
}
