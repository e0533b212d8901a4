//! One line of the ledger.

use lumbridge_api::v1;
use lumbridge_conversation::Cost;
use lumbridge_core::text;
use serde::{Deserialize, Serialize};

use crate::{Millis, QuotaWindow};

/// No token is in two of these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

impl Tokens {
    pub fn total(self) -> u64 {
        [self.output, self.cache_read, self.cache_write]
            .into_iter()
            .fold(self.input, u64::saturating_add)
    }

    fn each(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self {
            input: combine(self.input, other.input),
            output: combine(self.output, other.output),
            cache_read: combine(self.cache_read, other.cache_read),
            cache_write: combine(self.cache_write, other.cache_write),
        }
    }

    pub fn plus(self, other: Self) -> Self {
        self.each(other, u64::saturating_add)
    }

    /// What these counters have that `counted` lacks.
    pub fn beyond(self, counted: Self) -> Self {
        self.each(counted, u64::saturating_sub)
    }
}

impl From<Tokens> for v1::UsageTokens {
    fn from(Tokens { input, output, cache_read, cache_write }: Tokens) -> Self {
        Self { input, output, cache_read, cache_write }
    }
}

impl From<v1::UsageTokens> for Tokens {
    fn from(v1::UsageTokens { input, output, cache_read, cache_write }: v1::UsageTokens) -> Self {
        Self { input, output, cache_read, cache_write }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Amount {
    Tokens(Tokens),
    Cost(Cost),
    Share(QuotaWindow),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Provenance {
    Transcript,
    SessionFile,
    StatusLine,
    AppServer,
    /// The agent's own messages, as over ACP.
    Agent,
}

impl Provenance {
    pub fn name(self) -> &'static str {
        match self {
            Self::Transcript => "transcript",
            Self::SessionFile => "session_file",
            Self::StatusLine => "status_line",
            Self::AppServer => "app_server",
            Self::Agent => "agent",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    /// By its source's clock. Once rolled up, that of the last of them.
    pub at: Millis,
    pub profile: String,
    pub provider: String,
    pub harness: String,
    pub model: String,
    /// The provider's id for the conversation. Empty if it is about the account alone.
    pub thread: String,
    pub amount: Amount,
    pub provenance: Provenance,
    /// How often the host's clock had jumped by then.
    pub era: u32,
    /// Once rolled up: how many it sums, and the time of the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rolled: Option<(u32, Millis)>,
}

impl Observation {
    pub(crate) fn extent(&self) -> (u32, Millis) {
        self.rolled.unwrap_or((1, self.at))
    }

    /// Agents work a cost out from a price list. Counts and shares are the provider's own.
    pub fn confidence(&self) -> &'static str {
        if matches!(self.amount, Amount::Cost(_)) { "estimated" } else { "reported" }
    }
}

impl From<Observation> for v1::UsageObservation {
    fn from(it: Observation) -> Self {
        let common = Self {
            at: it.at,
            provenance: it.provenance.name().into(),
            confidence: it.confidence().into(),
            observations: it.extent().0,
            profile: it.profile,
            provider: it.provider,
            harness: it.harness,
            model: it.model,
            thread: it.thread,
            ..Self::default()
        };
        match it.amount {
            Amount::Tokens(tokens) => {
                let amount = Some(tokens.total() as f64);
                Self { unit: "tokens".into(), amount, tokens: Some(tokens.into()), ..common }
            }
            Amount::Cost(cost) => Self { unit: cost.currency, amount: Some(cost.amount), ..common },
            Amount::Share(QuotaWindow { name, used_percent, resets_at, .. }) => Self {
                unit: "percent".into(),
                amount: used_percent,
                window: name,
                resets_at,
                ..common
            },
        }
    }
}

/// An id or a name from a source, made short and harmless.
pub(crate) fn identifier(given: &str) -> String {
    text::one_line(&given[..given.floor_char_boundary(96)])
}

/// `reset` is in seconds. A share or a time that cannot be true is unknown.
pub(crate) fn window(
    name: String,
    minutes: u32,
    used_percent: Option<f64>,
    reset: Option<f64>,
) -> Option<QuotaWindow> {
    // A fraction times a hundred leaves noise in the last digits.
    let used_percent = used_percent.filter(|used| (0.0..=1000.0).contains(used));
    let used_percent = used_percent.map(|used| (used * 1000.0).round() / 1000.0);
    let resets_at = reset.and_then(from_seconds);
    (used_percent.is_some() || resets_at.is_some()).then_some(QuotaWindow {
        name,
        minutes,
        used_percent,
        resets_at,
    })
}

pub(crate) fn from_seconds(seconds: f64) -> Option<Millis> {
    (1e9..1e10).contains(&seconds).then(|| seconds as Millis * 1000)
}

pub(crate) fn from_text(time: Option<&str>) -> Option<Millis> {
    Some(time?.parse::<jiff::Timestamp>().ok()?.as_millisecond()).filter(|&at| at > 0)
}
