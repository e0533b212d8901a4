//! What a sandboxed session may reach, as a bubblewrap command or a Seatbelt profile. Every call
//! blocks. Knows nothing of sessions, settings or the database.

pub mod bubblewrap;
mod checkout;
mod credentials;
pub mod inside;
mod plan;
mod policy;
pub mod seatbelt;
pub mod sockets;
pub mod systemd;
#[cfg(test)]
mod tests;

pub use checkout::{tip, top_of, unlogged_move};
pub use plan::{Plan, Request, State};
pub use policy::{Access, Platform, Policy};
