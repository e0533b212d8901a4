//! A terminal agent for tests. It runs each prompt as a script, one step a line:
//!
//! `say TEXT`, `write FILE TEXT` (asks first), `ask TEXT` (red or blue), `wait FILE` (until it exists),
//! `touch FILE`, `show VARIABLE`, `flood LINES`, `mcp TOOL JSON`, `fail` and `die`. Any other line is answered with `echo: LINE`.
//!
//! Flags choose the evidence that it gives beside its screen: `--status`, `--hooks` and `--title`.
//! `--log FILE` appends each prompt as JSON. `--resume ID` takes only its own id. `--trust` opens with
//! a dialog, `--logged-out` with a login, and `--deaf` ignores the first Enter.

mod interface;
#[path = "../mcp.rs"]
mod mcp;

use std::io::Write;
use std::process::{Command, ExitCode, Stdio};

use interface::{Input, Interface};
use serde_json::{Value, json};

const ID: &str = "scripted-conversation";

struct Agent {
    arguments: Vec<String>,
    interface: Interface,
    servers: mcp::Servers,
}

enum Stop {
    Interrupted,
    Failed,
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let value = |flag| arguments.iter().skip_while(|word| *word != flag).nth(1).cloned();
    if arguments.iter().any(|word| word == "--version") {
        println!("scripted-terminal-agent 1.2.3");
        return ExitCode::SUCCESS;
    } else if value("--resume").is_some_and(|id| id != ID) {
        println!("There is no such conversation.");
        return ExitCode::FAILURE;
    }
    let log = value("--log");
    let servers =
        arguments.iter().filter_map(|word| word.strip_prefix("--mcp=")?.parse::<Value>().ok());
    let servers = mcp::Servers::new(&servers.collect());
    Agent { arguments, interface: Interface::open(), servers }.run(log);
    ExitCode::SUCCESS
}

impl Agent {
    fn has(&self, flag: &str) -> bool {
        self.arguments.iter().any(|word| word == flag)
    }

    fn run(mut self, log: Option<String>) {
        if self.has("--logged-out") {
            self.dialog("blocked:kind=auth", "Sign in to go on.", ["Browser", "Key"]);
        }
        if self.has("--trust") {
            self.dialog("blocked:kind=permission", "Allow this folder?", ["Yes", "No"]);
        }
        self.hook("SessionStart", json!({}));
        let (mut draft, mut deaf) = (String::new(), self.has("--deaf"));
        self.state("idle");
        loop {
            self.interface.draw_input(&draft, "");
            match self.interface.read() {
                Input::Text(text) => draft += &text,
                Input::Clear => draft.clear(),
                Input::Enter if std::mem::take(&mut deaf) || draft.is_empty() => {}
                Input::Enter if draft == "/exit" => return,
                Input::Enter if draft == "/clear" => draft.clear(),
                Input::Enter => {
                    let file = log.iter().flat_map(|path| {
                        std::fs::File::options().create(true).append(true).open(path)
                    });
                    file.for_each(|mut file| {
                        drop(file.write_all(format!("{}\n", json!(draft)).as_bytes()))
                    });
                    self.turn(&std::mem::take(&mut draft));
                }
                Input::Escape => {}
            }
        }
    }

    /// Like Claude Code, it has no hook for an interrupt or a refusal.
    fn turn(&mut self, prompt: &str) {
        self.hook("UserPromptSubmit", json!({ "prompt": prompt, "permission_mode": "ask" }));
        self.work();
        let mut said = Vec::new();
        match prompt.lines().try_for_each(|line| self.step(line, &mut said)) {
            Ok(()) => {
                self.hook("Stop", json!({ "last_assistant_message": said.join("\n") }));
                self.state("done");
            }
            Err(Stop::Failed) => {
                self.hook("StopFailure", json!({ "error": "the script failed" }));
                self.interface.print("Failed.");
                self.state("error");
            }
            Err(Stop::Interrupted) => {
                self.interface.print("Interrupted.");
                self.state("idle");
            }
        }
    }

    fn step(&mut self, line: &str, said: &mut Vec<String>) -> Result<(), Stop> {
        let text = match line.split_once(' ').unwrap_or((line, "")) {
            ("say", text) => text.replace("\\n", "\n"),
            ("show", name) => {
                format!("{name} is {}", std::env::var(name).unwrap_or("unset".into()))
            }
            ("write", rest) => {
                let (file, text) = rest.split_once(' ').unwrap_or((rest, ""));
                let call = json!({ "tool_name": "Write", "tool_input": { "file_path": file }, "tool_use_id": file });
                self.hook("PreToolUse", call.clone());
                self.hook("PermissionRequest", call.clone());
                if self.dialog(
                    "blocked:kind=permission",
                    &format!("Allow writing {file}?"),
                    ["Yes", "No"],
                ) != Some(0)
                {
                    return Err(Stop::Interrupted);
                }
                self.work();
                std::fs::write(file, text).map_err(|_| Stop::Failed)?;
                self.hook("PostToolUse", call);
                format!("wrote {file}")
            }
            ("ask", question) => {
                let colours = ["red", "blue"];
                let chosen = self
                    .dialog("blocked:kind=question", question, colours)
                    .ok_or(Stop::Interrupted)?;
                self.work();
                format!("chose {}", colours[chosen])
            }
            ("wait", file) => {
                return self.interface.wait_for(file).then_some(()).ok_or(Stop::Interrupted);
            }
            ("touch", file) => return std::fs::write(file, "").map_err(|_| Stop::Failed),
            ("flood", lines) => {
                (0..lines.parse().unwrap_or(0u32)).for_each(|line| print!("line {line}\r\n"));
                "flooded".to_owned()
            }
            ("mcp", call) => self.servers.step(call),
            ("fail", _) => return Err(Stop::Failed),
            ("die", _) => std::process::exit(3),
            _ => format!("echo: {line}"),
        };
        self.interface.print(&text);
        self.interface.draw_input("", "esc to interrupt");
        said.push(text);
        Ok(())
    }

    fn work(&mut self) {
        self.state("working");
        self.interface.draw_input("", "esc to interrupt");
    }

    /// Nothing if it is dismissed.
    fn dialog(&mut self, state: &str, question: &str, options: [&str; 2]) -> Option<usize> {
        self.state(state);
        self.interface
            .draw(&format!("{question}\n1. {}\n2. {}\nesc to cancel", options[0], options[1]));
        loop {
            match self.interface.read() {
                Input::Text(key) if key == "1" => return Some(0),
                Input::Text(key) if key == "2" => return Some(1),
                Input::Enter => return Some(0),
                Input::Escape => return None,
                _ => {}
            }
        }
    }

    fn state(&self, state: &str) {
        if self.has("--status") {
            print!("\x1b]7501;state={state}:app=scripted\x1b\\");
        }
        if self.has("--title") {
            let word = state.split(':').next().filter(|word| ["working", "blocked"].contains(word));
            print!("\x1b]0;scripted is {}\x07", word.unwrap_or("idle"));
        }
    }

    fn hook(&self, event: &str, mut fields: Value) {
        let Some(lumbridge) = std::env::var_os("LUMBRIDGE_BIN").filter(|_| self.has("--hooks"))
        else {
            return;
        };
        (fields["hook_event_name"], fields["session_id"]) = (event.into(), ID.into());
        let mut hook =
            Command::new(lumbridge).arg("hook").stdin(Stdio::piped()).spawn().expect("a hook");
        hook.stdin
            .take()
            .expect("a pipe")
            .write_all(fields.to_string().as_bytes())
            .expect("a reader");
        assert!(hook.wait().expect("a status").success());
    }
}
