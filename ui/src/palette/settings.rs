//! The settings that the palette can change.

use floem::text::FONT_SYSTEM;
use lumbridge_home::config::{ColorScheme, Density};

use super::entry::Setting;
use super::rank::SELDOM;
use super::{Choice, Entry};
use crate::widgets::{Icon, Tone};
use crate::{settings, text};

fn setting(title: String, key: &'static str, value: Setting, is_current: bool) -> Entry {
    Entry {
        key: format!("setting:{title}"),
        mark: if is_current { (Icon::Check, Tone::Accent) } else { (Icon::Sliders, Tone::Muted) },
        title,
        // So that the name in config.toml finds it too.
        detail: key.into(),
        synonyms: if key == "color_scheme" { "theme color mode" } else { "" },
        note: if is_current { "Current" } else { "" }.into(),
        choice: Choice::Set(key, value),
        ..Entry::default()
    }
}

pub fn appearance() -> Vec<Entry> {
    let config = settings::current();
    let now = &config.appearance;
    let word = |subject: &str, key, word: &str, is_current| {
        setting(format!("{subject}: {word}"), key, Setting::Word(word.into()), is_current)
    };
    let schemes = [
        ("dark", ColorScheme::Dark),
        ("light", ColorScheme::Light),
        ("system", ColorScheme::System),
    ]
    .map(|(name, scheme)| word("Colour scheme", "color_scheme", name, now.color_scheme == scheme));
    let densities = [("comfortable", Density::Comfortable), ("compact", Density::Compact)]
        .map(|(name, density)| word("Density", "density", name, now.density == density));
    let number = |subject: &str, key, number: i64, current: f64| {
        let entry = setting(
            format!("{subject}: {number}"),
            key,
            Setting::Number(number),
            number as f64 == current,
        );
        Entry { bias: SELDOM, ..entry }
    };
    let automatic = setting(
        "Columns: by window width".into(),
        "columns",
        Setting::Default,
        now.columns.is_none(),
    );
    let columns =
        (1..=5).map(|count| number("Columns", "columns", count, now.columns.unwrap_or(0).into()));
    let terminal = [11, 12, 13, 14, 15, 16, 18, 20].map(|size| {
        number("Terminal font size", "terminal_font_size", size, now.terminal_font_size.into())
    });
    let interface = (12..=16).map(|size| {
        number("Interface font size", "interface_font_size", size, now.interface_font_size.into())
    });
    (schemes.into_iter().chain(densities).chain([Entry { bias: SELDOM, ..automatic }]))
        .chain(columns)
        .chain(terminal)
        .chain(interface)
        .collect()
}

pub fn fonts() -> Vec<Entry> {
    let config = settings::current();
    let current = text::family_or(config.appearance.terminal_font.as_deref(), text::MONO);
    let fonts = FONT_SYSTEM.lock();
    let monospaced = fonts.db().faces().filter(|face| face.monospaced);
    let families: std::collections::BTreeSet<&String> =
        monospaced.filter_map(|face| Some(&face.families.first()?.0)).collect();
    let entry = |family: &String| {
        let value = Setting::Word(family.clone());
        let entry =
            setting(format!("Terminal font: {family}"), "terminal_font", value, family == current);
        Entry { bias: SELDOM, ..entry }
    };
    families.into_iter().filter(|family| !family.contains("Emoji")).map(entry).collect()
}
