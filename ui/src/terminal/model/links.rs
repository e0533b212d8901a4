//! Finds the URL, OSC 8 link or `path:line` under the pointer.

use std::ops::Range;
use std::sync::LazyLock;

use linkify::{LinkFinder, LinkKind};
use regex::Regex;

use super::passage::Passage;
use super::{Position, Transcript};
use crate::open::{Place, Target};

/// `src/main.rs:7:2` as compilers write it, `a.ts(7,2)`, and Python's `"a.py", line 7`.
static PLACE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let quoted = r#""(?<quoted>[^"]+)", line (?<quoted_line>\d{1,9})"#;
    let bare =
        r"(?<path>[\w~./@+-]*[\p{L}_][\w~./@+-]*)[:(](?<line>\d{1,9})(?:[:,](?<column>\d{1,9}))?";
    Regex::new(&format!("{quoted}|{bare}")).ok()
});

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub target: Target,
    pub cells: Range<Position>,
}

pub fn link_at(transcript: &Transcript, position: Position) -> Option<Link> {
    let passage = Passage::around(transcript, position.row);
    let offset = passage.offset_of(position)?;
    if let Some(link) = marked_link(transcript, &passage, position) {
        return Some(link);
    }
    let mut finder = LinkFinder::new();
    let mut urls = finder.kinds(&[LinkKind::Url]).links(&passage.text);
    let (target, bytes) = match urls.find(|url| (url.start()..url.end()).contains(&offset)) {
        Some(url) => (Target::from_url(url.as_str()), url.start()..url.end()),
        None => place_at(&passage.text, offset)?,
    };
    Some(Link { target, cells: passage.cells_of(bytes)? })
}

/// The run of cells around a position that the program marked with one target.
fn marked_link(transcript: &Transcript, passage: &Passage, position: Position) -> Option<Link> {
    let mut runs: Vec<(Option<&str>, Range<Position>)> = Vec::new();
    for row in passage.rows.clone() {
        for cell in transcript.row(row).into_iter().flat_map(|row| row.cells()) {
            let end = Position { row, column: cell.column + cell.width };
            match runs.last_mut() {
                Some((link, cells)) if *link == cell.style.link.as_deref() => cells.end = end,
                _ => runs
                    .push((cell.style.link.as_deref(), Position { row, column: cell.column }..end)),
            }
        }
    }
    let (link, cells) = runs.into_iter().find(|(_, cells)| cells.contains(&position))?;
    Some(Link { target: Target::from_url(link?), cells })
}

fn place_at(text: &str, offset: usize) -> Option<(Target, Range<usize>)> {
    let mut all = PLACE.as_ref()?.captures_iter(text);
    let found = all.find(|found| found.get_match().range().contains(&offset))?;
    let number = |name| found.name(name).and_then(|digits| digits.as_str().parse().ok());
    let place = Place {
        path: found.name("path").or(found.name("quoted"))?.as_str().to_owned(),
        line: number("line").or(number("quoted_line")),
        column: number("column"),
    };
    Some((Target::File(place), found.get_match().range()))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use lumbridge_screen::{Row, Style};

    use super::super::fixtures::{screen, viewport};
    use super::*;

    fn target(rows: &[&str], row: u64, column: usize) -> Option<String> {
        let link = link_at(viewport(80, &[], rows).transcript(), Position { row, column })?;
        Some(link.target.to_string())
    }

    #[test]
    fn a_url_is_found_across_a_wrap_and_without_its_punctuation() {
        let rows = ["(see https://example.org/a\\", "/b?c=1)."];
        assert_eq!(target(&rows, 1, 1).unwrap(), "https://example.org/a/b?c=1");
        assert_eq!(target(&rows, 0, 2), None);
        assert_eq!(target(&rows, 1, 40), None);
    }

    #[test]
    fn places_are_read_as_tools_write_them() {
        for (text, expected) in [
            (" --> src/main.rs:12:5", "src/main.rs:12:5"),
            ("in app/été.ts(3,9): error", "app/été.ts:3:9"),
            ("File \"/a b/c.py\", line 7, in f", "/a b/c.py:7"),
        ] {
            assert_eq!(target(&[text], 0, 8).as_deref(), Some(expected));
        }
        assert_eq!(target(&["at 12:30:45"], 0, 5), None);
    }

    #[test]
    fn a_marked_link_leads_to_its_target_whatever_its_text() {
        let style = Style { link: Some("https://real.example/".into()), ..Style::default() };
        let mut marked = (*screen(0, 80, &[""])).clone();
        marked.rows[0] = Arc::new(Row::styled("https://shown.example/", &style));
        let mut viewport = viewport(80, &[], &[""]);
        viewport.show(Arc::new(marked));
        let link = link_at(viewport.transcript(), Position { row: 0, column: 3 }).unwrap();
        assert_eq!(link.target, Target::Url("https://real.example/".into()));
        assert_eq!(link.cells.end.column, 22);
    }
}
