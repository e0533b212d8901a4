//! The real agents plan jobs, do them and report them over MCP. `make test-agents` runs this.

use serde_json::{Value, json};

use crate::support::model::ModelServer;
use crate::support::{TestHome, on_change, real_agents};

const WORK: &str = "echo hello > greeting.txt && git add . && git commit -qm Greet";

/// The call with which each agent runs a command.
fn shell(agent: &str, command: &str) -> Value {
    match agent {
        "claude" => json!(["Bash", { "command": command }]),
        _ => json!(["exec_command", { "cmd": command }]),
    }
}

fn set_up(agent: &str, model: &ModelServer) -> TestHome {
    let home = TestHome::with_shop("SHOP");
    real_agents::set_up(&home, agent, model, &home.shop());
    home.ok(&["project", "add", "shop"]);
    home
}

/// Unattended and sandboxed, and then reviewed by another run of the same agent.
fn completes_a_job(agent: &str) {
    let model = ModelServer::start();
    let home = set_up(agent, &model);
    let verdict = json!({ "verdict": "pass", "summary": "It greets." });
    model.play(
        "You are reviewing",
        vec![shell(agent, "git show"), format!("Fine.\n{verdict}").into()],
    );
    let report = json!(["mcp__lumbridge__complete_job", { "summary": "Said hello." }]);
    model.play("Greet the customer", vec![shell(agent, WORK), report, "Done.".into()]);
    home.ok(&["project", "set", "shop", "test-command", "grep hello greeting.txt"]);
    home.ok(&["project", "set", "shop", "reviewer", agent]);
    home.in_shop(&["pack", "enable", "coding"]).ok();
    home.in_shop(&["job", "add", "Greet the customer", "--agent", agent]).ok();
    home.in_shop(&["job", "run"]).ok();
    let job = on_change(&home.data, "the job's end", || {
        let job = home.rows(&["job", "ls"]).remove(0);
        ["done", "blocked", "failed"].iter().any(|state| job["state"] == *state).then_some(job)
    });
    let shown = home.ok(&["job", "show", "Greet the customer"]);
    assert!(job["state"] == "done" && job["verified"] == true && job["attempts"] == 1, "{shown}");
    assert!(shown.contains("Said hello."), "{shown}");
    let gates = home.ok(&["gate", "show", "Greet the customer"]);
    assert!(gates.contains(&format!("{agent}: It greets.")), "{gates}");
}

/// In its own interface with no approval asked, and in a chat.
fn plans(agent: &str) {
    let model = ModelServer::start();
    let home = set_up(agent, &model);
    let (tool, forms) = match agent {
        // Its own interface takes no server for one launch.
        "gemini" => ("mcp_lumbridge_create_job", 1..),
        "opencode" => ("lumbridge_create_job", 0..),
        _ => ("mcp__lumbridge__create_job", 0..),
    };
    for &(title, form) in &[("From a terminal", &[][..]), ("From a chat", &["--chat"])][forms] {
        let create = json!([tool, { "title": title }]);
        let prompt = format!("Plan this: {title}");
        model.play(&prompt, vec![create, "Planned.".into()]);
        let start = [&["agent", "start", agent, "--planner", "--prompt", &prompt], form].concat();
        let id = home.in_shop(&start).ok();
        home.wait_for_state(id.trim(), "done,blocked");
        if !form.is_empty() && home.agent(id.trim())["state"] == "blocked" {
            home.answer_waiting("approval", &["--allow"]);
            home.wait_for_state(id.trim(), "done");
        }
        let last = home.rows(&["job", "ls"]).pop().unwrap_or_default();
        let transcript = home.ok(&["agent", "transcript", id.trim()]);
        assert!(last["title"] == title && last["state"] == "proposed", "{transcript}");
    }
}

macro_rules! tests {
    ($agent:ident: $($test:ident),*) => {
        mod $agent {$(
            #[test]
            #[ignore = "needs the real agent: make test-agents"]
            fn $test() {
                super::$test(stringify!($agent));
            }
        )*}
    };
}

tests!(claude: completes_a_job, plans);
tests!(codex: completes_a_job, plans);
tests!(gemini: plans);
tests!(opencode: plans);
