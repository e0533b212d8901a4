//! Bugs that are planted to show that the checker sees them. Each makes the real system misbehave
//! once, from between the load and the command line, so the executables hold no switch for them.

use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};
use std::sync::Mutex;

use rustix::process::Signal;

use super::census::Role;
use super::faults;
use super::ledger::{Breach, Finding};
use super::site::Site;
use super::world::World;
use crate::support::Ran;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Bug {
    /// Acknowledges the change, and does not make it.
    Forget,
    /// Does not know a request's id again.
    Repeat,
    /// Overwrites output that was stored.
    DamageJournal,
    /// Kills the session's keeper, as if another's death had taken it along.
    KillBystander,
    /// Kills the session's keeper, and says that the program exited.
    HideLoss,
    /// Has a second program take the job's first step.
    RunAgain,
    LeaveProcess,
    LeaveConnection,
    /// Forgets the task, and leaves its files.
    LeaveWorktree,
}

/// Each with the command that sets it off, and what the checker must call it.
const PLANTS: [(&str, Bug, Breach); 14] = [
    ("rename", Bug::DamageJournal, Breach::LostOutput),
    ("rename", Bug::Forget, Breach::LostMutation),
    ("send", Bug::KillBystander, Breach::Bystander),
    ("send", Bug::HideLoss, Breach::Misreported),
    ("send", Bug::Forget, Breach::LostInput),
    ("send", Bug::Repeat, Breach::DoneTwice),
    ("prompt send", Bug::Forget, Breach::LostPrompt),
    ("prompt send", Bug::Repeat, Breach::DoneTwice),
    ("task rename", Bug::Forget, Breach::LostMutation),
    ("task new", Bug::Repeat, Breach::DoneTwice),
    ("task rm", Bug::LeaveWorktree, Breach::LeakedWorktree),
    ("job add", Bug::RunAgain, Breach::DoneTwice),
    ("job add", Bug::LeaveProcess, Breach::LeakedProcess),
    ("job add", Bug::LeaveConnection, Breach::LeakedDescriptor),
];

#[derive(Default)]
struct State {
    waiting: Vec<(&'static str, Bug, Breach)>,
    /// Each with its request, and a word that its finding must have.
    struck: Vec<(Bug, Breach, String, String)>,
    processes: Vec<Child>,
    connections: Vec<UnixStream>,
}

/// None, by default.
#[derive(Default)]
pub struct Plants(Option<Mutex<State>>);

impl Plants {
    pub fn all() -> Self {
        Self(Some(Mutex::new(State { waiting: PLANTS.into(), ..State::default() })))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    fn state<T>(&self, work: impl FnOnce(&mut State) -> T) -> Option<T> {
        self.0.as_ref().map(|state| work(&mut state.lock().unwrap()))
    }

    pub fn are_spent(&self) -> bool {
        self.state(|it| it.waiting.is_empty()).unwrap()
    }

    /// The bugs that never struck, or that no finding names.
    pub fn missed_by(&self, findings: &[Finding]) -> Vec<String> {
        let missed = self.state(|state| {
            let unseen = state.struck.iter().filter(|(_, breach, _, word)| {
                !findings.iter().any(|it| it.breach == *breach && it.detail.contains(word))
            });
            let unspent = state.waiting.iter().map(|it| format!("{it:?}"));
            unseen.map(|it| format!("{it:?}")).chain(unspent).collect()
        });
        missed.unwrap()
    }

    /// The bug that strikes this change. No thing gets two, so that none hides another.
    fn due(&self, request: &str, arguments: &[&str]) -> Option<(Bug, String)> {
        self.state(|state| {
            if let Some(it) = state.struck.iter().find(|it| it.2 == request) {
                return matches!(it.0, Bug::Forget | Bug::LeaveWorktree)
                    .then(|| (it.0, it.3.clone()));
            }
            let starts = |command: &str| arguments.join(" ").starts_with(&format!("{command} "));
            let index = state.waiting.iter().position(|it| starts(it.0))?;
            let (command, bug, breach) = state.waiting[index];
            let subject = arguments[command.split(' ').count()];
            let is_ending = command == "send" && !arguments[2].starts_with("line");
            if is_ending || state.struck.iter().any(|it| it.3 == subject) {
                return None;
            }
            let word = match bug {
                Bug::LeaveProcess => "cat",
                Bug::LeaveConnection => "socket",
                _ => subject,
            };
            state.waiting.remove(index);
            state.struck.push((bug, breach, request.to_owned(), word.to_owned()));
            Some((bug, subject.to_owned()))
        })?
    }

    /// Makes a change through `run`, wrongly if a bug is due.
    pub fn between(
        &self,
        world: &World,
        site: &Site,
        request: &str,
        arguments: &[&str],
        run: impl Fn(&str, &[&str]) -> Ran,
    ) -> Ran {
        let Some((bug, subject)) = self.due(request, arguments) else {
            return run(request, arguments);
        };
        let keeper = || site.with_role(&Role::Keeper(subject.clone())).unwrap();
        match bug {
            Bug::Forget => return Ran { status: 0, stdout: b"id".into(), stderr: String::new() },
            Bug::Repeat => {
                let first = run(request, arguments);
                run(&format!("{request} again"), arguments).ok();
                return first;
            }
            Bug::LeaveWorktree => return run(request, &["task", "rm", &subject, "--untrack"]),
            Bug::DamageJournal => damage(site, &subject),
            Bug::KillBystander => _ = keeper().signal(Signal::KILL),
            Bug::HideLoss => faults::kill(world, site, &keeper()),
            Bug::RunAgain => {
                let step = arguments.iter().find_map(|it| it.strip_prefix("run ")?.lines().next());
                site.program("sh").args(["-c", step.unwrap()]).output().unwrap();
            }
            Bug::LeaveProcess => {
                let process = site.program("cat").stdin(Stdio::piped()).spawn();
                self.state(|it| it.processes.extend(process));
            }
            Bug::LeaveConnection => {
                // Several, since the count at rest may have included a client that was leaving.
                let connect = |_| UnixStream::connect(site.outside("run/runtime.sock")).unwrap();
                self.state(|it| it.connections.extend((0..3).map(connect)));
            }
        }
        run(request, arguments)
    }

    /// What a command that reads is said to have printed.
    pub fn retell(&self, arguments: &[&str], text: String) -> String {
        let hides = |it: &(Bug, Breach, String, String)| {
            it.0 == Bug::HideLoss && arguments.contains(&&*it.3)
        };
        match self.state(|state| state.struck.iter().any(hides)) {
            Some(true) => text.replace("\"lost\"", "\"exited\""),
            _ => text,
        }
    }
}

impl Drop for Plants {
    fn drop(&mut self) {
        self.state(|state| state.processes.iter_mut().for_each(|it| _ = (it.kill(), it.wait())));
    }
}

fn damage(site: &Site, session: &str) {
    let folder = site.outside(format!("sessions/{session}"));
    for name in site.names_in(format!("sessions/{session}")) {
        if let Ok(file) = std::fs::File::options().write(true).open(folder.join(name)) {
            file.write_all_at(b"damage", 20).unwrap();
        }
    }
}
