//! STOP from the window.

use super::{Desktop, home_with};
use crate::jobs::set_up;

#[test]
fn one_key_halts_whatever_has_the_keyboard_and_the_sign_stays_until_it_is_lifted() {
    let (home, desktop) = (home_with(&["work"]), Desktop::start());
    set_up(&home, "");
    home.add_job("long", "wait never", &[]);
    home.ok(&["job", "run", "--agent", "chat"]);
    home.until_job("long", "running");
    let window = desktop.open(&home);
    window.wait_for_panels("work*");
    window.press("ctrl+shift+p");
    window.press("ctrl+shift+alt+s");
    window.wait_for_notice("All unattended work is halted. 1 run ended.");
    window.wait_for("the sign", |node| node.name == "Halted");
    assert_eq!(home.job("long")["state"], "blocked");

    window.press("Escape");
    window.pick("lift the halt", "Lift the halt");
    window.wait_for("the question", |node| node.name == "Lift the halt?");
    window.press("Return");
    window.wait_for_notice("The halt is lifted");
    home.ok(&["job", "run"]);
}
