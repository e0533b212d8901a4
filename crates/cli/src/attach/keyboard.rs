//! Cuts what the user's terminal sends into keys, keeping each one's bytes to pass on unchanged.

use std::collections::VecDeque;

use lumbridge_screen::keys::{Chord, Key, Modifiers};
use lumbridge_screen::{Rgb, paste};

/// No key or report is longer. More is passed on as it is.
const MAX_SEQUENCE_BYTES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// A character carries its own case, and no Shift.
    Key(Chord),
    /// Part of a bracketed paste, in which nothing is a command.
    Paste,
    /// The terminal's answer about its default colours.
    Foreground(Rgb),
    Background(Rgb),
    /// A mouse or focus report, a key's release, or a key that `attach` has no use for.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    pub meaning: Meaning,
    pub bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Keyboard {
    pub inputs: VecDeque<Input>,
    unfinished: Vec<u8>,
    pasting: bool,
}

impl Keyboard {
    pub fn push(&mut self, bytes: &[u8]) {
        let mut pending = std::mem::take(&mut self.unfinished);
        pending.extend_from_slice(bytes);
        let mut rest = &pending[..];
        while !rest.is_empty()
            && let Some((length, meaning)) = self.next(rest)
        {
            self.inputs.push_back(Input { meaning, bytes: rest[..length].to_vec() });
            rest = &rest[length..];
        }
        self.unfinished = rest.to_vec();
    }

    /// Whether `give_up` should be called if no more comes soon.
    pub fn is_waiting(&self) -> bool {
        !self.unfinished.is_empty() && !self.pasting
    }

    /// What looked like the start of a sequence was a key of its own, such as Alt+[.
    pub fn give_up(&mut self) {
        self.inputs.push_back(Input {
            meaning: Meaning::Other,
            bytes: std::mem::take(&mut self.unfinished),
        });
    }

    fn next(&mut self, bytes: &[u8]) -> Option<(usize, Meaning)> {
        if self.pasting || bytes.starts_with(paste::BEGIN) {
            let end = bytes.windows(paste::END.len()).position(|window| window == paste::END);
            self.pasting = end.is_none();
            let split_marker =
                (1..paste::END.len()).rfind(|&length| bytes.ends_with(&paste::END[..length]));
            let length =
                end.map_or(bytes.len() - split_marker.unwrap_or(0), |end| end + paste::END.len());
            return (length > 0).then_some((length, Meaning::Paste));
        }
        let window = &bytes[..bytes.len().min(MAX_SEQUENCE_BYTES)];
        let decoded = match window {
            [0x1b, b'[', body @ ..] => {
                let end = body.iter().position(|byte| !(0x20..0x40).contains(byte));
                end.map(|end| match body[end] {
                    last @ 0x40..0x7f => (end + 3, csi(&body[..end], last)),
                    _ => (end + 2, Meaning::Other),
                })
            }
            [0x1b, b'O', last @ 0x40..0x7f, ..] => Some((3, csi(b"", *last))),
            [0x1b, b']', ..] if b"\x1b]1".starts_with(&window[..window.len().min(3)]) => {
                color_report(window)
            }
            _ => character(window),
        };
        decoded.or((bytes.len() >= MAX_SEQUENCE_BYTES).then_some((1, Meaning::Other)))
    }
}

fn key(key: Key, modifiers: Modifiers) -> Meaning {
    Meaning::Key(Chord::new(key, modifiers))
}

fn from_code_point(code: u32, modifiers: Modifiers) -> Meaning {
    match (code, char::from_u32(code)) {
        (9, _) => key(Key::Tab, modifiers),
        (10 | 13, _) => key(Key::Enter, modifiers),
        (27, _) => key(Key::Escape, modifiers),
        (127, _) => key(Key::Backspace, modifiers),
        (0, _) => key(Key::Character(' '), Modifiers::CTRL),
        (..32, _) => {
            key(Key::Character(char::from(code as u8 + 0x40).to_ascii_lowercase()), Modifiers::CTRL)
        }
        // The kitty protocol's keys with no character, such as Shift itself.
        (0xe000..0xf900, _) | (_, None) => Meaning::Other,
        (_, Some(character)) => key(Key::Character(character), modifiers - Modifiers::SHIFT),
    }
}

fn character(bytes: &[u8]) -> Option<(usize, Meaning)> {
    let bytes = &bytes[..bytes.len().min(4)];
    match bytes.utf8_chunks().next()?.valid().chars().next() {
        Some(character) => {
            Some((character.len_utf8(), from_code_point(character.into(), Modifiers::empty())))
        }
        None => str::from_utf8(bytes).err()?.error_len().map(|length| (length, Meaning::Other)),
    }
}

fn csi(parameters: &[u8], last: u8) -> Meaning {
    let parameters = str::from_utf8(parameters).unwrap_or_default();
    let number = |field: usize, part: usize| -> Option<u32> {
        parameters.split(';').nth(field)?.split(':').nth(part)?.parse().ok()
    };
    if number(1, 1) == Some(3) || parameters.starts_with(['<', '?']) {
        return Meaning::Other;
    }
    let modifiers =
        Modifiers::from_bits_truncate(number(1, 0).unwrap_or(1).saturating_sub(1) as u8);
    let named = match (last, number(0, 0)) {
        (b'u', Some(code)) => {
            let shifted = char::from_u32(code).filter(|_| modifiers == Modifiers::SHIFT).map(
                |base| match base {
                    '/' => '?',
                    _ => base.to_ascii_uppercase(),
                },
            );
            return from_code_point(
                number(0, 1).or(shifted.map(u32::from)).unwrap_or(code),
                modifiers,
            );
        }
        (b'~', Some(27)) => return from_code_point(number(2, 0).unwrap_or(0), modifiers),
        (b'A', _) => Key::Up,
        (b'B', _) => Key::Down,
        (b'H', _) | (b'~', Some(1 | 7)) => Key::Home,
        (b'F', _) | (b'~', Some(4 | 8)) => Key::End,
        (b'~', Some(5)) => Key::PageUp,
        (b'~', Some(6)) => Key::PageDown,
        _ => return Meaning::Other,
    };
    key(named, modifiers)
}

/// `OSC 11 ; rgb:RRRR/GGGG/BBBB`, ended by BEL or ST.
fn color_report(bytes: &[u8]) -> Option<(usize, Meaning)> {
    let end = 2 + bytes[2..].iter().position(|&byte| byte == 0x07 || byte == b'\\')?;
    let parse = || {
        let (which, color) =
            str::from_utf8(&bytes[2..end]).ok()?.trim_end_matches('\x1b').split_once(";rgb")?;
        let mut levels = color
            .split_once(':')?
            .1
            .split('/')
            .map(|level| u8::from_str_radix(level.get(..2)?, 16).ok());
        let rgb = Rgb(levels.next()??, levels.next()??, levels.next()??);
        Some(if which == "10" { Meaning::Foreground(rgb) } else { Meaning::Background(rgb) })
    };
    Some(parse().map_or((1, Meaning::Other), |meaning| (end + 1, meaning)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meanings(reads: &[&[u8]]) -> Vec<String> {
        let mut keyboard = Keyboard::default();
        reads.iter().for_each(|read| keyboard.push(read));
        let passed: Vec<u8> =
            keyboard.inputs.iter().flat_map(|input| input.bytes.clone()).collect();
        assert_eq!(passed, reads.concat());
        let describe = |input: &Input| match input.meaning {
            Meaning::Key(chord) => chord.to_string(),
            other => format!("{other:?}"),
        };
        keyboard.inputs.iter().map(describe).collect()
    }

    #[test]
    fn the_prefix_is_known_in_every_encoding() {
        let reads: [&[u8]; 5] = [b"\x1c", b"\x1b[92;5u", b"\x1b[92;", b"133:1u", b"\x1b[27;5;92~"];
        assert_eq!(meanings(&reads), ["ctrl-\\"; 4]);
        assert_eq!(meanings(&[b"\x1b[92;5:3u\x1b[57441;2u\x1b[47;2u"]), ["Other", "Other", "?"]);
    }

    #[test]
    fn nothing_in_a_paste_is_a_key() {
        assert_eq!(meanings(&[b"\x1b[200~a\x1cd\x1b", b"[201~q"]), ["Paste", "Paste", "q"]);
    }

    #[test]
    fn escape_and_odd_bytes_pass_at_once() {
        assert_eq!(
            meanings(&[b"\x1b", b"\xff\xc3", b"\xa9\x1bOA"]),
            ["escape", "Other", "é", "up"]
        );
    }

    #[test]
    fn a_color_report_is_read() {
        assert_eq!(
            meanings(&[b"\x1b]11;rgb:ff", b"ff/8080/0000\x1b\\"]),
            ["Background(Rgb(255, 128, 0))"]
        );
    }
}
