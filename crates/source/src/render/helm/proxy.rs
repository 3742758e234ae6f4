//! The cluster as Helm sees it: a server on loopback that lives for one render.
//!
//! It answers discovery from what is known already, and passes on nothing but reads of objects and lists. Helm gets no
//! credentials. Other processes of this machine are kept out by a random path, since Helm sends no token without TLS.

use std::convert::Infallible;
use std::net::{Ipv4Addr, TcpListener};
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::{fs, io};

use http::{Method, Request, Response, header};
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use lockage_core::release::chart::{Api, Capabilities, Lookup};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::oneshot;

use super::discovery::{self, AGGREGATED};
use super::reads::Reads;
use crate::request::Unanswered;

/// What would lead Helm past its kubeconfig.
const OVERRIDES: &str = "APISERVER ASGROUPS ASUSER CAFILE CONTEXT INSECURE_SKIP_TLS_VERIFY TLS_SERVER_NAME TOKEN";

pub struct Proxy {
    folder: TempDir,
    /// The server ends when this is dropped.
    _running: oneshot::Sender<()>,
}

struct Server {
    prefix: String,
    capabilities: Capabilities,
    reads: Arc<Reads>,
    /// The aggregated answers to `/apis` and `/api`, for which Helm asks several times.
    aggregated: [OnceLock<Bytes>; 2],
}

impl Proxy {
    pub fn start(capabilities: Capabilities, reads: Arc<Reads>) -> io::Result<Self> {
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).map_err(io::Error::other)?;
        let prefix = format!("/{:032x}", u128::from_ne_bytes(secret));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let folder = tempfile::Builder::new().permissions(private).tempdir()?;
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "it",
            "clusters": [{"name": "it", "cluster": {"server": format!("http://{}{prefix}", listener.local_addr()?)}}],
            "contexts": [{"name": "it", "context": {"cluster": "it"}}],
        });
        fs::write(folder.path().join("kubeconfig"), kubeconfig.to_string())?;
        // A file where Helm would make its cache, which it would sync to disk a group at a time.
        fs::write(folder.path().join("cache"), "")?;

        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let server = Arc::new(Server { prefix, capabilities, reads, aggregated: Default::default() });
        let (running, ended) = oneshot::channel();
        std::thread::Builder::new().spawn(move || {
            runtime.spawn(server.serve(listener));
            let _ = runtime.block_on(ended);
        })?;
        Ok(Self { folder, _running: running })
    }

    pub fn connect(&self, helm: &mut Command) {
        for name in OVERRIDES.split(' ') {
            helm.env_remove(format!("HELM_KUBE{name}"));
        }
        helm.env("KUBECONFIG", self.folder.path().join("kubeconfig"))
            .env("KUBECACHEDIR", self.folder.path().join("cache"));
        helm.env("HELM_DRIVER", "secret").env("HELM_BURST_LIMIT", "100000").env("HELM_QPS", "100000");
    }
}

impl Server {
    async fn serve(self: Arc<Self>, listener: TcpListener) -> io::Result<()> {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        loop {
            let ((stream, _), server) = (listener.accept().await?, self.clone());
            stream.set_nodelay(true)?;
            let service = service_fn(move |request| server.clone().respond(request));
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    }

    async fn respond(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<Full<Bytes>>, Infallible> {
        let path = request.uri().path().strip_prefix(&self.prefix).filter(|_| request.method() == Method::GET);
        let accepted = request.headers().get(header::ACCEPT).and_then(|it| it.to_str().ok()).unwrap_or_default();
        if let Some(is_core) = path.filter(|path| matches!(*path, "/api" | "/apis")).map(|path| path == "/api")
            && discovery::may_aggregate(&self.capabilities, accepted)
        {
            let make = || discovery::aggregated(&self.capabilities, is_core).to_string().into();
            return Ok(response(200, AGGREGATED, self.aggregated[usize::from(is_core)].get_or_init(make).clone()));
        }
        let answer = match path.map(str::to_owned) {
            Some(path) => tokio::task::spawn_blocking(move || self.get(&path)).await.ok(),
            None => None,
        };
        let refused = || Err(Unanswered { code: 403, message: "a render may only read".into() });
        let status = |code: u16, reason: &str, message: &str| {
            (
                code,
                json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "reason": reason, "message": message}),
            )
        };
        let (code, body) = match answer.unwrap_or_else(refused) {
            Ok(Some(found)) => (200, found),
            Ok(None) => status(404, "NotFound", "the server could not find the requested resource"),
            Err(Unanswered { code: 403, message }) => status(403, "Forbidden", &message),
            Err(Unanswered { message, .. }) => status(503, "ServiceUnavailable", &message),
        };
        Ok(response(code, "application/json", body.to_string().into()))
    }

    fn get(&self, path: &str) -> Result<Option<Value>, Unanswered> {
        let steps: Vec<_> = path.split('/').skip(1).map(|step| percent_decode_str(step).decode_utf8_lossy()).collect();
        let (group, version, rest) = match *Vec::from_iter(steps.iter().map(|step| &**step)) {
            ["version"] => return Ok(Some(self.capabilities.version.clone())),
            ["api"] => return Ok(Some(json!({"kind": "APIVersions", "versions": ["v1"]}))),
            ["apis"] => return Ok(Some(discovery::groups(&self.capabilities))),
            ["api", version, ref rest @ ..] => ("", version, rest.to_vec()),
            ["apis", group, version, ref rest @ ..] => (group, version, rest.to_vec()),
            _ => return Ok(None),
        };
        if discovery::is_silent(&self.capabilities, group, version) {
            return Err(Unanswered { code: 503, message: format!("{group}/{version} does not answer") });
        }
        let (namespace, plural, name) = match *rest {
            [] => return Ok(discovery::resources(&self.capabilities, group, version)),
            ["namespaces", namespace, plural] => (namespace, plural, ""),
            ["namespaces", namespace, plural, name] => (namespace, plural, name),
            [plural] => ("", plural, ""),
            [plural, name] => ("", plural, name),
            _ => return Ok(None),
        };
        // A subresource reads as a kind in a Namespace, and a kind in none has no object of any name.
        let is_placed =
            |api: &Api| if namespace.is_empty() { !api.namespaced || name.is_empty() } else { api.namespaced };
        match discovery::apis(&self.capabilities, group, version).find(|api| api.plural == plural && is_placed(api)) {
            Some(api) => self.reads.ask(&Lookup {
                api: api.clone(),
                namespace: namespace.into(),
                name: name.into(),
                selector: None,
            }),
            None => Ok(None),
        }
    }
}

fn response(code: u16, form: &str, body: Bytes) -> Response<Full<Bytes>> {
    Response::builder().status(code).header(header::CONTENT_TYPE, form).body(body.into()).unwrap_or_default()
}
