//! Reconciles Apps.

mod definition;

use std::rc::Rc;

use lockage_engine::cluster::Endpoint;

pub use self::definition::definition;
use crate::context::Controller;

/// Where Apps are served.
pub fn endpoint() -> Endpoint {
    definition::APP.endpoint()
}

pub async fn reconcile(controller: Rc<Controller>) {
    controller.mirror(&endpoint(), drop).await;
}
