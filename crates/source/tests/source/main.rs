//! The crate as its callers use it, against real files, programs and loopback servers.

mod app;
mod input;
mod support;
mod template;
