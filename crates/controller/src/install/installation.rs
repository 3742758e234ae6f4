//! What to install, and under which names.

/// The name of the app that installs the controller.
pub const APP: &str = "lockage";
/// Its home, unless another is named.
pub const NAMESPACE: &str = "lockage-system";

pub const NAME: &str = "lockage-controller";
/// The Lease through which replicas tell each other of pushes.
pub const PUSHES: &str = "lockage-pushes";

/// What to install.
pub struct Installation {
    pub namespace: String,
    pub image: String,
    /// For each shard.
    pub replicas: u32,
    /// The shards besides the one for objects that name none.
    pub shards: Vec<String>,
    /// The one namespace that the controller has rights in.
    pub confined_to: Option<String>,
    /// More flags for `lockage controller`.
    pub arguments: Vec<String>,
}

impl Installation {
    /// That of `--webhook-listen`, if it is among the arguments.
    pub(super) fn webhook_port(&self) -> Option<u16> {
        let mut words = self.arguments.iter().flat_map(|argument| argument.splitn(2, '='));
        words.find(|word| *word == "--webhook-listen").and(words.next())?.rsplit(':').next()?.parse().ok()
    }
}
