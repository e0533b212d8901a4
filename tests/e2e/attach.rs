//! `attach`, seen from the user's own terminal.

use rustix::process::Signal;
use vt100::{Color, MouseProtocolMode};

use crate::support::{Terminal, TestHome, processes};

const PREFIX: &str = "\x1c";

fn attached(home: &TestHome, arguments: &[&str]) -> Terminal {
    let terminal = Terminal::run(home, arguments);
    terminal.wait_for("$");
    terminal
}

#[test]
fn run_attaches_and_detaching_leaves_the_shell_running() {
    let home = TestHome::new();
    let mut terminal = attached(&home, &["run"]);
    terminal.press("stty size\r");
    terminal.wait_for("24 80");
    terminal.resize(100, 30);
    terminal.press("until [ $(tput cols) = 100 ]; do :; done; stty size\r");
    terminal.wait_for("30 100");
    terminal.press(&format!("echo $((1+1)) left\r{PREFIX}d"));
    assert_eq!(terminal.finish(), 0);
    terminal.wait_for("Detached from \"bash\"");

    let mut terminal = attached(&home, &["attach"]);
    terminal.wait_for("2 left");
    terminal.press(&format!("{PREFIX}cexit\r"));
    terminal.wait_for("bash-2 has ended; this is bash");
    terminal.press("exit 3\r");
    assert_eq!(terminal.finish(), 0);
    terminal.wait_for("2 left");
    terminal.wait_for("exited with status 3");
}

#[test]
fn the_screen_and_modes_are_restored_and_given_back() {
    let home = TestHome::new();
    let modes = r"\e[?1049h\e[?1h\e=\e[?2004h\e[?1002h\e[?1006h\e[?25l\e[>1u\e]2;title\a";
    home.script(
        "s",
        &format!(r"printf '{modes}\e[5;10H\e[1;38;2;1;2;3m日本\e[m $\e[7;3H'; exec sleep 1000"),
    );
    home.wait_for_text("s", "日本");
    for leave in [None, Some(Signal::TERM), Some(Signal::HUP)] {
        let mut terminal = attached(&home, &["attach", "s"]);
        terminal.wait_until("the cursor", |screen| screen.cursor_position() == (6, 2));
        let screen = terminal.screen();
        let cell = screen.cell(4, 9).unwrap();
        assert_eq!(
            (cell.contents(), cell.bold(), cell.fgcolor()),
            ("日", true, Color::Rgb(1, 2, 3))
        );
        assert!(
            screen.application_cursor()
                && screen.application_keypad()
                && screen.bracketed_paste()
                && screen.hide_cursor()
        );
        assert_eq!(screen.mouse_protocol_mode(), MouseProtocolMode::ButtonMotion);
        match leave {
            // The prefix as a terminal in kitty mode sends it.
            None => terminal.press("\x1b[92;5ud"),
            Some(signal) => processes::signal(terminal.pid(), signal),
        }
        assert_eq!(terminal.finish(), leave.map_or(0, |signal| 128 + signal.as_raw() as u32));
        let written = terminal.written();
        assert!(
            written.contains("\x1b]2;title") && written.rfind("\x1b[<u") > written.find("\x1b[>1u"),
            "{written:?}"
        );
    }
}

#[test]
fn it_rides_out_a_crash_and_refuses_keys_while_the_runtime_is_stopped() {
    let home = TestHome::new();
    home.shell("s");
    let mut terminal = attached(&home, &["attach", "s"]);
    terminal.press("vim -u NONE -i NONE -N note\r");
    terminal.wait_for("~");
    terminal.press("ione ");
    terminal.wait_for("one");
    home.ok(&["resize", "s", "70x20"]);
    home.crash_runtime();
    home.ok(&["send", "s", "two "]);
    terminal.wait_for("one two");
    assert_eq!(home.session("s")["columns"], 70, "reconnecting changes nothing");

    home.ok(&["runtime", "stop"]);
    terminal.wait_for("Reconnecting: the runtime is stopped");
    terminal.press("dropped ");
    terminal.wait_for("Not sent");
    assert_eq!(home.runtime_pid(), None);
    home.ok(&["send", "s", "three "]);
    terminal.wait_for("one two three");
    terminal.press("four\x1b:wq\r");
    terminal.wait_for("-N note\n$");
    assert_eq!(std::fs::read_to_string(home.user.join("note")).unwrap(), "one two three four\n");
}

#[test]
fn one_viewer_holds_the_input_and_sets_the_size() {
    let home = TestHome::new();
    home.shell("s");
    let mut first = attached(&home, &["attach", "s"]);
    let mut second = attached(&home, &["attach", "s"]);
    second.wait_for("Another viewer holds the input");
    second.resize(60, 20);
    second.press("ignored");
    let mut watcher = attached(&home, &["attach", "s", "--read-only"]);
    watcher.press("ignored");
    watcher.wait_for("read-only");
    first.press("stty size\r");
    for terminal in [&first, &second, &watcher] {
        terminal.wait_for("$ stty size\n24 80");
    }

    second.press(&format!("{PREFIX}t"));
    second.wait_for("holds the input now");
    first.wait_for("Another viewer");
    second.press("stty size\r");
    watcher.wait_for("20 60");
    let mut third = Terminal::run(&home, &["attach", "s", "--take-over"]);
    // A viewer gets only the latest state, so it could miss both the loss and the return.
    second.wait_for("Another viewer");
    third.wait_for("$");
    third.press(&format!("echo third\r{PREFIX}d"));
    third.finish();
    second.wait_for("holds the input now");
    assert!(!home.ok(&["history", "s"]).contains("ignored"));
}

#[test]
fn the_prefix_keys_move_between_sessions() {
    let home = TestHome::new();
    home.configure("[attach]\nprefix = \"ctrl-a\"");
    home.script("other", "echo the other one; exec cat -v");
    home.shell("s");
    let mut terminal = attached(&home, &["attach", "s"]);
    terminal.press("mkdir deep; cd deep; echo $((1+1)) here\r");
    terminal.wait_for("2 here");
    terminal.press("\x01cpwd\r");
    terminal.wait_for("/user/deep");
    terminal.press("\x01n");
    terminal.wait_for("the other one");
    // Pressed twice or pasted, the prefix goes to the program.
    terminal.press("\x01\x01\x1b[200~\x01d\x1b[201~\r");
    terminal.wait_for("^A^[[200~^Ad^[[201~");
    terminal.press("\x01p");
    terminal.wait_for("/user/deep");
    terminal.press("\x01s");
    terminal.wait_for(">  3  bash");
    terminal.press("\x1b[A\r");
    terminal.wait_for("2 here");
    terminal.press("\x01?");
    terminal.wait_for("Press ctrl-a, and then:");
    terminal.press(" \x01d");
    assert_eq!(terminal.finish(), 0);
}

#[test]
fn history_scrolls_and_is_searched() {
    let home = TestHome::new();
    home.script(
        "s",
        r"seq 100000; printf '\e]133;A\aprompt\n'; seq 100001 200000; echo '$'; exec cat",
    );
    let mut terminal = attached(&home, &["attach", "s"]);
    let first_row =
        |text: &'static str| move |screen: &vt100::Screen| screen.contents().starts_with(text);
    terminal.press(&format!("{PREFIX}[g"));
    terminal.wait_until("the start", first_row("1\n2\n"));
    home.enter("s", "more output");
    terminal.press("\x1b[6~j");
    terminal.wait_until("the second page", first_row("25\n"));
    terminal.press("}");
    terminal.wait_until("the prompt", first_row("prompt\n"));
    terminal.press("/^5432\\d$\r");
    terminal.wait_until("the match", |screen| {
        screen.cell(7, 0).unwrap().inverse() && screen.contents().contains("54329")
    });
    terminal.press("/absent\r");
    terminal.wait_for("No match");
    terminal.press("q");
    terminal.wait_for("more output");
}

#[test]
fn the_clipboard_is_written_only_when_allowed() {
    let home = TestHome::new();
    home.shell("s");
    let mut terminal = attached(&home, &["attach", "s"]);
    terminal.press("printf '\\e]52;c;bm8=\\a\\a'; echo $((1+1)) asked\r");
    terminal.wait_for("2 asked");
    home.configure("sessions.clipboard_writes = true");
    terminal.press("printf '\\e]52;c;eWVz\\a'\r");
    terminal.wait_for_bytes("\x1b]52;c;eWVz\x07");
    assert!(!terminal.written().contains("\x1b]52;c;bm8="));
}

#[test]
fn programs_learn_the_terminals_colours_and_a_session_cannot_show_itself() {
    let home = TestHome::new();
    home.shell("s");
    let mut terminal = attached(&home, &["attach", "s"]);
    terminal.wait_for_bytes("\x1b]11;?");
    terminal.press("\x1b]10;rgb:0000/0000/0000\x1b\\\x1b]11;rgb:fafa/fbfb/fcfc\x07");
    terminal
        .press("stty -echo; printf '\\e]11;?\\a'; read -rd $'\\a' x; stty echo; echo is ${x#*;}\r");
    terminal.wait_for("is rgb:fafa/fbfb/fcfc");
    terminal.press(&format!("{}/lumbridge attach s\r", home.bin.display()));
    terminal.wait_for("is inside session \"s\"");
}

#[test]
fn run_passes_on_the_status_and_leaves_the_terminal_in_order() {
    let home = TestHome::new();
    let mut terminal = Terminal::run(&home, &["run", "--", "sh", "-c", "echo brief; exit 3"]);
    assert_eq!(terminal.finish(), 3);
    terminal.wait_for("brief");

    let script = r"printf '\e[?1049h\e[?25l\e[?1000h\e[31mready'; exec sleep 1000";
    let mut terminal = Terminal::run(&home, &["run", "--wait", "--", "bash", "-c", script]);
    terminal.wait_for("ready");
    terminal.press("\x03");
    assert_eq!(terminal.finish(), 130);
}

#[test]
fn a_runtime_that_hangs_is_noticed() {
    let home = TestHome::new();
    home.shell("s");
    let mut terminal = attached(&home, &["attach", "s"]);
    let runtime = home.wait_for_runtime();
    processes::freeze(runtime);
    terminal.press("taken");
    terminal.wait_for("the runtime is not answering");
    terminal.press("refused");
    terminal.wait_for("Not sent");
    processes::signal(runtime, Signal::CONT);
    terminal.wait_for("$ taken");
    terminal.press("!");
    terminal.wait_for("$ taken!");
}
