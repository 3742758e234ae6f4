//! A plain JSON client for the sandbox's own use.

use std::time::Duration;

use futures::{AsyncBufReadExt, Stream};
use http::{Method, Request, header};
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::Value;

use crate::error::Error;

#[derive(Clone)]
pub(crate) struct Api(kube::Client);

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Failure {
    /// The HTTP status, if the server answered.
    pub code: Option<u16>,
    message: String,
}

impl Failure {
    pub fn local(cause: impl ToString) -> Self {
        Self { code: None, message: cause.to_string() }
    }
}

impl From<kube::Error> for Failure {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self { code: Some(status.code), message: status.message },
            other => Self::local(other),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Api(failure.message)
    }
}

/// One request with a body. A `PATCH` is a JSON merge patch.
#[derive(Debug)]
pub(crate) struct Write {
    pub method: Method,
    pub path: String,
    pub body: Value,
}

impl Write {
    pub fn post(path: impl Into<String>, body: Value) -> Self {
        Self { method: Method::POST, path: path.into(), body }
    }

    pub fn patch(path: impl Into<String>, body: Value) -> Self {
        Self { method: Method::PATCH, path: path.into(), body }
    }
}

pub(crate) const JSON: &str = "application/json";

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is the provider that the workspace builds")]
pub(crate) fn install_tls() {
    // This fails only if a provider is installed already, which serves as well.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

impl Api {
    pub async fn connect(kubeconfig: String) -> Result<Self, Failure> {
        install_tls();
        let kubeconfig: Kubeconfig = serde_json::from_str(&kubeconfig).map_err(Failure::local)?;
        let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default())
            .await
            .map_err(Failure::local)?;
        config.proxy_url = None;
        config.default_retry = false;
        config.disable_compression = true;
        Ok(Self(config.try_into()?))
    }

    pub async fn get(&self, path: &str, accept: &str) -> Result<String, Failure> {
        self.text(Request::get(path).header(header::ACCEPT, accept).body(Vec::new())).await
    }

    pub async fn send(&self, write: &Write) -> Result<Value, Failure> {
        let content = if write.method == Method::PATCH { "application/merge-patch+json" } else { JSON };
        let request = Request::builder()
            .method(&write.method)
            .uri(&write.path)
            .header(header::CONTENT_TYPE, content)
            .header(header::USER_AGENT, "lockage-sandbox-node");
        let answer = self.text(request.body(write.body.to_string().into_bytes())).await?;
        serde_json::from_str(&answer).map_err(Failure::local)
    }

    pub async fn lines(
        &self,
        path: &str,
        accept: &str,
    ) -> Result<impl Stream<Item = std::io::Result<String>> + use<>, Failure> {
        let request = Request::get(path).header(header::ACCEPT, accept).body(Vec::new()).map_err(Failure::local)?;
        Ok(self.0.request_stream(request).await?.lines())
    }

    async fn text(&self, request: http::Result<Request<Vec<u8>>>) -> Result<String, Failure> {
        let answer = self.0.request_text(request.map_err(Failure::local)?);
        Ok(tokio::time::timeout(Duration::from_secs(30), answer).await.map_err(Failure::local)??)
    }
}
