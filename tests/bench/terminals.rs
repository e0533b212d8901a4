//! Floods, key echo, idle cost and revival. Runs alternate, so that noise falls on both alike.

use std::io::Read;
use std::os::unix::net::UnixStream;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};

use crate::measure::{self, Samples, compare, comparison_heading};
use crate::subjects::{KINDS, Kind, Subject};
use crate::viewer::{ECHOING, Viewer};

pub const RUNS: usize = 5;
const FLOOD_BYTES: usize = 50_000_000;
const IDLE_SESSIONS: usize = 20;

/// Long enough for compression and syncs that were put off to be done, and so counted.
const SETTLE: Duration = Duration::from_secs(2);

pub fn log_lines(colored: bool) -> String {
    const WORDS: [&str; 12] = [
        "request",
        "handled",
        "cache",
        "miss",
        "worker",
        "retrying",
        "connection",
        "closed",
        "src/auth.rs",
        "compiling",
        "user",
        "timeout",
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    let mut text = String::new();
    while text.len() < FLOOD_BYTES {
        let (level, color) =
            rng.choice([("INFO", 32), ("INFO", 32), ("WARN", 33), ("DEBUG", 34)]).unwrap();
        let level = if colored { format!("\x1b[{color}m{level}\x1b[0m") } else { level.to_owned() };
        let words: Vec<_> = (0..rng.usize(2..9)).map(|_| rng.choice(WORDS).unwrap()).collect();
        let (time, id, took) = (text.len() / 50, rng.u32(..), rng.u16(..));
        text += &format!("12:00:{time:09} {level} {} id={id:08x} took={took}us\n", words.join(" "));
    }
    text
}

pub fn flood() {
    comparison_heading();
    for (label, colored) in [("plain", false), ("coloured", true)] {
        let input = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&input, log_lines(colored)).unwrap();
        let (mut cpu, mut wall): ([Samples; 2], [Samples; 2]) = Default::default();
        for (index, kind) in (0..RUNS).flat_map(|_| KINDS.into_iter().enumerate()) {
            let subject = Subject::new(kind);
            let (go, done) = (subject.pipe("go"), subject.pipe("done"));
            // The answer to the last query shows that everything before it has been emulated.
            let flood = format!("cat {}; printf '\\e[6n'; read -rsdR", input.path().display());
            subject.start("s", &format!("read <go; {flood}; echo >done; read"));
            let pids = subject.pids();
            let used = || pids.iter().map(|&pid| measure::cpu(pid)).sum::<Duration>();
            let (before, start) = (used(), Instant::now());
            std::fs::write(go, "\n").unwrap();
            std::fs::read(done).unwrap();
            wall[index].0.push(start.elapsed().as_secs_f64());
            sleep(SETTLE);
            cpu[index].0.push((used() - before).as_secs_f64());
        }
        compare(&format!("CPU for 50 MB of {label} log lines, s"), &cpu, 2);
        compare("Wall time for the same, s", &wall, 2);
    }
}

fn echo_times(kind: Kind, gap: Duration) -> Samples {
    let subject = Subject::new(kind);
    subject.start("s", ECHOING);
    Viewer::start(&subject.attach("s")).echo_times(gap)
}

pub fn echo() {
    comparison_heading();
    // After a pause the processors' caches are cold, as they are for a typist.
    for (label, gap) in
        [("10 ms apart", Duration::from_millis(10)), ("back to back", Duration::ZERO)]
    {
        let (mut median, mut tail): ([Samples; 2], [Samples; 2]) = Default::default();
        for (index, kind) in (0..RUNS).flat_map(|_| KINDS.into_iter().enumerate()) {
            let times = echo_times(kind, gap);
            median[index].0.push(times.median());
            tail[index].0.push(times.quantile(0.99));
        }
        compare(&format!("Median key echo, keys {label}, ms"), &median, 3);
        compare("99th percentile, ms", &tail, 2);
    }
}

pub fn idle() {
    let [ours, tmux] = KINDS.map(|kind| {
        let subject = Subject::new(kind);
        let start = |index: usize| subject.start(&format!("s{index}"), "seq 100; read");
        let memory = || {
            let pids = subject.pids();
            sleep(SETTLE * 2);
            (pids.iter().map(|&pid| measure::pss(pid)).sum::<f64>(), pids)
        };
        start(0);
        let (one, _) = memory();
        (1..IDLE_SESSIONS).for_each(start);
        let (all, pids) = memory();
        let wake_ups = || pids.iter().map(|&pid| measure::wake_ups(pid)).sum::<u64>();
        let before = wake_ups();
        sleep(Duration::from_secs(20));
        [
            one,
            (all - one) / (IDLE_SESSIONS - 1) as f64,
            all / IDLE_SESSIONS as f64,
            (wake_ups() - before) as f64,
        ]
    });
    println!("| | Lumbridge | tmux |\n|---|---|---|");
    let rows = [
        ("PSS with one idle session, MB", 1),
        ("PSS for each further session, MB", 2),
        ("PSS of 20 idle sessions, divided by 20, MB", 2),
        ("Wake-ups of 20 idle sessions in 20 s", 0),
    ];
    for (index, (label, digits)) in rows.into_iter().enumerate() {
        println!("| {label} | {:.digits$} | {:.digits$} |", ours[index], tmux[index]);
    }
}

pub fn revival() {
    let subject = Subject::new(Kind::Lumbridge);
    (0..IDLE_SESSIONS).for_each(|index| subject.start(&format!("s{index}"), "seq 100000; read"));
    let socket = subject.folder().join("data/run/runtime.sock");
    let times = (0..2 * RUNS).map(|_| {
        sleep(Duration::from_secs(1));
        let (runtime, mut old) = (subject.pids()[0], UnixStream::connect(&socket).unwrap());
        let start = Instant::now();
        rustix::process::kill_process(Pid::from_raw(runtime as i32).unwrap(), Signal::KILL)
            .unwrap();
        let _ = old.read_to_end(&mut Vec::new());
        // The new runtime speaks first, once it has adopted every session.
        while UnixStream::connect(&socket).and_then(|mut new| new.read_exact(&mut [0])).is_err() {
            sleep(Duration::from_millis(2));
        }
        start.elapsed().as_secs_f64() * 1e3
    });
    println!(
        "From kill -9 of the runtime until 20 sessions are served again: {:.0} ms",
        Samples(times.collect())
    );
}
