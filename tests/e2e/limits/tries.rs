//! Work that is tried again only so many times.

use super::{Capped, limit};
use crate::jobs::COMPLETE;
use crate::landing::HELD;
use crate::support::{on_change, processes};

#[test]
fn a_landing_fails_if_its_base_keeps_moving() {
    let home = Capped::new();
    home.task_with("fix", "touch done");
    home.set_test_command(HELD);
    home.ok(&["task", "land", "fix", "--detach"]);

    let (most, mut last) = (limit("daemon/src/landings/steps.rs", "MAX_WASTED_ROUNDS"), None);
    for _ in 0..most {
        let test = home.held_test(last.as_ref());
        home.sh(&home.shop(), "git commit -qm Moved --allow-empty");
        home.let_pass(&test);
        last = Some(test);
    }
    home.refuses(&["landing", "wait", "fix"], &format!("tried {most} times"));
    assert_eq!(home.main_line(), "Moved,".repeat(most) + "More,Start");
    assert!(home.ok(&["waiting"]).contains("keeps moving"));
}

#[test]
fn a_job_is_blocked_if_it_keeps_failing_or_its_agents_keep_ending() {
    let home = Capped::new();
    home.in_shop(&["gate", "add", "never", "false"]).ok();
    home.add_harness("dead", "version = 1\ncommand = 'false'\n[chat]\nargs = []\n");
    let work = format!("run echo more >> work; git add .; git commit -qm Work\n{COMPLETE}");
    home.add_job("fails", &work, &["--agent", "chat", "--gate", "never"]);
    home.add_job("unheard", "Anything.", &["--agent", "dead"]);
    home.ok(&["job", "run", "--no-sandbox"]);

    let jobs = home.settle_jobs();
    let failures = limit("crates/jobs/src/checks.rs", "MAX_FAILURES");
    let starts = limit("crates/jobs/src/runs.rs", "MAX_FALSE_STARTS");
    for words in [
        format!("fails: blocked ({failures}) it failed {failures} times"),
        format!("unheard: blocked (0) its prompt never reached an agent in {starts} tries"),
    ] {
        assert!(jobs.contains(&words), "{jobs}");
    }
    assert_eq!(home.main_line(), "More,Start");
}

#[test]
fn a_gate_whose_process_keeps_being_lost_is_a_set_up_problem() {
    let home = Capped::new();
    home.task_with("fix", "touch done");
    home.set_test_command("echo testing; exec sleep 600");
    assert_eq!(home.ran(&["gate", "run", "fix", "--timeout", "0"]).status, 124);

    let (most, mut lost) = (limit("daemon/src/gates/worker.rs", "MAX_LOSSES"), None);
    for _ in 0..=most {
        let session = home.held_test(lost.as_ref());
        processes::kill_9(home.pids(&session.id).1);
        lost = Some(session);
    }
    let verified = on_change(&home.data, "a verdict", || {
        home.rows(&["gate", "show", "fix"]).pop().filter(|it| it["verdict"] != "pending")
    });
    let words = format!("{} times without a result", most + 1);
    assert!(verified["verdict"] == "setup" && verified.to_string().contains(&words), "{verified}");
}
