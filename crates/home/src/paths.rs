//! The files of one instance.

use std::fs::{DirBuilder, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use lumbridge_core::{Problem, SessionId};

use crate::{short_path, user};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Home {
    data: PathBuf,
    config: PathBuf,
    /// Chosen with `LUMBRIDGE_HOME`.
    explicit: bool,
}

fn is_foreign(folder: &Path) -> bool {
    folder.metadata().is_ok_and(|metadata| metadata.uid() != user::uid())
}

fn foreign(folder: &Path) -> Problem {
    let name = user::name().unwrap_or_else(|| user::uid().to_string());
    Problem::refused(format!("{} belongs to another user", folder.display())).hint(format!(
        "if it holds your data, give it back to {name} with `sudo chown -R`; if not, set \
         LUMBRIDGE_HOME to a folder of your own"
    ))
}

impl Home {
    pub fn from_env() -> Result<Self, Problem> {
        if let Some(folder) = std::env::var_os("LUMBRIDGE_HOME").filter(|value| !value.is_empty()) {
            return std::path::absolute(folder)
                .map(Self::at)
                .map_err(|error| Problem::io("resolve LUMBRIDGE_HOME", &error));
        }
        let home = user::home_folder()?;
        if cfg!(target_os = "macos") {
            let folder = home.join("Library/Application Support/ai.karti.lumbridge");
            return Ok(Self { explicit: false, ..Self::at(folder) });
        }
        let xdg = |variable: &str, default: &str| {
            let set = std::env::var_os(variable).map(PathBuf::from);
            set.filter(|path| path.is_absolute()).unwrap_or(home.join(default)).join("lumbridge")
        };
        Ok(Self {
            data: xdg("XDG_DATA_HOME", ".local/share"),
            config: xdg("XDG_CONFIG_HOME", ".config").join("config.toml"),
            explicit: false,
        })
    }

    /// The instance that keeps everything in one folder, given as an absolute path.
    pub fn at(folder: PathBuf) -> Self {
        Self { config: folder.join("config.toml"), data: folder, explicit: true }
    }

    /// The variables that lead another process to this instance.
    pub fn environment(&self) -> Vec<(&'static str, std::ffi::OsString)> {
        let value = |name| match name {
            "LUMBRIDGE_HOME" => self.explicit.then(|| self.data.clone().into_os_string()),
            _ => std::env::var_os(name),
        };
        let names = lumbridge_core::environment::INSTANCE.into_iter();
        names.filter_map(|name| Some((name, value(name)?))).collect()
    }

    /// Makes the folders, and checks that nobody else can enter those with sockets and history.
    pub fn prepare(&self) -> Result<(), Problem> {
        for folder in [self.run(), self.sessions(), self.logs()] {
            let failed = |error: io::Error| {
                let problem = Problem::io(format!("use {}", folder.display()), &error);
                match error.kind() {
                    io::ErrorKind::PermissionDenied if is_foreign(&self.data) => {
                        foreign(&self.data)
                    }
                    io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                        problem.hint("set LUMBRIDGE_HOME to a folder that you can write")
                    }
                    _ => problem,
                }
            };
            crate::durable::folder(&folder).map_err(failed)?;
            let metadata = folder.metadata().map_err(failed)?;
            if metadata.uid() != user::uid() {
                return Err(foreign(if is_foreign(&self.data) { &self.data } else { &folder }));
            }
            if metadata.mode() & 0o077 != 0 {
                std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o700))
                    .map_err(failed)?;
            }
        }
        Ok(())
    }

    pub fn data(&self) -> &Path {
        &self.data
    }

    pub fn config_file(&self) -> &Path {
        &self.config
    }

    /// The user's manifests of agent programs.
    pub fn harnesses(&self) -> PathBuf {
        self.config.with_file_name("harnesses")
    }

    /// A folder for each live terminal agent, named by its session.
    pub fn agents(&self) -> PathBuf {
        self.run().join("agents")
    }

    /// Where `lumbridge hook` leaves its reports.
    pub fn hook_reports(&self, id: &SessionId) -> PathBuf {
        self.agents().join(id.as_str()).join("reports")
    }

    /// A copy of the last configuration that could be read.
    pub fn last_good_config(&self) -> PathBuf {
        self.run().join("last-good-config.toml")
    }

    /// Where `lumbridge host install`, on another machine, puts the executables.
    pub fn installed(&self) -> PathBuf {
        self.data.join("bin")
    }

    /// Used only when the user chooses it over the keyring.
    pub fn secrets_file(&self) -> PathBuf {
        self.data.join("secrets.enc")
    }

    pub fn database(&self) -> PathBuf {
        self.data.join("state.db")
    }

    /// A copy of the host's id, for when the database is lost.
    pub fn host_id_file(&self) -> PathBuf {
        self.data.join("host-id")
    }

    /// Damaged databases, and what restores have replaced. Only the user deletes them.
    pub fn set_aside(&self) -> PathBuf {
        self.data.join("set-aside")
    }

    /// While this exists, the next runtime checks the database in full before it starts.
    pub fn suspect_marker(&self) -> PathBuf {
        self.run().join("check-database")
    }

    /// Space set aside so that sessions can be ended and removed on a full disk.
    pub fn reserve(&self) -> PathBuf {
        self.data.join("reserve")
    }

    pub fn logs(&self) -> PathBuf {
        self.data.join("logs")
    }

    pub fn runtime_log(&self) -> PathBuf {
        self.logs().join("runtime.log")
    }

    /// Where tasks' worktrees go, unless the configuration says otherwise.
    pub fn worktrees(&self) -> PathBuf {
        self.data().join("worktrees")
    }

    /// The files that were saved from deleted worktrees, outside git.
    pub fn recovery(&self) -> PathBuf {
        self.data().join("recovery")
    }

    /// The user's own packs, beside the configuration file.
    pub fn packs(&self) -> PathBuf {
        self.config.with_file_name("packs")
    }

    /// A folder for each verification.
    pub fn evidence(&self) -> PathBuf {
        self.data.join("evidence")
    }

    /// A folder of screenshots for each project.
    pub fn baselines(&self) -> PathBuf {
        self.data.join("baselines")
    }

    /// Throw-away checkouts, and the objects of trial merges.
    pub fn scratch(&self) -> PathBuf {
        self.data.join("scratch")
    }

    pub fn sessions(&self) -> PathBuf {
        self.data.join("sessions")
    }

    pub fn session(&self, id: &SessionId) -> PathBuf {
        self.sessions().join(id.as_str())
    }

    /// Sockets, locks and the owner's token.
    pub fn run(&self) -> PathBuf {
        self.data.join("run")
    }

    pub fn runtime_lock(&self) -> PathBuf {
        self.run().join("runtime.lock")
    }

    pub fn revival_lock(&self) -> PathBuf {
        self.run().join("revival.lock")
    }

    /// While this exists, no unattended work runs. It is empty, so a full disk can take it.
    pub fn halt_marker(&self) -> PathBuf {
        self.data().join("halted")
    }

    /// While this exists, only a user's command starts the runtime.
    pub fn stop_marker(&self) -> PathBuf {
        self.run().join("stopped")
    }

    pub fn owner_token(&self) -> PathBuf {
        self.run().join("token")
    }

    pub fn keeper_lock(&self, id: &SessionId) -> PathBuf {
        self.run().join(format!("{id}.keeper"))
    }

    /// Whether any session may still have a keeper.
    pub fn has_keepers(&self) -> bool {
        let mut entries = std::fs::read_dir(self.run()).into_iter().flatten().flatten();
        entries.any(|entry| entry.path().extension().is_some_and(|extension| extension == "keeper"))
    }

    pub fn runtime_socket(&self) -> io::Result<PathBuf> {
        self.socket("runtime.sock")
    }

    /// Where `lumbridge remote connect` brings another machine's link.
    pub fn link_socket(&self) -> io::Result<PathBuf> {
        self.socket("link.sock")
    }

    /// Where one run of ssh brings its questions.
    pub fn question_socket(&self, run: &str) -> io::Result<PathBuf> {
        self.socket(&format!("{run}.ask"))
    }

    /// Holds nothing but a second socket of the runtime's, so a sandbox can be shown all of it.
    pub fn sandbox_door(&self) -> PathBuf {
        self.run().join("door")
    }

    pub fn sandbox_socket(&self) -> io::Result<PathBuf> {
        self.socket("door/runtime.sock")
    }

    /// A folder for each run of a sandboxed session.
    pub fn sandboxes(&self) -> PathBuf {
        self.run().join("sandboxes")
    }

    pub fn keeper_socket(&self, id: &SessionId) -> io::Result<PathBuf> {
        self.socket(&format!("{id}.sock"))
    }

    /// A link to whichever SSH agent the user last called from.
    pub fn ssh_agent(&self) -> io::Result<PathBuf> {
        self.socket("ssh-agent.sock")
    }

    fn socket(&self, name: &str) -> io::Result<PathBuf> {
        Ok(short_path::for_sockets(self.run())?.join(name))
    }
}

/// Makes a folder and its parents, for this user alone.
pub fn private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Opens a file to read and write, making it for this user alone if it is missing.
pub fn private_file(path: &Path) -> io::Result<std::fs::File> {
    OpenOptions::new().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)
}
