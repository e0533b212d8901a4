//! The seam between a conversation and the code that speaks to its agent.
//!
//! The conversation owns everything durable: the queue, the transcript, questions and orders. A
//! driver turns what the agent does into events, and orders into input.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use lumbridge_conversation::{Continuity, Event, Order, Signal};
use lumbridge_core::{ConversationId, Problem, SessionId};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::Conversations;
use super::agent::Agent;

pub trait AgentDriver: Send + Sync + 'static {
    /// Says how to start or resume the agent, or why it cannot be. Nothing is recorded yet.
    fn plan<'a>(&'a self, launching: &'a Launching) -> BoxFuture<'a, Result<LaunchPlan, Problem>>;

    /// Whether the harness has the form that this driver speaks to.
    fn runs<'a>(&'a self, _harness: &'a str) -> BoxFuture<'a, bool> {
        Box::pin(async { true })
    }

    /// Follows the agent until it has gone and all that it left has been read, and then says why
    /// it went, if the exit status does not. A new runtime calls this again for each conversation
    /// that was live, even if its session has ended since. If the runtime stops, whatever this
    /// returns is ignored.
    fn run(&self, link: Link) -> BoxFuture<'static, Option<Problem>>;
}

pub struct AgentDrivers {
    pub terminal: Arc<dyn AgentDriver>,
    pub chat: Arc<dyn AgentDriver>,
    pub headless: Arc<dyn AgentDriver>,
}

/// Which agent a conversation is with. It is stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentSpec {
    /// A manifest's name, or the name of `command`.
    pub harness: String,
    pub chat: bool,
    /// The dispatcher or a gate runs it, and nobody watches. Unless it is a chat, it is headless.
    pub unattended: bool,
    /// An ACP agent that has no manifest.
    pub command: Option<String>,
    /// The user's own, after `--`.
    pub arguments: Vec<String>,
    /// Empty for the harness's own.
    pub profile: String,
    /// Where its last launch kept its login and transcripts.
    pub account_folder: Option<String>,
    pub cwd: String,
    /// Once it has launched, what it got. Until then, nothing leaves it to the task and the project.
    pub sandbox: Option<bool>,
    pub role: lumbridge_core::access::Role,
}

impl AgentSpec {
    pub fn profile(&self) -> &str {
        if self.profile.is_empty() { &self.harness } else { &self.profile }
    }
}

pub struct Launching {
    pub conversation: ConversationId,
    /// The session that it will run in. A resume reuses the last one if that still exists.
    pub session: SessionId,
    pub agent: AgentSpec,
    /// The provider's last known id.
    pub resume: Option<String>,
    /// Whether the transcript has anything that the agent could remember.
    pub has_transcript: bool,
    /// Prompts were queued before this launch.
    pub has_queue: bool,
    /// Those last in use, so that a resume does not fall back to a laxer mode.
    pub mode: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// Beside the manifest's: `lumbridge mcp`, and those of the project's packs.
    pub mcp_servers: super::McpServers,
    /// All of the caller's variables. Empty for a caller that gave none.
    pub caller_env: BTreeMap<String, String>,
}

#[derive(Default)]
pub struct LaunchPlan {
    pub command: Vec<String>,
    /// Added to the session's environment for this run, and never stored: keys and tokens go here.
    pub env: BTreeMap<String, String>,
    /// Pipes instead of a terminal.
    pub pipes: bool,
    /// Set if the driver chooses the provider's id itself.
    pub provider_session: Option<String>,
    /// Set if it is known already. Otherwise a start is fresh, and a resume is ambiguous until the
    /// driver reports, or unavailable if there is no id to resume.
    pub continuity: Option<Continuity>,
    /// Committed with the launch, and given to `run`.
    pub cursor: Vec<u8>,
}

/// A driver's hold on one generation of a conversation.
pub struct Link {
    pub conversation: ConversationId,
    pub session: SessionId,
    pub agent: AgentSpec,
    /// The user started it in a shell, so it ends when it leaves the foreground.
    pub by_hand: bool,
    /// The id that this generation was asked to resume.
    pub resume: Option<String>,

    /// Where this generation's output begins in the session's.
    pub first_sequence: u64,

    /// The last one committed in this generation: the driver's own state and place in the output.
    pub cursor: Vec<u8>,

    /// Orders that an earlier runtime committed and did not see `Event::Handed` for, oldest first.
    /// Take them before reading output, which may hold their replies. Each has the writer that it
    /// had then, so the keeper ignores the frames that it already has, and none arrives twice.
    pub unfinished: Vec<Order>,
    /// New orders. The conversation refuses requests while it has 64 that are not handed over.
    pub orders: mpsc::UnboundedReceiver<Order>,
    pub reporter: Reporter,
}

/// Clones report under the same generation.
#[derive(Clone)]
pub struct Reporter {
    pub(super) conversations: Conversations,
    pub(super) agent: Arc<Agent>,
    pub(super) generation: u64,
}

impl Reporter {
    /// Commits the events, and the cursor if one is given, in one transaction. It costs a sync, so
    /// give all that is at hand. It waits out a full disk. Returns false, having changed nothing,
    /// once the generation is over.
    pub async fn report(&self, events: Vec<Event>, cursor: Option<Vec<u8>>) -> bool {
        self.conversations.report(&self.agent, self.generation, events, cursor).await
    }

    /// The keeper's writer for an order. Number its frames from 1.
    pub fn writer(&self, order: u64) -> u64 {
        let name = format!("{}/{order}", self.agent.id);
        let digest = ring::digest::digest(&ring::digest::SHA256, name.as_bytes());
        u64::from_le_bytes(digest.as_ref().as_chunks().0[0]).max(1)
    }

    /// What each source says now, and why the agent is not ready if it is not. Kept in memory.
    pub fn explain(&self, signals: Vec<Signal>, not_ready: Option<String>) {
        self.agent.explain(self.generation, signals, not_ready);
    }

    /// The agent shows signs of life, so its turn is not delayed. Cheap, and implied by `report`.
    pub fn active(&self) {
        self.agent.touch();
    }
}
