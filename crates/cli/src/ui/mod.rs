//! The dashboard's server: who may ask, and for what.
//!
//! It acts with the user's credentials, so it must answer nobody else. Loopback keeps other machines out, the token
//! other users and other sites, and the Host check a site that points its own name at 127.0.0.1.

mod data;

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use lockage_controller::http::{Request, Response};
use lockage_core::digest::Hasher;
use lockage_engine::cluster::Cluster;

use crate::exit::Failure;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; \
                      form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

const ASSETS: [(&str, &str, &str); 5] = [
    ("/", "text/html", include_str!("assets/index.html")),
    ("/style.css", "text/css", include_str!("assets/style.css")),
    ("/main.js", "text/javascript", include_str!("assets/main.js")),
    ("/parts.js", "text/javascript", include_str!("assets/parts.js")),
    ("/pages.js", "text/javascript", include_str!("assets/pages.js")),
];

/// An answer is used again for this many times as long as it took, so that open pages never keep a cluster busy.
const REST: u32 = 4;
const FRESH: Duration = Duration::from_secs(1);

pub struct Dashboard {
    cluster: Cluster,
    /// Empty for all of them.
    namespace: String,
    port: u16,
    token: String,
    /// By path, with the time until which each is used.
    answers: RefCell<HashMap<String, (Instant, String)>>,
}

impl Dashboard {
    pub fn new(cluster: Cluster, namespace: String, port: u16) -> Result<Self, Failure> {
        let mut random = [0; 16];
        getrandom::fill(&mut random)
            .map_err(|error| Failure::Other(format!("the system gives no random numbers: {error}")))?;
        Ok(Self {
            cluster,
            namespace,
            port,
            token: format!("{:032x}", u128::from_le_bytes(random)),
            answers: RefCell::default(),
        })
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.port, self.token)
    }

    pub async fn answer(&self, request: Request) -> Response {
        let mut response = self.route(&request).await;
        let protections = [
            ("content-security-policy", POLICY),
            ("x-content-type-options", "nosniff"),
            ("referrer-policy", "no-referrer"),
            ("cache-control", "no-store"),
        ];
        response.headers.extend(protections.map(|(name, value)| (name, value.to_owned())));
        response
    }

    async fn route(&self, request: &Request) -> Response {
        let host = request.header("host").unwrap_or_default();
        if !["127.0.0.1", "localhost"].iter().any(|name| host == format!("{name}:{}", self.port)) {
            return Response::text(403, "open the address that `lockage ui` printed\n");
        }
        // Cookies are shared between ports, so each dashboard has its own name.
        let cookie = format!("lockage-{}=", self.port);
        let cookies = request
            .header("cookie")
            .unwrap_or_default()
            .split(';')
            .filter_map(|pair| pair.trim().strip_prefix(&cookie));
        let mut offered = request.query.split('&').filter_map(|pair| pair.strip_prefix("token=")).chain(cookies);
        // Hashes are compared, so that the time taken says nothing of the token.
        let hash = |text: &str| Hasher::default().text(text).finish();
        if !offered.any(|token| hash(token) == hash(&self.token)) {
            return Response::text(403, "open the address that `lockage ui` printed, with its token\n");
        }
        if let Some((_, content_type, body)) = ASSETS.iter().find(|(path, ..)| *path == request.path) {
            let mut response = Response::new(200, content_type, *body);
            response.headers.push(("set-cookie", format!("{cookie}{}; HttpOnly; SameSite=Strict; Path=/", self.token)));
            return response;
        }
        let started = Instant::now();
        self.answers.borrow_mut().retain(|_, (until, _)| *until > started);
        if let Some((_, body)) = self.answers.borrow().get(&request.path) {
            return Response::new(200, "application/json", body.clone());
        }
        match data::at(&self.cluster, &self.namespace, &request.path).await {
            None => Response::text(404, "there is no such page\n"),
            Some(Err(error)) => Response::text(502, self.cluster.secrets().scrub(&error.to_string())),
            Some(Ok(document)) => {
                let (until, body) = (Instant::now() + FRESH.max(started.elapsed() * REST), document.to_string());
                self.answers.borrow_mut().insert(request.path.clone(), (until, body.clone()));
                Response::new(200, "application/json", body)
            }
        }
    }
}
