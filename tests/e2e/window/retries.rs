//! Trying again after "delivery unknown", which must do nothing twice.

use super::Desktop;
use super::desktop::Window;
use crate::forwards::near_and_far;
use crate::support::{Far, TestHome, on_change};

/// Presses the keys, loses the answer once the host has `done` it, and brings the link back.
#[track_caller]
fn lose_answer(
    window: &Window<'_>,
    (near, far): (&TestHome, &Far),
    keys: &str,
    done: impl Fn() -> bool,
) {
    far.lose_replies();
    window.press(keys);
    on_change(&far.home.data, "the deed", || done().then_some(()));
    far.down();
    window.wait_for_notice("Delivery unknown");
    far.up();
    near.ok(&["host", "connect", "box"]);
}

#[test]
fn review_and_a_rename_repeat_the_request_that_was_in_doubt() {
    let ((near, far), desktop) = (near_and_far(), Desktop::start());
    let (there, task) = (&far.home, far.home.task_path("web"));
    there.sh(&task, "echo first >> README.md");
    near.ok(&["layout", "open", "review:web"]);
    let window = desktop.open(&near);
    window.wait_for_text("Review: web", "+ first");

    window.press("shift+c");
    window.type_text("Only once");
    let commits = || there.sh(&task, "git log --format=%s");
    lose_answer(&window, (&near, &far), "Return", || commits().contains("Only once"));
    // A second commit would have this to take.
    there.sh(&task, "echo second >> README.md");
    window.wait_for_text("Review: web", "+ second");
    window.press("Return");
    window.wait_for_notice(": Only once");
    assert_eq!(commits(), "Only once\nStart");

    window.pick_for_task("web", "Rename task");
    window.wait_for_field("Name");
    window.type_text("mine");
    lose_answer(&window, (&near, &far), "Return", || there.ok(&["task", "ls"]).contains("mine"));
    there.ok(&["task", "rename", "mine", "theirs"]);
    window.wait_for_line("theirs", "");
    window.press("Return");
    window.wait_for_absence("push button", "Rename");
    assert_eq!(there.rows(&["task", "ls"])[0]["name"], "theirs");
}
