//! Certificate authorities, the certificates they issue, and kubeconfigs.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PublicKeyData, SignatureAlgorithm, SigningKey,
};
use serde_json::json;

use crate::error::Error;
use crate::folder::{Folder, write_private};

pub(crate) struct Authority {
    params: CertificateParams,
    key: KeyPair,
    pem: String,
}

struct Credential {
    certificate: String,
    key: String,
}

/// Writes every key that the control plane needs, and returns the authority that vouches for users.
///
/// etcd and the front proxy have authorities of their own, so that a user's certificate opens neither.
pub(crate) fn generate(folder: &Folder) -> Result<Authority, Error> {
    let service_accounts = new_key()?;
    write_private(&folder.file("service-account.key"), &service_accounts.serialize_pem())?;
    write_private(&folder.file("service-account.pub"), &service_accounts.public_key_pem())?;
    let with_leaf = |name: &str| {
        let authority = Authority::new(&format!("lockage-sandbox-{name}-ca"))?;
        let leaf = authority.issue(name, &[], &["127.0.0.1", "localhost"])?;
        write_private(&folder.file(&format!("{name}-ca.crt")), &authority.pem)?;
        write_private(&folder.file(&format!("{name}.crt")), &leaf.certificate)?;
        write_private(&folder.file(&format!("{name}.key")), &leaf.key)?;
        Ok::<_, Error>(authority)
    };
    with_leaf("etcd")?;
    with_leaf("front-proxy")?;
    with_leaf("server")
}

impl Authority {
    fn new(name: &str) -> Result<Self, Error> {
        let mut params = named(name, &[])?;
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        let key = new_key()?;
        let pem = params.self_signed(&key)?.pem();
        Ok(Self { params, key, pem })
    }

    fn issue(&self, name: &str, groups: &[&str], hosts: &[&str]) -> Result<Credential, Error> {
        let mut params = named(name, hosts)?;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
        if !hosts.is_empty() {
            params.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth);
        }
        if groups.len() > STAND_INS.len() {
            return Err(Error::TooManyGroups(STAND_INS.len()));
        }
        for (arc, group) in STAND_INS.zip(groups) {
            params.distinguished_name.push(DnType::CustomDnType(vec![2, 5, 4, arc.into()]), *group);
        }
        let key = new_key()?;
        let draft = params.signed_by(&key, &Issuer::from_params(&self.params, GroupSigner(&self.key)))?;
        let encoded = STANDARD.encode(as_organisations(draft.der()));
        let lines: Vec<_> = encoded.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
        let certificate = format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", lines.join("\n"));
        Ok(Credential { certificate, key: key.serialize_pem() })
    }

    /// A self-contained kubeconfig with a new certificate for `user`.
    pub fn kubeconfig(&self, server: &str, user: &str, groups: &[&str]) -> Result<String, Error> {
        let Credential { certificate, key } = self.issue(user, groups, &[])?;
        let name = "lockage-sandbox";
        let cluster = json!({"server": server, "certificate-authority-data": STANDARD.encode(&self.pem)});
        let identity =
            json!({"client-certificate-data": STANDARD.encode(certificate), "client-key-data": STANDARD.encode(key)});
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "contexts": [{"name": name, "context": {"cluster": name, "user": user}}],
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": user, "user": identity}],
        });
        Ok(format!("{config:#}\n"))
    }
}

/// The API server opens over a hundred connections to etcd as it starts, and an old etcd is slow at other curves.
fn new_key() -> Result<KeyPair, Error> {
    Ok(KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?)
}

fn named(name: &str, hosts: &[&str]) -> Result<CertificateParams, Error> {
    let mut params = CertificateParams::new(hosts.iter().map(|host| host.to_string()).collect::<Vec<_>>())?;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    Ok(params)
}

/// Kubernetes reads a user's groups from repeated organisation (2.5.4.10) attributes, but rcgen keeps one value for
/// each attribute. So each group goes in under its own stand-in, 2.5.4.N, which is renamed before signing.
const STAND_INS: std::ops::Range<u8> = 64..128;

fn as_organisations(der: &[u8]) -> Vec<u8> {
    let mut renamed = der.to_vec();
    for (at, window) in der.windows(6).enumerate() {
        // The identifier 2.5.4.N, then the tag of a UTF-8 string.
        if matches!(window, [0x06, 0x03, 0x55, 0x04, arc, 0x0c] if STAND_INS.contains(arc)) {
            renamed[at + 4] = 10;
        }
    }
    renamed
}

struct GroupSigner<'a>(&'a KeyPair);

impl PublicKeyData for GroupSigner<'_> {
    fn der_bytes(&self) -> &[u8] {
        self.0.der_bytes()
    }

    fn algorithm(&self) -> &'static SignatureAlgorithm {
        self.0.algorithm()
    }
}

impl SigningKey for GroupSigner<'_> {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rcgen::Error> {
        self.0.sign(&as_organisations(message))
    }
}
