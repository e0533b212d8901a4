//! Deleting while the host is away.

use super::{come_back, go_away, names, with_shop};
use crate::support::{TestHome, on_change};

fn until_tasks(near: &TestHome, expected: &[&str]) {
    on_change(&near.data, "the sweep", || (names(near, &["task", "ls"]) == expected).then_some(()));
}

#[test]
fn offline_deletions_are_swept_after_a_restart_and_spare_what_has_changed() {
    let (near, far) = with_shop();
    let all = ["plain", "dirty", "discarded", "replaced", "untracked", "kept"];
    let [plain, dirty, discarded, replaced, untracked, kept] = all.map(|name| {
        near.ok(&["task", "new", name, "--host", "box"]);
        near.task_path(name)
    });
    go_away(&near, &far);
    let remove = ["task", "rm", "plain", "--delete-branch", "--request-id", "r"];
    let said = near.ok(&remove);
    assert!(said.contains("is deleted when it is back"), "{said}");
    for arguments in [&["dirty"][..], &["discarded", "--discard"], &["replaced"], &["kept"]] {
        near.ok(&[&["task", "rm"], arguments].concat());
    }
    near.ok(&["task", "rm", "untracked", "--untrack"]);
    near.ok(&["task", "restore", "kept"]);
    assert!(near.refused(&["task", "rename", "kept", "other"]).contains("box"));

    // Meanwhile, on the host.
    for folder in [&dirty, &discarded] {
        std::fs::write(folder.join("new.txt"), "work").unwrap();
    }
    far.home.ok(&["task", "rm", "replaced", "--delete-branch"]);
    assert_eq!(far.home.new_task(&["replaced"]), replaced);

    near.crash_runtime();
    let deleting: Vec<_> =
        near.rows(&["task", "ls"]).iter().map(|row| row["deleting"].clone()).collect();
    assert_eq!(deleting, [true, true, true, true, false]);
    assert!(plain.exists());
    come_back(&near, &far);
    until_tasks(&near, &["dirty", "kept", "replaced"]);
    assert!(!plain.exists() && !discarded.exists());
    assert!([&dirty, &replaced, &untracked, &kept].iter().all(|folder| folder.exists()));
    assert_eq!(far.home.sh(&far.home.shop(), "git branch --list plain"), "");
    assert_eq!(near.json(&remove)["waits_for_host"], "box");

    let stuck = near.waiting_for("deletion_failed");
    assert!(stuck["title"].as_str().unwrap().contains("uncommitted"), "{stuck}");
    std::fs::remove_file(dirty.join("new.txt")).unwrap();
    near.answer_waiting("deletion_failed", &["--option", "Retry"]);
    until_tasks(&near, &["kept", "replaced"]);
    assert!(!dirty.exists());

    // What is untracked stays out of sight, here alone.
    go_away(&near, &far);
    near.ok(&["workspace", "rm", "kept", "--delete-worktree"]);
    std::fs::write(kept.join("new.txt"), "work").unwrap();
    come_back(&near, &far);
    near.answer_waiting("deletion_failed", &["--option", "untrack"]);
    near.ok(&["runtime", "restart"]);
    near.wait_for_host("box", "ready");
    assert_eq!(names(&near, &["workspace", "ls", "--refresh"]), ["shop", "replaced"]);
    assert_eq!(names(&far.home, &["task", "ls"]), ["untracked", "kept", "replaced"]);
    near.ok(&["workspace", "add", kept.to_str().unwrap(), "--host", "box"]);
    assert_eq!(names(&near, &["task", "ls"]), ["kept", "replaced"]);
}

#[test]
fn a_deletion_is_called_off_only_before_it_is_sent() {
    let (near, far) = with_shop();
    near.ok(&["project", "set", "shop", "teardown", "echo $LUMBRIDGE_SESSION > ~/log; read line"]);
    for name in ["spared", "late"] {
        near.ok(&["task", "new", name, "--host", "box"]);
    }
    go_away(&near, &far);
    let remove = ["task", "rm", "spared", "--request-id", "r"];
    near.ok(&remove);
    near.ok(&["task", "restore", "spared"]);
    near.ok(&["task", "rm", "late"]);
    come_back(&near, &far);
    let teardown = on_change(&far.home.user, "the teardown", || {
        std::fs::read_to_string(far.home.user.join("log")).ok().filter(|it| it.ends_with('\n'))
    });
    assert!(near.refused(&["task", "restore", "late"]).contains("already been sent"));
    far.home.enter(teardown.trim(), "done");

    // A repeat gives its first result, and deletes nothing.
    assert_eq!(near.json(&remove)["waits_for_host"], "box");
    until_tasks(&near, &["spared"]);
}
