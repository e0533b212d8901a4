//! What is stored of a workspace.

use std::path::PathBuf;

use lumbridge_core::Problem;
use lumbridge_git::refs::HEADS;
use lumbridge_git::worktrees;
use lumbridge_workspace::activation::Activation;
use lumbridge_workspace::observe::Observation;
use lumbridge_workspace::preserve::Copied;
use lumbridge_workspace::recovery::Saved;
use lumbridge_workspace::settings::Choices;
use lumbridge_workspace::start::Start;
use serde::{Deserialize, Serialize};

use crate::store::Stored;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Repository,
    Worktree,
    #[default]
    Directory,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub id: String,
    pub host_id: String,
    pub kind: Kind,
    /// Free of links, and always UTF-8.
    pub path: PathBuf,
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
    /// Of `git_dir`, or of a plain folder itself: what it keeps when it is moved.
    pub stamp: String,
    /// A worktree's.
    pub repository_id: String,
    pub adopted: bool,
    pub missing: bool,
    pub created_at: i64,
    pub observation: Option<Observation>,
    pub observed_at: Option<i64>,
    /// The full ref or commit that its work is measured against.
    pub base: Option<String>,
    /// The repository's, when `base` was set.
    pub default_branch: String,
    pub purpose: Option<Purpose>,
    /// Present if Lumbridge made it.
    pub origin: Option<Origin>,
    pub port: Option<u16>,
    pub activation: Activation,
    /// What went wrong when nobody was there to be told, and when.
    pub remarks: Vec<(Problem, i64)>,
    /// A repository's hold for its worktrees too.
    pub choices: Choices,
    pub tombstone: Option<Tombstone>,
    pub sandbox: super::sandboxing::Sandboxing,
}

/// The task that names a workspace to its scripts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Purpose {
    pub task_id: String,
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub request_id: String,
    pub start: Start,
    /// False from before the first file is made until the last.
    pub finished: bool,
    /// The work that is being put back.
    pub restoring: Option<Saved>,
    /// That work is back, and the user may have changed it since.
    pub restored: bool,
    pub copied: Copied,
    pub submodule_commits: Vec<String>,
}

/// What a request asks to have deleted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Deletion {
    pub request_id: String,
    /// Otherwise it is only forgotten.
    pub files: bool,
    pub discard: bool,
    pub branch: bool,
}

/// A deletion that was accepted. Once it has finished, it is what a restore starts from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tombstone {
    pub deletion: Deletion,
    pub branch: String,
    pub branch_tip: Option<String>,
    pub branch_deleted: bool,
    /// Set before any file is removed.
    pub saved: Option<Saved>,
    pub warnings: Vec<String>,
    /// Why the last attempt stopped.
    pub problem: Option<Problem>,
    pub at: i64,
    pub finished: bool,
}

/// How the folder at a worktree's path stands to its record.
#[derive(Debug, PartialEq, Eq)]
pub enum Link {
    Whole(PathBuf),
    /// The folder is there, and the repository has no git folder for it.
    Forgotten,
    /// It is gone, or something else is there.
    Absent,
}

impl Stored for Record {
    const TABLE: &'static str = "workspaces";

    fn key(&self) -> &str {
        &self.id
    }
}

impl Record {
    pub fn name(&self) -> String {
        self.purpose.as_ref().map_or_else(|| self.folder_name(), |purpose| purpose.name.clone())
    }

    /// `shop` for `shop`, `shop.git` and `shop/.bare`.
    pub fn folder_name(&self) -> String {
        let mut names = self.path.iter().rev().map(|name| name.to_string_lossy());
        let name =
            names.find(|name| !(self.is_bare() && name.starts_with('.'))).unwrap_or_default();
        lumbridge_core::text::one_line(
            name.strip_suffix(".git").filter(|_| self.is_bare()).unwrap_or(&name),
        )
    }

    pub fn path_text(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }

    pub fn is_bare(&self) -> bool {
        self.kind == Kind::Repository && self.path == self.git_dir
    }

    pub fn is_unfinished(&self) -> bool {
        self.origin.as_ref().is_some_and(|origin| !origin.finished)
    }

    /// Only its verb may touch it: scans pass it by.
    pub fn is_in_flux(&self) -> bool {
        self.is_unfinished() || self.tombstone.is_some()
    }

    pub fn is_deleted(&self) -> bool {
        self.tombstone.as_ref().is_some_and(|tombstone| tombstone.finished)
    }

    pub fn has_saved_work(&self) -> bool {
        self.tombstone
            .as_ref()
            .and_then(|tombstone| tombstone.saved.as_ref())
            .is_some_and(Saved::has_work)
    }

    /// The one that is checked out. Empty when HEAD is detached.
    pub fn branch(&self) -> &str {
        match (&self.observation, &self.origin) {
            (Some(seen), _) => seen.full_ref.strip_prefix(HEADS).unwrap_or_default(),
            (None, Some(origin)) => &origin.start.branch,
            (None, None) => "",
        }
    }

    /// How messages name it.
    pub fn label(&self) -> String {
        format!("{} \"{}\"", if self.purpose.is_some() { "task" } else { "workspace" }, self.name())
    }

    /// Reads the disk.
    pub fn link(&self) -> Link {
        let Some(git_dir) = worktrees::git_dir_of(&self.path) else { return Link::Absent };
        if self.is_unfinished() && git_dir.starts_with(&self.common_dir) {
            return Link::Whole(git_dir);
        }
        let is_another =
            || worktrees::linked(&self.common_dir).iter().any(|linked| linked.path == self.path);
        match worktrees::stamp(&git_dir) {
            _ if git_dir != self.git_dir => Link::Absent,
            Some(stamp) if stamp == self.stamp => Link::Whole(git_dir),
            _ if is_another() => Link::Absent,
            _ => Link::Forgotten,
        }
    }

    pub fn require_usable(&self) -> Result<(), Problem> {
        if self.tombstone.is_some() {
            Err(Problem::refused(format!("{} is being deleted", self.label()))
                .hint("wait for that, or finish it with `rm`; `restore` then brings it back"))
        } else if self.missing {
            let message =
                format!("the folder of {} is missing: {}", self.label(), self.path.display());
            Err(Problem::refused(message).hint("put it back; if it has moved, `lumbridge workspace add NEW-PATH`; or delete it with `rm`"))
        } else {
            Ok(())
        }
    }
}
