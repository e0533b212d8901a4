//! What lands, what does not, and who is told.

use super::HELD;
use crate::support::{Far, TestHome, on_change, processes};

#[test]
fn the_merged_result_is_tested_and_only_then_does_the_base_move() {
    let home = TestHome::with_shop("SHOP; echo .env > .git/info/exclude; echo KEY=1 > .env");
    let (shop, one) = (home.shop(), home.task_with("one", "touch one"));
    home.task_with("two", "touch two");
    home.task_with("three", "sed -i 1s/.*/three/ list.txt");
    home.task_with("four", "sed -i 1s/.*/four/ list.txt");
    // Each of the first two passes alone.
    let escape = format!("touch {}/escaped", shop.display());
    home.set_test_command(&format!(
        "{escape}; seq 100000; test -e .env || exit 9; if [ -e one -a -e two ]; then echo clash; exit 3; fi"
    ));

    home.sh(&one, "touch forgotten");
    assert!(home.refused(&["task", "land", "one"]).contains("1 uncommitted file"));
    assert!(home.ok(&["task", "land", "one", "--committed"]).starts_with("one: landed on main as"));
    assert!(home.ok(&["task", "land", "one", "--committed"]).contains("has this work already"));
    assert_eq!(home.sh(&shop, "echo $(ls; git status --short)"), "list.txt one");

    let failed = home.ran(&["task", "land", "two"]);
    assert_eq!(failed.status, 1);
    assert!(failed.stderr.contains("100000\nclash\nerror: task \"two\" did not land: merged onto main, the test command exited with status 3"), "{}", failed.stderr);
    assert!(home.landing("two")["output"].as_str().unwrap().len() <= 64 << 10);
    assert!(home.waiting_for("landing_failed")["detail"].as_str().unwrap().contains("clash"));
    home.sh(&home.task_path("two"), "git mv two second; git commit -qm Rename");
    home.answer_waiting("landing_failed", &["--option", "retry"]);
    home.ok(&["landing", "wait", "two"]);

    // With an agent there, that is who hears of it.
    home.ok(&["project", "set", "shop", "land-strategy", "squash"]);
    home.ok(&["task", "land", "three", "-m", "Third"]);
    home.start_member("helper", &["--task", "four"]);
    let refusal = home.refused(&["task", "land", "four", "--strategy", "rebase"]);
    assert!(refusal.contains("conflicts with main in list.txt") && refusal.contains("its agent"));
    assert!(home.prompt_to("helper").contains("list.txt\n\nRun `git merge main`"));
    assert!(home.rows(&["waiting"]).iter().all(|item| item["kind"] != "landing_failed"));

    assert_eq!(home.main_line(), "Third,Merge two,Merge one,Start");
    assert_eq!(home.sh(&shop, "git worktree list | wc -l").trim(), "5");
    assert_eq!(home.sh(&home.data, "ls scratch | grep -c landing || true"), "0");
    assert_eq!(home.rows(&["ls"]).len(), 1, "only the agent's session is left");
    assert!(!shop.join("escaped").exists());
    assert!(home.ok(&["landing", "diff", "three"]).contains("\n-1\n+three\n"));
}

#[test]
fn a_base_that_moves_is_tested_again_and_the_users_checkout_loses_nothing() {
    let home = TestHome::with_shop("SHOP");
    let shop = home.shop();
    for name in ["one", "two", "three"] {
        home.task_with(name, &format!("echo task > {name}"));
    }
    home.set_test_command(HELD);
    let id = home.ok(&["task", "land", "one", "--detach"]);
    assert_eq!(home.ok(&["task", "land", "one", "--detach"]), id);
    assert_eq!(home.ran(&["task", "land", "two", "--timeout", "0"]).status, 124);
    home.ok(&["task", "land", "three", "--detach"]);
    let first = home.held_test(None);
    let states = || home.rows(&["landing", "ls"]).into_iter().map(|row| row["state"].clone());
    assert!(states().eq(["testing", "queued", "queued"]));

    home.sh(
        &shop,
        "touch moved; git add .; git commit -qm Moved; echo 61 >> list.txt; echo mine > two",
    );
    home.let_pass(&first);
    let again = home.held_test(Some(&first));
    home.wait_for_text(&again.id, "list.txt moved one");
    assert_eq!(home.main_line(), "Moved,Start");
    home.let_pass(&again);

    let second = home.held_test(Some(&again));
    home.let_pass(&second);
    assert!(home.refused(&["landing", "wait", "two"]).contains("it would overwrite your two"));
    let third = home.held_test(Some(&second));
    assert!(home.refused(&["landing", "cancel", id.trim()]).contains("too late"));
    home.ok(&["landing", "cancel", "three"]);
    assert!(!processes::is_alive(third.pid.unwrap()));
    assert!(states().eq(["landed", "failed", "cancelled"]));
    assert_eq!(home.main_line(), "Merge one,Moved,Start");
    assert_eq!(
        home.sh(&shop, "git status --short; cat one two"),
        " M list.txt\n?? two\ntask\nmine"
    );

    home.ok(&["project", "set", "shop", "test-timeout", "1"]);
    let late = home.ran(&["task", "land", "three"]);
    assert!(late.status == 1 && late.stderr.contains("did not end within 1 s"), "{}", late.stderr);
    for (key, value) in [("test-timeout", "soon"), ("land-strategy", "ff"), ("land-push", "2")] {
        assert!(home.refused(&["project", "set", "shop", key, value]).contains("hint: give"));
    }
}

#[test]
fn nothing_is_pushed_unless_asked() {
    let home = TestHome::with_shop(
        "SHOP; git init -q --bare ../origin; git remote add origin ../origin; git push -qu origin main
         git switch -qc elsewhere",
    );
    let remote = || home.sh(&home.user.join("origin"), "git log -1 --format=%s main");
    home.new_task(&["idle"]);
    assert!(home.refused(&["task", "land", "idle"]).contains("no commit that main lacks"));
    for name in ["one", "two", "three"] {
        home.task_with(name, &format!("touch {name}"));
    }
    assert!(home.refused(&["task", "land", "one", "--onto", "nope"]).contains("no local branch"));
    assert!(home.ok(&["task", "land", "one"]).contains("untested"));
    assert_eq!(remote(), "Start");
    assert!(home.ok(&["task", "land", "two", "--push"]).contains("pushed to origin"));
    assert_eq!(remote(), "Merge two");

    home.sh(&home.shop(), "git commit -qm Other --allow-empty; git push -qf origin HEAD:main");
    home.ok(&["project", "set", "shop", "land-push", "on"]);
    assert!(home.refused(&["task", "land", "three"]).contains("but the push failed"));
    assert!(home.waiting_for("landing_failed")["title"].as_str().unwrap().contains("Not pushed"));
    assert_eq!(remote(), "Other");
    assert_eq!(home.main_line(), "Merge three,Merge two,Merge one,Start");
    assert_eq!(home.sh(&home.shop(), "ls"), "list.txt");
}

#[test]
fn stop_ends_the_tests_and_holds_the_queue_across_a_restart() {
    let home = TestHome::with_shop("SHOP");
    home.task_with("one", "touch one");
    home.task_with("two", "touch two");
    home.set_test_command(HELD);
    home.ok(&["task", "land", "one", "--detach"]);
    let first = home.held_test(None);
    home.ok(&["stop"]);
    assert!(!processes::is_alive(first.pid.unwrap()));
    home.crash_runtime();
    assert_eq!(home.landing("one")["state"], "halted");
    assert!(home.refused(&["task", "land", "two"]).contains("stop --clear"));
    assert!(home.rows(&["ls"]).is_empty());
    home.ok(&["stop", "--clear"]);
    home.let_pass(&home.held_test(Some(&first)));
    home.ok(&["landing", "wait", "one"]);
    assert_eq!(home.main_line(), "Merge one,Start");
}

#[test]
fn stop_ends_a_push_which_is_made_again_afterwards() {
    let home = TestHome::with_shop(
        "SHOP; git init -q --bare ../origin; git remote add origin ../origin; git push -qu origin main
         mkfifo ../pushing ../never",
    );
    let hook = "#!/bin/sh\ntrap '' TERM; echo $$ > ../pushing; read line < ../never\n";
    let hook = home.write_program("shop/.git/hooks/pre-push", hook);
    let remote = || home.sh(&home.user.join("origin"), "git log -1 --format=%s main");
    home.task_with("one", "touch one");
    home.ok(&["task", "land", "one", "--push", "--detach"]);
    let pid: u32 = home.sh(&home.user, "cat pushing").parse().unwrap();
    home.ok(&["stop"]);
    processes::wait_for_end(pid);
    assert_eq!((&home.landing("one")["state"], &*remote()), (&"halted".into(), "Start"));
    std::fs::remove_file(hook).unwrap();
    home.ok(&["stop", "--clear"]);
    assert!(home.ok(&["landing", "wait", "one"]).contains("pushed to origin"));
    assert_eq!(remote(), "Merge one");
}

#[test]
fn a_submodule_commit_that_only_the_task_has_does_not_land() {
    let home = TestHome::with_shop(
        "git config --global protocol.file.allow always; git init -q lib; git -C lib commit -qm Lib --allow-empty
         SHOP; git submodule -q add ../lib; git commit -qm More",
    );
    let task = home.task_with("bump", "git -C lib commit -qm Newer --allow-empty");
    assert!(home.refused(&["task", "land", "bump"]).contains("of submodule lib"));
    assert_eq!(home.main_line(), "More,Start");
    home.sh(&task, "git -C lib push -q origin HEAD:refs/heads/newer");
    home.ok(&["task", "land", "bump"]);
}

#[test]
fn a_task_on_another_host_lands_while_the_link_is_down() {
    let (near, far) = (TestHome::new(), Far::new());
    far.home.make_shop("SHOP");
    far.home.task_with("one", "touch one");
    far.home.set_test_command(HELD);
    far.add_to(&near, "box");
    let id = near.ok(&["task", "land", "one", "--detach"]);
    near.ok(&["layout", "open", "plan:shop"]);
    let test = far.home.held_test(None);
    on_change(&near.data, "the mirror", || {
        near.rows(&["landing", "ls"]).into_iter().find(|row| row["state"] == "testing")
    });
    far.down();
    near.wait_for_host("box", "recovering");
    far.home.let_pass(&test);
    far.home.ok(&["landing", "wait", "one"]);
    assert_eq!(near.rows(&["landing", "ls"])[0]["state"], "testing");
    far.up();
    near.ok(&["host", "connect", "box"]);
    assert!(near.ok(&["landing", "wait", id.trim()]).contains("landed on main"));
    assert!(near.ok(&["landing", "diff", "one"]).contains("new file"));
}
