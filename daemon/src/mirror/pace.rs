//! Bounds what one host's changes may cost this machine. While they wait, their streams are not
//! read, and a host that gets far ahead sends a snapshot in their place.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::Instant;

use super::lock;

/// For all of a host's lists together.
const MAX_MESSAGES_A_SECOND: u32 = 2000;

/// They may take one part in this many of a processor's time.
const PARTS: u32 = 4;

/// What a quiet host has in hand, so that a burst does not wait.
const CREDIT: Duration = Duration::from_secs(1);

/// When what has been taken so far is paid for, less the credit. Clones share it.
#[derive(Clone)]
pub struct Pace(Arc<Mutex<Instant>>);

impl Pace {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(Instant::now())))
    }

    /// Waits after a message that took this long to apply, if the credit is spent.
    pub async fn pay(&self, work: Duration) {
        let cost = (work * PARTS).max(Duration::from_secs(1) / MAX_MESSAGES_A_SECOND);
        let owed = {
            let (mut paid_until, now) = (lock(&self.0), Instant::now());
            *paid_until = (*paid_until).max(now) + cost;
            (*paid_until - now).saturating_sub(CREDIT)
        };
        if !owed.is_zero() {
            tokio::time::sleep(owed).await;
        }
    }
}
