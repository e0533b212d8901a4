//! What it costs to take in output: log lines, and what has to be drawn cell by cell.

use std::io::Write;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::inputs;
use crate::measure::{self, runs};
use crate::report::{BARE, Figures, Table, Target};
use crate::subjects::{EMULATED, Kind, Subject};
use crate::viewer::Viewer;

const DRAWN_BYTES: usize = 10_000_000;
const PACED_FRAMES: usize = 240;
const FRAME_GAP: Duration = Duration::from_millis(8);

enum Source<'a> {
    File(&'a Path),
    /// Frames that come one at a time, as an agent writes them.
    Paced(&'a [String]),
}

/// In seconds.
struct Cost {
    cpu: f64,
    wall: f64,
}

fn take_in(kind: Kind, source: &Source<'_>, attached: bool) -> Cost {
    let subject = Subject::new(kind);
    let (go, done) = (subject.pipe("go"), subject.pipe("done"));
    let print = match source {
        Source::File(path) => format!("read <go; cat {}", path.display()),
        Source::Paced(_) => "cat go".to_owned(),
    };
    subject.start("s", &format!("echo READY; {print}; {EMULATED}; echo >done; read"));
    let mut viewer = attached.then(|| Viewer::start(&subject.attach("s")));
    let mut pids = subject.pids();
    if let Some(viewer) = &mut viewer {
        viewer.wait_for(b"READY");
        viewer.keep_reading();
        pids.push(viewer.pid());
    }
    let mut go = std::fs::File::options().write(true).open(go).unwrap();
    let (before, start) = (measure::cpu_of(&pids), Instant::now());
    match source {
        Source::File(_) => go.write_all(b"\n").unwrap(),
        Source::Paced(frames) => frames.iter().for_each(|frame| {
            go.write_all(frame.as_bytes()).unwrap();
            sleep(FRAME_GAP);
        }),
    }
    drop(go);
    std::fs::read(done).unwrap();
    let wall = start.elapsed().as_secs_f64();
    Cost { cpu: (measure::cpu_at_rest(&pids) - before).as_secs_f64(), wall }
}

/// The physical limit: the same `cat` into a PTY whose reader throws everything away.
fn read_bare(input: &Path) -> Cost {
    let mut cat = std::process::Command::new(crate::subjects::peer("cat"));
    let (before, start) = (measure::cpu(std::process::id()), Instant::now());
    let read = Viewer::start(cat.arg(input).current_dir("/")).read_to_end();
    let wall = start.elapsed().as_secs_f64();
    assert!(read >= input.metadata().unwrap().len(), "only {read} bytes came");
    Cost { cpu: (measure::cpu(std::process::id()) - before).as_secs_f64(), wall }
}

pub fn logs() {
    let table = Table::of_multiplexers(&[BARE]);
    for (label, colored) in [("plain", false), ("coloured", true)] {
        let input = inputs::file(&inputs::log_lines(colored));
        let (mut cpu, mut wall) = <(Figures, Figures)>::default();
        let mut add = |name, cost: Cost| {
            cpu.add(name, cost.cpu);
            wall.add(name, cost.wall);
        };
        for round in 0..runs(3) {
            add(BARE, read_bare(input.path()));
            for kind in Kind::in_round(round) {
                add(kind.name(), take_in(kind, &Source::File(input.path()), false));
            }
        }
        let label = format!("CPU for 50 MB of {label} log lines, s");
        table.row(&label, &cpu, 2, Target::times_tmux(0.5));
        table.row("Wall time for the same, s", &wall, 2, Target::Times(1.3, BARE));
    }
}

pub fn detached() {
    drawn(false);
}

pub fn attached() {
    drawn(true);
}

fn drawn(attached: bool) {
    let table = Table::of_multiplexers(&[]);
    let color = inputs::file(&inputs::fill(DRAWN_BYTES, inputs::dense_color()));
    let cjk = inputs::file(&inputs::fill(DRAWN_BYTES, inputs::cjk()));
    let redraws = inputs::file(&inputs::fill(DRAWN_BYTES, inputs::agent_redraws()));
    let frames: Vec<_> = inputs::agent_redraws().take(PACED_FRAMES).collect();
    for (label, source) in [
        ("10 MB of dense colour", Source::File(color.path())),
        ("10 MB of CJK", Source::File(cjk.path())),
        ("10 MB of an agent's redraws", Source::File(redraws.path())),
        ("240 of those redraws, 8 ms apart", Source::Paced(&frames)),
    ] {
        let mut cpu = Figures::default();
        for kind in Kind::turns(runs(3)) {
            cpu.add(kind.name(), take_in(kind, &source, attached).cpu);
        }
        let state = if attached { "attached" } else { "detached" };
        table.row(&format!("CPU for {label}, {state}, s"), &cpu, 3, Target::times_tmux(0.8));
    }
}
