//! End-to-end tests of the real executables, in one binary so that they link once.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod api;
mod attach;
mod bad_input;
mod chat;
mod crashes;
mod files;
mod layout;
mod sessions;
mod storage;
mod support;
#[cfg(feature = "window")]
mod window;
