//! Turns an app's sources into manifests: as they are, or through Helm, kustomize or Jinja.

mod assemble;
pub mod helm;
mod jsonnet;
mod kustomize;

mod reader;
mod sources;
mod template;
mod unstable;
mod value;
mod values_from;

pub use self::sources::{downloads, has_charts, needs_cluster, read_objects, render, unread_checkout};
pub use self::value::{read_value, read_value_with};
