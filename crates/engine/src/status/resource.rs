//! One of an app's objects in full, with Secret values hidden: its manifest, its Events and its logs.

use lockage_core::health::owned_kinds;
use lockage_core::object::id::kinds;
use lockage_core::object::text;
use lockage_core::record::{Entry, Record};
use lockage_core::rollout::report::{LogTail, Resource};
use lockage_core::{AppId, Object, ObjectRef};
use serde::Serialize;

use super::health::{member_statuses, record};
use super::logs::{LogQuery, Logs};
use super::revisions::learn_confidential;
use crate::cluster::{Cluster, Endpoint};
use crate::error::Error;

const MOST_CONTAINERS: usize = 4;
const MOST_LINES: usize = 200;

/// Each part fails by itself.
pub struct Detail {
    /// Of a member.
    pub status: Option<Resource>,
    pub manifest: Result<Object, Error>,
    /// Warnings first, and then the newest.
    pub events: Result<Vec<Happening>, Error>,
    /// Of its first containers, the unwell first, each with whether it is of the run before. And how many containers there are.
    pub logs: Result<(Vec<(LogTail, bool)>, usize), Error>,
}

/// A Kubernetes Event.
#[derive(Serialize)]
pub struct Happening {
    #[serde(rename = "type")]
    kind: String,
    reason: String,
    message: String,
    count: u64,
    time: String,
}

/// `id` is a member of `app`, or a workload or Pod beneath one.
pub async fn detail(cluster: &Cluster, app: &AppId, id: &ObjectRef) -> Result<Detail, Error> {
    let record = record(cluster, app).await?;
    let learnt = learn_confidential(cluster, app, &record).await;
    let live = live(cluster, app, &record, id).await?;
    let query = LogQuery { only: None, previous: false, tail: Some(MOST_LINES) };
    let runner = live.as_ref().filter(|_| !id.namespace.is_empty() && (id.gk() == kinds::POD || !id.group.is_empty()));
    let may_run = runner.is_some();
    let logs = match runner {
        Some(runner) => Logs::after(cluster, app, &query, learnt.as_ref().err()).first(runner, MOST_CONTAINERS).await,
        None => Ok((Vec::new(), 0)),
    };
    let entries = Vec::from_iter(record.inventory.get_key_value(id));
    let own = member_statuses(cluster, app, &record, &entries, |_| {}).await;
    let own = own.inspect_err(|error| cluster.warn(&format!("its health is not known: {error}")));
    let own = own.ok().and_then(|mut all| all.pop()).map(|it| it.resource);
    let is_confidential =
        |(id, entry): (&ObjectRef, &Entry)| id.gk() != kinds::SECRET && (entry.confidential || entry.outline.is_some());
    // What is no member has its fields from any of them.
    let may_hold_secrets = match record.inventory.get_key_value(id) {
        Some(member) => is_confidential(member),
        None => record.inventory.iter().any(is_confidential),
    };
    if let Some(error) = learnt.as_ref().err().filter(|_| !may_hold_secrets && !may_run) {
        cluster.warn(&format!("a Secret's value that was copied into it cannot be hidden: {error}"));
    }
    let manifest = match (live, learnt) {
        (None, _) => Err(Error::Impossible(format!("{id} is not in the cluster"))),
        (_, Err(error)) if may_hold_secrets => Err(Error::Impossible(format!(
            "it may hold confidential values, which cannot be told from the rest: {error}"
        ))),
        (Some(mut object), _) => {
            object.take(&["metadata", "managedFields"]);
            cluster.secrets().mask_object(&mut object, may_hold_secrets);
            Ok(object)
        }
    };
    Ok(Detail { status: own, manifest, events: events(cluster, id).await, logs })
}

async fn live(cluster: &Cluster, app: &AppId, record: &Record, id: &ObjectRef) -> Result<Option<Object>, Error> {
    let endpoint = match record.inventory.get(id) {
        Some(Entry { version, .. }) => {
            cluster.discover(&[(id.group_kind(), version.clone())].into()).await?;
            let Some(endpoint) = cluster.served(&id.group_kind(), version).endpoint().cloned() else { return Ok(None) };
            Endpoint::clone(&endpoint)
        }
        None if id.is_addressable() && owned_kinds(&id.namespace).contains(&id.gk()) => Endpoint::built_in(id.gk()),
        None => return Err(Error::Impossible(format!("{id} is not among the objects of {app}"))),
    };
    let found = cluster.get(&endpoint, id).await.map_err(Error::doing(format!("read {id}")))?;
    Ok(found.inspect(|object| cluster.secrets().learn(object)))
}

async fn events(cluster: &Cluster, id: &ObjectRef) -> Result<Vec<Happening>, Error> {
    let (endpoint, namespace) =
        (Endpoint::built_in(("", "Event")), if id.namespace.is_empty() { "default" } else { &id.namespace });
    let list = endpoint.list(namespace).with("fieldSelector", &format!("involvedObject.kind={}", id.kind));
    let mut all = Vec::new();
    let take = |event: Object| {
        if event["involvedObject"]["name"] != id.name {
            return;
        }
        let times = [
            &event["series"]["lastObservedTime"],
            &event["lastTimestamp"],
            &event["eventTime"],
            &event["metadata"]["creationTimestamp"],
        ];
        all.push(Happening {
            kind: text(&event["type"]).to_owned(),
            reason: text(&event["reason"]).to_owned(),
            message: cluster.secrets().scrub(text(&event["message"])),
            count: event["series"]["count"].as_u64().or(event["count"].as_u64()).unwrap_or(1),
            time: times.iter().find_map(|time| time.as_str()).unwrap_or_default().to_owned(),
        });
    };
    cluster.each(&endpoint, &list, take).await.map_err(Error::doing("list Events"))?;
    all.sort_by(|a, b| (b.kind == "Warning", &b.time).cmp(&(a.kind == "Warning", &a.time)));
    Ok(all)
}
