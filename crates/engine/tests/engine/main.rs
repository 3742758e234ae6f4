//! The engine against the sandbox's real API server, with faults put in beneath the client.

mod faults;
mod network;
mod quota;
mod world;
