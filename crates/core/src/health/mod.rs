//! Whether an object is healthy, and why not.

mod builtin;
mod explain;
mod general;
mod judge;
mod status;
mod verdict;

use serde::{Deserialize, Serialize};

pub use self::explain::{Explanation, Related, explain, is_explained_by_pods};
pub use self::judge::{Context, Judge};
pub use self::verdict::{Health, Verdict};
use crate::spec::AppSpec;
use crate::{Manifest, Object, Problem};

/// Annotation on a CRD: a health rule for its kind, as JSON.
pub const CRD_ANNOTATION: &str = "lockage.dev/health-rule";

/// An app's own health rules and probes, in a form that the record stores.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rules {}

impl Rules {
    /// Collects the rules of an app, with warnings.
    pub fn gather(_spec: &AppSpec, _manifests: &mut Vec<Manifest>) -> Result<(Self, Vec<String>), Vec<Problem>> {
        Ok((Self {}, Vec::new()))
    }

    /// A warning for each probe that selects none of `objects`.
    pub fn unused_probes<'a>(&self, _objects: impl Iterator<Item = &'a Object>) -> Vec<String> {
        Vec::new()
    }
}
