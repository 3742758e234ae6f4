//! The list of origins, through which flags and an App's sources go.

use std::path::Path;

use lockage_core::api::{Helm, Kustomize, Source};

use super::Fetched;
use super::credentials::Credentials;
use super::flag::{Argument, Flag};
use super::kind::{Job, Kind};
use super::signature::Keys;
use crate::host::{Failure, Host};

/// An argument is of the first kind that takes it. `http` takes any.
const KINDS: &[Kind] = &[
    super::path::KIND,
    super::oci::KIND,
    super::git::KIND,
    super::chart::KIND,
    super::config_map::KIND,
    super::http::KIND,
];

/// Fetches the origin of `source`, whose local paths start at `app_folder` if an App gave it.
pub fn fetch(host: &Host, source: &Source, app_folder: Option<&Path>) -> Result<Fetched, Failure> {
    let secret = source.secret_ref().map(|secret| Credentials::from_secret(host, &secret.name)).transpose()?;
    let keys = source.verify.as_ref().map(|verify| Keys::read(host, verify, app_folder.unwrap_or(Path::new(""))));
    let job = Job { host, source, secret, keys: keys.transpose()?.map(Into::into), app_folder };
    KINDS.iter().find_map(|kind| (kind.fetch)(&job)).unwrap_or_else(no_origin)
}

fn no_origin<T>() -> Result<T, Failure> {
    Err(Failure::new("the source has no origin", "give it one"))
}

impl Flag {
    /// The source that an App would spell out for `argument`.
    pub fn source(self, argument: &str) -> Result<Source, Failure> {
        let argument = Argument::new(self, argument);
        let source = Source {
            kustomize: (self == Self::Kustomize).then(Kustomize::default),
            helm: (self == Self::Chart).then(Helm::default),
            ..KINDS.iter().find_map(|kind| (kind.parse)(&argument)).unwrap_or_else(no_origin)?
        };
        let mut faults = Vec::new();
        source.validate("", &mut faults);
        faults.into_iter().next().map_or(Ok(source), |fault| Err(Failure::new(fault.message, fault.remedy)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Flag;

    #[test]
    fn an_argument_is_read_by_its_form() {
        let cases = [
            (Flag::File, "a//b", json!({"path": "a//b"})),
            (Flag::File, "https://h/a//b.yaml?ref=x", json!({"http": {"url": "https://h/a//b.yaml?ref=x"}})),
            (Flag::File, "https://h/a.tgz//b?t=1", json!({"http": {"url": "https://h/a.tgz?t=1", "path": "b"}})),
            (
                Flag::File,
                "https://h/a.git//b?ref=%5E1",
                json!({"git": {"url": "https://h/a.git", "ref": "^1", "path": "b"}}),
            ),
            (Flag::File, "git@h:a/b//c", json!({"git": {"url": "git@h:a/b", "path": "c"}})),
            (Flag::File, "git+https://h/a", json!({"git": {"url": "https://h/a"}})),
            (Flag::File, "file:///a/b//c", json!({"git": {"url": "file:///a/b", "path": "c"}})),
            (Flag::File, "oci://h/a:v1//b", json!({"oci": {"url": "oci://h/a:v1", "path": "b"}})),
            (Flag::Kustomize, "https://h/a//b", json!({"git": {"url": "https://h/a", "path": "b"}, "kustomize": {}})),
            (Flag::Chart, "https://h/a-1.tgz", json!({"http": {"url": "https://h/a-1.tgz"}, "helm": {}})),
            (
                Flag::Chart,
                "https://h/r/a@1.x",
                json!({"chart": {"repository": "https://h/r", "name": "a", "version": "1.x"}, "helm": {}}),
            ),
        ];
        for (flag, argument, wanted) in cases {
            assert_eq!(json!(flag.source(argument).unwrap()), wanted, "{argument}");
        }
        for bad in ["", "ftp://h/a", "git::--x", "https://h/a.git?ref=--x", "https://h/a.git#v1", "oci://h/a//../b"] {
            assert!(Flag::File.source(bad).is_err(), "{bad}");
        }
    }
}
