//! A git repository's address, and which of its credentials go to another that it names.

use std::path::Path;
use std::sync::Arc;

use reqwest::Url;
use serde::{Deserialize, Serialize};

use super::credentials::{Credentials, label};
use super::signature::Keys;
use crate::host::Failure;

#[derive(Clone, Serialize, Deserialize)]
pub struct Remote {
    /// For git. It holds no password.
    pub url: String,
    /// For messages.
    pub label: String,
    pub credentials: Credentials,
    /// One of them must have signed what is checked out.
    pub keys: Option<Arc<Keys>>,
}

impl Remote {
    /// `url` may be a path from `base`.
    pub fn new(url: &str, base: &Path, secret: Option<Credentials>) -> Result<Self, Failure> {
        let (url, label, login) = locate(url, base)?;
        Ok(Self { url, label, credentials: Credentials::merge(secret, login), keys: None })
    }

    /// One that fetched files name. It gets the login of `parent`, where they came from, only on the same server, and
    /// may be on this machine only if that is too.
    pub fn named_by(parent: Option<&Self>, url: &str) -> Result<Self, Failure> {
        let (theirs, ours) = (server(url), parent.map(|parent| server(&parent.url)));
        if theirs.is_none() && ours != Some(None) {
            let message = "what was fetched may name only a repository on a server";
            return Err(Failure::new(message, "give an HTTPS or SSH URL"));
        }
        let own = Self::new(url, Path::new(""), None)?;
        let inherited = parent.map(|parent| match ours == Some(theirs) && !own.credentials.has_login() {
            true => parent.credentials.clone(),
            false => parent.credentials.authorities_only(),
        });
        Ok(Self { credentials: Credentials::merge(inherited, Some(own.credentials)), ..own })
    }

    pub fn is_beside(&self, other: &Self) -> bool {
        server(&self.url) == server(&other.url)
    }

    /// A submodule's, whose URL starts at this one's if it opens with `./` or `../`.
    pub fn of_submodule(&self, url: &str) -> Result<Self, Failure> {
        if !url.starts_with("./") && !url.starts_with("../") {
            return Self::named_by(Some(self), url);
        }
        let path_start = match self.url.split_once("://") {
            Some((scheme, rest)) => scheme.len() + 3 + rest.find('/').map_or(rest.len(), |slash| slash + 1),
            None if is_scp(&self.url) => self.url.find(':').map_or(0, |colon| colon + 1),
            None => 1,
        };
        let (start, path) = self.url.split_at_checked(path_start).unwrap_or((&self.url, ""));
        let mut steps: Vec<_> = path.trim_end_matches('/').split('/').collect();
        for step in url.split('/').filter(|step| !matches!(*step, "" | ".")) {
            if step != ".." {
                steps.push(step);
            } else if steps.pop().is_none() {
                return Err(Failure::new(format!("its URL {url} leads above the server"), "correct it in .gitmodules"));
            }
        }
        Self::named_by(Some(self), &format!("{start}{}", steps.join("/")))
    }
}

/// Whether it is `[USER@]HOST:PATH`.
fn is_scp(url: &str) -> bool {
    !url.contains("://") && url.split('/').next().is_some_and(|first| first.contains(':'))
}

/// The scheme, host and port of a URL that leaves this machine's files alone.
fn server(url: &str) -> Option<(String, String, Option<u16>)> {
    let url = match is_scp(url) {
        true => Url::parse(&format!("ssh://{}", &url[..url.find("]:").map(|at| at + 1).or(url.find(':'))?])),
        false => Url::parse(url).ok().filter(|_| url.contains("://")).map(Ok)?,
    };
    let url = url.ok().filter(|url| matches!(url.scheme(), "https" | "http" | "ssh" | "git"))?;
    let port = url.port_or_known_default().or((url.scheme() == "ssh").then_some(22));
    Some((url.scheme().to_owned(), url.host_str()?.to_lowercase(), port))
}

/// The URL for git, the one for messages, and the login that was in it.
fn locate(url: &str, base: &Path) -> Result<(String, String, Option<Credentials>), Failure> {
    if url.contains("://") {
        let (bare, login) = Credentials::split(url)?;
        return Ok(match bare.scheme() {
            "http" | "https" => (bare.to_string(), label(&bare), login),
            _ if login.is_some_and(|login| login.get("password") != Some("")) => {
                return Err(Failure::new("only an HTTP URL can hold a password", "remove it, and use a key"));
            }
            _ => (url.to_owned(), label(&bare), None),
        });
    }
    let whole =
        if is_scp(url) { url.to_owned() } else { std::path::absolute(base.join(url))?.to_string_lossy().into() };
    Ok((whole, url.to_owned(), None))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_submodule_gets_the_login_only_on_the_same_server() {
        let of = |parent, url| {
            let parent = Remote::new(parent, Path::new("/"), Some(Credentials::login("me", "hunter2"))).unwrap();
            parent.of_submodule(url).ok().map(|remote| (remote.url, remote.credentials.has_login()))
        };
        for (parent, url, wanted) in [
            ("https://h/a/b.git/", "../c.git", Some(("https://h/a/c.git", true))),
            ("https://h/a/b", "./c", Some(("https://h/a/b/c", true))),
            ("git@h:a/b", "../../c/d", Some(("git@h:c/d", true))),
            ("git@h:a/b", "ssh://git@H:22/c", Some(("ssh://git@H:22/c", true))),
            ("https://h/a", "http://h/c", Some(("http://h/c", false))),
            ("https://h/a", "https://h:444/c", Some(("https://h:444/c", false))),
            ("https://h/a", "https://h.example/c", Some(("https://h.example/c", false))),
            ("/srv/a", "../c", Some(("/srv/c", true))),
            ("https://h/a", "../../other/c", None),
            ("https://h/a", "/srv/c", None),
            ("https://h/a", "c", None),
            ("https://h/a", "FILE:///srv/c", None),
        ] {
            assert_eq!(of(parent, url), wanted.map(|(url, login)| (url.to_owned(), login)), "{url}");
        }
    }
}
