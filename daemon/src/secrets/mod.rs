//! Secrets: their names and grants, and the roads by which a value reaches a session, git or a host.
//! Knows nothing of conversations.

mod audit;
mod borrowing;
mod git;
mod giving;
mod grant;
mod granting;
mod lending;
mod registry;
mod service;
mod values;
mod vault;

pub use registry::Secrets;
