//! The desktop app. Holds no durable state, opens no database and runs no terminal emulator.
//!
//! `bridge`, `dialog`, `keyboard`, `signal`, `text`, `theme` and `widgets` know no surface. The
//! surfaces and `app`, which holds what they share, know each other.

#[cfg(not(target_os = "macos"))]
mod accessibility;
mod actions;
mod app;
mod autostart;
mod backup;
mod bridge;
mod chat;
mod clipboard;
mod clock;
mod dialog;
mod form;
mod frame_log;
mod halt;
mod hosts;
mod input;
mod keyboard;
mod markdown;
mod notices;
mod open;
mod pace;
mod palette;
mod panel;
mod pixels;
mod plan;
mod prompt;
mod retry;
mod review;
mod row;
mod scrollbar;
mod secrets;
mod settings;
mod sidebar;
mod signal;
mod startup;
mod status_bar;
mod surface_action;
mod tasks;
mod terminal;
mod text;
mod theme;
mod usage;
mod widgets;
mod window;

use std::process::ExitCode;

use clap::Parser;
use floem::Application;
use floem::kurbo::Size;
use floem::window::WindowConfig;
use lumbridge_client::{Client, Options};
use lumbridge_core::Problem;

use crate::bridge::Bridge;

/// The size that a window opens at, unless the screen is smaller.
const FIRST_SIZE: Size = Size::new(1440.0, 900.0);

/// Lumbridge's window. `lumbridge` opens it.
#[derive(Parser)]
#[command(name = "lumbridge-ui", version)]
struct Arguments {
    /// Only look for a display and the libraries that it needs.
    #[arg(long)]
    check: bool,
}

pub fn main() -> ExitCode {
    match if Arguments::parse().check { startup::check() } else { run() } {
        Ok(()) => ExitCode::SUCCESS,
        Err(problem) => {
            eprint!("{}", problem.report());
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<(), Problem> {
    startup::check()?;
    let client = Client::new(Options::from_env()?);
    let tokio = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
        .map_err(|error| Problem::io("start the window's threads", &error))?;
    let bridge = Bridge::new(tokio.handle().clone(), client);
    tokio.spawn_blocking(text::load_fonts);

    startup::explain_panics();
    let application = Application::new();
    startup::display_opened();
    let size = first_size(&application);
    let config = WindowConfig::default().title(window::NAME).size(size).apply_default_theme(false);
    text::load_fonts();
    application.window(move |id| window::view(bridge, id, size), Some(config)).run();
    tokio.shutdown_background();
    Ok(())
}

fn first_size(application: &Application) -> Size {
    let monitor = application.primary_monitor().or_else(|| application.available_monitors().next());
    let screen = monitor.map(|monitor| monitor.size().to_logical::<f64>(monitor.scale_factor()));
    match screen.filter(|screen| screen.width > 0.0 && screen.height > 0.0) {
        Some(screen) => {
            Size::new(FIRST_SIZE.width.min(screen.width), FIRST_SIZE.height.min(screen.height))
        }
        None => FIRST_SIZE,
    }
}
