//! Renders a tenant's App in a process of its own, so that no source can exhaust or crash the controller.
//!
//! The whole render moves there, not only templates: a download, an archive or plain YAML can be as costly. Git
//! repositories are fetched by processes of their own, once for all the renders that may read them.

mod errand;
mod following;
mod mirror;
mod pause;
mod processes;
mod supervisor;
mod wire;
mod worker;

use std::io::{self, BufRead, Write};
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use lockage_core::api::AppSpec;
use lockage_core::{Manifest, Problem};
use serde_json::{Value, json};

pub use self::following::{Following, Heads, Wake};
use self::mirror::Mirrors;
use self::processes::{Processes, Silence};
use self::wire::{Line, Reply, Task, whole};
pub use self::worker::serve_render;
use crate::host::{Failure, Host};
use crate::origin::Remote;
use crate::{Rendered, Request};

/// Starts render processes, and keeps all of them together within one limit on memory. Clones share the limit.
#[derive(Clone)]
pub struct Isolation {
    processes: Processes,
    mirrors: Arc<Mirrors>,
}

/// Why an isolated render gave no objects.
#[derive(Debug)]
pub struct Unrendered {
    pub problems: Vec<Problem>,
    /// It was ended to make room for others, and may well fit when it is tried again.
    pub crowded_out: bool,
}

impl From<Vec<Problem>> for Unrendered {
    fn from(problems: Vec<Problem>) -> Self {
        Self { problems, crowded_out: false }
    }
}

impl Isolation {
    /// `command` gives a program of this same build that calls [`serve_render`]. `memory` is in bytes.
    pub fn new(command: impl Fn() -> Command + Send + Sync + 'static, memory: u64) -> io::Result<Self> {
        Ok(Self { processes: Processes::new(command, memory)?, mirrors: Arc::default() })
    }

    /// As [`render`](crate::render()), always confined, for an App as the cluster holds it. Memory is shared fairly
    /// between Apps' namespaces.
    pub fn render(&self, request: &Request, app: Value) -> Result<Rendered, Unrendered> {
        self.run(request, app, Task::Render)
    }

    /// Downloads and verifies those of the App's sources that are on a web server or in a registry, and gives their sums.
    pub fn downloads(&self, request: &Request, app: Value) -> Result<Vec<String>, Unrendered> {
        self.run(request, app, Task::Download).map(|rendered| rendered.reads.downloads)
    }

    fn run(&self, request: &Request, app: Value, task: fn(Value) -> Task) -> Result<Rendered, Unrendered> {
        let tenant = app["metadata"]["namespace"].as_str().unwrap_or_default().to_owned();
        let (since, mut lent) = (request.fresh_since.unwrap_or_else(Instant::now), Vec::new());
        let lend = |asked: Value| {
            let (remote, reference): (Remote, String) = serde_json::from_value(asked).map_err(|_| Failure::fault())?;
            let mirror = self.mirrors.of(&self.processes, request, &remote);
            let wanted = mirror.resolve(&reference, Some(since))?;
            let snapshot = mirror.snapshot(&remote, &wanted)?;
            let mut loan = snapshot.unpacked.loan.clone();
            loan.commit = loan.commit.reached_by(&wanted);
            lent.push((mirror, snapshot));
            Ok(json!(loan))
        };
        match self.processes.run(request, &tenant, task(app), |to, from| converse(to, from, request, lend)) {
            Ok(outcome) => Ok(outcome?),
            Err(Silence(failure, crowded_out)) => {
                Err(Unrendered { problems: whole(failure.message, &failure.remedy), crowded_out })
            }
        }
    }

    /// Brings the commits that the git origins of `spec` stand for, as a render with `request` would, and follows them.
    pub fn follow(&self, request: &Request, spec: &AppSpec, wake: &Wake) -> Heads {
        let request = &Request { confined: Some(request.confined.unwrap_or_default()), ..request.clone() };
        Heads::of(&Host::new(request, &|_| {}), spec, |remote| self.mirrors.of(&self.processes, request, remote), wake)
    }

    /// Has the repositories that are followed, and whose URL `is_meant`, looked at now. It does not wait for that.
    pub fn pushed(&self, is_meant: impl Fn(&str) -> bool) {
        self.mirrors.pushed(is_meant);
    }
}

/// None if the process ends before it has said all.
fn converse(
    mut input: impl Write,
    mut output: impl BufRead,
    request: &Request,
    mut lend: impl FnMut(Value) -> Result<Value, Failure>,
) -> Option<Result<Rendered, Vec<Problem>>> {
    let (mut manifests, mut problems, mut charts) = (Vec::new(), Vec::new(), Default::default());
    loop {
        match wire::receive(&mut output)? {
            Line::Read { kind, name } => {
                let read = request.read_object.as_ref().ok_or_else(|| "there is no cluster".to_owned());
                wire::send(&mut input, &Reply::Read(read.and_then(|read| read(&kind, &name)))).ok()?;
            }
            Line::LookUp(lookup) => {
                wire::send(&mut input, &Reply::LookUp((request.link.as_ref()?.look_up)(&lookup))).ok()?
            }
            Line::Borrow(asked) => wire::send(&mut input, &Reply::Lend(lend(asked))).ok()?,
            Line::Charts(rendered) => charts = rendered,
            Line::Manifest { object, place, confidential, unstable } => {
                manifests.push(Manifest { object, place, confidential, unstable });
            }
            Line::Problem { place, message, remedy } => problems.push(Problem { place, message, remedy }),
            Line::End { .. } if !problems.is_empty() => return Some(Err(problems)),
            Line::End { warnings, notes, commit, author, signers, commits, reads, found } => {
                let unstable = Rendered::unstable_of(&manifests);
                return Some(Ok(Rendered {
                    manifests,
                    warnings,
                    notes,
                    commit,
                    author,
                    signers,
                    commits,
                    reads,
                    unstable,
                    charts,
                    found,
                }));
            }
        }
    }
}
