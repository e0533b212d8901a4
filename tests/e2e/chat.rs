//! Chat agents, with a scripted one as a real process.

use lumbridge_api::v1::InputClaim;
use lumbridge_client::attachment::Attachment;
use serde_json::Value;

use crate::support::{TestHome, block_on, on_change};

/// A home with the scripted agent started as `it`, and not yet waited for.
fn starting(flags: &[&str]) -> TestHome {
    let home = TestHome::new();
    home.start_chat("it", flags);
    home
}

fn ready(flags: &[&str]) -> TestHome {
    let home = starting(flags);
    home.wait_for_state("it", "idle");
    home
}

#[track_caller]
fn outcome(home: &TestHome, script: &str) -> String {
    home.wait_for_outcome("it", &home.send_prompt("it", script))
}

fn transcript(home: &TestHome) -> String {
    home.ok(&["agent", "transcript", "it"])
}

#[track_caller]
fn assert_once(home: &TestHome, parts: &[&str]) {
    let transcript = transcript(home);
    for part in parts {
        assert_eq!(transcript.matches(part).count(), 1, "{part:?} in {transcript}");
    }
}

/// Every prompt that reached the agent.
fn received(home: &TestHome) -> String {
    std::fs::read_to_string(home.user.join("it.log")).unwrap_or_default()
}

fn approval(home: &TestHome) -> String {
    home.wait_for_state("it", "blocked");
    home.waiting_for("approval")["id"].as_str().unwrap().to_owned()
}

/// Why the agent ended, and the hint.
fn trouble(home: &TestHome) -> String {
    home.wait_for_state("it", "ended");
    home.ok(&["agent", "explain", "it"])
}

fn kill_and_resume(home: &TestHome) -> Value {
    home.ok(&["kill", "it"]);
    home.ok(&["agent", "resume", "it"]);
    home.wait_for_state("it", "idle");
    home.agent("it")["continuity"].clone()
}

#[test]
fn a_turn_has_thoughts_tools_an_approval_and_an_answer() {
    let home = ready(&[]);
    let attempt = home.send_prompt(
        "it",
        "think Let me see\nrun printf %s%s out put\nwrite a.txt hello\nstream 3",
    );
    let asked = approval(&home);
    assert!(!home.user.join("a.txt").exists());
    home.ok(&["answer", &asked, "--allow"]);
    assert_eq!(home.wait_for_outcome("it", &attempt), "completed");
    assert_eq!(std::fs::read_to_string(home.user.join("a.txt")).unwrap(), "hello");
    assert_once(&home, &["wrote a.txt", "1 2 3"]);

    let attempt = home.send_prompt("it", "write b.txt never");
    home.ok(&["answer", &approval(&home), "--deny"]);
    assert_eq!(home.wait_for_outcome("it", &attempt), "completed");
    assert!(!home.user.join("b.txt").exists());
    assert_eq!([outcome(&home, "fail"), outcome(&home, "refuse")], ["failed", "failed"]);
    assert_once(&home, &["The model is overloaded"]);
}

#[test]
fn a_turn_a_queued_prompt_and_an_approval_survive_crashes_of_the_runtime() {
    let home = starting(&[]);
    let first = home.send_prompt("it", "stream 2\nwait go\nmessages 1");
    let second = home.send_prompt("it", "write a.txt hello");
    home.crash_runtime();
    home.wait_for_state("it", "working");
    home.crash_runtime();
    home.write("go", "");
    let asked = approval(&home);
    home.crash_runtime();
    assert_eq!(approval(&home), asked);
    home.ok(&["answer", &asked, "--allow"]);
    home.crash_runtime();
    assert_eq!(
        [&first, &second].map(|it| home.wait_for_outcome("it", it)),
        ["completed", "completed"]
    );
    assert_eq!(received(&home), "stream 2\nwait go\nmessages 1\nwrite a.txt hello\n");
    assert_once(&home, &["1 2", "of many", "wrote a.txt"]);
}

#[test]
fn a_stream_loses_and_repeats_nothing_across_crashes() {
    let home = ready(&[]);
    let attempt = home.send_prompt("it", "stream 20000");
    (0..3).for_each(|_| home.crash_runtime());
    assert_eq!(home.wait_for_outcome("it", &attempt), "completed");
    let numbers: Vec<String> = (1..=20_000).map(|number: u32| number.to_string()).collect();
    assert_once(&home, &[&numbers.join(" "), " 19999 "]);
}

#[test]
fn a_turn_that_ends_while_the_runtime_is_stopped_is_still_proved() {
    let home = ready(&[]);
    let attempt = home.send_prompt("it", "wait go\nrun touch reached");
    home.wait_for_state("it", "working");
    home.ok(&["runtime", "stop"]);
    home.write("go", "");
    on_change(&home.user, "the turn", || home.user.join("reached").exists().then_some(()));
    assert_eq!(home.wait_for_outcome("it", &attempt), "completed");
}

#[test]
fn cancelling_stops_a_turn_and_closes_its_approval() {
    let home = ready(&[]);
    for (script, state) in [("wait for ever", "working"), ("write a.txt hello", "blocked")] {
        let attempt = home.send_prompt("it", script);
        home.wait_for_state("it", state);
        home.ok(&["prompt", "cancel", &attempt]);
        assert_eq!(home.wait_for_outcome("it", &attempt), "cancelled");
    }
    assert_eq!(home.ok(&["waiting", "--count"]).trim(), "0");
    assert_eq!(outcome(&home, "again"), "completed");
}

#[test]
fn a_resume_repeats_no_history_and_keeps_the_mode_and_model() {
    for flags in [&[][..], &["--options"]] {
        let home = ready(flags);
        home.ok(&["agent", "set", "it", "--mode", "plan", "--model", "large"]);
        assert_eq!(outcome(&home, "first"), "completed");
        assert_eq!(kill_and_resume(&home), "restored");
        assert_eq!(outcome(&home, "settings"), "completed");
        assert_once(&home, &["echo: first", "mode plan, model large"]);
        assert_eq!(received(&home), "first\nsettings\n");
    }
}

#[test]
fn a_session_from_elsewhere_brings_its_history() {
    let home = ready(&[]);
    assert_eq!(outcome(&home, "first"), "completed");
    home.ok(&["kill", "it"]);
    let id = home.agent("it")["provider_session"].as_str().unwrap().to_owned();
    let agent = env!("CARGO_BIN_EXE_scripted-chat-agent");
    home.ok(&["agent", "start", "--chat", "--command", agent, "--name", "other", "--resume", &id]);
    home.wait_for_state("other", "idle");
    assert!(home.ok(&["agent", "transcript", "other"]).contains("echo: first"));
}

#[test]
fn a_session_that_cannot_be_loaded_is_unavailable() {
    for fault in ["no-load", "broken-load"] {
        let home = ready(&["--fault", fault]);
        assert_eq!(outcome(&home, "first"), "completed");
        assert_eq!(kill_and_resume(&home), "unavailable");
        assert_eq!(outcome(&home, "second"), "completed");
        assert_once(&home, &["could not resume scripted-"]);
    }
}

#[test]
fn a_queue_waits_for_a_decision_if_the_agent_may_have_lost_its_memory() {
    let home = ready(&["--fault", "broken-load"]);
    assert_eq!(outcome(&home, "first"), "completed");
    let id = home.agent("it")["provider_session"].clone();
    home.ok(&["kill", "it"]);
    home.wait_for_state("it", "ended");
    let attempt = home.send_prompt("it", "commit that");
    home.ok(&["agent", "resume", "it"]);
    let asked = home.waiting_for("question");
    assert_eq!((received(&home), &home.agent("it")["provider_session"]), ("first\n".into(), &id));
    home.ok(&["answer", asked["id"].as_str().unwrap(), "--option", "go-on"]);
    assert_eq!(home.wait_for_outcome("it", &attempt), "completed");
}

#[test]
fn a_mode_that_is_not_confirmed_holds_the_queue_even_after_a_resume() {
    let home = ready(&["--fault", "deaf-to-modes"]);
    home.ok(&["agent", "set", "it", "--mode", "plan"]);
    let attempt = home.send_prompt("it", "careful");
    home.ok(&["kill", "it"]);
    home.configure("agents.start_timeout = 3");
    home.ok(&["agent", "resume", "it"]);
    let asked = home.waiting_for("question");
    assert!(
        asked["title"].as_str().unwrap().contains("the mode plan") && received(&home).is_empty()
    );
    home.ok(&["answer", asked["id"].as_str().unwrap(), "--option", "go-on"]);
    assert_eq!(home.wait_for_outcome("it", &attempt), "completed");
}

#[test]
fn files_and_images_are_attached() {
    let home = ready(&[]);
    // More than a terminal's input holds.
    home.write("shot.png", [&b"\x89PNG\r\n\x1a\n"[..], &vec![0; 2_999_992]].concat());
    home.write("my notes.txt", "notes");
    home.ok(&[
        "prompt",
        "send",
        "it",
        "look",
        "--file",
        "shot.png",
        "--file",
        "my notes.txt",
        "--wait",
    ]);
    home.ok(&["prompt", "send", "it", "read", "--file", "my notes.txt", "--wait"]);
    assert_once(
        &home,
        &["echo: image image/png 4000000", "echo: Attached: /", "echo: link file:///"],
    );
}

#[test]
fn keys_cannot_reach_the_protocol() {
    let home = ready(&[]);
    assert!(home.refused(&["send", "it", "hello", "--enter"]).contains("lumbridge prompt send"));
    block_on(async {
        let attachment = Attachment::open(home.client(), "it".into(), InputClaim::Take, None);
        let mut views = attachment.views();
        assert!(!views.wait_for(|view| view.session.is_some()).await.unwrap().holds_input);
    });
    assert_eq!(outcome(&home, "unharmed"), "completed");
}

#[test]
fn after_a_reboot_in_mid_turn_nothing_is_sent_again() {
    let home = ready(&[]);
    let attempt = home.send_prompt("it", "write a.txt hello");
    approval(&home);
    home.reboot();
    home.ok(&["agent", "resume", "--all"]);
    home.wait_for_state("it", "idle");
    assert_eq!(home.attempt("it", &attempt)["state"], "outcome_unknown");
    home.ok(&["prompt", "abandon", &attempt]);
    assert_eq!(outcome(&home, "next"), "completed");
    assert_eq!(
        (received(&home), &home.agent("it")["continuity"]),
        ("write a.txt hello\nnext\n".into(), &"restored".into())
    );
}

#[test]
fn noise_a_huge_message_and_a_flood_of_errors_do_not_stop_a_turn() {
    let home = ready(&[]);
    assert_eq!(outcome(&home, "noise\nflood 50\nbig 20\nafter"), "completed");
    assert_once(&home, &["not ACP: Update available!", "the client said -32601", "echo: after"]);
    assert!(transcript(&home).bytes().filter(|&byte| byte == b'x').count() >= 20_000_000);
}

#[test]
fn a_death_in_mid_turn_holds_the_queue_and_gives_the_last_words() {
    let home = ready(&[]);
    let [first, second] = ["wait go\nflood 2\ndie", "later"].map(|it| home.send_prompt("it", it));
    home.write("go", "");
    let trouble = trouble(&home);
    assert!(
        trouble.contains("status 3 in the middle of a turn") && trouble.contains("out of ideas"),
        "{trouble}"
    );
    home.ok(&["agent", "resume", "it"]);
    assert_eq!(
        [&first, &second].map(|it| home.attempt("it", it)["state"].clone()),
        ["outcome_unknown", "queued"]
    );
    home.ok(&["prompt", "abandon", &first]);
    assert_eq!(home.wait_for_outcome("it", &second), "completed");
    assert_eq!(received(&home), "wait go\nflood 2\ndie\nlater\n");
}

#[test]
fn an_agent_that_closes_its_output_is_ended() {
    let home = ready(&[]);
    assert_eq!(outcome(&home, "mute"), "outcome_unknown");
    assert!(trouble(&home).contains("closed its output"));
}

#[test]
fn an_agent_that_does_not_start_is_ended_with_the_reason() {
    let home = TestHome::new();
    for (fault, seconds, words) in [
        ("crash", 90, "status 2 before it had started. Its last words: cannot find the module"),
        ("version", 90, "it speaks version 9"),
        ("silent", 1, "has not answered initialize after 1 s"),
    ] {
        home.configure(&format!("agents.start_timeout = {seconds}"));
        home.start_chat(fault, &["--fault", fault]);
        home.wait_for_state(fault, "ended");
        let explained = home.ok(&["agent", "explain", fault]);
        assert!(explained.contains(words), "{explained}");
        assert_eq!(home.session(fault)["state"], "exited");
    }
}

#[test]
fn a_logged_out_agent_says_how_to_log_in_and_keeps_its_prompt() {
    let home = starting(&["--fault", "logged-out"]);
    let attempt = home.send_prompt("it", "hello");
    let trouble = trouble(&home);
    assert!(trouble.contains("not logged in") && trouble.contains("`scripted login`"), "{trouble}");
    home.write("logged-in", "");
    home.ok(&["agent", "resume", "it"]);
    assert_eq!(home.wait_for_outcome("it", &attempt), "completed");
}

#[test]
fn its_session_or_its_name_opens_a_chat_panel_that_goes_with_it() {
    let home = ready(&[]);
    let (agent, panels) = (home.agent("it"), || home.json(&["layout"])["columns"].clone());
    for name in ["it", "chat:it", agent["session"].as_str().unwrap()] {
        home.ok(&["layout", "open", name]);
    }
    let panel = panels()[0]["panels"][0].clone();
    assert_eq!(
        (&panel["kind"], &panel["id"], &panel["name"]),
        (&"chat".into(), &agent["id"], &"it".into())
    );
    assert_eq!(
        (panels().as_array().unwrap().len(), &home.json(&["layout"])["detached"]),
        (1, &Value::Array(vec![]))
    );
    assert!(home.refused(&["layout", "open", "chat:nobody"]).contains("nobody"));
    home.ok(&["kill", "it"]);
    home.ok(&["agent", "rm", "it"]);
    assert_eq!(panels(), Value::Array(vec![]));
}
