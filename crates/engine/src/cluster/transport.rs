//! The HTTP stack: TCP, proxy, TLS, credentials and compression.
//!
//! It is built here, and not by kube, for HTTP/2, TCP_NODELAY and a credential plugin that runs once.

use std::time::Duration;

use base64::prelude::*;
use bytes::Bytes;
use http::{HeaderValue, Request, Response, Uri};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::Config;
use kube::client::ConfigExt;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, Service, ServiceBuilder, ServiceExt};
use tower_http::decompression::DecompressionLayer;

pub type Body = UnsyncBoxBody<Bytes, BoxError>;

/// Sends one request, whose URI is a path, and never retries it.
pub type Transport = BoxCloneSyncService<Request<Full<Bytes>>, Response<Body>, BoxError>;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A watch is silent for minutes, so only pings can tell that its connection has died.
const PING_INTERVAL: Duration = Duration::from_secs(15);

/// A watch goes unread while a pass writes, and fills its stream's window. The connection's window must be far larger
/// than those of all watches together, or they would starve the answers that the pass is waiting for.
const STREAM_WINDOW: u32 = 1 << 20;
const CONNECTION_WINDOW: u32 = 1 << 30;

/// It blocks while a credential plugin runs.
pub fn build(config: Config) -> Result<Transport, BoxError> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    tcp.set_keepalive(Some(PING_INTERVAL));
    let Some(proxy) = config.proxy_url.clone() else { return over(tcp, config) };
    let login = login(&proxy);
    match proxy.scheme_str() {
        Some("socks5" | "socks5h") => {
            let socks = SocksV5::new(proxy, tcp);
            over(login.into_iter().fold(socks, |socks, (user, password)| socks.with_auth(user, password)), config)
        }
        Some("http" | "https") => {
            let mut anonymous = config.clone();
            anonymous.auth_info = Default::default();
            anonymous.tls_server_name = None;
            let mut tunnel = Tunnel::new(proxy, anonymous.rustls_https_connector_with_connector(tcp)?);
            if let Some((user, password)) = login {
                let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")));
                tunnel = tunnel.with_auth(HeaderValue::from_str(&basic)?);
            }
            over(tunnel, config)
        }
        _ => Err("the proxy's URL must start with http://, https:// or socks5://".into()),
    }
}

fn login(proxy: &Uri) -> Option<(String, String)> {
    let (login, _) = proxy.authority()?.as_str().rsplit_once('@')?;
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let decode = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decode(user), decode(password)))
}

fn over<C>(connector: C, mut config: Config) -> Result<Transport, BoxError>
where
    C: Service<Uri> + Clone + Send + Sync + 'static,
    C::Response: Connection + hyper::rt::Read + hyper::rt::Write + Send + Unpin + 'static,
    C::Future: Send + 'static,
    C::Error: Into<BoxError>,
{
    let credentials = config.auth_layer()?;
    if credentials.is_some() {
        // The plugin gave a token, so it need not run again to be asked for a certificate.
        config.auth_info.exec = None;
    }
    let mut tls = HttpsConnectorBuilder::new().with_tls_config(config.rustls_client_config()?).https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        tls = tls.with_server_name_resolver(FixedServerNameResolver::new(name.try_into()?));
    }
    let connector = match std::env::var_os("DISABLE_HTTP2").filter(|set| !set.is_empty()) {
        Some(_) => tls.enable_http1().wrap_connector(connector),
        None => tls.enable_all_versions().wrap_connector(connector),
    };
    let client = Client::builder(TokioExecutor::new())
        .timer(TokioTimer::new())
        .http2_keep_alive_interval(PING_INTERVAL)
        .http2_initial_stream_window_size(STREAM_WINDOW)
        .http2_initial_connection_window_size(CONNECTION_WINDOW)
        .build::<_, Full<Bytes>>(connector);
    // On loopback, compressing costs more than it saves.
    let local = matches!(config.cluster_url.host(), Some("127.0.0.1" | "localhost" | "[::1]"));
    let stack = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .layer(DecompressionLayer::new().gzip(!config.disable_compression && !local))
        .option_layer(credentials)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(client);
    Ok(BoxCloneSyncService::new(stack.map_response(|response| response.map(BodyExt::boxed_unsync))))
}
