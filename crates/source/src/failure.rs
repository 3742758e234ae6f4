//! Why a fetch or a render failed.

use std::io;
use std::time::Duration;

use lockage_core::object::mask::redact;
use lockage_core::{Place, Problem};
use serde::{Deserialize, Serialize};

use crate::text::printable;

/// Whoever knows where its source was written makes a [`Problem`] of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub message: String,
    pub remedy: String,
    pub timed_out: bool,
}

impl Failure {
    pub fn new(message: impl AsRef<str>, remedy: impl Into<String>) -> Self {
        Self { message: message.as_ref().to_owned(), remedy: remedy.into(), timed_out: false }
    }

    pub fn fault() -> Self {
        Self::new("a fault in Lockage itself ended the fetch", "report it")
    }

    pub fn timeout(what: &str, after: Duration) -> Self {
        let remedy = "check that what it connects to is answering, and try again";
        Self { timed_out: true, ..Self::new(format!("{what} timed out after {after:?}"), remedy) }
    }

    /// Says first what was being done.
    pub fn during(self, task: &str) -> Self {
        Self { message: format!("{task}: {}", self.message), ..self }
    }

    pub fn hiding(self, secrets: &[String]) -> Self {
        Self { message: redact(&self.message, secrets), ..self }
    }

    pub fn at(self, place: &Place) -> Problem {
        let one_line = self.message.split_whitespace().collect::<Vec<_>>().join(" ");
        Problem::new(place, printable(one_line.trim_end_matches('.')), printable(&self.remedy))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::new(error.to_string(), "check the space and permissions of the temporary and cache folders")
    }
}
