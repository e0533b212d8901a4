//! The scripted agent's screen and keyboard.

use std::cell::RefCell;
use std::io::Write;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::stdio::stdin;
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};

const SHOWN_LINES: usize = 12;
const RULE: &str = "────────────────────";

pub enum Input {
    /// A key or a whole paste.
    Text(String),
    Enter,
    Escape,
    Clear,
}

pub struct Interface {
    settings: Termios,
    lines: Vec<String>,
    unread: Vec<u8>,
    drawn: RefCell<String>,
}

impl Interface {
    pub fn open() -> Self {
        let settings = tcgetattr(stdin()).expect("a terminal");
        let mut raw = settings.clone();
        raw.make_raw();
        tcsetattr(stdin(), OptionalActions::Now, &raw).expect("a terminal");
        print!("\x1b[?2004h");
        extern "C" fn interrupt(_: libc::c_int) {}
        // SAFETY: the handler does nothing.
        unsafe { libc::signal(libc::SIGWINCH, interrupt as *const () as libc::sighandler_t) };
        Self { settings, lines: Vec::new(), unread: Vec::new(), drawn: RefCell::default() }
    }

    pub fn print(&mut self, text: &str) {
        self.lines.extend(text.lines().map(|line| line.chars().take(80).collect()));
        self.lines.drain(..self.lines.len().saturating_sub(SHOWN_LINES));
    }

    pub fn draw_input(&self, draft: &str, footer: &str) {
        let shown: String = draft.replace('\n', " ").chars().take(60).collect();
        let shown = if draft.is_empty() { "\x1b[2mAsk me\x1b[m" } else { &shown };
        self.draw(&format!("{RULE}\n> {shown}\n{RULE}\n{footer}"));
    }

    /// The transcript, and this below it.
    pub fn draw(&self, below: &str) {
        let text = format!("{}\n{below}", self.lines.join("\n")).replace('\n', "\r\n");
        self.drawn.replace(text);
        self.draw_again();
    }

    fn draw_again(&self) {
        print!("\x1b[?2026h\x1b[H\x1b[J{}\x1b[?2026l", self.drawn.borrow());
        let _ = std::io::stdout().flush();
    }

    fn fill(&mut self) {
        // As real agents do after a resize.
        while poll(&mut [PollFd::new(&stdin(), PollFlags::IN)], None) == Err(Errno::INTR) {
            self.draw_again();
        }
        let mut buffer = [0; 4096];
        match rustix::io::read(stdin(), &mut buffer) {
            Ok(length @ 1..) => self.unread.extend(&buffer[..length]),
            _ => std::process::exit(1),
        }
    }

    pub fn read(&mut self) -> Input {
        if self.unread.is_empty() {
            self.fill();
        }
        if self.unread.starts_with(b"\x1b[200~") {
            loop {
                if let Some(end) = self.unread.windows(6).position(|bytes| bytes == b"\x1b[201~") {
                    let paste: Vec<u8> = self.unread.drain(..end + 6).collect();
                    return Input::Text(String::from_utf8_lossy(&paste[6..end]).into_owned());
                }
                self.fill();
            }
        }
        match self.unread.remove(0) {
            b'\r' => Input::Enter,
            0x1b => Input::Escape,
            0x03 | 0x15 => Input::Clear,
            byte => Input::Text(char::from(byte).into()),
        }
    }

    /// Returns false if Escape is pressed first. Other input is kept.
    pub fn wait_for(&mut self, file: &str) -> bool {
        while !std::path::Path::new(file).exists() {
            let (input, pause) = (stdin(), Timespec { tv_sec: 0, tv_nsec: 2_000_000 });
            if poll(&mut [PollFd::new(&input, PollFlags::IN)], Some(&pause)) == Ok(1) {
                self.fill();
            }
            if self.unread.pop_if(|byte| *byte == 0x1b).is_some() {
                return false;
            }
        }
        true
    }
}

impl Drop for Interface {
    fn drop(&mut self) {
        print!("\x1b[?2004l\x1b]7501;state=clear\x1b\\\r\n");
        let _ = std::io::stdout().flush();
        let _ = tcsetattr(stdin(), OptionalActions::Now, &self.settings);
    }
}
