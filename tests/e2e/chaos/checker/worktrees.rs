//! A task against the disk and git.

use std::path::PathBuf;

use crate::chaos::ledger::{Breach, Task};
use crate::chaos::site::Site;
use crate::chaos::world::{Going, World};

pub const FOLDER: &str = "worktrees/shop";

pub fn folder(site: &Site, task: &Task) -> PathBuf {
    site.outside(FOLDER).join(&task.key)
}

/// It has its files, and each of its commits once.
pub fn is_there(world: &World, site: &Site, task: &Task) {
    let find = |breach, what: String| {
        world.ledger.find(breach, format!("{} ({}) {what}", task.key, task.id))
    };
    let read =
        |name: &str| std::fs::read_to_string(folder(site, task).join(name)).unwrap_or_default();
    if read("list.txt").lines().count() != 60 {
        find(Breach::LostMutation, "is not checked out".into());
    }
    for name in task.files.iter().filter(|name| read(name) != **name) {
        find(Breach::LostMutation, format!("has lost its file {name}"));
    }
    let subjects = site.git(&["log", "--format=%s", &format!("main..{}", task.key), "--"]);
    if subjects != task.commits {
        let breach = if subjects.len() > task.commits.len() {
            Breach::DoneTwice
        } else {
            Breach::LostMutation
        };
        find(breach, format!("has the commits {subjects:?}, and not {:?}", task.commits));
    }
}

/// It is listed once, under its last name.
pub fn is_listed(world: &World, site: &Site, task: &Task) -> Going {
    let rows = world.rows(site, &["task", "ls"])?;
    if rows.iter().filter(|row| row["id"] == task.id && row["name"] == task.name).count() != 1 {
        let detail = format!("{} ({}) is not listed as {}", task.key, task.id, task.name);
        world.ledger.find(Breach::LostMutation, detail);
    }
    Ok(())
}

pub fn is_gone(world: &World, site: &Site, task: &Task) {
    if folder(site, task).exists() {
        world
            .ledger
            .find(Breach::LeakedWorktree, format!("{} ({}) is still on disk", task.key, task.id));
    }
}
