//! End-to-end tests of the real executables, in one binary so that they link once.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod agent_tasks;
mod api;
mod attach;
mod bad_input;
mod chat;
mod conversations;
mod crashes;
mod files;
mod harnesses;
mod layout;
mod prompts;
mod real_agents;
mod real_agents_in_chat;
mod real_agents_in_tasks;
mod review;
mod sessions;
mod storage;
mod support;
mod tasks;
mod terminal_agents;
#[cfg(feature = "window")]
mod window;
