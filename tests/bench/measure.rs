//! What the kernel knows of a process, and how samples are summed up.

use std::time::Duration;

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

/// The first number after `name:` in a file under `/proc`.
pub fn field(path: impl AsRef<std::path::Path>, name: &str) -> u64 {
    let text = std::fs::read_to_string(path).unwrap();
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).unwrap();
    value.split_whitespace().next().unwrap().parse().unwrap()
}

/// Proportional set size, in millions of bytes.
pub fn pss(pid: u32) -> f64 {
    field(format!("/proc/{pid}/smaps_rollup"), "Pss") as f64 * 1024.0 / 1e6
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

/// The median, with the range.
impl std::fmt::Display for Samples {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let digits = formatter.precision().unwrap_or(2);
        let [low, median, high] = [0.0, 0.5, 1.0].map(|fraction| self.quantile(fraction));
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
