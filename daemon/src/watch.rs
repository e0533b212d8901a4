//! A list that clients follow: a snapshot, then numbered changes, and a fresh snapshot after a gap.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::Stream;
use tokio::sync::broadcast;

/// A client further behind gets a snapshot instead.
const BACKLOG_CHANGES: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub struct Changes<T> {
    pub revision: u64,
    /// `changed` is the whole list.
    pub snapshot: bool,
    pub changed: Vec<T>,
    pub removed_ids: Vec<String>,
}

struct List<T> {
    revision: u64,
    /// In the order that they were added.
    items: BTreeMap<u64, T>,
    /// Each id's key in `items`.
    places: HashMap<String, u64>,
    changes: broadcast::Sender<Changes<T>>,
}

/// Clones share the list.
#[derive(Clone)]
pub struct Watch<T>(Arc<Mutex<List<T>>>);

impl<T: Clone> Default for Watch<T> {
    fn default() -> Self {
        let changes = broadcast::Sender::new(BACKLOG_CHANGES);
        let (items, places) = Default::default();
        Self(Arc::new(Mutex::new(List { revision: 0, items, places, changes })))
    }
}

impl<T: Clone + PartialEq + Send + 'static> Watch<T> {
    fn list(&self) -> MutexGuard<'_, List<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds or replaces an item. Nothing is sent if it is unchanged.
    pub fn put(&self, id: &str, item: T) {
        self.put_all([(id, Some(item))]);
    }

    pub fn remove(&self, id: &str) {
        self.put_all([(id, None)]);
    }

    /// Adds, replaces and removes items as one change, which costs nothing for the other items.
    pub fn put_all<'a>(&self, items: impl IntoIterator<Item = (&'a str, Option<T>)>) {
        let (mut list, mut changed, mut removed_ids) = (self.list(), Vec::new(), Vec::new());
        for (id, item) in items {
            if let Some(item) = item {
                let place = list.place(id);
                if list.items.get(&place) != Some(&item) {
                    list.items.insert(place, item.clone());
                    changed.push(item);
                }
            } else if let Some((id, place)) = list.places.remove_entry(id) {
                list.items.remove(&place);
                removed_ids.push(id);
            }
        }
        if !(changed.is_empty() && removed_ids.is_empty()) {
            list.publish(changed, removed_ids);
        }
    }

    pub fn contains(&self, id: &str) -> bool {
        self.list().places.contains_key(id)
    }

    /// In the order that they were added.
    pub fn items(&self) -> Vec<T> {
        self.list().items.values().cloned().collect()
    }

    /// Reads the list without copying it.
    pub fn read<R>(&self, read: impl FnOnce(&mut dyn Iterator<Item = &T>) -> R) -> R {
        read(&mut self.list().items.values())
    }

    pub fn revision(&self) -> u64 {
        self.list().revision
    }

    /// For a list that is worked out from others. `items` runs under the lock, so that an older
    /// result cannot replace a newer one.
    pub fn replace(&self, items: impl FnOnce() -> Vec<(String, T)>) {
        let mut list = self.list();
        let items = items();
        let (mut known, places) =
            (std::mem::take(&mut list.items), std::mem::take(&mut list.places));
        let mut old: HashMap<String, T> = places
            .into_iter()
            .filter_map(|(id, place)| Some((id, known.remove(&place)?)))
            .collect();
        let changed = items.iter().filter(|(id, item)| old.remove(id).as_ref() != Some(item));
        let changed: Vec<T> = changed.map(|(_, item)| item.clone()).collect();
        for (id, item) in items {
            let place = list.place(&id);
            list.items.insert(place, item);
        }
        if !(changed.is_empty() && old.is_empty()) {
            list.publish(changed, old.into_keys().collect());
        }
    }

    /// Calls `changed` after each change, or once for several that come together.
    pub fn on_change(&self, changed: impl Fn() + Send + 'static) {
        let mut changes = self.list().changes.subscribe();
        tokio::spawn(async move {
            while !matches!(changes.recv().await, Err(broadcast::error::RecvError::Closed)) {
                changes = changes.resubscribe();
                changed();
            }
        });
    }

    /// Never ends.
    pub fn subscribe(&self) -> impl Stream<Item = Changes<T>> + Send + use<T> {
        let watch = self.clone();
        async_stream::stream! {
            loop {
                let (snapshot, mut changes) = watch.list().snapshot();
                yield snapshot;
                while let Ok(change) = changes.recv().await {
                    yield change;
                }
            }
        }
    }
}

impl<T: Clone> List<T> {
    /// A new id's is after all the others.
    fn place(&mut self, id: &str) -> u64 {
        let next = self.items.last_key_value().map_or(0, |(last, _)| last + 1);
        *self.places.entry(id.to_owned()).or_insert(next)
    }

    fn publish(&mut self, changed: Vec<T>, removed_ids: Vec<String>) {
        self.revision += 1;
        // It fails only when nobody is watching.
        let _ = self.changes.send(Changes {
            revision: self.revision,
            snapshot: false,
            changed,
            removed_ids,
        });
    }

    fn snapshot(&self) -> (Changes<T>, broadcast::Receiver<Changes<T>>) {
        let changed = self.items.values().cloned().collect();
        let snapshot =
            Changes { revision: self.revision, snapshot: true, changed, removed_ids: Vec::new() };
        (snapshot, self.changes.subscribe())
    }
}

#[cfg(test)]
mod tests {
    use futures_util::StreamExt;

    use super::*;

    #[tokio::test]
    async fn a_watcher_that_falls_behind_gets_a_fresh_snapshot() {
        let watch = Watch::default();
        watch.put("a", 0);
        let mut stream = std::pin::pin!(watch.subscribe());
        let mut next = async || {
            let changes = stream.next().await.unwrap();
            (changes.revision, changes.snapshot, changes.changed, changes.removed_ids.len())
        };
        assert_eq!(next().await, (1, true, vec![0], 0));
        watch.put("a", 0);
        watch.remove("a");
        assert_eq!(next().await, (2, false, vec![], 1));
        (1..=1000).for_each(|value| watch.put("b", value));
        assert_eq!(next().await, (1002, true, vec![1000], 0));
    }
}
