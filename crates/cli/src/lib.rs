//! The `lumbridge` command. Opens no database and runs no emulator: it calls the runtime.

mod attach;
mod commands;
mod context;
mod failure;
mod input;
mod output;

use std::process::ExitCode;

use clap::Parser;
use commands::Command;
use context::{Context, Globals};
use failure::Failure;
use lumbridge_core::Problem;

/// Run coding agents and shells that outlive windows, crashes and upgrades.
///
/// With no command, opens the window.
#[derive(Parser)]
#[command(name = "lumbridge", version, max_term_width = 100)]
struct Arguments {
    #[command(flatten)]
    globals: Globals,
    #[command(subcommand)]
    command: Option<Command>,
}

pub fn main() -> ExitCode {
    if let Some(status) = commands::host::askpass::main() {
        return status;
    }
    let Arguments { globals, command } = Arguments::parse();
    if let Some(Command::StatusLine) = command {
        return commands::status_line::run();
    }
    run(globals, command).map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

fn run(globals: Globals, command: Option<Command>) -> Result<(), Failure> {
    let Some(command) = command else { return commands::window::open() };
    if let Command::Hook = command {
        commands::hook::run();
        return Ok(());
    }
    // One thread: a key's echo then crosses no thread in this process.
    let executor = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let executor = executor.map_err(|error| Problem::io("start", &error))?;
    let outcome = executor.block_on(async { command.run(&Context::new(globals)?).await });
    // A read of standard input may never return.
    executor.shutdown_background();
    outcome
}
