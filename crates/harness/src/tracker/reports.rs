//! What hooks and logs add: the transcript, the provider's id, and their word on the turn.

use lumbridge_conversation::{
    Continuity, Event, Evidence, Outcome, Progress, Source, ToolUpdate, Voice,
};
use serde_json::Value;

use super::dialog::Ask;
use super::{Activity, Tracker, Word};
use crate::evidence::{Report, reports, usual_rules};
use crate::manifest::{DialogKind, Meaning};

const REMEMBERED_ENTRIES: usize = 16;
const OPENING_CHARS: usize = 64;
const MAX_ASKS: usize = 16;

/// Agents wrap a paste, and change its white space.
pub(super) fn opening(text: &str) -> String {
    text.chars().filter(|character| !character.is_whitespace()).take(OPENING_CHARS).collect()
}

impl Tracker {
    pub fn on_hook(&mut self, payload: &Value, cwd: &str) {
        self.events.extend(lumbridge_usage::claude::status_event(payload));
        let rules = self.terminal.hook_rules.as_deref().unwrap_or_else(|| usual_rules());
        for report in reports(rules, payload, cwd) {
            let evidence = Evidence::new(Source::Hook, &report.event);
            self.hear(&report, &evidence);
            self.record(report, evidence, true);
        }
    }

    /// A log has no word for the end of a turn, so it decides no state.
    pub fn on_log(&mut self, line: &Value, cwd: &str) {
        let rules = self.terminal.log.as_ref().map_or(&[][..], |log| &log.rules);
        for report in reports(rules, line, cwd) {
            if matches!(report.means, Meaning::Prompt | Meaning::Reply) && !report.id.is_empty() {
                if self.memory.logged.contains(&report.id) {
                    continue;
                }
                self.memory.logged.insert(0, report.id.clone());
                self.memory.logged.truncate(REMEMBERED_ENTRIES);
            }
            let evidence = Evidence::new(Source::Hook, format!("\"{}\" in its log", report.event));
            self.record(report, evidence, false);
        }
    }

    /// The hooks' own word on the state.
    fn hear(&mut self, report: &Report, evidence: &Evidence) {
        let (in_turn, known) = (self.memory.turn.is_some(), self.memory.hook.as_ref());
        let is_blocked = known.is_some_and(|hook| hook.activity == Activity::Blocked);
        let activity = match report.means {
            Meaning::Session if known.is_none() && !in_turn => Activity::Resting,
            Meaning::Prompt => Activity::Working,
            // Another call may begin while one waits for its answer.
            Meaning::Tool if !is_blocked => Activity::Working,
            Meaning::ToolDone | Meaning::ToolFailed | Meaning::Answered if in_turn => {
                Activity::Working
            }
            Meaning::Approval | Meaning::Question => Activity::Blocked,
            Meaning::Completed | Meaning::Failed | Meaning::Cancelled => Activity::Resting,
            _ => return,
        };
        self.memory.hooks_begin_turns |= report.means == Meaning::Prompt;
        self.memory.hook = Some(Word { activity, evidence: evidence.clone() });
    }

    fn record(&mut self, report: Report, evidence: Evidence, is_hook: bool) {
        let leads = is_hook && self.memory.status.is_none();
        let Report { means, id, text, tool, .. } = report;
        match means {
            Meaning::Session => self.learn_provider_id(id),
            Meaning::Mode if self.memory.mode != text => {
                self.memory.mode = text.chars().take(64).collect();
                self.events.push(Event::Mode(self.memory.mode.clone()));
            }
            Meaning::Mode => {}
            Meaning::Prompt => self.prompted(text, &evidence),
            Meaning::Reply => {
                self.memory.turn.iter_mut().for_each(|turn| turn.replied = true);
                self.events.push(Event::Message(Voice::Agent, text));
            }
            Meaning::Tool | Meaning::ToolDone | Meaning::ToolFailed => {
                let progress = match means {
                    Meaning::Tool => Progress::Running,
                    Meaning::ToolDone => Progress::Completed,
                    _ => Progress::Failed,
                };
                if means != Meaning::Tool {
                    self.memory.asks.clear();
                } else if leads {
                    self.begin_turn(&evidence).verdict = None;
                }
                let tool = tool.unwrap_or_default();
                let id = if id.is_empty() { tool.title.clone().unwrap_or_default() } else { id };
                let output = (!text.is_empty()).then_some(text);
                self.events.push(Event::Tool(ToolUpdate {
                    id,
                    progress: Some(progress),
                    output,
                    ..tool
                }));
            }
            Meaning::Approval | Meaning::Question if self.memory.asks.len() < MAX_ASKS => {
                let kind = if means == Meaning::Approval {
                    DialogKind::Approval
                } else {
                    DialogKind::Question
                };
                let tool = tool.unwrap_or_default();
                self.memory.asks_overlap |= !self.memory.asks.is_empty();
                self.memory.asks.push(Ask::new(
                    kind,
                    &tool.title.unwrap_or(text),
                    &tool.input.unwrap_or_default(),
                ));
            }
            Meaning::Approval | Meaning::Question => {}
            Meaning::Answered => self.memory.asks.clear(),
            Meaning::Completed | Meaning::Failed | Meaning::Cancelled => {
                let outcome = match means {
                    Meaning::Completed => Outcome::Completed,
                    Meaning::Failed => Outcome::Failed,
                    _ => Outcome::Cancelled,
                };
                let evidence =
                    if text.is_empty() { evidence } else { Evidence::new(Source::Hook, text) };
                // A status has the last word: one of the user's own hooks may make the turn go on.
                self.memory
                    .turn
                    .iter_mut()
                    .for_each(|turn| turn.verdict = Some((outcome, evidence.clone())));
                if leads {
                    self.end_turn_by_verdict();
                }
            }
        }
    }

    fn prompted(&mut self, text: String, evidence: &Evidence) {
        let told: String = text.chars().filter(|character| !character.is_whitespace()).collect();
        self.end_unexplained_turn();
        let opening = self.memory.attempt.as_mut().and_then(|attempt| attempt.opening.take());
        // The agent may have expanded it, so the text is compared only if the user has typed.
        let is_ours = opening.is_some_and(|opening| {
            let is_cut = opening.chars().count() == OPENING_CHARS;
            !self.is_edited() || told == opening || (is_cut && told.contains(&opening))
        });
        if let Some(attempt) = self.memory.attempt.as_ref().filter(|it| !is_ours && !it.submitted) {
            if !attempt.doubted {
                self.doubt("it was typed, and the agent took another prompt instead");
            }
            self.memory.attempt = None;
        }
        let turn = self.begin_turn(evidence);
        (turn.announced, turn.verdict) = (true, None);
        self.tell_provider_id();
        if is_ours {
            self.confirm(evidence);
        } else {
            self.events.push(Event::Message(Voice::User, text));
        }
    }

    fn learn_provider_id(&mut self, id: String) {
        if id.is_empty() {
            return;
        }
        let same = self.memory.provider_id.as_ref() == Some(&id);
        if std::mem::take(&mut self.memory.resuming) {
            self.events.push(Event::Continuity(if same {
                Continuity::Restored
            } else {
                Continuity::Unavailable
            }));
        }
        if !same {
            (self.memory.provider_id, self.memory.provider_id_told) = (Some(id), false);
        }
    }

    pub(super) fn tell_provider_id(&mut self) {
        if let Some(id) = self.memory.provider_id.as_ref().filter(|_| !self.memory.provider_id_told)
        {
            self.memory.provider_id_told = true;
            self.events.push(Event::ProviderSession(id.clone()));
        }
    }
}
