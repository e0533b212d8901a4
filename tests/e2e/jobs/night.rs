//! A plan of twenty jobs, four agents, and a runtime that keeps being killed.

use std::collections::HashSet;

use futures_util::StreamExt;
use lumbridge_api::v1;
use lumbridge_client::{Connection, watch};
use serde_json::json;

use super::{COMPLETE, set_up};
use crate::support::{TestHome, block_on};

/// Nothing is broken, and each name that is used is defined.
const TESTS: &str =
    "test ! -e broken && for name in $(ls uses); do test -e names/$name || exit 1; done";
/// The runtime is killed after this many changes to jobs.
const CHANGES_PER_KILL: usize = 7;

fn job(title: &str, after: &[String], work: &str) -> String {
    let commit = format!("touch done/{title}; git add -A; git commit -qm {title}");
    let prompt = format!("wait go\nrun {work}\nrun {commit}\n{COMPLETE}");
    format!("[[job]]\ntitle = '{title}'\nafter = {}\nprompt = {}\n", json!(after), json!(prompt))
}

/// It does `first`, unless it was told `feedback`.
fn twice(first: &str, feedback: &str, second: &str) -> String {
    format!("if grep -v ^run /tmp/prompt | grep -q '{feedback}'; then {second}; else {first}; fi")
}

fn plan() -> String {
    let conflict = |side: &str| {
        twice(
            &format!("echo {side} > shared"),
            "conflicts with main",
            "git merge main; echo both > shared",
        )
    };
    let mend = "git merge main && git mv uses/old uses/new";
    let mut jobs = vec![
        // These four start together, from the same commit.
        job("left", &[], &conflict("left")),
        job("right", &[], &conflict("right")),
        job("rename", &[], &twice("git mv names/old names/new", "could not land", mend)),
        job("use", &[], &twice("touch uses/old", "could not land", mend)),
        job("fixed", &[], &twice("touch broken", "tests gate failed", "git rm broken")),
        job("hopeless", &[], "touch broken"),
        job("stuck", &[], "true").replace("complete_job {\\\"summary", "block_job {\\\"reason"),
    ];
    for number in 1..=13 {
        let mut after: Vec<String> = [number / 2, number - 3]
            .iter()
            .filter(|it| **it > 0)
            .map(|it| format!("part{it}"))
            .collect();
        after.extend(
            (number == 13)
                .then(|| ["left", "right", "fixed"].map(String::from))
                .into_iter()
                .flatten(),
        );
        let needs: String = after.iter().map(|title| format!(" && test -e done/{title}")).collect();
        jobs.push(job(&format!("part{number}"), &after, &format!("true{needs} || touch broken")));
    }
    jobs.concat()
}

/// Returns how often it killed the runtime before all twenty came to rest.
fn kill_throughout(home: &TestHome) -> usize {
    let (mut at_rest, mut kills) = (HashSet::new(), 0);
    while at_rest.len() < 20 {
        // The deadline is for each stretch between kills.
        block_on(async {
            let open = async |api: Connection| api.jobs().watch(v1::WatchJobsRequest {}).await;
            let changes =
                watch::follow(home.client(), open).filter_map(async |changes| changes.ok());
            let mut changes = std::pin::pin!(changes.take(1 + CHANGES_PER_KILL));
            while at_rest.len() < 20
                && let Some(changes) = changes.next().await
            {
                for job in changes.changed.iter().filter(|job| job.is_stuck()) {
                    assert!(["hopeless", "stuck"].contains(&&*job.title), "{job:?}");
                }
                let rests = |job: &v1::Job| job.is_stuck() || job.state() == v1::JobState::Done;
                at_rest.extend(changes.changed.into_iter().filter(rests).map(|job| job.id));
            }
        });
        home.crash_runtime();
        kills += 1;
        // If no keeper is alive to revive it, the user's next command does.
        home.ok(&["runtime", "start"]);
    }
    kills
}

#[test]
fn every_job_lands_once_or_is_blocked_and_the_base_always_passes() {
    let home = TestHome::new();
    set_up(
        &home,
        "mkdir names uses done; touch names/old uses/.keep done/.keep; echo start > shared",
    );
    home.ok(&["project", "set", "shop", "test-command", TESTS]);
    home.write("plan.toml", plan());
    assert_eq!(home.ok(&["job", "import", "plan.toml", "--project", "shop"]).lines().count(), 20);
    home.ok(&["job", "run", "--agent", "chat", "--land"]);
    let first = ["left", "right", "rename", "use"];
    first.iter().for_each(|title| drop(home.until_job(title, "running")));
    first.iter().for_each(|title| home.release_job(title));

    let kills = kill_throughout(&home);
    let account = home.settle_jobs();
    assert!(kills >= 8, "{kills}");

    let jobs = home.rows(&["job", "ls"]);
    let (landed, blocked): (Vec<_>, Vec<_>) = jobs.iter().partition(|job| job["state"] == "done");
    let reason = |index: usize| blocked[index]["reason"].as_str().unwrap();
    assert_eq!(
        blocked.iter().map(|job| &job["state"]).collect::<Vec<_>>(),
        ["blocked"; 2],
        "{account}"
    );
    assert!(reason(0).starts_with("it failed 3 times") && reason(1) == "It is done.", "{account}");
    assert_eq!(home.waiting_kinds(), ["job_blocked"; 2]);

    let attempts = |titles: &[&str]| {
        titles.iter().map(|it| home.job(it)["attempts"].as_u64().unwrap()).sum::<u64>()
    };
    assert_eq!(
        [&first[..2], &first[2..], &["fixed"], &["hopeless"]].map(attempts),
        [3, 3, 2, 3],
        "{account}"
    );
    let runs: u64 = home
        .rows(&["job", "lanes"])
        .iter()
        .map(|lane| {
            let prompts = home.rows(&["prompt", "ls", lane["conversation"].as_str().unwrap()]);
            prompts.iter().filter(|prompt| prompt["state"] != "withdrawn").count() as u64
        })
        .sum();
    assert_eq!(
        (home.rows(&["job", "lanes"]).len(), runs),
        (4, 25),
        "no prompt ran twice\n{account}"
    );

    // The base moved once for each job, and the checkout went with it.
    let moves = home.sh(&home.shop(), "git reflog show --format=%H main | head -n -2");
    let mut moves: Vec<&str> = moves.lines().collect();
    let mut results: Vec<&str> = landed.iter().map(|job| job["landed"].as_str().unwrap()).collect();
    moves.sort_unstable();
    results.sort_unstable();
    assert_eq!(moves, results);
    assert!(landed.iter().all(|job| job["verified"] == true));
    assert_eq!(
        home.sh(&home.shop(), "ls done | wc -l; cat shared; ls uses; git status --short"),
        "18\nboth\nnew"
    );
    let each = format!(
        "for commit in {}; do git checkout -q $commit; sh -c '{TESTS}'; done",
        moves.join(" ")
    );
    home.sh(&home.user, &format!("git clone -q shop copy; cd copy; {each}"));
}
