//! What turns fetched files into manifests, when they are not manifests already.

pub mod helm;
pub mod kustomize;
pub mod template;
mod unstable;
