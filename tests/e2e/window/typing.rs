//! Keys, the mouse and pastes, as the program in a terminal panel receives them.

use super::history::wait_for_resize;
use super::surface::{
    Copied, NOTCHES_PER_CLICK, assert_received, cells, home_recording, home_running, used_desktop,
    wait_for_selection,
};
use crate::support::{Terminal, finish, on_change};

#[test]
fn keys_arrive_as_xterm_sends_them() {
    let (home, desktop) = (home_recording(":"), used_desktop());
    let window = desktop.open(&home);
    window.wait_for_text("work", "ready");
    window
        .press("a A exclam space ctrl+c ctrl+space ctrl+bracketleft alt+b Tab shift+Tab BackSpace");
    window.press("shift+Return KP_Enter Up ctrl+Left alt+Right Home Prior Delete F1 F11 super+k z");
    assert_received(
        &home,
        "aA! \x03\0\x1b\x1bb\t\x1b[Z\x7f\r\r\x1b[A\x1b[1;5D\x1b[1;3C\x1b[H\x1b[5~\x1b[3~\x1bOP\x1b[23~z",
    );
}

#[test]
fn the_kitty_protocol_tells_shift_enter_and_releases_apart() {
    let (home, desktop) = (home_recording(r"printf '\e[>3u'"), used_desktop());
    let window = desktop.open(&home);
    window.wait_for_text("work", "ready");
    desktop.xdotool(&["keydown", "shift", "key", "Return", "keyup", "shift"]);
    // The window's own shortcut must not show, going down or coming up.
    window.press("ctrl+shift+End Escape KP_Enter Return a");
    assert_received(
        &home,
        "\x1b[13;2u\x1b[13;2:3u\x1b[27u\x1b[27;1:3u\x1b[57414u\x1b[57414;1:3u\ra\x1b[97;1:3u",
    );
}

#[test]
fn the_keypad_and_the_kitty_protocol_follow_the_lock_keys() {
    let (home, desktop) = (home_recording(r"printf '\e='"), used_desktop());
    let window = desktop.open(&home);
    window.wait_for_text("work", "ready");
    window.press("KP_Enter KP_Add");
    assert_received(&home, "\x1bOM\x1bOk");
    window.press("Num_Lock KP_Enter KP_Add");
    assert_received(&home, "\x1bOM\x1bOk\r+");

    drop(window);
    let home = home_recording(r"printf '\e[>1u'");
    let window = desktop.open(&home);
    window.wait_for_text("work", "ready");
    window.press("Caps_Lock Up");
    assert_received(&home, "\x1b[1;193A");
}

#[test]
fn an_editor_keeps_ctrl_at_though_the_overview_has_a_second_entry() {
    let (home, desktop) = (home_recording(r"printf '\e[?1049h'"), used_desktop());
    home.shell("other");
    let window = desktop.open(&home);
    window.wait_for_text("work", "ready");
    window.press("ctrl+shift+2 z");
    assert_received(&home, "\0z");
}

#[test]
fn dead_keys_compose_in_the_selected_panel_alone() {
    let (home, desktop) = (home_recording(":"), used_desktop());
    home.shell("other");
    home.ok(&["layout", "open", "other"]);
    home.ok(&["layout", "select", "work"]);
    finish(desktop.program("setxkbmap").args(["us", "intl"]).spawn().unwrap()).ok();
    let window = desktop.open(&home);
    window.wait_for_text("work", "ready");
    window.press("dead_acute");
    window.wait_for_text("work", "ready´");
    window.press("e dead_diaeresis u");
    assert_received(&home, "éü");
    assert_eq!(home.ok(&["screen", "other"]).trim(), "$");
}

#[test]
fn a_program_that_asks_gets_the_mouse_unless_shift_is_held() {
    let (home, desktop) = (home_recording(r"printf '\e[?1002h\e[?1006h'"), used_desktop());
    let window = desktop.open(&home);
    window.wait_for_text("work", "ready");
    wait_for_resize(&window);
    let cell = cells(&window);
    window.drag(cell(2, 1), cell(4, 3));
    window.point_at(cell(0, 0), &["click", "4", "keydown", "shift", "mousedown", "1"]);
    window.point_at(cell(4, 0), &["mouseup", "1", "keyup", "shift"]);
    wait_for_selection(&desktop, "primary", "read");
    window.press("z");
    let wheel = "\x1b[<64;1;1M".repeat(NOTCHES_PER_CLICK);
    assert_received(&home, format!("\x1b[<0;3;2M\x1b[<32;5;4M\x1b[<0;5;4m{wheel}z"));
}

#[test]
fn the_alternate_screen_gets_arrows_for_the_wheel_and_hears_of_the_focus() {
    let home = home_running(
        r"read; printf '\e[?1049h\e[?1004h'; stty raw -echo; printf ready; exec cat >received",
    );
    let desktop = used_desktop();
    let window = desktop.open(&home);
    window.press("Return");
    window.wait_for_text("work", "ready");
    window.point_at(cells(&window)(5, 5), &["click", "5"]);
    window.press("ctrl+shift+p Escape z");
    assert_received(&home, "\x1b[B".repeat(3 * NOTCHES_PER_CLICK) + "\x1b[O\x1b[Iz");
}

#[test]
fn several_lines_are_pasted_only_after_a_question() {
    let (home, desktop) = (home_recording(":"), used_desktop());
    let window = desktop.open(&home);
    window.wait_for_text("work", "ready");
    let _copied = Copied::text(&desktop, "one\ntwo\x1b\u{2029}שלום");
    for answer in ["Escape", "Return"] {
        window.press("ctrl+shift+v");
        window.wait_for("the question", |node| node.name == "Paste 2 lines?");
        window.press(answer);
        window.wait_for_panels("work*");
    }
    window.press("z");
    assert_received(&home, "one\rtwo\u{2029}שלוםz");
}

#[test]
fn keys_neither_overtake_a_paste_nor_are_lost_when_the_panel_closes() {
    let (home, desktop) = (home_recording(":"), used_desktop());
    let window = desktop.open(&home);
    window.wait_for_text("work", "ready");
    let text = "paste ".repeat(500_000);
    let _copied = Copied::text(&desktop, &text);
    desktop.xdotool(&["key", "--delay", "0", "ctrl+shift+v", "Return", "ctrl+shift+w"]);
    assert_received(&home, text + "\r");
}

#[test]
fn a_bracketed_paste_of_ten_megabytes_arrives_whole_even_if_the_panel_is_hidden() {
    let home = home_running(
        r"printf '\e[?2004h'; stty raw -echo; printf ready; head -c 1 >first; read <go; exec cat >received",
    );
    assert!(
        std::process::Command::new("mkfifo").arg(home.user.join("go")).status().unwrap().success()
    );
    let desktop = used_desktop();
    let window = desktop.open(&home);
    window.wait_for_text("work", "ready");
    let text: String = (0..1_000_000).map(|number| format!("é{number:07}\n")).collect();
    let _copied = Copied::text(&desktop, &text);
    window.press("ctrl+shift+v");
    on_change(&home.user, "the paste to begin", || {
        std::fs::read(home.user.join("first")).ok().filter(|first| first == b"\x1b")
    });
    home.shell("other");
    home.ok(&["layout", "open", "other"]);
    home.ok(&["layout", "zoom", "other"]);
    window.wait_for_panels("other*");
    std::fs::write(home.user.join("go"), "\n").unwrap();
    assert_received(&home, format!("[200~{text}\x1b[201~"));
}

#[test]
fn keys_are_refused_until_the_input_is_taken_over() {
    let (home, desktop) = (home_recording(":"), used_desktop());
    let holder = Terminal::run(&home, &["attach", "work"]);
    holder.wait_for("ready");
    let window = desktop.open(&home);
    window.wait_for_text("work", "ready");
    window.wait_for_notice("Another viewer holds the input");
    window.press("n");
    window.wait_for_notice("does not hold the input");
    window.press("ctrl+shift+y");
    desktop.reader.wait("the input", |nodes| {
        (!nodes.is_empty() && nodes.iter().all(|node| node.role != "notification")).then_some(())
    });
    window.press("y");
    assert_received(&home, "y");
}
