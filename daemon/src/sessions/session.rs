//! One session in memory: what clients can watch, and the way to its driver.

use std::path::PathBuf;
use std::sync::Arc;

use lumbridge_api::v1;
use lumbridge_core::seats::Seats;
use lumbridge_core::{Problem, SessionId};
use lumbridge_journal::Recorder;
use lumbridge_screen::Screen;
use tokio::sync::{Mutex, mpsc, oneshot, watch};

use super::driver::Command;
use super::record::Record;
use crate::rpc::blocking;
use crate::watch::Watch;

pub struct Session {
    pub id: SessionId,
    pub folder: PathBuf,
    /// Always current, but its watchers are woken for output only about twice a second.
    pub record: watch::Sender<Record>,
    /// The end of the output, for those who follow every byte.
    pub sequence: watch::Sender<u64>,
    /// Kept up to date only while it has receivers.
    pub screens: watch::Sender<Option<Arc<Screen>>>,
    pub clipboard: watch::Sender<Arc<str>>,
    /// The user's latest input. Kept only while it has receivers.
    pub typing: watch::Sender<bytes::Bytes>,
    /// The run on pipes that has closed its standard output, or 0.
    pub closed_run: watch::Sender<u32>,
    /// Unknown from a runtime's start until the keeper answers.
    pub(super) given: watch::Sender<Option<Arc<super::Given>>>,
    pub seats: watch::Sender<Seats>,
    /// Set from a launch until the keeper has gone.
    pub driver: watch::Sender<Option<mpsc::Sender<Command>>>,
    /// Held by kill, restart and remove, so that they happen one at a time.
    pub verb: Mutex<()>,
    /// Held from reading the record to publishing the change, so that no change is overwritten.
    pub commit: Mutex<()>,
    list: Watch<v1::Session>,
}

impl Session {
    pub fn new(record: Record, folder: PathBuf, list: Watch<v1::Session>) -> Self {
        Self {
            id: SessionId::stored(&record.id),
            folder,
            sequence: watch::Sender::new(record.sequence),
            record: watch::Sender::new(record),
            screens: watch::Sender::default(),
            clipboard: watch::Sender::default(),
            typing: watch::Sender::default(),
            closed_run: watch::Sender::default(),
            given: watch::Sender::default(),
            seats: watch::Sender::default(),
            driver: watch::Sender::default(),
            verb: Mutex::default(),
            commit: Mutex::default(),
            list,
        }
    }

    pub fn snapshot(&self) -> Record {
        self.record.borrow().clone()
    }

    pub fn describe(&self) -> v1::Session {
        self.update_quietly(Record::observe_process);
        (&*self.record.borrow()).into()
    }

    /// Changes the record in memory and tells everyone.
    pub fn update(&self, change: impl FnOnce(&mut Record)) {
        self.record.send_modify(|record| {
            change(record);
            if record.is_visible() {
                self.list.put(&record.id, (&*record).into());
            } else {
                self.list.remove(&record.id);
            }
        });
    }

    /// For what changes with every read. The next `update` carries it to watchers.
    pub fn update_quietly(&self, change: impl FnOnce(&mut Record)) {
        self.record.send_if_modified(|record| {
            change(record);
            false
        });
    }

    /// Asks the driver. Gives nothing if the session has ended.
    pub async fn ask<T>(&self, command: impl FnOnce(oneshot::Sender<T>) -> Command) -> Option<T> {
        let (answer, answered) = oneshot::channel();
        self.tell(command(answer)).await;
        answered.await.ok()
    }

    /// The command is dropped if the session has ended.
    pub async fn tell(&self, command: Command) {
        let driver = self.driver.borrow().clone();
        if let Some(driver) = driver {
            let _ = driver.send(command).await;
        }
    }

    /// From the driver, or from the journal of a session that has ended.
    pub async fn screen(&self) -> Result<Arc<Screen>, Problem> {
        match self.ask(Command::Screen).await {
            Some(screen) => Ok(screen),
            None => Ok(Arc::new(self.recover().await?.screen())),
        }
    }

    pub async fn recover(&self) -> Result<Recorder, Problem> {
        let folder = self.folder.clone();
        blocking(|| Recorder::recover(folder)).await?.map_err(|error| self.unreadable(&error))
    }

    pub async fn ended(&self) {
        // This holds the sender, so the wait cannot fail.
        let _ = self.record.subscribe().wait_for(|record| !record.is_running()).await;
    }

    pub async fn keeper_gone(&self) {
        let _ = self.driver.subscribe().wait_for(Option::is_none).await;
    }

    /// How messages name it.
    pub fn label(&self) -> String {
        format!("session \"{}\"", self.record.borrow().name)
    }

    pub fn not_running(&self) -> Problem {
        Problem::refused(format!("{} has ended", self.label()))
            .hint(format!("`lumbridge restart {}` runs it again", self.id))
    }

    pub fn removed(&self) -> Problem {
        Problem::not_found(format!("{} was removed", self.label()))
            .hint("`lumbridge ls` lists the others")
    }

    pub fn unreadable(&self, error: &std::io::Error) -> Problem {
        Problem::io(format!("read the history of {}", self.label()), error)
    }

    pub fn keeper_silent(&self) -> Problem {
        Problem::refused(format!("the keeper of {} does not answer", self.label()))
            .hint("it may be stopped; `lumbridge ls --json` gives its pid")
    }
}
