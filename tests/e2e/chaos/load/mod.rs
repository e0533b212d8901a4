//! The load: several users at once, on both hosts, all through this machine's command line. Like a
//! careful script, each repeats a change under its request id until it is acknowledged.

mod jobs;
mod prompts;
mod terminals;
mod worktrees;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use fastrand::Rng;

use super::ledger::Breach;
use super::site::Site;
use super::world::{Going, World, shown};
use crate::support::Ran;

type Work = fn(&mut User) -> Going;

/// Each with its site, and one piece of the work that it does over and over.
const USERS: [(&str, usize, Work); 10] = [
    ("terminal-a", 0, terminals::use_one),
    ("terminal-b", 0, terminals::use_one),
    ("terminal-far", 1, terminals::use_one),
    ("chat", 0, prompts::with_a_chat_agent),
    ("chat-far", 1, prompts::with_a_chat_agent),
    ("typed", 0, prompts::with_a_terminal_agent),
    ("tree", 0, worktrees::use_one),
    ("tree-far", 1, worktrees::use_one),
    ("job", 0, jobs::run_two),
    ("job-far", 1, jobs::run_two),
];

const MAX_PAUSE_MS: u64 = 500;
/// One acknowledged change in this many is sent again, as by a script that missed the answer.
const CHANGES_PER_REPEAT: u8 = 8;

pub struct User<'a> {
    world: &'a World,
    site: &'a Site,
    name: &'static str,
    rng: Rng,
    count: u64,
    is_over: &'a AtomicBool,
}

/// Ends the load when it is dropped, so that a panic leaves no thread waiting.
struct Closing<'a>(&'a World, &'a AtomicBool);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        self.1.store(true, Ordering::Relaxed);
        if std::thread::panicking() {
            self.0.ledger.find(Breach::Stuck, "the round itself panicked".into());
        }
    }
}

/// Runs the load while `meanwhile` does, and then lets each user finish what it has begun.
pub fn during(world: &World, meanwhile: impl FnOnce()) {
    let (is_over, mut seeds) = (&AtomicBool::new(false), Rng::with_seed(!world.seed));
    std::thread::scope(|scope| {
        for (name, site, work) in USERS {
            let (site, rng) = (&world.sites[site], seeds.fork());
            let mut user = User { world, site, name, rng, count: 0, is_over };
            scope.spawn(move || {
                let _closing = Closing(world, is_over);
                while work(&mut user).is_ok() && !user.is_over() {}
            });
        }
        let _closing = Closing(world, is_over);
        meanwhile();
    });
}

impl User<'_> {
    fn is_over(&self) -> bool {
        self.is_over.load(Ordering::Relaxed)
    }

    /// No other name in the round is the same, or starts with it.
    fn new_name(&mut self) -> String {
        self.count += 1;
        format!("{}-{:05}", self.name, self.count)
    }

    /// How often to do something in one life of a thing. Planted bugs need no long ones.
    fn times(&mut self, most: usize) -> usize {
        if self.world.plants.is_empty() { self.rng.usize(2..most) } else { 1 }
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.rng.u8(..count) == 0
    }

    /// Tries a change once.
    fn try_change(&self, request: &str, arguments: &[&str]) -> Ran {
        self.world.plants.between(
            self.world,
            self.site,
            request,
            arguments,
            |request, arguments| {
                let flags = ["--host", self.site.name, "--request-id", request];
                self.world.run(self.world.near(), &[&flags, arguments].concat())
            },
        )
    }

    /// For what a user does on seeing a state. If it fails, the state is looked at again.
    fn react(&mut self, arguments: &[&str]) {
        let request = self.new_name();
        self.try_change(&request, arguments);
    }

    /// Gives what the change printed.
    fn change(&mut self, arguments: &[&str]) -> Going<String> {
        self.change_unless(arguments, || false).map(Option::unwrap)
    }

    /// As `change`, but it gives up once `is_moot`, as when the session has gone.
    fn change_unless(
        &mut self,
        arguments: &[&str],
        is_moot: impl Fn() -> bool,
    ) -> Going<Option<String>> {
        std::thread::sleep(Duration::from_millis(self.rng.u64(..MAX_PAUSE_MS)));
        let (request, repeats) = (self.new_name(), self.one_in(CHANGES_PER_REPEAT));
        let (ledger, what) = (&self.world.ledger, format!("{request}, `{}`", shown(arguments)));
        let insist = || {
            self.world.until(&what, || {
                let ran = self.try_change(&request, arguments);
                if ran.status == 0 {
                    return Ok(Some(Some(ran.text().trim().to_owned())));
                }
                ledger.count("changes that failed, and were repeated", 1);
                Ok(is_moot().then_some(None))
            })
        };
        let Some(first) = insist()? else { return Ok(None) };
        ledger.count("changes acknowledged", 1);
        let is_id = !first.is_empty() && !first.contains(char::is_whitespace);
        if repeats && let Some(second) = insist()?.filter(|second| is_id && *second != first) {
            ledger.find(Breach::DoneTwice, format!("{what} gave {first}, and then {second}"));
        }
        Ok(Some(first))
    }
}
