//! Makes a user's patch safe to repeat.

use serde_json::{Value, json};

use crate::Object;
use crate::object::{items, text};

/// `patch` without the steps that `live` already shows, and conditional on `live` being the current state.
///
/// Merge patches are idempotent by nature. A JSON patch is not: `add` to a list adds again, and `remove` fails the
/// second time. Only steps that name a value can be recognised as done, so removing a list item by its index is not
/// one; precede it with a `test`.
pub fn conditional(live: &Object, patch: &Value) -> Value {
    let Value::Array(steps) = patch else {
        let mut patch = Object(patch.clone());
        patch.set(&["metadata", "resourceVersion"], live.resource_version());
        return patch.0;
    };
    let mut steps: Vec<Value> = steps.clone();
    let changes = || steps.iter().filter(|step| step["op"] != "test");
    if changes().all(|step| is_done(live, step)) {
        steps.clear();
    } else {
        // A step is judged against `live`, which only holds for one that no earlier step may have disturbed.
        let mut touched: Vec<String> = Vec::new();
        steps.retain(|step| {
            let parent = text(&step["path"]).rsplit_once('/').map_or("", |(parent, _)| parent);
            let undisturbed =
                !touched.iter().any(|path| crate::pointer::is_within(parent, path) || is_item_of(path, parent));
            let done = undisturbed && step["op"] != "test" && is_done(live, step);
            touched.extend((!done && step["op"] != "test").then(|| text(&step["path"]).to_owned()));
            !done
        });
    }
    steps.push(json!({"op": "replace", "path": "/metadata/resourceVersion", "value": live.resource_version()}));
    steps.into()
}

/// Whether `path` is a numbered item of the list at `list`, so that a change to it shifts the others.
fn is_item_of(path: &str, list: &str) -> bool {
    path.strip_prefix(list).and_then(|rest| rest.strip_prefix('/')).is_some_and(|index| index.parse::<usize>().is_ok())
}

fn is_done(live: &Object, step: &Value) -> bool {
    let path = text(&step["path"]);
    let list = path.rsplit_once('/').and_then(|(parent, _)| live.pointer(parent)).filter(|parent| parent.is_array());
    match (text(&step["op"]), list) {
        ("add", Some(list)) => items(list).iter().any(|item| holds(item, &step["value"])),
        ("add" | "replace", _) => live.pointer(path) == Some(&step["value"]),
        ("remove", _) => live.pointer(path).is_none(),
        ("move", _) => live.pointer(text(&step["from"])).is_none() && live.pointer(path).is_some(),
        _ => false,
    }
}

/// Whether `stored` is `written`, give or take the defaults that the server adds.
fn holds(stored: &Value, written: &Value) -> bool {
    match (stored, written) {
        (Value::Object(_), Value::Object(map)) => map.iter().all(|(key, value)| holds(&stored[key], value)),
        (Value::Array(stored), Value::Array(written)) => {
            stored.len() == written.len() && stored.iter().zip(written).all(|(a, b)| holds(a, b))
        }
        _ => stored == written,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_that_are_done_are_dropped() {
        let live = Object(json!({"ports": [{"port": 80, "protocol": "TCP"}], "a": 1}));
        let cases = [
            (json!([{"op": "add", "path": "/ports/-", "value": {"port": 80}}]), 0),
            (json!([{"op": "add", "path": "/ports/-", "value": {"port": 81}}, {"op": "remove", "path": "/gone"}]), 1),
            (json!([{"op": "test", "path": "/a", "value": 0}, {"op": "replace", "path": "/a", "value": 1}]), 0),
            (
                json!([{"op": "replace", "path": "/ports", "value": []}, {"op": "add", "path": "/ports/-", "value": {"port": 80}}]),
                2,
            ),
        ];
        for (patch, left) in cases {
            assert_eq!(items(&conditional(&live, &patch)).len() - 1, left, "{patch}");
        }
    }
}
