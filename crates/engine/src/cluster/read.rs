//! Answers as objects: one, or a list of them page by page.

use lockage_core::refusal::Refusal;
use lockage_core::{Object, ObjectRef, salvage};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::{Call, Cluster, Endpoint};

const PAGE: &str = "1000";

#[derive(Deserialize)]
struct Page<'a> {
    #[serde(default)]
    metadata: PageMetadata,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PageMetadata {
    resource_version: String,
    r#continue: String,
}

/// A whole list, kept as text, which takes far less memory than its objects would.
#[derive(Default)]
pub(crate) struct Listing {
    endpoint: Option<Endpoint>,
    items: Vec<Box<RawValue>>,
    pub version: String,
}

impl Listing {
    pub fn parse(self) -> impl Iterator<Item = Object> {
        let Self { endpoint, items, .. } = self;
        items.into_iter().filter_map(move |raw| Some(endpoint.as_ref()?.typed(salvage::parse(&raw))))
    }
}

pub(crate) fn first_page(list: &Call) -> Call {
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
    pub(crate) fn typed(&self, mut object: Object) -> Object {
        if object.kind() != self.kind.kind {
            object.set(&["apiVersion"], self.api_version());
            object.set(&["kind"], self.kind.kind.as_str());
        }
        object
    }
}

impl Cluster {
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
        self.each_unparsed(list, |raw| item(endpoint.typed(salvage::parse(raw)))).await
    }

    pub(crate) async fn listing(&self, endpoint: &Endpoint, list: &Call) -> Result<Listing, Refusal> {
        let mut items = Vec::new();
        let version = self.each_unparsed(list, |raw| items.push(raw.to_owned())).await?;
        Ok(Listing { endpoint: Some(endpoint.clone()), items, version })
    }

    async fn each_unparsed(&self, list: &Call, mut item: impl FnMut(&RawValue)) -> Result<String, Refusal> {
        let first = first_page(list);
        let mut call = first.clone();
        loop {
            let body = self.send(&call).await?;
            let page: Page<'_> = serde_json::from_slice(&body).map_err(garbled)?;
            page.items.into_iter().flatten().for_each(&mut item);
            if page.metadata.r#continue.is_empty() {
                return Ok(page.metadata.resource_version);
            }
            call = first.clone().with("continue", &page.metadata.r#continue);
        }
    }

    pub async fn list(&self, endpoint: &Endpoint, list: &Call) -> Result<Vec<Object>, Refusal> {
        let mut objects = Vec::new();
        self.each(endpoint, list, |object| objects.push(object)).await?;
        Ok(objects)
    }
}
