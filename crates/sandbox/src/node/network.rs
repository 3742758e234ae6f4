//! Gives load balancers and Ingresses an address. Nothing listens there.

use serde_json::{Value, json};

use super::world::{Decision, Key, Kind, items};

pub(super) fn decide(key: &Key, object: &Value) -> Decision {
    let wants_address = key.kind == Kind::Ingress || object["spec"]["type"] == "LoadBalancer";
    if !wants_address || !items(&object["status"]["loadBalancer"]["ingress"]).is_empty() {
        return Decision::default();
    }
    Decision::write(key.set_status(object, json!({"loadBalancer": {"ingress": [{"ip": "127.0.0.1"}]}})))
}
