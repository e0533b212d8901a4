//! The registry follows the disk.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use lumbridge_api::v1::{Workspace, WorkspaceObservation};
use serde_json::json;

use crate::support::{TestHome, skip_loudly};

fn seen(holds: impl Fn(&WorkspaceObservation) -> bool) -> impl Fn(&Workspace) -> bool {
    move |workspace| workspace.observation.as_ref().is_some_and(&holds)
}

#[test]
fn a_path_has_one_record_however_it_is_spelled() {
    let home = TestHome::with_shop("SHOP; mkdir src ../notes; ln -s shop ../link");
    let id = home.ok(&["workspace", "add", "shop"]);
    for spelling in ["link", "shop/", "notes/../link/.", "shop/src", "shop/.git"] {
        assert_eq!(home.ok(&["workspace", "add", spelling]), id, "{spelling}");
    }
    assert_eq!(home.ok(&["project", "add", "link"]), home.ok(&["project", "add", "shop/src"]));
    let notes = home.ok(&["workspace", "add", "notes"]);
    home.refused(&["workspace", "add", "nowhere"]);
    home.sh(&home.user, "mv notes elsewhere");
    let listed = |row: &serde_json::Value| {
        json!([
            row["kind"],
            row["status"],
            row["adopted"],
            row["branch"],
            row["observed_at"].is_i64()
        ])
    };
    let rows: Vec<_> = home.rows(&["workspace", "ls"]).iter().map(listed).collect();
    assert_eq!(
        rows,
        [
            json!(["repository", "present", false, "main", true]),
            json!(["directory", "missing", false, null, true])
        ]
    );
    assert_eq!(home.ok(&["workspace", "add", "elsewhere"]), notes);
    (0..2).for_each(|_| drop(home.ok(&["workspace", "rm", notes.trim()])));
    assert!(home.user.join("elsewhere").exists() && home.rows(&["workspace", "ls"]).len() == 1);
}

#[test]
fn file_events_drive_a_scan_that_changes_nothing() {
    let home =
        TestHome::with_shop("SHOP; echo 'build/' > .gitignore; git add .; git commit -qm Ignore");
    let path = home.new_task(&["a"]);
    let index = "stat -c '%i %y' $(git rev-parse --git-path index)";
    let before =
        home.sh(&path, &format!("touch $(git rev-parse --git-path index.lock) list.txt; {index}"));
    home.sh(
        &path,
        "mkdir -p src/deep build/out; seq 3 > src/deep/new; head -c 9 /dev/zero > binary",
    );
    home.until_workspace("a", seen(|seen| (seen.changed_files, seen.added_lines) == (2, 3)));
    home.sh(&path, "rm -r src; mkdir -p src/deep; seq 4 > src/deep/new");
    home.until_workspace("a", seen(|seen| seen.added_lines == 4));
    home.sh(&path, "seq 5 > src/deep/new");
    home.until_workspace("a", seen(|seen| seen.added_lines == 5));
    home.sh(&path, "mv list.txt moved.txt; echo 61 >> moved.txt");
    home.until_workspace(
        "a",
        seen(|seen| (seen.changed_files, seen.added_lines, seen.removed_lines) == (3, 6, 0)),
    );
    home.sh(&path, "rm moved.txt; seq 60 > list.txt");
    assert_eq!(home.sh(&path, index), before);
    let watched = format!(
        "cat /proc/{}/fdinfo/* 2>/dev/null | grep -c \"ino:$(printf %x $(stat -c %i FOLDER)) \" || true",
        home.runtime_pid().unwrap()
    );
    assert_eq!(
        ["src/deep", "build/out"].map(|folder| home.sh(&path, &watched.replace("FOLDER", folder))),
        ["1", "0"]
    );

    home.sh(&path, "rm $(git rev-parse --git-path index.lock); sed -i 1s/1/ours/ list.txt; git commit -qam Ours");
    home.sh(&home.shop(), "sed -i 1s/1/theirs/ list.txt; git commit -qam Theirs");
    home.until_workspace("a", seen(|seen| (seen.ahead_of_base, seen.behind_base) == (1, 1)));
    home.sh(&path, "git merge -q main >/dev/null || true");
    home.until_workspace("a", seen(|seen| seen.conflicted_files == 1));
}

#[test]
fn an_upstream_is_local_or_remote_and_resolved_or_not() {
    let home = TestHome::with_shop(
        "SHOP; git clone -q --bare . ../origin; git remote add origin ~/origin",
    );
    let path = home.new_task(&["a"]);
    let becomes = |script: &str, expected: (&str, &str, bool, u32)| {
        home.sh(&path, script);
        home.until_workspace(
            "a",
            seen(|seen| {
                seen.upstream.as_ref().is_some_and(|found| {
                    (&*found.full_ref, &*found.remote, found.resolved, found.ahead) == expected
                })
            }),
        );
    };
    becomes(
        "git commit -qm One --allow-empty; git branch -qu main",
        ("refs/heads/main", "", true, 1),
    );
    becomes("git push -qu origin a", ("refs/remotes/origin/a", "origin", true, 0));
    becomes("git push -q origin :a", ("refs/remotes/origin/a", "origin", false, 0));
}

#[test]
fn a_failed_scan_keeps_the_last_observation() {
    let home = TestHome::with_shop("SHOP; echo 1 > new");
    home.ok(&["workspace", "add", "shop"]);
    home.sh(&home.shop(), "cd .git; cp index kept; echo garbage > bad; mv bad index");
    // A scan that is under way has a copy of the good index.
    home.ok(&["workspace", "ls", "--refresh"]);
    home.sh(&home.shop(), "seq 9 > new");
    let row = &home.rows(&["workspace", "ls", "--refresh"])[0];
    assert!(row["stale"].as_str().unwrap().contains("index"), "{row}");
    assert_eq!(row["changes"]["added"], 1);
    home.sh(&home.shop(), "mv .git/kept .git/index");
    home.until_workspace("shop", |workspace| {
        workspace.stale.is_empty() && seen(|seen| seen.added_lines == 9)(workspace)
    });
}

#[test]
fn worktrees_made_by_hand_are_adopted_and_follow_the_disk() {
    let home = TestHome::with_shop("SHOP; git worktree add -q ../early");
    home.ok(&["project", "add", "shop"]);
    assert_eq!(home.rows(&["workspace", "ls"])[1]["adopted"], true);
    home.sh(&home.shop(), "git worktree add -q ../late");
    let late = home.until_workspace("late", seen(|seen| seen.branch == "late"));
    home.sh(&home.shop(), "git worktree move ../late ../later; rm -r ../early");
    assert_eq!(home.until_workspace("later", |workspace| workspace.adopted).id, late.id);
    home.until_registry(|all| (all.len() == 2).then_some(()));
    home.ok(&["workspace", "rm", "later"]);
    assert_eq!(home.rows(&["workspace", "ls", "--refresh"]).len(), 1);
    assert!(home.user.join("later/list.txt").exists());
}

#[test]
fn a_task_keeps_its_worktree_wherever_that_is_moved() {
    let home = TestHome::with_shop("SHOP");
    let path = home.new_task(&["a"]);
    home.sh(&home.shop(), &format!("git worktree move {} ../moved", path.display()));
    assert_eq!(home.task_path("a"), home.user.join("moved"));
    home.sh(&home.user, "mv moved renamed");
    assert_eq!(home.task_path("a"), home.user.join("renamed"));
    home.sh(&home.user, "mkdir far; mv renamed far/away");
    assert_eq!(home.rows(&["task", "ls"])[0]["state"], "missing");
    assert!(home.refused(&["run", "--workspace", "a"]).contains("is missing"));
    home.ok(&["workspace", "add", "far/away"]);
    assert_eq!(home.task_path("a"), home.user.join("far/away"));

    home.sh(&home.user, "mv shop store; echo 1 > far/away/new");
    let project = home.rows(&["project", "ls"]).remove(0);
    assert_eq!(
        (&project["status"], home.ok(&["project", "add", "store"]).trim()),
        (&"missing".into(), project["id"].as_str().unwrap())
    );
    assert!(home.refused(&["task", "rm", "a"]).contains("1 uncommitted file (new)"));
    assert_eq!(home.rows(&["workspace", "ls", "--refresh"]).len(), 2);
}

#[test]
fn out_of_file_watches_it_says_so_and_scans_on_refresh() {
    let mut home = TestHome::with_shop(
        "SHOP; for i in $(seq 60); do mkdir d$i; echo > d$i/f; done; git add .; git commit -qm Wide",
    );
    // A user namespace has a limit of its own.
    let limit = "echo 40 > /proc/sys/user/max_inotify_watches && echo limited && exec cat";
    let mut holder = Command::new("unshare");
    let mut holder = holder
        .args(["--user", "--map-root-user", "sh", "-c", limit])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    if BufReader::new(holder.stdout.take().unwrap()).lines().next().is_none() {
        holder.wait().unwrap();
        return skip_loudly("running out of watches", "this system does not allow user namespaces");
    }
    home.wrapper =
        ["nsenter", "--target", &holder.id().to_string(), "--user", "--preserve-credentials"]
            .map(String::from)
            .into();
    let path = home.new_task(&["a"]);
    home.until_workspace("a", |workspace| workspace.stale.contains("out of file watches"));
    assert!(home.ran(&["task", "ls"]).stderr.contains("scanned only on refresh"));
    home.sh(&path, "seq 7 > d9/new");
    assert_eq!(home.rows(&["workspace", "ls", "--refresh"])[1]["changes"]["added"], 7);
    drop(holder.stdin.take());
    holder.wait().unwrap();
}
