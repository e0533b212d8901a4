//! `[prompts]` and `[waiting]`.

use std::num::NonZeroU32;
use std::time::Duration;

use serde::Deserialize;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Prompts {
    delayed_after_seconds: Option<NonZeroU32>,
    /// In new conversations, a prompt that a provider's limit ends is queued again.
    pub resend_after_limit: bool,
}

impl Prompts {
    /// How long a turn may be quiet before it is shown as delayed.
    pub fn delayed_after(&self) -> Duration {
        Duration::from_secs(self.delayed_after_seconds.map_or(60, |seconds| seconds.get().into()))
    }
}

/// What happens when something new needs the user.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct Waiting {
    pub notifications: bool,
    /// Shell text. The item reaches it as environment variables.
    pub command: Option<String>,
}

impl Default for Waiting {
    fn default() -> Self {
        Self { notifications: true, command: None }
    }
}
