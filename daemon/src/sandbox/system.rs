//! Finds out whether this system gives a sandbox and limits, by trying them.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use lumbridge_api::v1::Finding;
use lumbridge_core::{Problem, text};
use lumbridge_home::config::Sandbox;
use lumbridge_home::executables;
use lumbridge_sandbox::sockets::Listening;
use lumbridge_sandbox::systemd::{self, Limits};
use lumbridge_sandbox::{Platform, bubblewrap, inside, seatbelt};

use super::Sandboxes;
use crate::sessions::{CallerEnv, Variables};

const TRIAL_PATIENCE: Duration = Duration::from_secs(10);
/// A failure is not kept, so whatever the user mends works at once.
const SUCCESS_KEPT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct System {
    /// The commands that have worked, and when.
    worked: Mutex<HashMap<Vec<OsString>, Instant>>,
}

fn unavailable(reason: impl std::fmt::Display) -> Problem {
    Problem::refused(format!("there is no sandbox to be had: {reason}"))
}

/// Not in a folder that the sandbox could write, nor in a relative one.
fn find(name: &str, user: &Variables, writable: &[PathBuf]) -> Option<PathBuf> {
    let folders = std::env::split_paths(user.get(OsStr::new("PATH"))?);
    let is_safe = |path: &PathBuf| {
        path.canonicalize().is_ok_and(|real| !writable.iter().any(|it| real.starts_with(it)))
    };
    let found = folders.filter(|folder| folder.is_absolute() && is_safe(folder));
    found.filter_map(|folder| which::which(folder.join(name)).ok()).find(is_safe)
}

impl System {
    /// Gives what the command said, if it fails.
    async fn attempt(&self, command: Vec<OsString>, user: &Variables) -> Result<(), String> {
        let worked = || self.worked.lock().unwrap_or_else(PoisonError::into_inner);
        worked().retain(|_, at| at.elapsed() < SUCCESS_KEPT);
        if worked().contains_key(&command) {
            return Ok(());
        }
        let mut trial = tokio::process::Command::new(&command[0]);
        trial.args(&command[1..]).env_clear().envs(user).current_dir("/");
        trial.stdin(Stdio::null()).kill_on_drop(true);
        match tokio::time::timeout(TRIAL_PATIENCE, trial.output()).await {
            Ok(Ok(output)) if output.status.success() => {
                worked().insert(command, Instant::now());
                Ok(())
            }
            Ok(Ok(output)) => {
                let said = String::from_utf8_lossy(&output.stderr);
                Err(said.lines().next().map_or(output.status.to_string(), text::one_line))
            }
            Ok(Err(error)) => Err(error.to_string()),
            Err(_) => Err("it did not answer".into()),
        }
    }

    /// The program that makes sandboxes, once it has made one.
    pub async fn program(
        &self,
        user: &Variables,
        writable: &[PathBuf],
        network: bool,
    ) -> Result<PathBuf, Problem> {
        let (program, options, hint) = match Platform::THIS {
            Platform::MacOs => (
                seatbelt::PROGRAM.into(),
                ["-p", "(version 1)(allow default)"].map(Into::into).into(),
                "a sandbox cannot start inside another; start the runtime from outside",
            ),
            Platform::Linux => (
                find("bwrap", user, writable).ok_or_else(|| {
                    unavailable("bubblewrap is not installed").hint(
                        "install the bubblewrap package, or ask for no sandbox with --no-sandbox",
                    )
                })?,
                bubblewrap::trial(network),
                "allow user namespaces (on Ubuntu, give bwrap an AppArmor profile; in a container, \
                 see its seccomp settings), or ask for no sandbox with --no-sandbox",
            ),
        };
        let sandbox = [vec![program.clone().into_os_string()], options].concat();
        let mut command = inside::command(sandbox, &executables::find(executables::KEEPER)?, None);
        command.extend(["/bin/sh", "sh", "-c", ":"].map(Into::into));
        let failed = |said| unavailable(format!("{} failed: {said}", program.display())).hint(hint);
        self.attempt(command, user).await.map_err(failed)?;
        Ok(program)
    }

    /// Whether a sandbox's first process can write this repository's branches for the others.
    pub async fn has_clerk(&self, program: &Path, common_dir: &Path, user: &Variables) -> bool {
        let first = executables::find(executables::KEEPER).ok();
        let first = first.filter(|_| Platform::THIS == Platform::Linux);
        let trial = first.and_then(|first| inside::clerk_trial(program, &first, common_dir));
        let Some(command) = trial else { return false };
        let failed = |said: &String| tracing::warn!("a sandbox must write branches itself: {said}");
        self.attempt(command, user).await.inspect_err(failed).is_ok()
    }

    /// What goes before a command to limit it, or why nothing can.
    pub async fn scope(
        &self,
        config: &Sandbox,
        user: &Variables,
        writable: &[PathBuf],
    ) -> Result<Vec<OsString>, String> {
        let manager =
            user.get(OsStr::new("XDG_RUNTIME_DIR")).map(|it| Path::new(it).join("systemd"));
        let program = (manager.filter(|folder| folder.is_dir()))
            .and_then(|_| find(systemd::PROGRAM, user, writable))
            .ok_or("systemd runs no manager for this user")?;
        let limits = Limits { memory: config.memory_for_systemd(), processes: config.processes() };
        let mut outcome = Err(String::new());
        for literal in [true, false] {
            let mut words = vec![program.clone().into_os_string()];
            words.extend(limits.arguments(literal).into_iter().map(Into::into));
            let trial = [&words[..], &["/bin/sh", "-c", ":"].map(Into::into)].concat();
            outcome = self.attempt(trial, user).await.map(|()| words);
            if !outcome.as_ref().is_err_and(|said| said.contains("--expand-environment")) {
                break;
            }
        }
        outcome
    }
}

/// Before Linux 6.12, only a network of its own keeps abstract sockets from a sandbox.
pub fn require_no_desktop(listening: &Listening, config: &Sandbox) -> Result<(), Problem> {
    match listening.desktop_socket() {
        Some(name) if !config.allow_abstract_sockets && !inside::can_scope_sockets() => {
            let name = text::one_line(name);
            Err(unavailable(format!("this kernel cannot keep it from the desktop's socket {name}"))
                .hint(
                    "use Linux 6.12 or later with Landlock, turn sandbox.network off, or accept \
                     that with sandbox.allow_abstract_sockets = true in config.toml",
                ))
        }
        _ => Ok(()),
    }
}

impl Sandboxes {
    /// Fails if no sandbox can start here. Otherwise gives the program that makes them.
    pub async fn require(&self, caller: &CallerEnv) -> Result<std::path::PathBuf, Problem> {
        let config = self.settings.load().config.sandbox.clone();
        let user = self.user_variables(caller).await;
        let program = self.system.program(&user, &[], config.network).await?;
        if config.network {
            require_no_desktop(&Listening::now(), &config)?;
        }
        Ok(program)
    }

    /// For `lumbridge doctor`. Having none is a fault only for a user who has asked for one.
    pub async fn finding(&self) -> Finding {
        let config = self.settings.load().config.sandbox.clone();
        let user = self.user_variables(&CallerEnv::new()).await;
        let found = async {
            let program = self.require(&CallerEnv::new()).await?;
            let limits = match self.system.scope(&config, &user, &[]).await {
                Ok(_) => config.limits(),
                Err(reason) => format!("no limits, since {reason}"),
            };
            Ok(format!("{}; {limits}", program.display()))
        };
        let is_wanted = || {
            let all = self.workspaces.all();
            config.default
                || all.iter().any(|it| self.workspaces.sandboxes_by_default(&it.record()))
        };
        let found: Result<String, Problem> = found.await;
        if is_wanted() {
            Finding::new("sandbox", found)
        } else {
            Finding::optional("sandbox", found)
        }
    }

    /// The user's own, which no session's `--env` has changed.
    pub(super) async fn user_variables(&self, caller: &CallerEnv) -> Variables {
        let mut user = self.sessions.user_environment(caller, |_| false).await;
        // A launch that no client asked for has no caller to say where that is.
        let usual = PathBuf::from(format!("/run/user/{}", lumbridge_home::user::uid()));
        if usual.is_dir() {
            user.entry("XDG_RUNTIME_DIR".into()).or_insert(usual.into());
        }
        user
    }
}
