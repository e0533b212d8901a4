//! Usage in words, the same on the command line and in the window. What is unknown is said to be.

use jiff::Timestamp;
use lumbridge_api::v1;

use crate::report::{Account, Clock, Totals, Window};
use crate::roll_up::date;
use crate::{DAY, Millis, Tokens};

pub const NOT_REPORTED: &str = "not reported";

/// To three figures, as in `950`, `42.1k` and `1.25M`.
pub fn count(number: u64) -> String {
    let mut value = number as f64;
    for unit in ["", "k", "M", "B"] {
        if value < 999.5 {
            let decimals =
                if unit.is_empty() || value >= 99.95 { 0 } else { 1 + usize::from(value < 9.995) };
            return format!("{value:.decimals$}{unit}");
        }
        value /= 1000.0;
    }
    format!("{value:.1}T")
}

/// Never rounded to nothing or to all.
pub fn percent(used: f64) -> String {
    match used {
        _ if used > 0.0 && used < 1.0 => "<1%".into(),
        _ if used > 99.0 && used < 100.0 => "99%".into(),
        _ => format!("{used:.0}%"),
    }
}

impl Clock {
    /// `14:00` today, `Tue 14:00` in the coming week, and otherwise with its date.
    pub fn time(&self, at: Millis) -> String {
        let format = match at.saturating_sub(self.now) {
            _ if date(at, &self.zone) == self.today() => "%H:%M",
            ahead if (0..6 * DAY).contains(&ahead) => "%a %H:%M",
            _ => "%b %-d %H:%M",
        };
        let zoned =
            Timestamp::from_millisecond(at).map(|at| at.to_zoned_datetime(self.zone.clone()));
        zoned.map_or("an unknown time".into(), |at| at.strftime(format).to_string())
    }

    /// To follow "parked".
    pub fn wait(&self, limit: &v1::AgentLimit) -> String {
        match limit.resets_at {
            Some(reset) => format!("until the limit resets at {}", self.time(reset)),
            None => format!(
                "at a limit whose reset is unknown; trying again at {}",
                self.time(limit.until)
            ),
        }
    }
}

impl Totals {
    pub fn tokens_in_words(&self) -> String {
        self.tokens.map_or(NOT_REPORTED.into(), |tokens| count(tokens.total()))
    }

    pub fn cost_in_words(&self) -> String {
        let each = self.costs.iter().map(|(currency, &amount)| {
            let (less, amount) = if amount < 0.005 { ("<", 0.01) } else { ("", amount) };
            match currency.as_str() {
                "USD" => format!("{less}${amount:.2}"),
                _ => format!("{less}{amount:.2} {currency}"),
            }
        });
        each.reduce(|all, one| format!("{all} + {one}")).unwrap_or(NOT_REPORTED.into())
    }
}

impl Window {
    pub fn share_in_words(&self) -> String {
        let unknown = if self.rolled_over { "rolled over" } else { "no ceiling given" };
        self.used_percent.map_or(unknown.into(), percent)
    }

    pub fn reset_in_words(&self, clock: &Clock) -> String {
        self.resets_at.map_or("unknown".into(), |reset| clock.time(reset))
    }

    /// The estimates, or that there are none.
    pub fn outlook(&self, clock: &Clock) -> String {
        if self.used_percent >= Some(100.0) {
            return "used up".into();
        }
        let Some((rate, used)) = self.percent_per_hour.zip(self.used_percent) else {
            return "no rate yet".into();
        };
        let hours_left = self
            .resets_at
            .map(|reset| reset.saturating_sub(self.observed_at) as f64 / crate::HOUR as f64);
        let end = match self.exhausted_at {
            Some(at) => format!(", runs out at {}", clock.time(at)),
            None if hours_left.is_some_and(|hours| used + rate * hours <= 100.0) => {
                ", lasts until the reset".into()
            }
            None => String::new(),
        };
        format!("{rate:.1}% an hour{end} (estimated)")
    }
}

impl Account {
    /// The one thing most worth knowing, for a footer.
    pub fn summary(&self, clock: &Clock) -> String {
        if let Some(limit) = &self.limit {
            let reset = limit.resets_at.map(|reset| format!("resets {}", clock.time(reset)));
            return format!("limit reached, {}", reset.unwrap_or("reset unknown".into()));
        } else if let Some(window) = self.tightest() {
            let reset = window.resets_at.map(|reset| format!(", resets {}", clock.time(reset)));
            return format!(
                "{} {}{}",
                window.name,
                window.share_in_words(),
                reset.unwrap_or_default()
            );
        }
        let today = self.totals(clock.start_of_last(Some(1))).tokens.map(Tokens::total);
        match (self.windows.first(), today) {
            _ if self.reading => "reading transcripts".into(),
            (Some(window), None | Some(0)) => {
                format!("{} {}", window.name, window.share_in_words())
            }
            (_, Some(0)) => "unused today".into(),
            (_, Some(tokens)) => format!("{} tokens today", count(tokens)),
            (None, None) => "usage unknown".into(),
        }
    }
}
