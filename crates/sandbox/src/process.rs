//! Child processes that cannot outlive their parent, however it ends.
//!
//! Each child has a small shell beside it that blocks on a pipe from the parent. The kernel closes that pipe when the
//! parent dies, even by SIGKILL. Unlike Linux's parent-death signal this is portable, and is not tied to one thread.

use std::fs;
use std::io::PipeWriter;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::error::{At, Error};
use crate::folder::{self, Folder};

/// Becomes the program, leaving behind a subshell that kills their process group when standard input closes.
const TETHER: &str = r#"exec 3<&0 </dev/null; (read -r _ <&3; kill -s KILL 0) & exec "$@" 3<&-"#;

pub(crate) struct Process {
    name: &'static str,
    log: PathBuf,
    child: Child,
}

impl Process {
    /// Runs `program` with only the environment that it sets itself.
    pub fn spawn(
        name: &'static str,
        program: &Command,
        folder: &Folder,
        janitor: Option<&Janitor>,
    ) -> Result<Self, Error> {
        let log = folder.file(&format!("{name}.log"));
        let pid = folder.file(&format!("{name}.pid"));
        // The lock must never vouch for the id of an earlier process.
        folder::unless_absent(fs::remove_file(&pid)).at("remove", &pid)?;
        // The child inherits this lock with its log, and so holds it for exactly as long as it lives.
        let locked_log = folder::lock(&log)?;
        let hold = janitor.and_then(|janitor| janitor.hold.as_ref()).map(PipeWriter::try_clone);
        let child = Command::new("/bin/sh")
            .args(["-c", TETHER, "lockage-tether"])
            .arg(program.get_program())
            .args(program.get_args())
            .env_clear()
            .envs(program.get_envs().filter_map(|(key, value)| Some((key, value?))))
            .current_dir(folder.data())
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(hold.transpose().at("share", folder.path())?.map_or_else(Stdio::null, Stdio::from))
            .stderr(locked_log)
            .spawn()
            .at("run", Path::new(program.get_program()))?;
        let process = Self { name, log, child };
        folder::write_private(&pid, &process.child.id().to_string())?;
        Ok(process)
    }

    /// Fails, with the end of its log, if the program has stopped.
    pub fn check(&mut self) -> Result<(), Error> {
        let Some(status) = self.child.try_wait().at("wait for", Path::new(self.name))? else { return Ok(()) };
        Err(Error::Exited { program: self.name, status, log: folder::tail(&fs::read(&self.log).unwrap_or_default()) })
    }
}

impl Drop for Process {
    // A graceful stop takes seconds and would protect nothing: the data is either thrown away or safe in etcd.
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Kills a program left by an earlier supervisor, which happens only if its tether was killed too.
pub(crate) fn kill_leftover(name: &str, folder: &Folder) -> Result<(), Error> {
    let log = folder.file(&format!("{name}.log"));
    if folder::is_locked(&log)?
        && let Some(group) = folder::read_pid(&folder.file(&format!("{name}.pid")))
    {
        let _ = kill_process_group(group, Signal::KILL);
    }
    wait_until(&format!("an earlier {name} to stop"), Duration::from_secs(10), || Ok(!folder::is_locked(&log)?))
}

pub(crate) fn signal(pid: Option<Pid>, signal: Signal) {
    if let Some(pid) = pid {
        // The only likely failure is that it has just gone, and callers wait for that anyway.
        let _ = rustix::process::kill_process(pid, signal);
    }
}

pub(crate) fn wait_until(
    what: &str,
    limit: Duration,
    mut done: impl FnMut() -> Result<bool, Error>,
) -> Result<(), Error> {
    let start = Instant::now();
    while !done()? {
        if start.elapsed() > limit {
            return Err(Error::TimedOut { what: what.to_owned(), seconds: limit.as_secs() });
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}

/// Removes a temporary folder once this process and every `Process` started with it have gone.
pub(crate) struct Janitor {
    hold: Option<PipeWriter>,
    child: Child,
}

impl Janitor {
    pub fn spawn(dir: &Path) -> Result<Self, Error> {
        let (released, hold) = std::io::pipe().at("watch", dir)?;
        let child = Command::new("/bin/sh")
            .args(["-c", r#"while read -r _; do :; done; command -p rm -rf -- "$1""#, "lockage-janitor"])
            .arg(dir)
            .process_group(0)
            .stdin(released)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .at("watch", dir)?;
        Ok(Self { hold: Some(hold), child })
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        self.hold = None;
        let _ = self.child.wait();
    }
}
