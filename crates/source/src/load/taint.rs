//! Finds the values of Secrets in what a chart or a template has made of them.

use std::collections::BTreeSet;

use lockage_core::Object;
use lockage_core::object::mask::secret_values;
use lockage_core::object::{entries, items};
use lockage_core::release::chart::layers;
use lockage_yaml as yaml;
use percent_encoding::percent_decode_str;
use serde_json::Value;

/// A shorter value is an ordinary word.
pub const SHORTEST: usize = 6;

fn texts(value: &Value) -> Vec<&str> {
    let inner = items(value).iter().chain(entries(value).map(|(_, value)| value));
    value.as_str().into_iter().chain(inner.flat_map(texts)).collect()
}

/// The values of the Secrets among `found`, and the texts inside those that are JSON or YAML.
pub fn values(found: &[Object]) -> BTreeSet<String> {
    let mut values: BTreeSet<String> = found.iter().flat_map(secret_values).collect();
    let documents: Vec<Value> = values.iter().filter_map(|value| yaml::parse_value(value, "").ok()).collect();
    values.extend(documents.iter().flat_map(texts).map(str::to_owned));
    values.retain(|value| value.len() >= SHORTEST);
    values
}

/// What must be masked in `object`: each of `values` that it holds, and each whole text that holds one encoded.
pub fn held_by(object: &Object, values: &BTreeSet<String>) -> BTreeSet<String> {
    let mut held = BTreeSet::new();
    for text in texts(object).into_iter().filter(|_| !values.is_empty()) {
        let mut decoded = layers(text, false).split_off(1);
        let unescaped = [text.to_owned(), text.replace('+', " ")]
            .map(|it| percent_decode_str(&it).decode_utf8_lossy().into_owned());
        decoded.extend(unescaped);
        // Go's JSON.
        decoded
            .push(text.replace("\\u0026", "&").replace("\\u003c", "<").replace("\\u003e", ">").replace("\\\"", "\""));
        for value in values.iter().filter(|value| !object.name().contains(*value)) {
            let count = |within: &str| within.matches(value.as_str()).count();
            held.extend((count(text) > 0).then(|| value.clone()));
            held.extend(decoded.iter().any(|it| count(it) > count(text)).then(|| text.to_owned()));
        }
    }
    held
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_is_recognised_encoded_and_picked_apart() {
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "stringData": {"a": "p@ss word", "b": r#"{"key": "inner-one"}"#}});
        let data = ["pg://u:p%40ss+word@db", "Basic dTpwQHNzIHdvcmQ=", "is inner-one", "nothing"];
        let held = held_by(&Object(json!({"data": data})), &values(&[Object(secret)]));
        assert_eq!(Vec::from_iter(held), [data[1], "inner-one", data[0]]);
    }
}
