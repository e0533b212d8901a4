//! A terminal program that keeps its own account of what it was given and what it wrote, for the
//! chaos rounds. It prints without pause, and asks its terminal a question now and then.
//!
//! | File | Holds |
//! |---|---|
//! | `PREFIX.starts` | A line for each run: its pid, and the descriptors that it inherited |
//! | `PREFIX.RUN.in` | Every byte that it read |
//! | `PREFIX.RUN.out` | Every byte that it wrote, noted before the write |
//! | `PREFIX.RUN.size` | Its terminal's columns when it read `last` |
//!
//! It takes the lines `line NAME COUNT ...`, which prints that many lines, `last` and `exit STATUS`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustix::termios::{self, OptionalActions};

const TICK: Duration = Duration::from_millis(25);
const QUERY: &str = "\x1b[5n";
const REPLY: &str = "\x1b[0n";
/// So that one write stays under 8 KiB, which is all that a kill can part from its note.
const LINES_PER_WRITE: usize = 50;

struct Pen {
    notes: File,
    terminal: File,
}

impl Pen {
    fn write(&mut self, text: &str) -> io::Result<()> {
        self.notes.write_all(text.as_bytes())?;
        self.terminal.write_all(text.as_bytes())
    }
}

fn take(pen: &Mutex<Pen>) -> MutexGuard<'_, Pen> {
    pen.lock().unwrap_or_else(PoisonError::into_inner)
}

fn append(path: String) -> io::Result<File> {
    File::options().create(true).append(true).open(path)
}

/// Less the one that lists them.
fn inherited() -> io::Result<Vec<String>> {
    let entries: Vec<_> = std::fs::read_dir("/dev/fd")?.flatten().map(|it| it.path()).collect();
    let open = entries.iter().filter(|path| path.symlink_metadata().is_ok());
    Ok(open.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect())
}

fn tick(pen: &Mutex<Pen>) -> io::Result<()> {
    for tick in 0u64.. {
        let query = if tick % 8 == 7 { QUERY } else { "" };
        take(pen).write(&format!("tick {tick}{query}\r\n"))?;
        std::thread::sleep(TICK);
    }
    Ok(())
}

fn flood(pen: &Mutex<Pen>, name: &str, count: usize) -> io::Result<()> {
    let line =
        |at: usize| format!("\x1b[3{}m{name}\x1b[m {at} é日 {}\r\n", at % 8, "ab".repeat(at % 40));
    (0..count).step_by(LINES_PER_WRITE).try_for_each(|first| {
        let text: String = (first..count.min(first + LINES_PER_WRITE)).map(line).collect();
        take(pen).write(&text)
    })
}

fn main() -> io::Result<()> {
    let descriptors = inherited()?.join(" ");
    let prefix = std::env::args().nth(1).ok_or(io::ErrorKind::InvalidInput)?;
    let mut settings = termios::tcgetattr(io::stdin())?;
    settings.make_raw();
    termios::tcsetattr(io::stdin(), OptionalActions::Now, &settings)?;

    let starts = format!("{prefix}.starts");
    let run = std::fs::read_to_string(&starts).unwrap_or_default().lines().count() + 1;
    let mut heard = append(format!("{prefix}.{run}.in"))?;
    let terminal = File::from(rustix::io::dup(io::stdout())?);
    let pen = Arc::new(Mutex::new(Pen { notes: append(format!("{prefix}.{run}.out"))?, terminal }));
    append(starts)?.write_all(format!("{} {descriptors}\n", std::process::id()).as_bytes())?;
    let ticker = pen.clone();
    std::thread::spawn(move || tick(&ticker));

    let (mut pending, mut buffer) = (String::new(), vec![0; 64 * 1024]);
    while let length @ 1.. = io::stdin().read(&mut buffer)? {
        heard.write_all(&buffer[..length])?;
        pending += &String::from_utf8_lossy(&buffer[..length]);
        while let Some(end) = pending.find('\n') {
            let line = pending.drain(..=end).collect::<String>().replace(REPLY, "");
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["line", name, count, ..] => flood(&pen, name, count.parse().unwrap_or(0))?,
                ["last"] => {
                    let columns = termios::tcgetwinsize(io::stdin())?.ws_col;
                    let new = format!("{prefix}.{run}.new");
                    std::fs::write(&new, columns.to_string())?;
                    std::fs::rename(new, format!("{prefix}.{run}.size"))?;
                }
                ["exit", status] => {
                    let _whole = take(&pen);
                    std::process::exit(status.parse().unwrap_or(1));
                }
                _ => {}
            }
        }
    }
    Ok(())
}
