//! What masking adds to the CPU of a flood. Runs alternate, so that noise falls on all alike.

use std::io::Write;
use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use crate::inputs::log_lines;
use crate::measure::{self, Samples, runs};
use crate::subjects::{Kind, Subject};

/// The difference is small, so it takes more runs than a comparison with tmux.
const RUNS: usize = 9;
const SETTLE: Duration = Duration::from_secs(2);

/// A label, how many secrets the session has, and whether the flood holds the first of them.
const CASES: [(&str, usize, bool); 4] = [
    ("No secret", 0, false),
    ("1 secret", 1, false),
    ("10 secrets", 10, false),
    ("10 secrets, one of them on every 100th line", 10, true),
];

fn values() -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(2);
    let starts = ["ghp_", "sk-ant-api03-", "", "AKIA", "postgres://user:"].into_iter().cycle();
    let value = |start: &str| {
        start.chars().chain(std::iter::repeat_with(|| random.alphanumeric()).take(36)).collect()
    };
    starts.take(10).map(value).collect()
}

fn flood_cpu(values: &[String], input: &std::path::Path) -> f64 {
    let subject = Subject::new(Kind::Lumbridge);
    let data = subject.folder().join("data");
    std::fs::create_dir(&data).unwrap();
    std::fs::write(data.join("key"), "passphrase").unwrap();
    let config = "[secrets]\nbackend = \"file\"\npassphrase_file = \"key\"\n";
    std::fs::write(data.join("config.toml"), config).unwrap();
    let mut run = vec!["run".to_owned(), "--size=120x40".to_owned()];
    for (index, value) in values.iter().enumerate() {
        let name = format!("S{index}");
        let mut set =
            subject.command(&["secret", "set", &name]).stdin(Stdio::piped()).spawn().unwrap();
        set.stdin.take().unwrap().write_all(value.as_bytes()).unwrap();
        assert!(set.wait().unwrap().success());
        run.push(format!("--secret={name}={name}"));
    }
    let (go, done) = (subject.pipe("go"), subject.pipe("done"));
    // The answer to the last query shows that everything before it has been emulated.
    let script =
        format!("read <go; cat {}; printf '\\e[6n'; read -rsdR; echo >done; read", input.display());
    run.extend(["--", "bash", "-c", &script].map(String::from));
    subject.output(&run.iter().map(String::as_str).collect::<Vec<_>>());
    let pids = subject.pids();
    let used = || pids.iter().map(|&pid| measure::cpu(pid)).sum::<Duration>();
    let before = used();
    std::fs::write(go, "\n").unwrap();
    std::fs::read(done).unwrap();
    sleep(SETTLE);
    (used() - before).as_secs_f64()
}

pub fn flood() {
    let (values, plain) = (values(), log_lines(false));
    // In place of as many bytes, so that both floods are of one length.
    let leak = |(index, line): (usize, &str)| match line.get(values[0].len()..) {
        Some(rest) if index % 100 == 0 => format!("{}{rest}\n", values[0]),
        _ => format!("{line}\n"),
    };
    let leaking: String = plain.lines().enumerate().map(leak).collect();
    let inputs = [plain, leaking].map(|text| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        file
    });
    let mut cpu: [Samples; CASES.len()] = Default::default();
    for (index, (_, count, leaks)) in (0..runs(RUNS)).flat_map(|_| CASES.into_iter().enumerate()) {
        cpu[index].0.push(flood_cpu(&values[..count], inputs[usize::from(leaks)].path()));
    }
    println!("| 50 MB of plain log lines | CPU, s | Added |\n|---|---|---|");
    for ((label, ..), samples) in CASES.iter().zip(&cpu) {
        let added = (samples.median() / cpu[0].median() - 1.0) * 100.0;
        println!("| {label} | {samples:.3} | {added:+.1}% |");
    }
}
