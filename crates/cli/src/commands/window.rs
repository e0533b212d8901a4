//! `lumbridge` with no command.

use std::os::unix::process::CommandExt;

use lumbridge_core::Problem;
use lumbridge_home::executables;

use crate::failure::Outcome;

const WITHOUT_A_WINDOW: &str =
    "`lumbridge run` starts a shell in this terminal, and `lumbridge attach` returns to it";

pub fn has_display() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    cfg!(target_os = "macos") || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")
}

pub fn open() -> Outcome {
    if !has_display() {
        return Err(Problem::refused("there is no display to open the window on")
            .hint(WITHOUT_A_WINDOW)
            .into());
    }
    let program = executables::find(executables::WINDOW).map_err(|_| {
        Problem::refused("this is the server build, which has no window").hint(WITHOUT_A_WINDOW)
    })?;
    let error = std::process::Command::new(&program).exec();
    Err(Problem::io(format!("start {}", program.display()), &error).into())
}
