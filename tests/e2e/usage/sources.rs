//! Where the figures come from, and that they are counted once.

use std::io::Write;
use std::path::Path;

use futures_util::StreamExt;
use lumbridge_usage::report::merge;
use serde_json::{Value, json};

use super::{now, response, windows};
use crate::support::{Far, TestHome, block_on};

fn sums(home: &TestHome, by: &str, name: &str) -> Value {
    home.rows(&["usage", "--by", by]).iter().map(|row| json!([row[name], row["tokens"]])).collect()
}

fn total(records: &[lumbridge_api::v1::UsageRecord]) -> u64 {
    merge(records, 0).iter().filter_map(|it| it.totals(0).tokens).map(|it| it.total()).sum()
}

#[test]
fn transcripts_are_followed_through_rotation_damage_crashes_and_a_roll_up() {
    let home = TestHome::with_shop("SHOP");
    let (task, elsewhere, now) = (home.new_task(&["Fix login"]), Path::new("/elsewhere"), now());
    let first = response("one", "a", now, &task).repeat(2) + "{\"type\":\"unknown\"}\nnoise\n";
    let file = home.write(".claude/projects/p/one.jsonl", &first);
    home.write(".claude/projects/p/two.jsonl", response("two", "b", now - 3 * 86_400, elsewhere));
    home.sh(
        &home.user,
        "mkfifo .claude/projects/p/pipe.jsonl; ln -s /dev/zero .claude/projects/p/zero.jsonl",
    );
    let row = home.usage("claude");
    assert_eq!(
        (&row["harness"], &row["tokens"], &row["windows"]),
        (&json!("claude"), &json!(230), &json!([]))
    );
    assert_eq!(sums(&home, "task", "name"), json!([["Fix login", 115], [null, 115]]));
    assert_eq!(sums(&home, "project", "name"), json!([["shop", 115], [null, 115]]));
    assert_eq!(home.rows(&["usage", "--by", "day"]).len(), 2);
    assert_eq!(home.json(&["usage", "--days", "2", "--profile", "claude"])[0]["tokens"], 115);

    // A watcher hears of a line without anyone asking, once it is whole.
    let next = response("one", "c", now, &task);
    let append = |text: &str| {
        std::fs::File::options()
            .append(true)
            .open(&file)
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap()
    };
    append(&next[..100]);
    assert_eq!(home.usage("claude")["tokens"], 230);
    block_on(async {
        let mut lists = std::pin::pin!(lumbridge_client::watch::usage(home.client()));
        lists.next().await;
        append(&next[100..]);
        while total(&lists.next().await.unwrap().unwrap()) != 345 {}
    });

    std::fs::rename(&file, file.with_file_name("old.jsonl")).unwrap();
    std::fs::write(&file, response("one", "d", now, &task) + &first).unwrap();
    home.crash_runtime();
    assert_eq!(home.usage("claude")["tokens"], 460);

    let many = (0..21_000).map(|id| response("long", id, now - 86_400 + id, elsewhere));
    let backlog = home.write(".claude/projects/q/long.jsonl", many.collect::<String>());
    let all = 460 + 21_000 * 115;
    assert_eq!(home.usage("claude")["tokens"], all);
    let ledger = home.rows(&["usage", "--ledger", "10000"]);
    assert!(
        ledger.len() < 4000 && ledger.iter().any(|it| it["observations"].as_u64() > Some(1)),
        "{}",
        ledger.len()
    );
    let last = ledger.last().unwrap();
    assert_eq!(
        ["provider", "model", "unit", "provenance", "confidence"]
            .map(|field| last[field].as_str().unwrap()),
        ["anthropic", "opus", "tokens", "transcript", "reported"]
    );
    std::fs::rename(&backlog, backlog.with_file_name("moved.jsonl")).unwrap();
    home.ok(&["task", "rm", "Fix login"]);
    home.ok(&["runtime", "restart"]);
    assert_eq!(home.usage("claude")["tokens"], all);
    assert_eq!(sums(&home, "task", "name")[0], json!(["Fix login", 345]));
    assert_eq!(home.sh(&home.data, "grep -rl WORDS-OF-THE-CONVERSATION . || true"), "");
    assert_eq!(home.ran(&["usage", "--days", "0"]).status, 2);
    assert!(home.refused(&["usage", "--profile", "nobody"]).contains("hint:"));
}

#[test]
fn a_chat_agent_is_counted_once_and_what_it_has_not_said_is_unknown() {
    let (home, reset) = (TestHome::new(), now() + 3600);
    home.start_chat("it", &[]);
    let unknown = home.usage("scripted-chat-agent");
    assert_eq!((&unknown["tokens"], &unknown["estimated_cost"]), (&Value::Null, &Value::Null));
    assert!(home.ok(&["usage", "--profile", "scripted-chat-agent"]).contains("not reported"));

    home.ok(&["prompt", "send", "it", &format!("quota 42 {reset}"), "--wait"]);
    home.crash_runtime();
    home.ok(&["prompt", "send", "it", "hello", "--wait"]);
    let row = home.usage("scripted-chat-agent");
    assert_eq!((&row["tokens"], &row["estimated_cost"]), (&json!(300), &json!({ "USD": 0.25 })));
    assert_eq!(windows(&row), json!([["5h", 42.0, reset, "agent"]]));
    assert_eq!(row["windows"][0]["estimated_percent_per_hour"], Value::Null);

    home.ok(&["prompt", "send", "it", &format!("quota 97 {}", now() - 1), "--wait"]);
    assert_eq!(windows(&home.usage("scripted-chat-agent")), json!([["5h", null, null, "agent"]]));
    home.ok(&["kill", "it"]);
    home.ok(&["agent", "rm", "it"]);
    assert!(home.ok(&["usage"]).contains("rolled over"));
    assert_eq!(home.usage("scripted-chat-agent")["tokens"], 450);
}

/// It writes a transcript and draws its status line, as Claude Code does.
#[cfg(target_os = "linux")]
#[test]
fn a_sandboxed_agent_is_counted_and_keeps_the_users_status_line() {
    let (home, reset) = (TestHome::with_shop("SHOP"), now() + 3600);
    let task = home.new_task(&["work"]);
    let input =
        json!({ "rate_limits": { "five_hour": { "used_percentage": 42, "resets_at": reset } } });
    let script = format!(
        "#!/bin/sh\nmkdir -p ~/.claude/projects/p\nprintf %s '{}' > ~/.claude/projects/p/s.jsonl\n\
         while [ \"$1\" != --settings ]; do shift; done\ngrep -o '\"padding\":2' \"$2\"\n\
         echo '{input}' | \"$LUMBRIDGE_BIN\" status-line\nexec cat\n",
        response("s", "a", now(), &task)
    );
    let program = home.write_program("bin/claude", &script);
    home.add_harness("claude", &format!("version = 1\ncommand = '{}'", program.display()));
    let own = json!({ "statusLine": { "type": "command", "command": "echo mine: $(grep -c five_hour)", "padding": 2 } });
    home.write(".claude/settings.json", own.to_string());
    home.ok(&["agent", "start", "claude", "--task", "work", "--name", "it", "--sandbox"]);
    home.wait_for_text("it", "\"padding\":2\\s+mine: 1");
    let row = crate::support::on_change(&home.data, "the window", || {
        Some(home.usage("claude")).filter(|it| it["windows"] != json!([]))
    });
    assert_eq!(
        (&row["tokens"], windows(&row)),
        (&json!(115), json!([["5h", 42.0, reset, "status_line"]]))
    );
    assert_eq!(sums(&home, "task", "name"), json!([["work", 115]]));
}

#[test]
fn an_app_server_is_asked_seldom_and_one_that_fails_is_reported() {
    let (home, reset) = (TestHome::new(), now() + 3600);
    let limits = json!({ "rateLimits": { "primary": { "usedPercent": 61, "windowDurationMins": 300, "resetsAt": reset } } });
    let server = format!(
        "#!/bin/sh\n[ \"$1\" = app-server ] || exit\necho >> ~/asked\n[ -e ~/broken ] && exit\n\
         read hello; echo '{{\"id\":1,\"result\":{{}}}}'\nread ready; read question; echo '{}'\nexec sleep 1000\n",
        json!({ "id": 2, "result": limits })
    );
    let program = home.write_program("bin/codex", &server);
    home.add_harness("codex", &format!("version = 1\ncommand = '{}'", program.display()));
    home.write(".codex/config.toml", "");
    home.ok(&["usage", "--refresh"]);
    let known = json!([["5h", 61.0, reset, "app_server"]]);
    assert_eq!(windows(&home.usage("codex")), known);
    assert_eq!(std::fs::read_to_string(home.user.join("asked")).unwrap(), "\n");

    home.write("broken", "");
    assert!(home.ran(&["usage", "--refresh"]).stderr.contains("it ended without an answer"));
    assert!(home.ran(&["doctor"]).text().contains("for its rate limits"));
    assert_eq!(windows(&home.usage("codex")), known);
}

#[test]
fn one_account_on_two_hosts_is_one_row_also_while_a_host_is_away() {
    let (near, far, reset) = (TestHome::new(), Far::new(), now() + 3600);
    far.add_to(&near, "box");
    for (home, own, percent) in [(&near, "near", 40), (&far.home, "far", 45)] {
        // As if they shared a home folder.
        home.write(
            ".claude/projects/p/shared.jsonl",
            response("shared", "a", now(), Path::new("/")),
        );
        home.write(".claude/projects/p/own.jsonl", response(own, own, now(), Path::new("/")));
        home.start_chat(own, &[]);
        home.ok(&["prompt", "send", own, &format!("quota {percent} {reset}"), "--wait"]);
    }
    // A host that takes over a second is shown as last heard, so its mirror must be whole.
    near.ok(&["usage"]);
    block_on(async {
        let mut lists = std::pin::pin!(lumbridge_client::watch::usage(near.client()));
        while total(&lists.next().await.unwrap().unwrap()) < 345 + 300 {}
    });
    let row = near.usage("claude");
    assert_eq!((&row["tokens"], &row["hosts"]), (&json!(345), &json!(["local", "box"])));
    let row = near.usage("scripted-chat-agent");
    assert_eq!(
        (&row["tokens"], windows(&row)),
        (&json!(300), json!([["5h", 45.0, reset, "agent"]]))
    );
    let narrowed = near.json(&["usage", "--host", "box", "--profile", "claude"]);
    assert_eq!((&narrowed[0]["tokens"], &narrowed[0]["hosts"]), (&json!(230), &json!(["box"])));

    near.ok(&["host", "disconnect", "box"]);
    assert_eq!(near.usage("claude")["tokens"], 345);
    assert!(near.ran(&["usage"]).stderr.contains("host \"box\" is disconnected"));
}
