//! The promise, under a mixed load and a seeded storm of faults. `make chaos` runs the long round,
//! and docs/reliability.md says what it proves.
//!
//! The pauses in here pace the load and the faults. No verdict depends on one.

mod census;
mod checker;
mod faults;
mod ledger;
mod load;
mod plants;
mod site;
mod world;

use std::time::{Duration, Instant};

use ledger::Finding;
use plants::Plants;
use world::World;

/// Only a failing round waits this long for anything, even on a busy machine.
const PATIENCE: Duration = Duration::from_secs(180);

/// Runs the load for as long as `meanwhile` takes, and gives what the checker found.
fn round(world: &World, meanwhile: impl FnOnce()) -> Vec<Finding> {
    let at_rest = checker::leaks::descriptors_at_rest(world);
    load::during(world, meanwhile);
    if !world.has_failed() {
        checker::leaks::check(world, &at_rest);
        // What is left must be on disk, and not in a runtime's memory.
        world.kill_everything();
        let _ = checker::check_records(world);
    }
    checker::check_logs(world);
    world.ledger.book().findings.clone()
}

/// A short round says that it has no disks to fill, and goes on without them.
fn storm(seed: u64, count: usize, needs_disks: bool) {
    println!("chaos: seed {seed}, {count} faults");
    let (began, world) = (Instant::now(), World::new(seed, Plants::default()));
    let has_disks = world.sites.iter().all(site::Site::has_own_disk);
    assert!(has_disks || !needs_disks, "the round needs user namespaces for its full disks");
    let findings = round(&world, || faults::inject(&world, count));
    println!("{}", world.ledger.totals());
    if !findings.is_empty() {
        let lines: Vec<String> = findings.iter().map(Finding::to_string).collect();
        panic!(
            "{}\nThe trace, ledgers and logs are in {}\nAgain: make chaos SEED={seed} FAULTS={count}",
            lines.join("\n"),
            world.keep_evidence().display()
        );
    }
    println!("chaos: seed {seed} passed {count} faults in {} s", began.elapsed().as_secs());
}

fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok().filter(|text| !text.is_empty())?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number, not {text:?}")))
}

#[test]
fn a_short_round_keeps_the_promise() {
    storm(1, 60, false);
}

#[test]
#[ignore = "takes about ten minutes; `make chaos` runs it"]
fn a_long_round_keeps_the_promise() {
    let seed = setting("SEED").unwrap_or_else(|| fastrand::u64(..1_000_000));
    storm(seed, setting("FAULTS").unwrap_or(1000) as usize, true);
}

#[test]
fn the_checker_sees_a_planted_bug_of_each_kind() {
    let world = World::new(1, Plants::all());
    let findings = round(&world, || {
        let _ = world.until("every bug to strike", || Ok(world.plants.are_spent().then_some(())));
    });
    let missed = world.plants.missed_by(&findings);
    assert!(missed.is_empty(), "it missed {missed:#?}\nand found {findings:#?}");
}
