//! Lockage's decisions, as pure functions of objects and a time. No runtime, client, files or clock.

pub mod id;
pub mod input;
pub mod keys;
pub mod object;
pub mod selector;
pub mod spec;

pub use id::{GroupKind, ObjectRef};
pub use input::{FieldProblem, Manifest, Place, Problem};
pub use object::Object;
