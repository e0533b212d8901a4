//! Branches, their upstreams, and which of them is the default.

use std::path::PathBuf;

use lumbridge_core::Problem;

use crate::Git;

pub const HEADS: &str = "refs/heads/";
pub const REMOTES: &str = "refs/remotes/";

const USUAL_DEFAULTS: [&str; 4] = ["main", "master", "trunk", "develop"];

/// For display only: two refs can have one short name.
pub fn short_name(full_ref: &str) -> &str {
    let prefixes = [HEADS, REMOTES, "refs/tags/"];
    prefixes.iter().find_map(|prefix| full_ref.strip_prefix(prefix)).unwrap_or(full_ref)
}

pub fn no_commits() -> Problem {
    Problem::refused("the repository has no commits, so a task has nothing to start from")
        .hint("make a first commit; `git commit --allow-empty -m Start` will do")
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Branch {
    pub full_ref: String,
    pub commit: String,
    /// A full ref, which may not exist. Empty if none is configured.
    pub upstream: String,
    /// "." for a local upstream.
    pub remote: String,
    /// What a symbolic ref, such as a remote's HEAD, stands for.
    pub target: String,
}

/// Local and remote branches.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Branches(pub Vec<Branch>);

impl Branches {
    /// Reads the lines that `Git::branches` asks for.
    pub fn parse(text: &str) -> Self {
        let branch = |line: &str| {
            let mut fields = line.splitn(5, ' ').map(str::to_owned);
            let [full_ref, commit, upstream, target, remote] =
                [(); 5].map(|()| fields.next().unwrap_or_default());
            Branch { full_ref, commit, upstream, remote, target }
        };
        Self(text.lines().map(branch).collect())
    }

    pub fn get(&self, full_ref: &str) -> Option<&Branch> {
        self.0.iter().find(|branch| branch.full_ref == full_ref)
    }

    pub fn local(&self, name: &str) -> Option<&Branch> {
        self.get(&format!("{HEADS}{name}"))
    }

    /// The branch that keeps a new one from having this name: itself, or one that git would store
    /// as a folder of it, or it of that.
    pub fn in_the_way_of(&self, name: &str) -> Option<&str> {
        let inside = |inner: &str, outer: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'))
        };
        let mut names = self.0.iter().filter_map(|branch| branch.full_ref.strip_prefix(HEADS));
        names.find(|other| {
            other.eq_ignore_ascii_case(name) || inside(other, name) || inside(name, other)
        })
    }

    /// The branch of this name on each remote, origin's first.
    pub fn on_remotes(&self, name: &str) -> Vec<&Branch> {
        let mut found: Vec<&Branch> = (self.0.iter())
            .filter(|branch| {
                let parts =
                    branch.full_ref.strip_prefix(REMOTES).and_then(|rest| rest.split_once('/'));
                parts.is_some_and(|(_, rest)| rest == name)
            })
            .collect();
        found.sort_by_key(|branch| !branch.full_ref.starts_with("refs/remotes/origin/"));
        found
    }

    /// What a remote calls its default, or else a usual name, or else `current`. The local branch
    /// is preferred to the remote's.
    pub fn default(&self, configured: Option<&str>, current: Option<&str>) -> Option<&Branch> {
        let named =
            |name: &str| self.local(name).or_else(|| self.on_remotes(name).first().copied());
        let of_remote = self.on_remotes("HEAD").into_iter().find_map(|head| {
            let (_, name) = head.target.strip_prefix(REMOTES)?.split_once('/')?;
            self.local(name).or_else(|| self.get(&head.target))
        });
        let current = current.and_then(|current| current.strip_prefix(HEADS));
        let usual = || configured.into_iter().chain(USUAL_DEFAULTS);
        let current_if_usual = current.filter(|current| usual().any(|name| name == *current));
        of_remote
            .or_else(|| current_if_usual.into_iter().chain(usual()).chain(current).find_map(named))
    }
}

impl Git {
    /// The most recently committed to first.
    pub fn branches(&self) -> Result<Branches, Problem> {
        let format =
            "--format=%(refname) %(objectname) %(upstream) %(symref) %(upstream:remotename)";
        let text =
            self.call(["for-each-ref", "--sort=-committerdate", format, HEADS, REMOTES]).text()?;
        Ok(Branches::parse(&text))
    }

    /// The full ref of the default branch.
    pub fn default_branch(&self, branches: &Branches) -> Result<Option<String>, Problem> {
        let (configured, current) = (self.config("init.defaultBranch")?, self.head_ref()?);
        // A bare clone has no remote HEAD: its own is a copy of that.
        let of_bare = current.as_deref().filter(|_| !self.folder().join(".git").exists());
        let found = of_bare.and_then(|current| branches.get(current));
        let found = found.or_else(|| branches.default(configured.as_deref(), current.as_deref()));
        Ok(found.map(|branch| branch.full_ref.clone()))
    }

    /// Nothing when HEAD is detached.
    pub fn head_ref(&self) -> Result<Option<String>, Problem> {
        self.call(["symbolic-ref", "--quiet", "HEAD"]).answer()
    }

    pub fn commit_of(&self, revision: &str) -> Result<Option<String>, Problem> {
        let call = self.call(["rev-parse", "--quiet", "--verify", "--end-of-options"]);
        call.arg(format!("{revision}^{{commit}}")).answer()
    }

    /// Nothing when the histories do not meet, as in a shallow clone they may not.
    pub fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>, Problem> {
        self.call(["merge-base", "--end-of-options", one, other]).answer()
    }

    /// How many commits each of the two has that the other lacks.
    pub fn divergence(&self, one: &str, other: &str) -> Result<(u32, u32), Problem> {
        let call = self.call(["rev-list", "--left-right", "--count", "--end-of-options"]);
        let text = call.args([&format!("{one}...{other}"), "--"]).text()?;
        let mut counts = text.split('\t').map(|count| count.parse().unwrap_or(0));
        Ok((counts.next().unwrap_or(0), counts.next().unwrap_or(0)))
    }

    pub fn config(&self, key: &str) -> Result<Option<String>, Problem> {
        self.call(["config", "--get", "--", key]).answer()
    }

    /// Origin first.
    pub fn remotes(&self) -> Result<Vec<String>, Problem> {
        let mut remotes: Vec<String> =
            self.call(["remote"]).text()?.lines().map(Into::into).collect();
        remotes.sort_by_key(|remote| remote != "origin");
        Ok(remotes)
    }

    /// Where git keeps one of its own files, such as "index" or "MERGE_HEAD".
    pub fn git_path(&self, name: &str) -> Result<PathBuf, Problem> {
        let output =
            self.call(["rev-parse", "--path-format=absolute", "--git-path", name]).run()?;
        Ok(crate::status::path(output.strip_suffix(b"\n").unwrap_or(&output)).to_owned())
    }

    pub fn check_branch_name(&self, name: &str) -> Result<(), Problem> {
        let reserved = name.starts_with('-') || name.contains('\0') || matches!(name, "HEAD" | "@");
        if reserved
            || self.call(["check-ref-format", &format!("{HEADS}{name}")]).answer()?.is_none()
        {
            return Err(Problem::invalid(format!("{name:?} cannot be a branch's name"))
                .hint("use letters, digits, dashes and slashes, and start with no dash"));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn branches(names: &[&str]) -> Branches {
        let branch = |name: &&str| {
            let (name, target) = name.split_once('>').unwrap_or((name, ""));
            Branch {
                full_ref: format!("refs/{name}"),
                target: format!("refs/{target}"),
                ..Branch::default()
            }
        };
        Branches(names.iter().map(branch).collect())
    }

    #[test]
    fn the_default_is_the_remotes_then_a_usual_name_then_the_current_one() {
        let default = |names: &[&str], current| {
            branches(names)
                .default(None, Some(current))
                .map(|found| short_name(&found.full_ref).to_owned())
        };
        let remote =
            ["heads/main", "remotes/origin/HEAD>remotes/origin/next", "remotes/origin/next"];
        assert_eq!(default(&remote, "refs/heads/main").unwrap(), "origin/next");
        assert_eq!(default(&[&remote[..], &["heads/next"]].concat(), "").unwrap(), "next");
        assert_eq!(default(&["heads/fix", "heads/master"], "refs/heads/fix").unwrap(), "master");
        assert_eq!(default(&["heads/trunk", "heads/master"], "refs/heads/trunk").unwrap(), "trunk");
        assert_eq!(default(&["heads/a", "heads/b"], "refs/heads/b").unwrap(), "b");
        assert_eq!(default(&[], "refs/heads/main"), None);
    }

    #[test]
    fn a_branch_blocks_the_names_above_and_below_it() {
        let branches = branches(&["heads/fix/login", "remotes/origin/docs"]);
        for name in ["fix", "fix/login", "Fix/Login", "fix/login/2"] {
            assert_eq!(branches.in_the_way_of(name), Some("fix/login"), "{name}");
        }
        assert_eq!(branches.in_the_way_of("fix/log").or(branches.in_the_way_of("docs")), None);
    }
}
