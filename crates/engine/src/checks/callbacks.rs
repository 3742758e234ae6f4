//! What a run is given by whoever starts it: a way to send HTTP checks, and someone to tell of its tests.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use jiff::Timestamp;
use lockage_core::api::{Context, HttpAnswer, HttpRequest, Step};
use lockage_core::checks::RunState;
use lockage_core::object::refusal::Refusal;

pub(super) const LONGEST_REQUEST: Duration = Duration::from_secs(30);

type Fetch = dyn Fn(HttpRequest) -> BoxFuture<'static, Result<HttpAnswer, String>> + Send + Sync;

/// Sends HTTP checks, by its maker's rule on addresses.
#[derive(Clone)]
pub struct Web(pub Arc<Fetch>);

impl fmt::Debug for Web {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Web")
    }
}

/// How one of a revision's tests stands, as the app's record has it, and with its log.
pub struct TestProgress {
    /// Its place among the revision's tests.
    pub index: usize,
    pub test: Step,
    pub context: Context,
    /// When the revision began.
    pub since: Timestamp,
    pub state: RunState,
}

type Hear = dyn Fn(TestProgress) -> BoxFuture<'static, Result<(), Refusal>> + Send + Sync;

/// Hears of each of a revision's tests before it is sent or created, while it runs, and when its verdict is
/// stored. If it refuses, the pass is repeated.
#[derive(Clone)]
pub struct TestReporter(pub Arc<Hear>);

impl fmt::Debug for TestReporter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("TestReporter")
    }
}
