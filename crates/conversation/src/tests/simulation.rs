//! Seeded histories with crashes, duplicates, late evidence and providers' limits: no prompt runs
//! twice or before a reset, and no accepted prompt is lost.

use std::collections::{BTreeMap, BTreeSet};

use super::world::{Crash, Duty, HOUR, Request, World, ended};
use crate::AttemptState::*;
use crate::guard::{Guard, REMOVED};
use crate::{Attempt, Event, Outcome};

const HISTORIES: u64 = 10_000;
const STEPS: usize = 60;

struct History {
    world: World,
    /// Every request so far. Its index is its id.
    requests: Vec<Request>,
}

impl History {
    fn run(world: World) -> Self {
        let mut history = Self { world, requests: Vec::new() };
        for _ in 0..STEPS {
            if history.step().is_err() {
                history.world.restart();
            }
        }
        history.world.crashes = Box::new(|_| false);
        // Far more rounds than the longest queue needs.
        for _ in 0..STEPS * 20 {
            if history.world.memory.open_attempts().next().is_none() {
                break;
            }
            assert!(history.drain().is_ok());
        }
        history
    }

    fn step(&mut self) -> Result<(), Crash> {
        let world = &mut self.world;
        let current = world.memory.current.as_ref().map(|attempt| attempt.id.clone());
        world.now += world.random.i64(0..HOUR / 2);
        match world.random.u8(..100) {
            0..22 => self.new_request(),
            // A duplicate, however late.
            22..26 if !self.requests.is_empty() => {
                let id = world.random.usize(..self.requests.len());
                self.request(id);
            }
            26..40 => world.dispatch()?,
            40..54 => world.hand_over()?,
            54..72 => world.read_output()?,
            72..80 => world.finish_turn(),
            80..83 => world.ask(),
            83..90 => world.resume()?,
            90..92 => world.agent.alive = false,
            // Evidence that has been seen, again.
            92..95 if !world.agent.journal.is_empty() => {
                let index = world.random.usize(..world.agent.journal.len());
                let event = world.agent.journal[index].clone();
                // That would be a new question, or a new refusal.
                let follows_refusal = index >= world.disk.cursor
                    && matches!(world.agent.journal[..index], [.., Event::Limit(_), _]);
                if !matches!(event, Event::Asked(_) | Event::Limit(_)) && !follows_refusal {
                    world.report(world.memory.generation, vec![event])?;
                }
            }
            // An earlier generation's driver, still talking.
            95..97 if world.memory.generation > 1 => {
                let stale = current.map(|id| ended(id, Outcome::Completed));
                world.report(world.memory.generation - 1, stale.into_iter().collect())?;
            }
            // The driver loses track of a turn, whose proof may still come.
            97 if world.agent.running == current => {
                world.truth.excused.extend(current.clone());
                let doubt = current.map(|id| ended(id, Outcome::Unknown));
                world.report(world.memory.generation, doubt.into_iter().collect())?;
            }
            98 => _ = world.disk.payloads.pop_first(),
            _ => return Err(Crash),
        }
        Ok(())
    }

    fn new_request(&mut self) {
        let World { random, disk, memory, .. } = &mut self.world;
        let any = random.choice(disk.attempts.keys());
        let open = random.choice(memory.open_attempts().map(|it| &it.id).collect::<Vec<_>>());
        let target = if random.u8(..4) == 0 { any } else { open };
        let request = match (random.u8(..13), target.cloned()) {
            (7..10, _) if !memory.questions.is_empty() => {
                Request::Answer(memory.questions[0].id.clone())
            }
            (0, Some(id)) => Request::Edit(id),
            (1, Some(id)) => Request::Move(id, random.usize(..4)),
            (2, Some(id)) => Request::Withdraw(id),
            (3, Some(id)) => Request::Cancel(id),
            (4, Some(id)) => Request::Abandon(id),
            (5 | 6, Some(id)) => Request::Resend(id),
            (12, _) => Request::Choose(random.u8(..4) > 0),
            _ => Request::Send,
        };
        self.requests.push(request);
        self.request(self.requests.len() - 1);
    }

    /// A client repeats its request until a runtime answers.
    fn request(&mut self, id: usize) {
        while self.world.serve(id as u64, &self.requests[id]).is_err() {
            self.world.restart();
        }
    }

    /// All goes well from here, and the user clears whatever holds the queue.
    fn drain(&mut self) -> Result<(), Crash> {
        if let Some(Attempt { id, state, .. }) = self.world.memory.holder().cloned() {
            let clear = if state == OutcomeUnknown { Request::Abandon } else { Request::Withdraw };
            self.requests.push(clear(id));
            self.request(self.requests.len() - 1);
        }
        if let Some(question) = self.world.memory.questions.first() {
            self.requests.push(Request::Answer(question.id.clone()));
            self.request(self.requests.len() - 1);
        }
        let world = &mut self.world;
        world.now += HOUR;
        world.resume()?;
        world.dispatch()?;
        world.hand_over()?;
        world.finish_turn();
        world.read_output()
    }

    fn check(&self) -> Result<(), &'static str> {
        let World { truth, disk, .. } = &self.world;
        let require = |holds: bool, fault| if holds { Ok(()) } else { Err(fault) };
        let runs: BTreeMap<_, _> = truth.runs.iter().map(|(id, text)| (id, text)).collect();
        require(runs.len() == truth.runs.len(), "an attempt ran twice")?;
        let answered: BTreeSet<_> = truth.answers.iter().collect();
        require(answered.len() == truth.answers.len(), "a question was answered twice")?;
        let requests: BTreeSet<_> = truth.requests.values().collect();
        require(requests.len() == truth.requests.len(), "a request was accepted twice")?;
        let numbers: BTreeSet<_> = disk.attempts.values().map(|attempt| attempt.number).collect();
        require(!truth.renumbered && numbers.len() == disk.attempts.len(), "the order changed")?;
        require(disk.payloads.is_empty(), "a payload was left behind")?;
        require(!truth.dispatched_before_reset, "a prompt was sent before the reset")?;
        require(!truth.resent_unasked, "a prompt was resent unasked")?;
        let resent: BTreeSet<_> = truth.resent.iter().collect();
        require(resent.len() == truth.resent.len(), "a prompt was resent twice")?;
        let was_refused = |id: &&_| truth.refused.contains_key(*id);
        // A refusal names no attempt, so that of an abandoned one may be taken for the next one's.
        let is_unclear = truth.refused.keys().any(|id| disk.attempts[id].state == Abandoned);
        require(is_unclear || resent.iter().all(was_refused), "an ordinary failure was resent")?;
        for (id, text) in &truth.acknowledged {
            let attempt = disk.attempts.get(id).ok_or("an accepted prompt was lost")?;
            require(runs.get(id).is_none_or(|ran| *ran == text), "the wrong text ran")?;
            if let Some(entry) = attempt.entry {
                require(self.world.sent(entry).text == *text, "the transcript lost a prompt")?;
            }
            match attempt.state {
                Completed | Failed | Cancelled => {
                    let proved = truth.outcomes.get(id).map(|&outcome| outcome.into());
                    require(proved == Some(attempt.state), "an outcome had no proof")?;
                }
                Withdrawn | Superseded => require(!runs.contains_key(id), "a dropped prompt ran")?,
                Abandoned => require(truth.excused.contains(id), "a crash alone lost a turn")?,
                _ => return Err("an accepted prompt is stuck"),
            }
        }
        Ok(())
    }
}

fn history(seed: u64, without: Option<Duty>) -> History {
    let mut random = fastrand::Rng::with_seed(!seed);
    let percent = [0, 5, 15, 40][seed as usize % 4];
    History::run(World::new(seed, without, Box::new(move |_| random.u8(..100) < percent)))
}

#[test]
fn no_prompt_runs_twice_or_is_lost_in_ten_thousand_histories() {
    let (mut states, mut resent) = (BTreeSet::new(), 0);
    for seed in 0..HISTORIES {
        let history = history(seed, None);
        assert_eq!(history.check(), Ok(()), "seed {seed}");
        resent += history.world.truth.resent.len();
        states.extend(history.world.disk.attempts.values().map(|attempt| attempt.state as u8));
    }
    let endings = [Completed, Failed, Cancelled, Withdrawn, Superseded, Abandoned];
    assert_eq!(states, endings.map(|state| state as u8).into(), "the histories are too tame");
    assert!(resent > 1000, "only {resent} prompts were resent after a limit");
}

#[test]
fn a_crash_at_each_point_of_a_history_in_turn_is_survived() {
    for seed in 0..20 {
        for point in 1..=history(seed * 4, None).world.crash_points {
            let world = World::new(seed * 4, None, Box::new(move |reached| reached == point));
            assert_eq!(History::run(world).check(), Ok(()), "seed {}, point {point}", seed * 4);
        }
    }
}

fn shows(fault: &str, without: Option<Duty>) -> bool {
    (0..HISTORIES).any(|seed| history(seed, without).check() == Err(fault))
}

#[test]
fn the_simulation_fails_without_each_of_the_machines_guards() {
    for (guard, fault) in [
        (Guard::Dequeue, "an attempt ran twice"),
        (Guard::OneAtATime, "an accepted prompt is stuck"),
        (Guard::Generation, "an outcome had no proof"),
        (Guard::Correlation, "an outcome had no proof"),
        (Guard::OneAnswer, "a question was answered twice"),
        (Guard::Parking, "a prompt was sent before the reset"),
        (Guard::ResendByChoice, "a prompt was resent unasked"),
    ] {
        REMOVED.set(Some(guard));
        let found = shows(fault, None);
        REMOVED.set(None);
        assert!(found, "without {guard:?}, no history showed that {fault}");
    }
}

#[test]
fn the_simulation_fails_if_the_runtime_or_the_keeper_neglects_a_duty() {
    for (duty, fault) in [
        (Duty::CommitBeforeDispatch, "an attempt ran twice"),
        (Duty::NumberedInput, "an attempt ran twice"),
        (Duty::CommitBeforeAcknowledging, "an accepted prompt was lost"),
        (Duty::Receipts, "a request was accepted twice"),
    ] {
        assert!(shows(fault, Some(duty)), "without {duty:?}, no history showed that {fault}");
    }
}
