//! Asks a metric test's query once.

use lockage_core::api::{Context, MetricCheck, Step};
use lockage_core::object::id::kinds;
use lockage_core::object::refusal::Meaning;

use super::callbacks::{LONGEST_REQUEST, Web};
use crate::cluster::{Cluster, Endpoint, data_of};
use crate::error::Error;

/// The value, or why there is none. An error is one of the API server's that may pass, and is no measurement.
pub async fn measure(
    cluster: &Cluster,
    web: Option<&Web>,
    step: &Step,
    check: &MetricCheck,
    context: &Context,
) -> Result<Result<f64, String>, Error> {
    let mut secret = None;
    if let Some(reference) = &check.prometheus.secret_ref {
        let endpoint = Endpoint::built_in(kinds::SECRET);
        let id = endpoint.id(cluster.hub_namespace().unwrap_or(&step.namespace), &reference.name);
        let found = if id.is_addressable() { cluster.at_hub().get(&endpoint, &id).await } else { Ok(None) };
        match found {
            Ok(Some(object)) => {
                cluster.secrets().learn(&object);
                secret = Some(data_of(&object));
            }
            Ok(None) => return Ok(Err(format!("there is no {id}"))),
            Err(refusal) if refusal.meaning() == Meaning::Unavailable => {
                return Err(Error::doing(format!("read {id}"))(refusal));
            }
            Err(refusal) => return Ok(Err(format!("{id} cannot be read: {refusal}"))),
        }
    }
    let found = async {
        let request =
            check.request(context, secret.as_ref(), step.spec.timeout().unsigned_abs().min(LONGEST_REQUEST))?;
        MetricCheck::value_in(&web.ok_or("no query can be sent from here")?.0(request).await?)
    };
    Ok(found.await.map_err(|why| cluster.secrets().scrub(&why)))
}
