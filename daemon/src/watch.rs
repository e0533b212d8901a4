//! A list that clients follow: a snapshot, then numbered changes, and a fresh snapshot after a gap.

use std::collections::HashMap;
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
    items: Vec<(String, T)>,
    changes: broadcast::Sender<Changes<T>>,
}

/// Clones share the list.
#[derive(Clone)]
pub struct Watch<T>(Arc<Mutex<List<T>>>);

impl<T: Clone> Default for Watch<T> {
    fn default() -> Self {
        let changes = broadcast::Sender::new(BACKLOG_CHANGES);
        Self(Arc::new(Mutex::new(List { revision: 0, items: Vec::new(), changes })))
    }
}

impl<T: Clone + PartialEq + Send + 'static> Watch<T> {
    fn list(&self) -> MutexGuard<'_, List<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds or replaces an item. Nothing is sent if it is unchanged.
    pub fn put(&self, id: &str, item: T) {
        let mut list = self.list();
        match list.items.iter_mut().find(|(known, _)| known == id) {
            Some((_, known)) if *known == item => return,
            Some((_, known)) => *known = item.clone(),
            None => list.items.push((id.to_owned(), item.clone())),
        }
        list.publish(vec![item], Vec::new());
    }

    pub fn remove(&self, id: &str) {
        let mut list = self.list();
        if let Some(index) = list.items.iter().position(|(known, _)| known == id) {
            list.items.remove(index);
            list.publish(Vec::new(), vec![id.to_owned()]);
        }
    }

    /// In the order that they were added.
    pub fn items(&self) -> Vec<T> {
        self.list().items.iter().map(|(_, item)| item.clone()).collect()
    }

    /// For a list that is worked out from others. `items` runs under the lock, so that an older
    /// result cannot replace a newer one.
    pub fn replace(&self, items: impl FnOnce() -> Vec<(String, T)>) {
        let mut list = self.list();
        let items = items();
        let mut old: HashMap<String, T> = std::mem::take(&mut list.items).into_iter().collect();
        let changed = items.iter().filter(|(id, item)| old.remove(id).as_ref() != Some(item));
        let changed: Vec<T> = changed.map(|(_, item)| item.clone()).collect();
        list.items = items;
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
        let changed = self.items.iter().map(|(_, item)| item.clone()).collect();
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
