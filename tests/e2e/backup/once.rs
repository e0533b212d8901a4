//! Whatever was waiting in a backup, and has run since, does not run again after a restore.

use serde_json::json;

use crate::jobs::{COMPLETE, shop};
use crate::landing::HELD;
use crate::support::{Far, TestHome, on_change};

#[test]
fn a_queued_prompt_runs_again_only_when_it_is_resent() {
    let home = TestHome::new();
    home.start_chat("it", &[]);
    let active = home.send_prompt("it", "wait release");
    home.wait_for_state("it", "working");
    let queued = home.send_prompt("it", "pay the invoice");
    let file = home.back_up();
    home.write("release", "");
    assert_eq!(home.wait_for_outcome("it", &queued), "completed");

    assert_eq!(home.go_back_to(&file)["held"]["prompts"], 1);
    assert_eq!(home.listed(&["prompt", "ls", "it"], "state"), ["outcome_unknown", "abandoned"]);
    home.ok(&["agent", "resume", "--all"]);
    home.ok(&["prompt", "abandon", &active]);
    home.ok(&["prompt", "send", "it", "anything else", "--wait"]);
    let payments =
        || std::fs::read_to_string(home.user.join("it.log")).unwrap().matches("pay the").count();
    assert_eq!(payments(), 1);
    home.ok(&["prompt", "resend", &queued]);
    home.ok(&["prompt", "send", "it", "the last", "--wait"]);
    assert_eq!(payments(), 2);
}

#[test]
fn jobs_landings_and_deletions_wait_for_the_user() {
    let home = shop();
    home.task_with("landed", "touch landed");
    let kept = home.new_task(&["kept"]);
    home.set_test_command(HELD);
    home.ok(&["task", "land", "landed", "--detach", "--strategy", "squash"]);
    let test = home.held_test(None);
    home.add_job("running", &format!("wait go\n{COMPLETE}"), &[]);
    home.add_job("next", COMPLETE, &[]);
    home.ok(&["job", "run", "--agent", "chat", "--lanes", "1"]);
    home.until_job("running", "running");
    home.ok(&["project", "set", "shop", "teardown", "echo $LUMBRIDGE_SESSION >> ~/log; read line"]);
    let removal = home.command(&["task", "rm", "kept"]).spawn().unwrap();
    let log =
        || std::fs::read_to_string(home.user.join("log")).ok().filter(|it| it.ends_with('\n'));
    let teardown = on_change(&home.user, "the teardown", log);
    let file = home.back_up();

    home.let_pass(&test);
    home.enter(teardown.trim(), "done");
    crate::support::finish(removal).ok();
    home.ok(&["task", "restore", "kept"]);
    std::fs::write(kept.join("work"), "since").unwrap();
    let line = on_change(&home.data, "the landing", || {
        (home.json(&["landing", "show", "landed"])["state"] == "landed").then(|| home.main_line())
    });

    let held = json!({ "prompts": 0, "dispatchers": 1, "jobs": 1, "landings": 1, "deletions": 1 });
    assert_eq!(home.go_back_to(&file)["held"], held);
    home.ok(&["runtime", "start"]);
    assert!(home.until_job("running", "blocked").reason.contains("restored from a backup"));
    assert_eq!(home.job("next")["state"], "ready");
    assert!(home.ok(&["landing", "show", "landed"]).contains("restored from a backup"));
    assert!(home.rows(&["task", "ls"]).iter().all(|task| task["deleting"] == false));
    assert!(home.rows(&["ls"]).iter().all(|session| session["state"] != "running"));
    assert_eq!((home.main_line(), log(), kept.join("work").exists()), (line, Some(teardown), true));
}

#[test]
fn neither_a_tombstone_nor_a_secret_is_sent_to_another_host_again() {
    let (near, far) = (TestHome::with_token(), Far::new());
    far.home.make_shop("SHOP");
    let folder = far.home.new_task(&["work"]);
    far.add_to(&near, "box");
    near.task_path("work");
    near.ok(&["secret", "grant", "token", "--host", "box"]);
    let is_lent = || near.ok(&["secret", "ls", "--json"]).contains("box");
    assert!(is_lent());
    far.down();
    near.wait_for_host("box", "recovering");
    near.ok(&["task", "rm", "work"]);
    let file = near.back_up();
    near.ok(&["task", "restore", "work"]);

    assert_eq!(near.go_back_to(&file)["held"]["deletions"], 1);
    assert!(!is_lent());
    far.up();
    near.ok(&["host", "connect", "box"]);
    let item = near.waiting_for("deletion_failed");
    assert!(item["title"].as_str().unwrap().contains("restored from a backup") && folder.exists());
}
