//! Encodes keys as xterm does, or as the kitty keyboard protocol does when the program asked.

use super::{Key, KeyAction, KeyEvent, Modifiers};
use crate::{ModeFlags, Modes};

const DISAMBIGUATE: u8 = 1;
const EVENT_TYPES: u8 = 1 << 1;
const ALTERNATE_KEYS: u8 = 1 << 2;
const ALL_KEYS: u8 = 1 << 3;
const ASSOCIATED_TEXT: u8 = 1 << 4;

/// The protocol's private-use code for F13; later function keys follow it.
const KITTY_F13: u32 = 57376;

/// The bytes for a key. Empty when the program did not ask to hear of this event.
pub fn encode(event: KeyEvent, modes: Modes) -> Vec<u8> {
    let kitty = modes.kitty_keyboard;
    if event.action == KeyAction::Release && kitty & EVENT_TYPES == 0 {
        return Vec::new();
    }
    let text = if kitty & (DISAMBIGUATE | EVENT_TYPES | ALL_KEYS) != 0 {
        encode_kitty(event, modes)
    } else {
        encode_legacy(event, modes)
    };
    text.into_bytes()
}

/// The number and final character that both encodings use for a key with no code point.
fn functional(key: Key) -> Option<(u32, char)> {
    const F5_TO_F12: [u32; 8] = [15, 17, 18, 19, 20, 21, 23, 24];
    Some(match key {
        Key::Up => (1, 'A'),
        Key::Down => (1, 'B'),
        Key::Right => (1, 'C'),
        Key::Left => (1, 'D'),
        Key::End => (1, 'F'),
        Key::Home => (1, 'H'),
        Key::Insert => (2, '~'),
        Key::Delete => (3, '~'),
        Key::PageUp => (5, '~'),
        Key::PageDown => (6, '~'),
        Key::Function(number @ 1..=4) => (1, char::from(b'O' + number)),
        Key::Function(number @ 5..=12) => (F5_TO_F12[usize::from(number - 5)], '~'),
        _ => return None,
    })
}

fn code_point(key: Key) -> u32 {
    match key {
        Key::Character(character) => character.into(),
        Key::Enter => 13,
        Key::Tab => 9,
        Key::Backspace => 127,
        Key::Function(number) => KITTY_F13 + u32::from(number.saturating_sub(13)),
        _ => 27,
    }
}

fn control_character(character: char) -> Option<char> {
    Some(char::from(match character {
        'a'..='z' | '@'..='_' => character as u8 & 0x1f,
        ' ' | '2' => 0,
        '3'..='7' => character as u8 - b'3' + 0x1b,
        '/' | '-' => 0x1f,
        '~' => 0x1e,
        '8' | '?' => 0x7f,
        _ => return None,
    }))
}

fn encode_legacy(event: KeyEvent, modes: Modes) -> String {
    let (mut key, mut modifiers) = (event.chord.key, event.chord.modifiers);
    // terminfo knows F13 to F24 as Shift and F25 on as Ctrl with the first twelve.
    if let Key::Function(number @ 13..) = key {
        key = Key::Function((number - 1) % 12 + 1);
        modifiers |= if number <= 24 { Modifiers::SHIFT } else { Modifiers::CTRL };
    }
    let parameter = modifiers.bits() + 1;
    if let Some((number, last)) = functional(key) {
        let application = modes.flags.contains(ModeFlags::APPLICATION_CURSOR);
        return match (modifiers.is_empty(), last) {
            (false, _) => format!("\x1b[{number};{parameter}{last}"),
            (true, '~') => format!("\x1b[{number}~"),
            (true, 'P'..='S') => format!("\x1bO{last}"),
            (true, _) if application => format!("\x1bO{last}"),
            (true, _) => format!("\x1b[{last}"),
        };
    }
    let shift = modifiers.contains(Modifiers::SHIFT);
    let ctrl = modifiers.contains(Modifiers::CTRL);
    let only_types = modifiers == Modifiers::SHIFT && matches!(key, Key::Character(_) | Key::Tab);
    if modes.modify_other_keys == 2 && !modifiers.is_empty() && !only_types {
        let code = event.typed.map_or(code_point(key), u32::from);
        return format!("\x1b[27;{parameter};{code}~");
    }
    let body = match key {
        Key::Character(base) => {
            let typed = event.typed.unwrap_or(base);
            let control = control_character(typed).or(control_character(base));
            control.filter(|_| ctrl).unwrap_or(typed).to_string()
        }
        Key::Tab if shift => "\x1b[Z".into(),
        Key::Backspace if ctrl => "\x08".into(),
        _ => char::from(code_point(key) as u8).to_string(),
    };
    if modifiers.contains(Modifiers::ALT) { format!("\x1b{body}") } else { body }
}

fn encode_kitty(event: KeyEvent, modes: Modes) -> String {
    let (key, modifiers, flags) = (event.chord.key, event.chord.modifiers, modes.kitty_keyboard);
    let released = event.action == KeyAction::Release;
    let text = event.typed.filter(|_| (modifiers - Modifiers::SHIFT).is_empty() && !released);
    if flags & ALL_KEYS == 0 {
        if let Some(text) = text {
            return text.to_string();
        }
        // These stay plain so that `reset` can be typed after a program dies with the mode on.
        if modifiers.is_empty() && matches!(key, Key::Enter | Key::Tab | Key::Backspace) {
            return if released { String::new() } else { encode_legacy(event, modes) };
        }
    }

    let (number, last) = match key {
        // `CSI R` would read as a cursor position report.
        Key::Function(3) => (13, '~'),
        _ => functional(key).unwrap_or((code_point(key), 'u')),
    };
    let mut head = number.to_string();
    if let Some(shifted) = event.typed.map(u32::from).filter(|&typed| typed != number)
        && flags & ALTERNATE_KEYS != 0
        && modifiers.contains(Modifiers::SHIFT)
    {
        head = format!("{number}:{shifted}");
    }
    let parameter = modifiers.bits() + 1;
    let state = match event.action {
        KeyAction::Repeat if flags & EVENT_TYPES != 0 => format!("{parameter}:2"),
        KeyAction::Release => format!("{parameter}:3"),
        _ if modifiers.is_empty() => String::new(),
        _ => parameter.to_string(),
    };
    match text.filter(|_| flags & ASSOCIATED_TEXT != 0) {
        Some(text) => format!("\x1b[{head};{state};{}{last}", u32::from(text)),
        None if !state.is_empty() => format!("\x1b[{head};{state}{last}"),
        None if number == 1 => format!("\x1b[{last}"),
        None => format!("\x1b[{head}{last}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::keys::Chord;

    #[track_caller]
    fn check(modes: Modes, cases: &[(&str, &str)]) {
        for (name, expected) in cases {
            let bytes = encode(name.parse::<Chord>().unwrap().into(), modes);
            assert_eq!(String::from_utf8(bytes).unwrap(), *expected, "{name}");
        }
    }

    fn kitty(kitty_keyboard: u8) -> Modes {
        Modes { kitty_keyboard, ..Modes::default() }
    }

    #[test]
    fn legacy_keys_match_xterm() {
        check(
            Modes::default(),
            &[
                ("ctrl-c", "\x03"),
                ("ctrl-\\", "\x1c"),
                ("ctrl-space", "\0"),
                ("alt-B", "\x1bB"),
                ("shift-enter", "\r"),
                ("shift-tab", "\x1b[Z"),
                ("up", "\x1b[A"),
                ("ctrl-left", "\x1b[1;5D"),
                ("f1", "\x1bOP"),
                ("f11", "\x1b[23~"),
                ("f13", "\x1b[1;2P"),
            ],
        );
        let flags = ModeFlags::APPLICATION_CURSOR;
        check(Modes { flags, ..Modes::default() }, &[("up", "\x1bOA"), ("delete", "\x1b[3~")]);
        check(
            Modes { modify_other_keys: 2, ..Modes::default() },
            &[("shift-enter", "\x1b[27;2;13~"), ("A", "A")],
        );
    }

    #[test]
    fn kitty_keys_follow_the_flags() {
        check(
            kitty(DISAMBIGUATE),
            &[
                ("a", "a"),
                ("enter", "\r"),
                ("shift-enter", "\x1b[13;2u"),
                ("escape", "\x1b[27u"),
                ("ctrl-c", "\x1b[99;5u"),
                ("f3", "\x1b[13~"),
                ("up", "\x1b[A"),
            ],
        );
        check(kitty(31), &[("A", "\x1b[97:65;2;65u"), ("a", "\x1b[97;;97u"), ("tab", "\x1b[9u")]);
    }

    #[test]
    fn releases_are_sent_only_when_asked_for() {
        let release = |name: &str| KeyEvent {
            action: KeyAction::Release,
            ..name.parse::<Chord>().unwrap().into()
        };
        assert_eq!(encode(release("a"), kitty(1)), b"");
        assert_eq!(encode(release("a"), kitty(3)), b"\x1b[97;1:3u");
        assert_eq!(encode(release("enter"), kitty(3)), b"");
    }
}
