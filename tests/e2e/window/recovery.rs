//! The window, the runtime and the machine going away.

use super::{Desktop, home_with};
use crate::layout::wait_for_layout;
use crate::support::TestHome;

#[test]
fn the_same_shell_is_there_after_killing_the_window_and_the_runtime() {
    let (home, desktop) = (TestHome::new(), Desktop::start());
    // With no screen reader, as on most desktops.
    let mut plain = desktop.command(&home);
    let window = desktop.open_with(&home, plain.env("DBUS_SESSION_BUS_ADDRESS", "disabled:"));
    window.enter("tty");
    window.wait_for_title("^bash - ");
    home.wait_for_text("bash", "/dev/pts/");
    window.enter("kept=$$; echo before $((1 + 1))");
    home.wait_for_text("bash", "before 2");
    window.press("ctrl+shift+s ctrl+shift+Up");
    window.type_text("echo half a li");
    home.wait_for_text("bash", "half a li");
    wait_for_layout(&home, "bash*/bash-2");
    let (shell, layout) = (home.pids("bash").0, home.json(&["layout"]));

    drop(window);
    home.crash_runtime();
    let window = desktop.open(&home);
    window.enter("ne from $kept");
    window.wait_for_text("bash", &format!("\nhalf a line from {shell}"));
    window.wait_for_text("bash", "before 2");
    assert_eq!(home.json(&["layout"]), layout);
}

#[test]
fn the_window_reconnects_after_a_crash_but_waits_after_a_stop() {
    let (home, desktop) = (home_with(&["work"]), Desktop::start());
    let window = desktop.open(&home);
    window.enter("echo first $((1 + 1))");
    window.wait_for_text("work", "first 2");
    home.crash_runtime();
    home.enter("work", "echo second $((1 + 1))");
    window.wait_for_text("work", "second 2");

    home.ok(&["runtime", "stop"]);
    window.wait_for_notice("The runtime is stopped");
    window.enter("echo refused");
    window.wait_for_notice("Not sent");
    window.press("ctrl+shift+t");
    window.wait_for_notice("Not done");
    window.wait_for_text("work", "second 2");
    assert_eq!(home.runtime_pid(), None);

    window.pick("start", "Start the runtime");
    window.wait_for("the connection", |node| node.role == "status bar" && node.name == "Connected");
    home.enter("work", "echo third $((1 + 1))");
    window.wait_for_text("work", "third 2");
    window.enter("echo fourth $((1 + 1))");
    assert!(!window.wait_for_text("work", "fourth 2").text.contains("refused"));
    window.wait_for_panels("work*");
}

#[test]
fn after_a_reboot_the_panels_are_back_and_offer_restart() {
    let (home, desktop) = (home_with(&["left", "right"]), Desktop::start());
    home.enter("right", "echo history $((1 + 1))");
    home.wait_for_text("right", "history 2");
    home.reboot();
    let window = desktop.open(&home);
    window.wait_for_panels("left right*");
    window.wait_for_notice("Lost");
    window.wait_for_text("right", "history 2");
    window.press("ctrl+shift+r");
    window.wait_for("a restart", |node| node.is_focused && node.description.starts_with("Running"));
    assert_eq!(home.session("left")["state"], "lost");
}

#[test]
fn two_windows_stay_in_step() {
    let (home, desk, laptop) = (home_with(&["one"]), Desktop::start(), Desktop::start());
    let windows = [desk.open(&home), laptop.open(&home)];
    let both_show = |panels| windows.iter().for_each(|window| window.wait_for_panels(panels));
    windows[0].press("ctrl+shift+t");
    both_show("one bash*");
    windows[1].press("ctrl+shift+alt+Left");
    both_show("bash* one");
    home.ok(&["layout", "zoom", "one"]);
    both_show("one*");
    home.enter("one", "echo seen $((1 + 1))");
    windows.iter().for_each(|window| drop(window.wait_for_text("one", "seen 2")));
}

#[test]
fn panels_can_be_browsed_while_the_runtime_is_away() {
    let (home, desktop) = (home_with(&["left", "right"]), Desktop::start());
    let window = desktop.open(&home);
    window.wait_for_text("left", "$");
    home.ok(&["runtime", "stop"]);
    window.wait_for_notice("The runtime is stopped");
    window.press("ctrl+shift+Left ctrl+shift+Return");
    window.wait_for_panels("left*");
    window.press("ctrl+shift+w");
    window.wait_for_notice("Not done");
    window.press("ctrl+shift+Return");
    window.pick("start", "Start the runtime");
    window.wait_for("the connection", |node| node.role == "status bar" && node.name == "Connected");
    wait_for_layout(&home, "left* right");
    window.wait_for_panels("left* right");
}
