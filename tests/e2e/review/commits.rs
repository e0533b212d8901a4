//! Committing, with hooks, signing and crashes.

use super::Work;
use crate::support::{finish, on_change, processes};

#[test]
fn a_commit_takes_what_is_staged_or_else_everything_and_is_hooked_and_signed() {
    let work = Work::new(
        "SHOP; ssh-keygen -qt ed25519 -N '' -f ~/key; git config gpg.format ssh
                          git config user.signingKey ~/key; git config commit.gpgSign true",
    );
    work.hook("commit-msg", "echo 'Checked-by: hook' >> \"$1\"");
    assert!(work.refused("commit fix -m Nothing").contains("nothing to commit"));
    work.sh("touch a b c; git add a");
    let id = work.home.ok(&["task", "commit", "fix", "-m", "--$(First)", "-m", "#1 is why."]);
    assert_eq!(work.sh("git rev-parse HEAD"), id.trim());
    let commit = work.sh("git cat-file commit HEAD");
    assert!(
        commit.contains("BEGIN SSH SIGNATURE") && commit.contains("--$(First)\n\n#1 is why."),
        "{commit}"
    );
    assert!(commit.contains("Checked-by: hook") && commit.contains("author Test <"), "{commit}");
    assert_eq!(work.files(&["state"]), ["a committed", "b unstaged", "c unstaged"]);
    let before = work.sh("git rev-parse HEAD^");
    assert!(
        work.refused(&format!("commit fix -m Rest --if-head {before}"))
            .contains("not the one that was seen")
    );
    work.ok(&format!("commit fix -m Rest --if-head {}", id.trim()));
    assert_eq!(work.sh("git status --porcelain"), "");
}

#[test]
fn a_hook_that_fails_or_hangs_and_a_held_index_are_named_and_leave_nothing() {
    let work = Work::new("SHOP");
    work.sh("echo 61 >> list.txt; touch new");
    let before = work.state();
    work.hook("commit-msg", "git status > /dev/null; echo 'lint: say more'; exit 3");
    let failed = work.refused("commit fix -m Try");
    assert!(
        failed.contains("the commit-msg hook failed with status 3: lint: say more"),
        "{failed}"
    );
    assert_eq!(work.state(), before);

    let lock = work.sh("lock=$(git rev-parse --git-path index.lock); touch $lock; echo $lock");
    assert!(work.refused("commit fix -m Try").contains("index.lock is held"));
    std::fs::remove_file(lock).unwrap();

    work.home.configure("[git]\ntimeout = 3\n");
    work.hook("pre-commit", "echo $$ > ~/pid; exec sleep 1000");
    let hung = work.refused("commit fix -m Try");
    assert!(hung.contains("the pre-commit hook did not finish"), "{hung}");
    processes::wait_for_end(work.sh("cat ~/pid").parse().unwrap());
    assert_eq!(work.state(), before);
}

#[test]
fn a_crash_before_or_after_the_commit_makes_one_commit() {
    for hook in ["pre-commit", "post-commit"] {
        let work = Work::new("SHOP; mkfifo ~/go");
        work.sh("touch first");
        work.hook(hook, "rm \"$0\"; touch ~/reached; cat ~/go > /dev/null");
        let commit = work.home.command(&["task", "commit", "fix", "-m", "Once"]).spawn().unwrap();
        on_change(&work.home.user, "the hook", || {
            work.home.user.join("reached").exists().then_some(())
        });
        work.sh("touch later");
        work.home.crash_runtime();
        work.home.wait_for_runtime();
        work.sh("echo > ~/go");
        assert_eq!(finish(commit).ok().trim(), work.sh("git rev-parse HEAD"), "{hook}");
        assert_eq!(
            work.sh("git log --format=%s; git status --porcelain"),
            "Once\nStart\n?? later",
            "{hook}"
        );
    }
}
