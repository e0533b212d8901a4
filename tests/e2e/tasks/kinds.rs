//! A task's whole life in each kind of repository.

use crate::support::{TestHome, skip_loudly};

const ORIGIN: &str = "SHOP; mkdir far; echo far > far/file; git add .; git commit -qm Far
    git config uploadpack.allowFilter true; cd ..; mv shop origin";

/// Makes a task, edits it, sees the counts, discards it and gets it back.
#[track_caller]
fn live_through(script: &str) -> TestHome {
    let home = TestHome::with_shop(&script.replace("ORIGIN", ORIGIN));
    let path = home.new_task(&["a"]);
    assert_eq!(home.sh(&path, "git status --porcelain; git branch --show-current"), "a");
    home.sh(&path, "echo 61 >> list.txt; git commit -qam More; sed -i 1d list.txt; printf '1\\n2' > $'caf\\xe9'");
    let counts = |seen: &lumbridge_api::v1::WorkspaceObservation| {
        (seen.changed_files, seen.added_lines, seen.removed_lines, seen.ahead_of_base)
    };
    home.until_workspace("a", |workspace| {
        workspace.observation.as_ref().map(counts) == Some((2, 3, 1, 1))
    });
    let state =
        "git status --porcelain; git log -1 --format=%H; cat list.txt caf* | cksum; ls | wc -l";
    let before = home.sh(&path, state);
    assert!(home.refused(&["task", "rm", "a"]).contains("2 uncommitted files"));
    home.ok(&["task", "rm", "a", "--discard", "--delete-branch"]);
    assert!(!path.exists());
    home.ok(&["task", "restore", "a"]);
    assert_eq!(home.sh(&home.task_path("a"), state), before);
    home
}

#[test]
fn a_detached_head_with_no_branch() {
    live_through("SHOP; git switch -q --detach; git branch -qD main");
}

#[test]
fn bare_with_worktrees() {
    let home = live_through(
        "ORIGIN; git clone -q --bare origin store.git; git -C store.git worktree add -q ../shop",
    );
    assert_eq!(home.rows(&["project", "ls"])[0]["name"], "store");
}

#[test]
fn shallow() {
    live_through("ORIGIN; git clone -q --depth 1 file://$HOME/origin shop");
}

#[test]
fn partial_and_sparse() {
    let home = live_through(
        "ORIGIN; git clone -q --filter=blob:none --sparse file://$HOME/origin shop; git -C shop sparse-checkout reapply --sparse-index",
    );
    assert!(!home.task_path("a").join("far").exists());
}

#[test]
fn reftable() {
    let home = TestHome::new();
    if home
        .sh(&home.user, "git init -q --ref-format=reftable a 2>/dev/null && echo yes || true")
        .is_empty()
    {
        return skip_loudly("the reftable repository", "it needs git 2.45");
    }
    live_through("export GIT_DEFAULT_REF_FORMAT=reftable; SHOP; test -d .git/reftable");
}

#[test]
fn sha_256() {
    live_through("export GIT_DEFAULT_HASH=sha256; SHOP");
}

#[test]
fn lfs() {
    let home = live_through(
        "git lfs install >/dev/null; SHOP; git lfs track '*.bin' >/dev/null; seq 999 > big.bin; git add .; git commit -qm Big",
    );
    assert_eq!(
        home.sh(&home.task_path("a"), "wc -l < big.bin; git cat-file blob :big.bin | wc -l"),
        "999\n3"
    );
}

#[test]
fn the_systems_own_git() {
    // Debian 12's is 2.39, the oldest that is supported.
    let mut home = TestHome::with_shop("SHOP; echo PATH=/usr/bin:/bin >> ../.profile");
    home.wrapper = vec!["env".into(), "PATH=/usr/bin:/bin".into()];
    let path = home.new_task(&["a"]);
    home.sh(&path, "echo new > new; git add new; echo newer >> new");
    home.until_workspace("a", |workspace| {
        workspace.observation.as_ref().is_some_and(|seen| seen.added_lines == 2)
    });
    home.ok(&["task", "rm", "a", "--discard"]);
    home.ok(&["task", "restore", "a"]);
    assert_eq!(home.sh(&path, "git status --porcelain"), "AM new");
}

#[test]
fn submodules_are_checked_out_offline_and_their_work_is_kept() {
    let home = live_through(
        "for name in inner lib; do git init -q $name; echo $name > $name/file; git -C $name add .; git -C $name commit -qm $name; done
         git() { command git -c protocol.file.allow=always \"$@\"; }
         git -C lib submodule -q add ../inner; git -C lib commit -qm Inner
         SHOP; git submodule -q add ../lib vendor/lib; git submodule -q update --init --recursive; git commit -qm Lib
         rm -rf ../lib ../inner",
    );
    let path = home.new_task(&["b"]);
    assert_eq!(
        home.sh(&path, "cat vendor/lib/inner/file; git -C vendor/lib remote get-url origin"),
        format!("inner\n{}/lib", home.user.display())
    );
    home.ok(&["task", "rm", "b"]);

    let path = home.new_task(&["c"]);
    home.sh(&path, "git -C vendor/lib commit -qm Unpushed --allow-empty; git commit -qam Bump");
    let refusal = home.refused(&["task", "rm", "c"]);
    assert!(
        refusal.contains("1 unpushed commit in submodule vendor/lib (")
            && refusal.contains(" Unpushed)"),
        "{refusal}"
    );
    home.sh(&path, "echo edit >> vendor/lib/inner/file");
    assert!(
        home.refused(&["task", "rm", "c"])
            .contains("1 uncommitted file in submodule vendor/lib/inner (file)")
    );
    let state =
        "git status --porcelain; git submodule status --recursive; cat vendor/lib/inner/file";
    let before = home.sh(&path, state);
    home.ok(&["task", "rm", "c", "--discard"]);
    // Its folder is taken, so it comes back elsewhere.
    home.new_task(&["c"]);
    let id = home.ok(&["task", "restore", "c"]);
    assert_eq!(home.sh(&home.task_path(id.trim()), state), before);
}
