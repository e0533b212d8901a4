//! `task new`: what it starts from, what it copies, and what it refuses.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Write};

use super::assert_no_trace;
use crate::support::{TestHome, finish};

/// `shop` is a clone of `origin`, whose default branch is `next`.
const CLONE: &str = "git init -q -b next origin && cd origin && echo 1 > a && git add . && git commit -qm One
    git branch main && git switch -qc theirs && git commit -qm Theirs --allow-empty
    git switch -q --detach next && git commit -qm Forked --allow-empty && git update-ref refs/pull/7/head HEAD
    git update-ref refs/pull/8/head theirs && git switch -q next && cd .. && git clone -q origin shop";

fn head(home: &TestHome, folder: &std::path::Path) -> String {
    home.sh(folder, "echo $(git branch --show-current) $(git log -1 --format=%s)")
}

#[test]
fn a_task_is_a_ready_worktree_on_its_own_branch() {
    let home =
        TestHome::with_shop("SHOP; git switch -qc other; git commit -qm Other --allow-empty");
    let ran = home.in_shop(&["task", "new", "Fix login", "--request-id", "once"]);
    assert_eq!(ran.stderr, "");
    let id = ran.ok();
    assert_eq!(home.in_shop(&["task", "new", "Fix login", "--request-id", "once"]).ok(), id);
    let ([task], [project]) = (&home.rows(&["task", "ls"])[..], &home.rows(&["project", "ls"])[..])
    else {
        panic!()
    };
    let path = home.task_path("Fix login");
    assert_eq!(task["id"], id.trim());
    assert_eq!((&task["project"], &project["name"]), (&project["id"], &"shop".into()));
    assert_eq!(task["path"], path.to_str().unwrap());
    for (field, value) in [
        ("branch", "\"fix-login\""),
        ("host", "\"local\""),
        ("deleting", "false"),
        ("conflicts_with", "[]"),
    ] {
        assert_eq!(task[field].to_string(), value);
    }
    assert_eq!(head(&home, &path), "fix-login Start");
    assert_eq!(home.sh(&path, "git status --porcelain; wc -l < list.txt"), "60");

    home.ok(&["task", "rename", "Fix login", "Fix sign-in"]);
    home.ok(&["task", "archive", "Fix sign-in"]);
    assert_eq!(
        (home.rows(&["task", "ls"]).len(), home.rows(&["task", "ls", "--all"]).len()),
        (0, 1)
    );
    assert!(
        home.refused(&["project", "rm", "shop"]).contains("has 1 task, such as \"Fix sign-in\"")
    );
    home.reboot();
    home.ok(&["task", "restore", "Fix sign-in"]);
    assert_eq!(home.rows(&["task", "ls"])[0]["branch"], "fix-login");
}

#[test]
fn any_line_is_a_name_and_gives_a_safe_branch_and_folder() {
    let home = TestHome::with_shop(
        "SHOP; git branch fix/deep; cd ..; mv shop ./-my\\ шоп; ln -s ./-my\\ шоп shop",
    );
    let long = "é".repeat(256);
    let names = [
        ("--force", "force"),
        ("../../etc", "etc"),
        ("修复 登录", "xiu-fu-deng-lu"),
        ("$(touch x) `y`", "touch-x-y"),
        ("..", "task"),
        ("fix", "fix-2"),
        ("main", "main-2"),
        (&long, &"e".repeat(48)),
    ];
    for (name, branch) in names {
        let path = home.new_task(&["--", name]);
        assert_eq!(home.task_path(name), path);
        assert_eq!(path.parent().unwrap(), home.data.join("worktrees/my-shop"));
        assert_eq!(head(&home, &path), format!("{branch} Start"));
    }
    let listed: Vec<_> =
        home.rows(&["task", "ls"]).iter().map(|task| task["name"].clone()).collect();
    assert_eq!(listed, names.map(|(name, _)| name));
    for name in ["", "two\nlines", &"x".repeat(257)] {
        home.in_shop(&["task", "new", name]).refused();
    }
    for branch in ["--branch=-D", "--branch=a..b", "--branch=HEAD", "--branch=fix", "--base=--all"]
    {
        home.in_shop(&["task", "new", "x", branch]).refused();
    }
}

#[test]
fn it_starts_from_the_default_branch_a_base_a_branch_or_a_pull_request() {
    let home = TestHome::with_shop(&format!(
        "{CLONE}; cd shop; git tag v1; git switch -qc main; git commit -qm Mine --allow-empty; git branch kept"
    ));
    let started = |arguments: &[&str]| {
        let path = home.new_task(arguments);
        let merge = home.sh(&path, "git config branch.$(git branch --show-current).merge || true");
        format!("{} {merge}", head(&home, &path))
    };
    assert_eq!(started(&["a"]), "a One ");
    assert_eq!(started(&["b", "--base", "main", "--branch", "feature/b"]), "feature/b Mine ");
    assert_eq!(started(&["c", "--base", "origin/theirs"]), "c Theirs ");
    assert_eq!(started(&["d", "--base", "v1"]), "d One ");
    assert_eq!(started(&["e", "--checkout", "kept"]), "kept Mine ");
    assert_eq!(started(&["f", "--checkout", "theirs"]), "theirs Theirs refs/heads/theirs");
    assert_eq!(started(&["g", "--pr", "7"]), "pr-7 Forked refs/pull/7/head");
    assert_eq!(started(&["h", "--pr", "8"]), "theirs-2 Theirs refs/heads/theirs");
    assert!(
        home.in_shop(&["task", "new", "i", "--pr", "9"])
            .refused()
            .contains("origin has no pull request 9")
    );
}

#[test]
fn a_pull_request_runs_no_hook_of_its_own_and_is_handed_no_secret_to_commit() {
    let home = TestHome::with_shop(
        "SHOP; echo .env > .gitignore; git add .; git commit -qm Ignore; git clone -q . ../origin; git remote add origin ~/origin
         hook() { mkdir hooks; printf '#!/bin/sh\\necho %s >> ~/ran' $1 > hooks/post-checkout; chmod +x hooks/*; }
         hook ours; git config core.hooksPath hooks; echo KEY=1 > .env
         cd ../origin; hook theirs; git rm -q .gitignore; git add .; git commit -qm Theirs; git update-ref refs/pull/1/head HEAD",
    );
    assert!(
        home.in_shop(&["task", "new", "a", "--pr", "1"]).stderr.contains(".env was not copied")
    );
    assert_eq!(home.sh(&home.task_path("a"), "cat ~/ran; git status --porcelain"), "ours");
}

#[test]
fn it_says_when_the_base_is_behind_its_remote() {
    let home = TestHome::with_shop(&format!(
        "{CLONE}; cd origin; git commit -qm Two --allow-empty; cd ../shop; git fetch -q"
    ));
    assert!(
        home.in_shop(&["task", "new", "a"]).stderr.contains("next is 1 commit behind origin/next")
    );
    home.sh(&home.shop(), "git merge -q; cd ../origin; git commit -qm Three --allow-empty");
    home.configure("tasks.remote_wait_ms = 50000");
    assert!(
        home.in_shop(&["task", "new", "b"])
            .stderr
            .contains("origin has commits that are not fetched")
    );
    assert_eq!(head(&home, &home.new_task(&["c", "--fetch"])), "c Three");
    assert_eq!(head(&home, &home.shop()), "next Two");
}

#[test]
fn a_task_in_a_workspace_that_exists_never_deletes_it() {
    let home = TestHome::with_shop("SHOP; git worktree add -q ../mine; echo draft > ../mine/notes");
    let mine = home.user.join("mine");
    let workspace = home.ok(&["workspace", "add", "mine"]);
    assert_eq!(home.new_task(&["a", "--workspace", workspace.trim()]), mine);
    assert_eq!(home.new_task(&["b", "--workspace", "."]), home.shop());
    let own = home.new_task(&["c"]);
    assert_eq!(home.new_task(&["d", "--workspace", "c"]), own);
    for task in ["a", "b", "c"] {
        assert!(home.ok(&["task", "rm", task]).contains("files stay"));
    }
    assert!(mine.join("notes").exists() && own.exists());
    home.ok(&["task", "rm", "d"]);
    assert!(!own.exists());
}

#[test]
fn preserved_files_are_copied_and_nothing_from_outside() {
    let home = TestHome::with_shop(
        "echo secret > outside; mkdir elsewhere; SHOP; printf '.env*\\nnode_modules/\\n*.key\\n' > .gitignore
         ln -s $HOME/elsewhere trap; git add .; git commit -qm Trap; git branch trapped; git rm -q trap; git commit -qm Untrap
         mkdir -p web node_modules/a trap; echo 1 > .env; chmod 600 .env; echo 2 > web/.env.local; echo 3 > node_modules/a/.env
         echo 4 > trap/.env; echo 5 > a.key; ln -s ../outside .env.outside; ln -s .env .env.inside",
    );
    let ran = home.in_shop(&["task", "new", "a", "--base", "trapped"]);
    assert!(
        ran.stderr.contains(".env.outside was not copied")
            && ran.stderr.contains("trap/.env was not copied"),
        "{}",
        ran.stderr
    );
    let listing = "git ls-files -oi --exclude-standard | xargs; stat -c %a .env; ls $HOME/elsewhere; find . -type l";
    assert_eq!(
        home.sh(&home.task_path("a"), listing),
        ".env .env.inside web/.env.local\n600\n./trap"
    );

    home.write("shop/.lumbridge.toml", "preserve = ['*.key', '../outside']");
    assert!(home.in_shop(&["task", "new", "b"]).stderr.contains("\"../outside\" leads outside"));
    assert_eq!(home.sh(&home.task_path("b"), "git ls-files -o | xargs"), "a.key");
    home.ok(&["project", "set", "shop", "preserve", "node_modules"]);
    assert_eq!(home.sh(&home.new_task(&["c"]), "git ls-files -o | xargs"), "node_modules/a/.env");
    home.refused(&["project", "set", "shop", "preserve", "../*"]);
}

#[test]
fn twenty_at_once_get_their_own_branch_folder_and_ports() {
    let home = TestHome::with_shop("SHOP");
    let spawn =
        |_| home.command(&["task", "new", "same"]).current_dir(home.shop()).spawn().unwrap();
    (0..20).map(spawn).collect::<Vec<_>>().into_iter().for_each(|child| drop(finish(child).ok()));
    let tasks = home.rows(&["task", "ls"]);
    for field in ["branch", "path", "port"] {
        assert_eq!(
            tasks.iter().map(|task| task[field].to_string()).collect::<HashSet<_>>().len(),
            20,
            "{field}"
        );
    }
    assert!(tasks.iter().all(|task| task["port"].as_u64().unwrap() % 10 == 0));
    assert_eq!(
        (home.rows(&["project", "ls"]).len(), home.rows(&["workspace", "ls", "--refresh"]).len()),
        (1, 21)
    );
    assert_eq!(home.sh(&home.data, "cat worktrees/shop/*/list.txt | wc -l"), "1200");
}

#[test]
fn what_cannot_be_made_is_explained_and_leaves_nothing() {
    let home = TestHome::with_shop("git init -q shop");
    let refusal =
        |arguments: &[&str]| home.in_shop(&[&["task", "new", "a"], arguments].concat()).refused();
    assert!(home.refused(&["task", "new", "a"]).contains("not in a git repository"));
    assert!(refusal(&[]).contains("has no commits"));
    assert_no_trace(&home, "");

    home.sh(&home.shop(), "git commit -qm Start --allow-empty");
    assert!(
        refusal(&["--checkout", "main"])
            .contains(&format!("already checked out at {}", home.shop().display()))
    );
    assert!(
        refusal(&["--base", "nothing"]).contains("no branch, tag or commit called \"nothing\"")
    );
    home.write_program(
        "shop/.git/hooks/post-checkout",
        "#!/bin/sh\ntouch made; echo not today >&2; exit 3",
    );
    assert!(refusal(&[]).contains("the post-checkout hook failed: not today"));
    assert_no_trace(&home, "main");

    home.configure("git.timeout = 3");
    home.write_program(
        "shop/.git/hooks/post-checkout",
        "#!/bin/sh\necho $$ > $HOME/hook; exec tail -f /dev/null",
    );
    assert!(refusal(&[]).contains("the post-checkout hook timed out after 3 s"));
    crate::support::processes::wait_for_end(home.sh(&home.user, "cat hook").parse().unwrap());
    assert_no_trace(&home, "main");
}

#[test]
fn a_remote_that_wants_a_password_is_named() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let home = TestHome::with_shop(&format!(
        "SHOP; git remote add origin http://{}/shop",
        server.local_addr().unwrap()
    ));
    let answering = std::thread::spawn(move || {
        let mut stream = server.accept().unwrap().0;
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        write!(
            stream,
            "HTTP/1.1 401 No\r\nWWW-Authenticate: Basic realm=\"a\"\r\nContent-Length: 0\r\n\r\n"
        )
        .unwrap();
    });
    assert!(
        home.in_shop(&["task", "new", "a", "--pr", "1"])
            .refused()
            .contains("the remote wants a password")
    );
    answering.join().unwrap();
    assert_no_trace(&home, "main");
}
