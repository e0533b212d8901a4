//! The chat panel.

use super::Desktop;
use super::surface::wait_for_selection;
use crate::support::TestHome;

/// From a panel's top to the line that follows a prompt of one line, in pixels.
const SECOND_ENTRY: i32 = 138;

fn home_with_chat(flags: &[&str]) -> TestHome {
    let home = TestHome::new();
    home.start_chat("it", flags);
    home.ok(&["layout", "open", "it"]);
    home
}

#[test]
fn a_turn_is_streamed_folded_and_copied() {
    let (home, desktop) = (home_with_chat(&[]), Desktop::start());
    let window = desktop.open(&home);
    window.wait_for_text("it", "Ready for a prompt");
    home.write("a.txt", "one\ntwo\n");
    let script = "run printf %s%s out put\nplan 1 Look, Edit\nmode edit\nwrite a.txt one\\n2\\n\nwait go\nsay **Done**";
    home.send_prompt("it", script);
    let shown = window.wait_for_text("it", "Working…");
    assert!(!shown.text.contains("output"), "{}", shown.text);
    window.wait_for_text("it", "Write a.txt  +1  −1\none\ntwo\n2");
    window.wait_for_text("it", "Plan, 1 of 2 done. Edit");

    home.crash_runtime();
    home.write("go", "");
    window.wait_for_text("it", "42k of 200k · $0.25");
    window.press("ctrl+shift+u ctrl+alt+shift+p");
    window.wait_for_text("it", "output");
    window.wait_for_text("it", "Look\nEdit");
    // The usage comes before the turn ends, and by another watch than the transcript.
    window.wait_for("the turn's end", |node| {
        node.text.contains("wrote a.txt\n\nDone") && !node.text.contains("Working…")
    });
    window.press("ctrl+shift+a ctrl+shift+c");
    let rest =
        "printf %s%s out put\noutput\n\nWrite a.txt  +1  −1\none\ntwo\n2\n\nwrote a.txt\n\nDone";
    wait_for_selection(&desktop, "clipboard", &format!("{script}\n\n{rest}"));
}

#[test]
fn a_click_unfolds_a_call_and_the_palette_changes_the_model() {
    let (home, desktop) = (home_with_chat(&[]), Desktop::start());
    home.ok(&["prompt", "send", "it", "run printf %s%s out put", "--wait"]);
    let window = desktop.open(&home);
    window.wait_for_text("it", "Ask first\nSmall");
    window.wait_for_text("it", "out put\n\nprintf %s%s out put");
    let (left, top, width, _) = window.bounds("it");
    window.click((left + width / 2, top + SECOND_ENTRY));
    window.wait_for_text("it", "output");
    window.press("ctrl+alt+shift+m");
    window.wait_for("the models", |node| node.name.starts_with("Large"));
    window.press("Down Return");
    window.wait_for_text("it", "Ask first\nLarge");
    home.send_prompt("it", "settings");
    window.wait_for_text("it", "mode ask, model large");
}

#[test]
fn a_long_conversation_opens_at_its_end_and_goes_back_to_its_start() {
    let (home, desktop) = (home_with_chat(&[]), Desktop::start());
    home.ok(&["prompt", "send", "it", "messages 2000", "--wait"]);
    let window = desktop.open(&home);
    window.wait_for_text("it", "Message 2000 of");
    window.press("ctrl+shift+Home");
    window.wait_for_text("it", "messages 2000\n\nMessage 1 of");
    window.press("ctrl+shift+End");
    home.ok(&["kill", "it"]);
    window.wait_for_text("it", "Message 2000 of many.\n\nThe agent has ended");
}

#[test]
fn a_logged_out_agent_says_what_to_do() {
    let (home, desktop) = (home_with_chat(&["--fault", "logged-out"]), Desktop::start());
    desktop.open(&home).wait_for_text("it", "scripted login");
}

#[test]
fn hostile_and_huge_text_is_shown_in_a_small_window() {
    let (home, desktop) = (home_with_chat(&[]), Desktop::start());
    let window = desktop.open(&home);
    window.resize(400, 300);
    let mixed = r"printf 'a\302\205\327\251\034b\r\033[1m\n'";
    let script =
        format!("big 2\nrun {mixed} | tee a.txt\nmode edit\nwrite a.txt שלום x\nsay The end.");
    home.ok(&["prompt", "send", "it", &script, "--wait"]);
    // The prompt has those words too, and is shown before the reply.
    let end = || window.wait_for("the end", |node| node.text.lines().any(|it| it == "The end."));
    end();
    window.press("ctrl+shift+u Prior Prior Prior Prior Prior Prior Prior Prior Prior Prior Prior Prior ctrl+shift+a");
    window.wait_for_text("it", "xxxx");
    window.press("ctrl+shift+End");
    end();
}
