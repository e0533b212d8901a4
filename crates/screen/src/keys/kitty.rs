//! Encodes keys as the kitty keyboard protocol does.

use super::{Key, KeyAction, KeyEvent, Modifiers, legacy};
use crate::Modes;

pub(super) const DISAMBIGUATE: u8 = 1;
pub(super) const EVENT_TYPES: u8 = 1 << 1;
pub(super) const ALTERNATE_KEYS: u8 = 1 << 2;
pub(super) const ALL_KEYS: u8 = 1 << 3;
pub(super) const ASSOCIATED_TEXT: u8 = 1 << 4;

/// The protocol's private-use code for F13; later function keys follow it.
const F13: u32 = 57376;

fn number_and_final(key: Key) -> (u32, char) {
    match (key, legacy::functional(key)) {
        // `CSI R` would read as a cursor position report.
        (Key::Function(3), _) => (13, '~'),
        (_, Some(shared)) => shared,
        (Key::Function(number), _) => (F13 + u32::from(number.saturating_sub(13)), 'u'),
        (Key::Keypad(keypad), _) => (keypad as u32, 'u'),
        (Key::Extra(extra), _) => (extra as u32, 'u'),
        _ => (legacy::code_point(key).map_or(0, u32::from), 'u'),
    }
}

/// The key's number, then its shifted and base-layout forms where they differ from it.
fn with_alternates(number: u32, event: KeyEvent) -> String {
    let other = |character: Option<char>| character.map(u32::from).filter(|&code| code != number);
    let shifted = other(event.typed).filter(|_| event.chord.modifiers.contains(Modifiers::SHIFT));
    match (shifted, other(event.base_layout)) {
        (None, None) => number.to_string(),
        (Some(shifted), None) => format!("{number}:{shifted}"),
        (None, Some(base)) => format!("{number}::{base}"),
        (Some(shifted), Some(base)) => format!("{number}:{shifted}:{base}"),
    }
}

pub(super) fn encode(event: KeyEvent, modes: Modes) -> String {
    let (key, modifiers, flags) = (event.chord.key, event.chord.modifiers, modes.kitty_keyboard);
    let released = event.action == KeyAction::Release;
    let text = event.typed.filter(|_| (modifiers - Modifiers::SHIFT).is_empty() && !released);
    if flags & ALL_KEYS == 0 {
        match (text, key) {
            (Some(text), _) => return text.to_string(),
            (_, Key::Extra(extra)) if extra.is_modifier() => return String::new(),
            // These stay plain so that `reset` can be typed after a program dies with the mode on.
            (_, Key::Enter | Key::Tab | Key::Backspace) if modifiers.is_empty() => {
                return if released { String::new() } else { legacy::encode(event, modes) };
            }
            _ => {}
        }
    }

    let (number, last) = number_and_final(key);
    let head = match key {
        Key::Character(_) if flags & ALTERNATE_KEYS != 0 => with_alternates(number, event),
        _ => number.to_string(),
    };
    let parameter = (modifiers.bits() | event.locks.bits()) + 1;
    let state = match event.action {
        KeyAction::Repeat if flags & EVENT_TYPES != 0 => format!("{parameter}:2"),
        KeyAction::Release => format!("{parameter}:3"),
        _ if parameter == 1 => String::new(),
        _ => parameter.to_string(),
    };
    match text.filter(|_| flags & ASSOCIATED_TEXT != 0) {
        Some(text) => format!("\x1b[{head};{state};{}{last}", u32::from(text)),
        None if !state.is_empty() => format!("\x1b[{head};{state}{last}"),
        None if number == 1 => format!("\x1b[{last}"),
        None => format!("\x1b[{head}{last}"),
    }
}
