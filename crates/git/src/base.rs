//! What a branch's work is measured against: its base, and the base's own upstream.

use lumbridge_core::Problem;

use crate::Git;
use crate::refs::HEADS;

/// A local base is often behind its remote, whose commits are no more the branch's work than its own.
#[derive(Clone, Debug)]
pub struct Base {
    /// The ref, or its upstream if that has all its commits and more.
    pub newest: String,
    /// Of the ref, then of its upstream if that is elsewhere.
    pub commits: Vec<String>,
}

impl Git {
    /// Nothing if the ref is gone.
    pub fn base(&self, base_ref: &str) -> Result<Option<Base>, Problem> {
        let Some(commit) = self.commit_of(base_ref)? else { return Ok(None) };
        let mut base = Base { newest: base_ref.to_owned(), commits: vec![commit] };
        if let Some(upstream) = self.upstream_of(base_ref)?
            && let Some(commit) = self.commit_of(&upstream)?.filter(|its| *its != base.commits[0])
        {
            let is_ancestor = ["merge-base", "--is-ancestor", &base.commits[0], &commit];
            if self.call(is_ancestor).answer()?.is_some() {
                base.newest = upstream;
            }
            base.commits.push(commit);
        }
        Ok(Some(base))
    }

    /// The full ref that a local branch follows, which may not exist.
    pub fn upstream_of(&self, full_ref: &str) -> Result<Option<String>, Problem> {
        if !full_ref.starts_with(HEADS) {
            return Ok(None);
        }
        let upstream = self.call(["for-each-ref", "--count=1", "--format=%(upstream)", full_ref]);
        Ok(Some(upstream.text()?).filter(|upstream| !upstream.is_empty()))
    }

    /// The last commit that `head` shares with its base. Nothing if the histories do not meet.
    pub fn fork_point(&self, head: &str, base: &Base) -> Result<Option<String>, Problem> {
        self.call(["merge-base", head]).args(&base.commits).answer()
    }

    /// How many commits `tip` has that none of `others` has.
    pub fn count_beyond(&self, tip: &str, others: &[impl AsRef<str>]) -> Result<u32, Problem> {
        let others = others.iter().map(AsRef::as_ref);
        let count =
            self.call(["rev-list", "--count", tip, "--not"]).args(others).arg("--").text()?;
        Ok(count.parse().unwrap_or(0))
    }
}
