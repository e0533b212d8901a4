//! Lumbridge, tmux and zellij behind one face, each with a scratch home of its own.

use std::path::{Path, PathBuf};
use std::process::Command;

use lumbridge_client::{Client, Options};
use lumbridge_home::Home;
use rustix::process::{Pid, Signal};
use serde_json::Value;

use crate::measure;
use crate::viewer::Viewer;

/// Not /tmp, which may be in memory and would flatter the journal.
pub const SCRATCH: &str = "/var/tmp";

const STOP_TRIES: usize = 10;

const TMUX_SETTINGS: &str = "set -g status off\nset -g history-limit 10000\nset -s escape-time 0\n";

/// As little as it can do: no bars, plugins or saving of sessions.
const ZELLIJ_SETTINGS: &str = "pane_frames false\nshow_startup_tips false\n\
    show_release_notes false\nsession_serialization false\ndisable_session_metadata true\n\
    scroll_buffer_size 10000\nload_plugins {\n}\n";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Lumbridge,
    Tmux,
    Zellij,
}

/// Those that every machine is expected to have.
pub const KINDS: [Kind; 2] = [Kind::Lumbridge, Kind::Tmux];

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Lumbridge => "Lumbridge",
            Self::Tmux => "tmux",
            Self::Zellij => "zellij",
        }
    }

    pub fn is_installed(self) -> bool {
        self != Self::Zellij || on_path(self.name()).is_some()
    }

    pub fn installed() -> impl Iterator<Item = Self> {
        [Self::Lumbridge, Self::Tmux, Self::Zellij].into_iter().filter(|kind| kind.is_installed())
    }

    /// Who runs in this round. zellij sits out every second one, since it takes the longest.
    pub fn in_round(round: usize) -> impl Iterator<Item = Self> {
        Self::installed().filter(move |&kind| kind != Self::Zellij || round.is_multiple_of(2))
    }

    /// Each in turn, so that noise falls on all alike.
    pub fn turns(rounds: usize) -> impl Iterator<Item = Self> {
        (0..rounds).flat_map(Self::in_round)
    }
}

fn on_path(name: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// A peer's whole path, so that starting it costs no more than starting Lumbridge.
pub fn peer(name: &str) -> PathBuf {
    on_path(name).unwrap_or_else(|| panic!("{name} is not on PATH"))
}

/// One of ours: from the folder that `BENCH_EXECUTABLES` names, or else from this build.
pub fn executable(name: &str) -> PathBuf {
    match std::env::var_os("BENCH_EXECUTABLES") {
        Some(folder) => std::path::absolute(folder).unwrap().join(name),
        None => Path::new(env!("CARGO_BIN_EXE_lumbridge")).with_file_name(name),
    }
}

pub fn kill(pid: u32) {
    let _ = rustix::process::kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL);
}

/// Stops its server and sessions when it is dropped.
pub struct Subject {
    pub kind: Kind,
    program: PathBuf,
    folder: tempfile::TempDir,
}

impl Subject {
    pub fn new(kind: Kind) -> Self {
        let folder = tempfile::Builder::new().prefix("bench-").tempdir_in(SCRATCH).unwrap();
        std::fs::write(folder.path().join("tmux.conf"), TMUX_SETTINGS).unwrap();
        std::fs::write(folder.path().join("zellij.kdl"), ZELLIJ_SETTINGS).unwrap();
        let program =
            if kind == Kind::Lumbridge { executable("lumbridge") } else { peer(kind.name()) };
        Self { kind, program, folder }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Writes a file below the subject's folder.
    pub fn write(&self, name: &str, text: &str) {
        let path = self.folder().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.env_clear().current_dir(self.folder());
        match self.kind {
            Kind::Lumbridge => command.env("LUMBRIDGE_HOME", self.folder().join("data")),
            Kind::Tmux => command.args(["-S", "tmux.sock", "-f", "tmux.conf"]),
            Kind::Zellij => (command.args(["-c", "zellij.kdl"]))
                .env("ZELLIJ_SOCKET_DIR", self.folder().join("sockets"))
                .env("TMPDIR", self.folder()),
        };
        command.args(arguments).env("HOME", self.folder());
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command.envs([("TERM", "xterm-256color"), ("LANG", "C.UTF-8"), ("SHELL", "/bin/sh")]);
        command
    }

    pub fn output(&self, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{arguments:?}: {errors}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Milliseconds from a command's start to its exit.
    pub fn time(&self, arguments: &[&str]) -> f64 {
        measure::time(|| self.output(arguments))
    }

    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.output(&[arguments, &["--json"]].concat())).unwrap()
    }

    pub fn client(&self) -> Client {
        Client::new(Options::new(Home::at(self.folder().join("data"))))
    }

    /// Runs a bash script in a detached 120x40 session.
    pub fn start(&self, name: &str, script: &str) {
        self.output(&match self.kind {
            Kind::Lumbridge => {
                vec!["run", "--name", name, "--size", "120x40", "--", "bash", "-c", script]
            }
            Kind::Tmux => {
                vec!["new-session", "-d", "-s", name, "-x", "120", "-y", "40", "bash", "-c", script]
            }
            Kind::Zellij => return self.start_zellij(name, script),
        });
    }

    /// It takes a session's size from a client, so one comes and goes before the script runs.
    fn start_zellij(&self, name: &str, script: &str) {
        let (left, layout) = (self.pipe(&format!("{name}.left")), format!("./{name}.kdl"));
        self.write(&format!("{name}.sh"), &format!("echo OPEN; read <{name}.left; {script}"));
        let pane = format!("pane command=\"bash\" borderless=true {{ args \"{name}.sh\"; }}");
        self.write(&layout, &format!("layout {{\n{pane}\n}}\n"));
        Viewer::start(&self.command(&["-s", name, "-n", &layout])).wait_for(b"OPEN");
        std::fs::write(left, "\n").unwrap();
    }

    /// Starts a session that runs `script`, and returns once all that it printed has been emulated.
    /// The session stays, and echoes what it is sent.
    pub fn play(&self, name: &str, script: &str) {
        let done = self.pipe(&format!("{name}.done"));
        self.start(name, &format!("{script}; {EMULATED}; echo >{name}.done; exec cat"));
        std::fs::read(done).unwrap();
    }

    pub fn attach(&self, name: &str) -> Command {
        match self.kind {
            Kind::Lumbridge | Kind::Zellij => self.command(&["attach", name]),
            Kind::Tmux => self.command(&["attach", "-t", name]),
        }
    }

    /// Every process that serves the sessions, and none of their programs. The server comes first.
    pub fn pids(&self) -> Vec<u32> {
        match self.kind {
            Kind::Tmux => vec![self.tmux_server().unwrap()],
            Kind::Zellij => measure::with_argument_below(&self.folder().join("sockets")),
            Kind::Lumbridge => {
                let (status, sessions) = (self.json(&["runtime", "status"]), self.json(&["ls"]));
                let keepers = sessions.as_array().unwrap().iter().map(|it| &it["keeper_pid"]);
                let pids = [&status["pid"]].into_iter().chain(keepers).filter_map(Value::as_u64);
                pids.map(|pid| pid as u32).collect()
            }
        }
    }

    fn tmux_server(&self) -> Option<u32> {
        let output = self.command(&["display-message", "-p", "#{pid}"]).output().ok()?;
        String::from_utf8_lossy(&output.stdout).trim().parse().ok()
    }

    /// It tries again, since the folder is about to go, and with it the way to whatever still runs.
    fn stop_runtime(&self) {
        for _ in 0..STOP_TRIES {
            match self.command(&["runtime", "stop", "--kill-sessions"]).output() {
                Ok(output) if !output.status.success() => {
                    eprint!("{}", String::from_utf8_lossy(&output.stderr));
                }
                _ => return,
            }
        }
    }

    /// A named pipe, by which a script and the benchmark wait for each other.
    pub fn pipe(&self, name: &str) -> PathBuf {
        let path = self.folder().join(name);
        assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
        path
    }
}

/// Shell text that returns once everything before it has been emulated, as its query's answer shows.
pub const EMULATED: &str = "stty -echo; printf '\\e[6n'; read -rsdR";

impl Drop for Subject {
    fn drop(&mut self) {
        // Asked to stop, the peers would go on working into the next run.
        match self.kind {
            Kind::Lumbridge => self.stop_runtime(),
            Kind::Tmux => self.tmux_server().into_iter().for_each(kill),
            Kind::Zellij => self.pids().into_iter().for_each(kill),
        }
    }
}
