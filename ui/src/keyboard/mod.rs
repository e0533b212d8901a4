//! Turns the window system's key events into Lumbridge's. Knows no shortcut and no surface.

pub mod ime;
mod locks;

use floem::keyboard::{
    self as native, KeyCode, KeyEventExtModifierSupplement, KeyLocation, NamedKey, PhysicalKey,
};
pub use locks::locks;
use lumbridge_screen::keys::{Chord, Extra, Key, KeyAction, KeyEvent, Keypad, Locks, Modifiers};

/// What a key event amounts to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Typed {
    Key(KeyEvent),
    /// Text that is no single key's, such as the end of a compose sequence.
    Text(String),
    /// An accent that waits for its letter.
    Dead(char),
    Nothing,
}

/// The parts of a key event that matter. The window system's own cannot be made in a test.
struct Stroke<'a> {
    logical: native::Key,
    unmodified: native::Key,
    physical: PhysicalKey,
    location: KeyLocation,
    text: Option<&'a str>,
    modifiers: Modifiers,
    action: KeyAction,
}

pub fn modifiers(held: native::Modifiers) -> Modifiers {
    let mut modifiers = Modifiers::empty();
    modifiers.set(Modifiers::SHIFT, held.shift());
    modifiers.set(Modifiers::ALT, held.alt());
    modifiers.set(Modifiers::CTRL, held.control());
    modifiers.set(Modifiers::SUPER, held.meta());
    modifiers
}

pub fn typed(event: &native::KeyEvent) -> Typed {
    let action = match (event.key.state.is_pressed(), event.key.repeat) {
        (false, _) => KeyAction::Release,
        (true, true) => KeyAction::Repeat,
        (true, false) => KeyAction::Press,
    };
    translate(&Stroke {
        logical: event.key.logical_key.clone(),
        unmodified: event.key.key_without_modifiers(),
        physical: event.key.physical_key,
        location: event.key.location,
        text: event.key.text.as_deref(),
        modifiers: modifiers(event.modifiers),
        action,
    })
}

/// The key as a shortcut names it: unshifted, off the keypad, and in Latin letters in any layout.
pub fn chord(event: &native::KeyEvent) -> Option<Chord> {
    shortcut(&typed(event))
}

fn shortcut(typed: &Typed) -> Option<Chord> {
    let Typed::Key(event) = typed else { return None };
    let key = match (event.chord.key, event.base_layout) {
        (Key::Keypad(keypad), _) => keypad.equivalent(),
        (Key::Character(character), Some(latin)) if !character.is_ascii() => Key::Character(latin),
        (key, _) => key,
    };
    Some(Chord::new(key, event.chord.modifiers))
}

fn only_character(text: &str) -> Option<char> {
    let mut characters = text.chars();
    characters.next().filter(|first| !first.is_control() && characters.next().is_none())
}

fn character_of(key: &native::Key) -> Option<char> {
    match key {
        native::Key::Character(text) => only_character(text),
        native::Key::Named(NamedKey::Space) => Some(' '),
        _ => None,
    }
}

fn translate(stroke: &Stroke<'_>) -> Typed {
    let pressed = stroke.action != KeyAction::Release;
    let code = match stroke.physical {
        PhysicalKey::Code(code) => Some(code),
        PhysicalKey::Unidentified(_) => None,
    };
    let on_keypad = stroke.location == KeyLocation::Numpad;
    let typed = stroke.text.and_then(only_character).or(character_of(&stroke.logical));
    let key = match (&stroke.logical, typed, stroke.text) {
        (native::Key::Dead(Some(accent)), ..) if pressed => return Typed::Dead(*accent),
        (_, _, Some(text)) if pressed && text.chars().nth(1).is_some() => {
            return Typed::Text(text.to_owned());
        }
        (_, Some(typed), _) if on_keypad => Some(Key::Character(typed)),
        (_, Some(typed), _) => {
            let base = character_of(&stroke.unmodified).unwrap_or(typed);
            base.to_lowercase().next().map(Key::Character)
        }
        (_, None, _) if code == Some(KeyCode::Numpad5) => Some(Key::Keypad(Keypad::Begin)),
        (native::Key::Named(named), ..) => named_key(*named, stroke.location),
        _ => None,
    };
    let Some(mut key) = key else { return Typed::Nothing };
    if on_keypad {
        key = Keypad::like(key).map_or(key, Key::Keypad);
    }
    let mut modifiers = stroke.modifiers;
    // The window system may report the state from before this very key.
    modifiers.set(modifier_of(key), pressed);
    // On macOS, Option types characters such as @ and å.
    if cfg!(target_os = "macos") && typed.is_some_and(|typed| Key::Character(typed) != key) {
        modifiers.remove(Modifiers::ALT);
    }
    let base_layout = code.and_then(us_character);
    Typed::Key(KeyEvent {
        chord: Chord::new(key, modifiers),
        typed,
        base_layout,
        action: stroke.action,
        locks: Locks::empty(),
    })
}

fn modifier_of(key: Key) -> Modifiers {
    match key {
        Key::Extra(Extra::LeftShift | Extra::RightShift) => Modifiers::SHIFT,
        Key::Extra(Extra::LeftControl | Extra::RightControl) => Modifiers::CTRL,
        Key::Extra(Extra::LeftAlt | Extra::RightAlt) => Modifiers::ALT,
        Key::Extra(Extra::LeftSuper | Extra::RightSuper) => Modifiers::SUPER,
        _ => Modifiers::empty(),
    }
}

fn named_key(named: NamedKey, location: KeyLocation) -> Option<Key> {
    use NamedKey::*;
    #[rustfmt::skip]
    const FUNCTION_KEYS: [NamedKey; 35] = [
        F1, F2, F3, F4, F5, F6, F7, F8, F9, F10, F11, F12, F13, F14, F15, F16, F17, F18, F19, F20,
        F21, F22, F23, F24, F25, F26, F27, F28, F29, F30, F31, F32, F33, F34, F35,
    ];
    Some(match named {
        Enter => Key::Enter,
        Tab => Key::Tab,
        Backspace => Key::Backspace,
        Escape => Key::Escape,
        ArrowUp => Key::Up,
        ArrowDown => Key::Down,
        ArrowLeft => Key::Left,
        ArrowRight => Key::Right,
        Home => Key::Home,
        End => Key::End,
        Insert => Key::Insert,
        Delete => Key::Delete,
        PageUp => Key::PageUp,
        PageDown => Key::PageDown,
        _ => match FUNCTION_KEYS.iter().position(|&function| function == named) {
            Some(index) => Key::Function(index as u8 + 1),
            None => Key::Extra(extra_key(named, location)?),
        },
    })
}

fn extra_key(named: NamedKey, location: KeyLocation) -> Option<Extra> {
    let sided = |left, right| if location == KeyLocation::Right { right } else { left };
    Some(match named {
        NamedKey::Shift => sided(Extra::LeftShift, Extra::RightShift),
        NamedKey::Control => sided(Extra::LeftControl, Extra::RightControl),
        NamedKey::Alt => sided(Extra::LeftAlt, Extra::RightAlt),
        NamedKey::Super => sided(Extra::LeftSuper, Extra::RightSuper),
        NamedKey::Hyper => sided(Extra::LeftHyper, Extra::RightHyper),
        NamedKey::Meta => sided(Extra::LeftMeta, Extra::RightMeta),
        NamedKey::AltGraph => Extra::AltGraph,
        NamedKey::CapsLock => Extra::CapsLock,
        NamedKey::ScrollLock => Extra::ScrollLock,
        NamedKey::NumLock => Extra::NumLock,
        NamedKey::PrintScreen => Extra::PrintScreen,
        NamedKey::Pause => Extra::Pause,
        NamedKey::ContextMenu => Extra::Menu,
        NamedKey::MediaPlay => Extra::MediaPlay,
        NamedKey::MediaPause => Extra::MediaPause,
        NamedKey::MediaPlayPause => Extra::MediaPlayPause,
        NamedKey::MediaStop => Extra::MediaStop,
        NamedKey::MediaFastForward => Extra::MediaFastForward,
        NamedKey::MediaRewind => Extra::MediaRewind,
        NamedKey::MediaTrackNext => Extra::MediaTrackNext,
        NamedKey::MediaTrackPrevious => Extra::MediaTrackPrevious,
        NamedKey::MediaRecord => Extra::MediaRecord,
        NamedKey::AudioVolumeDown => Extra::LowerVolume,
        NamedKey::AudioVolumeUp => Extra::RaiseVolume,
        NamedKey::AudioVolumeMute => Extra::MuteVolume,
        _ => return None,
    })
}

fn us_character(code: KeyCode) -> Option<char> {
    use KeyCode::*;
    #[rustfmt::skip]
    const PLACES: [KeyCode; 47] = [
        Backquote, Digit1, Digit2, Digit3, Digit4, Digit5, Digit6, Digit7, Digit8, Digit9, Digit0,
        Minus, Equal,
        KeyQ, KeyW, KeyE, KeyR, KeyT, KeyY, KeyU, KeyI, KeyO, KeyP, BracketLeft, BracketRight,
        Backslash,
        KeyA, KeyS, KeyD, KeyF, KeyG, KeyH, KeyJ, KeyK, KeyL, Semicolon, Quote,
        KeyZ, KeyX, KeyC, KeyV, KeyB, KeyN, KeyM, Comma, Period, Slash,
    ];
    let place = PLACES.iter().position(|&place| place == code)?;
    "`1234567890-=qwertyuiop[]\\asdfghjkl;'zxcvbnm,./".chars().nth(place)
}

#[cfg(test)]
mod tests {
    use lumbridge_screen::Modes;

    use super::*;

    fn stroke(code: KeyCode, unmodified: &str, text: &'static str) -> Stroke<'static> {
        Stroke {
            logical: native::Key::Character(text.into()),
            unmodified: native::Key::Character(unmodified.into()),
            physical: PhysicalKey::Code(code),
            location: KeyLocation::Standard,
            text: Some(text),
            modifiers: Modifiers::empty(),
            action: KeyAction::Press,
        }
    }

    fn named(code: KeyCode, key: NamedKey) -> Stroke<'static> {
        Stroke { logical: native::Key::Named(key), text: None, ..stroke(code, "", "") }
    }

    fn sent(stroke: Stroke<'_>, modifiers: Modifiers, kitty_keyboard: u8) -> String {
        let Typed::Key(event) = translate(&Stroke { modifiers, ..stroke }) else {
            panic!("not a key");
        };
        let modes = Modes { kitty_keyboard, ..Modes::default() };
        String::from_utf8(lumbridge_screen::keys::encode(event, modes)).unwrap()
    }

    #[test]
    fn keys_reach_the_program_as_their_layout_means_them() {
        let (none, shift, ctrl) = (Modifiers::empty(), Modifiers::SHIFT, Modifiers::CTRL);
        assert_eq!(sent(stroke(KeyCode::Digit1, "1", "!"), shift, 0), "!");
        assert_eq!(sent(stroke(KeyCode::Digit1, "1", "!"), shift | ctrl, 5), "\x1b[49:33;6u");
        assert_eq!(sent(stroke(KeyCode::KeyQ, "q", "@"), none, 1), "@", "AltGr");
        assert_eq!(sent(stroke(KeyCode::KeyA, "a", "A"), none, 0), "A", "Caps Lock");
        assert_eq!(sent(stroke(KeyCode::KeyC, "с", "с"), ctrl, 0), "\x03");
        assert_eq!(sent(named(KeyCode::Enter, NamedKey::Enter), shift, 1), "\x1b[13;2u");
        assert_eq!(sent(named(KeyCode::Space, NamedKey::Space), ctrl, 0), "\0");
        assert_eq!(sent(named(KeyCode::F12, NamedKey::F12), none, 0), "\x1b[24~");
        assert_eq!(sent(named(KeyCode::ShiftLeft, NamedKey::Shift), none, 8), "\x1b[57441;2u");
    }

    #[test]
    fn the_keypad_follows_num_lock() {
        let keypad = |stroke| Stroke { location: KeyLocation::Numpad, ..stroke };
        let none = Modifiers::empty();
        assert_eq!(sent(keypad(stroke(KeyCode::Numpad7, "", "7")), none, 8), "\x1b[57406u");
        assert_eq!(sent(keypad(named(KeyCode::Numpad7, NamedKey::Home)), none, 0), "\x1b[H");
    }

    #[test]
    fn a_dead_key_waits_and_a_sequence_types_its_text() {
        let dead = Stroke {
            logical: native::Key::Dead(Some('´')),
            text: None,
            ..stroke(KeyCode::Quote, "", "")
        };
        assert_eq!(translate(&dead), Typed::Dead('´'));
        let composed = stroke(KeyCode::KeyJ, "j", "j\u{301}");
        assert_eq!(translate(&composed), Typed::Text("j\u{301}".into()));
    }

    #[test]
    fn shortcuts_are_latin_in_any_layout() {
        let modifiers = Modifiers::CTRL | Modifiers::SHIFT;
        let typed = translate(&Stroke { modifiers, ..stroke(KeyCode::KeyP, "з", "З") });
        assert_eq!(shortcut(&typed), "ctrl-shift-p".parse().ok());
    }
}
