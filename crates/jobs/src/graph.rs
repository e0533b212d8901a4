//! The jobs and lanes of one project, and what has changed since they were stored.

use std::collections::BTreeMap;

use lumbridge_core::{Problem, text};

use crate::index::{Index, Ordered};
use crate::{Job, Lane, Millis, Settings, State};

/// More than this many are never needed to say that a name is ambiguous.
const CANDIDATES: usize = 32;

#[derive(Debug, Default)]
pub struct Graph {
    settings: Settings,
    jobs: BTreeMap<String, Job>,
    lanes: BTreeMap<String, Lane>,
    pub(crate) index: Index,
    /// The time of the changes that are being made.
    pub(crate) now: Millis,
    /// What is stored of each thing that has changed.
    stored_settings: Option<Settings>,
    stored_jobs: BTreeMap<String, Option<Job>>,
    stored_lanes: BTreeMap<String, Option<Lane>>,
}

/// By id. Nothing means that it was removed.
pub struct Unsaved<'a> {
    pub settings: Option<&'a Settings>,
    /// In the order of their creation.
    pub jobs: Vec<(&'a str, Option<&'a Job>)>,
    pub lanes: Vec<(&'a str, Option<&'a Lane>)>,
}

impl Unsaved<'_> {
    pub fn is_empty(&self) -> bool {
        self.settings.is_none() && self.jobs.is_empty() && self.lanes.is_empty()
    }
}

impl Graph {
    pub fn load(settings: Settings, jobs: Vec<Job>, lanes: Vec<Lane>) -> Self {
        let lanes = lanes.into_iter().map(|lane| (lane.id.clone(), lane)).collect();
        let mut graph = Self { settings, lanes, ..Self::default() };
        for job in jobs {
            graph.replace(&job.id.clone(), Some(job));
        }
        graph
    }

    /// Begins a change.
    pub fn at(&mut self, now: Millis) -> &mut Self {
        self.now = now;
        self
    }

    pub fn unsaved(&self) -> Unsaved<'_> {
        let mut jobs: Vec<_> = self.stored_jobs.keys().map(|id| (&**id, self.job(id))).collect();
        jobs.sort_by_key(|(_, job)| job.map(|job| job.number));
        Unsaved {
            settings: self.stored_settings.as_ref().map(|_| &self.settings),
            jobs,
            lanes: self.stored_lanes.keys().map(|id| (&**id, self.lane(id))).collect(),
        }
    }

    pub fn saved(&mut self) {
        self.stored_settings = None;
        self.stored_jobs.clear();
        self.stored_lanes.clear();
    }

    pub fn roll_back(&mut self) {
        if let Some(settings) = self.stored_settings.take() {
            self.settings = settings;
        }
        let jobs = std::mem::take(&mut self.stored_jobs);
        // All go before any comes back, since a new job may have a removed one's number.
        jobs.keys().for_each(|id| drop(self.replace(id, None)));
        jobs.into_iter().for_each(|(id, job)| drop(self.replace(&id, job)));
        for (id, lane) in std::mem::take(&mut self.stored_lanes) {
            match lane {
                Some(lane) => self.lanes.insert(id, lane),
                None => self.lanes.remove(&id),
            };
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn job(&self, id: &str) -> Option<&Job> {
        self.jobs.get(id)
    }

    pub fn lane(&self, id: &str) -> Option<&Lane> {
        self.lanes.get(id)
    }

    pub fn lanes(&self) -> impl Iterator<Item = &Lane> + Clone {
        self.lanes.values()
    }

    pub(crate) fn those<'a>(&'a self, ids: &'a Ordered) -> impl Iterator<Item = &'a Job> {
        ids.values().filter_map(|id| self.job(id))
    }

    /// Oldest first, as are the lists that follow.
    pub fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.those(&self.index.all)
    }

    pub fn followers(&self, id: &str) -> impl Iterator<Item = &Job> + use<'_> {
        self.index.followers.get(id).into_iter().flat_map(|ids| self.those(ids))
    }

    pub fn unaccepted(&self) -> impl Iterator<Item = &Job> {
        self.those(&self.index.unaccepted)
    }

    /// Those that need the user.
    pub fn alerting(&self) -> impl Iterator<Item = &Job> {
        self.those(&self.index.alerting)
    }

    /// Those that have a `check`, in no order.
    pub fn checking(&self) -> impl Iterator<Item = &Job> {
        self.index.checking.iter().filter_map(|id| self.job(id))
    }

    pub fn count(&self, state: State) -> u32 {
        self.index.counts[state as usize]
    }

    /// Some of the jobs that `query` names by id, by name and by a prefix of the id, in that order
    /// of rank.
    pub fn candidates(&self, query: &str) -> [Vec<&Job>; 3] {
        let named = self.index.named.get(query).into_iter().flat_map(|ids| self.those(ids));
        let later = self.jobs.range(query.to_owned()..).map(|(_, job)| job);
        let prefixed = later.take_while(|job| !query.is_empty() && job.id.starts_with(query));
        [
            self.job(query).into_iter().collect(),
            named.take(CANDIDATES).collect(),
            prefixed.take(CANDIDATES).collect(),
        ]
    }

    /// The job that keeps this lane from taking another.
    pub fn held_by(&self, lane: &Lane) -> Option<&Job> {
        self.job(&lane.job).filter(|job| job.lane == lane.id && job.state.is_under_way())
    }

    pub fn is_idle(&self, lane: &Lane) -> bool {
        lane.run.is_none() && self.held_by(lane).is_none()
    }

    pub(crate) fn require(&self, id: &str) -> Result<&Job, Problem> {
        self.job(id).ok_or_else(|| {
            Problem::not_found(format!("this project has no job \"{}\"", text::one_line(id)))
                .hint("`lumbridge job ls` lists them; a job follows only those of its own project")
        })
    }

    fn replace(&mut self, id: &str, job: Option<Job>) -> Option<Job> {
        let old = self.jobs.remove(id);
        if let Some(old) = &old {
            self.index.set(old, false);
        }
        if let Some(job) = job {
            self.index.set(&job, true);
            self.jobs.insert(id.to_owned(), job);
        }
        old
    }

    pub(crate) fn put(&mut self, id: &str, job: Option<Job>) {
        let old = self.replace(id, job);
        self.stored_jobs.entry(id.to_owned()).or_insert(old);
    }

    /// Whether a job that is waiting is ready is worked out here, and nowhere else.
    pub(crate) fn change(&mut self, id: &str, change: impl FnOnce(&mut Job)) {
        let Some(mut job) = self.job(id).cloned() else { return };
        change(&mut job);
        if matches!(job.state, State::Proposed | State::Ready) {
            let is_done = |id: &String| self.job(id).is_some_and(|it| it.state == State::Done);
            let is_ready = job.accepted && job.after.iter().all(is_done);
            job.state = if is_ready { State::Ready } else { State::Proposed };
        }
        if self.job(id) != Some(&job) {
            self.put(id, Some(Job { changed_at: self.now, ..job }));
        }
    }

    pub(crate) fn put_lane(&mut self, id: &str, lane: Option<Lane>) {
        let old = match lane {
            Some(lane) => self.lanes.insert(id.to_owned(), lane),
            None => self.lanes.remove(id),
        };
        self.stored_lanes.entry(id.to_owned()).or_insert(old);
    }

    pub(crate) fn change_lane(&mut self, id: &str, change: impl FnOnce(&mut Lane)) {
        let Some(mut lane) = self.lane(id).cloned() else { return };
        change(&mut lane);
        if self.lane(id) != Some(&lane) {
            self.put_lane(id, Some(lane));
        }
    }

    pub(crate) fn settings_mut(&mut self) -> &mut Settings {
        self.stored_settings.get_or_insert_with(|| self.settings.clone());
        &mut self.settings
    }
}
