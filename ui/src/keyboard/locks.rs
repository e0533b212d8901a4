//! Caps Lock and Num Lock, which the window system's events leave out.
//!
//! An X server is asked. Elsewhere they are worked out from what the keys type.

use std::cell::Cell;

use lumbridge_screen::keys::{Extra, Key, KeyAction, KeyEvent, Keypad, Locks, Modifiers};

/// What the keys so far have shown.
#[derive(Clone, Copy, Debug, Default)]
struct Inferred {
    caps: bool,
    num: Option<bool>,
}

impl Inferred {
    fn after(mut self, event: &KeyEvent) -> Self {
        let shift = event.chord.modifiers.contains(Modifiers::SHIFT);
        match (event.chord.key, event.typed) {
            _ if event.action != KeyAction::Press => {}
            (Key::Extra(Extra::CapsLock), _) => self.caps = !self.caps,
            (Key::Extra(Extra::NumLock), _) => self.num = self.num.map(|on| !on),
            (Key::Character(base), Some(typed))
                if base.is_ascii_alphabetic() && base.eq_ignore_ascii_case(&typed) =>
            {
                self.caps = typed.is_ascii_uppercase() != shift;
            }
            (Key::Keypad(_), Some('0'..='9')) if !shift => self.num = Some(true),
            (Key::Keypad(keypad), None) if !shift && keypad != Keypad::Enter => {
                self.num = Some(false);
            }
            _ => {}
        }
        self
    }

    /// In doubt the keypad counts as locked, so that its Enter is Enter.
    fn locks(self, key: Key) -> Locks {
        let mut locks = Locks::empty();
        locks.set(Locks::CAPS, self.caps);
        locks.set(Locks::NUM, self.num.unwrap_or(matches!(key, Key::Keypad(_))));
        locks
    }
}

thread_local! {
    static INFERRED: Cell<Inferred> = Cell::default();
}

/// Call for every key. The X server is spared the question unless the answer `is_needed`.
pub fn locks(event: &KeyEvent, is_needed: bool) -> Locks {
    INFERRED.set(INFERRED.get().after(event));
    is_needed.then(ask_server).flatten().unwrap_or(INFERRED.get().locks(event.chord.key))
}

#[cfg(target_os = "macos")]
fn ask_server() -> Option<Locks> {
    None
}

#[cfg(not(target_os = "macos"))]
fn ask_server() -> Option<Locks> {
    use std::sync::LazyLock;

    use x11rb::connection::Connection;
    use x11rb::protocol::xproto::{ConnectionExt, KeyButMask};
    use x11rb::rust_connection::RustConnection;

    static SERVER: LazyLock<Option<(RustConnection, usize)>> =
        LazyLock::new(|| crate::startup::is_x11().then(|| RustConnection::connect(None).ok())?);
    let (server, screen) = SERVER.as_ref()?;
    let root = server.setup().roots.get(*screen)?.root;
    let mask = server.query_pointer(root).ok()?.reply().ok()?.mask;
    let mut locks = Locks::empty();
    locks.set(Locks::CAPS, mask.contains(KeyButMask::LOCK));
    locks.set(Locks::NUM, mask.contains(KeyButMask::MOD2));
    Some(locks)
}

#[cfg(test)]
mod tests {
    use lumbridge_screen::keys::Chord;

    use super::*;

    #[test]
    fn the_locks_follow_from_what_keys_type() {
        let press = |key, typed| KeyEvent { typed, ..Chord::new(key, Modifiers::empty()).into() };
        let mut inferred = Inferred::default();
        for (event, expected) in [
            (press(Key::Up, None), Locks::empty()),
            (press(Key::Keypad(Keypad::Enter), None), Locks::NUM),
            (press(Key::Character('a'), Some('A')), Locks::CAPS),
            (press(Key::Keypad(Keypad::Digit7), Some('7')), Locks::all()),
            (press(Key::Extra(Extra::CapsLock), None), Locks::NUM),
            (press(Key::Keypad(Keypad::Home), None), Locks::empty()),
        ] {
            inferred = inferred.after(&event);
            assert_eq!(inferred.locks(event.chord.key), expected, "{event:?}");
        }
    }
}
