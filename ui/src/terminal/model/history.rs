//! The few pages of a session's history that are in memory. The rest stays on the runtime's disk.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use lumbridge_screen::Row;

pub const PAGE_ROWS: u64 = 256;

/// Beyond these, the pages furthest from the newest read are dropped.
const MAX_PAGES: usize = 12;

/// The runtime's answer to a read.
#[derive(Clone, Debug)]
pub struct Fetched {
    /// Only rows that had left the screen, and so can no longer change.
    pub asked: Range<u64>,
    pub first_row: u64,
    pub rows: Vec<Row>,
    pub oldest_row: u64,
}

#[derive(Clone, Debug, Default)]
pub struct History {
    /// By page number. Each holds its rows from the page's start, with no holes.
    pages: BTreeMap<u64, Vec<Arc<Row>>>,
    oldest_row: u64,
}

impl History {
    /// As last heard. Retention may have moved it on since.
    pub fn oldest_row(&self) -> u64 {
        self.oldest_row
    }

    pub fn row(&self, number: u64) -> Option<&Arc<Row>> {
        self.pages.get(&(number / PAGE_ROWS))?.get((number % PAGE_ROWS) as usize)
    }

    /// What to read to get this row: the rest of its page.
    pub fn rest_of_page(&self, number: u64) -> Range<u64> {
        let page = number / PAGE_ROWS;
        let loaded = self.pages.get(&page).map_or(0, Vec::len) as u64;
        page * PAGE_ROWS + loaded..(page + 1) * PAGE_ROWS
    }

    /// Always gains a row, so that a reader that asks until it has one comes to an end.
    pub fn load(&mut self, fetched: Fetched) {
        let Fetched { asked, first_row, rows, oldest_row } = fetched;
        self.oldest_row = oldest_row;
        let gone = if rows.is_empty() { asked.end } else { first_row }.saturating_sub(asked.start);
        let blank = Arc::new(Row::default());
        let blanks = std::iter::repeat_n(blank, gone.min(asked.end - asked.start) as usize);
        for (number, row) in asked.clone().zip(blanks.chain(rows.into_iter().map(Arc::new))) {
            let page = self.pages.entry(number / PAGE_ROWS).or_default();
            if page.len() as u64 == number % PAGE_ROWS {
                page.push(row);
            }
        }
        let here = asked.start / PAGE_ROWS;
        while self.pages.len() > MAX_PAGES {
            // Pages behind go first: a long copy reads forward.
            let distance = |&page: &u64| page.abs_diff(here) * if page < here { 2 } else { 1 };
            let furthest = self.pages.keys().copied().max_by_key(distance);
            self.pages.retain(|&page, _| Some(page) != furthest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::fixtures::row;
    use super::*;

    fn fetched(asked: Range<u64>, given: Range<u64>) -> Fetched {
        let rows = given.clone().map(|number| row(&number.to_string())).collect();
        Fetched { asked, first_row: given.start, rows, oldest_row: 0 }
    }

    #[test]
    fn a_short_answer_is_continued_where_it_stopped() {
        let mut history = History::default();
        history.load(fetched(256..512, 256..300));
        assert_eq!(history.rest_of_page(400), 300..512);
        history.load(fetched(300..512, 300..512));
        assert_eq!(history.row(400).unwrap().text(), "400");
    }

    #[test]
    fn rows_that_retention_took_keep_the_others_in_place() {
        let mut history = History::default();
        history.load(fetched(0..256, 100..356));
        assert_eq!([99, 100].map(|number| history.row(number).unwrap().text()), ["", "100"]);
        assert!(history.row(256).is_none(), "it may still have been on the screen");
    }

    #[test]
    fn memory_stays_bounded() {
        let mut history = History::default();
        for page in 0..100 {
            let rows = page * PAGE_ROWS..(page + 1) * PAGE_ROWS;
            history.load(fetched(rows.clone(), rows));
        }
        assert_eq!(history.pages.len(), MAX_PAGES);
        assert!(history.row(99 * PAGE_ROWS).is_some());
    }
}
