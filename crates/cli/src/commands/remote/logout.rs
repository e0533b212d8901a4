//! Keeps the runtime alive after the login that started it, where systemd would end it.
//!
//! With `KillUserProcesses`, everything in a login's scope ends with the login. A scope of the user's
//! own manager does not, provided that the user lingers.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use lumbridge_home::{Home, executables, user};
use tokio::process::Command;

const ASK_LIMIT: Duration = Duration::from_secs(2);
const START_LIMIT: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Logout {
    Harmless,
    /// It ends processes, but the user lingers.
    Escapable,
    Fatal,
}

async fn loginctl(arguments: &[&str]) -> String {
    let mut command = Command::new("loginctl");
    let output = command.args(arguments).stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(ASK_LIMIT, output).await.ok().and_then(Result::ok);
    output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
}

pub async fn look() -> Logout {
    // With no user named, it shows the login manager's own settings.
    let manager = loginctl(&["show-user"]).await;
    if manager.is_empty() || manager.lines().any(|line| line == "KillUserProcesses=no") {
        return Logout::Harmless;
    }
    match loginctl(&["show-user", &user::uid().to_string(), "--property=Linger"]).await.trim() {
        "Linger=yes" => Logout::Escapable,
        _ => Logout::Fatal,
    }
}

impl Logout {
    pub fn warning(self) -> Option<String> {
        (self == Self::Fatal).then(|| {
            format!(
                "systemd ends this account's processes at logout, sessions too: run `loginctl enable-linger {}` there before you start any",
                user::name().unwrap_or_default()
            )
        })
    }

    /// Runs a program in a scope of its own, where that is needed. Returns whether it succeeded.
    pub async fn run_apart(self, program: &Path, arguments: &[&str], home: &Home) -> bool {
        if self != Self::Escapable {
            return false;
        }
        let mut command = Command::new("systemd-run");
        command.args(["--user", "--scope", "--quiet", "--"]).arg(program).args(arguments);
        command
            .envs(home.environment())
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let status = tokio::time::timeout(START_LIMIT, command.status()).await;
        status.is_ok_and(|status| status.is_ok_and(|status| status.success()))
    }

    /// If this fails, the runtime is started in the usual way, which says why it cannot.
    pub async fn start_runtime_apart(self, home: &Home, unless_stopped: bool) {
        if let Ok(program) = executables::find(executables::CLI)
            && !(unless_stopped && home.stop_marker().exists())
        {
            self.run_apart(&program, &["runtime", "start"], home).await;
        }
    }
}
