//! Where a document's fields were written. Found in a second pass, so that input without faults does not pay for it.

use std::collections::BTreeMap;
use std::sync::Arc;

use granit_parser::Event;
use lockage_core::Place;

use super::Document;
use super::scalar::{Scalar, resolve};

/// The position of a value (of its key, in a map), and those of its members.
#[derive(Clone, Debug, Default)]
pub struct Marks {
    place: Place,
    members: BTreeMap<String, Marks>,
    /// A number's own text, since `1.10` is 1.1 once it is read.
    pub digits: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// Only the objects in lists of objects.
    Items,
    Fields,
}

/// The JSON pointer to the member `key` of what `pointer` names.
pub fn child(pointer: &str, key: impl ToString) -> String {
    format!("{pointer}/{}", key.to_string().replace('~', "~0").replace('/', "~1"))
}

struct Open {
    marks: Marks,
    /// Its name in its parent, if it is worth keeping.
    name: Option<String>,
    next: Next,
}

enum Next {
    Index(usize),
    Key,
    Value(String, Place),
}

impl Marks {
    pub fn of(document: &Document, file: &Arc<str>, detail: Detail) -> Self {
        let start = Self { place: document.place(file, 1, 1), ..Self::default() };
        let mut open: Vec<Open> = Vec::new();
        for (event, span) in document.events().map_while(Result::ok) {
            let next = match event {
                Event::SequenceStart { .. } => Some(Next::Index(0)),
                Event::MappingStart { .. } => Some(Next::Key),
                _ => None,
            };
            if event.is_node() {
                let here = document.place_of(file, &span.start);
                let (name, place) = match open.last_mut() {
                    None => (Some(String::new()), here),
                    Some(parent) => parent.member(&event, here, detail),
                };
                let opens = next.is_some();
                let is_digits = |text: &&str| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
                let digits = event.scalar().map(|(text, _)| text).filter(|text| name.is_some() && is_digits(text));
                open.push(Open {
                    marks: Self { place, members: BTreeMap::new(), digits: digits.map(str::to_owned) },
                    name,
                    next: next.unwrap_or(Next::Key),
                });
                if opens {
                    continue;
                }
            } else if !matches!(event, Event::SequenceEnd { .. } | Event::MappingEnd { .. }) {
                continue;
            }
            match (open.pop(), open.last_mut()) {
                (Some(done), None) => return done.marks,
                (Some(Open { marks, name: Some(name), .. }), Some(parent)) => {
                    parent.marks.members.insert(name, marks);
                }
                _ => {}
            }
        }
        start
    }

    /// The position of the value at `pointer`, or of the nearest thing around it that was written out.
    pub fn place(&self, pointer: &str) -> Place {
        self.at(pointer).place.clone()
    }

    /// A map in the same place, with this one member.
    pub fn with_only(&self, name: &str, member: Self) -> Self {
        Self { place: self.place.clone(), members: [(name.to_owned(), member)].into(), digits: None }
    }

    pub fn at(&self, pointer: &str) -> &Self {
        let mut at = self;
        for step in pointer.split('/').skip(1) {
            match at.members.get(&step.replace("~1", "/").replace("~0", "~")) {
                Some(member) => at = member,
                None => break,
            }
        }
        at
    }
}

impl Open {
    /// Takes note of a node that starts inside this one, and gives its name and position.
    fn member(&mut self, event: &Event, here: Place, detail: Detail) -> (Option<String>, Place) {
        let kept = self.name.is_some();
        match std::mem::replace(&mut self.next, Next::Key) {
            Next::Index(index) => {
                self.next = Next::Index(index + 1);
                (kept.then(|| index.to_string()), here)
            }
            Next::Key => {
                let key = event.scalar().filter(|_| kept).map(|(text, style)| {
                    let typed = resolve(text).filter(|_| style.is_plain());
                    typed.and_then(|typed| Scalar::Typed(typed).into_key().ok()).unwrap_or_else(|| text.to_owned())
                });
                self.next = Next::Value(key.unwrap_or_default(), here.clone());
                (None, here)
            }
            Next::Value(key, place) => ((kept && (detail == Detail::Fields || key == "items")).then_some(key), place),
        }
    }
}
