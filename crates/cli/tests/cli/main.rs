//! The `lockage` binary, run as a user runs it, against the sandbox's real API server.

mod adoption;
mod app_tests;
mod case;
mod controller;
mod cost;
mod crashes;
mod dashboard;
mod deliver;
mod gates;
mod guards;
mod input;
mod kubeconfig;
mod manual;
mod objects;
mod privilege;
mod prune;
mod real_apps;
mod revisions;
mod secrets;
mod single;
mod sources;
mod updates;
mod webhook;
