//! A turn: the steps that a prompt's lines name. In TEXT, `\n` ends a line.
//!
//! | Step | The agent |
//! |---|---|
//! | `say TEXT`, `think TEXT` | Streams a message or a thought, a word at a time |
//! | `stream N`, `messages N` | Sends N pieces of one message; N messages |
//! | `answers N` | Sends N messages, each with prose, a list and code |
//! | `write FILE TEXT` | Asks permission with a diff, unless the mode is `edit`, and writes |
//! | `spell VARIABLE FILE` | Streams its value in small pieces, and halfway waits for the file |
//! | `run COMMAND` | Runs it as a tool call |
//! | `mcp TOOL JSON` | Calls an MCP tool, and says the result (see `../mcp.rs`) |
//! | `plan DONE A, B, …` | Sends a plan with that many entries done |
//! | `wait FILE` | Waits until the file exists, or for a cancellation, which makes `~/cancelled` |
//! | `mode ID`, `settings` | Changes its own mode; says its mode and model |
//! | `fail`, `refuse`, `die` | Ends the turn with an error; with a refusal; by exiting |
//! | `quota PERCENT RESET` | Says how much of its five hours is used, and when they reset |
//! | `limit SECONDS` | The first time, is refused until that much later, which it writes to `~/reset` |
//! | `mute` | Closes its standard output, and stays |
//! | `noise` | Writes what is not JSON, and calls methods that were not offered |
//! | `big MB`, `flood MB` | Sends one message of that size; that much on standard error |
//! | Anything else | Answers `echo: LINE` |

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use crate::{Agent, Reply, append, flag, in_home, string};

const CHECK_INTERVAL: Duration = Duration::from_millis(10);

const ANSWER: &str = "Step N: the hash left out the **salt**, so `login` refused every password \
    that was set after the migration.\n\n- pass it\n- test it\n\n\
    ```rust\nlet hash = hash(password, &record.salt); // N\nassert_eq!(hash, record.hash);\n```";

/// How a step ends the turn early.
type Step<T = ()> = Result<T, Reply>;

fn stopped(reason: &str) -> Reply {
    let usage = json!({ "totalTokens": 150, "inputTokens": 100, "outputTokens": 50 });
    Ok(json!({ "stopReason": reason, "usage": usage }))
}

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn chunk(kind: &str, words: &str) -> Value {
    json!({ "sessionUpdate": format!("{kind}_chunk"), "content": text(words) })
}

impl Agent {
    pub fn turn(&mut self, params: &Value) -> Reply {
        let mut script = String::new();
        for block in params["prompt"].as_array().into_iter().flatten() {
            script += &match block["type"].as_str() {
                Some("text") => string(&block["text"]),
                Some("image") => {
                    let (kind, data) = (string(&block["mimeType"]), string(&block["data"]));
                    format!("\nimage {kind} {}", data.len())
                }
                _ => format!("\nlink {}", string(&block["uri"])),
            };
        }
        flag("--log").into_iter().for_each(|log| append(log.as_ref(), &script));
        append(&self.history(), &chunk("user_message", &script).to_string());
        let script = flag("--script")
            .map_or(script, |file| std::fs::read_to_string(file).expect("a script"));
        let played =
            script.lines().filter(|line| !line.is_empty()).try_for_each(|line| self.step(line));
        let cost = json!({ "amount": 0.25, "currency": "USD" });
        self.notify(json!({ "sessionUpdate": "usage_update", "used": 42_000, "size": 200_000, "cost": cost }));
        played.err().unwrap_or_else(|| stopped("end_turn"))
    }

    fn step(&mut self, line: &str) -> Step {
        let (verb, rest) = line.split_once(' ').unwrap_or((line, ""));
        let (rest, number) = (rest.replace("\\n", "\n"), rest.parse::<usize>().unwrap_or(0));
        let (first, others) = rest.split_once(' ').unwrap_or((&rest, ""));
        match verb {
            "say" => self.speak("agent_message", rest.split_inclusive(' ')),
            "think" => self.speak("agent_thought", rest.split_inclusive(' ')),
            "stream" => self.speak("agent_message", (1..=number).map(|piece| format!("{piece} "))),
            "messages" => {
                (1..=number).for_each(|at| self.say(format!("Message **{at}** of many.")))
            }
            "answers" => (1..=number).for_each(|at| self.say(ANSWER.replace('N', &at.to_string()))),
            "write" => self.write(first, others)?,
            "run" => self.run(&rest),
            "spell" => {
                let words = format!("{first} is {}.", std::env::var(first).unwrap_or_default());
                for (index, piece) in words.as_bytes().chunks(3).enumerate() {
                    if index == words.len() / 5 {
                        self.step(&format!("wait {others}"))?;
                    }
                    self.update(chunk("agent_message", &String::from_utf8_lossy(piece)));
                }
            }
            "mcp" => {
                let result = self.servers.step(line.trim_start_matches("mcp "));
                self.say(result);
            }
            "plan" => self.plan(first.parse().unwrap_or(0), others),
            "wait" => {
                while !Path::new(&rest).exists() {
                    if let Some(message) = self.link.receive_within(CHECK_INTERVAL) {
                        self.meanwhile(&message)?;
                    }
                }
            }
            "mode" => {
                self.notify(
                    json!({ "sessionUpdate": "current_mode_update", "currentModeId": rest }),
                );
                self.mode = rest;
            }
            "settings" => self.say(format!("mode {}, model {}", self.mode, self.model)),
            "fail" => return Err(Err((-32603, "The model is overloaded"))),
            "quota" => self.tell_quota(
                "allowed",
                first.parse().unwrap_or(0.0),
                others.parse().unwrap_or(0),
            ),
            "limit" if in_home("reset").exists() => self.say("after the limit".into()),
            "limit" => {
                let reset =
                    std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() + number as u64;
                append(&in_home("reset"), &reset.to_string());
                self.tell_quota("rejected", 100.0, reset);
                return Err(Err((-32603, "You've hit your limit")));
            }
            "refuse" => return Err(stopped("refusal")),
            "die" => {
                eprintln!("fatal: out of ideas");
                std::process::exit(3);
            }
            "mute" => {
                let nowhere = std::fs::File::create("/dev/null").expect("/dev/null");
                rustix::stdio::dup2_stdout(nowhere).expect("standard output");
            }
            "noise" => self.noise(),
            "big" => self.notify(chunk("agent_message", &"x".repeat(number * 1_000_000))),
            "flood" => {
                let noise = "warning: something\n".repeat(50_000);
                (0..number).for_each(|_| _ = std::io::stderr().write_all(noise.as_bytes()));
            }
            _ => self.say(format!("echo: {line}")),
        }
        Ok(())
    }

    /// As Claude Code's adapter does.
    fn tell_quota(&mut self, status: &str, percent: f64, reset: u64) {
        let limit = json!({ "status": status, "rateLimitType": "five_hour", "utilization": percent / 100.0, "resetsAt": reset });
        let meta = json!({ "_claude/rateLimit": limit });
        self.notify(
            json!({ "sessionUpdate": "usage_update", "used": 1, "size": 200_000, "_meta": meta }),
        );
    }

    /// Serves what arrives in the middle of a turn.
    fn meanwhile(&mut self, message: &Value) -> Step {
        assert_ne!(message["method"], "session/prompt", "a prompt came in mid-turn");
        self.serve(message);
        if message["method"] != "session/cancel" {
            return Ok(());
        }
        append(&in_home("cancelled"), "");
        Err(stopped("cancelled"))
    }

    fn next_id(&mut self) -> u32 {
        self.count += 1;
        self.count
    }

    fn speak(&mut self, kind: &str, pieces: impl Iterator<Item = impl AsRef<str>>) {
        let id = format!("message-{}", self.next_id());
        for piece in pieces {
            let mut update = chunk(kind, piece.as_ref());
            update["messageId"] = id.clone().into();
            self.update(update);
        }
    }

    fn say(&mut self, words: String) {
        self.speak("agent_message", [words].into_iter());
    }

    /// As the protocol requires, a request is answered even if its turn is cancelled.
    fn ask(&mut self, method: &str, mut params: Value) -> (Value, Step) {
        let (id, mut step) = (self.next_id(), Ok(()));
        params["sessionId"] = self.session.clone().into();
        self.link.send(json!({ "id": id, "method": method, "params": params }));
        loop {
            let message = self.link.receive();
            if message["id"] == id && message.get("method").is_none() {
                return (message, step);
            }
            step = step.and(self.meanwhile(&message));
        }
    }

    fn begin_tool(&mut self, mut call: Value) -> String {
        let id = format!("call-{}", self.next_id());
        (call["sessionUpdate"], call["toolCallId"]) = ("tool_call".into(), id.clone().into());
        self.update(call);
        id
    }

    fn end_tool(&self, id: &str, succeeded: bool, content: Value) {
        let status = if succeeded { "completed" } else { "failed" };
        self.update(json!({ "sessionUpdate": "tool_call_update", "toolCallId": id, "status": status, "content": content }));
    }

    fn write(&mut self, name: &str, contents: &str) -> Step {
        let path = std::path::absolute(name).expect("a file's name");
        let old = std::fs::read_to_string(&path).ok();
        let diff = json!([{ "type": "diff", "path": path, "oldText": old, "newText": contents }]);
        let id = self.begin_tool(json!({
            "title": format!("Write {name}"), "kind": "edit", "content": diff, "locations": [{ "path": path }],
        }));
        let allowed = self.mode == "edit" || {
            let options = json!([
                { "optionId": "yes", "name": "Allow", "kind": "allow_once" },
                { "optionId": "always", "name": "Always", "kind": "allow_always" },
                { "optionId": "no", "name": "Deny", "kind": "reject_once" },
            ]);
            let request = json!({ "toolCall": { "toolCallId": id }, "options": options });
            let (answer, step) = self.ask("session/request_permission", request);
            step?;
            match answer["result"]["outcome"]["optionId"].as_str() {
                Some(option) => option != "no",
                None => return Err(stopped("cancelled")),
            }
        };
        let written = allowed && std::fs::write(&path, contents).is_ok();
        self.end_tool(&id, written, Value::Null);
        self.say(format!("{} {name}", if written { "wrote" } else { "did not write" }));
        Ok(())
    }

    fn run(&mut self, command: &str) {
        let id = self.begin_tool(json!({
            "title": command, "kind": "execute", "status": "in_progress", "rawInput": { "command": command },
        }));
        let ran = std::process::Command::new("sh").args(["-c", command]).output().expect("sh");
        let output = text(&String::from_utf8_lossy(&ran.stdout));
        self.end_tool(&id, ran.status.success(), json!([{ "type": "content", "content": output }]));
    }

    fn plan(&self, done: usize, entries: &str) {
        let entry = |(index, content): (usize, &str)| {
            let status = match index.cmp(&done) {
                std::cmp::Ordering::Less => "completed",
                std::cmp::Ordering::Equal => "in_progress",
                std::cmp::Ordering::Greater => "pending",
            };
            json!({ "content": content, "priority": "medium", "status": status })
        };
        let entries: Value = entries.split(", ").enumerate().map(entry).collect();
        self.update(json!({ "sessionUpdate": "plan", "entries": entries }));
    }

    fn noise(&mut self) {
        // With queries that a terminal would answer.
        println!("Update available! \x1b[6n\x1b[c\n\n{{\"half\":");
        self.link.send(json!({ "method": "_vendor/status", "params": {} }));
        self.notify(json!({ "sessionUpdate": "from_the_future" }));
        let (answer, _) = self.ask("fs/read_text_file", json!({ "path": "notes.txt" }));
        self.say(format!("the client said {}", answer["error"]["code"]));
    }
}
