//! Credentials from a Secret or a URL, kept out of labels, messages and command lines.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::blocking::RequestBuilder;

use crate::host::{Failure, Host};

/// A Secret's data, by the key names that Kubernetes and Flux use.
#[derive(Clone, Default)]
pub struct Credentials(BTreeMap<String, String>);

const KEYS: [&str; 5] = ["password", "bearerToken", "identity", "ssh-privatekey", ".dockerconfigjson"];

impl Credentials {
    pub fn from_secret(host: &Host, name: &str) -> Result<Self, Failure> {
        let data = host.read_object("Secret", name)?;
        if !KEYS.iter().any(|key| data.contains_key(*key)) {
            let remedy = format!("give it one of the keys {}", KEYS.join(", "));
            return Err(Failure::new(format!("the Secret {name} holds no credentials"), remedy));
        }
        // `echo token | base64` leaves a newline that is no part of the token.
        let text = |value: &[u8]| String::from_utf8_lossy(value).trim_end_matches(['\r', '\n']).to_owned();
        Ok(Self(data.into_iter().map(|(key, value)| (key, text(&value))).collect()))
    }

    pub fn login(username: &str, password: &str) -> Self {
        Self([("username".to_owned(), username.to_owned()), ("password".to_owned(), password.to_owned())].into())
    }

    /// Parses a URL, and takes out of it the user and password, if it has any.
    pub fn split(url: &str) -> Result<(Url, Option<Self>), Failure> {
        let malformed = |reason: &str| {
            Failure::new(format!("the URL is malformed: {reason}"), "correct it, and percent-encode any password in it")
        };
        let mut url = Url::parse(url).map_err(|error| malformed(&error.to_string()))?;
        let decode = |text| percent_decode_str(text).decode_utf8_lossy();
        let login = (!url.username().is_empty() || url.password().is_some())
            .then(|| Self::login(&decode(url.username()), &decode(url.password().unwrap_or_default())));
        if login.is_some() {
            url.set_username("").and(url.set_password(None)).map_err(|()| malformed("it has no host"))?;
        }
        Ok((url, login))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// What no message may show. With no password, the user's name is a token.
    pub fn secrets(&self) -> Vec<String> {
        let token = self.get("username").filter(|_| self.get("password") == Some(""));
        KEYS.iter().filter_map(|key| self.get(key)).chain(token).map(str::to_owned).collect()
    }

    pub fn authorize(&self, request: RequestBuilder) -> RequestBuilder {
        match (self.get("bearerToken"), self.get("password")) {
            (Some(token), _) => request.bearer_auth(token),
            (None, Some(password)) => request.basic_auth(self.get("username").unwrap_or_default(), Some(password)),
            (None, None) => request,
        }
    }
}

/// A URL for messages: without its user, password or query, any of which may be a credential.
pub fn label(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}://{}{port}{}", url.scheme(), url.host_str().unwrap_or_default(), url.path().trim_end_matches('/'))
}
