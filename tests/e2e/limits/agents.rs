//! JSON from agents that is too long, too deep or too dense. Each costs only its own line.

use serde_json::{Value, json};

use super::{Capped, dense, limit, nested};
use crate::support::on_change;

const SKIPPED: &str = "over 200000 values";

#[test]
fn a_dense_or_deep_line_is_skipped_and_the_agent_goes_on() {
    let home = Capped::new();
    let update =
        |params| format!(r#"{{"jsonrpc":"2.0","method":"session/update","params":{params}}}"#);
    let lines = home.write("lines", format!("{}\n{}\n", update(dense()), update(nested(100_000))));

    home.start_chat("chat", &[]);
    assert_eq!(home.play("chat", "run cat lines > /proc/$PPID/fd/1\nsay after"), "after");
    let transcript = home.ok(&["agent", "transcript", "chat"]);
    assert!(transcript.contains(SKIPPED) && transcript.contains("not ACP"), "{transcript}");

    home.add_job("dense", &format!("run cat {}", lines.display()), &["--agent", "headless"]);
    home.ok(&["job", "run", "--no-sandbox"]);
    assert_eq!(home.settle_jobs(), "dense: failed (1) its run ended without a report");
    assert!(home.ok(&["agent", "transcript", "lane-1"]).contains(SKIPPED));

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
