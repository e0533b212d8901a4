//! Conversations: starting and resuming agents, their prompts, and their transcripts.

mod agent;
mod attachments;
mod describe;
mod drafts;
mod driver;
mod edit;
mod launch;
mod prompt_service;
mod prompts;
mod record;
mod registry;
mod service;
mod supervise;
mod transcript;

pub use agent::Agent;
pub use describe::choices;
pub use driver::{AgentDriver, AgentDrivers, AgentSpec, LaunchPlan, Launching, Link, Reporter};
pub use prompt_service::{MAX_REQUEST_BYTES, PromptService};
pub use prompts::PromptChange;
pub use record::{Record, close_item};
pub use registry::Conversations;
pub use service::ConversationService;
