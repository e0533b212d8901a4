//! What tests of a panel's work area share: its cells, the clipboard, and a program that records.

use std::io::Write;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use super::Desktop;
use super::desktop::{Point, Window};
use crate::support::{DEADLINE, TestHome, assert_same_bytes, finish, on_change};

/// In pixels, with the default settings.
pub const BAND_HEIGHT: i32 = 45;
/// xdotool's wheel has a press and a release, and the window system counts both.
pub const NOTCHES_PER_CLICK: usize = 2;
const CELL: Point = (8, 17);
const PADDING: Point = (8, 4);

/// The first key on a new display changes its keyboard, and a modifier held then is lost.
pub fn used_desktop() -> Desktop {
    let desktop = Desktop::start();
    desktop.xdotool(&["key", "shift"]);
    desktop
}

/// A home whose one panel, `work`, runs a bash script.
pub fn home_running(script: &str) -> TestHome {
    let home = TestHome::new();
    home.script("work", script);
    home.ok(&["layout", "open", "work"]);
    home
}

/// A home whose panel runs `setup`, shows "ready", and then records the bytes that it is sent.
pub fn home_recording(setup: &str) -> TestHome {
    home_running(&format!("{setup}; stty raw -echo; printf ready; exec cat >received"))
}

/// Waits until the recording is as long as expected, and compares it.
#[track_caller]
pub fn assert_received(home: &TestHome, expected: impl AsRef<[u8]>) {
    let (path, expected) = (home.user.join("received"), expected.as_ref());
    let received = on_change(&home.user, "the program's input", || {
        let received = std::fs::read(&path).ok()?;
        (received.len() >= expected.len() || !expected.starts_with(&received)).then_some(received)
    });
    assert_same_bytes(&received, expected, "the program's input");
}

/// Finds the left half of a cell of the panel `work`, by column and line.
pub fn cells(window: &Window<'_>) -> impl Fn(i32, i32) -> Point + use<> {
    let (left, top, ..) = window.bounds("work");
    move |column, line| {
        let corner = (left + PADDING.0, top + BAND_HEIGHT + PADDING.1);
        (corner.0 + column * CELL.0 + CELL.0 / 4, corner.1 + line * CELL.1 + CELL.1 / 2)
    }
}

/// Waits until the top line of the panel `work` is this one.
#[track_caller]
pub fn wait_for_top(window: &Window<'_>, line: &str) {
    window.wait_for(line, |node| node.is_panel() && node.text.lines().next() == Some(line));
}

/// Waits until `selection`, which is "clipboard" or "primary", holds this text.
#[track_caller]
pub fn wait_for_selection(desktop: &Desktop, selection: &str, expected: &str) {
    wait_for_form(desktop, selection, "UTF8_STRING", expected.as_bytes());
}

#[track_caller]
fn wait_for_form(desktop: &Desktop, selection: &str, form: &str, expected: &[u8]) {
    assert_same_bytes(
        &await_form(desktop, (selection, form), expected, DEADLINE),
        expected,
        selection,
    );
}

/// Returns what was held last. Each try is a round trip to the owner; xclip cannot wait for a change.
fn await_form(
    desktop: &Desktop,
    (selection, form): (&str, &str),
    expected: &[u8],
    patience: Duration,
) -> Vec<u8> {
    let deadline = Instant::now() + patience;
    loop {
        let mut xclip = desktop.program("xclip");
        let held = finish(xclip.args(["-o", "-selection", selection, "-t", form]).spawn().unwrap());
        if held.stdout == expected || Instant::now() > deadline {
            return held.stdout;
        }
    }
}

/// A double or triple click. The clock decides what is one, so it is made again if it fell apart.
#[track_caller]
pub fn select_by_clicks(window: &Window<'_>, point: Point, clicks: u8, expected: &str) {
    window.click_times(point, clicks);
    let primary = ("primary", "UTF8_STRING");
    if await_form(window.desktop, primary, expected.as_bytes(), DEADLINE / 2) != expected.as_bytes()
    {
        window.click_times(point, clicks);
        wait_for_selection(window.desktop, "primary", expected);
    }
}

/// Another program that holds the clipboard until it is dropped.
pub struct Copied(Child);

impl Copied {
    pub fn file(desktop: &Desktop, path: &std::path::Path, media_type: &str) -> Self {
        let mut xclip = desktop.program("xclip");
        xclip.args(["-quiet", "-selection", "clipboard", "-t", media_type]).arg(path);
        let owner = Self(xclip.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        wait_for_form(
            desktop,
            "clipboard",
            "TARGETS",
            format!("TARGETS\n{media_type}\n").as_bytes(),
        );
        owner
    }

    pub fn text(desktop: &Desktop, text: &str) -> Self {
        let mut xclip = desktop.program("xclip");
        xclip.args(["-quiet", "-selection", "clipboard"]).stdin(Stdio::piped());
        let mut owner = Self(xclip.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        owner.0.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        wait_for_selection(desktop, "clipboard", text);
        owner
    }
}

impl Drop for Copied {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Opens the window with an `xdg-open` and an editor that only write their arguments to `opened`.
pub fn open_with_openers<'a>(desktop: &'a Desktop, home: &TestHome) -> Window<'a> {
    let opener = home.write_program("bin/xdg-open", "#!/bin/sh\necho \"$@\" >>\"$HOME/opened\"\n");
    home.configure(&format!("[terminal]\neditor = [{opener:?}]\neditor_in_panel = false\n"));
    let path = format!("{}:/usr/bin:/bin", home.user.join("bin").display());
    let window = desktop.open_with(home, desktop.command(home).env("PATH", path));
    window.wait_for("the focus", |node| node.role == "frame" && node.is_focused);
    window
}

/// Waits until this is all that has been opened.
#[track_caller]
pub fn wait_for_opened(home: &TestHome, lines: &[&str]) {
    let opened = on_change(&home.user, "a link to open", || {
        let opened = std::fs::read_to_string(home.user.join("opened")).ok()?;
        (opened.matches('\n').count() >= lines.len()).then_some(opened)
    });
    assert_eq!(opened.lines().collect::<Vec<_>>(), lines);
}
