//! The tracker against an agent that stalls and loses Enter, a user who types, and crashes between
//! typing and committing.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use lumbridge_conversation::{Action, Event, Order, Outcome, Prompt};
use lumbridge_core::AttemptId;
use serde_json::{Value, json};

use super::tests::{draw, recorded};
use super::{Keystrokes, Memory, Tracker};
use crate::built_in;

const HISTORIES: u64 = 40;
const TICKS: usize = 400;

#[derive(Default)]
struct Agent {
    unread: VecDeque<String>,
    input: String,
    working: bool,
    ran: Vec<String>,
    /// Statuses as strings, and hooks as objects.
    evidence: Vec<Value>,
}

impl Agent {
    fn tick(&mut self, rng: &mut fastrand::Rng, hooks: bool) {
        if self.working && rng.u8(..4) == 0 {
            self.working = false;
            self.evidence.push(json!("state=done"));
        }
        match self.unread.pop_front().as_deref() {
            Some("\r") if self.input.is_empty() || self.working || rng.u8(..4) == 0 => {}
            Some("\r") => {
                let hook = json!({ "hook_event_name": "UserPromptSubmit", "prompt": self.input });
                self.evidence
                    .extend([json!("state=working")].into_iter().chain(hooks.then_some(hook)));
                self.ran.push(std::mem::take(&mut self.input));
                self.working = true;
            }
            Some("\x03") => self.input.clear(),
            text => self.input += text.unwrap_or_default(),
        }
    }
}

/// What the conversation has committed.
#[derive(Default)]
struct Stored {
    memory: Memory,
    read: usize,
    unfinished: Option<Order>,
    active: bool,
    orders: u64,
}

#[test]
fn no_prompt_runs_twice_and_none_is_completed_that_did_not_run() {
    let manifest = Arc::new(built_in("claude").unwrap());
    let screens = ["ready", "draft", "working"].map(|name| draw(&recorded("claude", name)));
    let (mut completed, mut unknown) = (0, 0);
    for seed in 0..HISTORIES {
        let (mut rng, mut now) = (fastrand::Rng::with_seed(seed), Instant::now());
        let mut agent = Agent { evidence: vec![json!("state=idle")], ..Agent::default() };
        let (mut stored, mut keeper) = (Stored::default(), HashMap::<u64, u64>::new());
        let mut tracker = Tracker::new(manifest.clone(), Memory::default(), now);
        let (mut read, mut shown, mut ready, mut stalled) = (0, None, false, 0);
        for _ in 0..TICKS {
            now += Duration::from_millis(400);
            stalled = if rng.u8(..60) == 0 { rng.u8(..8) } else { stalled.saturating_sub(1) };
            let mut unsaved = false;
            if stalled == 0 {
                agent.tick(&mut rng, seed % 2 == 0);
            }
            if agent.unread.is_empty() && rng.u8(..50) == 0 {
                agent.unread.extend(["\x03", "mine", "\r"].map(str::to_owned));
                unsaved = tracker.on_typing(b"\x03mine\r", now);
            }
            for evidence in &agent.evidence[read..] {
                match evidence.as_str() {
                    Some(status) => tracker.on_status(status),
                    None => tracker.on_hook(evidence, "/"),
                }
            }
            read = agent.evidence.len();
            let screen = if agent.working { 2 } else { usize::from(!agent.input.is_empty()) };
            if shown.replace(screen) != Some(screen) {
                tracker.on_screen(&screens[screen], now);
            }
            let step = tracker.step(now);
            let typed = step.frame.is_some();
            if let Some(frame) = step.frame.filter(|it| keeper.get(&it.order) < Some(&it.number)) {
                keeper.insert(frame.order, frame.number);
                agent.unread.push_back(match frame.input {
                    Keystrokes::Paste(text) => text,
                    Keystrokes::Key(key) => if key == "enter" { "\r" } else { "\x03" }.to_owned(),
                });
            }
            if !unsaved && rng.u8(..if typed { 3 } else { 100 }) == 0 {
                let memory = serde_json::from_value(json!(stored.memory)).unwrap();
                tracker = Tracker::new(manifest.clone(), memory, now);
                (read, shown, ready) = (stored.read, None, false);
                if let Some(order) = stored.unfinished.clone() {
                    let sent = keeper.get(&order.number).copied().unwrap_or(0);
                    tracker.on_order(order, sent as usize, now);
                }
                continue;
            }
            if unsaved || !step.events.is_empty() {
                (stored.memory, stored.read) = (tracker.memory().clone(), read);
            }
            for event in step.events {
                match event {
                    Event::Ready(is) => ready = is,
                    Event::Handed(_) => stored.unfinished = None,
                    Event::TurnEnded { attempt: Some(id), outcome, .. } => {
                        let ran = agent.ran.iter().any(|text| text.contains(id.as_str()));
                        assert!(
                            ran || outcome != Outcome::Completed,
                            "seed {seed}: {id} never ran"
                        );
                        *if outcome == Outcome::Completed {
                            &mut completed
                        } else {
                            &mut unknown
                        } += 1;
                        stored.active &= id.as_str() != format!("<{}>", stored.orders);
                    }
                    _ => {}
                }
            }
            if ready && !stored.active {
                (stored.orders, stored.active) = (stored.orders + 1, true);
                let text = format!("<{}>", stored.orders);
                let (id, prompt) =
                    (AttemptId::stored(&text), Prompt { text, attachments: Vec::new() });
                let order = Order { number: stored.orders, action: Action::Prompt(id, prompt) };
                tracker.on_order(stored.unfinished.insert(order).clone(), 0, now);
            }
        }
        let ran = agent.ran.concat();
        for number in 1..=stored.orders {
            assert!(ran.matches(&format!("<{number}>")).count() <= 1, "seed {seed}: {ran}");
        }
    }
    assert!(completed > HISTORIES && unknown > HISTORIES / 2, "{completed} and {unknown}");
}
