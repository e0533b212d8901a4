//! Real repositories, with the git that is on PATH.

use std::path::Path;
use std::time::Duration;

use lumbridge_git::{Git, Variables};
use tempfile::TempDir;

use super::*;

const MAIN: &str = "refs/heads/main";

struct Repository {
    git: Git,
    folder: TempDir,
}

fn run(git: &Git, script: &str) -> String {
    git.tool("sh").unwrap().args(["-ec", script]).text().unwrap()
}

impl Repository {
    /// `f` has nine lines. `edit N TEXT` changes one, and `save MESSAGE` commits everything.
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut variables: Variables = std::env::vars_os().filter(|it| it.0 == "PATH").collect();
        variables.insert("HOME".into(), folder.path().into());
        let git = Git::new(variables, Duration::from_secs(60), 0o022).unwrap().at(folder.path());
        run(&git, "git config --global user.name A; git config --global user.email a@example.org");
        run(&git, "git init -qb main main");
        let repository = Self { git: git.at(&folder.path().join("main")), folder };
        repository.sh("main", "seq 9 > f; echo '*.log' > .gitignore; save start");
        repository
    }

    /// In the worktree of this name, which is made if it is new. Gives its HEAD.
    fn sh(&self, name: &str, script: &str) -> String {
        let top = self.folder.path().join(name);
        if !top.exists() {
            run(&self.git, &format!("git worktree add -qb {name} ../{name} main"));
        }
        let helpers = r#"edit() { sed "$1s/.*/$2/" f > f.new; mv f.new f; }
            save() { git add -A; git commit -qm "$1"; }"#;
        let git = self.git.at(&top);
        run(&git, &format!("{helpers}\n{script}"));
        git.commit_of("HEAD").unwrap().unwrap()
    }

    fn candidate(&self, commit: &str, strategy: Strategy, landed: &[Landed]) -> Candidate {
        let base = &self.git.commit_of(MAIN).unwrap().unwrap();
        let wish =
            Wish { base_ref: MAIN, base, commit, strategy, title: "Work", message: "", landed };
        candidate(&self.git, &wish).unwrap()
    }

    fn land(&self, commit: &str, wished: Strategy, landed: &[Landed]) -> (Landed, Strategy) {
        let Candidate::Ready { commit: result, strategy } = self.candidate(commit, wished, landed)
        else {
            panic!("{commit} cannot land");
        };
        let old = self.git.commit_of(MAIN).unwrap().unwrap();
        assert_eq!(advance(&self.git, MAIN, (&old, &result), "land"), Ok(Advanced::Moved));
        (Landed { commit: commit.into(), result }, strategy)
    }

    fn collisions(&self, trials: &mut Trials, names: &[&str], landed: &[Landed]) -> Vec<String> {
        static VERSION: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(1);
        let uncommitted = |name: &str| {
            let status = self.git.at(&self.folder.path().join(name)).status().unwrap();
            status.changed.into_iter().chain(status.untracked).collect()
        };
        let subject = |name: &&str| Subject {
            id: name.to_string(),
            path: self.folder.path().join(name),
            base_ref: MAIN.into(),
            head: self.sh(name, ""),
            uncommitted: uncommitted(name),
            version: VERSION.fetch_add(1, std::sync::atomic::Ordering::Relaxed),
        };
        let subjects: Vec<Subject> = names.iter().map(subject).collect();
        let found = trials.run(&self.git, &subjects, landed, |_, it| panic!("{it}")).unwrap();
        let line = |name: &str, collision: &Collision| {
            let (Collision::Base { name: with, files } | Collision::Other { id: with, files }) =
                collision;
            format!("{name}-{with}: {}", files.join(" "))
        };
        names.iter().flat_map(|name| found[*name].iter().map(|it| line(name, it))).collect()
    }

    fn trials(&self) -> Trials {
        Trials::new(&self.git.folder().join(".git"), self.folder.path()).unwrap()
    }
}

#[test]
fn each_strategy_gives_its_history() {
    let expected = [
        (Strategy::Merge, "Merge Work/A moved/A start/A"),
        (Strategy::Squash, "Work/A moved/A start/A"),
        (Strategy::Rebase, "two/B one/A moved/A start/A"),
    ];
    for (strategy, history) in expected {
        let repository = Repository::new();
        let work = repository.sh("a", "edit 1 a; save one; edit 1 b; GIT_AUTHOR_NAME=B save two");
        repository.sh("main", "edit 9 z; save moved");
        let (landed, used) = repository.land(&work, strategy, &[]);
        let git = &repository.git;
        assert_eq!(run(git, "echo $(git log --first-parent --format=%s/%an)"), history);
        assert_eq!(run(git, "echo $(cat f; git status --short)"), "b 2 3 4 5 6 7 8 z");
        assert_eq!(used, strategy);
        let landed = [landed];
        assert_eq!(repository.candidate(&work, strategy, &landed), Candidate::Present);

        // More work on the same line does not conflict with what has landed of it.
        let more = repository.sh("a", "edit 1 c; save three");
        assert!(repository.collisions(&mut repository.trials(), &["a"], &landed).is_empty());
        assert_eq!(repository.land(&more, strategy, &landed).1, strategy);
        assert_eq!(run(git, "head -n 1 f"), "c");
    }
}

#[test]
fn a_conflict_that_was_resolved_in_a_merge_lands_by_rebase_as_one_commit() {
    let repository = Repository::new();
    let work = repository.sh("a", "edit 1 a; save one");
    repository.sh("main", "edit 1 m; save moved");
    let conflicts = Candidate::Conflicts(vec!["f".into()]);
    assert_eq!(repository.candidate(&work, Strategy::Rebase, &[]), conflicts);
    let work = repository.sh("a", "git merge main || seq 9 > f; edit 1 both; save resolved");
    assert_eq!(repository.land(&work, Strategy::Rebase, &[]).1, Strategy::Squash);
    assert_eq!(run(&repository.git, "head -n 1 f; git rev-list --merges main"), "both");
}

#[test]
fn a_checked_out_base_loses_nothing() {
    let repository = Repository::new();
    let (git, old) = (&repository.git, repository.sh("main", "echo 1 > own; save own"));
    let new = repository.sh("a", "edit 1 a; mkdir d; touch d/x n.log; git add -f n.log; save a");
    let advance = || advance(git, MAIN, (&old, &new), "land");
    let state = || run(git, "git rev-parse main; git status -s --ignored; cat f; git diff HEAD");
    for (obstacle, named) in [
        ("edit 9 mine", "your f"),
        ("edit 9 mine; git add f", "your f"),
        ("echo mine > n.log", "your n.log"),
        ("echo mine > d", "your d"),
        ("mkdir n.log; touch n.log/mine", "your n.log/mine"),
        ("git merge -q --no-ff --no-commit -s ours a", "a merge is under way"),
        ("GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD~", "a rebase of main"),
    ] {
        repository.sh("main", obstacle);
        let before = state();
        let refusal = advance().unwrap_err().message;
        assert!(refusal.contains(named), "{obstacle}: {refusal}");
        assert_eq!(state(), before, "{obstacle}");
        repository.sh("main", "git rebase --abort || true; git reset -q --hard; git clean -qdfx");
    }

    // As after a crash between the files and the branch, with other work beside it.
    repository.sh("main", &format!("echo 2 > own; touch note; git read-tree -m -u {old} {new}"));
    assert_eq!((advance(), advance()), (Ok(Advanced::Moved), Ok(Advanced::Moved)));
    assert_eq!(
        run(git, "git status --short; git rev-parse main"),
        format!(" M own\n?? note\n{new}")
    );

    // Going back is a move too, though a fast-forward from there would work.
    let earlier = repository.sh("main", &format!("git reset -q --hard {old}~"));
    assert_eq!(advance(), Ok(Advanced::Overtaken));
    assert_eq!(git.commit_of(MAIN).unwrap(), Some(earlier));
}

#[test]
fn trials_see_uncommitted_work_and_leave_no_trace() {
    let repository = Repository::new();
    let (mut trials, all) = (repository.trials(), ["a", "b", "c"]);
    repository.sh("a", "edit 1 a; save a; echo a > new; echo a > same; echo a > x; echo a > a.log");
    repository.sh("b", "edit 5 b; git add f; echo a > same; echo b > a.log");
    repository.sh("c", "");
    assert!(repository.collisions(&mut trials, &all, &[]).is_empty());

    repository.sh("b", "edit 1 b; echo b > new");
    repository.sh("c", "mkdir x; touch x/y");
    let disk = || run(&repository.git, "find . ../a ../b ../c -type f | sort | xargs cksum");
    let (before, found) = (disk(), repository.collisions(&mut trials, &all, &[]));
    assert_eq!(found, ["a-b: f new", "a-c: x", "b-a: f new", "c-a: x"]);
    assert_eq!(disk(), before);

    // What the base did to one is not laid at the door of another that has caught up.
    repository.sh("main", "edit 5 m; save moved");
    repository.sh("b", "rm new; git checkout -q f");
    repository.sh("c", "rm -r x; git merge -q main; touch other");
    assert_eq!(repository.collisions(&mut trials, &all, &[]), ["b-main: f"]);
}

#[test]
fn commits_combine_and_check_out_apart_from_the_repository() {
    let repository = Repository::new();
    let start = repository.sh("main", "git tag v1");
    let [a, b, c] = [("a", 1), ("b", 9), ("c", 1)]
        .map(|(name, line)| repository.sh(name, &format!("edit {line} {name}; save {name}")));
    let git = &repository.git;
    assert_eq!(combine(git, &[start, a.clone()], "Sum"), Ok(Merged::Clean(a.clone())));
    assert_eq!(combine(git, &[a.clone(), c], "Sum"), Ok(Merged::Conflicts(vec!["f".into()])));
    let Ok(Merged::Clean(sum)) = combine(git, &[a, b], "Sum") else { panic!() };

    let folder = tempfile::tempdir().unwrap();
    scratch::check_out(git, &git.folder().join(".git"), &sum, folder.path()).unwrap();
    let look =
        "echo $(cat f; git status --short; git describe --tags --abbrev=0); git branch -qD main";
    assert_eq!(run(&git.at(folder.path()), look), "a 2 3 4 5 6 7 8 b v1");
    assert!(git.commit_of(MAIN).unwrap().is_some());
    assert!(git.checked_out().unwrap().iter().all(|(_, top)| Path::new(top) != folder.path()));
}
