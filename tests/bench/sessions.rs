//! What sessions cost by being there: memory, wake-ups, a command, and coming back after a crash.

use std::io::Read;
use std::os::unix::net::UnixStream;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::inputs;
use crate::measure::{self, Samples, runs};
use crate::report::{Figures, Table, Target};
use crate::subjects::{KINDS, Kind, Subject, kill};

const SESSIONS: usize = 20;
const CALLS: usize = 60;

/// Long enough for threads that have worked to end.
const SETTLE: Duration = Duration::from_secs(4);

pub fn memory() {
    let table = Table::of_multiplexers(&[]);
    let lines = inputs::file_of_lines(10_000, inputs::logs(true));
    let script = format!("cat {}", lines.path().display());
    let (mut first, mut further, mut shared) = <(Figures, Figures, Figures)>::default();
    let mut mapped = Figures::default();
    for kind in Kind::turns(runs(3)) {
        let subject = Subject::new(kind);
        let play = |index| subject.play(&format!("s{index}"), &script);
        let memory = || {
            let pids = subject.pids();
            measure::cpu_at_rest(&pids);
            measure::pss_of(&pids)
        };
        play(0);
        let one = memory();
        mapped.add(kind.name(), subject.pids().into_iter().map(measure::mapped).sum());
        (1..SESSIONS).for_each(play);
        let all = memory();
        first.add(kind.name(), one);
        further.add(kind.name(), (all - one) / (SESSIONS - 1) as f64);
        shared.add(kind.name(), all / SESSIONS as f64);
    }
    table.row("PSS with one session of 10,000 lines, MB", &first, 1, Target::None);
    table.row("Of that, mapped from executables and other files, MB", &mapped, 1, Target::None);
    table.row("PSS for each further one, MB", &further, 2, Target::AtMost(1.0));
    table.row("PSS of 20, divided by 20, MB", &shared, 2, Target::None);
}

pub fn command() {
    let table = Table::of_multiplexers(&[]);
    let subjects: Vec<_> = Kind::installed().map(Subject::new).collect();
    for subject in &subjects {
        (0..3).for_each(|index| subject.play(&format!("s{index}"), "seq 100"));
        measure::cpu_at_rest(&subject.pids());
    }
    let mut times = Figures::default();
    for subject in subjects.iter().cycle().take(subjects.len() * CALLS * runs(5)) {
        times.add(subject.kind.name(), subject.time(&["ls"]));
    }
    table.row("`ls` of three sessions, start to exit, ms", &times, 2, Target::times_tmux(2.0));
}

pub fn idle() {
    let [ours, tmux] = KINDS.map(|kind| {
        let subject = Subject::new(kind);
        let start = |index: usize| subject.start(&format!("s{index}"), "seq 100; read");
        let memory = || {
            let pids = subject.pids();
            sleep(SETTLE);
            (measure::pss_of(&pids), pids)
        };
        start(0);
        let (one, _) = memory();
        (1..SESSIONS).for_each(start);
        let (all, pids) = memory();
        let wake_ups = || pids.iter().map(|&pid| measure::wake_ups(pid)).sum::<u64>();
        let before = wake_ups();
        sleep(Duration::from_secs(20));
        [
            one,
            (all - one) / (SESSIONS - 1) as f64,
            all / SESSIONS as f64,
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
    (0..SESSIONS).for_each(|index| subject.start(&format!("s{index}"), "seq 100000; read"));
    let socket = subject.folder().join("data/run/runtime.sock");
    let times = (0..2 * runs(5)).map(|_| {
        sleep(Duration::from_secs(1));
        let (runtime, mut old) = (subject.pids()[0], UnixStream::connect(&socket).unwrap());
        let start = Instant::now();
        kill(runtime);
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
