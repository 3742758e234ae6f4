//! Answers `/metrics`, `/healthz` and `/readyz`, one request a connection.
//!
//! It runs on the reconcilers' thread, so that an answer to `/healthz` shows that thread to be alive.

use std::cell::Cell;
use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use crate::metrics::Metrics;

const CONNECTIONS: usize = 256;
const PATIENCE: Duration = Duration::from_secs(10);

pub async fn serve(listener: TcpListener, metrics: Metrics, ready: Rc<Cell<bool>>) {
    let places = Arc::new(Semaphore::new(CONNECTIONS));
    while let Ok(place) = places.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let (metrics, ready) = (metrics.clone(), ready.get());
        tokio::task::spawn_local(async move {
            // A client that goes away or dawdles harms only itself.
            let _ = timeout(PATIENCE, answer(stream, &metrics, ready)).await;
            drop(place);
        });
    }
}

async fn answer(mut stream: TcpStream, metrics: &Metrics, ready: bool) -> io::Result<()> {
    let (mut buffer, mut filled) = (vec![0; 16 << 10], 0);
    let (method, target) = loop {
        let read = stream.read(&mut buffer[filled..]).await?;
        filled += read;
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(&buffer[..filled]) {
            Ok(httparse::Status::Partial) if read > 0 => {}
            Ok(httparse::Status::Complete(_)) => {
                break (request.method.unwrap_or_default().to_owned(), request.path.unwrap_or_default().to_owned());
            }
            _ => break Default::default(),
        }
    };
    let (status, body) = match (method.as_str(), target.split('?').next().unwrap_or_default()) {
        ("", _) => ("400 Bad Request", "this is not an HTTP request\n".into()),
        ("GET" | "HEAD", "/metrics") => ("200 OK", metrics.scrape()),
        ("GET" | "HEAD", "/readyz") if !ready => ("503 Service Unavailable", "cannot list Apps\n".into()),
        ("GET" | "HEAD", "/healthz" | "/readyz") => ("200 OK", "ok\n".into()),
        _ => ("404 Not Found", "GET /metrics, /healthz or /readyz\n".into()),
    };
    let head = format!(
        "HTTP/1.1 {status}\r\ncontent-type: text/plain; version=0.0.4; charset=utf-8\r\ncontent-length: {}\r\n\
         connection: close\r\n\r\n",
        body.len()
    );
    stream.write_all(head.as_bytes()).await?;
    if method != "HEAD" {
        stream.write_all(body.as_bytes()).await?;
    }
    stream.shutdown().await
}
