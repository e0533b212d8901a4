//! Headless Chromium, spoken to in its DevTools protocol: JSON messages that end with a zero byte,
//! on descriptors 3 and 4. A pipe, unlike a port, is open to no other process.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::Group;

const START_PATIENCE: Duration = Duration::from_secs(90);
const MAX_MESSAGE_BYTES: u64 = 64 << 20;
/// With this many unread, the browser waits.
const BACKLOG_MESSAGES: usize = 256;

const FLAGS: [&str; 16] = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--force-color-profile=srgb",
    "--hide-scrollbars",
    "--no-first-run",
    "--password-store=basic",
    "--use-mock-keychain",
];

/// Moves the two pipes to where Chromium looks for them.
const ON_PIPES: &str = r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >&2"#;

#[derive(Debug, thiserror::Error)]
pub enum BrowserError {
    #[error("the browser could not be started: {0}")]
    Start(#[from] std::io::Error),
    #[error("the browser ended: {0}")]
    Ended(String),
    #[error("the browser did not answer in time")]
    Silent,
    #[error("the browser refused {method}: {reason}")]
    Refused { method: &'static str, reason: String },
}

pub struct Browser {
    input: ChildStdin,
    messages: Receiver<Value>,
    last_id: u64,
    // Dropped in this order.
    _process: Group,
    profile: TempDir,
}

impl Browser {
    /// Chromium's own sandbox works neither for root nor inside most others, ours included.
    pub fn start(program: &Path) -> Result<Self, BrowserError> {
        match rustix::process::geteuid().is_root() {
            true => Self::launch(program, &["--no-sandbox"]),
            false => {
                Self::launch(program, &[]).or_else(|_| Self::launch(program, &["--no-sandbox"]))
            }
        }
    }

    fn launch(program: &Path, flags: &[&str]) -> Result<Self, BrowserError> {
        let profile = tempfile::tempdir()?;
        let mut child = Command::new("/bin/sh")
            .args(["-c", ON_PIPES])
            .arg(program)
            .args(FLAGS)
            .args(flags)
            .arg(format!("--user-data-dir={}", profile.path().display()))
            // It writes in these whatever its profile, and the real ones are read-only.
            .envs(["XDG_CONFIG_HOME", "XDG_CACHE_HOME"].map(|name| (name, profile.path())))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(std::fs::File::create(profile.path().join("log"))?)
            .process_group(0)
            .spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let (sender, messages) = mpsc::sync_channel(BACKLOG_MESSAGES);
        std::thread::spawn(move || {
            let (mut output, mut bytes) = (BufReader::new(output), Vec::new());
            while let Ok(1..) = output.by_ref().take(MAX_MESSAGE_BYTES).read_until(0, &mut bytes) {
                bytes.pop();
                if let Ok(message) = serde_json::from_slice(&std::mem::take(&mut bytes)) {
                    let _ = sender.send(message);
                }
            }
        });
        let mut browser = Self { input, messages, last_id: 0, _process: Group(child), profile };
        let id = browser.send(None, "Browser.getVersion", json!({}))?;
        let deadline = Instant::now() + START_PATIENCE;
        while browser.receive(deadline)?["id"] != id {}
        Ok(browser)
    }

    /// Returns the id that the answer will have.
    pub fn send(
        &mut self,
        session: Option<&str>,
        method: &str,
        params: Value,
    ) -> Result<u64, BrowserError> {
        self.last_id += 1;
        let mut message = json!({ "id": self.last_id, "method": method, "params": params });
        if let Some(session) = session {
            message["sessionId"] = session.into();
        }
        self.input.write_all(format!("{message}\0").as_bytes()).map_err(|_| self.ended())?;
        Ok(self.last_id)
    }

    pub fn receive(&self, deadline: Instant) -> Result<Value, BrowserError> {
        // A page that never stops talking must not outlast the deadline.
        let left = deadline.checked_duration_since(Instant::now()).ok_or(BrowserError::Silent)?;
        self.messages.recv_timeout(left).map_err(|error| match error {
            RecvTimeoutError::Timeout => BrowserError::Silent,
            RecvTimeoutError::Disconnected => self.ended(),
        })
    }

    fn ended(&self) -> BrowserError {
        let log = std::fs::read(self.profile.path().join("log")).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let fatal = log.lines().find(|line| line.contains("FATAL"));
        let last = fatal.or_else(|| log.lines().rfind(|line| !line.trim().is_empty()));
        BrowserError::Ended(last.unwrap_or("it gave no reason").to_owned())
    }
}
