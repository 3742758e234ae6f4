//! Cuts a stream into documents without parsing YAML, so that each can be read, and can fail, on its own.

use serde_json::value::RawValue;

use super::document::{Document, Syntax};

/// The documents of `text`: the parts between `---` or `...` lines, and within a part each of a run of JSON values.
pub fn split(text: &str) -> Vec<Document<'_>> {
    let mut documents = Vec::new();
    let (mut start, mut start_line, mut offset) = (0, 1, 0);
    // Comments and directives belong to the document that follows them.
    let mut begun = false;
    for (index, line) in text.split_inclusive('\n').enumerate() {
        let end = offset + line.len();
        if begun && is_marker(line, "---") {
            push(&mut documents, &text[start..offset], start_line);
            (start, start_line) = (offset, index + 1);
        } else if is_marker(line, "...") {
            push(&mut documents, &text[start..end], start_line);
            (start, start_line, begun) = (end, index + 2, false);
        } else if !begun {
            begun = !line.starts_with('%') && !matches!(line.trim_start().bytes().next(), None | Some(b'#'));
        }
        offset = end;
    }
    push(&mut documents, &text[start..], start_line);
    documents
}

fn is_marker(line: &str, marker: &str) -> bool {
    line.strip_prefix(marker).is_some_and(|rest| matches!(rest.bytes().next(), None | Some(b' ' | b'\t' | b'\n')))
}

fn push<'a>(documents: &mut Vec<Document<'a>>, text: &'a str, line: usize) {
    let whole = Document { text, line, column: 1, syntax: Syntax::Yaml };
    let mut rest = Document { syntax: Syntax::Json, ..whole };
    if text.starts_with("---\n") {
        rest.advance(4);
    }
    let before = documents.len();
    loop {
        rest.advance(rest.text.len() - rest.text.trim_start_matches([' ', '\t', '\n', '\u{feff}']).len());
        if !rest.text.starts_with(['{', '[']) {
            break;
        }
        let end = match serde_json::Deserializer::from_str(rest.text).into_iter::<&RawValue>().next() {
            Some(Ok(value)) => value.get().len(),
            Some(Err(error)) if documents.len() > before => resume(rest.text, error.line()),
            // YAML's flow style opens as JSON does.
            _ => break,
        };
        documents.push(Document { text: &rest.text[..end], ..rest });
        rest.advance(end);
    }
    match documents.len() - before {
        _ if rest.text.is_empty() => {}
        0 | 1 => {
            documents.truncate(before);
            documents.push(whole);
        }
        _ => documents.push(Document { syntax: Syntax::Yaml, ..rest }),
    }
}

/// Where the next JSON value may start, after one found broken at `line`. That can be the very line, if the one before
/// was cut short; any earlier would have text scanned again and again.
fn resume(text: &str, line: usize) -> usize {
    let from = text.split_inclusive('\n').take(line.saturating_sub(2)).map(str::len).sum::<usize>();
    text[from..].find("\n{").map_or(text.len(), |at| from + at)
}

impl Document<'_> {
    fn advance(&mut self, bytes: usize) {
        let (passed, rest) = self.text.split_at(bytes);
        match passed.rsplit_once('\n') {
            Some((lines, last)) => {
                self.line += lines.matches('\n').count() + 1;
                self.column = last.chars().count() + 1;
            }
            None => self.column += passed.chars().count(),
        }
        self.text = rest;
    }
}
