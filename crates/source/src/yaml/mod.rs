//! YAML and JSON as kubectl reads them: a stream's documents, their values and their positions.

mod build;
mod emit;
mod marks;
mod scalar;
mod split;

use std::sync::Arc;

use granit_parser::{Marker, Parser, StrInput};
use lockage_core::{Place, Problem};
use serde_json::Value;

pub use self::build::AliasBudget;
pub use self::emit::to_yaml;
pub use self::marks::{Detail, Marks, child};
pub use self::split::split;
use crate::limits;

/// The text of one document, and where it starts in its file.
#[derive(Clone, Copy)]
pub struct Document<'a> {
    pub text: &'a str,
    line: usize,
    column: usize,
    syntax: Syntax,
}

#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    Yaml,
    Json,
}

/// A document's content.
pub struct Parsed {
    pub value: Value,
    pub place: Place,
    /// Where `kind` is given for a second time at the top level: the sign of a missing `---`.
    pub second_kind: Option<Place>,
}

impl<'a> Document<'a> {
    /// The content, which is null for a document of nothing but comments.
    pub fn parse(&self, file: &Arc<str>, budget: &AliasBudget) -> Result<Parsed, Problem> {
        match self.syntax {
            Syntax::Yaml => build::yaml(self, file, budget),
            Syntax::Json => build::json(self, file),
        }
    }

    fn events(&self) -> Parser<'a, StrInput<'a>> {
        let options = granit_parser::options! {
            emit_comments: false,
            // Above our own limit, so that the message is ours.
            flow_nesting_limit: limits::DEPTH * 2,
            block_nesting_limit: limits::DEPTH * 2,
        };
        Parser::new_from_str_with_options(self.text, options)
    }

    /// The place in the file of a line and column of the document, each counted from 1.
    fn place(&self, file: &Arc<str>, line: usize, column: usize) -> Place {
        let indent = if line <= 1 { self.column - 1 } else { 0 };
        Place { file: file.clone(), line: self.line + line.max(1) - 1, column: indent + column.max(1) }
    }

    fn place_of(&self, file: &Arc<str>, marker: &Marker) -> Place {
        self.place(file, marker.line(), marker.col() + 1)
    }
}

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
