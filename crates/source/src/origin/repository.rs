//! Where charts are kept, and how to get in: as a source gives it, or as `helm repo add` noted it.

use std::fs;
use std::path::{Path, PathBuf};

use lockage_core::object::{items, text};
use lockage_yaml as yaml;
use reqwest::Url;
use serde_json::Value;

use crate::host::{Failure, Host};
use crate::origin::credentials::Credentials;

#[derive(Clone)]
pub struct Repository {
    /// It has no login, and its path ends in a slash.
    pub(super) url: Url,
    pub(super) credentials: Credentials,
    /// Helm's name for it.
    pub(super) name: Option<String>,
    /// Whether packages on other servers get the credentials too.
    pub(super) passes_credentials: bool,
    /// Whether it is a registry without TLS.
    pub(super) is_plain_http: bool,
}

impl Repository {
    pub(super) fn new(url: &str, secret: Option<Credentials>, is_plain_http: bool) -> Result<Self, Failure> {
        let (mut url, login) = Credentials::split(url)?;
        url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
        let credentials = Credentials::merge(secret, login);
        Ok(Self { url, credentials, name: None, passes_credentials: false, is_plain_http })
    }

    /// The one that Helm knows as `name`. The controller knows none.
    pub fn named(host: &Host, name: &str) -> Result<Option<Self>, Failure> {
        let known = Self::known(host, |entry| entry["name"] == name)?;
        Ok(known.inspect(|_| {
            host.has_borrowed(&format!("the URL of {name} from your own Helm repositories"), "write the URL")
        }))
    }

    /// A dependency's. It has the credentials of `parent`, where the chart that needs it came from, if that is on the
    /// same server, or else those that Helm has for the URL.
    pub fn of_dependency(host: &Host, url: &str, parent: Option<&Self>) -> Result<Self, Failure> {
        let bare = Self::new(url, None, false)?;
        let is_beside = |parent: &&Self| {
            (parent.url.scheme(), parent.url.authority()) == (bare.url.scheme(), bare.url.authority())
                && (parent.is_plain_http || !parent.credentials.is_empty())
        };
        let is_same = |entry: &Value| Self::new(text(&entry["url"]), None, false).is_ok_and(|it| it.url == bare.url);
        Ok(match parent.filter(is_beside) {
            _ if bare.credentials.has_login() => bare,
            Some(parent) => Self { url: bare.url, name: None, passes_credentials: false, ..parent.clone() },
            None => Self::known(host, is_same)?.unwrap_or(bare),
        })
    }

    /// As in Helm, a relative link gets the repository's query, which often holds its token.
    pub(super) fn resolve(&self, link: &str) -> Result<Url, Failure> {
        let url = self.url.join(link).ok().filter(|_| !link.is_empty());
        let mut url =
            url.ok_or_else(|| Failure::new("the index has no valid URL for it", "tell the repository's owner"))?;
        if self.url.query().is_some() && Url::parse(link).is_err() && url.origin() == self.url.origin() {
            url.set_query(self.url.query());
        }
        Ok(url)
    }

    fn known(host: &Host, is_wanted: impl Fn(&Value) -> bool) -> Result<Option<Self>, Failure> {
        let Some((bytes, path)) = list(host).and_then(|path| Some((fs::read(&path).ok()?, path))) else {
            return Ok(None);
        };
        let parsed = crate::text::decode(bytes, "").ok().and_then(|text| yaml::parse_optional(&text, "").ok());
        let broken = || Failure::new(format!("{} is not YAML", path.display()), "check it with `helm repo list`");
        let all = parsed.ok_or_else(broken)?.unwrap_or_default();
        let Some(entry) = items(&all["repositories"]).iter().find(|entry| is_wanted(entry)) else { return Ok(None) };
        let name = text(&entry["name"]);
        let mut credentials = match (text(&entry["username"]), text(&entry["password"])) {
            ("", _) | (_, "") => Credentials::default(),
            (username, password) => Credentials::login(username, password),
        };
        for key in ["caFile", "certFile", "keyFile"].into_iter().filter(|key| !text(&entry[*key]).is_empty()) {
            let content = fs::read_to_string(text(&entry[key])).map_err(|error| {
                let message = format!("cannot read {}, the {key} of the repository {name}: {error}", text(&entry[key]));
                Failure::new(message, "add the repository again, with `helm repo add --force-update`")
            })?;
            credentials = credentials.with(key, &content);
        }
        if !credentials.is_empty() || entry["insecure_skip_tls_verify"] == true {
            host.has_borrowed(
                &format!("your own settings for the Helm repository {name}"),
                "give them through `secretRef`",
            );
        }
        credentials.trusts_anyone = entry["insecure_skip_tls_verify"] == true;
        let repository = Self::new(text(&entry["url"]), Some(credentials), false)?;
        let passes_credentials = entry["pass_credentials_all"] == true;
        Ok(Some(Self { name: Some(name.to_owned()), passes_credentials, ..repository }))
    }
}

/// Where Helm keeps its `repositories.yaml`.
fn list(host: &Host) -> Option<PathBuf> {
    let usual = if cfg!(target_os = "macos") { "Library/Preferences" } else { ".config" };
    let folder = host.var("HELM_CONFIG_HOME").map(PathBuf::from);
    let folder = folder.or_else(|| Some(host.folder("XDG_CONFIG_HOME", usual)?.join("helm")));
    let named = host.var("HELM_REPOSITORY_CONFIG").map(PathBuf::from);
    named.or_else(|| Some(Path::join(&folder?, "repositories.yaml")))
}
