//! What the panel says of jobs, lanes and landings, for the eye and for a screen reader alike.

use floem::reactive::{SignalGet, SignalWith};
use lumbridge_api::v1::{self, JobState, LandingState};
use lumbridge_core::text::count;

use super::graph::Rails;
use super::{Plan, Tab};
use crate::text::joined;
use crate::widgets::{Icon, Text, Tone, sentence};

/// Of the jobs that one follows.
const NAMED_JOBS: usize = 4;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub id: String,
    pub mark: (Icon, Tone),
    pub title: String,
    /// A job's lane, a lane's job, or how a landing stands.
    pub aside: String,
    pub state: &'static str,
    pub(super) rails: Rails,
    pub(super) columns: u8,
}

pub fn job_looks(job: &v1::Job) -> ((Icon, Tone), &'static str) {
    let has_landed = !job.landed.is_empty();
    match job.state() {
        JobState::Ready => ((Icon::Play, Tone::Accent), "Ready"),
        JobState::Claimed => ((Icon::HalfDot, Tone::Accent), "Claimed"),
        JobState::Running => ((Icon::Spark, Tone::Success), "Running"),
        JobState::Blocked => ((Icon::Alert, Tone::Warning), "Blocked"),
        JobState::Failed => ((Icon::Failure, Tone::Danger), "Failed"),
        _ if !job.landing_id.is_empty() => ((Icon::Branch, Tone::Accent), "Landing"),
        JobState::Verifying => ((Icon::Search, Tone::Accent), "Verifying"),
        JobState::Done => match (job.verified, has_landed) {
            (true, true) => ((Icon::Check, Tone::Success), "Landed"),
            (true, false) => ((Icon::Check, Tone::Success), "Done"),
            (false, true) => ((Icon::Check, Tone::Muted), "Landed, unverified"),
            (false, false) => ((Icon::Check, Tone::Muted), "Done, unverified"),
        },
        _ if job.accepted => ((Icon::Ring, Tone::Muted), "Waiting"),
        _ => ((Icon::Question, Tone::Warning), "Proposed"),
    }
}

pub fn landing_looks(landing: &v1::Landing) -> ((Icon, Tone), &'static str) {
    match landing.state() {
        LandingState::Halted => ((Icon::Stop, Tone::Warning), "Halted"),
        LandingState::Testing => ((Icon::Search, Tone::Accent), "Testing"),
        LandingState::Moving | LandingState::Pushing => ((Icon::Branch, Tone::Accent), "Landing"),
        LandingState::Landed if landing.fault_name().is_some() => {
            ((Icon::Alert, Tone::Warning), "Not pushed")
        }
        LandingState::Landed => ((Icon::Check, Tone::Success), "Landed"),
        LandingState::Failed => ((Icon::Failure, Tone::Danger), "Failed"),
        LandingState::Cancelled => ((Icon::Cross, Tone::Muted), "Cancelled"),
        _ => ((Icon::Dashes, Tone::Muted), "Queued"),
    }
}

/// Such as "3 of 20 done, 2 running, 1 blocked".
pub fn tally(dispatcher: &v1::Dispatcher) -> String {
    let of = |states: &[&str]| -> u32 {
        states.iter().filter_map(|state| dispatcher.counts.get(*state)).sum()
    };
    let total: u32 = dispatcher.counts.values().sum();
    let done = (total > 0).then(|| format!("{} of {total} done", of(&["done"])));
    let others = [
        (of(&["claimed", "running", "verifying"]), "under way"),
        (of(&["blocked"]), "blocked"),
        (of(&["failed"]), "failed"),
    ];
    let others = others.into_iter().filter(|(number, _)| *number > 0);
    joined(done.into_iter().chain(others.map(|(number, word)| format!("{number} {word}"))), ", ")
}

pub fn is_under_way(job: &v1::Job) -> bool {
    matches!(job.state(), JobState::Claimed | JobState::Running | JobState::Verifying)
}

pub fn needs_user(job: &v1::Job) -> bool {
    !job.accepted || matches!(job.state(), JobState::Blocked | JobState::Failed)
}

impl Plan {
    /// Tracked, as is all else here. Past the end it is blank.
    pub fn row(&self, index: usize) -> Row {
        let jobs = self.jobs();
        let plain = |id: &str, (mark, state), title: &str, aside: String| Row {
            id: id.into(),
            mark,
            title: title.into(),
            aside,
            state,
            rails: Rails::default(),
            columns: 1,
        };
        let of_job = |&(index, rails): &(usize, Rails)| {
            let job = &jobs.all[index];
            let lane = if is_under_way(job) { self.lane_name(&job.lane_id) } else { String::new() };
            Row { rails, columns: jobs.columns, ..plain(&job.id, job_looks(job), &job.title, lane) }
        };
        let of_lane = |lane: &v1::Lane| match jobs.get(&lane.job_id) {
            Some(job) => plain(&lane.id, job_looks(job), &lane.name, job.title.clone()),
            None => plain(&lane.id, ((Icon::Ring, Tone::Muted), "Idle"), &lane.name, String::new()),
        };
        let of_landing = |landing: &v1::Landing| {
            let title = jobs.get(&landing.job_id).map_or(&landing.task_name, |job| &job.title);
            plain(&landing.id, landing_looks(landing), title, landing.base_name().into())
        };
        let row = match self.tab() {
            Tab::Jobs => jobs.rows.get(index).map(of_job),
            Tab::Lanes => self.dispatcher.with(|it| it.lanes.get(index).map(of_lane)),
            Tab::Landings => self.landings.with(|all| all.get(index).map(of_landing)),
        };
        row.unwrap_or_default()
    }

    fn lane_name(&self, id: &str) -> String {
        let name = |it: &v1::Dispatcher| Some(it.lanes.iter().find(|it| it.id == id)?.name.clone());
        self.dispatcher.with(name).unwrap_or_default()
    }

    pub fn tab_title(&self, tab: Tab) -> String {
        let (name, number) = match tab {
            Tab::Jobs => ("Jobs", self.count_in(tab)),
            Tab::Lanes => ("Lanes", self.count_in(tab)),
            Tab::Landings => (
                "Landings",
                self.landings.with(|all| all.iter().filter(|it| !it.has_ended()).count()),
            ),
        };
        if number == 0 { name.into() } else { format!("{name} {number}") }
    }

    /// What the dispatcher is doing.
    pub fn standing(&self) -> (Tone, String) {
        let dispatcher = self.dispatcher.get();
        let busy = dispatcher.lanes.iter().filter(|lane| !lane.job_id.is_empty()).count();
        let lanes = dispatcher.lanes.len().max(dispatcher.max_lanes as usize);
        let landing = if dispatcher.land { ", landing when verified" } else { "" };
        let (tone, words) = match (dispatcher.running, &dispatcher.held[..]) {
            (false, _) => (Tone::Muted, "Not running".into()),
            (true, "") => {
                (Tone::Muted, format!("{busy} of {} busy{landing}", count(lanes, "lane")))
            }
            (true, held) => (Tone::Warning, sentence(held)),
        };
        let hidden = self.hides_done.try_get().unwrap_or_default().then_some("done jobs hidden");
        (tone, joined([&*words].into_iter().chain(hidden), " · "))
    }

    /// The chosen row in full: its title, its facts, and why it stands as it does.
    pub(super) fn details(&self) -> [Text; 3] {
        let row = self.cursor().map(|index| self.row(index)).unwrap_or_default();
        let (facts, reason) = match (self.lane(), self.landing(), self.job()) {
            (Some(lane), ..) => {
                let harness = self.app.lists.harness_title(&lane.agent);
                (vec![harness, lane.kind, count(lane.load as usize, "run")], row.aside)
            }
            (_, Some(landing), _) => {
                let work = format!("{:.8} by {}", landing.commit, landing.strategy_name());
                (vec![work], sentence(&landing.summary))
            }
            (.., Some(job)) => (self.facts_of(&job), sentence(&job.reason)),
            _ => Default::default(),
        };
        let facts = joined([row.state.to_owned()].into_iter().chain(facts), " · ");
        [Text::new(row.title).bold(), Text::new(facts).small().muted(), Text::new(reason).small()]
    }

    fn facts_of(&self, job: &v1::Job) -> Vec<String> {
        let jobs = self.jobs();
        let earlier = job.after.iter().filter_map(|id| Some(jobs.get(id)?.title.clone()));
        let more = job.after.len().saturating_sub(NAMED_JOBS);
        let earlier = earlier.take(NAMED_JOBS).chain((more > 0).then(|| format!("{more} more")));
        let labelled = |label: &str, text: &str| match text {
            "" => String::new(),
            text => format!("{label} {text}"),
        };
        vec![
            labelled("in", &self.lane_name(&job.lane_id)),
            if job.attempts > 0 { count(job.attempts as usize, "attempt") } else { String::new() },
            labelled("proposed by", if job.accepted { "" } else { &job.proposed_by }),
            labelled("after", &joined(earlier, ", ")),
        ]
    }
}
