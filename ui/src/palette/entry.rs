//! One line of the palette.

use std::ops::Range;

use lumbridge_home::config::Value;
use lumbridge_layout::Panel;

use crate::actions::Action;
use crate::widgets::{Icon, Tone};

/// A value for a key of `[appearance]`.
#[derive(Clone, Debug, PartialEq)]
pub enum Setting {
    Default,
    Word(String),
    Number(i64),
}

impl From<Setting> for Option<Value> {
    fn from(setting: Setting) -> Self {
        match setting {
            Setting::Default => None,
            Setting::Word(word) => Some(word.into()),
            Setting::Number(number) => Some(number.into()),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Choice {
    #[default]
    Nothing,
    Perform(Action, Option<Panel>),
    Show(Panel),
    Set(&'static str, Setting),
    /// Puts a keyword in the field.
    Narrow(&'static str),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    /// What the runtime remembers a pick by.
    pub key: String,
    pub mark: (Icon, Tone),
    pub title: String,
    /// Searched too, though a match there counts for less.
    pub detail: String,
    /// Other words that people look for it by, in lower case. They are not shown.
    pub synonyms: &'static str,
    pub note: String,
    pub shortcut: String,
    /// Added to the score: more for what is near the selected panel, less for what is seldom wanted.
    pub bias: i32,
    /// The bytes of the title that the query matched.
    pub matched: Vec<Range<usize>>,
    pub choice: Choice,
}
