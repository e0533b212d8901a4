//! Keys that only the kitty keyboard protocol tells apart. Each has its number there as its value.

use super::Key;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Keypad {
    Digit0 = 57399,
    Digit1,
    Digit2,
    Digit3,
    Digit4,
    Digit5,
    Digit6,
    Digit7,
    Digit8,
    Digit9,
    Decimal,
    Divide,
    Multiply,
    Subtract,
    Add,
    Enter,
    Equal,
    Separator,
    Left,
    Right,
    Up,
    Down,
    PageUp,
    PageDown,
    Home,
    End,
    Insert,
    Delete,
    /// The 5, with Num Lock off.
    Begin,
}

const EQUIVALENTS: [(Keypad, Key); 28] = [
    (Keypad::Digit0, Key::Character('0')),
    (Keypad::Digit1, Key::Character('1')),
    (Keypad::Digit2, Key::Character('2')),
    (Keypad::Digit3, Key::Character('3')),
    (Keypad::Digit4, Key::Character('4')),
    (Keypad::Digit5, Key::Character('5')),
    (Keypad::Digit6, Key::Character('6')),
    (Keypad::Digit7, Key::Character('7')),
    (Keypad::Digit8, Key::Character('8')),
    (Keypad::Digit9, Key::Character('9')),
    (Keypad::Decimal, Key::Character('.')),
    (Keypad::Divide, Key::Character('/')),
    (Keypad::Multiply, Key::Character('*')),
    (Keypad::Subtract, Key::Character('-')),
    (Keypad::Add, Key::Character('+')),
    (Keypad::Enter, Key::Enter),
    (Keypad::Equal, Key::Character('=')),
    (Keypad::Separator, Key::Character(',')),
    (Keypad::Left, Key::Left),
    (Keypad::Right, Key::Right),
    (Keypad::Up, Key::Up),
    (Keypad::Down, Key::Down),
    (Keypad::PageUp, Key::PageUp),
    (Keypad::PageDown, Key::PageDown),
    (Keypad::Home, Key::Home),
    (Keypad::End, Key::End),
    (Keypad::Insert, Key::Insert),
    (Keypad::Delete, Key::Delete),
];

impl Keypad {
    /// The keypad's key that does what `key` does.
    pub fn like(key: Key) -> Option<Self> {
        EQUIVALENTS.iter().find(|pair| pair.1 == key).map(|pair| pair.0)
    }

    /// The main keyboard's key that does the same, or this key if there is none.
    pub fn equivalent(self) -> Key {
        EQUIVALENTS.iter().find(|pair| pair.0 == self).map_or(Key::Keypad(self), |pair| pair.1)
    }

    pub(super) fn character(self) -> Option<char> {
        match self.equivalent() {
            Key::Character(character) => Some(character),
            _ => None,
        }
    }
}

/// Lock, media and modifier keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extra {
    CapsLock = 57358,
    ScrollLock,
    NumLock,
    PrintScreen,
    Pause,
    Menu,
    MediaPlay = 57428,
    MediaPause,
    MediaPlayPause,
    MediaStop = 57432,
    MediaFastForward,
    MediaRewind,
    MediaTrackNext,
    MediaTrackPrevious,
    MediaRecord,
    LowerVolume,
    RaiseVolume,
    MuteVolume,
    LeftShift,
    LeftControl,
    LeftAlt,
    LeftSuper,
    LeftHyper,
    LeftMeta,
    RightShift,
    RightControl,
    RightAlt,
    RightSuper,
    RightHyper,
    RightMeta,
    AltGraph,
}

impl Extra {
    /// Whether the key only changes what other keys do.
    pub fn is_modifier(self) -> bool {
        matches!(self, Self::CapsLock | Self::ScrollLock | Self::NumLock)
            || self as u32 >= Self::LeftShift as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_run_of_numbers_ends_where_the_protocol_says() {
        assert_eq!(Keypad::Begin as u32, 57427);
        let ends = [Extra::Menu, Extra::MediaPlayPause, Extra::MuteVolume, Extra::AltGraph];
        assert_eq!(ends.map(|extra| extra as u32), [57363, 57430, 57440, 57453]);
    }
}
