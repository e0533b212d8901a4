//! An hour of paced, mixed work, to see what memory it leaves behind.

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::growth::start_chat;
use crate::history::jump_time;
use crate::inputs;
use crate::measure;
use crate::repository::{file_name, with_files};
use crate::subjects::{Kind, Subject, executable};
use crate::viewer::Viewer;

const MINUTES: u32 = 60;
const REPORT_MINUTES: u32 = 5;
const ROUNDS_A_MINUTE: u32 = 4;

/// Before a reading, so that it shows what is kept and not what the last round is still using.
const REST: Duration = Duration::from_secs(8);

/// Each of these sessions prints its input again whenever it is sent a line.
const PRINTERS: [&str; 4] = ["logs", "colour", "cjk", "redraws"];

pub fn hour() {
    let subject = Subject::new(Kind::Lumbridge);
    prepare(&subject);
    let runtime = subject.pids()[0];
    println!(
        "| Minutes | PSS, MB | The runtime's | Its heap | Descriptors | Threads | Disk, MB | CPU, % |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    let (start, mut readings) = (Instant::now(), Vec::new());
    for round in 1..=MINUTES * ROUNDS_A_MINUTE {
        terminals(&subject, round);
        agents(&subject, round);
        work(&subject, round);
        let is_reported = round.is_multiple_of(REPORT_MINUTES * ROUNDS_A_MINUTE);
        let due = Duration::from_secs(60) * round / ROUNDS_A_MINUTE;
        let rest = if is_reported { REST } else { Duration::ZERO };
        sleep(due.saturating_sub(start.elapsed()).max(rest));
        if is_reported {
            readings.push(report(&subject, runtime, start.elapsed()));
        }
    }
    let (early, late) = (readings[0], readings[readings.len() - 1]);
    println!("\nPSS was {early:.1} MB after five minutes and {late:.1} MB after sixty.");
}

fn prepare(subject: &Subject) {
    subject.write("logs", &inputs::fill(200_000, inputs::logs(true)));
    subject.write("colour", &inputs::fill(50_000, inputs::dense_color()));
    subject.write("cjk", &inputs::fill(50_000, inputs::cjk()));
    subject.write("redraws", &inputs::fill(50_000, inputs::agent_redraws()));
    for name in PRINTERS {
        let print = format!("cat {name}; printf '\\e[H\\e[2J%s\\n' \"done-$round.\"");
        subject.start(name, &format!("while read -r round; do {print}; done"));
    }
    with_files(subject, 100);
    subject.output(&["project", "add", "large"]);
    subject.output(&["task", "new", "lasting", "--project", "large"]);
    start_chat(subject);
    let manifest = include_str!("../agents/terminal/scripted.toml");
    let program = executable("scripted-terminal-agent").display().to_string();
    let manifest = manifest.replace("\"scripted-terminal-agent\"", &format!("{program:?}"));
    subject.write("data/harnesses/scripted.toml", &manifest);
    subject.output(&["agent", "start", "scripted", "--name", "terminal", "--", "--status"]);
}

/// Output, a viewer that is killed, history, and a session from its start to its removal.
fn terminals(subject: &Subject, round: u32) {
    let (number, done) = (round.to_string(), format!("done-{round}."));
    for name in PRINTERS {
        subject.output(&["send", name, &number, "--enter"]);
        subject.output(&["wait", name, "--text", &done]);
    }
    let watched = PRINTERS[round as usize % PRINTERS.len()];
    Viewer::start(&subject.attach(watched)).wait_for(done.as_bytes());
    jump_time(
        subject,
        "logs",
        fastrand::Rng::with_seed(round.into()).usize(..2000 * round as usize),
    );
    subject.output(&["run", "--name", "short", "--wait", "--", "seq", "2000"]);
    subject.output(&["search", "^1234$", "short"]);
    subject.output(&["rm", "short"]);
}

fn agents(subject: &Subject, round: u32) {
    subject.output(&["prompt", "send", "chat", "answers 10\nrun true", "--wait"]);
    subject.output(&["prompt", "send", "terminal", &format!("say turn {round}"), "--wait"]);
    subject.output(&["agent", "ls"]);
    subject.output(&["waiting"]);
}

/// An edit in a task that stays, and a task and a job from start to end.
fn work(subject: &Subject, round: u32) {
    let task = format!("task{round}");
    subject.output(&["task", "new", &task, "--project", "large"]);
    for name in ["lasting", &task] {
        let path = subject.output(&["task", "path", name]);
        std::fs::write(Path::new(path.trim()).join(file_name(0)), format!("{name} {round}\n"))
            .unwrap();
    }
    subject.output(&["task", "diff", &task]);
    subject.output(&["task", "commit", &task, "-m", "Change a file"]);
    subject.output(&["task", "rm", &task, "--discard", "--delete-branch"]);
    let job = subject.output(&["job", "add", &task, "--project", "large"]);
    subject.output(&["job", "ls"]);
    subject.output(&["job", "rm", job.trim()]);
}

/// Prints a row, and returns the PSS of the runtime and its keepers.
fn report(subject: &Subject, runtime: u32, elapsed: Duration) -> f64 {
    let pids = subject.pids();
    assert_eq!(pids[0], runtime, "the runtime has crashed");
    let (all, own) = (measure::pss_of(&pids), measure::pss(runtime));
    let heap =
        measure::field(format!("/proc/{runtime}/smaps_rollup"), "Anonymous") as f64 * 1024e-6;
    let (descriptors, threads) = (measure::descriptors(runtime), measure::threads(runtime));
    let disk = measure::megabytes_below(&subject.folder().join("data"));
    let ended = measure::cpu_of_children(runtime) + measure::cpu_of_children(std::process::id());
    let cpu = 100.0 * (measure::cpu_of(&pids) + ended).div_duration_f64(elapsed);
    let minutes = elapsed.as_secs_f64() / 60.0;
    println!(
        "| {minutes:.0} | {all:.1} | {own:.1} | {heap:.1} | {descriptors} | {threads} | {disk:.0} | {cpu:.1} |"
    );
    all
}
