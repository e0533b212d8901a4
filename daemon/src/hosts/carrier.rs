//! One run of ssh, or of whatever else carries standard input and output to a host.

use std::ffi::OsStr;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use lumbridge_core::environment;
use lumbridge_remote::marker::{self, MAX_PREAMBLE_BYTES, Marker, Scanner};
use lumbridge_remote::platform::Platform;
use lumbridge_remote::{Cause, Fault, Heard, Stage, Tail};
use rustix::process::{Pid, Signal};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::{oneshot, watch};
use tokio_util::task::AbortOnDropHandle;

use super::Hosts;
use super::entry::Entry;
use super::questions::Questions;
use crate::sessions::Variables;

/// For a command that has closed its output to say why.
const LAST_WORDS: Duration = Duration::from_secs(2);
/// Between reads of standard error, so that endless garbage there costs little.
const ERRORS_PAUSE: Duration = Duration::from_millis(25);

/// What leads to this machine's instance. A `--via` command must not hand it to the far side.
const OWN_VARIABLES: [&str; 6] = [
    "LUMBRIDGE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    environment::SESSION,
    environment::TOKEN,
    environment::UMASK,
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Status {
    pub heard: Heard,
    /// A question is with the user.
    pub asking: bool,
    /// It cannot succeed, although it has not ended.
    pub given_up: Option<Fault>,
}

pub struct Carrier {
    pub input: ChildStdin,
    pub output: BufReader<ChildStdout>,
    pub process: Process,
    scanner: Scanner,
}

/// Dropping it ends the command, with whatever that started.
pub struct Process {
    pub status: watch::Sender<Status>,
    child: Child,
    errors: AbortOnDropHandle<()>,
    _questions: Questions,
    _parent_thread: mpsc::Sender<()>,
}

impl Hosts {
    /// `purpose` is the words after `lumbridge`, as process lists show them.
    pub(super) async fn carry(
        &self,
        entry: &Arc<Entry>,
        (purpose, alone): (&[&str], bool),
        status: watch::Sender<Status>,
    ) -> Result<Carrier, Fault> {
        let words = entry.live().profile.route.command(purpose, alone);
        let failed = |error: io::Error| {
            if error.kind() == io::ErrorKind::NotFound && words[0] == "ssh" {
                return Fault::new(Cause::Transport, "ssh is not installed on this machine")
                    .hint("install OpenSSH's client (openssh-client), and connect again");
            }
            let is_lasting =
                matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied);
            let cause = if is_lasting { Cause::Transport } else { Cause::Unreachable };
            Fault::new(cause, format!("cannot run {} on this machine: {error}", words[0]))
        };
        let mut variables = self.variables(entry).await;
        let questions = self.take_questions(entry, &status, &mut variables).map_err(|error| {
            Fault::new(Cause::Unreachable, format!("cannot listen for ssh's questions: {error}"))
        })?;
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).env_clear().envs(&variables);
        let home = variables.get(OsStr::new("HOME")).map(PathBuf::from);
        let folders = [entry.live().profile.folder.clone(), home];
        if let Some(folder) = folders.into_iter().flatten().find(|folder| folder.is_dir()) {
            command.current_dir(folder);
        }
        let (mut child, parent_thread) = spawn(command).await.map_err(failed)?;
        let (Some(input), Some(output), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(failed(io::ErrorKind::BrokenPipe.into()));
        };
        let errors = AbortOnDropHandle::new(tokio::spawn(read_errors(errors, status.clone())));
        let process =
            Process { status, child, errors, _questions: questions, _parent_thread: parent_thread };
        Ok(Carrier { input, output: BufReader::new(output), process, scanner: Scanner::default() })
    }

    /// All of the login's and the caller's: a ProxyCommand or `--via` may need any of them.
    async fn variables(&self, entry: &Entry) -> Variables {
        let mut caller = entry.live().caller_env.clone();
        let first = caller.remove("PATH");
        let mut variables = self.sessions.user_environment(&caller, |_| true).await;
        if let (Some(first), Some(path)) = (first, variables.get_mut(OsStr::new("PATH"))) {
            *path = [OsStr::new(&first), path].join(OsStr::new(":"));
        }
        variables.retain(|name, _| !OWN_VARIABLES.iter().any(|own| name == own));
        variables
    }
}

/// Linux ends a child with the thread that started it, and tokio's threads come and go. So each
/// child has a thread of its own, which lives until the sender is dropped.
async fn spawn(mut command: Command) -> io::Result<(Child, mpsc::Sender<()>)> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // SAFETY: both calls are plain system calls, which are async-signal-safe.
    unsafe {
        command.pre_exec(|| {
            #[cfg(target_os = "linux")]
            rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
            Ok(rustix::process::setsid().map(drop)?)
        })
    };
    let ((send_child, child), (keep, kept)) = (oneshot::channel(), mpsc::channel());
    let executor = tokio::runtime::Handle::current();
    std::thread::Builder::new().name("link".into()).spawn(move || {
        let _entered = executor.enter();
        let _ = send_child.send(command.spawn());
        let _ = kept.recv();
    })?;
    Ok((child.await.map_err(io::Error::other)??, keep))
}

async fn read_errors(mut errors: ChildStderr, status: watch::Sender<Status>) {
    let (mut tail, mut buffer, mut total) = (Tail::default(), vec![0; 64 * 1024], 0usize);
    while let Ok(length @ 1..) = errors.read(&mut buffer).await {
        tail.push(&buffer[..length]);
        total = total.saturating_add(length);
        status.send_modify(|status| {
            status.heard.errors = tail.text();
            if total > MAX_PREAMBLE_BYTES && status.heard.stage != Stage::Linked {
                status.given_up = Some(status.heard.blame(marker::garbage(tail.text())));
            }
        });
        tokio::time::sleep(ERRORS_PAUSE).await;
    }
}

impl Carrier {
    /// A command that has ended shows that when it is next read.
    pub async fn send(&mut self, bytes: &[u8]) -> bool {
        self.input.write_all(bytes).await.is_ok()
    }

    /// The next marker. Those that mean the same to every script are dealt with here.
    pub async fn marker(&mut self) -> Result<Marker, Fault> {
        let marker = self.scan().await?;
        let stage = match &marker {
            Marker::Shell(system) if !Platform::from_uname(system).is_supported() => {
                return Err(Fault::new(
                    Cause::Platform,
                    format!("Lumbridge does not run on {system}"),
                ));
            }
            Marker::Failed(problem) => return Err(Fault::reported(problem)),
            Marker::Shell(_) => Stage::LoggedIn,
            Marker::Found(bin) => Stage::Running(bin.clone()),
            Marker::Starting => Stage::Starting,
            Marker::Ready => Stage::Linked,
            _ => return Ok(marker),
        };
        // What the login printed explains nothing that happens after it.
        self.scanner.noise = Tail::default();
        self.process.status.send_modify(|status| {
            (status.heard.stage, status.heard.noise) = (stage, String::new())
        });
        Ok(marker)
    }

    async fn scan(&mut self) -> Result<Marker, Fault> {
        let mut status = self.process.status.subscribe();
        loop {
            let given_up = async {
                status.wait_for(|status| status.given_up.is_some()).await.ok()?.given_up.clone()
            };
            let bytes = tokio::select! {
                bytes = self.output.fill_buf() => bytes.unwrap_or_default(),
                Some(fault) = given_up => return Err(fault),
            };
            if bytes.is_empty() {
                return Err(self.process.ending().await);
            }
            let scanned = self.scanner.scan(bytes);
            let (marker, used) =
                scanned.map_err(|fault| self.process.status.borrow().heard.blame(fault))?;
            self.output.consume(used);
            match marker {
                Some(marker) => return Ok(marker),
                None => self
                    .process
                    .status
                    .send_modify(|status| status.heard.noise = self.scanner.noise()),
            }
        }
    }
}

impl Process {
    /// Why it has closed its output.
    pub async fn ending(&mut self) -> Fault {
        // A link that worked is tried again whatever is said, and at once.
        if self.status.borrow().heard.stage != Stage::Linked && !self.errors.is_finished() {
            let _ = tokio::time::timeout(LAST_WORDS, &mut self.errors).await;
        }
        self.kill();
        let exit = self.child.wait().await.ok().and_then(|exit| exit.code());
        let status = self.status.borrow();
        status.given_up.clone().unwrap_or_else(|| status.heard.ended(exit))
    }

    /// The child has an id until it is reaped, and until then its group is its own.
    fn kill(&self) {
        if let Some(group) = self.child.id().and_then(|pid| Pid::from_raw(pid as i32)) {
            let _ = rustix::process::kill_process_group(group, Signal::KILL);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
