//! One run's view of a cluster: a [`Client`], with what the run has discovered, must not show, and has to say.

mod config;
mod data;
mod facts;
mod hub;
mod kubeconfig;
mod lists;
mod reporter;
mod stream;

use std::collections::BTreeSet;
use std::sync::{Arc, MutexGuard};

use bytes::Bytes;
use jiff::Timestamp;
pub use lockage_client::{
    Body, Call, Catalogue, Change, Contexts, Endpoint, MOST_IN_FLIGHT as WINDOW, PatchType, Served, Transport, locked,
};
use lockage_client::{Client, Discovery, Fence};
pub(crate) use lockage_client::{Listing, first_page};
use lockage_core::object::mask::Secrets;
use lockage_core::object::refusal::Refusal;
use lockage_core::release::chart::Capabilities;
use lockage_core::{AppId, GroupKind, Object, ObjectRef};
use serde::de::DeserializeOwned;
use tokio::sync::{Notify, OnceCell};

pub use self::config::Connection;
pub use self::data::{data_of, kubeconfig_in};
pub use self::lists::SharedLists;
use self::reporter::Reporter;
pub use self::stream::Stream;
use crate::error::Error;
use crate::event::{Event, Listener};

/// Stands in for a run's own watches. It is given a kind, a namespace and a bell, which it rings whenever one of the
/// app's members there may have changed, until what it returned is dropped.
pub type Relay = Arc<dyn Fn(&Arc<Endpoint>, &str, Arc<Notify>) -> Box<dyn Send> + Send + Sync>;

/// A connection to one cluster, for one run. Clones share it.
#[derive(Clone)]
pub struct Cluster {
    client: Client,
    discovery: Arc<Discovery>,
    reporter: Arc<Reporter>,
    /// What charts are told of the cluster. Only runs that are [`Self::beside`] each other keep it.
    apis: Arc<OnceCell<Capabilities>>,
    keeps_apis: bool,
    lists: Option<Arc<SharedLists>>,
    /// Those of a kubeconfig from a Secret, which every run masks.
    credentials: Arc<[String]>,
    hub: Option<Arc<Hub>>,
    pub(crate) relay: Option<Relay>,
}

/// The cluster that has the App, for a run in a remote one.
struct Hub {
    client: Client,
    app: AppId,
}

impl Cluster {
    /// Reads the kubeconfig and runs its credential plugin. It sends no request yet.
    pub async fn connect(connection: &Connection, listener: Listener) -> Result<Self, Error> {
        Ok(Self::new(&connection.client().await?, listener))
    }

    /// The same, for one of many contexts.
    pub async fn of_context(contexts: &Contexts, name: &str, listener: Listener) -> Result<Self, Error> {
        let connected = async { Client::connect(contexts.config(name)?).await };
        Ok(Self::new(&connected.await.map_err(|error| Error::Kubeconfig(error.0))?, listener))
    }

    /// A run on `client`'s connections, which starts with no discovery, warnings or secrets, and its own limiter.
    pub fn new(client: &Client, listener: Listener) -> Self {
        Self::reporting(client, Arc::new(Reporter::new(listener)))
    }

    fn reporting(client: &Client, reporter: Arc<Reporter>) -> Self {
        let warns = reporter.clone();
        let client = client.fork(Arc::new(move |warning| warns.warn(warning)));
        Self {
            client,
            discovery: Arc::default(),
            reporter,
            apis: Arc::default(),
            keeps_apis: false,
            lists: None,
            credentials: Arc::default(),
            hub: None,
            relay: None,
        }
    }

    /// The same connection for another run.
    pub fn fork(&self, listener: Listener) -> Self {
        Self { relay: self.relay.clone(), hub: self.hub.clone(), ..Self::new(&self.client, listener) }
            .hiding(self.credentials.clone())
    }

    fn hiding(self, credentials: Arc<[String]>) -> Self {
        credentials.iter().for_each(|credential| self.secrets().add(credential));
        Self { credentials, ..self }
    }

    /// The same for a run that is planned together with this one, and so shares what is discovered.
    pub fn beside(&self, listener: Listener) -> Self {
        Self { discovery: self.discovery.clone(), apis: self.apis.clone(), keeps_apis: true, ..self.fork(listener) }
    }

    /// For one look at one of the apps that `lists` are of. They must be of this cluster.
    pub fn sharing(self, lists: &Arc<SharedLists>) -> Self {
        Self { lists: Some(lists.clone()), ..self }
    }

    /// The app's part of a list that it shares with others, if it does.
    pub(crate) async fn shared_list(
        &self,
        of: (&Endpoint, &str),
        app: &AppId,
        is_metadata: bool,
    ) -> Option<Vec<Object>> {
        self.lists.as_ref()?.take(&self.client, of, app, is_metadata).await
    }

    /// It sends as this does, and its warnings are this run's.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Makes every request as `user`, whom the connection's own user must be allowed to impersonate.
    pub fn acting_as(self, user: &str) -> Self {
        Self { client: self.client.acting_as(user), ..self }
    }

    /// Has rollouts hear of changes from `relay`, and open no watch of their own.
    pub fn relayed(self, relay: Relay) -> Self {
        Self { relay: Some(relay), ..self }
    }

    /// Puts something between the client and the network, such as faults in a test.
    pub fn layered(self, layer: impl FnOnce(Transport) -> Transport) -> Self {
        Self { client: self.client.layered(layer), ..self }
    }

    pub(crate) fn fenced(&self, fence: &Fence) -> Self {
        Self { client: self.client.clone().fenced(fence.clone()), ..self.clone() }
    }

    /// The server's host and port.
    pub fn server(&self) -> &str {
        self.client.server()
    }

    /// The namespace of the kubeconfig's context.
    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// The time by the server's clock, to within two seconds.
    pub fn now(&self) -> Timestamp {
        self.client.now()
    }

    /// The values that this run must not show.
    pub fn secrets(&self) -> MutexGuard<'_, Secrets> {
        self.reporter.secrets()
    }

    pub fn tell(&self, event: Event) {
        self.reporter.tell(event);
    }

    /// Tells a warning, unless it has been told before.
    pub fn warn(&self, warning: &str) {
        self.reporter.warn(warning);
    }
}

/// Requests, each as the [`Client`]'s method of the same name.
impl Cluster {
    pub async fn send(&self, call: &Call) -> Result<Bytes, Refusal> {
        self.client.send(call).await
    }

    pub async fn json<T: DeserializeOwned>(&self, call: &Call) -> Result<T, Refusal> {
        self.client.json(call).await
    }

    pub async fn find<T: DeserializeOwned>(&self, call: &Call) -> Result<Option<T>, Refusal> {
        self.client.find(call).await
    }

    pub async fn get(&self, endpoint: &Endpoint, id: &ObjectRef) -> Result<Option<Object>, Refusal> {
        self.client.get(endpoint, id).await
    }

    pub async fn each(&self, endpoint: &Endpoint, list: &Call, item: impl FnMut(Object)) -> Result<String, Refusal> {
        self.client.each(endpoint, list, item).await
    }

    pub async fn list(&self, endpoint: &Endpoint, list: &Call) -> Result<Vec<Object>, Refusal> {
        self.client.list(endpoint, list).await
    }

    pub(crate) async fn listing(&self, endpoint: &Endpoint, list: &Call) -> Result<Listing, Refusal> {
        self.client.listing(endpoint, list).await
    }

    /// `version` follows the events.
    pub async fn watch<'a>(
        &self,
        endpoint: &'a Endpoint,
        list: &Call,
        version: &'a mut String,
    ) -> Result<Stream<'a>, Refusal> {
        Ok(Stream { watch: self.client.watch(endpoint.clone().into(), list, version).await?, version })
    }
}

/// Reads that are sent ahead of their need: see [`Client::prefetch`].
impl Cluster {
    pub(crate) fn send_ahead(&self, call: Call) {
        self.client.prefetch(call);
    }

    pub(crate) fn scouting(&self) -> Self {
        Self { client: self.client.prefetching(), ..self.clone() }
    }

    pub(crate) fn forget_reads_ahead(&self) {
        self.client.forget_prefetched();
    }

    pub(crate) fn forget_stale_reads_ahead(&self) {
        self.client.forget_stale_prefetched();
    }
}

/// The run's [`Discovery`], each as its method of the same name.
impl Cluster {
    pub async fn discover(&self, wanted: &BTreeSet<(GroupKind, String)>) -> Result<(), Error> {
        Ok(self.discovery.discover(&self.client, wanted).await?)
    }

    pub async fn rediscover(&self, kind: &GroupKind, version: &str) -> Served {
        self.discovery.rediscover(&self.client, kind, version).await
    }

    pub fn served(&self, kind: &GroupKind, version: &str) -> Served {
        self.discovery.served(kind, version)
    }

    pub async fn catalogue(&self) -> Result<Catalogue, Error> {
        Ok(Discovery::catalogue(&self.client).await?)
    }
}
