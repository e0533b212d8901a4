//! How the agent stands, in words: for an empty panel, the line under a transcript, and the foot.

use lumbridge_api::v1::{self, AgentProgress, AgentState};

use crate::widgets::{Icon, Tone, sentence};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Note {
    pub mark: (Icon, Tone),
    pub title: String,
    pub detail: String,
}

impl Note {
    pub fn new(mark: (Icon, Tone), title: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { mark, title: title.into(), detail: detail.into() }
    }
}

/// In place of a transcript in which nothing has been said.
pub fn when_empty(agent: &v1::Conversation) -> Note {
    match agent.state() {
        _ if !agent.trouble.is_empty() => Note::new(
            (Icon::Failure, Tone::Danger),
            sentence(&agent.trouble),
            sentence(&agent.trouble_hint),
        ),
        AgentState::Starting => Note::new(
            (Icon::Ring, Tone::Muted),
            "Starting the agent…",
            "A prompt that you send now runs as soon as it is ready.",
        ),
        AgentState::Ended => Note::new(
            (Icon::Stop, Tone::Muted),
            "The agent has ended",
            "Resume it, and any queued prompts will run.",
        ),
        _ => Note::new(
            (Icon::Command, Tone::Accent),
            "Ready for a prompt",
            "Type @ to name a file, or / for the agent's commands.",
        ),
    }
}

/// After the last entry. The band below says what the user can do about any trouble.
pub fn after_transcript(agent: &v1::Conversation) -> Option<((Icon, Tone), &'static str)> {
    let current = agent.current.as_ref();
    Some(match agent.state() {
        AgentState::Starting => ((Icon::Ring, Tone::Muted), "Starting…"),
        AgentState::Ended if agent.lost => {
            ((Icon::Dashes, Tone::Warning), "The agent was lost with its keeper or the machine")
        }
        AgentState::Ended => ((Icon::Stop, Tone::Muted), "The agent has ended"),
        AgentState::Working if current.is_some_and(|it| it.cancelling) => {
            ((Icon::Ring, Tone::Muted), "Stopping…")
        }
        AgentState::Working if current.is_some_and(|it| it.delayed) => {
            ((Icon::Ring, Tone::Warning), "Still working, but quiet for a long time…")
        }
        AgentState::Working => ((Icon::Dot, Tone::Accent), "Working…"),
        _ => return None,
    })
}

/// The name of the mode or model in use.
pub fn chosen(selector: Option<&v1::AgentSelector>) -> String {
    let Some(selector) = selector else { return String::new() };
    let offer = selector.offers.iter().find(|offer| offer.id == selector.current);
    offer.map_or(&selector.current, |offer| &offer.label).clone()
}

fn tokens(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        1000..999_500 => format!("{}k", (count + 500) / 1000),
        _ => format!("{:.1}M", count as f64 / 1e6).replace(".0", ""),
    }
}

/// Only what the agent has reported.
pub fn usage(usage: &v1::AgentUsage) -> String {
    let total = usage.input_tokens.saturating_add(usage.output_tokens);
    let used = match (usage.context_used, usage.context_size) {
        (Some(used), Some(size @ 1..)) => Some(format!("{} of {}", tokens(used), tokens(size))),
        _ => (total > 0).then(|| format!("{} tokens", tokens(total))),
    };
    let cost = usage.cost.filter(|&cost| cost > 0.0).map(|cost| match &usage.currency[..] {
        "USD" => format!("${cost:.2}"),
        other => format!("{cost:.2} {other}"),
    });
    used.into_iter().chain(cost).collect::<Vec<_>>().join(" · ")
}

/// How far the plan has come, and the item that is next.
pub fn progress(plan: &[v1::AgentPlanItem]) -> (String, String) {
    let with = |progress| plan.iter().filter(move |item| item.progress() == progress);
    let next = with(AgentProgress::Running).chain(with(AgentProgress::Pending)).next();
    let done = with(AgentProgress::Completed).count();
    (format!("{done} of {}", plan.len()), next.map(|item| item.text.clone()).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usage_shows_what_was_reported_and_no_more() {
        let mut reported = v1::AgentUsage::default();
        assert_eq!(usage(&reported), "");
        reported.output_tokens = 950;
        assert_eq!(usage(&reported), "950 tokens");
        (reported.context_used, reported.context_size) = (Some(41_600), Some(1_000_000));
        (reported.cost, reported.currency) = (Some(0.254), "USD".into());
        assert_eq!(usage(&reported), "42k of 1M · $0.25");
    }
}
