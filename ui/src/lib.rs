//! The desktop app. Holds no durable state, opens no database and runs no terminal emulator.

pub mod bridge;
pub mod theme;

pub fn main() -> std::process::ExitCode {
    std::process::ExitCode::FAILURE
}
