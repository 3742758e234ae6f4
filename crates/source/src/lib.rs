//! Turns files and other origins into Kubernetes objects.
//!
//! A call gives either the whole of its input or every problem found, never a part. Everything here blocks: from async
//! code, call it through `spawn_blocking`.

mod authorities;
mod confine;
mod failure;
mod host;
pub mod import;
mod isolation;
mod limits;
mod load;
mod loan;
mod origin;
mod pins;
mod postrender;
mod render;
mod request;
mod shared;
mod text;

pub use lockage_yaml::{parse_value, to_yaml};

pub use crate::confine::address::Guarded;
pub use crate::isolation::{Following, Heads, Isolation, Unrendered, Wake, serve_render};
pub use crate::load::app::{APP_FILE, AppFile, AppsOfFile, FleetFile, app_of_object, read_app, read_apps};
pub use crate::load::parse_manifests;
pub use crate::loan::{Lender, Reads};
pub use crate::pins::UNPINNED;
pub use crate::render::{
    has_charts, needs_cluster, read_objects, read_value, read_value_with, render, unread_checkout,
};
pub use crate::request::{
    Answer, ClusterFacts, Link, LookUp, NO_SUCH_OBJECT, Pinning, ReadObject, Rendered, Request, Unanswered,
};
pub use crate::shared::Fetches;
