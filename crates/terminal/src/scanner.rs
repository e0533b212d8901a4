//! Cuts output into whole characters and whole escape sequences.
//!
//! The emulator's parser is private and unbounded. It is given only whole sequences, so it holds
//! nothing between them, and what is half read lives here, where a checkpoint can reach it.

use serde::{Deserialize, Serialize};

const ESCAPE: u8 = 0x1b;
const BELL: u8 = 0x07;
const CANCEL: u8 = 0x18;
const SUBSTITUTE: u8 = 0x1a;

/// Longer sequences and strings are dropped whole.
const MAX_SEQUENCE_BYTES: usize = 256;
const MAX_STRING_BYTES: usize = 4096;
const MAX_CLIPBOARD_BYTES: usize = 256 * 1024;

/// Bounds the bytes that are searched again after each invalid one.
const TEXT_WINDOW_BYTES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// Characters and controls. A line feed can only be the last.
    Text(&'a str),
    /// A whole ESC or CSI sequence.
    Sequence(&'a [u8]),
    /// The body of an operating system command, and whether BEL ended it.
    Command(&'a [u8], bool),
    /// The body of a device control string.
    DeviceControl(&'a [u8]),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    #[default]
    Ground,
    Character,
    Escape,
    Csi,
    Command,
    DeviceControl,
    /// APC, PM, SOS and overlong device control strings.
    Ignored,
    OverlongCommand,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scanner {
    state: State,
    pending: Vec<u8>,
    /// The last token, when it had to be put together from pieces.
    #[serde(skip)]
    finished: Vec<u8>,
}

impl Scanner {
    pub fn is_between_tokens(&self) -> bool {
        self.state == State::Ground
    }

    /// Whether reading could have left it so: a new one, given what this holds, comes to the same.
    pub fn is_sound(&self) -> bool {
        let opening: &[u8] = match self.state {
            State::Ignored | State::OverlongCommand => return self.pending.is_empty(),
            State::Command => b"\x1b]",
            State::DeviceControl => b"\x1bP",
            _ => b"",
        };
        let (mut again, bytes) = (Self::default(), [opening, &self.pending[..]].concat());
        let mut at = 0;
        while at < bytes.len() {
            at += again.next(&bytes[at..]).0;
        }
        again.state == self.state && again.pending == self.pending
    }

    /// Reads from the start of `input`, which is not empty. Returns how many bytes were used.
    pub fn next<'a>(&'a mut self, input: &'a [u8]) -> (usize, Option<Token<'a>>) {
        match self.state {
            State::Ground => self.ground(input),
            State::Character => self.character(input[0]),
            State::Escape | State::Csi => self.sequence(input),
            _ => self.string(input),
        }
    }

    fn ground<'a>(&'a mut self, input: &'a [u8]) -> (usize, Option<Token<'a>>) {
        if input[0] == ESCAPE {
            if let Some(length) = whole_csi(input) {
                return (length, Some(Token::Sequence(&input[..length])));
            }
            self.begin_escape();
            return (1, None);
        }
        let window = &input[..input.len().min(TEXT_WINDOW_BYTES)];
        let end = memchr::memchr2(ESCAPE, b'\n', window)
            .map_or(window.len(), |at| at + usize::from(window[at] == b'\n'));
        let text = str::from_utf8(&window[..end])
            .or_else(|error| str::from_utf8(&window[..error.valid_up_to()]))
            .unwrap_or_default();
        if text.is_empty() {
            self.state = State::Character;
            return self.character(input[0]);
        }
        (text.len(), Some(Token::Text(text)))
    }

    fn character(&mut self, byte: u8) -> (usize, Option<Token<'_>>) {
        self.pending.push(byte);
        let used = match str::from_utf8(&self.pending) {
            Err(error) if error.error_len().is_none() => return (1, None),
            // The byte that spoiled a character may begin the next one.
            Err(_) => usize::from(self.pending.len() == 1),
            Ok(_) => 1,
        };
        (used, Some(Token::Text(str::from_utf8(self.finish()).unwrap_or("\u{fffd}"))))
    }

    fn sequence<'a>(&'a mut self, input: &'a [u8]) -> (usize, Option<Token<'a>>) {
        let byte = input[0];
        let opens = self.state == State::Escape && self.pending.len() == 1;
        match byte {
            ESCAPE => self.begin_escape(),
            CANCEL | SUBSTITUTE => self.enter(State::Ground),
            // Controls act at once, even in the middle of a sequence.
            ..0x20 => return (1, str::from_utf8(&input[..1]).ok().map(Token::Text)),
            0x7f.. => {}
            b']' if opens => self.enter(State::Command),
            b'P' if opens => self.enter(State::DeviceControl),
            b'X' | b'^' | b'_' if opens => self.enter(State::Ignored),
            b'[' if opens => {
                self.pending.push(byte);
                self.state = State::Csi;
            }
            _ => {
                if self.pending.len() <= MAX_SEQUENCE_BYTES {
                    self.pending.push(byte);
                }
                if byte >= if self.state == State::Csi { 0x40 } else { 0x30 } {
                    let bytes = self.finish();
                    return (
                        1,
                        (bytes.len() <= MAX_SEQUENCE_BYTES).then_some(Token::Sequence(bytes)),
                    );
                }
            }
        }
        (1, None)
    }

    fn string(&mut self, input: &[u8]) -> (usize, Option<Token<'_>>) {
        let bell_ends = matches!(self.state, State::Command | State::OverlongCommand);
        let end = input.iter().position(|&byte| {
            matches!(byte, ESCAPE | CANCEL | SUBSTITUTE) || (bell_ends && byte == BELL)
        });
        if matches!(self.state, State::Command | State::DeviceControl) {
            let body = input[..end.unwrap_or(input.len())].iter().filter(|&&byte| byte >= 0x20);
            self.pending.extend(body.take(MAX_CLIPBOARD_BYTES + 1));
            let clipboard = self.pending.starts_with(b"52;");
            if self.pending.len() > if clipboard { MAX_CLIPBOARD_BYTES } else { MAX_STRING_BYTES } {
                self.enter(if bell_ends { State::OverlongCommand } else { State::Ignored });
            }
        }
        let Some(end) = end else {
            return (input.len(), None);
        };
        let kind = self.state;
        self.finish();
        if input[end] == ESCAPE {
            self.begin_escape();
        }
        let token = match (kind, input[end]) {
            (_, CANCEL | SUBSTITUTE) => None,
            (State::Command, last) => Some(Token::Command(&self.finished, last == BELL)),
            (State::DeviceControl, _) => Some(Token::DeviceControl(&self.finished)),
            _ => None,
        };
        (end + 1, token)
    }

    fn enter(&mut self, state: State) {
        self.state = state;
        self.pending.clear();
        self.pending.shrink_to(MAX_STRING_BYTES);
    }

    fn begin_escape(&mut self) {
        self.enter(State::Escape);
        self.pending.push(ESCAPE);
    }

    fn finish(&mut self) -> &[u8] {
        std::mem::swap(&mut self.pending, &mut self.finished);
        self.enter(State::Ground);
        &self.finished
    }
}

/// The length of the plain CSI sequence that `input` starts with, if all of it is there.
pub fn whole_csi(input: &[u8]) -> Option<usize> {
    let body = input.strip_prefix(b"\x1b[")?;
    let at =
        body.iter().take(MAX_SEQUENCE_BYTES - 2).position(|byte| !matches!(byte, 0x20..0x40))?;
    matches!(body[at], 0x40..0x7f).then_some(at + 3)
}
