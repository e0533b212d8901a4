//! Selecting, scrolling, finding and following links in a terminal panel.

use super::desktop::Window;
use super::home_with;
use super::surface::{
    NOTCHES_PER_CLICK, assert_received, cells, home_recording, home_running, open_with_openers,
    select_by_clicks, used_desktop, wait_for_opened, wait_for_selection, wait_for_top,
};

/// Waits until a script has the panel's rows in place of its first 40. A resize ends a selection.
#[track_caller]
pub fn wait_for_resize(window: &Window<'_>) {
    window.wait_for("the resize", |node| node.is_panel() && node.text.split('\n').count() > 40);
}

#[test]
fn text_is_selected_by_character_word_line_and_block_and_pasted_back() {
    let home = home_recording(r"printf 'one 日本 src/a.rs:7 end\nsecond line\n'");
    let desktop = used_desktop();
    let window = desktop.open(&home);
    window.wait_for_text("work", "ready");
    wait_for_resize(&window);
    let cell = cells(&window);
    window.drag(cell(4, 0), cell(3, 1));
    wait_for_selection(&desktop, "primary", "日本 src/a.rs:7 end\nsec");
    select_by_clicks(&window, cell(12, 0), 2, "src/a.rs:7");
    window.press("ctrl+shift+c");
    wait_for_selection(&desktop, "clipboard", "src/a.rs:7");
    window.point_at(cell(1, 0), &["keydown", "alt", "mousedown", "1"]);
    window.point_at(cell(3, 2), &["mouseup", "1", "keyup", "alt"]);
    wait_for_selection(&desktop, "primary", "ne\nec\nea");
    select_by_clicks(&window, cell(8, 1), 3, "second line");

    window.point_at(cell(20, 5), &["click", "2"]);
    window.press("ctrl+shift+v");
    assert_received(&home, "second linesrc/a.rs:7");
    select_by_clicks(&window, cell(1, 0), 2, "one");
    window.press("ctrl+shift+c ctrl+shift+v");
    assert_received(&home, "second linesrc/a.rs:7one");
}

#[test]
fn history_scrolls_holds_still_and_is_copied_whole() {
    let home =
        home_running("seq 20000; read; seq 20001 30000; read -r line; echo \"got $line\"; read");
    let desktop = used_desktop();
    let window = desktop.open(&home);
    window.wait_for_text("work", "20000");
    wait_for_resize(&window);
    window.press("ctrl+shift+a ctrl+shift+c");
    let all: Vec<_> = (1..=20000).map(|number| number.to_string()).collect();
    wait_for_selection(&desktop, "clipboard", &all.join("\n"));

    window.press("ctrl+shift+Home");
    wait_for_top(&window, "1");
    home.enter("work", "");
    home.wait_for_text("work", "30000");
    window.point_at(cells(&window)(5, 5), &["click", "5"]);
    wait_for_top(&window, &(1 + 3 * NOTCHES_PER_CLICK).to_string());

    // The scrollbar's middle depends on how much output the window has heard of.
    window.press("ctrl+shift+End");
    window.wait_for_text("work", "30000");
    window.press("ctrl+shift+Home");
    wait_for_top(&window, "1");
    let (left, top, width, height) = window.bounds("work");
    window.drag((left + width - 5, top + 60), (left + width - 5, top + height / 2));
    let top_number = |text: &str| text.lines().next()?.parse::<u32>().ok();
    window.wait_for("the middle", |node| {
        top_number(&node.text).is_some_and(|top| (11_000..19_000).contains(&top))
    });
    window.enter("back");
    window.wait_for_text("work", "got back");
}

#[test]
fn find_goes_back_through_history_and_round_to_the_end() {
    let home =
        home_running("for n in 1 2 3; do echo \"Needle a.$n\"; seq 3000; done; echo done; read");
    let desktop = used_desktop();
    let window = desktop.open(&home);
    window.wait_for_text("work", "done");
    window.press("ctrl+shift+f");
    window.type_text("needle a.");
    window.wait_for("the query", |node| node.text == "needle a.");
    window.wait_for_text("work", "Needle a.3");
    window.wait_for("the count", |node| node.description == "3 matches");
    for (keys, found) in
        [("Return", "a.2"), ("Return", "a.1"), ("Return", "a.3"), ("shift+Return", "a.1")]
    {
        window.press(keys);
        window.wait_for_text("work", found);
    }
    window.type_text("[2x]");
    window.wait_for_notice("No matches");
    window.press("alt+r");
    window.wait_for_text("work", "a.2");
    window.press("Escape Return");
    assert_eq!(home.wait_for_exit("work"), Some(0));
    assert!(!home.ok(&["history", "work"]).contains("needle"), "the query reached the program");
}

#[test]
fn prompts_are_jumped_between_whether_or_not_the_shell_marks_them() {
    let marked =
        home_running(r#"for n in 1 2; do printf '\e]133;A\a$ run %s\n' $n; seq 100; done; read"#);
    let desktop = used_desktop();
    let window = desktop.open(&marked);
    window.wait_for_text("work", "100");
    for (keys, top) in
        [("ctrl+shift+z", "$ run 2"), ("ctrl+shift+z", "$ run 1"), ("ctrl+shift+x", "$ run 2")]
    {
        window.press(keys);
        wait_for_top(&window, top);
    }
    drop(window);

    let plain = home_with(&["work"]);
    let window = desktop.open(&plain);
    window.enter("echo $((6 * 7))");
    window.wait_for_text("work", "42\n$");
    window.type_text("seq 500");
    window.wait_for_text("work", "seq 500");
    window.press("Return");
    window.wait_for_text("work", "499");
    window.press("ctrl+shift+z");
    wait_for_top(&window, "$ seq 500");
}

#[test]
fn ctrl_click_opens_safe_links_and_places() {
    let links = r"printf 'see https://example.org/a.\n\e]8;;https://example.org/b\alabel\e]8;;\a\n\e]8;;ssh://example.org\alabel\e]8;;\a\nsrc/a.rs:7:2 src/b.rs:1\n'";
    let (home, desktop) = (home_recording(links), used_desktop());
    let source = home.write("src/a.rs", "");
    let window = open_with_openers(&desktop, &home);
    window.wait_for_text("work", "ready");
    let cell = cells(&window);
    let follow =
        |point| window.point_at(point, &["keydown", "ctrl", "click", "1", "keyup", "ctrl"]);
    window.click(cell(2, 1));
    follow(cell(10, 0));
    wait_for_opened(&home, &["https://example.org/a"]);
    follow(cell(2, 2));
    window.wait_for_notice("not a web, mail or file link");
    follow(cell(16, 3));
    window.wait_for_notice("there is no file src/b.rs");
    follow(cell(2, 1));
    wait_for_opened(&home, &["https://example.org/a", "https://example.org/b"]);
    follow(cell(2, 3));
    let place = format!("+7 {}", source.display());
    wait_for_opened(&home, &["https://example.org/a", "https://example.org/b", &place]);
}

#[test]
fn an_editor_that_needs_a_terminal_opens_in_a_new_panel() {
    let (home, desktop) = (home_recording("echo notes.txt:2"), used_desktop());
    home.write("notes.txt", "first\nsecond\n");
    let window = desktop.open_with(&home, desktop.command(&home).env("EDITOR", "vim"));
    window.wait_for_text("work", "ready");
    window.wait_for("the focus", |node| node.role == "frame" && node.is_focused);
    window.point_at(cells(&window)(2, 0), &["keydown", "ctrl", "click", "1", "keyup", "ctrl"]);
    window.wait_for_text("vim", "first");
    window.type_text("x");
    window.wait_for_text("vim", "first\necond");
    window.enter(":wq");
    window.wait_for_panels("work*");
    assert_eq!(home.json(&["ls"]).as_array().unwrap().len(), 1);
}

#[test]
fn a_program_sets_the_clipboard_and_learns_the_colours() {
    let home = crate::support::TestHome::new();
    home.configure("[sessions]\nclipboard_writes = true\n[appearance]\ncolor_scheme = \"light\"\n");
    home.script("work", r#"read; printf '\e]52;c;aGVsbG8=\a\e]11;?\a'; read -rsd $'\a' color; echo "${color#*;}"; read"#);
    home.ok(&["layout", "open", "work"]);
    let desktop = used_desktop();
    let window = desktop.open(&home);
    window.press("Return");
    wait_for_selection(&desktop, "clipboard", "hello");
    window.wait_for_text("work", "rgb:fdfd/fdfd/fcfc");
}

#[test]
fn hostile_output_is_drawn_selected_and_searched() {
    let home = home_running(
        "read; cat hostile; head -c 1000000 /dev/zero | tr '\\0' x; echo; echo survived; read",
    );
    let mut rng = fastrand::Rng::with_seed(7);
    let noise: String =
        std::iter::repeat_with(|| rng.char('\u{a0}'..'\u{20000}')).take(3000).collect();
    let marks = "\u{301}".repeat(5000);
    home.write(
        "hostile",
        format!("abc\x1cשלום\u{85}def\u{2029}مرحبا\u{202e}e{marks}\u{200d}\u{fe0f}\n{noise}\n"),
    );
    let desktop = used_desktop();
    let window = desktop.open(&home);
    window.press("Return");
    window.wait_for_text("work", "survived");
    select_by_clicks(&window, cells(&window)(5, 5), 3, &"x".repeat(1_000_000));
    window.press("ctrl+shift+f");
    window.type_text("abc");
    window.wait_for_text("work", "שלום");
    window.resize(400, 300);
    window.press("Escape ctrl+shift+a ctrl+shift+End");
    window.wait_for_text("work", "survived");
}
