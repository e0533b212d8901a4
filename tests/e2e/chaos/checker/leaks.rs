//! What is left once the load has ended all that it began: processes, descriptors and worktrees.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::worktrees;
use crate::chaos::census::Role;
use crate::chaos::ledger::Breach;
use crate::chaos::site::Site;
use crate::chaos::world::World;
use crate::support::{DEADLINE, processes};

const LANES: usize = 2;
const LOOK_PAUSE: Duration = Duration::from_millis(100);

/// How many a runtime has of each kind: sockets, pipes, each file and so on.
pub type Descriptors = BTreeMap<String, usize>;

fn descriptors(site: &Site) -> Descriptors {
    let mut kinds = Descriptors::new();
    for (_, target) in site.with_role(&Role::Runtime).iter().flat_map(|it| it.descriptors()) {
        let is_numbered = target.starts_with("socket:") || target.starts_with("pipe:");
        let kind = if is_numbered { target.split(':').next().unwrap() } else { &target };
        *kinds.entry(kind.trim_end_matches(" (deleted)").to_owned()).or_default() += 1;
    }
    kinds
}

/// Before the load. Of several looks the least is kept, since a client may still be leaving.
pub fn descriptors_at_rest(world: &World) -> Vec<Descriptors> {
    let least = |site| {
        let look = |_| (std::thread::sleep(LOOK_PAUSE), descriptors(site)).1;
        (0..3).map(look).min_by_key(|kinds| kinds.values().sum::<usize>()).unwrap()
    };
    world.sites.iter().map(least).collect()
}

/// Things take a moment to close, so only what stays is a leak.
pub fn check(world: &World, at_rest: &[Descriptors]) {
    let patience = if world.plants.is_empty() { DEADLINE } else { LOOK_PAUSE };
    let deadline = Instant::now() + patience;
    loop {
        let mut leaks = Vec::new();
        for (site, at_rest) in world.sites.iter().zip(at_rest) {
            let mut add = |breach, found: Vec<String>| {
                leaks.extend(
                    found.into_iter().map(|it| (breach, format!("at {}: {it}", site.name))),
                );
            };
            add(Breach::LeakedProcess, stray_processes(site));
            add(Breach::LeakedDescriptor, stray_descriptors(site, at_rest));
            add(Breach::LeakedWorktree, stray_worktrees(world, site));
        }
        if leaks.is_empty() || Instant::now() > deadline {
            return leaks.into_iter().for_each(|(breach, what)| world.ledger.find(breach, what));
        }
        std::thread::sleep(LOOK_PAUSE);
    }
}

/// Anything but one runtime and one end of the link, with no dead children.
fn stray_processes(site: &Site) -> Vec<String> {
    let (mut expected, mut strays) = (vec![Role::Runtime, Role::Link], Vec::new());
    for process in site.processes() {
        if expected.extract_if(.., |role| *role == process.role).count() == 0 {
            strays.push(format!("{} {}", process.pid, process.command));
        } else {
            let is_dead =
                |pid: &u32| processes::status(*pid, "State").is_some_and(|it| it.starts_with('Z'));
            let children =
                processes::all().filter(|&pid| processes::parent(pid) == Some(process.pid));
            let name = |pid| format!("the zombie {pid} {:?}", processes::status(pid, "Name"));
            strays.extend(children.filter(is_dead).map(name));
        }
    }
    let locks = site.names_in("run").into_iter().filter(|name| name.ends_with(".keeper"));
    strays.into_iter().chain(locks.map(|name| format!("the lock {name}"))).collect()
}

fn stray_descriptors(site: &Site, at_rest: &Descriptors) -> Vec<String> {
    let more = |(kind, count): (String, usize)| {
        let before = at_rest.get(&kind).copied().unwrap_or(0);
        (count > before)
            .then(|| format!("the runtime has {count} of {kind}, and began with {before}"))
    };
    descriptors(site).into_iter().filter_map(more).collect()
}

/// Any folder, branch or worktree of git's that is neither a task of the ledger's nor a lane.
fn stray_worktrees(world: &World, site: &Site) -> Vec<String> {
    let mut tasks = world.ledger.book().tasks.clone();
    tasks.retain(|_, task| task.site == site.name);
    let is_lane = |name: &str| (1..=LANES).any(|lane| name == format!("lane-{lane}"));
    let branches = site.git(&["branch", "--list", "tree-*", "--format=%(refname:short)"]);
    let places = [
        ("the folder", site.names_in(worktrees::FOLDER)),
        ("git's record of", site.names_in(site.shop().join(".git/worktrees"))),
        ("the branch", branches),
    ];
    let mut strays = Vec::new();
    for (what, names) in places {
        let unowned = names.into_iter().filter(|name| !(tasks.contains_key(name) || is_lane(name)));
        strays.extend(unowned.map(|name| format!("{what} {name}")));
    }
    let scratch = walkdir::WalkDir::new(site.outside("scratch")).max_depth(4).into_iter().flatten();
    let checkouts =
        scratch.filter(|entry| entry.file_name() == "list.txt" || entry.file_name() == ".git");
    strays.extend(checkouts.map(|entry| format!("the checkout {}", entry.path().display())));
    strays
}
