//! Terminal agents, with the scripted one as a real process.

use std::time::Instant;

use serde_json::{Value, json};

use crate::support::{DEADLINE, TestHome, on_change};

/// The flags of an agent that has each source as its best.
const SOURCES: [(&str, &[&str]); 4] = [
    ("status", &["--status", "--hooks", "--title"]),
    ("hook", &["--hooks", "--title"]),
    ("title", &["--title"]),
    ("screen", &[]),
];

fn started(flags: &[&str]) -> TestHome {
    let home = TestHome::new();
    home.start_terminal("it", flags);
    home
}

/// The prompts that the agent was given.
fn received(home: &TestHome) -> Vec<String> {
    let log = std::fs::read_to_string(home.user.join("it.log")).unwrap_or_default();
    log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn run(home: &TestHome, prompt: &str) -> String {
    home.wait_for_outcome("it", &home.send_prompt("it", prompt))
}

fn asked(home: &TestHome, kind: &str) -> String {
    home.waiting_for(kind)["id"].as_str().unwrap().to_owned()
}

fn wait_for_file(home: &TestHome, name: &str) {
    on_change(&home.user, name, || home.user.join(name).exists().then_some(()));
}

#[test]
fn the_best_evidence_decides_a_turn_and_its_approval() {
    for (source, flags) in SOURCES {
        let home = started(flags);
        let attempt = home.send_prompt("it", "write out.txt hello");
        home.wait_for_state("it", "blocked");
        assert_eq!(home.agent("it")["evidence"]["source"], source);
        assert!(home.ok(&["agent", "explain", "it"]).contains(source));
        let question = asked(&home, "approval");
        home.ok(&["answer", &question, "--allow"]);
        assert_eq!(home.wait_for_outcome("it", &attempt), "completed", "{source}");
        assert_eq!(std::fs::read_to_string(home.user.join("out.txt")).unwrap(), "hello");
        // The dialog can be on the screen for a moment after a hook or a status ends the turn.
        home.wait_for_state("it", "done");
        let agent = home.agent("it");
        let inferred = ["title", "screen"].contains(&source);
        assert_eq!(
            (&agent["state"], &agent["evidence"]["inferred"]),
            (&json!("done"), &json!(inferred))
        );
        home.refused(&["answer", &question, "--deny"]);
    }
}

#[test]
fn an_interrupt_and_a_dismissed_dialog_cancel_the_turn() {
    for (source, flags) in SOURCES {
        let home = started(flags);
        let attempt = home.send_prompt("it", "wait never");
        home.wait_for_text("it", "esc to interrupt");
        home.ok(&["prompt", "cancel", &attempt]);
        assert_eq!(home.wait_for_outcome("it", &attempt), "cancelled", "{source}");

        let attempt = home.send_prompt("it", "write no.txt");
        home.wait_for_text("it", "1. Yes");
        home.wait_for_state("it", "blocked");
        home.ok(&["send", "it", "--key", "escape"]);
        assert_eq!(home.wait_for_outcome("it", &attempt), "cancelled", "{source}");
        home.wait_for_state("it", "idle");
        assert_eq!(
            (home.agent("it")["state"].clone(), home.json(&["waiting"])),
            (json!("idle"), json!([]))
        );
    }
}

#[test]
fn hooks_give_the_transcript_the_steps_and_a_failure() {
    let home = started(&["--hooks", "--status"]);
    let attempt = home.send_prompt("it", "write a.txt\nask Which?");
    home.ok(&["answer", &asked(&home, "approval"), "--allow"]);
    home.wait_for_text("it", "2. blue");
    let question = on_change(&home.data, "options", || {
        Some(home.waiting_for("question")).filter(|item| item["options"][1]["label"] == "blue")
    });
    home.ok(&["answer", question["id"].as_str().unwrap(), "--option", "2"]);
    assert_eq!(home.wait_for_outcome("it", &attempt), "completed");
    assert_eq!(run(&home, "fail"), "failed");
    home.enter("it", "typed");
    home.wait_for_state("it", "done");
    let transcript = home.ok(&["agent", "transcript", "it"]);
    for once in ["write a.txt", "chose blue", "echo: typed"] {
        assert_eq!(transcript.matches(once).count(), 1, "{once} in {transcript}");
    }
    assert!(
        transcript.contains("Write a.txt") && transcript.contains("the script failed"),
        "{transcript}"
    );
    assert_eq!(home.agent("it")["mode"], "ask");
}

#[test]
fn a_dialog_in_prose_is_not_one() {
    let home = started(&[]);
    let attempt = home.send_prompt("it", "say Allow it?\\n1. Yes\\n2. No\\nesc to cancel\nwait go");
    home.wait_for_text("it", "^esc to cancel");
    home.wait_for_state("it", "working");
    home.write("go", "");
    assert_eq!(home.wait_for_outcome("it", &attempt), "completed");
    assert!(!home.ok(&["agent", "transcript", "it"]).contains("asked"));
    assert_eq!(home.json(&["waiting"])[0]["kind"], "finished");
}

#[test]
fn a_prompt_waits_for_a_dialog_and_for_the_users_draft() {
    let home = started(&["--status", "--trust"]);
    let first = home.send_prompt("it", "first");
    let question = asked(&home, "approval");
    assert_eq!(home.attempt("it", &first)["state"], "queued");
    home.ok(&["answer", &question, "--allow"]);
    assert_eq!(home.wait_for_outcome("it", &first), "completed");

    home.ok(&["send", "it", "my own"]);
    let second = home.send_prompt("it", "second");
    home.wait_for_text("it", "> my own");
    // The reason is held in memory, so no file or watch announces it.
    let deadline = Instant::now() + DEADLINE;
    while !home.ok(&["agent", "explain", "it"]).contains("has not been sent") {
        assert!(Instant::now() < deadline, "the draft was never given as the reason");
    }
    assert!(home.ran(&["prompt", "ls", "it"]).stderr.contains("has not been sent"));
    let waited = home.ran(&["prompt", "wait", &second, "--timeout", "0.1"]);
    assert!(waited.status == 124 && waited.stderr.contains("has not been sent"), "{waited:?}");
    home.enter("it", " words");
    assert_eq!(home.wait_for_outcome("it", &second), "completed");
    assert_eq!(received(&home), ["first", "my own words", "second"]);
}

#[test]
fn a_prompt_stays_inside_its_paste_up_to_the_size_limit() {
    let home = started(&["--status", "--hooks"]);
    assert_eq!(run(&home, "a\x1b[201~\rb\x03\u{9b}c"), "completed");
    let largest = "é".repeat(64 * 1024);
    home.piped(&["prompt", "send", "it", "--wait"], largest.clone().into()).ok();
    let received = received(&home);
    assert!(received.len() == 2 && received[1] == largest);
    assert!(
        received[0].ends_with("bc") && !received[0].contains(['\x1b', '\r']),
        "{:?}",
        received[0]
    );
}

#[test]
fn a_prompt_that_is_not_taken_is_unconfirmed_until_it_is() {
    let home = started(&["--status", "--deaf"]);
    let attempt = home.send_prompt("it", "hello");
    home.wait_for_text("it", "> hello");
    let shown = home.attempt("it", &attempt);
    assert_eq!(
        (&shown["state"], &shown["confirmed"]),
        (&json!("active"), &json!(false)),
        "{shown}"
    );
    home.ok(&["send", "it", "--key", "enter", "--key", "enter"]);
    assert_eq!(home.wait_for_outcome("it", &attempt), "completed");
    assert_eq!(received(&home), ["hello"]);
}

#[test]
fn a_command_that_begins_no_turn_does_not_hold_the_queue() {
    let home = started(&["--status"]);
    assert_eq!([run(&home, "/clear"), run(&home, "next")], ["completed"; 2]);
}

#[test]
fn a_turn_a_queued_prompt_and_an_approval_survive_crashes() {
    for (source, flags) in SOURCES {
        let home = started(flags);
        let prompts = ["wait go", "write out.txt", "wait go-on"];
        let attempts = prompts.map(|prompt| home.send_prompt("it", prompt));
        home.wait_for_state("it", "working");
        home.crash_runtime();
        home.write("go", "");
        let question = asked(&home, "approval");
        home.crash_runtime();
        home.ok(&["answer", &question, "--allow"]);
        home.crash_runtime();
        assert_eq!(home.wait_for_outcome("it", &attempts[1]), "completed", "{source}");
        home.wait_for_state("it", "working");
        home.write("go-on", "");
        assert_eq!(
            attempts.map(|attempt| home.wait_for_outcome("it", &attempt)),
            ["completed"; 3],
            "{source}"
        );
        assert_eq!(received(&home), prompts);
    }
}

#[test]
fn a_turn_that_ends_with_no_runtime_is_not_lost_and_its_hooks_start_none() {
    for flags in [&["--hooks"][..], &["--hooks", "--status"]] {
        let home = started(flags);
        let attempt = home.send_prompt("it", "wait go\nsay alone");
        home.wait_for_state("it", "working");
        let session = home.agent("it")["session"].as_str().unwrap().to_owned();
        home.ok(&["runtime", "stop"]);
        home.write("go", "");
        let reports = home.data.join("run/agents").join(session).join("reports");
        on_change(&reports, "the last hook", || {
            let texts = std::fs::read_dir(&reports)
                .unwrap()
                .flat_map(|file| std::fs::read_to_string(file?.path()));
            texts.into_iter().any(|text| text.contains("Stop")).then_some(())
        });
        assert_eq!(home.runtime_pid(), None);
        assert_eq!(home.wait_for_outcome("it", &attempt), "completed");
        assert_eq!(home.ok(&["agent", "transcript", "it"]).matches("alone").count(), 2);
    }
}

#[test]
fn a_crash_at_any_moment_of_typing_gives_each_prompt_once() {
    let home = started(&["--status", "--hooks"]);
    let prompts: Vec<_> = (0..6).map(|number| format!("prompt {number}")).collect();
    for (number, prompt) in prompts.iter().enumerate() {
        let attempt = home.send_prompt("it", prompt);
        if number % 2 == 1 {
            home.wait_for_text("it", prompt);
        }
        home.crash_runtime();
        assert_eq!(home.wait_for_outcome("it", &attempt), "completed");
    }
    assert_eq!(received(&home), prompts);
}

#[test]
fn a_death_in_mid_turn_is_unknown_and_a_resume_replays_nothing() {
    let home = started(&["--status", "--hooks"]);
    assert_eq!(run(&home, "touch began\ndie"), "outcome_unknown");
    wait_for_file(&home, "began");
    home.wait_for_state("it", "ended");
    home.ok(&["agent", "resume", "it"]);
    home.wait_for_state("it", "idle");
    let agent = home.agent("it");
    assert_eq!(
        (&agent["continuity"], &agent["provider_session"]),
        (&json!("restored"), &json!("scripted-conversation"))
    );
    assert_eq!(received(&home).len(), 1);
}

#[test]
fn an_id_that_the_agent_does_not_know_is_unavailable() {
    let home = TestHome::new();
    home.add_scripted_harness();
    home.refused(&["agent", "start", "scripted", "--resume=--status"]);
    home.ok(&["agent", "start", "scripted", "--name", "it", "--resume", "other", "--", "--status"]);
    home.wait_for_state("it", "ended");
    let agent = home.agent("it");
    assert_eq!(agent["continuity"], "unavailable");
    assert_eq!(agent["error"], "Scripted does not know the conversation other");
    home.ok(&["agent", "resume", "it"]);
    assert_eq!(run(&home, "hello"), "completed");
}

#[test]
fn a_logged_out_agent_says_how_to_log_in() {
    for flags in [&["--logged-out", "--status"][..], &["--logged-out"]] {
        let home = started(flags);
        let attempt = home.send_prompt("it", "wait go");
        home.wait_for_state("it", "blocked");
        let agent = home.agent("it");
        assert_eq!(
            (&agent["error"], &agent["hint"]),
            (&json!("Scripted is not logged in"), &json!("choose a way to sign in"))
        );
        home.ok(&["send", "it", "1"]);
        home.wait_for_state("it", "working");
        assert_eq!(
            (home.agent("it")["error"].clone(), home.attempt("it", &attempt)["state"].clone()),
            (Value::Null, json!("active"))
        );
    }
}

#[test]
fn an_agent_started_in_a_shell_is_followed_until_it_leaves() {
    let home = TestHome::new();
    home.add_scripted_harness();
    let shell = home.shell("shell");
    home.enter(
        &shell,
        &format!("{0} --version; {0} --status", env!("CARGO_BIN_EXE_scripted-terminal-agent")),
    );
    let agents = on_change(&home.data, "an agent", || {
        Some(home.json(&["agent", "ls"])).filter(|all| all != &json!([]))
    });
    assert_eq!((&agents[0]["harness"], &agents[0]["session"]), (&json!("scripted"), &json!(shell)));
    let id = agents[0]["id"].as_str().unwrap();
    assert_eq!(home.wait_for_outcome(id, &home.send_prompt(id, "hello")), "completed");
    assert_eq!(home.agent(id)["evidence"]["source"], "status");
    home.enter(&shell, "/exit");
    let late = home.send_prompt(id, "touch typed-into-the-shell");
    home.wait_for_state(id, "ended");
    assert_ne!(home.attempt(id, &late)["state"], "completed");
    assert!(!home.ok(&["history", &shell]).contains("typed-into"));
    assert_eq!(
        (
            home.session(&shell)["state"].clone(),
            home.json(&["agent", "ls"]).as_array().unwrap().len()
        ),
        (json!("running"), 1)
    );
}

#[test]
fn an_agent_that_is_suspended_in_its_shell_keeps_its_conversation() {
    let home = TestHome::new();
    home.add_scripted_harness();
    let shell = home.shell("shell");
    home.enter(&shell, concat!(env!("CARGO_BIN_EXE_scripted-terminal-agent"), " --status"));
    on_change(&home.data, "an agent", || (home.json(&["agent", "ls"]) != json!([])).then_some(()));
    home.wait_for_state("scripted", "idle");
    let bash = home.pids(&shell).0;
    let agent = home
        .processes()
        .into_iter()
        .find(|&pid| crate::support::processes::parent(pid) == Some(bash));
    crate::support::processes::freeze(agent.unwrap());
    home.wait_for_state("scripted", "unknown");
    home.enter(&shell, "fg");
    home.wait_for_state("scripted", "idle");
    assert_eq!(home.json(&["agent", "ls"]).as_array().unwrap().len(), 1);
}

#[test]
fn an_agent_with_no_evidence_is_unknown_and_gets_no_prompt() {
    let home = TestHome::new();
    home.add_harness("mute", "version = 1\ncommand = 'cat'\n[terminal]");
    home.ok(&["agent", "start", "mute", "--name", "it"]);
    let attempt = home.send_prompt("it", "hello");
    home.wait_for_state("it", "unknown");
    assert_eq!(home.attempt("it", &attempt)["state"], "queued");
}
