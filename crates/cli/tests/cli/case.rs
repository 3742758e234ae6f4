//! One test's own namespace, user and folder, with a sealed environment for the programs that it runs.

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use lockage_sandbox::testing::{Request, Sandbox, tool};
use serde_json::{Value, json};
use tempfile::TempDir;

/// The app, its home namespace and its user all have the case's name.
pub struct Case<'a> {
    pub name: String,
    pub sandbox: &'a Sandbox,
    pub kubeconfig: PathBuf,
    dir: TempDir,
    path: OsString,
}

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).expect("output is UTF-8");
        Self { code: output.status.code().unwrap_or(-1), out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.out.contains(text) || self.err.contains(text), "no {text:?} in:\n{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error} in:\n{}\n{}", self.out, self.err))
    }

    /// Asserts the report's result, and that its changes are exactly these `action Kind/name`, in order.
    #[track_caller]
    pub fn reports(self, result: &str, changes: &[&str]) -> Self {
        let report = self.json();
        let describe =
            |change: &Value| format!("{} {}/{}", text(&change["action"]), text(&change["kind"]), text(&change["name"]));
        let found: Vec<String> = items(&report["changes"]).iter().map(describe).collect();
        assert_eq!(
            (text(&report["result"]), found),
            (result, changes.iter().map(|c| c.to_string()).collect()),
            "{report:#}"
        );
        self
    }
}

pub use lockage_core::object::{items, text};

impl Case<'static> {
    pub fn new(name: &str) -> Self {
        Self::on(Sandbox::shared(), name)
    }
}

impl<'a> Case<'a> {
    pub fn on(sandbox: &'a Sandbox, name: &str) -> Self {
        let case = Self::homeless(sandbox, name);
        case.kubectl(&format!("create namespace {name}"));
        case
    }

    /// A case whose namespace does not exist yet.
    pub fn homeless(sandbox: &'a Sandbox, name: &str) -> Self {
        let dir = tempfile::tempdir_in(sandbox.dir()).expect("a folder");
        Self {
            name: name.to_owned(),
            sandbox,
            kubeconfig: sandbox.user(name, &["system:masters"]),
            dir,
            path: std::env::var_os("PATH").unwrap_or_default(),
        }
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.dir().join(name);
        fs::create_dir_all(path.parent().expect("a parent"))
            .and_then(|()| fs::write(&path, content))
            .expect("a writable file");
        path
    }

    /// Makes these the app's objects.
    pub fn source(&self, objects: &[Value]) {
        self.app(json!({}), objects);
    }

    pub fn app(&self, mut spec: Value, objects: &[Value]) {
        self.write("objects.json", json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string());
        spec["sources"] = json!([{"path": "objects.json"}]);
        self.app_file(spec);
    }

    pub fn app_file(&self, spec: Value) {
        let metadata = json!({"name": self.name, "namespace": self.name});
        self.write(
            "lockage.yaml",
            format!(
                "{:#}",
                json!({"apiVersion": "lockage.dev/v1alpha1", "kind": "App", "metadata": metadata, "spec": spec})
            ),
        );
    }

    /// Any program, seeing nothing of the developer's own configuration. `arguments` are split at spaces.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(self.dir()).env_clear().stdin(Stdio::null());
        command.env("PATH", &self.path).env("HOME", self.dir()).env("USER", "tester");
        command.env("KUBECONFIG", &self.kubeconfig).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn command(&self, arguments: &str) -> Command {
        self.program(env!("CARGO_BIN_EXE_lockage"), arguments)
    }

    /// Puts Helm, kustomize and sops on the PATH of what the case runs.
    pub fn with_tools(self) -> Self {
        self.with_path(["helm", "kustomize", "sops"].map(|name| tool(name).parent().expect("a folder").to_owned()))
    }

    pub fn with_path(mut self, folders: impl IntoIterator<Item = PathBuf>) -> Self {
        self.path = std::env::join_paths(folders.into_iter().chain(std::env::split_paths(&self.path))).expect("a PATH");
        self
    }

    /// Lets `command` start a sandbox of its own. The cache of programs is all that it shares with the developer.
    pub fn with_own_sandbox<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command.envs(
            std::env::vars()
                .filter(|(name, _)| ["HOME", "XDG_CACHE_HOME"].contains(&&**name) || name.ends_with("_ASSETS")),
        );
        command.env("LOCKAGE_SANDBOX_DIR", self.dir().join("sandbox"))
    }

    pub fn run(&self, arguments: &str) -> Ran {
        finish(&mut self.command(arguments))
    }

    pub fn spawn(&self, arguments: &str) -> Background {
        Background(Some(self.command(arguments).spawn().expect("lockage starts")))
    }

    /// Plans, then applies, and asserts that the plan wrote nothing and foretold what the apply set out to do.
    /// `flags` go to both, up to a `--`, and the rest to the apply alone.
    #[track_caller]
    pub fn apply(&self, flags: &str) -> Ran {
        let (both, only_apply) = flags.split_once("-- ").unwrap_or((flags, ""));
        let before = self.writes();
        let plan = self.run(&format!("plan -o json {both}")).json();
        assert_eq!(self.writes(), before, "the plan wrote");
        let applied = self.run(&format!("apply -o json --yes {both} {only_apply}"));
        let report = applied.json();
        assert_eq!(plan["digest"], report["digest"], "plan: {plan:#}\napply: {report:#}");
        if plan["result"] == "Failed" {
            assert_eq!(self.writes(), before, "a refused run wrote");
        }
        applied
    }

    /// Asserts that applying again changes nothing, by the API server's own account.
    #[track_caller]
    pub fn is_settled(&self, flags: &str) {
        let before = self.writes();
        self.apply(flags).exits(0).reports("Unchanged", &[]);
        assert_eq!(self.writes(), before, "an unchanged run wrote");
    }

    pub fn requests(&self) -> Vec<Request> {
        self.sandbox.requests(&self.name)
    }

    pub fn writes(&self) -> usize {
        self.requests().iter().filter(|request| request.is_write()).count()
    }

    /// kubectl as an administrator, in the case's namespace.
    #[track_caller]
    pub fn kubectl(&self, arguments: &str) -> String {
        self.kubectl_with(arguments, "")
    }

    #[track_caller]
    pub fn kubectl_with(&self, arguments: &str, input: &str) -> String {
        let mut command = self.sandbox.kubectl();
        feed(command.args(["-n", &self.name]).args(arguments.split_whitespace()).current_dir(self.dir()), input)
            .exits(0)
            .out
    }

    /// Makes objects that are not the app's.
    #[track_caller]
    pub fn create(&self, objects: &[Value]) {
        self.kubectl_with("create -f -", &json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string());
    }

    #[track_caller]
    pub fn patch(&self, target: &str, patch: Value) {
        self.kubectl_with(&format!("patch {target} --type merge --patch-file /dev/stdin"), &patch.to_string());
    }

    /// Waits until the case's user has a right in its namespace. Bindings, and aggregated roles, take a moment.
    pub fn until_it_may(&self, right: &str) {
        let mut ask = self.sandbox.kubectl();
        ask.args(["auth", "can-i", "-n", &self.name, "--as", &self.name]).args(right.split(' '));
        until(right, || finish(&mut ask).code == 0);
    }

    pub fn until_a_pod_exists(&self) {
        until("a Pod exists", || !self.kubectl("get pods -o name").is_empty());
    }

    /// Takes back the fate of the Pods that there are, so that they run well.
    pub fn let_pods_run(&self) {
        self.until_a_pod_exists();
        self.kubectl(&format!("annotate pods --all {}-", crate::objects::OUTCOME));
    }

    /// Waits for the API group `NAME.example.com` of the case's own CRD.
    pub fn until_its_kind_is_served(&self) {
        until("the kind is served", || self.kubectl("api-versions").contains(&format!("{}.example.com", self.name)));
    }

    /// Null if there is no such object.
    #[track_caller]
    pub fn get(&self, target: &str) -> Value {
        serde_json::from_str(&self.kubectl(&format!("get {target} -o json --ignore-not-found --show-managed-fields")))
            .unwrap_or_default()
    }

    #[track_caller]
    pub fn exists(&self, target: &str) -> bool {
        !self.get(target).is_null()
    }

    #[track_caller]
    pub fn uid(&self, target: &str) -> String {
        self.get(target)["metadata"]["uid"].as_str().unwrap_or_else(|| panic!("{target} does not exist")).to_owned()
    }
}

/// A command that is still running. It is killed if the test ends first.
pub struct Background(Option<Child>);

impl Background {
    pub fn signal(&self, signal: rustix::process::Signal) {
        let child = self.0.as_ref().expect("it is running");
        rustix::process::kill_process(rustix::process::Pid::from_child(child), signal).expect("it takes a signal");
    }

    pub fn stdout(&mut self) -> std::process::ChildStdout {
        self.0.as_mut().and_then(|child| child.stdout.take()).expect("its output is piped")
    }

    pub fn wait(mut self) -> Ran {
        self.0.take().expect("it is running").wait_with_output().expect("it ends").into()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            let _ = (child.kill(), child.wait());
        }
    }
}

pub fn finish(command: &mut Command) -> Ran {
    command.output().expect("the program starts").into()
}

pub fn feed(command: &mut Command, input: &str) -> Ran {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("the program starts");
    child.stdin.take().expect("its input is piped").write_all(input.as_bytes()).expect("it reads its input");
    child.wait_with_output().expect("it ends").into()
}

/// Waits for what the cluster does in its own time. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(200));
    }
}
