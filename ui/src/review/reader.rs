//! The rows of a review, and the place of the cursor and the view among them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use lumbridge_api::v1;
use lumbridge_diff::Sign;

use super::document::{Code, Document, Line, is_long};
use super::geometry::Geometry;

/// Files, hunks, lines and comments are named by their indexes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    File,
    Remark,
    Hunk(usize),
    /// A line in the unified view is on both sides.
    Code {
        hunk: usize,
        left: Option<usize>,
        right: Option<usize>,
    },
    Comment(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row {
    pub file: usize,
    pub item: Item,
    pub top: f64,
    pub height: f64,
}

impl Row {
    pub fn hunk(&self) -> Option<usize> {
        match self.item {
            Item::Hunk(hunk) | Item::Code { hunk, .. } => Some(hunk),
            _ => None,
        }
    }
}

/// A row as it can be found again after the files have changed.
struct Place {
    path: Vec<u8>,
    /// A line's number in the old file, which edits leave alone, and its rank among such rows.
    line: Option<(u32, usize)>,
}

#[derive(Default)]
pub struct Reader {
    pub document: Arc<Document>,
    pub geometry: Geometry,
    pub rows: Vec<Row>,
    /// Rises when the rows are laid out again.
    pub revision: u64,
    pub cursor: usize,
    /// Where a selection of rows began.
    pub anchor: Option<usize>,
    /// Which of two lines side by side the cursor is on.
    pub on_left: bool,
    pub scroll: f64,
    /// What the user folded or unfolded, until the file is next marked or unmarked as viewed.
    folds: HashMap<Vec<u8>, (bool, bool)>,
    /// Marks that the runtime has not confirmed yet, by the file's path and version.
    marks: HashMap<(Vec<u8>, String), bool>,
}

impl Reader {
    pub fn file(&self, index: usize) -> &v1::ReviewFile {
        &self.document.review.files[index]
    }

    pub fn code(&self, file: usize, hunk: usize) -> &Arc<Code> {
        &self.document.code[file][hunk]
    }

    pub fn row(&self) -> Option<Row> {
        self.rows.get(self.cursor).copied()
    }

    /// The line of a row of code that the cursor would be on, with its index in its hunk.
    pub fn line(&self, row: Row) -> Option<(usize, &Line)> {
        let Item::Code { hunk, left, right } = row.item else { return None };
        let index = if self.on_left { left.or(right) } else { right.or(left) }?;
        Some((index, &self.code(row.file, hunk).lines[index]))
    }

    /// The line as the file has it.
    pub fn raw_line(&self, row: Row) -> Option<&[u8]> {
        let hunk = self.file(row.file).hunks[row.hunk()?].parsed();
        Some(hunk.lines().nth(self.line(row)?.0)?.text)
    }

    pub fn is_viewed(&self, file: &v1::ReviewFile) -> bool {
        let mark = self.marks.get(&(file.path.to_vec(), file.version.clone()));
        mark.copied().unwrap_or(file.viewed)
    }

    pub fn is_folded(&self, file: &v1::ReviewFile) -> bool {
        let viewed = self.is_viewed(file);
        let chosen = self.folds.get(&file.path[..]).filter(|(_, then)| *then == viewed);
        chosen.map_or(viewed || is_long(file), |(folded, _)| *folded)
    }

    pub fn set_folded(&mut self, file: usize, folded: bool) {
        let (path, viewed) = (self.file(file).path.to_vec(), self.is_viewed(self.file(file)));
        self.rebuild(|reader| _ = reader.folds.insert(path, (folded, viewed)));
    }

    /// `None` takes back a mark that the runtime refused.
    pub fn set_viewed(&mut self, file: &v1::ReviewFile, viewed: Option<bool>) {
        let key = (file.path.to_vec(), file.version.clone());
        self.rebuild(|reader| {
            reader.folds.remove(&key.0);
            _ = match viewed {
                Some(viewed) => reader.marks.insert(key, viewed),
                None => reader.marks.remove(&key),
            };
        });
    }

    pub fn show(&mut self, document: Arc<Document>) {
        self.rebuild(|reader| {
            reader.marks.retain(|(path, version), viewed| {
                (document.review.files.iter()).any(|file| {
                    file.path == *path && file.version == *version && file.viewed != *viewed
                })
            });
            reader.document = document;
        });
    }

    pub fn fit(&mut self, geometry: Geometry) {
        self.rebuild(|reader| reader.geometry = geometry);
    }

    /// Lays the rows out again after `change`, keeping the view and the cursor on the same lines.
    fn rebuild(&mut self, change: impl FnOnce(&mut Self)) {
        let (first, count) = (self.row_at(self.scroll), self.rows.len());
        let depth = self.rows.get(first).map_or(0.0, |row| self.scroll - row.top);
        let (top, cursor) =
            (self.place(first).filter(|_| self.scroll > 0.0), self.place(self.cursor));
        change(self);
        self.revision += 1;
        self.rows = self.geometry.lay_out(&self.document, |file| self.is_folded(file));
        self.cursor = cursor.map_or(0, |place| self.find(&place));
        self.anchor = self.anchor.filter(|_| self.rows.len() == count);
        let top = top.and_then(|place| self.rows.get(self.find(&place)));
        self.scroll_to(top.map_or(0.0, |row| row.top + depth.min(row.height - 1.0)));
    }

    fn old_number(&self, row: &Row) -> Option<u32> {
        match row.item {
            Item::File | Item::Remark => None,
            Item::Hunk(hunk) => Some(self.file(row.file).hunks[hunk].old_start),
            Item::Code { hunk, left, right } => {
                let line = &self.code(row.file, hunk).lines[left.or(right)?];
                // An added line goes with the line before it, which it may stand beside.
                let number = line.old - u32::from(line.sign == Sign::Added);
                Some(number.max(self.file(row.file).hunks[hunk].old_start))
            }
            Item::Comment(_) => None,
        }
    }

    fn place(&self, index: usize) -> Option<Place> {
        let file = self.rows.get(index)?.file;
        let above = self.rows[..=index].iter().rev().take_while(|row| row.file == file);
        let mut numbers = above.filter_map(|row| self.old_number(row));
        let line = numbers.next().map(|own| (own, numbers.take_while(|one| *one == own).count()));
        Some(Place { path: self.file(file).path.to_vec(), line })
    }

    fn find(&self, place: &Place) -> usize {
        let start = self.rows.partition_point(|row| self.file(row.file).path < place.path);
        let own = |index: &usize| self.file(self.rows[*index].file).path == place.path;
        let (mut found, mut rank) = (start.min(self.rows.len().saturating_sub(1)), 0);
        let Some(wanted) = place.line else { return found };
        for index in (start..self.rows.len()).take_while(own) {
            let Some(number) = self.old_number(&self.rows[index]) else { continue };
            // Its line is still there, in fewer rows.
            if number > wanted.0 && rank > 0 {
                break;
            }
            found = index;
            if (number, rank) >= wanted {
                break;
            }
            rank += usize::from(number == wanted.0);
        }
        found
    }

    pub fn height(&self) -> f64 {
        self.rows.last().map_or(0.0, |row| row.top + row.height)
    }

    pub fn most_scroll(&self) -> f64 {
        (self.height() - self.geometry.size.height).max(0.0)
    }

    pub fn scroll_to(&mut self, scroll: f64) {
        self.scroll = scroll.clamp(0.0, self.most_scroll()).round();
    }

    pub fn row_at(&self, y: f64) -> usize {
        self.rows.partition_point(|row| row.top <= y).saturating_sub(1)
    }

    pub fn visible(&self) -> Range<usize> {
        let bottom = self.scroll + self.geometry.size.height;
        self.row_at(self.scroll)..self.rows.partition_point(|row| row.top < bottom)
    }

    pub fn header_of(&self, file: usize) -> usize {
        self.rows.partition_point(|row| row.file < file)
    }

    /// Moves the cursor, and the view as little as will show it below its file's name.
    pub fn go(&mut self, index: usize, selecting: bool) {
        self.anchor = selecting.then(|| self.anchor.unwrap_or(self.cursor));
        self.cursor = index.min(self.rows.len().saturating_sub(1));
        if let Some(row) = self.row() {
            let cover = if row.item == Item::File { 0.0 } else { self.geometry.file_height };
            let lowest = row.top + row.height - self.geometry.size.height;
            self.scroll_to(self.scroll.max(lowest).min(row.top - cover));
        }
    }

    /// Moves the cursor, and brings its row to the top.
    pub fn jump(&mut self, index: usize) {
        self.scroll = f64::MAX;
        self.go(index, false);
    }

    /// To the next row that passes the test, or the one before.
    pub fn seek(&mut self, forward: bool, is_wanted: impl Fn(Item) -> bool) {
        let is_wanted = |index: &usize| is_wanted(self.rows[*index].item);
        let found = match forward {
            true => (self.cursor + 1..self.rows.len()).find(is_wanted),
            false => (0..self.cursor).rfind(is_wanted),
        };
        found.into_iter().for_each(|index| self.jump(index));
    }

    pub fn selection(&self) -> Range<usize> {
        let anchor = self.anchor.unwrap_or(self.cursor);
        anchor.min(self.cursor)..(anchor.max(self.cursor) + 1).min(self.rows.len())
    }

    /// The selected lines of code without their signs, or else the path or comment at the cursor.
    pub fn selected_text(&self) -> String {
        let (mut lines, mut raw) = (Vec::new(), (None, Vec::new()));
        for &row in &self.rows[self.selection()] {
            if let Some(((index, _), hunk)) = self.line(row).zip(row.hunk()) {
                if raw.0.replace((row.file, hunk)) != Some((row.file, hunk)) {
                    raw.1 = self.file(row.file).hunks[hunk].parsed().lines().collect();
                }
                lines.push(String::from_utf8_lossy(raw.1[index].text));
            }
        }
        match self.row().filter(|_| lines.is_empty()) {
            Some(Row { item: Item::Comment(index), .. }) => {
                self.document.review.comments[index].text.clone()
            }
            Some(row) => String::from_utf8_lossy(&self.file(row.file).path).into_owned(),
            None => lines.join("\n"),
        }
    }

    /// A row as a screen reader says it.
    pub fn describe(&self, row: &Row) -> String {
        let file = self.file(row.file);
        match row.item {
            Item::File => {
                let viewed = if self.is_viewed(file) { ", viewed" } else { "" };
                let folded = if self.is_folded(file) { ", folded" } else { "" };
                let path = crate::text::line(&String::from_utf8_lossy(&file.path));
                let (change, progress) = (file.change().word(), file.progress().word());
                format!(
                    "{path}, {change}, +{} -{}, {progress}{viewed}{folded}",
                    file.added, file.removed
                )
            }
            Item::Remark => super::geometry::remark(file, self.is_folded(file)).unwrap_or_default(),
            Item::Hunk(index) => {
                let hunk = &file.hunks[index];
                format!("Hunk {} at line {}, {}", index + 1, hunk.new_start, hunk.progress().word())
            }
            Item::Code { hunk, left, right } => {
                let sides = left.into_iter().chain(right.filter(|_| right != left));
                let lines = sides.map(|index| &self.code(row.file, hunk).lines[index]);
                let said = lines.map(|line| format!("{} {}", sign(line.sign), line.text));
                said.collect::<Vec<_>>().join(" | ")
            }
            Item::Comment(index) => {
                let comment = &self.document.review.comments[index];
                let sent = if comment.sent_at.is_some() { ", sent" } else { "" };
                let text = crate::text::line(&comment.text);
                format!("Comment on {}{sent}: {text}", comment.whereabouts())
            }
        }
    }
}

pub fn sign(sign: Sign) -> char {
    match sign {
        Sign::Context => ' ',
        Sign::Removed => '-',
        Sign::Added => '+',
    }
}
