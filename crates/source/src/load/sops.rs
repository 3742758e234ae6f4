//! Decrypts SOPS files in memory, through the `sops` program, which checks their MAC.
//!
//! The result is a table from ciphertext to plaintext. It is applied to the encrypted document, so positions stay
//! true, and it still applies once kustomize has changed the document past what the MAC allows.

use std::collections::HashMap;

use lockage_core::api::Source;
use lockage_core::object::{entries, text};
use lockage_core::{Place, Problem};
use lockage_yaml::{self as yaml, AliasBudget};
use serde_json::Value;

use crate::host::{Failure, Host};

pub const CIPHERTEXT: &str = "ENC[AES256_GCM,";

pub fn is_encrypted(document: &Value) -> bool {
    // A SopsSecret is meant to reach the cluster as it is, for an operator to decrypt.
    text(&document["sops"]["mac"]).starts_with(CIPHERTEXT) && document["kind"] != "SopsSecret"
}

/// A whole file's plaintext, and the values in it that must be masked.
pub type Decrypted = (Vec<u8>, Vec<String>);

pub struct Decryptor<'a> {
    host: &'a Host<'a>,
    /// Age identities, one a line.
    keys: Option<String>,
}

impl<'a> Decryptor<'a> {
    /// Decrypts with the keys that `sops` finds by itself.
    pub fn new(host: &'a Host<'a>) -> Self {
        Self { host, keys: None }
    }

    pub fn for_source(host: &'a Host<'a>, source: &Source) -> Result<Self, Failure> {
        let Some(sops) = &source.sops else { return Ok(Self::new(host)) };
        let data = host.read_object("Secret", &sops.secret_ref.name)?;
        let lines = data.values().filter_map(|value| str::from_utf8(value).ok()).flat_map(str::lines).map(str::trim);
        let keys: Vec<_> = lines.filter(|line| line.starts_with("AGE-SECRET-KEY-")).collect();
        if keys.is_empty() {
            let message = format!("the Secret {} holds no age identity", sops.secret_ref.name);
            return Err(Failure::new(message, "put in it the file that age-keygen wrote"));
        }
        Ok(Self { host, keys: Some(keys.join("\n")) })
    }

    /// The plaintexts of a file, of which there are none if it is not encrypted.
    pub fn decrypt(&self, text: &str, label: &str) -> Result<Plaintexts, Problem> {
        let mut plaintexts = Plaintexts::default();
        let place = Place::whole(label);
        let Some(encrypted) = self.admit(text).map_err(|failure| failure.at(&place))? else { return Ok(plaintexts) };
        let decrypted = self.run(text, format_of(text)).map_err(|it| it.during("cannot decrypt it").at(&place))?;
        let decrypted = documents(&String::from_utf8_lossy(&decrypted));
        let paired = encrypted.len() == decrypted.len()
            && encrypted.into_iter().zip(decrypted).all(|(mut encrypted, decrypted)| {
                encrypted.as_object_mut().map(|map| map.remove("sops"));
                plaintexts.pair(&encrypted, &decrypted)
            });
        match paired {
            true => Ok(plaintexts),
            false => Err(Problem::new(&place, "it decrypts to another shape than it has", "encrypt it again")),
        }
    }

    /// Decrypts the file `name`, in any format but INI. None if it is not encrypted.
    pub fn decrypt_file(&self, bytes: &[u8], name: &str) -> Result<Option<Decrypted>, Failure> {
        let Ok(text) = str::from_utf8(bytes) else { return Ok(None) };
        let is_mac = |line: &str| line.strip_prefix("sops_mac=").is_some_and(|mac| mac.starts_with(CIPHERTEXT));
        let (format, encrypted) = if text.lines().any(is_mac) {
            self.host.in_controller(|| crate::confine::sops_dotenv(self.keys.is_some(), text))?;
            ("dotenv", Vec::new())
        } else {
            let Some(encrypted) = self.admit(text)? else { return Ok(None) };
            // Any other file is encrypted as JSON with one field, and only its name tells the two apart.
            let is_wrapped = matches!(&encrypted[..], [only] if only["data"].is_string() && entries(only).count() == 2);
            let is_binary = is_wrapped && format_of(text) == "json" && !name.ends_with(".json");
            (if is_binary { "binary" } else { format_of(text) }, encrypted)
        };
        let plain = self.run(text, format)?;
        let whole = String::from_utf8_lossy(&plain);
        let mut values = vec![whole.to_string(), whole.trim().to_owned()];
        match format {
            "binary" => {}
            "dotenv" => values.extend(whole.lines().filter_map(|line| Some(line.split_once('=')?.1.to_owned()))),
            _ => {
                let mut plaintexts = Plaintexts::default();
                for (mut encrypted, decrypted) in encrypted.into_iter().zip(documents(&whole)) {
                    encrypted.as_object_mut().map(|map| map.remove("sops"));
                    plaintexts.pair(&encrypted, &decrypted);
                    plaintexts.replace(&mut encrypted, &mut values);
                }
            }
        }
        values.retain(|value| !value.is_empty());
        Ok(Some((plain, values)))
    }

    /// The documents of a YAML or JSON text, if it is encrypted. It is a failure if `sops` may not be given it.
    fn admit(&self, text: &str) -> Result<Option<Vec<Value>>, Failure> {
        let encrypted = if text.contains(CIPHERTEXT) { documents(text) } else { Vec::new() };
        if !encrypted.iter().any(is_encrypted) {
            return Ok(None);
        }
        // `sops` gets the whole text, and would act on a document that the checks here could not read.
        if parsed(text).any(|document| document.is_none()) {
            return Err(Failure::new("it is encrypted, and not all of it can be read", "encrypt it again"));
        }
        self.host.in_controller(|| {
            crate::confine::sops(self.keys.is_some(), &encrypted)?;
            // `sops` merges and repeats keys by other rules, and could find a key service where the check found none.
            if yaml::split(text).iter().any(|document| yaml::has_doubts(document, "sops")) {
                let message = "its `sops` section has a repeated key, a merge, an alias or a tag";
                return Err(Failure::new(message, "encrypt it again"));
            }
            Ok(())
        })?;
        Ok(Some(encrypted))
    }

    fn run(&self, text: &str, format: &str) -> Result<Vec<u8>, Failure> {
        let mut command = self.host.command("sops")?;
        command.args(["--decrypt", "--input-type", format, "--output-type", format, "/dev/stdin"]);
        if let Some(keys) = &self.keys {
            command.env("SOPS_AGE_KEY", keys);
        }
        let give = "give its age key in SOPS_AGE_KEY_FILE, or in the Secret of the source's `sops.secretRef`";
        self.host.run(&mut command, text.as_bytes(), give).map_err(|failure| {
            let says = |words| failure.message.contains(words);
            if says("MAC mismatch") || says("message authentication failed") {
                Failure::new(
                    "its MAC does not match, so it was changed after encryption",
                    "restore it; edit it with sops",
                )
            } else if says("Failed to get the data key") {
                Failure::new("it is encrypted with SOPS, and no key at hand opens it", give)
            } else {
                failure
            }
        })
    }
}

fn format_of(text: &str) -> &'static str {
    if text.trim_start().starts_with('{') { "json" } else { "yaml" }
}

/// Each document, or None where it does not parse.
fn parsed(text: &str) -> impl Iterator<Item = Option<Value>> {
    let (file, budget) = ("".into(), AliasBudget::default());
    yaml::split(text).into_iter().map(move |document| Some(document.parse(&file, &budget).ok()?.value))
}

fn documents(text: &str) -> Vec<Value> {
    parsed(text).flatten().filter(|value| !value.is_null()).collect()
}

/// SOPS stores a comment in a list as an item of the list.
fn is_comment(value: &Value) -> bool {
    text(value).starts_with(CIPHERTEXT) && text(value).ends_with(",type:comment]")
}

#[derive(Default)]
pub struct Plaintexts(HashMap<String, Value>);

impl Plaintexts {
    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Notes what each ciphertext became. False if one has no counterpart.
    fn pair(&mut self, encrypted: &Value, decrypted: &Value) -> bool {
        match encrypted {
            Value::String(cipher) if cipher.starts_with(CIPHERTEXT) => {
                self.0.insert(cipher.clone(), decrypted.clone());
                !decrypted.is_null()
            }
            Value::Array(items) => {
                let mut items = items.iter().filter(|item| !is_comment(item)).enumerate();
                items.all(|(index, item)| self.pair(item, &decrypted[index]))
            }
            Value::Object(map) => map.iter().all(|(key, member)| self.pair(member, &decrypted[key])),
            _ => true,
        }
    }

    /// Puts the plaintexts into a document, and gives those that must be masked.
    pub fn restore(&self, document: &mut Value) -> Vec<String> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let metadata = document.as_object_mut().filter(|map| map.get("sops").is_some_and(|it| it["mac"].is_string()));
        let metadata = metadata.and_then(|map| map.remove("sops"));
        // What names the object is shown in every report, so it is no secret even in a wholly encrypted file.
        if document.get("kind").is_some() && document.get("apiVersion").is_some() {
            for pointer in ["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"] {
                document.pointer_mut(pointer).map(|field| self.replace(field, &mut Vec::new()));
            }
        }
        let mut confidential = Vec::new();
        if let (false, Some(metadata)) = (self.replace(document, &mut confidential), metadata) {
            // It stays marked as encrypted, and is refused.
            document["sops"] = metadata;
        }
        confidential.retain(|plain| !plain.is_empty());
        confidential
    }

    /// False if any ciphertext is left.
    fn replace(&self, value: &mut Value, confidential: &mut Vec<String>) -> bool {
        let mut all = |members: &mut dyn Iterator<Item = &mut Value>| {
            members.filter_map(|member| (!self.replace(member, confidential)).then_some(())).count() == 0
        };
        match value {
            Value::String(cipher) if cipher.starts_with(CIPHERTEXT) => {
                let Some(plain) = self.0.get(cipher) else { return false };
                confidential.push(plain.as_str().map_or_else(|| plain.to_string(), str::to_owned));
                *value = plain.clone();
                true
            }
            Value::Array(items) => {
                items.retain(|item| !is_comment(item));
                all(&mut items.iter_mut())
            }
            Value::Object(map) => all(&mut map.values_mut()),
            _ => true,
        }
    }
}
