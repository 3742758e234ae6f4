//! A client for the API server: bounded retries, warnings, and the server's clock.

mod ahead;
mod call;
mod config;
mod discovery;
mod facts;
mod read;
mod stream;
mod transport;
mod window;

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Request, Response, header};
use http_body_util::{BodyExt, Full};
use jiff::{SignedDuration, Timestamp};
use lockage_core::mask::Secrets;
use lockage_core::refusal::{Meaning, Refusal};
use tower::{BoxError, ServiceExt};

pub use self::call::{Call, Endpoint, PatchType};
pub use self::config::Connection;
pub use self::discovery::{Catalogue, Served};
pub(crate) use self::read::{Listing, first_page};
pub use self::stream::{Change, Stream};
pub use self::transport::{Body, Transport};
use self::window::Window;
use crate::lease::Tenure;
use crate::{Error, Event, Listener, Relay};

/// How many requests are in flight at most. One that is told to back off keeps its place while it waits.
pub const WINDOW: usize = 32;

/// Until the server has answered once, silence means that it is not there.
const FIRST_ANSWER: Duration = Duration::from_secs(8);
/// Above the server's own limit of a minute, so that its more helpful error arrives first.
const LATER_ANSWER: Duration = Duration::from_secs(70);
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(50), Duration::from_millis(400)];
const THROTTLED_RETRIES: usize = 5;

/// A connection to one cluster, for one run. Clones share it.
#[derive(Clone)]
pub struct Cluster {
    transport: Transport,
    shared: Arc<Shared>,
    window: Arc<Window>,
    /// Nothing is written unless these Leases are held.
    tenures: Vec<Tenure>,
    /// The user that each request impersonates.
    user: Option<Arc<str>>,
    pub(crate) relay: Option<Relay>,
    /// See [`Self::scouting`].
    scouts: bool,
}

struct Shared {
    server: String,
    namespace: String,
    listener: Listener,
    reached: AtomicBool,
    /// Seconds that the server's clock is ahead of ours.
    skew: AtomicI64,
    warned: Mutex<HashSet<String>>,
    secrets: Mutex<Secrets>,
    groups: Mutex<discovery::Groups>,
    ahead: Mutex<ahead::Ahead>,
}

/// Locks a mutex under which no update can be left half done, so that it is still sound when it was poisoned.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Cluster {
    /// Reads the kubeconfig and runs its credential plugin. It sends no request yet.
    pub async fn connect(connection: &Connection, listener: Listener) -> Result<Self, Error> {
        let config = connection.config().await?;
        let authority = config.cluster_url.authority().map_or("", |authority| authority.as_str());
        let shared = Shared {
            server: authority.rsplit('@').next().unwrap_or_default().to_owned(),
            namespace: config.default_namespace.clone(),
            listener,
            reached: AtomicBool::new(false),
            skew: AtomicI64::new(0),
            warned: Mutex::default(),
            secrets: Mutex::default(),
            groups: Mutex::default(),
            ahead: Mutex::default(),
        };
        let built =
            tokio::task::spawn_blocking(|| transport::build(config)).await.unwrap_or_else(|panic| Err(panic.into()));
        let transport = built.map_err(|error| {
            // A failed plugin's error holds all that it printed, which may be a token.
            let why = error.to_string();
            let why = why.split("Output {").next().unwrap_or_default().trim_end_matches([' ', ':']);
            Error::Kubeconfig(format!("cannot use the kubeconfig: {why}; check that kubectl works with it"))
        })?;
        let window = Arc::new(Window::new(WINDOW));
        Ok(Self {
            transport,
            shared: Arc::new(shared),
            window,
            tenures: Vec::new(),
            user: None,
            relay: None,
            scouts: false,
        })
    }

    /// The same connection for another run, which starts with no discovery, warnings or secrets, and its own window.
    pub fn fork(&self, listener: Listener) -> Self {
        let shared = Shared {
            server: self.shared.server.clone(),
            namespace: self.shared.namespace.clone(),
            listener,
            reached: AtomicBool::new(self.shared.reached.load(Relaxed)),
            skew: AtomicI64::new(self.shared.skew.load(Relaxed)),
            warned: Mutex::default(),
            secrets: Mutex::default(),
            groups: Mutex::default(),
            ahead: Mutex::default(),
        };
        Self { shared: Arc::new(shared), window: Arc::new(Window::new(WINDOW)), ..self.clone() }
    }

    /// Makes every request as `user`, whom the connection's own user must be allowed to impersonate.
    pub fn acting_as(self, user: &str) -> Self {
        Self { user: Some(user.into()), ..self }
    }

    /// Has rollouts hear of changes from `relay`, and open no watch of their own.
    pub fn relayed(self, relay: Relay) -> Self {
        Self { relay: Some(relay), ..self }
    }

    /// Puts something between the client and the network, such as faults in a test.
    pub fn layered(self, layer: impl FnOnce(Transport) -> Transport) -> Self {
        Self { transport: layer(self.transport), ..self }
    }

    pub(crate) fn under(&self, tenure: Tenure) -> Self {
        Self { tenures: [&self.tenures[..], &[tenure]].concat(), ..self.clone() }
    }

    /// A clone whose requests do not queue behind this one's.
    pub(crate) fn with_own_window(&self) -> Self {
        Self { window: Arc::new(Window::new(1)), tenures: Vec::new(), ..self.clone() }
    }

    /// The server's host and port.
    pub fn server(&self) -> &str {
        &self.shared.server
    }

    /// The namespace of the kubeconfig's context.
    pub fn default_namespace(&self) -> &str {
        &self.shared.namespace
    }

    /// The time by the server's clock, to within two seconds.
    pub fn now(&self) -> Timestamp {
        let now = Timestamp::now();
        now.checked_add(SignedDuration::from_secs(self.shared.skew.load(Relaxed))).unwrap_or(now)
    }

    /// The values that this run must not show.
    pub fn secrets(&self) -> MutexGuard<'_, Secrets> {
        locked(&self.shared.secrets)
    }

    pub fn tell(&self, event: Event) {
        (self.shared.listener)(event);
    }

    /// Tells a warning, unless it has been told before.
    pub fn warn(&self, warning: &str) {
        let warning = self.secrets().scrub(warning);
        if locked(&self.shared.warned).insert(warning.clone()) {
            self.tell(Event::Warning(warning));
        }
    }

    async fn send_afresh(&self, call: &Call) -> Result<Bytes, Refusal> {
        let mut place = self.window.enter().await;
        let (mut pauses, mut throttled) = (RETRY_PAUSES.iter(), 0);
        loop {
            for tenure in self.tenures.iter().filter(|_| call.writes()) {
                tenure.secure().await?;
            }
            let (refusal, retry_after) = match self.attempt(call).await {
                Ok(body) => return Ok(body),
                Err(failure) => failure,
            };
            if refusal.code == 429 {
                place.throttled();
            }
            let pause = match refusal.code {
                429 if throttled < THROTTLED_RETRIES => {
                    throttled += 1;
                    if throttled == 2 {
                        self.warn("the API server asks for a slower pace, so this run is backing off");
                    }
                    Some(retry_after.unwrap_or(RETRY_PAUSES[1]))
                }
                // Each try of a webhook that does not answer takes its whole time-out.
                _ if refusal.meaning() != Meaning::Unavailable || refusal.message.contains("webhook") => None,
                0 if !self.shared.reached.load(Relaxed) && refusal.message.contains("timed out") => None,
                _ => pauses.next().copied(),
            };
            let Some(pause) = pause else { return Err(refusal) };
            tokio::time::sleep(pause).await;
        }
    }

    async fn attempt(&self, call: &Call) -> Result<Bytes, (Refusal, Option<Duration>)> {
        let response = self.open(call).await.map_err(|refusal| (refusal, None))?;
        let (head, body) = response.into_parts();
        let body = match tokio::time::timeout(2 * LATER_ANSWER, body.collect()).await {
            Ok(Ok(body)) => body.to_bytes(),
            Ok(Err(error)) => return Err((self.no_answer(&error), None)),
            Err(_) => return Err((self.no_answer(&"the answer timed out".into()), None)),
        };
        if head.status.is_success() {
            return Ok(body);
        }
        let seconds = head.headers.get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse::<u64>().ok());
        let mut refusal = Refusal::from_response(head.status.as_u16(), &body);
        // A create is conditional on nothing but its name. This is admission losing a race to update a quota's count:
        // nothing was made, and callers must not read it as the 409 which says that the object exists.
        if call.creates() && refusal.reason == "Conflict" {
            refusal.code = 503;
        }
        Err((refusal, seconds.map(|seconds| Duration::from_secs(seconds.min(5)))))
    }

    /// Sends the request once, and returns when the answer begins.
    pub(crate) async fn open(&self, call: &Call) -> Result<Response<Body>, Refusal> {
        let request = self
            .user
            .iter()
            .fold(Request::builder(), |request, user| request.header("impersonate-user", &**user))
            .method(&call.method)
            .uri(&call.uri)
            .header(header::USER_AGENT, concat!("lockage/", env!("CARGO_PKG_VERSION")))
            .header(header::ACCEPT, call.accept)
            .header(header::CONTENT_TYPE, call.content_type)
            .body(Full::new(call.body.clone()))
            .map_err(|error| Refusal { code: 400, message: error.to_string(), ..Refusal::default() })?;
        let patience = if self.shared.reached.load(Relaxed) { LATER_ANSWER } else { FIRST_ANSWER };
        let answer = tokio::time::timeout(patience, self.transport.clone().oneshot(request)).await;
        let response =
            answer.unwrap_or_else(|_| Err("the request timed out".into())).map_err(|error| self.no_answer(&error))?;
        self.shared.reached.store(true, Relaxed);
        self.read_headers(response.headers(), call.quiet);
        Ok(response)
    }

    fn no_answer(&self, error: &BoxError) -> Refusal {
        let first: &(dyn std::error::Error + 'static) = error.as_ref();
        let root = std::iter::successors(Some(first), |error| error.source()).last().unwrap_or(first).to_string();
        let root = root.replace("deadline has elapsed", "the connection timed out");
        Refusal::no_answer(format!("no answer from {}: {root}", self.shared.server))
    }

    fn read_headers(&self, headers: &HeaderMap, quiet: bool) {
        let date = headers
            .get(header::DATE)
            .and_then(|date| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).ok());
        if let Some(date) = date {
            // The header counts whole seconds, so a small difference is no skew.
            let skew = date.as_second() - Timestamp::now().as_second();
            self.shared.skew.store(if skew.abs() > 2 { skew } else { 0 }, Relaxed);
        }
        for warning in headers.get_all(header::WARNING).iter().filter(|_| !quiet) {
            let warning = String::from_utf8_lossy(warning.as_bytes());
            let quoted = warning.strip_prefix("299 - ").unwrap_or(&warning);
            self.warn(&serde_json::from_str::<String>(quoted).unwrap_or_else(|_| quoted.to_owned()));
        }
    }
}
