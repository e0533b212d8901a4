//! The rows that a review is laid out in, and the reader's place among them.

use std::sync::Arc;

use floem::kurbo::Size;
use lumbridge_api::v1;

use super::document::Document;
use super::geometry::Geometry;
use super::reader::Reader;

/// Each hunk replaces the line of this number.
fn file(path: &'static str, lines: &[u32]) -> v1::ReviewFile {
    let hunk = |&line: &u32| v1::ReviewHunk {
        old_start: line,
        new_start: line,
        body: format!("-old {line}\n+new {line}\n").into(),
        ..Default::default()
    };
    let (hunks, version) = (lines.iter().map(hunk).collect(), format!("{lines:?}"));
    v1::ReviewFile {
        path: path.into(),
        hunks,
        version,
        old_mode: 0o100644,
        new_mode: 0o100644,
        ..Default::default()
    }
}

fn show(reader: &mut Reader, files: Vec<v1::ReviewFile>) {
    let document = Document::new(v1::Review { files, ..Default::default() }, &reader.document);
    reader.show(Arc::new(document));
}

fn reader(files: Vec<v1::ReviewFile>) -> Reader {
    crate::text::load_fonts();
    let mut reader = Reader::default();
    reader.fit(Geometry::new(Default::default(), Size::new(400.0, 200.0)));
    show(&mut reader, files);
    reader
}

fn at_cursor(reader: &Reader) -> String {
    reader.describe(&reader.row().unwrap())
}

#[test]
fn the_view_stays_on_its_line_while_changes_come_above_it() {
    let mut reader = reader(vec![file("b", &[10, 20, 30, 40, 50, 60, 70])]);
    reader.jump(9);
    let depth = |reader: &Reader| reader.row().unwrap().top - reader.scroll;
    let before = (at_cursor(&reader), depth(&reader));
    assert_eq!(before.0, "+ new 30");
    show(&mut reader, vec![file("a", &[1, 5]), file("b", &[2, 10, 20, 30, 40, 50, 60, 70])]);
    assert_eq!((at_cursor(&reader), depth(&reader)), before);
    show(&mut reader, vec![file("b", &[10, 40])]);
    assert_eq!(at_cursor(&reader), "Hunk 2 at line 40, committed");
    show(&mut reader, Vec::new());
    assert_eq!((reader.row(), reader.scroll), (None, 0.0));
}

#[test]
fn the_cursor_stays_on_its_line_between_unified_and_side_by_side() {
    let mut reader = reader(vec![file("a", &[10, 20])]);
    reader.go(3, false);
    reader.fit(Geometry { side_by_side: true, ..reader.geometry.clone() });
    assert_eq!(at_cursor(&reader), "- old 10 | + new 10");
}

#[test]
fn only_a_screenful_of_a_long_diff_is_in_view() {
    let reader = reader(vec![file("a", &(1..=10_000).collect::<Vec<_>>())]);
    assert_eq!(reader.rows.len(), 30_001);
    assert!(reader.visible().len() < 15);
}

#[test]
fn a_viewed_file_folds_until_it_changes() {
    let mut reader = reader(vec![file("a", &[10])]);
    reader.set_viewed(&file("a", &[10]), Some(true));
    assert_eq!(reader.rows.len(), 1);
    show(&mut reader, vec![file("a", &[10, 20])]);
    assert_eq!(reader.rows.len(), 7);
}
