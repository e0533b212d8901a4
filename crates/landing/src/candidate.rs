//! Makes the commit that a base would point to if some work landed on it.

use lumbridge_core::Problem;
use lumbridge_git::Git;
use lumbridge_git::refs::short_name;
use serde::{Deserialize, Serialize};

use crate::merge::{Landed, Merged, contains, merge, standing, tree_of};

/// A squashed commit's message lists no more.
const LISTED_COMMITS: usize = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    #[default]
    Merge,
    Squash,
    Rebase,
}

impl Strategy {
    pub fn parse(name: &str) -> Option<Self> {
        let all = [("merge", Self::Merge), ("squash", Self::Squash), ("rebase", Self::Rebase)];
        all.into_iter().find(|(known, _)| *known == name).map(|(_, strategy)| strategy)
    }
}

pub struct Wish<'a> {
    pub base_ref: &'a str,
    /// The commit that `base_ref` points to.
    pub base: &'a str,
    pub commit: &'a str,
    pub strategy: Strategy,
    /// What the work is called.
    pub title: &'a str,
    /// Empty for one that is made from the title and the commits.
    pub message: &'a str,
    pub landed: &'a [Landed],
}

#[derive(Debug, PartialEq, Eq)]
pub enum Candidate {
    /// It descends from the base. A rebase whose commits do not apply one by one is a squash.
    Ready {
        commit: String,
        strategy: Strategy,
    },
    /// The base has the work already.
    Present,
    Conflicts(Vec<String>),
}

pub fn candidate(git: &Git, wish: &Wish<'_>) -> Result<Candidate, Problem> {
    let git = &git.durable();
    match git.merge_base(wish.base, wish.commit)? {
        Some(shared) if shared == wish.commit => return Ok(Candidate::Present),
        Some(_) => {}
        None => {
            let message = format!("it shares no history with {}", short_name(wish.base_ref));
            return Err(
                Problem::refused(message).hint("in a shallow clone, run `git fetch --unshallow`")
            );
        }
    }
    let onto = caught_up(git, wish)?;
    let standing = standing(git, &onto, wish.commit, wish.landed)?;
    let tree = match merge(git, &standing.ours, wish.commit)? {
        Merged::Clean(tree) => tree,
        Merged::Conflicts(paths) => return Ok(Candidate::Conflicts(paths)),
    };
    let author = Author::new(git)?;
    let message = |made: String| if wish.message.is_empty() { made } else { wish.message.into() };
    if wish.strategy == Strategy::Merge {
        let message = message(format!("Merge {}", wish.title));
        let commit = author.commit(&tree, &message, &[wish.base, wish.commit], None)?;
        return Ok(Candidate::Ready { commit, strategy: Strategy::Merge });
    } else if tree == tree_of(git, wish.base)? {
        return Ok(Candidate::Present);
    }
    let own = own_commits(
        git,
        wish.commit,
        &[std::slice::from_ref(&onto), &standing.taken[..]].concat(),
    )?;
    if wish.strategy == Strategy::Rebase
        && let Some(commit) = replay(&author, &onto, &own)?
        // What was changed in a merge commit is in none of the others.
        && tree_of(git, &commit)? == tree
    {
        return Ok(Candidate::Ready { commit, strategy: Strategy::Rebase });
    }
    let commit = match &own[..] {
        [only] => author.commit(&tree, &message(only.message.clone()), &[&onto], Some(only))?,
        _ => {
            let subject = |it: &Commit| format!("- {}\n", it.message.lines().next().unwrap_or(""));
            let listed: String = own.iter().take(LISTED_COMMITS).map(subject).collect();
            author.commit(&tree, &message(format!("{}\n\n{listed}", wish.title)), &[&onto], None)?
        }
    };
    Ok(Candidate::Ready { commit, strategy: Strategy::Squash })
}

/// The base, or further along its upstream if the work began there: those commits are not the work's.
fn caught_up(git: &Git, wish: &Wish<'_>) -> Result<String, Problem> {
    let upstream = git.upstream_of(wish.base_ref)?.map(|name| git.commit_of(&name)).transpose()?;
    let shared = upstream.flatten().map(|tip| git.merge_base(&tip, wish.commit)).transpose()?;
    Ok(match shared.flatten() {
        Some(shared) if contains(git, &shared, wish.base)? => shared,
        _ => wish.base.to_owned(),
    })
}

struct Commit {
    id: String,
    parent: String,
    /// Its author's name, address and date.
    author: [String; 3],
    message: String,
}

/// Oldest first, without merges.
fn own_commits(git: &Git, tip: &str, others: &[String]) -> Result<Vec<Commit>, Problem> {
    let list = git.call(["rev-list", "--reverse", "--topo-order", "--no-merges", "--date=raw"]);
    let format = "--format=%H%x00%P%x00%an%x00%ae%x00%ad%x00%B%x00";
    let list = list.args(["--no-commit-header", "--encoding=UTF-8", format, tip, "--not"]);
    let text = list.args(others).arg("--").text()?;
    let fields: Vec<&str> = text.split('\0').collect();
    let commit = |&[id, parent, name, address, date, message]: &[&str; 6]| Commit {
        id: id.trim().into(),
        parent: parent.into(),
        author: [name, address, date].map(Into::into),
        message: message.into(),
    };
    Ok(fields.as_chunks().0.iter().map(commit).collect())
}

/// Nothing if one of them conflicts. Those that come to change nothing are dropped.
fn replay(author: &Author<'_>, onto: &str, commits: &[Commit]) -> Result<Option<String>, Problem> {
    let (git, mut tip) = (author.git, onto.to_owned());
    for commit in commits {
        if commit.parent == tip {
            tip.clone_from(&commit.id);
            continue;
        } else if commit.parent.is_empty() {
            return Ok(None);
        }
        // Git 2.39 cannot be told a merge's base, so it is given a history that has the right one.
        let before = tree_of(git, &tip)?;
        let ours = git.commit_tree(&before, "The base", std::slice::from_ref(&commit.parent))?;
        match merge(git, &ours, &commit.id)? {
            Merged::Conflicts(_) => return Ok(None),
            Merged::Clean(tree) if tree == before => {}
            Merged::Clean(tree) => {
                tip = author.commit(&tree, &commit.message, &[&tip], Some(commit))?;
            }
        }
    }
    Ok(Some(tip))
}

/// Commits as the user would: in their name if they have one, and signed if they sign.
struct Author<'a> {
    git: &'a Git,
    has_name: bool,
    signs: bool,
}

impl<'a> Author<'a> {
    fn new(git: &'a Git) -> Result<Self, Problem> {
        let has_name = git.call(["var", "GIT_COMMITTER_IDENT"]).output()?.succeeded();
        let signs = git.call(["config", "--bool", "commit.gpgSign"]).answer()?;
        Ok(Self { git, has_name, signs: signs.is_some_and(|signs| signs == "true") })
    }

    fn commit(
        &self,
        tree: &str,
        message: &str,
        parents: &[&str],
        original: Option<&Commit>,
    ) -> Result<String, Problem> {
        let mut call = self.git.quietly(["-c", "i18n.commitEncoding=UTF-8", "commit-tree", tree]);
        for role in ["AUTHOR", "COMMITTER"].iter().filter(|_| !self.has_name) {
            call = call.env(&format!("GIT_{role}_NAME"), "Lumbridge");
            call = call.env(&format!("GIT_{role}_EMAIL"), "lumbridge@localhost");
        }
        let kept = original.iter().flat_map(|it| ["NAME", "EMAIL", "DATE"].iter().zip(&it.author));
        for (part, value) in kept {
            call = call.env(&format!("GIT_AUTHOR_{part}"), value);
        }
        let call = call.args(parents.iter().flat_map(|parent| ["-p", parent]));
        call.args(self.signs.then_some("-S")).stdin(format!("{}\n", message.trim_end())).text()
    }
}
