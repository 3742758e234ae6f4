//! A bare public key, as cosign and OpenSSL write one.

use sha2::{Digest, Sha256};

use crate::algorithms::SUPPORTED;
use crate::der::{BIT_STRING, Element, SEQUENCE};
use crate::pem;

/// An ECDSA, RSA or Ed25519 key.
#[derive(Clone, Debug)]
pub struct PublicKey {
    /// Its SubjectPublicKeyInfo.
    der: Vec<u8>,
}

impl PublicKey {
    /// Those of the `PUBLIC KEY` blocks in `text`.
    pub fn all_in(text: &[u8]) -> Vec<Self> {
        pem::blocks(text).into_iter().filter(|(label, _)| label == "PUBLIC KEY").map(|(_, der)| Self { der }).collect()
    }

    /// The SHA-256 of its DER form.
    pub fn fingerprint(&self) -> [u8; 32] {
        Sha256::digest(&self.der).into()
    }

    pub fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        let parts = Element::first(&self.der).and_then(|info| info.child(SEQUENCE).zip(info.child(BIT_STRING)));
        let Some((kind, Element { content: [0, key @ ..], .. })) = parts else { return false };
        let mut fitting = SUPPORTED.all.iter().filter(|algorithm| *algorithm.public_key_alg_id() == *kind.content);
        fitting.any(|algorithm| algorithm.verify_signature(key, message, signature).is_ok())
    }
}
