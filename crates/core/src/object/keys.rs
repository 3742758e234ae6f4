//! The labels and annotations that Lockage reads and writes.

/// The field manager of every write.
pub const MANAGER: &str = "lockage";
/// The field manager of what `suspend` and its kin write to an App. It is not [`MANAGER`], which would pass those fields
/// off as those of whatever app delivers the App.
pub const OPERATOR: &str = "lockage-cli";
/// The field manager of a field that a canary has borrowed.
pub const CANARY_MANAGER: &str = "lockage-canary";
/// What [`MANAGER`] is renamed to on an object that is let go.
pub const RELEASED_MANAGER: &str = "lockage-released";

/// Label on a member: the app's name.
pub const APP: &str = "lockage.dev/app";
/// Label on a member: the app's home namespace.
pub const APP_NAMESPACE: &str = "lockage.dev/app-namespace";
/// Annotation on a member: the revision, and the commit if any, that last changed it.
pub const REVISION: &str = "lockage.dev/revision";
/// Annotation on a Pod template: a hash of the member ConfigMaps that its Pods use, and of its Secrets' keys.
pub const CONFIG: &str = "lockage.dev/config";
/// Annotation on a Pod template: a hash, under the app's key, of the confidential data that its Pods use.
pub const SECRET_CONFIG: &str = "lockage.dev/secret-config";
/// Label on a part of an app's record: `head`, `key` or `chunk`.
pub const RECORD: &str = "lockage.dev/record";
/// Label on a part of an app's record: the app's name.
pub const RECORD_OF: &str = "lockage.dev/record-of";

/// Label on a canary's objects and Pods: `canary`.
pub const TRACK: &str = "lockage.dev/track";
/// Annotation on what a canary makes: `NAMESPACE/APP`.
pub const CANARY_OF: &str = "lockage.dev/canary-of";
/// Annotation on an object that a canary has borrowed a field of: a [`super::loan::Loan`], as JSON.
pub const LENT: &str = "lockage.dev/lent";
/// Annotation on a record's head: the attempt at a canary that is to end, and who asks for that.
pub const ABORT: &str = "lockage.dev/abort";

/// The name of the phase that an object belongs to.
pub const PHASE: &str = "lockage.dev/phase";
/// `disabled`: let the object go instead of deleting it.
pub const PRUNE: &str = "lockage.dev/prune";
/// `when-immutable`: delete and create the object when it cannot be changed in place.
pub const REPLACE: &str = "lockage.dev/replace";
/// `disabled`: report the object's health, but never wait for it.
pub const WAIT: &str = "lockage.dev/wait";
/// `NAMESPACE/APP`: take the object over from that app.
pub const MOVED_FROM: &str = "lockage.dev/moved-from";
/// `Prevent`, `IfNoController` or `None`, for this object alone.
pub const COLLISION_PROTECTION: &str = "lockage.dev/collision-protection";

/// Where `kubectl apply` keeps a copy of the whole manifest, a Secret's values included.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
