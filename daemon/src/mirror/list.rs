//! One list, with every other host's rows of it.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;

use super::held::{Held, MAX_ROWS};
use super::writer::{StoredRow, Writer};
use super::{Marks, Row, lock};
use crate::hosts::Link;
use crate::watch::Watch;

/// After this many links in a row that brought nothing, nobody waits for what the next brings.
const MAX_SILENT_LINKS: u32 = 2;

/// A message of any standard watch, with its rows left encoded.
#[derive(Clone, PartialEq, prost::Message)]
pub struct RawChanges {
    #[prost(uint64, tag = "1")]
    pub revision: u64,
    #[prost(bool, tag = "2")]
    pub snapshot: bool,
    #[prost(bytes = "bytes", repeated, tag = "3")]
    pub changed: Vec<Bytes>,
    #[prost(string, repeated, tag = "4")]
    pub removed_ids: Vec<String>,
}

/// The ways to name a row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    Id,
    Name,
    Prefix,
    /// The id, or id prefix, of one of its attempts.
    Attempt,
}

#[derive(Clone)]
pub struct Match {
    pub id: String,
    pub name: String,
    /// None for this host.
    pub host_id: Option<String>,
}

/// A list of any kind of row. A `host_id` of None means all other hosts.
pub trait AnyList: Send + Sync {
    fn service(&self) -> &'static str;
    fn field(&self) -> &'static str;
    /// Of this host's own list.
    fn own_revision(&self) -> u64;
    fn is_own(&self, id: &str) -> bool;
    /// On any host, this one included.
    fn matches(&self, rule: Rule, query: &str) -> Vec<Match>;
    fn rows(&self, host_id: Option<&str>) -> Vec<(String, Bytes)>;
    /// Starts with a snapshot, and never ends. The ids are those of the changed rows.
    fn changes(&self, host_id: Option<String>) -> BoxStream<'static, (RawChanges, Vec<String>)>;
    /// How far this link has brought the list. None before its first snapshot.
    fn revision(&self, link: &Link) -> Option<u64>;
    /// Whether the host last listed it, even if it is untracked here.
    fn is_listed(&self, host_id: &str, id: &str) -> bool;

    /// For each new link. Returns whether its first snapshot is worth waiting for.
    fn expect(&self, link: &Link) -> bool;
    fn apply(&self, link: &Link, changes: RawChanges);
    /// Drops the rows of hosts that are not among these ids and names.
    fn keep_hosts(&self, names: &HashMap<String, String>);
    fn publish(&self);
}

pub struct List<T> {
    own: Watch<T>,
    /// As marked.
    pub far: Watch<T>,
    /// As each host gave them.
    hosts: Mutex<BTreeMap<String, Held<T>>>,
    marks: Arc<Mutex<Marks>>,
    writer: Writer,
}

impl<T: Row> List<T> {
    pub fn new(own: Watch<T>, marks: Arc<Mutex<Marks>>, writer: Writer) -> Self {
        Self { own, far: Watch::default(), hosts: Mutex::default(), marks, writer }
    }

    pub fn restore(&self, stored: Vec<StoredRow>, names: &HashMap<String, String>) {
        for (host_id, id, encoded) in stored {
            match (names.get(&host_id), T::decode(&encoded[..])) {
                (Some(name), Ok(mut row)) => {
                    row.set_host(&host_id, name);
                    lock(&self.hosts).entry(host_id).or_default().put(&row);
                }
                _ => self.writer.remove(T::SERVICE, &host_id, &id),
            }
        }
        self.publish();
    }

    /// The row, if this host may list it: an id that belongs to another is never taken over.
    fn admit(&self, link: &Link, others: &BTreeMap<String, Held<T>>, encoded: Bytes) -> Option<T> {
        let mut row = T::decode(encoded).ok()?;
        let is_taken =
            self.own.contains(row.id()) || others.values().any(|it| it.get(row.id()).is_some());
        // A host's list of waiting items includes its own mirror.
        if is_taken || row.host_id() != link.host_id {
            return None;
        }
        row.set_host(&link.host_id, &link.name);
        Some(row)
    }

    fn replace(&self, host_id: &str, held: &mut Held<T>, rows: impl Iterator<Item = T>) {
        let mut before = held.take();
        for row in rows.filter(|row| held.put(row)) {
            match before.remove(row.id()) {
                Some(same) if same == row => {}
                known => self.writer.put(&row, known.is_none()),
            }
        }
        before.keys().for_each(|id| self.writer.remove(T::SERVICE, host_id, id));
    }

    fn update(
        &self,
        host_id: &str,
        held: &mut Held<T>,
        rows: impl Iterator<Item = T>,
        removed_ids: Vec<String>,
    ) {
        let mut shown = Vec::new();
        for id in removed_ids.into_iter().filter(|id| held.remove(id)) {
            self.writer.remove(T::SERVICE, host_id, &id);
            shown.push((id, None));
        }
        for row in rows {
            let is_new = held.get(row.id()).is_none();
            if held.put(&row) {
                self.writer.put(&row, is_new);
                shown.push((row.id().to_owned(), row.marked(&lock(&self.marks))));
            }
        }
        self.far.put_all(shown.iter_mut().map(|(id, row)| (id.as_str(), row.take())));
    }
}

fn is_on<T: Row>(row: &T, host_id: Option<&str>) -> bool {
    host_id.is_none_or(|host_id| row.host_id() == host_id)
}

impl<T: Row> AnyList for List<T> {
    fn service(&self) -> &'static str {
        T::SERVICE
    }

    fn field(&self) -> &'static str {
        T::FIELD
    }

    fn own_revision(&self) -> u64 {
        self.own.revision()
    }

    fn is_own(&self, id: &str) -> bool {
        self.own.contains(id)
    }

    fn matches(&self, rule: Rule, query: &str) -> Vec<Match> {
        let fits = |row: &&T| match rule {
            Rule::Id => row.id() == query,
            Rule::Name => row.name() == query,
            Rule::Prefix => row.id().starts_with(query),
            Rule::Attempt => row.attempts().any(|id| id.starts_with(query)),
        };
        let search = |watch: &Watch<T>, is_far: bool| {
            let found = |row: &T| Match {
                id: row.id().to_owned(),
                name: row.name().to_owned(),
                host_id: is_far.then(|| row.host_id().to_owned()),
            };
            watch.read(|rows| rows.filter(fits).map(found).collect::<Vec<_>>())
        };
        [search(&self.own, false), search(&self.far, true)].concat()
    }

    fn rows(&self, host_id: Option<&str>) -> Vec<(String, Bytes)> {
        let encode = |row: &T| (row.id().to_owned(), row.encode_to_vec().into());
        self.far.read(|rows| rows.filter(|row| is_on(*row, host_id)).map(encode).collect())
    }

    fn changes(&self, host_id: Option<String>) -> BoxStream<'static, (RawChanges, Vec<String>)> {
        let encode = move |changes: crate::watch::Changes<T>| {
            let rows = changes.changed.iter().filter(|row| is_on(*row, host_id.as_deref()));
            let (changed, ids) =
                rows.map(|row| (Bytes::from(row.encode_to_vec()), row.id().to_owned())).unzip();
            let (snapshot, removed_ids) = (changes.snapshot, changes.removed_ids);
            (RawChanges { revision: 0, snapshot, changed, removed_ids }, ids)
        };
        self.far.subscribe().map(encode).boxed()
    }

    fn revision(&self, link: &Link) -> Option<u64> {
        let (generation, revision) = lock(&self.hosts).get(&link.host_id)?.seen?;
        (generation == link.generation).then_some(revision)
    }

    fn is_listed(&self, host_id: &str, id: &str) -> bool {
        lock(&self.hosts).get(host_id).is_some_and(|held| held.get(id).is_some())
    }

    fn expect(&self, link: &Link) -> bool {
        let mut hosts = lock(&self.hosts);
        let held = hosts.entry(link.host_id.clone()).or_default();
        held.silent_links = held.silent_links.saturating_add(1);
        held.silent_links <= MAX_SILENT_LINKS
    }

    fn apply(&self, link: &Link, changes: RawChanges) {
        // A newer link may have spoken since, or the host have been forgotten.
        if link.ended.is_cancelled() {
            return;
        }
        let mut hosts = lock(&self.hosts);
        let mut held = hosts.remove(&link.host_id).unwrap_or_default();
        (held.seen, held.silent_links) = (Some((link.generation, changes.revision)), 0);
        let rows = changes.changed.into_iter().take(MAX_ROWS);
        let rows = rows.filter_map(|row| self.admit(link, &hosts, row));
        if changes.snapshot {
            self.replace(&link.host_id, &mut held, rows);
        } else {
            self.update(&link.host_id, &mut held, rows, changes.removed_ids);
        }
        hosts.insert(link.host_id.clone(), held);
        drop(hosts);
        if changes.snapshot {
            self.publish();
        }
    }

    fn keep_hosts(&self, names: &HashMap<String, String>) {
        let gone: Vec<_> =
            lock(&self.hosts).extract_if(.., |id, _| !names.contains_key(id)).collect();
        for (host_id, mut held) in gone {
            self.replace(&host_id, &mut held, std::iter::empty());
            self.publish();
        }
    }

    fn publish(&self) {
        let (hosts, marks) = (lock(&self.hosts), lock(&self.marks));
        let rows = hosts.values().flat_map(Held::in_order);
        let shown = rows.filter_map(|row| Some((row.id().to_owned(), row.clone().marked(&marks)?)));
        self.far.replace(|| shown.collect());
    }
}
