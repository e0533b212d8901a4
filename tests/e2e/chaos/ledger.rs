//! The round's own account: what was asked for and acknowledged, which faults struck, and what was
//! found. The workload's programs keep theirs in the same folder. The runtime writes none of it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

/// The ways to break the promise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breach {
    LostOutput,
    LostInput,
    LostPrompt,
    LostMutation,
    DoneTwice,
    /// A session ended, though nobody asked and its own keeper was not killed.
    Bystander,
    /// A session ended in one way, and is said to have ended in another.
    Misreported,
    LeakedProcess,
    LeakedDescriptor,
    LeakedWorktree,
    /// Something that was asked for never came about.
    Stuck,
    Panic,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub breach: Breach,
    pub detail: String,
}

impl std::fmt::Display for Finding {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{:?}: {}", self.breach, self.detail)
    }
}

/// How the load asked a terminal's program to end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    #[default]
    Unasked,
    Exit(i64),
    Kill,
}

#[derive(Clone, Default)]
pub struct Terminal {
    pub site: &'static str,
    /// Its first name, which its program's files have.
    pub key: String,
    pub id: String,
    pub name: String,
    /// The last may be unacknowledged, if the program has gone.
    pub sent: Vec<String>,
    pub columns: u16,
    pub ending: Ending,
    pub restarts: usize,
    /// The end of the last bytes that a client was given.
    pub witnessed: u64,
    /// The output that was on its way while the disk was full.
    pub at_risk: Vec<Range<u64>>,
    /// The first run's output as it was read at its end: its length, and its gaps.
    pub stored: Option<(u64, Vec<Range<u64>>)>,
}

#[derive(Clone)]
pub struct Prompt {
    pub token: String,
    pub attempt: String,
    /// What the agent is told to say.
    pub answer: String,
}

#[derive(Clone)]
pub struct Agent {
    pub site: &'static str,
    pub name: String,
    pub id: String,
    pub is_chat: bool,
    pub life: Range<Instant>,
    pub sessions: Vec<String>,
    pub prompts: Vec<Prompt>,
}

#[derive(Clone)]
pub struct Task {
    pub site: &'static str,
    /// Its first name, which its folder and branch have.
    pub key: String,
    pub id: String,
    pub name: String,
    /// Each file's text is its name.
    pub files: Vec<String>,
    pub commits: Vec<String>,
}

#[derive(Clone)]
pub struct Job {
    pub site: &'static str,
    pub title: String,
    pub id: String,
    pub life: Range<Instant>,
    pub requeues: usize,
    /// The failed gates and landings that it has owned up to.
    pub failures: usize,
}

/// A fault that may cost something, within the limits that the manual states.
#[derive(Clone, PartialEq, Eq)]
pub enum Harm {
    KeeperKilled(String),
    DiskFull,
    /// Of descriptors, or of an executable.
    Shortage,
}

#[derive(Default)]
pub struct Book {
    pub findings: Vec<Finding>,
    /// Those that have not been removed, by key.
    pub terminals: BTreeMap<String, Terminal>,
    pub removed_sessions: Vec<String>,
    pub agents: Vec<Agent>,
    pub tasks: BTreeMap<String, Task>,
    pub jobs: Vec<Job>,
    /// With its site, its start and its end.
    harms: Vec<(Harm, &'static str, Instant, Option<Instant>)>,
    totals: BTreeMap<String, u64>,
}

pub struct Ledger {
    folder: PathBuf,
    began: Instant,
    trace: File,
    book: Mutex<Book>,
}

impl Ledger {
    pub fn new(folder: PathBuf) -> Self {
        std::fs::create_dir(&folder).unwrap();
        let trace = File::options().create(true).append(true).open(folder.join("trace")).unwrap();
        Self { folder, began: Instant::now(), trace, book: Mutex::default() }
    }

    pub fn book(&self) -> MutexGuard<'_, Book> {
        self.book.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// A file that one of the workload's programs keeps.
    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.path(name)).unwrap_or_default()).into_owned()
    }

    pub fn trace(&self, line: &str) {
        let (since, now) = (self.began.elapsed().as_secs_f64(), jiff::Timestamp::now());
        let line = format!("{since:8.3} {} {line}\n", now.strftime("%T%.3f"));
        (&self.trace).write_all(line.as_bytes()).unwrap();
    }

    pub fn find(&self, breach: Breach, detail: String) {
        let finding = Finding { breach, detail };
        self.trace(&format!("FOUND {finding}"));
        self.book().findings.push(finding);
    }

    pub fn count(&self, what: &str, more: u64) {
        *self.book().totals.entry(what.to_owned()).or_default() += more;
    }

    pub fn totals(&self) -> String {
        let line = |(what, total)| format!("{total:>12}  {what}");
        self.book().totals.iter().map(line).collect::<Vec<_>>().join("\n")
    }

    pub fn add_terminal(&self, site: &'static str, key: &str) {
        let mut book = self.book();
        let is_full =
            book.harms.iter().any(|it| it.0 == Harm::DiskFull && it.1 == site && it.3.is_none());
        let at_risk = is_full.then_some(0..u64::MAX).into_iter().collect();
        let (key, name) = (key.to_owned(), key.to_owned());
        book.terminals
            .insert(key.clone(), Terminal { site, key, name, at_risk, ..Terminal::default() });
    }

    pub fn terminal<T>(&self, key: &str, work: impl FnOnce(&mut Terminal) -> T) -> T {
        work(self.book().terminals.get_mut(key).unwrap())
    }

    /// Call it before the fault strikes.
    pub fn harm_begins(&self, site: &'static str, harm: Harm) {
        let mut book = self.book();
        let exposed =
            |it: &&mut Terminal| harm == Harm::DiskFull && it.site == site && it.stored.is_none();
        book.terminals
            .values_mut()
            .filter(exposed)
            .for_each(|it| it.at_risk.push(it.witnessed..u64::MAX));
        book.harms.push((harm, site, Instant::now(), None));
    }

    /// Call it once the fault is over.
    pub fn harm_ends(&self, site: &'static str, harm: &Harm) {
        let mut book = self.book();
        let open = book.harms.iter_mut().find(|it| it.0 == *harm && it.1 == site && it.3.is_none());
        open.unwrap().3 = Some(Instant::now());
        for it in
            book.terminals.values_mut().filter(|it| *harm == Harm::DiskFull && it.site == site)
        {
            let written =
                self.path(&format!("{}.1.out", it.key)).metadata().map_or(0, |it| it.len());
            it.at_risk.iter_mut().filter(|it| it.end == u64::MAX).for_each(|it| it.end = written);
        }
    }

    /// The faults at a site that overlapped this time.
    pub fn harms(&self, site: &str, time: &Range<Instant>) -> Vec<Harm> {
        let book = self.book();
        let overlapping = book.harms.iter().filter(|(_, at, from, to)| {
            *at == site && *from <= time.end && to.is_none_or(|to| to >= time.start)
        });
        overlapping.map(|it| it.0.clone()).collect()
    }

    /// How often this session's keeper has been killed.
    pub fn kills(&self, session: &str) -> usize {
        let harm = Harm::KeeperKilled(session.to_owned());
        self.book().harms.iter().filter(|it| it.0 == harm).count()
    }
}
