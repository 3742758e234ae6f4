//! The places that a source's files are fetched from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What is asked of every origin's fields.
pub trait Origin {
    /// None for an origin in the app's own cluster.
    fn remote(&self) -> Option<Remote<'_>> {
        None
    }

    fn check(&self, _: &mut Rule) {}
}

/// Takes whether a rule holds, the field that it is about, what is wrong otherwise, and the remedy.
type Rule<'a> = dyn FnMut(bool, &str, &str, &str) + 'a;

/// An origin outside the cluster.
pub struct Remote<'a> {
    pub url: &'a str,
    /// A file or folder in what is fetched.
    pub path: Option<&'a str>,
    pub secret_ref: Option<&'a SecretRef>,
}

/// A Secret in the app's namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SecretRef {
    /// The Secret's name.
    pub name: String,
}

/// A git repository.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct GitOrigin {
    /// What `git clone` would be given.
    pub url: String,
    /// A branch, a tag, a full commit or a semver range of tags. The default branch unless set.
    #[serde(default, rename = "ref", skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    /// A file or folder in the repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Holds `username` and `password`, or `identity` and `known_hosts`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<SecretRef>,
}

impl Origin for GitOrigin {
    fn remote(&self) -> Option<Remote<'_>> {
        Some(Remote { url: &self.url, path: self.path.as_deref(), secret_ref: self.secret_ref.as_ref() })
    }

    fn check(&self, rule: &mut Rule) {
        rule(is_word(&self.url), "url", "this is not a repository's URL", "give what `git clone` takes");
        let refs = "give a branch, a tag, a commit or a semver range";
        rule(self.reference.as_deref().is_none_or(is_word), "ref", "this is not a ref", refs);
    }
}

/// An artifact in an OCI registry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct OciOrigin {
    /// `oci://HOST/REPOSITORY`, which may end in `:TAG` or `@DIGEST`.
    pub url: String,
    /// A tag, a digest or a semver range of tags. Unless set, `latest`, or for a chart the highest version.
    #[serde(default, rename = "ref", skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    /// A file or folder in the artifact.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Holds `username` and `password`, or `.dockerconfigjson`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<SecretRef>,
    /// Speaks HTTP instead of HTTPS.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub insecure: bool,
}

impl Origin for OciOrigin {
    fn remote(&self) -> Option<Remote<'_>> {
        Some(Remote { url: &self.url, path: self.path.as_deref(), secret_ref: self.secret_ref.as_ref() })
    }

    fn check(&self, rule: &mut Rule) {
        rule(self.url.starts_with("oci://"), "url", "this is not an OCI URL", "write oci://HOST/REPOSITORY");
    }
}

/// A file, or a tar or zip archive, on a web server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct HttpOrigin {
    /// An `https://` or `http://` URL.
    pub url: String,
    /// The download's SHA-256, in hexadecimal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    /// A file or folder in the archive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Holds `username` and `password`, or `bearerToken`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<SecretRef>,
}

impl Origin for HttpOrigin {
    fn remote(&self) -> Option<Remote<'_>> {
        Some(Remote { url: &self.url, path: self.path.as_deref(), secret_ref: self.secret_ref.as_ref() })
    }

    fn check(&self, rule: &mut Rule) {
        rule(is_web(&self.url), "url", "this is not a web URL", "start it with https://");
        let is_sum = |sum: &str| sum.len() == 64 && sum.bytes().all(|byte| byte.is_ascii_hexdigit());
        let sums = "give the 64 digits that sha256sum prints";
        rule(self.sha256.as_deref().is_none_or(is_sum), "sha256", "this is not a SHA-256", sums);
    }
}

/// A chart in a Helm repository.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ChartOrigin {
    /// The repository's `https://`, `http://` or `oci://` URL.
    pub repository: String,
    /// The chart's name.
    pub name: String,
    /// A version or a semver range. The highest release unless set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Holds `username` and `password`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<SecretRef>,
}

impl Origin for ChartOrigin {
    fn remote(&self) -> Option<Remote<'_>> {
        Some(Remote { url: &self.repository, path: None, secret_ref: self.secret_ref.as_ref() })
    }

    fn check(&self, rule: &mut Rule) {
        let is_url = is_web(&self.repository) || self.repository.starts_with("oci://");
        rule(is_url, "repository", "this is not a repository's URL", "start it with https:// or oci://");
        rule(is_word(&self.name), "name", "this is not a chart's name", "give its name in the repository");
    }
}

/// A ConfigMap in the app's namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConfigMapOrigin {
    /// The ConfigMap's name.
    pub name: String,
    /// The one key to read, whatever its suffix.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

impl Origin for ConfigMapOrigin {}

fn is_word(text: &str) -> bool {
    !text.is_empty() && !text.starts_with('-') && !text.contains(char::is_control)
}

pub(super) fn is_web(url: &str) -> bool {
    url.starts_with("https://") || url.starts_with("http://")
}
