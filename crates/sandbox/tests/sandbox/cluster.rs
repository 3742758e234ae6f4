//! A namespace for one test, driven through kubectl.

use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

use lockage_sandbox::testing::Sandbox;
use serde_json::{Value, json};

pub struct Namespace<'a> {
    sandbox: &'a Sandbox,
    name: &'static str,
}

impl<'a> Namespace<'a> {
    pub fn new(name: &'static str) -> Self {
        Self::within(Sandbox::shared(), name)
    }

    pub fn within(sandbox: &'a Sandbox, name: &'static str) -> Self {
        let namespace = Self { sandbox, name };
        namespace.run(&format!("create namespace {name}"));
        namespace.until("serviceaccount/default", |account| !account.is_null());
        namespace
    }

    pub fn run(&self, arguments: &str) -> String {
        self.feed(arguments, "")
    }

    pub fn apply(&self, objects: &[Value]) {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
        self.feed("apply --server-side --validate=false -f -", &list.to_string());
    }

    fn feed(&self, arguments: &str, input: &str) -> String {
        let mut kubectl = self.sandbox.kubectl();
        kubectl.args(["-n", self.name]).args(arguments.split(' '));
        kubectl.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = kubectl.spawn().expect("kubectl starts");
        child.stdin.take().expect("stdin is piped").write_all(input.as_bytes()).expect("kubectl reads");
        let output = child.wait_with_output().expect("kubectl ends");
        assert!(output.status.success(), "kubectl {arguments}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).expect("kubectl prints text")
    }

    /// The object, or null if there is none.
    pub fn get(&self, object: &str) -> Value {
        serde_json::from_str(&self.run(&format!("get {object} --ignore-not-found -o json"))).unwrap_or_default()
    }

    #[track_caller]
    pub fn until(&self, object: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let start = Instant::now();
        loop {
            let found = self.get(object);
            if holds(&found) {
                return found;
            }
            assert!(start.elapsed() < Duration::from_secs(60), "{object} stayed as {found:#}");
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    #[track_caller]
    pub fn until_at(&self, object: &str, pointer: &str, value: impl Into<Value>) -> Value {
        let value = value.into();
        self.until(object, |found| found.pointer(pointer) == Some(&value))
    }

    #[track_caller]
    pub fn until_ready(&self, pod: &str) -> Value {
        self.until(&format!("pod/{pod}"), |pod| condition(pod, "Ready")["status"] == "True")
    }

    /// Waits for a Warning about a Pod, and returns its message.
    #[track_caller]
    pub fn warning(&self, pod: &str, reason: &str) -> String {
        let events = format!("events --field-selector type=Warning,involvedObject.name={pod},reason={reason}");
        self.until(&events, |list| list["items"][0].is_object())["items"][0]["message"].to_string()
    }
}

pub fn condition(object: &Value, kind: &str) -> Value {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == kind).cloned().unwrap_or_default()
}

pub fn pod(name: &str, restart: &str, outcome: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": name, "annotations": {"sandbox.lockage.dev/outcome": outcome}},
        "spec": {"restartPolicy": restart, "containers": [{"name": "app", "image": "shop:1"}]},
    })
}

pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened that {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
