//! A real local Kubernetes control plane with a simulated node, for the product and for its tests.
//!
//! Every function here blocks, and may be called from inside or outside a tokio runtime.

mod api;
mod control_plane;
mod error;
mod flags;
mod folder;
mod lifecycle;
mod node;
mod pki;
mod process;
pub mod programs;
pub mod testing;

pub use error::Error;
pub use folder::default_dir;
pub use lifecycle::{Running, down, status, supervise, up};
