//! Finds where another program may read a document otherwise than kubectl does.

use std::collections::HashSet;

use granit_parser::Event;

use super::Document;

/// A map or a list that has not ended.
struct Open {
    /// None for a list.
    keys: Option<HashSet<String>>,
    /// The key whose value is being read.
    key: Option<String>,
}

/// Whether there is a repeated key, a merge, an alias or a tag at the top level, or under its key `section`.
pub fn has_doubts(document: &Document, section: &str) -> bool {
    let (mut open, mut matters) = (Vec::<Open>::new(), true);
    for event in document.events() {
        let Ok((event, _)) = event else { return true };
        let mut is_odd = event.alias_id().is_some() || event.tag().is_some();
        let mut ends_value = event.is_node();
        match (&event, open.last_mut()) {
            (Event::MappingStart { .. }, _) => open.push(Open { keys: Some(HashSet::new()), key: None }),
            (Event::SequenceStart { .. }, _) => open.push(Open { keys: None, key: None }),
            (Event::MappingEnd { .. } | Event::SequenceEnd { .. }, _) => ends_value = open.pop().is_some(),
            (_, Some(Open { keys: Some(keys), key: key @ None })) if event.is_node() => {
                let name = event.scalar().map_or("<<", |(text, _)| text);
                is_odd |= name == "<<" || !keys.insert(name.to_owned());
                (*key, ends_value) = (Some(name.into()), false);
            }
            _ => {}
        }
        if is_odd && matters {
            return true;
        }
        if let Some(parent) = open.last_mut().filter(|_| ends_value) {
            parent.key = None;
        }
        if let [top] | [top, _] = &open[..] {
            matters = top.key.as_ref().is_none_or(|key| !key.is_ascii() || key.eq_ignore_ascii_case(section));
        }
    }
    false
}
