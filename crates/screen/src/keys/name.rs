//! Reads and writes key names.

use super::{Chord, Key, Modifiers};

/// The first name of each key is the one that is written.
const KEYS: &[(&str, Key)] = &[
    ("enter", Key::Enter),
    ("return", Key::Enter),
    ("tab", Key::Tab),
    ("backspace", Key::Backspace),
    ("escape", Key::Escape),
    ("esc", Key::Escape),
    ("space", Key::Character(' ')),
    ("up", Key::Up),
    ("down", Key::Down),
    ("right", Key::Right),
    ("left", Key::Left),
    ("home", Key::Home),
    ("end", Key::End),
    ("insert", Key::Insert),
    ("delete", Key::Delete),
    ("del", Key::Delete),
    ("pageup", Key::PageUp),
    ("page-up", Key::PageUp),
    ("pgup", Key::PageUp),
    ("pagedown", Key::PageDown),
    ("page-down", Key::PageDown),
    ("pgdn", Key::PageDown),
];

const MODIFIERS: &[(&str, Modifiers)] = &[
    ("ctrl", Modifiers::CTRL),
    ("alt", Modifiers::ALT),
    ("shift", Modifiers::SHIFT),
    ("super", Modifiers::SUPER),
    ("control", Modifiers::CTRL),
    ("c", Modifiers::CTRL),
    ("meta", Modifiers::ALT),
    ("m", Modifiers::ALT),
    ("cmd", Modifiers::SUPER),
];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a key")]
pub struct BadKey(String);

impl BadKey {
    pub const HINT: &str = "write keys as in a, enter, escape, up, f5, ctrl-c or shift-enter";
}

fn find<T: Copy>(table: &[(&str, T)], text: &str) -> Option<T> {
    table.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|&(_, value)| value)
}

impl std::str::FromStr for Chord {
    type Err = BadKey;

    fn from_str(text: &str) -> Result<Self, BadKey> {
        let mut modifiers = Modifiers::empty();
        let mut rest = text;
        while let Some((head, tail)) = rest.split_once(['-', '+'])
            && let Some(modifier) = find(MODIFIERS, head)
        {
            modifiers |= modifier;
            rest = tail;
        }
        let function = rest.strip_prefix(['f', 'F']).and_then(|number| number.parse().ok());
        let mut characters = rest.chars();
        let key = match (find(KEYS, rest), function, characters.next(), characters.next()) {
            (Some(key), ..) => key,
            (_, Some(number @ 1..=35), ..) => Key::Function(number),
            (_, _, Some(character), None) if !character.is_control() => {
                // People write Ctrl-C and mean no Shift by it.
                let commanded = modifiers.intersects(Modifiers::CTRL | Modifiers::SUPER);
                if character.is_ascii_uppercase() && !commanded {
                    modifiers |= Modifiers::SHIFT;
                }
                Key::Character(character.to_ascii_lowercase())
            }
            _ => return Err(BadKey(text.to_owned())),
        };
        Ok(Self { key, modifiers })
    }
}

impl TryFrom<String> for Chord {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse().map_err(|error| format!("{error}: {}", BadKey::HINT))
    }
}

impl std::fmt::Display for Chord {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for (name, modifier) in &MODIFIERS[..4] {
            if self.modifiers.contains(*modifier) {
                write!(formatter, "{name}-")?;
            }
        }
        match (KEYS.iter().find(|(_, key)| *key == self.key), self.key) {
            (Some((name, _)), _) => formatter.write_str(name),
            (_, Key::Function(number)) => write!(formatter, "f{number}"),
            (_, Key::Character(character)) => write!(formatter, "{character}"),
            (None, key) => write!(formatter, "{key:?}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_as_people_write_them() {
        for (text, written) in [
            ("Ctrl+C", "ctrl-c"),
            ("C-\\", "ctrl-\\"),
            ("ctrl--", "ctrl--"),
            ("shift-Page-Up", "shift-pageup"),
            ("G", "shift-g"),
            ("f", "f"),
            ("F12", "f12"),
        ] {
            assert_eq!(text.parse::<Chord>().unwrap().to_string(), written);
        }
        for text in ["", "ctrl-", "hyper-a", "f0", "f36", "ab"] {
            assert!(text.parse::<Chord>().is_err(), "{text}");
        }
    }
}
