//! Opening a 20,000-line diff in a repository of 50,000 files.

use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::measure::Samples;
use crate::repository::{self, LINES_IN_A_FILE, file_name, run_git, source};
use crate::subjects::Subject;

const CHANGED_LINES: usize = 20_000;
const RUNS: usize = 9;
const SETTLE: Duration = Duration::from_secs(3);

/// Makes the task `work`. Half of its changes are committed, and half are not even staged.
fn prepare(subject: &Subject) -> PathBuf {
    let top = repository::large(subject);
    subject.output(&["task", "new", "work", "--project", top.to_str().unwrap()]);
    let path = PathBuf::from(subject.output(&["task", "path", "work"]).trim_end());
    let files = CHANGED_LINES / (2 * LINES_IN_A_FILE);
    for index in 0..files {
        let number = index * 241;
        std::fs::write(path.join(file_name(number)), source(number, "NEW")).unwrap();
        if index + 1 == files / 2 {
            sleep(SETTLE);
            run_git(subject, &path, &["commit", "-qam", "Half"]);
        }
    }
    sleep(SETTLE);
    let patch = subject.output(&["task", "diff", "work"]);
    let is_change = |line: &&str| line.starts_with("+pub") || line.starts_with("-pub");
    assert_eq!(patch.lines().filter(is_change).count(), CHANGED_LINES);
    path
}

fn timed(run: impl Fn()) -> Samples {
    let once = |_| {
        let start = Instant::now();
        run();
        start.elapsed().as_secs_f64() * 1e3
    };
    Samples((0..RUNS).map(once).collect())
}

pub fn all() {
    #[cfg(feature = "window")]
    let stage = crate::window::Stage::new("1440x900x24");
    #[cfg(feature = "window")]
    let subject = &stage.subject;
    #[cfg(not(feature = "window"))]
    let subject = &Subject::new(crate::subjects::Kind::Lumbridge);
    let path = prepare(subject);
    println!("| A 20,000-line diff, 50,000 files | Median (range), ms |\n|---|---|");
    let status = timed(|| {
        run_git(subject, &path, &["--no-optional-locks", "status", "--porcelain", "-uall"])
    });
    println!("| `git status` alone | {status:.0} |");
    println!("| `task diff` | {:.0} |", timed(|| drop(subject.output(&["task", "diff", "work"]))));
    #[cfg(feature = "window")]
    println!("| `layout open` until the panel has painted it | {:.0} |", in_the_window(&stage));
}

#[cfg(feature = "window")]
fn in_the_window(stage: &crate::window::Stage) -> Samples {
    let subject = &stage.subject;
    subject.start("idle", "sleep 1000");
    subject.output(&["layout", "open", "idle"]);
    let _window = stage.open(&[]);
    let once = |_| {
        sleep(SETTLE);
        let start = crate::window::now_ms();
        subject.output(&["layout", "open", "review:work"]);
        sleep(SETTLE);
        let log = std::fs::read_to_string(subject.folder().join("frames")).unwrap();
        subject.output(&["layout", "detach", "review:work"]);
        let painted = log.lines().filter_map(|line| {
            let (time, rows) = line.split_once(" review ")?;
            (rows != "0").then(|| time.parse::<f64>().unwrap() / 1e3 - start)
        });
        painted.into_iter().find(|after| *after > 0.0).expect("the panel did not paint")
    };
    Samples((0..RUNS).map(once).collect())
}
