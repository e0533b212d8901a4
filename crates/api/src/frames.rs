//! Sends a screen as its changes, and puts it together again.

use std::sync::Arc;

use lumbridge_screen::{Row, Screen, Size};

use crate::v1;

/// The frame that turns `previous` into `screen`.
pub fn between(previous: Option<&Screen>, screen: &Screen) -> v1::Frame {
    let previous = previous.filter(|previous| previous.size == screen.size);
    let scrolled = previous
        .and_then(|previous| screen.top_row.checked_sub(previous.top_row))
        .map_or(0, |rows| rows.min(screen.size.rows() as u64) as usize);
    let blank = Arc::new(Row::default());
    let changed = screen.rows.iter().enumerate().filter(|&(index, row)| {
        previous.and_then(|previous| previous.rows.get(index + scrolled)).unwrap_or(&blank) != row
    });
    v1::Frame {
        sequence: screen.sequence,
        size: Some(screen.size.into()),
        snapshot: previous.is_none(),
        scrolled: scrolled as u32,
        rows: changed
            .map(|(index, row)| v1::ChangedRow { index: index as u32, row: Some((&**row).into()) })
            .collect(),
        cursor: Some(screen.cursor.into()),
        modes: Some(screen.modes.into()),
        title: screen.title.clone(),
        top_row: screen.top_row,
        bells: screen.bells,
        foreground: screen.foreground.into(),
        background: screen.background.into(),
    }
}

/// The screen after a frame. Whatever the frame says, the result keeps `Screen`'s invariants.
pub fn apply(previous: Option<&Screen>, frame: v1::Frame) -> Screen {
    let size = frame.size.map_or(Size::DEFAULT, |size| Size::nearest(size.columns, size.rows));
    let kept = previous.filter(|_| !frame.snapshot).map_or(&[][..], |previous| &previous.rows);
    let mut rows: Vec<Arc<Row>> = kept.iter().skip(frame.scrolled as usize).cloned().collect();
    rows.resize(size.rows(), Arc::default());
    for changed in frame.rows {
        if let Some(row) = rows.get_mut(changed.index as usize) {
            *row = Arc::new(changed.row.unwrap_or_default().into());
        }
    }
    let mut cursor: lumbridge_screen::Cursor = frame.cursor.unwrap_or_default().into();
    cursor.row = cursor.row.min(size.rows() - 1);
    cursor.column = cursor.column.min(size.columns() - 1);
    Screen {
        sequence: frame.sequence,
        size,
        rows,
        cursor,
        modes: frame.modes.unwrap_or_default().into(),
        title: frame.title,
        top_row: frame.top_row,
        bells: frame.bells,
        foreground: frame.foreground.into(),
        background: frame.background.into(),
    }
}

#[cfg(test)]
mod tests {
    use lumbridge_screen::Style;

    use super::*;

    fn screen(top_row: u64, lines: [&str; 3]) -> Screen {
        let rows = lines.map(|line| Arc::new(Row::styled(line, &Style::default()))).to_vec();
        Screen { top_row, rows, ..Screen::blank(Size::nearest(10, 3)) }
    }

    #[test]
    fn a_scroll_sends_only_the_new_row() {
        let (before, after) = (screen(5, ["a", "b", "c"]), screen(6, ["b", "c", "d"]));
        let frame = between(Some(&before), &after);
        assert_eq!(frame.rows.len(), 1);
        assert_eq!(apply(Some(&before), frame), after);
    }

    #[test]
    fn any_screen_follows_any_other() {
        let screens = [
            screen(0, ["a", "", "c"]),
            screen(99, ["", "x", ""]),
            Screen::blank(Size::nearest(4, 7)),
        ];
        for before in &screens {
            for after in &screens {
                assert_eq!(&apply(Some(before), between(Some(before), after)), after);
            }
            assert_eq!(&apply(Some(&screens[0]), between(None, before)), before);
        }
    }
}
