//! The task that owns a live session's keeper link, journal and terminal.

mod input;
mod masking;
mod pacer;
mod typist;

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, Bytes};

pub use input::Delivery;
use input::InputFlow;
use lumbridge_journal::Recorder;
use lumbridge_keeper::protocol::{
    self, Exited, LaunchFailed, Position, Status, from_keeper, to_keeper,
};
use lumbridge_screen::{Modes, Screen, Size};
use lumbridge_secrets::{Masker, Secret};
use lumbridge_terminal::Event;
use pacer::Pacer;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};
use typist::Stint;
pub use typist::Typist;

use super::Sessions;
use super::keeper_link::{self, KeeperLink};
use super::record::Record;
use super::session::Session;

/// After output, the journal is synced and watchers are told. No timer runs while idle.
const SETTLE_DELAY: Duration = Duration::from_millis(500);

/// The keeper is told what is stored at least this often, so that it never runs out of room.
const ACKNOWLEDGE_BYTES: u64 = 128 * 1024;

/// Output that may change more cells than this is emulated after other tasks have moved to another
/// thread. So is more than a few reads' worth of text.
const INLINE_CELLS: usize = 2_000_000;
const INLINE_BYTES: usize = 16 * 1024;

/// Commands are served, and a segment can end, after each slice of this much work.
const SLICE_CELLS: usize = 16_000_000;

/// A redraw that panics again must not ask for another at once.
const REDRAW_PAUSE: Duration = Duration::from_secs(5);

/// Between tries of output that waits for a descriptor, or for room on the disk.
const STORAGE_PAUSE: Duration = Duration::from_millis(200);

pub enum Command {
    Input(Delivery),
    /// Answered once the journal has the resize.
    Resize(Size, oneshot::Sender<()>),
    Screen(oneshot::Sender<Arc<Screen>>),
    Modes(oneshot::Sender<Modes>),
    /// Whether it is certain that this writer has nothing on its way to the keeper.
    IsSettled(u64, oneshot::Sender<bool>),
    /// The last number that the keeper had from this writer when it was adopted, or 0.
    LastNumber(u64, oneshot::Sender<u64>),
    /// Masks one more secret, by its name and value.
    Hide(String, Secret, oneshot::Sender<()>),
    Kill,
}

/// Why `Driver::run` returned.
pub enum Milestone {
    /// The keeper has answered, and its program runs or has run.
    Adopted(Status),
    /// Everything that the keeper held has been recorded.
    CaughtUp,
    LaunchFailed(LaunchFailed),
    Exited(Exited),
    Disconnected,
    TimeUp,
    Stopping,
}

pub struct Driver {
    sessions: Sessions,
    session: Arc<Session>,
    recorder: Recorder,
    commands: mpsc::Receiver<Command>,
    link: Option<KeeperLink>,
    input: InputFlow,
    pacer: Pacer,
    masker: Masker,
    /// When to stop waiting for the rest of what may be a secret.
    release_at: Option<Instant>,
    /// When output last came, and how much has since the last pause.
    burst: (Instant, usize),
    /// The rest of a frame that is being recorded in slices.
    unrecorded: Bytes,
    /// Set while that cannot be stored, and waits. The keeper's backlog bounds what is behind it.
    store_at: Option<Instant>,
    /// The resizes that the keeper has been asked for and has not reported.
    resizing: VecDeque<(Size, Option<oneshot::Sender<()>>)>,
    killing: bool,
    acknowledged: u64,
    /// Where the keeper's output ended when it was adopted, and the size that it had then.
    catch_up_to: Option<(Position, Option<protocol::Size>)>,
    settle_at: Option<Instant>,
    /// The screen is from before output that is gone, and its program has yet to be asked for another.
    is_behind_gap: bool,
    last_redraw: Option<Instant>,
    /// Set while the latest output was part of a flood.
    stint: Option<Stint>,
}

impl Driver {
    pub fn new(
        sessions: Sessions,
        session: Arc<Session>,
        recorder: Recorder,
        commands: mpsc::Receiver<Command>,
    ) -> Self {
        Self {
            sessions,
            session,
            recorder,
            commands,
            link: None,
            input: InputFlow::default(),
            pacer: Pacer::new(Instant::now()),
            masker: Masker::default(),
            release_at: None,
            burst: (Instant::now(), 0),
            unrecorded: Bytes::new(),
            store_at: None,
            resizing: VecDeque::new(),
            killing: false,
            acknowledged: 0,
            catch_up_to: None,
            settle_at: None,
            is_behind_gap: false,
            last_redraw: None,
            stint: None,
        }
    }

    pub fn position(&self) -> Position {
        Position { sequence: self.recorder.terminal().sequence(), resizes: self.recorder.resizes() }
    }

    pub fn size(&self) -> Size {
        self.recorder.terminal().size()
    }

    pub fn is_connected(&self) -> bool {
        self.link.is_some()
    }

    pub fn connect(&mut self, link: KeeperLink) {
        self.link = Some(link);
        self.input.disconnected();
        let revival = Some(keeper_link::revival(&self.sessions.home));
        self.send(to_keeper::Message::Adopt(protocol::Adopt {
            stored: Some(self.forgettable()),
            revival,
        }));
        for (size, done) in std::mem::take(&mut self.resizing) {
            self.resize(size, done);
        }
        if self.killing {
            self.send(to_keeper::Message::Kill(protocol::Kill {}));
        }
    }

    pub fn send(&mut self, message: to_keeper::Message) {
        if let Some(link) = &mut self.link {
            link.send(message);
        }
    }

    /// Serves the keeper and the clients until something happens to the session as a whole, or
    /// until `limit`.
    pub async fn run(&mut self, limit: Option<Instant>) -> Milestone {
        let stopping = self.sessions.stopping.clone();
        let mut stopping = std::pin::pin!(stopping.cancelled());
        let mut timer = std::pin::pin!(sleep_until(Instant::now()));
        loop {
            if self.has_caught_up() {
                return Milestone::CaughtUp;
            }
            while let Some(input) = self.input.next(&mut self.recorder) {
                self.send(to_keeper::Message::Input(input));
            }
            let frame_at = self.publish_when_due();
            let rest_until = self.stint.filter(|_| !self.killing).and_then(|stint| {
                self.sessions.typist.rest_until(&self.session.id, stint, Instant::now())
            });
            let linked = self.link.is_some() && self.unrecorded.is_empty() && rest_until.is_none();
            let release_at = self.release_at.filter(|_| linked);
            let timers = [frame_at, self.settle_at, limit, rest_until, release_at, self.store_at];
            let wake_at = timers.into_iter().flatten().min();
            if let Some(at) = wake_at.filter(|&at| at != timer.deadline()) {
                timer.as_mut().reset(at);
            }
            let message = async { self.link.as_mut()?.receive().await.ok() };
            tokio::select! {
                message = message, if linked => {
                    let Some(message) = message else {
                        self.link = None;
                        return Milestone::Disconnected;
                    };
                    if let Some(milestone) = self.on_message(message).await {
                        return milestone;
                    }
                }
                () = tokio::task::yield_now(), if !self.unrecorded.is_empty() && self.store_at.is_none() => {
                    self.record_slice(self.waits_for_room()).await;
                }
                Some(command) = self.commands.recv() => self.on_command(command),
                () = &mut timer, if wake_at.is_some() => {
                    let now = Instant::now();
                    if limit.is_some_and(|limit| now >= limit) {
                        return Milestone::TimeUp;
                    }
                    self.store_at.take_if(|at| now >= *at);
                    if release_at.is_some_and(|at| now >= at) {
                        self.stop_holding().await;
                    }
                    if self.settle_at.is_some_and(|at| now >= at) {
                        self.settle_and_close_gap(now).await;
                    }
                }
                () = &mut stopping => return Milestone::Stopping,
            }
        }
    }

    fn has_caught_up(&mut self) -> bool {
        let Position { sequence, resizes } = self.position();
        let reached =
            |(end, _): &mut (Position, _)| sequence >= end.sequence && resizes >= end.resizes;
        let Some((_, size)) = self.catch_up_to.take_if(reached) else { return false };
        // They differ only if the journal has lost its record of the size.
        let size = size.map(|size| Size::nearest(size.columns, size.rows));
        if let Some(size) = size.filter(|&size| self.resizing.is_empty() && size != self.size()) {
            self.resize(size, None);
        }
        if std::mem::take(&mut self.is_behind_gap) {
            self.ask_for_redraw();
        }
        true
    }

    async fn on_message(&mut self, message: from_keeper::Message) -> Option<Milestone> {
        use from_keeper::Message;
        match message {
            Message::Status(status) => {
                let (stored, start) = (self.position(), self.resume_masking(&status));
                if start != stored {
                    tracing::warn!(session = %self.session.id, "output resumes at {start:?}, not {stored:?}");
                    self.recorder.skip_to(start.sequence, start.resizes);
                }
                self.is_behind_gap |= start.sequence > stored.sequence && !status.pipes;
                self.input.connected(&status, &mut self.recorder);
                self.catch_up_to =
                    status.end.filter(|_| !status.finished).map(|end| (end, status.size));
                self.recorded().await;
                return Some(Milestone::Adopted(status));
            }
            Message::Output(output) => self.take_output(output).await,
            Message::Resized(resized) => {
                let size = resized.size.unwrap_or_default();
                let size = Size::nearest(size.columns, size.rows);
                self.recorder.resize(resized.number, size);
                self.recorded().await;
                self.acknowledge();
                if let Some((_, Some(done))) =
                    self.resizing.pop_front_if(|(asked, _)| *asked == size)
                {
                    let _ = done.send(());
                }
            }
            Message::InputProgress(progress) => self.input.progressed(progress, &mut self.recorder),
            Message::LaunchFailed(failure) => return Some(Milestone::LaunchFailed(failure)),
            Message::OutputClosed(_) => {
                self.release().await;
                _ = self.session.closed_run.send_replace(self.session.record.borrow().run);
            }
            Message::Errors(errors) => self.keep_errors(&errors.tail),
            Message::Exited(exited) => {
                self.release().await;
                return Some(Milestone::Exited(exited));
            }
        }
        None
    }

    /// A terminal goes on past a full disk. A protocol cannot: a request in the gap would never be
    /// answered. Its agent waits instead, unless it is being ended.
    fn waits_for_room(&self) -> bool {
        self.input.pipes && !self.killing
    }

    async fn record_slice(&mut self, waits_for_room: bool) {
        let terminal = self.recorder.terminal();
        let bytes = &self.unrecorded[..terminal.affordable(&self.unrecorded, SLICE_CELLS)];
        let quick =
            bytes.len() <= INLINE_BYTES && terminal.affordable(bytes, INLINE_CELLS) == bytes.len();
        if let Some(colors) = *self.sessions.colors.borrow() {
            self.recorder.set_default_colors(colors);
        }
        let worth_waiting = |error: &io::Error| {
            let is_full = matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
            lumbridge_journal::is_passing(error) || (is_full && waits_for_room)
        };
        let mut record = || self.recorder.offer(bytes, worth_waiting);
        let began = Instant::now();
        let events = if quick { record() } else { tokio::task::block_in_place(record) };
        self.store_at = events.is_none().then(|| began + STORAGE_PAUSE);
        let Some(events) = events else { return self.recorded().await };
        let length = bytes.len();
        self.unrecorded.advance(length);
        self.stint = (length > INLINE_BYTES).then(|| Stint { began, ended: Instant::now() });
        if events.contains(&Event::Panicked) {
            tracing::error!(session = %self.session.id, "the emulator panicked, and the screen was cleared");
            self.ask_for_redraw();
        }
        if let Some(Event::Clipboard(text)) =
            events.into_iter().rfind(|event| matches!(event, Event::Clipboard(_)))
            && !self.input.pipes
            && self.sessions.settings.load().config.sessions.clipboard_writes
        {
            self.session.clipboard.send_replace(text.into());
        }
        self.recorded().await;
        if self.position().sequence >= self.acknowledged + ACKNOWLEDGE_BYTES {
            self.acknowledge();
        }
    }

    /// Programs draw everything again when their terminal changes size.
    fn ask_for_redraw(&mut self) {
        if self.last_redraw.is_none_or(|last| last.elapsed() > REDRAW_PAUSE) {
            self.last_redraw = Some(Instant::now());
            let size = self.wanted_size();
            let (columns, rows) = size.into();
            self.resize(Size::nearest(columns, if rows > 1 { rows - 1 } else { 2 }), None);
            self.resize(size, None);
        }
    }

    fn on_command(&mut self, command: Command) {
        match command {
            Command::Input(delivery) => {
                let now = Instant::now();
                self.pacer.expect_echo(now);
                self.sessions.typist.sent(&self.session.id, delivery.input.data.len(), now);
                self.input.push(delivery);
            }
            Command::Resize(size, done)
                if self.resizing.is_empty() && size == self.wanted_size() =>
            {
                let _ = done.send(());
            }
            Command::Resize(size, done) => self.resize(size, Some(done)),
            Command::Screen(answer) => drop(answer.send(Arc::new(self.recorder.screen()))),
            Command::Modes(answer) => _ = answer.send(self.recorder.terminal().modes()),
            Command::IsSettled(writer, answer) => _ = answer.send(self.input.is_settled(writer)),
            Command::LastNumber(writer, answer) => self.input.last_number(writer, answer),
            Command::Hide(name, value, done) => {
                self.hide(name, value);
                let _ = done.send(());
            }
            Command::Kill => {
                self.killing = true;
                self.send(to_keeper::Message::Kill(protocol::Kill {}));
            }
        }
    }

    fn wanted_size(&self) -> Size {
        self.resizing.back().map_or(self.recorder.terminal().size(), |(size, _)| *size)
    }

    fn resize(&mut self, size: Size, done: Option<oneshot::Sender<()>>) {
        self.resizing.push_back((size, done));
        let (columns, rows) = size.into();
        self.send(to_keeper::Message::Resize(protocol::Size { columns, rows }));
    }

    fn acknowledge(&mut self) {
        self.acknowledged = self.position().sequence;
        self.send(to_keeper::Message::Stored(protocol::Stored {
            position: Some(self.forgettable()),
        }));
    }

    /// Follows every change to the journal, and only then lets clients know of it.
    async fn recorded(&mut self) {
        let terminal = self.recorder.terminal();
        self.session.update_quietly(|record| observe(record, &self.recorder));
        self.session.sequence.send_replace(terminal.sequence());
        let now = Instant::now();
        self.pacer.changed_at = Some(now);
        self.settle_at.get_or_insert(now + SETTLE_DELAY);
        self.sessions.archivist.seal(&self.session.folder, self.recorder.take_finished()).await;
    }

    /// Returns when to come back, if a frame is waiting.
    fn publish_when_due(&mut self) -> Option<Instant> {
        if self.pacer.changed_at.is_none() || self.session.screens.receiver_count() == 0 {
            return None;
        }
        let (now, update) = (Instant::now(), self.recorder.terminal().synchronized_since());
        let due = self.pacer.due(update, now);
        if due > now {
            return Some(self.pacer.alarm(due));
        }
        self.pacer.sent(update, now);
        self.session.screens.send_replace(Some(Arc::new(self.recorder.screen())));
        None
    }

    /// After a gap only memory has the screen, so the disk is tried until it has room.
    async fn settle_and_close_gap(&mut self, now: Instant) {
        if self.recorder.failure().is_some() && self.store_at.is_none() {
            self.recorder.catch_up();
            self.recorded().await;
        }
        drop(self.settle());
        self.settle_at = self.recorder.failure().map(|_| now + SETTLE_DELAY);
    }

    /// Starts a sync of the journal, and tells watchers what the output changed.
    fn settle(&mut self) -> tokio::task::JoinHandle<()> {
        self.settle_at = None;
        self.acknowledge();
        self.link.iter_mut().for_each(KeeperLink::shrink);
        self.unrecorded = Bytes::copy_from_slice(&self.unrecorded);
        self.session.update(Record::observe_process);
        let (unsynced, id) = (self.recorder.take_unsynced(), self.session.id.clone());
        tokio::task::spawn_blocking(move || {
            if let Some(Err(error)) = unsynced.map(|unsynced| unsynced.sync()) {
                tracing::warn!(session = %id, "cannot sync the journal: {error}");
            }
        })
    }

    /// Puts everything on disk and gives viewers the last screen.
    pub async fn finish(&mut self) {
        self.recorder.catch_up();
        self.recorded().await;
        let watched = self.session.screens.receiver_count() > 0;
        self.session.screens.send_replace(watched.then(|| Arc::new(self.recorder.screen())));
        let _ = self.settle().await;
    }
}

/// Copies what the terminal knows into the record.
fn observe(record: &mut Record, recorder: &Recorder) {
    let terminal = recorder.terminal();
    (record.sequence, record.bells) = (terminal.sequence(), terminal.bells());
    (record.columns, record.rows) = terminal.size().into();
    terminal.title().clone_into(&mut record.title);
    let failure = recorder.failure().map(ToString::to_string);
    if let (Some(error), None) = (&failure, &record.storage_error) {
        tracing::error!(session = %record.id, "output is not being stored: {error}");
    }
    record.storage_error = failure;
    // A shell that `ssh` reached reports a folder on another machine.
    let reported = terminal.folder().filter(|folder| is_this_machine(&folder.host));
    record.cwd_reported = reported.is_some();
    reported.into_iter().for_each(|folder| folder.path.clone_into(&mut record.cwd));
}

fn is_this_machine(host: &str) -> bool {
    let short = |name: &str| name.split('.').next().unwrap_or_default().to_ascii_lowercase();
    matches!(host, "" | "localhost")
        || short(host) == short(&rustix::system::uname().nodename().to_string_lossy())
}
