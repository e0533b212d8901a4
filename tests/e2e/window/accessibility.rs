//! What a screen reader gets.

use super::{Desktop, home_with};

#[test]
fn a_screen_reader_reads_the_terminal_follows_the_focus_and_clicks() {
    let (home, desktop) = (home_with(&["other", "work"]), Desktop::start());
    let (window, reader) = (desktop.open(&home), &desktop.reader);
    window.enter(r"clear; printf 'caf\303\251 \346\227\245\346\234\254\n'");
    // A key that comes before the prompt is echoed twice.
    window.wait_for_text("work", "café 日本\n$");
    window.type_text("next");
    let terminal = window.wait_for_text("work", "café 日本\n$ next");
    assert_eq!((&terminal.role[..], terminal.is_focused), ("terminal", true));
    assert_eq!(reader.caret(&terminal), "café 日本\n$ next".chars().count());
    window.wait_for("the title", |node| node.role == "frame" && node.name == "work - Lumbridge");

    window.press("ctrl+shift+p");
    window.wait_for("the palette", |node| node.role == "dialog" && node.name == "Palette");
    window.wait_for("its first entry", |node| node.role == "list item" && node.is_focused);
    window.press("Escape");
    window.wait_for_panels("other work*");

    reader.click(
        &window.wait_for("the sidebar", |node| node.role == "tree item" && node.name == "other"),
    );
    window.wait_for_panels("other* work");
    reader.click(
        &window.wait_for("a button", |node| node.role == "push button" && node.name == "Detach"),
    );
    window.wait_for_panels("work*");
}
