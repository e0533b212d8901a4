//! Asks the user's shell what a login sets, above all PATH.

use std::collections::{BTreeMap, HashMap};
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lumbridge_core::environment;
use lumbridge_home::shortage;
use rustix::process::{Pid, Signal};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::sync::Mutex;

pub type Variables = BTreeMap<OsString, OsString>;

const DEADLINE: Duration = Duration::from_secs(4);
const MAX_OUTPUT_BYTES: u64 = 4 * 1024 * 1024;

/// An older answer is still used, and a new one fetched behind it.
const FRESH_FOR: Duration = Duration::from_secs(30);

/// Works in sh, bash, zsh, fish and tcsh. The markers set the list apart from what start-up files
/// print, and from a background process that keeps the pipe open.
const SCRIPT: &str = r"printf '\000BEGIN\000'; /usr/bin/env -0; printf 'END\000'";

#[derive(Clone)]
pub struct Login {
    /// All of them, and only in memory. Each use takes those that it is allowed.
    pub variables: Result<Variables, String>,
    /// Start-up files that hang or exit when interactive are not given another chance to.
    interactive: bool,
    asked: Instant,
}

/// The last answer for each starting environment, which names the shell and the home folder.
#[derive(Clone, Default)]
pub struct Logins(Arc<Mutex<HashMap<Variables, Login>>>);

impl Logins {
    pub async fn get(&self, shell: &Path, base: &Variables) -> Login {
        let mut known = self.0.lock().await;
        let Some(login) = known.get_mut(base) else {
            let login = ask(shell, base, true).await;
            return known.entry(base.clone()).or_insert(login).clone();
        };
        if login.asked.elapsed() > FRESH_FOR {
            login.asked = Instant::now();
            let (logins, shell, base) = (self.clone(), shell.to_owned(), base.clone());
            let interactive = login.interactive;
            tokio::spawn(async move {
                let login = ask(&shell, &base, interactive).await;
                if login.variables.is_ok() {
                    logins.0.lock().await.insert(base, login);
                }
            });
        }
        login.clone()
    }
}

/// Interactive first, because many people extend PATH in `.bashrc` or `.zshrc`.
async fn ask(shell: &Path, base: &Variables, mut interactive: bool) -> Login {
    let mut variables = probe(shell, base, interactive).await;
    if variables.is_err() && std::mem::take(&mut interactive) {
        variables = probe(shell, base, false).await;
    }
    let variables = variables.map_err(|error| error.to_string());
    if let Err(error) = &variables {
        tracing::warn!("cannot read the login environment from {}: {error}", shell.display());
    }
    Login { variables, interactive, asked: Instant::now() }
}

/// What a login shell is called, by a convention that every shell follows.
pub fn login_name(shell: &Path) -> OsString {
    OsString::from_iter([OsStr::new("-"), shell.file_name().unwrap_or_default()])
}

async fn probe(shell: &Path, base: &Variables, interactive: bool) -> io::Result<Variables> {
    let mut command = tokio::process::Command::new(shell);
    command
        .arg0(login_name(shell))
        .args(interactive.then_some("-i"))
        .args(["-c", SCRIPT])
        .env_clear()
        .envs(base)
        .env("TERM", "dumb")
        // A start-up file that attaches unless it is already in a session must not do so here.
        .env(environment::SESSION, "probe")
        .current_dir(
            base.get(OsStr::new("HOME"))
                .map(Path::new)
                .filter(|home| home.is_dir())
                .unwrap_or(Path::new("/")),
        )
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    // SAFETY: setsid is async-signal-safe, and the closure does nothing else.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    // Failing here would be held against the shell's start-up files.
    let mut child = tokio::task::block_in_place(|| shortage::outlast(|| command.spawn()))?;
    let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let read = tokio::time::timeout(DEADLINE, read_variables(output)).await;
    let read =
        read.unwrap_or_else(|_| Err(io::Error::other("its start-up files did not finish in time")));
    // The shell has not been reaped, so its pid is still its own.
    if let Some(group) =
        child.id().filter(|_| read.is_err()).and_then(|pid| Pid::from_raw(pid as i32))
    {
        let _ = rustix::process::kill_process_group(group, Signal::KILL);
    }
    tokio::spawn(async move {
        if tokio::time::timeout(DEADLINE, child.wait()).await.is_err() {
            let _ = child.kill().await;
        }
    });
    read
}

async fn read_variables(output: tokio::process::ChildStdout) -> io::Result<Variables> {
    let mut entries = BufReader::new(output.take(MAX_OUTPUT_BYTES)).split(0);
    let mut variables = None;
    while let Some(entry) = entries.next_segment().await? {
        match (&entry[..], &mut variables) {
            (b"BEGIN", None) => variables = Some(Variables::new()),
            (b"END", Some(variables)) => return Ok(std::mem::take(variables)),
            (entry, Some(variables)) => {
                let Some(at) = entry.iter().position(|&byte| byte == b'=') else { continue };
                if let Ok(name) = str::from_utf8(&entry[..at]) {
                    variables.insert(name.into(), OsStr::from_bytes(&entry[at + 1..]).to_owned());
                }
            }
            (_, None) => {}
        }
    }
    Err(io::Error::other("it ended before running a command"))
}
