//! Follows the end of a transcript, and turns its entries into blocks, off the window's thread.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures_util::{Stream, StreamExt};
use lumbridge_api::v1;
use lumbridge_api::v1::transcript_entry::Content;
use lumbridge_client::Client;
use lumbridge_core::Problem;
use tokio::sync::watch;

use super::entries::{self, Fold};
use crate::markdown::Block;

/// A panel opens with so many entries, however long the conversation is.
const FIRST_ENTRIES: u32 = 100;

/// What is ready after this long is shown, newest first, while the rest is still being made.
const SLICE: Duration = Duration::from_millis(30);

/// What the panel wants. Only the latest counts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wishes {
    pub visible: bool,
    /// The oldest entry to have, once the user has scrolled back.
    pub first: Option<u64>,
    /// For entries with no fold of their own.
    pub fold: Fold,
    pub folds: HashMap<u64, Fold>,
    pub folder: String,
}

impl Wishes {
    fn fold_of(&self, index: u64) -> Fold {
        self.folds.get(&index).copied().unwrap_or(self.fold)
    }
}

/// What the panel has not taken yet. A later version of an entry replaces an earlier one.
#[derive(Default)]
pub struct News {
    pub entries: BTreeMap<u64, Vec<Block>>,
    /// The user folded something, and should go on seeing it.
    pub keep_place: bool,
    /// Whether there is more than notices, or why the transcript cannot be read.
    pub outcome: Option<Result<bool, Problem>>,
}

#[derive(Clone, Default)]
pub struct Inbox(Arc<Mutex<News>>);

impl Inbox {
    fn lock(&self) -> MutexGuard<'_, News> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn take(&self) -> News {
        std::mem::take(&mut self.lock())
    }
}

type Pages = Pin<Box<dyn Stream<Item = Result<v1::TranscriptPage, Problem>> + Send>>;

pub struct Feed {
    client: Client,
    conversation: String,
    inbox: Inbox,
    wishes: watch::Receiver<Wishes>,
    granted: Wishes,
    pages: Option<Pages>,
    /// Where a stream goes on from: the oldest entry, or 0 while there is none, and the revision.
    place: Arc<[AtomicU64; 2]>,
    entries: BTreeMap<u64, v1::TranscriptEntry>,
    /// Entries that came on pages that are not yet followed by a current one.
    arrived: Vec<u64>,
    stale: BTreeSet<u64>,
    refolded: bool,
}

impl Feed {
    /// Yields whenever the inbox has news.
    pub fn start(
        client: Client,
        conversation: String,
        wishes: watch::Receiver<Wishes>,
        inbox: Inbox,
    ) -> impl Stream<Item = ()> {
        let feed = Self {
            client,
            conversation,
            inbox,
            wishes,
            granted: Wishes::default(),
            pages: None,
            place: Arc::default(),
            entries: BTreeMap::new(),
            arrived: Vec::new(),
            stale: BTreeSet::new(),
            refolded: false,
        };
        futures_util::stream::unfold(feed, async |mut feed| feed.step().await.map(|()| ((), feed)))
    }

    async fn step(&mut self) -> Option<()> {
        while self.stale.is_empty() {
            let is_open = self.pages.is_some();
            let page = async { self.pages.as_mut()?.next().await };
            tokio::select! {
                changed = self.wishes.changed() => changed.ok().map(|()| self.grant())?,
                Some(page) = page, if is_open => match page {
                    Ok(page) if !page.current => self.take(page.entries),
                    Ok(page) => {
                        self.take(page.entries);
                        self.caught_up(page.revision);
                        break;
                    }
                    Err(problem) => {
                        self.inbox.lock().outcome = Some(Err(problem));
                        return Some(());
                    }
                },
            }
        }
        tokio::task::block_in_place(|| self.make_blocks());
        Some(())
    }

    fn grant(&mut self) {
        let wishes = self.wishes.borrow_and_update().clone();
        let before = std::mem::replace(&mut self.granted, wishes.clone());
        let is_refolded = |index| before.fold_of(index) != wishes.fold_of(index);
        for (&index, entry) in &self.entries {
            if entries::can_fold(entry) && is_refolded(index) || before.folder != wishes.folder {
                self.stale.insert(index);
            }
        }
        self.refolded |= before.folds != wishes.folds && before.fold == wishes.fold;
        if let Some(first) = wishes.first.filter(|_| wishes.first != before.first) {
            self.pages = None;
            self.go_on_from(first, 0);
        }
        self.pages = wishes.visible.then(|| self.pages.take().unwrap_or_else(|| self.open()));
    }

    fn go_on_from(&self, first: u64, revision: u64) {
        self.place[0].store(first, Ordering::Relaxed);
        self.place[1].store(revision, Ordering::Relaxed);
    }

    fn open(&self) -> Pages {
        let (conversation, place) = (self.conversation.clone(), self.place.clone());
        Box::pin(lumbridge_client::watch::follow(self.client.clone(), move |api| {
            let [first_index, after_revision] =
                place.each_ref().map(|it| it.load(Ordering::Relaxed));
            let request = v1::ReadTranscriptRequest {
                conversation: conversation.clone(),
                after_revision,
                first_index,
                last: if first_index == 0 { FIRST_ENTRIES } else { 0 },
                follow: true,
            };
            async move { api.conversations().read_transcript(request).await }
        }))
    }

    fn take(&mut self, entries: Vec<v1::TranscriptEntry>) {
        for entry in entries {
            if self.entries.get(&entry.index) != Some(&entry) {
                self.arrived.push(entry.index);
                self.entries.insert(entry.index, entry);
            }
        }
    }

    fn caught_up(&mut self, revision: u64) {
        self.stale.extend(self.arrived.drain(..));
        self.go_on_from(self.entries.keys().next().copied().unwrap_or(1), revision);
    }

    fn make_blocks(&mut self) {
        let (began, mut made) = (Instant::now(), Vec::new());
        while began.elapsed() < SLICE
            && let Some(index) = self.stale.pop_last()
        {
            let (fold, folder) = (self.granted.fold_of(index), &self.granted.folder);
            made.push((index, entries::blocks(&self.entries[&index], fold, folder)));
        }
        let mut news = self.inbox.lock();
        news.entries.extend(made);
        news.keep_place |= std::mem::take(&mut self.refolded);
        let is_notice = |it: &v1::TranscriptEntry| matches!(it.content, Some(Content::Notice(_)));
        news.outcome = Some(Ok(!self.entries.values().all(is_notice)));
    }
}
