//! A thousand live sessions: at rest, listed, and adopted after a crash. zellij is left out, since it
//! has a server for each session.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::thread::sleep;
use std::time::{Duration, Instant};

use lumbridge_api::v1;
use lumbridge_client::Start;
use rustix::process::{Resource, Rlimit};

use crate::inputs;
use crate::measure::{self, runs};
use crate::report::{Figures, Table, Target};
use crate::subjects::{KINDS, Kind, Subject, kill};

const SESSIONS: usize = 1000;
const LINES: usize = 1000;
const IDLE: Duration = Duration::from_secs(5);

/// Long enough for threads that have worked to end, and for a crash not to count as a crash loop.
const SETTLE: Duration = Duration::from_secs(2);

pub fn thousand() {
    // tmux inherits it, and both it and this program hold a descriptor for each session.
    let maximum = rustix::process::getrlimit(Resource::Nofile).maximum;
    rustix::process::setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
    let table = Table::beside(&[Kind::Tmux.name()]);
    let lines = inputs::file_of_lines(LINES, inputs::logs(true));
    let script = format!("flock --shared {0} cat {0}; exec cat", lines.path().display());
    // Nothing is printed until all have started, since tmux forks slowly once it holds much history.
    lines.as_file().lock().unwrap();
    let subjects = KINDS.map(Subject::new);
    let (mut first, mut last) = <(Figures, Figures)>::default();
    for (index, subject) in
        (0..SESSIONS).flat_map(|index| subjects.iter().map(move |it| (index, it)))
    {
        let time = measure::time(|| subject.start(&format!("s{index}"), &script));
        if index < 100 {
            first.add(subject.kind.name(), time);
        } else if index >= SESSIONS - 100 {
            last.add(subject.kind.name(), time);
        }
    }
    table.row("Starting one of the first 100, ms", &first, 1, Target::None);
    table.row("Starting one of the last 100, ms", &last, 1, Target::None);
    lines.as_file().unlock().unwrap();
    at_rest(&table, &subjects);

    let mut times = Figures::default();
    for subject in (0..4 * runs(5)).flat_map(|_| &subjects) {
        times.add(subject.kind.name(), subject.time(&["ls"]));
    }
    table.row("`ls` of 1,000 sessions, ms", &times, 1, Target::AtMost(50.0));

    let (mut times, [ours, _]) = (Figures::default(), &subjects);
    for _ in 0..runs(3) {
        times.add(ours.kind.name(), measure::executor().block_on(adoption(ours)));
    }
    table.row("From kill -9 until all are adopted, s", &times, 2, Target::AtMost(3.0));

    let mut times = Figures::default();
    times.add(ours.kind.name(), ours.time(&["runtime", "stop", "--kill-sessions"]) / 1e3);
    table.row("Ending them all, s", &times, 2, Target::None);
}

fn at_rest(table: &Table, subjects: &[Subject]) {
    let pids: Vec<_> = subjects.iter().map(Subject::pids).collect();
    assert_eq!(pids[0].len(), SESSIONS + 1, "some sessions have no keeper");
    measure::cpu_at_rest(&pids.concat());
    sleep(SETTLE);
    let used = |pids: &Vec<u32>| {
        (measure::cpu_of(pids), pids.iter().map(|&pid| measure::wake_ups(pid)).sum::<u64>())
    };
    let before: Vec<_> = pids.iter().map(used).collect();
    sleep(IDLE);
    let mut rows = [
        ("CPU in 5 s of rest, ms", 1, Target::AtMost(0.0)),
        ("Wake-ups meanwhile", 0, Target::AtMost(0.0)),
        ("PSS for each session, MB", 2, Target::AtMost(1.0)),
        ("The server's descriptors", 0, Target::None),
        ("The server's threads", 0, Target::None),
    ]
    .map(|row| (row, Figures::default()));
    for ((subject, pids), before) in subjects.iter().zip(&pids).zip(before) {
        let after = used(pids);
        let values = [
            (after.0 - before.0).as_secs_f64() * 1e3,
            // A thread that ends takes its count with it, and has woken to end.
            after.1.abs_diff(before.1) as f64,
            measure::pss_of(pids) / SESSIONS as f64,
            measure::descriptors(pids[0]) as f64,
            measure::threads(pids[0]) as f64,
        ];
        for ((_, figures), value) in rows.iter_mut().zip(values) {
            figures.add(subject.kind.name(), value);
        }
    }
    for ((label, digits, target), figures) in rows {
        table.row(label, &figures, digits, target);
    }
}

/// Each session prints a byte just after the crash. Returns the seconds until a new runtime, which the
/// keepers start, has recorded them all.
async fn adoption(subject: &Subject) -> f64 {
    let list = async || {
        let api = subject.client().connection(Start::Never).await.ok()?;
        Some(api.sessions().list(v1::ListSessionsRequest {}).await.ok()?.into_inner().sessions)
    };
    let (runtime, before) = (subject.pids()[0], list().await.unwrap());
    let terminal = |session: &v1::Session| {
        let path = format!("/proc/{}/fd/1", session.pid());
        File::options().write(true).custom_flags(libc::O_NOCTTY).open(path).unwrap()
    };
    let terminals: Vec<_> = before.iter().map(terminal).collect();
    let has_all = |now: Vec<v1::Session>| {
        let is_ahead = |(now, before): (&v1::Session, &v1::Session)| now.sequence > before.sequence;
        now.len() == SESSIONS && now.iter().zip(&before).all(is_ahead)
    };
    measure::cpu_at_rest(&[runtime]);
    sleep(SETTLE);
    let start = Instant::now();
    kill(runtime);
    terminals.iter().for_each(|mut terminal| terminal.write_all(b".").unwrap());
    while !list().await.is_some_and(has_all) {
        assert!(start.elapsed() < Duration::from_secs(120), "some sessions are never adopted");
        sleep(Duration::from_millis(50));
    }
    start.elapsed().as_secs_f64()
}
