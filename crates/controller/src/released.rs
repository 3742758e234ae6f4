//! The paths of earlier releases, for programs that were written against them.

use lockage_engine::Stop;
use lockage_engine::cluster::{Connection, Endpoint};
use lockage_source::Isolation;
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use tracing::Level;
use tracing::instrument::WithSubscriber;

use crate::process::run_controller;
use crate::settings::Settings;
use crate::telemetry::Log;

pub async fn run(connection: &Connection, settings: Settings, log: Log, stop: Stop) -> Result<(), String> {
    run_until(connection, settings, None, stop).with_subscriber(log).await
}

pub async fn run_isolated(
    connection: &Connection,
    settings: Settings,
    isolation: Isolation,
    log: Log,
    stop: Stop,
) -> Result<(), String> {
    run_until(connection, settings, Some(isolation), stop).with_subscriber(log).await
}

async fn run_until(
    to: &Connection,
    settings: Settings,
    isolation: Option<Isolation>,
    stop: Stop,
) -> Result<(), String> {
    let token = CancellationToken::new();
    let mut running = std::pin::pin!(run_controller(to, settings, isolation, None, token.clone()));
    tokio::select! { ended = &mut running => return ended, () = stop.requested() => token.cancel() }
    running.await
}

impl Log {
    #[doc(hidden)]
    pub fn info(&self, message: &str, fields: Value) {
        self.line(Level::INFO, message, fields);
    }

    #[doc(hidden)]
    pub fn warn(&self, message: &str, fields: Value) {
        self.line(Level::WARN, message, fields);
    }
}

/// Where TestRuns are.
pub fn run_endpoint() -> Endpoint {
    Endpoint::own("TestRun")
}

pub mod http {
    use axum::Router;
    use axum::body::Body;
    use axum::response::IntoResponse;
    use futures::StreamExt;
    use futures::channel::{mpsc, oneshot};
    use http::request::Parts;
    use tokio::net::TcpListener;

    use crate::telemetry::serve_http;

    pub struct Request {
        pub path: String,
        pub query: String,
        headers: http::HeaderMap,
    }

    impl Request {
        pub fn header(&self, name: &str) -> Option<&str> {
            str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
        }
    }

    pub struct Response {
        status: u16,
        pub headers: Vec<(&'static str, String)>,
        body: String,
    }

    impl Response {
        pub fn new(status: u16, content_type: &str, body: impl Into<String>) -> Self {
            let headers = vec![("content-type", format!("{content_type}; charset=utf-8"))];
            Self { status, headers, body: body.into() }
        }

        pub fn text(status: u16, body: impl Into<String>) -> Self {
            Self::new(status, "text/plain", body)
        }
    }

    /// `answer` need not be `Send`, so it runs on this task. Each connection waits for one answer at most.
    pub async fn serve(listener: TcpListener, answer: impl AsyncFn(Request) -> Response) {
        let (asked, questions) = mpsc::unbounded();
        let ask = move |Parts { uri, headers, .. }| async move {
            let request = Request { path: uri.path().into(), query: uri.query().unwrap_or_default().into(), headers };
            let (reply, replied) = oneshot::channel();
            let _ = asked.unbounded_send((request, reply));
            let Response { status, headers, body } = replied.await.unwrap_or_else(|_| Response::text(500, ""));
            let head = http::Response::builder().status(status);
            let head = headers.into_iter().fold(head, |head, (name, value)| head.header(name, value));
            head.body(Body::from(body)).unwrap_or_else(|_| http::StatusCode::INTERNAL_SERVER_ERROR.into_response())
        };
        let reply = async |(request, reply): (_, oneshot::Sender<_>)| drop(reply.send(answer(request).await));
        futures::join!(serve_http(listener, Router::new().fallback(ask)), questions.for_each_concurrent(None, &reply));
    }

    #[cfg(test)]
    #[tokio::test]
    async fn an_answer_need_not_be_send() {
        let (listener, local) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), std::rc::Rc::new("seen"));
        let address = listener.local_addr().unwrap();
        let answer =
            async |it: Request| Response::text(418, format!("{local} {} {} {:?}", it.path, it.query, it.header("X-A")));
        let answered = tokio::select! {
            () = serve(listener, answer) => unreachable!(),
            answered = crate::telemetry::testing::ask(address, "GET /a?b HTTP/1.1\r\nx-a: c\r\n\r\n") => answered,
        };
        assert!(answered.starts_with("HTTP/1.1 418 ") && answered.ends_with("seen /a b Some(\"c\")"), "{answered}");
    }
}
