//! A Helm repository's index. It is downloaded and parsed only when it has changed.

use std::collections::BTreeMap;

use flate2::bufread::MultiGzDecoder;
use lockage_core::object::{entries, items, text};
use lockage_yaml as yaml;
use reqwest::blocking::Response;
use reqwest::header::{ACCEPT_ENCODING, DATE, ETAG, HeaderName, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED};
use reqwest::{StatusCode, Url};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::host::{Failure, Host};
use crate::limits;
use crate::origin::archive::is_gzip;
use crate::origin::cache::{self, Entry};
use crate::origin::credentials::Credentials;
use crate::origin::http::Web;
use crate::origin::version::{self, Range};
use crate::text::sha256;

/// The little that a fetch needs of an index, in the form that the cache keeps.
#[derive(Serialize, Deserialize)]
pub struct Index {
    validators: Validators,
    /// Of `index.yaml`.
    sha256: String,
    /// Each chart's list of [`Release`]s, unparsed until it is asked for.
    charts: BTreeMap<String, Box<RawValue>>,
    /// Whether this run downloaded it.
    #[serde(skip)]
    pub is_new: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Release {
    pub version: String,
    pub url: String,
    /// The package's SHA-256, or nothing.
    pub digest: String,
}

/// What lets a server say that nothing has changed.
#[derive(Serialize, Deserialize)]
struct Validators {
    etag: Option<String>,
    last_modified: Option<String>,
}

impl Validators {
    fn of(response: &Response) -> Self {
        let header = |name: HeaderName| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        // A file that was served in the second in which it was written may change again within that second.
        let last_modified = header(LAST_MODIFIED).filter(|time| header(DATE).as_ref() != Some(time));
        Self { etag: header(ETAG), last_modified }
    }
}

impl Index {
    pub fn fetch(host: &Host, web: &Web, url: &Url, credentials: &Credentials) -> Result<Self, Failure> {
        let entry = Entry::lock(host, &cache::key(host, url, credentials, ""));
        let copy = entry.as_ref().and_then(|entry| serde_json::from_slice::<Self>(&entry.read()?).ok());
        let copy = match copy {
            Some(copy) if entry.as_ref().is_some_and(Entry::was_just_confirmed) => return Ok(copy),
            copy => copy,
        };
        let mut request = web.get(url, Some(credentials)).header(ACCEPT_ENCODING, "gzip");
        if let Some(Self { validators: Validators { etag, last_modified }, .. }) = &copy {
            for (name, value) in [(IF_NONE_MATCH, etag), (IF_MODIFIED_SINCE, last_modified)] {
                request = value.iter().fold(request, |request, value| request.header(&name, value));
            }
        }
        let response = web.send(request)?;
        let copy = match copy {
            Some(copy) if response.status() == StatusCode::NOT_MODIFIED => {
                entry.iter().for_each(Entry::confirm);
                return Ok(copy);
            }
            copy => copy,
        };
        let validators = Validators::of(&response);
        let bytes = inflated(web.body(response)?)?;
        let sha256 = sha256(&bytes);
        let charts = copy.filter(|copy| copy.sha256 == sha256).map_or_else(|| parse(bytes), |copy| Ok(copy.charts))?;
        let index = Self { validators, sha256, charts, is_new: true };
        if let (Some(entry), Ok(bytes)) = (entry, serde_json::to_vec(&index)) {
            entry.write(&bytes);
        }
        Ok(index)
    }

    /// The release that is called `wanted`, or else the highest that it stands for.
    pub fn pick(&self, name: &str, wanted: Option<&str>) -> Result<Release, Failure> {
        let releases = self.charts.get(name).and_then(|list| serde_json::from_str(list.get()).ok());
        let mut releases: Vec<Release> = releases.unwrap_or_default();
        let versions = || releases.iter().map(|release| release.version.as_str());
        let latest = Range::of_chart("").and_then(|any| any.highest_chart(versions()));
        let picked = match wanted {
            None => latest,
            Some(wanted) => (versions().find(|version| *version == wanted))
                .or_else(|| versions().find(|version| version.strip_prefix('v') == Some(wanted)))
                .or_else(|| Range::of_chart(wanted)?.highest_chart(versions())),
        };
        match (picked.and_then(|picked| versions().position(|it| it == picked)), latest.or(versions().next())) {
            (Some(at), _) => Ok(releases.swap_remove(at)),
            (None, Some(latest)) => {
                let message = format!("no version matches {}", wanted.unwrap_or("*"));
                Err(Failure::new(message, format!("give one that exists, such as {latest}")))
            }
            (None, None) => Err(Failure::new("the repository has no such chart", "check the chart's name")),
        }
    }
}

fn inflated(bytes: Vec<u8>) -> Result<Vec<u8>, Failure> {
    if !is_gzip(&bytes) {
        return Ok(bytes);
    }
    limits::read_all(MultiGzDecoder::new(bytes.as_slice()), 0)
        .map_err(|error| Failure::new(format!("cannot decompress index.yaml: {error}"), "tell the repository's owner"))
}

fn parse(bytes: Vec<u8>) -> Result<BTreeMap<String, Box<RawValue>>, Failure> {
    let bytes = match String::from_utf8(bytes) {
        Ok(text) => text.into_bytes(),
        Err(error) => String::from_utf8_lossy(error.as_bytes()).into_owned().into_bytes(),
    };
    let index = crate::text::decode(bytes, "").ok().and_then(|text| yaml::parse_value(&text, "").ok());
    let Some(index) = index.filter(|index| index["entries"].is_object()) else {
        return Err(Failure::new("index.yaml is not a Helm repository's index", "check the repository's URL"));
    };
    let release = |release: &Value| Release {
        version: version::written(&release["version"]),
        url: text(&release["urls"][0]).to_owned(),
        digest: text(&release["digest"]).trim_start_matches("sha256:").to_owned(),
    };
    let chart = |(name, releases): (&String, &Value)| {
        Some((name.clone(), to_raw_value(&items(releases).iter().map(release).collect::<Vec<_>>()).ok()?))
    };
    Ok(entries(&index["entries"]).filter_map(chart).collect())
}
