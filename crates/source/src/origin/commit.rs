//! Checks out one commit through the `git` program, by way of a shallow bare repository in the cache.
//!
//! The cache holds git's objects and not a checkout: git notices a missing object, where a missing file would pass
//! for a smaller app.

use std::cell::Cell;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use lockage_tls::pem;
use serde::{Deserialize, Serialize};

use super::credentials::{Credentials, UNTRUSTED};
use super::gap::{Content, Gap, url_of};
use super::git_cache::{claim, trim};
use super::index::Index;
use super::remote::Remote;
use super::signature::{Keys, Signed, signer_of_commit};
use super::tree::{Tally, Tree};
use super::version::Range;
use crate::confine::Pinned;
use crate::host::{Failure, Host};
use crate::text::{printable, sha256};

/// A fixed script, so that the login reaches git through the environment and no command line.
const PASSWORD_HELPER: &str =
    r#"!f() { printf 'username=%s\npassword=%s\n' "$LOCKAGE_GIT_USER" "$LOCKAGE_GIT_PASSWORD"; }; f"#;
/// git tells every credential helper of a login that worked, and one of ours then prints this.
const OWN_LOGIN: &str = "lockage-own-login";
const SSH_COMMAND: &str = r#"ssh -F /dev/null -o BatchMode=yes -o IdentitiesOnly=yes -o StrictHostKeyChecking=yes \
    -o UserKnownHostsFile="$LOCKAGE_GIT_KNOWN_HOSTS" -i "$LOCKAGE_GIT_IDENTITY""#;

/// Whatever the user's configuration, a checkout is whole and exact, runs no hook and leaves nothing running.
const SETTINGS: &str = "core.autocrlf=false core.symlinks=true core.hooksPath=/dev/null core.fsmonitor=false \
    core.sparseCheckout=false gc.autoDetach=false maintenance.autoDetach=false http.lowSpeedLimit=1";

/// Set when Lockage runs from a git hook, and meant for the user's repository.
const AMBIENT: [&str; 7] = [
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_NAMESPACE",
    "GIT_SHALLOW_FILE",
];

#[derive(Clone, Serialize, Deserialize)]
pub struct Commit {
    pub id: String,
    pub author: Option<String>,
    /// The branch that `HEAD` stood for, if that was asked for.
    pub branch: Option<String>,
    /// If it was verified: its signer, and the id of what was signed, which may be its tag.
    pub signed: Option<(String, String)>,
}

/// The files of one commit, which are added to `tally`, and its submodules.
pub fn check_out(
    host: &Host,
    remote: &Remote,
    reference: &str,
    tally: &mut Tally,
) -> Result<(Tree, Commit, Vec<Gap>), Failure> {
    (host.progress)(&format!("Fetching {}", printable(&remote.label)));
    let unpack =
        |repository: &Repository| repository.check_out(&resolve(reference, || repository.list(reference))?, tally);
    with_repository(host, remote, unpack).map(|(tree, (commit, gaps))| (tree, commit, gaps))
}

/// The same for a ref that is resolved already.
pub fn check_out_wanted(
    host: &Host,
    remote: &Remote,
    wanted: &Wanted,
    tally: &mut Tally,
) -> Result<(Tree, Commit, Vec<Gap>), Failure> {
    with_repository(host, remote, |it| it.check_out(wanted, tally)).map(|(tree, (commit, gaps))| (tree, commit, gaps))
}

/// A commit's files, for other processes to read.
#[derive(Clone, Serialize, Deserialize)]
pub struct Loan {
    pub root: PathBuf,
    pub commit: Commit,
    pub gaps: Vec<Gap>,
    pub tally: Tally,
}

#[derive(Serialize, Deserialize)]
pub struct Unpacked {
    pub loan: Loan,
    pub index: Index,
    /// False if the ref had moved on by the time that it was fetched.
    pub is_as_listed: bool,
}

/// The same, into the empty folder `root`.
pub fn unpack(host: &Host, remote: &Remote, wanted: &Wanted, root: PathBuf) -> Result<Unpacked, Failure> {
    let mut tally = Tally::default();
    let (tree, (commit, gaps, index, is_as_listed)) = with_repository(host, remote, |it| {
        let (commit, gaps) = it.check_out(wanted, &mut tally)?;
        let index = Index::new(&it.git(&["ls-tree", "-r", "-t", "-z", &commit.id])?);
        let is_as_listed = commit.id == wanted.id || it.describe(&wanted.id).is_ok_and(|listed| listed.id == commit.id);
        Ok((commit, gaps, index, is_as_listed))
    })?;
    // One with gaps is only ever copied, since links into them lead nowhere until they are filled.
    if gaps.is_empty() {
        tree.disable_stray_links()?;
    }
    fs::rename(tree.root(), &root)?;
    Ok(Unpacked { loan: Loan { root, commit, gaps, tally }, index, is_as_listed })
}

/// A listing in which any ref can be resolved.
pub fn list_all(host: &Host, remote: &Remote) -> Result<String, Failure> {
    with_repository(host, remote, |it| it.git(&["ls-remote", "--symref", "--", &remote.url]))
        .map(|(_, listing)| listing)
}

/// `list` gives what `git ls-remote` prints. A commit's id needs no listing.
pub fn resolve(reference: &str, list: impl FnOnce() -> Result<String, Failure>) -> Result<Wanted, Failure> {
    if let Some(commit) = Wanted::commit(reference) {
        return Ok(commit);
    }
    let listing = list()?;
    let may_be_meant = |name: &str| {
        let is_usual = name.starts_with("refs/heads/") || name.starts_with("refs/tags/");
        name == reference || (is_usual && !is_in_full(reference) && !name.ends_with("^{}"))
    };
    let (links, lines): (Vec<_>, Vec<_>) = listing.lines().partition(|line| line.starts_with("ref: "));
    let branch = links
        .iter()
        .find_map(|line| line.strip_prefix("ref: ")?.strip_suffix("\tHEAD"))
        .filter(|_| reference == "HEAD")
        .map(str::to_owned);
    let refs = || lines.iter().filter_map(|line| line.split_once('\t')).filter(|(_, name)| may_be_meant(name));
    let named = |wanted: String| refs().find(|(_, name)| *name == wanted);
    let tags = refs().filter_map(|(_, name)| name.strip_prefix("refs/tags/"));
    // In git's own order.
    let found =
        ["", "refs/", "refs/tags/", "refs/heads/"].iter().find_map(|prefix| named(format!("{prefix}{reference}")));
    let found = found.or_else(|| named(format!("refs/tags/{}", Range::parse(reference)?.highest(tags)?)));
    found.map(|(id, name)| Wanted { name: name.to_owned(), id: id.to_owned(), branch }).ok_or_else(|| {
        let remedy = if is_hex(reference) { "give a commit by all of its 40 digits" } else { "check the ref" };
        Failure::new(format!("no branch or tag matches {reference}"), remedy)
    })
}

fn is_hex(reference: &str) -> bool {
    reference.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_in_full(reference: &str) -> bool {
    reference == "HEAD" || reference.starts_with("refs/")
}

/// Also gives the tree that `work` has had to write in.
fn with_repository<T>(
    host: &Host,
    remote: &Remote,
    work: impl FnOnce(&Repository) -> Result<T, Failure>,
) -> Result<(Tree, T), Failure> {
    let Remote { url, label, credentials, .. } = remote;
    let tree = Tree::new()?;
    let pinned = host.request.confined.map(|addresses| Pinned::check(addresses, url)).transpose();
    let pinned = pinned.map_err(|failure| failure.during(&format!("cannot fetch {label}")))?;
    // With the credentials in the key, a cached commit is served only to someone who could have fetched it.
    let key = sha256(format!("{url}\n{:?}", credentials.secrets()).as_bytes());
    let (folder, lock) = claim(host, &key).map_or((tree.aside("git"), None), |(folder, lock)| (folder, Some(lock)));
    let found = tls_files(host, credentials, &tree)
        .and_then(|tls| work(&Repository { host, remote, folder, tree: &tree, pinned, tls, is_refused: false.into() }));
    // Closing it would not do: a program that another thread is starting holds a copy for a moment.
    lock.map(|lock| lock.unlock());
    Ok((tree, found.map_err(|it| it.hiding(&credentials.secrets()).during(&format!("cannot fetch {label}")))?))
}

/// Writes the certificates that git needs, and gives the variables that name them.
fn tls_files(host: &Host, credentials: &Credentials, tree: &Tree) -> Result<Vec<(&'static str, PathBuf)>, Failure> {
    let (mut trusted, mut files) = (credentials.authorities(host)?, Vec::new());
    if !trusted.is_empty() {
        // git takes one file, in place of what it would otherwise trust.
        let usual = host.var("GIT_SSL_CAINFO").and_then(|file| fs::read(file).ok());
        trusted.extend(usual.map_or_else(|| lockage_tls::system_certificates().to_vec(), |it| pem::certificates(&it)));
        files.push(("GIT_SSL_CAINFO", pem::bundle(&trusted)));
    }
    if let Some([certificate, key]) = credentials.identity()?.and(credentials.certificate()) {
        files.extend([("GIT_SSL_CERT", certificate.to_owned()), ("GIT_SSL_KEY", key.to_owned())]);
    }
    files.into_iter().map(|(variable, content)| Ok((variable, private_file(tree, variable, &content)?))).collect()
}

fn private_file(tree: &Tree, name: &str, content: &str) -> Result<PathBuf, Failure> {
    let file = tree.aside(name);
    fs::write(&file, format!("{content}\n"))?;
    fs::set_permissions(&file, fs::Permissions::from_mode(0o600))?;
    Ok(file)
}

/// git gives no code for why it failed, so its words are all there is to go by.
fn advised(failure: Failure) -> Failure {
    let remedy = match &failure.message {
        said if said.contains("No user exists for uid") => {
            "ssh needs its user in /etc/passwd: run as the image's own user, or use an HTTPS URL"
        }
        said if said.contains("certificate verif") || said.contains("SSL certificate") => UNTRUSTED,
        _ => return failure,
    };
    Failure { remedy: remedy.into(), ..failure }
}

struct Repository<'a> {
    host: &'a Host<'a>,
    remote: &'a Remote,
    folder: PathBuf,
    tree: &'a Tree,
    pinned: Option<Pinned>,
    tls: Vec<(&'static str, PathBuf)>,
    /// Whether a signature was found wanting, which is no fault of the cache.
    is_refused: Cell<bool>,
}

/// What to ask the remote for, and the object that it names there.
#[derive(Clone, Serialize, Deserialize)]
pub struct Wanted {
    pub name: String,
    pub id: String,
    pub branch: Option<String>,
}

impl Wanted {
    /// None unless `reference` is a full id.
    pub fn commit(reference: &str) -> Option<Self> {
        let id = (is_hex(reference) && matches!(reference.len(), 40 | 64)).then(|| reference.to_lowercase())?;
        Some(Self { name: id.clone(), id, branch: None })
    }
}

impl Repository<'_> {
    fn check_out(&self, wanted: &Wanted, tally: &mut Tally) -> Result<(Commit, Vec<Gap>), Failure> {
        let before = *tally;
        if self.folder.exists() {
            match self.update(wanted, tally) {
                // A killed run or a cleaner may have left the cache in any state.
                Err(failure) if !failure.timed_out && !self.is_refused.get() => fs::remove_dir_all(&self.folder)?,
                done => return done,
            }
            fs::remove_dir_all(self.tree.root()).and_then(|()| fs::create_dir(self.tree.root()))?;
            let _ = fs::remove_file(self.tree.aside("index"));
        }
        let format = if wanted.id.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
        self.git(&["init", "--quiet", "--bare", "--template=", format])?;
        *tally = before;
        self.update(wanted, tally)
    }

    fn list(&self, reference: &str) -> Result<String, Failure> {
        match is_in_full(reference) {
            true if reference == "HEAD" => self.git(&["ls-remote", "--symref", "--", &self.remote.url, reference]),
            true => self.git(&["ls-remote", "--", &self.remote.url, reference]),
            false => self.git(&["ls-remote", "--heads", "--tags", "--refs", "--", &self.remote.url]),
        }
    }

    /// Fetches what is wanted unless it is here, and writes its files to the tree.
    fn update(&self, wanted: &Wanted, tally: &mut Tally) -> Result<(Commit, Vec<Gap>), Failure> {
        let (commit, object) = self.describe(&wanted.id).map(|commit| (commit, wanted.id.clone())).or_else(|_| {
            // The ref may have moved since it was listed, so the commit is whatever arrives.
            let local = format!("refs/lockage/{}", sha256(wanted.name.as_bytes()));
            let refspec = format!("+{}:{local}", wanted.name);
            self.git(&[
                "fetch",
                "--quiet",
                "--depth=1",
                "--no-tags",
                "--no-recurse-submodules",
                "--",
                &self.remote.url,
                &refspec,
            ])?;
            let _ = self.folder.parent().map(trim);
            self.describe(&local).map(|commit| (commit, local))
        })?;
        let signed =
            self.remote.keys.as_ref().map(|keys| self.verify(keys, wanted, &object, &commit.id)).transpose()?;
        let submodules = self.check_contents(&commit.id, tally)?;
        let work_tree = format!("--work-tree={}", self.tree.root().display());
        self.git(&[&work_tree, "read-tree", "--reset", "-u", "--no-recurse-submodules", &commit.id])?;
        Ok((Commit { branch: wanted.branch.clone(), signed, ..commit }, submodules))
    }

    /// `object` is what was fetched for `wanted`: `commit` or a tag of it. The signature of either will do.
    fn verify(&self, keys: &Keys, wanted: &Wanted, object: &str, commit: &str) -> Result<(String, String), Failure> {
        let id = self.git(&["rev-parse", "--verify", "--end-of-options", object])?.trim_end().to_owned();
        let tag = (id != commit).then(|| self.git_bytes(&["cat-file", "tag", &id])).transpose()?;
        let tag = tag.as_deref().map(|tag| Signed::tag(tag, &wanted.name));
        let own = Signed::commit(commit, &self.git_bytes(&["cat-file", "commit", commit])?);
        let (ids, objects): (Vec<_>, Vec<_>) = tag.map(|tag| (&*id, tag)).into_iter().chain([(commit, own)]).unzip();
        let found = signer_of_commit(self.host, keys, &objects, &self.tree.aside("signed"));
        self.is_refused.set(found.is_err());
        found.map(|(index, signer)| (signer, ids[index].to_owned()))
    }

    fn describe(&self, revision: &str) -> Result<Commit, Failure> {
        let revision = format!("{revision}^{{commit}}");
        let line =
            self.git(&["log", "-1", "--no-show-signature", "--format=%H %an <%ae>", "--end-of-options", &revision])?;
        let (id, author) = line.trim_end().split_once(' ').unwrap_or_default();
        Ok(Commit { id: id.to_owned(), author: Some(printable(author)), branch: None, signed: None })
    }

    /// Refuses a commit that is too big, and gives its submodules.
    fn check_contents(&self, commit: &str, tally: &mut Tally) -> Result<Vec<Gap>, Failure> {
        let (mut gaps, mut settings) = (Vec::new(), None);
        for entry in self.git(&["ls-tree", "-r", "-l", "-z", commit])?.split_terminator('\0') {
            let (details, name) = entry.split_once('\t').unwrap_or_default();
            tally.count(details.rsplit(' ').next().and_then(|size| size.parse().ok()).unwrap_or(0))?;
            if let Some(id) = details.strip_prefix("160000 commit ").and_then(|rest| rest.split(' ').next()) {
                // A missing or broken list matters only to a source that needs a submodule.
                let settings = settings.get_or_insert_with(|| {
                    let list = format!("--blob={commit}:.gitmodules");
                    self.git(&["config", "--no-includes", "--null", "--list", &list]).unwrap_or_default()
                });
                let (content, url) = (Content::Commit(id.to_owned()), url_of(name, settings));
                gaps.push(Gap { name: name.into(), content, parent: self.remote.clone(), url });
            }
        }
        Ok(gaps)
    }

    fn git(&self, arguments: &[&str]) -> Result<String, Failure> {
        self.git_bytes(arguments).map(|output| String::from_utf8_lossy(&output).into_owned())
    }

    fn git_bytes(&self, arguments: &[&str]) -> Result<Vec<u8>, Failure> {
        let mut command = self.host.command("git")?;
        for name in AMBIENT {
            command.env_remove(name);
        }
        command.env("GIT_DIR", &self.folder).env("GIT_INDEX_FILE", self.tree.aside("index"));
        // Killing git leaves its HTTP helper running, so that must give up by itself.
        let stall = format!("http.lowSpeedTime={}", self.host.timeout().as_secs() + 1);
        command.args(SETTINGS.split(' ').chain([&*stall]).flat_map(|setting| ["-c", setting]));
        // The first protocol lists refs in one request, and the second in two.
        if self.host.is_confined() && arguments.first() == Some(&"ls-remote") {
            command.args(["-c", "protocol.version=0"]);
        }
        self.log_in(command.envs(self.tls.clone()))?;
        self.pinned.iter().try_for_each(|pinned| pinned.hold(&mut command, SSH_COMMAND))?;
        let remedy = "check the URL, and the credentials: your own, or those of `secretRef`";
        let is_watched = self.host.foreseen.is_some() && matches!(arguments.first(), Some(&"ls-remote" | &"fetch"));
        if is_watched && !self.remote.credentials.has_login() {
            command.args(["-c", &format!("credential.helper=!f() {{ test $1 != store || echo {OWN_LOGIN} >&2; }}; f")]);
        }
        let (output, said) = self.host.run_aloud(command.args(arguments), &[], remedy).map_err(advised)?;
        if is_watched {
            self.foresee(&said());
        }
        Ok(output)
    }

    /// Notes what git has `said` of the way in, which a confined run would not have had.
    fn foresee(&self, said: &str) {
        let label = &self.remote.label;
        if said.contains(OWN_LOGIN) {
            self.host.has_borrowed(&format!("your own login to {label}"), "give one through `secretRef`");
        }
        if said.contains("redirecting to") {
            let remedy = "give the URL that it leads to, which often ends in .git";
            let _ = self.host.in_controller(|| Err(Failure::new(format!("{label} redirects"), remedy)));
        }
    }

    fn log_in(&self, command: &mut Command) -> Result<(), Failure> {
        let get = |key| self.remote.credentials.get(key);
        if let (Some(password), Ok(url)) =
            (get("password").or(get("bearerToken")), reqwest::Url::parse(&self.remote.url))
        {
            let user = get("username").unwrap_or("git");
            if [user, password].iter().any(|text| text.contains(char::is_control)) {
                return Err(Failure::new("the login holds a control character", "write each value on one line"));
            }
            // For this server alone, wherever it may redirect; and no helper of the user's gets to store it.
            let helper = format!("credential.{}.helper={PASSWORD_HELPER}", url.origin().ascii_serialization());
            command.args(["-c", "credential.helper=", "-c", &helper]);
            command.env("LOCKAGE_GIT_USER", user).env("LOCKAGE_GIT_PASSWORD", password);
        }
        if let Some(identity) = get("identity").or(get("ssh-privatekey")) {
            let no_hosts =
                || Failure::new("the Secret has an SSH key but no known_hosts", "add what ssh-keyscan prints");
            let hosts = get("known_hosts").ok_or_else(no_hosts)?;
            for (variable, content) in [("LOCKAGE_GIT_IDENTITY", identity), ("LOCKAGE_GIT_KNOWN_HOSTS", hosts)] {
                command.env(variable, private_file(self.tree, variable, content)?);
            }
            command.env("GIT_SSH_COMMAND", SSH_COMMAND);
        }
        Ok(())
    }
}
