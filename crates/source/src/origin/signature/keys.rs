//! The public keys that a source's `verify` names.

use std::fs;
use std::path::Path;

use base64::prelude::*;
use lockage_core::api::Verify;
use lockage_tls::PublicKey;
use serde::{Deserialize, Serialize};

use crate::host::{Failure, Host};
use crate::text::sha256;

/// Only those for git pass between processes.
#[derive(Default, Serialize, Deserialize)]
pub struct Keys {
    /// Where they are from, for messages.
    pub label: String,
    /// Each with the name of the Secret's key or the file that holds it.
    #[serde(skip)]
    pub(super) cosign: Vec<(String, PublicKey)>,
    /// A keyring, as `gpgv` reads one.
    pub(super) gpg: Vec<u8>,
    /// Lines of allowed signers, as `ssh-keygen` reads them.
    pub(super) ssh: String,
}

impl Keys {
    /// A `keyFile` starts at `base`.
    pub fn read(host: &Host, verify: &Verify, base: &Path) -> Result<Self, Failure> {
        let mut keys = Self::default();
        if let Some(secret) = &verify.secret_ref {
            keys.label = format!("the Secret {}", secret.name);
            host.read_object("Secret", &secret.name)?.iter().for_each(|(name, bytes)| keys.add(name, bytes));
        } else if let Some(name) = verify.key_file.as_ref().filter(|_| !host.is_confined()) {
            let unreadable =
                |error| Failure::new(format!("cannot read {name}: {error}"), "give its path from the App's file");
            keys.label.clone_from(name);
            keys.add(name, &fs::read(base.join(name)).map_err(unreadable)?);
        }
        Ok(keys)
    }

    /// Differs wherever those for git do.
    pub fn fingerprint(&self) -> String {
        sha256(format!("{:?}", (&self.label, &self.gpg, &self.ssh)).as_bytes())
    }

    /// Whatever is no public key is passed over: cosign's own Secret has the private key beside the public one.
    fn add(&mut self, name: &str, bytes: &[u8]) {
        // The tag of a public key's packet, in OpenPGP's old and new forms.
        if matches!(bytes.first(), Some(0x98 | 0x99 | 0xc6)) {
            return self.gpg.extend(bytes);
        }
        self.cosign.extend(PublicKey::all_in(bytes).into_iter().map(|key| (name.to_owned(), key)));
        let text = String::from_utf8_lossy(bytes);
        self.gpg.extend(text.split("-----BEGIN PGP PUBLIC KEY BLOCK-----").skip(1).filter_map(unarmour).flatten());
        self.ssh.extend(text.trim_start_matches('\u{feff}').lines().filter_map(allowed_signer));
    }
}

/// Leaves out the headers, and the checksum at the end.
fn unarmour(block: &str) -> Option<Vec<u8>> {
    let lines = block.split_once("-----END")?.0.lines().map(str::trim);
    BASE64_STANDARD.decode(lines.filter(|line| !line.contains(':') && !line.starts_with('=')).collect::<String>()).ok()
}

/// A line of a `.pub` file names no signer, so its comment stands for one.
fn allowed_signer(line: &str) -> Option<String> {
    let words: Vec<_> = line.split_whitespace().collect();
    let is_type = |word: &str| ["ssh-", "ecdsa-sha2-", "sk-"].iter().any(|start| word.starts_with(start));
    let at = words.windows(2).position(|pair| is_type(pair[0]) && pair[1].starts_with("AAAA"))?;
    let is_name = |word: &&str| word.chars().all(|it| it.is_alphanumeric() || "@._+-".contains(it));
    match at {
        _ if words[0].starts_with('#') => None,
        0 => {
            Some(format!("{} {} {}\n", words.get(2).copied().filter(is_name).unwrap_or("unnamed"), words[0], words[1]))
        }
        _ => Some(format!("{}\n", line.trim())),
    }
}
