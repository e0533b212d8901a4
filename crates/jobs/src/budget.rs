//! What one run may use.

use serde::{Deserialize, Serialize};

use crate::Millis;

/// 0 is no limit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Budget {
    pub seconds: u64,
    pub turns: u64,
    pub tokens: u64,
    pub cost: f64,
}

impl Default for Budget {
    fn default() -> Self {
        Self { seconds: 30 * 60, turns: 60, tokens: 0, cost: 0.0 }
    }
}

/// As the agent reported it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Used {
    pub turns: u64,
    pub tokens: u64,
    pub cost: f64,
}

impl Used {
    #[must_use]
    pub fn since(self, before: Self) -> Self {
        Self {
            turns: self.turns.saturating_sub(before.turns),
            tokens: self.tokens.saturating_sub(before.tokens),
            cost: (self.cost - before.cost).max(0.0),
        }
    }
}

impl Budget {
    pub fn deadline(&self, since: Millis) -> Option<Millis> {
        let allowed = Millis::try_from(self.seconds.checked_mul(1000)?).ok()?;
        since.checked_add(allowed).filter(|_| self.seconds > 0)
    }

    /// Names the limit that a run has passed.
    pub fn passed(&self, used: Used, since: Millis, now: Millis) -> Option<String> {
        let limit = if self.deadline(since).is_some_and(|deadline| now >= deadline) {
            match self.seconds {
                seconds if seconds % 60 == 0 => format!("time budget of {} min", seconds / 60),
                seconds => format!("time budget of {seconds} s"),
            }
        } else if self.turns > 0 && used.turns > self.turns {
            format!("budget of {} turns", self.turns)
        } else if self.tokens > 0 && used.tokens > self.tokens {
            format!("budget of {} tokens", self.tokens)
        } else if self.cost > 0.0 && used.cost > self.cost {
            format!("cost budget of {}", self.cost)
        } else {
            return None;
        };
        Some(format!("it went over its {limit}"))
    }
}
