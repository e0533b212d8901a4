//! How a project's work is tested and landed. Only the user sets these: no file in the repository can.

use std::time::Duration;

use crate::settings::{Choices, Key};

const DEFAULT_TEST_SECONDS: u64 = 30 * 60;
const TEST_SECONDS: std::ops::RangeInclusive<u64> = 1..=24 * 60 * 60;
const ON: [&str; 3] = ["on", "true", "yes"];
const OFF: [&str; 3] = ["off", "false", "no"];

/// What to give instead, if this is one of these keys and cannot have this value.
pub(crate) fn fault(key: Key, value: &str) -> Option<&'static str> {
    match key {
        Key::TestTimeout if !value.parse().is_ok_and(|it| TEST_SECONDS.contains(&it)) => {
            Some("give a number of seconds from 1 to 86400")
        }
        Key::LandStrategy if !["merge", "squash", "rebase"].contains(&value) => {
            Some("give merge, squash or rebase")
        }
        Key::LandPush if !ON.contains(&value) && !OFF.contains(&value) => Some("give on or off"),
        _ => None,
    }
}

impl Choices {
    pub(crate) fn given(&self, key: Key) -> Option<String> {
        self.values
            .get(&key.name())
            .map(|values| values.concat())
            .filter(|it| !it.trim().is_empty())
    }

    pub fn test_command(&self) -> Option<String> {
        self.given(Key::TestCommand)
    }

    pub fn test_timeout(&self) -> Duration {
        let seconds = self.given(Key::TestTimeout).and_then(|seconds| seconds.parse().ok());
        Duration::from_secs(seconds.unwrap_or(DEFAULT_TEST_SECONDS))
    }

    pub fn land_strategy(&self) -> Option<String> {
        self.given(Key::LandStrategy)
    }

    pub fn land_push(&self) -> bool {
        self.given(Key::LandPush).is_some_and(|value| ON.contains(&&*value))
    }
}
