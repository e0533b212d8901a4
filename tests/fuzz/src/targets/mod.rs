//! One file for each parser, and the checks that they share.

pub mod acp;
pub mod checkpoint;
pub mod git;
pub mod journal;
pub mod keeper;
pub mod plan;
pub mod preamble;
pub mod scanner;
pub mod usage;

use lumbridge_core::text::is_unsafe;
use lumbridge_screen::{Row, Screen};

/// Outside text stays text: shown to a user, it moves no cursor and forges no line.
#[track_caller]
fn assert_harmless(text: &str) {
    assert!(!text.contains(is_unsafe), "{text:?} is not harmless");
}

fn assert_drawable(row: &Row) {
    for span in &row.spans {
        assert!(!span.text.contains(char::is_control), "a row has {:?}", span.text);
        assert_harmless(span.style.link.as_deref().unwrap_or_default());
    }
    lumbridge_screen::ansi::write_row(&mut String::new(), row);
}

/// What every viewer takes for granted.
fn assert_whole(screen: &Screen) {
    assert_eq!(screen.rows.len(), screen.size.rows());
    assert!(screen.cursor.row < screen.size.rows() && screen.cursor.column < screen.size.columns());
    assert_harmless(&screen.title);
    for row in &screen.rows {
        assert!(row.width() <= screen.size.columns(), "{row:?} is wider than {}", screen.size);
        assert_drawable(row);
    }
}
