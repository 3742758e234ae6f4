//! What can go wrong, worded for the person who ran the command.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("cannot tell where the sandbox's files belong: set HOME or {0}")]
    NoHome(&'static str),
    #[error("{} is not empty and is not a sandbox: name a new or empty folder", .0.display())]
    ForeignFolder(PathBuf),
    #[error("LOCKAGE_SANDBOX_ASSETS names {}, which is not a folder: correct it or unset it", .0.display())]
    NoAssets(PathBuf),
    #[error("cannot get {program}: {reasons}. Put it in a folder and name that folder in LOCKAGE_SANDBOX_ASSETS")]
    Unavailable { program: String, reasons: String },
    #[error("cannot make the sandbox's certificates: {0}")]
    Certificate(#[from] rcgen::Error),
    #[error("a user can be in at most {0} groups")]
    TooManyGroups(usize),
    #[error("{program} stopped ({status}). Its log ends:\n{log}")]
    Exited { program: &'static str, status: std::process::ExitStatus, log: String },
    #[error("gave up waiting for {what} after {seconds} s")]
    TimedOut { what: String, seconds: u64 },
    #[error("cannot talk to the sandbox's API server: {0}")]
    Api(String),
    #[error("a sandbox is already running in {}", .0.display())]
    AlreadyRunning(PathBuf),
    #[error("the sandbox did not start: {0}")]
    Supervisor(String),
}

/// Adds the action and the path that `io::Error` leaves out.
pub(crate) trait At<T> {
    fn at(self, action: &'static str, path: &Path) -> Result<T, Error>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, action: &'static str, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::Io { action, path: path.to_owned(), cause })
    }
}
