//! The Markdown panel.

use std::fs::File;
use std::io::Write;

use super::Desktop;
use super::desktop::{Point, Window};
use super::surface::{BAND_HEIGHT, open_with_openers, wait_for_opened, wait_for_selection};
use crate::support::TestHome;

fn home_showing(text: &str) -> TestHome {
    let home = TestHome::new();
    home.write("plan.md", text);
    home.ok(&["layout", "open", "plan.md"]);
    home
}

/// A point on the first line of a paragraph at the top, which must be long enough to reach it.
fn on_first_line(window: &Window<'_>) -> Point {
    let (left, top, width, _) = window.bounds("plan.md");
    (left + width / 2, top + BAND_HEIGHT + 26)
}

#[test]
fn a_file_is_shown_followed_scrolled_and_copied() {
    let home =
        home_showing("# Plan\n\n- **one**\n\n|a|b|\n|-|-|\n|1|2|\n\n```rust\nfn main() {}\n```\n");
    let desktop = Desktop::start();
    let window = desktop.open(&home);
    window.wait_for_text("plan.md", "fn main() {}");
    window.press("ctrl+shift+a ctrl+shift+c");
    wait_for_selection(&desktop, "clipboard", "Plan\n\n- one\n\na\tb\n1\t2\n\nfn main() {}");

    let steps: String = (1..=200).map(|number| format!("Step {number}.\n\n")).collect();
    std::fs::rename(home.write(".swap", &steps), home.user.join("plan.md")).unwrap();
    assert!(!window.wait_for_text("plan.md", "Step 1.").text.contains("Step 200."));
    window.press("End");
    window.wait_for_text("plan.md", "Step 200.");

    home.crash_runtime();
    // Appended, since a file that is seen empty loses its place.
    let mut file = File::options().append(true).open(home.user.join("plan.md")).unwrap();
    file.write_all(b"After the crash.").unwrap();
    drop(file);
    window.wait_for_text("plan.md", "After the crash.");
    std::fs::remove_file(home.user.join("plan.md")).unwrap();
    window.wait_for_text("plan.md", "does not exist");
}

#[test]
fn links_lead_to_the_web_to_headings_and_to_other_files() {
    let label = "link".repeat(60);
    let filler = "Filler.\n\n".repeat(100);
    let (home, desktop) = (home_showing("Nothing yet."), Desktop::start());
    home.write("docs/other file.md", "The other file.");
    let window = open_with_openers(&desktop, &home);
    let follow = |number: u32, target: &str| {
        home.write("plan.md", format!("[{number}{label}]({target})\n\n{filler}## The end\n"));
        window.press("Home");
        window.wait_for_text("plan.md", &format!("{number}link"));
        // Apart, so that no two make a double click.
        let (x, y) = on_first_line(&window);
        window.click((x + 10 * number as i32, y));
    };
    follow(1, "javascript:alert(1)");
    follow(2, "https://example.org/c");
    wait_for_opened(&home, &["https://example.org/c"]);
    follow(3, "#the-end");
    window.wait_for_text("plan.md", "The end");
    follow(4, "docs/other%20file.md");
    window.wait_for_text("other file.md", "The other file.");
}

#[test]
fn a_hostile_file_is_shown_in_a_small_window() {
    let nested = "> - ".repeat(2000);
    let table = format!("{}\n{}\n", "|שלום".repeat(300), "|-".repeat(300));
    let line = "word\u{85}ש&#x1c;a ".repeat(60_000);
    let home = home_showing("Harmless");
    let desktop = Desktop::start();
    let window = desktop.open(&home);
    window.wait_for_text("plan.md", "Harmless");
    // First, or End could be pressed at the old size.
    window.resize(400, 300);
    let hostile = format!("# \x1b[31mStart\u{202e}\n\n{nested}deep\n\n{table}\n{line}\n\nThe end.");
    std::fs::rename(home.write("new", hostile), home.user.join("plan.md")).unwrap();
    window.wait_for_text("plan.md", "Start");
    window.press("ctrl+shift+a Next Next End");
    window.wait_for_text("plan.md", "The end.");
}
