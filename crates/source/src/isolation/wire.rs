//! What a controller and its render process say to each other: one JSON value a line.
//!
//! Both are the same build, so none of this is a format that has to last.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use lockage_core::api::Pins;
use lockage_core::object::digest::Digest;
use lockage_core::release::chart::{Charts, Context, Lookup};
use lockage_core::{Object, Place, Problem};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::errand::Errand;
use crate::host::Failure;
use crate::{Answer, Pinning, Reads};

/// The controller's first line. Each later one is a [`Reply`].
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub task: Task,
    pub app_name: String,
    pub namespace: String,
    /// The cluster's version and API list.
    pub cluster: Option<(String, Vec<String>)>,
    pub context: Option<Arc<Context>>,
    pub helm_version: Option<String>,
    pub pinning: Option<Pinning>,
    pub timeout: Option<Duration>,
    pub loopback: bool,
    pub link_local: bool,
    /// The bytes that all renders may hold together.
    pub memory: u64,
    pub scratch: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    /// Of this App.
    Render(Value),
    /// For this App: an end whose reads have the downloads alone.
    Download(Value),
    /// Its one line is the errand's outcome.
    Errand(Box<Errand>),
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Lend(Result<Value, Failure>),
    Read(Result<BTreeMap<String, Vec<u8>>, String>),
    LookUp(Answer),
}

/// What the render process says.
#[derive(Serialize, Deserialize)]
pub enum Line {
    /// It needs a ConfigMap or a Secret, having no credentials of its own.
    Read {
        kind: String,
        name: String,
    },
    LookUp(Lookup),
    /// It needs a commit.
    Borrow(Value),
    Charts(Charts),
    Manifest {
        object: Object,
        #[serde(with = "PlaceFields")]
        place: Place,
        confidential: Vec<String>,
        unstable: Vec<String>,
    },
    Problem {
        #[serde(with = "PlaceFields")]
        place: Place,
        message: String,
        remedy: String,
    },
    /// Without this, what came before is not the whole app, and must not be taken for it.
    End {
        warnings: Vec<String>,
        notes: Vec<String>,
        commit: Option<String>,
        author: Option<String>,
        signers: Vec<String>,
        commits: BTreeMap<String, String>,
        reads: Reads,
        found: Option<(Pins, Digest)>,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Place")]
struct PlaceFields {
    file: Arc<str>,
    line: usize,
    column: usize,
}

pub fn send(mut output: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    output.write_all(&line).and_then(|()| output.flush())
}

/// None at the end of the input, and for a line that was cut short.
pub fn receive<T: DeserializeOwned>(mut input: impl BufRead) -> Option<T> {
    let mut line = String::new();
    input.read_line(&mut line).ok()?;
    serde_json::from_str(&line).ok()
}

/// One App's objects may take this fraction of the renders' memory. The controller holds them, and copies of them.
pub const RESULT_SHARE: u64 = 4;

pub const REMEDY: &str = "make the source smaller, or raise the controller's --render-memory";

pub fn whole(message: String, remedy: &str) -> Vec<Problem> {
    vec![Problem::new(&Place::whole("spec.sources"), message, remedy)]
}
