//! What every reconciler works with: the cluster, tenants' accounts, and watches.

mod account;
mod commit_statuses;
mod controller;
pub mod failure;
mod mirror;
mod remotes;
mod render;
mod run_inboxes;
mod site;
mod wait;
mod watches;
mod web;

pub use self::account::NoAccount;
pub use self::commit_statuses::{CommitStatuses, Subject};
pub use self::controller::{Controller, with_finalizer};
pub use self::mirror::Update;
pub use self::remotes::{Contact, Remote, Remotes};
pub use self::render::Inputs;
pub use self::run_inboxes::{RunInbox, RunInboxes};
pub use self::site::{Site, while_in_contact};
pub use self::wait::{about_every, end_of, spawn, wake_at};
pub use self::watches::{Lookout, News, Subscription, Topic, Watches, changed};
pub use self::web::web;
