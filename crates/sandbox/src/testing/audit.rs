//! Reads the API server's audit log as it grows.
//!
//! A request's outcome can be logged after its client has the answer, but its arrival is logged before it is served.
//! So the arrivals are the complete list, and the reader waits briefly for the outcomes that it still lacks.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Deserialize;

use crate::error::{At, Error};

/// One request, as the API server saw it. Fields that do not apply are empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// `get`, `list`, `watch`, `create`, `update`, `patch`, `delete` or `deletecollection`.
    pub verb: String,
    pub uri: String,
    pub group: String,
    /// The plural name, such as `configmaps`.
    pub resource: String,
    pub subresource: String,
    pub namespace: String,
    pub name: String,
    pub user_agent: String,
    /// The HTTP status, or 0 if the server has not answered.
    pub code: u16,
    /// Whether the URL asked for a dry run. A delete that asks only in its body is not seen as one.
    pub dry_run: bool,
}

impl Request {
    /// Whether this tried to change the cluster, successfully or not. Dry runs and access reviews do not.
    pub fn is_write(&self) -> bool {
        let review = matches!(self.group.as_str(), "authorization.k8s.io" | "authentication.k8s.io");
        let changes = matches!(self.verb.as_str(), "create" | "update" | "patch" | "delete" | "deletecollection");
        changes && !review && !self.dry_run
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event {
    #[serde(rename = "auditID")]
    id: String,
    stage: String,
    verb: String,
    #[serde(rename = "requestURI")]
    uri: String,
    user: User,
    user_agent: String,
    object_ref: Target,
    response_status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct User {
    username: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Target {
    api_group: String,
    resource: String,
    subresource: String,
    namespace: String,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    code: u16,
}

#[derive(Default)]
struct History {
    requests: Vec<Request>,
    /// Positions in `requests`, by audit id, of those with no outcome yet.
    unanswered: HashMap<String, usize>,
    /// Requests before this position have had their wait; one cut off by a restart never gets an outcome.
    awaited: usize,
}

pub(super) struct AuditLog {
    path: PathBuf,
    reader: BufReader<File>,
    line: Vec<u8>,
    users: HashMap<String, History>,
}

impl AuditLog {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let reader = BufReader::new(File::open(path).at("open", path)?);
        Ok(Self { path: path.to_owned(), reader, line: Vec::new(), users: HashMap::new() })
    }

    pub fn requests(&mut self, user: &str) -> Result<Vec<Request>, Error> {
        self.catch_up()?;
        let Some(history) = self.users.get_mut(user) else { return Ok(Vec::new()) };
        let count = history.requests.len();
        let fresh = std::mem::replace(&mut history.awaited, count)..count;
        let deadline = Instant::now() + Duration::from_secs(5);
        while self.users[user].unanswered.values().any(|at| fresh.contains(at)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
            self.catch_up()?;
        }
        Ok(self.users[user].requests[..count].to_vec())
    }

    fn catch_up(&mut self) -> Result<(), Error> {
        // Half a line stays in the buffer until the rest is written.
        while self.reader.read_until(b'\n', &mut self.line).at("read", &self.path)? > 0 && self.line.ends_with(b"\n") {
            // Only a line torn by a restart fails to parse.
            if let Ok(event) = serde_json::from_slice(&self.line) {
                self.record(event);
            }
            self.line.clear();
        }
        Ok(())
    }

    fn record(&mut self, event: Event) {
        let history = self.users.entry(event.user.username).or_default();
        let query = event.uri.split_once('?').map_or("", |(_, query)| query);
        let request = Request {
            dry_run: query.split('&').any(|pair| pair == "dryRun=All"),
            verb: event.verb,
            uri: event.uri,
            group: event.object_ref.api_group,
            resource: event.object_ref.resource,
            subresource: event.object_ref.subresource,
            namespace: event.object_ref.namespace,
            name: event.object_ref.name,
            user_agent: event.user_agent,
            code: event.response_status.code,
        };
        if event.stage == "RequestReceived" {
            history.unanswered.insert(event.id, history.requests.len());
            history.requests.push(request);
        } else if let Some(at) = history.unanswered.remove(&event.id) {
            history.requests[at] = request;
        }
    }
}
