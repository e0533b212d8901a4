//! Warnings of work that will collide.

use futures_util::StreamExt;
use lumbridge_api::v1;
use serde_json::json;

use crate::support::{TestHome, block_on};

/// Waits until the tasks' conflicts read like this.
#[track_caller]
fn wait_for(home: &TestHome, expected: &[&str]) {
    let words = |task: &v1::Task| {
        let each = task.conflicts.iter().map(|it| format!("{}: {}", task.name, it.describe()));
        each.collect::<Vec<_>>()
    };
    block_on(async {
        let mut lists = std::pin::pin!(lumbridge_client::watch::tasks(home.client()));
        while !lists.next().await.unwrap().is_ok_and(|all| {
            all.iter()
                .flat_map(words)
                .inspect(|seen| println!("{seen}"))
                .eq(expected.iter().copied())
        }) {}
    });
}

#[test]
fn live_worktrees_are_warned_of_and_left_untouched() {
    let home = TestHome::with_shop("SHOP");
    let [one, two, three] = ["one", "two", "three"].map(|name| home.new_task(&[name]));
    home.sh(&one, "sed -i 1s/.*/one/ list.txt; git commit -qam One; echo one > 'new file'");
    home.sh(&three, "sed -i 60s/.*/three/ list.txt; git add .");
    home.sh(&two, "sed -i 1s/.*/two/ list.txt; echo two > 'new file'");
    let disk = || home.sh(&home.shop(), "find .git -type f | sort | xargs cksum");
    let before = disk();
    let both = ["one: two in list.txt, new file", "two: one in list.txt, new file"];
    wait_for(&home, &both);
    assert_eq!(disk(), before);
    let tasks = home.rows(&["task", "ls"]);
    let ids: Vec<_> = tasks.iter().map(|task| task["conflicts_with"].clone()).collect();
    assert_eq!(ids, [json!([tasks[1]["id"]]), json!([tasks[0]["id"]]), json!([])]);
    assert!(home.ok(&["task", "ls"]).contains("\none conflicts with two in list.txt, new file\n`"));

    assert!(home.refused(&["task", "resolve", "three"]).contains("has no conflicts"));
    assert!(home.refused(&["task", "resolve", "two"]).contains("has no agent"));
    home.crash_runtime();
    home.ok(&["runtime", "start"]);
    wait_for(&home, &both);

    // Once one has landed, the quarrel is with the base.
    home.sh(&one, "git add .; git commit -qm New");
    home.ok(&["task", "land", "one", "--strategy", "squash"]);
    wait_for(&home, &["two: main in list.txt, new file"]);
    home.start_member("helper", &["--task", "two"]);
    let ask = ["task", "resolve", "two", "--request-id", "once"];
    assert_eq!(home.ok(&ask), home.ok(&ask));
    let told = home.prompt_to("helper");
    assert!(told.contains("git merge main") && told.contains("new file"), "{told}");

    home.sh(&two, "git checkout -q list.txt; rm 'new file'");
    wait_for(&home, &[]);
}

#[test]
fn a_large_checkout_is_scanned_with_a_copy_of_its_index_and_nothing_is_missed() {
    let home = TestHome::with_shop(
        "SHOP; for n in $(seq 1200); do echo same > file$n; done; git add .; git commit -qm Many",
    );
    let [one, two] = ["one", "two"].map(|name| home.new_task(&[name]));
    let indexes = || home.sh(&home.shop(), "cksum .git/worktrees/*/index");
    let before = indexes();
    // In place and of the same size, so that only a time can tell.
    home.sh(&one, "echo mine > file7");
    let copied = "until [ $(find scratch -name index | wc -l) -ge 3 ]; do sleep 0.05; done";
    home.ok(&["workspace", "ls", "--refresh"]);
    home.sh(&home.data, copied);
    home.sh(&two, "echo your > file7");
    wait_for(&home, &["one: two in file7", "two: one in file7"]);
    assert_eq!(indexes(), before);

    // A copy is not used once the index has changed.
    home.sh(&two, "git checkout -q file7; git rm -q file8; git commit -qm Less");
    home.until_registry(|all| {
        let seen = all.iter().find(|it| two.as_os_str() == &*it.path)?.observation.as_ref()?;
        (seen.ahead_of_base == 1 && seen.uncommitted_files == 0).then_some(())
    });
    wait_for(&home, &[]);
}
