//! `lockage controller`. On the shared sandbox, each test runs one of its own, confined to the test's namespace.

mod delivery;
pub mod dependencies;
mod health;
mod incidents;
mod installation;
mod operation;
mod outages;
mod ownership;
mod pushes;
pub mod relay;
mod remote;
mod rendering;
mod stored_app;
mod tenancy;
mod triggers;

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Once};

use serde_json::{Value, json};

use crate::case::{Case, items, text, until};
use crate::objects::*;

/// A program that runs until the test ends, and whose log is shown if the test fails.
pub struct Running {
    child: Child,
    log: PathBuf,
}

impl Running {
    pub fn start(case: &Case, command: &mut Command) -> Self {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        let log = case.dir().join(format!("{}.log", STARTED.fetch_add(1, Ordering::Relaxed)));
        let child = command.stdout(Stdio::null()).stderr(fs::File::create(&log).expect("a log")).spawn();
        Self { child: child.expect("it starts"), log }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).expect("a log")
    }

    /// The first line of a controller's log whose message starts so.
    pub fn logs(&self, message: &str) -> Value {
        let find = || {
            let log = self.log();
            let mut lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            lines.find(|line| text(&line["message"]).starts_with(message))
        };
        until(message, || find().is_some());
        find().expect("it was there")
    }

    pub fn address(&self) -> String {
        text(&self.logs("listening")["address"]).to_owned()
    }

    pub fn metrics(&self) -> String {
        get(&self.address(), "/metrics")
    }

    /// Whether it ended well on SIGTERM.
    pub fn terminate(mut self) -> bool {
        use rustix::process::{Pid, Signal, kill_process};
        kill_process(Pid::from_child(&self.child), Signal::TERM).expect("it takes a signal");
        self.child.wait().expect("it ends").success()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
        if std::thread::panicking() {
            eprintln!("{}", self.log());
        }
    }
}

/// The body of a 200, or nothing.
pub fn get(address: &str, path: &str) -> String {
    let mut answer = String::new();
    let _ = TcpStream::connect(address).and_then(|mut stream| {
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n").and_then(|()| stream.read_to_string(&mut answer))
    });
    let (head, body) = answer.split_once("\r\n\r\n").unwrap_or_default();
    if head.contains(" 200 ") { body.to_owned() } else { String::new() }
}

/// A web server on loopback. `answer` is given each request's path, and gives a status and a body.
pub struct Web {
    pub url: String,
    bodies: Arc<Mutex<Vec<String>>>,
}

impl Web {
    pub fn start(answer: impl Fn(&str) -> (u16, String) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let (url, bodies) = (format!("http://{}", listener.local_addr().expect("an address")), Arc::default());
        let seen: Arc<Mutex<Vec<String>>> = Arc::clone(&bodies);
        let serve = Arc::new(move |stream: TcpStream| {
            let (mut reader, mut body) = (BufReader::new(&stream), String::new());
            let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            reader.take(length.unwrap_or(0)).read_to_string(&mut body)?;
            seen.lock().expect("no panic").push(body);
            let (status, body) = answer(head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default());
            write!(&stream, "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len())
        });
        std::thread::spawn(move || {
            for (stream, serve) in listener.incoming().flatten().zip(std::iter::repeat(serve)) {
                std::thread::spawn(move || serve(stream));
            }
        });
        Self { url, bodies }
    }

    /// Of every request so far.
    pub fn bodies(&self) -> Vec<String> {
        self.bodies.lock().expect("no panic").clone()
    }
}

/// A ServiceAccount, with a Role of its own name.
pub fn account(name: &str, resources: &[&str]) -> [Value; 3] {
    let subjects = json!([{"kind": "ServiceAccount", "name": name}]);
    let binding = binding(name, ("Role", name), "").with("/subjects", subjects);
    [object("v1", "ServiceAccount", name), role("Role", name, resources, &["*"]), binding]
}

pub fn inline(objects: &[Value]) -> Value {
    json!({"sources": [{"inline": objects}]})
}

impl Case<'static> {
    /// A case on the shared sandbox, with the CRDs, and the account `deployer` that may do all in its namespace.
    pub fn tenant(name: &str) -> Self {
        static CRDS: Once = Once::new();
        let case = Self::new(name);
        CRDS.call_once(|| drop(Case::homeless(case.sandbox, "crds").run("install --crds-only").exits(0)));
        case.create(&account("deployer", &["*"]));
        case
    }
}

impl Case<'_> {
    pub fn controller(&self, flags: &str) -> Running {
        let fixed = format!("controller -n {} --listen 127.0.0.1:0 --default-service-account deployer", self.name);
        Running::start(self, &mut self.command(&format!("{fixed} {flags}")))
    }

    /// Creates or changes an App in the cluster.
    #[track_caller]
    pub fn put_app(&self, name: &str, spec: Value) {
        let app = object("lockage.dev/v1alpha1", "App", name).with("/spec", spec);
        self.kubectl_with("apply --server-side --force-conflicts -f -", &app.to_string());
    }

    /// The App's status, once it is for the present generation and `holds`.
    #[track_caller]
    pub fn status_when(&self, name: &str, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let (mut app, started) = (Value::Null, std::time::Instant::now());
        until(what, || {
            assert!(started.elapsed().as_secs() < 90, "never happened: {what}; the status is {:#}", app["status"]);
            app = self.get(&format!("apps.lockage.dev/{name}"));
            app["status"]["observedGeneration"] == app["metadata"]["generation"] && holds(&app["status"])
        });
        app["status"].take()
    }

    #[track_caller]
    pub fn reaches(&self, name: &str, state: &str) -> Value {
        self.status_when(name, state, |status| status["delivery"]["state"] == state)
    }

    #[track_caller]
    pub fn is_ready(&self, name: &str) -> Value {
        self.status_when(name, "Ready", |status| condition(status, "Ready")["status"] == "True")
    }

    /// One of the commands that act on an App in the cluster.
    pub fn on_app(&self, name: &str, command: &str) -> crate::case::Ran {
        self.run(&format!("{command} -a {name} -n {}", self.name))
    }

    /// The controller's writes to one kind, by its plural.
    pub fn writes_to(&self, resource: &str) -> Vec<String> {
        let writes = self.requests().into_iter().filter(|request| request.is_write() && request.resource == resource);
        writes.map(|request| request.name).collect()
    }

    #[track_caller]
    pub fn has_event(&self, reason: &str) {
        until(reason, || !self.kubectl(&format!("get events --field-selector reason={reason} -o name")).is_empty());
    }
}

pub fn condition<'a>(status: &'a Value, kind: &str) -> &'a Value {
    items(&status["conditions"]).iter().find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

#[track_caller]
pub fn explains(status: &Value, words: &str) {
    assert!(text(&condition(status, "Ready")["message"]).contains(words), "no {words:?} in {status:#}");
}
