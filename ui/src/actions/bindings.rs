//! Which key means which action: the defaults, changed by `[keys]` in `config.toml`.

use std::collections::BTreeMap;

use lumbridge_home::config::Shortcuts;
use lumbridge_screen::keys::{Chord, Key, Modifiers};

use super::{Action, DEFINITIONS, Definition};

const IS_MAC: bool = cfg!(target_os = "macos");

#[derive(Clone, Debug, PartialEq)]
pub struct Bindings(Vec<(Chord, Action)>);

impl Bindings {
    /// A configured action loses its default keys, and a configured key its default action.
    pub fn new(configured: &BTreeMap<String, Shortcuts>) -> Self {
        let mut bindings = Vec::new();
        let mut bind = |chord: Chord, action| {
            if bindings.iter().all(|(bound, _)| *bound != chord) {
                bindings.push((chord, action));
            }
        };
        for (name, Shortcuts(chords)) in configured {
            if let Some(action) = Action::named(name) {
                chords.iter().for_each(|&chord| bind(chord, action));
            }
        }
        for Definition(action, name, _, defaults) in DEFINITIONS {
            if !configured.contains_key(*name) {
                let chords = defaults.iter().filter_map(|default| default_chord(default));
                chords.for_each(|chord| bind(chord, *action));
            }
        }
        Self(bindings)
    }

    pub fn action(&self, chord: Chord) -> Option<Action> {
        self.0.iter().find(|(bound, _)| *bound == chord).map(|(_, action)| *action)
    }

    /// The action's first key as people write it, or nothing.
    pub fn shortcut(&self, action: Action) -> String {
        let bound = self.0.iter().find(|(_, bound)| *bound == action);
        bound.map(|(chord, _)| describe(*chord)).unwrap_or_default()
    }
}

fn default_chord(written: &str) -> Option<Chord> {
    written.replacen("app-", if IS_MAC { "cmd-" } else { "ctrl-shift-" }, 1).parse().ok()
}

fn describe(chord: Chord) -> String {
    let modifiers = [
        (Modifiers::CTRL, "Ctrl+"),
        (Modifiers::SHIFT, "Shift+"),
        (Modifiers::ALT, if IS_MAC { "Option+" } else { "Alt+" }),
        (Modifiers::SUPER, if IS_MAC { "Cmd+" } else { "Super+" }),
    ];
    let held = modifiers.iter().filter(|(modifier, _)| chord.modifiers.contains(*modifier));
    let mut key = match chord.key {
        Key::PageUp => "PgUp".into(),
        Key::PageDown => "PgDn".into(),
        key => Chord::new(key, Modifiers::empty()).to_string(),
    };
    if let Some(first) = key.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    held.map(|(_, name)| *name).chain([key.as_str()]).collect()
}

#[cfg(test)]
#[cfg(not(target_os = "macos"))]
mod tests {
    use super::*;

    fn chord(name: &str) -> Chord {
        name.parse().unwrap()
    }

    #[test]
    fn every_default_key_is_valid_and_used_once() {
        let written: usize = DEFINITIONS.iter().map(|definition| definition.3.len()).sum();
        let bindings = Bindings::new(&BTreeMap::new());
        assert_eq!(bindings.0.len(), written);
        assert_eq!(bindings.shortcut(Action::Zoom), "Ctrl+Shift+Enter");
        assert_eq!(bindings.action(chord("ctrl-c")), None);
        assert_eq!(bindings.action(chord("ctrl-shift--")), None);
    }

    #[test]
    fn a_configured_key_wins_and_frees_the_old_one() {
        let bindings = Bindings::new(&BTreeMap::from([
            ("zoom".into(), Shortcuts(vec![chord("ctrl-shift-t")])),
            ("detach".into(), Shortcuts(Vec::new())),
        ]));
        assert_eq!(bindings.action(chord("ctrl-shift-t")), Some(Action::Zoom));
        assert_eq!(bindings.action(chord("ctrl-shift-enter")), None);
        assert_eq!(bindings.action(chord("ctrl-shift-w")), None);
        assert_eq!(bindings.shortcut(Action::NewTerminal), "");
    }
}
