//! A plan is refused with a message that can be shown, or gives jobs that a graph takes and that
//! can all be run. It means the same with other line ends, and when written out again as TOML.

use std::cell::Cell;
use std::collections::HashSet;
use std::fmt::Write;

use lumbridge_core::Problem;
use lumbridge_jobs::{Graph, NewJob, plan};
use serde_json::json;

use super::assert_harmless;

/// The one job that the project has already.
const OLD: &str = "old";

pub fn check(input: &[u8]) {
    // With no ending, the name leaves the format to be guessed.
    let outcome = read("plan", input);
    if !input.contains(&b'\r') {
        let lines: Vec<&[u8]> = input.split(|&byte| byte == b'\n').collect();
        assert_eq!(read("plan", &lines.join(&b"\r\n"[..])), outcome);
    }
    let jobs = match outcome {
        Ok(jobs) => jobs,
        Err(problem) => {
            assert_harmless(&problem.message);
            return assert!(problem.hint.is_some());
        }
    };
    for job in &jobs {
        assert_harmless(&job.title);
        assert_harmless(&job.name);
        job.prompt.split(['\n', '\t']).for_each(assert_harmless);
    }
    assert_runnable(&jobs);
    if !jobs.is_empty() {
        let again = read("plan.toml", as_toml(&jobs).as_bytes()).expect("it was just written");
        let meaning = |job: &NewJob| (job.title.clone(), job.prompt.clone(), job.after.len());
        assert!(again.iter().map(meaning).eq(jobs.iter().map(meaning)), "{jobs:?} {again:?}");
    }
    let old = NewJob { id: OLD.into(), title: OLD.into(), ..NewJob::default() };
    let all = [old].into_iter().chain(jobs).collect();
    Graph::default().add(all, true, "").expect("a plan that was read can be added");
}

fn read(file: &str, bytes: &[u8]) -> Result<Vec<NewJob>, Problem> {
    let count = Cell::new(0);
    let new_id = || format!("job{}", count.replace(count.get() + 1));
    let existing = |name: &str| match name {
        OLD => Ok(OLD.to_owned()),
        _ => Err(Problem::not_found("there is no such job")),
    };
    Ok(plan::read(file, bytes, new_id, existing)?.jobs.into_iter().map(|(_, job)| job).collect())
}

fn assert_runnable(jobs: &[NewJob]) {
    let mut done = HashSet::from([OLD]);
    while done.len() <= jobs.len() {
        let before = done.len();
        for job in jobs.iter().chain(jobs.iter().rev()) {
            if job.after.iter().all(|id| done.contains(&id[..])) {
                done.insert(&job.id[..]);
            }
        }
        assert!(done.len() > before, "some jobs would wait for ever");
    }
}

/// JSON's strings and lists are TOML's too.
fn as_toml(jobs: &[NewJob]) -> String {
    let mut text = String::new();
    for job in jobs {
        let [id, title, prompt] = [&job.id, &job.title, &job.prompt].map(|it| json!(it));
        let after = json!(job.after);
        let _ = writeln!(
            text,
            "[[job]]\nid = {id}\ntitle = {title}\nprompt = {prompt}\nafter = {after}"
        );
    }
    text
}
