//! Answers `POST /hook`, and takes a request only from whoever knows the secret.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::routing::post;
use futures::StreamExt;
use http::{HeaderMap, StatusCode};
use lockage_engine::cluster::locked;
use ring::hmac::{self, HMAC_SHA256};
use tokio::time::timeout;

use super::push::Push;
use crate::telemetry::{Metric, Tally};

/// As much as GitHub sends.
const LARGEST_BODY: usize = 25 << 20;
/// Of a larger body only the signature is checked, and it counts as a push to every repository.
const LARGEST_READ: usize = 256 << 10;
const MOST_A_SECOND: u32 = 100;
const PATIENCE: Duration = Duration::from_secs(10);

const WEBHOOKS: Metric =
    Metric { name: "lockage_webhooks_total", help: "Requests to /hook, by the status of their answer." };

/// Where pushes are heard of, and what proves one.
#[derive(Clone)]
pub struct Webhook {
    pub listen: SocketAddr,
    pub secret: String,
}

type Answer = (StatusCode, &'static str);

const UNPROVEN: Answer = (StatusCode::UNAUTHORIZED, "the signature or the token is wrong\n");
const TOO_LARGE: Answer = (StatusCode::PAYLOAD_TOO_LARGE, "the body is larger than 25 MiB\n");

struct Receiver {
    key: hmac::Key,
    /// The secret's own signature. Secrets are compared by their signatures, which takes the same time for any two.
    of_secret: hmac::Tag,
    /// When the present second began, and how many were taken in it. One that is unproven takes nobody's turn.
    taken: Mutex<(Instant, u32)>,
    take: Box<dyn Fn(Push) + Send + Sync>,
}

pub fn routes(secret: &str, tally: Tally, take: impl Fn(Push) + Send + Sync + 'static) -> Router {
    let key = hmac::Key::new(HMAC_SHA256, secret.as_bytes());
    let of_secret = hmac::sign(&key, secret.as_bytes());
    let receiver = Arc::new(Receiver { key, of_secret, taken: Mutex::new((Instant::now(), 0)), take: Box::new(take) });
    let hook = move |headers: HeaderMap, body: Body| async move {
        let answer = timeout(PATIENCE, receiver.receive(&headers, body)).await;
        let answer = answer.unwrap_or((StatusCode::REQUEST_TIMEOUT, "the body came too slowly\n"));
        tally.add(WEBHOOKS, &[("code", answer.0.as_str())], 1);
        answer
    };
    Router::new().route("/hook", post(hook)).fallback(async || (StatusCode::NOT_FOUND, "POST /hook\n"))
}

impl Receiver {
    async fn receive(&self, headers: &HeaderMap, body: Body) -> Answer {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let signature =
            header("x-hub-signature-256").and_then(|it| it.strip_prefix("sha256=")).or(header("x-gitea-signature"));
        let token = header("x-gitlab-token").or(header("authorization").and_then(|it| it.strip_prefix("Bearer ")));
        let has_token = token.is_some_and(|it| hmac::verify(&self.key, it.as_bytes(), self.of_secret.as_ref()).is_ok());
        if !has_token && signature.is_none() {
            return UNPROVEN;
        } else if body.size_hint().lower() > LARGEST_BODY as u64 {
            return TOO_LARGE;
        }
        let (mut signer, mut read, mut length) = (hmac::Context::with_key(&self.key), Vec::new(), 0);
        let mut chunks = body.into_data_stream();
        while let Some(chunk) = chunks.next().await {
            let Ok(chunk) = chunk else { return (StatusCode::BAD_REQUEST, "the body was cut short\n") };
            length += chunk.len();
            if length > LARGEST_BODY {
                return TOO_LARGE;
            } else if length <= LARGEST_READ {
                read.extend(&chunk);
            }
            signer.update(&chunk);
        }
        let expected: String = signer.sign().as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        let of_expected = hmac::sign(&self.key, expected.as_bytes());
        if !has_token
            && signature.is_none_or(|it| hmac::verify(&self.key, it.as_bytes(), of_expected.as_ref()).is_err())
        {
            return UNPROVEN;
        } else if header("x-github-event") == Some("ping") {
            return (StatusCode::OK, "pong\n");
        } else if !self.has_room() {
            return (StatusCode::TOO_MANY_REQUESTS, "more than 100 requests have come in this second\n");
        }
        (self.take)(Push::of_body(&read));
        (StatusCode::ACCEPTED, "accepted\n")
    }

    fn has_room(&self) -> bool {
        let (began, count) = &mut *locked(&self.taken);
        if began.elapsed() >= Duration::from_secs(1) {
            (*began, *count) = (Instant::now(), 0);
        }
        *count += 1;
        *count <= MOST_A_SECOND
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use tower::ServiceExt;

    use super::*;

    /// The example in GitHub's manual, "Validating webhook deliveries".
    const SECRET: &str = "It's a Secret to Everybody";
    const SIGNATURE: &str = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";

    #[tokio::test]
    async fn only_a_proven_request_of_modest_size_and_rate_is_taken() {
        let taken = Arc::new(AtomicUsize::new(0));
        let count = taken.clone();
        let routes = routes(SECRET, Tally::default(), move |_| _ = count.fetch_add(1, Relaxed));
        let ask = async |name: &str, value: &str, body: String| {
            let request = http::Request::post("/hook").header(name, value).body(Body::from(body)).unwrap();
            routes.clone().oneshot(request).await.unwrap().status().as_u16()
        };
        let (github, bearer) = (format!("sha256={SIGNATURE}"), format!("Bearer {SECRET}"));
        for (name, value, body, status) in [
            ("x-hub-signature-256", &*github, "Hello, World!", 202),
            ("x-hub-signature-256", &github, "Hello, World?", 401),
            ("x-gitea-signature", SIGNATURE, "Hello, World!", 202),
            ("x-gitea-signature", "", "", 401),
            ("x-gitlab-token", SECRET, "", 202),
            ("x-gitlab-token", &SECRET[1..], "", 401),
            ("authorization", &bearer, "", 202),
            ("authorization", "Bearer ", "", 401),
            ("x-other", SECRET, "", 401),
            ("authorization", &bearer, &"x".repeat(LARGEST_BODY + 1), 413),
        ] {
            assert_eq!(ask(name, value, body.into()).await, status, "{name}: {value}");
        }
        assert_eq!(taken.load(Relaxed), 4);
        let flood = futures::future::join_all((0..1000).map(|_| ask("x-gitlab-token", SECRET, String::new()))).await;
        assert!(flood.contains(&429));
    }
}
