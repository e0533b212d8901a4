//! An ACP agent with no model: each line of a prompt is a step of a script (see `steps.rs`).
//!
//! It is written against the protocol's JSON and shares no code with the client that it tests.
//!
//! | Flag | Effect |
//! |---|---|
//! | `--log FILE` | Appends each prompt that arrives |
//! | `--script FILE` | Plays that file in place of each prompt |
//! | `--fault silent` | Never answers |
//! | `--fault crash` | Exits at once |
//! | `--fault version` | Speaks another version of the protocol |
//! | `--fault logged-out` | Opens no session until `~/logged-in` exists |
//! | `--fault no-load`, `broken-load` | Cannot load sessions; fails to, for no stated reason |
//! | `--fault deaf-to-modes` | Never answers `session/set_mode` |
//! | `--fault no-images` | Takes no images |
//! | `--options` | Offers config options in place of modes and models |

mod link;
#[path = "../mcp.rs"]
mod mcp;
mod steps;

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use link::Link;
use serde_json::{Value, json};

const MODES: [(&str, &str); 3] = [("ask", "Ask first"), ("edit", "Accept edits"), ("plan", "Plan")];
const MODELS: [(&str, &str); 2] = [("small", "Small"), ("large", "Large")];

type Reply = Result<Value, (i32, &'static str)>;

struct Agent {
    link: Link,
    session: String,
    mode: String,
    model: String,
    /// Of tool calls and messages, for their ids.
    count: u32,
    servers: mcp::Servers,
}

fn flag(name: &str) -> Option<String> {
    std::env::args().skip_while(|argument| argument != name).nth(1)
}

fn has_fault(name: &str) -> bool {
    flag("--fault").as_deref() == Some(name)
}

fn in_home(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("HOME").unwrap_or_default()).join(name)
}

fn append(path: &Path, line: &str) {
    let file = OpenOptions::new().create(true).append(true).open(path);
    match file.and_then(|mut file| file.write_all(format!("{line}\n").as_bytes())) {
        // As its home is, in a sandbox.
        Err(error) if error.kind() == std::io::ErrorKind::ReadOnlyFilesystem => {}
        written => written.expect("a log"),
    }
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn main() {
    if std::env::args().any(|argument| argument == "--version") {
        return println!("1.0.0");
    } else if has_fault("crash") {
        eprintln!("cannot find the module \"brain\"");
        std::process::exit(2);
    }
    let (mode, model) = (MODES[0].0.to_owned(), MODELS[0].0.to_owned());
    let mut agent = Agent {
        link: Link::open(),
        session: String::new(),
        mode,
        model,
        count: 0,
        servers: Default::default(),
    };
    loop {
        let message = agent.link.receive();
        let is_deaf = has_fault("deaf-to-modes") && message["method"] == "session/set_mode";
        if !has_fault("silent") && !is_deaf {
            agent.serve(&message);
        }
    }
}

impl Agent {
    fn serve(&mut self, message: &Value) {
        let (Some(id), Some(method)) = (message.get("id"), message["method"].as_str()) else {
            return;
        };
        let reply = self.reply(method, &message["params"]);
        self.link.send(match reply {
            Ok(result) => json!({ "id": id, "result": result }),
            Err((code, message)) => {
                json!({ "id": id, "error": { "code": code, "message": message } })
            }
        });
    }

    fn reply(&mut self, method: &str, params: &Value) -> Reply {
        let logged_out = has_fault("logged-out") && !in_home("logged-in").exists();
        if let Some(servers) = params.get("mcpServers") {
            self.servers = mcp::Servers::new(servers);
        }
        match method {
            "initialize" => Ok(json!({
                "protocolVersion": if has_fault("version") { 9 } else { 1 },
                "agentCapabilities": {
                    "loadSession": !has_fault("no-load"),
                    "promptCapabilities": { "image": !has_fault("no-images") },
                },
                "authMethods": [{ "id": "login", "name": "Log in", "description": "Run `scripted login`" }],
            })),
            "session/new" | "session/load" if logged_out => {
                Err((-32000, "Authentication required"))
            }
            "session/new" => {
                self.session = format!("scripted-{}", std::process::id());
                append(&self.history(), "");
                Ok(self.opened())
            }
            "session/load" if has_fault("broken-load") => Err((-32603, "Internal error")),
            "session/load" => {
                self.session = string(&params["sessionId"]);
                let history = std::fs::read_to_string(self.history());
                let history = history.map_err(|_| (-32002, "Resource not found"))?;
                let updates = history.lines().filter_map(|line| serde_json::from_str(line).ok());
                updates.for_each(|update| self.notify(update));
                Ok(self.opened())
            }
            "session/set_mode" => self.choose("mode", &params["modeId"]).map(|()| json!({})),
            "session/set_model" => self.choose("model", &params["modelId"]).map(|()| json!({})),
            "session/set_config_option" => {
                self.choose(&string(&params["configId"]), &params["value"])?;
                Ok(json!({ "configOptions": self.options() }))
            }
            "session/prompt" => self.turn(params),
            _ => Err((-32601, "Method not found")),
        }
    }

    fn choose(&mut self, option: &str, value: &Value) -> Result<(), (i32, &'static str)> {
        match option {
            "mode" if MODES.iter().any(|(id, _)| value == id) => self.mode = string(value),
            "model" if MODELS.iter().any(|(id, _)| value == id) => self.model = string(value),
            _ => return Err((-32602, "Invalid params")),
        }
        Ok(())
    }

    fn options(&self) -> Value {
        let option = |id: &str, name: &str, current: &str, values: &[(&str, &str)]| {
            json!({ "id": id, "name": name, "category": id, "type": "select",
                    "currentValue": current, "options": listed("value", values) })
        };
        json!([
            option("mode", "Mode", &self.mode, &MODES),
            option("model", "Model", &self.model, &MODELS)
        ])
    }

    /// Real agents send updates ahead of the answer, too.
    fn opened(&self) -> Value {
        self.notify(json!({ "sessionUpdate": "available_commands_update", "availableCommands": [
            { "name": "compact", "description": "Shorten the conversation" },
            { "name": "review", "description": "Review a change", "input": { "hint": "what to review" } },
        ]}));
        if std::env::args().any(|argument| argument == "--options") {
            return json!({ "sessionId": self.session, "configOptions": self.options() });
        }
        json!({
            "sessionId": self.session,
            "modes": { "currentModeId": self.mode, "availableModes": listed("id", &MODES) },
            "models": { "currentModelId": self.model, "availableModels": listed("modelId", &MODELS) },
        })
    }

    fn history(&self) -> PathBuf {
        in_home(&format!(".{}", self.session))
    }

    fn notify(&self, update: Value) {
        let params = json!({ "sessionId": self.session, "update": update });
        self.link.send(json!({ "method": "session/update", "params": params }));
    }

    /// An update that a later load plays again.
    fn update(&self, update: Value) {
        append(&self.history(), &update.to_string());
        self.notify(update);
    }
}

fn listed(key: &str, values: &[(&str, &str)]) -> Value {
    values.iter().map(|(id, name)| json!({ key: id, "name": name })).collect()
}
