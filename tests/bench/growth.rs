//! Each cost at a usual size and at ten times it. Two runtimes, one of each size, take turns.

use std::path::Path;

use crate::history::{BLOCK, attach_time, jump_time, print};
use crate::measure::{self, Samples, runs};
use crate::report::verdict;
use crate::repository::{file_name, with_files};
use crate::subjects::{Kind, Subject, executable};
use crate::{inputs, jobs};

/// How many times as much a piece of work may cost at ten times the size.
#[derive(Clone, Copy)]
enum Job {
    /// It concerns one thing, so only noise and indexes may show.
    One = 2,
    /// It concerns everything, and noise may add a fifth.
    All = 12,
}

struct Pair([(Subject, usize); 2]);

impl Pair {
    fn new(things: &str, usual: usize, fill: impl Fn(&Subject, usize)) -> Self {
        println!("| **{usual} and {} {things}** | | | | | |", usual * 10);
        Self([usual, usual * 10].map(|size| {
            let subject = Subject::new(Kind::Lumbridge);
            fill(&subject, size);
            measure::cpu_at_rest(&subject.pids());
            (subject, size)
        }))
    }

    /// `work` is given a subject, its size and the number of the round.
    fn rounds(
        &self,
        rounds: usize,
        label: &str,
        job: Job,
        work: impl Fn(&Subject, usize, usize) -> f64,
    ) {
        let mut samples = <[Samples; 2]>::default();
        for round in 0..rounds {
            for ((subject, size), samples) in self.0.iter().zip(&mut samples) {
                samples.0.push(work(subject, *size, round));
            }
        }
        let ([usual, large], limit) = (samples, job as u8);
        let ratio = large.median() / usual.median();
        let met = verdict(ratio <= f64::from(limit));
        println!("| {label} | {usual:.1} | {large:.1} | {ratio:.2} | {limit} | {met} |");
    }

    fn row(&self, label: &str, job: Job, work: impl Fn(&Subject, usize, usize) -> f64) {
        self.rounds(runs(3) * 2 + 1, &format!("{label}, ms"), job, work);
    }

    /// Times a command, in which `#` stands for the number of the round.
    fn command(&self, label: &str, job: Job, words: &[&str]) {
        self.row(&format!("`{label}`"), job, |subject, _, round| {
            let words: Vec<_> =
                words.iter().map(|it| it.replace('#', &round.to_string())).collect();
            subject.time(&words.iter().map(String::as_str).collect::<Vec<_>>())
        });
    }

    fn memory_and_restart(&self, job: Job) {
        self.rounds(1, "PSS, MB", job, |subject, _, _| measure::pss_of(&subject.pids()));
        self.rounds(runs(3), "`runtime restart`, ms", job, |subject, _, _| {
            subject.time(&["runtime", "restart"])
        });
    }
}

pub fn all() {
    println!("| | Usual | Ten times | Ratio | Target | Met |\n|---|---|---|---|---|---|");
    sessions();
    history();
    tasks();
    messages();
    prompts();
    jobs();
}

fn sessions() {
    let pair = Pair::new("sessions", 20, |subject, size| {
        (0..size).for_each(|index| subject.start(&format!("s{index}"), "seq 100; exec cat"));
    });
    pair.command("ls", Job::All, &["ls"]);
    pair.command("screen", Job::One, &["screen", "s0"]);
    pair.command("send", Job::One, &["send", "s0", "text"]);
    pair.command("run", Job::One, &["run", "--name", "new#", "--", "cat"]);
    pair.command("kill", Job::One, &["kill", "new#"]);
    pair.command("rm", Job::One, &["rm", "new#"]);
    pair.command("search", Job::All, &["search", "^77$"]);
    pair.memory_and_restart(Job::All);
}

fn history() {
    let block = inputs::file_of_lines(BLOCK, inputs::logs(true));
    let pair = Pair::new("lines of history", BLOCK, |subject, size| {
        subject.play("s", &print(&block, size));
    });
    pair.memory_and_restart(Job::One);
    pair.row("`attach`", Job::One, |subject, _, _| attach_time(subject, "s"));
    // A restart empties the cache, which holds much of the smaller history and little of the larger.
    pair.row("A jump", Job::One, |subject, size, round| {
        subject.output(&["runtime", "restart"]);
        jump_time(subject, "s", fastrand::Rng::with_seed(round as u64).usize(..size / 2))
    });
    pair.rounds(runs(3), "`search`, ms", Job::All, |it, _, _| it.time(&["search", "READY"]));
    pair.rounds(runs(3), "`export`, ms", Job::All, |it, _, _| it.time(&["export", "s", "text"]));
}

fn edit(subject: &Subject, task: usize, text: &str) {
    let path = subject.output(&["task", "path", &format!("t{task}")]);
    std::fs::write(Path::new(path.trim()).join(file_name(task)), text).unwrap();
}

fn tasks() {
    let pair = Pair::new("tasks, each with a changed file", 10, |subject, size| {
        with_files(subject, 100);
        for task in 0..size {
            subject.output(&["task", "new", &format!("t{task}"), "--project", "./large"]);
            edit(subject, task, "changed\n");
        }
    });
    pair.command("task ls", Job::All, &["task", "ls"]);
    pair.command("task diff", Job::One, &["task", "diff", "t0"]);
    pair.rounds(
        runs(3),
        "CPU that follows an edit, with git's, ms",
        Job::One,
        |subject, _, round| {
            let runtime = subject.pids()[0];
            let used = || measure::cpu_at_rest(&[runtime]) + measure::cpu_of_children(runtime);
            let before = used();
            edit(subject, 0, &format!("changed {round}\n"));
            // The runtime lets a burst of edits end before it looks.
            std::thread::sleep(std::time::Duration::from_secs(1));
            (used() - before).as_secs_f64() * 1e3
        },
    );
    pair.command("task new", Job::One, &["task", "new", "new#", "--project", "large"]);
    pair.command("task rm", Job::One, &["task", "rm", "new#"]);
    pair.memory_and_restart(Job::All);
}

pub fn start_chat(subject: &Subject) {
    let agent = executable("scripted-chat-agent").display().to_string();
    subject.output(&["agent", "start", "--name", "chat", "--chat", "--command", &agent]);
}

fn conversation(pair: &Pair) {
    pair.command("prompt send --wait", Job::One, &["prompt", "send", "chat", "say #", "--wait"]);
    pair.command("agent ls", Job::One, &["agent", "ls"]);
    pair.command("agent transcript", Job::All, &["agent", "transcript", "chat"]);
    pair.memory_and_restart(Job::One);
}

fn messages() {
    conversation(&Pair::new("messages", 1000, |subject, size| {
        start_chat(subject);
        subject.output(&["prompt", "send", "chat", &format!("answers {size}"), "--wait"]);
    }));
}

fn prompts() {
    conversation(&Pair::new("turns", 50, |subject, size| {
        start_chat(subject);
        (0..size).for_each(|_| drop(subject.output(&["prompt", "send", "chat", "hi", "--wait"])));
    }));
}

fn jobs() {
    let pair = Pair::new("jobs", 1000, |subject, size| {
        with_files(subject, 100);
        subject.output(&["project", "add", "large"]);
        subject.write("plan.md", &jobs::plan(size));
        subject.output(&["job", "import", "plan.md", "--project", "large"]);
    });
    pair.command("job ls", Job::All, &["job", "ls"]);
    pair.command("job show", Job::One, &["job", "show", "Job 7"]);
    let add = ["job", "add", "New #", "--project", "large", "--after", "Job 7"];
    pair.command("job add", Job::One, &add);
    pair.command("job rm", Job::One, &["job", "rm", "New #"]);
    pair.memory_and_restart(Job::All);
}
