//! The real graph in a modelled world, with a crash possible between any deed and its commit.
//!
//! The world keeps the promises of the real one: a prompt, a verification and a landing each happen
//! once for an id, and a withdrawn prompt is never dispatched.

use std::collections::{BTreeMap, BTreeSet};

use super::{Given, new_job, running};
use crate::{Check, Conditions, Cut, Graph, Lane, Stage, Start, State, Used, Verdict};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Prompt {
    Queued,
    Active,
    Over,
    Withdrawn,
}

#[derive(Default)]
struct World {
    seed: u64,
    random: fastrand::Rng,
    graph: Graph,
    given: Given,
    /// JSON, as on the disk.
    settings: String,
    jobs: BTreeMap<String, String>,
    lanes: BTreeMap<String, String>,
    /// By run, with its job.
    prompts: BTreeMap<String, (String, Prompt)>,
    verdicts: BTreeMap<String, Verdict>,
    /// The jobs that have reached the base.
    base: BTreeSet<String>,
    /// Jobs whose prompt was dispatched, and which nothing has since allowed to run again.
    spent: BTreeSet<String>,
    halted: bool,
    /// No more faults, so that it must come to rest.
    calm: bool,
}

impl World {
    fn one_in(&mut self, count: u32) -> bool {
        !self.calm && self.random.u32(..count) == 0
    }

    /// Returns whether it was committed. Otherwise the write failed, or the runtime died.
    fn commit(&mut self, change: impl FnOnce(&mut Graph, &Given) -> bool) -> bool {
        if !change(&mut self.graph, &self.given) || self.one_in(25) {
            self.graph.roll_back();
            if self.one_in(2) {
                self.restart();
            }
            return false;
        }
        fn write<T: serde::Serialize>(
            table: &mut BTreeMap<String, String>,
            rows: Vec<(&str, Option<&T>)>,
        ) {
            for (id, row) in rows {
                match row {
                    Some(row) => table.insert(id.into(), serde_json::to_string(row).unwrap()),
                    None => table.remove(id),
                };
            }
        }
        let unsaved = self.graph.unsaved();
        if let Some(settings) = unsaved.settings {
            self.settings = serde_json::to_string(settings).unwrap();
        }
        write(&mut self.jobs, unsaved.jobs);
        write(&mut self.lanes, unsaved.lanes);
        self.graph.saved();
        true
    }

    fn event(&mut self, change: impl FnOnce(&mut Graph)) -> bool {
        self.commit(|graph, _| {
            change(graph);
            true
        })
    }

    fn restart(&mut self) {
        fn read<T: serde::de::DeserializeOwned>(table: &BTreeMap<String, String>) -> Vec<T> {
            table.values().map(|json| serde_json::from_str(json).unwrap()).collect()
        }
        let settings = serde_json::from_str(&self.settings).unwrap();
        let stored = Graph::load(settings, read(&self.jobs), read(&self.lanes));
        let is_same = stored.jobs().eq(self.graph.jobs())
            && stored.lanes().eq(self.graph.lanes())
            && stored.settings() == self.graph.settings()
            && stored.index == self.graph.index;
        assert!(is_same, "seed {}: memory and the disk differ", self.seed);
        self.graph = stored;
    }

    fn some_job(&mut self) -> String {
        let ids: Vec<&String> = self.jobs.keys().collect();
        self.random.choice(ids).cloned().unwrap_or_default()
    }

    fn person(&mut self) {
        let (job, other, id) = (self.some_job(), self.some_job(), self.given.new_id());
        // A landing that has moved the base cannot be cancelled.
        let is_landing = self.base.contains(&job);
        match self.random.u32(..12) {
            0..=3 => {
                let planner = if self.random.bool() { "" } else { "planner" };
                let after: &[&str] =
                    if job.is_empty() || self.random.bool() { &[] } else { &[&job] };
                self.commit(|graph, _| graph.add(vec![new_job(&id, after)], true, planner).is_ok());
            }
            4 => drop(self.commit(|graph, _| graph.link(&job, &[other]).is_ok())),
            5 | 6 => drop(self.commit(|graph, _| graph.accept(&job).is_ok())),
            7 if self.commit(|graph, _| graph.requeue(&job, "", id.clone()).is_ok()) => {
                self.spent.remove(&job);
            }
            8 if !is_landing => drop(self.commit(|graph, _| graph.block(&job, "").is_ok())),
            9 if !is_landing => drop(self.commit(|graph, _| graph.remove(&job).is_ok())),
            10 => self.halted = !self.halted && self.event(Graph::halt),
            _ => drop(self.commit(|graph, _| graph.land(&job, id).is_ok())),
        }
    }

    fn runner(&mut self, lane: &Lane) {
        let Some(run) = &lane.run else { return };
        let (id, prompt) = (&run.id, self.prompts.get(&run.id).map(|it| it.1));
        if run.stage != Stage::Closing && self.one_in(15) {
            let cuts = [
                Cut::Lost("lost".into()),
                Cut::Setup("setup".into()),
                Cut::Unreported("budget".into()),
            ];
            let cut = self.random.choice(cuts).unwrap();
            self.event(|graph| graph.cut(id, cut));
            return;
        }
        match (run.stage, prompt) {
            (Stage::Preparing, _) => self.event(|graph| graph.prepared(id, Start::default())),
            (Stage::Launching, _) => self.event(|graph| graph.launched(id, Used::default())),
            (Stage::Prompting, None) => {
                self.prompts.insert(id.clone(), (lane.job.clone(), Prompt::Queued)).is_none()
            }
            (Stage::Prompting, Some(Prompt::Active | Prompt::Over)) => {
                self.event(|graph| graph.began(id))
            }
            (Stage::Running, Some(Prompt::Over)) => {
                self.event(|graph| graph.cut(id, Cut::Unreported("silent".into())))
            }
            (Stage::Closing, _) => {
                let dispatched = matches!(prompt, Some(Prompt::Active | Prompt::Over));
                let end = if dispatched { Prompt::Over } else { Prompt::Withdrawn };
                self.prompts.insert(id.clone(), (lane.job.clone(), end));
                self.event(|graph| graph.closed(id, dispatched, Used::default()))
            }
            _ => false,
        };
    }

    /// Agents go on whatever the runtime knows.
    fn agent(&mut self, lane: &Lane) {
        let Some(run) = &lane.run else { return };
        let (seed, other) = (self.seed, self.some_job());
        let next = match self.prompts.get(&run.id).map(|it| it.1) {
            Some(Prompt::Queued) => {
                let is_rival = |it: &(String, Prompt)| it.0 == lane.job && it.1 == Prompt::Active;
                assert!(
                    !self.prompts.values().any(is_rival),
                    "seed {seed}: two agents have one job"
                );
                assert!(
                    self.spent.insert(lane.job.clone()),
                    "seed {seed}: a job ran again unasked"
                );
                Prompt::Active
            }
            Some(Prompt::Active) if self.one_in(8) => Prompt::Over,
            Some(Prompt::Active) => {
                let job = if self.one_in(5) { &other } else { &lane.job };
                let is_stuck = self.one_in(8);
                let was_taken = self.commit(|graph, given| match is_stuck {
                    true => graph.give_up(&lane.conversation, job, "stuck").is_ok(),
                    false => graph
                        .complete((&lane.conversation, job), Default::default(), "", given.new_id())
                        .is_ok(),
                });
                assert!(
                    !was_taken || *job == lane.job,
                    "seed {seed}: a lane reported another's job"
                );
                Prompt::Active
            }
            _ => return,
        };
        self.prompts.insert(run.id.clone(), (lane.job.clone(), next));
    }

    fn checker(&mut self, job: String, check: Check) {
        if !self.verdicts.contains_key(check.id()) {
            let verdict = match check {
                _ if self.one_in(4) => {
                    Verdict::Failed { reason: "failed".into(), feedback: "fix".into() }
                }
                _ if self.one_in(12) => Verdict::Setup("setup".into()),
                Check::Gates(_) => Verdict::Passed,
                Check::Landing(_) => {
                    assert!(
                        self.base.insert(job.clone()),
                        "seed {}: a job landed twice",
                        self.seed
                    );
                    Verdict::Landed("commit".into())
                }
            };
            self.verdicts.insert(check.id().into(), verdict);
        }
        let (verdict, next) = (self.verdicts[check.id()].clone(), self.given.new_id());
        let is_returned = matches!(verdict, Verdict::Failed { .. });
        if self.event(|graph| graph.checked(&job, &check, verdict, next)) && is_returned {
            self.spent.remove(&job);
        }
    }

    fn step(&mut self) {
        let lane = self.random.choice(self.graph.lanes().cloned().collect::<Vec<_>>());
        let checks =
            self.graph.checking().filter_map(|job| Some((job.id.clone(), job.check.clone()?)));
        let check = self.random.choice(checks.collect::<Vec<_>>());
        match (self.random.u32(..10), lane, check) {
            (0 | 1, ..) if !self.calm => self.person(),
            (2..=5, Some(lane), _) => self.runner(&lane),
            (6 | 7, Some(lane), _) => self.agent(&lane),
            (8, _, Some((job, check))) if !self.halted => self.checker(job, check),
            _ if self.halted => {}
            _ => drop(self.commit(|graph, given| {
                graph.dispatch(given);
                true
            })),
        }
        self.check();
    }

    fn check(&self) {
        let (graph, seed) = (&self.graph, self.seed);
        assert!(graph.lanes().count() <= 3, "seed {seed}");
        for job in graph.jobs() {
            let may_run = job.accepted
                && job.after.iter().all(|it| graph.job(it).unwrap().state == State::Done);
            let has_run =
                graph.lane(&job.lane).is_some_and(|it| it.job == job.id && it.run.is_some());
            let holds = match job.state {
                State::Proposed => !may_run,
                State::Ready => may_run,
                State::Claimed | State::Running => may_run && has_run,
                State::Verifying => may_run && job.check.is_some(),
                State::Done => job.landed.is_empty() || self.base.contains(&job.id),
                State::Blocked | State::Failed => !job.reason.is_empty(),
            };
            assert!(holds, "seed {seed}: {job:?}");
        }
    }
}

#[test]
fn no_history_strands_a_job_or_runs_or_lands_one_twice() {
    let mut landed = 0;
    for seed in 0..500 {
        let graph = running(3, seed % 4 != 0);
        let settings = serde_json::to_string(graph.settings()).unwrap();
        let mut world = World {
            seed,
            random: fastrand::Rng::with_seed(seed),
            graph,
            settings,
            ..World::default()
        };
        world.graph.saved();
        (0..250).for_each(|_| world.step());

        (world.calm, world.halted) = (true, false);
        world.commit(|graph, _| graph.run(graph.settings().clone()).is_ok());
        let is_busy = |graph: &Graph| {
            graph
                .jobs()
                .any(|it| it.state.is_under_way() || it.state == State::Ready || it.check.is_some())
        };
        let rested = (0..5000).any(|_| {
            world.step();
            !is_busy(&world.graph)
        });
        assert!(rested, "seed {seed}: a job is stranded");
        world.restart();
        for id in &world.base {
            assert!(
                !world.graph.job(id).unwrap().landed.is_empty(),
                "seed {seed}: a landing was lost"
            );
        }
        landed += world.base.len();
    }
    assert!(landed > 1000, "{landed}");
}
