//! `lumbridge search` of a gigabyte of history, beside `rg` on a file of the same text.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::inputs;
use crate::measure::{self, runs, setting};
use crate::report::{Figures, RG, Table, Target};
use crate::subjects::{Kind, Subject, peer};

/// Far more than a segment of the journal or a processor's cache holds, so repeating it helps nobody.
const BLOCK_LINES: usize = 250_000;

/// It follows each block.
const RARE_LINE: &str = "worker died: Segmentation fault\n";

const PATTERNS: [(&str, &str); 4] = [
    ("a rare literal", "Segmentation fault"),
    ("a common literal", "cache miss"),
    ("a literal in any case", "(?i)segmentation FAULT"),
    ("a regex with no literal", r"[0-9]{4}[a-z]{4}\s[a-z]{4}"),
];

pub fn plain() {
    search(false);
}

pub fn colored() {
    search(true);
}

/// In seconds.
struct Cost {
    wall: f64,
    cpu: f64,
    matches: usize,
}

/// `wc` reads the matches, and its time counts for both programs. So does that of any `servers`.
fn cost(command: &mut Command, servers: &[u32]) -> Cost {
    let used = || measure::cpu_of_children(std::process::id()) + measure::cpu_of(servers);
    let (before, start) = (used(), Instant::now());
    let mut search = command.stdout(Stdio::piped()).spawn().unwrap();
    let count = Command::new("wc").arg("-l").stdin(search.stdout.take().unwrap()).output().unwrap();
    assert!(search.wait().unwrap().success(), "{command:?}");
    let (wall, cpu) = (start.elapsed().as_secs_f64(), (used() - before).as_secs_f64());
    Cost { wall, cpu, matches: String::from_utf8(count.stdout).unwrap().trim().parse().unwrap() }
}

fn search(colored: bool) {
    let block = |colored| inputs::logs(colored).take(BLOCK_LINES).collect::<String>() + RARE_LINE;
    let (text, printed) = (block(false), inputs::file(&block(colored)));
    let blocks = (setting("BENCH_SEARCH_MB", 1000) * 1_000_000).div_ceil(text.len());
    let subject = Subject::new(Kind::Lumbridge);
    let path = subject.folder().join("text");
    let mut file = std::fs::File::create(&path).unwrap();
    (0..blocks).for_each(|_| file.write_all(text.as_bytes()).unwrap());
    file.sync_all().unwrap();
    subject.write("data/config.toml", "[history]\nsession_limit = \"4 GiB\"\n");
    subject
        .play("s", &format!("for _ in {{1..{blocks}}}; do cat {}; done", printed.path().display()));
    let pids = subject.pids();
    let stored = measure::cpu_at_rest(&pids).as_secs_f64();
    let (megabytes, kind) =
        (blocks * text.len() / 1_000_000, if colored { "coloured" } else { "plain" });
    let on_disk = measure::megabytes_below(&subject.folder().join("data"));
    println!(
        "{megabytes} MB of {kind} log lines took {stored:.1} s of CPU to store, in {on_disk:.0} MB.\n"
    );
    let table = Table::beside(&[RG]);
    for (label, pattern) in PATTERNS {
        let (mut wall, mut cpu, mut matches) = <(Figures, Figures, usize)>::default();
        for _ in 0..runs(3) {
            let ours = cost(&mut subject.command(&["search", pattern, "s"]), &pids);
            let mut rg = Command::new(peer(RG));
            let theirs = cost(rg.args(["--no-config", "--line-number", pattern]).arg(&path), &[]);
            assert_eq!(ours.matches, theirs.matches, "the matches of {pattern} differ");
            matches = ours.matches;
            for (name, cost) in [(Kind::Lumbridge.name(), ours), (RG, theirs)] {
                wall.add(name, cost.wall);
                cpu.add(name, cost.cpu);
            }
        }
        let label = format!("Searching for {label}, with {matches} matches, s");
        table.row(&label, &wall, 2, Target::Times(2.0, RG));
        table.row("CPU for the same, s", &cpu, 2, Target::None);
    }
}
