//! `task rm`, `restore`, `prune` and `workspace clean` lose nothing.

use super::assert_no_trace;
use crate::support::{TestHome, processes};

const WITH_ENV: &str = "SHOP; printf '.env*\\nbuild/\\n*.log\\n' > .gitignore; echo same > other; git add .; git commit -qm Ignore; echo KEY=1 > .env";

#[test]
fn a_clean_task_goes_with_its_sessions_and_its_name_is_free_again() {
    let home = TestHome::with_shop(&format!("mkdir outside; touch outside/kept; {WITH_ENV}"));
    let path = home.new_task(&["a"]);
    home.sh(&path, "git commit -qm Work --allow-empty; mkdir -p build/ro; ln -s ~/outside build/link; chmod 500 build/ro");
    let session = home.ok(&["run", "--cwd", path.to_str().unwrap(), "--", "cat"]);
    let (inside, outside) =
        (home.pids(session.trim()).0, home.pids(&home.script("other", "cat")).0);
    assert!(home.ok(&["task", "rm", "a"]).contains("Branch a stays."));
    assert!(
        !processes::is_alive(inside)
            && processes::is_alive(outside)
            && home.user.join("outside/kept").exists()
    );
    assert_no_trace(&home, "a main");
    assert_eq!(home.sh(&home.new_task(&["a"]), "git branch --show-current"), "a-2");
    assert!(home.ok(&["task", "rm", "a", "--delete-branch"]).contains("Branch a-2 is deleted."));
    assert_no_trace(&home, "a main");
}

#[test]
fn work_is_named_saved_on_discard_and_restored_exactly() {
    let home = TestHome::with_shop(WITH_ENV);
    let path = home.new_task(&["a"]);
    home.sh(&path, "git commit -qm Only --allow-empty; echo staged >> list.txt; git add .; echo unstaged >> list.txt
        echo new > ./-new; chmod +x ./-new; ln -s list.txt link; echo KEY=canary > .env; echo MORE=1 > .env.local
        git update-index --assume-unchanged other; echo hidden >> other
        git init -q clone; git -C clone commit -qm Inner --allow-empty");
    let refusal = home.refused(&["task", "rm", "a", "--delete-branch"]);
    for part in [
        "5 uncommitted files (list.txt, other, -new, clone, link)",
        "2 edited preserved files (.env, .env.local)",
        "1 commit that would become unreachable (",
        "1 unpushed commit in the repository at clone",
    ] {
        assert!(refusal.contains(part), "{part} in {refusal}");
    }
    let state = "git rev-parse HEAD; git branch --show-current; git diff --cached; cat list.txt other ./-new .env .env.local; stat -c '%A %N' ./-new link; git -C clone log --oneline";
    let before = home.sh(&path, state);
    let deletion = home.json(&["task", "rm", "a", "--discard", "--delete-branch"]);
    assert_no_trace(&home, "main");
    let saved = format!("git reflog expire --expire=now --all; git gc -q --prune=now; git show {}:-new
        git cat-file --batch-all-objects --batch | grep -ac canary || true; stat -c %a $LUMBRIDGE_HOME/recovery", deletion["recovery_ref"].as_str().unwrap());
    assert_eq!(home.sh(&home.shop(), &saved), "new\n0\n700");
    home.reboot();
    assert_eq!(home.rows(&["task", "ls", "--deleted"])[0]["has_saved_work"], true);
    home.ok(&["task", "restore", "a"]);
    assert_eq!(home.sh(&path, state), before);

    home.ok(&["task", "rm", "a", "--discard"]);
    home.ok(&["task", "purge", "a"]);
    assert_eq!(
        home.sh(&home.shop(), "git for-each-ref refs/lumbridge; ls $LUMBRIDGE_HOME/recovery"),
        ""
    );
    assert!(home.refused(&["task", "restore", "a"]).contains("no deleted task"));
}

#[test]
fn commits_on_a_detached_head_are_not_lost_even_with_the_folder_gone() {
    let home = TestHome::with_shop("SHOP");
    let path = home.new_task(&["a"]);
    home.sh(&path, "git switch -q --detach; git commit -qm Adrift --allow-empty; rm -r $PWD");
    assert!(home.refused(&["task", "rm", "a"]).contains("Adrift"));
    home.ok(&["task", "rm", "a", "--discard"]);
    assert_no_trace(&home, "a main");
    home.ok(&["task", "restore", "a"]);
    assert_eq!(home.sh(&path, "git log -1 --format=%s"), "Adrift");
}

#[test]
fn work_that_git_status_does_not_show_is_kept_too() {
    let home = TestHome::with_shop(&format!(
        "{WITH_ENV}; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib; git commit -qm Link"
    ));
    let cases = [
        ("git switch -q --orphan fresh; echo kept > file", "1 uncommitted file (file)", "cat file"),
        (
            "git config filter.strip.clean 'sed d'; echo '*.nb filter=strip' > .gitattributes; echo kept > a.nb",
            "a.nb",
            "cat a.nb",
        ),
        (
            "mkdir d; echo kept > d/x; git add d; git commit -qm D; mv d e; ln -s e d",
            "d/x",
            "test -L d; cat d/x",
        ),
        (
            "echo kept > file; git add file; rm -r $PWD",
            "1 uncommitted file (file)",
            "git show :file",
        ),
        ("echo kept > lib/file", "1 uncommitted file in submodule lib (file)", "cat lib/file"),
        (
            "echo kept > a.log; echo oops > .lumbridge.toml; git add .; git commit -qm Typo",
            "(a.log)",
            "cat a.log",
        ),
        (
            "git commit -qm More --allow-empty; echo kept > other; git rebase -q --autostash -x false HEAD~ 2>/dev/null || true",
            "1 autostash",
            "git show stash:other",
        ),
    ];
    for (script, named, check) in cases {
        home.sh(&home.new_task(&["a"]), script);
        let refusal = home.refused(&["task", "rm", "a"]);
        assert!(refusal.contains(named), "{refusal}");
        home.ok(&["task", "rm", "a", "--discard"]);
        home.ok(&["task", "restore", "a"]);
        assert_eq!(home.sh(&home.task_path("a"), check), "kept");
        home.ok(&["task", "rm", "a", "--discard"]);
    }
}

#[test]
fn a_write_while_the_work_is_being_saved_stops_the_deletion() {
    let home = TestHome::with_shop("SHOP");
    let path = home.new_task(&["a"]);
    home.sh(&path, "echo first > notes");
    let late = format!(
        "#!/bin/sh\ncase \"$*\" in *update-ref*) echo late >> {}/notes; esac\nexec /usr/bin/git \"$@\"",
        path.display()
    );
    let bin = home.write_program("bin/git", &late).with_file_name(":/usr/bin:/bin");
    let ran = home.ran_with(&[("PATH", bin.to_str().unwrap())], &["task", "rm", "a", "--discard"]);
    assert!(ran.refused().contains("something is still writing"));
    assert_eq!(home.sh(&path, "cat notes"), "first\nlate");
}

#[test]
fn a_worktree_that_git_has_forgotten_is_still_checked() {
    let home = TestHome::with_shop("SHOP");
    let path = home.new_task(&["a"]);
    home.sh(&path, "echo draft > notes; rm -r $(git rev-parse --git-dir)");
    home.until_workspace("a", |workspace| workspace.stale.contains("git has forgotten"));
    assert!(home.refused(&["task", "rm", "a"]).contains("has 1 uncommitted file (notes)"));
    home.sh(&path, "rm notes");
    home.ok(&["task", "rm", "a"]);
    assert_no_trace(&home, "a main");
}

#[test]
fn a_lock_or_a_nested_workspace_stops_even_a_discard() {
    let home = TestHome::with_shop(WITH_ENV);
    let path = home.new_task(&["a"]);
    let refusal = |script: &str| {
        home.sh(&path, script);
        home.refused(&["task", "rm", "a", "--discard"])
    };
    assert!(
        refusal("git worktree lock --reason 'on a stick' .").contains("is locked (on a stick)")
    );
    assert!(
        refusal("git worktree unlock .; touch $(git rev-parse --git-path index.lock)")
            .contains("index.lock is held")
    );
    assert!(
        refusal("rm $(git rev-parse --git-path index.lock); git worktree add -q build/inner")
            .contains("holds workspace \"inner\"")
    );
    assert_eq!(home.rows(&["task", "ls"])[0]["deleting"], false);
    assert!(
        home.refused(&["workspace", "rm", "shop", "--delete-worktree"]).contains("not a worktree")
    );

    home.ok(&["task", "rm", "a", "--untrack"]);
    assert!(
        path.join("list.txt").exists() && home.rows(&["workspace", "ls", "--refresh"]).len() == 2
    );
    home.ok(&["task", "restore", "a"]);
    assert_eq!(home.task_path("a"), path);
}

#[test]
fn another_folder_at_its_path_is_left_alone() {
    let home = TestHome::with_shop("SHOP");
    let path = home.new_task(&["a"]);
    home.sh(
        &home.user,
        &format!("rm -r {0}; mkdir theirs; touch theirs/kept; ln -s ~/theirs {0}", path.display()),
    );
    assert!(home.ran(&["task", "rm", "a", "--discard"]).stderr.contains("no longer this worktree"));
    assert!(path.join("kept").exists() && home.rows(&["task", "ls"]).is_empty());

    let path = home.new_task(&["b"]);
    home.sh(
        &home.shop(),
        &format!("git worktree remove {0}; git worktree add -qb mine {0}", path.display()),
    );
    home.ok(&["task", "rm", "b"]);
    assert!(path.join("list.txt").exists());
}

#[test]
fn prune_offers_what_is_merged_or_archived_and_clean() {
    let home = TestHome::with_shop("SHOP");
    for name in ["merged", "squashed", "dirty", "open"] {
        home.sh(
            &home.new_task(&[name]),
            &format!("touch {name}; git add .; git commit -qm {name}"),
        );
    }
    home.new_task(&["fresh"]);
    home.new_task(&["shelved"]);
    home.ok(&["task", "archive", "shelved"]);
    home.sh(&home.task_path("dirty"), "touch more");
    home.sh(&home.shop(), "git merge -q merged; git merge -q --no-edit dirty; git merge -q --squash squashed; git commit -qm Squash");
    home.sh(&home.task_path("fresh"), "git merge -q main");
    let busy = home.ok(&["run", "--workspace", "merged", "--", "cat"]);
    assert_eq!(home.rows(&["task", "prune"]).len(), 2);
    home.ok(&["kill", busy.trim()]);
    let names = |arguments: &[&str]| {
        home.rows(arguments)
            .iter()
            .map(|row| row["name"].to_string())
            .collect::<Vec<_>>()
            .join(" ")
            .replace('"', "")
    };
    assert_eq!(names(&["task", "prune"]), "merged squashed shelved");
    assert_eq!(home.rows(&["task", "ls", "--all"]).len(), 6);
    home.ok(&["task", "prune", "--yes"]);
    assert_eq!(names(&["task", "ls", "--all"]), "dirty open fresh");
}

#[test]
fn clean_frees_only_what_can_be_made_again() {
    let home = TestHome::with_shop(&format!(
        "mkdir outside; touch outside/kept; {WITH_ENV}; echo \"preserve = ['kept.log']\" > .lumbridge.toml"
    ));
    let path = home.new_task(&["a"]);
    home.sh(&path, "mkdir -p build/{objects,config,notes}; head -c 5000 /dev/zero > build/objects/a.o; ln -s ~/outside build/link
        touch .env build/config/.env.test build/notes/todo kept.log run.log untracked; git worktree add -q build/inner");
    home.ok(&["workspace", "add", path.join("build/notes").to_str().unwrap()]);
    let files = "find . -path ./build/inner/.git -prune -o ! -type d -print | sort | xargs";
    let before = home.sh(&path, files);
    let plan = home.json(&["workspace", "clean", "a", "--dry-run"]);
    assert_eq!(
        (&plan["artifacts"][0]["path"], &plan["artifacts"][0]["bytes"]),
        (&"build/objects/".into(), &5000.into())
    );
    assert_eq!(home.sh(&path, files), before);
    home.ok(&["workspace", "clean", "a"]);
    let gone = ["./build/link ", "./build/objects/a.o ", "./run.log "];
    assert_eq!(
        home.sh(&path, files),
        gone.iter().fold(before, |left, file| left.replace(file, ""))
    );
    assert!(home.user.join("outside/kept").exists());
}
