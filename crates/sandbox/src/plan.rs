//! Decides one launch's policy from what is on the disk.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::OpenOptions;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use lumbridge_core::{Problem, environment};

use crate::inside::Branches;
use crate::{Access, Platform, Policy, checkout, credentials};

/// Other programs' sockets and temporary files are in these.
const PRIVATE_ON_LINUX: [&str; 3] = ["/tmp", "/var/tmp", "/run"];
/// What name lookups and NixOS need of `/run`.
const NEEDED_FROM_RUN: [&str; 3] =
    ["/etc/resolv.conf", "/run/current-system", "/run/opengl-driver"];
/// Builds fail if they cannot write these, and others would run what a sandbox left in the real ones.
const CACHES: [&str; 2] = [".cache", ".npm"];

/// Above the user's. The keys are out of reach, and the rest would write the shared git folder.
const GIT_SETTINGS: &str = "'commit.gpgsign=false' 'gc.auto=0' 'maintenance.auto=false' 'rerere.enabled=false' 'core.fsmonitor=false'";

/// What an agent keeps outside its worktree.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub writable: Vec<PathBuf>,
    /// Within `writable`: what would make the agent run something the next time that it starts.
    pub protected: Vec<PathBuf>,
    /// What it must write and could do the same with. It gets a copy of a file, and for a folder a
    /// private one that shows the real one's entries.
    pub copied: Vec<PathBuf>,
}

/// Paths are absolute. Those that do not exist are passed over.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub worktree: PathBuf,
    /// Full refs that it must not move.
    pub branches: Vec<String>,
    /// Whether this system lets the first process write branches on the others' behalf.
    pub has_clerk: bool,
    pub home: PathBuf,
    /// An empty folder for this launch.
    pub own_folder: PathBuf,
    pub network: bool,
    pub state: State,
    /// The user's own choices, which are above the built-in ones.
    pub writable: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    /// Agents' other accounts. They are hidden as credentials are.
    pub logins: Vec<PathBuf>,
    /// Lumbridge's files. Only a rule for something inside one shows any of it.
    pub secret: Vec<PathBuf>,
    /// Programs and their folders: readable even under `/tmp`.
    pub programs: Vec<PathBuf>,
    /// What runs outside any sandbox: never writable.
    pub trusted: Vec<PathBuf>,
    /// Sockets that something listens on.
    pub sockets: Vec<PathBuf>,
    pub variables: BTreeMap<OsString, OsString>,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub policy: Policy,
    /// Absent if it is too broad to be written.
    pub worktree: Option<PathBuf>,
    /// Present if the first process is to write branches.
    pub branches: Option<Branches>,
    /// The protected branches, which are watched in case they move after all.
    pub watched: Vec<String>,
    pub notes: Vec<String>,
    pub set_variables: Vec<(&'static str, OsString)>,
}

impl Plan {
    pub const UNSET_VARIABLES: &[&str] = &credentials::VARIABLES;

    pub fn new(request: &Request, platform: Platform) -> Result<Self, Problem> {
        let mut plan = Self {
            policy: Policy::new(platform, request.network),
            worktree: None,
            branches: None,
            watched: Vec::new(),
            notes: Vec::new(),
            set_variables: vec![(environment::SANDBOX, "1".into())],
        };
        let home = request.home.canonicalize().unwrap_or_else(|_| request.home.clone());
        plan.make_private(request, &home)?;
        plan.open_worktree(request, &home)?;
        plan.keep_state(request)?;
        plan.apply_choices(request, &home)?;
        if let Some(top) = plan.worktree.clone() {
            checkout::confine(&mut plan, &top, request)?;
        }
        request.trusted.iter().for_each(|path| plan.policy.protect(path));
        let named = [&request.home, &request.worktree].into_iter().chain(&request.secret);
        let named = named.chain(&request.programs).chain(&request.writable);
        named.chain(&request.readable).for_each(|path| plan.policy.keep_links(path));
        plan.leave_out_replaced_files();
        let mut git = request.variable("GIT_CONFIG_PARAMETERS").unwrap_or_default().to_owned();
        git.extend([if git.is_empty() { "" } else { " " }, GIT_SETTINGS].map(OsStr::new));
        plan.set_variables.push(("GIT_CONFIG_PARAMETERS", git));
        Ok(plan)
    }

    fn make_private(&mut self, request: &Request, home: &Path) -> Result<(), Problem> {
        let policy = &mut self.policy;
        if policy.platform == Platform::MacOs {
            let temporary = request.own_folder.join("tmp");
            make_folder(&temporary)?;
            policy.hide("/private/tmp".as_ref());
            request.variable("TMPDIR").iter().for_each(|folder| policy.hide(folder.as_ref()));
            policy.set(policy.resolve(&temporary).unwrap_or(temporary.clone()), Access::Write);
            self.set_variables.push(("XDG_CACHE_HOME", temporary.join("cache").into()));
            self.set_variables.push(("TMPDIR", temporary.into()));
            return Ok(());
        }
        let private =
            PRIVATE_ON_LINUX.iter().filter_map(|path| Path::new(path).canonicalize().ok());
        private.for_each(|folder| policy.set(folder, Access::Scratch));
        self.set_variables.push(("TMPDIR", "/tmp".into()));
        for path in NEEDED_FROM_RUN.map(Path::new) {
            policy.reveal(path);
            policy.keep_links(path);
        }
        let for_git = ["XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"];
        let for_git = for_git.iter().filter_map(|name| request.variable(name)).map(Path::new);
        let shown = [home, &home.join(".gitconfig")].map(Path::to_owned);
        let shown = shown.iter().chain(&request.programs).map(PathBuf::as_path);
        shown.chain(for_git).for_each(|path| policy.reveal(path));
        let caches = CACHES.iter().map(|name| home.join(name));
        for cache in caches.chain(request.variable("XDG_CACHE_HOME").map(Into::into)) {
            let cache = policy.resolve(&cache).filter(|it| it.is_dir() && !home.starts_with(it));
            cache.into_iter().for_each(|cache| policy.set(cache, Access::Scratch));
        }
        request.programs.iter().for_each(|path| policy.reveal(path));
        if !home.join(".cache").exists() && request.variable("XDG_CACHE_HOME").is_none() {
            self.set_variables.push(("XDG_CACHE_HOME", "/tmp/cache".into()));
        }
        Ok(())
    }

    fn open_worktree(&mut self, request: &Request, home: &Path) -> Result<(), Problem> {
        let failed = |error| Problem::io(format!("open {}", request.worktree.display()), &error);
        let top = request.worktree.canonicalize().map_err(failed)?;
        let is_system =
            PRIVATE_ON_LINUX.iter().chain(&["/", "/etc", "/usr", "/var", "/private/tmp"]);
        if top == home || is_system.map(Path::new).any(|folder| folder == top) {
            let top = top.display();
            self.notes.push(format!("{top} is too broad to be written; start in a project"));
            return Ok(());
        }
        let is_secret = |path: &PathBuf| self.policy.resolve(path).is_some_and(|it| it == top);
        let holds_it =
            |path: PathBuf| self.policy.resolve(&path).is_some_and(|it| top.starts_with(it));
        if request.secret.iter().any(is_secret) || known_credentials(request, home).any(holds_it) {
            return Err(Problem::refused(format!("a sandbox hides {}", top.display()))
                .hint("start in another folder"));
        }
        self.policy.set(&top, Access::Write);
        // Its start-up files would run outside.
        if home.starts_with(&top) {
            self.policy.protect(home);
        }
        self.worktree = Some(top);
        Ok(())
    }

    fn keep_state(&mut self, request: &Request) -> Result<(), Problem> {
        for path in &request.state.writable {
            // An agent that has never run would make it, and cannot in a read-only home.
            if !path.exists() {
                make_folder(path)?;
            }
            self.policy.resolve(path).into_iter().for_each(|it| self.policy.set(it, Access::Write));
            self.policy.keep_links(path);
        }
        for path in &request.state.protected {
            if self.policy.platform == Platform::Linux {
                make_blank_settings(path)?;
            }
            self.policy.protect(path);
        }
        for (index, path) in request.state.copied.iter().enumerate() {
            // An earlier run could have left a link there, to be shown what it leads to.
            let is_planted =
                path.is_symlink() && request.state.writable.iter().any(|it| path.starts_with(it));
            let Some(real) = self.policy.resolve(path).filter(|_| !is_planted) else { continue };
            if self.policy.platform == Platform::MacOs {
                self.policy.set(real, Access::Write);
            } else if real.is_dir() {
                self.policy.show_entries(&real, Access::Scratch);
            } else if real.is_file() {
                let copy = request.own_folder.join(format!("copy-{index}"));
                std::fs::copy(&real, &copy)
                    .map_err(|error| Problem::io(format!("copy {}", real.display()), &error))?;
                self.policy.set(real, Access::WriteFrom(copy));
            }
        }
        Ok(())
    }

    fn apply_choices(&mut self, request: &Request, home: &Path) -> Result<(), Problem> {
        let policy = &mut self.policy;
        let real = |policy: &Policy, paths: &[PathBuf]| -> Vec<PathBuf> {
            paths.iter().filter_map(|path| policy.resolve(path)).collect()
        };
        let (readable, writable) =
            (real(policy, &request.readable), real(policy, &request.writable));
        if writable.iter().any(|path| path.parent().is_none()) {
            return Err(Problem::invalid("a sandbox cannot make / writable")
                .hint("name the folders that it needs in sandbox.writable"));
        }
        for path in &readable {
            if !policy.shows(path) {
                policy.set(path, Access::Read);
            }
        }
        writable.iter().for_each(|path| policy.set(path, Access::Write));
        let own_state = real(policy, &request.state.writable);
        let is_chosen = |path: &PathBuf| readable.contains(path) || writable.contains(path);
        let is_own = |path: &PathBuf| own_state.iter().any(|state| path.starts_with(state));
        let mut credentials = real(policy, &request.logins);
        credentials.retain(|login| {
            let mut needed = own_state.iter().chain(&self.worktree).map(PathBuf::as_path);
            !home.starts_with(login) && !needed.any(|path| path.starts_with(login))
        });
        credentials.extend(real(policy, &known_credentials(request, home).collect::<Vec<_>>()));
        let credentials = credentials.iter().filter(|path| !is_chosen(path) && !is_own(path));
        credentials
            .chain(&request.hidden)
            .chain(&request.secret)
            .for_each(|path| policy.hide(path));
        // Under `/tmp` these are out of sight already, but would seem to be writable.
        for folder in real(policy, &request.secret).into_iter().filter(|path| path.is_dir()) {
            policy.set(folder, Access::Hidden);
        }
        // A read-only mount does not stop a connection.
        for socket in real(policy, &request.sockets) {
            let is_beside_chosen = socket.parent().is_some_and(|it| is_chosen(&it.to_owned()));
            if !is_chosen(&socket) && !is_beside_chosen {
                policy.hide(&socket);
            }
        }
        Ok(())
    }

    /// Shows such a file's folder entry by entry, so that the file is not there to be uncovered.
    fn leave_out_replaced_files(&mut self) {
        let policy = &mut self.policy;
        let is_replaced =
            |path: &Path| credentials::OFTEN_REPLACED.iter().any(|it| path.ends_with(it));
        let folders: Vec<PathBuf> = (policy.rules())
            .filter(|(path, access)| **access == Access::HiddenFile && is_replaced(path))
            .filter_map(|(path, _)| path.parent().map(Path::to_owned))
            .filter(|folder| {
                policy.platform == Platform::Linux && *policy.of(folder) == Access::Read
            })
            .collect();
        folders.iter().for_each(|folder| policy.show_entries(folder, Access::Hidden));
    }
}

impl Request {
    fn variable(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(OsStr::new(name)).map(OsString::as_os_str).filter(|it| !it.is_empty())
    }
}

fn known_credentials(request: &Request, home: &Path) -> impl Iterator<Item = PathBuf> {
    let configs = [Some(home.join(".config")), request.variable("XDG_CONFIG_HOME").map(Into::into)];
    let in_config = (configs.into_iter().flatten())
        .flat_map(|folder| credentials::IN_CONFIG.iter().map(move |name| folder.join(name)));
    let named = ["SSH_AUTH_SOCK", "XAUTHORITY", "XDG_RUNTIME_DIR", "GNUPGHOME", "KUBECONFIG"];
    let named = named.into_iter().filter_map(|name| request.variable(name)).map(PathBuf::from);
    // A runtime folder that is also the home, or holds the work, is no runtime folder.
    let is_apart = |path: &PathBuf| !home.starts_with(path) && !request.worktree.starts_with(path);
    (credentials::IN_HOME.iter().map(|name| home.join(name)))
        .chain(in_config)
        .chain(named.filter(is_apart))
}

/// Only a file that exists can be made read-only, so missing settings become ones that say nothing.
fn make_blank_settings(path: &Path) -> Result<(), Problem> {
    let blank = match path.extension().and_then(OsStr::to_str) {
        Some("json") => "{}\n",
        Some("toml") => "",
        _ => return Ok(()),
    };
    let made = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path);
    match made.and_then(|mut file| file.write_all(blank.as_bytes())) {
        Err(error) if !matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::NotFound) => {
            Err(Problem::io(format!("make {}", path.display()), &error))
        }
        _ => Ok(()),
    }
}

pub(crate) fn make_folder(path: &Path) -> Result<(), Problem> {
    std::fs::create_dir_all(path)
        .map_err(|error| Problem::io(format!("make {}", path.display()), &error))
}
