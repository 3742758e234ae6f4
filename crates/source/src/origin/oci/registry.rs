//! Reads from one repository of a registry, logging in when it asks.

use std::net::IpAddr;

use lockage_core::object::items;
use reqwest::blocking::Response;
use reqwest::header::{ACCEPT, HeaderMap, LINK, WWW_AUTHENTICATE};
use reqwest::{StatusCode, Url};
use serde_json::Value;

use super::login;
use crate::host::{Failure, Host};
use crate::origin::credentials::Credentials;
use crate::origin::credentials::UNTRUSTED;
use crate::origin::http::Web;

const MANIFESTS: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
                         application/vnd.docker.distribution.manifest.v2+json";

const MOST_TAG_PAGES: usize = 1000;

pub struct Registry<'a> {
    host: &'a Host<'a>,
    web: Web,
    /// The host and port, as logins are filed.
    authority: String,
    name: String,
    scheme: &'static str,
    /// As with Docker, a registry on this machine may turn out to have no TLS.
    may_lack_tls: bool,
    given: Option<Credentials>,
    pass: Option<Pass>,
}

enum Pass {
    Login(Credentials),
    Token(String),
}

impl<'a> Registry<'a> {
    pub fn new(host: &'a Host<'a>, url: &Url, insecure: bool, given: Credentials) -> Result<Self, Failure> {
        let server = url.host_str().unwrap_or_default();
        let address = server.trim_matches(['[', ']']).parse::<IpAddr>();
        Ok(Self {
            host,
            web: Web::new(host, &given)?,
            authority: url.authority().to_owned(),
            name: url.path().trim_matches('/').to_owned(),
            scheme: if insecure { "http" } else { "https" },
            may_lack_tls: !insecure && (server == "localhost" || address.is_ok_and(|address| address.is_loopback())),
            given: Some(given).filter(Credentials::has_login),
            pass: None,
        })
    }

    /// The body and headers at `path` under the repository.
    pub fn get(&mut self, path: &str) -> Result<(Vec<u8>, HeaderMap), Failure> {
        let response = self.respond(path)?;
        let headers = response.headers().clone();
        Ok((self.web.body(response)?, headers))
    }

    /// The body, unless there is nothing at `path`.
    pub fn find(&mut self, path: &str) -> Result<Option<Vec<u8>>, Failure> {
        let response = self.respond(path)?;
        // A registry without referrers may say so in any way.
        let is_absent = response.status() == StatusCode::NOT_FOUND
            || path.starts_with("referrers/") && response.status().is_client_error();
        (!is_absent).then(|| self.web.body(response)).transpose()
    }

    fn respond(&mut self, path: &str) -> Result<Response, Failure> {
        let mut response = self.send(path);
        let speaks_no_tls = |failure: &Failure| !failure.timed_out && failure.remedy != UNTRUSTED;
        if std::mem::take(&mut self.may_lack_tls) && response.as_ref().is_err_and(speaks_no_tls) {
            self.scheme = "http";
            response = self.send(path);
        }
        let mut response = response?;
        // A challenge from the store that a blob was redirected to is not the registry's, and gets no login.
        if response.status() == StatusCode::UNAUTHORIZED && response.url().origin() == self.url(path)?.origin() {
            let challenge = response.headers().get(WWW_AUTHENTICATE).and_then(|value| value.to_str().ok());
            self.pass = self.answer(challenge.unwrap_or_default())?;
            response = self.send(path)?;
        }
        Ok(response)
    }

    pub fn tags(&mut self) -> Result<Vec<String>, Failure> {
        let (mut tags, mut path) = (Vec::new(), "tags/list".to_owned());
        for _ in 0..MOST_TAG_PAGES {
            let (bytes, headers) = self.get(&path)?;
            let Ok(page) = serde_json::from_slice::<Value>(&bytes) else { break };
            tags.extend(items(&page["tags"]).iter().filter_map(Value::as_str).map(str::to_owned));
            let next = headers.get(LINK).and_then(|link| link.to_str().ok()?.split_once('?')?.1.split_once('>'));
            let Some((query, _)) = next else { return Ok(tags) };
            path = format!("tags/list?{query}");
        }
        Err(Failure::new("the registry does not list all of its tags", "give a tag or a digest"))
    }

    fn url(&self, path: &str) -> Result<Url, Failure> {
        let server = if self.authority == "docker.io" { "registry-1.docker.io" } else { &self.authority };
        Ok(Credentials::split(&format!("{}://{server}/v2/{}/{path}", self.scheme, self.name))?.0)
    }

    fn send(&self, path: &str) -> Result<Response, Failure> {
        let request = self.web.get(&self.url(path)?, None).header(ACCEPT, MANIFESTS);
        self.web.send(match &self.pass {
            Some(Pass::Login(login)) => login.authorize(request),
            Some(Pass::Token(token)) => request.bearer_auth(token),
            None => request,
        })
    }

    fn answer(&self, challenge: &str) -> Result<Option<Pass>, Failure> {
        let login = login::find(self.host, &self.authority, self.given.as_ref());
        if !challenge.to_ascii_lowercase().starts_with("bearer") {
            return Ok(login.map(Pass::Login));
        }
        if let Some(token) = login.as_ref().and_then(|login| login.get(login::REGISTRY_TOKEN)) {
            return Ok(Some(Pass::Token(token.to_owned())));
        }
        let parameter = |name: &str| challenge.split_once(&format!("{name}=\""))?.1.split('"').next();
        let unusable = || Failure::new("the registry's token service is unusable", "tell the registry's owner");
        let realm = parameter("realm").and_then(|realm| Url::parse(realm).ok());
        let realm = realm.filter(|realm| ["https", self.scheme].contains(&realm.scheme())).ok_or_else(unusable)?;
        let scope = format!("repository:{}:pull", self.name);
        let service = parameter("service").map(|service| ("service", service));
        let wanted: Vec<_> = [("scope", &*scope)].into_iter().chain(service).collect();
        let grant: Value = serde_json::from_slice(&self.ask(realm, &wanted, login)?).unwrap_or_default();
        let token = grant["token"].as_str().or(grant["access_token"].as_str()).ok_or_else(unusable)?;
        Ok(Some(Pass::Token(token.to_owned())))
    }

    /// An identity token is exchanged as OAuth 2 has it. A service that knows nothing of that gets it as a password.
    fn ask(&self, mut realm: Url, wanted: &[(&str, &str)], mut login: Option<Credentials>) -> Result<Vec<u8>, Failure> {
        if let Some(token) = login.as_ref().and_then(|login| login.get(login::IDENTITY_TOKEN)).map(str::to_owned) {
            let exchange = [("grant_type", "refresh_token"), ("client_id", "lockage"), ("refresh_token", &token)];
            let response = self.web.send(self.web.post(&realm, exchange.iter().chain(wanted).copied()))?;
            if ![StatusCode::NOT_FOUND, StatusCode::METHOD_NOT_ALLOWED].contains(&response.status()) {
                let remedy = "log in to the registry again, since an identity token expires".into();
                return self.web.body(response).map_err(|failure| Failure { remedy, ..failure });
            }
            login = login.map(|login| match login.get("password") {
                None | Some("") => login.with("password", &token),
                Some(_) => login,
            });
        }
        realm.query_pairs_mut().extend_pairs(wanted);
        self.web.download(&realm, login.as_ref())
    }
}
