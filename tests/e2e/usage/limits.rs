//! The queue at a provider's limit.

use serde_json::{Value, json};

use super::now;
use crate::support::{TestHome, on_change};

fn reset(home: &TestHome) -> u64 {
    std::fs::read_to_string(home.user.join("reset"))
        .unwrap()
        .trim()
        .trim_matches('"')
        .parse()
        .unwrap()
}

fn states(home: &TestHome) -> Value {
    home.rows(&["prompt", "ls", "it"]).iter().map(|it| it["state"].clone()).collect()
}

/// Queues the prompts before the first can be refused.
fn run_into_limit(home: &TestHome, seconds: u64, next: &str) -> String {
    let refused = home.send_prompt("it", &format!("wait go\nlimit {seconds}"));
    let next = home.send_prompt("it", next);
    home.write("go", "");
    assert_eq!(home.wait_for_outcome("it", &refused), "failed");
    next
}

#[test]
fn a_queue_goes_on_by_itself_after_the_reset_and_a_crash_and_resends_nothing() {
    let home = TestHome::new();
    home.start_chat("it", &[]);
    let next = run_into_limit(&home, 3, "run date +%s > ran-at");
    home.crash_runtime();
    assert_eq!(home.wait_for_outcome("it", &next), "completed");
    let ran_at = std::fs::read_to_string(home.user.join("ran-at")).unwrap();
    assert!(ran_at.trim().parse::<u64>().unwrap() >= reset(&home), "{ran_at}");
    assert_eq!(states(&home), json!(["failed", "completed"]));
    assert_eq!(home.agent("it")["limit"], Value::Null);
}

#[test]
fn a_parked_queue_shows_its_reset_through_a_reboot_and_resends_once_if_chosen() {
    let home = TestHome::new();
    home.configure("[prompts]\nresend_after_limit = true");
    home.start_chat("it", &[]);
    assert!(home.refused(&["agent", "unpark", "it"]).contains("is not parked"));
    let next = run_into_limit(&home, 3600, "say next");
    assert_eq!(home.waiting_for("finished")["title"], "Usage limit reached: You've hit your limit");
    on_change(&home.data, "the resend", || (home.agent("it")["queued"] == 2).then_some(()));
    home.reboot();
    home.ok(&["agent", "resume", "it"]);
    assert_eq!(home.agent("it")["limit"]["resets_at"], reset(&home));
    assert!(home.ok(&["agent", "ls"]).contains("parked until the limit resets at "));
    assert!(home.ok(&["agent", "explain", "it"]).contains("lumbridge agent unpark"));
    assert_eq!(home.usage("scripted-chat-agent")["limit"]["resets_at"], reset(&home));
    assert_eq!(states(&home), json!(["failed", "queued", "queued"]));
    let attempts = home.rows(&["prompt", "ls", "it"]);
    assert_eq!(
        (&attempts[2]["replaces"], &attempts[2]["position"]),
        (&attempts[0]["id"], &json!(1))
    );
    assert!(
        home.refused(&["prompt", "resend", attempts[0]["id"].as_str().unwrap()])
            .contains("already resent")
    );

    home.ok(&["agent", "unpark", "it"]);
    assert_eq!(home.wait_for_outcome("it", &next), "completed");
    assert_eq!(states(&home), json!(["failed", "completed", "completed"]));
}

#[test]
fn a_full_window_parks_the_other_agents_of_its_profile_and_no_others() {
    let (home, reset) = (TestHome::new(), now() + 3600);
    home.add_chatty("");
    home.ok(&["profile", "add", "spare", "--harness", "chatty"]);
    for (name, profile) in [("it", "chatty"), ("sibling", "chatty"), ("other", "spare")] {
        home.ok(&["agent", "start", "chatty", "--chat", "--name", name, "--profile", profile]);
    }
    home.ok(&["prompt", "send", "it", &format!("quota 100 {reset}"), "--wait"]);
    assert_eq!(home.usage("chatty")["windows"][0]["used_percent"], 100.0);
    on_change(&home.data, "the parking", || {
        (home.agent("sibling")["limit"]["resets_at"] == reset).then_some(())
    });
    let sent = home.ran(&["prompt", "send", "sibling", "hello"]);
    assert!(sent.stderr.contains("parked until the limit resets at "), "{}", sent.stderr);
    home.ok(&["prompt", "send", "other", "hello", "--wait"]);
    assert_eq!(home.agent("sibling")["queued"], 1);
    home.ok(&["agent", "set", "sibling", "--resend-after-limit", "on"]);
    assert_eq!(home.agent("sibling")["resend_after_limit"], true);
}
