//! What a manifest's screen rules make of a screen.

use lumbridge_conversation::{Choice, ChoiceKind, WAIT_FOR_RESET};
use lumbridge_screen::{Attributes, ModeFlags, Row, Screen};
use regex::Captures;

use crate::manifest::{Ending, Key, ScreenRule, Shows};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sight {
    /// Nothing if no rule matches.
    pub shows: Option<Shows>,
    pub rule: String,
    pub ended: Option<Ending>,
    pub title: String,
    pub detail: String,
    pub offered: Vec<Offered>,
    pub takes_paste: bool,
}

/// A choice in a dialog, and the keys that make it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offered {
    pub choice: Choice,
    pub keys: Vec<String>,
}

impl Offered {
    /// The choices that a rule has whatever the screen shows.
    pub fn fixed(rule: &ScreenRule) -> Vec<Self> {
        let all = [
            (WAIT_FOR_RESET, "Wait for the reset", ChoiceKind::Other, &rule.wait),
            ("allow", "Allow", ChoiceKind::Allow, &rule.allow),
            ("deny", "Deny", ChoiceKind::Deny, &rule.deny),
        ];
        let offer = |(id, label, kind, keys): (&str, &str, ChoiceKind, &Vec<Key>)| Self {
            choice: Choice { id: id.to_owned(), label: label.to_owned(), kind },
            keys: Key::names(keys),
        };
        all.into_iter().map(offer).filter(|offered| !offered.keys.is_empty()).collect()
    }
}

impl Sight {
    pub fn of(screen: &Screen, rules: &[ScreenRule]) -> Self {
        let takes_paste = screen.modes.flags.contains(ModeFlags::BRACKETED_PASTE);
        let mut texts = [None, None];
        let cursor_row = screen.rows.get(screen.cursor.row).into_iter().flat_map(|row| row.cells());
        let left: Vec<_> =
            cursor_row.take_while(|cell| cell.column < screen.cursor.column).collect();
        let unwritten =
            screen.cursor.column.saturating_sub(left.iter().map(|cell| cell.width).sum());
        let before_cursor =
            left.iter().map(|cell| cell.text).collect::<String>() + &" ".repeat(unwritten);
        for rule in rules {
            if rule.before_cursor.as_ref().is_some_and(|pattern| !pattern.is_match(&before_cursor))
            {
                continue;
            }
            let text = texts[usize::from(rule.skip_faint)]
                .get_or_insert_with(|| text(screen, rule.skip_faint));
            // Finding the groups is much slower than finding that there is no match.
            if !rule.pattern.is_match(text) {
                continue;
            }
            let mut sight = Self {
                shows: Some(rule.shows),
                rule: rule.name.clone(),
                ended: rule.ended,
                takes_paste,
                ..Self::default()
            };
            let has_words = rule.shows.dialog().is_some() || rule.ended.is_some();
            if let Some(found) = has_words.then(|| rule.pattern.captures(text)).flatten() {
                sight.describe(rule, &found);
            }
            return sight;
        }
        Self { takes_paste, ..Self::default() }
    }

    fn describe(&mut self, rule: &ScreenRule, found: &Captures) {
        fn group<'a>(found: &Captures<'a>, name: &str) -> &'a str {
            found.name(name).map_or("", |text| text.as_str())
        }
        let squeezed = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        self.title = squeezed(group(found, "title"));
        let lines = group(found, "detail").lines().map(str::trim).filter(|line| !line.is_empty());
        self.detail = lines.collect::<Vec<_>>().join("\n");
        self.offered = Offered::fixed(rule);
        let kind =
            if rule.shows == Shows::Approval { ChoiceKind::AllowAlways } else { ChoiceKind::Other };
        for option in rule.options.iter().flat_map(|options| options.captures_iter(&found[0])) {
            let (key, label) =
                (group(&option, "key").to_owned(), squeezed(group(&option, "label")));
            if Key::try_from(key.clone()).is_ok() {
                let before_deny = self.offered.len() - usize::from(!rule.deny.is_empty());
                let choice = Choice { id: key.clone(), label, kind };
                self.offered.insert(before_deny, Offered { choice, keys: vec![key] });
            }
        }
    }
}

/// One line for each row, with no space at the end of a line and no empty line at the end.
fn text(screen: &Screen, skip_faint: bool) -> String {
    let mut text = String::new();
    for row in &screen.rows {
        write_row(row, skip_faint, &mut text);
        text.truncate(text.trim_end_matches([' ', '\u{a0}']).len());
        text.push('\n');
    }
    text.truncate(text.trim_end().len());
    text
}

fn write_row(row: &Row, skip_faint: bool, text: &mut String) {
    let has = |at: usize, attribute| {
        row.spans.get(at).is_some_and(|span| span.style.attributes.contains(attribute))
    };
    for (at, span) in row.spans.iter().enumerate() {
        // A program that draws its own cursor puts it on the placeholder's first character.
        let is_cursor = || has(at, Attributes::INVERSE) && has(at + 1, Attributes::DIM);
        if skip_faint && (has(at, Attributes::DIM) || is_cursor()) {
            text.extend(std::iter::repeat_n(' ', span.width()));
        } else {
            text.push_str(&span.text);
        }
    }
}
