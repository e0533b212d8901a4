//! One host's rows of one list, within their limits.

use std::collections::HashMap;

use super::Row;
use crate::messages::weight_of;

/// A host's further rows are left out.
pub const MAX_ROWS: usize = 100_000;
const MAX_WEIGHT: usize = 128 << 20;

#[derive(Default)]
pub struct Held<T> {
    /// By id, each with its place in the order of arrival, and its weight.
    rows: HashMap<String, (u64, usize, T)>,
    arrivals: u64,
    weight: usize,
    /// The link's generation, and the watch's revision.
    pub seen: Option<(u64, u64)>,
    /// The latest links in a row that have brought nothing.
    pub silent_links: u32,
}

impl<T: Row> Held<T> {
    pub fn get(&self, id: &str) -> Option<&T> {
        self.rows.get(id).map(|(.., row)| row)
    }

    /// Returns false if there is no room for it.
    pub fn put(&mut self, row: &T) -> bool {
        let (known, own) = (self.rows.get(row.id()), weight_of(row));
        let weight = self.weight - known.map_or(0, |(_, weight, _)| *weight) + own;
        if weight > MAX_WEIGHT || (known.is_none() && self.rows.len() >= MAX_ROWS) {
            return false;
        }
        let place = known.map_or(self.arrivals, |(place, ..)| *place);
        (self.weight, self.arrivals) = (weight, self.arrivals + 1);
        self.rows.insert(row.id().to_owned(), (place, own, row.clone()));
        true
    }

    pub fn remove(&mut self, id: &str) -> bool {
        let removed = self.rows.remove(id);
        self.weight -= removed.as_ref().map_or(0, |(_, weight, _)| *weight);
        removed.is_some()
    }

    /// Empties it. Returns the rows by id.
    pub fn take(&mut self) -> HashMap<String, T> {
        self.weight = 0;
        self.rows.drain().map(|(id, (.., row))| (id, row)).collect()
    }

    pub fn in_order(&self) -> impl Iterator<Item = &T> {
        let mut rows: Vec<_> = self.rows.values().collect();
        rows.sort_unstable_by_key(|(place, ..)| *place);
        rows.into_iter().map(|(.., row)| row)
    }
}
