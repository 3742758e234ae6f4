//! Sandboxes and tools for tests and benchmarks. Everything here panics on failure, with the reason.

mod audit;
pub mod gitea;
pub mod registry;
mod skip;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

pub use crate::control_plane::Options;
use crate::control_plane::{self, Binaries, ControlPlane};
use crate::error::{At, Error};
use crate::folder::{self, Folder, write_private};
use crate::process::Janitor;
use crate::programs::Sources;
use audit::AuditLog;
pub use audit::Request;
pub use skip::{has_program, shared, shared_data, skip};

/// The user of [`Sandbox::kubeconfig`] and [`Sandbox::kubectl`].
pub const ADMIN: &str = control_plane::ADMIN;

/// A sandbox in a temporary folder. Its processes and the folder go on drop, or when this process ends in any way.
pub struct Sandbox {
    /// None for the real node's cluster, which a script runs.
    own: Option<Own>,
    folder: Folder,
    kubeconfig: PathBuf,
    audit: Option<Mutex<AuditLog>>,
    users: AtomicUsize,
}

struct Own {
    plane: Mutex<ControlPlane>,
    // Dropped after the control plane, for whose end it waits.
    janitor: Janitor,
}

impl Sandbox {
    /// The one sandbox that all the tests of this process share.
    pub fn shared() -> &'static Sandbox {
        // A failure is kept too, so that each test does not wait to repeat it.
        static SHARED: OnceLock<Result<Sandbox, Error>> = OnceLock::new();
        must(SHARED.get_or_init(|| Self::try_start(Options::default())).as_ref())
    }

    /// A sandbox of the caller's own.
    pub fn start(options: Options) -> Sandbox {
        must(Self::try_start(options))
    }

    fn try_start(options: Options) -> Result<Self, Error> {
        let binaries = Binaries::provision(&|_| {})?;
        let dir =
            tempfile::Builder::new().prefix("lockage-sandbox-").permissions(PermissionsExt::from_mode(0o700)).tempdir();
        let dir = dir.at("create a folder in", &std::env::temp_dir())?;
        let janitor = Janitor::spawn(dir.path())?;
        let folder = Folder::claim(&dir.keep())?;
        let plane = Mutex::new(ControlPlane::start(&folder, &binaries, options, Some(&janitor))?);
        Self::new(Some(Own { plane, janitor }), folder, options.audit)
    }

    /// The cluster with a real kubelet that `scripts/test-real-node` runs its tests beside. Without one, [`skip`]s.
    pub fn real_node() -> Option<&'static Sandbox> {
        static REAL: OnceLock<Sandbox> = OnceLock::new();
        let Some(dir) = folder::variable("LOCKAGE_REAL_NODE") else {
            skip("a real node, which scripts/test-real-node starts if it is run as root");
            return None;
        };
        Some(REAL.get_or_init(|| must(Self::new(None, Folder::laid_out(dir), true))))
    }

    fn new(own: Option<Own>, folder: Folder, audit: bool) -> Result<Self, Error> {
        let audit = audit.then(|| AuditLog::open(&folder.audit_log()).map(Mutex::new)).transpose()?;
        Ok(Self { own, kubeconfig: folder.kubeconfig(), folder, audit, users: AtomicUsize::new(0) })
    }

    fn own(&self) -> &Own {
        self.own.as_ref().expect("the real node's control plane is not this process's own")
    }

    /// The temporary folder, which holds the programs' logs.
    pub fn dir(&self) -> &Path {
        self.folder.path()
    }

    /// The API server's URL.
    pub fn server(&self) -> String {
        locked(&self.own().plane).server.clone()
    }

    /// An administrator's kubeconfig.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// A kubeconfig with a new client certificate, in at most 64 groups. `system:masters` may do everything.
    pub fn user(&self, name: &str, groups: &[&str]) -> PathBuf {
        let path = self.folder.file(&format!("user-{}.kubeconfig", self.users.fetch_add(1, Ordering::Relaxed)));
        let kubeconfig = match self.own.as_ref().map(|own| locked(&own.plane)) {
            Some(plane) => must(plane.authority.kubeconfig(&plane.server, name, groups)),
            None => {
                let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/real-node"));
                let output = must(script.arg("user").arg(self.dir()).arg(name).args(groups).output());
                assert!(output.status.success(), "real-node user: {output:?}");
                must(String::from_utf8(output.stdout))
            }
        };
        must(write_private(&path, &kubeconfig));
        path
    }

    /// Every request that the API server has received from `user` so far, in order of arrival.
    pub fn requests(&self, user: &str) -> Vec<Request> {
        let audit = self.audit.as_ref().expect("this sandbox was started without an audit log");
        must(locked(audit).requests(user))
    }

    /// Kills the API server, and returns when a new one is ready on the same port with the same data.
    pub fn restart_api_server(&self) {
        let Own { plane, janitor } = self.own();
        must(locked(plane).start_api_server(Some(janitor)));
    }

    /// kubectl as the administrator, untouched by the developer's own configuration.
    pub fn kubectl(&self) -> Command {
        let mut command = Command::new(tool("kubectl"));
        command.env("KUBECONFIG", &self.kubeconfig).env("KUBECACHEDIR", self.folder.file("kubectl-cache"));
        command.env("KUBERC", "off");
        command
    }
}

/// The path of `kubectl`, `helm`, `helm@3`, `kustomize`, `sops` or `prometheus`, fetched on first use. `PATH` is not searched.
pub fn tool(name: &str) -> PathBuf {
    must(Sources::from_environment().and_then(|sources| sources.provide(name, &|_| {})))
}

#[track_caller]
fn must<T>(result: Result<T, impl std::fmt::Display>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("sandbox: {error}"),
    }
}

/// One test's panic must not fail the others that share the sandbox.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
