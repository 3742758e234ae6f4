//! How long a server that has failed is left alone.

use std::time::{Duration, Instant};

use lockage_core::app::backoff;

use crate::host::Failure;

const AFTER_A_FAULT: (Duration, Duration) = (Duration::from_millis(500), Duration::from_secs(30));
const AFTER_A_RATE_LIMIT: (Duration, Duration) = (Duration::from_secs(30), Duration::from_secs(600));

/// What git says of a server that would fail for any of its repositories. It gives no code.
const OF_THE_SERVER: [&str; 6] =
    ["error: 429", "error: 502", "error: 503", "error: 504", "Failed to connect to", "ssh: connect to host"];

#[derive(Default)]
pub struct Pause {
    /// What is answered meanwhile, and until when.
    current: Option<(Failure, Instant)>,
    misses: u32,
}

impl Pause {
    pub fn check(&self) -> Result<(), Failure> {
        self.current.as_ref().filter(|(_, until)| Instant::now() < *until).map_or(Ok(()), |(it, _)| Err(it.clone()))
    }

    pub fn has_failed(&self) -> bool {
        self.current.is_some()
    }

    /// The next try need not wait. If it fails too, the pause is longer as it would have been.
    pub fn end(&mut self) {
        self.current.iter_mut().for_each(|(_, until)| *until = Instant::now());
    }

    pub fn begin(&mut self, failure: Failure) {
        let (first, most) = if failure.message.contains(OF_THE_SERVER[0]) { AFTER_A_RATE_LIMIT } else { AFTER_A_FAULT };
        self.current = Some((failure, Instant::now() + backoff(first, self.misses, most)));
        self.misses += 1;
    }
}

/// What the server's other repositories may be told of `failure`, which names its own.
pub fn of_the_server(failure: &Failure) -> Option<Failure> {
    let sign = OF_THE_SERVER.iter().find(|sign| failure.message.contains(**sign))?;
    let what = if sign.starts_with("error") { &format!("has answered with {sign}") } else { "cannot be reached" };
    Some(Failure::new(format!("its server {what}, and is left alone for a while"), "it is tried again by itself"))
}
