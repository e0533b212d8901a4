//! `kill -9` of the runtime at each stage of creating and deleting.

use std::process::Child;

use super::assert_no_trace;
use crate::support::{TestHome, finish, on_change, processes};

/// Stands in for git. At the first call that matches `~/trap` it kills the runtime, before or after
/// the real git has run, or leaves it running behind.
const GIT: &str = r#"#!/bin/bash
PATH=${PATH#*:}
read -r when pattern 2>/dev/null < ~/trap && [[ " $* " == *$pattern* ]] && rm ~/trap || exec git "$@"
[ $when = after ] && git "$@"
# The test goes on once the client has ended, so that comes last. Stopped, it cannot retry.
client=$(cat ~/client 2>/dev/null) && kill -STOP $client
kill -9 $PPID
[ "$client" ] && kill -9 $client
[ $when = during ] && exec git "$@"
"#;

const FURNISHED: &str = "git init -q lib; git -C lib commit -qm Lib --allow-empty; SHOP; echo .env > .gitignore
    git -c protocol.file.allow=always submodule -q add ../lib; git add .; git commit -qm More; echo KEY=1 > .env";

fn spawn_trapped(home: &TestHome, trap: &str, arguments: &[&str]) -> Child {
    home.write_program("bin/git", GIT);
    home.write("trap", format!("{trap}\n"));
    let path = format!("{}/bin:/usr/local/bin:/usr/bin:/bin", home.user.display());
    // Bash notes its own pid and becomes the command, so that the trap can kill the client too.
    let mut command = std::process::Command::new("bash");
    command
        .args(["-c", "[ -e ~/client ] && echo $$ > ~/client; exec \"$@\"", "-"])
        .arg(home.bin.join("lumbridge"))
        .args(arguments);
    command.env_clear().envs(home.environment()).env("PATH", path).current_dir(home.shop());
    command
        .stdin(std::process::Stdio::null())
        .stdout(std::process::Stdio::piped())
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap()
}

#[track_caller]
fn trapped(home: &TestHome, trap: &str, arguments: &[&str]) -> crate::support::Ran {
    let ran = finish(spawn_trapped(home, trap, arguments));
    assert!(!home.user.join("trap").exists(), "{trap} was never reached: {}", ran.stderr);
    ran
}

const READY: &str =
    "git status --porcelain; git branch --show-current; cat .env; git -C lib log --format=%s";

#[test]
fn a_creation_that_is_cut_short_anywhere_finishes_once() {
    let home = TestHome::with_shop(FURNISHED);
    let stages = [
        "before check-ref-format",
        "before branch --no-track",
        "after branch --no-track",
        "during worktree add",
        "after worktree add",
        "during reset --hard",
        "after reset --hard",
        "during submodule update",
        "before hook run",
        "after hook run",
    ];
    for (number, stage) in stages.into_iter().enumerate() {
        let name = format!("t{number}");
        let id = trapped(&home, stage, &["task", "new", &name]).ok();
        assert_eq!(
            home.sh(&home.task_path(id.trim()), READY),
            format!("{name}\nKEY=1\nLib"),
            "{stage}"
        );
        let counts = home.sh(&home.shop(), "git branch | wc -l; ls .git/worktrees | wc -l; ls -A $LUMBRIDGE_HOME/worktrees/shop | wc -l");
        assert_eq!(counts, format!("{}\n{1}\n{1}", number + 2, number + 1), "{stage}");
    }
    assert_eq!(home.rows(&["task", "ls"]).len(), stages.len());
    assert!(home.rows(&["task", "ls"]).iter().all(|task| task["state"] == "active"));
}

#[test]
fn with_nobody_to_retry_it_is_recorded_as_interrupted() {
    let home = TestHome::with_shop(FURNISHED);
    home.write("client", "");
    let retries: [&[&str]; 3] = [
        &["task", "new", "a"],
        &["workspace", "activate", "a"],
        &["task", "rm", "a", "--delete-branch"],
    ];
    for retry in retries {
        assert_eq!(trapped(&home, "after worktree add", &["task", "new", "a"]).status, -1);
        let [task] = &home.rows(&["task", "ls"])[..] else { panic!() };
        assert_eq!(task["state"], "interrupted");
        assert!(
            home.refused(&["task", "commit", "a", "-m", "Nothing"])
                .contains("not a whole worktree")
        );
        home.in_shop(retry).ok();
        if retry[1] != "rm" {
            assert_eq!(home.sh(&home.task_path("a"), READY), "a\nKEY=1\nLib");
            home.ok(&["task", "rm", "a", "--delete-branch"]);
        }
        assert_no_trace(&home, "main");
    }
}

#[test]
fn a_deletion_that_is_cut_short_anywhere_finishes_by_itself_and_can_be_restored() {
    let home = TestHome::with_shop(FURNISHED);
    let path = home.new_task(&["a"]);
    home.sh(&path, "git commit -qm Work --allow-empty; echo draft > notes; echo KEY=2 > .env");
    let state = "git log -1 --format=%s; git status --porcelain; cat notes .env";
    let before = home.sh(&path, state);
    let stages = [
        "before write-tree",
        "after commit-tree",
        "after update-ref refs/lumbridge",
        "before worktree list",
        "after update-ref -d",
    ];
    for (number, stage) in stages.into_iter().enumerate() {
        // Every other time the client dies too, and only the sweep can finish.
        home.sh(&home.user, if number % 2 == 0 { "touch client" } else { "rm client" });
        let ran = trapped(&home, stage, &["task", "rm", "a", "--discard", "--delete-branch"]);
        assert_eq!(ran.status, if number % 2 == 0 { -1 } else { 0 }, "{stage}: {}", ran.stderr);
        home.ok(&["runtime", "start"]);
        home.until_registry(|all| (all.len() == 1).then_some(()));
        assert_no_trace(&home, "main");
        home.ok(&["task", "restore", "a"]);
        assert_eq!(home.sh(&path, state), before, "{stage}");
    }
    home.sh(&home.user, "rm client");
    for stage in ["after worktree add", "after read-tree --reset -u", "before update-ref -d"] {
        home.ok(&["task", "rm", "a", "--discard"]);
        trapped(&home, stage, &["task", "restore", "a"]).ok();
        assert_eq!(home.sh(&path, state), before, "{stage}");
    }
    home.ok(&["task", "rm", "a", "--discard"]);
    home.write("client", "");
    trapped(&home, "before hook run", &["task", "restore", "a"]);
    home.sh(&path, "echo later > notes");
    assert!(home.refused(&["task", "rm", "a"]).contains("(notes)"));
    home.ok(&["workspace", "activate", "a"]);
    assert_eq!(home.sh(&path, "cat notes"), "later");
}

#[test]
fn a_teardown_runs_once_and_work_that_appears_meanwhile_stops_the_deletion() {
    let home = TestHome::with_shop("SHOP");
    home.ok(&["project", "add", "shop"]);
    home.ok(&["project", "set", "shop", "teardown", "echo $LUMBRIDGE_SESSION >> ~/log; read line"]);
    for (name, appears) in [("a", false), ("b", true)] {
        let path = home.new_task(&[name]);
        let log = home.write("log", "");
        let mut client = home.command(&["task", "rm", name]).spawn().unwrap();
        let teardown = on_change(&home.user, "the teardown", || {
            std::fs::read_to_string(&log).ok().filter(|text| text.ends_with('\n'))
        });
        assert_eq!(home.rows(&["task", "ls"])[0]["deleting"], true);
        processes::kill_9(client.id());
        client.wait().unwrap();
        if appears {
            home.sh(&path, "echo late > notes");
        }
        home.crash_runtime();
        home.ok(&["runtime", "start"]);
        if appears {
            home.until_workspace(name, |workspace| {
                workspace.notices.iter().any(|notice| notice.message.contains("was not deleted"))
            });
            assert!(
                path.join("notes").exists() && home.rows(&["task", "ls"])[0]["deleting"] == false
            );
        } else {
            home.enter(teardown.trim(), "done");
            home.until_registry(|all| (all.len() == 1).then_some(()));
            assert!(!path.exists());
        }
        assert_eq!(std::fs::read_to_string(&log).unwrap(), teardown);
    }
}
