//! Which lane gets which job.

use std::cmp::Reverse;

use lumbridge_core::{Problem, text};
use serde::{Deserialize, Serialize};

use crate::{Budget, Graph, Job, Kind, Lane, Run, State};

pub const MAX_LANES: u32 = 64;
/// How many of a job's followers are looked at for work that is related to it.
const RELATED_SEARCHED: usize = 64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub project: String,
    pub running: bool,
    /// Of the dispatcher's own.
    pub lanes: u32,
    /// For jobs that name none.
    pub agents: Vec<String>,
    pub visible: bool,
    pub sandbox: bool,
    pub land: bool,
    pub budget: Budget,
    /// The PATH that it was run with, so that a new runtime finds the same agents.
    pub path: String,
    /// Runs in a row that came to nothing.
    pub strikes: u32,
    /// Why it paused itself.
    pub trouble: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            project: String::new(),
            running: false,
            lanes: 4,
            agents: Vec::new(),
            visible: false,
            sandbox: true,
            land: false,
            budget: Budget::default(),
            path: String::new(),
            strikes: 0,
            trouble: String::new(),
        }
    }
}

/// How the world stands.
pub trait Conditions {
    fn is_spent(&self, agent: &str) -> bool;
    /// Whether an idle lane can be given a job: its task is there, and nobody is using its agent.
    fn is_available(&self, lane: &Lane) -> bool;
    /// An agent that has no unattended form runs in a visible lane.
    fn runs_unattended(&self, agent: &str) -> bool;
    fn new_id(&self) -> String;
}

/// A person's agent that is to be a lane.
pub struct Newcomer {
    /// Used if its task is no lane yet.
    pub id: String,
    pub name: String,
    pub task: String,
    pub conversation: String,
    pub agent: String,
}

/// `lane` is nothing for a new one.
struct Pick {
    job: String,
    lane: Option<String>,
    agent: String,
}

impl Graph {
    pub fn run(&mut self, settings: Settings) -> Result<(), Problem> {
        if settings.lanes > MAX_LANES {
            return Err(Problem::invalid(format!("a project can have {MAX_LANES} lanes at most"))
                .hint("give a smaller --lanes"));
        } else if !(settings.budget.cost.is_finite() && settings.budget.cost >= 0.0) {
            return Err(Problem::invalid("a cost budget must be a number, and not below 0")
                .hint("0 is no limit"));
        }
        *self.settings_mut() =
            Settings { running: true, strikes: 0, trouble: String::new(), ..settings };
        Ok(())
    }

    pub fn pause(&mut self) {
        self.settings_mut().running = false;
    }

    /// Gives out every job that can be given.
    pub fn dispatch(&mut self, conditions: &impl Conditions) {
        while let Some(Pick { job, lane, agent }) = self.pick(conditions) {
            let id = lane.unwrap_or_else(|| self.new_lane(conditions.new_id()));
            let is_visible = self.settings().visible || !conditions.runs_unattended(&agent);
            let kind = if is_visible { Kind::Visible } else { Kind::Unattended };
            self.change_lane(&id, |lane| {
                let is_other = (lane.kind, &lane.agent) != (kind, &agent);
                if lane.kind.is_own() && (is_other || lane.conversation.is_empty()) {
                    lane.retired = std::mem::replace(&mut lane.conversation, conditions.new_id());
                    (lane.kind, lane.agent) = (kind, agent);
                }
            });
            self.give(&job, &id, Run { id: conditions.new_id(), ..Run::default() });
        }
    }

    /// A ready job that is kept for a lane that can take none goes to any other. `is_live` says
    /// whether a person's agent is still there.
    pub fn free_stranded(&mut self, is_live: impl Fn(&Lane) -> bool) {
        let can_work = |lane: &Lane| match lane.kind.is_own() {
            true => lane.sandbox == self.settings().sandbox,
            false => is_live(lane),
        };
        let kept = self.index.ready.iter();
        let kept = kept.filter(|(want, _)| self.lane(&want.lane).is_some_and(|it| !can_work(it)));
        for id in kept.flat_map(|(_, ids)| ids.values().cloned()).collect::<Vec<_>>() {
            self.change(&id, |job| job.assigned.clear());
        }
    }

    pub fn can_dispatch(&self, conditions: &impl Conditions) -> bool {
        self.pick(conditions).is_some()
    }

    fn pick(&self, conditions: &impl Conditions) -> Option<Pick> {
        let settings = self.settings();
        if !settings.running || self.count(State::Ready) == 0 {
            return None;
        }
        let (mut idle, taken): (Vec<&Lane>, Vec<&Lane>) =
            self.lanes().partition(|lane| self.is_idle(lane) && conditions.is_available(lane));
        let has_room = taken.iter().filter(|it| it.kind.is_own()).count() < settings.lanes as usize;
        idle.retain(|lane| match lane.kind {
            Kind::Claiming => false,
            Kind::Added => true,
            _ => has_room && lane.sandbox == settings.sandbox,
        });
        // Of the agents that are on offer, the one that has least to do.
        let usual = (settings.agents.iter().filter(|agent| !conditions.is_spent(agent)))
            .min_by_key(|agent| taken.iter().filter(|lane| lane.agent == **agent).count());
        let offer = |job: &Job, lane: Option<&Lane>| {
            if job.state != State::Ready {
                return None;
            }
            let is_for_another = self.lane(&job.assigned).is_some_and(|it| Some(it) != lane);
            let is_usable = |it: &String| settings.agents.contains(it) && !conditions.is_spent(it);
            let agent = match lane {
                Some(lane) if !lane.kind.is_own() => &lane.agent,
                _ if !job.agent.is_empty() => &job.agent,
                Some(lane) if is_usable(&lane.agent) => &lane.agent,
                _ => usual?,
            };
            let fits = (job.agent.is_empty() || job.agent == *agent) && !is_for_another;
            (fits && !conditions.is_spent(agent) && self.is_free(job)).then(|| Pick {
                job: job.id.clone(),
                lane: lane.map(|lane| lane.id.clone()),
                agent: agent.clone(),
            })
        };
        idle.sort_by_key(|lane| lane.load);
        let again = |lane: &&Lane| offer(self.job(&lane.job)?, Some(lane));
        let onward = |lane: &&Lane| {
            self.followers(&lane.job).take(RELATED_SEARCHED).find_map(|job| offer(job, Some(lane)))
        };
        idle.iter().find_map(again).or_else(|| idle.iter().find_map(onward)).or_else(|| {
            self.heads().into_iter().find_map(|job| {
                let offers = idle.iter().filter_map(|&lane| Some((lane, offer(job, Some(lane))?)));
                let best = offers.min_by_key(|(lane, pick)| Reverse(lane.agent == pick.agent));
                best.map(|(_, pick)| pick).or_else(|| offer(job, None).filter(|_| has_room))
            })
        })
    }

    /// Ready, and not waiting for a run to close: its own, so that two agents never share its
    /// branch, or that of a lane which has reported and will then have it as related work.
    fn is_free(&self, job: &Job) -> bool {
        let is_next = |lane: &Lane| {
            let mut onward = self.followers(&lane.job).take(RELATED_SEARCHED);
            onward.find(|it| it.state == State::Ready).is_some_and(|it| it.id == job.id)
        };
        let is_awaited = |lane: &Lane| {
            lane.run
                .as_ref()
                .is_some_and(|run| lane.job == job.id || (run.has_reported && is_next(lane)))
        };
        job.state == State::Ready && !self.lanes().any(is_awaited)
    }

    /// The oldest free job of each group that can go to the same lanes, oldest first.
    fn heads(&self) -> Vec<&Job> {
        let head = |ids| self.those(ids).find(|job| self.is_free(job));
        let mut heads: Vec<&Job> = self.index.ready.values().filter_map(head).collect();
        heads.sort_by_key(|job| job.number);
        heads
    }

    /// The agents that ready jobs are waiting for.
    pub fn wanted_agents(&self) -> Vec<&String> {
        let wanted = self.index.ready.keys().flat_map(|want| match want.agent.is_empty() {
            true => &self.settings().agents[..],
            false => std::slice::from_ref(&want.agent),
        });
        wanted.collect()
    }

    fn new_lane(&mut self, id: String) -> String {
        let is_free = |name: &String| self.lanes().all(|lane| lane.name != *name);
        let lane = Lane {
            id: id.clone(),
            project: self.settings().project.clone(),
            name: (1..).map(|number| format!("lane-{number}")).find(is_free).unwrap_or_default(),
            sandbox: self.settings().sandbox,
            ..Lane::default()
        };
        self.put_lane(&id, Some(lane));
        id
    }

    fn give(&mut self, job: &str, lane: &str, run: Run) {
        let run = Run { budget: self.settings().budget, since: self.now, ..run };
        self.change_lane(lane, |lane| {
            (lane.job, lane.load, lane.run) = (job.to_owned(), lane.load + 1, Some(run));
        });
        self.change(job, |job| (job.state, job.lane) = (State::Claimed, lane.to_owned()));
    }

    /// Makes a lane of a person's agent, or finds the one that it is. Returns the lane's id.
    pub fn join(&mut self, new: Newcomer, kind: Kind) -> Result<String, Problem> {
        let known = self.lanes().find(|lane| lane.task == new.task);
        let lane = match known {
            Some(lane) if lane.conversation == new.conversation => {
                let is_kept = kind == Kind::Claiming || lane.kind.is_own();
                Lane { kind: if is_kept { lane.kind } else { kind }, ..lane.clone() }
            }
            Some(lane) if lane.kind.is_own() || !self.is_idle(lane) => {
                return Err(Problem::refused(format!("lane \"{}\" has another agent", lane.name))
                    .hint("a lane has one agent; start this one in a task of its own"));
            }
            None if self.lanes().filter(|it| !it.kind.is_own()).count() >= MAX_LANES as usize => {
                return Err(Problem::refused(format!("{MAX_LANES} agents are lanes already"))
                    .hint("remove one with `lumbridge job lanes rm`"));
            }
            _ => Lane {
                id: known.map_or(new.id, |lane| lane.id.clone()),
                project: self.settings().project.clone(),
                name: new.name,
                kind,
                task: new.task,
                agent: new.agent,
                conversation: new.conversation,
                ..Lane::default()
            },
        };
        let id = lane.id.clone();
        self.put_lane(&id, Some(lane));
        Ok(id)
    }

    pub fn remove_lane(&mut self, id: &str) -> Result<(), Problem> {
        if let Some(lane) = self.lane(id).filter(|lane| !self.is_idle(lane)) {
            return Err(Problem::refused(format!("lane \"{}\" has a job", lane.name))
                .hint(format!("wait for it, or stop it with `lumbridge job block {}`", lane.job)));
        }
        self.put_lane(id, None);
        Ok(())
    }

    /// An idle lane's agent takes `wanted`, or else the job that is most related or oldest.
    pub fn claim(&mut self, id: &str, wanted: Option<&str>, run: String) -> Result<(), Problem> {
        let lane = self.lane(id).filter(|lane| self.is_idle(lane)).ok_or_else(|| {
            Problem::refused("this lane's last job is still being checked")
                .hint("claim again in a minute; if it fails its gates, it is the one that you get")
        })?;
        let fits = |job: &&Job| {
            self.is_free(job)
                && (job.agent.is_empty() || job.agent == lane.agent)
                && self.lane(&job.assigned).is_none_or(|assigned| assigned.id == lane.id)
        };
        let job = match wanted.map(|wanted| self.require(wanted)).transpose()? {
            Some(job) if fits(&job) => job,
            Some(job) if job.state != State::Ready => {
                return Err(job.cannot_be("claimed").hint("claim one that is ready"));
            }
            Some(job) => {
                return Err(Problem::refused(format!("{} is for another lane", job.label()))
                    .hint("claim with no job named, to get the next that is yours"));
            }
            None => {
                let onward = self.followers(&lane.job).take(RELATED_SEARCHED);
                let related = self.job(&lane.job).into_iter().chain(onward);
                related.chain(self.heads()).find(fits).ok_or_else(|| {
                    let waiting = text::count(self.count(State::Proposed) as usize, "job");
                    Problem::not_found(format!(
                        "no job is ready for this lane, with {waiting} proposed"
                    ))
                    .hint("claim again when others are done or accepted")
                })?
            }
        };
        self.give(&job.id.clone(), id, Run { id: run, is_claimed: true, ..Run::default() });
        Ok(())
    }
}
