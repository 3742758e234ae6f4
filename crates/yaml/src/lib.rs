//! YAML and JSON as kubectl reads them: a stream's documents, their values and their positions.
//!
//! It is a crate of its own since it is the one part of reading sources that is worth building for speed.

mod build;
mod document;
mod doubts;
mod emit;
mod limits;
mod marks;
mod scalar;
mod split;

use lockage_core::{Place, Problem};
use serde_json::Value;

pub use self::build::{AliasBudget, Parsed};
pub use self::document::Document;
pub use self::doubts::has_doubts;
pub use self::emit::to_yaml;
pub use self::limits::DEPTH;
pub use self::marks::{Detail, Marks, child};
pub use self::split::split;

/// Reads one YAML or JSON document of any shape. `label` names it in positions.
pub fn parse_value(text: &str, label: &str) -> Result<Value, Vec<Problem>> {
    parse_optional(text, label)?
        .ok_or_else(|| vec![Problem::new(&Place::whole(label), "it is empty", "give one YAML or JSON document")])
}

/// As [`parse_value`], where an empty text is no fault.
pub fn parse_optional(text: &str, label: &str) -> Result<Option<Value>, Vec<Problem>> {
    let (file, budget) = (label.into(), AliasBudget::default());
    let (mut value, mut problems) = (None, Vec::new());
    for document in split(text) {
        match document.parse(&file, &budget) {
            Ok(parsed) if parsed.value.is_null() => {}
            Ok(parsed) if value.is_none() => value = Some(parsed.value),
            Ok(parsed) => problems.push(Problem::new(&parsed.place, "this is a second document", "give only one")),
            Err(problem) => problems.push(problem),
        }
    }
    if problems.is_empty() { Ok(value) } else { Err(problems) }
}

/// A value's type, for a message that must not show the value.
pub fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "empty",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "a map",
    }
}
