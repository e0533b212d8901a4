//! Scrolling and searching history. The view holds still while output arrives.

use std::ops::Range;
use std::sync::Arc;

use lumbridge_api::v1::{self, find_request::Target};
use lumbridge_client::Client;
use lumbridge_core::Problem;
use lumbridge_screen::keys::{Chord, Key, Modifiers};
use lumbridge_screen::{Attributes, Cell, Color, Cursor, Row, Size, Style};
use regex::Regex;
use unicode_width::UnicodeWidthStr;

use super::overlay;
use super::painter::Picture;

pub struct Scroller {
    client: Client,
    session: String,
    size: Size,
    /// The number of `rows[0]`.
    top: u64,
    rows: Vec<Row>,
    retained: Range<u64>,
    /// What is being typed after `/`.
    query: Option<String>,
    pattern: Option<Regex>,
    /// The row of the current match.
    found: Option<u64>,
    message: Option<&'static str>,
}

impl Scroller {
    pub async fn open(
        client: Client,
        session: String,
        size: Size,
        top: u64,
    ) -> Result<Self, Problem> {
        let (rows, retained) = (Vec::new(), 0..0);
        let mut scroller = Self {
            client,
            session,
            size,
            top,
            rows,
            retained,
            query: None,
            pattern: None,
            found: None,
            message: None,
        };
        scroller.go_to(top).await?;
        Ok(scroller)
    }

    /// The last row is the status bar.
    fn height(&self) -> u64 {
        (self.size.rows() as u64 - 1).max(1)
    }

    pub async fn resize(&mut self, size: Size) -> Result<(), Problem> {
        self.size = size;
        self.go_to(self.top).await
    }

    async fn read(&mut self, first_row: u64) -> Result<(), Problem> {
        let request = v1::ReadRowsRequest {
            session: self.session.clone(),
            first_row,
            count: self.height() as u32,
        };
        let page = self
            .client
            .call(request, async |api, request| api.sessions().read_rows(request).await)
            .await?;
        (self.top, self.retained) = (page.first_row, page.oldest_row..page.end_row);
        self.rows = page.rows.into_iter().map(Row::from).collect();
        Ok(())
    }

    async fn go_to(&mut self, top: u64) -> Result<(), Problem> {
        self.read(top).await?;
        let last_page = self.retained.end.saturating_sub(self.height()).max(self.retained.start);
        if self.top > last_page {
            self.read(last_page).await?;
            // Rows from a wider terminal fold, and the last ones must still be reachable.
            let shown = |rows: &[Row]| {
                rows.iter().map(|row| row.fold(self.size.columns()).len() as u64).sum::<u64>()
            };
            while self.top < top && self.rows.len() > 1 && shown(&self.rows) > self.height() {
                self.rows.remove(0);
                self.top += 1;
            }
        }
        Ok(())
    }

    /// Returns false when the user leaves.
    pub async fn press(&mut self, chord: Chord) -> Result<bool, Problem> {
        self.message = None;
        let control = chord.modifiers == Modifiers::CTRL;
        if let Some(query) = &mut self.query {
            match (chord.key, control) {
                (Key::Enter, _) => self.search().await?,
                (Key::Escape, _) | (Key::Character('c'), true) => self.query = None,
                (Key::Backspace, _) | (Key::Character('h'), true) => _ = query.pop(),
                (Key::Character('u'), true) => query.clear(),
                (Key::Character(character), false) => query.push(character),
                _ => {}
            }
            return Ok(true);
        }
        let (top, page) = (self.top, self.height());
        match (chord.key, control) {
            (Key::Escape, _) | (Key::Character('q'), false) | (Key::Character('c'), true) => {
                return Ok(false);
            }
            (Key::Up | Key::Character('k'), _) => self.go_to(top.saturating_sub(1)).await?,
            (Key::Down | Key::Enter | Key::Character('j'), _) => self.go_to(top + 1).await?,
            (Key::PageUp | Key::Character('b'), _) => self.go_to(top.saturating_sub(page)).await?,
            (Key::PageDown | Key::Character('f' | ' '), _) => self.go_to(top + page).await?,
            (Key::Character('u'), _) => self.go_to(top.saturating_sub(page / 2)).await?,
            (Key::Character('d'), _) => self.go_to(top + page / 2).await?,
            (Key::Home | Key::Character('g'), _) => self.go_to(0).await?,
            (Key::End | Key::Character('G'), _) => self.go_to(u64::MAX).await?,
            (Key::Character('/' | '?'), _) => self.query = Some(String::new()),
            (Key::Character(key @ ('n' | 'N')), _) => self.next_match(key == 'n').await?,
            (Key::Character(key @ ('{' | '}')), _) => {
                match self
                    .find(Target::Prompt(true), top + u64::from(key == '}'), key == '{')
                    .await?
                {
                    Some(row) => self.go_to(row).await?,
                    None => self.message = Some("No more prompts are marked"),
                }
            }
            _ => {}
        }
        Ok(true)
    }

    pub fn paste(&mut self, text: &str) {
        self.query
            .iter_mut()
            .for_each(|query| query.push_str(&lumbridge_core::text::one_line(text)));
    }

    /// Ignores case unless the query has a capital. What is not a regular expression is plain text.
    async fn search(&mut self) -> Result<(), Problem> {
        if let Some(query) = self.query.take().filter(|query| !query.is_empty()) {
            let flags = if query.contains(char::is_uppercase) { "" } else { "(?i)" };
            let compile = |text: &str| Regex::new(&format!("{flags}{text}")).ok();
            (self.pattern, self.found) =
                (compile(&query).or_else(|| compile(&regex::escape(&query))), None);
        }
        self.next_match(true).await
    }

    async fn next_match(&mut self, backward: bool) -> Result<(), Problem> {
        let Some(pattern) = &self.pattern else { return Ok(()) };
        let (target, page) =
            (Target::Pattern(pattern.to_string()), self.top..self.top + self.height());
        let from = match self.found.filter(|row| page.contains(row)) {
            Some(row) => row + u64::from(!backward),
            None if backward => page.end + 1,
            None => page.start,
        };
        let mut found = self.find(target.clone(), from, backward).await?;
        if found.is_none() {
            found = self.find(target, if backward { u64::MAX } else { 0 }, backward).await?;
            self.message =
                Some(if found.is_some() { "The search wrapped round" } else { "No match" });
        }
        self.found = found;
        match found.filter(|row| !page.contains(row)) {
            Some(row) => self.go_to(row.saturating_sub(self.height() / 3)).await,
            None => Ok(()),
        }
    }

    async fn find(
        &self,
        target: Target,
        from_row: u64,
        backward: bool,
    ) -> Result<Option<u64>, Problem> {
        let request = v1::FindRequest {
            session: self.session.clone(),
            target: Some(target),
            from_row,
            backward,
        };
        Ok(self
            .client
            .call(request, async |api, request| api.sessions().find(request).await)
            .await?
            .row)
    }

    /// The page's rows with their matches marked, which may run over a wrapped row's end.
    fn highlighted(&self) -> Vec<Row> {
        let Some(pattern) = &self.pattern else { return self.rows.clone() };
        let mut marked = Vec::new();
        for line in self.rows.split_inclusive(|row| !row.wrapped) {
            let matches: Vec<_> = pattern
                .find_iter(&line.iter().map(Row::text).collect::<String>())
                .map(|found| found.range())
                .collect();
            let mut offset = 0;
            for row in line {
                let current = self.found == Some(self.top + marked.len() as u64);
                let foreground = if current { Color::Indexed(3) } else { Color::Default };
                let style =
                    Style { foreground, attributes: Attributes::INVERSE, ..Style::default() };
                let mut copy = Row::default();
                for cell in row.cells() {
                    let matched = matches.iter().any(|range| range.contains(&offset));
                    copy.push_cell(if matched { Cell { style: &style, ..cell } } else { cell });
                    offset += cell.text.len();
                }
                marked.push(copy);
            }
        }
        marked
    }

    pub fn picture(&self) -> Picture {
        let folded = self.highlighted().into_iter().flat_map(|row| row.fold(self.size.columns()));
        let mut rows: Vec<Arc<Row>> = folded.map(Arc::new).collect();
        rows.resize(self.size.rows() - 1, Arc::default());
        let place = format!(
            "Row {} of {}",
            self.top - self.retained.start + 1,
            self.retained.end - self.retained.start
        );
        let status = match &self.query {
            Some(query) => format!("/{query}"),
            None => format!(
                "{place}   {}",
                self.message.unwrap_or("/ search   n N next   g G start, end   q back")
            ),
        };
        rows.push(overlay::bar(&status, self.size));
        let column = (status.width() + 1).min(self.size.columns() - 1);
        let cursor = Cursor {
            row: self.size.rows() - 1,
            column,
            visible: self.query.is_some(),
            ..Cursor::default()
        };
        Picture { rows, top_row: self.top, cursor, ..Picture::default() }
    }
}
