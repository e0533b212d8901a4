//! Connects to the runtime, and again when it restarts. Holds no durable state and draws nothing.

pub mod attachment;
pub mod backup;
mod client;
pub mod halt;
mod input_log;
pub mod launcher;
pub mod layout;
mod services;
pub mod watch;

use std::collections::BTreeMap;

pub use client::{Client, Connection, Options, Start, Transport};
use lumbridge_core::{RequestId, environment};

/// A fresh id for one mutation. Make it outside `Client::call`, so that a retry repeats it.
pub fn request_id() -> String {
    RequestId::generate().to_string()
}

/// This process's shell, locale and desktop variables, for a session that it starts.
pub fn caller_env() -> BTreeMap<String, String> {
    variables(|name| environment::comes_from_caller(name) || name == environment::SESSION)
}

/// `caller_env`, and this process's PATH and git variables, for a call that runs git or gh.
pub fn git_env() -> BTreeMap<String, String> {
    variables(|name| environment::comes_from_caller(name) || environment::is_for_git(name))
}

/// All of this process's variables, for an agent that it starts. The agent's manifest picks.
pub fn agent_env() -> BTreeMap<String, String> {
    variables(|name| name != "LUMBRIDGE_TOKEN")
}

fn variables(wanted: fn(&str) -> bool) -> BTreeMap<String, String> {
    // The mask can only be read by setting it. For that moment it is the strictest.
    let mask = rustix::process::umask(rustix::fs::Mode::RWXG | rustix::fs::Mode::RWXO);
    rustix::process::umask(mask);
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .filter(|(name, _)| wanted(name))
        .chain([(environment::UMASK.to_owned(), format!("{:o}", mask.bits()))])
        .collect()
}
