//! Updating from the base, pushing, and pull requests through the real `gh`.

use serde_json::json;

use super::Work;
use super::forge::Forge;

/// `shop` follows the bare `origin`, and `other` is a colleague's clone.
pub const CLONES: &str = "SHOP; git clone -q --bare . ~/origin; git remote add origin ~/origin
    git fetch -q; git branch -qu origin/main; git clone -q ~/origin ~/other";

fn change_upstream(work: &Work, edit: &str) {
    work.sh(&format!("cd ~/other; {edit}; git add .; git commit -qm Theirs; git push -q"));
}

#[test]
fn an_update_merges_the_remote_base_or_explains_and_changes_nothing() {
    let work = Work::new(CLONES);
    assert!(work.ok("update fix").contains("Already up to date"));
    work.sh("sed -i 's/^2$/two/' list.txt; git commit -qam Two; echo 61 >> list.txt; touch mine");
    change_upstream(&work, "touch theirs; sed -i 's/^30$/thirty/' list.txt");
    let before = work.state();
    assert!(work.refused("update fix").contains("uncommitted changes to list.txt are in the way"));
    assert_eq!((work.state(), &work.json("diff fix")["behind"]), (before, &json!(1)));

    work.sh("git commit -qam More");
    let before = work.state();
    work.hook("pre-merge-commit", "rm \"$0\"; exit 1");
    assert!(work.refused("update fix").contains("the pre-merge-commit hook failed"));
    assert_eq!(work.state(), before);
    assert_eq!(work.ok("update fix"), "Merged 1 commit from origin/main.\n");
    // The local main is still behind, and its missing commit is not the task's work.
    assert_eq!(work.files(&["added"]), ["list.txt 2", "mine 0"]);

    change_upstream(&work, "sed -i 's/^2$/deux/' list.txt");
    let before = work.state();
    assert!(work.refused("update fix").contains("origin/main conflicts with the task in list.txt"));
    assert_eq!(work.state(), before);
    work.sh("! git merge -q origin/main");
    assert!(work.refused("update fix").contains("a merge is under way"));
    assert!(work.refused("commit fix -m Markers").contains("conflicts in list.txt"));
    assert_eq!(work.files(&["state"])[0], "list.txt conflicted");
    assert!(work.refused("stage fix .").contains("list.txt still has conflict markers"));
    work.sh("git checkout -q --ours list.txt");
    work.ok("stage fix list.txt");
    work.ok("commit fix -m Resolved");
    assert_eq!(work.json("diff fix")["behind"], 0);
}

#[test]
fn a_push_goes_to_the_tasks_own_branch_and_its_failures_are_named() {
    let work = Work::new(CLONES);
    work.sh("git branch -qu origin/main; git commit -q --allow-empty -m One");
    assert_eq!(work.json("diff fix")["unpushed"], 1);
    let seen = work.sh("git rev-parse HEAD^");
    assert!(
        work.refused(&format!("push fix --if-head {seen}")).contains("not the one that was seen")
    );
    let branch = work.json("push fix")["branch"].as_str().unwrap().to_owned();
    let subjects = format!(
        "git -C ~/origin log -1 --format=%s main; git -C ~/origin log -1 --format=%s {branch}"
    );
    assert_eq!(work.sh(&subjects), "Start\nOne");

    work.sh("git commit -q --amend --allow-empty -m Two");
    assert!(work.refused("push fix").contains("has commits that the task lacks"));
    work.hook("pre-push", "rm \"$0\"; echo 'tests fail' >&2; exit 1");
    assert!(work.refused("push fix --force").contains("the pre-push hook failed"));
    work.ok("push fix --force");
    assert_eq!(work.sh(&subjects), "Start\nTwo");

    let forge = Forge::start();
    work.sh(&format!("git remote set-url origin http://{}/shop.git", forge.address));
    assert!(work.refused("push fix").contains("the remote wants a password"));
    assert!(work.refused("update fix").contains("the remote wants a password"));
}

#[test]
fn a_task_from_a_pull_request_pushes_to_its_branch_and_never_makes_a_stray_one() {
    let work = Work::new(CLONES);
    work.sh("cd ~/other; git commit -q --allow-empty -m Ours; git push -q origin HEAD:refs/heads/topic HEAD:refs/pull/1/head
             git commit -q --allow-empty -m Fork; git push -q origin HEAD:refs/pull/2/head");
    let ours = work.home.new_task(&["ours", "--pr", "1", "--branch", "local"]);
    work.home.sh(&ours, "git commit -q --allow-empty -m More");
    work.ok("push ours");
    work.home.sh(&ours, "git branch -qu origin/main");
    work.ok("push ours");
    work.home.sh(&ours, "git switch -qc next origin/main; git commit -q --allow-empty -m Next");
    work.ok("push ours");
    work.home.new_task(&["fork", "--pr", "2"]);
    assert!(work.refused("push fork").contains("the branch of pull request 2 is not on origin"));
    let branches = "git -C ~/origin branch --format='%(refname:short) %(subject)'";
    assert_eq!(work.sh(branches), "local More\nmain Start\nnext Next\ntopic More");
}

#[test]
fn gh_opens_one_pull_request_and_its_checks_are_shown() {
    let (work, forge) = (Work::new(CLONES), Forge::start());
    forge.adopt(&work);
    let variables = forge.variables();
    let variables: Vec<_> = variables.iter().map(|(name, value)| (*name, &value[..])).collect();
    let pr =
        |more: &[&str]| work.home.ran_with(&variables, &[&["task", "pr", "fix"], more].concat());
    let logged_out = work.home.ran_with(&variables[1..], &["task", "pr", "fix"]).refused();
    assert!(logged_out.contains("gh is not logged in"), "{logged_out}");
    assert!(pr(&[]).refused().contains("no commits"));
    work.sh("git commit -q --allow-empty -m '--Fix the login' -m 'It was broken.'");
    assert!(pr(&["--show"]).refused().contains("has no pull request"));

    let url = "http://github.localhost/acme/shop/pull/7\n";
    assert_eq!(pr(&["--draft"]).ok(), url);
    let [made] = &forge.created()[..] else { panic!("{:?}", forge.created()) };
    let branch = work.sh("git branch --show-current");
    let fields =
        ["title", "body", "baseRefName", "headRefName", "draft"].map(|field| made[field].clone());
    assert_eq!(json!(fields), json!(["--Fix the login", "It was broken.", "main", branch, true]));

    work.sh("git commit -q --allow-empty -m More");
    assert_eq!((pr(&[]).ok(), forge.created().len()), (url.into(), 1));
    assert_eq!(work.json("diff fix")["unpushed"], 0);
    insta::assert_snapshot!(pr(&["--show"]).ok(), @r"
    http://github.localhost/acme/shop/pull/7
    #7 draft, review required: --Fix the login
    passed   build
    failed   lint
    pending  tests
    pending  deploy
    ");
}
