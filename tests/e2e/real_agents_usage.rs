//! The real Claude Code and Codex yield the counts and windows that the scripted model sent, and
//! wait out its limit. `make test-agents` runs these.

use serde_json::json;

use crate::support::model::{ModelServer, REST_OF_WEEK};
use crate::support::{TestHome, on_change, real_agents};
use crate::usage::{now, windows};

macro_rules! table {
    ($($agent:ident: $terminal:literal, $chat:literal;)*) => {$(
        mod $agent {
            #[test]
            #[ignore = "needs the real agent: make test-agents"]
            fn terminal() {
                super::run(stringify!($agent), &[], $terminal);
            }

            #[test]
            #[ignore = "needs the real agent: make test-agents"]
            fn chat() {
                super::run(stringify!($agent), &["--chat"], $chat);
            }

            #[cfg(target_os = "linux")]
            #[test]
            #[ignore = "needs the real agent: make test-agents"]
            fn sandboxed() {
                super::run(stringify!($agent), &["--sandbox"], $terminal);
            }
        }
    )*};
}

// Where each form's windows come from.
table! {
    claude: "status_line", "agent";
    codex: "session_file", "session_file";
}

/// Long enough for the refusal to be seen on a busy machine.
const LIMIT_SECONDS: u64 = 20;

fn run(agent: &str, flags: &[&str], provenance: &str) {
    let model = ModelServer::start();
    let home = TestHome::with_shop("SHOP");
    let file = real_agents::set_up(&home, agent, &model, &home.shop());
    if agent == "claude" {
        // Only a subscription has windows.
        let profile = std::fs::read_to_string(home.user.join(".profile")).unwrap();
        home.write(".profile", profile.replace("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"));
        let own = json!({ "type": "command", "command": "echo my own line: $(grep -c five_hour)" });
        std::fs::write(&file, json!({ "statusLine": own }).to_string()).unwrap();
    }
    let reset = now() + 3600;
    model.set_quota(reset);
    home.new_task(&["work"]);
    home.ok(&[
        &["agent", "start", agent, "--name", "it", "--task", "work", "--resend-after-limit"],
        flags,
    ]
    .concat());
    for prompt in ["SAY-one", "SAY-two"] {
        assert_eq!(home.wait_for_outcome("it", &home.send_prompt("it", prompt)), "completed");
    }
    let is_whole =
        |row: &serde_json::Value| row["tokens"].as_u64() >= Some(30) && row["windows"] != json!([]);
    let row = on_change(&home.data, "the usage", || Some(home.usage(agent)).filter(is_whole));
    assert_eq!(
        row["token_counts"],
        json!({ "input": 20, "output": 10, "cache_read": 0, "cache_write": 0 })
    );
    assert_eq!(
        windows(&row),
        json!([["5h", 42.0, reset, provenance], ["7d", 13.0, reset + REST_OF_WEEK, provenance]])
    );
    let by_task = home.json(&["usage", "--by", "task"]);
    assert_eq!((&by_task[0]["name"], &by_task[0]["tokens"]), (&json!("work"), &json!(30)));
    if provenance == "status_line" {
        home.wait_for_text("it", "my own line: 1");
    }

    let reset = now() + LIMIT_SECONDS;
    model.set_quota(reset);
    let (refused, next) =
        (home.send_prompt("it", "LIMIT-three"), home.send_prompt("it", "SAY-four"));
    assert_eq!(home.wait_for_outcome("it", &refused), "failed");
    on_change(&home.data, "the reset", || {
        (home.agent("it")["limit"]["resets_at"] == reset).then_some(())
    });
    home.crash_runtime();
    assert_eq!(home.wait_for_outcome("it", &next), "completed");
    assert!(now() >= reset);
    assert_eq!(model.turns(), ["one", "two", "three", "three", "four"]);
    let row = on_change(&home.data, "the tokens", || {
        Some(home.usage(agent)).filter(|it| it["tokens"].as_u64() >= Some(60))
    });
    assert_eq!(row["tokens"], 60);
}
