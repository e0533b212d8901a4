//! One instance of Lumbridge with its own data and its own user's home.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;

use lumbridge_client::{Client, Options};
use lumbridge_home::Home;
use lumbridge_sandbox::inside::can_scope_sockets;
use rustix::process::Signal;
use serde_json::Value;

use super::{DEADLINE, on_change, processes};

const EXECUTABLES: [&str; 3] = ["lumbridge", "lumbridge-runtime", "lumbridge-keeper"];

#[derive(Debug)]
pub struct Ran {
    /// -1 after a signal.
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Ran {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self.text()
    }

    /// Checks for one error with a hint and status 1, and returns both lines.
    #[track_caller]
    pub fn refused(self) -> String {
        let labels: Vec<_> =
            self.stderr.lines().map(|line| line.split(':').next().unwrap()).collect();
        assert_eq!(
            (self.status, &labels[..], self.text()),
            (1, &["error", "hint"][..], String::new()),
            "{}",
            self.stderr
        );
        self.stderr
    }
}

/// Waits for a command that was spawned, and collects what it printed.
#[track_caller]
pub fn finish(child: Child) -> Ran {
    let (pid, (sender, done)) = (child.id(), mpsc::channel());
    std::thread::spawn(move || sender.send(child.wait_with_output().unwrap()));
    let Ok(output) = done.recv_timeout(DEADLINE) else {
        processes::signal(pid, Signal::KILL);
        panic!("a command did not finish");
    };
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    Ran { status: output.status.code().unwrap_or(-1), stdout: output.stdout, stderr }
}

/// Ends every process of the instance when it is dropped.
pub struct TestHome {
    /// `LUMBRIDGE_HOME`.
    pub data: PathBuf,
    /// `HOME`, and the folder that commands start in.
    pub user: PathBuf,
    /// Where the executables are.
    pub bin: PathBuf,
    /// Runs each command, as `nsenter` would.
    pub wrapper: Vec<String>,
    root: tempfile::TempDir,
}

impl TestHome {
    pub fn new() -> Self {
        let root = tempfile::Builder::new().prefix("lumbridge-test-").tempdir_in("/tmp").unwrap();
        let (data, user) = (root.path().join("data"), root.path().join("user"));
        [&data, &user].into_iter().for_each(|folder| std::fs::create_dir(folder).unwrap());
        std::fs::write(user.join(".profile"), "PS1='$ '\n").unwrap();
        let bin = Path::new(env!("CARGO_BIN_EXE_lumbridge")).parent().unwrap().to_owned();
        let home = Self { data, user, bin, wrapper: Vec::new(), root };
        if !can_scope_sockets() {
            home.configure("");
        }
        home
    }

    /// Puts fresh copies of the executables in a folder of the test's own, as an upgrade does.
    pub fn install(&mut self) {
        let (built, own) = (
            Path::new(env!("CARGO_BIN_EXE_lumbridge")).parent().unwrap(),
            self.root.path().join("bin"),
        );
        std::fs::create_dir_all(&own).unwrap();
        // In another process: a file that this one had open for writing could not be run at once.
        let sources = EXECUTABLES.map(|name| built.join(name));
        assert!(Command::new("install").args(sources).arg(&own).status().unwrap().success());
        self.bin = own;
    }

    pub fn environment(&self) -> Vec<(&'static str, OsString)> {
        vec![
            ("LUMBRIDGE_HOME", self.data.clone().into()),
            ("HOME", self.user.clone().into()),
            ("PATH", "/usr/local/bin:/usr/bin:/bin".into()),
            ("SHELL", "/bin/bash".into()),
            ("LANG", "C.UTF-8".into()),
        ]
    }

    /// `lumbridge` with these arguments, ready to spawn.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut words =
            self.wrapper.iter().map(OsString::from).chain([self.bin.join("lumbridge").into()]);
        let mut command = Command::new(words.next().unwrap());
        command
            .args(words)
            .args(arguments)
            .env_clear()
            .envs(self.environment())
            .current_dir(&self.user);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    #[track_caller]
    pub fn ran(&self, arguments: &[&str]) -> Ran {
        finish(self.command(arguments).spawn().unwrap())
    }

    #[track_caller]
    pub fn ran_with(&self, variables: &[(&str, &str)], arguments: &[&str]) -> Ran {
        finish(self.command(arguments).envs(variables.iter().copied()).spawn().unwrap())
    }

    #[track_caller]
    pub fn piped(&self, arguments: &[&str], input: Vec<u8>) -> Ran {
        let mut child = self.command(arguments).stdin(Stdio::piped()).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::spawn(move || stdin.write_all(&input));
        finish(child)
    }

    /// What a command that must succeed printed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        self.ran(arguments).ok()
    }

    /// The error and hint of a command that must fail.
    #[track_caller]
    pub fn refused(&self, arguments: &[&str]) -> String {
        self.ran(arguments).refused()
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[&["--json"], arguments].concat())).unwrap()
    }

    /// Starts a bash script in a session, and returns the session's id.
    #[track_caller]
    pub fn script(&self, name: &str, script: &str) -> String {
        self.ok(&["run", "--name", name, "--", "bash", "-c", script]).trim().to_owned()
    }

    /// Starts a login shell, and waits for its prompt.
    #[track_caller]
    pub fn shell(&self, name: &str) -> String {
        let id = self.ok(&["run", "--name", name, "--size", "80x24"]).trim().to_owned();
        self.wait_for_text(&id, r"^\$ ?$");
        id
    }

    #[track_caller]
    pub fn enter(&self, session: &str, line: &str) {
        self.ok(&["send", session, line, "--enter"]);
    }

    /// Waits for text on the screen or in new output.
    #[track_caller]
    pub fn wait_for_text(&self, session: &str, pattern: &str) {
        let waited = self.ran(&["wait", session, "--text", pattern, "--timeout", "50"]);
        assert_eq!(waited.status, 0, "{}{}", waited.stderr, self.ran(&["screen", session]).text());
    }

    /// Returns the exit code, if it is known.
    #[track_caller]
    pub fn wait_for_exit(&self, session: &str) -> Option<i64> {
        self.json(&["wait", session, "--exit"])["exit_code"].as_i64()
    }

    /// A session's row in `ls --json`, by id or name.
    #[track_caller]
    pub fn session(&self, session: &str) -> Value {
        let sessions = self.json(&["ls"]);
        let found = sessions
            .as_array()
            .unwrap()
            .iter()
            .find(|row| row["id"] == session || row["name"] == session);
        found.unwrap_or_else(|| panic!("no {session} in {sessions}")).clone()
    }

    /// The pids of a session's program and keeper.
    #[track_caller]
    pub fn pids(&self, session: &str) -> (u32, u32) {
        let row = self.session(session);
        (row["pid"].as_u64().unwrap() as u32, row["keeper_pid"].as_u64().unwrap() as u32)
    }

    /// Starts no runtime.
    pub fn runtime_pid(&self) -> Option<u32> {
        self.json(&["runtime", "status"])["pid"].as_u64().map(|pid| pid as u32)
    }

    /// Waits for a runtime that something else starts.
    #[track_caller]
    pub fn wait_for_runtime(&self) -> u32 {
        on_change(&self.data.join("run"), "a runtime", || self.runtime_pid())
    }

    /// `kill -9`, once there is a runtime to kill.
    #[track_caller]
    pub fn crash_runtime(&self) {
        processes::kill_9(self.wait_for_runtime());
    }

    /// Kills every process at once, as a power cut does.
    pub fn reboot(&self) {
        loop {
            let pids = self.processes();
            if pids.is_empty() {
                return;
            }
            for signal in [Signal::STOP, Signal::KILL] {
                let alive =
                    pids.iter().filter_map(|&pid| rustix::process::Pid::from_raw(pid as i32));
                alive.for_each(|pid| _ = rustix::process::kill_process(pid, signal));
            }
            pids.into_iter().for_each(processes::wait_for_end);
        }
    }

    /// The instance's live processes: runtime, keepers, programs and clients.
    pub fn processes(&self) -> Vec<u32> {
        processes::with_variable(&format!("LUMBRIDGE_HOME={}", self.data.display()))
    }

    pub fn configure(&self, text: &str) {
        // An older kernel refuses sandboxes beside any X server: the user's, or another test's.
        const ALLOW: &str = "[sandbox]\nallow_abstract_sockets = true\n";
        let text = match text.contains("[sandbox]\n") {
            _ if can_scope_sockets() => text.to_owned(),
            true => text.replacen("[sandbox]\n", ALLOW, 1),
            false => format!("{text}\n{ALLOW}"),
        };
        // In one step, or the empty file could be taken for the settings.
        let draft = self.root.path().join("config.toml");
        std::fs::write(&draft, text).unwrap();
        std::fs::rename(draft, self.data.join("config.toml")).unwrap();
    }

    /// Writes a file in the user's home.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.user.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    pub fn write_program(&self, name: &str, contents: &str) -> PathBuf {
        let (text, path) = (self.write(&format!("{name}.text"), contents), self.user.join(name));
        // In another process, for the reason that `install` gives.
        assert!(Command::new("install").args([&text, &path]).status().unwrap().success());
        std::fs::remove_file(text).unwrap();
        path
    }

    /// For calling the API. The runtime must be running.
    pub fn client(&self) -> Client {
        Client::new(Options::new(Home::at(self.data.clone())))
    }
}

impl Drop for TestHome {
    fn drop(&mut self) {
        let log = std::fs::read_to_string(self.data.join("logs/runtime.log")).unwrap_or_default();
        self.reboot();
        if std::thread::panicking() {
            eprintln!("The runtime's log:\n{log}");
        } else {
            assert!(!log.contains("panicked"), "{log}");
        }
    }
}
