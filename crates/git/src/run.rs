//! One run of git, or of another program in the same conditions: no terminal, no prompt, and limits
//! on time and output. Every call blocks.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use lumbridge_core::{Problem, ProblemKind};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Pid, Signal};

use crate::explain;
use crate::guard::Guard;

pub type Variables = BTreeMap<OsString, OsString>;

/// More output is an error, unless the call takes only the start.
const MAX_OUTPUT_BYTES: usize = 256 << 20;
/// Only the end of standard error is kept.
const MAX_ERROR_BYTES: usize = 64 << 10;
/// How many times its patience a program may take in all, however much it says.
const TALKING_FACTOR: u32 = 30;
/// After SIGTERM, for git to remove its lock files.
const GRACE: Duration = Duration::from_secs(2);
/// How often to look whether git has ended while something that it started holds its pipes.
const EXIT_CHECK: Duration = Duration::from_millis(50);

const FIXED_VARIABLES: [(&str, &str); 7] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("GIT_EDITOR", "true"),
    ("GIT_PAGER", "cat"),
    // Reading must not get in the way of the user's own git.
    ("GIT_OPTIONAL_LOCKS", "0"),
    // Errors are recognised by their English words.
    ("LANGUAGE", "en"),
];

/// Git, as one user runs it, in one folder. Cheap to clone.
#[derive(Clone)]
pub struct Git {
    program: Arc<Path>,
    variables: Arc<Variables>,
    folder: PathBuf,
    patience: Duration,
    umask: u32,
    guard: Option<Arc<Guard>>,
}

impl Git {
    /// `variables` is the whole environment. `patience` is how long a call may stay silent.
    pub fn new(mut variables: Variables, patience: Duration, umask: u32) -> Result<Self, Problem> {
        let program = which::which_in("git", variables.get(OsStr::new("PATH")), "/")
            .map_err(|_| Problem::refused("git was not found").hint(crate::version::remedy()))?;
        variables.extend(FIXED_VARIABLES.map(|(name, value)| (name.into(), value.into())));
        let (program, variables) = (program.into(), Arc::new(variables));
        Ok(Self { program, variables, folder: "/".into(), patience, umask, guard: None })
    }

    /// In the checkouts that a sandbox has written, it runs nothing that they hold.
    #[must_use]
    pub fn guarded(self, guard: Guard) -> Self {
        Self { guard: Some(Arc::new(guard)), ..self }
    }

    pub(crate) fn executable(&self) -> &Path {
        &self.program
    }

    /// At the top of a checkout, or in a git folder. If that is broken, git does not go on to find
    /// a repository around it.
    #[must_use]
    pub fn at(&self, top: &Path) -> Self {
        self.within(top).with("GIT_CEILING_DIRECTORIES", top.parent().unwrap_or(top))
    }

    /// Anywhere inside a checkout.
    #[must_use]
    pub fn within(&self, folder: &Path) -> Self {
        Self { folder: folder.to_owned(), ..self.clone() }.with("GIT_CEILING_DIRECTORIES", "")
    }

    /// With one more variable for every call.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        Arc::make_mut(&mut self.variables).insert(name.into(), value.as_ref().into());
        self
    }

    /// Git then syncs each object and ref before it names it. `sync` does the folders.
    #[must_use]
    pub fn durable(&self) -> Self {
        self.configured("core.fsync", "committed,reference")
    }

    /// With a setting above those of the user's files.
    #[must_use]
    pub fn configured(&self, key: &str, value: impl AsRef<OsStr>) -> Self {
        let count = self.variables.get(OsStr::new("GIT_CONFIG_COUNT"));
        let count: u32 = count.and_then(|count| count.to_str()?.parse().ok()).unwrap_or(0);
        (self.clone().with(&format!("GIT_CONFIG_KEY_{count}"), key))
            .with(&format!("GIT_CONFIG_VALUE_{count}"), value)
            .with("GIT_CONFIG_COUNT", count.saturating_add(1).to_string())
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn umask(&self) -> u32 {
        self.umask
    }

    pub fn variables(&self) -> &Variables {
        &self.variables
    }

    pub fn call(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Call {
        self.program(&self.program).args(arguments)
    }

    /// Another program on the user's PATH, such as `gh`.
    pub fn tool(&self, name: &str) -> Option<Call> {
        let path = which::which_in(name, self.variables.get(OsStr::new("PATH")), "/").ok()?;
        Some(self.program(&path))
    }

    fn program(&self, path: &Path) -> Call {
        let plain = || Self { guard: None, ..self.clone() };
        let guarded = self.guard.as_ref().map_or(Ok(None), |guard| guard.apply(&plain()));
        let git = guarded.as_ref().ok().and_then(Option::as_ref).unwrap_or(self);
        let mut command = Command::new(path);
        command.env_clear().envs(&*git.variables).current_dir(&self.folder);
        let (patience, umask) = (self.patience, self.umask);
        Call {
            command,
            input: Vec::new(),
            input_file: None,
            output_file: None,
            patience,
            umask,
            take: None,
            label: None,
            refusal: guarded.err(),
            called_off: None,
        }
    }
}

#[must_use]
pub struct Call {
    command: Command,
    input: Vec<u8>,
    input_file: Option<std::fs::File>,
    output_file: Option<std::fs::File>,
    patience: Duration,
    umask: u32,
    take: Option<usize>,
    label: Option<String>,
    refusal: Option<Problem>,
    called_off: Option<Arc<AtomicBool>>,
}

pub struct Output {
    /// Absent if a signal ended it.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
    /// It was stopped at the limit that `take` set.
    pub truncated: bool,
    label: String,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.code == Some(0) || self.truncated
    }

    /// Standard output, less its last line end.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.stdout.strip_suffix(b"\n").unwrap_or(&self.stdout)).into()
    }

    /// Why it failed, and what to do about that.
    pub fn problem(&self) -> Problem {
        let said = if self.stderr.trim().is_empty() { &self.text() } else { &self.stderr };
        explain::failure(&self.label, said, self.code)
    }

    pub fn checked(self) -> Result<Self, Problem> {
        if self.succeeded() { Ok(self) } else { Err(self.problem()) }
    }

    /// For `git checkout`, which exits with 0 after failing to write files, as on a full disk.
    pub fn checked_for_errors(self) -> Result<Self, Problem> {
        let has_errors = self.stderr.lines().any(|line| line.starts_with("error: "));
        if has_errors { Err(self.problem()) } else { self.checked() }
    }
}

impl Call {
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Paths after `--` are names and not patterns. Hooks would inherit this, so not where one runs.
    pub fn literal_paths(self) -> Self {
        self.env("GIT_LITERAL_PATHSPECS", "1")
    }

    pub fn stdin(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// It shares the open file, and so holds any lock on it for as long as it runs.
    pub fn stdin_file(self, file: std::fs::File) -> Self {
        Self { input_file: Some(file), ..self }
    }

    /// For output of any size.
    pub fn stdout_file(self, file: std::fs::File) -> Self {
        Self { output_file: Some(file), ..self }
    }

    /// How long it may stay silent.
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// For work that is silent for as long as the repository is large, such as a checkout.
    pub fn slow(self) -> Self {
        Self { patience: self.patience * 10, ..self }
    }

    /// Once this is set, it is ended with its hooks, and the call fails.
    pub fn unless(self, called_off: Arc<AtomicBool>) -> Self {
        Self { called_off: Some(called_off), ..self }
    }

    /// Stops it after this much output.
    pub fn take(self, bytes: usize) -> Self {
        Self { take: Some(bytes), ..self }
    }

    /// What errors call it. Default: "git" and its subcommand.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    /// Standard output, if it succeeds.
    pub fn run(self) -> Result<Vec<u8>, Problem> {
        Ok(self.output()?.checked()?.stdout)
    }

    /// As `run`, as text less its last line end.
    pub fn text(self) -> Result<String, Problem> {
        Ok(self.output()?.checked()?.text())
    }

    /// As `text`, for a command whose status 1 means "no" or "there is none".
    pub fn answer(self) -> Result<Option<String>, Problem> {
        let output = self.output()?;
        if output.code == Some(1) { Ok(None) } else { Ok(Some(output.checked()?.text())) }
    }

    /// Whatever its status. Fails only if it cannot start, or passes a limit.
    pub fn output(mut self) -> Result<Output, Problem> {
        self.refusal.take().map_or(Ok(()), Err)?;
        let label = self.label.take().unwrap_or_else(|| default_label(&self.command));
        let input = if self.input.is_empty() { Stdio::null() } else { Stdio::piped() };
        let input = self.input_file.take().map_or(input, Stdio::from);
        let output = self.output_file.take().map_or(Stdio::piped(), Stdio::from);
        self.command.stdin(input).stdout(output).stderr(Stdio::piped());
        let umask = rustix::fs::Mode::from_raw_mode(self.umask as _);
        // SAFETY: umask and setsid are async-signal-safe, and the closure does nothing else.
        unsafe {
            self.command.pre_exec(move || {
                rustix::process::umask(umask);
                // With no terminal nothing can prompt, and its group can be ended as one.
                Ok(rustix::process::setsid().map(drop)?)
            })
        };
        // Callers take a failure for git's verdict, and some record it for good.
        let mut child =
            lumbridge_home::shortage::outlast(|| self.command.spawn()).map_err(|error| {
                let folder = self.command.get_current_dir().unwrap_or(Path::new("/"));
                Problem::io(format!("run {label} in {}", folder.display()), &error)
            })?;
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let end = self.exchange(&mut child, &mut stdout, &mut stderr);
        let stderr = String::from_utf8_lossy(&stderr).into_owned();
        if !matches!(end, Ok(End::Closed)) {
            stop(&mut child);
        }
        let failed = |error| Problem::io(format!("read from {label}"), &error);
        let code = child.wait().map_err(failed)?.code();
        match (end.map_err(failed)?, self.take) {
            (End::TimedOut(limit), _) => Err(explain::hang(&label, limit, &stderr)),
            (End::CalledOff, _) => Err(Problem::refused(format!("{label} was called off"))),
            (End::Full, None) => {
                let message = format!("{label} gave more than {} MiB", MAX_OUTPUT_BYTES >> 20);
                Err(Problem::new(ProblemKind::Exhausted, message)
                    .hint("add generated files to .gitignore"))
            }
            (end, take) => {
                stdout.truncate(take.unwrap_or(usize::MAX));
                Ok(Output { code, stdout, stderr, truncated: matches!(end, End::Full), label })
            }
        }
    }

    fn exchange(
        &self,
        child: &mut Child,
        stdout: &mut Vec<u8>,
        stderr: &mut Vec<u8>,
    ) -> io::Result<End> {
        let ends: [Option<OwnedFd>; 3] = [
            child.stdin.take().map(Into::into),
            child.stdout.take().map(Into::into),
            child.stderr.take().map(Into::into),
        ];
        ends.iter().flatten().try_for_each(|end| rustix::io::ioctl_fionbio(end, true))?;
        let [mut input, mut output, mut errors] = ends.map(|end| end.map(std::fs::File::from));
        let (started, mut unsent) = (Instant::now(), &self.input[..]);
        let mut heard = started;
        loop {
            // Asked first, so that the reads below take all that it wrote.
            let exited = child.try_wait()?.is_some();
            if let Some(pipe) = &mut input {
                match pipe.write(unsent) {
                    Ok(count) => unsent = &unsent[count..],
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                    Err(_) => unsent = &[],
                }
                input.take_if(|_| unsent.is_empty());
            }
            // Left to double, it would ask for twice the limit just before the refusal.
            if stdout.len() > MAX_OUTPUT_BYTES / 4 {
                let room = (MAX_OUTPUT_BYTES + 2 * AT_ONCE as usize).saturating_sub(stdout.len());
                stdout.try_reserve_exact(room)?;
            }
            if drain(&mut output, stdout)? + drain(&mut errors, stderr)? > 0 {
                heard = Instant::now();
            }
            stderr.drain(..stderr.len().saturating_sub(MAX_ERROR_BYTES));
            if stdout.len() > self.take.unwrap_or(MAX_OUTPUT_BYTES) {
                return Ok(End::Full);
            } else if exited {
                return Ok(End::Closed);
            } else if self.called_off.as_ref().is_some_and(|it| it.load(Ordering::Relaxed)) {
                return Ok(End::CalledOff);
            } else if heard.elapsed() > self.patience {
                return Ok(End::TimedOut(self.patience));
            } else if started.elapsed() > self.patience * TALKING_FACTOR {
                return Ok(End::TimedOut(self.patience * TALKING_FACTOR));
            }
            let wanted =
                [(&input, PollFlags::OUT), (&output, PollFlags::IN), (&errors, PollFlags::IN)];
            let mut pipes: Vec<PollFd<'_>> = (wanted.iter())
                .filter_map(|(pipe, flags)| Some(PollFd::new(pipe.as_ref()?, *flags)))
                .collect();
            // A program that has closed its pipes is nearly always about to end.
            let pause = if pipes.is_empty() { heard.elapsed() / 16 } else { EXIT_CHECK };
            let pause = pause.clamp(Duration::from_micros(100), EXIT_CHECK);
            let pause = Timespec { tv_sec: 0, tv_nsec: pause.subsec_nanos().into() };
            match rustix::event::poll(&mut pipes, Some(&pause)) {
                Ok(_) | Err(rustix::io::Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
        }
    }
}

enum End {
    Closed,
    Full,
    CalledOff,
    TimedOut(Duration),
}

/// No pipe holds more, so a program that has ended is read whole.
const AT_ONCE: u64 = 1 << 20;

/// Reads what the pipe holds, and closes it at its end.
fn drain(pipe: &mut Option<std::fs::File>, into: &mut Vec<u8>) -> io::Result<usize> {
    let (Some(file), before) = (pipe.as_mut(), into.len()) else { return Ok(0) };
    match file.take(AT_ONCE).read_to_end(into) {
        Ok(count) if (count as u64) < AT_ONCE => *pipe = None,
        Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
        _ => {}
    }
    Ok(into.len() - before)
}

/// Ends it and its hooks.
fn stop(child: &mut Child) {
    // Once it is reaped, its number may be another's.
    if !matches!(child.try_wait(), Ok(None)) {
        return;
    }
    use rustix::process::{WaitId, WaitIdOptions, kill_process_group, waitid};
    let (group, asked) = (Pid::from_child(child), Instant::now());
    let _ = kill_process_group(group, Signal::TERM);
    let look = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    while asked.elapsed() < GRACE && matches!(waitid(WaitId::Pid(group), look), Ok(None)) {
        std::thread::sleep(Duration::from_millis(2));
    }
    let _ = kill_process_group(group, Signal::KILL);
}

fn default_label(command: &Command) -> String {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default().display();
    let words = command.get_args().filter_map(OsStr::to_str);
    let mut words = words.filter(|word| !word.starts_with('-') && !word.contains('='));
    words.next().map_or(program.to_string(), |word| format!("{program} {word}"))
}
