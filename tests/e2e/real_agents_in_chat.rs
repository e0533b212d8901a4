//! What only a chat has, with the real agents. `make test-agents` runs these.

use crate::support::model::ModelServer;
use crate::support::{TestHome, real_agents};

/// One red pixel.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x02\0\0\0\x90wS\xde\
    \0\0\0\x0cIDATx\x9cc\xf8\xcf\xc0\0\0\x03\x01\x01\0\xc9\xfe\x92\xef\0\0\0\0IEND\xaeB`\x82";

#[test]
#[ignore = "needs the real agent: make test-agents"]
fn claude() {
    logged_out("claude");
    exercise("claude", "acceptEdits");
}

#[test]
#[ignore = "needs the real agent: make test-agents"]
fn claude_fails_a_prompt_that_the_users_hook_refuses() {
    let model = ModelServer::start();
    let home = TestHome::new();
    let hook = serde_json::json!([{ "hooks": [{ "type": "command", "command": "echo no secrets >&2; exit 2" }] }]);
    let settings = serde_json::json!({ "hooks": { "UserPromptSubmit": hook } });
    std::fs::write(real_agents::set_up(&home, "claude", &model, &home.user), settings.to_string())
        .unwrap();
    home.ok(&["agent", "start", "claude", "--chat", "--name", "it"]);
    assert_eq!(home.wait_for_outcome("it", &home.send_prompt("it", "SAY-one")), "failed");
    assert!(home.ok(&["agent", "transcript", "it"]).contains("no secrets"));
}

#[test]
#[ignore = "needs the real agent: make test-agents"]
fn codex() {
    logged_out("codex");
    exercise("codex", "workspace-write");
}

#[test]
#[ignore = "needs the real agent: make test-agents"]
fn gemini() {
    logged_out("gemini");
    exercise("gemini", "autoEdit");
}

#[test]
#[ignore = "needs the real agent: make test-agents"]
fn opencode() {
    exercise("opencode", "plan");
}

/// An unknown session, attachments, a failed turn, usage, and settings that outlast a resume.
fn exercise(agent: &str, mode: &str) {
    let model = ModelServer::start();
    let home = TestHome::new();
    let folder = home.write("project/README", "").parent().unwrap().to_owned();
    real_agents::set_up(&home, agent, &model, &folder);
    let start = ["agent", "start", agent, "--chat", "--name", "it", "--cwd", "project"];
    home.ok(&[&start[..], &["--resume", "00000000-0000-4000-8000-000000000000"]].concat());
    home.wait_for_state("it", "idle");
    assert_eq!(home.agent("it")["continuity"], "unavailable");

    home.write("pixel.png", PNG);
    home.write("notes.txt", "The password is swordfish.");
    home.ok(&[
        "prompt",
        "send",
        "it",
        "SAY-one",
        "--file",
        "pixel.png",
        "--file",
        "notes.txt",
        "--wait",
    ]);
    let asked = model.wait_for("one");
    assert!(asked.contains("swordfish") && asked.contains("iVBORw0KGgo"), "{asked}");
    assert!(home.agent("it")["usage"]["context_used"].is_u64());

    assert_eq!(home.wait_for_outcome("it", &home.send_prompt("it", "FAIL-two")), "failed");
    assert!(home.ok(&["agent", "transcript", "it"]).contains("scripted failure"));

    home.ok(&["agent", "set", "it", "--mode", mode]);
    let has_effort = home.agent("it")["effort"].is_string();
    assert!(has_effort || agent != "codex");
    if has_effort {
        home.ok(&["agent", "set", "it", "--effort", "high"]);
    }
    home.ok(&["prompt", "send", "it", "SAY-three", "--wait"]);
    home.ok(&["kill", "it"]);
    home.ok(&["agent", "resume", "it"]);
    home.ok(&["prompt", "send", "it", "SAY-four", "--wait"]);
    assert_eq!(home.agent("it")["mode"], mode);
    assert!(!has_effort || home.agent("it")["effort"] == "high");
}

fn logged_out(agent: &str) {
    let model = ModelServer::start();
    let home = TestHome::new();
    std::fs::remove_file(real_agents::set_up(&home, agent, &model, &home.user)).unwrap();
    let profile = std::fs::read_to_string(home.user.join(".profile")).unwrap();
    home.write(
        ".profile",
        profile + "unset ANTHROPIC_API_KEY GEMINI_API_KEY GOOGLE_GEMINI_BASE_URL\n",
    );
    home.ok(&["agent", "start", agent, "--chat", "--name", "it", "--prompt", "SAY-one"]);
    home.wait_for_state("it", "ended");
    let error = home.agent("it")["error"].to_string();
    assert!(error.contains("not logged in"), "{error}");
}
