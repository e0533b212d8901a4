//! What the kernel knows of a process, and how samples are summed up.

use std::collections::VecDeque;
use std::path::Path;
use std::time::{Duration, Instant};

/// How many times a part repeats its work: `BENCH_RUNS`, or else what is usual for it.
pub fn runs(usual: usize) -> usize {
    setting("BENCH_RUNS", usual)
}

pub fn setting(variable: &str, usual: usize) -> usize {
    let Ok(text) = std::env::var(variable) else { return usual };
    let number = text.parse().ok().filter(|&number| number > 0);
    number.unwrap_or_else(|| panic!("{variable} is {text:?}, and must be a number above 0"))
}

/// Milliseconds that `work` takes.
pub fn time<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    let _result = work();
    start.elapsed().as_secs_f64() * 1e3
}

pub fn executor() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

/// User and system time of all the process's threads, those that have ended included.
pub fn cpu(pid: u32) -> Duration {
    let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: both calls write only through the pointers, which are to live locals.
    let failed = unsafe {
        libc::clock_getcpuclockid(pid as i32, &mut clock) != 0
            || libc::clock_gettime(clock, &mut time) != 0
    };
    assert!(!failed, "process {pid} is gone");
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

pub fn cpu_of(pids: &[u32]) -> Duration {
    pids.iter().map(|&pid| cpu(pid)).sum()
}

/// Their CPU time once what they put off, such as compressing and syncing, has been done too. That is
/// when they have used under 1% of a core for 0.7 s, and a tenth more for each further process.
pub fn cpu_at_rest(pids: &[u32]) -> Duration {
    const STEP: Duration = Duration::from_millis(100);
    const STEPS: u32 = 7;
    const PATIENCE: Duration = Duration::from_secs(120);
    let allowed = STEP * STEPS * (9 + pids.len().min(100) as u32) / 1000;
    let (start, mut seen) = (Instant::now(), VecDeque::new());
    loop {
        let used = cpu_of(pids);
        seen.push_back(used);
        if seen.len() > STEPS as usize && used - seen.pop_front().unwrap() < allowed {
            return used;
        }
        assert!(start.elapsed() < PATIENCE, "processes {pids:?} never come to rest");
        std::thread::sleep(STEP);
    }
}

/// CPU time of the children that the process has waited for, and of theirs. It moves in clock ticks.
pub fn cpu_of_children(pid: u32) -> Duration {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let fields = stat.rsplit_once(") ").unwrap().1.split(' ');
    let ticks: u32 = fields.skip(13).take(2).map(|field| field.parse::<u32>().unwrap()).sum();
    Duration::from_secs(1) * ticks / rustix::param::clock_ticks_per_second() as u32
}

/// The processes that were given a path below `folder`.
pub fn with_argument_below(folder: &Path) -> Vec<u32> {
    let entries = std::fs::read_dir("/proc").unwrap().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let was_given = |pid: &u32| {
        let line = std::fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        line.split('\0').any(|argument| Path::new(argument).starts_with(folder))
    };
    pids.filter(was_given).collect()
}

pub fn descriptors(pid: u32) -> usize {
    std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count()
}

pub fn threads(pid: u32) -> u64 {
    field(format!("/proc/{pid}/status"), "Threads")
}

/// The first number after `name:` in a file under `/proc`.
pub fn field(path: impl AsRef<Path>, name: &str) -> u64 {
    let text = std::fs::read_to_string(path).unwrap();
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).unwrap();
    value.split_whitespace().next().unwrap().parse().unwrap()
}

/// Proportional set size, in millions of bytes.
pub fn pss(pid: u32) -> f64 {
    field(format!("/proc/{pid}/smaps_rollup"), "Pss") as f64 * 1024.0 / 1e6
}

/// The part of `pss` that files back, which the system can take away and read again.
pub fn mapped(pid: u32) -> f64 {
    field(format!("/proc/{pid}/smaps_rollup"), "Pss_File") as f64 * 1024.0 / 1e6
}

pub fn pss_of(pids: &[u32]) -> f64 {
    pids.iter().map(|&pid| pss(pid)).sum()
}

/// How often the process's threads have been put on a processor.
pub fn wake_ups(pid: u32) -> u64 {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    let switches = |thread: std::fs::DirEntry| {
        let status = thread.path().join("status");
        field(&status, "voluntary_ctxt_switches") + field(&status, "nonvoluntary_ctxt_switches")
    };
    threads.map(switches).sum()
}

#[derive(Clone, Default)]
pub struct Samples(pub Vec<f64>);

impl Samples {
    pub fn quantile(&self, fraction: f64) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[((sorted.len() - 1) as f64 * fraction).round() as usize]
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }
}

/// The median, with the range if there is more than one sample.
impl std::fmt::Display for Samples {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let digits = formatter.precision().unwrap_or(2);
        let [low, median, high] = [0.0, 0.5, 1.0].map(|fraction| self.quantile(fraction));
        if self.0.len() == 1 {
            return write!(formatter, "{median:.digits$}");
        }
        write!(formatter, "{median:.digits$} ({low:.digits$} to {high:.digits$})")
    }
}

pub fn comparison_heading() {
    println!("| | Lumbridge | tmux | Ratio |\n|---|---|---|---|");
}

pub fn compare(label: &str, [ours, tmux]: &[Samples; 2], digits: usize) {
    println!(
        "| {label} | {ours:.digits$} | {tmux:.digits$} | {:.2} |",
        ours.median() / tmux.median()
    );
}

pub fn megabytes_below(folder: &Path) -> f64 {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten();
    files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum::<u64>() as f64 / 1e6
}
