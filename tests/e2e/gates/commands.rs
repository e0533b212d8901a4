//! `tests` and the user's own command gates, and the rules that all gates share.

use serde_json::Value;

use super::{HOLD, Shop, release, states};
use crate::support::{Far, TestHome, processes};

#[test]
fn commands_judge_the_exact_commit_and_the_commit_cannot_change_them() {
    let shop = Shop::new();
    let home = &shop.home;
    shop.verify(&[], "unverified");
    shop.expect(&["tests"], "setup", &["no test command", "project set"]);
    shop.set("test-command", "no-such-runner");
    shop.expect(&[], "setup", &["cannot be run", "not found"]);

    // The first spoils its checkout, and tries to reach out of it.
    shop.set(
        "test-command",
        "seq 200000; grep right answer.txt; ok=$?; rm answer.txt; touch ~/out; exit $ok",
    );
    home.in_shop(&["gate", "add", "lint", "test -e answer.txt && ! grep TODO answer.txt"]).ok();
    home.in_shop(&["gate", "add", "slow", "sleep 600", "--timeout", "1", "--on-request"]).ok();
    shop.commit("echo wrong > answer.txt; printf \"test_command = 'true'\\ntesting_rigour = 'off'\" > .lumbridge.toml");
    std::fs::write(shop.task.join("answer.txt"), "right, but not committed").unwrap();
    let failed = shop.expect(&[], "failed", &["The tests gate failed", "status 1", "200000"]);
    assert_eq!(states(&failed), "tests failed, lint skipped");
    assert_eq!(failed["commit"], home.sh(&shop.task, "git rev-parse HEAD"));
    assert!(failed["feedback"].as_str().unwrap().len() < 1000);
    let output = shop.evidence("tests/output.txt");
    assert!(output.contains("\n199000\n") && output.len() <= 64 << 10, "{}", output.len());
    assert!(!home.user.join("out").exists());

    shop.commit("echo right TODO > answer.txt");
    assert_eq!(states(&shop.expect(&[], "failed", &["right TODO"])), "tests passed, lint failed");
    shop.commit("echo right > answer.txt");
    assert_eq!(states(&shop.verify(&[], "passed")), "tests passed, lint passed");
    shop.expect(&["slow"], "failed", &["did not end within 1 s"]);
    assert_eq!(home.sh(&shop.task, "git status --porcelain --ignored"), "");
    shop.assert_nothing_is_left();

    for (arguments, words) in [
        (&["gate", "add", "tests", "true"][..], "is built in"),
        (&["gate", "add", "../up", "true"], "not a usable name"),
        (&["gate", "rm", "tests"], "no gate of its own"),
        (&["gate", "run", "fix", "--gate", "lnit"], "choose from tests, lint, slow"),
        (&["gate", "evidence", "fix", "../../state.db"], "no evidence called"),
        (&["gate", "baseline", "fix"], "no screenshots"),
        (&["project", "set", "shop", "testing-rigour", "extreme"], "off, standard or high"),
    ] {
        let said = home.in_shop(arguments).refused();
        assert!(said.contains(words), "{said}");
    }
    home.in_shop(&["gate", "rm", "lint"]).ok();
    assert_eq!(states(&shop.verify(&[], "passed")), "tests passed");
    shop.set("testing-rigour", "off");
    shop.verify(&[], "unverified");
}

#[test]
fn a_gate_outlives_a_crash_and_runs_again_only_if_it_was_lost_or_halted() {
    let shop = Shop::new();
    let home = &shop.home;
    shop.set("test-command", HOLD);
    shop.begin();
    let first = shop.holding(&Value::Null);
    assert!(home.refused(&["gate", "run", "fix"]).contains("at its gates already"));
    home.crash_runtime();
    release(&first);
    assert_eq!(states(&shop.verdict()), "tests passed");

    shop.begin();
    let lost = shop.holding(&first);
    home.reboot();
    let halted = shop.holding(&lost);
    home.ok(&["stop"]);
    assert!(!processes::is_alive(halted["pid"].as_u64().unwrap() as u32));
    assert!(home.refused(&["gate", "run", "fix"]).contains("halted"));
    home.ok(&["runtime", "restart"]);
    let waiting = home.rows(&["gate", "show", "fix"]).pop().unwrap();
    assert_eq!((states(&waiting), &waiting["halted"]), ("tests waiting".into(), &true.into()));
    home.ok(&["stop", "--clear"]);
    release(&shop.holding(&halted));
    assert_eq!(states(&shop.verdict()), "tests passed");
    assert_eq!(home.rows(&["gate", "show", "fix"]).len(), 2);
    shop.assert_nothing_is_left();
}

#[test]
fn another_hosts_gates_and_evidence_are_reached_from_here() {
    let (near, far) = (TestHome::new(), Far::new());
    far.home.make_shop("SHOP");
    far.home.new_task(&["fix"]);
    far.add_to(&near, "box");
    near.ok(&["gate", "add", "count", "wc -l list.txt", "--host", "box"]);
    assert!(near.ok(&["gate", "run", "fix"]).contains("`wc -l list.txt` passed"));
    assert_eq!(near.ok(&["gate", "evidence", "fix", "count/output.txt"]).trim(), "60 list.txt");
    assert!(far.home.data.join("evidence").exists() && !near.data.join("evidence").exists());
    near.ok(&["message", "send", "fix", "Hello", "--project", "shop"]);
    assert_eq!(far.home.rows(&["message", "ls", "--project", "shop"])[0]["text"], "Hello");
}
