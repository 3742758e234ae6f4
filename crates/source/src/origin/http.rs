//! Downloads, and the origin that is one: a file or an archive on a web server.

use std::fs;
use std::io;
use std::time::Duration;

use crate::confine::address::causes;
use crate::text::sha256;
use lockage_core::api::{HttpOrigin, Source};
use lockage_core::app::address::Addresses;
use lockage_tls::Trust;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::header::CONTENT_TYPE;
use reqwest::{StatusCode, Url};

use super::archive::{Unpacker, is_archive};
use super::cache::verify;
use super::credentials::{Credentials, UNTRUSTED, label};
use super::flag::Argument;
use super::kind::{Job, Kind};
use super::repository::Repository;
use super::tree::Tree;
use super::{Fetched, cache, zip};
use crate::confine::address;
use crate::host::{Failure, Host};
use crate::{limits, shared};

const FORM: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub struct Web {
    client: Client,
    timeout: Duration,
    confined: Option<Addresses>,
}

impl Web {
    /// Of `credentials`, it takes the certificates. A login is given with each request.
    pub fn new(host: &Host, credentials: &Credentials) -> Result<Self, Failure> {
        host.leaves_open();
        let unusable = |why: String| Failure::new(why, "check the certificates, and the proxy variables");
        let trust =
            if credentials.trusts_anyone { Trust::Anyone } else { Trust::SystemAnd(credentials.authorities(host)?) };
        let tls = lockage_tls::client_config(trust, credentials.identity()?.as_ref());
        let tls = tls.map_err(|error| unusable(error.to_string()))?;
        let confined = host.request.confined;
        let redirects = address::redirects(confined);
        let builder = Client::builder().user_agent(concat!("lockage/", env!("CARGO_PKG_VERSION")));
        let builder = builder.connect_timeout(limits::CONNECT_TIMEOUT).redirect(redirects).referer(false);
        let builder = match confined {
            Some(addresses) => builder.no_proxy().dns_resolver(std::sync::Arc::new(address::Resolver(addresses))),
            None => builder,
        };
        let client = builder.tls_backend_preconfigured(tls).build().map_err(|error| unusable(causes(&error)))?;
        Ok(Self { client, timeout: host.timeout(), confined })
    }

    pub fn get(&self, url: &Url, credentials: Option<&Credentials>) -> RequestBuilder {
        // On the request, the time-out covers the whole body; on the client it would start anew with each read.
        let request = self.client.get(url.clone()).timeout(self.timeout);
        match credentials {
            Some(credentials) => credentials.authorize(request),
            None => request,
        }
    }

    /// `fields` go as a form.
    pub fn post<'a>(&self, url: &Url, fields: impl Iterator<Item = (&'a str, &'a str)>) -> RequestBuilder {
        let encode = |text| utf8_percent_encode(text, FORM);
        let form: Vec<_> = fields.map(|(name, value)| format!("{name}={}", encode(value))).collect();
        let request = self.client.post(url.clone()).timeout(self.timeout).body(form.join("&"));
        request.header(CONTENT_TYPE, "application/x-www-form-urlencoded")
    }

    pub fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let request = request.build().map_err(|error| Failure::new(causes(&error.without_url()), "check the URL"))?;
        let allowed = self.confined.map_or(Ok(()), |addresses| address::check_literal(addresses, request.url()));
        allowed.map_err(|refused| Failure::new(refused, "use another address"))?;
        self.client.execute(request).map_err(|error| match error.is_timeout() {
            true if error.is_connect() => Failure::timeout("connecting", limits::CONNECT_TIMEOUT),
            true => Failure::timeout("the request", self.timeout),
            false => match lockage_tls::certificate_fault(&error) {
                Some(fault) => Failure::new(fault, UNTRUSTED),
                None => Failure::new(causes(&error.without_url()), "check the URL and the network"),
            },
        })
    }

    /// The whole body of a 200. Any other success, such as 204 or 206, is not the whole of a file.
    pub fn body(&self, response: Response) -> Result<Vec<u8>, Failure> {
        let remedy = match response.status() {
            StatusCode::OK => {
                let expected = response.content_length().unwrap_or(0);
                return limits::read_all(response, expected).map_err(|error| self.cut_short(&error));
            }
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => "check the credentials, or give some with `secretRef`",
            StatusCode::NOT_FOUND => "check the URL and the version",
            _ => "check the URL, or try again later",
        };
        Err(Failure::new(format!("the server answered {}", response.status()), remedy))
    }

    pub fn download(&self, url: &Url, credentials: Option<&Credentials>) -> Result<Vec<u8>, Failure> {
        self.body(self.send(self.get(url, credentials))?)
    }

    fn cut_short(&self, error: &io::Error) -> Failure {
        match error.get_ref().and_then(|inner| inner.downcast_ref::<reqwest::Error>()) {
            _ if error.kind() == io::ErrorKind::FileTooLarge => Failure::new(error.to_string(), "split it up"),
            Some(inner) if inner.is_timeout() => Failure::timeout("the download", self.timeout),
            _ => Failure::new("the download was cut short", "try again"),
        }
    }
}

pub const KIND: Kind = Kind { parse, fetch: |job| Some(fetch(job, job.source.http.as_ref()?)) };

fn parse(argument: &Argument) -> Option<Result<Source, Failure>> {
    let sha256 = argument.fragment.strip_prefix("sha256=").map(str::to_owned);
    if sha256.is_none() && !argument.fragment.is_empty() {
        return Some(Err(Failure::new("the URL ends in something other than a checksum", "write URL#sha256=HEX")));
    }
    let (url, path) =
        if argument.is_package() { (argument.url, argument.path.clone()) } else { (argument.unsplit, None) };
    let http = HttpOrigin { url: argument.with_query(url), sha256, path, secret_ref: None };
    Some(Ok(Source { http: Some(http), ..Source::default() }))
}

fn fetch(job: &Job, origin: &HttpOrigin) -> Result<Fetched, Failure> {
    let host = job.host;
    let (url, login) = Credentials::split(&origin.url)?;
    let label = label(&url);
    (host.progress)(&format!("Fetching {label}"));
    let download = || {
        let credentials = Credentials::merge(job.secret.clone(), login);
        let bytes = download_once(host, &url, &credentials)?;
        origin.sha256.as_deref().map_or(Ok(()), |wanted| verify(&bytes, wanted))?;
        store(&bytes, origin.path.as_deref(), &label)
    };
    let fetched = download().map_err(|failure| failure.during(&format!("cannot fetch {label}")))?;
    Ok(Fetched { repository: Repository::new(&origin.url, job.secret.clone(), false).ok(), ..fetched })
}

fn download_once(host: &Host, url: &Url, credentials: &Credentials) -> Result<Vec<u8>, Failure> {
    let download = || Web::new(host, credentials)?.download(url, Some(credentials));
    let bytes = shared::once(host.request.fetches.as_deref(), &cache::key(host, url, credentials, ""), download)?;
    // A query may hold a token, and may be all that tells two files apart.
    let name = format!("{}#{:.8}", label(url), sha256(url.as_str().as_bytes()));
    host.check_pin(&name, || sha256(&bytes)).map(|()| bytes)
}

/// A file that a kustomization names by its URL, and what to call it.
pub fn download_named(host: &Host, url: &str) -> Result<(Vec<u8>, String), Failure> {
    let (url, login) = Credentials::split(url)?;
    let (label, login) = (label(&url), login.unwrap_or_default());
    (host.progress)(&format!("Fetching {label}"));
    let bytes = download_once(host, &url, &login);
    Ok((bytes.map_err(|failure| failure.during(&format!("cannot fetch {label}")))?, label))
}

pub fn is_web_page(bytes: &[u8]) -> bool {
    let opening = bytes.trim_ascii_start().iter().take(14).map(u8::to_ascii_lowercase).collect::<Vec<_>>();
    opening == b"<!doctype html" || opening.starts_with(b"<html")
}

/// Makes a folder of an archive, and a file of anything else.
pub fn store(bytes: &[u8], path: Option<&str>, label: &str) -> Result<Fetched, Failure> {
    Ok(Fetched { sum: Some(sha256(bytes)), ..unpack(bytes, path, label)? })
}

fn unpack(bytes: &[u8], path: Option<&str>, label: &str) -> Result<Fetched, Failure> {
    let tree = Tree::new()?;
    let (message, remedy) = match () {
        _ if zip::is_zip(bytes) => {
            zip::unpack(&tree, bytes)?;
            return Fetched::select(tree, path, label);
        }
        _ if is_archive(bytes) => {
            Unpacker::new(&tree).unpack(bytes)?;
            return Fetched::select(tree, path, label);
        }
        _ if bytes.trim_ascii().is_empty() => ("it is empty", "check the URL"),
        _ if is_web_page(bytes) => ("it is a web page", "give the URL of the raw file"),
        _ if path.is_some() => ("it is not an archive, and so holds no path", "remove the path"),
        _ => {
            fs::write(tree.root().join("download"), bytes)?;
            return Ok(Fetched { label: label.to_owned(), ..Fetched::select(tree, Some("download"), label)? });
        }
    };
    Err(Failure::new(message, remedy))
}
