//! Other machines: their profiles, and one supervised link to each. Knows nothing of what is sent
//! over a link.

mod alarm;
mod build;
mod carrier;
mod dial;
mod entry;
pub mod inbound;
mod install;
mod profile;
mod questions;
mod registry;
mod service;
mod suggest;
mod verbs;

use std::sync::Arc;

use lumbridge_api::v1;
use lumbridge_core::{Problem, ProblemKind};
pub use registry::Hosts;
use tokio_util::sync::CancellationToken;

/// One connection to a host's runtime. It is never opened again: a new link takes its place.
#[derive(Clone)]
pub struct Link {
    pub host_id: String,
    pub name: String,
    pub generation: u64,
    /// It needs no token. The far side calls as its own owner.
    pub channel: crate::messages::FarChannel,
    pub ended: CancellationToken,
    pub hello: Arc<v1::HelloResponse>,
}

/// What a call is told when its host has no link.
pub fn away(host: &v1::Host) -> Problem {
    let name = &host.name;
    let connect = format!("`lumbridge host connect {name}` connects it");
    let (message, hint) = match (&host.error, &host.question, host.state()) {
        (_, Some(_), _) => (format!("\"{name}\" waits for an answer to ssh"), connect),
        (Some(error), ..) => (format!("\"{name}\" is away: {}", error.message), error.hint.clone()),
        (.., v1::HostState::Connecting) => (
            format!("\"{name}\" is still connecting"),
            format!("`lumbridge host connect {name}` waits for it"),
        ),
        _ => (format!("\"{name}\" is disconnected"), connect),
    };
    Problem::new(ProblemKind::HostAway, message).hint(hint)
}
