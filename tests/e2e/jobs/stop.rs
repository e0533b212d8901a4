//! `lumbridge stop`.

use insta::assert_snapshot;
use serde_json::json;

use super::{COMPLETE, set_up, shop};
use crate::support::{Far, TestHome, on_change, processes};

/// It ignores every polite signal, and has a child that leaves its session.
const STUBBORN: &str = "trap '' HUP INT TERM; setsid sleep 601 & echo asleep; sleep 601";

fn sleepers(home: &TestHome) -> Vec<u32> {
    let is_one = |pid: &u32| {
        std::fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|it| it == b"sleep\x00601\x00")
    };
    home.processes().into_iter().filter(is_one).collect()
}

fn wait_for_sleepers(home: &TestHome, count: usize) {
    on_change(&home.data, "the sleepers", || {
        let said = home.rows(&["search", "^asleep$"]);
        (said.len() >= count).then_some(())
    });
}

#[test]
fn it_ends_runs_gates_and_landings_spares_agents_driven_by_hand_and_holds_until_cleared() {
    let home = shop();
    let tests =
        format!("test -e {} || {{ {STUBBORN}; }}", home.user.join("flags/cleared").display());
    home.write("flags/keep", "");
    home.configure(&format!("[sandbox]\nwritable = ['{}']\n", home.user.join("flags").display()));
    home.ok(&["project", "set", "shop", "test-command", &tests]);
    home.sh(&home.new_task(&["manual"]), "touch manual; git add .; git commit -qm Manual");
    home.ok(&["task", "land", "manual", "--detach"]);
    home.start_chat("own", &[]);
    let own = home.send_prompt("own", "wait release");
    home.add_job("running", &format!("run {STUBBORN}"), &["--agent", "headless"]);
    home.add_job("at its gate", COMPLETE, &[]);
    home.add_job("later", COMPLETE, &[]);
    home.ok(&["job", "run", "--agent", "chat", "--lanes", "2"]);
    wait_for_sleepers(&home, 3);
    let doomed = sleepers(&home);
    assert!(!doomed.is_empty(), "{doomed:?}");

    // It says so if anything outlasts its patience.
    let stopped = home.ran(&["stop"]);
    assert_eq!(stopped.stderr, "hint: it holds until `lumbridge stop --clear`\n");
    assert!(!doomed.into_iter().any(processes::is_alive));
    home.crash_runtime();
    assert!(home.refused(&["job", "run"]).contains("halted"));
    assert_snapshot!(home.settle_jobs(), @r"
    running: blocked (1) `lumbridge stop` ended its run
    at its gate: verifying (1)
    later: ready (0)
    ");
    assert_eq!(
        (sleepers(&home), &home.rows(&["landing", "ls"])[0]["state"]),
        (vec![], &json!("halted"))
    );
    home.write("release", "");
    assert_eq!(home.wait_for_outcome("own", &own), "completed");

    home.write("flags/cleared", "");
    assert!(home.ran(&["stop", "--clear"]).stderr.contains("the halt blocked 1 job"));
    home.ok(&["landing", "wait", "manual", "--timeout", "55"]);
    assert!(home.settle_jobs().ends_with("ended its run\nat its gate: done (1)\nlater: done (1)"));
}

#[test]
fn it_ends_an_unattended_lanes_scripts_which_start_again_afterwards() {
    let home = shop();
    home.ok(&["project", "set", "shop", "setup", STUBBORN]);
    home.add_job("one", COMPLETE, &[]);
    home.ok(&["job", "run", "--agent", "chat", "--wait", "--timeout", "55"]);
    wait_for_sleepers(&home, 1);
    // It speaks before either `sleep` has started.
    let doomed =
        on_change(&home.data, "a sleep", || Some(sleepers(&home)).filter(|it| !it.is_empty()));
    home.ok(&["stop"]);
    assert!(!doomed.into_iter().any(processes::is_alive));
    home.crash_runtime();
    assert!(home.rows(&["ls"]).iter().all(|session| session["state"] == "exited"));
    home.ok(&["stop", "--clear"]);
    wait_for_sleepers(&home, 2);
}

#[test]
fn it_reaches_every_host_that_it_can_and_names_the_others() {
    let (near, far, silent) = (TestHome::new(), Far::new(), Far::new());
    set_up(&far.home, "");
    far.add_to(&near, "box");
    silent.add_to(&near, "attic");
    let prompt = format!("run {STUBBORN}");
    near.ok(&["job", "add", "far", "--host", "box", "--agent", "headless", "--prompt", &prompt]);
    near.ok(&["job", "run", "--host", "box"]);
    wait_for_sleepers(&far.home, 1);

    silent.freeze();
    let stopped = near.ran(&["stop", "--json"]);
    let said: serde_json::Value = stopped.text().parse().unwrap();
    assert_eq!((stopped.status, &said["not_reached"]), (1, &json!(["attic"])), "{stopped:?}");
    assert_eq!(said["reached"][1], json!({ "host": "box", "ended": 1, "interrupted": 1 }));
    assert!(sleepers(&far.home).is_empty());
    assert_eq!(near.until_job("far", "blocked").host, "box");
}
