//! Sessions: launching keepers, recording what they send, and showing it to clients. Knows nothing of
//! tasks or other hosts, and reaches conversations only through `Agents`.

mod agents;
mod archivist;
mod attach;
mod confinement;
mod create;
mod desktop;
mod disposable;
mod driver;
mod environment;
mod given;
mod history;
mod history_memory;
mod keeper_link;
mod launch;
mod lifecycle;
mod login;
mod observation;
mod orphans;
mod output;
mod pipes;
mod record;
mod registry;
mod service;
mod session;
mod ssh_agent;
mod thrift;
mod typing;
mod verbs;
mod wait;

pub use agents::{Agents, OWNED_BY_AGENT};
pub use confinement::{Confiner, Granted, Sandboxed};
pub use create::{NewSession, Placement};
pub use environment::CallerEnv;
pub use given::{GitChannel, Given, Giver};
pub use login::Variables;
pub use record::LaunchSpec;
pub use registry::Sessions;
pub use service::SessionService;
pub use session::Session;
pub use ssh_agent::offer_ssh_agent;
pub use verbs::end_survivors;
