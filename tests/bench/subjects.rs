//! Lumbridge and tmux behind one face, each with a scratch home of its own.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Lumbridge,
    Tmux,
}

pub const KINDS: [Kind; 2] = [Kind::Lumbridge, Kind::Tmux];

/// Stops its server and sessions when it is dropped.
pub struct Subject {
    kind: Kind,
    folder: tempfile::TempDir,
}

impl Subject {
    pub fn new(kind: Kind) -> Self {
        // Not /tmp, which may be in memory and would flatter the journal.
        let folder = tempfile::Builder::new().prefix("bench-").tempdir_in("/var/tmp").unwrap();
        let settings = "set -g status off\nset -g history-limit 10000\nset -s escape-time 0\n";
        std::fs::write(folder.path().join("tmux.conf"), settings).unwrap();
        Self { kind, folder }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(match self.kind {
            Kind::Lumbridge => env!("CARGO_BIN_EXE_lumbridge"),
            Kind::Tmux => "tmux",
        });
        if self.kind == Kind::Tmux {
            command.args(["-S", "tmux.sock", "-f", "tmux.conf"]);
        }
        command.args(arguments).env_clear().current_dir(self.folder());
        command.env("HOME", self.folder()).env("LUMBRIDGE_HOME", self.folder().join("data"));
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command.envs([("TERM", "xterm-256color"), ("LANG", "C.UTF-8"), ("SHELL", "/bin/sh")]);
        command
    }

    pub fn output(&self, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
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
        });
    }

    pub fn attach(&self, name: &str) -> Command {
        match self.kind {
            Kind::Lumbridge => self.command(&["attach", name]),
            Kind::Tmux => self.command(&["attach", "-t", name]),
        }
    }

    /// Every process that serves the sessions, and none of their programs. The server comes first.
    pub fn pids(&self) -> Vec<u32> {
        if self.kind == Kind::Tmux {
            return vec![self.output(&["display-message", "-p", "#{pid}"]).trim().parse().unwrap()];
        }
        let json =
            |arguments: &[&str]| serde_json::from_str::<Value>(&self.output(arguments)).unwrap();
        let (status, sessions) = (json(&["runtime", "status", "--json"]), json(&["ls", "--json"]));
        let keepers = sessions.as_array().unwrap().iter().map(|session| &session["keeper_pid"]);
        [&status["pid"]]
            .into_iter()
            .chain(keepers)
            .filter_map(Value::as_u64)
            .map(|pid| pid as u32)
            .collect()
    }

    /// A named pipe, by which a script and the benchmark wait for each other.
    pub fn pipe(&self, name: &str) -> PathBuf {
        let path = self.folder().join(name);
        assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
        path
    }
}

impl Drop for Subject {
    fn drop(&mut self) {
        let stop: &[&str] = match self.kind {
            Kind::Lumbridge => &["runtime", "stop", "--kill-sessions"],
            Kind::Tmux => &["kill-server"],
        };
        let _ = self.command(stop).output();
    }
}
