//! Makes fields ours before an apply, so that the apply can remove them.
//!
//! A server-side apply removes only what the same manager applied before. Two cases need more: the fields of the
//! deployer that an object is adopted from, and a default that the new manifest makes invalid.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::fields::{self, Managed};
use crate::id::kinds;
use crate::object::{entries, text};
use crate::{Object, keys, pointer};

/// Managers that write an object from its manifest. All others (`kubectl edit`, the app itself) write at run time.
const DEPLOYERS: [&str; 12] = [
    "kubectl",
    "kubectl-client-side-apply",
    "kubectl-last-applied",
    "kubectl-create",
    "kubectl-replace",
    "helm",
    "kapp",
    "helm-controller",
    "kustomize-controller",
    "argocd-controller",
    "argocd-application-controller",
    keys::RELEASED_MANAGER,
];

/// What one write takes over.
#[derive(Clone, Copy)]
pub struct Takeover<'a> {
    live: &'a Object,
    adopting: bool,
    /// The strategy, under `spec`, whose defaulted `rollingUpdate` must go.
    strategy: Option<&'static str>,
}

impl<'a> Takeover<'a> {
    /// None when a plain apply of `wanted` will do.
    pub fn of(live: &'a Object, wanted: &Object, adopting: bool) -> Option<Self> {
        let strategy = match live.gk() {
            kinds::DEPLOYMENT => Some("strategy"),
            kinds::STATEFUL_SET => Some("updateStrategy"),
            _ => None,
        };
        let strategy = strategy.filter(|field| {
            let (old, new) = (&live["spec"][field], &wanted["spec"][field]);
            matches!(text(&new["type"]), "Recreate" | "OnDelete")
                && new["rollingUpdate"].is_null()
                && !old["rollingUpdate"].is_null()
        });
        let takeover = Self { live, adopting, strategy };
        (strategy.is_some() || !takeover.deployers().is_empty()).then_some(takeover)
    }

    fn takes(&self, entry: Managed<'_>) -> bool {
        self.adopting && entry.subresource().is_empty() && DEPLOYERS.contains(&entry.manager())
    }

    /// The managers whose fields become ours.
    pub fn deployers(&self) -> BTreeSet<&'a str> {
        fields::all(self.live).filter(|entry| self.takes(*entry)).map(Managed::manager).collect()
    }

    /// The JSON patch to send before the apply. It changes no field, only who owns them.
    pub fn patch(&self) -> Value {
        let is_ours = |entry: Managed<'_>| self.takes(entry) || (entry.manager() == keys::MANAGER && entry.is_apply());
        let (taken, others): (Vec<_>, Vec<_>) = fields::all(self.live).partition(|entry| is_ours(*entry));
        let version = taken.first().map_or(self.live.api_version(), |entry| entry.api_version());
        let mut set = json!({});
        taken
            .iter()
            .filter(|entry| entry.api_version() == version)
            .for_each(|entry| fields::union(&mut set, &as_stored(*entry)));
        let mut managed: Vec<Value> = others.iter().map(|entry| entry.0.clone()).collect();
        if let Some(strategy) = self.strategy {
            let rolling = json!({"f:rollingUpdate": {"f:maxSurge": {}, "f:maxUnavailable": {}, "f:partition": {}}});
            fields::union(&mut set, &json!({"f:spec": {format!("f:{strategy}"): rolling}}));
            for entry in &mut managed {
                pointer::remove(entry, &format!("/fieldsV1/f:spec/f:{strategy}/f:rollingUpdate"));
            }
        }
        managed.push(json!({
            "manager": keys::MANAGER, "operation": "Apply", "apiVersion": version, "fieldsType": "FieldsV1", "fieldsV1": set,
        }));
        json!([
            {"op": "replace", "path": "/metadata/resourceVersion", "value": self.live.resource_version()},
            {"op": "add", "path": "/metadata/managedFields", "value": managed},
        ])
    }

    /// A dry run cannot follow one request with another, so the outcome is foretold in two steps. First, `payload` is
    /// dry-run in this form, which the server accepts without the takeover.
    pub fn first_dry_run(&self, mut payload: Object) -> Object {
        if let Some(strategy) = self.strategy {
            payload.set(&["spec", strategy, "type"], self.live["spec"][strategy]["type"].clone());
        }
        payload
    }

    /// Second, this JSON patch is dry-run: the first answer less what the takeover removes. The server then puts back
    /// its defaults and validates the whole.
    pub fn second_dry_run(&self, answer: &Object, payload: &Object) -> Value {
        let (mut doomed, mut spared) = (BTreeSet::new(), BTreeSet::new());
        for entry in fields::all(answer) {
            let owned = Managed(&json!({"fieldsV1": as_stored(entry)})).pointers(answer);
            if self.takes(entry) { &mut doomed } else { &mut spared }.extend(owned);
        }
        let is_spared = |at: &String| {
            let below = format!("{at}/");
            spared.contains(at)
                || spared.range(below.clone()..).next().is_some_and(|next: &String| next.starts_with(&below))
        };
        let doomed: Vec<String> = doomed.into_iter().filter(|at| !is_spared(at)).collect();
        // A struct goes with its last field, though no manager lists the struct itself.
        let parents = doomed.iter().flat_map(|at| at.match_indices('/').skip(1).map(|(end, _)| at[..end].to_owned()));
        let emptied: Vec<String> =
            parents.filter(|at| !is_spared(at) && !matches!(&**at, "/metadata" | "/spec")).collect();

        let mut foretold = answer.clone();
        pointer::remove_all(&mut foretold, [doomed, emptied].concat());
        if let Some(strategy) = self.strategy {
            foretold.set(&["spec", strategy], payload["spec"][strategy].clone());
        }
        foretold.take(&["metadata", "resourceVersion"]);
        json!([{"op": "replace", "path": "", "value": foretold}])
    }
}

/// An entry's field set, with `stringData` under the name that its keys are stored by.
fn as_stored(entry: Managed<'_>) -> Value {
    let mut set = json!({});
    for (key, below) in entries(entry.set()) {
        fields::union(&mut set[if key == "f:stringData" { "f:data" } else { key }], below);
    }
    set
}
