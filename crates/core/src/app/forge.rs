//! What a forge is told of a commit's delivery, and how each kind of forge is told it.

use std::collections::BTreeMap;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use super::{AppStatus, Delivery, State};
use crate::api::condition::clip;
use crate::api::{CommitStatus, HttpAnswer, HttpRequest, Provider};

/// GitHub refuses more than 140 characters.
const LONGEST_DESCRIPTION: usize = 135;
const OVERTAKEN: &str = "A later commit came before it was delivered";
const PATIENCE: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Pending(&'static str),
    Success,
    Failure(String),
    /// It will never be delivered, for this reason.
    Dropped(&'static str),
}

/// One line beside a commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    /// Whose line it is.
    pub context: String,
    pub commit: String,
    pub verdict: Verdict,
}

impl Verdict {
    /// For an App whose sources were last read at `commit`.
    pub fn of_app(status: &AppStatus, commit: &str, is_delivering: bool) -> Self {
        let is_of_it = status.commits.values().any(|delivered| delivered == commit);
        match &status.delivery {
            _ if is_delivering => Self::Pending("Rolling out"),
            Delivery { state: State::Delivered, .. } if is_of_it => Self::Success,
            Delivery { state: State::AwaitingApproval | State::Held, .. } => Self::Pending("Waiting for approval"),
            Delivery { state: State::DependencyNotReady, .. } => Self::Pending("Waiting for another App"),
            Delivery { state: State::Delivered | State::Pending | State::RollingOut | State::Deleting, .. } => {
                Self::Pending("Rolling out")
            }
            Delivery { message, .. } => Self::Failure(message.clone()),
        }
    }
}

impl AppStatus {
    /// The commit of `repository` that was read last before this status was written, if it says.
    pub fn last_commit(&self, repository: &str) -> Option<&str> {
        let is_of_it = |followed: &str| {
            followed.rsplit_once('@').is_some_and(|(it, _)| repository_name(it) == repository_name(repository))
        };
        match self.delivery.state {
            State::RollingOut | State::AwaitingApproval if self.plan.is_none() => self.commit.as_deref(),
            State::Delivered | State::AwaitingApproval | State::Held => {
                self.commits.iter().find(|(followed, _)| is_of_it(followed)).map(|(_, commit)| commit.as_str())
            }
            _ => None,
        }
    }
}

/// What the forge has been told, so that it hears each thing once.
#[derive(Default)]
pub struct Told(BTreeMap<(String, String), Verdict>);

impl Told {
    /// Takes it that an earlier process has told it.
    pub fn assume(&mut self, Notice { context, commit, verdict }: Notice) {
        self.0.insert((context, commit), verdict);
    }

    /// What is left to tell. A commit that has ended is not pending again at each retry, and none stays pending for ever.
    pub fn news(&mut self, notice: Notice) -> Vec<Notice> {
        let key = (notice.context.clone(), notice.commit.clone());
        match (self.0.get(&key), &notice.verdict) {
            (Some(told), verdict) if told == verdict => return Vec::new(),
            (Some(Verdict::Success | Verdict::Failure(_)), Verdict::Pending(_)) => return Vec::new(),
            (Some(Verdict::Failure(_)), Verdict::Failure(_)) => return Vec::new(),
            _ => {}
        }
        let mut news = self.forget(OVERTAKEN, |(context, commit)| *context == key.0 && *commit != key.1);
        self.assume(notice.clone());
        news.push(notice);
        news
    }

    /// What is left to tell when the App or the Fleet is deleted.
    pub fn last_news(&mut self) -> Vec<Notice> {
        self.forget("What was to deliver it has been deleted", |_| true)
    }

    fn forget(&mut self, why: &'static str, is_over: impl Fn(&(String, String)) -> bool) -> Vec<Notice> {
        let pending = self.0.extract_if(.., |key, _| is_over(key)).filter(|(_, it)| matches!(it, Verdict::Pending(_)));
        pending.map(|((context, commit), _)| Notice { context, commit, verdict: Verdict::Dropped(why) }).collect()
    }
}

/// The web server, and the path on it, of what `git clone` takes.
fn locate(url: &str) -> (String, &str) {
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    let (authority, path) =
        if scheme.is_empty() { url.split_once(':') } else { rest.split_once('/') }.unwrap_or_default();
    let server = authority.rsplit('@').next().unwrap_or_default();
    let server = match scheme {
        "http" | "https" => format!("{scheme}://{server}"),
        _ => format!(
            "https://{}",
            server.rsplit_once(':').filter(|(_, port)| !port.contains(']')).map_or(server, |it| it.0)
        ),
    };
    (server, path.trim_matches('/').trim_end_matches(".git"))
}

/// The last two steps of a repository's URL or full name, which are the same however the repository is reached.
pub fn repository_name(url_or_name: &str) -> String {
    let steps = url_or_name.trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']).take(2);
    Vec::from_iter(Vec::from_iter(steps).into_iter().rev()).join("/").to_lowercase()
}

impl CommitStatus {
    /// `repository` is the URL of the git source.
    pub fn request(&self, repository: &str, notice: &Notice, token: &str) -> HttpRequest {
        let (server, path) = locate(repository);
        let base = self.url.as_deref().unwrap_or(&server).trim_end_matches('/');
        let (above, name) = path.rsplit_once('/').unwrap_or(("", path));
        let (folder, owner) = above.rsplit_once('/').unwrap_or(("", above));
        let api = match self.provider {
            Provider::GitLab => {
                let prefix = format!("{}/", locate(base).1);
                let project = utf8_percent_encode(path.strip_prefix(&prefix).unwrap_or(path), NON_ALPHANUMERIC);
                format!("{}/api/v4/projects/{project}", base.trim_end_matches("/api/v4"))
            }
            Provider::GitHub
                if ["https://github.com", "https://ssh.github.com", "https://api.github.com"].contains(&base) =>
            {
                format!("https://api.github.com/repos/{owner}/{name}")
            }
            Provider::GitHub => format!("{}/api/v3/repos/{owner}/{name}", base.trim_end_matches("/api/v3")),
            Provider::Gitea if self.url.is_none() && !folder.is_empty() => {
                format!("{base}/{folder}/api/v1/repos/{owner}/{name}")
            }
            Provider::Gitea => format!("{}/api/v1/repos/{owner}/{name}", base.trim_end_matches("/api/v1")),
        };
        let is_gitlab = self.provider == Provider::GitLab;
        let (state, description) = match &notice.verdict {
            Verdict::Pending(why) => ("pending", *why),
            Verdict::Success => ("success", "Delivered"),
            Verdict::Failure(why) => (if is_gitlab { "failed" } else { "failure" }, why.as_str()),
            Verdict::Dropped(why) => (if is_gitlab { "canceled" } else { "error" }, *why),
        };
        let body =
            json!({"state": state, "context": notice.context, "description": clip(description, LONGEST_DESCRIPTION)});
        let headers = [("authorization", format!("Bearer {token}")), ("content-type", "application/json".into())];
        HttpRequest {
            method: "POST".into(),
            url: format!("{api}/statuses/{}", notice.commit),
            headers: headers.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
            body: body.to_string(),
            patience: PATIENCE,
        }
    }

    /// A 200 is what a redirect ends in, since that makes a GET of the POST. GitLab refuses the state that a line has.
    pub fn has_taken(&self, HttpAnswer { status, body }: &HttpAnswer) -> bool {
        let is_as_wanted =
            *status == 200 && body.starts_with('{') || *status == 400 && body.contains("Cannot transition status");
        *status == 201 || self.provider == Provider::GitLab && is_as_wanted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn notice(commit: &str, verdict: Verdict) -> Notice {
        Notice { context: "lockage/home/shop".into(), commit: commit.into(), verdict }
    }

    #[test]
    fn each_forge_is_asked_in_its_documented_form() {
        for (provider, url, repository, wanted, state) in [
            ("github", None, "git@github.com:acme/shop.git", "https://api.github.com/repos/acme/shop", "failure"),
            (
                "github",
                None,
                "https://me:x@git.example/acme/shop/",
                "https://git.example/api/v3/repos/acme/shop",
                "failure",
            ),
            (
                "gitlab",
                None,
                "ssh://git@lab.example:2222/a/b/shop.git",
                "https://lab.example/api/v4/projects/a%2Fb%2Fshop",
                "failed",
            ),
            (
                "gitlab",
                Some("https://h/lab/"),
                "https://h/lab/a/shop.git",
                "https://h/lab/api/v4/projects/a%2Fshop",
                "failed",
            ),
            ("gitea", None, "http://h:3000/tea/acme/shop.git", "http://h:3000/tea/api/v1/repos/acme/shop", "failure"),
            (
                "gitea",
                Some("http://web:3000"),
                "git@ssh:acme/shop",
                "http://web:3000/api/v1/repos/acme/shop",
                "failure",
            ),
        ] {
            let forge = json!({"provider": provider, "url": url, "secretRef": {"name": "forge"}});
            let forge: CommitStatus = serde_json::from_value(forge).unwrap();
            let request = forge.request(repository, &notice("abc", Verdict::Failure("é".repeat(500))), "token");
            let body: serde_json::Value = serde_json::from_str(&request.body).unwrap();
            assert_eq!((request.url, &body["state"]), (format!("{wanted}/statuses/abc"), &json!(state)));
            assert!(body["description"].as_str().unwrap().chars().count() <= 140);
        }
    }

    #[test]
    fn a_retry_is_no_news_and_a_commit_that_is_overtaken_does_not_stay_pending() {
        let (mut told, pending, failure) = (Told::default(), Verdict::Pending(""), Verdict::Failure("no".into()));
        let mut tell = |commit, verdict: &Verdict| {
            Vec::from_iter(told.news(notice(commit, verdict.clone())).into_iter().map(|it| it.verdict))
        };
        assert_eq!(
            [&pending, &pending, &failure, &pending, &Verdict::Success].map(|it| tell("a", it).len()),
            [1, 0, 1, 0, 1]
        );
        assert_eq!(tell("b", &pending).len(), 1);
        assert_eq!(tell("c", &Verdict::Success), [Verdict::Dropped(OVERTAKEN), Verdict::Success]);
    }

    #[test]
    fn a_repository_has_one_name_however_it_is_reached() {
        for spelling in ["Acme/Shop", "group/acme/shop", "git@h:acme/shop.git", "https://h/acme/shop.git/"] {
            assert_eq!(repository_name(spelling), "acme/shop");
        }
    }
}
