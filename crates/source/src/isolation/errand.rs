//! The work on a repository that one process does for all the renders that need it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::host::{Failure, Host};
use crate::origin::{self, Remote, Unpacked, Wanted};

#[derive(Serialize, Deserialize)]
pub enum Errand {
    List(Remote),
    /// Into this empty folder.
    Unpack(Remote, Wanted, PathBuf),
}

#[derive(Serialize, Deserialize)]
pub enum Done {
    Listed(String),
    Unpacked(Box<Unpacked>),
}

impl Errand {
    pub fn run(self, host: &Host) -> Result<Done, Failure> {
        Ok(match self {
            Self::List(remote) => Done::Listed(origin::list_all(host, &remote)?),
            Self::Unpack(remote, wanted, root) => Done::Unpacked(origin::unpack(host, &remote, &wanted, root)?.into()),
        })
    }
}
