//! An MCP client for the scripted agents. It is written against the protocol's JSON, and shares no
//! code with the server that it tests.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

/// The servers that an agent was given. Each starts at its first use, and then stays.
#[derive(Default)]
pub struct Servers {
    /// As ACP's `session/new` lists them.
    given: Vec<Value>,
    running: Vec<(String, Server)>,
}

struct Server {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
    instructions: String,
}

impl Servers {
    pub fn new(given: &Value) -> Self {
        Self { given: given.as_array().cloned().unwrap_or_default(), running: Vec::new() }
    }

    /// Takes `[SERVER/]TOOL [JSON]`, and gives the text of the result. The tools `tools` and
    /// `instructions` give what the server offers and says of itself.
    pub fn step(&mut self, line: &str) -> String {
        let (tool, arguments) = line.split_once(' ').unwrap_or((line, "{}"));
        let (name, tool) = tool.split_once('/').unwrap_or(("lumbridge", tool));
        let Some(server) = self.server(name) else {
            return format!("error: no server is called {name}");
        };
        let joined = |list: &Value, key: &str, between: &str| {
            let texts = list.as_array().into_iter().flatten().filter_map(|item| item[key].as_str());
            texts.collect::<Vec<_>>().join(between)
        };
        match tool {
            "instructions" => server.instructions.clone(),
            "tools" => joined(&server.ask("tools/list", json!({}))["result"]["tools"], "name", " "),
            _ => {
                let arguments: Value = serde_json::from_str(arguments).expect("JSON arguments");
                let answer =
                    server.ask("tools/call", json!({ "name": tool, "arguments": arguments }));
                match answer["error"]["message"].as_str() {
                    Some(message) => format!("error: {message}"),
                    None => joined(&answer["result"]["content"], "text", "\n"),
                }
            }
        }
    }

    fn server(&mut self, name: &str) -> Option<&mut Server> {
        if !self.running.iter().any(|(known, _)| known == name) {
            let given = self.given.iter().find(|server| server["name"] == name)?;
            self.running.push((name.to_owned(), Server::start(given)));
        }
        self.running.iter_mut().find(|(known, _)| known == name).map(|(_, server)| server)
    }
}

impl Server {
    /// Like Codex, it passes on only the variables that it was told to: with their values, or by name.
    fn start(given: &Value) -> Self {
        let list = |key: &str| given[key].as_array().cloned().unwrap_or_default();
        let variable = |entry: &Value| match entry.as_str() {
            Some(name) => Some((name.to_owned(), std::env::var(name).ok()?)),
            None => Some((entry["name"].as_str()?.to_owned(), entry["value"].as_str()?.to_owned())),
        };
        let mut process = Command::new(given["command"].as_str().expect("a command"))
            .args(list("args").iter().filter_map(Value::as_str))
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .envs(list("env").iter().filter_map(variable))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("an MCP server");
        let lines = BufReader::new(process.stdout.take().expect("a pipe")).lines();
        let mut server = Self { process, lines, instructions: String::new() };
        let client = json!({ "name": "scripted", "version": "1" });
        let hello =
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
        let answer = server.ask("initialize", hello);
        server.instructions = answer["result"]["instructions"].as_str().unwrap_or_default().into();
        server.send(json!({ "method": "notifications/initialized" }));
        server
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let input = self.process.stdin.as_mut().expect("a pipe");
        input.write_all(format!("{message}\n").as_bytes()).expect("a server that reads");
    }

    /// One request is open at a time, so the next answer is its own.
    fn ask(&mut self, method: &str, params: Value) -> Value {
        static LAST_ID: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
        let id = LAST_ID.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        self.send(json!({ "id": id, "method": method, "params": params }));
        let lines = self.lines.by_ref().map_while(Result::ok);
        let mut messages =
            lines.map(|line| serde_json::from_str::<Value>(&line).expect("only JSON"));
        messages.find(|message| message.get("method").is_none()).expect("an answer")
    }
}
