//! What is worked out from the jobs, and kept up one job at a time so that no change costs in
//! proportion to the graph.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::{Job, State};

/// Jobs in the order of their creation, by id.
pub type Ordered = BTreeMap<u64, String>;

/// Which lanes a job can go to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Want {
    pub lane: String,
    pub agent: String,
}

#[derive(Debug, Default, PartialEq)]
pub struct Index {
    pub all: Ordered,
    pub followers: HashMap<String, Ordered>,
    /// By title, and by a plan's name.
    pub named: HashMap<String, Ordered>,
    pub ready: BTreeMap<Want, Ordered>,
    pub unaccepted: Ordered,
    pub alerting: Ordered,
    pub checking: BTreeSet<String>,
    pub counts: [u32; State::ALL.len()],
}

impl Index {
    /// Adds the job, or takes it out.
    pub fn set(&mut self, job: &Job, is_in: bool) {
        let place = |set: &mut Ordered| match is_in {
            true => set.insert(job.number, job.id.clone()),
            false => set.remove(&job.number),
        };
        let under = |sets: &mut HashMap<String, Ordered>, key: &String| {
            let set = sets.entry(key.clone()).or_default();
            place(set);
            if set.is_empty() {
                sets.remove(key);
            }
        };
        place(&mut self.all);
        job.after.iter().for_each(|before| under(&mut self.followers, before));
        for name in [&job.title, &job.name].into_iter().filter(|name| !name.is_empty()) {
            under(&mut self.named, name);
        }
        if job.state == State::Ready {
            let want = Want { lane: job.assigned.clone(), agent: job.agent.clone() };
            place(self.ready.entry(want).or_default());
            self.ready.retain(|_, set| !set.is_empty());
        }
        if !job.accepted {
            place(&mut self.unaccepted);
        }
        if job.is_alerting {
            place(&mut self.alerting);
        }
        if job.check.is_some() && is_in {
            self.checking.insert(job.id.clone());
        } else if job.check.is_some() {
            self.checking.remove(&job.id);
        }
        let count = &mut self.counts[job.state as usize];
        *count = if is_in { *count + 1 } else { *count - 1 };
    }
}
