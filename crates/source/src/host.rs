//! What sources use of the machine and the cluster: the environment, programs, the cache and Secrets.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use lockage_core::Place;
use lockage_core::api::Pins;

pub use crate::failure::Failure;
use crate::{NO_SUCH_OBJECT, Request, authorities, limits};

/// All of the environment that a confined source, or a program run for it, can see.
pub const VARIABLES: [&str; 7] =
    ["PATH", "TMPDIR", "XDG_CACHE_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", authorities::VARIABLE];

pub struct Host<'a> {
    pub request: &'a Request,
    pub progress: &'a (dyn Fn(&str) + Sync),
    /// Whether the App runs its charts' test hooks.
    pub helm_tests: bool,
    /// Where all of the App's objects are moved to.
    pub target_namespace: Option<&'a str>,
    pub has_read_checkout: AtomicBool,
    /// What the controller would refuse of all that has been read, where that is to be warned of.
    pub foreseen: Option<Mutex<Vec<Failure>>>,
    /// The pins that the render has used, and those of them that can be checked but not asked for.
    pub pins: Mutex<Pins>,
    pub checked_pins: Mutex<Pins>,
    pub signatures: Mutex<Signatures>,
}

/// Who has signed the sources, and what their signatures do not cover.
#[derive(Default)]
pub struct Signatures {
    pub signers: BTreeSet<String>,
    pub warnings: BTreeSet<String>,
}

impl<'a> Host<'a> {
    pub fn new(request: &'a Request, progress: &'a (dyn Fn(&str) + Sync)) -> Self {
        Self {
            request,
            progress,
            helm_tests: false,
            target_namespace: None,
            has_read_checkout: false.into(),
            foreseen: None,
            pins: Mutex::default(),
            checked_pins: Mutex::default(),
            signatures: Mutex::default(),
        }
    }

    pub fn signatures(&self) -> MutexGuard<'_, Signatures> {
        self.signatures.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes that the render has read something that may change unseen.
    pub fn leaves_open(&self) {
        self.request.lender.iter().for_each(|lender| lender.reads().is_open_ended = true);
    }

    pub fn timeout(&self) -> Duration {
        self.request.timeout.unwrap_or(limits::TIMEOUT)
    }

    pub fn is_confined(&self) -> bool {
        self.request.confined.is_some()
    }

    /// Applies a rule that holds in the controller alone. Elsewhere, breaking it is at most worth a warning.
    pub fn in_controller(&self, rule: impl FnOnce() -> Result<(), Failure>) -> Result<(), Failure> {
        if self.is_confined() {
            return rule();
        }
        if let Some((foreseen, Err(failure))) = self.foreseen.as_ref().map(|foreseen| (foreseen, rule())) {
            foreseen.lock().unwrap_or_else(PoisonError::into_inner).push(failure);
        }
        Ok(())
    }

    /// Notes that a source has taken something of the user's own, of which a confined one has none.
    pub fn has_borrowed(&self, what: &str, remedy: &str) {
        let _ = self.in_controller(|| Err(Failure::new(format!("it takes {what}"), remedy)));
    }

    /// The warnings that [`Self::in_controller`] has gathered since the last call, about the source at `place`.
    pub fn take_foreseen(&self, place: &Place) -> Vec<String> {
        let all =
            self.foreseen.as_ref().map(|it| std::mem::take(&mut *it.lock().unwrap_or_else(PoisonError::into_inner)));
        let warning =
            |failure: Failure| failure.during("the controller would refuse this source").at(place).to_string();
        Vec::from_iter(all.into_iter().flatten().map(warning).collect::<BTreeSet<_>>())
    }

    pub fn var(&self, name: &str) -> Option<OsString> {
        if self.is_confined() && !VARIABLES.contains(&name) {
            return None;
        }
        let value = self.request.env.get(name).map(OsString::from).or_else(|| std::env::var_os(name));
        value.filter(|value| !value.is_empty())
    }

    /// The folder that `variable` names, or else `fallback` in the home folder.
    pub fn folder(&self, variable: &str, fallback: &str) -> Option<PathBuf> {
        self.var(variable).map(PathBuf::from).or_else(|| Some(Path::new(&self.var("HOME")?).join(fallback)))
    }

    /// The data of a ConfigMap or Secret in the app's namespace.
    pub fn read_object(&self, kind: &str, name: &str) -> Result<BTreeMap<String, Vec<u8>>, Failure> {
        self.read_optional(kind, name, false).map(Option::unwrap_or_default)
    }

    /// The same, where an object that `is_optional` may not exist. One that may not be read is still a failure.
    pub fn read_optional(
        &self,
        kind: &str,
        name: &str,
        is_optional: bool,
    ) -> Result<Option<BTreeMap<String, Vec<u8>>>, Failure> {
        let Some(read) = &self.request.read_object else {
            return Err(Failure::new(format!("the {kind} {name} must be read from a cluster"), "give a kubeconfig"));
        };
        let remedy = "check that it is in the app's namespace and that you may read it";
        match read(kind, name) {
            Err(reason) if is_optional && reason == NO_SUCH_OBJECT => Ok(None),
            read => read
                .map(Some)
                .map_err(|reason| Failure::new(format!("cannot read the {kind} {name}: {reason}"), remedy)),
        }
    }

    /// A command for the program `name` on `PATH`.
    pub fn command(&self, name: &str) -> Result<Command, Failure> {
        let runs =
            |path: &PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
        let path = self.var("PATH").unwrap_or_default();
        let Some(program) = std::env::split_paths(&path).map(|folder| folder.join(name)).find(runs) else {
            let from = match name {
                "git" | "gpgv" | "ssh-keygen" => "your system's packages",
                "helm" => "https://helm.sh, or conda-forge's kubernetes-helm",
                "jsonnet" => "https://jsonnet.org, or your system's packages",
                "kustomize" => "https://kustomize.io, or conda-forge's kustomize",
                "sops" => "https://getsops.io, or conda-forge's go-sops",
                _ => "its makers",
            };
            return Err(Failure::new(
                format!("the program `{name}` is not on PATH"),
                format!("install it from {from}"),
            ));
        };
        let mut command = Command::new(std::path::absolute(program)?);
        // kustomize and Helm run git too.
        command.envs(&self.request.env).env("GIT_TERMINAL_PROMPT", "0");
        command.env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh");
        if self.is_confined() {
            seal(self, &mut command);
        }
        Ok(command)
    }

    /// `kustomize build`, or else the copy of it inside kubectl.
    pub fn kustomize(&self) -> Result<Command, Failure> {
        let (mut command, verb) = match self.command("kustomize") {
            Ok(command) => (command, "build"),
            Err(missing) => (self.command("kubectl").map_err(|_| missing)?, "kustomize"),
        };
        command.arg(verb);
        Ok(command)
    }

    /// Runs a program to a successful end, within the time-out and the limit on output, and gives what it printed.
    pub fn run(&self, command: &mut Command, input: &[u8], remedy: &str) -> Result<Vec<u8>, Failure> {
        self.run_aloud(command, input, remedy).map(|(output, _)| output)
    }

    /// The same, and also gives a way to wait for what it said on its standard error.
    pub fn run_aloud(
        &self,
        command: &mut Command,
        input: &[u8],
        remedy: &str,
    ) -> Result<(Vec<u8>, impl FnOnce() -> String + use<>), Failure> {
        let name = Path::new(command.get_program()).file_name().unwrap_or_default().to_string_lossy().into_owned();
        let failed = |error: io::Error| Failure::new(format!("{name}: {error}"), remedy);
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = Reaped(piped.spawn().map_err(failed)?);
        let Reaped(Child { stdin, stdout, stderr, .. }) = &mut child;
        // None of these threads is joined: a grandchild may hold a pipe open long after the child is killed.
        let (stdin, input) = (stdin.take(), input.to_vec());
        thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(&input)));
        let (output, complaint) = (drain(stdout.take()), drain(stderr.take()));

        let deadline = Instant::now() + self.timeout();
        let late = || Failure::timeout(&name, self.timeout());
        let output = output.recv_timeout(self.timeout()).map_err(|_| late())?.map_err(failed)?;
        let status = loop {
            match child.0.try_wait().map_err(failed)? {
                Some(status) => break status,
                None if Instant::now() > deadline => return Err(late()),
                None => thread::sleep(Duration::from_millis(1)),
            }
        };
        let said = move || {
            let said = complaint.recv_timeout(Duration::from_secs(1)).ok().and_then(Result::ok).unwrap_or_default();
            String::from_utf8_lossy(&said).into_owned()
        };
        if status.success() {
            return Ok((output, said));
        }
        let complaint = said();
        // Warnings come first, and would crowd out the reason.
        let reason = match complaint.find("\nError: ").map_or(&*complaint, |at| &complaint[at..]).trim() {
            "" => status.to_string(),
            reason => reason.trim_start_matches("Error: ").to_owned(),
        };
        Err(Failure::new(format!("{name} failed: {reason}"), remedy))
    }
}

fn drain(pipe: Option<impl Read + Send + 'static>) -> mpsc::Receiver<io::Result<Vec<u8>>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || pipe.map(|pipe| sender.send(limits::read_all(pipe, 0))));
    receiver
}

/// A child that does not outlive its run.
struct Reaped(Child);

impl Drop for Reaped {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Leaves a program no home, configuration or credentials, and no git protocol until `Pinned::hold` gives one.
pub fn seal(host: &Host, command: &mut Command) {
    command.env_clear().envs(VARIABLES.iter().filter_map(|name| Some((name, host.var(name)?))));
    command.envs([("HOME", "/nonexistent"), ("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_TERMINAL_PROMPT", "0")]);
    command.env("GIT_ALLOW_PROTOCOL", "none");
}
