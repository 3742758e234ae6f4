//! Watches on collections. An event only means "look again", so a lost or doubled one does no harm.

use std::collections::HashSet;
use std::time::Duration;

use http_body_util::BodyExt;
use lockage_core::refusal::{Meaning, Refusal};
use lockage_core::{AppId, Object};
use serde::Deserialize;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::cluster::{Call, Cluster, Endpoint};
use crate::observe::{Collection, member_selector};

/// The server ends a watch after this long, and one that outlives it by far has lost its connection.
const WATCH_SECONDS: u64 = 120;
const PAUSES: std::ops::RangeInclusive<Duration> = Duration::from_millis(100)..=Duration::from_secs(2);

/// What explains an unhealthy member.
pub const RELATED: [(&str, &str); 4] = [("", "Pod"), ("apps", "ReplicaSet"), ("batch", "Job"), ("", "Event")];

/// What a watch is on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    /// The app's members of one kind in one namespace.
    Members(Collection),
    /// All of one of the [`RELATED`] kinds in one namespace.
    Related(Collection),
    /// The head of the app's record, by its name.
    Head(Collection, String),
}

impl Subject {
    pub fn related(namespace: &str) -> impl Iterator<Item = Self> {
        RELATED.iter().map(move |kind| Self::Related((Endpoint::built_in(*kind).into(), namespace.to_owned())))
    }

    pub fn collection(&self) -> &Collection {
        let (Self::Members(collection) | Self::Related(collection) | Self::Head(collection, _)) = self;
        collection
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.collection().0
    }

    pub fn list(&self, app: &AppId) -> Call {
        match self {
            Self::Members((endpoint, namespace)) => {
                endpoint.list(namespace).with("labelSelector", &member_selector(app))
            }
            Self::Related((endpoint, namespace)) if endpoint.kind.kind == "Event" => {
                endpoint.list(namespace).with("fieldSelector", "type=Warning")
            }
            Self::Related((endpoint, namespace)) => endpoint.list(namespace),
            Self::Head((endpoint, namespace), name) => {
                endpoint.list(namespace).with("fieldSelector", &format!("metadata.name={name}"))
            }
        }
    }
}

pub enum Signal {
    Changed(Object),
    /// It was deleted, or lost our labels.
    Left(Object),
    /// All there is. It is empty for a user who may not list, so that each member is asked for by name.
    Listed(Vec<Object>),
}

/// The running watches, which end with it.
pub struct Watcher {
    cluster: Cluster,
    app: AppId,
    subjects: HashSet<Subject>,
    tasks: JoinSet<()>,
    sender: mpsc::Sender<(Subject, Signal)>,
    receiver: mpsc::Receiver<(Subject, Signal)>,
}

impl Watcher {
    pub fn new(cluster: &Cluster, app: &AppId) -> Self {
        let (sender, receiver) = mpsc::channel(256);
        Self {
            cluster: cluster.clone(),
            app: app.clone(),
            subjects: HashSet::new(),
            tasks: JoinSet::new(),
            sender,
            receiver,
        }
    }

    /// Starts the watches that are not running yet.
    pub fn cover(&mut self, subjects: impl IntoIterator<Item = Subject>) {
        for subject in subjects {
            if self.subjects.insert(subject.clone()) {
                let list = subject.list(&self.app);
                self.tasks.spawn(
                    Follower { cluster: self.cluster.clone(), subject, list, sender: self.sender.clone() }.run(),
                );
            }
        }
    }

    /// Waits for a signal, and returns it with all others that have come.
    pub async fn next(&mut self) -> Vec<(Subject, Signal)> {
        let mut signals = Vec::new();
        self.receiver.recv_many(&mut signals, 256).await;
        signals
    }
}

#[derive(Deserialize)]
struct WatchEvent {
    #[serde(rename = "type")]
    kind: String,
    object: Object,
}

struct Follower {
    cluster: Cluster,
    subject: Subject,
    list: Call,
    sender: mpsc::Sender<(Subject, Signal)>,
}

impl Follower {
    /// Lists, watches from there, and begins again whenever that breaks: 410 Gone, a restart of the server, a CRD
    /// that went. Without the right to watch, that comes down to a list every two seconds.
    async fn run(self) {
        let mut pause = *PAUSES.start();
        loop {
            let mut objects = Vec::new();
            match self.cluster.each(self.subject.endpoint(), &self.list, |object| objects.push(object)).await {
                Ok(mut version) => {
                    self.send(Signal::Listed(objects)).await;
                    while self.follow(&mut version).await.is_ok() {
                        pause = *PAUSES.start();
                        sleep(pause).await;
                    }
                }
                Err(refusal) if refusal.meaning() == Meaning::Unavailable => {}
                Err(_) if matches!(self.subject, Subject::Related(_)) => return,
                Err(_) => self.send(Signal::Listed(Vec::new())).await,
            }
            sleep(pause).await;
            pause = (pause * 2).min(*PAUSES.end());
        }
    }

    async fn send(&self, signal: Signal) {
        // The receiver goes only with the Watcher, which ends this task too.
        let _ = self.sender.send((self.subject.clone(), signal)).await;
    }

    /// Passes events on until the server ends the watch in good order.
    async fn follow(&self, version: &mut String) -> Result<(), Refusal> {
        let broken = || Refusal::no_answer("the watch broke");
        let call = self
            .list
            .clone()
            .with("watch", "true")
            .with("allowWatchBookmarks", "true")
            .with("resourceVersion", version);
        let response = self.cluster.open(&call.with("timeoutSeconds", &WATCH_SECONDS.to_string())).await?;
        if !response.status().is_success() {
            return Err(broken());
        }
        let (mut body, mut line) = (response.into_body(), Vec::new());
        while let Some(frame) =
            timeout(Duration::from_secs(WATCH_SECONDS + 15), body.frame()).await.map_err(|_| broken())?
        {
            let Ok(data) = frame.map_err(|_| broken())?.into_data() else { continue };
            for piece in data.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(piece);
                if !piece.ends_with(b"\n") {
                    continue;
                }
                let WatchEvent { kind, object } =
                    serde_json::from_slice(&std::mem::take(&mut line)).map_err(|_| broken())?;
                object.resource_version().clone_into(version);
                match kind.as_str() {
                    "ADDED" | "MODIFIED" => self.send(Signal::Changed(object)).await,
                    "DELETED" => self.send(Signal::Left(object)).await,
                    "BOOKMARK" => {}
                    _ => return Err(broken()),
                }
            }
        }
        Ok(())
    }
}
