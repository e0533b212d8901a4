//! The faults. A seed fixes their order, hosts and timing; what they meet is up to the scheduler.

use std::thread::Scope;
use std::time::{Duration, Instant};

use fastrand::Rng;
use rustix::process::{Pid, Resource, Rlimit, Signal};

use super::census::{Process, Role};
use super::ledger::Harm;
use super::site::{EXECUTABLES, Site};
use super::world::{Going, World};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Target {
    Runtime,
    Client,
    Keeper,
    Link,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fault {
    Kill(Target),
    Freeze(Target),
    ExhaustDescriptors(Target),
    CutWire,
    FreezeWire,
    LoseReplies,
    ReplaceExecutables,
    ReplaceAndRestart,
    FillDisk,
}

/// A deck is shuffled and dealt out, so even a short round has every kind.
const DECK: [(Fault, usize); 16] = [
    (Fault::Kill(Target::Runtime), 8),
    (Fault::Kill(Target::Client), 4),
    (Fault::Kill(Target::Keeper), 3),
    (Fault::Kill(Target::Link), 2),
    (Fault::Freeze(Target::Runtime), 3),
    (Fault::Freeze(Target::Client), 2),
    (Fault::Freeze(Target::Keeper), 3),
    (Fault::Freeze(Target::Link), 1),
    (Fault::ExhaustDescriptors(Target::Runtime), 4),
    (Fault::ExhaustDescriptors(Target::Keeper), 1),
    (Fault::CutWire, 1),
    (Fault::FreezeWire, 1),
    (Fault::LoseReplies, 1),
    (Fault::ReplaceExecutables, 1),
    (Fault::ReplaceAndRestart, 1),
    (Fault::FillDisk, 4),
];

/// After this many, all are mended, and both hosts must answer again.
const FAULTS_PER_BREATH: usize = 16;
const MAX_PAUSE_MS: u64 = 800;
const MAX_HOLD_MS: u64 = 1200;
/// One fault in this many lasts beyond the 10 s and 15 s after which keepers and links are given up on.
const FAULTS_PER_LONG_HOLD: usize = 200;
const LONG_HOLD: Duration = Duration::from_secs(17);

type Mend<'a> = Box<dyn FnOnce() + 'a>;

struct Storm<'scope, 'world> {
    world: &'world World,
    scope: &'scope Scope<'scope, 'world>,
    /// The faults that still last, each with its site and its end.
    held: Vec<(Fault, &'static str, Instant, Mend<'world>)>,
    releases: [usize; 2],
}

pub fn inject(world: &World, count: usize) {
    std::thread::scope(|scope| {
        let _ = Storm { world, scope, held: Vec::new(), releases: [0; 2] }.blow(count);
    });
}

impl Drop for Storm<'_, '_> {
    fn drop(&mut self) {
        self.mend(|_, _, _| true);
    }
}

impl<'world> Storm<'_, 'world> {
    fn blow(&mut self, count: usize) -> Going {
        let (world, mut deck, mut rng) = (self.world, Vec::new(), Rng::with_seed(self.world.seed));
        let (mut struck, mut owes_long_hold, mut last) = (0, false, Instant::now());
        while struck < count {
            if deck.is_empty() {
                deck.extend(DECK.iter().flat_map(|&(fault, share)| [fault].repeat(share)));
                rng.shuffle(&mut deck);
            }
            let (fault, index) = (deck.pop().unwrap(), usize::from(rng.u8(..3) == 0));
            let (site, mut dice) = (&world.sites[index], rng.fork());
            // The last runtimes live long enough to show a leak.
            let ends_runtime =
                matches!(fault, Fault::Kill(Target::Runtime) | Fault::ReplaceAndRestart);
            if (ends_runtime && struck >= count - count / 8)
                || (fault == Fault::FillDisk && !site.has_own_disk())
            {
                continue;
            }
            // The time that the last fault took is part of the pause.
            self.rest(
                Duration::from_millis(rng.u64(..MAX_PAUSE_MS)).saturating_sub(last.elapsed()),
            );
            last = Instant::now();
            self.mend(|held, at, _| held == fault && at == site.name);
            let mend = self.strike(fault, index, &mut dice)?;
            world.ledger.count(&format!("fault: {fault:?}"), 1);
            struck += 1;
            owes_long_hold |= struck % FAULTS_PER_LONG_HOLD == FAULTS_PER_LONG_HOLD / 2;
            if let Some(mend) = mend {
                let hold = match std::mem::take(&mut owes_long_hold) {
                    true => LONG_HOLD,
                    false => Duration::from_millis(rng.u64(20..MAX_HOLD_MS)),
                };
                self.held.push((fault, site.name, Instant::now() + hold, mend));
            }
            if struck % FAULTS_PER_BREATH == 0 {
                self.outlast();
                world.insist(world.near(), &["--host", "far", "project", "show", "shop"])?;
                last = Instant::now();
            }
            if struck % 100 == 0 {
                println!("chaos: {struck} faults");
            }
        }
        self.outlast();
        Ok(())
    }

    fn mend(&mut self, is_due: impl Fn(Fault, &str, Instant) -> bool) {
        for (fault, site, _, mend) in self.held.extract_if(.., |it| is_due(it.0, it.1, it.2)) {
            mend();
            self.world.ledger.trace(&format!("MENDED {fault:?} at {site}"));
        }
    }

    /// Lets time pass, and mends each fault when it is due.
    fn rest(&mut self, time: Duration) {
        let end = Instant::now() + time;
        loop {
            let next = self.held.iter().map(|it| it.2).fold(end, Instant::min);
            std::thread::sleep(next.saturating_duration_since(Instant::now()));
            self.mend(|_, _, due| due <= next);
            if next == end {
                return;
            }
        }
    }

    fn outlast(&mut self) {
        let last = self.held.iter().map(|it| it.2).max();
        last.into_iter().for_each(|last| self.rest(last.saturating_duration_since(Instant::now())));
        self.mend(|_, _, _| true);
    }

    /// Waits until there is one.
    fn victim(&mut self, target: Target, site: &Site, dice: &mut Rng) -> Going<Process> {
        let world = self.world;
        let site = if target == Target::Client { world.near() } else { site };
        world.until(&format!("a {target:?} at {}", site.name), || {
            self.rest(Duration::ZERO);
            let mut all = site.processes();
            all.retain(|it| match it.role {
                Role::Runtime => target == Target::Runtime,
                Role::Keeper(_) => target == Target::Keeper,
                Role::Client => target == Target::Client,
                Role::Link => target == Target::Link,
                Role::Other => false,
            });
            Ok(dice.choice(all))
        })
    }

    /// Gives the way to end a fault that lasts.
    fn strike(
        &mut self,
        fault: Fault,
        index: usize,
        dice: &mut Rng,
    ) -> Going<Option<Mend<'world>>> {
        let world = self.world;
        let (site, ledger, wire) = (&world.sites[index], &world.ledger, &world.network);
        let tell =
            |detail: &str| ledger.trace(&format!("FAULT {fault:?} at {} {detail}", site.name));
        Ok(match fault {
            Fault::Kill(target) => {
                let victim = self.victim(target, site, dice)?;
                tell(&format!("{} {:.200}", victim.pid, victim.command));
                kill(world, site, &victim);
                None
            }
            Fault::Freeze(target) => {
                let victim = self.victim(target, site, dice)?;
                tell(&format!("{} {:.200}", victim.pid, victim.command));
                victim.signal(Signal::STOP);
                Some(Box::new(move || _ = victim.signal(Signal::CONT)))
            }
            Fault::ExhaustDescriptors(target) => {
                let victim = self.victim(target, site, dice)?;
                let open: Vec<u64> = victim.descriptors().iter().map(|it| it.0).collect();
                let spare = if target == Target::Keeper { 0 } else { dice.usize(..4) };
                let limit = (0..).filter(|number| !open.contains(number)).nth(spare).unwrap();
                tell(&format!("{}, to {limit}", victim.pid));
                ledger.harm_begins(site.name, Harm::Shortage);
                limit_descriptors(&victim, Some(limit));
                Some(Box::new(move || {
                    // What it has started meanwhile has inherited the limit, and may pass it on.
                    let mut limited = vec![victim];
                    while !limited.is_empty() {
                        limited.iter().for_each(|it| limit_descriptors(it, None));
                        limited = site.processes();
                        limited.retain(|it| is_limited_to(it, limit));
                    }
                    ledger.harm_ends(site.name, &Harm::Shortage);
                }))
            }
            Fault::CutWire => {
                tell("");
                wire.down();
                Some(Box::new(|| wire.up()))
            }
            Fault::FreezeWire => {
                tell("");
                wire.freeze();
                Some(Box::new(|| wire.thaw()))
            }
            Fault::LoseReplies => {
                tell("");
                wire.lose_replies();
                Some(Box::new(|| wire.cut()))
            }
            // As `install` does it: for a while there is no file.
            Fault::ReplaceExecutables => {
                tell("");
                let release = self.next_release(index);
                ledger.harm_begins(site.name, Harm::Shortage);
                std::fs::remove_file(site.bin.join(EXECUTABLES[dice.usize(1..3)])).unwrap();
                Some(Box::new(move || {
                    EXECUTABLES.iter().for_each(|name| site.replace(name, release));
                    ledger.harm_ends(site.name, &Harm::Shortage);
                }))
            }
            Fault::ReplaceAndRestart => {
                tell("");
                let release = self.next_release(index);
                EXECUTABLES.iter().for_each(|name| site.replace(name, release));
                self.scope.spawn(move || drop(world.insist(site, &["runtime", "restart"])));
                None
            }
            Fault::FillDisk => {
                tell("");
                ledger.harm_begins(site.name, Harm::DiskFull);
                site.fill_disk(if dice.bool() { 0 } else { dice.u64(..64 * 1024) });
                Some(Box::new(move || {
                    site.free_disk();
                    ledger.harm_ends(site.name, &Harm::DiskFull);
                }))
            }
        })
    }

    fn next_release(&mut self, index: usize) -> usize {
        self.releases[index] ^= 1;
        self.releases[index]
    }
}

/// `kill -9`, with a note of any session that it may cost.
pub fn kill(world: &World, site: &Site, victim: &Process) {
    let harm = match &victim.role {
        Role::Keeper(session) => Some(Harm::KeeperKilled(session.clone())),
        _ => None,
    };
    harm.iter().for_each(|harm| world.ledger.harm_begins(site.name, harm.clone()));
    victim.signal(Signal::KILL);
    harm.iter().for_each(|harm| world.ledger.harm_ends(site.name, harm));
}

/// Sets the soft limit, or with nothing lifts it.
fn limit_descriptors(process: &Process, limit: Option<u64>) {
    let maximum = rustix::process::getrlimit(Resource::Nofile).maximum;
    if process.is_alive() {
        let limits = Rlimit { current: limit.or(maximum), maximum };
        let _ =
            rustix::process::prlimit(Pid::from_raw(process.pid as i32), Resource::Nofile, limits);
    }
}

fn is_limited_to(process: &Process, limit: u64) -> bool {
    let limits =
        std::fs::read_to_string(format!("/proc/{}/limits", process.pid)).unwrap_or_default();
    let row = limits.lines().find_map(|line| line.strip_prefix("Max open files"));
    row.and_then(|row| row.split_whitespace().next()?.parse().ok()) == Some(limit)
}
