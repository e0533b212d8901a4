//! The tracker against recordings of the real agents, and against orders of evidence that are rare.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lumbridge_conversation::{
    Action, AgentState, Answer, Event, Order, Outcome, Prompt, Question, Voice,
};
use lumbridge_core::AttemptId;
use lumbridge_screen::{Screen, Size};
use lumbridge_terminal::Terminal;
use serde_json::{Value, json};

use super::{Keystrokes, Memory, Tracker};
use crate::evidence::Sight;
use crate::{BUILT_IN, built_in};

fn recording(name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/recordings/agents");
    std::fs::read_to_string(format!("{folder}/{name}")).unwrap()
}

pub(super) fn draw(text: &str) -> Screen {
    let mut terminal = Terminal::new(Size::nearest(100, 50));
    terminal
        .feed(format!("\x1b[?2004h{}", text.replace('␛', "\x1b").replace('\n', "\r\n")).as_bytes());
    terminal.screen()
}

/// Each screen's name, what it shows, and its text.
fn screens(agent: &str) -> Vec<[String; 3]> {
    let section = |section: &str| {
        let (head, text) = section.split_once('\n').unwrap();
        let (name, shows) = head.split_once(": ").unwrap();
        [name, shows, text.trim_end()].map(str::to_owned)
    };
    recording(&format!("{agent}.screens")).split("=== ").skip(1).map(section).collect()
}

pub(super) fn recorded(agent: &str, name: &str) -> String {
    screens(agent).into_iter().find(|screen| screen[0] == name).unwrap()[2].clone()
}

struct Rig {
    agent: &'static str,
    tracker: Tracker,
    now: Instant,
    events: Vec<Event>,
    typed: Vec<String>,
    orders: u64,
}

impl Rig {
    fn new(agent: &'static str) -> Self {
        let now = Instant::now();
        let tracker = Tracker::new(Arc::new(built_in(agent).unwrap()), Memory::default(), now);
        Self { agent, tracker, now, events: Vec::new(), typed: Vec::new(), orders: 0 }
    }

    /// Steps now, and whenever the tracker asks to within the time.
    fn pass(&mut self, milliseconds: u64) -> &mut Self {
        let end = self.now + Duration::from_millis(milliseconds);
        loop {
            let step = self.tracker.step(self.now);
            self.events.extend(step.events);
            self.typed.extend(step.frame.map(|frame| match frame.input {
                Keystrokes::Paste(text) | Keystrokes::Key(text) => text,
            }));
            let Some(next) = step.wake_at.filter(|&at| at <= end) else { break };
            self.now = next;
        }
        self.now = end;
        self
    }

    fn show(&mut self, name: &str) -> &mut Self {
        self.tracker.on_screen(&draw(&recorded(self.agent, name)), self.now);
        self.pass(0)
    }

    fn status(&mut self, state: &str) -> &mut Self {
        self.tracker.on_status(&format!("state={state}"));
        self.pass(0)
    }

    fn hook(&mut self, event: &str) -> &mut Self {
        self.tracker.on_hook(&json!({ "hook_event_name": event, "prompt": "other" }), "/");
        self.pass(0)
    }

    fn order(&mut self, action: Action, sent: usize) -> &mut Self {
        self.orders += 1;
        self.tracker.on_order(Order { number: self.orders, action }, sent, self.now);
        self.pass(0)
    }

    /// `sent` is how much of it an earlier runtime typed.
    fn prompt(&mut self, text: &str, sent: usize) -> &mut Self {
        let prompt = Prompt { text: text.to_owned(), attachments: Vec::new() };
        self.order(Action::Prompt(AttemptId::stored("a"), prompt), sent)
    }

    fn crash(&mut self) -> &mut Self {
        let memory = serde_json::from_value(json!(self.tracker.memory())).unwrap();
        self.tracker = Tracker::new(self.tracker.manifest.clone(), memory, self.now);
        self
    }

    fn state(&self) -> AgentState {
        self.tracker.memory().state().unwrap()
    }

    fn outcomes(&self) -> Vec<(bool, Outcome)> {
        let ended = |event: &Event| match event {
            Event::TurnEnded { attempt, outcome, .. } => Some((attempt.is_some(), *outcome)),
            _ => None,
        };
        self.events.iter().filter_map(ended).collect()
    }

    fn question(&self) -> Question {
        self.tracker.memory.dialog.as_ref().unwrap().question.clone()
    }

    fn answer(&mut self, choice: &str) -> &mut Self {
        let key = self.question().key;
        self.order(Action::Answer { key, answer: Answer::Choice(choice.to_owned()) }, 0)
    }
}

fn sight(agent: &str, text: &str) -> Sight {
    Sight::of(&draw(text), &built_in(agent).unwrap().terminal.unwrap().screen)
}

#[test]
fn every_recorded_screen_is_read_as_what_it_is() {
    let mut wrong = Vec::new();
    for (agent, _) in BUILT_IN {
        for [name, shows, text] in screens(agent) {
            let read = sight(agent, &text)
                .shows
                .map_or("nothing".to_owned(), |it| format!("{it:?}").to_lowercase());
            wrong.extend((read != shows).then(|| format!("{agent} {name}: {read}")));
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn a_dialog_gives_its_words_and_choices() {
    for (agent, name, title, choices) in [
        ("claude", "approval", "Do you want to create two.txt?", "allow 2 deny"),
        ("claude", "question", "Which colour?", "1 2"),
        ("claude", "trust", "Trust this folder?", "allow deny"),
        ("codex", "run", "Would you like to run the following command?", "allow 2 deny"),
        ("gemini", "approval", "WriteFile Writing to two.txt", "allow 2 deny"),
        ("opencode", "approval", "Edit two.txt", "allow deny"),
        ("opencode", "question", "", "1 2"),
    ] {
        let sight = sight(agent, &recorded(agent, name));
        let ids: Vec<_> = sight.offered.iter().map(|offer| offer.choice.id.as_str()).collect();
        assert_eq!((sight.title.as_str(), ids.join(" ").as_str()), (title, choices), "{agent}");
    }
}

#[test]
fn a_whole_dialog_quoted_above_the_input_is_no_dialog() {
    for (agent, _) in BUILT_IN {
        let rows = |name| draw(&recorded(agent, name)).text().trim_end().to_owned();
        let (quoted, below) = (rows("approval"), rows("done"));
        let below: Vec<_> = below.lines().rev().take(8).collect();
        let text = format!("{quoted}\n{}", below.into_iter().rev().collect::<Vec<_>>().join("\n"));
        assert_eq!(sight(agent, &text).shows.and_then(|shows| shows.dialog()), None, "{agent}");
    }
}

/// Each turn is read all at once by a new runtime, as if it had run while there was none.
#[test]
fn recorded_turns_end_as_they_did() {
    use Outcome::{Cancelled, Completed, Failed};
    for (agent, expected) in [
        ("claude", &[Completed, Cancelled, Completed, Cancelled, Completed, Failed][..]),
        ("codex", &[Completed, Cancelled, Completed, Cancelled, Completed, Failed]),
        ("gemini", &[Completed, Cancelled, Completed, Cancelled, Failed]),
    ] {
        let mut rig = Rig::new(agent);
        for (index, turn) in
            recording(&format!("{agent}.turns")).split_terminator("\n\n").enumerate()
        {
            if index > 0 {
                rig.crash().prompt("ours", 2);
            }
            for line in turn.lines().map(|line| line.parse::<Value>().unwrap()) {
                match line
                    .as_object()
                    .unwrap()
                    .iter()
                    .next()
                    .map(|(key, value)| (key.as_str(), value))
                    .unwrap()
                {
                    ("hook", payload) => rig.tracker.on_hook(payload, "/home/dev/work"),
                    ("log", entry) => rig.tracker.on_log(entry, "/home/dev/work"),
                    ("status", body) => rig.tracker.on_status(body.as_str().unwrap()),
                    (_, title) => rig.tracker.on_title(title.as_str().unwrap()),
                }
            }
            rig.pass(1000);
        }
        assert_eq!(
            rig.outcomes(),
            expected.iter().map(|&outcome| (true, outcome)).collect::<Vec<_>>(),
            "{agent}"
        );
        let said = |text: &str| {
            rig.events
                .iter()
                .filter(|event| matches!(event, Event::Message(_, said) if said.contains(text)))
                .count()
        };
        assert_eq!(
            (said("Answer one"), said("SAY-one"), said("session_context")),
            (1, 0, 0),
            "{agent}"
        );
        let writes = |event: &Event| matches!(event, Event::Tool(tool) if tool.title.as_ref().unwrap().ends_with(" three.txt"));
        assert!(rig.events.iter().any(writes), "{agent}");
    }
}

#[test]
fn a_turn_whose_end_was_in_a_gap_ends_as_unknown() {
    let mut rig = Rig::new("claude");
    rig.status("idle").show("ready").prompt("go", 2).status("working").hook("UserPromptSubmit");
    rig.show("working").tracker.on_gap();
    assert_eq!((rig.pass(60_000).outcomes(), rig.state()), (vec![], AgentState::Working));
    rig.crash().show("done").pass(3000);
    assert_eq!((rig.outcomes(), rig.tracker.obstacle()), (vec![(true, Outcome::Unknown)], None));
}

#[test]
fn the_screen_that_a_lost_run_left_begins_no_turn_of_the_next() {
    let mut rig = Rig::new("claude");
    rig.show("working").status("idle").show("ready").pass(3000);
    assert_eq!((rig.outcomes(), rig.tracker.obstacle()), (vec![], None));
}

#[test]
fn a_prompt_waits_out_a_dialog_a_draft_and_the_users_typing() {
    let mut rig = Rig::new("claude");
    rig.status("idle").show("picker").prompt("go", 0).pass(60_000).show("draft").pass(60_000);
    rig.tracker.on_typing(b"\x15", rig.now);
    assert!(rig.show("ready").pass(900).typed.is_empty());
    assert_eq!(rig.pass(2000).typed, ["go"]);
    assert_eq!(rig.show("draft").pass(200).typed, ["go", "enter"]);
}

#[test]
fn enter_is_not_pressed_in_a_dialog_that_covers_the_paste() {
    let mut rig = Rig::new("claude");
    rig.status("idle").show("ready").prompt("go", 0).pass(1000).show("trust").pass(60_000);
    assert_eq!(rig.typed, ["go"]);
    rig.show("ready").pass(60_000);
    assert_eq!(
        (rig.outcomes(), rig.typed),
        (vec![(true, Outcome::Unknown)], vec!["go".to_owned()])
    );
}

#[test]
fn a_new_runtime_finishes_a_paste_and_does_not_repeat_it() {
    let mut rig = Rig::new("codex");
    assert_eq!(rig.status("idle").show("draft").prompt("go", 1).pass(1000).typed, ["enter"]);
}

#[test]
fn silence_makes_a_prompt_unknown_and_another_prompt_does_not_settle_it() {
    let mut rig = Rig::new("claude");
    rig.status("idle")
        .hook("UserPromptSubmit")
        .status("working")
        .status("done")
        .pass(1000)
        .events
        .clear();
    assert_eq!(rig.prompt("ours", 2).pass(19_000).outcomes(), []);
    rig.pass(2000);
    rig.tracker.on_typing(b"\x15other\r", rig.now);
    rig.status("working").hook("UserPromptSubmit").status("done").pass(1000);
    assert_eq!(rig.outcomes(), [(true, Outcome::Unknown), (false, Outcome::Completed)]);
    assert!(rig.events.contains(&Event::Message(Voice::User, "other".to_owned())));
}

#[test]
fn a_quiet_turn_does_not_end_and_nor_does_one_whose_stop_was_refused() {
    let mut rig = Rig::new("claude");
    rig.status("idle").prompt("go", 2).status("working").hook("Stop").show("ready").pass(3_600_000);
    assert_eq!((rig.state(), rig.outcomes()), (AgentState::Working, vec![]));
}

#[test]
fn with_only_hooks_the_screen_shows_a_dismissed_dialog() {
    let mut rig = Rig::new("claude");
    rig.prompt("go", 2)
        .hook("UserPromptSubmit")
        .show("working")
        .hook("PermissionRequest")
        .show("approval");
    assert_eq!(rig.state(), AgentState::Blocked);
    rig.show("ready").pass(3000);
    assert_eq!((rig.state(), rig.outcomes()), (AgentState::Idle, vec![(true, Outcome::Cancelled)]));
}

#[test]
fn the_screen_does_not_overrule_hooks_that_end_every_turn() {
    let mut rig = Rig::new("opencode");
    rig.prompt("go", 2).hook("UserPromptSubmit").show("working").show("ready").pass(60_000);
    assert_eq!(rig.outcomes(), []);
    assert_eq!(rig.hook("Interrupt").outcomes(), [(true, Outcome::Cancelled)]);
}

#[test]
fn a_resumed_agent_gets_no_prompt_until_it_remembers() {
    let resumed = || {
        let mut rig = Rig::new("gemini");
        (rig.tracker.memory.resuming, rig.tracker.memory.provider_id) = (true, Some("id".into()));
        rig.tracker.on_title("◇ Ready");
        assert_eq!(rig.show("done").prompt("go", 0).pass(20_000).state(), AgentState::Starting);
        rig
    };
    let mut rig = resumed();
    rig.tracker.on_log(&json!({ "$set": { "sessionId": "id" } }), "/");
    assert!(rig.pass(900).typed.is_empty());
    assert_eq!(rig.pass(200).typed, ["go"]);
    // Another release may never say so.
    assert_eq!(resumed().pass(12_000).typed, ["go"]);
}

#[test]
fn a_title_that_flickers_does_not_end_the_turn() {
    let mut rig = Rig::new("gemini");
    let working = ("✦ Working", AgentState::Working);
    for (title, state) in [working, ("◇ Ready", AgentState::Done), working] {
        rig.tracker.on_title(title);
        assert_eq!(rig.pass(0).state(), state);
        rig.pass(200);
    }
    assert_eq!(rig.pass(60_000).outcomes(), []);
}

#[test]
fn an_answer_is_typed_only_into_the_dialog_that_it_is_for() {
    let mut rig = Rig::new("codex");
    rig.status("working").status("blocked:kind=permission").answer("allow").pass(2000);
    assert!(rig.typed.is_empty());
    assert_eq!(rig.show("approval").pass(1000).typed, ["y"]);
    rig.show("run").answer("allow").show("approval").pass(60_000);
    assert_eq!(rig.typed, ["y"]);
}

#[test]
fn an_answer_of_several_keys_goes_on_when_its_own_keys_change_the_screen() {
    let mut rig = Rig::new("claude");
    rig.status("blocked:kind=permission").show("trust").answer("allow").pass(500);
    let moved = recorded("claude", "trust").replace("❯ No", "  No").replace("  Yes", "❯ Yes");
    rig.tracker.on_screen(&draw(&moved), rig.now);
    assert_eq!(rig.pass(1000).typed, ["down", "enter"]);
}

#[test]
fn an_input_that_is_drawn_before_the_agent_has_loaded_gets_no_prompt() {
    let mut rig = Rig::new("codex");
    assert_eq!(rig.show("ready").prompt("go", 0).pass(5000).state(), AgentState::Starting);
    assert_eq!(rig.status("blocked:kind=permission:id=startup/trust").state(), AgentState::Blocked);
    assert!(rig.status("clear:id=startup/trust").pass(2000).typed.is_empty());
    assert_eq!(rig.status("idle").typed, ["go"]);
}

#[test]
fn a_dialog_that_has_had_a_key_gets_no_other_from_here() {
    for by_user in [true, false] {
        let mut rig = Rig::new("claude");
        rig.status("working").status("blocked:kind=permission").show("approval");
        if by_user {
            rig.tracker.on_typing(b"1", rig.now);
        }
        rig.pass(0).answer("allow").pass(60_000).crash().show("approval").answer("allow");
        assert_eq!(rig.pass(60_000).typed.len(), usize::from(!by_user));
        assert_eq!(rig.question().choices, []);
    }
}

#[test]
fn hooks_name_a_dialog_only_while_they_cannot_be_confused() {
    let mut rig = Rig::new("codex");
    let ask = |rig: &mut Rig, command: &str| {
        let input = json!({ "command": command });
        let hook = json!({ "hook_event_name": "PermissionRequest", "tool_name": "Bash", "tool_input": input });
        rig.tracker.on_hook(&hook, "/");
        rig.status("blocked:kind=permission").show("run").question().title
    };
    rig.status("working");
    assert_eq!(ask(&mut rig, "echo one\nrm -rf build"), "Bash echo one … (+1 line)");
    assert!(ask(&mut rig, "ls").starts_with("Would you like"));
    assert!(ask(rig.status("working"), "pwd").starts_with("Would you like"));
}

#[test]
fn a_prompt_that_the_users_own_hook_refuses_has_failed() {
    for rest in ["idle", "done"] {
        let mut rig = Rig::new("claude");
        rig.prompt("NOPE", 2).status("working").hook("UserPromptSubmit").status(rest).pass(50);
        assert_eq!(rig.show("refused").pass(1000).outcomes(), [(true, Outcome::Failed)]);
        assert!(format!("{:?}", rig.events).contains("no secrets"));
        assert_eq!(rig.prompt("next", 0).pass(2000).typed, ["ctrl-c"]);
    }
}

#[test]
fn a_dialog_over_an_idle_status_is_blocked() {
    let mut rig = Rig::new("claude");
    assert_eq!(rig.status("idle").show("picker").state(), AgentState::Blocked);
    assert_eq!(rig.question().title, "Select model");
    assert_eq!(rig.show("ready").prompt("a\\", 0).pass(2000).typed, ["a\\ "]);
}

#[test]
fn a_dialog_that_has_closed_is_not_asked_again_from_a_late_screen() {
    let closed = |by_status: bool| {
        let mut rig = Rig::new("claude");
        if by_status {
            rig.status("working").status("blocked:kind=permission").show("approval");
            rig.events.clear();
            rig.status("idle");
        } else {
            rig.hook("UserPromptSubmit").hook("PermissionRequest").show("approval");
            rig.events.clear();
            rig.hook("Stop");
        }
        rig.pass(3000);
        assert!(!rig.events.iter().any(|event| matches!(event, Event::Asked(_))));
        assert_eq!(rig.tracker.obstacle(), Some("a dialog is open"));
        rig
    };
    for by_status in [true, false] {
        assert_eq!(closed(by_status).show("picker").state(), AgentState::Blocked);
        assert_eq!(closed(by_status).show("ready").show("approval").state(), AgentState::Blocked);
        assert_eq!(closed(by_status).pass(3000).state(), AgentState::Blocked);
    }
}

#[test]
fn a_leftover_paste_is_cleared_for_the_next_prompt() {
    let mut rig = Rig::new("claude");
    rig.status("idle").show("draft").prompt("lost", 2).pass(30_000);
    assert_eq!(rig.prompt("next", 0).pass(5000).typed, ["ctrl-c"]);
    assert_eq!(rig.show("ready").pass(1000).typed, ["ctrl-c", "next"]);
}

#[test]
fn only_a_command_is_completed_without_a_turn() {
    for (text, outcome) in
        [("/clear", Outcome::Completed), ("/etc/hosts is wrong", Outcome::Unknown)]
    {
        let mut rig = Rig::new("claude");
        rig.status("idle").show("draft").prompt(text, 2).show("ready").pass(30_000);
        assert_eq!(rig.outcomes(), [(true, outcome)]);
    }
}

#[test]
fn an_interrupted_prompt_that_comes_back_is_cleared_unless_the_user_has_typed() {
    for (touched, expected) in [(false, &["escape", "ctrl-c"][..]), (true, &["escape"])] {
        let mut rig = Rig::new("claude");
        rig.status("idle")
            .prompt("go", 2)
            .status("working")
            .show("working")
            .order(Action::Cancel, 0);
        if touched {
            rig.tracker.on_typing(b"x", rig.now);
        }
        assert_eq!(rig.status("idle").show("interrupted").pass(5000).typed, expected);
    }
}
