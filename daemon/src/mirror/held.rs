//! One host's rows of one list, within their limits.

use std::collections::HashMap;

use super::Row;

/// A host's further rows are left out.
pub const MAX_ROWS: usize = 100_000;
pub const MAX_BYTES: usize = 64 * 1024 * 1024;

#[derive(Default)]
pub struct Held<T> {
    /// By id, each with its place in the order of arrival.
    rows: HashMap<String, (u64, T)>,
    arrivals: u64,
    bytes: usize,
    /// The link's generation, and the watch's revision.
    pub seen: Option<(u64, u64)>,
    /// The latest links in a row that have brought nothing.
    pub silent_links: u32,
}

impl<T: Row> Held<T> {
    pub fn get(&self, id: &str) -> Option<&T> {
        self.rows.get(id).map(|(_, row)| row)
    }

    /// Returns false if there is no room for it.
    pub fn put(&mut self, row: &T) -> bool {
        let known = self.rows.get(row.id());
        let bytes = self.bytes - known.map_or(0, |(_, it)| it.encoded_len()) + row.encoded_len();
        if bytes > MAX_BYTES || (known.is_none() && self.rows.len() >= MAX_ROWS) {
            return false;
        }
        let place = known.map_or(self.arrivals, |(place, _)| *place);
        (self.bytes, self.arrivals) = (bytes, self.arrivals + 1);
        self.rows.insert(row.id().to_owned(), (place, row.clone()));
        true
    }

    pub fn remove(&mut self, id: &str) -> bool {
        let removed = self.rows.remove(id);
        self.bytes -= removed.as_ref().map_or(0, |(_, row)| row.encoded_len());
        removed.is_some()
    }

    /// Empties it. Returns the rows by id.
    pub fn take(&mut self) -> HashMap<String, T> {
        self.bytes = 0;
        self.rows.drain().map(|(id, (_, row))| (id, row)).collect()
    }

    pub fn in_order(&self) -> impl Iterator<Item = &T> {
        let mut rows: Vec<_> = self.rows.values().collect();
        rows.sort_unstable_by_key(|(place, _)| *place);
        rows.into_iter().map(|(_, row)| row)
    }
}
