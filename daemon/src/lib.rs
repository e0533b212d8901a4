//! The runtime: the per-user daemon and only writer of state. Draws nothing and knows no client.

mod access;
mod backup;
mod chat_agents;
mod checks;
mod clock;
mod conflicts;
mod control;
mod conversations;
mod deliveries;
mod files;
mod forwards;
mod gates;
mod harnesses;
mod headless_agents;
mod hosts;
mod jobs;
mod landings;
mod layout;
mod machine;
mod messages;
mod mirror;
mod profiles;
mod projects;
mod review;
mod routing;
mod rpc;
mod sandbox;
mod secrets;
mod server;
mod sessions;
mod settings;
mod startup;
mod store;
mod tasks;
mod teams;
mod terminal_agents;
mod tombstones;
mod usage;
mod waiting;
mod watch;
mod workspaces;

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use lumbridge_core::{Problem, VERSION};
use lumbridge_home::{Home, executables};
use settings::Settings;

/// The daemon that owns Lumbridge's sessions. `lumbridge` starts it when it is needed.
#[derive(Parser)]
#[command(name = "lumbridge-runtime", version)]
struct Arguments {
    /// Go on in the background. Standard error closes once the runtime is ready.
    #[arg(long)]
    detach: bool,
    /// Come back after a crash: do nothing if the user stopped the runtime.
    #[arg(long)]
    revive: bool,
    /// Pass one request, on standard input, to the keyring.
    #[arg(long, hide = true)]
    keyring: bool,
    #[command(flatten)]
    restoring: backup::restore::Restoring,
}

pub fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(problem) => {
            tracing::error!("{problem}");
            let _ = std::io::stderr().write_all(problem.report().as_bytes());
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> Result<(), Problem> {
    if arguments.keyring {
        return lumbridge_secrets::keyring::serve();
    }
    let home = Home::from_env()?;
    if let Some(file) = &arguments.restoring.restore {
        return backup::restore::main(&home, file, &arguments.restoring);
    }
    // Before an upgrade can replace this executable.
    executables::folder()?;
    if arguments.detach {
        startup::detach::detach().map_err(|error| Problem::io("detach the runtime", &error))?;
    }
    home.prepare()?;
    let Some(lock) = startup::lock(&home)? else {
        let running = Problem::refused("a runtime is already running")
            .hint("`lumbridge runtime status` shows it");
        return if arguments.detach { Ok(()) } else { Err(running) };
    };
    // Held until the process ends, since other threads have the database open until then.
    std::mem::forget(lock);
    if arguments.revive && home.stop_marker().exists() {
        return Ok(());
    }
    startup::logging::start(&home);
    let settings = Settings::new(home.clone());
    // Sessions that need a runtime get one whatever the file says.
    if let Some(problem) = settings.load().problem.clone().filter(|_| !arguments.revive) {
        return Err(problem);
    }

    startup::shed_callers_limits();
    startup::share_heaps();
    let open_file_limit = startup::raise_open_file_limit();
    let ready = || {
        tracing::info!(
            pid = std::process::id(),
            revived = arguments.revive,
            "runtime {VERSION} started"
        );
        if !arguments.revive {
            let _ = std::fs::remove_file(home.stop_marker());
        }
        // There is no such file until a keeper has revived a runtime.
        let _ = lumbridge_keeper::shorten_back_off(&home.revival_lock());
        if arguments.detach
            && let Err(error) = startup::detach::release_caller()
        {
            tracing::warn!("cannot close standard error: {error}");
        }
    };
    let executor = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        // An echo then wakes no second thread. Emulating a flood and reading history leave this one.
        .worker_threads(1)
        .thread_keep_alive(Duration::from_secs(1))
        .build()
        .map_err(|error| Problem::io("start threads", &error))?;
    let served = executor.block_on(server::serve(home.clone(), settings, open_file_limit, ready));
    // Everything that matters is on disk, and a search may run for minutes.
    executor.shutdown_background();
    if served.as_ref().is_err_and(store::is_damage) {
        backup::rescue::suspect(&home);
    }
    served.inspect(|()| tracing::info!("runtime stopped"))
}
