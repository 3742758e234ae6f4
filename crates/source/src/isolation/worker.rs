//! The render process: it limits itself, renders one App, and hands the result to the controller.

use std::io::{self, BufReader, Read, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, mpsc};

use lockage_core::api::condition::clip;
use lockage_core::app::address::Addresses;
use lockage_core::{Manifest, Problem};
use rustix::process::{self, Resource, Rlimit, Signal};
use serde_json::Value;

use super::wire::{self, Job, Line, REMEDY, RESULT_SHARE, Reply, Task, whole};
use crate::host::{Failure, Host};
use crate::limits::MIB;
use crate::render::downloads;
use crate::{ClusterFacts, Lender, Link, LookUp, Reads, Rendered, Request, Unanswered, app_of_object, render};

const GONE: &str = "the controller does not answer";

/// Room for what a program maps and never touches, such as its threads' stacks.
const UNTOUCHED: u64 = 512 * MIB as u64;
/// The controller reports a few, and so need not hold them all.
const MOST_PROBLEMS: usize = 1000;

/// The whole life of the process that [`Isolation`](super::Isolation) starts, on its standard input and output.
pub fn serve_render(input: impl Read + Send + 'static, output: impl Write + Send + 'static) -> io::Result<()> {
    let mut input = BufReader::new(input);
    let job: Job = wire::receive(&mut input).ok_or_else(|| io::Error::other("only the controller runs this"))?;
    limit(job.memory);
    let ((answer, answers), scratch) = (mpsc::channel::<Reply>(), job.scratch);
    std::thread::spawn(move || {
        while wire::receive(&mut input).is_some_and(|data| answer.send(data).is_ok()) {}
        abandon(&scratch);
    });
    let controller = Arc::new(Mutex::new((output, answers)));
    let asked = controller.clone();
    let ask = move |question: Line| {
        let (output, answers) = &mut *asked.lock().ok()?;
        wire::send(output, &question).ok()?;
        answers.recv().ok()
    };
    let (also_ask, ask_for_commit) = (ask.clone(), ask.clone());
    let borrow = move |asked| match ask_for_commit(Line::Borrow(asked)) {
        Some(Reply::Lend(loan)) => loan,
        _ => Err(Failure::new(GONE, "try again")),
    };
    let read_object = move |kind: &str, name: &str| match ask(Line::Read { kind: kind.into(), name: name.into() }) {
        Some(Reply::Read(data)) => data,
        _ => Err(GONE.to_owned()),
    };
    let look_up: LookUp = Arc::new(move |lookup| match also_ask(Line::LookUp(lookup.clone())) {
        Some(Reply::LookUp(answer)) => answer,
        _ => Err(Unanswered { code: 0, message: GONE.into() }),
    });
    let request = Request {
        link: job.context.map(|context| Link { context, look_up }),
        app_name: job.app_name,
        namespace: job.namespace,
        cluster: job.cluster.map(|(version, api_versions)| ClusterFacts {
            version,
            api_versions,
            ..Default::default()
        }),
        read_object: Some(Arc::new(read_object)),
        lender: Some(Arc::new(Lender { borrow: Box::new(borrow), reads: Mutex::default() })),
        helm_version: job.helm_version,
        pinning: job.pinning,
        timeout: job.timeout,
        confined: Some(Addresses { loopback: job.loopback, link_local: job.link_local }),
        ..Request::default()
    };
    let speak = || controller.lock().map_err(|error| io::Error::other(error.to_string()));
    let rendered = match job.task {
        Task::Render(app) => app_of_object(app).and_then(|app| render(&request, Some(&app), &|_| {})),
        Task::Download(app) => app_of_object(app)
            .and_then(|app| downloads(&request, &app))
            .map(|downloads| Rendered { reads: Reads { downloads, ..Reads::default() }, ..Rendered::default() }),
        Task::Errand(errand) => return wire::send(&mut speak()?.0, &errand.run(&Host::new(&request, &|_| {}))),
    };
    let rendered = rendered.and_then(|rendered| within(job.memory / RESULT_SHARE, rendered));
    let (output, _) = &mut *speak()?;
    lines(rendered).try_for_each(|line| wire::send(&mut *output, &line))
}

/// Limits this process and each that it starts. A limit that is lower already stays.
///
/// The limit on data is a backstop for growth that outruns the controller's measurements. One on address space would
/// stop Go programs from starting, since they reserve gigabytes that they never use.
fn limit(memory: u64) {
    // A core dump would hold decrypted values.
    for (resource, most) in [(Resource::Data, memory.saturating_add(UNTOUCHED)), (Resource::Core, 0)] {
        let most = Some(process::getrlimit(resource).current.map_or(most, |present| present.min(most)));
        let _ = process::setrlimit(resource, Rlimit { current: most, maximum: most });
    }
}

/// The controller is gone, so nobody else will clear up or end the programs that are running.
fn abandon(scratch: &Path) {
    // Both hold for a process that the controller started.
    if process::getpgrp() == process::getpid() && scratch == std::env::temp_dir() {
        let _ = std::fs::remove_dir_all(scratch);
        let _ = process::kill_current_process_group(Signal::KILL);
    }
}

fn within(most: u64, rendered: Rendered) -> Result<Rendered, Vec<Problem>> {
    let texts = |texts: &[String]| texts.iter().map(|text| size_of::<String>() + text.len()).sum::<usize>();
    let of_manifest = |it: &Manifest| weight(&it.object) + texts(&it.confidential) + texts(&it.unstable);
    let bytes = rendered.manifests.iter().map(of_manifest).sum::<usize>() + texts(&rendered.warnings);
    if (bytes + texts(&rendered.notes)) as u64 <= most {
        return Ok(rendered);
    }
    Err(whole(format!("the rendered objects take more than the limit of {} MiB of memory", most / MIB as u64), REMEDY))
}

/// About how many bytes a value takes in memory, which its length as text says little of.
fn weight(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(map) => map.iter().map(|(key, value)| size_of::<String>() + key.len() + weight(value)).sum(),
            _ => 0,
        }
}

fn lines(outcome: Result<Rendered, Vec<Problem>>) -> impl Iterator<Item = Line> {
    let (Rendered { manifests, warnings, notes, commit, author, signers, commits, reads, charts, found, .. }, problems) =
        match outcome {
            Ok(rendered) => (rendered, Vec::new()),
            Err(problems) => (Rendered::default(), problems),
        };
    let manifest =
        |Manifest { object, place, confidential, unstable }| Line::Manifest { object, place, confidential, unstable };
    let problem = |Problem { place, message, remedy }| Line::Problem { place, message: clip(&message, 2000), remedy };
    let problems = problems.into_iter().take(MOST_PROBLEMS).map(problem);
    manifests
        .into_iter()
        .map(manifest)
        .chain(problems)
        .chain([Line::Charts(charts), Line::End { warnings, notes, commit, author, signers, commits, reads, found }])
}
