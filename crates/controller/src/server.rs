//! Answers `/metrics`, `/healthz` and `/readyz`.
//!
//! It runs on the reconcilers' thread, so that an answer to `/healthz` shows that thread to be alive.

use std::cell::Cell;
use std::rc::Rc;

use tokio::net::TcpListener;

use crate::http::{self, Response};
use crate::metrics::Metrics;

pub async fn serve(listener: TcpListener, metrics: Metrics, ready: Rc<Cell<bool>>) {
    http::serve(listener, async |request| match request.path.as_str() {
        "/metrics" => Response::new(200, "text/plain; version=0.0.4", metrics.scrape()),
        "/readyz" if !ready.get() => Response::text(503, "cannot list Apps\n"),
        "/healthz" | "/readyz" => Response::text(200, "ok\n"),
        _ => Response::text(404, "GET /metrics, /healthz or /readyz\n"),
    })
    .await;
}
