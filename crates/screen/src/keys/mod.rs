//! Keys by name, and the bytes that a program expects for them.

mod encode;
mod extra;
mod kitty;
mod legacy;
mod name;

pub use encode::{encode, encode_text};
pub use extra::{Extra, Keypad};
pub use name::BadKey;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    /// What the key types with no modifier held: `a` even with Shift.
    Character(char),
    Enter,
    Tab,
    Backspace,
    Escape,
    Up,
    Down,
    Right,
    Left,
    Home,
    End,
    Insert,
    Delete,
    PageUp,
    PageDown,
    /// F1 to F35.
    Function(u8),
    Keypad(Keypad),
    Extra(Extra),
}

bitflags::bitflags! {
    /// The bit values are those of xterm and the kitty protocol.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Modifiers: u8 {
        const SHIFT = 1;
        const ALT = 1 << 1;
        const CTRL = 1 << 2;
        const SUPER = 1 << 3;
    }
}

bitflags::bitflags! {
    /// The bit values are those of the kitty protocol.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Locks: u8 {
        const CAPS = 1 << 6;
        const NUM = 1 << 7;
    }
}

/// A key with its modifiers, written as in `ctrl-c` or `shift-enter`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Chord {
    pub key: Key,
    pub modifiers: Modifiers,
}

impl Chord {
    pub const fn new(key: Key, modifiers: Modifiers) -> Self {
        Self { key, modifiers }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyAction {
    Press,
    Repeat,
    Release,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeyEvent {
    pub chord: Chord,
    /// What the layout makes of the key, such as `!` for Shift+1.
    pub typed: Option<char>,
    /// What the key in this place is on a US keyboard, so that Ctrl+C works in any layout.
    pub base_layout: Option<char>,
    pub action: KeyAction,
    pub locks: Locks,
}

impl From<Chord> for KeyEvent {
    fn from(chord: Chord) -> Self {
        let typed = match chord.key {
            Key::Character(character) if chord.modifiers.contains(Modifiers::SHIFT) => {
                character.to_uppercase().next()
            }
            Key::Character(character) => Some(character),
            Key::Keypad(keypad) => keypad.character(),
            _ => None,
        };
        Self { chord, typed, base_layout: None, action: KeyAction::Press, locks: Locks::empty() }
    }
}
