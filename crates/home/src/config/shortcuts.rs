//! `[keys]`: the window's shortcuts, by the name of their action.

use lumbridge_screen::keys::{Chord, Key, Modifiers};
use serde::Deserialize;

/// One key or a list of them. An empty list leaves the action to the palette.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "OneOrMany")]
pub struct Shortcuts(pub Vec<Chord>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "give a key such as \"ctrl-shift-t\", or a list of keys")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

impl TryFrom<OneOrMany> for Shortcuts {
    type Error = String;

    fn try_from(written: OneOrMany) -> Result<Self, String> {
        let names = match written {
            OneOrMany::One(name) => vec![name],
            OneOrMany::Many(names) => names,
        };
        names.into_iter().map(shortcut).collect::<Result<_, _>>().map(Self)
    }
}

fn shortcut(name: String) -> Result<Chord, String> {
    let chord = Chord::try_from(name)?;
    let types = matches!(chord.key, Key::Character(_) | Key::Enter | Key::Backspace | Key::Tab);
    if types && (chord.modifiers - Modifiers::SHIFT).is_empty() {
        return Err(format!("\"{chord}\" is needed for typing: add ctrl, alt or super"));
    }
    Ok(chord)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    fn parse(value: &str) -> Result<usize, String> {
        toml::from_str::<BTreeMap<String, Shortcuts>>(&format!("zoom = {value}"))
            .map(|keys| keys["zoom"].0.len())
            .map_err(|error| error.message().to_owned())
    }

    #[test]
    fn an_action_has_any_number_of_keys() {
        assert_eq!(parse("\"f11\""), Ok(1));
        assert_eq!(parse("[\"f11\", \"alt-z\"]"), Ok(2));
        assert_eq!(parse("[]"), Ok(0));
    }

    #[test]
    fn a_key_that_types_or_does_not_exist_is_refused() {
        assert!(parse("\"z\"").unwrap_err().contains("needed for typing"));
        assert!(parse("\"hyper-z\"").unwrap_err().contains("is not a key"));
        assert!(parse("7").unwrap_err().contains("give a key"));
    }
}
