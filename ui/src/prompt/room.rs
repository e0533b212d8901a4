//! Shares a band's height among its parts.

/// Heights in pixels.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    /// For the band, less its padding.
    pub available: f64,
    /// Of a line of text.
    pub line: f64,
    /// Of a row of the queue, or of buttons, with the gap after it.
    pub row: f64,
    /// Of the editor with one line in it.
    pub editor: f64,
}

/// How many rows or lines each part would like, or has been given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parts {
    /// A question's title and buttons, and the row of attachments. They are never left out.
    pub fixed: usize,
    pub editor: usize,
    pub standing: usize,
    pub detail: usize,
    pub queue: usize,
}

/// With `is_busy`, the editor is in use and keeps a line whatever that costs.
pub fn share(sizes: Sizes, wanted: Parts, is_busy: bool) -> Parts {
    let mut left = sizes.available - wanted.fixed as f64 * sizes.row;
    let has_editor = is_busy || wanted.fixed == 0 || left >= sizes.editor;
    left -= if has_editor { sizes.editor } else { 0.0 };
    let mut take = |count: usize, height: f64| {
        let taken = count.min((left / height).max(0.0) as usize);
        left -= taken as f64 * height;
        taken
    };
    // What is being approved matters most, then what is being typed.
    let mut detail = take(wanted.detail.min(1), sizes.line);
    let standing = take(wanted.standing, sizes.row);

    let editor = if has_editor { 1 + take(wanted.editor.saturating_sub(1), sizes.line) } else { 0 };
    let queue = take(wanted.queue.min(1), sizes.row);
    detail += take(wanted.detail - detail, sizes.line);
    let queue = queue + take(wanted.queue - queue, sizes.row);
    Parts { fixed: wanted.fixed, editor, standing, detail, queue }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_band_keeps_to_its_height_and_a_question_outranks_an_idle_editor() {
        let sizes = |available| Sizes { available, line: 18.0, row: 26.0, editor: 28.0 };
        let wanted = Parts { fixed: 2, editor: 30, standing: 1, detail: 4, queue: 9 };
        for available in 52..400 {
            let got = share(sizes(available.into()), wanted, false);
            let rows = (got.fixed + got.standing + got.queue) * 26;
            let editor = if got.editor > 0 { 10 + got.editor * 18 } else { 0 };
            assert!(rows + editor + got.detail * 18 <= available as usize, "{available}: {got:?}");
        }
        assert_eq!(share(sizes(60.0), wanted, false).editor, 0);
        assert_eq!(share(sizes(60.0), wanted, true).editor, 1);
    }
}
