//! The user's own terminal, played by a second emulator on a real PTY.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::{Arc, Condvar, Mutex};

use portable_pty::{CommandBuilder, MasterPty, PtySize};

use super::{DEADLINE, TestHome, processes};

struct Seen {
    parser: vt100::Parser,
    bytes: Vec<u8>,
}

pub struct Terminal {
    master: Box<dyn MasterPty + Send>,
    writer: Box<dyn Write + Send>,
    child: Box<dyn portable_pty::Child + Send + Sync>,
    seen: Arc<(Mutex<Seen>, Condvar)>,
    reader: Option<std::thread::JoinHandle<()>>,
    settings_before: String,
}

fn nonzero(count: u16) -> NonZeroU16 {
    NonZeroU16::new(count).unwrap()
}

impl Terminal {
    /// Runs `lumbridge` in an 80x24 terminal.
    pub fn run(home: &TestHome, arguments: &[&str]) -> Self {
        let pair = portable_pty::native_pty_system().openpty(PtySize::default()).unwrap();
        let settings_before = format!("{:?}", pair.master.get_termios());
        let mut command = CommandBuilder::new(home.bin.join("lumbridge"));
        command.args(arguments);
        command.env_clear();
        home.environment().into_iter().for_each(|(name, value)| command.env(name, value));
        command.env("TERM", "xterm-256color");
        command.cwd(&home.user);
        let child = pair.slave.spawn_command(command).unwrap();
        let seen = Arc::new((
            Mutex::new(Seen { parser: vt100::Parser::default(), bytes: Vec::new() }),
            Condvar::new(),
        ));
        let (mut output, shared) = (pair.master.try_clone_reader().unwrap(), seen.clone());
        let reader = std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                let mut seen = shared.0.lock().unwrap();
                seen.parser.process(&buffer[..length]);
                seen.bytes.extend(&buffer[..length]);
                shared.1.notify_all();
            }
        });
        let writer = pair.master.take_writer().unwrap();
        Self { master: pair.master, writer, child, seen, reader: Some(reader), settings_before }
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn press(&mut self, keys: &str) {
        self.writer.write_all(keys.as_bytes()).unwrap();
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        self.seen.0.lock().unwrap().parser.set_size(nonzero(rows), nonzero(columns));
        self.master.resize(PtySize { rows, cols: columns, ..PtySize::default() }).unwrap();
    }

    #[track_caller]
    fn wait(&self, what: &str, ready: impl Fn(&Seen) -> bool) {
        let (seen, timeout) = self
            .seen
            .1
            .wait_timeout_while(self.seen.0.lock().unwrap(), DEADLINE, |seen| !ready(seen))
            .unwrap();
        let screen = seen.parser.screen().contents();
        drop(seen);
        assert!(!timeout.timed_out(), "timed out waiting for {what} on:\n{screen}");
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, ready: impl Fn(&vt100::Screen) -> bool) {
        self.wait(what, |seen| ready(seen.parser.screen()));
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        self.wait_until(text, |screen| screen.contents().contains(text));
    }

    /// For sequences that this emulator does not know.
    #[track_caller]
    pub fn wait_for_bytes(&self, sequence: &str) {
        self.wait(&format!("{sequence:?}"), |seen| {
            String::from_utf8_lossy(&seen.bytes).contains(sequence)
        });
    }

    pub fn screen(&self) -> vt100::Screen {
        self.seen.0.lock().unwrap().parser.screen().clone()
    }

    pub fn written(&self) -> String {
        String::from_utf8_lossy(&self.seen.0.lock().unwrap().bytes).into_owned()
    }

    /// Waits for the command to end, checks that it left the terminal as it found it, and returns
    /// its status.
    #[track_caller]
    pub fn finish(&mut self) -> u32 {
        processes::wait_for_end(self.pid());
        let status = self.child.wait().unwrap().exit_code();
        self.reader.take().unwrap().join().unwrap();
        assert_eq!(format!("{:?}", self.master.get_termios()), self.settings_before);
        let (screen, fresh) = (self.screen(), vt100::Parser::default());
        assert!(!screen.alternate_screen() && !screen.hide_cursor());
        assert_eq!(screen.input_mode_formatted(), fresh.screen().input_mode_formatted());
        assert_eq!(screen.attributes_formatted(), fresh.screen().attributes_formatted());
        status
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.reader.is_some() {
            processes::signal(self.pid(), rustix::process::Signal::KILL);
            let _ = self.child.wait();
        }
    }
}
