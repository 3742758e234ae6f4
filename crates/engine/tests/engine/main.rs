//! The engine against the sandbox's real API server, with faults put in beneath the client.

mod aggregated;
mod canary;
mod faults;
mod network;
mod old_owners;
mod proposals;
mod quota;
mod retries;
mod rollouts;
mod take_over;
mod world;
