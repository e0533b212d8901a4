//! The band below an agent: approvals, the prompt editor and the queue.

use super::Desktop;
use super::desktop::Window;
use super::surface::Copied;
use crate::support::{TestHome, on_change};

/// In pixels, over an editor of two lines.
const SUGGESTION_ABOVE_FOOT: i32 = 76;

fn wait_for_editor(window: &Window<'_>, text: &str) {
    window.wait_for(text, |node| node.name == "Prompt" && node.text == text);
}

fn wait_for_button(window: &Window<'_>, name: &str) {
    window.wait_for(name, |node| node.role.ends_with("button") && node.name == name);
}

/// Waits until the agent has been given text that ends so, and returns all of it.
fn wait_for_log(home: &TestHome, ending: &str) -> String {
    on_change(&home.user, ending, || {
        std::fs::read_to_string(home.user.join("it.log")).ok().filter(|log| log.ends_with(ending))
    })
}

#[test]
fn an_approval_is_answered_by_key_after_a_crash_in_either_kind_of_agent() {
    for is_chat in [true, false] {
        let (home, desktop) = (TestHome::new(), Desktop::start());
        match is_chat {
            true => home.start_chat("it", &[]),
            false => home.start_terminal("it", &["--status", "--hooks"]),
        };
        home.ok(&["layout", "open", "it"]);
        let window = desktop.open(&home);
        wait_for_editor(&window, "");
        if !is_chat {
            window.press("ctrl+shift+semicolon");
        }
        window.enter("write out.txt hello");
        window.wait_for_notice("out.txt");

        home.crash_runtime();
        home.wait_for_state("it", "blocked");
        home.ok(&["prompt", "send", "it", "say next"]);
        window.wait_for_notice("1 queued");
        window.wait_for("the link", |node| node.name == "Connected");
        assert!(!home.user.join("out.txt").exists());
        window.press("alt+1");
        home.wait_for_state("it", "done");
        assert_eq!(std::fs::read_to_string(home.user.join("out.txt")).unwrap().trim(), "hello");
    }
}

#[test]
fn a_draft_of_several_lines_is_completed_undone_kept_and_recalled() {
    let (home, desktop) = (TestHome::new(), Desktop::start());
    home.write("src/login.rs", "");
    let notes = home.write("my notes.txt", "notes");
    home.start_chat("it", &[]);
    home.ok(&["layout", "open", "it"]);
    let window = desktop.open(&home);
    wait_for_editor(&window, "");
    window.type_text("one");
    window.press("shift+Return");
    window.type_text("see @logi");
    window.wait_for("the file", |node| node.is_focused && node.name == "@src/login.rs");
    window.press("Tab BackSpace");
    // Or the suggestion that is found could be the one that Tab took.
    wait_for_editor(&window, "one\nsee @src/login.rs");
    window.wait_for("the file", |node| node.is_focused && node.name == "@src/login.rs");
    let (left, top, _, height) = window.bounds("it");
    window.click((left + 60, top + height - SUGGESTION_ABOVE_FOOT));
    wait_for_editor(&window, "one\nsee @src/login.rs ");
    window.type_text("oops");
    window.press("ctrl+z Up End");
    window.type_text("!");
    let address = format!("file://{}", notes.display()).replace(' ', "%20");
    let copied = Copied::text(&desktop, &address);
    window.press("ctrl+v");
    wait_for_button(&window, "Remove my notes.txt");
    drop(copied);
    let draft = "one!\nsee @src/login.rs ";
    wait_for_editor(&window, draft);

    on_change(&home.data, "the draft", || {
        let request = lumbridge_api::v1::GetDraftRequest { conversation: "it".into() };
        let client = home.client();
        let kept = client.call(request, async |api, it| api.prompts().get_draft(it).await);
        crate::support::block_on(kept).unwrap().draft.filter(|it| !it.attachments.is_empty())
    });
    drop(window);
    home.crash_runtime();
    let window = desktop.open(&home);
    wait_for_editor(&window, draft);
    window.press("Return");
    assert!(wait_for_log(&home, "notes.txt\n").starts_with(draft.trim_end()));
    wait_for_editor(&window, "");
    window.press("Up");
    window.wait_for("the history", |node| node.name == "Prompt" && node.text.starts_with("one!"));
}

#[test]
fn a_pasted_image_and_a_huge_paste_are_attached() {
    let (home, desktop) = (TestHome::new(), Desktop::start());
    home.start_chat("it", &[]);
    home.ok(&["layout", "open", "it"]);
    let window = desktop.open(&home);
    wait_for_editor(&window, "");
    let copied = Copied::text(&desktop, &"\u{85}שלום word\n".repeat(10_000));
    window.press("ctrl+shift+v");
    wait_for_button(&window, "Remove pasted.txt");
    drop(copied);
    window.press("BackSpace");

    let image = home.write("image", b"\x89PNG\r\n");
    let _copied = Copied::file(&desktop, &image, "image/png");
    window.press("ctrl+v");
    wait_for_button(&window, "Remove pasted.png");
    window.enter("look");
    assert_eq!(wait_for_log(&home, " 8\n"), "look\nimage image/png 8\n");
}

#[test]
fn the_queue_is_changed_and_an_unknown_outcome_abandoned_by_key() {
    let (home, desktop) = (TestHome::new(), Desktop::start());
    home.start_chat("it", &[]);
    for text in ["wait for ever", "a", "b", "c"] {
        home.send_prompt("it", text);
    }
    home.ok(&["layout", "open", "it"]);
    let window = desktop.open(&home);
    window.wait_for_notice("3 queued");
    window.type_text("my draft");
    window.press("alt+Up Up Delete");
    window.wait_for_notice("2 queued");
    window.press("alt+Up shift+Up Return");
    wait_for_editor(&window, "c");
    window.enter("hanged");
    wait_for_editor(&window, "my draft");
    window.wait_for("the edit", |node| node.name == "changed");

    home.ok(&["kill", "it"]);
    wait_for_button(&window, "Resend");
    home.ok(&["agent", "resume", "it"]);
    window.press("alt+1");
    assert_eq!(wait_for_log(&home, "\na\n"), "wait for ever\nchanged\na\n");
}
