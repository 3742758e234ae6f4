//! Reads what a canary must know of the cluster beyond the survey.

use lockage_core::rollout::canary;
use lockage_core::{Object, ObjectRef};

use crate::cluster::Endpoint;
use crate::error::Error;
use crate::plan::survey::{Survey, Use};

/// Whoever only looks at a plan need not be able to read all that it touches.
pub async fn read(survey: &Survey, id: &ObjectRef) -> Result<Option<Object>, Error> {
    match survey.cluster().get(&Endpoint::built_in(id.gk()), id).await {
        Err(refusal) if refusal.is_forbidden() && survey.intended == Use::Preview => Ok(None),
        found => found.map_err(Error::doing(format!("read {id} for the canary"))),
    }
}

/// The first name for the canary of `id` that neither the source nor anyone else has.
pub async fn free_name(survey: &Survey, id: &ObjectRef) -> Result<String, Error> {
    for name in canary::names_for(&id.name) {
        let other = ObjectRef { name, ..id.clone() };
        let is_member = survey.request.release.index_of(&other).is_some();
        if !is_member && read(survey, &other).await?.is_none_or(|live| canary::belongs_to(&live, survey.app())) {
            return Ok(other.name);
        }
    }
    Err(Error::Impossible(format!("every name for the canary of {id} is taken; delete one of those objects")))
}
