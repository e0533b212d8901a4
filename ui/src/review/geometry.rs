//! The sizes of a review's parts, and the rows that follow from them.

use std::rc::Rc;

use floem::kurbo::Size;
use floem::text::{Attrs, AttrsList, FamilyOwned, LineHeightValue, TextLayout, Wrap};
use lumbridge_api::v1;
use lumbridge_core::text::count;
use lumbridge_diff::Sign;

use super::document::{Document, Line, is_long, wrap};
use super::reader::{Item, Row};
use crate::text;
use crate::theme::{self, Theme};
use crate::widgets::interface_family;

/// Code is wrapped at no fewer, however narrow the panel.
const LEAST_COLUMNS: usize = 8;
/// A comment is no wider, in ems.
const COMMENT_WIDTH: f64 = 48.0;

#[derive(Clone, Default)]
pub struct Geometry {
    pub theme: Rc<Theme>,
    pub size: Size,
    pub side_by_side: bool,
    pub code_family: String,
    pub code_size: f32,
    /// Of one column of code.
    pub advance: f64,
    pub line_height: f64,
    pub file_height: f64,
}

impl Geometry {
    pub fn new(theme: Rc<Theme>, size: Size) -> Self {
        let typography = &theme.typography;
        let code_size = (typography.terminal_size - 1.0).max(1.0);
        let mut geometry = Self {
            code_family: text::family_or(typography.terminal_family.as_deref(), text::MONO).into(),
            code_size,
            advance: 0.0,
            line_height: (f64::from(code_size) * 1.55).round(),
            file_height: theme.row_height() + theme.spacing.small,
            theme,
            size,
            side_by_side: false,
        };
        geometry.advance = geometry.code("0", AttrsList::new).size().width.max(1.0);
        geometry
    }

    /// One row of code. `paint` gives the plain attributes their colours.
    pub fn code(&self, text: &str, paint: impl FnOnce(Attrs<'_>) -> AttrsList) -> TextLayout {
        let family = [FamilyOwned::Name(self.code_family.clone())];
        let height = LineHeightValue::Px(self.line_height as f32);
        let plain = Attrs::new().family(&family).font_size(self.code_size).line_height(height);
        let mut layout = TextLayout::new();
        layout.set_wrap(Wrap::None);
        layout.set_text(text, paint(plain));
        layout
    }

    /// The width of the numbers and the sign before a file's code.
    pub fn gutter(&self, file: &v1::ReviewFile, document: &Document, index: usize) -> f64 {
        let last = document.code[index].last().and_then(|code| code.lines.last());
        let digits = last.map_or(1, |line| line.old.max(line.new)).max(100).ilog10() + 1;
        let numbers = if self.has_both_numbers(file) { 2 } else { 1 };
        (f64::from((digits + 1) * numbers + 2) * self.advance + self.theme.spacing.small).round()
    }

    /// A new or deleted file has one side, which takes the whole width.
    pub fn is_split(&self, file: &v1::ReviewFile) -> bool {
        self.side_by_side && file.old_mode != 0 && file.new_mode != 0
    }

    /// A narrow panel spends its room on the code.
    pub fn has_both_numbers(&self, file: &v1::ReviewFile) -> bool {
        !self.is_split(file) && self.size.width >= 80.0 * self.advance
    }

    pub fn side_width(&self, file: &v1::ReviewFile) -> f64 {
        (self.size.width / if self.is_split(file) { 2.0 } else { 1.0 }).floor()
    }

    pub fn columns(&self, file: &v1::ReviewFile, gutter: f64) -> usize {
        let room = self.side_width(file) - gutter - self.theme.spacing.medium;
        ((room / self.advance) as usize).max(LEAST_COLUMNS)
    }

    /// A comment's card: its left edge and its width.
    pub fn card(&self) -> (f64, f64) {
        let margin = self.theme.spacing.large;
        (margin, (self.size.width - 2.0 * margin).min(self.theme.ems(COMMENT_WIDTH)))
    }

    pub fn comment_text(&self, comment: &v1::ReviewComment) -> TextLayout {
        let (family, size) =
            ([interface_family(&self.theme)], self.theme.typography.interface_size);
        let height = LineHeightValue::Px(theme::line_height(size));
        let plain = Attrs::new().family(&family).font_size(size).line_height(height);
        let (plain, mono) =
            (plain.color(self.theme.colors.text), [FamilyOwned::Name(text::MONO.into())]);
        let (content, mut spans) = (text::safe(&comment.text), AttrsList::new(plain));
        // Code in backticks is set as code, and so are they: the bundled sans has none to show.
        let mut ticks = content.match_indices('`').map(|(at, _)| at);
        while let Some(start) = ticks.next() {
            spans.add_span(
                start..ticks.next().unwrap_or(start) + 1,
                plain.family(&mono).font_size(self.code_size),
            );
        }
        let mut layout = TextLayout::new();
        layout.set_text(&content, spans);
        let width = self.card().1 - 2.0 * self.theme.spacing.medium;
        layout.set_size(width.max(1.0) as f32, f32::MAX);
        layout
    }

    /// A comment that is not under its own line quotes it.
    fn comment_height(&self, comment: &v1::ReviewComment, quotes: bool) -> f64 {
        let quote = if quotes { self.line_height } else { 0.0 };
        let frame = self.theme.row_height() + 3.0 * self.theme.spacing.small;
        (self.comment_text(comment).size().height + frame + quote).round()
    }

    pub fn lay_out(
        &self,
        document: &Document,
        is_folded: impl Fn(&v1::ReviewFile) -> bool,
    ) -> Vec<Row> {
        let (mut rows, mut top) = (Vec::new(), 0.0);
        if self.size.is_zero_area() {
            return rows;
        }
        for (index, file) in document.review.files.iter().enumerate() {
            let mut add = |item, height| {
                rows.push(Row { file: index, item, top, height });
                top += height;
            };
            add(Item::File, self.file_height);
            let folded = is_folded(file);
            if remark(file, folded).is_some() {
                add(Item::Remark, self.file_height);
            }
            if !folded {
                self.lay_out_file(document, index, add);
            }
        }
        rows
    }

    fn lay_out_file(&self, document: &Document, index: usize, mut add: impl FnMut(Item, f64)) {
        let file = &document.review.files[index];
        let comments = document.review.comments.iter().enumerate();
        let mut comments: Vec<_> = comments.filter(|(_, one)| one.path == file.path).collect();
        let is_on = |comment: &v1::ReviewComment, line: &Line| match comment.on_old_side {
            true => line.sign != Sign::Added && line.old == comment.line,
            false => line.sign != Sign::Removed && line.new == comment.line,
        };
        let lines = || document.code[index].iter().flat_map(|code| &code.lines);
        for (number, comment) in
            comments.extract_if(.., |(_, one)| !lines().any(|line| is_on(one, line)))
        {
            add(Item::Comment(number), self.comment_height(comment, true));
        }
        let columns = self.columns(file, self.gutter(file, document, index));
        let rows_of =
            |line: &Line| if line.columns <= columns { 1 } else { wrap(&line.text, columns).len() };
        for (hunk, code) in document.code[index].iter().enumerate() {
            add(Item::Hunk(hunk), self.theme.row_height());
            let pairs = match self.is_split(file) {
                true => code.pairs.clone(),
                false => (0..code.lines.len()).map(|line| (Some(line), Some(line))).collect(),
            };
            for (left, right) in pairs {
                let sides = || left.into_iter().chain(right).map(|line| &code.lines[line]);
                let height = sides().map(rows_of).max().unwrap_or(1) as f64 * self.line_height;
                add(Item::Code { hunk, left, right }, height);
                for (number, comment) in
                    comments.extract_if(.., |(_, one)| sides().any(|line| is_on(one, line)))
                {
                    let quotes = comment.place() != v1::ReviewCommentPlace::Same;
                    add(Item::Comment(number), self.comment_height(comment, quotes));
                }
            }
        }
    }
}

/// What stands under a file's name in place of its lines, or before them.
pub fn remark(file: &v1::ReviewFile, is_folded: bool) -> Option<String> {
    match is_folded {
        true if is_long(file) && !file.viewed => Some(format!(
            "{} changed. Enter shows them.",
            count((file.added + file.removed) as usize, "line")
        )),
        true => None,
        false => file.remark(),
    }
}
