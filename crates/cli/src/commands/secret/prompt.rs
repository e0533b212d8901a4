//! Reads a value from the terminal without showing it. A password prompt would stop at the first line
//! of a pasted key, and leave the rest to be run by the shell.

use std::io::{self, Write};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};

/// A paste's next line comes sooner, and a typist's later.
const PASTE_GAP: Timespec = Timespec { tv_sec: 0, tv_nsec: 30_000_000 };

const INTERRUPT: u8 = 0x03;
const END: u8 = 0x04;
const BACKSPACE: u8 = 0x08;
const ERASE_ALL: u8 = 0x15;
const DELETE: u8 = 0x7f;

/// Fills `value` up to its capacity. Returns false after Ctrl-C.
pub fn read(question: &str, value: &mut Vec<u8>) -> io::Result<bool> {
    let before = tcgetattr(io::stdin())?;
    let mut raw = before.clone();
    raw.make_raw();
    tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
    let _ = write!(io::stderr(), "{question}");
    let typed = take_keys(value);
    tcsetattr(io::stdin(), OptionalActions::Now, &before)?;
    let _ = writeln!(io::stderr());
    typed
}

fn take_keys(value: &mut Vec<u8>) -> io::Result<bool> {
    let (stdin, mut key) = (io::stdin(), [0]);
    loop {
        let last = key[0];
        if rustix::io::retry_on_intr(|| rustix::io::read(&stdin, &mut key))? == 0 {
            return Ok(false);
        }
        match key[0] {
            INTERRUPT => return Ok(false),
            END => return Ok(true),
            ERASE_ALL => value.clear(),
            // Back to the first byte of the last character.
            BACKSPACE | DELETE => while value.pop().is_some_and(|byte| byte & 0xc0 == 0x80) {},
            b'\n' if last == b'\r' => {}
            _ if value.len() == value.capacity() => {}
            b'\r' => value.push(b'\n'),
            byte => value.push(byte),
        }
        if matches!(key[0], b'\r' | b'\n')
            && poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&PASTE_GAP))? == 0
        {
            return Ok(true);
        }
    }
}
