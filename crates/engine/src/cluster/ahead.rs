//! Reads that were sent before they were needed. Each answers one later request, and only while it is fresh.

use std::collections::HashMap;
use std::time::Duration;

use bytes::Bytes;
use lockage_core::refusal::Refusal;
use tokio::task::JoinHandle;
use tokio::time::Instant;

use super::{Call, Cluster, locked};

/// After this long, all are thrown away together, so that a record is never set against lists from before it.
const FRESH: Duration = Duration::from_secs(2);

type Answer = Result<Bytes, Refusal>;

#[derive(Default)]
pub(super) struct Ahead {
    since: Option<Instant>,
    answers: HashMap<Call, JoinHandle<Answer>>,
}

impl Cluster {
    /// Sends a read now, for whoever makes the same call next.
    pub(crate) fn send_ahead(&self, call: Call) {
        let (cluster, sent) = (self.clone(), call.clone());
        self.keep(call, tokio::spawn(async move { cluster.send_afresh(&sent).await }));
    }

    /// A clone that leaves the answer to each of its reads for whoever makes the same call next.
    pub(crate) fn scouting(&self) -> Self {
        Self { scouts: true, ..self.clone() }
    }

    pub(crate) fn forget_reads_ahead(&self) {
        std::mem::take(&mut *locked(&self.shared.ahead)).answers.values().for_each(JoinHandle::abort);
    }

    pub(crate) fn forget_stale_reads_ahead(&self) {
        if locked(&self.shared.ahead).since.is_some_and(|since| since.elapsed() > FRESH) {
            self.forget_reads_ahead();
        }
    }

    /// The body of a successful answer. What may pass is retried a few times; the caller decides about longer waits.
    pub async fn send(&self, call: &Call) -> Answer {
        if self.scouts {
            let answer = self.send_afresh(call).await;
            self.keep(call.clone(), tokio::spawn(std::future::ready(answer.clone())));
            return answer;
        }
        let early = call.is_read().then(|| locked(&self.shared.ahead).answers.remove(call)).flatten();
        if let Some(early) = early
            && let Ok(answer) = early.await
        {
            return answer;
        }
        self.send_afresh(call).await
    }

    fn keep(&self, call: Call, answer: JoinHandle<Answer>) {
        let mut ahead = locked(&self.shared.ahead);
        ahead.since.get_or_insert_with(Instant::now);
        ahead.answers.insert(call, answer);
    }
}
