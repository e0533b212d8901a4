//! The desktop app. Holds no durable state, opens no database and runs no terminal emulator.

pub mod bridge;
pub mod clipboard;
pub mod dialog;
pub mod keyboard;
pub mod markdown;
pub mod open;
pub mod scrollbar;
pub mod terminal;
pub mod text;
pub mod settings;
pub mod theme;
pub mod widgets;

pub fn main() -> std::process::ExitCode {
    std::process::ExitCode::FAILURE
}
