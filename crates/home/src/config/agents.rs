//! `[prompts]` and `[waiting]`.

use std::num::NonZeroU32;
use std::time::Duration;

use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct Prompts {
    /// How long a turn may be quiet before it is shown as [delayed](prompts.md#states). Default: `60`.
    delayed_after_seconds: NonZeroU32,
    /// In new conversations, a prompt that [a usage limit](usage.md#at-the-limit) ends is queued again.
    /// Default: `false`.
    pub resend_after_limit: bool,
}

impl Default for Prompts {
    fn default() -> Self {
        Self { delayed_after_seconds: super::tasks::MINUTE, resend_after_limit: false }
    }
}

impl Prompts {
    pub fn delayed_after(&self) -> Duration {
        Duration::from_secs(self.delayed_after_seconds.get().into())
    }
}

/// What happens when something new needs the user.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct Waiting {
    /// Announce [what waits on you](agents.md#notifications) on the desktop. Default: `true`.
    pub notifications: bool,
    /// Shell text that is run for each new item, which reaches it as environment variables. Default:
    /// none.
    pub command: Option<String>,
}

impl Default for Waiting {
    fn default() -> Self {
        Self { notifications: true, command: None }
    }
}
