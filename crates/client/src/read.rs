//! Answers as objects: one, or a list of them page by page.

use lockage_core::object::refusal::Refusal;
use lockage_core::object::salvage;
use lockage_core::{Object, ObjectRef, parallel};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::call::{Call, Endpoint};
use crate::client::Client;

const PAGE: &str = "1000";
/// How many objects are worth a thread.
const BATCH: usize = 25;

#[derive(Deserialize)]
struct Page {
    #[serde(default)]
    metadata: PageMetadata,
    items: Option<Vec<Box<RawValue>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PageMetadata {
    resource_version: String,
    r#continue: String,
}

/// A list or a page of one, kept as text, which takes far less memory than its objects would.
#[derive(Default)]
pub struct Listing {
    endpoint: Option<Endpoint>,
    items: Vec<Box<RawValue>>,
    pub version: String,
}

impl Listing {
    /// Adds the page that follows.
    pub fn append(&mut self, mut page: Self) {
        self.items.append(&mut page.items);
        (self.endpoint, self.version) = (page.endpoint, page.version);
    }

    pub fn parse(self) -> impl Iterator<Item = Object> {
        let Self { endpoint, items, .. } = self;
        items.into_iter().filter_map(move |raw| Some(endpoint.as_ref()?.typed(salvage::parse(&raw))))
    }

    /// What `reduce` keeps of each object. A long list is spread over the cores.
    pub fn filter_map<T: Send>(self, reduce: impl Fn(Object) -> Option<T> + Sync) -> impl Iterator<Item = T> {
        let one = |raw: &RawValue| reduce(self.endpoint.as_ref()?.typed(salvage::parse(raw)));
        let batches = Vec::from_iter(self.items.chunks(BATCH));
        parallel::map(&batches, |batch| Vec::from_iter(batch.iter().filter_map(|raw| one(raw)))).into_iter().flatten()
    }
}

/// The call with which a list begins.
pub fn first_page(list: &Call) -> Call {
    list.clone().with("limit", PAGE)
}

/// The parser's own words could quote a Secret, so only the position is kept.
fn garbled(error: serde_json::Error) -> Refusal {
    Refusal::no_answer(format!(
        "the answer is not Kubernetes' JSON (at line {}, column {})",
        error.line(),
        error.column()
    ))
}

impl Endpoint {
    /// A list's items, and answers with metadata alone, do not say what kind they are.
    pub fn typed(&self, mut object: Object) -> Object {
        if object.kind() != self.kind.kind {
            object.set(&["apiVersion"], self.api_version());
            object.set(&["kind"], self.kind.kind.as_str());
        }
        object
    }
}

impl Client {
    pub async fn json<T: DeserializeOwned>(&self, call: &Call) -> Result<T, Refusal> {
        serde_json::from_slice(&self.send(call).await?).map_err(garbled)
    }

    /// None when the server says that there is no such thing.
    pub async fn find<T: DeserializeOwned>(&self, call: &Call) -> Result<Option<T>, Refusal> {
        match self.json(call).await {
            Err(refusal) if refusal.code == 404 => Ok(None),
            other => other.map(Some),
        }
    }

    pub async fn get(&self, endpoint: &Endpoint, id: &ObjectRef) -> Result<Option<Object>, Refusal> {
        self.find(&endpoint.get(id)).await
    }

    /// Hands over each item as it is parsed, so that a long list is never in memory whole. Returns the list's
    /// resource version.
    pub async fn each(
        &self,
        endpoint: &Endpoint,
        list: &Call,
        mut item: impl FnMut(Object),
    ) -> Result<String, Refusal> {
        self.pages(endpoint, list, |page| page.parse().for_each(&mut item)).await
    }

    pub async fn listing(&self, endpoint: &Endpoint, list: &Call) -> Result<Listing, Refusal> {
        let mut whole = Listing::default();
        self.pages(endpoint, list, |page| whole.append(page)).await?;
        Ok(whole)
    }

    /// Hands over each page as it comes. Returns the list's resource version.
    pub async fn pages(
        &self,
        endpoint: &Endpoint,
        list: &Call,
        mut take: impl FnMut(Listing),
    ) -> Result<String, Refusal> {
        let mut token = String::new();
        loop {
            let (page, next) = self.page(endpoint, list, &token).await?;
            let version = page.version.clone();
            take(page);
            let Some(next) = next else { return Ok(version) };
            token = next;
        }
    }

    /// The page that `token` names, or the first if that is empty, and the token of the next.
    pub(crate) async fn page(
        &self,
        endpoint: &Endpoint,
        list: &Call,
        token: &str,
    ) -> Result<(Listing, Option<String>), Refusal> {
        let call = if token.is_empty() { first_page(list) } else { first_page(list).with("continue", token) };
        let Page { metadata, items } = self.json(&call).await?;
        let (endpoint, items) = (Some(endpoint.clone()), items.unwrap_or_default());
        let next = Some(metadata.r#continue).filter(|token| !token.is_empty());
        Ok((Listing { endpoint, items, version: metadata.resource_version }, next))
    }

    pub(crate) async fn version_of(&self, list: &Call) -> Result<String, Refusal> {
        Ok(self.json::<Page>(list).await?.metadata.resource_version)
    }

    pub async fn list(&self, endpoint: &Endpoint, list: &Call) -> Result<Vec<Object>, Refusal> {
        let mut objects = Vec::new();
        self.each(endpoint, list, |object| objects.push(object)).await?;
        Ok(objects)
    }
}
