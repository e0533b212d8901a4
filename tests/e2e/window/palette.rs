//! The palette and the overview.

use super::{Desktop, home_with};
use crate::layout::wait_for_layout;
use crate::support::{block_on, on_change};

#[test]
fn the_palette_learns_and_the_next_window_remembers() {
    let (home, desktop) = (home_with(&["work"]), Desktop::start());
    let window = desktop.open(&home);
    window.press("ctrl+shift+p");
    window.type_text("split");
    let first = window.wait_for("a split", |node| node.is_focused && node.name == "Split right");
    assert_eq!(first.description, "Ctrl+Shift+D");
    window.press("Down Return");
    wait_for_layout(&home, "work/bash*");
    // The pick is recorded by a call of its own.
    on_change(&home.data, "the pick", || {
        let (client, request) = (home.client(), lumbridge_api::v1::ListPicksRequest {});
        let listed = client.call(request, async |api, it| api.layouts().list_picks(it).await);
        block_on(listed).unwrap().picks.pop()
    });

    drop(window);
    home.crash_runtime();
    let window = desktop.open(&home);
    window.press("ctrl+shift+p");
    // Past picks arrive after the window opens, and do not move a highlight that is already there.
    desktop.reader.wait("the past pick", |nodes| {
        let first = nodes.iter().find(|node| node.name.starts_with("Split "))?;
        (first.name == "Split down").then_some(())
    });
    window.type_text("spl");
    window.wait_for("the past pick", |node| node.is_focused && node.name == "Split down");
}

#[test]
fn a_markdown_file_is_found_near_the_selected_panel() {
    let (home, desktop) = (home_with(&["work"]), Desktop::start());
    home.write("notes/plan.md", "# The plan\n");
    let window = desktop.open(&home);
    window.pick("@f plan", "plan.md");
    window.wait_for_text("plan.md", "The plan");
    window.wait_for_title("^plan.md - ");
    window.press("ctrl+shift+t p w d Return");
    window.wait_for_text("bash", "/notes");
}

#[test]
fn a_file_is_found_beyond_the_nearest_thousand() {
    let (home, desktop) = (home_with(&["work"]), Desktop::start());
    for number in 0..1100 {
        home.write(&format!("{number}.txt"), "");
    }
    home.write("far/away/plan.md", "# The plan\n");
    let window = desktop.open(&home);
    window.pick("@files plan", "plan.md");
    window.wait_for_text("plan.md", "The plan");
}

#[test]
fn the_overview_puts_what_waits_first_and_acts_on_its_highlight() {
    let (home, desktop) = (home_with(&["a", "b"]), Desktop::start());
    home.shell("logs");
    let window = desktop.open(&home);
    window.wait_for_panels("a b*");
    home.enter("logs", r"printf '\a'");
    window.press("ctrl+shift+o");
    window
        .wait_for("the bell", |node| node.name == "logs" && node.description.ends_with("Shift+1"));
    window.press("Escape ctrl+shift+1");
    wait_for_layout(&home, "a b logs*");

    window.press("ctrl+shift+o Down ctrl+shift+w");
    wait_for_layout(&home, "a logs*");
}

#[test]
fn the_palette_takes_a_backup() {
    let (home, desktop) = (home_with(&["work"]), Desktop::start());
    let window = desktop.open(&home);
    window.pick("backup", "Back up to a file");
    window.wait_for("the question", |node| node.name.starts_with("Back up this machine"));
    window.press("Return");
    window.wait_for_notice("1 session backed up to ~/lumbridge-");
    let file = home.sh(&home.user, "ls lumbridge-*.tar.zst");
    assert!(home.ok(&["restore", "--check", &file]).contains("is whole: 1 session"));
}

#[test]
fn the_palette_turns_starting_at_login_on_and_off() {
    let (home, desktop) = (home_with(&["work"]), Desktop::start());
    let window = desktop.open(&home);
    for (question, remark, enabled) in [
        ("Start the runtime at login?", "The runtime starts at login", true),
        ("Stop starting the runtime at login?", "The runtime no longer starts", false),
    ] {
        window.pick("autostart", "Turn starting at login on or off");
        window.wait_for("the question", |node| node.name.starts_with(question));
        window.press("Return");
        window.wait_for_notice(remark);
        assert_eq!(home.json(&["runtime", "autostart"])["enabled"], enabled);
    }
}
