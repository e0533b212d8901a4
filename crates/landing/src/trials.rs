//! Finds which of a repository's checkouts would conflict with their bases and with each other. What
//! it writes goes into an object folder of its own, and only what has changed is tried again.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lumbridge_core::Problem;
use lumbridge_diff::quote_path;
use lumbridge_git::Git;
use lumbridge_git::refs::short_name;
use lumbridge_git::status::{self, entries};
use tempfile::TempDir;

use crate::advance::landing_branch;
use crate::merge::{Landed, Merged, merge, merge_each, standing};
use crate::scratch::borrow_objects;
use crate::work::Work;

/// After about this much, the objects are thrown away and everything is tried afresh.
const MAX_WRITTEN_BYTES: u64 = 512 << 20;
/// A guess at the trees and commits of one snapshot or merge.
const BYTES_PER_STEP: u64 = 64 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subject {
    pub id: String,
    pub path: PathBuf,
    pub base_ref: String,
    pub head: String,
    /// The paths that differ from `head`, tracked ones first.
    pub uncommitted: Arc<[PathBuf]>,
    /// Changes whenever its files may have.
    pub version: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Collision {
    Base { name: String, files: Vec<String> },
    Other { id: String, files: Vec<String> },
}

#[derive(Clone, Default)]
struct Tried {
    version: u64,
    work: Work,
    /// A commit of `work`, made when it is first needed.
    snapshot: Option<String>,
    base: String,
    /// Nothing if it has all of its base.
    on_base: Option<Merged>,
    /// What it changes.
    paths: BTreeSet<PathBuf>,
}

pub struct Trials {
    common_dir: PathBuf,
    objects: TempDir,
    written: u64,
    tried: HashMap<String, Tried>,
    /// The paths with conflicts, by the two commits.
    pairs: HashMap<(String, String), Vec<String>>,
}

impl Trials {
    /// Keeps its objects in a new folder inside `place`, until it is dropped.
    pub fn new(common_dir: &Path, place: &Path) -> Result<Self, Problem> {
        let objects = tempfile::Builder::new().prefix("trials-").tempdir_in(place);
        let objects = objects.and_then(|it| borrow_objects(it.path(), common_dir).map(|()| it));
        Ok(Self {
            common_dir: common_dir.to_owned(),
            objects: objects
                .map_err(|error| Problem::io(format!("write in {}", place.display()), &error))?,
            written: 0,
            tried: HashMap::new(),
            pairs: HashMap::new(),
        })
    }

    /// Whether it should give way to a new one.
    pub fn is_spent(&self, common_dir: &Path) -> bool {
        self.written > MAX_WRITTEN_BYTES || self.common_dir != common_dir
    }

    /// Each subject's collisions, its base first. A subject that cannot be read costs only itself:
    /// it has none, and is passed to `failed`.
    pub fn run(
        &mut self,
        repository: &Git,
        subjects: &[Subject],
        landed: &[Landed],
        mut failed: impl FnMut(&Subject, Problem),
    ) -> Result<HashMap<String, Vec<Collision>>, Problem> {
        let git = repository.clone().with("GIT_OBJECT_DIRECTORY", self.objects.path());
        let (mut before, mut bases) = (std::mem::take(&mut self.tried), BTreeMap::new());
        let (mut found, mut live) = (HashMap::new(), Vec::new());
        for subject in subjects {
            let base = bases.entry(&subject.base_ref);
            let base = base.or_insert_with(|| newest_base(repository, &subject.base_ref)).clone();
            let collisions: &mut Vec<Collision> = found.entry(subject.id.clone()).or_default();
            let attempt = base.and_then(|base| {
                let Some((name, commit)) = base else { return Ok(None) };
                let known = before.remove(&subject.id).unwrap_or_default();
                let tried = self.against_base(&git, subject, known, commit, landed)?;
                if let Some(Merged::Conflicts(files)) = tried.on_base.clone() {
                    collisions.push(Collision::Base { name, files });
                }
                Ok(Some(tried))
            });
            match attempt {
                Ok(tried) => live.extend(tried.map(|tried| (subject, tried))),
                Err(problem) => failed(subject, problem),
            }
        }
        let mut meetings = Vec::new();
        for (one, other) in (0..live.len()).flat_map(|one| (0..one).map(move |other| (other, one)))
        {
            let shared = shared_paths(&live[one].1.paths, &live[other].1.paths);
            if shared.is_empty() {
                continue;
            }
            // Each is tried as it would land, so that neither is blamed for what the base did.
            let is_clean = |tried: &Tried| !matches!(tried.on_base, Some(Merged::Conflicts(_)));
            let (first, second) = (&live[one].1, &live[other].1);
            let level = first.base == second.base && is_clean(first) && is_clean(second);
            let commits = [one, other].map(|index| {
                let (subject, tried) = &mut live[index];
                match &tried.on_base {
                    Some(Merged::Clean(commit)) if level => Some(commit.clone()),
                    _ => self.snapshot(&git, subject, tried).map_err(|it| failed(subject, it)).ok(),
                }
            });
            if let [Some(ours), Some(theirs)] = commits {
                meetings.push(([one, other], (ours, theirs), Some(shared).filter(|_| !level)));
            }
        }
        self.try_pairs(&git, meetings.iter().map(|(_, commits, _)| commits).collect())?;
        for ([one, other], commits, only) in meetings {
            let mut files = self.pairs.get(&commits).cloned().unwrap_or_default();
            files.retain(|file| only.as_ref().is_none_or(|shared| shared.contains(file)));
            for (own, with) in
                [(one, other), (other, one)].into_iter().filter(|_| !files.is_empty())
            {
                let collision =
                    Collision::Other { id: live[with].0.id.clone(), files: files.clone() };
                found.entry(live[own].0.id.clone()).or_default().push(collision);
            }
        }
        self.tried = live.into_iter().map(|(subject, tried)| (subject.id.clone(), tried)).collect();
        Ok(found)
    }

    fn against_base(
        &mut self,
        git: &Git,
        subject: &Subject,
        known: Tried,
        base: String,
        landed: &[Landed],
    ) -> Result<Tried, Problem> {
        let work = match known.version == subject.version && known.work.head == subject.head {
            true => known.work.clone(),
            false => Work::read(&subject.path, &subject.head, &subject.uncommitted),
        };
        if work == known.work && base == known.base {
            return Ok(Tried { version: subject.version, ..known });
        }
        let snapshot = known.snapshot.filter(|_| work == known.work);
        let mut tried =
            Tried { version: subject.version, work, snapshot, base, ..Tried::default() };
        let ours = standing(git, &tried.base, &subject.head, landed)?.ours;
        let fork = match subject.head == ours {
            true => Some(ours.clone()),
            false => git.merge_base(&ours, &subject.head)?,
        };
        let Some(fork) = fork else { return Ok(tried) };
        tried.paths = changed(git, &fork, &subject.head)?;
        tried.paths.extend(tried.work.paths().map(Path::to_owned));
        if fork != ours && !tried.paths.is_empty() {
            let snapshot = self.snapshot(git, subject, &mut tried)?;
            self.written += BYTES_PER_STEP;
            tried.on_base = Some(match merge(git, &ours, &snapshot)? {
                Merged::Clean(tree) => {
                    tried.paths = changed(git, &tried.base, &tree)?;
                    Merged::Clean(git.commit_tree(
                        &tree,
                        "Trial",
                        &[tried.base.clone(), snapshot],
                    )?)
                }
                conflicts => conflicts,
            });
        }
        Ok(tried)
    }

    fn snapshot(&mut self, git: &Git, of: &Subject, tried: &mut Tried) -> Result<String, Problem> {
        if let Some(snapshot) = &tried.snapshot {
            return Ok(snapshot.clone());
        }
        self.written += BYTES_PER_STEP + tried.work.bytes();
        Ok(tried.snapshot.insert(tried.work.commit(&git.at(&of.path))?).clone())
    }

    /// Merges those that are new, and forgets the others that it knew.
    fn try_pairs(&mut self, git: &Git, wanted: BTreeSet<&(String, String)>) -> Result<(), Problem> {
        self.pairs.retain(|pair, _| wanted.contains(pair));
        let new = wanted.into_iter().filter(|pair| !self.pairs.contains_key(pair));
        let new: Vec<(&str, &str)> = new.map(|(ours, theirs)| (&**ours, &**theirs)).collect();
        self.written += BYTES_PER_STEP * new.len() as u64;
        for ((ours, theirs), merged) in new.iter().zip(merge_each(git, &new)?) {
            let files = if let Merged::Conflicts(files) = merged { files } else { Vec::new() };
            self.pairs.insert((ours.to_string(), theirs.to_string()), files);
        }
        Ok(())
    }
}

/// Its name and commit. Nothing if it is gone.
fn newest_base(git: &Git, base_ref: &str) -> Result<Option<(String, String)>, Problem> {
    let is_local = base_ref.starts_with(lumbridge_git::refs::HEADS);
    let branch = (!is_local).then(|| landing_branch(git, base_ref).ok()).flatten();
    let full_ref = branch.as_deref().unwrap_or(base_ref);
    Ok(git.base(full_ref)?.and_then(|base| {
        let commit =
            if base.newest == full_ref { base.commits.first() } else { base.commits.last() };
        Some((short_name(&base.newest).to_owned(), commit?.clone()))
    }))
}

fn changed(git: &Git, from: &str, to: &str) -> Result<BTreeSet<PathBuf>, Problem> {
    if from == to {
        return Ok(BTreeSet::new());
    }
    let listed = git.call(["diff-tree", "-r", "-z", "--name-only", from, to]).run()?;
    Ok(entries(&listed).map(|path| status::path(path).to_owned()).collect())
}

/// Those that both change, or that one has as a file and the other as a folder.
fn shared_paths(one: &BTreeSet<PathBuf>, other: &BTreeSet<PathBuf>) -> BTreeSet<String> {
    let (few, many) = if one.len() < other.len() { (one, other) } else { (other, one) };
    let shared = few.iter().filter_map(|path| {
        let after = many.range::<Path, _>((Bound::Included(&**path), Bound::Unbounded)).next();
        let at_or_under = after.filter(|next| next.starts_with(path)).map(|_| &**path);
        at_or_under.or_else(|| path.ancestors().find(|folder| many.contains(*folder)))
    });
    shared.map(|path| quote_path(path.as_os_str().as_encoded_bytes())).collect()
}
