//! Jobs from their adding to their landing. One that a fault has blocked is requeued.

use std::time::{Duration, Instant};

use super::User;
use crate::chaos::checker;
use crate::chaos::ledger::Job;
use crate::chaos::world::{Going, text};
use crate::jobs::COMPLETE;

const LOOK_PAUSE: Duration = Duration::from_millis(400);

pub fn run_two(user: &mut User) -> Going {
    let first = add(user, &[])?;
    let after = ["--after", &first.id];
    let flags = if user.one_in(2) { &after[..] } else { &[] };
    let second = add(user, flags)?;
    [first, second].into_iter().try_for_each(|job| see_through(user, job))
}

fn add(user: &mut User, flags: &[&str]) -> Going<Job> {
    let (title, began) = (user.new_name(), Instant::now());
    let runs = user.world.ledger.path(&title);
    // Each run notes its agent's pid. Its work waits for room on the disk.
    let prompt = format!(
        "run echo $PPID >>{}\nrun until echo {title} >{title}; do sleep 0.1; done\n{COMPLETE}",
        runs.display()
    );
    let add = ["job", "add", &title, "--project", "shop", "--prompt", &prompt];
    let id = user.change(&[&add, flags].concat())?;
    Ok(Job { site: user.site.name, title, id, life: began..began, requeues: 0, failures: 0 })
}

fn see_through(user: &mut User, mut job: Job) -> Going {
    let (world, site) = (user.world, user.site);
    let (title, id) = (job.title.clone(), job.id.clone());
    // Each requeueing is progress, and has the whole deadline again.
    while let Some(reason) = world.until(&format!("job {title} ({id}) to end"), || {
        std::thread::sleep(LOOK_PAUSE);
        let row = world.look(site, &["job", "show", &id])?;
        let end = match text(&row, "state") {
            "done" => None,
            "blocked" | "failed" => Some(text(&row, "reason").to_owned()),
            _ => return Ok(None),
        };
        job.failures += row["failures"].as_u64().unwrap() as usize;
        Ok(Some(end))
    })? {
        (job.life.end, job.requeues) = (Instant::now(), job.requeues + 1);
        checker::jobs::stopped(world, &job, &reason);
        user.change(&["job", "requeue", &id])?;
    }
    job.life.end = Instant::now();
    checker::jobs::check(world, site, &job);
    world.ledger.count("jobs landed", 1);
    world.ledger.book().jobs.push(job);
    Ok(())
}
