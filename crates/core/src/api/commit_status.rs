//! Where an App says how the delivery of a commit has gone.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::origin::SecretRef;

/// The forge that shows, beside each commit of the first git source, how its delivery has gone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CommitStatus {
    /// The kind of forge.
    pub provider: Provider,
    /// Holds `token`, `bearerToken` or `password`.
    pub secret_ref: SecretRef,
    /// The forge's own address, such as `https://example.com/gitea`. The server of the git source unless set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    GitHub,
    GitLab,
    Gitea,
}
