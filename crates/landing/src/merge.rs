//! Merges of commits that use no worktree, index or ref.

use std::collections::HashSet;

use lumbridge_core::Problem;
use lumbridge_diff::quote_path;
use lumbridge_git::Git;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Merged {
    /// A tree from `merge`, and a commit from `combine`.
    Clean(String),
    /// The paths, quoted if they are odd.
    Conflicts(Vec<String>),
}

/// Work that reached its base as other commits, so that git's history does not show it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Landed {
    pub commit: String,
    /// What the base was moved to.
    pub result: String,
}

/// Whether `commit` is `tip` or in its history.
pub fn contains(git: &Git, tip: &str, commit: &str) -> Result<bool, Problem> {
    Ok(git.call(["merge-base", "--is-ancestor", commit, tip]).answer()?.is_some())
}

pub fn tree_of(git: &Git, commit: &str) -> Result<String, Problem> {
    git.call(["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).text()
}

pub fn merge(git: &Git, ours: &str, theirs: &str) -> Result<Merged, Problem> {
    let merged = merge_each(git, &[(ours, theirs)])?.pop();
    merged.ok_or_else(|| Problem::internal("git merge-tree gave no result"))
}

/// One result for each pair of commit ids, from one run of git.
pub fn merge_each(git: &Git, pairs: &[(&str, &str)]) -> Result<Vec<Merged>, Problem> {
    if pairs.is_empty() {
        return Ok(Vec::new());
    }
    let input: String = pairs.iter().map(|(ours, theirs)| format!("{ours} {theirs}\n")).collect();
    let call = git.quietly(["merge-tree", "--write-tree", "--stdin", "-z", "--name-only"]);
    let output =
        call.args(["--no-messages", "--allow-unrelated-histories"]).stdin(input).slow().run()?;
    parse_merges(&output, pairs)
        .ok_or_else(|| Problem::internal("git merge-tree gave too few results"))
}

/// Reads what `git merge-tree --stdin` says of each pair: a status, a tree, the paths with
/// conflicts, and an empty field.
pub fn parse_merges(output: &[u8], pairs: &[(&str, &str)]) -> Option<Vec<Merged>> {
    let mut fields = output.split(|&byte| byte == 0);
    let read = |&(ours, theirs): &(&str, &str)| {
        let (status, tree) = (fields.next()?, fields.next()?);
        let paths = fields.by_ref().take_while(|field| !field.is_empty());
        // A file that a folder has displaced is named after its side.
        let plain = |path: &[u8]| {
            let without = |side: &str| path.strip_suffix(format!("~{side}").as_bytes());
            quote_path(without(ours).or(without(theirs)).unwrap_or(path))
        };
        let mut paths: Vec<String> = paths.map(plain).collect();
        paths.dedup();
        Some(match status {
            b"1" => Merged::Clean(String::from_utf8_lossy(tree).into()),
            _ => Merged::Conflicts(paths),
        })
    };
    pairs.iter().map(read).collect()
}

/// A commit that holds the work of all of these. One that has all the others is given as it is.
pub fn combine(git: &Git, commits: &[String], message: &str) -> Result<Merged, Problem> {
    let independent = git.call(["merge-base", "--independent"]).args(commits).text()?;
    let mut tips: HashSet<&str> = independent.lines().collect();
    let mut tips = commits.iter().filter(|commit| tips.remove(commit.as_str()));
    let first = tips.next().ok_or_else(|| Problem::internal("there is no commit to combine"))?;
    let (git, mut sum) = (git.durable(), first.clone());
    for tip in tips {
        sum = match merge(&git, &sum, tip)? {
            Merged::Clean(tree) => git.commit_tree(&tree, message, &[sum, tip.clone()])?,
            conflicts => return Ok(conflicts),
        };
    }
    Ok(Merged::Clean(sum))
}

/// How a base stands to a branch, some of whose commits it may have taken by squash or rebase.
pub struct Standing {
    /// Has the base's files, and those commits as parents, so that a merge does not apply them twice.
    pub ours: String,
    /// Those commits.
    pub taken: Vec<String>,
}

pub fn standing(git: &Git, base: &str, tip: &str, landed: &[Landed]) -> Result<Standing, Problem> {
    let (mut parents, mut taken) = (vec![base.to_owned()], Vec::new());
    if !landed.is_empty() {
        let apart = git.call(["rev-list", "--left-right", &format!("{base}...{tip}"), "--"]);
        let apart = apart.text()?;
        let side = |mark| apart.lines().filter_map(|line| line.strip_prefix(mark)).collect();
        let (of_base, of_tip): (HashSet<&str>, HashSet<&str>) = (side('<'), side('>'));
        for Landed { commit, result } in landed.iter().filter(|it| of_tip.contains(&*it.commit)) {
            if of_base.contains(&**result) {
                parents.push(commit.clone());
            } else if git.commit_of(result)?.is_none() || !contains(git, base, result)? {
                // It has been taken off the base again.
                continue;
            }
            taken.push(commit.clone());
        }
    }
    let ours = match parents.len() {
        1 => base.to_owned(),
        _ => git.commit_tree(&format!("{base}^{{tree}}"), "The base", &parents)?,
    };
    Ok(Standing { ours, taken })
}
