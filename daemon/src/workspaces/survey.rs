//! Follows a repository's git folder: adopts worktrees, notices those that moved or went, and has
//! a workspace scanned when a ref that it depends on changes.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use lumbridge_git::refs::{Branch, Branches};
use lumbridge_git::worktrees::{self, Linked, Location};
use tokio::task::block_in_place;
use walkdir::WalkDir;

use super::Workspaces;
use super::entry::Entry;
use super::record::{Kind, Link, Record};
use crate::sessions::CallerEnv;

/// What git writes in `locked` while it is still adding a worktree.
const BEING_ADDED: &str = "initializing";

impl Workspaces {
    pub(super) async fn follow_repository(self, entry: Arc<Entry>) {
        // A plain folder can become a repository.
        entry.until(|record| record.kind == Kind::Repository).await;
        let (workspaces, repository, known) = (self.clone(), entry.clone(), Arc::default());
        let look =
            move || workspaces.clone().look_at_git_folder(repository.clone(), Arc::clone(&known));
        self.on_events(entry.clone(), entry.git_files.clone(), look).await;
    }

    async fn look_at_git_folder(self, repository: Arc<Entry>, known: Arc<Mutex<Option<Branches>>>) {
        let (record, events) = (repository.record(), repository.git_files.take());
        let watched = block_in_place(|| {
            self.watcher.set(&repository.git_files, git_folders(&record), &events.reshaped)
        });
        self.survey(&repository).await;
        let Ok(git) = self.git(&CallerEnv::new()).await else { return };
        let Ok(branches) = block_in_place(|| git.at(&record.path).branches()) else { return };
        let before = known.lock().unwrap_or_else(PoisonError::into_inner).replace(branches.clone());
        let moved = before.as_ref().map_or_else(HashSet::new, |before| moved(before, &branches));
        let rules_changed = events.touched.contains(&record.common_dir.join("info"));
        for entry in self.worktrees_of(&repository).iter().chain([&repository]) {
            let concerned = |record: &Record| {
                let own_files = [record.git_dir.clone(), record.git_dir.join("reftable")];
                let seen = record.observation.as_ref();
                let own_refs = seen.map(|seen| &seen.full_ref).into_iter().chain(&record.base);
                let with_upstream =
                    |name| [Some(name), branches.get(name).map(|branch| &*branch.upstream)];
                own_files.iter().any(|folder| events.touched.contains(folder))
                    || own_refs
                        .flat_map(|name| with_upstream(name.as_str()))
                        .flatten()
                        .any(|name| moved.contains(name))
            };
            // The first look cannot tell what has moved since a scan that came before it.
            if rules_changed || before.is_none() || entry.read(concerned) {
                entry.files.wake();
            }
            if let Err(reason) = &watched {
                entry.update(|state| state.live.unwatched = Some(reason.clone()));
            }
        }
    }

    /// Makes the records of a repository's worktrees match the disk.
    pub(super) async fn survey(&self, repository: &Arc<Entry>) {
        let _listing = repository.repository.lock().await;
        let _registering = self.registering.lock().await;
        let root = repository.record();
        if root.kind != Kind::Repository || repository.gone.is_cancelled() {
            return;
        }
        let mut unclaimed = block_in_place(|| worktrees::linked(&root.common_dir));
        for entry in self.worktrees_of(repository) {
            let record = entry.record();
            let found = block_in_place(|| whereabouts(&record, &unclaimed));
            unclaimed.retain(|linked| {
                found.as_ref().is_none_or(|found| found.git_dir != linked.git_dir)
            });
            // `git worktree move` empties this file before it writes the new place in it.
            let is_moving = || {
                unclaimed.iter().all(|linked| linked.git_dir != record.git_dir)
                    && record.git_dir.join("gitdir").is_file()
            };
            if record.is_in_flux()
                || (found.is_none() && record.adopted && block_in_place(is_moving))
            {
                continue;
            }
            let missing = found.is_none() && !block_in_place(|| record.path.is_dir());
            let stored = if found.is_none() && record.adopted {
                self.withdraw(&entry, None).await
            } else {
                self.commit(&entry, |record| {
                    record.missing = missing;
                    if let Some(Linked { git_dir, path }) = found {
                        let stamp = worktrees::stamp(&git_dir).unwrap_or_default();
                        // One that the user has made in its place is not Lumbridge's to delete.
                        record.origin.take_if(|origin| {
                            stamp != record.stamp
                                && !block_in_place(|| {
                                    worktrees::is_on(&git_dir, &origin.start.branch)
                                })
                        });
                        record.stamp = stamp;
                        (record.path, record.git_dir, record.common_dir) =
                            (path, git_dir, root.common_dir.clone());
                    }
                })
                .await
            };
            if stored.is_ok() && entry.read(|now| *now != record) {
                entry.files.wake();
            }
        }
        for Linked { git_dir, path } in
            unclaimed.into_iter().filter(|linked| block_in_place(|| self.is_adoptable(linked)))
        {
            let location = Location { top: path, git_dir, common_dir: root.common_dir.clone() };
            let record = Record {
                adopted: true,
                repository_id: root.id.clone(),
                ..self.located(Kind::Worktree, &location)
            };
            if let Err(problem) = self.insert(record, "").await {
                tracing::warn!("cannot adopt {}: {problem}", location.top.display());
            }
        }
    }

    fn is_adoptable(&self, linked: &Linked) -> bool {
        let stamp = worktrees::stamp(&linked.git_dir);
        let was_untracked = |record: &Record| {
            record.git_dir == linked.git_dir && Some(&record.stamp) == stamp.as_ref()
        };
        linked.path.to_str().is_some()
            && is_whole(linked)
            && worktrees::lock_reason(&linked.git_dir).is_none_or(|reason| reason != BEING_ADDED)
            && self.those(|record| record.path == linked.path).is_empty()
            && !self.deleted().values().any(was_untracked)
    }
}

fn is_whole(linked: &Linked) -> bool {
    worktrees::git_dir_of(&linked.path).as_ref() == Some(&linked.git_dir)
}

/// Where a worktree is now: where git says, where it was, or beside that under another name.
fn whereabouts(record: &Record, linked: &[Linked]) -> Option<Linked> {
    let is_own = |linked: &&Linked| {
        linked.git_dir.file_name() == record.git_dir.file_name()
            && worktrees::stamp(&linked.git_dir).as_ref() == Some(&record.stamp)
    };
    let own = linked.iter().find(is_own);
    let at = |path: PathBuf| {
        own.map(|own| Linked { git_dir: own.git_dir.clone(), path }).filter(is_whole)
    };
    let made_again =
        || linked.iter().find(|linked| linked.path == record.path && is_whole(linked)).cloned();
    let renamed = || {
        let parent =
            record.path.parent().filter(|_| own.is_some() && record.link() == Link::Absent);
        let is_folder = |path: &PathBuf| path.symlink_metadata().is_ok_and(|it| it.is_dir());
        lumbridge_home::shortage::entries(parent?).into_iter().filter(is_folder).find_map(at)
    };
    let found = own.and_then(|own| at(own.path.clone())).or_else(|| at(record.path.clone()));
    found.or_else(renamed).or_else(made_again).filter(|found| found.path.to_str().is_some())
}

/// The refs that are new, gone, at another commit or following another upstream.
fn moved(before: &Branches, after: &Branches) -> HashSet<String> {
    let mut left: HashMap<&str, &Branch> =
        before.0.iter().map(|branch| (&*branch.full_ref, branch)).collect();
    let changed = after.0.iter().filter(|branch| left.remove(&*branch.full_ref) != Some(branch));
    let mut names: HashSet<String> = changed.map(|branch| branch.full_ref.clone()).collect();
    names.extend(left.into_keys().map(Into::into));
    names
}

/// Those that hold HEADs, indexes, branches and ignore rules, in either format of refs.
fn git_folders(repository: &Record) -> HashSet<PathBuf> {
    let common = &repository.common_dir;
    let folders = |top: &Path, depth| {
        let walk = WalkDir::new(top)
            .max_depth(depth)
            .into_iter()
            .filter_entry(|entry| entry.file_type().is_dir());
        walk.flatten().map(walkdir::DirEntry::into_path)
    };
    let mut wanted: HashSet<PathBuf> =
        folders(&common.join("worktrees"), 1).chain(folders(common, 0)).collect();
    let tables: Vec<PathBuf> = wanted.iter().map(|git_dir| git_dir.join("reftable")).collect();
    wanted.extend(
        tables
            .iter()
            .chain(&[common.join("info"), common.join("refs")])
            .flat_map(|top| folders(top, 0)),
    );
    wanted.extend(
        ["refs/heads", "refs/remotes"]
            .iter()
            .flat_map(|top| folders(&common.join(top), usize::MAX)),
    );
    wanted
}
