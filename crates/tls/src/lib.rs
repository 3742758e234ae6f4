//! TLS that takes the certificates and keys that Go programs such as kubectl, Helm and Flux take.
//!
//! rustls by itself holds to the rules of the public web, which many private clusters and registries break.

mod algorithms;
mod der;
mod identity;
mod key;
pub mod pem;
mod public_key;
mod trust;
mod x509;

use std::error::Error;
use std::sync::Arc;

use rustls::{CertificateError, ClientConfig};

pub use crate::identity::Identity;
pub use crate::public_key::PublicKey;
pub use crate::trust::{Trust, system_certificates};

/// The settings for connections to servers that `trust` vouches for.
pub fn client_config(trust: Trust, identity: Option<&Identity>) -> Result<ClientConfig, rustls::Error> {
    let builder = ClientConfig::builder_with_provider(Arc::new(algorithms::ring()));
    let builder = builder.with_safe_default_protocol_versions()?.dangerous();
    let builder = builder.with_custom_certificate_verifier(Arc::new(trust));
    Ok(match identity {
        Some(identity) => builder.with_client_cert_resolver(identity.resolver()),
        None => builder.with_no_client_auth(),
    })
}

/// What was wrong with the server's certificate, if that is among the causes of `error`.
pub fn certificate_fault(error: &(dyn Error + 'static)) -> Option<String> {
    // An I/O error gives the source of what it wraps, and skips the thing itself.
    let wrapped = error.downcast_ref::<std::io::Error>().and_then(|error| Some(error.get_ref()? as &dyn Error));
    let Some(rustls::Error::InvalidCertificate(fault)) = error.downcast_ref() else {
        return certificate_fault(wrapped.or(error.source())?);
    };
    Some(match fault {
        CertificateError::UnknownIssuer | CertificateError::BadSignature => {
            "the server's certificate is not signed by a trusted authority".into()
        }
        CertificateError::Expired => "the server's certificate has expired".into(),
        CertificateError::NotValidYet => "the server's certificate is not valid yet".into(),
        fault => format!("the server's certificate is refused: {fault}"),
    })
}
