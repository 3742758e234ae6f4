//! What a container printed before the crash that has failed a rollout.

use std::collections::HashSet;
use std::time::Duration;

use lockage_core::record::Record;
use lockage_core::rollout::containers::Container;
use lockage_core::rollout::report::{LogTail, Resource};

use super::state::Rollout;
use crate::observe::logs;

const LINES: usize = 20;
const LONGEST_LINE: usize = 1000;
const PATIENCE: Duration = Duration::from_secs(5);

/// Of the worst Pod under the members that were `waited` for. It only adds to a report, so whatever fails gives none.
pub async fn log_tail(rollout: &Rollout<'_>, waited: &[Resource]) -> Option<LogTail> {
    let (cluster, Record { inventory, canary, .. }) = (rollout.survey().cluster(), rollout.ledger.record());
    let namespaces = waited.iter().map(|it| &*it.id.namespace).filter(|namespace| !namespace.is_empty()).collect();
    let of_canary = |id: &_| canary.as_ref()?.made.iter().find(|made| made.id == *id).map(|made| &*made.uid);
    let uids =
        waited.iter().filter_map(|it| of_canary(&it.id).or(inventory.get(&it.id).and_then(|it| it.uid.as_deref())));
    let uids = uids.collect();
    let has_crashed = |pod: &_| Container::all_of(pod).iter().any(|container| container.crash.is_some());
    let read = async {
        let pods = logs::pods(cluster, &namespaces, &uids, has_crashed).await.ok()?;
        let crashed = |pod| Container::all_of(pod).into_iter().find_map(|it| Some((pod, it.crash?, it)));
        let (pod, previous, container) = pods.iter().find_map(crashed)?;
        let secrets = logs::secrets_for(cluster, std::slice::from_ref(pod), &mut HashSet::new()).await;
        let (call, mut lines) = (logs::call(&container, previous).with("tailLines", &LINES.to_string()), Vec::new());
        let keep = |line: &str| lines.push(secrets.scrub_closely(line).chars().take(LONGEST_LINE).collect());
        match cluster.client().lines(&call, false, keep).await {
            Ok(()) => Some(LogTail { container, lines }),
            Err(refusal) => {
                cluster.warn(&format!("the log of {} cannot be read: {refusal}", container.pod()));
                None
            }
        }
    };
    tokio::time::timeout(PATIENCE, read).await.ok()?
}
