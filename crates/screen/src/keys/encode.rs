//! Chooses the encoding that the program asked for: xterm's, or the kitty keyboard protocol's.

use super::kitty::{self, ALL_KEYS, ASSOCIATED_TEXT, DISAMBIGUATE, EVENT_TYPES};
use super::{KeyAction, KeyEvent, legacy};
use crate::Modes;

/// The bytes for a key. Empty when the program did not ask to hear of this event.
pub fn encode(event: KeyEvent, modes: Modes) -> Vec<u8> {
    let flags = modes.kitty_keyboard;
    if event.action == KeyAction::Release && flags & EVENT_TYPES == 0 {
        return Vec::new();
    }
    let text = if flags & (DISAMBIGUATE | EVENT_TYPES | ALL_KEYS) != 0 {
        kitty::encode(event, modes)
    } else {
        legacy::encode(event, modes)
    };
    text.into_bytes()
}

/// The bytes for text that no single key typed, such as an input method's.
pub fn encode_text(text: &str, modes: Modes) -> Vec<u8> {
    let characters = text.chars().filter(|character| !character.is_control());
    let as_events = ALL_KEYS | ASSOCIATED_TEXT;
    if modes.kitty_keyboard & as_events != as_events {
        return characters.collect::<String>().into_bytes();
    }
    let codes: Vec<_> = characters.map(|character| u32::from(character).to_string()).collect();
    if codes.is_empty() { Vec::new() } else { format!("\x1b[0;;{}u", codes.join(":")).into_bytes() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ModeFlags;
    use crate::keys::{Chord, Extra, Key, Keypad, Locks, Modifiers};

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

    fn sent(event: impl Into<KeyEvent>, modes: Modes) -> String {
        String::from_utf8(encode(event.into(), modes)).unwrap()
    }

    #[test]
    fn the_keypad_is_told_apart_only_on_request() {
        for (keypad, legacy, disambiguated, all) in [
            (Keypad::Digit7, "7", "7", "\x1b[57406u"),
            (Keypad::Add, "+", "+", "\x1b[57413u"),
            (Keypad::Enter, "\r", "\x1b[57414u", "\x1b[57414u"),
            (Keypad::Left, "\x1b[D", "\x1b[57417u", "\x1b[57417u"),
            (Keypad::Delete, "\x1b[3~", "\x1b[57426u", "\x1b[57426u"),
            (Keypad::Begin, "\x1b[E", "\x1b[E", "\x1b[E"),
        ] {
            let chord = Chord::new(Key::Keypad(keypad), Modifiers::empty());
            let encodings = [0, DISAMBIGUATE, ALL_KEYS].map(|flags| sent(chord, kitty(flags)));
            assert_eq!(encodings, [legacy, disambiguated, all], "{keypad:?}");
        }
    }

    #[test]
    fn the_application_keypad_gives_way_to_num_lock() {
        let modes = Modes { flags: ModeFlags::APPLICATION_KEYPAD, ..Modes::default() };
        for (keypad, application, locked) in [
            (Keypad::Digit7, "\x1bOw", "7"),
            (Keypad::Add, "\x1bOk", "+"),
            (Keypad::Enter, "\x1bOM", "\r"),
            (Keypad::Left, "\x1b[D", "\x1b[D"),
        ] {
            let event = KeyEvent::from(Chord::new(Key::Keypad(keypad), Modifiers::empty()));
            assert_eq!(sent(event, modes), application);
            assert_eq!(sent(KeyEvent { locks: Locks::NUM, ..event }, modes), locked);
        }
    }

    #[test]
    fn locks_are_reported_only_with_keys_that_are_sent_as_sequences() {
        let locked =
            |name: &str| KeyEvent { locks: Locks::all(), ..name.parse::<Chord>().unwrap().into() };
        let all = |flags| ["a", "enter", "up"].map(|name| sent(locked(name), kitty(flags)));
        assert_eq!(all(0), ["a", "\r", "\x1b[A"]);
        assert_eq!(all(DISAMBIGUATE), ["a", "\r", "\x1b[1;193A"]);
        assert_eq!(all(ALL_KEYS), ["\x1b[97;193u", "\x1b[13;193u", "\x1b[1;193A"]);
    }

    #[test]
    fn modifier_keys_are_reported_only_with_all_keys() {
        let shift = Chord::new(Key::Extra(Extra::LeftShift), Modifiers::SHIFT);
        let encodings = [0, 3, ALL_KEYS].map(|flags| sent(shift, kitty(flags)));
        assert_eq!(encodings, ["", "", "\x1b[57441;2u"]);
        let menu = Chord::new(Key::Extra(Extra::Menu), Modifiers::empty());
        assert_eq!([0, 1].map(|flags| sent(menu, kitty(flags))), ["\x1b[29~", "\x1b[57363u"]);
    }

    #[test]
    fn ctrl_c_works_in_a_cyrillic_layout() {
        let chord = Chord::new(Key::Character('с'), Modifiers::CTRL);
        let event = KeyEvent { base_layout: Some('c'), ..chord.into() };
        assert_eq!(sent(event, kitty(0)), "\x03");
        assert_eq!(sent(event, kitty(5)), "\x1b[1089::99;5u");
    }

    #[test]
    fn keys_with_no_legacy_form_need_modify_other_keys() {
        check(Modes::default(), &[("super-k", ""), ("ctrl-1", "1")]);
        check(
            Modes { modify_other_keys: 1, ..Modes::default() },
            &[
                ("shift-enter", "\x1b[27;2;13~"),
                ("ctrl-tab", "\x1b[27;5;9~"),
                ("ctrl-1", "\x1b[27;5;49~"),
                ("ctrl-c", "\x03"),
                ("alt-b", "\x1bb"),
            ],
        );
    }

    #[test]
    fn composed_text_is_plain_unless_every_key_is_an_event() {
        assert_eq!(encode_text("é\x1b日", kitty(7)), "é日".as_bytes());
        assert_eq!(encode_text("é日", kitty(31)), b"\x1b[0;;233:26085u");
    }
}
