//! Lists one kind and follows its changes, starting over whenever the watch breaks.

use std::collections::HashMap;
use std::time::Duration;

use futures::StreamExt;
use serde_json::Value;
use tokio::sync::mpsc::Sender;

use super::world::{Key, Kind, text};
use crate::api::{Api, Failure, JSON};

pub(super) enum Change {
    Listed(Kind, HashMap<Key, Value>),
    Written(Key, Value),
    Deleted(Key),
}

pub(super) async fn follow(api: Api, kind: Kind, changes: Sender<Change>) {
    while !changes.is_closed() {
        // Whatever broke (a restart, an expired version), the cure is a new list.
        let _ = list_and_watch(&api, kind, &changes).await;
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

async fn list_and_watch(api: &Api, kind: Kind, changes: &Sender<Change>) -> Result<(), Failure> {
    let path = kind.path("");
    let (mut objects, mut next) = (HashMap::new(), String::new());
    let version = loop {
        let page = api.get(&format!("{path}?limit=500&continue={next}"), JSON).await?;
        let mut page: Value = serde_json::from_str(&page).map_err(Failure::local)?;
        if let Value::Array(listed) = page["items"].take() {
            objects.extend(listed.into_iter().map(|object| keyed(kind, object)));
        }
        next = text(&page["metadata"]["continue"]).to_owned();
        if next.is_empty() {
            break text(&page["metadata"]["resourceVersion"]).to_owned();
        }
    };
    changes.send(Change::Listed(kind, objects)).await.map_err(Failure::local)?;

    let watch = format!("{path}?watch=true&resourceVersion={version}");
    let mut lines = std::pin::pin!(api.lines(&watch, JSON).await?);
    while let Some(line) = lines.next().await {
        let mut event: Value = serde_json::from_str(&line.map_err(Failure::local)?).map_err(Failure::local)?;
        let (key, object) = keyed(kind, event["object"].take());
        let change = match text(&event["type"]) {
            "ADDED" | "MODIFIED" => Change::Written(key, object),
            "DELETED" => Change::Deleted(key),
            _ => break,
        };
        changes.send(change).await.map_err(Failure::local)?;
    }
    Ok(())
}

fn keyed(kind: Kind, mut object: Value) -> (Key, Value) {
    let key = kind.key(text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]));
    if let Some(metadata) = object["metadata"].as_object_mut() {
        metadata.remove("managedFields");
    }
    (key, object)
}
