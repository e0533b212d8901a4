//! `lumbridge remote`: what another machine's runtime runs here.

mod activate;
mod connect;
mod logout;

use std::path::PathBuf;

use lumbridge_core::Problem;
use lumbridge_remote::marker::Marker;

use crate::context::Context;
use crate::failure::Outcome;
use crate::output;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Remote {
    /// Start this machine's runtime if needed, and carry its API over standard input and output
    Connect {
        #[arg(long, required = true)]
        stdio: bool,
        /// Do not start a runtime that `runtime stop` stopped
        #[arg(long)]
        unless_stopped: bool,
    },
    /// Make this executable's folder the installed one, and restart the runtime from it
    #[command(hide = true)]
    Activate {
        /// Also make it reachable at this path, if nothing is there
        #[arg(long, value_name = "PATH")]
        link: Option<PathBuf>,
    },
}

impl Remote {
    pub async fn run(self, context: &Context) -> Outcome {
        let outcome = match self {
            Self::Connect { unless_stopped, .. } => connect::run(context, unless_stopped).await,
            Self::Activate { link } => activate::run(context.home(), link.as_deref()).await,
        };
        Ok(outcome.inspect_err(|problem: &Problem| say(&Marker::Failed(problem.clone())))?)
    }
}

/// If the other side has gone, the next read says so.
fn say(marker: &Marker) {
    let _ = output::bytes(marker.line().as_bytes());
}
