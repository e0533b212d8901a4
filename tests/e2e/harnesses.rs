//! Manifests, what an agent is launched with, and `lumbridge hook`.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{TestHome, finish};

fn harness(home: &TestHome, name: &str) -> Value {
    let all = home.json(&["agent", "harnesses"]);
    all.as_array().unwrap().iter().find(|row| row["name"] == name).unwrap().clone()
}

#[test]
fn a_bad_manifest_names_its_file_and_key_and_costs_only_itself() {
    let home = TestHome::new();
    home.add_scripted_harness();
    home.add_harness("bad", "version = 1\ncommand = 'cat'\n[terminal.input]\npause_ms = 'long'");
    let scripted = harness(&home, "scripted");
    let expected = json!({ "name": "scripted", "found": true, "version": "1.2.3", "terminal": true, "chat": false });
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&scripted[key], value));

    let named =
        format!("{}: `terminal.input.pause_ms`", home.data.join("harnesses/bad.toml").display());
    assert!(harness(&home, "bad")["error"].as_str().unwrap().starts_with(&named));
    assert!(home.refused(&["agent", "start", "bad"]).contains(&named));
    let doctor = home.ran(&["doctor"]);
    assert!(doctor.status == 1 && doctor.text().contains(&named), "{}", doctor.text());
    home.ok(&["agent", "start", "scripted"]);
    home.add_harness("bad", "version = 1\ncommand = 'cat'\n[terminal]");
    home.ok(&["agent", "start", "bad"]);
}

#[test]
fn a_missing_agent_says_how_to_install_it_and_leaves_nothing() {
    let home = TestHome::new();
    home.add_harness("codex", "version = 1\ncommand = 'codex-that-is-missing'");
    assert!(home.refused(&["agent", "start", "codex"]).contains("npm install -g @openai/codex"));
    assert!(home.refused(&["agent", "start", "codx"]).contains("claude, codex, gemini, opencode"));
    assert_eq!(harness(&home, "codex")["found"], false);
    assert_eq!((home.json(&["agent", "ls"]), home.json(&["ls"])), (json!([]), json!([])));
}

#[test]
fn an_agent_gets_only_its_variables_and_a_token_that_ends_with_it() {
    let home = TestHome::new();
    let other = home.script("other", "sleep 600");
    let script = "#!/bin/sh\necho \"$LUMBRIDGE_TOKEN\" > token; echo \"[$@] $A_LOGIN $A_CALLER $SECRET.\"; exec cat";
    home.write_program("bin/agent", script);
    home.write(".profile", "export PATH=$HOME/bin:$PATH A_LOGIN=login SECRET=leaked");
    home.add_harness(
        "agent",
        "version = 1\ncommand = 'agent'\nenv = ['A_*']\n[terminal]\nargs = ['own']",
    );
    home.ok(&["runtime", "restart"]);
    let start = ["agent", "start", "agent", "--name", "it", "--", "$(id)"];
    home.ran_with(&[("A_CALLER", "caller"), ("SECRET", "leaked")], &start).ok();
    home.wait_for_text("it", r"^\[own \$\(id\)\] login caller \.");

    let token = std::fs::read_to_string(home.user.join("token")).unwrap();
    let with_token =
        |arguments: &[&str]| home.ran_with(&[("LUMBRIDGE_TOKEN", token.trim())], arguments);
    home.crash_runtime();
    let session = home.agent("it")["session"].as_str().unwrap().to_owned();
    with_token(&["screen", &session]).ok();
    with_token(&["send", &session, "y"]).refused();
    with_token(&["screen", &other]).refused();
    home.ok(&["kill", "it"]);
    home.wait_for_state("it", "ended");
    assert!(with_token(&["screen", &session]).refused().contains("does not accept this token"));
}

#[test]
fn a_hook_is_silent_and_succeeds_whatever_it_is_given() {
    let home = TestHome::new();
    let huge = json!({ "tool_input": "x".repeat(20 << 20) }).to_string();
    for input in [b"".to_vec(), b"not json \xff".repeat(50_000), huge.into_bytes()] {
        let ran = home.piped(&["hook"], input);
        assert_eq!((ran.status, ran.text(), ran.stderr), (0, String::new(), String::new()));
    }
    let mut never_closed = home.command(&["hook"]).stdin(Stdio::piped()).spawn().unwrap();
    let _input = never_closed.stdin.take();
    assert_eq!(finish(never_closed).status, 0);
    assert_eq!(home.runtime_pid(), None);
}
