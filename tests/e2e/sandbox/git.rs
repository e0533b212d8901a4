//! Git inside a sandbox, and the runtime's own git after one.

use sqlx::{Connection, SqliteConnection};

use crate::support::{TestHome, block_on, on_change, skip_loudly};

const MOVES: &str = "
    cannot 'git update-ref refs/heads/main HEAD'; cannot 'git push -q . HEAD:main -f'";

#[test]
fn git_commits_as_the_user_and_changes_nothing_else() {
    let home = TestHome::with_shop(
        "SHOP; git pack-refs --all; git config --global rerere.enabled true
         printf '#!/bin/sh\\necho checked > hook-ran\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit",
    );
    let own = home.new_task(&["own"]);
    let state = || home.sh(&home.shop(), "git rev-parse main; cat .git/config; ls .git/hooks");
    let before = state();
    let script = format!(
        r#"
        echo one > one; git add one; git commit -qm One
        git switch -qc side; echo two > two; git add two; git commit -qm Two; git switch -q own
        can 'git commit -q --allow-empty -m Empty && git cherry-pick side && git rebase -f main'
        can '[ ! -e "$(git rev-parse --git-path CHERRY_PICK_HEAD)" ] && git merge --no-edit side'
        common=$(git rev-parse --git-common-dir) own=$(git rev-parse --git-dir)
        cannot 'git config core.editor true'; cannot 'git config --global core.editor true'
        for path in .git $common/{{config,hooks/new,hooks/pre-commit,commondir,HEAD,index,refs/heads/main}} \
            $common/objects/info/alternates $own/{{commondir,gitdir,config.worktree}}; do
            cannot "echo x >> $path"
        done
        for path in .git $own $own/commondir $common/{{hooks,config,refs/heads,refs/heads/main}}; do
            cannot "mv $path $path.old"
        done
        cannot 'git pack-refs --all'; {MOVES}
        "#
    );
    assert_eq!(home.inside("own", &[], &script), "");
    assert_eq!(state(), before);
    let log = home.sh(&own, "git fsck --no-dangling; cat hook-ran; git log --format='%an %s' side");
    assert_eq!(log, "checked\nTest Two\nTest One\nTest Start");

    // Git replaces all of these files from outside, which takes off any mount on them.
    home.sandboxed_shell("own");
    home.sh(&home.shop(), "git commit -q --allow-empty -m Mine; git config a.b c; git gc -q");
    let after = "can 'git config a.b && git log -1 --format=%s main | grep Mine && git commit --allow-empty -m Later'";
    home.check_in_shell(&format!("{after}; cannot 'git config a.b d'; {}", MOVES.trim()));
    assert_eq!(
        home.sh(&own, "git log -3 --format=%s | head -1; git merge-base --is-ancestor side own"),
        "Later"
    );
    assert_eq!(home.json(&["waiting"]), serde_json::json!([]));
}

/// The look at a sandbox's base follows a scan, and only the stored record shows that it is done.
#[track_caller]
fn until_main_is_seen_at(home: &TestHome, commit: &str) {
    let address = format!("sqlite:{}", home.data.join("state.db").display());
    let tip = format!(r#""refs/heads/main":"{commit}""#);
    on_change(&home.data, "the look at main", || {
        block_on(async {
            let mut database = SqliteConnection::connect(&address).await.unwrap();
            let query =
                sqlx::query_scalar("SELECT count(*) FROM workspaces WHERE instr(record, ?)");
            let count: i64 = query.bind(&tip).fetch_one(&mut database).await.unwrap();
            database.close().await.unwrap();
            (count > 0).then_some(())
        })
    });
}

#[test]
fn with_reftable_a_move_of_the_base_is_reported_and_the_users_own_is_not() {
    let home = TestHome::with_shop("git init -q --ref-format=reftable probe 2>/dev/null || true");
    if !home.user.join("probe/.git/reftable").exists() {
        return skip_loudly("a sandbox with reftable", "it needs git 2.45");
    }
    home.sh(&home.user, "mv probe shop; cd shop; touch a; git add a; git commit -qm Start");
    home.new_task(&["own"]);
    home.sandboxed_shell("own");
    assert!(home.session("box")["sandbox"]["notes"][0].as_str().unwrap().contains("not prevented"));
    home.check_in_shell("can 'touch b; git add b; git commit -m One'");
    let mine = home.sh(&home.shop(), "touch c; git add c; git commit -qm Mine; git rev-parse HEAD");
    home.until_workspace("own", |it| it.observation.as_ref().is_some_and(|it| it.behind_base == 1));
    until_main_is_seen_at(&home, &mine);

    home.check_in_shell("can 'git update-ref refs/heads/main HEAD'");
    let told = home.waiting_for("warning");
    assert!(
        told.to_string().contains(&format!("update-ref refs/heads/main {}", &mine[..10])),
        "{told}"
    );
    home.sh(&home.shop(), &format!("git update-ref refs/heads/main {mine}"));
    home.until_workspace("own", |it| it.notices.is_empty());
}

#[test]
fn a_landing_is_never_reported_and_hides_no_move() {
    for format in ["files", "reftable"] {
        // An older git ignores the variable, and then both rounds use files.
        let home = TestHome::with_shop(&format!(
            "GIT_DEFAULT_REF_FORMAT={format} git init -q shop; cd shop
             touch a; git add a; git commit -qm Start"
        ));
        let own = home.task_with("own", "touch own");
        home.sandboxed_shell("own");
        home.set_test_command("true");
        // Staged work leaves the checkout's index like neither commit.
        home.sh(&home.shop(), "touch staged; git add staged");
        for name in ["one", "two"] {
            home.task_with(name, &format!("touch {name}"));
            home.ok(&["task", "land", name]);
        }
        let landed = home.sh(&home.shop(), "git rev-parse --short=10 main");

        // The next look finds a move that git did not log, beneath one that it did.
        home.ok(&["runtime", "stop"]);
        let moves = match home.shop().join(".git/reftable").exists() {
            true => "git update-ref refs/heads/main HEAD",
            false => {
                "git rev-parse HEAD > ~/shop/.git/refs/heads/main; git -C ~/shop commit -qm Top"
            }
        };
        let stray = home.sh(&own, &format!("{moves}; git rev-parse --short=10 HEAD"));
        let told = home.waiting_for("warning");
        let command = format!("update-ref refs/heads/main {landed} {stray}");
        assert!(told.to_string().contains(&command), "{format}: {told}");
    }
}

#[test]
fn the_runtime_runs_nothing_that_a_sandbox_left() {
    let home = TestHome::with_shop(
        "SHOP; git config core.hooksPath .hooks; git config filter.tidy.clean ./tidy
         git init -q --bare ../remote; git remote add origin ~/remote",
    );
    let own = home.new_task(&["own"]);
    home.ok(&["project", "set", "shop", "teardown", "./tidy"]);
    let script = r#"
        mkdir .hooks; printf '#!/bin/sh\necho $0 >> ~/ran\n' > tidy; chmod +x tidy
        git init -q inner; (cd inner; echo a > a; git add a; git commit -qm A)
        git add inner 2>/dev/null; git commit -qm Inner
        for hook in pre-commit post-commit pre-push reference-transaction post-index-change; do cp tidy .hooks/$hook; done
        cd inner; git config core.fsmonitor "$PWD/../tidy"; git config filter.x.clean "$PWD/../tidy"
        echo '* filter=x' > .git/info/attributes; echo b > a
    "#;
    assert_eq!(home.inside("own", &[], script), "");
    home.sh(&own, "test ! -e ~/ran; git status; rm ~/ran");
    home.ok(&["workspace", "ls", "--refresh"]);
    home.ok(&["task", "diff", "own"]);
    let commit = home.ran(&["task", "commit", "own", "-m", "All"]);
    assert!(commit.status == 0 && commit.stderr.contains("no git hook runs"), "{commit:?}");
    home.ok(&["task", "push", "own"]);
    assert!(home.refused(&["task", "rm", "own"]).contains("inner"));

    home.inside("own", &[], "echo '*.txt filter=tidy' > .gitattributes; echo more >> list.txt");
    assert_eq!(home.ran(&["task", "commit", "own", "-m", "Filtered"]).status, 1);
    home.inside(
        "own",
        &[],
        "rm .gitattributes; ln -sf ~/ran $(git rev-parse --git-path COMMIT_EDITMSG)",
    );
    assert!(
        home.ran(&["task", "commit", "own", "-m", "Linked"]).stderr.contains("not a plain file")
    );
    home.inside("own", &[], "rm $(git rev-parse --git-path COMMIT_EDITMSG)");
    home.ok(&["task", "rm", "own", "--discard"]);
    home.ok(&["task", "restore", "own"]);
    let ran = home.user.join("ran");
    assert_eq!(std::fs::read_to_string(&ran).ok(), None);

    home.ok(&["workspace", "trust", own.to_str().unwrap()]);
    home.ok(&["task", "commit", "own", "-m", "Trusted"]);
    assert!(std::fs::read_to_string(ran).unwrap().contains("pre-commit"));
}
