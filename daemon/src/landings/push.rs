//! Pushes what has landed. It is never forced, so doing it twice is harmless. Blocks.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use lumbridge_core::Problem;
use lumbridge_git::Git;
use lumbridge_git::refs::short_name;

/// Sends `commit`, and nothing that the branch has gained since. Gives the remote's name.
pub fn push(
    git: &Git,
    full_ref: &str,
    commit: &str,
    called_off: Arc<AtomicBool>,
) -> Result<String, Problem> {
    let branch = short_name(full_ref);
    let chosen = git.call(["for-each-ref", "--count=1", "--format=%(push:remotename)", full_ref]);
    let chosen = Some(chosen.text()?).filter(|remote| !matches!(&remote[..], "" | "."));
    let remote = chosen.or(git.remotes()?.into_iter().next()).ok_or_else(|| {
        Problem::refused("the repository has no remote")
            .hint("add one with `git remote add origin URL`")
    })?;
    let call = git.call(["push", "--porcelain", "--progress", "--no-follow-tags", "--", &remote]);
    let output = call.arg(format!("{commit}:{full_ref}")).unless(called_off).naming_hooks()?;
    if output.text().contains("\t[rejected]") {
        return Err(Problem::refused(format!("{remote}/{branch} has commits that {branch} lacks"))
            .hint(format!("run `git pull` on {branch}, and then `git push`")));
    }
    output.checked().map(|_| remote)
}
