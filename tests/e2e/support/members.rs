//! Scripted agents as members of a project, and their MCP tools.

use serde_json::Value;

use super::TestHome;

impl TestHome {
    /// Starts the scripted chat agent, with these flags of `agent start`.
    #[track_caller]
    pub fn start_member(&self, name: &str, flags: &[&str]) {
        let program = env!("CARGO_BIN_EXE_scripted-chat-agent");
        self.ok(
            &[&["agent", "start", "--chat", "--command", program, "--name", name], flags].concat()
        );
    }

    /// Has a scripted agent play a script, and gives the last thing that it said.
    #[track_caller]
    pub fn play(&self, agent: &str, script: &str) -> String {
        let attempt = self.send_prompt(agent, script);
        assert_eq!(self.wait_for_outcome(agent, &attempt), "completed");
        self.last_said(agent)
    }

    #[track_caller]
    pub fn last_said(&self, agent: &str) -> String {
        let entries = self.rows(&["agent", "transcript", agent]);
        let last = entries.iter().rfind(|entry| entry["kind"] == "agent");
        last.unwrap_or_else(|| panic!("{entries:?}"))["text"].as_str().unwrap().to_owned()
    }

    /// `call` is a tool's name, and its arguments as JSON.
    #[track_caller]
    pub fn tool(&self, agent: &str, call: &str) -> String {
        self.play(agent, &format!("mcp {call}"))
    }

    /// For a call that must succeed.
    #[track_caller]
    pub fn tool_json(&self, agent: &str, call: &str) -> Value {
        let said = self.tool(agent, call);
        said.lines().next().unwrap().parse().unwrap_or_else(|_| panic!("{call}: {said}"))
    }

    #[track_caller]
    pub fn tool_refuses(&self, agent: &str, call: &str, words: &str) {
        let said = self.tool(agent, call);
        assert!(said.starts_with("error: ") && said.contains(words), "{call}: {said}");
    }
}
