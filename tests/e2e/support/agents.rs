//! Starts agents, prompts them, and waits for what they do.

use serde_json::Value;

use super::{TestHome, on_change};

#[track_caller]
fn row(rows: &Value, key: &str, wanted: &str) -> Value {
    let found =
        rows.as_array().unwrap().iter().find(|row| row[key] == wanted || row["id"] == wanted);
    found.unwrap_or_else(|| panic!("no {wanted} in {rows}")).clone()
}

impl TestHome {
    /// Starts the scripted chat agent, which appends each prompt to `NAME.log` in the user's home.
    #[track_caller]
    pub fn start_chat(&self, name: &str, flags: &[&str]) -> String {
        let (program, log) = (env!("CARGO_BIN_EXE_scripted-chat-agent"), format!("{name}.log"));
        let start =
            ["agent", "start", "--chat", "--command", program, "--name", name, "--", "--log", &log];
        self.ok(&[&start[..], flags].concat()).trim().to_owned()
    }

    pub fn add_harness(&self, name: &str, manifest: &str) {
        std::fs::create_dir_all(self.data.join("harnesses")).unwrap();
        std::fs::write(self.data.join(format!("harnesses/{name}.toml")), manifest).unwrap();
    }

    /// The scripted terminal agent, as the harness `scripted`. It is on every session's PATH.
    pub fn add_scripted_harness(&self) {
        self.add_harness("scripted", include_str!("../../agents/terminal/scripted.toml"));
    }

    /// Starts the scripted terminal agent, which appends each prompt to `NAME.log` in the user's home.
    #[track_caller]
    pub fn start_terminal(&self, name: &str, flags: &[&str]) -> String {
        self.add_scripted_harness();
        let log = format!("{name}.log");
        let start = ["agent", "start", "scripted", "--name", name, "--", "--log", &log];
        self.ok(&[&start[..], flags].concat()).trim().to_owned()
    }

    /// A conversation's row in `agent ls --json`, by id or name.
    #[track_caller]
    pub fn agent(&self, agent: &str) -> Value {
        row(&self.json(&["agent", "ls"]), "name", agent)
    }

    /// Returns the attempt's id.
    #[track_caller]
    pub fn send_prompt(&self, agent: &str, text: &str) -> String {
        self.ok(&["prompt", "send", agent, text]).trim().to_owned()
    }

    #[track_caller]
    pub fn attempt(&self, agent: &str, attempt: &str) -> Value {
        row(&self.json(&["prompt", "ls", agent]), "id", attempt)
    }

    /// All that is known of an agent, for a test that has failed.
    fn account_of(&self, agent: &str) -> String {
        let commands: [&[&str]; 3] = [&["agent", "explain"], &["agent", "transcript"], &["screen"]];
        commands.map(|command| self.ran(&[command, &[agent]].concat()).text()).join("\n")
    }

    /// `states` are separated by commas.
    #[track_caller]
    pub fn wait_for_state(&self, agent: &str, states: &str) {
        let waited = self.ran(&["agent", "wait", agent, "--state", states, "--timeout", "55"]);
        assert_eq!(waited.status, 0, "{}{}", waited.stderr, self.account_of(agent));
    }

    /// The attempt's state once it is neither queued nor active.
    #[track_caller]
    pub fn wait_for_outcome(&self, agent: &str, attempt: &str) -> String {
        let waited = self.ran(&["prompt", "wait", attempt, "--timeout", "55"]);
        assert_ne!(waited.status, 124, "{}", self.account_of(agent));
        self.attempt(agent, attempt)["state"].as_str().unwrap().to_owned()
    }

    /// Waits for an item of this kind, and answers it.
    #[track_caller]
    pub fn answer_waiting(&self, kind: &str, answer: &[&str]) {
        let item = self.waiting_for(kind);
        self.ok(&[&["answer", item["id"].as_str().unwrap()], answer].concat());
    }

    /// Waits for an item of this kind in the waiting list.
    #[track_caller]
    pub fn waiting_for(&self, kind: &str) -> Value {
        on_change(&self.data, kind, || {
            self.json(&["waiting"])
                .as_array()
                .unwrap()
                .iter()
                .find(|item| item["kind"] == kind)
                .cloned()
        })
    }
}
