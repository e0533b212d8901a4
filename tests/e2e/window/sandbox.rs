//! Asking for a sandbox, and seeing a panel's modes.

use super::Desktop;
use super::tasks::home_in_shop;

#[test]
fn a_new_task_can_be_sandboxed_and_each_band_says_so() {
    let (home, desktop) = (home_in_shop(), Desktop::start());
    let window = desktop.open(&home);
    window.wait_for("the plain band", |node| {
        node.is_panel() && node.description.ends_with("no sandbox")
    });
    window.press("ctrl+shift+n");
    window.wait_for_field("Name");
    window.type_text("Boxed");
    window.press("shift+Tab");
    window.wait_for_field("Off");
    window.press("Right Return");
    window.wait_for("the sandboxed band", |node| {
        node.is_panel() && node.description.ends_with("guarded, sandboxed")
    });
    assert_eq!(home.rows(&["task", "ls"])[0]["sandbox"], true);
}
