//! ACP lines: the client commits the same events and says the same to the agent, whether output
//! comes whole or in pieces with a checkpoint restored between them. All it says is JSON-RPC.
//!
//! Step `p` prompts, `c` cancels, `a` answers the question with that key, `m`, `l` and `e` choose a
//! mode, a model and an effort, and `g` is a gap. Any other is output. A step `R` anywhere makes
//! the run one that resumes a session.

use std::collections::HashMap;

use lumbridge_acp::{Client, Effects, Setup};
use lumbridge_conversation::{Action, Answer, Event, Order, Prompt};
use lumbridge_core::AttemptId;
use serde_json::Value;

use crate::input;

/// What the keeper lets through, and what the runtime commits.
#[derive(Default)]
struct Seen {
    received: Vec<u8>,
    last_numbers: HashMap<Option<u64>, u64>,
    repeats: usize,
    events: Vec<Event>,
}

impl Seen {
    fn take(&mut self, effects: Effects) {
        for write in effects.writes {
            let last = self.last_numbers.entry(write.order).or_default();
            if write.number > *last {
                *last = write.number;
                self.received.extend(write.data);
            } else {
                self.repeats += 1;
            }
        }
        self.events.extend(effects.events);
    }
}

pub fn check(input: &[u8]) {
    let steps = input::steps(input);
    let (calm, stormy) = (play(&steps, false), play(&steps, true));
    assert_eq!(calm.repeats, 0, "the keeper would drop a write");
    let received = String::from_utf8(calm.received).expect("the client writes UTF-8");
    assert_eq!(String::from_utf8_lossy(&stormy.received), received);
    assert_eq!(stormy.events, calm.events);
    for line in received.lines() {
        let message: Value = serde_json::from_str(line).expect("the client writes JSON");
        assert_eq!(message["jsonrpc"], "2.0");
    }
}

fn action(letter: u8, body: &[u8]) -> Option<Action> {
    let word = String::from_utf8_lossy(body).trim().to_owned();
    Some(match letter {
        b'p' => {
            Action::Prompt(AttemptId::stored(&word), Prompt { text: word, ..Prompt::default() })
        }
        b'c' => Action::Cancel,
        b'a' => {
            let (key, choice) = word.split_once(' ').unwrap_or((&word, "y"));
            Action::Answer { key: key.into(), answer: Answer::Choice(choice.into()) }
        }
        b'm' => Action::SetMode(word),
        b'l' => Action::SetModel(word),
        b'e' => Action::SetEffort(word),
        _ => return None,
    })
}

fn play(steps: &[(u8, &[u8])], crashes: bool) -> Seen {
    let resumed = steps.iter().find(|(letter, _)| *letter == b'R').map(|(_, body)| *body);
    let mut client = Client::new(Setup {
        cwd: "/work".into(),
        resume: resumed.map(|_| "s".into()),
        has_transcript: resumed.is_some_and(|body| body.contains(&b't')),
        has_queue: resumed.is_some_and(|body| body.contains(&b'q')),
        ..Setup::default()
    });
    let (mut seen, mut journal) = (Seen::default(), Vec::new());
    seen.take(client.attach());
    for (&(letter, body), number) in steps.iter().zip(1..) {
        if let Some(action) = action(letter, body) {
            seen.take(client.order(&Order { number, action }, |_| None));
        } else if letter == b'g' {
            journal.extend([0; 7]);
            seen.take(client.gap(7));
        } else if letter != b'R' {
            let pieces = if crashes { input::pieces(body, 3).collect() } else { vec![body] };
            for piece in pieces {
                journal.extend_from_slice(piece);
                seen.take(client.output(piece));
                if crashes {
                    client = Client::restore(&client.checkpoint()).expect("it was just written");
                    // Each runtime opens by saying again how things stand.
                    seen.take(Effects { events: Vec::new(), ..client.attach() });
                    seen.take(client.output(&journal[client.position() as usize..]));
                }
            }
        }
        assert_eq!(client.position(), journal.len() as u64);
    }
    seen
}
