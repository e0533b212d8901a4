//! Histories that are cut anywhere, and taken up again from the last checkpoint.

use std::collections::HashMap;

use fastrand::Rng;
use lumbridge_conversation::Answer;

use super::*;

/// The agent's output, and each order with how much of the output comes before it.
struct History {
    setup: Setup,
    output: Vec<u8>,
    orders: Vec<(usize, Order)>,
}

impl History {
    fn generate(rng: &mut Rng) -> Self {
        let resume = rng.bool().then(|| "s".to_owned());
        let setup = Setup { resume, has_transcript: rng.bool(), ..Setup::default() };
        let mut history = Self { setup, output: Vec::new(), orders: Vec::new() };
        history.say(initialized(json!({ "loadSession": true })));
        history.say(chunk("user_message", "Earlier"));
        history.say(if rng.bool() { error("load", -32002) } else { answer("load", json!({})) });
        history.say(answer("new", json!({ "sessionId": "s" })));
        for turn in 0..rng.u64(1..4) {
            history.order(prompt(&turn.to_string()));
            for step in 0..rng.u64(..12) {
                history.step(rng, turn * 100 + step);
            }
            history.say(answer(&format!("prompt:{turn}"), json!({ "stopReason": "end_turn" })));
        }
        history
    }

    fn step(&mut self, rng: &mut Rng, id: u64) {
        match rng.u8(..9) {
            0 => self.say(permission(id)),
            1 => {
                self.say(permission(id));
                self.order(Action::Answer {
                    key: id.to_string(),
                    answer: Answer::Choice("y".into()),
                });
            }
            2 => self.say(json!({ "id": id, "method": "terminal/create" })),
            3 => self.output.extend(b"not JSON\n"),
            4 => self.order(Action::Cancel),
            5 => {
                self.order(Action::SetMode("plan".into()));
                self.say(answer(&format!("mode:{}:plan", self.orders.len()), json!({})));
            }
            6 => self.say(update(
                json!({ "sessionUpdate": "tool_call", "toolCallId": "t", "title": id.to_string() }),
            )),
            _ => {
                let mut message = chunk("agent_message", "é😀");
                message["params"]["update"]["messageId"] = rng.u8(..2).to_string().into();
                self.say(message);
            }
        }
    }

    fn say(&mut self, message: Value) {
        self.output.extend(format!("{message}\n").into_bytes());
    }

    fn order(&mut self, action: Action) {
        let number = self.orders.len() as u64 + 1;
        self.orders.push((self.output.len(), Order { number, action }));
    }

    /// Returns what the agent received and what was committed. With `rng`, reads are of any length
    /// and a step may be cut short at any write, or before or after its commit.
    fn play(&self, mut rng: Option<&mut Rng>) -> (String, Vec<Event>) {
        let (mut received, mut last_numbers) = (Vec::new(), HashMap::new());
        let (mut committed, mut handed) = (Vec::new(), 0);
        let mut checkpoint = Client::new(self.setup.clone()).checkpoint();
        'runtime: loop {
            let mut client = Client::restore(&checkpoint).unwrap();
            let (mut effects, mut now_handed) = (client.attach(), handed);
            // Each runtime opens by saying again how things stand.
            effects.events.clear();
            loop {
                let mut crashes = || rng.as_mut().is_some_and(|rng| rng.u8(..10) == 0);
                for write in effects.writes {
                    if crashes() {
                        continue 'runtime;
                    }
                    let last = last_numbers.entry(write.order).or_insert(0);
                    if write.number > *last {
                        *last = write.number;
                        received.extend(write.data);
                    }
                }
                if crashes() {
                    continue 'runtime;
                }
                committed.extend(effects.events);
                (checkpoint, handed) = (client.checkpoint(), now_handed);
                if crashes() {
                    continue 'runtime;
                }
                let (position, next) = (client.position() as usize, self.orders.get(handed));
                let end = next.map_or(self.output.len(), |(at, _)| *at);
                effects = match next {
                    _ if position < end => {
                        let most = rng.as_mut().map_or(end, |rng| position + rng.usize(1..400));
                        client.output(&self.output[position..end.min(most)])
                    }
                    Some((_, order)) => {
                        now_handed += 1;
                        client.order(order, |_| None)
                    }
                    None => return (String::from_utf8(received).unwrap(), committed),
                };
            }
        }
    }
}

#[test]
fn crashes_change_neither_the_events_nor_what_the_agent_receives() {
    for seed in 0..500 {
        let mut rng = Rng::with_seed(seed);
        let history = History::generate(&mut rng);
        let (calm, stormy) = (history.play(None), history.play(Some(&mut rng)));
        assert!(calm.0.contains("session/prompt") && calm.1.len() > 5, "seed {seed}");
        assert_eq!(stormy, calm, "seed {seed}");
    }
}
