//! Which of a workspace's sessions are sandboxed, and what it remembers of them.

use std::collections::{BTreeMap, BTreeSet};

use lumbridge_core::Problem;
use lumbridge_core::access::Principal;
use lumbridge_git::Git;
use lumbridge_git::guard::{Checkout, Guard};
use lumbridge_git::refs::{HEADS, REMOTES};
use lumbridge_home::config::Sandbox;
use serde::{Deserialize, Serialize};

use super::{Entry, Kind, Record, Workspaces};
use crate::sessions::{CallerEnv, LaunchSpec, Sandboxed};

/// Far more than can land between two looks at a branch.
const KEPT_LANDINGS: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sandboxing {
    /// Its task's choice, above the project's.
    pub chosen: Option<bool>,
    /// A sandbox has written it, so nothing in it is run outside one without the user's word.
    pub guarded: bool,
    /// By session.
    pub watches: BTreeMap<String, BranchWatch>,
    pub moved: Option<Moved>,
    /// In a repository: the latest moves that landings set out to make, oldest first.
    pub landed: Vec<Landed>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Landed {
    pub full_ref: String,
    pub from: String,
    pub to: String,
}

/// The protected branches, for one run of a sandboxed session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BranchWatch {
    pub run: u32,
    /// The commit that each was last seen at.
    pub tips: BTreeMap<String, String>,
}

/// A move of a protected branch that may have come from the sandbox.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moved {
    pub problem: Problem,
    pub full_ref: String,
    pub from: String,
    #[serde(default)]
    pub to: String,
    pub at: i64,
}

impl Workspaces {
    /// The configuration's, with the project's own above it. A repository's files have no say.
    pub fn sandbox_settings(&self, record: Option<&Record>) -> Sandbox {
        let config = self.config.load().config.sandbox.clone();
        let Some(record) = record else { return config };
        let of = |record: &Record| record.choices.sandbox(config.clone());
        self.get(&record.repository_id).map_or_else(|| of(record), |root| root.read(of))
    }

    pub fn sandboxes_by_default(&self, record: &Record) -> bool {
        record.sandbox.chosen.unwrap_or_else(|| self.sandbox_settings(Some(record)).default)
    }

    /// The user's own shells in the main checkout stay outside, since they could not commit.
    pub(super) fn wants_sandbox(&self, spec: &LaunchSpec) -> bool {
        let entry = self.get(&spec.workspace_id).or_else(|| self.holding(spec.cwd.as_ref()));
        let is_agent = !spec.owner.is_empty();
        match entry.map(|entry| entry.record()) {
            Some(record) if is_agent || record.kind == Kind::Worktree => {
                self.sandboxes_by_default(&record)
            }
            Some(record) => record.sandbox.chosen.unwrap_or_default(),
            None => is_agent && self.sandbox_settings(None).default,
        }
    }

    /// A script is the user's, but what it runs may be an agent's.
    pub(super) fn sandbox_for_scripts(&self, record: &Record) -> Option<Sandboxed> {
        let is_default = record.kind == Kind::Worktree && self.sandboxes_by_default(record);
        (record.sandbox.guarded || is_default).then(Sandboxed::default)
    }

    pub async fn require_sandbox(&self, caller: &CallerEnv) -> Result<(), Problem> {
        self.sessions.require_sandbox(caller).await
    }

    pub async fn change_sandboxing(
        &self,
        entry: &Entry,
        change: impl FnOnce(&mut Sandboxing),
    ) -> Result<(), Problem> {
        self.commit(entry, |record| change(&mut record.sandbox)).await
    }

    /// The local branches that a worktree's work is to land on, whether or not they exist.
    pub fn protected_branches(&self, record: &Record) -> Vec<String> {
        let root = self.get(&record.repository_id).map(|it| it.record());
        let of_main = root.as_ref().and_then(|it| it.observation.as_ref()).map(|it| &it.full_ref);
        let local = |full_ref: &String| match full_ref.strip_prefix(REMOTES) {
            Some(name) => Some(format!("{HEADS}{}", name.split_once('/')?.1)),
            None => full_ref.starts_with(HEADS).then(|| full_ref.clone()),
        };
        let names = record.base.iter().chain([&record.default_branch]).chain(of_main);
        let names = names.filter(|_| record.kind == Kind::Worktree).filter_map(local);
        names.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Stored before the branch moves, so that the move is never taken for a sandbox's.
    pub async fn expect_landing(&self, repository: &Entry, landed: Landed) -> Result<(), Problem> {
        let note = |it: &mut Sandboxing| {
            it.landed.retain(|known| *known != landed);
            it.landed.push(landed);
            it.landed.drain(..it.landed.len().saturating_sub(KEPT_LANDINGS));
        };
        self.change_sandboxing(repository, note).await
    }

    pub(super) fn guarded(&self, git: Git) -> Git {
        let checkout = |record: &Record| {
            let (top, common_dir) = (record.path.clone(), record.common_dir.clone());
            let is_guarded = record.sandbox.guarded;
            (is_guarded || record.kind == Kind::Worktree).then_some(Checkout {
                top,
                common_dir,
                is_guarded,
            })
        };
        let all: Vec<Checkout> = self.all().iter().filter_map(|it| it.read(checkout)).collect();
        git.guarded(Guard::new(all, self.home.run().join("git-guard")))
    }

    pub(super) async fn vouch_for(&self, entry: &Entry) -> Result<(), Problem> {
        let path = entry.read(Record::path_text);
        let writes_it = |session: &lumbridge_api::v1::Session| {
            let worktree = session.sandbox.as_ref().map(|it| std::path::Path::new(&it.worktree));
            session.is_running() && worktree.is_some_and(|worktree| worktree.starts_with(&path))
        };
        if let Some(session) = self.sessions.list(&Principal::OWNER).into_iter().find(writes_it) {
            return Err(Problem::refused(format!(
                "\"{}\" still runs in its sandbox",
                session.name
            ))
            .hint(format!("end it first, with `lumbridge kill {}`", session.id)));
        }
        self.change_sandboxing(entry, |it| (it.guarded, it.moved) = (false, None)).await?;
        entry.files.wake();
        Ok(())
    }
}
