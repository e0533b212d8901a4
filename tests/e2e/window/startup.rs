//! The first minute, and machines where no window can open.

use std::process::Command;

use super::Desktop;
use crate::support::{TestHome, finish};

#[track_caller]
fn assert_explains(home: &TestHome, command: &mut Command, cause: &str) {
    let ran = finish(command.spawn().unwrap());
    assert_eq!(ran.status, 1, "{ran:?}");
    for expected in [cause, "lumbridge run", "lumbridge attach"] {
        assert!(ran.stderr.contains(expected), "{}", ran.stderr);
    }
    assert!(!ran.stderr.contains("panicked"), "{}", ran.stderr);
    assert_eq!(home.processes(), [0; 0]);
}

#[test]
fn with_no_display_it_shows_the_way_to_the_terminal() {
    let home = TestHome::new();
    assert_explains(&home, &mut home.command(&[]), "no display");
    let mut window = Command::new(home.bin.join("lumbridge-ui"));
    window.env_clear().envs(home.environment()).stderr(std::process::Stdio::piped());
    assert_explains(&home, &mut window, "no display");
    let missing = home.user.join("no-compositor");
    assert_explains(&home, home.command(&[]).env("WAYLAND_DISPLAY", missing), "cannot be reached");
}

#[test]
fn a_missing_library_or_driver_is_named_with_its_package() {
    let (home, desktop) = (TestHome::new(), Desktop::start());
    home.write("broken/libXcursor.so.1", "not a library");
    let libraries = home.user.join("broken");
    assert_explains(
        &home,
        desktop.command(&home).env("LD_LIBRARY_PATH", &libraries),
        "libxcursor1",
    );
    assert_explains(
        &home,
        desktop.command(&home).env("WGPU_BACKEND", "none"),
        "mesa-vulkan-drivers",
    );
    let mut doctor = home.command(&["doctor"]);
    let ran =
        finish(doctor.env("DISPLAY", ":none").env("LD_LIBRARY_PATH", libraries).spawn().unwrap());
    assert!(ran.status == 1 && ran.text().contains("apt install libxcursor1"), "{ran:?}");
}

#[test]
fn a_newcomer_can_type_at_once() {
    let (home, desktop) = (TestHome::new(), Desktop::start());
    let window = desktop.open(&home);
    window.enter("echo $((6 * 7)) in $PWD");
    window.wait_for_text("bash", "42 in /tmp/");
    window.wait_for_title("^bash - Lumbridge$");

    // Having closed the only panel, they are not given another.
    window.press("ctrl+shift+w");
    crate::layout::wait_for_layout(&home, "");
    window.press("ctrl+shift+q");
    assert_eq!(window.wait_for_end(), Some(0));
    let window = desktop.open(&home);
    window.wait_for("the detached shell", |node| node.role == "tree item" && node.name == "bash");
    assert_eq!(home.json(&["ls"]).as_array().unwrap().len(), 1);
}

#[test]
fn the_first_window_shows_what_is_already_running() {
    let (home, desktop) = (TestHome::new(), Desktop::start());
    home.script("server", "echo listening; exec cat");
    let window = desktop.open(&home);
    window.wait_for_text("server", "listening");
    window.wait_for_panels("server*");
}
