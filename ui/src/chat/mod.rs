//! The chat panel: a conversation's transcript, its plan, and its mode and model. Knows no agent's
//! protocol.

mod changes;
mod entries;
mod feed;
mod lines;
mod outline;
mod panel;
mod settings;
mod standing;
mod view;

pub use panel::{Chat, ChatAction};
pub use settings::AgentSetting;
