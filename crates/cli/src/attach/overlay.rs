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

/// Its folder, after its host if that is another. A task's goes by its project and its own name.
fn place(session: &Session) -> String {
    let in_task = session.cwd.split_once("/lumbridge/worktrees/").map(|(_, task)| task);
    match &session.host[..] {
        lumbridge_api::LOCAL_HOST => in_task.map_or_else(|| short_path(&session.cwd), Into::into),
        host => format!("{host}:{}", in_task.unwrap_or(&session.cwd)),
    }
}

pub fn picker(sessions: &[Session], selected: usize, size: Size) -> Picture {
    let widest = |text: &dyn Fn(&Session) -> String| {
        sessions.iter().map(|session| text(session).width()).max().unwrap_or(0)
    };
    let widths = [widest(&|session| session.name.clone()), widest(&place)];
    let padded = |text: &str, width: usize| format!("{text}{}", " ".repeat(width - text.width()));
    let first = (selected + 2).saturating_sub(size.rows());
    let entry = |(index, session): (usize, &Session)| {
        let (name, place) = (padded(&session.name, widths[0]), padded(&place(session), widths[1]));
        let text = format!("{:>2}  {name}  {place}  {}", index + 1, session.title);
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
