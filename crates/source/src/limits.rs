//! The bounds on input. `docs/sources.md` lists them too.

use std::io::{self, Read};
use std::time::Duration;

pub const MIB: usize = 1 << 20;

/// One file, stream, download or renderer's output.
pub const STREAM_BYTES: usize = 256 * MIB;

/// Instructions that one template may run.
pub const TEMPLATE_STEPS: u64 = 20_000_000;

/// The files of an archive, artifact or commit, once unpacked.
pub const TREE_BYTES: usize = 1024 * MIB;
pub const TREE_FILES: usize = 200_000;

/// The submodules of one commit, or the remote bases and files of one kustomization, at any depth.
pub const REPOSITORIES: usize = 100;
/// The files that one fetched Jsonnet file imports, at any depth.
pub const IMPORTS: usize = 20_000;
/// Kustomizations, each a base of the last.
pub const BASE_DEPTH: usize = 50;

/// One request or one run of a program, unless the caller sets another.
pub const TIMEOUT: Duration = Duration::from_secs(300);
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

pub fn too_large(limit: usize) -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than the limit of {} MiB", limit / MIB))
}

/// Reads to the end, unless that is further than [`STREAM_BYTES`]. `expected` is the size, where that is known.
pub fn read_all(reader: impl Read, expected: u64) -> io::Result<Vec<u8>> {
    if expected > STREAM_BYTES as u64 {
        return Err(too_large(STREAM_BYTES));
    }
    let mut bytes = Vec::with_capacity(expected as usize);
    reader.take(STREAM_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > STREAM_BYTES { Err(too_large(STREAM_BYTES)) } else { Ok(bytes) }
}
