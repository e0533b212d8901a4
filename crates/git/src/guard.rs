//! Keeps git from running what a sandboxed program left in a checkout.
//!
//! Git runs hooks, which may be in the checkout or read it; helpers that the configuration names;
//! and another git in each nested repository, with that one's configuration.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use lumbridge_core::text::one_line;
use lumbridge_core::{Problem, ProblemKind};
use lumbridge_home::shortage;

use crate::{Git, worktrees};

/// While this names a checkout, the gits that git starts for its submodules do nothing.
pub const TOP: &str = "LUMBRIDGE_GIT_TOP";

/// Git finds this first when it starts another git. It sets `GIT_DIR` so for a submodule.
const STAND_IN: &str = r#"#!/bin/sh
[ -n "$LUMBRIDGE_GIT_TOP" ] && [ "$GIT_DIR" = .git ] && [ ! . -ef "$LUMBRIDGE_GIT_TOP" ] && exit 0
exec "$LUMBRIDGE_GIT" "$@"
"#;

/// The one hook that stays. Without it a push would leave the large files behind.
const PRE_PUSH: &str = r#"#!/bin/sh
[ -d "$(git rev-parse --git-common-dir)/lfs" ] && command -v git-lfs >/dev/null || exit 0
exec git lfs pre-push "$@"
"#;

const WITHHELD: &str = "echo 'this driver would run what a sandbox wrote' >&2; false";

/// The last parts of the keys that `git init`, `git clone` and everyday use write. None runs anything.
const HARMLESS: &[&str] = &[
    "active",
    "autocrlf",
    "bare",
    "defaultbranch",
    "email",
    "fetch",
    "filemode",
    "gpgsign",
    "ignorecase",
    "logallrefupdates",
    "merge",
    "name",
    "objectformat",
    "precomposeunicode",
    "rebase",
    "refstorage",
    "remote",
    "repositoryformatversion",
    "symlinks",
    "url",
];

/// Programs that look for what to run in the current folder.
const RUNNERS: [&str; 14] = [
    "-m", "bun", "bundle", "cargo", "deno", "go", "just", "make", "npm", "npx", "pnpm", "poetry",
    "uv", "yarn",
];

#[derive(Clone, Debug)]
pub struct Checkout {
    pub top: PathBuf,
    /// Its repository's git folder, which no sandbox writes.
    pub common_dir: PathBuf,
    /// False for one that no sandbox has written, though it may lie in one that has.
    pub is_guarded: bool,
}

/// Variables, and then settings.
type Precautions = (Vec<(&'static str, OsString)>, Vec<(String, OsString)>);

pub struct Guard {
    checkouts: Vec<Checkout>,
    /// Where it keeps its scripts.
    folder: PathBuf,
    known: Mutex<HashMap<PathBuf, Result<Precautions, Problem>>>,
}

impl Guard {
    pub fn new(checkouts: Vec<Checkout>, folder: PathBuf) -> Self {
        Self { checkouts, folder, known: Mutex::default() }
    }

    /// `git` has no guard. Nothing if its folder needs none.
    pub(crate) fn apply(&self, git: &Git) -> Result<Option<Git>, Problem> {
        let holders = self.checkouts.iter().filter(|it| git.folder().starts_with(&it.top));
        let innermost = holders.max_by_key(|it| it.top.as_os_str().len());
        let Some(checkout) = innermost.filter(|it| it.is_guarded) else { return Ok(None) };
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let remembered = known().get(git.folder()).cloned();
        let precautions = remembered.unwrap_or_else(|| self.precautions(git, checkout));
        known().insert(git.folder().to_owned(), precautions.clone());
        let (variables, settings) = precautions?;
        let is_set = |name: &str| git.variables().contains_key(std::ffi::OsStr::new(name));
        let variables = variables.iter().filter(|(name, _)| *name != TOP || !is_set(TOP));
        let git = variables.fold(git.clone(), |git, (name, value)| git.with(name, value));
        Ok(Some(settings.iter().fold(git, |git, (key, value)| git.configured(key, value))))
    }

    fn precautions(&self, git: &Git, checkout: &Checkout) -> Result<Precautions, Problem> {
        require_no_links(checkout)?;
        let tools = self.tools(git)?;
        let top = git.folder().ancestors().find(|folder| folder.join(".git").exists());
        let top = top.unwrap_or(git.folder());
        let mut settings = vec![
            ("core.hooksPath".to_owned(), tools.join("hooks").into()),
            ("core.fsmonitor".into(), "false".into()),
            ("protocol.ext.allow".into(), "never".into()),
        ];
        let listing = git.call(["config", "--list", "--show-origin", "-z"]).output()?.text();
        let mut fields = listing.split('\0');
        while let Some((origin, entry)) = fields.next().zip(fields.next()) {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, ""));
            let (section, name) = key.rsplit_once('.').unwrap_or_default();
            let file = origin.strip_prefix("file:").map(|file| top.join(file));
            let file = file.map(|file| file.canonicalize().unwrap_or(file));
            let is_users = |file: &PathBuf| {
                !file.starts_with(&checkout.top)
                    || (checkout.common_dir.is_absolute() && file.starts_with(&checkout.common_dir))
            };
            if let Some(file) = file.filter(|file| !is_users(file) && !HARMLESS.contains(&name)) {
                let what = format!("{} sets {}", file.display(), one_line(key));
                return Err(refusal(&what, checkout));
            }
            let is_driver = ["clean", "smudge", "process", "textconv", "driver", "command", "cmd"];
            if (is_driver.contains(&name) || key == "diff.external") && reads_checkout(value, top) {
                settings.push((key.into(), WITHHELD.into()));
                // Otherwise git would store the file unfiltered.
                let required = (format!("{section}.required"), "true".into());
                settings.extend(section.starts_with("filter.").then_some(required));
            }
        }
        let variables = vec![
            ("GIT_EXEC_PATH", tools.join("bin").into()),
            ("LUMBRIDGE_GIT", git.executable().into()),
            (TOP, top.into()),
        ];
        Ok((variables, settings))
    }

    /// Links to git's own programs, with the stand-in for `git`, and the folder of hooks.
    fn tools(&self, git: &Git) -> Result<PathBuf, Problem> {
        static MADE: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(git.executable());
        let tools = self.folder.join(format!("{hash:016x}"));
        let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
        if !made.contains(&tools) {
            let programs = PathBuf::from(git.within("/".as_ref()).call(["--exec-path"]).text()?);
            make_tools(&tools, &programs)
                .map_err(|error| Problem::io(format!("write in {}", tools.display()), &error))?;
            made.insert(tools.clone());
        }
        // Git would pass over a stand-in that is gone, or is on a `noexec` mount.
        if let Err(error) = rustix::fs::access(tools.join("bin/git"), rustix::fs::Access::EXEC_OK) {
            made.remove(&tools);
            return Err(Problem::io(format!("run programs in {}", tools.display()), &error.into()));
        }
        Ok(tools)
    }
}

fn make_tools(tools: &Path, programs: &Path) -> io::Result<()> {
    for (name, text) in [("bin/git", STAND_IN), ("hooks/pre-push", PRE_PUSH)] {
        let path = tools.join(name);
        if std::fs::read_to_string(&path).ok().as_deref() != Some(text) {
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            std::fs::write(&path, text)?;
        }
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o700))?;
    }
    for program in programs.read_dir()?.flatten().filter(|program| program.file_name() != "git") {
        let link = tools.join("bin").join(program.file_name());
        if link.read_link().ok() != Some(program.path()) {
            let _ = std::fs::remove_file(&link);
            std::os::unix::fs::symlink(program.path(), link)?;
        }
    }
    Ok(())
}

/// Whether a command of the user's seems to take its code from the folder that it runs in.
fn reads_checkout(command: &str, top: &Path) -> bool {
    let words = command.split([' ', '\t', '"', '\'', ';', '=', '<', '>', '|', '&', '(', ')']);
    words
        .filter(|word| !word.is_empty() && !word.starts_with(['/', '~']))
        .any(|word| word.starts_with("./") || RUNNERS.contains(&word) || top.join(word).is_file())
        || command.contains("--show-toplevel")
        || command.contains("PWD")
}

/// Git writes its index, logs and messages through links, to wherever they lead.
fn require_no_links(checkout: &Checkout) -> Result<(), Problem> {
    let is_linked = |dir: &PathBuf| dir.parent() == Some(&checkout.common_dir.join("worktrees"));
    let Some(git_dir) = worktrees::git_dir_of(&checkout.top).filter(is_linked) else {
        return Ok(());
    };
    let odd = |path: &Path| refusal(&format!("{} is not a plain file", path.display()), checkout);
    let mut folders = vec![git_dir.clone()];
    while let Some(folder) = folders.pop() {
        for entry in shortage::outlast(|| folder.read_dir()).into_iter().flatten().flatten() {
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => {
                    folders.extend(Some(entry.path()).filter(|it| *it != git_dir.join("modules")))
                }
                Ok(kind) if !kind.is_file() && entry.file_name() != "fsmonitor--daemon.ipc" => {
                    return Err(odd(&entry.path()));
                }
                _ => {}
            }
        }
    }
    let head = shortage::read_to_string(git_dir.join("HEAD")).unwrap_or_default();
    let branch = Path::new(head.trim_end().strip_prefix("ref: refs/heads/").unwrap_or_default());
    let parts = branch.ancestors().filter(|part| !part.as_os_str().is_empty());
    let mut files = parts.flat_map(|part| {
        ["refs/heads", "logs/refs/heads"].map(|folder| checkout.common_dir.join(folder).join(part))
    });
    files.find(|file| file.is_symlink()).map_or(Ok(()), |file| Err(odd(&file)))
}

fn refusal(what: &str, checkout: &Checkout) -> Problem {
    let message = format!("git is not run here: {what}, and a sandbox may have written that");
    Problem::new(ProblemKind::Denied, message).hint(format!(
        "remove it, or look at it and run `lumbridge workspace trust {}`",
        checkout.top.display()
    ))
}
