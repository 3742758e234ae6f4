//! Installs the controller in a cluster.

mod installation;
mod objects;
mod rights;

pub(crate) use self::installation::PUSHES;
pub use self::installation::{APP, Installation, NAMESPACE};
pub use crate::crd::definitions;
