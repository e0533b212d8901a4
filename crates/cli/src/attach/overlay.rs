//! What `attach` draws of its own: notices, the help and the session picker.

use std::sync::Arc;

use lumbridge_api::v1::Session;
use lumbridge_core::text::one_line;
use lumbridge_home::user::short_path;
use lumbridge_screen::keys::Chord;
use lumbridge_screen::{Attributes, Row, Size, Style};
use unicode_width::UnicodeWidthStr;

use super::painter::Picture;

const HELP: [(&str, &str); 8] = [
    ("d", "detach; the session goes on"),
    ("c", "new shell, in this session's folder"),
    ("s", "pick a session"),
    ("n p", "next and previous session"),
    ("j", "the next agent that waits on you"),
    ("[", "scroll and search the history"),
    ("t", "take over the input"),
    ("?", "this help"),
];

const SCROLL_HELP: [(&str, &str); 6] = [
    ("k j", "a line up or down, as do the arrows"),
    ("b f", "a page up or down, as do PageUp and PageDown"),
    ("g G", "the start or the end"),
    ("/ n N", "search upwards; the next match; the one before"),
    ("{ }", "the previous or next shell prompt"),
    ("q", "back to the session"),
];

fn row(text: &str, attributes: Attributes) -> Arc<Row> {
    Arc::new(Row::styled(&one_line(text), &Style { attributes, ..Style::default() }))
}

/// A full-width line that stands out.
pub fn bar(text: &str, size: Size) -> Arc<Row> {
    row(&format!(" {text}{}", " ".repeat(size.columns())), Attributes::INVERSE)
}

/// On the last row, unless that would cover the cursor.
pub fn notice(picture: &mut Picture, text: &str, size: Size) {
    let last = size.rows() - 1;
    picture.rows.resize(size.rows(), Arc::default());
    picture.rows[if picture.cursor.row == last && picture.cursor.visible { 0 } else { last }] =
        bar(text, size);
}

pub fn help(prefix: Chord, size: Size) -> Picture {
    let entry =
        |(keys, action): (&str, &str)| row(&format!("   {keys:<8}{action}"), Attributes::empty());
    let mut rows = vec![row(&format!(" Press {prefix}, and then:"), Attributes::BOLD)];
    rows.extend(HELP.map(entry));
    rows.push(entry((&prefix.to_string(), "send it to the program")));
    rows.extend([Arc::default(), row(" While scrolling:", Attributes::BOLD)]);
    rows.extend(SCROLL_HELP.map(entry));
    let mut picture = Picture { rows, ..Picture::default() };
    notice(&mut picture, "Any key closes this help", size);
    picture
}

pub fn picker(sessions: &[Session], selected: usize, size: Size) -> Picture {
    let width = sessions.iter().map(|session| session.name.width()).max().unwrap_or(0);
    let first = (selected + 2).saturating_sub(size.rows());
    let entry = |(index, session): (usize, &Session)| {
        let name = format!("{}{}", session.name, " ".repeat(width - session.name.width()));
        let text =
            format!("{:>2}  {name}  {}  {}", index + 1, short_path(&session.cwd), session.title);
        if index == selected {
            bar(&format!("> {text}"), size)
        } else {
            row(&format!("   {text}"), Attributes::empty())
        }
    };
    let mut picture = Picture {
        rows: sessions.iter().enumerate().skip(first).map(entry).collect(),
        ..Picture::default()
    };
    notice(&mut picture, "Up and Down choose, Enter or a number switches, Escape cancels", size);
    picture
}
