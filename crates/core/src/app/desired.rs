//! What an App object asks of the controller, in little memory.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{APPROVED, FINALIZER, Pin, RECONCILE};
use crate::api::{API_VERSION, AppSpec, DataKind};
use crate::object::digest::{Digest, Hasher};
use crate::object::{items, text};
use crate::{AppId, Object};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Debug, PartialEq)]
pub struct Desired {
    pub uid: String,
    pub generation: i64,
    pub deleted: Option<Timestamp>,
    pub has_finalizer: bool,
    pub reconcile: Option<String>,
    pub approved: Option<String>,
    pub pin: Option<Pin>,
    pub spec: Arc<DesiredSpec>,
}

#[derive(Debug, PartialEq)]
pub struct DesiredSpec {
    /// What only the controller reads. None if the spec cannot be read, and then nothing is done on its word.
    control: Option<AppSpec>,
    /// Whether all its objects are written in it, as they are to be applied.
    pub is_inline: bool,
    pub has_canary: bool,
    /// The ConfigMaps and Secrets that reading its sources takes.
    pub references: BTreeSet<(DataKind, String)>,
    /// The URL of the one whose commits it gives a status. A Fleet does that for its Apps.
    pub repository: Option<String>,
    /// Of all but the suspension.
    pub digest: Digest,
    /// As text, which takes a tenth of the memory of the parsed objects in it.
    json: Box<str>,
}

impl Desired {
    /// `earlier` is of the same App.
    pub fn of(app: &Object, earlier: Option<&Self>) -> Self {
        let generation = app.generation().unwrap_or_default();
        let same = earlier.filter(|earlier| earlier.generation == generation);
        Self {
            uid: app.uid().to_owned(),
            generation,
            deleted: text(&app["metadata"]["deletionTimestamp"]).parse().ok(),
            has_finalizer: items(&app["metadata"]["finalizers"]).iter().any(|finalizer| finalizer == FINALIZER),
            reconcile: app.annotation(RECONCILE).map(|token| crate::api::condition::clip(token, 256)),
            approved: app.annotation(APPROVED).map(str::to_owned),
            pin: Pin::of(app),
            spec: same
                .map_or_else(|| Arc::new(DesiredSpec::of(app.get("spec").unwrap_or(&json!({})))), |it| it.spec.clone()),
        }
    }

    /// The fields that only the controller reads, with their defaults where the spec is unreadable.
    pub fn control(&self) -> &AppSpec {
        static DEFAULTS: std::sync::LazyLock<AppSpec> = std::sync::LazyLock::new(AppSpec::default);
        self.spec.control.as_ref().unwrap_or(&DEFAULTS)
    }

    /// The revision that its Fleet has it bring back.
    pub fn rolls_back_to(&self) -> Option<u64> {
        self.control().fleet.as_ref()?.roll_back_to
    }

    pub fn is_readable(&self) -> bool {
        self.spec.control.is_some()
    }

    /// The whole App.
    pub fn object(&self, id: &AppId) -> Value {
        let mut app = json!({"apiVersion": API_VERSION, "metadata": {"name": id.name, "namespace": id.namespace}});
        app["spec"] = serde_json::from_str(&self.spec.json).unwrap_or_default();
        app
    }
}

impl DesiredSpec {
    fn of(written: &Value) -> Self {
        let mut spec = AppSpec::deserialize(written).ok();
        let mut hasher = Hasher::default();
        for (key, value) in crate::object::entries(written).filter(|(key, _)| !key.starts_with("suspen")) {
            hasher.text(key).value(value);
        }
        Self {
            is_inline: spec.iter().all(|spec| {
                spec.sources.iter().all(|source| source.inline.is_some())
                    && spec.post_build.is_none()
                    && spec.patches.is_empty()
                    && spec.images.is_empty()
            }),
            has_canary: spec.as_ref().is_some_and(|spec| spec.canary.is_some()),
            references: spec.as_ref().map(AppSpec::references).unwrap_or_default(),
            repository: spec
                .as_ref()
                .filter(|it| it.commit_status.is_some() && it.fleet.is_none())
                .and_then(|it| Some(it.repository()?.to_owned())),
            control: spec.as_mut().map(AppSpec::take_control),
            digest: hasher.finish(),
            json: written.to_string().into(),
        }
    }
}
