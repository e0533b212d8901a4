//! Ids, errors and pure state machines. Never opens a file, socket or clock.

pub mod access;
pub mod environment;
mod id;
pub mod json;
pub mod lookup;
pub mod path;
mod problem;
pub mod recovery;
pub mod seats;
pub mod text;

pub use id::{
    AttemptId, CommentId, ConversationId, DiscardId, ForwardId, HostId, MessageId, NoteId,
    ProjectId, RequestId, SessionId, TaskId, TokenId, WorkspaceId,
};
pub use problem::{MissingSecret, Problem, ProblemKind};

/// The longest regular expression. The library limits what one compiles to, but not the memory that
/// it takes on the way, which for each `\w` is kilobytes.
pub const MAX_PATTERN_BYTES: usize = 8 << 10;

/// The release of every Lumbridge executable.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
