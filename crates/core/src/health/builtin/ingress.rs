//! An Ingress is healthy once its load balancer has an address.

use crate::Object;
use crate::health::Verdict;
use crate::object::items;

pub fn judge(object: &Object) -> Verdict {
    let Some(entry) = items(&object["status"]["loadBalancer"]["ingress"]).first() else {
        return Verdict::progressing("NoAddress", "its load balancer has no address yet");
    };
    match entry["hostname"].as_str().or(entry["ip"].as_str()) {
        Some(address) => Verdict::healthy("AddressAssigned", format!("its address is {address}")),
        None => Verdict::healthy("AddressAssigned", "its load balancer has taken it on"),
    }
}
