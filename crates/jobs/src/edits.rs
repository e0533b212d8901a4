//! What people and planners do to the graph.

use std::collections::{HashMap, HashSet, VecDeque};

use lumbridge_core::{Problem, ProblemKind, text};

use crate::{Check, Graph, Job, MAX_JOBS, State, job};

/// The most jobs that one can follow.
pub(crate) const MAX_AFTER: usize = 1000;
pub(crate) const MAX_GATES: usize = 32;
/// Of a longer cycle, the middle is left out.
const SHOWN_IN_CYCLE: usize = 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NewJob {
    pub id: String,
    pub title: String,
    pub name: String,
    pub prompt: String,
    /// Ids.
    pub after: Vec<String>,
    pub agent: String,
    pub gates: Vec<String>,
}

impl NewJob {
    pub(crate) fn checked(self) -> Result<Self, Problem> {
        let (title, prompt) = (job::title(&self.title)?, job::prompt(&self.prompt)?);
        let gates = distinct(self.gates);
        if gates.len() > MAX_GATES {
            return Err(Problem::invalid(format!("a job can name {MAX_GATES} gates at most"))
                .hint("put those that every job needs in a pack"));
        }
        Ok(Self { title, prompt, gates, after: links(self.after)?, ..self })
    }
}

fn distinct(mut names: Vec<String>) -> Vec<String> {
    let mut seen = HashSet::new();
    names.retain(|name| seen.insert(name.clone()));
    names
}

fn links(after: Vec<String>) -> Result<Vec<String>, Problem> {
    Some(distinct(after)).filter(|after| after.len() <= MAX_AFTER).ok_or_else(|| {
        Problem::invalid(format!("a job can follow {MAX_AFTER} others at most"))
            .hint("gather them under a few jobs, and follow those")
    })
}

/// Each of `titles` follows the next, and the last is the first again.
pub(crate) fn cycle(titles: &[&str]) -> Problem {
    let mut path: Vec<String> = titles.iter().map(|title| format!("\"{title}\"")).collect();
    if path.len() > SHOWN_IN_CYCLE {
        let middle = SHOWN_IN_CYCLE / 2..path.len() - SHOWN_IN_CYCLE / 2;
        path.splice(middle.clone(), [format!("{} more", middle.len())]);
    }
    Problem::invalid(format!("that would make a cycle: {}", path.join(" after ")))
        .hint("take one of these links away")
}

impl Graph {
    /// Each follows only jobs that are in the graph or in `new`, among which there is no cycle.
    /// Those of a planner, who is named, are never accepted.
    pub fn add(&mut self, new: Vec<NewJob>, accepted: bool, planner: &str) -> Result<(), Problem> {
        if self.index.all.len() + new.len() > MAX_JOBS {
            let message = format!("a project can have {MAX_JOBS} jobs at most");
            return Err(Problem::new(ProblemKind::Exhausted, message)
                .hint("remove those that are done with `lumbridge job rm --done`"));
        }
        let last = self.index.all.last_key_value().map_or(0, |(number, _)| *number);
        let ids: Vec<String> = new.iter().map(|new| new.id.clone()).collect();
        for (new, number) in new.into_iter().zip(last + 1..) {
            let NewJob { id, title, name, prompt, after, agent, gates } = new.checked()?;
            let job = Job {
                id: id.clone(),
                project: self.settings().project.clone(),
                number,
                title,
                name,
                prompt,
                after,
                agent,
                gates,
                proposed_by: planner.to_owned(),
                accepted: accepted && planner.is_empty(),
                created_at: self.now,
                changed_at: self.now,
                ..Job::default()
            };
            self.put(&id, Some(job));
        }
        for id in &ids {
            self.require(id)?.after.iter().try_for_each(|it| self.require(it).map(drop))?;
            self.change(id, |_| {});
        }
        Ok(())
    }

    /// A job that has not begun, or is stuck.
    fn require_open(&self, id: &str, done: &str) -> Result<&Job, Problem> {
        let job = self.require(id)?;
        let is_open = !job.state.is_under_way() && job.state != State::Done;
        if is_open { Ok(job) } else { Err(job.cannot_be(done)) }
    }

    pub fn link(&mut self, id: &str, after: &[String]) -> Result<(), Problem> {
        for before in after {
            self.require(before)?;
            if let Some(path) = self.path(before, id) {
                let titles = [id].into_iter().chain(path).filter_map(|id| self.job(id));
                return Err(cycle(&titles.map(|job| &*job.title).collect::<Vec<_>>()));
            }
        }
        let after = links([&self.require_open(id, "linked")?.after, after].concat())?;
        self.change(id, |job| (job.after, job.is_unchecked) = (after, false));
        Ok(())
    }

    /// From `last` back through what it follows to `first`, by the shortest way.
    fn path<'a>(&'a self, last: &'a str, first: &'a str) -> Option<Vec<&'a str>> {
        let mut came_from: HashMap<&str, &str> = HashMap::new();
        let mut frontier = VecDeque::from([first]);
        while let Some(id) = frontier.pop_front() {
            if id == last {
                return Some(
                    std::iter::successors(Some(id), |id| came_from.get(id).copied()).collect(),
                );
            }
            for next in self.followers(id) {
                came_from.entry(&next.id).or_insert_with(|| {
                    frontier.push_back(&next.id);
                    id
                });
            }
        }
        None
    }

    pub fn unlink(&mut self, id: &str, after: &[String]) -> Result<(), Problem> {
        self.require_open(id, "unlinked")?;
        self.change(id, |job| job.after.retain(|before| !after.contains(before)));
        Ok(())
    }

    pub fn accept(&mut self, id: &str) -> Result<(), Problem> {
        self.require(id)?;
        self.change(id, |job| job.accepted = true);
        Ok(())
    }

    /// Either may be empty.
    pub fn assign(&mut self, id: &str, lane: &str, agent: &str) -> Result<(), Problem> {
        self.require_open(id, "assigned")?;
        let fixed = self.lane(lane).filter(|lane| !lane.kind.is_own() && !agent.is_empty());
        if let Some(lane) = fixed.filter(|lane| lane.agent != agent) {
            return Err(Problem::invalid(format!("lane \"{}\" runs {}", lane.name, lane.agent))
                .hint("name the lane or the agent, and not both"));
        }
        self.change(id, |job| (job.assigned, job.agent) = (lane.to_owned(), agent.to_owned()));
        Ok(())
    }

    /// With no note, a commit that could not be checked goes to its gates again, as `verification`.
    pub fn requeue(&mut self, id: &str, note: &str, verification: String) -> Result<(), Problem> {
        let (note, job) = (job::note(note)?, self.require(id)?);
        if !job.state.is_stuck() {
            return Err(job.cannot_be("requeued"));
        }
        self.change(id, |job| {
            if std::mem::take(&mut job.is_unchecked) && note.is_empty() {
                (job.state, job.check) = (State::Verifying, Some(Check::Gates(verification)));
                (job.attempts, job.reason, job.is_alerting) =
                    (job.attempts + 1, String::new(), false);
                return;
            }
            let mut told = vec![format!("An earlier run stopped: {}", job.reason)];
            told.extend((job.failures > 0).then(|| job.feedback.clone()));
            told.extend(
                (!note.is_empty()).then(|| format!("It was requeued with this note: {note}")),
            );
            job.feedback = told[usize::from(job.runs.is_empty())..].join("\n\n");
            (job.state, job.failures, job.false_starts) = (State::Proposed, 0, 0);
            (job.reason, job.is_alerting) = (String::new(), false);
        });
        Ok(())
    }

    /// Takes it off the waiting list, and leaves it as it is.
    pub fn dismiss(&mut self, id: &str) {
        self.change(id, |job| job.is_alerting = false);
    }

    /// For a person. The caller has cancelled its `check`.
    pub fn block(&mut self, id: &str, reason: &str) -> Result<(), Problem> {
        let (reason, job) = (job::note(reason)?, self.require(id)?);
        if job.state == State::Done {
            return Err(job.cannot_be("blocked"));
        }
        self.let_go(id, "the job was blocked");
        self.change(id, |job| {
            job.alert(
                State::Blocked,
                if reason.is_empty() { "it was held by hand" } else { &reason },
            );
            // Whoever did it knows.
            (job.check, job.is_alerting) = (None, false);
        });
        Ok(())
    }

    pub fn may_remove(&self, id: &str, force: bool) -> Result<(), Problem> {
        let job = self.require(id)?;
        let waiting = self.followers(id).filter(|it| it.state != State::Done).count();
        let obstacle = if job.state.is_under_way() || job.check.is_some() {
            format!("{} is under way", job.label())
        } else if waiting > 0 {
            format!("{} is followed by {} not yet done", job.label(), text::count(waiting, "job"))
        } else {
            return Ok(());
        };
        let hint = "--force removes it all the same; its branch stays";
        if force { Ok(()) } else { Err(Problem::refused(obstacle).hint(hint)) }
    }

    /// Those that follow it then follow what it followed. The caller has cancelled its `check`.
    pub fn remove(&mut self, id: &str) -> Result<(), Problem> {
        let inherited = self.require(id)?.after.clone();
        let followers: Vec<String> = self.followers(id).map(|job| job.id.clone()).collect();
        self.let_go(id, "the job was removed");
        self.put(id, None);
        for follower in followers {
            self.change(&follower, |job| {
                job.after.retain(|before| before != id);
                if job.state != State::Done {
                    job.after = distinct([&job.after[..], &inherited].concat());
                }
            });
        }
        Ok(())
    }
}
