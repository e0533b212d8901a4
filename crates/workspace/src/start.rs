//! What a new worktree starts from: its branch, its first commit, and the base that its work is
//! measured against. Apart from a fetch, working that out changes nothing.

use std::time::Duration;

use lumbridge_core::{Problem, text};
use lumbridge_git::refs::{self, Branches, HEADS, REMOTES, short_name};
use lumbridge_git::{Git, explain};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum From {
    /// Nothing: the default branch.
    Base(Option<String>),
    Checkout(String),
    PullRequest(u32),
}

pub struct Wish {
    pub from: From,
    pub branch: Option<String>,
    /// Made into a free name if no branch is given.
    pub suggested_branch: String,
    /// The project's choice of default base.
    pub default_base: Option<String>,
    pub fetch: bool,
    /// Branches that other creations are about to make.
    pub reserved: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Start {
    /// Empty for a detached HEAD.
    pub branch: String,
    pub commit: String,
    /// The branch does not exist yet.
    pub new_branch: bool,
    /// A new branch's remote, and its ref there.
    pub upstream: Option<(String, String)>,
    /// A full ref, or a commit.
    pub base: String,
    pub default_branch: String,
    pub pull_request: Option<u32>,
}

struct Planner<'a> {
    git: &'a Git,
    wish: &'a Wish,
    branches: Branches,
}

pub fn plan(git: &Git, wish: &Wish) -> Result<Start, Problem> {
    let planner = Planner { git, wish, branches: git.branches()? };
    let default = default_base(git, &planner.branches, wish.default_base.as_deref())?;
    let mut start = match &wish.from {
        From::Base(None) => planner.at_base(default.clone())?,
        From::Base(Some(name)) => planner.at_base(resolve(git, &planner.branches, name)?)?,
        From::Checkout(name) => planner.existing(name)?,
        From::PullRequest(number) => planner.pull_request(*number, &default)?,
    };
    if start.base.is_empty() {
        // Against itself, a branch would show no commits.
        let is_default = default == format!("{HEADS}{}", start.branch);
        start.base = if is_default { start.commit.clone() } else { default.clone() };
    }
    Ok(Start { default_branch: default, ..start })
}

/// What to measure a checkout that exists against, and the default branch.
pub fn base_of(
    repository: &Git,
    checkout: &Git,
    chosen: Option<String>,
) -> Result<(String, String), Problem> {
    let default = default_base(repository, &repository.branches()?, chosen.as_deref())?;
    let head = checkout.commit_of("HEAD")?.ok_or_else(refs::no_commits)?;
    let is_default = checkout.head_ref()?.as_ref() == Some(&default);
    Ok((if is_default { head } else { default.clone() }, default))
}

fn default_base(git: &Git, branches: &Branches, chosen: Option<&str>) -> Result<String, Problem> {
    match (chosen, git.default_branch(branches)?) {
        (Some(name), _) => resolve(git, branches, name),
        (None, Some(full_ref)) => Ok(full_ref),
        (None, None) => git.commit_of("HEAD")?.ok_or_else(refs::no_commits),
    }
}

/// A full ref if the name is a branch's, and otherwise a commit.
fn resolve(git: &Git, branches: &Branches, name: &str) -> Result<String, Problem> {
    let remote = format!("{REMOTES}{name}");
    if let Some(branch) = branches.local(name).or(branches.get(&remote)).or(branches.get(name)) {
        return Ok(if branch.target.is_empty() { &branch.full_ref } else { &branch.target }.clone());
    }
    let commit = if name.contains('\0') { None } else { git.commit_of(name)? };
    let on_remote = || branches.on_remotes(name).first().map(|branch| branch.full_ref.clone());
    commit.or_else(on_remote).ok_or_else(|| {
        Problem::not_found(format!("there is no branch, tag or commit called {name:?}"))
            .hint("check the name, or run `git fetch` first")
    })
}

/// A remote, and the ref there that a local or remote branch follows.
fn source_of(branches: &Branches, full_ref: &str) -> Option<(String, String, String)> {
    let branch = branches.get(full_ref)?;
    let same_name =
        || branches.on_remotes(short_name(full_ref)).first().map(|found| &found.full_ref);
    let tracking = match (full_ref.starts_with(REMOTES), &branch.upstream) {
        (true, _) => &branch.full_ref,
        (false, upstream) if upstream.is_empty() => same_name()?,
        (false, upstream) => upstream,
    };
    let (remote, name) = tracking.strip_prefix(REMOTES)?.split_once('/')?;
    Some((remote.to_owned(), format!("{HEADS}{name}"), tracking.clone()))
}

fn fetch(git: &Git, remote: &str, from: &str, to: &str) -> Result<(), Problem> {
    let call = git.call([
        "fetch",
        "--progress",
        "--no-tags",
        "--no-write-fetch-head",
        "--no-recurse-submodules",
    ]);
    call.args(["--no-auto-gc", "--", remote, &format!("+{from}:{to}")]).run().map(drop)
}

impl Planner<'_> {
    fn at_base(&self, mut base: String) -> Result<Start, Problem> {
        let branch = self.new_branch(&self.wish.suggested_branch)?;
        if self.wish.fetch {
            let never_fetched =
                self.git.remotes()?.into_iter().next().zip(base.strip_prefix(HEADS));
            let never_fetched = never_fetched.map(|(remote, name)| {
                (remote.clone(), base.clone(), format!("{REMOTES}{remote}/{name}"))
            });
            let (remote, from, tracking) =
                source_of(&self.branches, &base).or(never_fetched).ok_or_else(|| {
                    Problem::refused(format!(
                        "{} has no remote to be fetched from",
                        short_name(&base)
                    ))
                    .hint("leave out --fetch")
                })?;
            fetch(self.git, &remote, &from, &tracking)?;
            if self.git.divergence(&base, &tracking)?.1 > 0 {
                base = tracking;
            }
        }
        let commit = self.git.commit_of(&base)?.ok_or_else(refs::no_commits)?;
        Ok(Start { branch, commit, new_branch: true, base, ..Start::default() })
    }

    fn existing(&self, name: &str) -> Result<Start, Problem> {
        let name = name.strip_prefix(HEADS).unwrap_or(name);
        let named_remote = self
            .branches
            .get(&format!("{REMOTES}{name}"))
            .filter(|_| self.branches.local(name).is_none());
        let name = named_remote.and(name.split_once('/')).map_or(name, |(_, rest)| rest);
        if let Some(local) = self.branches.local(name) {
            self.require_free(name)?;
            return Ok(Start {
                branch: name.to_owned(),
                commit: local.commit.clone(),
                ..Start::default()
            });
        }
        let remote =
            named_remote.or(self.branches.on_remotes(name).first().copied()).ok_or_else(|| {
                Problem::not_found(format!("there is no branch called {name:?}"))
                    .hint("check the name, or run `git fetch` first; --branch makes a new one")
            })?;
        self.require_new(name)?;
        Ok(Start {
            branch: name.to_owned(),
            commit: remote.commit.clone(),
            new_branch: true,
            upstream: source_of(&self.branches, &remote.full_ref)
                .map(|(remote, from, _)| (remote, from)),
            ..Start::default()
        })
    }

    fn pull_request(&self, number: u32, default: &str) -> Result<Start, Problem> {
        let mut remotes = self.git.remotes()?;
        // In a fork, that is where pull requests are.
        remotes.sort_by_key(|remote| remote != "upstream");
        let remote = remotes.first().ok_or_else(|| {
            Problem::refused("the repository has no remote to fetch a pull request from")
                .hint("add one with `git remote add`")
        })?;
        let names =
            [format!("refs/pull/{number}/head"), format!("refs/merge-requests/{number}/head")];
        let listing =
            self.git.call(["ls-remote", "--", remote, "refs/heads/*"]).args(&names).text()?;
        let listed: Vec<(&str, &str)> =
            listing.lines().filter_map(|line| line.split_once('\t')).collect();
        let &(commit, request) = listed
            .iter()
            .find(|(_, name)| names.iter().any(|wanted| wanted == name))
            .ok_or_else(|| {
                Problem::not_found(format!("{remote} has no pull request {number}"))
                    .hint("check the number")
            })?;
        // Its own branch, if the remote has that, so that a push updates the pull request.
        let mut heads = listed
            .iter()
            .filter(|(tip, _)| *tip == commit)
            .filter_map(|(_, name)| name.strip_prefix(HEADS));
        let is_base = |name: &str| default.ends_with(&format!("/{name}"));
        let own = heads.next().filter(|name| heads.next().is_none() && !is_base(name));
        let (from, to, suggested) = match own {
            Some(name) => {
                (format!("{HEADS}{name}"), format!("{REMOTES}{remote}/{name}"), name.to_owned())
            }
            None => (
                request.to_owned(),
                format!("refs/lumbridge/pull/{number}"),
                format!("pr-{number}"),
            ),
        };
        let branch = self.new_branch(&suggested)?;
        fetch(self.git, remote, &from, &to)?;
        Ok(Start {
            branch,
            commit: self.git.commit_of(&to)?.ok_or_else(refs::no_commits)?,
            new_branch: true,
            upstream: Some((remote.clone(), from)),
            pull_request: Some(number),
            ..Start::default()
        })
    }

    fn new_branch(&self, suggested: &str) -> Result<String, Problem> {
        // A remote's branch of the same name would be overwritten by the first push.
        let from_request = matches!(self.wish.from, From::PullRequest(_));
        let is_taken = |name: &str| {
            let above = |other: &str| name.len() > other.len();
            self.branches.in_the_way_of(name).is_some_and(|other| !above(other))
                || self.wish.reserved.iter().any(|reserved| reserved == name)
                || matches!(self.git.commit_of(&format!("refs/tags/{name}")), Ok(Some(_)))
                || !(from_request || self.branches.on_remotes(name).is_empty())
        };
        let name = self.wish.branch.clone().unwrap_or_else(|| text::free_name(suggested, is_taken));
        self.require_new(&name).map(|()| name)
    }

    fn require_new(&self, name: &str) -> Result<(), Problem> {
        self.git.check_branch_name(name)?;
        let reserved =
            self.wish.reserved.iter().map(String::as_str).find(|reserved| *reserved == name);
        match self.branches.in_the_way_of(name).or(reserved) {
            None => Ok(()),
            Some(other) if other == name => {
                self.require_free(name)?;
                Err(Problem::refused(format!("branch {name:?} already exists"))
                    .hint("work on it with --checkout, or choose another with --branch"))
            }
            Some(other) => {
                Err(Problem::refused(format!("git cannot have a branch {name:?} beside {other:?}"))
                    .hint("choose another with --branch"))
            }
        }
    }

    fn require_free(&self, name: &str) -> Result<(), Problem> {
        let full_ref = format!("{HEADS}{name}");
        let holder = self.git.checked_out()?.into_iter().find(|(taken, _)| *taken == full_ref);
        holder.map_or(Ok(()), |(_, folder)| Err(explain::checked_out(name, &folder)))
    }
}

/// Says so if the base is behind its remote: as of the last fetch, and as of now if the remote
/// answers within `wait`.
pub fn behind_remote(git: &Git, base: &str, wait: Duration) -> Option<String> {
    let (remote, from, tracking) = source_of(&git.branches().ok()?, base)?;
    let (name, theirs) = (short_name(base), short_name(&tracking));
    let lacks = |commit: &str| git.divergence(base, commit).map(|(_, behind)| behind as usize);
    let advice = "`task new --fetch` starts from the remote's";
    if let Ok(behind @ 1..) = lacks(&tracking) {
        return Some(format!(
            "the base {name} is {} behind {theirs}; {advice}",
            text::count(behind, "commit")
        ));
    }
    let asked = (!wait.is_zero())
        .then(|| git.call(["ls-remote", "--", &remote, &from]).patience(wait).text())?;
    let listing = asked.ok()?;
    let tip = listing.lines().find_map(|line| line.strip_suffix(&from))?.trim();
    let lazy = git.clone().with("GIT_NO_LAZY_FETCH", "1");
    let known = lazy.commit_of(tip).ok().flatten().is_some() && lacks(tip) == Ok(0);
    (!known).then(|| {
        format!(
            "the base {name} is behind its remote: {remote} has commits that are not fetched yet; {advice}"
        )
    })
}
