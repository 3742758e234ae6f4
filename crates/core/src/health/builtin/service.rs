//! A Service is healthy once it exists, and a load balancer once it has an address.

use crate::Object;
use crate::health::Verdict;

pub fn judge(service: &Object) -> Verdict {
    match service["spec"]["type"] == "LoadBalancer" {
        true => super::ingress::judge(service),
        false => Verdict::healthy("Exists", "it needs no load balancer"),
    }
}
