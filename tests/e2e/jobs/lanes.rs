//! What becomes of a job in each kind of lane, and when its lane fails it.

use insta::assert_snapshot;

use super::{COMPLETE, shop};

fn writing(file: &str, text: &str) -> String {
    format!("write {file} {text}\n{COMPLETE}")
}

#[test]
fn a_job_starts_from_the_work_that_it_follows_and_lands_when_asked() {
    let home = shop();
    // Neither commits, and each asks before it writes.
    home.add_job("one", &writing("same", "one"), &[]);
    home.add_job("two", &writing("same", "two"), &[]);
    home.add_job("three", &writing("other", "three"), &[]);
    let merge = r#"run $(grep -v ^run /tmp/prompt | grep -o 'git merge [0-9a-f]*'); cat other > same; git commit -qam Both"#;
    let after = ["--after", "one", "--after", "two", "--after", "three"];
    home.add_job("all", &format!("{COMPLETE}\n{merge}\n{COMPLETE}"), &after);
    let ran =
        home.ran(&["job", "run", "--agent", "chat", "--lanes", "2", "--wait", "--timeout", "55"]);
    assert!(ran.stderr.contains("has no test command") && ran.status == 0, "{ran:?}");

    let all = home.job("all");
    let transcript = home.ok(&["agent", "transcript", all["conversation"].as_str().unwrap()]);
    assert!(transcript.contains("lacks work that the job builds on"), "{transcript}");
    assert_eq!((&all["verified"], home.waiting_kinds().len()), (&false.into(), 0));
    assert_eq!(
        (home.rows(&["job", "lanes"]).len(), &*home.sh(&home.shop(), "ls")),
        (2, "list.txt")
    );
    assert!(home.rows(&["ls"]).iter().all(|session| session["state"] == "exited"));

    assert!(home.refused(&["prompt", "send", "lane-1", "Hello"]).contains("runs unattended"));

    home.ok(&["job", "land", "all"]);
    home.ok(&["job", "wait", "--timeout", "55"]);
    assert_eq!(home.sh(&home.shop(), "cat same other"), "threethree");
}

#[test]
fn files_that_git_failed_to_write_are_not_taken_for_the_jobs_work() {
    let home = shop();
    // While `cramped` exists, a write past a few kilobytes fails as on a full disk.
    let git = "#!/bin/sh\n[ -e \"$HOME/cramped\" ] && trap '' XFSZ && ulimit -f 16\nexec /usr/bin/git \"$@\"\n";
    let folder = home.write_program("bin/git", git).with_file_name("");
    let path = format!("{}:/usr/bin:/bin", folder.display());
    home.add_job("first", COMPLETE, &[]);
    let run = ["job", "run", "--agent", "chat", "--lanes", "1", "--wait", "--timeout", "55"];
    home.ran_with(&[("PATH", &path)], &run).ok();
    home.sh(&home.shop(), "seq 50000 > large; git add large; git commit -qm Large");

    home.write("cramped", "");
    home.add_job("second", &writing("own", "work"), &[]);
    assert!(home.until_job("second", "blocked").reason.contains("unable to write file"));
    std::fs::remove_file(home.user.join("cramped")).unwrap();
    home.ok(&["job", "requeue", "second"]);
    let commit = home.until_job("second", "done").commit;
    assert_eq!(home.sh(&home.shop(), &format!("git diff --name-only main {commit}")), "own");
}

#[test]
fn no_way_of_ending_strands_a_job_and_unfinished_work_is_kept() {
    let home = shop();
    home.add_harness("broken", "version = 1\ncommand = 'false'\n[chat]\n");
    home.add_harness("missing", "version = 1\ncommand = 'no-such-agent'\n[chat]\n");
    let again =
        "run test -e draft && grep -v ^run /tmp/prompt | grep -q 'Use the draft' && touch go";
    home.add_job(
        "killed",
        &format!("{again}\nrun touch draft\nrun test -e go || kill $PPID\n{COMPLETE}"),
        &[],
    );
    home.add_job("unreported", "say Bye.", &[]);
    home.add_job("failing", "run echo No key >&2; exit 3", &["--agent", "headless"]);
    home.add_job("never starts", "", &["--agent", "broken"]);
    home.add_job("not installed", "", &["--agent", "missing"]);
    home.add_job("deleted", "wait never", &[]);
    home.add_job("held", "wait never", &[]);
    home.ok(&["job", "run", "--agent", "chat", "--lanes", "1"]);
    home.ok(&["task", "rm", &home.until_job("deleted", "running").task_id, "--discard"]);
    home.until_job("held", "running");
    home.ok(&["job", "block", "held", "--reason", "not now"]);
    assert_snapshot!(home.settle_jobs(), @r#"
    killed: blocked (1) its outcome is unknown, since the agent ended in mid-turn: it exited with status 143
    unreported: failed (1) its run ended without a report
    failing: failed (1) its run failed without a report: the agent exited with status 3. Its last words: No key
    never starts: blocked (0) its prompt never reached an agent in 3 tries: the agent exited with status 1 before it had started
    not installed: blocked (0) cannot run missing: "no-such-agent" is not on PATH; install it, or give its full path
    deleted: blocked (1) its lane's task was deleted or archived
    held: blocked (1) not now
    "#);
    assert_eq!(home.waiting_kinds(), ["job_blocked"; 6]);

    // Its lane has gone since, and its draft has not.
    home.answer_waiting("job_blocked", &["Use the draft."]);
    assert!(home.settle_jobs().starts_with("killed: done (2)"));
}

#[test]
fn a_visible_lane_keeps_its_agent_and_its_turns_stay_off_the_waiting_list() {
    let home = shop();
    home.add_scripted_harness();
    home.add_job("one", &format!("touch one\n{COMPLETE}"), &[]);
    home.add_job("two", &writing("two", "text"), &["--after", "one"]);
    home.ok(&["job", "run", "--agent", "scripted", "--visible"]);
    home.answer_waiting("approval", &["--allow"]);
    assert_eq!(home.settle_jobs(), "one: done (1)\ntwo: done (1)");
    let (agents, sessions) = (home.rows(&["agent", "ls"]), home.rows(&["ls"]));
    assert_eq!(
        (agents.len(), &agents[0]["state"], home.waiting_kinds().len()),
        (1, &"done".into(), 0)
    );
    assert!(sessions[0]["sandbox"].is_object(), "{sessions:?}");
    assert_eq!(home.sh(&home.task_path("lane-1"), "git ls-files one two"), "one\ntwo");
}

#[test]
fn a_persons_agent_claims_jobs_or_is_given_them_on_its_own_branch() {
    let home = shop();
    let folder = home.new_task(&["mine"]);
    home.start_member("mine", &["--task", "mine"]);
    home.add_job("claimed", "Anything.", &[]);
    home.add_job(
        "given",
        &format!("run touch given; git add .; git commit -qm Given\n{COMPLETE}"),
        &["--after", "claimed"],
    );
    assert!(home.tool("mine", "claim_job").contains("Anything."));
    home.play("mine", "run touch claimed");
    home.tool_refuses("mine", r#"complete_job {"summary": "x"}"#, "uncommitted changes in 1 file");
    home.play("mine", &format!("run git add .; git commit -qm Claimed\n{COMPLETE}"));
    home.until_job("claimed", "done");

    home.ok(&["job", "lanes", "add", "mine"]);
    home.ok(&["job", "run", "--lanes", "0"]);
    assert_eq!(home.settle_jobs(), "claimed: done (1)\ngiven: done (1)");
    assert_eq!(home.sh(&folder, "git log -2 --format=%s; git branch | wc -l"), "Given\nClaimed\n2");

    // A job that was kept for it is freed when it dies.
    home.ok(&["job", "pause", "--project", "shop"]);
    home.add_job("kept", COMPLETE, &[]);
    home.ok(&["job", "assign", "kept", "--lane", "mine"]);
    home.ok(&["kill", "mine"]);
    home.wait_for_state("mine", "ended");
    home.ok(&["job", "run", "--agent", "chat", "--lanes", "1"]);
    home.until_job("kept", "done");
}

#[test]
fn a_lane_follows_the_bases_submodules_and_never_moves_them_back() {
    let home = crate::support::TestHome::new();
    super::set_up(
        &home,
        "git config --global protocol.file.allow always; git init -q ../lib
         (cd ../lib; echo 1 > version; git add .; git commit -qm One); git submodule -q add ../lib",
    );
    home.set_test_command("true");
    home.add_job("first", &writing("first", "one"), &[]);
    home.ok(&["job", "run", "--agent", "chat", "--lanes", "1", "--land"]);
    home.until_job("first", "done");
    home.sh(
        &home.shop(),
        "cd lib; echo 2 > version; git commit -qam Two; cd ..; git commit -qam Up",
    );
    home.add_job("second", &format!("run cp lib/version seen\n{COMPLETE}"), &[]);
    home.until_job("second", "done");
    assert_eq!(home.sh(&home.shop(), "cat seen; git diff --name-only main~ main"), "2\nseen");
}
