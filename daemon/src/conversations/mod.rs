//! Conversations: starting and resuming agents, their prompts, and their transcripts. Knows no
//! agent's protocol, and of jobs only that an agent is unattended.

mod agent;
mod attachments;
mod describe;
mod disposable;
mod drafts;
mod driver;
mod edit;
mod launch;
mod limits;
mod masking;
mod members;
mod prompt_service;
mod prompts;
mod record;
mod registry;
mod restored;
mod service;
mod supervise;
mod transcript;
mod unattended;

pub use agent::Agent;
pub use describe::choices;
pub use drafts::{MAX_DRAFT_BYTES, draft_is_too_long};
pub use driver::{AgentDriver, AgentDrivers, AgentSpec, LaunchPlan, Launching, Link, Reporter};
pub use limits::describe_limit;
pub use members::{McpServers, Member, Outfitter};
pub use prompt_service::PromptService;
pub use prompts::PromptChange;
pub use record::{Record, close_item};
pub use registry::Conversations;
pub use restored::hold_restored;
pub use service::ConversationService;
pub use unattended::Commission;
