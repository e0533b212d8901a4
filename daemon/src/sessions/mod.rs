//! Sessions: launching keepers, recording what they send, and showing it to clients.

mod archivist;
mod attach;
mod driver;
mod environment;
mod history;
mod history_memory;
mod keeper_link;
mod launch;
mod lifecycle;
mod login;
mod orphans;
mod output;
mod record;
mod registry;
mod service;
mod session;
mod ssh_agent;
mod typing;
mod verbs;
mod wait;

pub use registry::Sessions;
pub use service::SessionService;
pub use ssh_agent::offer_ssh_agent;
