//! From a key to its echo through `attach`: alone, and beside floods.

use std::time::{Duration, Instant};

use crate::inputs;
use crate::measure::{Samples, runs};
use crate::report::{Figures, Table, Target};
use crate::subjects::{Kind, Subject};
use crate::viewer::{ECHOING, Viewer};

/// After a pause the processors' caches are cold, as they are for a typist.
const GAP: Duration = Duration::from_millis(10);
const FLOODS: usize = 4;

#[derive(Default)]
struct Echoes {
    median: Figures,
    tail: Figures,
}

impl Echoes {
    fn add(&mut self, kind: Kind, times: &Samples) {
        self.median.add(kind.name(), times.median());
        self.tail.add(kind.name(), times.quantile(0.99));
    }
}

pub fn idle() {
    let table = Table::of_multiplexers(&[]);
    for (label, gap, target) in [
        ("10 ms apart", GAP, Target::times_tmux(1.5)),
        ("back to back", Duration::ZERO, Target::None),
    ] {
        let mut echoes = Echoes::default();
        for kind in Kind::turns(runs(5)) {
            let subject = Subject::new(kind);
            subject.start("s", ECHOING);
            echoes.add(kind, &Viewer::start(&subject.attach("s")).echo_times(gap));
        }
        table.row(&format!("Median key echo, keys {label}, ms"), &echoes.median, 3, target);
        table.row("99th percentile, ms", &echoes.tail, 2, Target::None);
    }
}

pub fn beside_floods() {
    let table = Table::of_multiplexers(&[]);
    let megabyte = inputs::file(&inputs::fill(1_000_000, inputs::logs(true)));
    let (mut echoes, mut rate) = <(Echoes, Figures)>::default();
    for kind in Kind::turns(runs(5)) {
        let subject = Subject::new(kind);
        subject.start("s", ECHOING);
        let flood = format!("while cat {}; do echo >>tally; done", megabyte.path().display());
        let start = |index| {
            let go = subject.pipe(&format!("go{index}"));
            subject.start(&format!("flood{index}"), &format!("read <go{index}; {flood}"));
            go
        };
        let gates: Vec<_> = (0..FLOODS).map(start).collect();
        let mut viewer = Viewer::start(&subject.attach("s"));
        viewer.wait_for(b"READY");
        gates.iter().for_each(|go| std::fs::write(go, "\n").unwrap());
        std::thread::sleep(Duration::from_millis(500));
        let tally = || subject.folder().join("tally").metadata().map_or(0, |file| file.len());
        let (before, start) = (tally(), Instant::now());
        echoes.add(kind, &viewer.type_keys(GAP));
        rate.add(kind.name(), (tally() - before) as f64 / start.elapsed().as_secs_f64());
    }
    let target = Target::times_tmux(1.0);
    table.row("Median key echo while four sessions flood, ms", &echoes.median, 3, target);
    table.row("99th percentile, ms", &echoes.tail, 2, target);
    table.row("Flood taken in meanwhile, MB a second", &rate, 1, Target::None);
}
