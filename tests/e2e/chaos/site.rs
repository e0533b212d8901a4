//! One host of a round: its own executables, and its data on a small disk that can be filled.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::Signal;

use super::census::{Process, Role};
use crate::support::{TestHome, finish, processes, skip_loudly};

pub const EXECUTABLES: [&str; 3] = ["lumbridge", "lumbridge-runtime", "lumbridge-keeper"];
const PROGRAMS: [&str; 3] = ["scripted-chat-agent", "scripted-terminal-agent", "scripted-scribe"];

/// Keeps the mount namespace. Its input closes only if the round is killed, and it then tidies up.
const HOLDER: &str = r#"mount -t tmpfs -o size=64m,mode=700 none "$LUMBRIDGE_HOME" || exit
echo mounted; read -r _; rm -f "$LUMBRIDGE_HOME/filler"; exec "$0" runtime stop --kill-sessions"#;

/// Makes two releases in `stock`, so that a build meanwhile changes nothing and replacing is cheap.
pub fn lay_in(stock: &Path) {
    let built = Path::new(env!("CARGO_BIN_EXE_lumbridge")).parent().unwrap();
    let sources = EXECUTABLES.iter().chain(&PROGRAMS).map(|name| built.join(name));
    // In another process: a file that this one had open for writing could not be run at once.
    let script = r#"mkdir -p "$0/0" && install -s "$@" "$0/0" && cp -r "$0/0" "$0/1""#;
    assert!(
        Command::new("sh")
            .args(["-c", script])
            .arg(stock)
            .args(sources)
            .status()
            .unwrap()
            .success()
    );
}

pub struct Site {
    /// As `--host` takes it.
    pub name: &'static str,
    pub data: PathBuf,
    pub user: PathBuf,
    pub bin: PathBuf,
    root: PathBuf,
    stock: PathBuf,
    environment: Vec<(&'static str, OsString)>,
    holder: Option<Child>,
}

impl Site {
    pub fn new(name: &'static str, home: &TestHome, stock: &Path) -> Self {
        let root = home.user.parent().unwrap().to_owned();
        let mut site = Self {
            name,
            data: home.data.clone(),
            user: home.user.clone(),
            bin: root.join("bin"),
            root,
            stock: stock.to_owned(),
            environment: home.environment(),
            holder: None,
        };
        std::fs::create_dir(&site.bin).unwrap();
        EXECUTABLES.iter().chain(&PROGRAMS).for_each(|name| site.replace(name, 0));
        let mut holder = site.program("unshare");
        holder.args(["--user", "--map-root-user", "--mount", "sh", "-c", HOLDER]);
        holder.arg(site.bin.join("lumbridge")).stdin(Stdio::piped()).process_group(0);
        let mut holder = holder.stderr(Stdio::null()).spawn().unwrap();
        if BufReader::new(holder.stdout.take().unwrap()).lines().next().is_some() {
            site.holder = Some(holder);
        } else {
            holder.wait().unwrap();
            skip_loudly(
                "the chaos round's full disks",
                "this system does not allow user namespaces",
            );
        }
        site
    }

    /// The words that run a program where the site's disk is mounted.
    pub fn entrance(&self) -> Vec<String> {
        let Some(holder) = &self.holder else { return Vec::new() };
        let (target, folder) = (holder.id().to_string(), format!("--wd={}", self.user.display()));
        let words =
            ["nsenter", "-t", &target, "--user", "--mount", "--preserve-credentials", &folder];
        words.map(str::to_owned).into()
    }

    pub fn program(&self, program: impl Into<OsString>) -> Command {
        let mut words = self.entrance().into_iter().map(OsString::from).chain([program.into()]);
        let mut command = Command::new(words.next().unwrap());
        command.args(words).env_clear().envs(self.environment.clone()).current_dir(&self.user);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn lumbridge(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(self.bin.join("lumbridge"));
        command.args(arguments);
        command
    }

    pub fn shop(&self) -> PathBuf {
        self.user.join("shop")
    }

    /// The lines that git prints in the site's repository.
    pub fn git(&self, arguments: &[&str]) -> Vec<String> {
        let git = self.program("git").arg("-C").arg(self.shop()).args(arguments).spawn().unwrap();
        finish(git).text().lines().map(str::to_owned).collect()
    }

    /// Where this process finds one of the site's paths.
    pub fn outside(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = self.data.join(path);
        match &self.holder {
            Some(holder) => format!("/proc/{}/root{}", holder.id(), path.display()).into(),
            None => path,
        }
    }

    /// The names in one of the site's folders.
    pub fn names_in(&self, folder: impl AsRef<Path>) -> Vec<String> {
        let entries = std::fs::read_dir(self.outside(folder)).into_iter().flatten().flatten();
        entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
    }

    /// Puts the file of release 0 or 1 in place, in one step.
    pub fn replace(&self, name: &str, release: usize) {
        let new = self.bin.join("new");
        std::fs::hard_link(self.stock.join(release.to_string()).join(name), &new).unwrap();
        std::fs::rename(&new, self.bin.join(name)).unwrap();
        // Renaming does nothing if both are the same file.
        let _ = std::fs::remove_file(new);
    }

    pub fn has_own_disk(&self) -> bool {
        self.holder.is_some()
    }

    /// Leaves `room` bytes, so that the write that fails is not always the next one.
    pub fn fill_disk(&self, room: u64) {
        assert!(self.has_own_disk());
        let mut filler = std::fs::File::create(self.outside("filler")).unwrap();
        let (block, disk) = (vec![0; 1 << 20], rustix::fs::fstatvfs(&filler).unwrap());
        // Quicker than writing, and only a start: the runtime is writing too.
        let most = (disk.f_bavail * disk.f_frsize).saturating_sub(block.len() as u64);
        let _ = rustix::fs::fallocate(&filler, rustix::fs::FallocateFlags::empty(), 0, most);
        filler.seek(SeekFrom::End(0)).unwrap();
        while filler.write_all(&block).is_ok() {}
        filler.set_len(filler.metadata().unwrap().len().saturating_sub(room)).unwrap();
    }

    pub fn free_disk(&self) {
        std::fs::remove_file(self.outside("filler")).unwrap();
    }

    pub fn process(&self, pid: u32) -> Option<Process> {
        Process::inside(&self.root, pid)
    }

    pub fn processes(&self) -> Vec<Process> {
        let holder = self.holder.as_ref().map(Child::id);
        processes::all()
            .filter(|&pid| Some(pid) != holder)
            .filter_map(|pid| self.process(pid))
            .collect()
    }

    pub fn with_role(&self, role: &Role) -> Option<Process> {
        self.processes().into_iter().find(|process| process.role == *role)
    }

    pub fn kill_everything(&self) {
        loop {
            let all = self.processes();
            if all.is_empty() {
                return;
            }
            for signal in [Signal::STOP, Signal::KILL] {
                all.iter().for_each(|process| _ = process.signal(signal));
            }
            all.iter().filter(|it| it.is_alive()).for_each(|it| processes::wait_for_end(it.pid));
        }
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.kill_everything();
        if let Some(holder) = &mut self.holder {
            let _ = (holder.kill(), holder.wait());
        }
    }
}
