//! Prompt attempts: their order, their outcomes, and that none runs twice or is lost.

use serde_json::{Value, json};

use crate::support::{TestHome, finish, on_change};

fn states(home: &TestHome, agent: &str) -> Vec<String> {
    let attempts = home.json(&["prompt", "ls", agent]);
    let state = |attempt: &Value| attempt["state"].as_str().unwrap().to_owned();
    attempts.as_array().unwrap().iter().map(state).collect()
}

/// The prompts that reached the agent.
fn received(home: &TestHome, agent: &str) -> Vec<String> {
    let log = std::fs::read_to_string(home.user.join(format!("{agent}.log")));
    log.unwrap_or_default().lines().map(str::to_owned).collect()
}

/// An agent in a turn that goes on until the file `go` exists.
fn busy(home: &TestHome, agent: &str) -> String {
    home.start_chat(agent, &[]);
    let attempt = home.send_prompt(agent, "wait go");
    on_change(&home.user, "the prompt", || received(home, agent).pop());
    attempt
}

#[test]
fn the_queue_is_edited_and_reordered_and_acceptance_order_stays() {
    let home = TestHome::new();
    let first = busy(&home, "a");
    let [one, two, three, four] =
        ["one", "two", "three", "four"].map(|it| home.send_prompt("a", it));
    let edited = home.ok(&["prompt", "edit", &one[..8], "uno"]);
    home.ok(&["prompt", "move", &four, "--to", "1"]);
    home.ok(&["prompt", "withdraw", &two]);
    assert!(home.refused(&["prompt", "edit", &first, "x"]).contains("is active"));
    assert!(home.refused(&["prompt", "resend", &two]).contains("was withdrawn"));
    assert_eq!(home.attempt("a", edited.trim())["replaces"], one);

    home.crash_runtime();
    home.write("go", "");
    assert_eq!(home.wait_for_outcome("a", &three), "completed");
    assert_eq!(received(&home, "a"), ["wait go", "four", "uno", "three"]);
    let done = "completed";
    assert_eq!(states(&home, "a"), [done, "superseded", "withdrawn", done, done, done]);
    assert_eq!(home.ok(&["prompt", "show", edited.trim()]), "uno\n");
}

#[test]
fn prompts_sent_through_crashes_each_run_once_in_order() {
    let home = TestHome::new();
    home.start_chat("a", &[]);
    let texts: Vec<String> = (0..12).map(|number| format!("prompt {number}")).collect();
    let mut random = fastrand::Rng::with_seed(5);
    for text in &texts {
        let sending = home.command(&["prompt", "send", "a", text, "--request-id", text]).spawn();
        // Not a wait: it moves the crash through the request, the dispatch and the turn.
        std::thread::sleep(std::time::Duration::from_millis(random.u64(..60)));
        home.crash_runtime();
        let id = finish(sending.unwrap()).ok();
        assert_eq!(home.ok(&["prompt", "send", "a", text, "--request-id", text]), id);
    }
    home.wait_for_state("a", "done");
    assert_eq!(received(&home, "a"), texts);
    assert_eq!(states(&home, "a"), ["completed"; 12]);
    assert!(
        home.refused(&["prompt", "send", "a", "other", "--request-id", "prompt 0"])
            .contains("conflicts")
    );
}

#[test]
fn after_a_reboot_an_unknown_outcome_holds_the_queue_and_nothing_is_replayed() {
    let home = TestHome::new();
    let first = busy(&home, "a");
    let second = home.send_prompt("a", "second");
    home.start_chat("removed", &[]);
    home.ok(&["kill", "removed"]);
    home.ok(&["rm", "removed"]);
    home.reboot();

    let resumed = home.json(&["agent", "resume", "--all"]);
    assert_eq!(
        (resumed.as_array().unwrap().len(), &resumed[0]["continuity"]),
        (1, &json!("restored"))
    );
    assert_eq!(home.agent("a")["generation"], 2);
    home.wait_for_state("a", "idle");
    assert_eq!(states(&home, "a"), ["outcome_unknown", "queued"]);
    assert!(home.json(&["agent", "explain", "a"])["held"].as_str().unwrap().contains(&first));
    assert_eq!(home.waiting_for("outcome_unknown")["id"], first);
    assert_eq!(received(&home, "a"), ["wait go"]);

    home.write("go", "");
    home.ok(&["answer", &first, "--option", "resend"]);
    assert!(
        home.refused(&["answer", &first, "--option", "resend"]).contains("too late: it was resent")
    );
    assert!(home.refused(&["prompt", "resend", &first, "x"]).contains("already resent"));
    assert_eq!(home.wait_for_outcome("a", &second), "completed");
    assert_eq!(received(&home, "a"), ["wait go", "wait go", "second"]);
    assert_eq!(states(&home, "a"), ["abandoned", "completed", "completed"]);
}

#[test]
fn a_prompt_waits_for_an_ended_agent_and_an_unreadable_one_holds_the_queue() {
    let home = TestHome::new();
    let id = home.start_chat("a", &[]);
    home.wait_for_state("a", "idle");
    home.ok(&["kill", &id]);
    home.wait_for_state("a", "ended");
    assert!(home.refused(&["agent", "wait", "a", "--state", "idle"]).contains("ended before"));
    home.write("notes.txt", "notes");
    let sent = home.ran(&["prompt", "send", "a", "with a file", "--file", "notes.txt"]);
    assert!(sent.stderr.contains("agent resume"), "{sent:?}");
    let (damaged, next) = (sent.ok().trim().to_owned(), home.send_prompt("a", "next"));
    std::fs::remove_dir_all(home.data.join("attachments")).unwrap();

    home.ok(&["restart", &id]);
    assert_eq!(home.wait_for_outcome("a", &damaged), "payload_unavailable");
    assert_eq!(home.waiting_for("payload_unavailable")["id"], damaged);
    assert_eq!(states(&home, "a"), ["payload_unavailable", "queued"]);
    home.ok(&["prompt", "edit", &damaged, "without it"]);
    assert_eq!(home.wait_for_outcome("a", &next), "completed");
    assert_eq!(received(&home, "a"), ["without it", "next"]);
}

#[test]
fn a_quiet_turn_is_delayed_and_only_the_agent_ends_it() {
    let home = TestHome::new();
    home.configure("[prompts]\ndelayed_after_seconds = 1\n");
    let first = busy(&home, "a");
    assert_eq!(home.ran(&["prompt", "wait", &first, "--timeout", "2"]).status, 124);
    let attempt = on_change(&home.data, "the delay", || {
        Some(home.attempt("a", &first)).filter(|it| it["delayed"] == true)
    });
    assert_eq!(attempt["state"], "active");
    home.ok(&["prompt", "cancel", &first]);
    assert_eq!(home.wait_for_outcome("a", &first), "cancelled");
    let failed = home.ran(&["prompt", "send", "a", "fail", "--wait"]);
    assert!(failed.status == 1 && failed.stderr.contains("overloaded"), "{failed:?}");
    assert_eq!(home.piped(&["prompt", "send", "a", "--wait"], b"say hello\n".to_vec()).status, 0);
}

#[test]
fn a_queue_behind_typed_text_waits_on_the_user_and_an_approval_is_printed_whole() {
    let home = TestHome::new();
    home.start_terminal("a", &["--status", "--hooks"]);
    home.wait_for_state("a", "idle");
    home.ok(&["send", "a", "mine"]);
    home.wait_for_text("a", "> mine");
    // Until the runtime has seen the draft, it would take the prompt out of the queue.
    on_change(&home.data, "the draft", || {
        home.ok(&["agent", "explain", "a"]).contains("input with text").then_some(())
    });
    let attempt = home.send_prompt("a", "- a list\nwrite out.txt x");
    let item = home.waiting_for("question");
    assert!(item["title"].as_str().unwrap().starts_with("The queue waits"), "{item}");
    assert_eq!(home.attempt("a", &attempt)["state"], "queued");

    home.ok(&["send", "a", "--enter"]);
    let detail = home.waiting_for("approval")["detail"].as_str().unwrap().to_owned();
    let listed = home.ok(&["waiting"]);
    assert!(
        listed.ends_with(&format!("\n    {detail}\n")) && !listed.contains("queue"),
        "{listed}"
    );
}

#[test]
fn bad_prompts_are_refused_and_leave_nothing() {
    let home = TestHome::new();
    home.start_chat("a", &[]);
    let piped = |input: Vec<u8>| home.piped(&["prompt", "send", "a"], input).refused();
    assert!(piped(vec![b'x'; 20_000_000]).contains("128 KiB"));
    assert!(piped(vec![0xff, 0xfe]).contains("UTF-8"));
    assert!(piped(b" \x1b\n".to_vec()).contains("empty"));
    home.write("large.bin", vec![0; 11 << 20]);
    assert!(home.refused(&["prompt", "send", "a", "x", "--file", "large.bin"]).contains("10 MiB"));
    assert_eq!(home.ran(&["prompt", "send", "a", "--wiat"]).status, 2);
    assert!(home.refused(&["prompt", "send", "nobody", "x"]).contains("no agent"));
    assert!(home.refused(&["prompt", "cancel", "nothing"]).contains("no prompt"));
    assert_eq!(home.json(&["prompt", "ls", "a"]), json!([]));
}
