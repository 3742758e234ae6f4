//! Reads an object that the API server took, and that is nested past what the parser follows.
//!
//! Anyone who may create one could otherwise break every list and watch of its kind.

use std::collections::HashMap;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::Object;
use crate::object::entries;

/// Stands in for a field that could not be read.
pub const TOO_DEEP: &str = "nested too deeply to read";

/// A top-level field is kept whole or not at all, since part of a spec could pass for a smaller one. `managedFields`
/// can be as deep as the spec, and must not take the rest of the metadata with it.
pub fn parse(object: &RawValue) -> Object {
    let whole = |_: &str, field: &RawValue| serde_json::from_str(field.get()).unwrap_or_else(|_| TOO_DEEP.into());
    Object(by_field(object, |name, field| if name == "metadata" { by_field(field, whole) } else { whole(name, field) }))
}

fn by_field(map: &RawValue, read: impl Fn(&str, &RawValue) -> Value) -> Value {
    // Unlike a generic call, this one is compiled with the parser, and so for speed.
    map.get().parse().unwrap_or_else(|_| {
        let fields: HashMap<String, &RawValue> = serde_json::from_str(map.get()).unwrap_or_default();
        fields.iter().map(|(name, field)| (name.as_str(), read(name, field))).collect()
    })
}

/// The first top-level field that [`parse`] had to leave out.
pub fn lost_field(object: &Object) -> Option<&str> {
    entries(object).find(|(_, value)| *value == TOO_DEEP).map(|(name, _)| name.as_str())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::health::{Context, Health, Judge};

    #[test]
    fn only_the_deep_fields_are_lost_and_the_rest_is_not_called_healthy() {
        let deep = "[".repeat(200) + &"]".repeat(200);
        let text = format!(r#"{{"kind":"K","metadata":{{"name":"a","managedFields":{deep}}},"status":{deep}}}"#);
        let object = parse(&RawValue::from_string(text).unwrap());
        let metadata = json!({"name": "a", "managedFields": TOO_DEEP});
        assert_eq!(*object, json!({"kind": "K", "metadata": metadata, "status": TOO_DEEP}));
        let verdict = Judge::default().judge(&object, Context::default());
        assert_eq!((verdict.health, &*verdict.message), (Health::Unknown, "its status is nested too deeply to read"));
    }
}
