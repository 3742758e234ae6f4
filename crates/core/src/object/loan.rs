//! A field that a canary borrows: a Service's selector, or an HTTPRoute's rules.
//!
//! The write that changes the field also notes on the object what it was and who owned it. So every reader can see the
//! object as it will be again, and no app takes the loan for drift, whichever app the object belongs to.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::object::digest::{Digest, Hasher};
use crate::object::id::kinds;
use crate::object::{fields, items, items_mut, keys, text};
use crate::{AppId, Object};

/// The label by which a ReplicaSet tells its Pods from those of its Deployment's other templates.
pub const TEMPLATE_HASH: &str = "pod-template-hash";

#[derive(Serialize, Deserialize)]
pub struct Loan {
    pub to: AppId,
    before: Value,
    after: Digest,
    /// The entries of `managedFields` that had the field, each with nothing else.
    owners: Vec<Value>,
    /// For a route: each canary's Service, with the Service whose traffic it takes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    backends: BTreeMap<String, String>,
}

fn field_of(object: &Object) -> Option<&'static str> {
    match object.gk() {
        kinds::SERVICE => Some("selector"),
        kinds::HTTP_ROUTE => Some("rules"),
        _ => None,
    }
}

fn digest(value: &Value) -> Digest {
    Hasher::default().value(value).finish()
}

/// A JSON patch that changes these places of `live`, and fails if anything else has changed it.
fn patch(live: &Object, changes: [(&str, Value); 2]) -> Value {
    let version = ("/metadata/resourceVersion", live.resource_version().into());
    changes
        .into_iter()
        .chain([version])
        .map(|(path, value)| json!({"op": "add", "path": path, "value": value}))
        .collect()
}

impl Loan {
    pub fn on(object: &Object) -> Option<Self> {
        field_of(object).and_then(|_| serde_json::from_str(object.annotation(keys::LENT)?).ok())
    }

    /// Whether the field is as its borrower left it.
    pub fn is_intact(&self, live: &Object) -> bool {
        field_of(live).is_some_and(|field| digest(&live["spec"][field]) == self.after)
    }

    /// The JSON patch that gives the field of `live` this value, for `app`. It is sent as [`keys::CANARY_MANAGER`].
    pub fn take(live: &Object, app: &AppId, value: Value, backends: BTreeMap<String, String>) -> Value {
        let (mut plain, field) = (live.clone(), field_of(live).unwrap_or_default());
        undo(&mut plain);
        let key = format!("f:{field}");
        let owner = |entry: fields::Managed<'_>| {
            let mut owner = entry.0.clone();
            let spec = &entry.set()["f:spec"];
            owner["fieldsV1"] = json!({"f:spec": {&key: spec.get(&key)?}});
            // The server drops this mark from a set that has nothing else left.
            spec.get(".").into_iter().for_each(|mark| owner["fieldsV1"]["f:spec"]["."] = mark.clone());
            Some(owner)
        };
        let (before, owners) = (plain["spec"][field].clone(), fields::all(&plain).filter_map(owner).collect());
        let loan = Self { to: app.clone(), before, after: digest(&value), owners, backends };
        plain.set_annotation(keys::LENT, &json!(loan).to_string());
        let annotations = plain["metadata"]["annotations"].clone();
        patch(live, [(&format!("/spec/{field}"), value), ("/metadata/annotations", annotations)])
    }

    /// The next JSON patch that gives the field back. Whoever changes a value comes to own it, so a second patch
    /// restores the owners.
    pub fn give_back(live: &Object) -> Value {
        let (mut plain, field) = (live.clone(), field_of(live).unwrap_or_default());
        undo(&mut plain);
        let annotations = |object: &Object| ("/metadata/annotations", object["metadata"]["annotations"].clone());
        match plain["spec"][field] == live["spec"][field] {
            true => {
                let owners = plain["metadata"]["managedFields"].clone();
                patch(live, [("/metadata/managedFields", owners), annotations(&plain)])
            }
            false => patch(live, [(&format!("/spec/{field}"), plain["spec"][field].clone()), annotations(live)]),
        }
    }

    /// What someone else has made of the field meanwhile, less what is the canary's.
    fn salvage(&self, mut value: Value) -> Value {
        if let Some(selector) = value.as_object_mut().filter(|_| self.before.get(TEMPLATE_HASH).is_none()) {
            selector.remove(TEMPLATE_HASH);
        }
        for backends in items_mut(Some(&mut value)).iter_mut().filter_map(|rule| rule.get_mut("backendRefs")) {
            let stable_of = |backend: &Value| self.backends.get(text(&backend["name"]));
            let (canaries, mut others): (Vec<_>, Vec<_>) =
                items(backends).iter().cloned().partition(|it| stable_of(it).is_some());
            for canary in canaries {
                let is_stable = |it: &&mut Value| {
                    stable_of(&canary).is_some_and(|name| it["name"] == **name) && it["port"] == canary["port"]
                };
                if let Some(stable) = others.iter_mut().find(is_stable) {
                    stable["weight"] = (weight_of(stable) + weight_of(&canary)).into();
                }
            }
            *backends = others.into();
        }
        value
    }
}

pub fn weight_of(backend: &Value) -> u64 {
    backend["weight"].as_u64().map_or(1, |weight| weight.min(u32::MAX.into()))
}

/// Makes a lent object what it is once it is given back. Any other stays as it is.
pub fn undo(object: &mut Object) {
    let Some((loan, field)) = Loan::on(object).zip(field_of(object)) else { return };
    let value = if loan.is_intact(object) { loan.before.clone() } else { loan.salvage(object["spec"][field].clone()) };
    object.set(&["spec", field], value);
    object.take(&["metadata", "annotations", keys::LENT]);
    let (ours, others): (Vec<_>, Vec<_>) = fields::all(object).partition(|it| it.manager() == keys::CANARY_MANAGER);
    let is_still_ours = ours.iter().any(|entry| entry.set()["f:spec"].get(format!("f:{field}")).is_some());
    let mut managed: Vec<Value> = others.into_iter().map(|entry| entry.0.clone()).collect();
    for owner in loan.owners.into_iter().filter(|_| is_still_ours) {
        let is_same = |it: &&mut Value| ["manager", "operation", "subresource"].iter().all(|key| it[key] == owner[key]);
        match managed.iter_mut().find(is_same).and_then(|entry| entry.get_mut("fieldsV1")) {
            Some(set) => fields::union(set, &owner["fieldsV1"]),
            None => managed.push(owner),
        }
    }
    object.set(&["metadata", "managedFields"], managed);
}
