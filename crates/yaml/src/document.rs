//! One document of a stream, and where it is in its file.

use std::sync::Arc;

use granit_parser::{Marker, Parser, StrInput};
use lockage_core::Place;

use crate::limits;

/// The text of one document, and where it starts in its file.
#[derive(Clone, Copy)]
pub struct Document<'a> {
    pub text: &'a str,
    pub(super) line: usize,
    pub(super) column: usize,
    pub(super) syntax: Syntax,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    Yaml,
    Json,
}

impl<'a> Document<'a> {
    pub(super) fn events(&self) -> Parser<'a, StrInput<'a>> {
        let options = granit_parser::options! {
            emit_comments: false,
            // Above our own limit, so that the message is ours.
            flow_nesting_limit: limits::DEPTH * 2,
            block_nesting_limit: limits::DEPTH * 2,
        };
        Parser::new_from_str_with_options(self.text, options)
    }

    /// The place in the file of a line and column of the document, each counted from 1.
    pub(super) fn place(&self, file: &Arc<str>, line: usize, column: usize) -> Place {
        let indent = if line <= 1 { self.column - 1 } else { 0 };
        Place { file: file.clone(), line: self.line + line.max(1) - 1, column: indent + column.max(1) }
    }

    pub(super) fn place_of(&self, file: &Arc<str>, marker: &Marker) -> Place {
        self.place(file, marker.line(), marker.col() + 1)
    }
}
