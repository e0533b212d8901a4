//! One session's terminal: bytes in; screens, history, replies and checkpoints out.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use alacritty_terminal::vte::ansi::NamedColor;
use lumbridge_screen::{Color, Cursor, Modes, Rgb, Row, Screen, Size};

use crate::emulator::capture::Capture;
use crate::emulator::state::{Folder, State};
use crate::emulator::{Emulator, Grids, modes};
use crate::parser::{Parser, with_parser};
use crate::scanner::{Scanner, Token};
use crate::{BadCheckpoint, Event, Transcript, cells, checkpoint, fast_forward, lexer};

/// Its state depends only on what it was fed, never on time or on how the bytes were divided.
pub struct Terminal {
    emulator: Emulator,
    scanner: Scanner,
    /// The last screen's rows, shared with the next where they have not changed.
    rows: Vec<Arc<Row>>,
    same_revision: bool,
    shortcuts: bool,
}

impl Terminal {
    pub fn new(size: Size) -> Self {
        Self::blank_at(size, 0, 0)
    }

    /// A blank terminal in the middle of a stream, for when no checkpoint can be read.
    pub fn blank_at(size: Size, sequence: u64, top_row: u64) -> Self {
        let state = State { top_row, ..State::new(size) };
        let mut emulator = Emulator::new(size, Grids::blank(size), state);
        emulator.sequence = sequence;
        Self {
            emulator,
            scanner: Scanner::default(),
            rows: Vec::new(),
            same_revision: true,
            shortcuts: true,
        }
    }

    pub fn restore(checkpoint: &[u8]) -> Result<Self, BadCheckpoint> {
        let (emulator, scanner, same_revision) = checkpoint::restore(checkpoint)?;
        Ok(Self { emulator, scanner, rows: Vec::new(), same_revision, shortcuts: true })
    }

    /// Sends every byte through the scanner and the parser. This is what tests hold the short ways to.
    pub fn take_no_shortcuts(&mut self) {
        self.shortcuts = false;
    }

    /// False if the checkpoint came from a release whose emulator behaved differently, so that a
    /// replay may give replies that the first playing did not.
    pub fn is_same_revision(&self) -> bool {
        self.same_revision
    }

    /// How much of `bytes` cannot change more than about `cells` cells. Never 0 unless it is empty.
    /// Bytes are no measure of work: three can fill the screen.
    pub fn affordable(&self, bytes: &[u8], cells: usize) -> usize {
        let (size, mut left) = (self.size(), Some(cells));
        let count = |byte| memchr::memchr_iter(byte, bytes).count();
        if (count(0x1b) * size.rows() + count(b'\n')) * size.columns() <= cells {
            return bytes.len();
        }
        let beyond = memchr::memchr2_iter(0x1b, b'\n', bytes).find(|&at| {
            let rows = match lexer::numeric_csi(&bytes[at..]) {
                Some((_, b'm' | b'A'..=b'H')) => 0,
                Some((_, b'K')) => 1,
                _ if bytes[at] == b'\n' => 1,
                _ => size.rows(),
            };
            left = left.and_then(|left| left.checked_sub(rows * size.columns()));
            left.is_none()
        });
        beyond.map_or(bytes.len(), |at| at + 1)
    }

    pub fn checkpoint(&mut self) -> Vec<u8> {
        self.read_guarded(|terminal| checkpoint::save(&terminal.emulator, &terminal.scanner))
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        let (start, end) = (self.sequence(), self.sequence() + bytes.len() as u64);
        while self.sequence() < end {
            let before = self.sequence();
            let rest = &bytes[(before - start) as usize..];
            self.guarded(|terminal| with_parser(|parser| terminal.apply(rest, parser)));
            // Only a panic stops short, and it must not happen at the same byte for ever.
            self.emulator.sequence = self.sequence().max(before + 1);
        }
    }

    fn apply(&mut self, bytes: &[u8], parser: &mut Parser) {
        let emulator = &mut self.emulator;
        let (mut at, mut examined) = (0, 0usize);
        while at < bytes.len() {
            let top_row = emulator.state.top_row;
            if self.shortcuts && self.scanner.is_between_tokens() {
                at += emulator.draw(&bytes[at..], examined.saturating_sub(at));
            }
            if at < bytes.len() && emulator.state.top_row == top_row {
                let (used, token) = self.scanner.next(&bytes[at..]);
                at += used;
                emulator.sequence += used as u64;
                match token {
                    Some(Token::Text(text)) => emulator.text(text),
                    Some(Token::Sequence(sequence)) => emulator.sequence(sequence, parser),
                    Some(Token::Command(body, bell)) => emulator.command(body, bell, parser),
                    Some(Token::DeviceControl(body)) => emulator.device_control(body),
                    None => {}
                }
            }
            let scrolled = emulator.state.top_row != top_row;
            if scrolled && at >= examined && self.shortcuts && self.scanner.is_between_tokens() {
                let outcome = fast_forward::skip(emulator, &bytes[at..], parser);
                examined = at + outcome.examined;
                at += outcome.skipped;
                emulator.sequence += outcome.skipped as u64;
            }
        }
    }

    fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let outcome = catch_unwind(AssertUnwindSafe(|| work(self))).ok();
        if outcome.is_none() {
            self.emulator.discard_cells();
            self.emulator.events.push(Event::Panicked);
        }
        outcome
    }

    /// If the cells cannot be read, blank ones are.
    fn read_guarded<T>(&mut self, read: impl Fn(&mut Self) -> T) -> T {
        self.guarded(&read).unwrap_or_else(|| read(self))
    }

    pub fn resize(&mut self, size: Size) {
        self.guarded(|terminal| terminal.emulator.resize(size));
    }

    /// Readies the terminal for a new program, on the line below what the last one left.
    pub fn start_over(&mut self) {
        self.scanner = Scanner::default();
        self.guarded(|terminal| terminal.emulator.start_over());
    }

    /// Steps over output that was never stored.
    pub fn skip_to(&mut self, sequence: u64) {
        self.scanner = Scanner::default();
        self.emulator.sequence = sequence;
    }

    /// Steps over the numbers of rows that another terminal scrolled off.
    pub fn skip_to_row(&mut self, row: u64) {
        self.emulator.state.top_row = self.top_row().max(row);
    }

    /// What has happened since the last call, in order.
    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.emulator.events)
    }

    /// From now on, keeps the rows that scroll off for `take_history`.
    pub fn capture_history(&mut self) {
        self.capture_rows(0..u64::MAX);
    }

    /// The same for only these rows, so that the others can be skipped.
    pub fn capture_rows(&mut self, wanted: Range<u64>) {
        self.emulator.capture = Capture::Rows { wanted, rows: self.take_history() };
    }

    pub fn take_history(&mut self) -> Vec<Row> {
        match &mut self.emulator.capture {
            Capture::Rows { rows, .. } => std::mem::take(rows),
            _ => Vec::new(),
        }
    }

    /// From now on, keeps only the text of the rows that scroll off, for `take_text`.
    pub fn capture_text(&mut self) {
        self.capture_text_in(String::new());
    }

    /// The same, in the memory of a string that is no longer needed.
    pub fn capture_text_in(&mut self, mut text: String) {
        text.clear();
        let empty = Transcript::starting_at(self.top_row());
        self.emulator.capture = Capture::Text(Transcript { text, ..empty });
    }

    pub fn take_text(&mut self) -> Transcript {
        let empty = Transcript::starting_at(self.top_row());
        match &mut self.emulator.capture {
            Capture::Text(transcript) => std::mem::replace(transcript, empty),
            _ => empty,
        }
    }

    pub fn screen(&mut self) -> Screen {
        self.read_guarded(Self::read_screen)
    }

    fn read_screen(&mut self) -> Screen {
        let (size, emulator) = (self.size(), &mut self.emulator);
        self.rows.resize(size.rows(), Arc::default());
        for index in std::mem::replace(&mut emulator.dirty, size.rows()..0) {
            let row = cells::row(cells::line(emulator.grid(), index), &emulator.state.palette);
            if *self.rows[index] != row {
                self.rows[index] = Arc::new(row);
            }
        }
        let (state, (row, column)) = (&emulator.state, emulator.cursor());
        let set_color = |name: NamedColor| {
            state.palette.get(&(name as usize)).map_or(Color::Default, |&rgb| Color::Rgb(rgb))
        };
        Screen {
            sequence: emulator.sequence,
            size,
            rows: self.rows.clone(),
            cursor: Cursor {
                row,
                column,
                visible: emulator.has_mode(modes::VISIBLE_CURSOR),
                shape: state.cursor_shape,
                blinking: emulator.has_mode(modes::BLINKING_CURSOR),
            },
            modes: emulator.input_modes(),
            title: state.title.clone(),
            top_row: state.top_row + emulator.overflow().len() as u64,
            bells: state.bells,
            foreground: set_color(NamedColor::Foreground),
            background: set_color(NamedColor::Background),
        }
    }

    /// The rows between history and the screen, which come back if the terminal grows.
    pub fn overflow_rows(&self) -> Vec<Row> {
        self.emulator
            .overflow()
            .iter()
            .map(|line| cells::row(line, &self.emulator.state.palette))
            .collect()
    }

    /// Whether the program has ever marked a prompt with OSC 133.
    pub fn marks_prompts(&self) -> bool {
        self.emulator.state.prompts_marked
    }

    /// The primary screen's text rows while the alternate screen covers them; otherwise none.
    pub fn hidden_rows(&self) -> Vec<Row> {
        let Some(grid) = self.emulator.hidden_grid() else { return Vec::new() };
        let row = |index| cells::row(cells::line(grid, index), &self.emulator.state.palette);
        (0..cells::used_rows(grid)).map(row).collect()
    }

    /// The foreground and background that programs are told of when they ask.
    pub fn set_default_colors(&mut self, colors: (Rgb, Rgb)) {
        self.emulator.default_colors = colors;
    }

    /// How much output has been fed.
    pub fn sequence(&self) -> u64 {
        self.emulator.sequence
    }

    /// How many rows have gone to history for good.
    pub fn top_row(&self) -> u64 {
        self.emulator.state.top_row
    }

    pub fn size(&self) -> Size {
        self.emulator.size()
    }

    pub fn modes(&self) -> Modes {
        self.emulator.input_modes()
    }

    pub fn title(&self) -> &str {
        &self.emulator.state.title
    }

    /// Bells and notifications (OSC 9 and 777) so far.
    pub fn bells(&self) -> u64 {
        self.emulator.state.bells
    }

    pub fn folder(&self) -> Option<&Folder> {
        self.emulator.state.folder.as_ref()
    }

    /// The latest OSC 7501 report, such as `state=working:app=codex`.
    pub fn program_status(&self) -> Option<&str> {
        self.emulator.state.program_status.as_deref()
    }

    /// While the program is in the middle of a synchronized update, the sequence where it began.
    pub fn synchronized_since(&self) -> Option<u64> {
        self.emulator.state.synchronized_since
    }
}
