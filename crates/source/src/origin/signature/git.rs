//! The SSH and GPG signatures of commits and tags.
//!
//! `ssh-keygen` and `gpgv` are run directly. `git verify-commit` would also trust the user's own keyring and settings.

use std::fs;
use std::path::Path;

use super::Keys;
use crate::host::{Failure, Host};
use crate::text::printable;

const SSH: &[u8] = b"-----BEGIN SSH SIGNATURE-----";
const GPG: &[u8] = b"-----BEGIN PGP SIGNATURE-----";
const REMEDY: &str = "sign it with one of the keys, or add its signer's public key";

/// A commit or a tag, as `git cat-file` prints it.
pub struct Signed {
    /// What to call it.
    label: String,
    payload: Vec<u8>,
    signature: Vec<u8>,
    /// Whoever can push can give an old release's signed tag the name of a new one, but not change the name in it.
    is_renamed: bool,
}

impl Signed {
    /// The signature is a header, whose further lines open with a space.
    pub fn commit(id: &str, object: &[u8]) -> Self {
        let own: &[u8] = if id.len() == 64 { b"gpgsig-sha256 " } else { b"gpgsig " };
        let (mut payload, mut signature, mut header) = (Vec::new(), Vec::new(), &[][..]);
        let mut lines = object.split_inclusive(|byte| *byte == b'\n').peekable();
        while let Some(line) = lines.next_if(|line| *line != b"\n") {
            header = if line.starts_with(b" ") { header } else { line };
            if header.starts_with(own) {
                signature.extend(line.strip_prefix(own).unwrap_or(&line[1..]));
            } else if !header.starts_with(b"gpgsig") {
                payload.extend(line);
            }
        }
        payload.extend(lines.flatten());
        Self { label: format!("the commit {id:.7}"), payload, signature, is_renamed: false }
    }

    /// The signature ends the message.
    pub fn tag(object: &[u8], reference: &str) -> Self {
        let lines: Vec<_> = object.split_inclusive(|byte| *byte == b'\n').collect();
        let at = lines.iter().rposition(|line| line.starts_with(SSH) || line.starts_with(GPG)).unwrap_or(lines.len());
        let name = lines.iter().find_map(|line| line.strip_prefix(b"tag ")).unwrap_or_default().trim_ascii_end();
        let is_renamed = reference.strip_prefix("refs/tags/").is_some_and(|asked| asked.as_bytes() != name);
        let label = format!("the tag {}", String::from_utf8_lossy(name));
        Self { label, payload: lines[..at].concat(), signature: lines[at..].concat(), is_renamed }
    }
}

/// Who of `keys` has signed one of `objects`, and which. `scratch` is a path that files may be written beside.
pub fn signer_of_commit(
    host: &Host,
    keys: &Keys,
    objects: &[Signed],
    scratch: &Path,
) -> Result<(usize, String), Failure> {
    if keys.ssh.is_empty() && keys.gpg.is_empty() {
        let remedy = "give SSH allowed signers or public keys, or what `gpg --export --armor` prints";
        return Err(Failure::new(format!("{} holds no SSH or GPG public key", keys.label), remedy));
    }
    let mut reasons = Vec::new();
    for (index, object) in objects.iter().enumerate() {
        let files = Files { keys: &scratch.with_extension("keys"), signature: &scratch.with_extension("sig") };
        fs::write(files.signature, &object.signature)?;
        let signer = match &object.signature {
            _ if object.is_renamed => Err("is here under another name than its own".to_owned()),
            signature if signature.starts_with(SSH) => files.ssh(host, keys, &object.payload)?,
            signature if signature.starts_with(GPG) => files.gpg(host, keys, &object.payload)?,
            signature if signature.is_empty() => Err("is not signed".to_owned()),
            _ => Err("is signed with neither SSH nor GPG".to_owned()),
        };
        match signer {
            Ok(signer) => return Ok((index, printable(&signer))),
            Err(reason) => reasons.push(format!("{} {reason}", object.label)),
        }
    }
    Err(Failure::new(reasons.join(", and "), REMEDY))
}

/// The signer, or why there is none.
type Verdict = Result<String, String>;

struct Files<'a> {
    keys: &'a Path,
    signature: &'a Path,
}

impl Files<'_> {
    fn ssh(&self, host: &Host, keys: &Keys, payload: &[u8]) -> Result<Verdict, Failure> {
        fs::write(self.keys, &keys.ssh)?;
        let ask = |arguments: &[&str], input: &[u8]| {
            let mut command = host.command("ssh-keygen")?;
            command.args(arguments).arg("-f").arg(self.keys).arg("-s").arg(self.signature);
            let said = host.run(&mut command, input, REMEDY).map(|said| String::from_utf8_lossy(&said).into_owned());
            Ok::<_, Failure>(said)
        };
        let Ok(names) = ask(&["-Y", "find-principals"], &[])? else {
            return Ok(Err(format!("is signed by an SSH key that {} does not allow", keys.label)));
        };
        let mut verdict = Err("has an SSH signature that names nobody".to_owned());
        for name in names.lines() {
            match ask(&["-Y", "verify", "-n", "git", "-I", name], payload)? {
                Ok(said) => {
                    return Ok(Ok(format!("{name} (SSH {})", said.split_whitespace().last().unwrap_or_default())));
                }
                Err(failure) => verdict = Err(format!("has an SSH signature that does not hold ({})", failure.message)),
            }
        }
        Ok(verdict)
    }

    fn gpg(&self, host: &Host, keys: &Keys, payload: &[u8]) -> Result<Verdict, Failure> {
        fs::write(self.keys, &keys.gpg)?;
        let mut command = host.command("gpgv")?;
        command.arg("--homedir=/nonexistent").arg("--keyring").arg(self.keys).arg("--status-fd=1");
        command.arg(self.signature).arg("-");
        let Ok(said) = host.run(&mut command, payload, REMEDY) else {
            return Ok(Err(format!("has no GPG signature that a key of {} verifies", keys.label)));
        };
        let said = String::from_utf8_lossy(&said);
        let field =
            |name: &str| said.lines().find_map(|line| line.strip_prefix(&format!("[GNUPG:] {name} "))?.split_once(' '));
        // It also succeeds for a key that is expired or revoked, and then has another word for GOODSIG.
        Ok(match field("GOODSIG").zip(field("VALIDSIG")) {
            Some(((_, name), (fingerprint, _))) => Ok(format!("{name} (GPG {fingerprint})")),
            None => Err("is signed by a GPG key that has expired or is revoked".to_owned()),
        })
    }
}
