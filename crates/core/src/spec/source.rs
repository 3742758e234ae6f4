//! Where an App's objects come from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::FieldProblem;

/// One origin of objects.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Source {
    /// A file or folder, relative to the App's own file. Command line only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Objects written in place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inline: Option<Vec<Value>>,
}

impl Source {
    pub(super) fn validate(&self, pointer: &str, problems: &mut Vec<FieldProblem>) {
        if self.path.is_some() == self.inline.is_some() {
            problems.push(FieldProblem::new(pointer, "a source needs exactly one origin", "give `path` or `inline`"));
        }
    }
}
