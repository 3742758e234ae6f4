//! Credentials from a Secret or a URL, kept out of labels, messages and command lines.

use std::collections::BTreeMap;

use lockage_tls::{Identity, pem};
use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::blocking::RequestBuilder;
use rustls::pki_types::CertificateDer;
use serde::{Deserialize, Serialize};

use crate::authorities;
use crate::host::{Failure, Host};
use crate::text::sha256;

/// The remedy for a server whose certificate is not trusted.
pub const UNTRUSTED: &str =
    "if its authority is a private one, give that as ca.crt in the Secret of `secretRef`, or in LOCKAGE_CA_CERTS";

/// A Secret's data, by the key names that Kubernetes and Flux use.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Credentials {
    data: BTreeMap<String, String>,
    /// Whether the server's certificate goes unchecked. Only Helm's own list of repositories can ask for that.
    pub trusts_anyone: bool,
}

const LOGINS: [&str; 5] = ["password", "bearerToken", "identity", "ssh-privatekey", ".dockerconfigjson"];
/// Each with the name that Flux had for it before.
const AUTHORITY: [&str; 2] = ["ca.crt", "caFile"];
const CERTIFICATE: [&str; 2] = ["tls.crt", "certFile"];
const KEY: [&str; 2] = ["tls.key", "keyFile"];

impl Credentials {
    pub fn from_secret(host: &Host, name: &str) -> Result<Self, Failure> {
        let data = host.read_object("Secret", name)?;
        if !LOGINS.iter().chain(&AUTHORITY).chain(&KEY).any(|key| data.contains_key(*key)) {
            let remedy = format!("give it one of the keys {}, {} or {}", LOGINS.join(", "), AUTHORITY[0], KEY[0]);
            return Err(Failure::new(format!("the Secret {name} holds no credentials"), remedy));
        }
        // `echo token | base64` leaves a newline that is no part of the token.
        let text = |value: &[u8]| String::from_utf8_lossy(value).trim_end_matches(['\r', '\n']).to_owned();
        Ok(Self { data: data.into_iter().map(|(key, value)| (key, text(&value))).collect(), trusts_anyone: false })
    }

    pub fn login(username: &str, password: &str) -> Self {
        Self::default().with("username", username).with("password", password)
    }

    pub fn with(mut self, key: &str, value: &str) -> Self {
        self.data.insert(key.to_owned(), value.to_owned());
        self
    }

    pub fn is_empty(&self) -> bool {
        self.data.is_empty() && !self.trusts_anyone
    }

    /// Differs wherever any part of them does.
    pub fn fingerprint(&self) -> String {
        sha256(format!("{:?}", (&self.data, self.trusts_anyone)).as_bytes())
    }

    /// Whether it holds more than certificates.
    pub fn has_login(&self) -> bool {
        LOGINS.iter().any(|key| self.data.contains_key(*key))
    }

    /// A Secret's, with the login of a URL if it has none of its own.
    pub fn merge(secret: Option<Self>, login: Option<Self>) -> Self {
        let mut merged = secret.unwrap_or_default();
        merged.data.extend(login.filter(|_| !merged.has_login()).unwrap_or_default().data);
        merged
    }

    /// For another server than the one that they are meant for.
    pub fn authorities_only(&self) -> Self {
        Self { data: self.data.clone().into_iter().filter(|(key, _)| AUTHORITY.contains(&&**key)).collect(), ..*self }
    }

    /// Those to trust beside the machine's: the process's own, and the Secret's.
    pub fn authorities(&self, host: &Host) -> Result<Vec<CertificateDer<'static>>, Failure> {
        let shared = authorities::read(host.var(authorities::VARIABLE));
        let shared = shared.map_err(|why| Failure::new(why, "name a PEM file, or a folder of them"))?;
        match self.either(AUTHORITY).map(|text| pem::certificates(text.as_bytes())) {
            Some(none) if none.is_empty() => {
                Err(Failure::new("the Secret's ca.crt holds no certificate", "give it the authority's, as PEM"))
            }
            own => Ok([shared, own.unwrap_or_default()].concat()),
        }
    }

    /// The client's certificate and its key, as PEM.
    pub fn certificate(&self) -> Option<[&str; 2]> {
        Some([self.either(CERTIFICATE).unwrap_or_default(), self.either(KEY)?])
    }

    pub fn identity(&self) -> Result<Option<Identity>, Failure> {
        let identity =
            self.certificate().map(|[certificate, key]| Identity::from_pem(certificate.as_bytes(), key.as_bytes()));
        let remedy = "give tls.crt and its own tls.key, unencrypted";
        identity.transpose().map_err(|why| Failure::new(format!("in the Secret, {why}"), remedy))
    }

    fn either(&self, keys: [&str; 2]) -> Option<&str> {
        keys.iter().find_map(|key| self.get(key).filter(|value| !value.is_empty()))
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
        self.data.get(key).map(String::as_str)
    }

    /// What no message may show. With no password, the user's name is a token.
    pub fn secrets(&self) -> Vec<String> {
        let token = self.get("username").filter(|_| self.get("password") == Some(""));
        LOGINS.iter().chain(&KEY).filter_map(|key| self.get(key)).chain(token).map(str::to_owned).collect()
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
