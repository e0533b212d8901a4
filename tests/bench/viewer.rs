//! A client in a 120x40 terminal, and the times of its echoes.

use std::io::{Read, Write};
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use crate::measure::Samples;

const KEYS: usize = 400;

/// A program whose echoes are slow gets fewer keys.
const TYPING: Duration = Duration::from_secs(7);

/// What `Viewer::echo_times` types into.
pub const ECHOING: &str = "stty raw -echo; printf READY; exec cat";

/// Killed when it is dropped.
pub struct Viewer {
    client: Box<dyn Child + Send + Sync>,
    screen: Box<dyn Read + Send>,
    keyboard: Box<dyn Write + Send>,
    _terminal: Box<dyn MasterPty + Send>,
}

impl Viewer {
    /// It gets only the variables that `attach` sets.
    pub fn start(attach: &Command) -> Self {
        let size = PtySize { rows: 40, cols: 120, ..PtySize::default() };
        let pair = portable_pty::native_pty_system().openpty(size).unwrap();
        let mut command = CommandBuilder::new(attach.get_program());
        command.args(attach.get_args());
        command.env_clear();
        attach.get_envs().for_each(|(name, value)| command.env(name, value.unwrap()));
        command.cwd(attach.get_current_dir().unwrap());
        Self {
            client: pair.slave.spawn_command(command).unwrap(),
            screen: pair.master.try_clone_reader().unwrap(),
            keyboard: pair.master.take_writer().unwrap(),
            _terminal: pair.master,
        }
    }

    /// Reads until the client has written this.
    pub fn wait_for(&mut self, text: &[u8]) {
        let (mut seen, mut buffer) = (Vec::new(), [0; 4096]);
        while !seen.windows(text.len()).any(|window| window == text) {
            seen.drain(..seen.len().saturating_sub(text.len()));
            let length = self.screen.read(&mut buffer).unwrap();
            assert!(length > 0, "the client has ended");
            seen.extend_from_slice(&buffer[..length]);
        }
    }

    pub fn pid(&self) -> u32 {
        self.client.process_id().unwrap()
    }

    /// Throws away what the client writes until it ends, and returns how many bytes that was.
    pub fn read_to_end(mut self) -> u64 {
        discard(&mut self.screen)
    }

    /// From now on a thread reads what the client writes, as fast as it comes.
    pub fn keep_reading(&mut self) {
        let mut screen = std::mem::replace(&mut self.screen, Box::new(std::io::empty()));
        std::thread::spawn(move || discard(&mut screen));
    }

    /// As `type_keys`, once `ECHOING` has started.
    pub fn echo_times(mut self, gap: Duration) -> Samples {
        self.wait_for(b"READY");
        sleep(Duration::from_millis(300));
        self.type_keys(gap)
    }

    /// Milliseconds from each key to its echo.
    pub fn type_keys(&mut self, gap: Duration) -> Samples {
        let began = Instant::now();
        // None of these can be part of an escape sequence that any client writes.
        let keys = b"vwxyz".iter().cycle().take(KEYS).take_while(|_| began.elapsed() < TYPING);
        let times = keys.map(|&key| {
            sleep(gap);
            let start = Instant::now();
            self.keyboard.write_all(&[key]).unwrap();
            self.wait_for(&[key]);
            start.elapsed().as_secs_f64() * 1e3
        });
        Samples(times.collect())
    }
}

fn discard(screen: &mut dyn Read) -> u64 {
    let (mut buffer, mut total) = (vec![0; 64 * 1024], 0);
    while let Ok(length @ 1..) = screen.read(&mut buffer) {
        total += length as u64;
    }
    total
}

impl Drop for Viewer {
    fn drop(&mut self) {
        let _ = (self.client.kill(), self.client.wait());
    }
}
