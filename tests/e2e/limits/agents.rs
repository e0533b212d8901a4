//! JSON from agents that is too long, too deep or too dense. Each costs only its own line.

use serde_json::{Value, json};

use super::{Capped, dense, limit, nested};
use crate::support::on_change;

#[test]
fn a_dense_or_deep_line_is_skipped_and_the_agent_goes_on() {
    let home = Capped::new();
    let skipped = format!("over {} values", limit("crates/core/src/json.rs", "MAX_VALUES"));
    let update =
        |params| format!(r#"{{"jsonrpc":"2.0","method":"session/update","params":{params}}}"#);
    let lines = home.write("lines", format!("{}\n{}\n", update(dense()), update(nested(100_000))));

    home.start_chat("chat", &[]);
    assert_eq!(home.play("chat", "run cat lines > /proc/$PPID/fd/1\nsay after"), "after");
    let transcript = home.ok(&["agent", "transcript", "chat"]);
    assert!(transcript.contains(&skipped) && transcript.contains("not ACP"), "{transcript}");

    home.add_job("dense", &format!("run cat {}", lines.display()), &["--agent", "headless"]);
    home.ok(&["job", "run", "--no-sandbox"]);
    assert_eq!(home.settle_jobs(), "dense: failed (1) its run ended without a report");
    assert!(home.ok(&["agent", "transcript", "lane-1"]).contains(&skipped));

    home.start_terminal("terminal", &["--hooks"]);
    home.wait_for_state("terminal", "idle");
    let session = home.agent("terminal")["session"].as_str().unwrap().to_owned();
    let reports = home.data.join("run/agents").join(session).join("reports");
    std::fs::rename(home.write("report", dense()), reports.join("0.json")).unwrap();
    let attempt = home.send_prompt("terminal", "say after");
    assert_eq!(home.wait_for_outcome("terminal", &attempt), "completed");
    on_change(&reports, "the report to be taken", || {
        (!reports.join("0.json").exists()).then_some(())
    });
}

#[test]
fn the_mcp_server_refuses_a_long_message_and_too_many_calls_and_goes_on() {
    let home = Capped::new();
    let call = |id: usize, arguments: String| {
        format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"list_jobs","arguments":{{"a":{arguments}}}}}}}"#
        )
    };
    assert!(dense().len() > limit("crates/cli/src/commands/mcp/mod.rs", "MAX_MESSAGE_BYTES"));
    let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
    let mut input = vec![
        json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello }).to_string(),
        call(1, dense()),
        call(2, nested(100_000)),
    ];
    // With no runtime in this folder, each call waits for one.
    let most = limit("crates/cli/src/commands/mcp/mod.rs", "MAX_CALLS");
    input.extend((0..=most).map(|at| call(3 + at, "0".into())));
    let mut server = home.command(&["mcp"]);
    server.env("LUMBRIDGE_TOKEN", "none").env("LUMBRIDGE_HOME", home.user.join("nowhere"));
    let input = home.write("input", input.join("\n") + "\n");
    let said =
        crate::support::finish(server.stdin(std::fs::File::open(input).unwrap()).spawn().unwrap())
            .ok();

    let answers: Vec<Value> = said.lines().map(|line| line.parse().unwrap()).collect();
    assert!(answers.iter().any(|it| it["id"] == 1 && it["error"]["code"] == -32600), "{said}");
    assert!(answers.iter().all(|it| it["id"] != 2), "{said}");
    assert_eq!(said.matches("64 calls are under way").count(), 1, "{said}");
}

#[test]
fn a_long_line_is_skipped_and_the_agent_goes_on() {
    let home = Capped::new();
    home.start_chat("chat", &[]);
    let megabytes = limit("crates/acp/src/lines.rs", "MAX_MESSAGE_BYTES") / 1_000_000 + 1;
    assert_eq!(home.play("chat", &format!("big {megabytes}\nsay after")), "after");
    assert!(home.ok(&["agent", "transcript", "chat"]).contains("over 32 MiB"));

    let bytes = limit("daemon/src/headless_agents/follower.rs", "MAX_LINE_BYTES") + 1;
    home.add_job("long", &format!("run printf %0{bytes}d 0"), &["--agent", "headless"]);
    home.ok(&["job", "run", "--no-sandbox"]);
    assert_eq!(home.settle_jobs(), "long: failed (1) its run ended without a report");
    assert!(home.ok(&["agent", "transcript", "lane-1"]).contains("over 16 MiB"));
}

#[test]
fn an_agent_whose_session_has_a_long_id_is_not_used() {
    let home = Capped::new();
    let most = limit("crates/acp/src/handshake.rs", "MAX_SESSION_ID_BYTES");
    let (agent, id) = (env!("CARGO_BIN_EXE_scripted-chat-agent"), "x".repeat(most));
    let script = format!("#!/bin/sh\n'{agent}' | sed -u s/scripted-/{id}/\n");
    let program = home.write_program("agent", &script).display().to_string();
    home.ok(&["agent", "start", "--chat", "--command", &program, "--name", "long"]);
    home.wait_for_state("long", "ended");
    let explained = home.ok(&["agent", "explain", "long"]);
    assert!(explained.contains(&format!("over {most} bytes")), "{explained}");
}

#[test]
fn a_long_layout_is_not_proposed() {
    let home = Capped::new();
    home.new_task(&["fix"]);
    home.start_member("helper", &["--task", "fix"]);
    let most = limit("daemon/src/teams/proposals.rs", "MAX_COMMANDS");
    let plan = vec![json!({ "command": "open", "panel": "review:fix" }); most + 1];
    let call = format!("propose_layout {}", json!({ "plan": plan, "reason": "To compare" }));
    home.tool_refuses("helper", &call, &format!("1 to {most} commands"));
    assert!(!home.ok(&["waiting"]).contains("To compare"));
}
