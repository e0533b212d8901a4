//! Each budget ends its run, whatever restarts come between.

use insta::assert_snapshot;
use serde_json::json;

use super::shop;
use crate::support::{on_change, processes};

/// A line of `claude -p`: one message with two calls, and their results.
fn turn(id: usize, tokens: u64) -> String {
    let message = |kind: &str, block| {
        let usage =
            if kind == "assistant" { json!({ "input_tokens": tokens }) } else { json!(null) };
        let line =
            json!({ "type": kind, "message": { "id": id, "content": [block], "usage": usage } });
        format!("run echo '{line}'\n")
    };
    let calls = [format!("a{id}"), format!("b{id}")];
    let uses = calls
        .iter()
        .map(|id| message("assistant", json!({ "type": "tool_use", "id": id, "name": "Read" })));
    let results =
        calls.iter().map(|id| message("user", json!({ "type": "tool_result", "tool_use_id": id })));
    uses.chain(results).collect()
}

#[test]
fn turns_tokens_and_cost_are_counted_across_a_restart() {
    let home = shop();
    let (wait, stay) = ("run until test -e go; do sleep 0.02; done\n", "run sleep 600");
    let headless = ["--agent", "headless"];
    home.add_job("turns", &[&turn(1, 1), &turn(2, 1), wait, &turn(3, 1), stay].concat(), &headless);
    home.add_job("tokens", &[&turn(1, 600), wait, &turn(2, 600), stay].concat(), &headless);
    home.add_job("cost", "wait go", &["--agent", "chat"]);
    home.ok(&["job", "run", "--max-turns", "2", "--max-tokens", "1000", "--max-cost", "0.1"]);
    for title in ["turns", "tokens"] {
        let agent = home.until_job(title, "running").conversation_id;
        on_change(&home.data, "a call", || {
            home.ok(&["agent", "transcript", &agent]).contains("[tool] Read").then_some(())
        });
    }
    home.crash_runtime();
    home.wait_for_runtime();
    ["turns", "tokens", "cost"].into_iter().for_each(|title| home.release_job(title));
    assert_snapshot!(home.settle_jobs(), @r"
    turns: failed (1) it went over its budget of 2 turns
    tokens: failed (1) it went over its budget of 1000 tokens
    cost: failed (1) it went over its cost budget of 0.1
    ");
    let used = |title: &str, key: &str| home.job(title)["runs"][0][key].clone();
    assert_eq!(
        [used("turns", "turns"), used("tokens", "tokens"), used("cost", "cost")],
        [json!(3), json!(1200), json!(0.25)]
    );
    assert!(home.rows(&["ls"]).iter().all(|session| session["state"] == "exited"));
}

#[test]
fn time_runs_on_through_restarts_and_the_defaults_are_as_stated() {
    let home = shop();
    let defaults = &home.json(&["job", "run", "--project", "shop"])[0];
    assert_eq!((&defaults["lanes"], &defaults["sandbox"]), (&json!(4), &json!(true)));
    assert_eq!(
        defaults["budget"],
        json!({ "seconds": 1800, "turns": 60, "tokens": 0, "cost": 0.0 })
    );

    home.ok(&["job", "run", "--project", "shop", "--max-time", "8s"]);
    home.add_job("slow", "run sleep 600", &["--agent", "headless"]);
    let agent = home.until_job("slow", "running").conversation_id;
    let (pid, _) = home.pids(home.agent(&agent)["session"].as_str().unwrap());
    // A budget that began again with each runtime would never be spent.
    let began = std::time::Instant::now();
    while home.job("slow")["state"] == "running" {
        assert!(began.elapsed() < crate::support::DEADLINE);
        home.crash_runtime();
    }
    assert_eq!(home.settle_jobs(), "slow: failed (1) it went over its time budget of 8 s");
    assert!(!processes::is_alive(pid));
}

#[test]
fn a_prepare_script_that_hangs_blocks_its_job_when_the_time_is_spent() {
    let home = shop();
    home.ok(&["project", "set", "shop", "prepare", "exec sleep 600"]);
    let script = || {
        let mut sessions = home.rows(&["ls"]).into_iter();
        sessions.find(|it| it["name"] == "lane-1: prepare" && it["state"] == "running")
    };
    // Meanwhile the job can be taken away, and its lane is then free.
    home.add_job("held", super::COMPLETE, &[]);
    home.ok(&["job", "run", "--agent", "chat", "--lanes", "1", "--max-time", "0"]);
    on_change(&home.data, "the script", script);
    home.ok(&["job", "block", "held", "--reason", "not now"]);

    home.ok(&["job", "run", "--project", "shop", "--max-time", "2s"]);
    home.add_job("late", super::COMPLETE, &[]);
    home.crash_runtime();
    assert_snapshot!(home.settle_jobs(), @r"
    held: blocked (0) not now
    late: blocked (0) its lane's prepare script did not end within 2 s; `lumbridge ls` has its session, and `job run --max-time` allows more
    ");
    assert_eq!((script(), home.rows(&["agent", "ls"]).len()), (None, 0));

    home.ok(&["job", "run", "--project", "shop", "--max-time", "30m"]);
    home.ok(&["job", "requeue", "late"]);
    home.until_job("late", "done");
}
