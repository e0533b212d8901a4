//! Agents in tasks: starting with one, standing for one, and what deleting the task leaves.

use serde_json::json;

use crate::conversations::until_seen;
use crate::support::{Ran, Terminal, TestHome, block_on};

fn new_task(home: &TestHome, name: &str, flags: &[&str]) -> Ran {
    home.ran(&[&["task", "new", name, "--project", "./shop"], flags].concat())
}

fn home_with_project() -> TestHome {
    let home = TestHome::with_shop("SHOP");
    let manifest = include_str!("../agents/terminal/scripted.toml");
    home.add_harness(
        "scripted",
        &manifest.replacen("[terminal]", "[terminal]\nargs = ['--status']", 1),
    );
    home
}

#[test]
fn a_task_starts_its_agent_and_prompt_once_and_stands_for_them() {
    let home = home_with_project();
    assert!(new_task(&home, "a", &["--agent", "nobody"]).refused().contains("nobody"));
    new_task(&home, "a", &["--agent", "scripted", "--chat"]).refused();
    new_task(&home, "a", &["--agent", "scripted", "--prompt", " "]).refused();
    assert_eq!(new_task(&home, "a", &["--prompt", "hello"]).status, 2);
    assert_eq!(home.json(&["task", "ls"]), json!([]));

    let flags = ["--agent", "scripted", "--prompt", "touch made", "--request-id", "r"];
    let task = new_task(&home, "Fix login", &flags).ok();
    home.crash_runtime();
    assert_eq!(new_task(&home, "Fix login", &flags).ok(), task);
    home.wait_for_state("Fix login", "done");
    assert_eq!(home.json(&["prompt", "ls", task.trim()]).as_array().unwrap().len(), 1);
    let path = home.ok(&["task", "path", "Fix login"]);
    assert!(std::path::Path::new(path.trim()).join("made").exists());
    assert_eq!(home.agent("scripted")["task"], task.trim());
    let shown = home.ok(&["task", "show", "Fix login"]);
    for fact in [path.trim(), " fix-login\n", " main\n", " scripted: done\n"] {
        assert!(shown.contains(fact), "{shown}");
    }
    assert_eq!(
        home.json(&["task", "show", "Fix login"])["agents"],
        json!([home.agent("scripted")["id"]])
    );
    home.wait_for_text("Fix login", "^>");
    assert!(home.ok(&["export", "Fix login", "-"]).starts_with("[you] touch made"));
    assert_eq!(home.waiting_for("finished")["source"], "Fix login");

    home.ok(&["agent", "start", "scripted", "--task", "Fix login"]);
    assert!(home.refused(&["prompt", "send", "Fix login", "x"]).contains("ambiguous"));
    home.ok(&["kill", "scripted-2"]);
    home.wait_for_state("scripted-2", "ended");
    home.ok(&["prompt", "send", "Fix login", "say hello", "--wait"]);
    new_task(&home, "bare", &[]).ok();
    assert!(home.refused(&["screen", "bare"]).contains("has no agent"));
}

#[test]
fn deleting_a_task_ends_its_agent_and_restoring_it_brings_back_the_queue() {
    let home = home_with_project();
    new_task(&home, "a", &["--agent", "scripted", "--prompt", "wait for-ever"]).ok();
    home.wait_for_state("a", "working");
    let queued = home.send_prompt("a", "say later");
    home.ok(&["task", "rm", "a"]);
    home.wait_for_state("scripted", "ended");
    assert_eq!(
        (home.json(&["waiting"]), home.json(&["agent", "resume", "--all"])),
        (json!([]), json!([]))
    );
    assert!(home.refused(&["agent", "resume", "scripted"]).contains("task restore"));
    assert!(home.ok(&["agent", "transcript", "scripted"]).contains("wait for-ever"));

    home.ok(&["task", "restore", "a"]);
    home.waiting_for("outcome_unknown");
    home.ok(&["restart", "a"]);
    home.answer_waiting("outcome_unknown", &["--option", "abandon"]);
    assert_eq!(home.wait_for_outcome("a", &queued), "completed");
}

#[test]
fn a_failed_script_waits_until_it_is_dismissed() {
    let home = home_with_project();
    home.ok(&["project", "add", "shop"]);
    home.ok(&["project", "set", "shop", "setup", "exit 3"]);
    new_task(&home, "a", &[]).ok();
    let item = home.waiting_for("script_failed");
    home.crash_runtime();
    assert_eq!(home.json(&["waiting"]), json!([item]));
    let dismiss = ["answer", item["id"].as_str().unwrap(), "--option", "dismiss"];
    home.ok(&dismiss);
    home.crash_runtime();
    assert_eq!(home.json(&["waiting"]), json!([]));
    assert!(home.refused(&dismiss).contains("too late"));
}

#[test]
fn attach_goes_to_the_agent_that_waits_and_sees_its_turn_finish() {
    let home = home_with_project();
    let other = home.start_terminal("other", &["--status"]);
    let attempt = home.send_prompt("other", "write out.txt hello");
    home.waiting_for("approval");
    let arguments = ["task", "new", "a", "--project", "./shop", "--attach"];
    let mut terminal = Terminal::run(&home, &arguments);
    terminal.wait_for("$");
    terminal.press("\x1cj");
    terminal.wait_for("1. Yes");
    terminal.press("1");
    assert_eq!(home.wait_for_outcome("other", &attempt), "completed");
    block_on(until_seen(&home, &other));
    terminal.press("\x1cj");
    terminal.wait_for("Nothing is waiting on you");
}

#[test]
fn a_landed_task_is_pruned_once_its_agent_is_idle() {
    let home = home_with_project();
    new_task(&home, "a", &["--agent", "scripted", "--prompt", "touch made"]).ok();
    home.wait_for_state("a", "done");
    home.ok(&["task", "commit", "a", "-m", "Make it"]);
    home.ok(&["task", "land", "a"]);
    assert_eq!(home.rows(&["task", "prune"]).len(), 1);
    home.send_prompt("a", "wait for-ever");
    home.wait_for_state("a", "working");
    assert_eq!(home.json(&["task", "prune"]), json!([]));
}

#[test]
fn a_lost_agent_comes_back_unless_its_task_was_put_away() {
    let home = home_with_project();
    new_task(&home, "a", &["--agent", "scripted", "--prompt", "say hello"]).ok();
    home.wait_for_state("a", "done");
    new_task(&home, "put away", &["--agent", "scripted"]).ok();
    home.ok(&["run", "--detach", "--task", "put away"]);
    home.reboot();
    home.ok(&["task", "archive", "put away"]);
    let back = home.rows(&["restart", "--lost"]);
    assert!(back.len() == 1 && back[0]["kind"] == "agent", "{back:?}");
    home.ok(&["prompt", "send", "a", "say again", "--wait"]);
    assert_eq!(home.rows(&["prompt", "ls", "a"]).len(), 2);
}
