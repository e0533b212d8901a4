//! Opening, arranging and ending panels with keys and the mouse.

use super::{Desktop, home_with};
use crate::layout::wait_for_layout;

#[test]
fn keys_typed_ahead_reach_the_new_terminal_in_the_same_folder() {
    let (home, desktop) = (home_with(&["first"]), Desktop::start());
    let window = desktop.open(&home);
    window.enter("mkdir shop; cd shop; echo moved $((1 + 1))");
    window.wait_for_text("first", "moved 2");
    window.press("ctrl+shift+t p w d Return ctrl+shift+s t t y Return");
    window.wait_for_text("bash", "/shop");
    window.wait_for_text("bash-2", "/dev/pts/");
    wait_for_layout(&home, "first bash/bash-2*");
    assert!(!home.ok(&["screen", "first"]).contains("pwd"));
}

#[test]
fn the_row_slides_zooms_and_fits_a_small_window() {
    let (home, desktop) = (home_with(&["a", "b", "c", "d"]), Desktop::start());
    let window = desktop.open(&home);
    window.wait_for_panels("b c d*");
    window.press("ctrl+shift+Left ctrl+shift+Left ctrl+shift+Left");
    window.wait_for_panels("a* b c");
    window.press("ctrl+shift+Return");
    window.wait_for_panels("a*");
    window.press("ctrl+shift+Return ctrl+shift+4");
    window.wait_for_panels("b c d*");

    window.resize(400, 300);
    window.wait_for_panels("d*");
    assert_eq!(window.bounds("d").2, 400);
    window.enter("echo small $((1 + 1))");
    window.wait_for_text("d", "small 2");
    window.pick("@sessions b", "b");
    window.wait_for_panels("b*");
}

#[test]
fn the_mouse_selects_resizes_reorders_and_stacks() {
    let (home, desktop) = (home_with(&["a", "b", "c"]), Desktop::start());
    let window = desktop.open(&home);
    window.wait_for_panels("a b c*");
    let (left, _, width, height) = window.bounds("a");
    window.click((left + 50, 300));
    wait_for_layout(&home, "a* b c");

    window.drag((left + width, 200), (left + width * 3 / 2, 200));
    wait_for_layout(&home, "a*:150 b:50 c");
    window.drag((left + 100, 15), (1270, 15));
    wait_for_layout(&home, "b:50 c a*:150");
    window.wait_for_panels("b c a*");
    let (middle, _, width, _) = window.bounds("c");
    window.drag((left + 60, 15), (middle + width / 2, height - 100));
    wait_for_layout(&home, "c/b* a:150");
}

#[test]
fn a_closed_panel_runs_on_and_comes_back_to_its_place() {
    let (home, desktop) = (home_with(&["a", "c"]), Desktop::start());
    // It keeps writing once told to, since what follows a resize closely is taken for a redraw.
    // A read that times out may have taken the bell already.
    home.script("b", "read -r word; while :; do echo $word; read -rt 0.2; printf %s $REPLY; done");
    home.ok(&["layout", "split", "b", "--side", "left"]);
    home.ok(&["layout", "balance"]);
    let window = desktop.open(&home);
    window.press("ctrl+shift+w ctrl+shift+Right");
    wait_for_layout(&home, "a c*");
    let marked =
        |word| window.wait_for(word, |node| node.name == "b" && node.description.starts_with(word));
    marked("Running");
    home.enter("b", "meanwhile");
    marked("New output");
    home.enter("b", "\x07");
    marked("Bell");

    // Below the search box: Waiting, and then b.
    window.click((100, 42 + 26 + 13));
    wait_for_layout(&home, "a b* c");
    window.wait_for_text("b", "meanwhile");
    marked("Running");
}

#[test]
fn ending_and_removing_are_confirmed_and_an_ended_session_restarts() {
    let (home, desktop) = (home_with(&["old"]), Desktop::start());
    let window = desktop.open(&home);
    window.press("ctrl+shift+l");
    window.enter("   ");
    window.wait_for_notice("a name must have");
    window.enter("build");
    window.wait_for_title("^build - Lumbridge$");

    window.press("ctrl+shift+k");
    window.wait_for("the question", |node| node.role == "alert" && node.name == "End “build”?");
    window.press("Escape");
    window.enter("exit 3");
    window.wait_for_notice("Exited with status 3");
    let (left, top, width, height) = window.bounds("build");
    window.click((left + width - 30, top + height - 19));
    window.wait_for("a restart", |node| node.is_panel() && node.description.starts_with("Running"));

    window.press("ctrl+shift+k Return");
    window.wait_for_notice("Ended by signal");
    window.pick("remove history", "Remove session and its history");
    window.press("Return");
    window.wait_for_panels("");
    assert_eq!(home.json(&["ls"]), serde_json::json!([]));
}

#[test]
fn hostile_names_and_titles_break_nothing() {
    let (home, desktop) = (home_with(&["calm"]), Desktop::start());
    let title = r"printf '\e]2;abc\342\200\251שלום\302\205def%01000000d\a' 0";
    let folder = r"d=$'a\nb\e[31m\342\200\251שלום'; mkdir $'a\nb\e[31m\342\200\251שלום'; cd a?b*";
    let id = home
        .script(&"שלום x\u{301}👩‍👩‍👧".repeat(15), &format!("{folder}; {title}; echo set; exec cat"));
    home.wait_for_text(&id, "set");
    home.ok(&["layout", "open", &id]);
    let window = desktop.open(&home);
    window.press("ctrl+shift+o");
    window.wait_for("the overview", |node| node.role == "list item" && node.name.contains("שלום"));
    window.press("Escape ctrl+shift+k");
    window.wait_for("the question", |node| node.role == "alert" && node.name.contains("שלום"));
    window.press("Escape ctrl+shift+Left");
    window.enter("echo alive $((1 + 1))");
    window.wait_for_text("calm", "alive 2");
    assert_eq!(window.bounds("calm").2, 523);
}
