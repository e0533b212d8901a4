//! Jobs against their own notes of each run, and against the base branch.

use crate::chaos::ledger::{Breach, Job};
use crate::chaos::site::Site;
use crate::chaos::world::World;

/// A job may come to need the user, but only by a fault that the manual says can do that.
pub fn stopped(world: &World, job: &Job, reason: &str) {
    world.ledger.trace(&format!("job {} stopped: {reason}", job.title));
    world.ledger.count("jobs that a fault blocked, and were requeued", 1);
    let harms = world.ledger.harms(job.site, &job.life).len();
    // One fault can outlast several requeueings, which are then not its equal in number.
    if harms == 0 || job.requeues > 40 * harms {
        world
            .ledger
            .find(Breach::Bystander, format!("job {} ({}) stopped: {reason}", job.title, job.id));
    }
}

pub fn check(world: &World, site: &Site, job: &Job) {
    let (ledger, label) = (&world.ledger, format!("job {} ({})", job.title, job.id));
    let notes = ledger.read(&job.title);
    let mut agents: Vec<&str> = notes.lines().collect();
    let runs = agents.len();
    agents.dedup();
    // A gate that a fault makes fail sends the job back to a fresh agent, and is on its record.
    let was_harmed = !ledger.harms(job.site, &job.life).is_empty();
    let allowed = 1 + job.requeues + if was_harmed { job.failures } else { 0 };
    if runs > allowed || agents.len() < runs {
        ledger.find(Breach::DoneTwice, format!("{label} ran in {notes:?}, with {allowed} allowed"));
    }
    if site.git(&["show", &format!("main:{}", job.title)]) != [job.title.as_str()] {
        ledger.find(Breach::LostMutation, format!("{label} is done, and the base lacks its work"));
    }
}

/// The base has moved once for each job, and its checkout has gone with it.
pub fn check_base(world: &World, site: &Site) {
    let mut jobs = world.ledger.book().jobs.clone();
    jobs.retain(|job| job.site == site.name);
    jobs.iter().for_each(|job| check(world, site, job));
    let (moves, at) = (site.git(&["reflog", "show", "main"]).len() - 1, site.name);
    if moves > jobs.len() {
        world.ledger.find(
            Breach::DoneTwice,
            format!("the base at {at} moved {moves} times for {} jobs", jobs.len()),
        );
    }
    let changes = site.git(&["status", "--short"]);
    if !changes.is_empty() {
        world.ledger.find(Breach::LostMutation, format!("the checkout at {at} lags: {changes:?}"));
    }
}
