//! The window under Xvfb: start-up, painting, idle cost, hidden panels, and typing beside a flood.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use rustix::process::{Pid, Signal};
use serde_json::Value;

use crate::measure::{self, Samples};
use crate::subjects::{Kind, Subject};

const STARTS: usize = 9;
const KEYS: usize = 60;
const WATCHED: Duration = Duration::from_secs(10);
pub const SETTLE: Duration = Duration::from_secs(2);
const DEADLINE: Duration = Duration::from_secs(30);

/// The bundled font's cell at its default size, in pixels.
const CELL: (i64, i64) = (8, 17);

const BUSY: &str = "while :; do cat lines; sleep 0.02; done";
const FLOOD: &str = "while :; do cat lines{,,,,,,,,,}{,,,,,,,,,}; done";

pub fn all() {
    println!("| | Median (range) |\n|---|---|");
    start_up_and_idle();
    six_busy_panels();
    typing();
}

/// A line of the window's frame log. Times are in milliseconds.
pub struct Frame {
    ended: f64,
    pub panels: usize,
    echo: bool,
    own: f64,
    renderer: f64,
    thread: f64,
}

pub fn now_ms() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64() * 1e3
}

/// Ends its process when it is dropped.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = rustix::process::kill_process(Pid::from_child(&self.0), Signal::TERM);
        let _ = self.0.wait();
    }
}

pub struct Stage {
    pub subject: Subject,
    display: String,
    _server: Running,
}

impl Stage {
    pub fn new(screen: &str) -> Self {
        let mut server = Command::new("Xvfb");
        server.args(["-displayfd", "1", "-screen", "0", screen, "-nolisten", "tcp", "-noreset"]);
        let mut server = server.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let number = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let subject = Subject::new(Kind::Lumbridge);
        std::fs::write(subject.folder().join("lines"), colored_lines()).unwrap();
        subject.output(&["runtime", "start"]);
        std::fs::write(subject.folder().join("data/config.toml"), "[appearance]\ncolumns = 3\n")
            .unwrap();
        Self { subject, display: format!(":{number}"), _server: Running(server) }
    }

    pub fn add_panel(&self, name: &str, script: &str, below: bool) {
        self.subject.start(name, script);
        let place: &[&str] =
            if below { &["split", name, "--side", "below"] } else { &["open", name] };
        self.subject.output(&[&["layout"], place].concat());
    }

    fn xdotool(&self) -> Command {
        let mut command = Command::new("xdotool");
        command.env("DISPLAY", &self.display).stdout(Stdio::null()).stderr(Stdio::null());
        command
    }

    /// Runs one of xdotool's window commands.
    fn tell_window(&self, window: &Running, command: &str, arguments: &[String]) {
        let search = ["search", "--sync", "--onlyvisible", "--pid", &window.0.id().to_string()];
        let found = self.xdotool().args(search).stdout(Stdio::piped()).output().unwrap().stdout;
        let id = String::from_utf8(found).unwrap();
        assert!(
            self.xdotool().args([command, id.trim()]).args(arguments).status().unwrap().success()
        );
    }

    pub fn open(&self, variables: &[(&str, &str)]) -> Running {
        let mut command = self.subject.command(&[]);
        command.env("DISPLAY", &self.display).env("WINIT_X11_SCALE_FACTOR", "1");
        command.env("DBUS_SESSION_BUS_ADDRESS", "disabled:").env("LUMBRIDGE_FRAME_LOG", "frames");
        Running(command.envs(variables.iter().copied()).stderr(Stdio::null()).spawn().unwrap())
    }

    fn frames_since(&self, start: f64) -> Vec<Frame> {
        let log = std::fs::read_to_string(self.subject.folder().join("frames")).unwrap_or_default();
        let frame = |line: &str| {
            let numbers: Vec<f64> = line.split(' ').filter_map(|word| word.parse().ok()).collect();
            let [ended, panels, echo, own, renderer, thread] = numbers.try_into().ok()?;
            let [ended, own, renderer, thread] =
                [ended, own, renderer, thread].map(|time: f64| time / 1e3);
            Some(Frame { ended, panels: panels as usize, echo: echo > 0.0, own, renderer, thread })
        };
        log.lines().filter_map(frame).filter(|frame| frame.ended > start).collect()
    }

    /// The time from `start` to the end of the first frame after `least`, or else of the last.
    pub fn frame_after(&self, start: f64, least: f64) -> f64 {
        let times: Vec<f64> = self.frames_since(start).iter().map(|it| it.ended - start).collect();
        *times.iter().find(|&&time| time >= least).or(times.last()).expect("no frame was drawn")
    }

    /// The time from `start` to the end of the first such frame.
    pub fn wait_for_frame(&self, start: f64, is_it: impl Fn(&Frame) -> bool) -> f64 {
        let deadline = Instant::now() + DEADLINE;
        loop {
            if let Some(frame) = self.frames_since(start).iter().find(|frame| is_it(frame)) {
                return frame.ended - start;
            }
            assert!(Instant::now() < deadline, "the window did not draw");
            sleep(Duration::from_millis(50));
        }
    }

    /// The frames of a while, and the window's share of one processor in percent.
    fn watch(&self, window: &Running) -> (Vec<Frame>, f64) {
        sleep(SETTLE);
        let (start, before) = (now_ms(), measure::cpu(window.0.id()));
        sleep(WATCHED);
        let used = measure::cpu(window.0.id()) - before;
        (self.frames_since(start), used.div_duration_f64(WATCHED) * 100.0)
    }

    /// Resizes the window until each of three by two panels has 120x40 cells.
    fn fit_six(&self, window: &Running) {
        let (mut width, mut height) = (3100, 1450);
        for _ in 0..8 {
            self.tell_window(window, "windowsize", &[width.to_string(), height.to_string()]);
            sleep(SETTLE * 2);
            let sessions: Value =
                serde_json::from_str(&self.subject.output(&["ls", "--json"])).unwrap();
            let lacking = |name: &str, wanted: i64| -> i64 {
                let lacks = sessions
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|session| wanted - session[name].as_i64().unwrap());
                lacks.sum()
            };
            let (columns, rows) = (lacking("columns", 120), lacking("rows", 40));
            if (columns, rows) == (0, 0) {
                return;
            }
            (width, height) = (width + columns * CELL.0 / 2, height + rows * CELL.1 / 3);
        }
        panic!("the panels did not come to 120x40");
    }
}

/// Rows full of words, with a new colour for every second word. Their count is prime, so that a
/// screen seldom repeats.
fn colored_lines() -> String {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut text = String::new();
    for _ in 0..47 {
        let (mut width, mut words) = (0, 0);
        while width < 119 {
            if words % 2 == 0 {
                text += &format!("\x1b[{}m", rng.u8(31..38));
            }
            let length = rng.usize(2..10).min(119 - width);
            text.extend((0..length).map(|_| rng.alphanumeric()).chain([' ']));
            (width, words) = (width + length + 1, words + 1);
        }
        text += "\x1b[0m\n";
    }
    text
}

fn print_memory(label: &str, window: &Running) {
    let megabytes = |name| {
        measure::field(format!("/proc/{}/status", window.0.id()), name) as f64 * 1024.0 / 1e6
    };
    let (all, mapped) = (megabytes("VmRSS"), megabytes("RssFile"));
    println!("| RSS, {label}, MB | {all:.0}, of which {mapped:.0} is mapped files |");
}

fn start_up_and_idle() {
    let stage = Stage::new("1920x1080x24");
    for name in ["a", "b", "c"] {
        stage.add_panel(name, "cat lines; read", false);
    }
    let mut starts = Samples::default();
    for _ in 0..STARTS {
        let (start, _window) = (now_ms(), stage.open(&[]));
        starts.0.push(stage.wait_for_frame(start, |frame| frame.panels == 3));
    }
    println!("| First frame with the text of three panels, ms | {starts:.0} |");
    let window = stage.open(&[]);
    stage.tell_window(&window, "windowfocus", &[]);
    let (frames, percent) = stage.watch(&window);
    println!("| Idle: CPU, % | {percent:.2}, in {} frames |", frames.len());
    print_memory("three panels", &window);
}

fn six_busy_panels() {
    let stage = Stage::new("3300x1600x24");
    for (index, name) in ["a", "b", "c", "d", "e", "f"].into_iter().enumerate() {
        stage.add_panel(name, BUSY, index % 2 == 1);
    }
    let window = stage.open(&[]);
    stage.fit_six(&window);
    let (frames, _) = stage.watch(&window);
    assert!(frames.iter().all(|frame| frame.panels == 6));
    let samples = |time: fn(&Frame) -> f64| Samples(frames.iter().map(time).collect());
    let whole = Samples(frames.windows(2).map(|pair| pair[1].thread - pair[0].thread).collect());
    println!(
        "| Six busy 120x40 panels: our paint code, CPU ms a frame | {:.2} |",
        samples(|frame| frame.own)
    );
    println!(
        "| The software renderer drawing their cells, CPU ms a frame | {:.0} |",
        samples(|frame| frame.renderer)
    );
    println!("| The whole frame with the software renderer, CPU ms | {whole:.0} |");
    print_memory("six busy panels", &window);

    stage.add_panel("quiet", "read", false);
    stage.subject.output(&["layout", "zoom", "quiet"]);
    let (frames, percent) = stage.watch(&window);
    println!("| Those six hidden: CPU, % | {percent:.2}, in {} frames |", frames.len());
}

fn typing() {
    let stage = Stage::new("1920x1080x24");
    stage.subject.pipe("go");
    stage.add_panel("flood", &format!("cat lines; read <go; {FLOOD}"), false);
    stage.add_panel("other", "cat lines; read", false);
    stage.add_panel("typed", "cat lines; cat", false);
    let window = stage.open(&[]);
    stage.tell_window(&window, "windowfocus", &[]);
    // One process for all the keys, so that its start is not timed.
    let mut keyboard = Running(stage.xdotool().arg("-").stdin(Stdio::piped()).spawn().unwrap());
    let mut rng = fastrand::Rng::with_seed(1);
    for label in ["alone", "beside a flood", "with that flood out of view"] {
        match label {
            "alone" => {}
            "beside a flood" => std::fs::write(stage.subject.folder().join("go"), "\n").unwrap(),
            // The processors are as busy, and the window has as much text to draw.
            _ => {
                stage.subject.output(&["layout", "detach", "flood"]);
                stage.add_panel("still", "cat lines lines; read", false);
                stage.subject.output(&["layout", "select", "typed"]);
            }
        }
        sleep(SETTLE);
        let mut delays = Samples::default();
        for _ in 0..KEYS {
            // A typist's uneven pace, so that keys fall at any point of a frame.
            sleep(Duration::from_millis(rng.u64(80..200)));
            let start = now_ms();
            writeln!(keyboard.0.stdin.as_mut().unwrap(), "key --delay 0 a").unwrap();
            delays.0.push(stage.wait_for_frame(start, |frame| frame.echo));
        }
        println!(
            "| Key to the frame with its echo, {label}, ms | {delays:.0}; 90% within {:.0} |",
            delays.quantile(0.9)
        );
    }
}
