//! Holds connections to the controller's rule on addresses.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use lockage_core::address::Addresses;
use reqwest::Url;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::redirect::Policy;

/// What `host` stands for, if all of it is allowed. It blocks.
pub(crate) fn resolve(addresses: Addresses, host: &str) -> Result<Vec<SocketAddr>, String> {
    let found = (host.trim_matches(['[', ']']), 0).to_socket_addrs();
    let found: Vec<_> = found.map_err(|error| format!("cannot find {host}: {error}"))?.collect();
    found.iter().try_for_each(|found| addresses.check(found.ip()))?;
    Ok(found)
}

/// Checks a URL that holds an address and not a name. No resolver sees those.
pub(crate) fn check_literal(addresses: Addresses, url: &Url) -> Result<(), String> {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host.parse::<IpAddr>().map_or(Ok(()), |address| addresses.check(address))
}

/// The addresses that are checked are the ones that are dialled, so a name that changes its answer gains nothing.
pub(crate) struct Resolver(pub Addresses);

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let addresses = self.0;
        Box::pin(async move {
            let found = tokio::task::spawn_blocking(move || resolve(addresses, name.as_str())).await??;
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}

pub(crate) fn redirects(addresses: Option<Addresses>) -> Policy {
    Policy::custom(move |attempt| match (attempt.previous(), addresses.map(|it| check_literal(it, attempt.url()))) {
        (_, Some(Err(refused))) => attempt.error(refused),
        ([.., last], _) if last.scheme() == "https" && attempt.url().scheme() != "https" => {
            attempt.error("it leads from HTTPS to HTTP")
        }
        (previous, _) if previous.len() > 10 => attempt.error("there are more than 10"),
        _ => attempt.follow(),
    })
}

pub(crate) fn install_crypto() {
    // This fails only if a provider is installed already.
    #[allow(deprecated, reason = "ring is the one provider that the workspace builds")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// An asynchronous HTTP client that keeps to the rule on addresses, after redirects too. Clones share it.
///
/// It uses no proxy, since a proxy would resolve names unseen.
#[derive(Clone)]
pub struct Guarded {
    client: reqwest::Client,
    addresses: Addresses,
}

impl Guarded {
    pub fn new(addresses: Addresses) -> Result<Self, String> {
        install_crypto();
        let builder = reqwest::Client::builder().user_agent(concat!("lockage/", env!("CARGO_PKG_VERSION")));
        let builder = builder.no_proxy().dns_resolver(Arc::new(Resolver(addresses))).referer(false);
        let builder = builder.redirect(redirects(Some(addresses))).connect_timeout(crate::limits::CONNECT_TIMEOUT);
        Ok(Self { client: builder.build().map_err(Self::describe)?, addresses })
    }

    /// A request, which has no time-out until it is given one.
    pub fn request(&self, method: reqwest::Method, url: &str) -> Result<reqwest::RequestBuilder, String> {
        let url = Url::parse(url).map_err(|error| format!("the URL is malformed: {error}"))?;
        check_literal(self.addresses, &url)?;
        Ok(self.client.request(method, url))
    }

    /// Why a request failed, without its URL, which may be a credential.
    pub fn describe(error: reqwest::Error) -> String {
        crate::origin::causes(&error.without_url())
    }
}
