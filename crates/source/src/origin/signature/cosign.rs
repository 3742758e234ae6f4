//! The signatures that cosign makes with a key: under a tag of their own, or since its version 3 in a Sigstore bundle.

use base64::prelude::*;
use lockage_core::object::{items, text};
use serde_json::Value;

use super::Keys;
use crate::host::Failure;
use crate::origin::cache::verify;
use crate::text::printable;

const SIGNATURE: &str = "dev.cosignproject.cosign/signature";
const BUNDLE: &str = "application/vnd.dev.sigstore.bundle";
const STATEMENT: &str = "application/vnd.in-toto+json";
/// A statement of any other type is an attestation, such as a scan's result, and approves of nothing.
const APPROVAL: &str = "https://sigstore.dev/cosign/sign/v1";
/// Of signatures under the tag, and of all that is attached.
const MOST_ATTACHED: usize = 256;

/// Gives the body at a path under the repository, if there is one.
type Find<'a> = dyn FnMut(&str) -> Result<Option<Vec<u8>>, Failure> + 'a;

/// Which of `keys` has signed the manifest with the SHA-256 `sum`.
pub fn signer_of_artifact(keys: &Keys, sum: &str, find: &mut Find) -> Result<String, Failure> {
    if keys.cosign.is_empty() {
        return Err(Failure::new(
            format!("{} holds no cosign public key", keys.label),
            "give the content of cosign.pub",
        ));
    }
    let mut search = Search { keys, sum, find, has_seen_any: false };
    if let Some(signer) = search.under_tag()? {
        return Ok(signer);
    }
    let signer = search.in_bundles()?;
    let message = match search.has_seen_any {
        true => format!("sha256:{sum:.12} is signed, but by no key of {}", keys.label),
        false => format!("sha256:{sum:.12} is not signed"),
    };
    signer.ok_or_else(|| {
        Failure::new(message, "sign it with `cosign sign` and an ECDSA or RSA key, or add its signer's key")
    })
}

struct Search<'a, 'b> {
    keys: &'a Keys,
    sum: &'a str,
    find: &'a mut Find<'b>,
    has_seen_any: bool,
}

impl Search<'_, '_> {
    fn under_tag(&mut self) -> Result<Option<String>, Failure> {
        let manifest = json(&(self.find)(&format!("manifests/sha256-{}.sig", self.sum))?.unwrap_or_default());
        for layer in bounded(&manifest["layers"])? {
            let payload = self.content("blobs", layer)?;
            let is_of_it =
                json(&payload)["critical"]["image"]["docker-manifest-digest"] == format!("sha256:{}", self.sum);
            if is_of_it && let Some(signer) = self.signer(&payload, &layer["annotations"][SIGNATURE]) {
                return Ok(Some(signer));
            }
        }
        Ok(None)
    }

    fn in_bundles(&mut self) -> Result<Option<String>, Failure> {
        // The tag is what stands in for referrers where a registry has none, or had none when the artifact was signed.
        for path in [format!("referrers/sha256:{}", self.sum), format!("manifests/sha256-{}", self.sum)] {
            let index = json(&(self.find)(&path)?.unwrap_or_default());
            for attached in bounded(&index["manifests"])? {
                let manifest = json(&self.content("manifests", attached)?);
                let Some(layer) =
                    items(&manifest["layers"]).iter().find(|it| text(&it["mediaType"]).starts_with(BUNDLE))
                else {
                    continue;
                };
                let bundle = json(&self.content("blobs", layer)?);
                if let Some(signer) = self.signer_of_envelope(&bundle["dsseEnvelope"]) {
                    return Ok(Some(signer));
                }
            }
        }
        Ok(None)
    }

    fn signer_of_envelope(&mut self, envelope: &Value) -> Option<String> {
        let payload = BASE64_STANDARD.decode(text(&envelope["payload"])).ok()?;
        let statement = json(&payload);
        let is_of_it = items(&statement["subject"]).iter().any(|subject| subject["digest"]["sha256"] == self.sum);
        if !is_of_it || statement["predicateType"] != APPROVAL {
            return None;
        }
        let message =
            [format!("DSSEv1 {} {STATEMENT} {} ", STATEMENT.len(), payload.len()).into_bytes(), payload].concat();
        items(&envelope["signatures"]).iter().take(MOST_ATTACHED).find_map(|it| self.signer(&message, &it["sig"]))
    }

    fn signer(&mut self, message: &[u8], signature: &Value) -> Option<String> {
        self.has_seen_any = true;
        let signature = BASE64_STANDARD.decode(text(signature)).ok()?;
        let (name, key) = self.keys.cosign.iter().find(|(_, key)| key.has_signed(message, &signature))?;
        Some(format!("{} (cosign SHA256:{})", printable(name), BASE64_STANDARD_NO_PAD.encode(key.fingerprint())))
    }

    /// Empty for what has been deleted, or has no SHA-256.
    fn content(&mut self, kind: &str, descriptor: &Value) -> Result<Vec<u8>, Failure> {
        let sum = text(&descriptor["digest"]).strip_prefix("sha256:");
        let Some(sum) = sum.filter(|sum| sum.bytes().all(|byte| byte.is_ascii_hexdigit())) else {
            return Ok(Vec::new());
        };
        let bytes = (self.find)(&format!("{kind}/sha256:{sum}"))?;
        bytes.map_or(Ok(Vec::new()), |bytes| verify(&bytes, sum).map(|()| bytes))
    }
}

fn json(bytes: &[u8]) -> Value {
    serde_json::from_slice(bytes).unwrap_or_default()
}

fn bounded(list: &Value) -> Result<&[Value], Failure> {
    let message = format!("more than the limit of {MOST_ATTACHED} signatures and attachments belong to it");
    Some(items(list))
        .filter(|all| all.len() <= MOST_ATTACHED)
        .ok_or_else(|| Failure::new(message, "remove some with `cosign clean`"))
}
