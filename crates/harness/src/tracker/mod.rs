//! Follows one terminal agent: weighs the evidence of its state, and decides what to type and when.
//!
//! Give it whatever is new, reports first, since an agent waits for a hook before it draws the
//! result. Then call `step`. What it serialises is enough to go on after a crash.

mod dialog;
mod orders;
mod reports;
#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;
mod turn;
mod typing;
mod weighing;

use std::sync::Arc;
use std::time::Instant;

use lumbridge_conversation::{AgentState, Continuity, Event, Evidence, Outcome, Source};
pub use orders::{Frame, Keystrokes};
use serde::{Deserialize, Serialize};

use crate::evidence::{Sight, Status, StatusState};
use crate::manifest::{Manifest, Shows, Terminal, TitleState};

/// What a source says that the agent is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Activity {
    Resting,
    Working,
    Blocked,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Word {
    activity: Activity,
    evidence: Evidence,
}

impl Word {
    fn new(activity: Activity, source: Source, detail: &str) -> Self {
        Self { activity, evidence: Evidence::new(source, detail) }
    }
}

/// The part that outlives a runtime.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// The id that the agent was launched with, if it takes one.
    pub provider_id: Option<String>,
    /// It was asked to resume that id, and has not shown whether it did.
    pub resuming: bool,
    /// It was launched with hooks.
    pub hooked: bool,
    /// The conversation has `provider_id`. A provider stores nothing before the first turn.
    provider_id_told: bool,
    mode: String,
    status: Option<Status>,
    blocked_part: Option<Status>,
    hook: Option<Word>,
    title: Option<Word>,
    /// Hooks have announced a prompt, so they will announce every one.
    hooks_begin_turns: bool,
    /// The latest entries of a log, which writes one again whenever it changes.
    logged: Vec<String>,
    turn: Option<turn::Turn>,
    /// The last turn was completed.
    finished: bool,
    attempt: Option<turn::Attempt>,
    dialog: Option<dialog::Dialog>,
    dialogs: u64,
    asks: Vec<dialog::Ask>,
    /// Two were open at once in this turn, so there is no telling which is on the screen.
    asks_overlap: bool,
    /// The order whose prompt was last pasted, and the one that the user has last typed after.
    pasted: u64,
    edited: Option<u64>,
    /// The user has typed something, and not sent it.
    drafting: bool,
    state: Option<(AgentState, Evidence)>,
    /// It has been idle or working, so it is no longer starting.
    pub started: bool,
    logged_out: bool,
}

impl Memory {
    pub fn state(&self) -> Option<AgentState> {
        self.state.as_ref().map(|(state, _)| *state)
    }
}

pub struct Tracker {
    manifest: Arc<Manifest>,
    terminal: Terminal,
    memory: Memory,
    sight: Sight,
    sight_since: Instant,
    closed: Option<dialog::Closed>,
    now: Instant,
    began: Instant,
    typed_at: Option<Instant>,
    orders: orders::Orders,
    /// The display is at rest, which is shown at once. The turn ends this way if it stays so.
    expected_outcome: Option<Outcome>,
    ready: bool,
    was_ready: bool,
    /// Its input is drawn, but it has yet to load the conversation.
    is_recalling: bool,
    events: Vec<Event>,
    wake_at: Option<Instant>,
}

pub struct Step {
    /// To be typed before the events are committed.
    pub frame: Option<Frame>,
    pub events: Vec<Event>,
    /// When to step again, if nothing happens first.
    pub wake_at: Option<Instant>,
}

impl Tracker {
    pub fn new(manifest: Arc<Manifest>, memory: Memory, now: Instant) -> Self {
        Self {
            terminal: manifest.terminal.clone().unwrap_or_default(),
            manifest,
            memory,
            sight: Sight::default(),
            sight_since: now,
            closed: None,
            now,
            began: now,
            typed_at: None,
            orders: orders::Orders::default(),
            expected_outcome: None,
            ready: false,
            was_ready: false,
            is_recalling: false,
            events: Vec::new(),
            wake_at: None,
        }
    }

    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    pub fn terminal(&self) -> &Terminal {
        &self.terminal
    }

    /// The body of an OSC 7501.
    pub fn on_status(&mut self, body: &str) {
        let Some(status) = Status::parse(body) else { return };
        if status.part.is_some() {
            // A part says nothing of the turn, but the user must hear of one that is blocked.
            self.memory.blocked_part.take_if(|known| known.part == status.part);
            if matches!(status.state, StatusState::Blocked(_)) {
                self.memory.blocked_part = Some(status);
            }
            return;
        }
        self.memory.blocked_part.take_if(|_| status.state == StatusState::Clear);
        let before = self.memory.status.take();
        if before.as_ref() != Some(&status) {
            // A status that is withdrawn leaves the dialog to the screen.
            let was_blocked =
                before.is_some_and(|before| matches!(before.state, StatusState::Blocked(_)));
            if was_blocked && status.state != StatusState::Clear {
                self.close_dialog();
            }
            self.follow_status(&status);
        }
        self.memory.status = (status.state != StatusState::Clear).then_some(status);
    }

    /// Output is missing, as after a full disk, and hooks' reports may be too. What they last said
    /// may no longer hold, so the screen decides until they speak again.
    pub fn on_gap(&mut self) {
        let memory = &mut self.memory;
        (memory.status, memory.blocked_part, memory.hook, memory.title) = (None, None, None, None);
        memory.turn.iter_mut().for_each(|turn| turn.has_gap = true);
    }

    pub fn on_title(&mut self, title: &str) {
        let rule = self.terminal.title.iter().find(|rule| rule.pattern.is_match(title));
        let activity = rule.map(|rule| match rule.state {
            TitleState::Idle => Activity::Resting,
            TitleState::Working => Activity::Working,
            TitleState::Blocked => Activity::Blocked,
        });
        let before = self.display();
        self.memory.title =
            activity.map(|activity| Word::new(activity, Source::Title, title.trim()));
        self.follow_display(before);
    }

    pub fn on_screen(&mut self, screen: &lumbridge_screen::Screen, now: Instant) {
        let sight = Sight::of(screen, &self.terminal.screen);
        if sight != self.sight {
            let before = self.display();
            (self.sight, self.sight_since, self.closed) = (sight, now, None);
            self.follow_display(before);
        }
    }

    /// The user's own keys. Returns whether the memory must be saved, since no evidence repeats them.
    pub fn on_typing(&mut self, bytes: &[u8], now: Instant) -> bool {
        self.typed_at = Some(now);
        if let Some(dialog) = &mut self.memory.dialog {
            return !std::mem::replace(&mut dialog.left_to_user, true);
        }
        let before = (self.memory.drafting, self.is_edited());
        if bytes.iter().any(|&byte| byte != b'\r') {
            self.memory.edited = Some(self.memory.pasted);
        }
        match bytes.last() {
            // Enter, Ctrl-C and Ctrl-U leave nothing in an input.
            Some(b'\r' | 0x03 | 0x15) => self.memory.drafting = false,
            _ => self.memory.drafting |= bytes != b"\x1b",
        }
        if bytes.ends_with(b"\r") {
            self.leave_enter_to_user();
        }
        before != (self.memory.drafting, self.is_edited())
    }

    /// The input may hold something other than the last prompt.
    fn is_edited(&self) -> bool {
        self.memory.edited == Some(self.memory.pasted)
    }

    pub fn step(&mut self, now: Instant) -> Step {
        (self.now, self.wake_at, self.expected_outcome) = (now, None, None);
        self.end_turn_if_at_rest();
        self.doubt_submission();
        let (state, evidence) = self.weigh();
        self.memory.started |= !matches!(state, AgentState::Starting | AgentState::Blocked);
        self.keep_dialog(state == AgentState::Blocked);
        // A spinner in the title is no news.
        let known = self.memory.state.as_ref().map(|(state, evidence)| (*state, evidence.source));
        if known != Some((state, evidence.source)) {
            self.memory.state = Some((state, evidence.clone()));
            self.events.push(Event::State(state, evidence));
        }
        let frame = self.next_frame();
        // A dialog may yet open over the first input, and the prompt can be edited while it is queued.
        let ready = self.obstacle().is_none()
            && (self.was_ready || self.is_due(self.sight_since + self.first_pause()));
        self.was_ready |= ready;
        // An agent that exits over an unknown id has found this one, if it stays ready.
        if ready && self.memory.resuming && self.terminal.resume_failure.is_some() {
            self.memory.resuming = false;
            self.events.push(Event::Continuity(Continuity::Restored));
        }
        let ready = ready && !self.has_prompt_in_hand();
        if std::mem::replace(&mut self.ready, ready) != ready {
            self.events.push(Event::Ready(ready));
        }
        Step { frame, events: std::mem::take(&mut self.events), wake_at: self.wake_at }
    }

    /// The agent has gone. What only waited for time to pass is settled.
    pub fn finish(&mut self) -> Vec<Event> {
        self.end_unexplained_turn();
        self.end_turn_by_verdict();
        std::mem::take(&mut self.events)
    }

    /// Whether the time has come. If not, there is a step when it does.
    fn is_due(&mut self, at: Instant) -> bool {
        if at > self.now {
            self.wake_at = Some(self.wake_at.map_or(at, |known| known.min(at)));
        }
        at <= self.now
    }

    fn screen_word(&self) -> Option<Word> {
        let activity = match self.sight.shows? {
            Shows::Ready | Shows::Draft => Activity::Resting,
            Shows::Working => Activity::Working,
            Shows::Approval | Shows::Question | Shows::Login => Activity::Blocked,
        };
        Some(Word::new(activity, Source::Screen, &self.sight.rule))
    }

    /// What can be seen: the title, or failing that the screen.
    fn display(&self) -> Option<Word> {
        self.memory.title.clone().or_else(|| self.screen_word())
    }

    fn stated(&self) -> Option<&Status> {
        self.memory.blocked_part.as_ref().or(self.memory.status.as_ref())
    }

    fn has_rule(&self, shows: Shows) -> bool {
        self.terminal.screen.iter().any(|rule| rule.shows == shows)
    }
}
