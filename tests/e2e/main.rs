//! End-to-end tests of the real executables, in one binary so that they link once.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod across;
mod agent_tasks;
mod api;
mod attach;
mod backup;
mod bad_input;
mod chaos;
mod chat;
#[cfg(target_os = "linux")]
mod compatibility;
mod conversations;
mod crashes;
mod descriptors;
mod every_rpc;
mod files;
mod forwards;
mod gates;
mod harnesses;
mod hosts;
mod installation;
mod jobs;
mod landing;
mod layout;
#[cfg(target_os = "linux")]
mod limits;
mod manual;
mod mcp;
#[cfg(target_os = "linux")]
mod power_loss;
mod prompts;
mod real_agents;
mod real_agents_in_chat;
mod real_agents_in_sandbox;
mod real_agents_in_tasks;
mod real_agents_over_mcp;
mod real_agents_usage;
mod review;
#[cfg(target_os = "linux")]
mod sandbox;
mod secrets;
mod sessions;
mod storage;
mod support;
mod tasks;
mod terminal_agents;
mod usage;
#[cfg(feature = "window")]
mod window;
