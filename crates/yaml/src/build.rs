//! Builds one document's value, within the limits on nesting and alias expansion.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use granit_parser::{Event, ScanError, Tag};
use lockage_core::{Place, Problem};
use serde_json::{Map, Value};

use super::document::{Document, Syntax};
use super::scalar::{self, Scalar, Typed};
use crate::limits::{ALIAS_BYTES, ALIAS_RATIO, DEPTH};

/// What aliases have added beyond their documents' own allowances. Shared, so that many small bombs are one big one.
#[derive(Default)]
pub struct AliasBudget(AtomicUsize);

/// What is wrong, and the remedy.
struct Fault(String, &'static str);

impl Fault {
    fn quote(message: &str) -> Self {
        Self(message.to_owned(), "put it in quotes, with no tag, if it is meant as text")
    }

    fn too_deep() -> Self {
        Self(format!("maps and lists are nested more than {DEPTH} deep"), "flatten the document")
    }
}

fn json(document: &Document, file: &Arc<str>) -> Result<Parsed, Problem> {
    let place = document.place(file, 1, 1);
    let Fault(too_deep, flatten) = Fault::too_deep();
    let mut value = serde_json::from_str(document.text).map_err(|error: serde_json::Error| {
        let at = document.place(file, error.line(), error.column());
        match error.to_string().split(" at line ").next().unwrap_or_default() {
            "recursion limit exceeded" => Problem::new(&at, &too_deep, flatten),
            reason => Problem::new(&at, format!("broken JSON: {reason}"), "check the quotes, commas and brackets"),
        }
    })?;
    if settle(&mut value) > DEPTH {
        return Err(Problem::new(&place, too_deep, flatten));
    }
    Ok(Parsed { value, place, second_kind: None })
}

/// Gives numbers the form that they have in YAML, and returns the value's height.
fn settle(value: &mut Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter_mut().map(settle).max().unwrap_or(0),
        Value::Object(map) => 1 + map.values_mut().map(settle).max().unwrap_or(0),
        Value::Number(number) if !number.is_i64() => {
            if let Some(settled) = number.as_f64().and_then(scalar::number) {
                *number = settled;
            }
            0
        }
        _ => 0,
    }
}

fn yaml(document: &Document, file: &Arc<str>, budget: &AliasBudget) -> Result<Parsed, Problem> {
    if let Some(at) = document.text.bytes().position(|byte| byte.is_ascii_control() && !matches!(byte, b'\t' | b'\n')) {
        let before = &document.text[..at];
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        let place = document.place(file, before.matches('\n').count() + 1, column);
        return Err(Problem::new(
            &place,
            "YAML cannot hold a control character",
            "remove it, or write it as \"\\xNN\"",
        ));
    }
    let mut builder = Builder {
        open: Vec::new(),
        anchors: HashMap::new(),
        has_aliases: document.text.contains('*'),
        allowance: document.text.len() * ALIAS_RATIO,
        budget,
        root: Value::Null,
    };
    let (mut place, mut second_kind) = (None, None);
    for event in document.events() {
        let (event, span) = event.map_err(|error| broken(document, file, &error))?;
        let here = || document.place_of(file, &span.start);
        if event.is_node() && builder.open.is_empty() && place.replace(here()).is_some() {
            return Err(Problem::new(&here(), "a second document starts here", "put a `---` line before it"));
        }
        if builder.repeats_kind(&event) {
            second_kind.get_or_insert_with(here);
        }
        builder.take(event).map_err(|Fault(message, remedy)| Problem::new(&here(), message, remedy))?;
    }
    Ok(Parsed { value: builder.root, place: place.unwrap_or_else(|| document.place(file, 1, 1)), second_kind })
}

fn broken(document: &Document, file: &Arc<str>, error: &ScanError) -> Problem {
    let place = document.place_of(file, error.marker());
    let info = error.info();
    // The parser quotes an unexpected character, which may be the first of a password.
    let reason =
        if info.starts_with("unexpected character") { "a value cannot start with this character" } else { &info };
    // A slip often reads as the start of a string, and fails a line or two later.
    let near = [1, 2, 3].map(|back| document.text.lines().nth(error.marker().line().saturating_sub(back)));
    let near @ [line, ..] = near.map(Option::unwrap_or_default);
    let remedy = if reason.contains("recursion limit") {
        let Fault(message, remedy) = Fault::too_deep();
        return Problem::new(&place, message, remedy);
    } else if line.contains("{{") || line.contains("{%") {
        TEMPLATE_REMEDY
    } else if line.starts_with("```") {
        "remove the Markdown fence"
    } else if near.iter().any(|line| line.contains('\u{a0}')) {
        "replace the no-break spaces (U+00A0) here or just above with ordinary ones"
    } else if near.iter().any(|line| line.trim_start().starts_with("//")) {
        "remove the // comment, which neither JSON nor YAML has"
    } else if line.trim_start_matches(' ').starts_with('\t') {
        "indent with spaces, not tabs"
    } else if reason.contains("anchor") {
        "define the anchor earlier in the same document, or quote a value that starts with * or &"
    } else {
        "check the indentation, quotes and brackets here and just above"
    };
    Problem::new(&place, format!("broken YAML: {reason}"), remedy)
}

const TEMPLATE_REMEDY: &str = "quote a value that starts with {{, or name the file *.j2 if it is a Jinja template";

/// A finished value, with what a copy of it would cost.
#[derive(Clone)]
struct Node {
    value: Value,
    /// Roughly its bytes in memory.
    weight: usize,
    height: usize,
}

impl Node {
    fn new(value: Value) -> Self {
        let (content, height) = match &value {
            Value::String(text) => (text.len(), 0),
            Value::Array(_) => (0, 1),
            // A B-tree's first leaf.
            Value::Object(_) => (600, 1),
            _ => (0, 0),
        };
        Self { value, weight: size_of::<Value>() + content, height }
    }
}

enum Key {
    Name(String),
    Merge,
}

/// A map or list whose end is still to come.
struct Open {
    node: Node,
    anchor: usize,
    key: Option<Key>,
}

struct Builder<'a> {
    open: Vec<Open>,
    anchors: HashMap<usize, Node>,
    has_aliases: bool,
    allowance: usize,
    budget: &'a AliasBudget,
    root: Value,
}

impl Builder<'_> {
    fn wants_key(&self) -> bool {
        self.open.last().is_some_and(|open| open.node.value.is_object() && open.key.is_none())
    }

    fn repeats_kind(&self, event: &Event) -> bool {
        matches!((self.open.as_slice(), event), ([top], Event::Scalar { value, .. })
            if value == "kind" && top.key.is_none() && top.node.value.get("kind").is_some())
    }

    fn take(&mut self, event: Event) -> Result<(), Fault> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let text = if style.is_omitted() { String::new() } else { value.into_owned() };
                self.scalar(text, style.is_plain(), tag.as_deref(), anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => self.start(Value::Array(Vec::new()), anchor_id),
            Event::MappingStart { anchor_id, .. } => self.start(Value::Object(Map::new()), anchor_id),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(Open { mut node, anchor, .. }) = self.open.pop() else { return Ok(()) };
                if let Value::Array(items) = &mut node.value {
                    items.shrink_to_fit();
                }
                self.remember(anchor, &node)?;
                self.attach(node)
            }
            Event::Alias { anchor_id, .. } => self.alias(anchor_id),
            _ => Ok(()),
        }
    }

    fn scalar(&mut self, mut text: String, plain: bool, tag: Option<&Tag>, anchor: usize) -> Result<(), Fault> {
        text.shrink_to_fit();
        let core = tag.and_then(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:"));
        let merges = text == "<<" && (plain && tag.is_none() || core.as_deref() == Some("merge"));
        let scalar = match tag {
            Some(_) => Scalar::tagged(text, core.as_deref()).map_err(Fault::quote)?,
            None if plain => scalar::resolve(&text).map_or(Scalar::Text(text), Scalar::Typed),
            None => Scalar::Text(text),
        };
        if self.wants_key() && anchor == 0 {
            return self.key(if merges { Key::Merge } else { Key::Name(scalar.into_key().map_err(Fault::quote)?) });
        }
        let node = Node::new(scalar.into_value().map_err(Fault::quote)?);
        self.remember(anchor, &node)?;
        self.attach(node)
    }

    fn start(&mut self, value: Value, anchor: usize) -> Result<(), Fault> {
        if self.wants_key() {
            return Err(Fault("a map or a list is used as a key".to_owned(), TEMPLATE_REMEDY));
        }
        if self.open.len() >= DEPTH {
            return Err(Fault::too_deep());
        }
        self.open.push(Open { node: Node::new(value), anchor, key: None });
        Ok(())
    }

    fn alias(&mut self, anchor: usize) -> Result<(), Fault> {
        let Some(&Node { weight, height, .. }) = self.anchors.get(&anchor) else {
            return Err(Fault("the alias is inside its own anchor".to_owned(), "point it at another value"));
        };
        if self.open.len() + height > DEPTH {
            return Err(Fault::too_deep());
        }
        self.spend(weight)?;
        self.attach(self.anchors[&anchor].clone())
    }

    fn remember(&mut self, anchor: usize, node: &Node) -> Result<(), Fault> {
        if anchor != 0 && self.has_aliases {
            self.spend(node.weight)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(())
    }

    fn spend(&mut self, weight: usize) -> Result<(), Fault> {
        let excess = weight.saturating_sub(self.allowance);
        self.allowance = self.allowance.saturating_sub(weight);
        if excess > 0 && self.budget.0.fetch_add(excess, Ordering::Relaxed) + excess > ALIAS_BYTES {
            let message = format!("aliases expand past the limit of {} MiB", ALIAS_BYTES >> 20);
            return Err(Fault(message, "use fewer aliases of values that hold aliases"));
        }
        Ok(())
    }

    fn key(&mut self, key: Key) -> Result<(), Fault> {
        if let Some(open) = self.open.last_mut() {
            open.key = Some(key);
        }
        Ok(())
    }

    fn attach(&mut self, node: Node) -> Result<(), Fault> {
        if self.wants_key() {
            return self.key(Key::Name(key_of(node.value).map_err(Fault::quote)?));
        }
        let Some(Open { node: parent, key, .. }) = self.open.last_mut() else {
            self.root = node.value;
            return Ok(());
        };
        parent.weight += node.weight;
        parent.height = parent.height.max(node.height + 1);
        match (&mut parent.value, key.take()) {
            (Value::Object(map), Some(Key::Name(name))) => {
                parent.weight += size_of::<String>() + name.len();
                map.insert(name, node.value);
            }
            (Value::Object(map), _) => merge(map, node.value)?,
            (Value::Array(items), _) => items.push(node.value),
            _ => {}
        }
        Ok(())
    }
}

/// The key that an anchored or aliased value makes.
fn key_of(value: Value) -> Result<String, &'static str> {
    match value {
        Value::String(text) => Ok(text),
        Value::Null => Scalar::Typed(Typed::Null).into_key(),
        Value::Bool(_) | Value::Number(_) => Ok(value.to_string()),
        Value::Array(_) | Value::Object(_) => Err("a map or a list is used as a key"),
    }
}

/// As in kubectl, and against the YAML specification, a merge overwrites the keys written above it.
fn merge(map: &mut Map<String, Value>, from: Value) -> Result<(), Fault> {
    let sources = if let Value::Array(items) = from { items } else { vec![from] };
    for source in sources.into_iter().rev() {
        let Value::Object(source) = source else {
            return Err(Fault("`<<` merges something that is not a map".to_owned(), "give it a map or a list of maps"));
        };
        map.extend(source);
    }
    Ok(())
}

impl Document<'_> {
    /// The content, which is null for a document of nothing but comments.
    pub fn parse(&self, file: &Arc<str>, budget: &AliasBudget) -> Result<Parsed, Problem> {
        match self.syntax {
            Syntax::Yaml => yaml(self, file, budget),
            Syntax::Json => json(self, file),
        }
    }
}
/// A document's content.
pub struct Parsed {
    pub value: Value,
    pub place: Place,
    /// Where `kind` is given for a second time at the top level: the sign of a missing `---`.
    pub second_kind: Option<Place>,
}
