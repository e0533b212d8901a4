//! A task's life: made, written in, committed, renamed, discarded, restored and deleted.

use super::User;
use crate::chaos::checker::worktrees as check;
use crate::chaos::ledger::Task;
use crate::chaos::world::{Going, text};

/// Each user leaves this many tasks to the later faults, and then deletes the oldest.
const KEPT: usize = 2;

pub fn use_one(user: &mut User) -> Going {
    let (world, site, key) = (user.world, user.site, user.new_name());
    let id = user.change(&["task", "new", &key, "--project", "shop"])?;
    let (files, commits) = (Vec::new(), Vec::new());
    let mut task = Task { site: site.name, name: key.clone(), key, id, files, commits };
    check::is_there(world, site, &task);
    if user.one_in(2) {
        write(user, &mut task)?;
        let message = user.new_name();
        user.change(&["task", "commit", &task.id, "-m", &message])?;
        task.commits.push(message);
    }
    write(user, &mut task)?;
    task.name = user.new_name();
    user.change(&["task", "rename", &task.id, &task.name])?;
    if user.one_in(2) {
        remove(user, &task, &[])?;
        user.change(&["task", "restore", &task.id])?;
    }
    check::is_there(world, site, &task);

    let mut book = world.ledger.book();
    book.tasks.insert(task.key.clone(), task);
    let oldest = book.tasks.values().filter(|it| it.site == site.name).nth_back(KEPT).cloned();
    drop(book);
    let Some(oldest) = oldest else { return Ok(()) };
    check::is_there(world, site, &oldest);
    check::is_listed(world, site, &oldest)?;
    remove(user, &oldest, &["--delete-branch"])?;
    world.ledger.book().tasks.remove(&oldest.key);
    world.ledger.count("tasks made and deleted", 1);
    Ok(())
}

/// Waits for room on the disk.
fn write(user: &mut User, task: &mut Task) -> Going {
    let name = user.new_name();
    let path = check::folder(user.site, task).join(&name);
    user.world.until(&format!("room for {name}"), || Ok(std::fs::write(&path, &name).ok()))?;
    task.files.push(name);
    Ok(())
}

fn remove(user: &mut User, task: &Task, flags: &[&str]) -> Going {
    let (world, site) = (user.world, user.site);
    user.change(&[&["task", "rm", &task.id, "--discard"], flags].concat())?;
    // For a host that is away it is only a tombstone, and a refusal then waits for the user.
    world.until(&format!("the deletion of {}", task.key), || {
        let listed = world.insist(world.near(), &["--json", "--host", site.name, "task", "ls"])?;
        let listed: Vec<serde_json::Value> = serde_json::from_str(&listed).unwrap();
        let is_listed = |rows: &[serde_json::Value]| rows.iter().any(|row| row["id"] == task.id);
        if !is_listed(&listed) && !is_listed(&world.rows(site, &["task", "ls"])?) {
            return Ok(Some(()));
        }
        let items = world.insist(world.near(), &["--json", "waiting"])?;
        for item in serde_json::from_str::<Vec<serde_json::Value>>(&items).unwrap() {
            if item["options"].to_string().contains("\"retry\"") {
                world.run(world.near(), &["answer", text(&item, "id"), "--option", "retry"]);
            }
        }
        Ok(None)
    })?;
    check::is_gone(world, site, task);
    Ok(())
}
