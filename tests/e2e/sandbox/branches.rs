//! The base branch stays where the user put it, and the other branches work.

use serde_json::json;

use crate::jobs;
use crate::support::{TestHome, on_change};

/// Each way of giving `$base` the worktree's commit, or of taking it away.
const WRITES: &str = r#"
    heads=~/shop/.git/refs/heads; file=$heads/$base; id=$(git rev-parse HEAD)
    cannot 'git update-ref refs/heads/$base HEAD'; cannot 'git update-ref -d refs/heads/$base'
    cannot 'echo $id > $file'; cannot 'set -C; echo $id > $file'; cannot 'set -C; echo $id > $file.lock'
    cannot 'rm $file'; cannot 'unlink $file'; cannot 'mkdir $file'; cannot 'ln -sfT own $file'
    cannot 'mv -T $heads/own $file'; cannot 'ln -fT $heads/own $file'; cannot 'chmod 0 $file'
    can '(set -C; echo $id > $heads/spare.lock)'; cannot 'mv -T $heads/spare.lock $file'
    cannot 'mv -T $heads/spare.lock $file.lock'; can 'unlink $heads/spare.lock'
    cannot 'set -C; echo $id > $heads/own/../$base.lock'; cannot 'set -C; echo > $heads/../../config.lock'
    cannot 'mv $heads $heads.old'; cannot 'git branch ${base^^}'; cannot 'git branch $base/below'
    cannot 'git symbolic-ref refs/heads/alias refs/heads/$base'; cannot 'ls /proc/1/fd/9/'
    can '[ -z "$(find /proc/$$/fd -lname "*refs/heads*" -o -lname "*seccomp*")" ]'
"#;

#[test]
fn a_base_that_was_moved_or_packed_from_outside_cannot_be_written() {
    let home = TestHome::with_shop("SHOP; git branch release/1");
    let own = home.new_task(&["own", "--base", "release/1"]);
    home.write("writes", format!("for base in main release/1; do {WRITES} done"));
    home.sandboxed_shell("own");
    assert_eq!(home.session("box")["sandbox"]["notes"], json!([]));
    let bases = || home.sh(&home.shop(), "git rev-parse main release/1");
    for outside in [
        "true",
        "git commit -q --allow-empty -m Mine; git branch -f release/1",
        "git pack-refs --all; test ! -e .git/refs/heads/main; test ! -e .git/refs/heads/release",
    ] {
        home.sh(&home.shop(), outside);
        let before = bases();
        // On a terminal, rm and mv ask anyone but root before they try a protected file.
        home.check_in_shell("can 'git commit --allow-empty -m More'; . ~/writes </dev/null");
        home.check_in_shell("cannot 'git branch release'; can 'git branch -f release/2'");
        assert_eq!(bases(), before, "{outside}");
        home.sh(&home.shop(), "git branch -D release/2");
    }
    assert_eq!(
        home.sh(&own, "git log --format=%s own; find ~/shop/.git -name '*.lock'"),
        "More\nMore\nMore\nStart"
    );
    assert_eq!(home.json(&["waiting"]), json!([]));
}

#[test]
fn other_branches_are_written_at_once_under_gits_own_locks_with_no_runtime() {
    let home = TestHome::with_shop("SHOP; git config core.sharedRepository group");
    let own = home.new_task(&["own"]);
    let script = r#"
        echo ready; read -r < go
        can 'git switch -c a/b/side && touch side && git add side && git commit -m Side'
        can 'git switch own && git merge --no-ff --no-edit a/b/side && git rebase main'
        can 'git branch gone/soon && git update-ref -d refs/heads/gone/soon'
        cannot 'git branch -f busy HEAD'
        can 'for n in 1 2 3 4; do git branch many/$n & done; wait; git rev-parse many/{1,2,3,4}'
        can 'mkdir -p /tmp/refs/heads && cd /tmp/refs/heads && (set -C; : > a.lock) && mv a.lock a && rm a'
        echo > go
    "#;
    home.sh(&own, "mkfifo go; git branch busy; touch ~/shop/.git/refs/heads/busy.lock");
    home.sh(&home.shop(), "git commit -q --allow-empty -m Mine");
    let run = ["run", "--sandbox", "--name", "box", "--workspace", "own", "--", "bash", "-c"];
    home.ok(&[&run[..], &[&format!("{}{script}", super::CHECKS)]].concat());
    home.wait_for_text("box", "ready");
    home.ok(&["runtime", "stop"]);
    let seen = "echo > go; read -r < go; git log --format=%s own
        cd ~/shop/.git/refs/heads; stat -c '%a %n' own a/b; echo *";
    let seen = home.sh(&own, seen);
    home.wait_for_exit("box");
    assert_eq!(home.ok(&["history", "box"]).trim(), "ready");
    assert_eq!(seen, "Side\nMine\nStart\n664 own\n2775 a/b\na busy busy.lock main many own");
}

#[test]
fn a_base_is_protected_where_it_is_only_remote_or_is_another_branchs_name() {
    let home = TestHome::with_shop(
        "SHOP; git remote add origin ~/none; git update-ref refs/remotes/origin/next HEAD
         git branch trunk; git symbolic-ref refs/heads/stable refs/heads/trunk",
    );
    home.new_task(&["one", "--base", "origin/next"]);
    assert_eq!(home.inside("one", &[], "cannot 'git branch next'; can 'git branch other'"), "");
    home.sh(
        &home.shop(),
        "git branch -D other; git symbolic-ref -d refs/heads/stable; git branch stable",
    );
    home.new_task(&["two", "--base", "stable"]);
    home.sh(&home.shop(), "git symbolic-ref refs/heads/stable refs/heads/trunk");
    let script = "can 'git commit --allow-empty -m Two'; cannot 'git branch -f trunk'";
    assert_eq!(home.inside("two", &[], script), "");
}

#[test]
fn with_no_clerk_the_launch_says_so_and_an_overwritten_base_is_reported() {
    let home = TestHome::with_shop("SHOP");
    home.write(".bash_profile", ". ~/.profile; export PATH=$HOME/bin:$PATH\n");
    // It does not pass the folder of branches on.
    home.write_program("bin/bwrap", "#!/bin/sh\nexec /usr/bin/bwrap \"$@\" 9<&-\n");
    home.new_task(&["own"]);
    home.sandboxed_shell("own");
    let notes = home.session("box")["sandbox"]["notes"].to_string();
    assert!(notes.contains("can be overwritten"), "{notes}");
    let overwrite = "git rev-parse HEAD > ~/shop/.git/refs/heads/main";
    home.check_in_shell(&format!("can 'git commit --allow-empty -m One'; cannot '{overwrite}'"));
    home.sh(&home.shop(), "git commit -q --allow-empty -m Mine");
    home.check_in_shell(&format!("cannot 'git update-ref refs/heads/main HEAD'; {overwrite}"));
    // The shell empties the file first, which may be reported as a deletion until the next look.
    on_change(&home.data, "a warning that main moved", || {
        home.rows(&["waiting"]).into_iter().find(|item| {
            item["kind"] == "warning"
                && item["title"].as_str().unwrap().starts_with("main moved from")
        })
    });
}

#[test]
fn what_a_job_leaves_is_not_committed_to_a_base_that_it_put_head_on() {
    let home = jobs::shop();
    let before = home.sh(&home.shop(), "git rev-parse main");
    let switch = "run git symbolic-ref HEAD refs/heads/main; touch left";
    home.add_job("one", &format!("{switch}\n{}", jobs::COMPLETE), &[]);
    home.ok(&["job", "run", "--agent", "chat"]);
    assert_eq!(home.settle_jobs(), "one: done (1)");
    assert_eq!(home.sh(&home.shop(), "git rev-parse main"), before);
    assert_eq!(home.sh(&home.task_path("lane-1"), "git ls-tree --name-only HEAD left"), "left");
}

#[test]
fn task_commit_refuses_a_base_that_a_sandbox_put_head_on() {
    let home = TestHome::with_shop("SHOP");
    let before = home.sh(&home.shop(), "git rev-parse main");
    home.new_task(&["own"]);
    let script = "can 'git symbolic-ref HEAD refs/heads/main'; touch left";
    assert_eq!(home.inside("own", &[], script), "");
    let refused = home.ran(&["task", "commit", "own", "-m", "Left"]);
    assert!(refused.status == 1 && refused.stderr.contains("is on main"), "{refused:?}");
    assert_eq!(home.sh(&home.shop(), "git rev-parse main"), before);
    home.sh(&home.task_path("own"), "git switch -q -c mine");
    home.ok(&["task", "commit", "own", "-m", "Left"]);
}

#[test]
fn a_sandbox_writes_nothing_in_a_lock_that_git_outside_could_take_for_its_own() {
    let home = TestHome::with_shop("SHOP");
    home.new_task(&["own"]);
    let script = "can 'set -C; echo ref: refs/heads/main > ~/shop/.git/refs/heads/other.lock'";
    assert_eq!(home.inside("own", &[], script), "");
    assert_eq!(std::fs::read(home.shop().join(".git/refs/heads/other.lock")).unwrap(), b"");
}
