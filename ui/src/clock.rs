//! A clock for budgets that a busy machine must not use up.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// How long this thread has run.
pub fn cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}
