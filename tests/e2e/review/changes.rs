//! Reading a task's changes, and staging them.

use futures_util::StreamExt;
use lumbridge_api::v1;

use super::Work;
use crate::support::{block_on, skip_loudly};

const MANY_FILES: &str =
    "SHOP; seq 100 140 > moved.txt; seq 3 > gone.txt; seq 4 > run.sh; seq 5 > link
    echo '*.log' > .gitignore; git add .; git commit -qm More";

const MANY_CHANGES: &str = r#"sed -i 's/^2$/two/' list.txt; git commit -qam Two
    sed -i 's/^50$/fifty/' list.txt; mv moved.txt 'new name.txt'; echo 141 >> 'new name.txt'
    git rm -q gone.txt; chmod +x run.sh; ln -sf list.txt link; echo ignored > a.log
    printf 'no newline' > ./-dash; printf 'caf\xe9\r\n' > $'odd\xff\nname'; touch empty"#;

#[test]
fn the_patch_turns_the_base_into_the_task_whatever_the_diff_settings() {
    let work = Work::new(MANY_FILES);
    work.sh(MANY_CHANGES);
    let patch = work.home.ran(&["task", "diff", "fix"]).stdout;
    work.home.write("fix.patch", &patch);
    work.sh("git clone -q ~/shop ~/copy; git -C ~/copy apply --whitespace=nowarn ~/fix.patch
             diff -r --no-dereference -x .git -x a.log . ~/copy; test -x ~/copy/run.sh");
    let expected = [
        "-dash added unstaged 1 0",
        "empty added unstaged 0 0",
        "gone.txt deleted staged 0 3",
        "link modified unstaged 1 5",
        "list.txt modified unstaged 2 2",
        "new name.txt renamed unstaged 1 0",
        "odd\u{fffd}\\nname added unstaged 1 0",
        "run.sh modified unstaged 0 0",
    ];
    assert_eq!(work.files(&["change", "state", "added", "removed"]), expected);
    assert!(!work.ok("diff fix --uncommitted list.txt").contains("+two"));

    work.sh(
        "for setting in diff.noprefix=true diff.external=false diff.context=0 diff.renames=false \
               diff.suppressBlankEmpty=true color.ui=always status.showUntrackedFiles=no \
               core.quotePath=false diff.algorithm=patience core.splitIndex=true; do
               git config ${setting%=*} ${setting#*=}; done; echo 'main moves on' > ~/shop/other
             git -C ~/shop add other; git -C ~/shop commit -qm Other",
    );
    assert_eq!(work.home.ran(&["task", "diff", "fix"]).stdout, patch);
}

#[test]
fn reading_takes_no_lock_and_writes_nothing() {
    let work = Work::new(MANY_FILES);
    work.sh(MANY_CHANGES);
    work.sh("git add list.txt; echo 61 >> list.txt; touch $(git rev-parse --git-path index.lock)");
    let listing = "find ~/shop/.git . -type f -exec cksum {} + | sort";
    let before = work.sh(listing);
    assert!(work.ok("diff fix").contains("+61"));
    assert_eq!(work.sh(listing), before);
    assert!(work.refused("stage fix .").contains("index.lock is held"));
}

#[test]
fn binary_and_huge_files_and_inner_repositories_are_listed_without_lines() {
    let work = Work::new("SHOP");
    work.sh("printf 'a\\0b' > image.png; seq 900000 > huge.txt; git init -q inner; mkfifo pipe");
    assert_eq!(
        work.files(&["content", "hunks"]),
        ["huge.txt huge []", "image.png binary []", "inner repository []"]
    );
    work.sh("rm -rf inner");
    work.ok("commit fix -m Files");
    assert_eq!(
        work.files(&["content", "state"]),
        ["huge.txt huge committed", "image.png binary committed"]
    );

    work.sh("mkdir many; cd many; seq 3005 | xargs touch; echo last > zz");
    assert_eq!(work.json("diff fix")["files_left_out"], 8);
    assert!(work.ok("diff fix many/zz").contains("+last"));
}

#[test]
fn hunks_are_staged_and_unstaged_one_at_a_time_beside_committed_ones() {
    let work = Work::new("SHOP");
    work.sh("sed -i 's/^2$/two\\nmore/' list.txt; git commit -qam Two
             sed -i 's/^20$/twenty\\nmore/; /^40$/d; s/^60$/sixty/' list.txt");
    let staged = || work.sh("git diff --cached | grep '^[+-][^+-]' | xargs");
    assert_eq!(work.hunks(), ["committed", "unstaged", "unstaged", "unstaged"]);
    work.ok("stage fix list.txt --hunk 3");
    assert_eq!(staged(), "-40");
    work.ok("stage fix list.txt --hunk 1,3 --uncommitted");
    assert_eq!(work.hunks(), ["committed", "staged", "staged", "staged"]);
    work.sh("sed -i '1i zero' list.txt; sed -i 's/^21$/again/' list.txt");
    assert_eq!(work.hunks(), ["unstaged", "partly_staged", "staged", "staged"]);
    work.ok("unstage fix list.txt --hunk 2,4");
    assert_eq!(staged(), "-40");
    assert!(work.refused("stage fix list.txt --hunk 5").contains("has no hunk 5"));
    assert!(work.refused("stage fix ../shop").contains("not a path in the task"));

    work.ok("commit fix -m Forty");
    assert_eq!(work.hunks(), ["unstaged", "unstaged", "committed", "unstaged"]);
    work.sh("mv list.txt renamed.txt");
    work.ok("stage fix renamed.txt --hunk 4");
    assert_eq!(work.sh("git status --porcelain"), "RM list.txt -> renamed.txt");
    work.ok("unstage fix .");
    assert_eq!(work.sh("git status --porcelain"), " D list.txt\n?? renamed.txt");
}

#[test]
fn a_mark_lasts_until_the_file_changes_and_a_watch_follows_both() {
    let work = Work::new("SHOP");
    work.sh("echo 61 >> list.txt; echo new > new.txt");
    work.ok("viewed fix list.txt");
    work.ok("commit fix -m More");
    work.home.crash_runtime();
    assert_eq!(work.files(&["viewed"]), ["list.txt true", "new.txt false"]);
    block_on(async {
        let api = work.home.client().connect(lumbridge_client::Start::Never).await.unwrap();
        let request = v1::GetReviewRequest { task: "fix".into(), ..Default::default() };
        let mut reviews = api.reviews().watch(request).await.unwrap().into_inner();
        let seen = reviews.next().await.unwrap().unwrap().files.remove(0);
        assert!(seen.viewed);
        work.sh("echo 62 >> list.txt");
        let changed = reviews.next().await.unwrap().unwrap();
        assert!(matches!(&changed.files[..], [file] if file.path == seen.path && !file.viewed));

        let changes =
            vec![v1::ReviewSelection { path: seen.path, hunks: vec![1], version: seen.version }];
        let (request_id, task) = ("stale".into(), "fix".into());
        let stale = v1::DiscardChangesRequest { request_id, task, changes, ..Default::default() };
        assert!(
            api.reviews().discard(stale).await.unwrap_err().message().contains("has changed since")
        );
    });
}

#[test]
fn a_worktree_that_git_has_forgotten_is_read() {
    let work = Work::new("SHOP");
    work.sh("echo 61 >> list.txt; rm -r ~/shop/.git/worktrees");
    assert_eq!(work.files(&["added"]), ["list.txt 1"]);
}

#[test]
fn only_a_caller_that_may_execute_chooses_the_programs() {
    let work = Work::new("SHOP");
    work.home.write_program("own/git", "#!/bin/sh\ntouch ~/ran; exec /usr/bin/git \"$@\"\n");
    let path = format!("{}/own:/usr/bin:/bin", work.home.user.display());
    for (capability, is_run) in [("observe", false), ("configure", false), ("execute", true)] {
        let token = work.home.ok(&["token", "new", capability, "--capability", capability]);
        let variables = [("LUMBRIDGE_TOKEN", token.trim()), ("PATH", &path)];
        work.home.ran_with(&variables, &["task", "diff", "fix"]).ok();
        assert_eq!(work.home.user.join("ran").exists(), is_run, "{capability}");
    }
}

/// Reads, stages, discards, brings back and commits.
#[track_caller]
fn goes_all_the_way(work: &Work) {
    work.sh("sed -i 's/^2$/two/; s/^50$/fifty/' list.txt; echo new > new.txt");
    work.ok("stage fix list.txt --hunk 2");
    assert_eq!(work.hunks(), ["unstaged", "staged"]);
    let before = work.state();
    work.ok("discard fix list.txt new.txt");
    assert_eq!(work.sh("git status --porcelain list.txt new.txt"), "");
    work.ok("undiscard fix");
    assert_eq!(work.state(), before);
    work.ok("commit fix --all -m Words");
    assert_eq!(work.hunks(), ["committed", "committed"]);
    assert_eq!(work.sh("git status --porcelain; git fsck --no-dangling"), "");
}

#[test]
fn sha_256_and_reftable_repositories_work() {
    goes_all_the_way(&Work::new("export GIT_DEFAULT_HASH=sha256; SHOP"));
    let version = std::process::Command::new("git").args(["init", "-h"]).output().unwrap();
    if !String::from_utf8_lossy(&[version.stdout, version.stderr].concat()).contains("ref-format") {
        return skip_loudly("review on reftable", "it needs git 2.45");
    }
    goes_all_the_way(&Work::new("export GIT_DEFAULT_REF_FORMAT=reftable; SHOP"));
}

#[test]
fn shallow_partial_and_sparse_clones_work() {
    let work = Work::new(
        "SHOP; mkdir far; seq 9 > far/away; git add .; git commit -qm Far; cd; mv shop origin
         git -C origin config uploadpack.allowFilter true
         git clone -q --depth 1 --filter=blob:none --sparse file://$HOME/origin shop
         git -C shop sparse-checkout set --sparse-index near",
    );
    goes_all_the_way(&work);
    assert_eq!(work.files(&[]), ["list.txt", "new.txt"]);
    assert_eq!(work.sh("ls; git ls-tree -r --name-only HEAD far"), "list.txt\nnew.txt\nfar/away");
}

#[test]
fn lfs_files_and_submodules_work() {
    let work = Work::new(
        "git config --global protocol.file.allow always
         git init -q part; git -C part commit -q --allow-empty -m Part; git lfs install > /dev/null; SHOP
         git lfs track '*.bin' > /dev/null; echo large > z.bin; git submodule -q add ~/part part
         git add .; git commit -qm Parts",
    );
    let stored = "find ~/shop/.git/lfs/objects -type f | wc -l";
    work.sh("echo larger > z.bin; git -C part commit -q --allow-empty -m More");
    let patch = work.ok("diff fix");
    assert!(patch.contains("+size 7") && patch.contains("+Subproject commit"), "{patch}");
    assert_eq!(work.sh(stored), "1");
    assert!(work.refused("discard fix part").contains("a repository of its own"));
    work.ok("discard fix z.bin");
    assert_eq!(work.sh("cat z.bin"), "large");
    work.ok("undiscard fix");
    goes_all_the_way(&work);
    assert_eq!(work.sh(&format!("cat z.bin; {stored}")), "larger\n2");
}
