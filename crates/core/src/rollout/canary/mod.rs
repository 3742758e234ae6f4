//! A canary's decisions: which Deployments get one, what it is made of, how traffic is split, and what is shown of it.

mod hazards;
mod objects;
mod route;
mod select;
mod size;

pub use self::hazards::{claims_of, hazards};
pub use self::objects::{belongs_to, copy_of, deployment_for, names_for, selects, service_for};
pub use self::route::{backends_of, pod_selector, rejection, split, stable_hash};
pub use self::select::Changes;
pub use super::canary_report::{CanaryReport, CanaryStatus, StepReport};
