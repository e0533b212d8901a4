//! Attaching to a session with a million lines, and jumping about in them.

use std::time::Instant;

use lumbridge_api::v1;
use lumbridge_client::Start;

use crate::inputs;
use crate::measure::{self, Samples, runs};
use crate::report::{Figures, Table, Target};
use crate::subjects::{KINDS, Kind, Subject};
use crate::viewer::Viewer;

/// The lines of a file that `print` repeats.
pub const BLOCK: usize = 100_000;
const LINES: usize = 1_000_000;
const PAGE: u32 = 39;

/// Shell text that prints so many lines from a file of `BLOCK`, and then what `attach_time` waits for.
pub fn print(block: &tempfile::NamedTempFile, lines: usize) -> String {
    let cat = format!("cat {}; ", block.path().display());
    format!("{}echo READY", cat.repeat(lines / BLOCK))
}

/// Milliseconds from starting `attach` until it has drawn the last line.
pub fn attach_time(subject: &Subject, name: &str) -> f64 {
    let (attach, start) = (subject.attach(name), Instant::now());
    let mut viewer = Viewer::start(&attach);
    viewer.wait_for(b"READY");
    start.elapsed().as_secs_f64() * 1e3
}

/// Milliseconds to fetch the page at a row: for Lumbridge, with the call that `attach` and the window
/// make; for tmux, with `capture-pane`.
pub fn jump_time(subject: &Subject, name: &str, row: usize) -> f64 {
    if subject.kind == Kind::Tmux {
        let first = row as i64 - LINES as i64;
        let (first, last) = (first.to_string(), (first + i64::from(PAGE)).to_string());
        return subject.time(&["capture-pane", "-p", "-e", "-t", name, "-S", &first, "-E", &last]);
    }
    measure::executor().block_on(async {
        let api = subject.client().connection(Start::Never).await.unwrap();
        let request =
            v1::ReadRowsRequest { session: name.to_owned(), first_row: row as u64, count: PAGE };
        let start = Instant::now();
        let page = api.sessions().read_rows(request).await.unwrap().into_inner();
        assert_eq!((page.first_row, page.rows.len()), (row as u64, PAGE as usize));
        start.elapsed().as_secs_f64() * 1e3
    })
}

pub fn million_lines() {
    let table = Table::beside(&[Kind::Tmux.name()]);
    for (label, block) in [
        ("coloured log lines", inputs::file_of_lines(BLOCK, inputs::logs(true))),
        ("lines of CJK", inputs::file_of_lines(BLOCK, inputs::cjk())),
    ] {
        let subjects = KINDS.map(Subject::new);
        for subject in &subjects {
            subject.write("tmux.conf", "set -g status off\nset -g history-limit 1200000\n");
            subject.play("s", &print(&block, LINES));
            measure::cpu_at_rest(&subject.pids());
        }
        let (mut attach, mut jump, mut slowest) = <(Figures, Figures, Figures)>::default();
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..runs(5) {
            let rows: Vec<_> = (0..10).map(|_| rng.usize(..LINES - PAGE as usize)).collect();
            for subject in &subjects {
                let name = subject.kind.name();
                (0..3).for_each(|_| attach.add(name, attach_time(subject, "s")));
                let times = Samples(rows.iter().map(|&row| jump_time(subject, "s", row)).collect());
                times.0.iter().for_each(|&time| jump.add(name, time));
                slowest.add(name, times.quantile(1.0));
            }
        }
        let target = Target::AtMost(50.0);
        table.row(&format!("Attaching to a million {label}, ms"), &attach, 1, target);
        table.row("Jumping to a random row, ms", &jump, 1, target);
        table.row("The slowest of ten jumps, ms", &slowest, 1, target);
    }
}
