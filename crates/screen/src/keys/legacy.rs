//! Encodes keys as xterm does.

use super::{Extra, Key, KeyEvent, Keypad, Locks, Modifiers};
use crate::{ModeFlags, Modes};

/// The number and final character that both encodings use for a key with no code point.
pub(super) fn functional(key: Key) -> Option<(u32, char)> {
    const F5_TO_F12: [u32; 8] = [15, 17, 18, 19, 20, 21, 23, 24];
    Some(match key {
        Key::Up => (1, 'A'),
        Key::Down => (1, 'B'),
        Key::Right => (1, 'C'),
        Key::Left => (1, 'D'),
        Key::Keypad(Keypad::Begin) => (1, 'E'),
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

/// The character that a key stands for in both encodings.
pub(super) fn code_point(key: Key) -> Option<char> {
    Some(match key {
        Key::Character(character) => character,
        Key::Enter => '\r',
        Key::Tab => '\t',
        Key::Backspace => '\x7f',
        Key::Escape => '\x1b',
        _ => return None,
    })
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

/// The end of a keypad key's sequence in application keypad mode.
///
/// Num Lock overrides the mode, as in xterm, since shells set it and still expect digits.
fn application_keypad(keypad: Keypad, event: KeyEvent, modes: Modes) -> Option<char> {
    let applies = modes.flags.contains(ModeFlags::APPLICATION_KEYPAD)
        && !event.locks.contains(Locks::NUM)
        && (event.chord.modifiers - Modifiers::SHIFT).is_empty();
    match keypad.equivalent() {
        _ if !applies => None,
        Key::Enter => Some('M'),
        Key::Character('=') => Some('X'),
        Key::Character(character @ '*'..='9') => Some(char::from(character as u8 + 0x40)),
        _ => None,
    }
}

pub(super) fn encode(event: KeyEvent, modes: Modes) -> String {
    let (mut key, mut modifiers) = (event.chord.key, event.chord.modifiers);
    match key {
        // terminfo knows F13 to F24 as Shift and F25 on as Ctrl with the first twelve.
        Key::Function(number @ 13..) => {
            key = Key::Function((number - 1) % 12 + 1);
            modifiers |= if number <= 24 { Modifiers::SHIFT } else { Modifiers::CTRL };
        }
        Key::Keypad(keypad) => match application_keypad(keypad, event, modes) {
            Some(last) => return format!("\x1bO{last}"),
            None => key = keypad.equivalent(),
        },
        _ => {}
    }
    let menu = (key == Key::Extra(Extra::Menu)).then_some((29, '~'));
    let Some((number, last)) = functional(key).or(menu) else {
        return encode_character(key, event, modes);
    };
    let application = modes.flags.contains(ModeFlags::APPLICATION_CURSOR);
    match (modifiers.is_empty(), last) {
        (false, _) => format!("\x1b[{number};{}{last}", modifiers.bits() + 1),
        (true, '~') => format!("\x1b[{number}~"),
        (true, 'P'..='S') => format!("\x1bO{last}"),
        (true, _) if application => format!("\x1bO{last}"),
        (true, _) => format!("\x1b[{last}"),
    }
}

fn encode_character(key: Key, event: KeyEvent, modes: Modes) -> String {
    let Some(base) = code_point(key) else { return String::new() };
    let modifiers = event.chord.modifiers;
    let (shift, ctrl) = (modifiers.contains(Modifiers::SHIFT), modifiers.contains(Modifiers::CTRL));
    let typed = event.typed.unwrap_or(base);
    let latin = event.base_layout.filter(|_| !base.is_ascii());
    let control =
        [Some(typed), Some(base), latin].into_iter().flatten().find_map(control_character);

    let only_types = modifiers == Modifiers::SHIFT && matches!(key, Key::Character(_) | Key::Tab);
    let loses_a_modifier = match key {
        Key::Character(_) => ctrl && control.is_none(),
        Key::Enter => ctrl || shift,
        Key::Tab => ctrl,
        _ => false,
    };
    let spelled_out = match modes.modify_other_keys {
        0 => false,
        1 => loses_a_modifier,
        _ => !modifiers.is_empty() && !only_types,
    };
    if spelled_out {
        return format!("\x1b[27;{};{}~", modifiers.bits() + 1, u32::from(typed));
    } else if modifiers.contains(Modifiers::SUPER) {
        // A shortcut that nothing took must not type its letter.
        return String::new();
    }
    let body = match key {
        Key::Tab if shift => "\x1b[Z".into(),
        Key::Backspace if ctrl => "\x08".into(),
        _ => control.filter(|_| ctrl).unwrap_or(typed).to_string(),
    };
    if modifiers.contains(Modifiers::ALT) { format!("\x1b{body}") } else { body }
}
