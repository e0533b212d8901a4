//! The checker. It compares what Lumbridge shows with the ledger, the programs' own files, git and
//! `/proc`, and uses none of the product's code. Each thing is checked at its end, and what is left
//! is checked again after every process has been killed.

pub mod jobs;
pub mod leaks;
pub mod prompts;
pub mod terminals;
pub mod worktrees;

use serde_json::Value;

use super::ledger::Breach;
use super::site::Site;
use super::world::{Going, World, text};

pub fn check_records(world: &World) -> Going {
    for site in &world.sites {
        let book = world.ledger.book();
        let keys: Vec<String> = book
            .terminals
            .values()
            .filter(|it| it.site == site.name)
            .map(|it| it.key.clone())
            .collect();
        let agents: Vec<_> =
            book.agents.iter().filter(|it| it.site == site.name).cloned().collect();
        drop(book);
        keys.iter().try_for_each(|key| terminals::later(world, site, key))?;
        agents.iter().try_for_each(|agent| prompts::check(world, site, agent))?;
        check_lists(world, site)?;
        jobs::check_base(world, site);
    }
    check_mirror(world)
}

/// Each list has what the load made there, once, and nothing else of the load's.
fn check_lists(world: &World, site: &Site) -> Going {
    let book = world.ledger.book();
    let own = |at: &str, id: &String, name: &String| {
        (at == site.name).then(|| (id.clone(), name.clone()))
    };
    let terminals: Vec<_> =
        book.terminals.values().filter_map(|it| own(it.site, &it.id, &it.name)).collect();
    let agents = book.agents.iter().filter_map(|it| own(it.site, &it.id, &it.name)).collect();
    let tasks = book.tasks.values().filter_map(|it| own(it.site, &it.id, &it.name)).collect();
    let jobs = book.jobs.iter().filter_map(|it| own(it.site, &it.id, &it.title)).collect();
    let removed = book.removed_sessions.clone();
    drop(book);
    let lists: [(&[&str], &str, &[&str], _); 4] = [
        (&["ls"], "name", &["terminal-"], terminals),
        (&["agent", "ls"], "name", &["chat-0", "chat-far-", "typed-"], agents),
        (&["task", "ls"], "name", &["tree-"], tasks),
        (&["job", "ls"], "title", &["job-"], jobs),
    ];
    for (command, field, prefixes, made) in lists {
        let (rows, list) = (world.rows(site, command)?, command.join(" "));
        for (id, name) in &made {
            if !rows.iter().any(|row| row["id"] == *id && row[field] == *name) {
                world.ledger.find(Breach::LostMutation, format!("`{list}` lacks {id} as {name}"));
            }
        }
        let is_loads = |row: &&Value| prefixes.iter().any(|it| text(row, field).starts_with(it));
        for row in
            rows.iter().filter(is_loads).filter(|row| !made.iter().any(|it| row["id"] == it.0))
        {
            let was_removed = removed.iter().any(|id| row["id"] == *id);
            let breach = if was_removed { Breach::LostMutation } else { Breach::DoneTwice };
            world.ledger.find(breach, format!("`{list}` also has {row}"));
        }
    }
    for row in world.rows(site, &["ls"])? {
        if row["state"] == "lost" && world.ledger.kills(text(&row, "id")) == 0 {
            world.ledger.find(Breach::Bystander, format!("lost with no keeper killed: {row}"));
        }
    }
    Ok(())
}

/// This machine comes to list what the other host does.
fn check_mirror(world: &World) -> Going {
    let summary = |rows: &[Value]| {
        let mut lines: Vec<_> =
            rows.iter().map(|row| format!("{} {}", row["id"], row["name"])).collect();
        lines.sort();
        lines
    };
    for list in [&["ls"][..], &["agent", "ls"], &["task", "ls"], &["job", "ls"]] {
        world.until(&format!("the mirror of `{}`", list.join(" ")), || {
            let mirrored =
                world.insist(world.near(), &[&["--json", "--host", "far"], list].concat())?;
            let mirrored: Vec<Value> = serde_json::from_str(&mirrored).unwrap();
            Ok((summary(&mirrored) == summary(&world.rows(&world.sites[1], list)?)).then_some(()))
        })?;
    }
    Ok(())
}

pub fn check_logs(world: &World) {
    for site in &world.sites {
        for name in site.names_in("logs") {
            let log = std::fs::read(site.outside("logs").join(name)).unwrap_or_default();
            for line in String::from_utf8_lossy(&log).lines().filter(|it| it.contains("panicked")) {
                world.ledger.find(Breach::Panic, format!("{}: {line}", site.name));
            }
        }
    }
}

/// Reports what arrived twice, and gives what was sent and did not arrive in its place.
fn missing<'a>(world: &World, what: &str, sent: &[&'a str], arrived: &[&str]) -> Vec<&'a str> {
    let mut once = Vec::new();
    for &it in arrived {
        if once.contains(&it) || !sent.contains(&it) {
            world.ledger.find(
                Breach::DoneTwice,
                format!("{what} got {it:.60} more often than it was sent"),
            );
        } else {
            once.push(it);
        }
    }
    let mut rest = once.into_iter().peekable();
    sent.iter().copied().filter(|it| rest.next_if(|next| next == it).is_none()).collect()
}
