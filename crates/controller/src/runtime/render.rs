//! What a render is asked for in the controller, and the ConfigMaps and Secrets that it is held to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use lockage_core::api::{AppSpec, DataKind, Pins};
use lockage_core::object::digest::Hasher;
use lockage_core::{AppId, Object};
use lockage_engine::Error;
use lockage_engine::cluster::{Cluster, data_of};
use lockage_source::{NO_SUCH_OBJECT, ReadObject, Request};
use serde_json::json;

use super::controller::Controller;
use crate::sources;

/// For one download, or one run of a program.
const PATIENCE: Duration = Duration::from_secs(120);

impl Controller {
    /// For `app` of `cluster`, which has this `spec`.
    pub fn render_request(&self, cluster: &Cluster, app: &AppId, spec: &AppSpec) -> Request {
        let (own, home) = (cluster.clone(), app.namespace.clone());
        Request {
            app_name: app.name.clone(),
            namespace: spec.target_namespace.clone().unwrap_or_else(|| home.clone()),
            read_object: Some(sources::reader(move || Ok(own.clone()), home)),
            timeout: Some(PATIENCE),
            confined: Some(self.settings.addresses),
            ..Request::default()
        }
    }
}

/// The ConfigMaps and Secrets that go into a Fleet's content, each read once, by `KIND/NAME`.
#[derive(Default)]
pub struct Inputs(BTreeMap<String, Arc<Option<Object>>>);

impl Inputs {
    /// Those of `spec`. What has not been read yet is read in `home` of `hub`.
    pub async fn of(&mut self, spec: &AppSpec, hub: &Cluster, home: &str) -> Result<Self, Error> {
        self.named(spec.inputs(), hub, home).await
    }

    pub async fn named(&mut self, all: BTreeSet<(DataKind, &str)>, hub: &Cluster, home: &str) -> Result<Self, Error> {
        let mut own = BTreeMap::new();
        for (kind, name) in all {
            let key = format!("{}/{name}", kind.name());
            let object = match self.0.get(&key) {
                Some(known) => known.clone(),
                None => Arc::new(hub.find_holder(kind.name(), home, name).await?),
            };
            self.0.insert(key.clone(), object.clone());
            own.insert(key, object);
        }
        Ok(Self(own))
    }

    /// A Secret's UID goes into its pin, so that whoever may not read the Secret cannot test a guess at its values.
    pub fn pins(&self) -> Pins {
        let pin = |object: &Object| {
            let salt = if object.kind() == "Secret" { object.uid() } else { "" };
            Hasher::default().value(&json!([salt, object["data"], object["binaryData"]])).finish().to_string()
        };
        self.0.iter().map(|(key, object)| (key.clone(), (**object).as_ref().map_or("absent".into(), pin))).collect()
    }

    /// They differ after any write, and say nothing of the content.
    pub fn versions(&self) -> Vec<Option<(&str, &str)>> {
        self.0.values().map(|object| (**object).as_ref().map(|it| (it.uid(), it.resource_version()))).collect()
    }

    /// Has `request` read these as they were, and only credentials from the cluster.
    pub fn supply(self, request: &mut Request) {
        let otherwise = request.read_object.take();
        let read: ReadObject = Arc::new(move |kind, name| match (self.0.get(&format!("{kind}/{name}")), &otherwise) {
            (None, Some(read)) => read(kind, name),
            (known, _) => known.and_then(|it| (**it).as_ref()).map(data_of).ok_or_else(|| NO_SUCH_OBJECT.to_owned()),
        });
        request.read_object = Some(read);
    }
}
