//! The real sweep in seeded histories of deletions, lost links, late answers, restores and crashes.
//! The host, the link, the mirror and the disk are models.

use std::collections::{BTreeMap, BTreeSet};

use super::{Effect, Event, INTERVAL_SECONDS, Outcome, Sweep};

const HOST: &str = "box";
const TARGETS: u8 = 5;

#[derive(Clone)]
struct Stored {
    request: u32,
    discard: bool,
    stuck: bool,
}

#[derive(Default)]
struct World {
    sweep: Sweep,
    now: u64,
    disk: BTreeMap<String, Stored>,
    requests: u32,
    is_linked: bool,
    /// On the host: each target, with whether it has unsaved work.
    targets: BTreeMap<String, bool>,
    receipts: BTreeSet<u32>,
    to_host: Vec<(String, u64, Stored)>,
    from_host: Vec<Event>,
    tally: [u32; 2],
}

impl World {
    fn step(&mut self, event: Event) {
        for effect in self.sweep.step(event, self.now) {
            match effect {
                Effect::Send { id, sending } => {
                    assert!(self.is_linked, "{id} was sent to a host that is away");
                    let stored = self.disk.get(&id).expect("it has a tombstone").clone();
                    assert!(!stored.stuck, "{id} was sent again without the user");
                    self.to_host.push((id, sending, stored));
                }
                Effect::Stick(id) => {
                    self.tally[0] += 1;
                    self.disk.get_mut(&id).expect("it has a tombstone").stuck = true;
                }
                Effect::Drop(id) => {
                    self.tally[1] += 1;
                    assert!(!self.targets.contains_key(&id), "{id} is still there");
                    self.disk.remove(&id);
                }
            }
        }
        let is_pending = self.disk.values().any(|stored| !stored.stuck);
        assert!(is_pending || self.sweep.due().is_none(), "a timer runs with nothing pending");
    }

    fn delete(&mut self, id: String, discard: bool) {
        self.requests += 1;
        self.disk.insert(id.clone(), Stored { request: self.requests, discard, stuck: false });
        self.step(Event::Recorded { id, host: HOST.into(), stuck: false });
    }

    fn serve(&mut self, index: usize, is_disk_full: bool) {
        let (id, sending, stored) = self.to_host.swap_remove(index);
        let outcome = match self.targets.get(&id) {
            _ if self.receipts.contains(&stored.request) => Outcome::Deleted,
            None => Outcome::Deleted,
            Some(_) if is_disk_full => Outcome::Passing,
            Some(true) if !stored.discard => Outcome::Refused,
            Some(_) => {
                self.targets.remove(&id);
                self.receipts.insert(stored.request);
                Outcome::Deleted
            }
        };
        self.from_host.push(Event::Answered { id, sending, outcome });
    }

    fn mirror(&mut self) {
        self.is_linked = true;
        let absent = self.disk.keys().filter(|id| !self.targets.contains_key(*id));
        absent.cloned().collect::<Vec<_>>().into_iter().for_each(|id| self.step(Event::Absent(id)));
        self.step(Event::Reached(HOST.into()));
    }

    fn crash(&mut self) {
        (self.sweep, self.is_linked) = (Sweep::default(), false);
        // The new process has none of the old one's calls.
        self.from_host.clear();
        self.to_host.iter_mut().for_each(|(_, sending, _)| *sending = 0);
        for (id, stored) in self.disk.clone() {
            self.step(Event::Recorded { id, host: HOST.into(), stuck: stored.stuck });
        }
    }

    fn pass(&mut self, seconds: u64) {
        self.now += seconds;
        if self.sweep.due().is_some_and(|due| due <= self.now) {
            self.step(Event::Due);
        }
    }

    fn act(&mut self, random: &mut fastrand::Rng) {
        let id = format!("t{}", random.u8(..TARGETS));
        match random.u8(..12) {
            0 | 1 => self.delete(id, random.bool()),
            2 => {
                self.disk.remove(&id);
                self.step(Event::Lifted(id));
            }
            3 => _ = self.targets.insert(id, random.bool()),
            4 | 5 if !self.to_host.is_empty() => {
                self.serve(random.usize(..self.to_host.len()), random.u8(..5) == 0);
            }
            6 | 7 if !self.from_host.is_empty() => {
                let answer = self.from_host.swap_remove(random.usize(..self.from_host.len()));
                self.step(answer);
            }
            8 => self.mirror(),
            9 => {
                self.is_linked = false;
                self.to_host.retain(|_| random.bool());
                self.step(Event::Away(HOST.into()));
            }
            10 if random.bool() => self.crash(),
            _ => self.pass(random.u64(..INTERVAL_SECONDS)),
        }
    }

    /// With a link that holds and a user who does nothing.
    fn settle(&mut self) {
        for _ in 0..4 {
            self.mirror();
            while !self.to_host.is_empty() {
                self.serve(0, false);
            }
            std::mem::take(&mut self.from_host).into_iter().for_each(|answer| self.step(answer));
            self.pass(INTERVAL_SECONDS);
        }
    }
}

#[test]
fn every_tombstone_ends_confirmed_or_with_the_user() {
    let mut tally = [0; 2];
    for seed in 0..3000 {
        let history = std::panic::catch_unwind(|| {
            let mut random = fastrand::Rng::with_seed(seed);
            let targets = (0..TARGETS).map(|number| (format!("t{number}"), false)).collect();
            let mut world = World { targets, ..World::default() };
            (0..80).for_each(|_| world.act(&mut random));
            world.settle();
            for (id, stored) in &world.disk {
                assert!(stored.stuck && world.targets.contains_key(id), "{id} is left pending");
            }
            world.tally
        });
        let counts = history.unwrap_or_else(|_| panic!("seed {seed}"));
        tally = [tally[0] + counts[0], tally[1] + counts[1]];
    }
    assert!(tally.iter().all(|&count| count > 500), "too few stuck or dropped: {tally:?}");
}

#[test]
fn a_tombstone_never_expires_and_is_tried_every_ten_minutes() {
    let mut world = World { targets: [("t".into(), false)].into(), ..World::default() };
    world.delete("t".into(), false);
    (0..100_000).for_each(|_| world.pass(INTERVAL_SECONDS));
    world.mirror();
    for _ in 0..3 {
        world.serve(0, true);
        let answer = world.from_host.remove(0);
        world.step(answer);
        world.pass(INTERVAL_SECONDS - 1);
        assert!(world.to_host.is_empty());
        world.pass(1);
        assert_eq!(world.to_host.len(), 1);
    }
}
