//! The list of hosts, and the way to each one's link.

use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use futures_util::future::BoxFuture;
use lumbridge_api::v1;
use lumbridge_core::{Problem, lookup};
use lumbridge_home::Home;
use lumbridge_remote::supervisor::{Event, State};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::entry::Entry;
use super::profile::{Profile, Wish};
use super::questions::Attendants;
use super::{Link, away};
use crate::sessions::Sessions;
use crate::store::{NO_RECEIPT, Store};
use crate::watch::Watch;

/// How long a call waits for a host's first try.
const FIRST_TRY_PATIENCE: Duration = Duration::from_secs(10);

type Parting = Box<dyn Fn(String) -> BoxFuture<'static, ()> + Send + Sync>;

/// Clones share everything.
#[derive(Clone)]
pub struct Hosts(Arc<Shared>);

pub struct Shared {
    pub(super) home: Home,
    pub(super) store: Store,
    pub(super) sessions: Sessions,
    pub(super) watch: Watch<v1::Host>,
    pub(super) links: watch::Sender<Vec<Link>>,
    pub(super) attendants: Attendants,
    /// Held while a profile is read, stored and replaced.
    pub(super) editing: tokio::sync::Mutex<()>,
    pub(super) stopping: CancellationToken,
    pub(super) parting: OnceLock<Parting>,
    entries: Mutex<Vec<Arc<Entry>>>,
}

impl Deref for Hosts {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Hosts {
    /// Nothing is dialled until `start`.
    pub async fn load(home: Home, store: Store, sessions: Sessions) -> Result<Self, Problem> {
        let profiles: Vec<Profile> = store.load().await?;
        let hosts = Self(Arc::new(Shared {
            home,
            store,
            sessions,
            watch: Watch::default(),
            links: watch::Sender::default(),
            attendants: Attendants::default(),
            editing: Default::default(),
            stopping: CancellationToken::new(),
            parting: OnceLock::new(),
            entries: Mutex::default(),
        }));
        for entry in profiles.into_iter().map(Entry::new) {
            let is_disconnected = entry.live().profile.wish == Wish::Disconnected;
            hosts.admit(&entry, if is_disconnected { Event::Disconnect } else { Event::Tick });
        }
        Ok(hosts)
    }

    pub fn start(&self) {
        self.prepare_questions();
        for entry in self.all() {
            if entry.live().profile.wish == Wish::Connected {
                self.step(&entry, Event::Resume);
            }
        }
    }

    /// Ends every ssh, for a runtime that is about to exit.
    pub fn let_go(&self) {
        self.stopping.cancel();
    }

    pub fn watch(&self) -> &Watch<v1::Host> {
        &self.watch
    }

    /// Every live link. One is here before its host is listed as ready.
    pub fn links(&self) -> watch::Receiver<Vec<Link>> {
        self.links.subscribe()
    }

    /// Calls `linked` once for each link, as it comes.
    pub fn on_link(&self, linked: impl Fn(Link) + Send + 'static) {
        let mut links = self.links();
        links.mark_changed();
        tokio::spawn(async move {
            let mut known: Vec<Link> = Vec::new();
            while links.changed().await.is_ok() {
                let before = std::mem::replace(&mut known, links.borrow_and_update().clone());
                let is_new =
                    |link: &&Link| !before.iter().any(|it| Arc::ptr_eq(&it.hello, &link.hello));
                known.iter().filter(is_new).cloned().for_each(&linked);
            }
        });
    }

    /// Runs `parting` with a host's own id before it is forgotten, while its link is still there.
    pub fn before_forgetting(&self, parting: Parting) {
        let _ = self.parting.set(parting);
    }

    /// By name, id, id prefix or host id.
    pub fn find(&self, query: &str) -> Result<v1::Host, Problem> {
        let hosts = self.watch.items();
        let by_host_id = hosts.iter().find(|host| !query.is_empty() && host.host_id == query);
        by_host_id.map_or_else(|| lookup::find(hosts.iter(), query), Ok).cloned()
    }

    pub fn link(&self, query: &str) -> Option<Link> {
        self.entry(query).ok()?.live().link.clone()
    }

    /// The link, for a user's call. It waits only for a try that has no failure before it.
    pub async fn reach(&self, query: &str) -> Result<Link, Problem> {
        let entry = self.entry(query)?;
        let (link, wish) = {
            let live = entry.live();
            (live.link.clone(), live.profile.wish)
        };
        if let Some(link) = link {
            return Ok(link);
        }
        self.step(&entry, Event::Wanted);
        if wish == Wish::Idle {
            self.note(&entry, |profile| {
                if profile.wish == Wish::Idle {
                    profile.wish = Wish::Connected;
                }
            });
        }
        let first_try = entry.until(|supervisor| supervisor.state() != State::Connecting);
        let _ = tokio::time::timeout(FIRST_TRY_PATIENCE, first_try).await;
        let live = entry.live();
        live.link.clone().ok_or_else(|| away(&live.describe()))
    }

    /// For `doctor`. A host that is merely away is not a fault of this installation.
    pub fn findings(&self) -> Vec<v1::Finding> {
        let finding = |host: v1::Host| {
            let notes = host.error.iter().map(|error| &error.message).chain(&host.warnings);
            let outcome =
                match (&host.error, host.state()) {
                    (Some(error), v1::HostState::Blocked) => Err(error.problem()),
                    _ => Ok(notes
                        .fold(host.state_name().to_owned(), |all, note| format!("{all}; {note}"))),
                };
            v1::Finding::new(&format!("host {}", host.name), outcome)
        };
        self.watch.items().into_iter().map(finding).collect()
    }

    pub(super) fn entries(&self) -> MutexGuard<'_, Vec<Arc<Entry>>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn all(&self) -> Vec<Arc<Entry>> {
        self.entries().clone()
    }

    pub(super) fn entry(&self, query: &str) -> Result<Arc<Entry>, Problem> {
        let id = self.find(query)?.id;
        self.entries().iter().find(|entry| entry.id == id).cloned().ok_or_else(forgotten)
    }

    pub(super) fn admit(&self, entry: &Arc<Entry>, first: Event) {
        self.entries().push(entry.clone());
        self.step(entry, first);
        tokio::spawn(self.clone().keep_time(entry.clone()));
    }

    /// Stores a change to a profile, and then shows it. The caller holds `editing`.
    pub(super) async fn edit(
        &self,
        entry: &Entry,
        edit: impl FnOnce(&mut Profile),
    ) -> Result<(), Problem> {
        if entry.forgotten.is_cancelled() {
            return Err(forgotten());
        }
        let before = entry.live().profile.clone();
        let mut profile = before.clone();
        edit(&mut profile);
        if profile != before {
            self.store.essential(|| self.store.put(&profile, NO_RECEIPT)).await?;
            self.change(entry, |live| live.profile = profile);
        }
        Ok(())
    }

    /// For a change that nobody waits for, and that can be lost.
    pub(super) fn note(
        &self,
        entry: &Arc<Entry>,
        edit: impl FnOnce(&mut Profile) + Send + 'static,
    ) {
        let (hosts, entry) = (self.clone(), entry.clone());
        tokio::spawn(async move {
            let _editing = hosts.editing.lock().await;
            let _ = hosts.edit(&entry, edit).await;
        });
    }
}

fn forgotten() -> Problem {
    Problem::not_found("the host has just been forgotten").hint("`lumbridge host ls` lists them")
}
