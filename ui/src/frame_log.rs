//! Writes what each frame cost to the file that `LUMBRIDGE_FRAME_LOG` names, for benchmarks.

use std::cell::RefCell;
use std::fs::File;
use std::io::Write;
use std::time::{Duration, SystemTime};

/// The terminals' share of one frame. Times are CPU times.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frame {
    /// Those whose screen has come.
    pub panels: u32,
    /// It shows the answer to a key.
    pub echo: bool,
    /// Turning cells into glyphs and rectangles.
    pub own: Duration,
    /// Handing those to Floem's renderer. The software renderer draws them there and then.
    pub renderer: Duration,
}

thread_local! {
    static LOG: RefCell<Option<File>> = RefCell::new(open());
}

fn open() -> Option<File> {
    let path = std::env::var_os("LUMBRIDGE_FRAME_LOG")?;
    let file = File::options().create(true).append(true).open(path);
    file.inspect_err(|error| eprintln!("warning: cannot open LUMBRIDGE_FRAME_LOG: {error}")).ok()
}

/// One line of six numbers: the time since the Unix epoch, the panels painted, 1 for an echo, and
/// the CPU time of our code, of the renderer, and of the window's thread so far. Times are in µs.
pub fn record(frame: Frame, thread_cpu: Duration) {
    let [own, renderer, thread] =
        [frame.own, frame.renderer, thread_cpu].map(|time| time.as_micros());
    note(format_args!("{} {} {own} {renderer} {thread}", frame.panels, u8::from(frame.echo)));
}

/// One line: the time since the Unix epoch, in µs, and what has just been painted.
pub fn note(what: std::fmt::Arguments<'_>) {
    LOG.with_borrow_mut(|log| {
        let Some(file) = log else { return };
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
        if let Err(error) = file.write_all(format!("{now} {what}\n").as_bytes()) {
            eprintln!("warning: cannot write LUMBRIDGE_FRAME_LOG: {error}");
            *log = None;
        }
    });
}
