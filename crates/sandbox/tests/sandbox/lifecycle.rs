//! Starting, stopping, and what is left when a process is killed.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use lockage_sandbox::testing::{Options, Sandbox};
use lockage_sandbox::{Error, Running, down, status, supervise};
use rustix::process::{Pid, Signal, kill_process};

use crate::cluster::eventually;

/// This test binary again, as the child process of one of the tests below.
fn child(role: &str, dir: &Path) -> Command {
    let mut command = Command::new(std::env::current_exe().expect("the test binary has a path"));
    command.args(["--exact", "lifecycle::as_a_child", "--ignored", "--nocapture"]).env(role, dir);
    command
}

#[test]
#[ignore = "the entry point of other tests' child processes"]
fn as_a_child() {
    if let Some(dir) = std::env::var_os("CHILD_SUPERVISES") {
        supervise(Path::new(&dir)).unwrap();
    } else if std::env::var_os("CHILD_HOLDS_A_SANDBOX").is_some() {
        let sandbox = Sandbox::start(Options { controllers: false, audit: false });
        eprintln!("{}", sandbox.dir().display());
        std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
    }
}

fn up(dir: &Path) -> Result<Running, Error> {
    lockage_sandbox::up(dir, child("CHILD_SUPERVISES", dir), &|_| {})
}

/// A supervisor outlives its parent by design, but stops when its folder goes, as this one does even if we are killed.
fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in(Sandbox::shared().dir()).expect("the shared sandbox's folder is writable")
}

fn pid_in(file: &Path) -> i32 {
    fs::read_to_string(file).expect("the file exists").parse().expect("it holds a process id")
}

fn groups(dir: &Path) -> Vec<i32> {
    let files =
        ["etcd", "kube-apiserver", "kube-controller-manager"].map(|n| dir.join(format!("control-plane/{n}.pid")));
    files.iter().filter(|file| file.exists()).map(|file| pid_in(file)).collect()
}

/// The live processes of these process groups.
fn members(groups: &[i32]) -> Vec<i32> {
    let listing = Command::new("ps").args(["-A", "-o", "pid=,pgid=,stat="]).output().expect("ps runs").stdout;
    let member = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [pid, group, state] if groups.contains(&group.parse().ok()?) && !state.starts_with('Z') => pid.parse().ok(),
        _ => None,
    };
    String::from_utf8_lossy(&listing).lines().filter_map(member).collect()
}

fn kill(pid: i32) {
    kill_process(Pid::from_raw(pid).expect("a real id"), Signal::KILL).expect("the process is ours");
}

#[test]
fn up_twice_at_once_gives_one_private_sandbox_and_down_removes_it() {
    let parent = scratch();
    let dir = parent.path().join("my sandbox");
    assert_eq!((status(&dir).unwrap(), down(&dir).unwrap(), dir.exists()), (None, false, false));
    let [first, second] =
        std::thread::scope(|scope| [(); 2].map(|()| scope.spawn(|| up(&dir).unwrap())).map(|up| up.join().unwrap()));
    assert_eq!(first, second);
    assert_eq!(status(&dir).unwrap().as_ref(), Some(&first));
    assert!(first.version.starts_with("v1.34."));
    for private in [&dir, &first.kubeconfig, &dir.join("control-plane")] {
        assert_eq!(fs::metadata(private).unwrap().permissions().mode() & 0o077, 0);
    }
    let mut kubectl = Sandbox::shared().kubectl();
    kubectl.env("KUBECONFIG", &first.kubeconfig).args(["get", "node/sandbox", "serviceaccount/default"]);
    assert!(kubectl.output().unwrap().status.success());

    let groups = groups(&dir);
    fs::write(dir.join("notes.txt"), "mine").unwrap();
    assert!(down(&dir).unwrap());
    eventually("the programs stopped", || members(&groups).is_empty());
    assert_eq!((status(&dir).unwrap(), down(&dir).unwrap(), first.kubeconfig.exists()), (None, false, false));
    assert!(dir.join("notes.txt").exists());
}

#[test]
fn a_killed_supervisor_takes_its_children_and_up_recovers() {
    let dir = scratch();
    let dir = dir.path();
    up(dir).unwrap();
    let old = groups(dir);
    // Without its tether, etcd becomes a leftover.
    members(&old[..1]).into_iter().filter(|pid| *pid != old[0]).for_each(kill);
    kill(pid_in(&dir.join("supervisor.lock")));
    eventually("only etcd is left", || members(&old) == [old[0]]);
    // A dying process keeps its locks, and its id, until its last thread has gone.
    for held in ["supervisor.lock", "control-plane/kube-apiserver.log"] {
        fs::File::open(dir.join(held)).unwrap().lock_shared().unwrap();
    }
    assert_eq!(status(dir).unwrap(), None);

    // The recorded ids pass to an unrelated process, which ends by itself when its input closes.
    let mut bystander = Command::new("cat").process_group(0).stdin(Stdio::piped()).spawn().unwrap();
    for record in ["supervisor.lock", "control-plane/kube-apiserver.pid"] {
        fs::write(dir.join(record), bystander.id().to_string()).unwrap();
    }
    up(dir).unwrap();
    assert!(members(&old).is_empty());
    assert!(down(dir).unwrap());
    assert!(bystander.wait().unwrap().success());
}

#[test]
fn a_strangers_folder_is_refused_and_untouched() {
    let dir = scratch();
    fs::write(dir.path().join("kubeconfig"), "precious").unwrap();
    assert!(matches!(up(dir.path()), Err(Error::ForeignFolder(_))));
    assert!(!down(dir.path()).unwrap());
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(dir.path().join("kubeconfig")).unwrap(), "precious");
}

#[test]
fn a_program_that_cannot_start_is_named_with_its_last_words() {
    let (dir, assets) = (scratch(), scratch());
    std::os::unix::fs::symlink("/bin/cat", assets.path().join("etcd")).unwrap();
    let mut supervisor = child("CHILD_SUPERVISES", dir.path());
    supervisor.env("LOCKAGE_SANDBOX_ASSETS", assets.path());
    let error = lockage_sandbox::up(dir.path(), supervisor, &|_| {}).unwrap_err().to_string();
    assert!(error.contains("etcd stopped") && error.contains("option"), "{error}");
}

#[test]
fn a_killed_test_process_leaves_no_process_and_no_folder() {
    let mut holder = child("CHILD_HOLDS_A_SANDBOX", Path::new("yes"));
    let mut holder = holder.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let dir = PathBuf::from(BufReader::new(holder.stderr.take().unwrap()).lines().next().unwrap().unwrap());
    let groups = groups(&dir);
    assert_eq!(members(&groups).len(), 4, "etcd, the API server, and a tether for each");
    holder.kill().unwrap();
    holder.wait().unwrap();
    eventually("everything went", || members(&groups).is_empty() && !dir.exists());
}
