//! The plain keys of a panel in which no program is listening. A capital is typed with Shift.

use lumbridge_screen::keys::{Chord, Key, Modifiers};

pub fn action<Action: Copy>(keys: &[(Action, char)], chord: Chord) -> Option<Action> {
    let typed = match (chord.key, chord.modifiers) {
        (Key::Character(letter), Modifiers::SHIFT) => letter.to_ascii_uppercase(),
        (Key::Character(letter), held) if held.is_empty() => letter,
        _ => return None,
    };
    keys.iter().find(|(_, key)| *key == typed).map(|(action, _)| *action)
}

/// An action's key as people write it.
pub fn shortcut<Action: PartialEq>(keys: &[(Action, char)], wanted: Action) -> String {
    match keys.iter().find(|(action, _)| *action == wanted) {
        Some((_, key)) if key.is_ascii_uppercase() => format!("Shift+{key}"),
        Some((_, key)) => key.to_ascii_uppercase().into(),
        None => String::new(),
    }
}
