//! Discarding, and the way back.

use super::Work;
use crate::support::{finish, on_change};

#[test]
fn everything_comes_back_byte_for_byte_with_what_was_staged() {
    let work = Work::new(
        "SHOP; seq 9 > gone; seq 5 > place; echo '*.txt text' > .gitattributes; git add .; git commit -qm More",
    );
    let clean = work.state();
    work.sh(r#"sed -i 's/^2$/two/' list.txt; git add list.txt; printf 'mixed\r\n' >> list.txt
        rm gone place; mkdir -p place/deep; echo inner > place/deep/file; ln -s /nowhere link
        printf '\0\1' > $'odd\xff\nname'; chmod +x odd*"#);
    let before = work.state();
    let saved = work.json("discard fix .");
    assert_eq!(work.state(), clean);
    work.sh("git gc -q --prune=now");
    assert_eq!(
        work.sh(&format!("git show {}:work/place/deep/file", saved["ref"].as_str().unwrap())),
        "inner"
    );
    assert_eq!(work.json("undiscard fix --list")[0]["id"], saved["id"]);
    work.home.crash_runtime();
    work.ok("undiscard fix");
    assert_eq!(work.state(), before);
    assert!(work.refused("undiscard fix").contains("nothing has been discarded"));
}

#[test]
fn a_hunk_comes_back_beside_later_edits_and_never_over_them() {
    let work = Work::new("SHOP");
    work.sh("sed -i 's/^2$/two/' list.txt; git commit -qam Two; sed -i 's/^30$/thirty/' list.txt; git add .");
    let words = || work.sh("grep '[a-z]' list.txt | xargs");
    work.ok("discard fix list.txt --hunk 2");
    assert_eq!((words(), work.sh("git status --porcelain")), ("two".into(), String::new()));
    work.sh("sed -i 's/^30$/other/; s/^50$/fifty/' list.txt");
    assert!(work.refused("undiscard fix").contains("changed in the same place"));
    work.sh("sed -i 's/^other$/30/' list.txt");
    work.ok("undiscard fix");
    assert_eq!(words(), "two thirty fifty");

    work.ok("discard fix list.txt --hunk 1");
    assert_eq!(words(), "thirty fifty");
    assert_eq!(work.sh("git log -1 --format=%s"), "Two");
}

#[test]
fn nothing_is_written_through_a_link() {
    let work = Work::new("SHOP; mkdir docs; echo a > docs/a; git add .; git commit -qm Docs");
    work.sh("mkdir ~/outside; echo mine > ~/outside/a; rm -r docs; ln -s ~/outside docs");
    assert!(work.refused("discard fix docs/a").contains("is in the way"));
    assert_eq!(work.json("undiscard fix --list"), serde_json::json!([]));
    assert!(work.refused("comment add fix docs/a:1 Why").contains("not a text file in the task"));
    work.ok("discard fix .");
    assert_eq!(work.sh("cat docs/a ~/outside/a"), "a\nmine");
}

#[test]
fn a_crash_midway_discards_the_hunk_and_not_the_next_one_too() {
    let work = Work::new("SHOP");
    work.sh("sed -i 's/^2$/two/; s/^30$/thirty/' list.txt; git add .; mkfifo ~/go");
    work.hook("post-index-change", "rm \"$0\"; touch ~/reached; cat ~/go");
    let discard =
        work.home.command(&["task", "discard", "fix", "list.txt", "--hunk", "1"]).spawn().unwrap();
    on_change(&work.home.user, "the hook", || {
        work.home.user.join("reached").exists().then_some(())
    });
    work.home.crash_runtime();
    work.sh("echo > ~/go");
    finish(discard).ok();
    assert_eq!(work.sh("grep '[a-z]' list.txt; git status --porcelain"), "thirty\nM  list.txt");
    assert_eq!(work.json("undiscard fix --list").as_array().unwrap().len(), 1);
}
