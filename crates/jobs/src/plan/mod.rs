//! Plans: files of jobs, in TOML or as a Markdown checklist.

mod checklist;
mod tables;

use std::collections::HashMap;

use lumbridge_core::{Problem, text};

use crate::{MAX_JOBS, NewJob, edits};

pub const MAX_PLAN_BYTES: usize = 3 << 20;

/// A job as it was written.
#[derive(Debug, Default)]
struct Item {
    line: usize,
    /// Its `after` is empty.
    job: NewJob,
    /// Names, each with its line.
    after: Vec<(usize, String)>,
    /// The items inside it, which it follows.
    parts: Vec<usize>,
    /// What a numbered list shows for it.
    label: String,
    /// It is ticked, and is not imported.
    is_done: bool,
}

#[derive(Debug)]
pub struct Plan {
    /// In the file's order, each with its line.
    pub jobs: Vec<(usize, NewJob)>,
    /// How many items were ticked.
    pub skipped: usize,
}

/// The line, and what is wrong there.
type Fault = (usize, Problem);

pub fn at_line(file: &str, line: usize, problem: Problem) -> Problem {
    // The message may quote the plan.
    let message = text::one_line(&format!("{file}, line {line}: {}", problem.message));
    Problem { message, ..problem }
}

/// `existing` gives the id of a job that is in the graph already, for a name that the plan lacks.
pub fn read(
    file: &str,
    bytes: &[u8],
    new_id: impl Fn() -> String,
    existing: impl Fn(&str) -> Result<String, Problem>,
) -> Result<Plan, Problem> {
    let shown = text::one_line(file);
    if bytes.len() > MAX_PLAN_BYTES {
        return Err(Problem::invalid(format!(
            "{shown} is over the limit of {} MiB",
            MAX_PLAN_BYTES >> 20
        ))
        .hint("split the plan; a later part can follow jobs of an earlier one by their ids"));
    }
    let located = |(line, problem): Fault| at_line(file, line, problem);
    let text = decode(bytes).map_err(located)?;
    let is_toml = match file.rsplit_once('.').map(|(_, ending)| ending.to_lowercase()).as_deref() {
        Some("toml") => true,
        Some("md" | "markdown") => false,
        _ => text.lines().any(|line| line.trim_start().starts_with("[[job")),
    };
    let items = if is_toml { tables::read(&text) } else { checklist::read(&text) };
    let items = items.map_err(located)?;
    if items.is_empty() {
        return Err(Problem::invalid(format!("{shown} has no jobs"))
            .hint("write each as a line such as `- [ ] Title`, or in TOML as a [[job]] table with a title"));
    } else if let Some(item) = items.get(MAX_JOBS) {
        let problem = Problem::invalid(format!("a project can have {MAX_JOBS} jobs at most"));
        return Err(located((item.line, problem.hint("make the plan shorter"))));
    }
    resolve(items, new_id, existing).map_err(located)
}

fn decode(bytes: &[u8]) -> Result<String, Fault> {
    let text = str::from_utf8(bytes).map_err(|error| error.valid_up_to());
    let text = text.and_then(|text| text.find('\0').map_or(Ok(text), Err)).map_err(|at| {
        let line = bytes[..at].iter().filter(|byte| **byte == b'\n').count() + 1;
        (line, Problem::invalid("this is not UTF-8 text").hint("save the file as UTF-8"))
    })?;
    // What is pasted from a terminal may have its colours.
    let colours = regex::Regex::new("\x1b\\[[0-9;]*m").expect("the pattern is fixed");
    let text = colours.replace_all(text, "");
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// People do not repeat a title's case, spacing or marks exactly.
fn key(name: &str) -> String {
    let plain = name.replace(['*', '`', '"', '“', '”'], "").to_lowercase();
    let words: Vec<&str> = plain.split_whitespace().collect();
    words.join(" ").trim_start_matches('#').trim_end_matches('.').to_owned()
}

fn resolve(
    mut items: Vec<Item>,
    new_id: impl Fn() -> String,
    existing: impl Fn(&str) -> Result<String, Problem>,
) -> Result<Plan, Fault> {
    // By id, by title and by number, in that order of rank.
    let mut names: [HashMap<String, Vec<usize>>; 3] = Default::default();
    for (index, item) in items.iter_mut().enumerate() {
        let job = NewJob { id: new_id(), ..std::mem::take(&mut item.job) };
        item.job = job.checked().map_err(|problem| (item.line, problem))?;
        if !item.job.name.is_empty() {
            item.job.name = text::name(&item.job.name).map_err(|problem| (item.line, problem))?;
        }
        for (names, name) in names.iter_mut().zip([&item.job.name, &item.job.title, &item.label]) {
            if !name.is_empty() {
                names.entry(key(name)).or_default().push(index);
            }
        }
    }
    let twice = names[0].values().filter_map(|named| Some((*named.get(1)?, named[0]))).min();
    if let Some((second, first)) = twice.map(|(second, first)| (&items[second], &items[first])) {
        let message = format!("the id \"{}\" is used on line {} too", second.job.name, first.line);
        return Err((second.line, Problem::invalid(message).hint("give each job its own")));
    }
    let find = |name: &str| names.iter().find_map(|names| names.get(&key(name)));
    let (mut inside, mut outside) = (Vec::new(), Vec::new());
    for item in &items {
        let (mut own, mut others) = (item.parts.clone(), Vec::new());
        for (line, written) in item.after.iter().filter(|_| !item.is_done) {
            // A title may have commas of its own.
            let is_one = find(written).is_some() || existing(written).is_ok();
            let listed = written.split(|it| it == ',' && !is_one).map(str::trim);
            for name in listed.filter(|name| !name.is_empty()) {
                match find(name).map(Vec::as_slice) {
                    Some([only]) => own.push(*only),
                    Some(several) => {
                        let lines: Vec<_> =
                            several.iter().take(5).map(|it| items[*it].line.to_string()).collect();
                        let message =
                            format!("\"{name}\" names the jobs on lines {}", lines.join(", "));
                        return Err((
                            *line,
                            Problem::invalid(message).hint("give the one that is meant an id"),
                        ));
                    }
                    None => others.push(existing(name).map_err(|problem| {
                        (
                            *line,
                            problem.hint(
                                "name a job of this plan or this project by its id or its title",
                            ),
                        )
                    })?),
                }
            }
        }
        own.retain(|index| !items[*index].is_done);
        inside.push(own);
        outside.push(others);
    }
    if let Some(path) = find_cycle(&inside) {
        let titles: Vec<&str> = path.iter().map(|index| &*items[*index].job.title).collect();
        return Err((items[path[0]].line, edits::cycle(&titles)));
    }
    let mut jobs = Vec::new();
    for ((item, own), others) in items.iter().zip(inside).zip(outside).filter(|it| !it.0.0.is_done)
    {
        let after = own.iter().map(|index| items[*index].job.id.clone()).chain(others).collect();
        let job = NewJob { after, ..item.job.clone() }.checked().map_err(|it| (item.line, it))?;
        jobs.push((item.line, job));
    }
    Ok(Plan { skipped: items.len() - jobs.len(), jobs })
}

/// Its last is its first again. Without recursion, since a chain can be as long as the plan.
fn find_cycle(after: &[Vec<usize>]) -> Option<Vec<usize>> {
    let (mut explored, mut is_on_path) = (vec![0; after.len()], vec![false; after.len()]);
    for root in 0..after.len() {
        let mut path = vec![root];
        while let Some(&last) = path.last() {
            let next = after[last].get(explored[last]);
            (explored[last], is_on_path[last]) = (explored[last] + 1, next.is_some());
            match next {
                Some(&next) if is_on_path[next] => {
                    let cycle = path.into_iter().skip_while(|index| *index != next);
                    return Some(cycle.chain([next]).collect());
                }
                Some(&next) => path.push(next),
                None => drop(path.pop()),
            }
        }
    }
    None
}
