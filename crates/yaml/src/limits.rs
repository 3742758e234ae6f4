//! How much a document may ask for.

/// Levels of maps and lists. serde_json stops at 128, and an object must still fit inside a list or a record.
pub const DEPTH: usize = 120;

/// Aliases may add this many bytes in memory for each byte of their document.
pub const ALIAS_RATIO: usize = 16;
/// What aliases may add beyond their ratio, over all the documents of one source.
pub const ALIAS_BYTES: usize = 128 << 20;
