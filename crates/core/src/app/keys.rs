//! The labels, annotations and finalizer by which the controller is steered.

/// Annotation on an App: a new value asks for a reconcile now.
pub const RECONCILE: &str = "lockage.dev/reconcile";
/// How a request to reconcile begins that follows an abort, and so is no request to try the canary again.
pub const AFTER_ABORT: &str = "abort-";
/// Annotation on an App: the digest of the plan that may be carried out.
pub const APPROVED: &str = "lockage.dev/approved";
/// Annotation on an App: a [`super::Pin`], as JSON.
pub const PINNED: &str = "lockage.dev/pinned";
/// Annotation on an App: the [`super::Destination`] of its members, as JSON, if that is a remote cluster.
pub const DELIVERED_TO: &str = "lockage.dev/delivered-to";
/// Label on an App: the Fleet that has made it.
pub const FLEET: &str = "lockage.dev/fleet";
/// Label on an object that the controller keeps: the shard that it belongs to.
pub const SHARD: &str = "lockage.dev/shard";
/// Keeps a deleted App until its `deletionPolicy` is carried out.
pub const FINALIZER: &str = "lockage.dev/members";
