//! Picks the rule that decides an object's health.

use jiff::{SignedDuration, Timestamp};

use super::status::{is_blank, one_line};
use super::{Health, Rules, Verdict, builtin, general};
use crate::object::{items, text};
use crate::{GroupKind, Object};

/// How long a custom resource that nothing describes is given to get a status.
const STATUS_GRACE: SignedDuration = SignedDuration::from_secs(15);

/// What a verdict depends on besides the object.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context {
    /// Whether discovery shows a status subresource. None without a cluster.
    pub has_status: Option<bool>,
    /// None without a cluster, and then no verdict depends on age.
    pub now: Option<Timestamp>,
}

/// An app's rules and probes, compiled.
#[derive(Clone, Debug, Default)]
pub struct Judge {}

impl Judge {
    pub fn new(_rules: &Rules) -> Result<Self, String> {
        Ok(Self {})
    }

    pub fn without_library(self) -> Self {
        self
    }

    pub fn learn_crd(&mut self, kind: GroupKind, _annotation: &str) -> Result<(), String> {
        Err(format!("the health rule on the CRD of {kind} is not read"))
    }

    pub fn is_static(&self, kind: &GroupKind) -> bool {
        builtin::has_no_status((&kind.group, &kind.kind))
    }

    pub fn judge(&self, object: &Object, context: Context) -> Verdict {
        let verdict = terminating(object).or_else(|| builtin::judge(object)).unwrap_or_else(|| {
            match is_blank(&object["status"]) {
                true => without_status(object, context),
                false => general::judge(object),
            }
            .by("general reading")
        });
        Verdict { message: one_line(&verdict.message), ..verdict }
    }
}

fn terminating(object: &Object) -> Option<Verdict> {
    if !object.is_terminating() {
        return None;
    }
    let lists = [&object["metadata"]["finalizers"], &object["spec"]["finalizers"]];
    let finalizers: Vec<&str> = lists.into_iter().flat_map(items).map(text).collect();
    let message = match finalizers.is_empty() {
        true => "it is being deleted".to_owned(),
        false => format!("it is being deleted, and waits for its finalizers: {}", finalizers.join(", ")),
    };
    Some(Verdict::progressing("Terminating", message))
}

fn without_status(object: &Object, Context { has_status, now }: Context) -> Verdict {
    if has_status == Some(false) || builtin::is_own_group(object.group()) {
        return Verdict::healthy("Exists", "it has no status to wait for");
    }
    let created = text(&object["metadata"]["creationTimestamp"]).parse::<Timestamp>().ok();
    let expires = now.and(created).and_then(|created| created.checked_add(STATUS_GRACE).ok());
    match expires.is_some() && now >= expires {
        true => Verdict::plain(Health::Unknown, "NoStatus", "no controller has written its status").never_blocking(),
        false => Verdict { expires, ..Verdict::progressing("AwaitingStatus", "it has no status yet") },
    }
}
